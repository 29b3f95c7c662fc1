"""Converts a resource's form fields to the arguments of a command, and runs the command.

The entry points are `parse_options`, `build_arguments`, `load_page_grammar` and `run_page_command`.
"""

import dataclasses
import re
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fstphon import api
from fstphon.api.fit import fit
from fstphon.api.import_ import import_
from fstphon.api.load import load
from fstphon.api.support.arguments import add_extra_segments
from fstphon.core.errors import FstphonError, add_error_context, log, require
from fstphon.core.messages import Location, Parameter
from fstphon.core.options import Options
from fstphon.core.table import Table
from fstphon.formats import (
    CorpusReadOptions,
    ScoringReadOptions,
    WordList,
    read_chart,
    read_corpus,
    read_sheet,
)
from fstphon.formats.grammars.constraints import read_constraint_list
from fstphon.formats.grammars.serialization import serialize_grammar
from fstphon.formats.sheet import Sheet
from fstphon.formats.words.columns import NO_COLUMN
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import FeatureChart
from fstphon.web.columns import infer_columns
from fstphon.web.forms import FormField
from fstphon.web.storage import SOURCE_DIGEST_KEY, Metadata, Resource
from fstphon.web.typed_words import TypedWordReader

OptionGroup = TypeVar("OptionGroup", bound=Options)

# The groups of a word list's fields that determine its words and their chart.
CORPUS_GROUPS = ("reading", "chart", "inventory")
PLOT_FILE_NAME = "plot.svg"
# What messages call a table that the app builds from words that it has already read.
SEGMENTED_SHEET_NAME = "the segmented words"

_CACHED_GRAMMAR_DIRECTORY_NAME = "grammar-as-used"
_FIT_ONLY_PARAMETERS = ("constraints", "background", "sigma2")
_PARSERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "column": str,
    "integer": int,
    "float": float,
    "boolean": lambda text: text == "on",
    "lines": re.compile(r"\S.*").findall,
}


def parse_options(resource: Resource, *group_names: str) -> dict[str, Any]:
    """Return the value of each nonempty field in the named groups, or in all groups if none is named.

    The value of a field that refers to another resource is that `Resource`.

    Raises:
        FstphonError: A required field is empty, a reference is dangling, or a number is malformed.
    """
    options: dict[str, Any] = {}
    references = resource.references
    for name, field in resource.form.get_fields(*group_names).items():
        text = resource.field_values.get(name, "").strip()
        if name in references:
            options[name] = references[name]
        elif text:
            options[name] = _parse_field(name, field, text)
        elif field.required:
            raise FstphonError(f"“{field.label}” is needed. Choose or upload one.", parameter=name)
    return options


def _parse_field(name: str, field: FormField, text: str) -> Any:
    # This check also prevents a request from passing a file path to a command.
    is_selection = (field.resource_kinds or field.choices) and field.type != "column"
    if is_selection and text not in field.choices:
        raise FstphonError(f"“{field.label}” is gone. Choose another.", parameter=name)

    try:
        return _PARSERS[field.type](text)
    except ValueError:
        expected = "a whole number" if field.type == "integer" else "a number, such as 2.5"
        raise FstphonError(f"“{field.label}” must be {expected}.", parameter=name, value=text) from None


def build_arguments(resource: Resource) -> dict[str, Any]:
    """Return the keyword arguments of the resource's command.

    They are the resource's options, the read options of any word list that it refers to, the columns that
    are obvious, and its content.
    """
    arguments = parse_options(resource)

    word_list = resource.word_list
    if word_list and word_list is not resource:
        arguments.pop("alphabet", None)  # The page's own alphabet applies only to typed words.
        group_names = CORPUS_GROUPS if resource.kind == "constraints" else ("reading",)
        with add_error_context(Location(word_list)):
            arguments = parse_options(word_list, *group_names) | arguments

    arguments = infer_columns(resource) | arguments
    for name in ("rating", "group"):
        if arguments.get(name) == NO_COLUMN:
            del arguments[name]

    if resource.form.file_name:
        content_parameter = "corpus" if resource.kind == "words" else resource.kind
        arguments[content_parameter] = resource
    return arguments


