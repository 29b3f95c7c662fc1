"""The kinds of constraint that have their own notation.

Every module in this package is discovered automatically, and must define two functions:

    can_parse(text) -> bool
        Return whether `text` is written in this kind's notation.
    parse_constraint(text, chart, tier) -> Constraint
        Parse it, or raise `FstphonError`.

Text that no module accepts is parsed as a pattern, by `fstphon.constraints.pattern_parser`.

- `faithfulness`: Max, Dep, Ident and Uniformity.
- `ocp_place`: the OCP-Place constraints of Wilson & Obdeyn (2009).
"""
