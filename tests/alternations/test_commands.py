"""Tests of reading mappings, and of each command's behavior with a grammar of alternations."""

import io
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import fstphon
from fstphon import FstphonError
from tests.alternations.assertions import assert_weight_is_optimal
from tests.support.factories import SMALL_CHART
from tests.support.paths import GRAMMARS_DIRECTORY, HEBREW_FILES, REPOSITORY_ROOT

# Variable final devoicing.
MAPPINGS = "input\toutput\tcount\na b\ta p\t9\na b\ta b\t1\na b + i\ta b i\t10\nt a p\tt a p\t5\n"
CONSTRAINTS = ["*[+voice]#", "Ident(voice)", "Max({b})"]
PHONOTACTIC_GRAMMAR_PATH = GRAMMARS_DIRECTORY / "hebrew.json"


@pytest.fixture
def mappings_path(write):
    return write("mappings.tsv", MAPPINGS)


@pytest.fixture
def grammar_path(mappings_path, tmp_path):
    """The file of a grammar with `CONSTRAINTS`, fitted to `MAPPINGS`."""
    path = tmp_path / "grammar.json"
    fstphon.fit(mappings_path, SMALL_CHART, constraints=CONSTRAINTS, output=path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "Input,Output,Count\r\n/ab/,[ap],9\r\n/ab/,[ab],1\r\n/ab+i/,[ab+i],10\r\n/tap/,[tap],5\r\n",
        "Title\n\ngloss;count;output;input\nx;5;t a p;t a p\ny;10;a b i;a b+i\nz;1;a b;a b\nz;9;a p;a b\n",
        MAPPINGS.replace("\t9\n", "\t4\n") + "a b\ta p\t5\na b\tt t t\t0\n",
    ],
)
def test_equivalent_mapping_files_give_equal_grammars(grammar_path, write, text):
    actual = fstphon.fit(write("other.csv", text), SMALL_CHART, constraints=CONSTRAINTS)
    assert actual == fstphon.load(grammar_path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("t a p\tt a", r"line 6: no candidate gives /t a p/ → \[t a\]; Max\(\{p\}\) would allow it"),
        ("a p\ta p i", r"Dep\(\{i\}\) would"),
        ("a p\ti t", r"Ident\(labial\) and Ident\(high\) would"),
        ("a\ta t t t", "two insertions in one gap"),
        ("a x\ta", "line 6: the chart has no segment 'x'"),
        ("\ta", "line 6: it has no input"),
    ],
)
def test_invalid_mapping_is_rejected_with_reason(write, row, message):
    path = write("invalid.tsv", f"{MAPPINGS}{row}\t1\n")
    with pytest.raises(FstphonError, match=message):
        fstphon.fit(path, SMALL_CHART, constraints=CONSTRAINTS)


def test_fitting_mappings_requires_faithfulness(mappings_path):
    with pytest.raises(FstphonError, match=r"Ident\(voice\) would allow it"):
        fstphon.fit(mappings_path, SMALL_CHART, constraints=["*[+voice]#"])


def test_fitting_faithfulness_requires_mappings():
    with pytest.raises(FstphonError, match="the columns input and output"):
        fstphon.fit(["a b", "t a"], SMALL_CHART, constraints=CONSTRAINTS)


def test_empty_output_is_predicted_and_scored(write):
    grammar = fstphon.import_([["*[]", 3], ["Max", 1]], features=SMALL_CHART)
    # Each of the two segments is deleted independently, at cost 1 instead of 3.
    expected_probability = (1 + np.exp(-2)) ** -2
    predictions = fstphon.predict(grammar, ["t a"])
    assert predictions["output"].tolist() == [""]
    assert predictions["probability"].tolist() == [pytest.approx(expected_probability)]

    # The empty output is written either as ∅ or as an empty cell.
    scores = fstphon.score(grammar, write("empty.tsv", "input\toutput\nt a\t∅\nt a\t\n"))
    assert np.exp(scores["log_prob_given_input"]) == pytest.approx([expected_probability] * 2)


