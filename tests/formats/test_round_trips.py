"""Whatever a writer accepts is read back unchanged, over the whole notation."""

import csv
import re
from contextlib import suppress
from itertools import product

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st

import fstphon
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core.errors import FstphonError
from fstphon.core.table import Table
from fstphon.formats.charts import build_chart_table, read_chart
from fstphon.formats.grammars.constraints import parse_label
from fstphon.formats.grammars.latex import typeset_constraint
from fstphon.formats.latex import typeset_table
from tests.support.factories import SMALL_CHART, build_corpus, make_random_chart, seeds

round_trip_settings = settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
pytestmark = pytest.mark.slow

WORDS = [" ".join(word) for length in (1, 2, 3) for word in product(SMALL_CHART.segments, repeat=length)]
TIERS = ["", "", "[+syllabic]", "[-syllabic,-voice]", "[^+labial]", "{p t a}"]
FLAT_ELEMENTS = [
    "[]",
    "[+segment]",
    "[+voice,+labial]",
    "[-high]",
    "[^+labial]",
    "[αvoice]",
    "[-αvoice]",
    ".",
]
OTHER_ELEMENTS = ["[βhigh,-γvoice]", "{p a}", "[+labial]_i", "{p b}_k", "[]_jα_j", "...", "+", "$", "[+coda]"]
OCP_TEXTS = [
    "*OCP-Place(labial; agree=voice)",
    "*OCP-Place(any; nonadjacent)",
    "*1.5 OCP-Place(labial; similarity) - 0.5 OCP-Place(labial; exempt=voice)",
]


def build_sequences(parts):
    return st.lists(parts, min_size=1, max_size=3).map(" ".join)


def build_groups(parts):
    sequences = build_sequences(parts)
    optional_parts = sequences.map("({})".format)
    choices = st.builds("{{{} | {}}}".format, sequences, sequences)
    repetitions = st.builds("{}_{}".format, parts | optional_parts | choices, st.integers(0, 2))
    return optional_parts | choices | repetitions


def build_texts(parts, domains):
    boundaries = st.sampled_from(["", "#"])
    return st.builds(
        "*{}{}{}{}".format, boundaries, build_sequences(parts), boundaries, st.sampled_from(domains)
    )


flat_texts = build_texts(st.sampled_from(FLAT_ELEMENTS), [""])
all_parts = st.recursive(st.sampled_from(FLAT_ELEMENTS + OTHER_ELEMENTS), build_groups, max_leaves=4)
pattern_texts = build_texts(all_parts, ["", "", " within morphemes", " across morphemes"])
all_texts = st.one_of(pattern_texts, pattern_texts, flat_texts, st.sampled_from(OCP_TEXTS))


@st.composite
def constraints(draw, texts=all_texts):
    with suppress(FstphonError):
        return parse_constraint(
            draw(texts), SMALL_CHART, parse_tier(draw(st.sampled_from(TIERS)), SMALL_CHART)
        )
    assume(False)


@st.composite
def grammars(draw):
    constraint = draw(constraints())
    row = (constraint.text, constraint.tier.text, draw(st.floats(0.01, 10)))
    with suppress(FstphonError):
        return fstphon.import_([row], features=SMALL_CHART, corpus=["p a t a", "b i t", "a t + p a"])
    assume(False)


def convert_latex_to_text(latex):
    """Return the notation that `latex` prints."""
    replacements = {
        r"\allowbreak{}": "", r"\penalty500{}": "", r"$\ldots$": " ... ", r"\textbar{}": "|", r"\,": "",
        r"$^\wedge$": "^", r"\textasciicircum{}": "^", r"\alpha": "α", r"\beta": "β", r"\gamma": "γ",
        r"{\ifdefined\setmainfont\symbol{946}\else\usefont{U}{eur}{m}{n}\symbol{12}\fi}": "β",
        "~": " ", r"$\bullet$": ". ",
    }  # fmt: skip
    for command, text in replacements.items():
        latex = latex.replace(command, text)
    return re.sub(r"\\(.)|\$", lambda match: match[1] or "", latex)


def assert_same_constraint(actual, expected):
    assert (actual, actual.terms, actual.domain) == (expected, expected.terms, expected.domain)


def test_latex_prints_the_class_after_an_ellipsis():
    latex = typeset_constraint(parse_constraint("*[+labial]...[+high]", SMALL_CHART))
    assert convert_latex_to_text(latex) == "*[+labial] ... [+high]"


@settings(round_trip_settings, max_examples=300)
@example(parse_constraint("*#. . .", SMALL_CHART))
@example(parse_constraint("*#(([+voice]))_2#", SMALL_CHART))
@given(constraints())
def test_a_label_and_its_latex_round_trip(constraint):
    assert_same_constraint(parse_label(constraint.label, SMALL_CHART), constraint)
    # Grammar tables and tableaux both use this function.
    text = convert_latex_to_text(typeset_constraint(constraint))
    assert_same_constraint(parse_label(text, SMALL_CHART), constraint)


