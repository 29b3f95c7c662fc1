"""Format a grammar's tableaux for the terminal, for LaTeX and for OTSoft.

The entry point is `TABLEAU_FORMATTERS`, which maps the name of each format to its function.
"""

import shutil
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fstphon.alternations.predictions import Tableau
from fstphon.core.table import deduplicate_names
from fstphon.core.text import get_display_width, pad_text
from fstphon.formats.grammars.latex import typeset_constraint
from fstphon.formats.latex import SCALE_TO_FIT, escape_latex
from fstphon.formats.tsv import format_tsv
from fstphon.model.mapping_grammar import MappingGrammar

# In LaTeX, the constraints' names are rotated if together they have more characters than this.
MAX_UNROTATED_HEADER_LENGTH = 45
# Violation counts that differ by no more than this are equal.
VIOLATION_TOLERANCE = 1e-9
# A smaller probability would be rounded to 0.000.
MIN_DISPLAYED_PROBABILITY = 5e-4


class _TableauCells(NamedTuple):
    """The numbers in one tableau, as text. A row has a cell for each constraint, and then for each summary.

    Attributes:
        constraint_indices: The constraints to show, by their indices in the grammar.
        summary_names: The headers of the last columns: harmony, probability, and any count.
        weight_row: The row of weights.
        candidate_rows: The row of each candidate.
    """

    constraint_indices: list[int]
    summary_names: list[str]
    weight_row: list[str]
    candidate_rows: list[list[str]]


def _build_cells(grammar: MappingGrammar, tableau: Tableau) -> _TableauCells:
    # A learned grammar has many constraints, so only those that distinguish the candidates are shown.
    is_relevant = np.ptp(tableau.violations, axis=0) > VIOLATION_TOLERANCE
    indices_by_weight = np.argsort(-grammar.weights, kind="stable").tolist()
    constraint_indices = [index for index in indices_by_weight if is_relevant[index]]
    weights = grammar.weights[constraint_indices]

    summary_names = ["H", "P"] if tableau.counts is None else ["H", "P", "count"]
    weight_row = [f"{weight:.2f}" for weight in weights] + [""] * len(summary_names)

    candidate_rows = []
    for index, violations in enumerate(tableau.violations[:, constraint_indices]):
        harmony = 0.0 - violations @ weights  # Negation would print zero as -0.00.
        probability = tableau.probabilities[index]
        row = [f"{count:.3g}" if count else "" for count in violations]
        row.append(f"{harmony:.2f}")
        row.append(f"{probability:.3f}" if probability >= MIN_DISPLAYED_PROBABILITY else "<0.001")
        if tableau.counts is not None:
            row.append(f"{tableau.counts[index]:.10g}")
        candidate_rows.append(row)
    return _TableauCells(constraint_indices, summary_names, weight_row, candidate_rows)


def format_text_tableaux(grammar: MappingGrammar, tableaux: Sequence[Tableau]) -> str:
    """Return the tableaux as plain text that fits the terminal's width."""
    max_width = shutil.get_terminal_size().columns
    return "\n".join(_format_text_tableau(grammar, tableau, max_width) for tableau in tableaux)


def _format_text_tableau(grammar: MappingGrammar, tableau: Tableau, max_width: int) -> str:
    cells = _build_cells(grammar, tableau)
    row_labels = [f"/{tableau.input}/", "  weight"]
    for index, output in enumerate(tableau.outputs):
        row_labels.append(f"→ {output}" if index == 0 else f"  {output}")
    row_labels = _pad_column(row_labels, align_left=True)

    labels = [grammar.constraints[index].label for index in cells.constraint_indices]
    blocks = _wrap_columns(row_labels, labels, cells, max_width)
    legend = []
    if len(blocks) > 1:
        # The labels do not fit, so the constraints are numbered as in `show`, with a legend below.
        short_labels = [f"C{index + 1}" for index in cells.constraint_indices]
        blocks = _wrap_columns(row_labels, short_labels, cells, max_width)
        legend = [f"  {short_label}: {label}" for short_label, label in zip(short_labels, labels)]

    lines: list[str] = []
    for header_line, weight_line, *candidate_lines in blocks:
        if lines:
            lines.append("")
        lines += [header_line, weight_line, "-" * get_display_width(header_line), *candidate_lines]
    return "".join(line.rstrip() + "\n" for line in lines + legend)


