"""Constraints and tiers, and the parsers of their notation. See docs/notation.md.

`fstphon.wfst` compiles these constraints to automata.

- `constraint`: the `Constraint` and `Tier` types.
- `notation`: the entry points for parsing constraints, tiers and classes of segments.
- `base_parser`: the scanner and the parser for classes, which all kinds of constraint share.
- `pattern_parser`: the parser for the default kind of constraint, a pattern such as *[+nasal][-voice].
- `kinds`: one module for each other kind of constraint: faithfulness and OCP-Place.
- `class_description`: rewrites a class's feature values into a form that a phonologist would use.
"""

from fstphon.constraints.constraint import DEFAULT_TIER, Constraint, Tier
from fstphon.constraints.notation import parse_constraint, parse_tier

__all__ = ["DEFAULT_TIER", "Constraint", "Tier", "parse_constraint", "parse_tier"]