def test_score_keeps_unreadable_and_impossible_rows(cli, grammar_path, write):
    path = write("rows.tsv", "input\toutput\tnote\na b\ta p\tfine\nx\tx\tunknown\na b\tb\timpossible\n")
    result = cli("score", grammar_path, path, "--skip-unknown", "--violations")
    assert [row["note"] for row in result.rows] == ["fine", "unknown", "impossible"]
    valid_row, unknown_row, impossible_row = result.rows
    assert [valid_row[text] for text in CONSTRAINTS] == ["0", "1", "0"]
    assert unknown_row["log_prob_given_input"] == ""
    assert impossible_row["log_prob_given_input"] == "-inf"
    assert "line 4: no candidate gives /a b/ → [b]; Max({a}) would allow it" in result.err


def test_evidence_and_ablation_use_the_stored_mappings(grammar_path, mappings_path):
    tables = fstphon.show(grammar_path, evidence=True, ablate=True)
    scores = fstphon.score(grammar_path, mappings_path)
    log_likelihood = scores["log_prob_given_input"] @ np.array(scores["count"])
    assert tables["evidence"]["log_likelihood"].tolist() == [pytest.approx(log_likelihood)]

    ablated_grammar = fstphon.fit(mappings_path, SMALL_CHART, constraints=CONSTRAINTS[1:])
    ablated_log_likelihood = fstphon.show(ablated_grammar, evidence=True)["evidence"]["log_likelihood"][0]
    expected_loss = log_likelihood - ablated_log_likelihood
    assert tables["constraints"]["likelihood_lost"][0] == pytest.approx(expected_loss, abs=1e-3)


@pytest.mark.parametrize(
    "command", ["sample", "export --format list", "evaluate --words w.txt", "report -o r.html"]
)
def test_phonotactic_commands_reject_alternation_grammar(cli, grammar_path, write, command):
    write("w.txt", "a b\n")
    name, *options = command.split()
    result = cli(name, grammar_path, *options)
    assert result.status == 2
    assert "cannot take a grammar of alternations" in result.err


def test_learn_rejects_faithfulness(grammar_path):
    for start in (CONSTRAINTS, grammar_path, fstphon.load(grammar_path)):
        with pytest.raises(FstphonError, match="cannot take a grammar of alternations"):
            fstphon.learn(["a b"], SMALL_CHART, start=start)


def test_predict_requires_faithfulness():
    with pytest.raises(FstphonError, match="no faithfulness"):
        fstphon.predict(PHONOTACTIC_GRAMMAR_PATH, ["k t b"])