def _wrap_columns(
    row_labels: list[str], constraint_headers: list[str], cells: _TableauCells, max_width: int
) -> list[list[str]]:
    """Lay out the columns in blocks of lines. Each block has the row labels and at least one column."""
    blocks: list[list[str]] = []
    for column in zip([*constraint_headers, *cells.summary_names], cells.weight_row, *cells.candidate_rows):
        padded_cells = _pad_column(column)
        if not blocks or get_display_width(f"{blocks[-1][0]}  {padded_cells[0]}") > max_width:
            blocks.append(row_labels)
        blocks[-1] = [f"{line}  {cell}" for line, cell in zip(blocks[-1], padded_cells)]
    return blocks


def _pad_column(cells: Sequence[str], align_left: bool = False) -> list[str]:
    width = max(map(get_display_width, cells))
    return [pad_text(cell, width, align_left) for cell in cells]


def format_latex_tableaux(grammar: MappingGrammar, tableaux: Sequence[Tableau]) -> str:
    """Return the tableaux as LaTeX `tabular` environments."""
    comment = "% Needs \\usepackage{graphicx}, and for IPA a Unicode font under XeLaTeX or LuaLaTeX.\n"
    return comment + "\n\\bigskip\n".join(_format_latex_tableau(grammar, tableau) for tableau in tableaux)


def _format_latex_tableau(grammar: MappingGrammar, tableau: Tableau) -> str:
    cells = _build_cells(grammar, tableau)
    constraints = [grammar.constraints[index] for index in cells.constraint_indices]
    headers = [typeset_constraint(constraint) for constraint in constraints]
    if sum(len(constraint.label) for constraint in constraints) > MAX_UNROTATED_HEADER_LENGTH:
        headers = [rf"\rotatebox{{90}}{{{header}\ }}" for header in headers]

    candidate_lines = []
    for index, (output, row) in enumerate(zip(tableau.outputs, cells.candidate_rows)):
        marker = r"$\rightarrow$" if index == 0 else ""
        candidate_lines.append(_format_latex_row([marker, _typeset_form(output), *_typeset_numbers(row)]))

    constraint_columns = "c|" * len(constraints)
    summary_columns = "r|" * len(cells.summary_names)
    lines = [
        r"\noindent" + SCALE_TO_FIT + "%",
        rf"\begin{{tabular}}{{|r@{{\ }}l||{constraint_columns}|{summary_columns}}}",
        r"\hline",
        _format_latex_row(["", _typeset_form(f"/{tableau.input}/"), *headers, *cells.summary_names]),
        _format_latex_row(["", "weight", *_typeset_numbers(cells.weight_row)]),
        r"\hline\hline",
        *candidate_lines,
        r"\hline",
        r"\end{tabular}}",
    ]
    return "\n".join(lines) + "\n"


def _format_latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _typeset_form(form: str) -> str:
    return "{" + escape_latex(form) + "}"


def _typeset_numbers(cells: Sequence[str]) -> list[str]:
    return [f"${cell}$" if cell else "" for cell in cells]


def format_otsoft_tableaux(grammar: MappingGrammar, tableaux: Sequence[Tableau]) -> str:
    """Return an OTSoft file with every constraint. Its frequencies are the counts, or else probabilities."""
    names = deduplicate_names(constraint.label for constraint in grammar.constraints)
    header = ["", "", "", *names]
    # OTSoft expects a row of names and a row of abbreviations.
    rows = [header, header]
    for tableau in tableaux:
        for index, frequency in enumerate(tableau.counts or tableau.probabilities):
            input_cell = tableau.input if index == 0 else ""
            number_cells = [f"{value:.15g}" for value in (frequency, *tableau.violations[index])]
            rows.append([input_cell, tableau.outputs[index], *number_cells])
    return format_tsv(rows)


TABLEAU_FORMATTERS = {
    "text": format_text_tableaux,
    "latex": format_latex_tableaux,
    "otsoft": format_otsoft_tableaux,
}
