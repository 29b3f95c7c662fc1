"""Tables and messages fit the terminal's width without losing any text."""

import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fstphon.core.table import RoundedFloat, Table
from fstphon.core.text import get_display_width
from fstphon.display.table_layout import format_table_lines
from fstphon.display.wrapping import wrap_text
from tests.support.paths import GRAMMARS_DIRECTORY, HEBREW_FILES

HEBREW_GRAMMAR = GRAMMARS_DIRECTORY / "hebrew.json"
PUBLISHED_HEBREW_CONSTRAINTS = GRAMMARS_DIRECTORY / "berent_2012_table3.txt"

# The alphabet has characters at which lines break, a zero-width tie bar and a double-width character.
TEXTS = st.text("ab [],_+t͡ʃ漢", max_size=120)
CELL_STRATEGIES = [TEXTS, st.integers(0, 10**9), st.floats(-1e6, 1e6)]


@st.composite
def generate_table(draw):
    row_count = draw(st.integers(0, 4))
    column_count = draw(st.integers(1, 14))
    columns = {}
    for name in draw(st.lists(TEXTS, min_size=column_count, max_size=column_count, unique=True)):
        cell_strategy = draw(st.sampled_from(CELL_STRATEGIES))
        columns[name] = draw(st.lists(cell_strategy, min_size=row_count, max_size=row_count))
    return Table(columns)


@given(table=generate_table(), width=st.integers(40, 120))
def test_any_table_fits_the_width_and_keeps_every_character(table, width):
    lines = list(format_table_lines(table, width))
    assert max(map(get_display_width, lines)) <= width

    expected_characters = Counter()
    for column in zip(*table.format_rows()):
        distinct_cells = set(column)  # A constant column may be printed only once.
        expected_characters.update("".join(distinct_cells).replace(" ", ""))
    missing_characters = expected_characters - Counter("".join(lines))
    assert not missing_characters


def test_constraints_wrap_between_positions():
    text = "*[-sonorant,+voice][+syllabic,-back] on [+syllabic]"
    expected = ["*[-sonorant,+voice]", "  [+syllabic,-back]", "  on [+syllabic]"]
    assert wrap_text(text, width=26, indent="  ") == expected


def test_diacritics_have_zero_width():
    table = Table({"word": ["t͡ʃ ã", "p a t a"], "n": [RoundedFloat(-0.01, 1), RoundedFloat(2.26, 1)]})
    expected = [
        "word       n",
        "t͡ʃ ã     0.0",
        "p a t a  2.3",
    ]
    assert list(format_table_lines(table, 80)) == expected


@pytest.mark.parametrize(
    "arguments",
    [
        ("show", GRAMMARS_DIRECTORY / "english_words.json"),
        ("show", HEBREW_GRAMMAR, "--top", 9, "--evidence"),
        ("score", HEBREW_GRAMMAR, "words.txt", "--violations"),
        ("compare", HEBREW_GRAMMAR, PUBLISHED_HEBREW_CONSTRAINTS, "--corpus", HEBREW_FILES[0]),
        ("compare", HEBREW_GRAMMAR, PUBLISHED_HEBREW_CONSTRAINTS, "--table", "constraints"),
        ("check", HEBREW_FILES[0], "--features", HEBREW_FILES[1]),
    ],
)
def test_command_output_fits_80_columns(cli, write, monkeypatch, arguments):
    write("words.txt", "k t v\nθ θ k\n")
    monkeypatch.setenv("COLUMNS", "80")
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)

    result = cli(*arguments)
    assert result.status == 0
    assert "\t" not in result.out
    lines = (result.out + result.err).splitlines()
    assert max(map(get_display_width, lines)) <= 80
