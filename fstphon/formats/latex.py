"""Escape text and typeset tables in LaTeX. `grammars.latex` typesets constraints.

`typeset_table` converts a `Table`, and `typeset_columns` lays out cells that are already LaTeX. The result is
a fragment for \\input. It needs no package, unless a comment in its first lines says so.
"""

import math
import re
import string
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from fstphon.core.table import Table

# A table with more lines or rows is a longtable, which breaks across pages. A shorter one can go in a float.
MAX_LINES_PER_PAGE = 40
MAX_ROWS_PER_PAGE = 20
# These are in ems of small type. The line width is the least among the standard classes' type sizes.
LINE_WIDTH_EM = 35.5
COLUMN_PADDING_EM = 0.8
MIN_WRAPPED_WIDTH_EM = 10
# A wider word may break between any two characters. The rest of a wrapped line is for indentation and signs.
MAX_UNBROKEN_WIDTH_EM = 6.5
# A table that would need a smaller scale is split by columns instead.
MIN_SCALE = 0.55
# Upper bounds on the widths of characters in Computer Modern.
_DEFAULT_CHARACTER_WIDTH_EM = 0.79
_CHARACTER_WIDTHS_EM = (
    dict.fromkeys(string.ascii_lowercase, 0.56)
    | dict.fromkeys(string.digits + "acegosz*/{}$", 0.5)
    | dict.fromkeys("Ifjrt() ", 0.4)
    | dict.fromkeys("il.,:;[]!", 0.28)
    | dict.fromkeys("m#%", 0.84)
    | dict.fromkeys("MW→—…", 1.1)
    | {"w": 0.73}
)
ALLOW_BREAK = r"\allowbreak{}"
_DISCOURAGED_BREAK = r"\penalty500{}"
# This begins a box that is scaled down only if it is wider than the line.
SCALE_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{"
IPA_FONT_COMMENT = (
    r"% Needs XeLaTeX or LuaLaTeX, and an IPA font: \usepackage{fontspec} \setmainfont{Charis SIL}."
)

GREEK_COMMANDS = {"α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "μ": r"\mu", "σ": r"\sigma"}
# Greek letters that are IPA segments must be upright. Without a Unicode font they come from the Euler font,
# which every TeX distribution has, at these code points.
_EULER_CODE_POINTS = {"β": 12, "θ": 18, "χ": 31}
_UPRIGHT_GREEK_TEMPLATE = r"{\ifdefined\setmainfont\symbol{%d}\else\usefont{U}{eur}{m}{n}\symbol{%d}\fi}"
_TEXT_COMMANDS = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    '"': r'\texttt{"}',
}
_MATH_COMMANDS = {
    "−": "-", "±": r"\pm", "×": r"\times", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "∞": r"\infty",
    "→": r"\rightarrow", "∅": r"\emptyset", "Δ": r"\Delta", "ρ": r"\rho", "τ": r"\tau",
}  # fmt: skip
_ESCAPE_TABLE = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | _TEXT_COMMANDS
    | {letter: f"${command}$" for letter, command in (GREEK_COMMANDS | _MATH_COMMANDS).items()}
    | {chr(code): " " for code in range(ord(" "))}
    | {letter: _UPRIGHT_GREEK_TEMPLATE % (ord(letter), code) for letter, code in _EULER_CODE_POINTS.items()}
)

# A hyphen that does not follow a word or an escaped character.
_MINUS_SIGN_PATTERN = re.compile(r"(?<![\w}])-")
# The position after a closing bracket or a comma, except at the end and within a number.
_LINE_BREAK_PATTERN = re.compile(r"(?<=[],])(?=\D)")


class LatexColumn(NamedTuple):
    """One column of a table.

    Attributes:
        cells: The LaTeX of the heading, and then of each row. It must have line breaks often enough to fit
            in `MIN_WRAPPED_WIDTH_EM`, as the result of `escape_breakable_text` does.
        widths_em: The width of each cell on one line, from `estimate_width`.
        is_left_aligned: Whether the cells are aligned left, and not right.
    """

    cells: list[str]
    widths_em: list[float]
    is_left_aligned: bool

    @property
    def width_em(self) -> float:
        return max(self.widths_em)


