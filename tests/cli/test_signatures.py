"""Test each command's signature, docstring and messages, as a Python user and a type checker see them."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import fstphon
from fstphon import FstphonError, Tables
from fstphon.api.support.command import parse_parameter_help
from fstphon.cli import COMMAND_SUMMARIES
from tests.support.paths import (
    ARABIC_FILES,
    CORPORA_DIRECTORY,
    DATA_DIRECTORY,
    GRAMMARS_DIRECTORY,
    HARMONY_FILES,
    REPOSITORY_ROOT,
)

for_each_command = pytest.mark.parametrize("command", COMMAND_SUMMARIES)

# `learn` parses these fields of `Settings` from other arguments, once it has the chart.
DERIVED_FIELDS = {"tiers", "trigram_limitation"}
COMMAND_LINE_PHRASING = re.compile(
    rf"(?<![\w-])(--[a-z]|-[on]\b)|\bfstphon ({'|'.join(COMMAND_SUMMARIES)})\b|(this|same) command|repeat it"
)


def parse_definitions(function):
    """Return the AST of each overload of `function`, and then that of its implementation."""
    module = ast.parse(inspect.getsource(inspect.getmodule(function)))
    return [node for node in module.body if getattr(node, "name", None) == function.__name__]


def get_annotations(definition):
    """Return the source of each parameter's annotation, by name and in the order of the signature."""
    arguments = definition.args
    parameters = [*arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return {parameter.arg: ast.unparse(parameter.annotation) for parameter in parameters if parameter}


@for_each_command
def test_the_signature_in_the_source_is_the_one_at_run_time(command):
    function = getattr(fstphon, command)
    *overloads, implementation = parse_definitions(function)
    annotations = get_annotations(implementation)
    assert list(annotations) == list(inspect.signature(function).parameters)
    assert implementation.args.kwarg is None

    for overload in overloads:
        overload_annotations = get_annotations(overload)
        assert list(overload_annotations) == list(annotations)
        # Only the parameter that determines the result's type is narrowed.
        assert len(overload_annotations.items() - annotations.items()) <= 1


@for_each_command
def test_a_command_has_every_field_of_its_option_groups(command):
    function = getattr(fstphon, command)
    parameters = inspect.signature(function).parameters
    for options_class in function.command.option_groups:
        for field in fields(options_class):
            if field.name not in DERIVED_FIELDS:
                parameter = parameters[field.name]
                assert (parameter.annotation, parameter.default) == (field.type, field.default), field.name


@for_each_command
def test_the_docstring_describes_every_parameter_in_order_and_the_result(command):
    function = getattr(fstphon, command)
    assert list(parse_parameter_help(function)) == list(inspect.signature(function).parameters)
    assert function.__doc__.index("\nArgs:\n") < function.__doc__.index("\nReturns:\n")
    assert not COMMAND_LINE_PHRASING.search(" ".join(function.__doc__.split()))


def test_command_line_help_mentions_parameters_as_flags(cli, capsys):
    with pytest.raises(SystemExit):
        cli("sample", "--help")
    assert "with --pairs or --like, a column" in " ".join(capsys.readouterr().out.split())


@for_each_command
def test_a_misspelt_keyword_is_a_type_error_that_names_the_function(command):
    name = "import_" if command == "import" else command
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'sigma_2'"):
        getattr(fstphon, command)(sigma_2=1)


@pytest.mark.slow
def test_the_examples_in_the_docstrings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fstphon.examples()
    docstrings = [getattr(fstphon, command).__doc__ for command in COMMAND_SUMMARIES]
    scripts = [doctest.script_from_examples(docstring) for docstring in docstrings if ">>>" in docstring]
    assert scripts
    for script in scripts:
        exec(script, {"fstphon": fstphon})


GRAMMAR_PATH = GRAMMARS_DIRECTORY / "made_up_harmony.json"
MAPPING_GRAMMAR_PATH = DATA_DIRECTORY / "alternations_version_2.json"
WORDS_PATH = HARMONY_FILES[0]
NONCE_PATH = CORPORA_DIRECTORY / "made_up_harmony/nonce.tsv"
TRIALS_PATH = CORPORA_DIRECTORY / "made_up_harmony/made_up_trials.tsv"

# Each call is a command, its positional arguments and its keywords.
CALLS = [
    ("examples", [], {}),
    ("check", HARMONY_FILES, {}),
    ("show", [GRAMMAR_PATH], {"evidence": True, "ablate": True}),
    ("show", [MAPPING_GRAMMAR_PATH], {}),
    ("sample", [GRAMMAR_PATH, 2], {"lexicon": WORDS_PATH, "bad_under": GRAMMAR_PATH, "margin": -1}),
    ("sample", [GRAMMAR_PATH, 2], {"pairs": "*{p}", "slack": 4}),
    ("sample", [GRAMMAR_PATH, 2], {"pairs": ["*{p}", "*{t}"], "slack": 4}),
    ("sample", [GRAMMAR_PATH], {"like": ["p a t a"]}),
    ("predict", [MAPPING_GRAMMAR_PATH, DATA_DIRECTORY / "alternations_version_2_scores.tsv"], {}),
    ("tableaux", [DATA_DIRECTORY / "tableaux/hidden.txt"], {}),
    ("score", [GRAMMAR_PATH, ["p a t a"]], {"lexicon": WORDS_PATH}),
    ("evaluate", [GRAMMAR_PATH], {"words": NONCE_PATH, "rating": "rating", "group": "kind"}),
    ("compare", [GRAMMAR_PATH, GRAMMAR_PATH], {"corpus": WORDS_PATH}),
    ("pairs", ARABIC_FILES, {}),
    ("ocp", ARABIC_FILES, {"theory": "weighted-features"}),
    ("sweep", [["p a t", "t a", "a p", "p a"]], {"output": "runs", "folds": 2, "jobs": 1, "quiet": True}),
]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "arguments", "keywords"), CALLS, ids=[call[0] for call in CALLS])
def test_the_docstring_names_every_table_and_column(command, arguments, keywords, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(fstphon, command)
    result = function(*arguments, **keywords)

    if isinstance(result, Tables):
        names = set(result).union(*(table.columns for table in result.values()))
    else:
        names = set(result.columns)
    returns_section = function.__doc__.partition("\nReturns:\n")[2]
    assert sorted(name for name in names if f"`{name}`" not in returns_section) == []
    assert not COMMAND_LINE_PHRASING.search(repr(result))


def test_no_string_outside_the_front_ends_has_command_line_phrasing():
    package_directory = Path(fstphon.__file__).parent
    command_line_modules = {"cli.py", "core/messages.py", "display/terminal.py"}
    matches = []
    for path in package_directory.rglob("*.py"):
        module_name = path.relative_to(package_directory).as_posix()
        if module_name in command_line_modules:
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_string and node not in docstrings and COMMAND_LINE_PHRASING.search(node.value):
                matches.append(f"{module_name}:{node.lineno}")
    assert matches == []


@pytest.mark.parametrize(
    ("command", "arguments", "keywords", "expected"),
    [
        ("learn", HARMONY_FILES, {"max_length": 99}, "max_length must be between"),
        ("learn", HARMONY_FILES, {"resume": True}, "resume needs the output"),
        ("learn", [["p a", "p ?"], HARMONY_FILES[1]], {}, "skip_unknown=True"),
        ("sample", [GRAMMAR_PATH], {"min_score": 0, "max_score": -1}, "min_score=0 must not be above"),
        ("predict", [GRAMMAR_PATH, ["p a"]], {}, "fstphon.fit(markedness=...)"),
    ],
)
def test_an_error_names_keywords(command, arguments, keywords, expected):
    with pytest.raises(FstphonError, match=re.escape(expected)):
        getattr(fstphon, command)(*arguments, **keywords)


# A line that must not type-check ends with the code of mypy's error.
USER_SCRIPT = """\
from typing import assert_type

import fstphon
from fstphon import Grammar, Table, Tables

grammar = fstphon.learn("words.txt", sigma2=2, max_constraints=10, skip_unknown=True)
assert_type(grammar, Grammar)
assert_type(fstphon.show(grammar, top=3), Table)
assert_type(fstphon.show(grammar, evidence=True), Tables)
assert_type(fstphon.show(grammar, evidence=bool(input())), Table | Tables)
fstphon.show(grammar).to_pandas()
assert_type(grammar.score("p a"), Table)
assert_type(grammar.show(evidence=True), Tables)

loaded = fstphon.load("grammar.json")
assert_type(fstphon.score(loaded, ["p a"], alphabet="ipa"), Table)
assert_type(fstphon.sample(loaded, 5), Table)
assert_type(fstphon.predict(loaded, ["p a"]), Table)
assert_type(fstphon.predict(loaded, ["p a"], format="text"), str)
assert_type(fstphon.evaluate(loaded, words="ratings.csv"), Tables)
assert_type(fstphon.compare(loaded, grammar), Tables)
assert_type(fstphon.export(loaded, "list"), str)
fstphon.report(loaded, output="report.html")

fstphon.learn("words.txt", max_constraint=10)  # call-arg
fstphon.learn("words.txt", sigma2="2")  # arg-type
fstphon.score(grammar, ["p a"], skip_unknowns=True)  # call-arg
fstphon.show(grammar, top="3")  # call-overload
grammar.sample(5, lenght=3)  # call-arg
fstphon.lern("words.txt")  # attr-defined
"""


@pytest.mark.slow
def test_mypy_accepts_correct_calls_and_rejects_wrong_ones(tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(USER_SCRIPT)
    # Like an installed package, fstphon is analyzed but its own errors are not reported.
    options = ["--follow-imports=silent", "--cache-dir", tmp_path / "cache"]
    result = subprocess.run(
        [sys.executable, "-m", "mypy", *options, script_path],
        cwd=REPOSITORY_ROOT,
        capture_output=True,
        text=True,
    )

    actual = re.findall(r":(\d+): error: .*\[([\w-]+)\]$", result.stdout, re.MULTILINE)
    lines = enumerate(USER_SCRIPT.splitlines(), 1)
    expected = [(str(number), line.partition("# ")[2]) for number, line in lines if "# " in line]
    assert actual == expected, result.stdout + result.stderr
