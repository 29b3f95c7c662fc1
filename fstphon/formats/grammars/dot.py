"""Describe a constraint's automaton in Graphviz's DOT language, with `format_constraint_dot`."""

import json
from collections import defaultdict

from fstphon.constraints import Constraint
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.symbol_table import SymbolTable


def format_constraint_dot(constraint: Constraint, symbols: SymbolTable) -> str:
    """Return a DOT graph of the automaton that counts the violations of `constraint`.

    An edge's label lists its segments, followed by a slash and any violations. A state's label likewise shows
    any violations for ending the word there.
    """
    machine = compile_constraint(constraint, symbols)
    statements = [
        f"label={_quote_label(constraint.label)}",
        "rankdir=LR",
        "node [shape=doublecircle]",
        "start [shape=point]",
        "start -> 0",
    ]
    for state, next_states in enumerate(machine.automaton.transition_table):
        *arc_violations, final_violations = machine.violation_rows[machine.violation_row_index[0, state]]
        statements.append(f"{state} [label={_quote_label(str(state), final_violations)}]")

        # Arcs with the same destination and violations are drawn as one edge.
        segments_by_edge = defaultdict(list)
        for segment, next_state, violations in zip(symbols.segments, next_states, arc_violations):
            segments_by_edge[next_state, violations].append(segment)
        for (next_state, violations), segments in segments_by_edge.items():
            label = _quote_label(" ".join(segments), violations)
            statements.append(f"{state} -> {next_state} [label={label}]")

    body = "".join(f"  {statement};\n" for statement in statements)
    return "digraph {\n" + body + "}\n"


def _quote_label(text: str, violations: float = 0) -> str:
    label = text.replace("&", "&amp;")  # Graphviz expands HTML entities in labels
    if violations:
        label += f" / {violations:g}"
    return json.dumps(label, ensure_ascii=False)