def escape_latex(text: str) -> str:
    """Return LaTeX that prints `text` literally."""
    # Two hyphens would form a dash.
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPE_TABLE))


def escape_breakable_text(text: str) -> str:
    """Return LaTeX that prints `text` literally, and can be wrapped to `MAX_UNBROKEN_WIDTH_EM`."""
    phrases = _LINE_BREAK_PATTERN.split(text)
    return ALLOW_BREAK.join(" ".join(map(_escape_word, phrase.split(" "))) for phrase in phrases)


def _escape_word(word: str) -> str:
    if estimate_width(word) <= MAX_UNBROKEN_WIDTH_EM:
        return escape_latex(word)
    latex = escape_latex(word[0])
    for character in word[1:]:
        if not unicodedata.combining(character):
            latex += _DISCOURAGED_BREAK
        latex += escape_latex(character)
    return latex


def estimate_width(text: str) -> float:
    """Return an upper bound on the width of `text` in ems."""
    return sum(_CHARACTER_WIDTHS_EM.get(character, _DEFAULT_CHARACTER_WIDTH_EM) for character in text)


def typeset_table(table: Table) -> str:
    """Return LaTeX for `table`, with the text that a terminal shows but without its `detail_columns`."""
    columns = []
    for name, *texts in zip(table.columns, *table.format_rows()):
        if name not in table.detail_columns:
            cells = [_typeset_cell(text) for text in (name, *texts)]
            widths_em = [estimate_width(text) for text in (name, *texts)]
            columns.append(LatexColumn(cells, widths_em, table.is_text_column(name)))
    return typeset_columns(columns, [escape_breakable_text(note) for note in table.notes])


def _typeset_cell(text: str) -> str:
    # The empty group prevents a leading [ or * from being read as an argument of the previous command.
    return "{}" + escape_breakable_text(_MINUS_SIGN_PATTERN.sub("−", text))


def typeset_columns(columns: Sequence[LatexColumn], legend: Sequence[str]) -> str:
    """Return tabular or longtable environments that fit the page, followed by a legend in smaller type.

    Wide columns are wrapped. If the table is still too wide, it is scaled down, or else split into blocks of
    columns that each repeat the first column.

    Args:
        columns: The columns.
        legend: The lines of the legend, as LaTeX.
    """
    blocks = _split_columns(columns)
    row_count = max((len(column.cells) - 1 for column in columns), default=0)
    packages = set()
    body = []
    if len(blocks) > 1 and _can_scale_to_fit(columns, row_count):
        packages.add("graphicx")
        environment = _format_environment(columns, [], is_longtable=False)
        body += [r"\noindent" + SCALE_TO_FIT + "%", *environment, "}"]
    else:
        for block in blocks:
            wrapped_indices = _select_wrapped_columns(block)
            if body:
                body.append(r"\par\bigskip")
            line_count = _estimate_line_count(block, wrapped_indices)
            is_longtable = row_count > MAX_ROWS_PER_PAGE or line_count > MAX_LINES_PER_PAGE
            if is_longtable:
                packages.add("longtable")
            else:
                body.append(r"\noindent%")
            body += _format_environment(block, wrapped_indices, is_longtable)

    comments = [rf"% Needs \usepackage{{{package}}}." for package in packages]
    if not all(line.isascii() for line in body):
        comments.append(IPA_FONT_COMMENT)
    # These definitions apply only if the document does not load booktabs.
    rule_definitions = "".join(
        rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")
    )
    lines = [
        *comments,
        r"\begingroup\small\setlength{\tabcolsep}{0.4em}",
        rule_definitions + "%",
        *body,
        r"\par\smallskip\footnotesize\raggedright\noindent",
        *legend,
        r"\par\endgroup",
    ]
    return "\n".join(lines) + "\n"


