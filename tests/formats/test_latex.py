"""Test LaTeX output. The slow tests compile it with pdflatex."""

import re
import subprocess

import pytest

import fstphon
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core.errors import FstphonError
from fstphon.core.table import Table
from fstphon.formats.grammars.latex import typeset_constraint
from fstphon.phonology.chart import FeatureChart
from tests.support.browser import require_executable
from tests.support.factories import SMALL_CHART
from tests.support.paths import GRAMMARS_DIRECTORY


def compile_latex(directory, fragment, preamble=""):
    """Compile `fragment` in an article and return the log, asserting no overfull box or missing character."""
    document = rf"\documentclass{{article}}{preamble}\begin{{document}}\input{{table}}\end{{document}}"
    (directory / "table.tex").write_text(fragment, encoding="utf-8")
    (directory / "paper.tex").write_text(document)

    command = [require_executable("pdflatex"), "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    process = subprocess.run(command, cwd=directory, capture_output=True)

    log = (directory / "paper.log").read_text(errors="replace")
    assert process.returncode == 0, log
    assert not re.findall("Overfull.*|Missing character.*", log)
    return log


@pytest.mark.parametrize(
    ("text", "tier", "expected"),
    [
        ("*#[]_iα_i", "", r"*\#[\,]$_i$$\alpha$$_i$"),
        ("*[αhigh][+voice,-βhigh]", "", r"*[$\alpha$high][$+$voice, $-\beta$high]"),
        ("*[^+labial]{p t}", "[-syllabic]", r"*[$^\wedge$$+$labial]\{p t\} on~[$-$syllabic]"),
        ("*[+high]", "{a i}; name=V_1", r"*[$+$high] on~V\_1"),
    ],
)
def test_constraints_use_math_mode_for_subscripts_signs_and_variables(text, tier, expected):
    constraint = parse_constraint(text, SMALL_CHART, parse_tier(tier, SMALL_CHART))
    actual = typeset_constraint(constraint).replace(r"\allowbreak{}", "")
    assert actual == expected


def test_exported_rows_match_show_with_the_same_selection(hebrew):
    selection = {"sort": "importance", "top": 3}
    latex = fstphon.export(hebrew, "latex", **selection)
    actual_rows = [line.split(" & ") for line in latex.splitlines() if line[0].isdigit()]
    expected_rows = list(fstphon.show(hebrew, evidence=True, **selection)["constraints"])

    assert len(expected_rows) == 3
    for actual, expected in zip(actual_rows, expected_rows, strict=True):
        ordinal, _constraint, _weight, standard_error, observed, expected_by_chance, *_ = actual
        assert ordinal == str(expected["number"])
        assert standard_error == f"{expected['standard_error']:.2f}"
        assert observed == f"{expected['observed']:.0f}"
        assert expected_by_chance == f"{expected['expected_by_chance']:,.0f}"


def test_the_sketch_has_each_sentence_and_its_members_unless_an_order_is_given(harmony):
    latex = fstphon.export(harmony, "latex").replace(r"\allowbreak{}", "").replace(r"\penalty500{}", "")
    assert all(sentence in latex for sentence in fstphon.show(harmony)["description"])
    assert r"members: \{a e i o u\}" in latex
    assert "members" not in fstphon.export(harmony, "latex", sort="weight")


def test_other_export_formats_reject_a_row_selection(hebrew):
    with pytest.raises(FstphonError, match="only latex"):
        fstphon.export(hebrew, "list", top=3)


@pytest.mark.slow
def test_long_table_breaks_across_pages(tmp_path):
    latex = fstphon.export(GRAMMARS_DIRECTORY / "english_words.json", "latex")
    log = compile_latex(tmp_path, latex, preamble=r"\usepackage{longtable}")
    page_count = int(re.search(r"\((\d+) pages", log)[1])
    assert page_count > 1


@pytest.mark.slow
def test_short_table_with_special_characters_compiles_without_packages(tmp_path):
    segments = ("\\bye", "%", "a_1", "θ", "ʃ", "$&~^")
    features = ("\\stop", "50%")
    chart = FeatureChart(segments, features, ("++", "+-", "-+", "--", "-0", "0+"))
    rows = [("*{\\bye % a_1 θ $&~^}", "", 1), ("*[+\\stop]_iα_i", "[+50%]", 2), ("*[]#", "[-\\stop]", 3)]
    grammar = fstphon.import_(rows, features=chart, corpus=["% a_1", "θ ʃ"])

    log = compile_latex(tmp_path, fstphon.export(grammar, "latex"))

    assert "(1 page" in log


@pytest.mark.slow
def test_greek_segments_are_upright_and_greek_variables_are_italic(tmp_path):
    chart = FeatureChart(("θ", "β", "χ"), ("voice", "back"), ("--", "+-", "-+"))

    segment_grammar = fstphon.import_([("*{θ β χ}", 1), ("Max", 1)], features=chart)
    latex = fstphon.predict(segment_grammar, ["θ β χ"], format="latex")
    log = compile_latex(tmp_path, latex, preamble=r"\usepackage{graphicx}")
    assert "eurm10" in log.replace("\n", "")  # the upright Euler font
    assert not re.search(r"\\(theta|beta|chi)", latex)

    variable_grammar = fstphon.import_([("*[βvoice][-βvoice]", 1), ("Max", 1)], features=chart)
    assert r"[$-\beta$voice]" in fstphon.predict(variable_grammar, ["θ β"], format="latex")


def build_stress_table(row_count, number_column_count, text):
    numbers = {f"log_prob_{i}": [-1234.5678] * row_count for i in range(number_column_count)}
    return Table({"word": ["p a t a"] * row_count, text: [text] * row_count, **numbers}, notes=[text])


@pytest.mark.slow
@pytest.mark.parametrize(("row_count", "number_column_count"), [(3, 1), (3, 7), (3, 30), (20, 3), (70, 12)])
@pytest.mark.parametrize("text", ["MW" * 40, "*[+voice,-high]_i...α_i on [-syllabic] " * 6, "--a\n\n%&≥ b"])
def test_any_table_compiles_and_fits_the_page(tmp_path, row_count, number_column_count, text):
    fstphon.save(build_stress_table(row_count, number_column_count, text), tmp_path / "t.tex")
    latex = (tmp_path / "t.tex").read_text(encoding="utf-8")
    preamble = "".join(re.findall(r"^% Needs (\\usepackage\{\w+\})", latex, re.MULTILINE))

    compile_latex(tmp_path, latex, preamble)

    assert latex.count("234.568") == row_count * number_column_count