def build_option_group(group_type: type[OptionGroup], options: dict[str, Any]) -> OptionGroup:
    """Instantiate `group_type`, such as `Settings`, from those of `options` that are its fields."""
    names = [field.name for field in dataclasses.fields(group_type)]
    return group_type(**{name: options[name] for name in names if name in options})


def read_words_and_chart(arguments: dict[str, Any]) -> tuple[WordList | None, FeatureChart]:
    """Read the word list, if any, and the chart that the `arguments` of a constraint list name."""
    if "corpus" in arguments:
        read_options = build_option_group(CorpusReadOptions, arguments)
        return read_corpus(arguments["corpus"], arguments.get("features"), read_options)
    require("features" in arguments, "The constraints need " + Parameter("corpus") + ", or at least a chart.")
    return None, read_chart(arguments["features"])


def resolve_grammar(resource: Resource) -> Resource:
    """Return `resource` if it is a grammar. For a constraint list, return a grammar cached on disk."""
    if resource.kind != "constraints":
        return resource

    cached_grammar = Resource(resource.directory / _CACHED_GRAMMAR_DIRECTORY_NAME)
    expected_metadata = Metadata(resource.name, {SOURCE_DIGEST_KEY: resource.digest})
    if cached_grammar.metadata == expected_metadata:
        return cached_grammar
    log.debug(f"Fitting the weights of {resource}")
    grammar = _build_grammar(resource)
    return cached_grammar.save(expected_metadata, serialize_grammar(grammar).encode())


def _build_grammar(constraint_list: Resource) -> AnyGrammar:
    """Import a constraint list that has all its weights, and fit any other to its word list."""
    arguments = build_arguments(constraint_list)
    word_list, chart = read_words_and_chart(arguments)
    weights = read_constraint_list(constraint_list, chart).weights
    if np.isnan(weights).any():
        require(word_list, "Some constraints have no weight, so they need " + Parameter("corpus") + ".")
        return fit(**arguments)

    import_arguments = {name: value for name, value in arguments.items() if name not in _FIT_ONLY_PARAMETERS}
    import_arguments.setdefault("features", chart)
    return import_(constraint_list, **import_arguments)


def load_page_grammar(page: Resource) -> tuple[AnyGrammar, TypedWordReader]:
    """Return the page's grammar, with any extra segments, and a reader for words under its chart."""
    options = parse_options(page)
    read_options = build_option_group(ScoringReadOptions, options)
    grammar: AnyGrammar = load(resolve_grammar(options["grammar"]))
    if isinstance(grammar, Grammar):
        grammar = add_extra_segments(grammar, read_options)
    return grammar, TypedWordReader(grammar, read_options)


def build_segmented_sheet(table: Table) -> Sheet:
    """Return `table`, whose column "word" has segments, as a command's input named `SEGMENTED_SHEET_NAME`."""
    return read_sheet(table, SEGMENTED_SHEET_NAME)


def run_page_command(resource: Resource, command: str) -> Any:
    """Call the public function `command` with the arguments on the resource's page, and return its result."""
    arguments = build_arguments(resource)
    arguments.pop("typed", None)

    if resource.kind == "compare":
        arguments |= _resolve_compared_grammars(arguments)
    else:
        arguments["grammar"] = resolve_grammar(arguments["grammar"])

    if resource.kind == "evaluate" and ("rating" in arguments or "group" in arguments):
        arguments["plot"] = resource.directory / PLOT_FILE_NAME

    log.debug(resource.form.activity)
    positional_arguments = [arguments.pop(name) for name in resource.form.positional_parameters]
    return api.get_command_function(command)(*positional_arguments, **arguments)


def _resolve_compared_grammars(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments `grammar` and `other` of `compare`, and the chart that constraint lists need.

    A constraint list without words is compared unfitted. Its chart is its own, or else the other grammar's,
    or else that of the words on which the two are compared.
    """
    resolved: dict[str, Any] = {}
    for name in ("grammar", "other"):
        if arguments[name].word_list:
            resolved[name] = resolve_grammar(arguments[name])
        else:
            resolved |= {name: arguments[name], **arguments[name].references}

    has_chart = any(resource.kind in ("grammar", "chart") for resource in resolved.values())
    if not has_chart and "corpus" in arguments:
        _, resolved["features"] = read_words_and_chart(build_arguments(arguments["corpus"]))
    return resolved
