"""Test output files: the grammar file, safe replacement of files, exports and spreadsheets."""

import csv
import errno
import json
import os
import stat
from pathlib import Path

import openpyxl
import pynini
import pytest

import fstphon
from fstphon.api.grammar import convert_grammar
from fstphon.core.errors import FstphonError
from fstphon.core.table import Table
from fstphon.formats.grammars.serialization import parse_grammar, serialize_grammar
from tests.support.factories import SMALL_CHART
from tests.support.paths import DATA_DIRECTORY, HEBREW_FILES
from tests.support.platform_markers import posix_only

# The first release wrote these files. Never regenerate them: every later version must agree with them.
VERSION_1_GRAMMAR_PATH = DATA_DIRECTORY / "grammar_version_1.json"
VERSION_1_SCORES_PATH = VERSION_1_GRAMMAR_PATH.with_name("grammar_version_1_scores.tsv")

HEBREW_CHART_OPTION = ("--features", HEBREW_FILES[1])


# The grammar file


def test_saved_grammar_round_trips(hebrew, hebrew_file):
    assert fstphon.load(hebrew_file) == hebrew


def test_version_1_grammar_is_upgraded_without_losing_any_field():
    original = json.loads(VERSION_1_GRAMMAR_PATH.read_text("utf-8"))
    grammar = fstphon.load(VERSION_1_GRAMMAR_PATH)
    upgraded_text = serialize_grammar(grammar)
    upgraded = json.loads(upgraded_text)

    for key in ("features", "segments", "tiers", "lengths", "stopped"):
        assert upgraded[key] == original[key]
    for key in ("constraints", "history"):
        for original_record, upgraded_record in zip(original[key], upgraded[key], strict=True):
            assert original_record.items() <= upgraded_record.items()
    assert original["settings"].items() <= (upgraded["settings"] | upgraded["training"]).items()
    assert convert_grammar(parse_grammar(upgraded_text, "upgraded.json")) == grammar


def test_version_1_grammar_reproduces_its_original_scores():
    with VERSION_1_SCORES_PATH.open(encoding="utf-8") as file:
        expected = [float(row["log_prob"]) for row in csv.DictReader(file, delimiter="\t")]
    actual = fstphon.score(fstphon.load(VERSION_1_GRAMMAR_PATH), VERSION_1_SCORES_PATH)["log_prob"]
    assert actual == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("corrupt_text", "expected_message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer.*upgrade"),
        (lambda text: text[:500], "damaged"),
        (lambda text: text.replace('"lengths"', '"length"'), "damaged: .*missing.*lengths"),
        (lambda text: text.replace('"weight": ', '"weight": -', 1), "damaged: .*>= 0.*weight"),
        (lambda text: "p a t\n", "not a grammar file"),
    ],
    ids=["future_version", "truncated", "missing_key", "negative_weight", "not_json"],
)
def test_invalid_grammar_file_raises_an_error_with_its_name(corrupt_text, expected_message, write):
    path = write("g.json", corrupt_text(VERSION_1_GRAMMAR_PATH.read_text("utf-8")))
    with pytest.raises(FstphonError, match=f"g.json.*{expected_message}"):
        fstphon.load(path)


# Replacing files