@round_trip_settings
@given(constraints())
def test_a_constraint_in_a_latex_cell_round_trips(constraint):
    row = typeset_table(Table({"constraint": [constraint.label]})).split("\\midrule\n")[1].splitlines()[0]
    cell = row.partition("{}")[2].removesuffix(r" \tabularnewline")
    assert convert_latex_to_text(cell) == constraint.label


@round_trip_settings
@given(grammars())
def test_json_list_and_latex_files_round_trip(tmp_path, grammar):
    fstphon.save(grammar, tmp_path / "g.json")
    loaded = fstphon.load(tmp_path / "g.json")
    assert loaded == grammar
    assert_same_constraint(loaded.constraints[0], grammar.constraints[0])

    fstphon.export(grammar, "list", output=tmp_path / "g.txt")
    imported = fstphon.import_(tmp_path / "g.txt", features=SMALL_CHART, corpus=WORDS)
    assert_same_constraint(imported.constraints[0], grammar.constraints[0])
    assert imported.weights == grammar.weights

    assert typeset_constraint(grammar.constraints[0]) in fstphon.export(grammar, "latex")


@pytest.mark.parametrize("layout", ["ucla", "maxent"])
@round_trip_settings
@given(grammars())
def test_java_layouts_keep_the_harmony_or_refuse(tmp_path, layout, grammar):
    try:
        fstphon.export(grammar, layout, output=tmp_path / "g.txt")
    except FstphonError as error:
        assert "cannot express" in str(error)
        return
    fstphon.export(grammar, f"{layout}-projections", output=tmp_path / "p.txt")
    projections = tmp_path / "p.txt" if (tmp_path / "p.txt").read_text() else None
    imported = fstphon.import_(tmp_path / "g.txt", features=SMALL_CHART, projections=projections)
    assert fstphon.score(imported, WORDS)["harmony"] == pytest.approx(
        fstphon.score(grammar, WORDS)["harmony"]
    )


@round_trip_settings
@given(grammars())
def test_the_dot_graph_counts_the_violations_of_its_constraint(grammar):
    dot = fstphon.export(grammar, "dot", constraint=1)
    finals = dict(re.findall(r'^  (\d+) \[label="\d+(?: / (.+))?"', dot, re.MULTILINE))
    arcs = {}
    for source, target, labels, count in re.findall(r'(\d+) -> (\d+) \[label="(.+?)(?: / (.+))?"', dot):
        for label in labels.split():
            assert (source, label) not in arcs
            arcs[source, label] = target, float(count or 0)

    corpus = build_corpus(SMALL_CHART, {tuple(word.split()): 1 for word in WORDS})
    encoded = grammar.encode_words(corpus)
    symbol_ids = iter(encoded.symbols)
    for length, (expected,) in zip(encoded.lengths, grammar.count_violations(corpus), strict=True):
        state = "0"
        total = 0
        for _ in range(length):
            state, count = arcs[state, grammar.symbols.segments[next(symbol_ids)]]
            total += count
        assert total + float(finals[state] or 0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("extension", ["tsv", "xlsx", "csv"])
@round_trip_settings
@given(seeds)
def test_a_chart_round_trips(tmp_path, extension, seed):
    chart = make_random_chart(np.random.default_rng(seed))
    fstphon.save(build_chart_table(chart), tmp_path / f"chart.{extension}")
    assert read_chart(tmp_path / f"chart.{extension}") == chart


@round_trip_settings
@given(st.lists(st.sampled_from(["p t a", "b i", "t p b a", "a i t a", "t b i p"]), min_size=1))
def test_onsets_round_trip(tmp_path, words):
    grammar = fstphon.import_([("*[+coda]", 1)], features=SMALL_CHART, corpus=words)
    if not grammar.symbols.syllable_rule.sequences:
        with pytest.raises(FstphonError, match="allows no onset"):
            fstphon.export(grammar, "onsets")
        return
    fstphon.export(grammar, "onsets", output=tmp_path / "onsets.txt")
    imported = fstphon.import_([("*[+coda]", 1)], features=SMALL_CHART, onsets=tmp_path / "onsets.txt")
    assert imported.symbols.syllable_rule == grammar.symbols.syllable_rule


cell_texts = st.text('ab ,"\t\n\r=-0ʃ', min_size=1) | constraints().map(lambda constraint: constraint.label)


@pytest.mark.parametrize("extension", ["tsv", "csv", "xlsx"])
@round_trip_settings
@given(st.lists(cell_texts, min_size=1, max_size=4))
def test_text_cells_round_trip(tmp_path, extension, cells):
    path = tmp_path / f"t.{extension}"
    try:
        fstphon.save(Table({"text": cells}), path)
    except FstphonError:
        assert extension == "csv"
        assert any(cell.startswith(("=", "-")) for cell in cells)
        return

    if extension == "xlsx":
        assume(not any("\r" in cell for cell in cells))  # XML parsers normalize line endings.
        rows = list(openpyxl.load_workbook(path).active.values)
    else:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file, delimiter="," if extension == "csv" else "\t"))
    assert [cell for (cell,) in rows] == ["text", *cells]
