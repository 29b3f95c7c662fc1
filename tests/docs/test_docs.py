"""Tests that the manual's commands run and print its figures, and that shipped files can be rebuilt."""

import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fstphon
from fstphon.formats.grammars import schema
from tests.support.manual import find_code_blocks, read_page, read_table_rows
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY, REPOSITORY_ROOT

# The file and the anchor of a relative Markdown link, "[text](model.md#evidence)". Either may be absent.
LINK_REGEX = re.compile(r"\]\((?!http)([^)#\s]+\.\w+|LICENSE|(?=#))(?:#([\w-]+))?\)")


@pytest.fixture
def run_documented_commands(cli, tmp_path):
    """A function that runs a page's shell commands in a copy of the data, and returns their output."""
    if os.name == "nt":
        pytest.skip("the manual's commands are for a POSIX shell")
    for directory in (CORPORA_DIRECTORY, GRAMMARS_DIRECTORY):
        shutil.copytree(directory, tmp_path / directory.name)

    def run_line(line):
        # Everything before the last && installs the package, which .ci/run tests.
        program, *arguments = shlex.split(line.split("&&")[-1].replace(".venv/bin/", ""))
        if program == "pytest":
            return ""
        if program == "fstphon":
            result = cli(*arguments)
            assert result.status == 0, (line, result.err)
            return result.out
        return subprocess.check_output(re.sub("^python", sys.executable, line), shell=True, encoding="utf-8")

    def run_page(page, containing=""):
        lines = "".join(find_code_blocks(page, "sh")).splitlines()
        return "".join(run_line(line) for line in lines if containing in line)

    return run_page


@pytest.fixture
def check_terminal_output(run_documented_commands, monkeypatch):
    """A function that runs a page's commands on a terminal, and asserts that they print its text blocks."""

    def check_page(page, column_count=120):
        monkeypatch.setenv("COLUMNS", str(column_count))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        output = " ".join(run_documented_commands(page).split())

        blocks = find_code_blocks(page, "text")
        assert blocks
        for block in blocks:
            assert " ".join(block.split()) in output

    return check_page


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/comparing.md"])
def test_a_page_shows_what_a_terminal_gets(page, check_terminal_output):
    check_terminal_output(page)


@pytest.mark.slow
def test_the_commands_for_an_experiment_write_their_results(run_documented_commands):
    run_documented_commands("docs/experiments.md")

    assert len(Path("pairs.tsv").read_text("utf-8").splitlines()) == 1 + 2 * 20
    assert Path("results.xlsx").stat().st_size


def test_the_worked_example_of_covariates_has_the_computed_values():
    lexicon = ["p a t", "p a", "t a p"]
    grammar = fstphon.fit(lexicon, constraints=["*[+syllabic][+syllabic]"])

    (row,) = grammar.score("p a p", lexicon=lexicon)

    page_text = read_page("docs/experiments.md")
    assert row["neighbours"] == len(lexicon)
    assert f"2/3 + 3/3 + 1/2 = {row['positional_unigram']:.2f}" in page_text
    assert f"log(3/7 × 3/7 × 2/7 × 2/7) = {row['bigram']:.2f}" in page_text


@pytest.mark.parametrize(
    ("first_heading", "struct_type"),
    [("key", schema.GrammarDocument), ("key of a constraint", schema.SavedWeightedConstraint)],
)
def test_the_documented_keys_are_those_of_the_grammar_file(first_heading, struct_type):
    key_cells = [row[0] for row in read_table_rows("docs/formats.md", first_heading)]

    documented_keys = re.findall(r"`(\w+)`", " ".join(key_cells))

    assert sorted(documented_keys) == sorted(struct_type.__struct_fields__)


@pytest.mark.slow
def test_the_tutorial_shows_what_its_commands_print(check_terminal_output):
    page = "docs/tutorial.md"
    check_terminal_output(page, column_count=100)

    output_names = re.findall(r"(?:-o|--plot) (\S+)", "".join(find_code_blocks(page, "sh")))
    assert output_names
    assert all(Path(name).stat().st_size for name in output_names)

    correlations = pd.read_excel("ratings.xlsx", "models", index_col="model")["spearman"]
    expected_text = (
        f"{correlations['harmony.json']:.2f} for the grammar and {correlations['trigram']:.2f} for"
    )
    assert expected_text in read_page(page)

    comparison_rows = fstphon.compare("theory.json", "hebrew.json")["only_a"]
    actual_verdicts = {f"`{row['constraint']}`": row["found"] for row in comparison_rows}
    expected_verdicts = {
        constraint: verdict for constraint, verdict, _ in read_table_rows(page, "constraint")
    }
    assert actual_verdicts == expected_verdicts


@pytest.mark.slow
@pytest.mark.usefixtures("run_documented_commands")
def test_the_python_page_runs(capsys, tmp_path):
    namespace = {}

    for block in find_code_blocks("docs/python.md", "python"):
        exec(block, namespace)

    assert "*[αback][-αback] on" in capsys.readouterr().out
    assert (tmp_path / "harmony.png").exists()
    mean_scores = namespace["nonce"].groupby("kind")["log_prob"].mean()
    assert mean_scores["harmonic"] > mean_scores["disharmonic"]
    assert namespace["log_z"] == pytest.approx(namespace["theory"].compute_log_z(5)[5], rel=1e-8)


@pytest.mark.slow
def test_shipped_grammars_are_what_their_commands_learn(run_documented_commands, tmp_path):
    for path in (tmp_path / "grammars").glob("*.json"):
        path.unlink()

    run_documented_commands("grammars/README.md")

    shipped_paths = list(GRAMMARS_DIRECTORY.glob("*.json"))
    corpus_names = {path.parent.name for path in CORPORA_DIRECTORY.glob("*/features.tsv")}
    assert {path.stem for path in shipped_paths} == corpus_names
    for path in shipped_paths:
        shipped = fstphon.load(path)
        rebuilt = fstphon.load(f"grammars/{path.name}")
        rebuilt_labels = [constraint.label for constraint in rebuilt.constraints]
        assert rebuilt_labels == [constraint.label for constraint in shipped.constraints], path.name
        assert rebuilt.weights == pytest.approx(shipped.weights, abs=1e-6)


@pytest.mark.parametrize(
    ("script", "subdirectory"), [("build_english", ""), ("build_harmony", "made_up_harmony")]
)
@pytest.mark.slow
def test_shipped_corpora_are_what_their_scripts_build(script, subdirectory):
    for name, text in importlib.import_module(f"corpora.{script}").build_files().items():
        assert (CORPORA_DIRECTORY / subdirectory / name).read_text("utf-8") == text


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_relative_links_have_targets():
    page_paths = [
        *REPOSITORY_ROOT.glob("*.md"),
        *REPOSITORY_ROOT.glob("docs/*.md"),
        CORPORA_DIRECTORY / "README.md",
        GRAMMARS_DIRECTORY / "README.md",
    ]
    for page_path in page_paths:
        for target, anchor in LINK_REGEX.findall(page_path.read_text("utf-8")):
            target_path = page_path.parent / target if target else page_path
            assert target_path.is_file(), (page_path, target)
            if anchor:
                assert anchor in list_anchors(target_path), (page_path, target)
