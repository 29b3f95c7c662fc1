"""Errors carry their parameter, value, hint and location, and each front end renders them."""

import json
import pickle

import pytest

import fstphon
from fstphon.core.errors import (
    FstphonError,
    LimitError,
    UnderflowError,
    add_error_context,
    format_stored_error,
)
from fstphon.core.messages import (
    CommandLineRenderer,
    CommandName,
    Location,
    Parameter,
    decode_message,
    encode_message,
)
from fstphon.web.error_messages import find_error_field, render_for_page
from fstphon.web.runs import execute_run, read_run_error
from fstphon.web.storage import Workspace
from tests.support.paths import HARMONY_FILES


@pytest.fixture
def page(tmp_path):
    return Workspace(tmp_path).create_resource("words", "Lexicon", {})


def make_error(error_type=LimitError):
    return error_type(
        Parameter("max_constraints", 50) + " is too large",
        value=50,
        hint=["try " + Parameter("identity", False), "see " + CommandName("check")],
    )


def test_each_front_end_renders_an_error_in_its_own_terms(page):
    error = make_error()
    assert str(error) == "max_constraints=50 is too large; try identity=False; see fstphon.check"
    assert (
        CommandLineRenderer().render_message(error.message)
        == "--max-constraints 50 is too large; try --no-identity; see 'fstphon check'"
    )
    assert render_for_page(error.message, page) == "“Most constraints” 50 is too large; try “Identity: No”."
    assert find_error_field(error, page) == f"{page.id}.max_constraints"


def test_a_validation_error_names_the_parameter_the_range_and_the_value(cli):
    with pytest.raises(ValueError, match=r"^sigma2 must be between 1e-9 and 1e9; got 0$") as raised:
        fstphon.learn(*HARMONY_FILES, sigma2=0)
    assert (raised.value.parameter, raised.value.value, raised.value.hint) == ("sigma2", 0, None)
    actual = cli("learn", HARMONY_FILES[0], "--sigma2", 0, "-o", "grammar.json").err
    assert actual == "fstphon: --sigma2 must be between 1e-9 and 1e9; got 0\n"


def test_a_positional_argument_is_not_rendered_as_a_flag():
    message = Parameter("corpus") + " or " + CommandName("import", Parameter("corpus"))
    assert CommandLineRenderer(["corpus"]).render_message(message) == "CORPUS or 'fstphon import --corpus'"
    assert message == "corpus or fstphon.import_(corpus=...)"


@pytest.mark.parametrize("error_type", [FstphonError, LimitError, UnderflowError])
def test_context_and_pickling_preserve_the_type_and_attributes(error_type):
    with pytest.raises(error_type) as raised, add_error_context(Location("words.txt", 3)):
        raise make_error(error_type)
    error = pickle.loads(pickle.dumps(raised.value))
    assert type(error) is error_type
    assert (error.parameter, error.value) == ("max_constraints", 50)
    assert (error.location.file, error.location.line) == ("words.txt", 3)
    assert error.hint == "try identity=False; see fstphon.check"
    assert format_stored_error(error).startswith("words.txt, line 3: --max-constraints 50 is too large")


def test_a_message_survives_json(page):
    message = Location("words.txt", 3) + ": " + make_error().message
    decoded = decode_message(json.loads(json.dumps(encode_message(message))))
    assert render_for_page(decoded, page) == render_for_page(message, page)


@pytest.mark.parametrize("word", ["{x}", "--tier", "%s", "fstphon check", "Lexicon, line 3: sigma2 must be"])
def test_user_text_is_never_interpreted(page, word):
    error = FstphonError(f"{word} is unknown", hint=f"remove {word}")
    expected = f"{word} is unknown; remove {word}"
    assert str(error) == expected
    assert CommandLineRenderer().render_message(error.message) == expected
    assert render_for_page(error.message, page) == expected
    assert (error.parameter, error.location, find_error_field(error, page)) == (None, None, "")


def test_the_error_of_a_failed_run_is_attached_to_its_field(tmp_path):
    workspace = Workspace(tmp_path)
    page = workspace.create_resource("words", "Lexicon", {"threads": "0"}, b"pata\nbata\n")
    grammar = workspace.create_resource("grammar", "Grammar", {})
    grammar.inputs.copy_resource(page)
    execute_run(grammar)
    error = read_run_error(grammar)
    assert render_for_page(error.message, page) == "“Processor cores” must be between 1 and 256; got 0"
    assert find_error_field(error, page) == f"{page.id}.threads"


def test_the_stored_text_of_a_limit_error_is_that_of_release_0_3_0():
    error = LimitError("too many classes", hint="remove features, or use " + Parameter("max_features", 3))
    assert format_stored_error(error) == "too many classes; remove features, or use --max-features 3"