def _can_scale_to_fit(columns: Sequence[LatexColumn], row_count: int) -> bool:
    """Return whether the table is legible and fits on one page when it is scaled to the line width."""
    scale = LINE_WIDTH_EM / _sum_column_widths([column.width_em for column in columns])
    return scale >= MIN_SCALE and row_count * scale <= MAX_LINES_PER_PAGE


def _sum_column_widths(widths_em: Sequence[float]) -> float:
    return sum(widths_em) + COLUMN_PADDING_EM * (len(widths_em) - 1)


def _split_columns(columns: Sequence[LatexColumn]) -> list[list[LatexColumn]]:
    """Split `columns` into blocks that fit the line when wrapped. Each starts with the first column."""
    blocks = [[column] for column in columns[:1]]
    for column in columns[1:]:
        min_widths_em = [min(member.width_em, MIN_WRAPPED_WIDTH_EM) for member in (*blocks[-1], column)]
        if _sum_column_widths(min_widths_em) > LINE_WIDTH_EM:
            blocks.append([columns[0]])
        blocks[-1].append(column)
    return blocks


def _select_wrapped_columns(columns: Sequence[LatexColumn]) -> list[int]:
    """Return the indices of the widest columns, which divide equally the width that the others leave."""
    indices = sorted(range(len(columns)), key=lambda index: columns[index].width_em)
    while indices and columns[indices[0]].width_em <= _compute_wrapped_width(columns, indices):
        del indices[0]
    return indices


def _compute_fixed_width(columns: Sequence[LatexColumn], wrapped_indices: Sequence[int]) -> float:
    """Return the width in ems of all the padding, and of the columns that are not wrapped."""
    return _sum_column_widths(
        [0 if i in wrapped_indices else column.width_em for i, column in enumerate(columns)]
    )


def _compute_wrapped_width(columns: Sequence[LatexColumn], wrapped_indices: Sequence[int]) -> float:
    return (LINE_WIDTH_EM - _compute_fixed_width(columns, wrapped_indices)) / len(wrapped_indices)


def _estimate_line_count(columns: Sequence[LatexColumn], wrapped_indices: Sequence[int]) -> int:
    if not wrapped_indices:
        return len(columns[0].cells)
    # In the worst case, a line ends early by the width of a whole word.
    filled_width_em = _compute_wrapped_width(columns, wrapped_indices) - MAX_UNBROKEN_WIDTH_EM
    widths_by_row = zip(*(columns[index].widths_em for index in wrapped_indices))
    return sum(math.ceil(max(widths_em) / filled_width_em) or 1 for widths_em in widths_by_row)


def _format_environment(
    columns: Sequence[LatexColumn], wrapped_indices: Sequence[int], is_longtable: bool
) -> list[str]:
    """Return the lines of one tabular or longtable environment."""
    fixed_width_em = _compute_fixed_width(columns, wrapped_indices)
    specification = ""
    cells_by_column = []
    for index, column in enumerate(columns):
        if index in wrapped_indices:
            specification += rf"p{{\dimexpr(\linewidth-{fixed_width_em:.2f}em)/{len(wrapped_indices)}}}"
            prefix = r"\raggedright\hangindent=1em " if column.is_left_aligned else r"\raggedleft "
        else:
            specification += "l" if column.is_left_aligned else "r"
            prefix = ""
        cells_by_column.append([prefix + cell for cell in column.cells])
    # \raggedright redefines \\, so rows must end with \tabularnewline.
    heading, *rows = (" & ".join(cells) + r" \tabularnewline" for cells in zip(*cells_by_column))

    name = "longtable" if is_longtable else "tabular"
    body = [r"\endhead", r"\bottomrule", r"\endfoot", *rows] if is_longtable else [*rows, r"\bottomrule"]
    opening = rf"\begin{{{name}}}{{@{{}}{specification}@{{}}}}"
    return [opening, r"\toprule", heading, r"\midrule", *body, rf"\end{{{name}}}%"]