def test_failed_write_preserves_the_existing_file_and_leaves_no_temporary_file(hebrew, write, monkeypatch):
    def raise_disk_full(file_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write("g.json", "old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)

    with pytest.raises(FstphonError, match="No space"):
        fstphon.save(hebrew, path)
    assert path.read_text() == "old"
    assert os.listdir(path.parent) == ["g.json"]


@posix_only
def test_replacing_a_file_preserves_symlinks_and_permissions(hebrew, write):
    path = write("g.json", "old")
    path.chmod(0o600)
    link = path.with_name("link.json")
    link.symlink_to(path)

    fstphon.save(hebrew, link)

    assert link.is_symlink()
    assert fstphon.load(path) == hebrew
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_commands_refuse_to_overwrite_their_inputs(cli, write, hebrew_file):
    words_path = write("w.txt", "p t k\n")
    grammar_path = write("g.json", hebrew_file.read_bytes())
    commands = [
        ("learn", "w.txt", *HEBREW_CHART_OPTION, "-o", words_path),
        ("learn", "w.txt", *HEBREW_CHART_OPTION, "--start", "g.json", "-o", "./g.json"),
        ("fit", "w.txt", *HEBREW_CHART_OPTION, "--constraints", "g.json", "-o", "g.json"),
        ("score", "g.json", "w.txt", "-o", "w.txt"),
        ("export", "g.json", "--format", "latex", "-o", "g.json"),
        ("report", "g.json", "-o", "g.json"),
        ("chart", "w.txt", "-o", "w.txt"),
    ]

    for command in commands:
        result = cli(*command)
        assert result.status == 2, command
        assert "one of the input files" in result.err, command
    assert words_path.read_text() == "p t k\n"
    assert grammar_path.read_bytes() == hebrew_file.read_bytes()


def test_unwritable_output_is_reported_before_learning_starts(cli):
    result = cli("learn", HEBREW_FILES[0], *HEBREW_CHART_OPTION, "-o", "missing/g.json")
    assert result.status == 2
    assert result.err == "fstphon: missing/g.json: cannot be written: No such file or directory\n"


def test_table_cannot_be_written_to_a_grammar_file_name(cli, write, hebrew_file):
    write("other.json", "original")
    assert cli("show", hebrew_file, "-o", "other.json").status == 2
    assert Path("other.json").read_text() == "original"


def test_grammar_cannot_be_written_to_a_table_file_name(cli):
    result = cli("learn", HEBREW_FILES[0], *HEBREW_CHART_OPTION, "-o", "scores.xlsx")
    assert "name it .json" in result.err


# Exports


def test_exported_fst_gives_the_same_harmony_in_pynini(cli, hebrew, hebrew_file):
    assert cli("export", hebrew_file, "-o", "g.fst").status == 0
    fst = pynini.Fst.read("g.fst")
    symbols = pynini.SymbolTable.read_text("g.fst.syms")
    words = ["b b g", "θ θ k", "k t v", "m", "ʃ ʃ ʃ ʃ w"]

    for word, harmony in zip(words, fstphon.score(hebrew, words)["harmony"]):
        lattice = pynini.compose(pynini.accep(word, token_type=symbols, arc_type="log64"), fst)
        cost = float(pynini.shortestdistance(lattice, reverse=True)[lattice.start()])
        assert cost == pytest.approx(-harmony, abs=1e-7)


@pytest.fixture
def small_grammar():
    rows = [("*#[^+labial]", "[-syllabic]; name=C", 1.5), ("*{p}_iα_i", 2)]
    return fstphon.import_(rows, features=SMALL_CHART)


def test_dot_export_labels_edges_with_segments_and_violations(small_grammar):
    dot = fstphon.export(small_grammar, "dot", constraint="*#[^+labial]")
    # t is the only consonant that is not labial, and vowels are not on the tier.
    assert '0 -> 1 [label="t / 1"];' in dot
    assert '0 -> 0 [label="a i"];' in dot


def test_list_export_round_trips(small_grammar):
    lines = fstphon.export(small_grammar, "list").splitlines()
    assert fstphon.import_(lines, features=SMALL_CHART) == small_grammar


# Spreadsheets


def test_text_that_resembles_formulas_or_numbers_is_saved_as_text(tmp_path):
    words = ["=1+1", "@ p", "007", "NA", '"a" \t b', "#N/A"]
    table = Table({"=word": words, "score": [0.1 + 0.2, -1.0, float("nan"), float("inf"), 1e-20, 3.0]})
    expected_column = ["=word", *words]

    fstphon.save(table, tmp_path / "t.xlsx")
    word_cells, score_cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [cell.value for cell in word_cells] == expected_column
    assert {cell.data_type for cell in word_cells} == {"s"}
    assert [cell.value for cell in score_cells[2:5]] == [-1, None, "inf"]

    fstphon.save(table, tmp_path / "t.tsv")
    with (tmp_path / "t.tsv").open(encoding="utf-8") as file:
        assert [row[0] for row in csv.reader(file, delimiter="\t")] == expected_column

    with pytest.raises(FstphonError, match=r"as a formula; write \.xlsx"):
        fstphon.save(table, tmp_path / "t.csv")


def test_numeric_input_columns_preserve_their_type_and_formatting(cli, write, hebrew_file):
    words_path = write("w.tsv", "word\trating\tcode\np t k\t3.50\t007\nk t v\t\t12\n")

    assert [row["rating"] for row in cli("score", hebrew_file, words_path).rows] == ["3.50", ""]

    cli("score", hebrew_file, words_path, "-o", "s.xlsx")
    first_data_row = openpyxl.load_workbook("s.xlsx").active[2]
    assert [cell.value for cell in first_data_row[:3]] == ["p t k", 3.5, "007"]

    assert fstphon.score(hebrew_file, words_path).to_pandas()["rating"].mean() == 3.5