def test_scoring_words_does_not_import_alternations_or_slow_libraries():
    code = (
        "import sys, fstphon; fstphon.score(sys.argv[1], ['k t b']);"
        "print({'scipy', 'numba', 'fstphon.alternations'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, PHONOTACTIC_GRAMMAR_PATH], text=True)
    assert output == "set()\n"


def test_predict_formats_tableaux_as_text_and_latex(monkeypatch):
    grammar = fstphon.import_(list(zip(CONSTRAINTS, [3, 1, 2])), features=SMALL_CHART)
    monkeypatch.setenv("COLUMNS", "80")
    # P is the softmax of the harmonies H.
    assert fstphon.predict(grammar, ["a b"], format="text").splitlines() == [
        "/a b/     *[+voice]#  Max({b})  Ident(voice)      H      P",
        "  weight        3.00      2.00          1.00",
        "----------------------------------------------------------",
        "→ a p                                      1  -1.00  0.665",
        "  a                          1                -2.00  0.245",
        "  a b              1                          -3.00  0.090",
    ]

    # In a narrow terminal, the constraints' names move to a legend.
    monkeypatch.setenv("COLUMNS", "30")
    lines = fstphon.predict(grammar, ["a b"], format="text").splitlines()
    assert max(map(len, lines)) <= 30
    assert "  C3: Max({b})" in lines

    latex = fstphon.predict(grammar, ["a b"], format="latex")
    assert r"$\rightarrow$ & {a p} &  &  & $1$ & $-1.00$ & $0.665$ \\" in latex


def test_exported_otsoft_tableaux_give_the_same_fit(cli, grammar_path, mappings_path, tmp_path):
    tableaux_path = tmp_path / "otsoft.txt"
    result = cli("predict", grammar_path, mappings_path, "-n", 99, "--format", "otsoft", "-o", tableaux_path)
    assert result.out == ""

    actual = fstphon.tableaux(tableaux_path)
    expected = fstphon.show(grammar_path, evidence=True)
    for column in ("weight", "standard_error"):
        assert actual["constraints"][column] == pytest.approx(expected["constraints"][column])
    assert actual["evidence"]["laplace"] == pytest.approx(expected["evidence"]["laplace"])


def assert_command_uses_individual_priors(cli, write, arguments, constraints):
    """Run a command whose last argument is an option for a file of two constraints with their own priors."""
    # The second constraint has no sigma2, so it takes the value of the option.
    path = write("list.tsv", f"constraint\tmu\tsigma2\n{constraints[0]}\t6\t0.05\n{constraints[1]}\t2\n")
    assert cli(*arguments, path, "--sigma2", 4, "-o", "grammar.json").status == 0
    first, second = fstphon.show("grammar.json", top=2)

    # At an interior optimum, expected - observed = (weight - mu) / sigma2.
    assert first["expected"] - first["observed"] == pytest.approx((first["weight"] - 6) / 0.05, abs=1e-3)
    gradient = second["expected"] - second["observed"] - (second["weight"] - 2) / 4
    assert_weight_is_optimal(second["weight"], gradient, tolerance=1e-3)


@pytest.mark.parametrize("command", ["fit --constraints", "learn --max-constraints 3 --start"])
def test_individual_priors_apply_to_words(cli, write, command):
    name, *options = command.split()
    words_path, chart_path = HEBREW_FILES
    arguments = [name, words_path, "--features", chart_path, *options]
    assert_command_uses_individual_priors(cli, write, arguments, ["*#[]_iα_i", "*[]_iα_i#"])


def test_individual_priors_apply_to_mappings(cli, write, mappings_path):
    chart_path = write("chart.tsv", "\tvoice\tx\np\t-\t+\nb\t+\t+\na\t0\t0\ni\t0\t-\nt\t-\t-\n")
    arguments = ["fit", mappings_path, "--features", chart_path, "--constraints"]
    assert_command_uses_individual_priors(cli, write, arguments, CONSTRAINTS[:2])


def test_compare_matches_constraints_and_tests_nested_grammars(grammar_path, mappings_path):
    equivalent_constraints = ["*{b}#", "Ident(voice)", "Max([+voice])"]
    nested_constraints = [*equivalent_constraints, "Ident(voice) / _ +"]
    nested_grammar = fstphon.fit(mappings_path, SMALL_CHART, constraints=nested_constraints)
    dep_grammar = fstphon.fit(mappings_path, SMALL_CHART, constraints=[*equivalent_constraints, "Dep({i})"])

    tables = fstphon.compare(grammar_path, nested_grammar, dep_grammar)
    overlaps = [(row["shared"], row["only_a"], row["only_b"]) for row in tables["summary"]]
    assert overlaps == [(3, 0, 1), (3, 0, 1), (3, 1, 1)]

    # Dep adds candidates, so only the first two grammars are nested.
    (likelihood_ratio_test,) = tables["nested"]
    log_likelihoods = tables["models"]["log_likelihood"]
    expected_chi_square = 2 * (log_likelihoods[1] - log_likelihoods[0])
    assert likelihood_ratio_test["chi_square"] == pytest.approx(expected_chi_square, abs=1e-3)

    # A list of constraints is first fitted to the corpus, and so has the same evidence as the grammar.
    list_tables = fstphon.compare(grammar_path, CONSTRAINTS, corpus=mappings_path)
    assert list_tables["models"]["laplace"] == pytest.approx([tables["models"]["laplace"][0]] * 2)


def test_compare_rejects_a_mix_of_alternation_and_phonotactic_grammars(grammar_path):
    with pytest.raises(FstphonError, match="no faithfulness"):
        fstphon.compare(grammar_path, PHONOTACTIC_GRAMMAR_PATH)


@pytest.mark.slow
def test_documented_commands_give_the_documented_output(cli, tmp_path, monkeypatch):
    page = (REPOSITORY_ROOT / "docs" / "alternations.md").read_text("utf-8")
    shutil.copytree(REPOSITORY_ROOT / "corpora", tmp_path / "corpora")
    monkeypatch.setenv("COLUMNS", "80")

    script = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    for line in script.splitlines():
        # A line is "fstphon ARGUMENTS", optionally preceded by "echo 'TEXT' | ".
        echo_command, _, command = line.rpartition(" | ")
        stdin_text = echo_command.removeprefix("echo ").strip("'\"")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin_text.encode())))
        result = cli(*command.split()[1:])
        assert result.status == 0, result.err
    assert f"```text\n{result.out}```" in page
