"""Tests that an error appears beside its field, uses form labels, and has only applicable hints."""

import ast
import inspect
import re

import pytest

from fstphon import api
from fstphon.core.messages import CommandName, Hint, Parameter
from fstphon.web.error_messages import render_for_page
from fstphon.web.forms import FORMS
from tests.app.drivers import HARMONY_GRAMMAR_PATH, HARMONY_RATINGS_PATH
from tests.support.paths import GRAMMARS_DIRECTORY, REPOSITORY_ROOT


@pytest.mark.parametrize(
    ("kind", "field", "value", "expected_message"),
    [
        ("words", "max_constraints", "2.5", "“Most constraints” must be a whole number."),
        ("words", "max_length", "99", "“Longest constraint” must be between 1 and"),
        ("words", "sigma2", "-1", "“Prior variance” must be between 1e-9 and 1e9; got -1"),
        ("words", "min_segment_count", "-1", "“Fewest uses of a segment” must be at least 0; got -1"),
        ("words", "word_column", "nope", "no column 'nope' for “Column of words”"),
        ("words", "extra_segments", "$", "“Extra segments”: '$'"),
        ("words", "tier", "[+syllabic]\n[+nasl]", "tier '[+nasl]'"),
        ("words", "text", "", "Word list: it is empty"),
        ("score", "grammar", "", "“Grammar or constraint list” is needed."),
        ("sample", "n", "0", "“How many” must be between 1 and"),
        ("sample", "pairs", "*[+nasl]", "Did you mean 'nasal'?"),
        ("sample", "template", "C[", "the template"),
        ("sample", "syllables", "2", "this grammar has no syllables."),
        ("evaluate", "rating", "ratng", "Did you mean 'rating'?"),
    ],
)
def test_an_error_is_attached_to_the_field_that_caused_it(client, kind, field, value, expected_message):
    if kind == "words":
        page_id = client.add_resource(kind, text="pata\nbata")
    else:
        # The Hebrew grammar has no syllables.
        grammar_path = GRAMMARS_DIRECTORY / "hebrew.json" if field == "syllables" else HARMONY_GRAMMAR_PATH
        grammar_id = client.upload_file("grammar", grammar_path)
        words_id = client.upload_file("words", HARMONY_RATINGS_PATH)
        page_id = client.add_resource(kind, grammar=grammar_id, words=words_id)

    client.edit_fields(page_id, **{field: value})

    error = client.get_preview(page_id).error
    assert expected_message in error["message"]
    assert error["field_id"] == f"{page_id}.{field}"
    assert error["is_missing_input"] == (value == "")
    assert f'data-field-id="{page_id}.{field}"' in client.get_page(page_id)


# The second column name marks the chart as generated from IPA, for which the message is built differently.
@pytest.mark.parametrize("column_name", ["custom", "built_by_fstphon"])
def test_the_hints_for_an_unknown_segment_can_be_followed_on_the_page(client, column_name):
    chart_id = client.add_resource("chart", text=f"\tsyllabic\t{column_name}\na\t+\t0\nb\t-\t0\n")
    words_id = client.add_resource("words", text="b a\nb a b a\nb a θ\n", features=chart_id)

    preview = client.get_preview(words_id)
    assert re.findall("“(.*?)”", preview.error["message"]) == ["Feature chart", "Skip unreadable words"]
    assert preview.error["mentioned_field_ids"] == [f"{words_id}.features", f"{words_id}.skip_unknown"]
    assert f'name="{words_id}.cells"' in client.get_page(words_id)
    assert "Skip the 1 unreadable word " in preview.text
    assert "“Feature chart”" in preview.text  # The list of diagnostics repeats the hint.

    client.edit_fields(words_id, skip_unknown="on")
    assert client.get_preview(words_id).is_ready


def test_the_read_options_of_a_word_list_appear_on_a_page_that_refers_to_it(client, write):
    words_id = client.upload_file("words", write("words.txt", "bamo\nbame\nbaθ\n"))
    grammar_id = client.upload_file("grammar", HARMONY_GRAMMAR_PATH)
    page_id = client.add_resource("score", grammar=grammar_id, words=words_id)
    assert client.get_preview(page_id).error["field_id"] == f"{page_id}.words"
    assert f'name="{words_id}.skip_unknown"' in client.get_page(page_id)

    client.edit_fields(words_id, skip_unknown="on")
    assert "skipped 1 of 3 words" in client.get_preview(page_id).text


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Saved 3 constraints to g." + Hint(Parameter("resume"), " goes on."), "Saved 3 constraints to g."),
        ("no word is left" + Hint("see ", CommandName("check")), "no word is left."),
        ("To do so, give " + Parameter("background", "none") + ".", "To do so, give “Background: None”."),
        (
            "try " + Parameter("syllables", False) + " or " + Parameter("alphabet"),
            "try “Syllables: No” or “Alphabet”",
        ),
        ("the word '--tier' is odd", "the word '--tier' is odd"),
    ],
)
def test_parameters_become_labels_and_inapplicable_hints_are_omitted(client, message, expected):
    page = client.workspace.find_resource(client.add_resource("words"))
    assert render_for_page(message, page) == expected


def find_string_literals(path):
    """Return the string literals in a Python file, except for its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstring_nodes = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node.value for node in nodes if type(node) is ast.Constant and node not in docstring_nodes]
    return [value for value in constants if isinstance(value, str)]


def test_no_string_literal_outside_the_command_line_contains_a_flag():
    # A flag in a message would reach Python and the app unchanged. Docstrings are the command line's help.
    command_line_file_names = {"cli.py", "terminal.py", "messages.py"}
    for path in (REPOSITORY_ROOT / "fstphon").rglob("*.py"):
        if path.name not in command_line_file_names:
            literals = find_string_literals(path)
            assert [text for text in literals if re.search(r"(?<![\w-])--[a-z]", text)] == [], path


@pytest.mark.parametrize("kind", [kind for kind, form in FORMS.items() if form.groups])
def test_form_fields_match_the_signature_of_their_command(kind):
    form = FORMS[kind]
    parameters = inspect.signature(api.get_command_function(form.command)).parameters
    scalar_types = {"integer": int, "float": float, "boolean": bool}

    for name, field in form.get_fields().items():
        if name in ("typed", "grammar", "other"):  # These are not passed to the command by keyword.
            continue
        annotation = parameters[name].annotation
        default = parameters[name].default

        for field_type, python_type in scalar_types.items():
            assert (field.type == field_type) == (annotation in (python_type, python_type | None)), name
        if "Path" in str(annotation):  # A request must not be able to supply a path.
            assert field.resource_kinds or field.choices, name
        if default is not None and field.placeholder[:1].isdigit():
            assert float(field.placeholder) == default, name


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        (kind, name)
        for kind in ("words", "constraints")
        for name, field in FORMS[kind].get_fields().items()
        if field.type in ("integer", "float")
    ],
)
def test_a_negative_setting_is_refused_before_a_run_starts(client, kind, field):
    words_id = client.add_resource("words", text="pata\nbata")
    theory_id = client.add_resource("constraints", text="*#[+voice]", corpus=words_id)
    page_id = words_id if kind == "words" else theory_id
    client.edit_fields(page_id, **{field: "-1"})

    preview = client.get_preview(page_id)
    assert not preview.is_ready
    assert preview.error["field_id"] == f"{page_id}.{field}"
