"""One-line descriptions of resources, for the templates.

The entry points are `format_summary`, its parts `format_size` and `format_settings`, and
`format_command_line`.
"""

import shlex

import jinja2

from fstphon.core.messages import CommandLineRenderer
from fstphon.core.text import format_count
from fstphon.formats.sheet import Sheet
from fstphon.formats.words.columns import WordTable
from fstphon.model.grammar import BaseGrammar
from fstphon.phonology import FeatureChart
from fstphon.web.commands import CORPUS_GROUPS
from fstphon.web.contents import load_content
from fstphon.web.forms import FormField
from fstphon.web.runs import RunManager
from fstphon.web.storage import Resource

_MAX_VALUE_LENGTH = 40
# The settings that are shown for an uploaded grammar, which has no form fields.
_GRAMMAR_SETTING_NAMES = ("method", "counts", "background")

_format_option = CommandLineRenderer().format_parameter
_call_jinja_filter = jinja2.Environment().call_filter


def format_summary(resource: Resource, runs: RunManager) -> str:
    """Return the size and settings of `resource`, such as "3 words · Most constraints: 1"."""
    summary = format_size(resource, runs) if resource.form.file_name else ""
    if resource.kind != "grammar":
        return summary + format_settings(resource)

    source = resource.source
    if source:
        return f"{summary} · from {source.name}{format_settings(source) or ' · default settings'}"

    grammar = load_content(resource)
    settings = grammar.settings if isinstance(grammar, BaseGrammar) else {}
    for name in _GRAMMAR_SETTING_NAMES:
        if settings.get(name):
            summary += f" · {name}: {settings[name]}"
    return summary


def format_size(resource: Resource, runs: RunManager) -> str:
    """Return the size of the resource's content, such as "4 segments, 3 features", or why it has none."""
    if resource.kind == "grammar":
        size = _format_grammar_size(resource)
        state = runs.get_state(resource)
        if state == "running":
            return f"{size} so far" if load_content(resource) else "being made"
        return size if state == "finished" else f"{size}, {state}"

    content = load_content(resource)
    if isinstance(content, WordTable):
        return format_count(len(content.sheet), "word")
    if isinstance(content, FeatureChart):
        return f"{format_count(len(content), 'segment')}, {format_count(len(content.features), 'feature')}"
    if not isinstance(content, Sheet):
        return "cannot be read" if resource.content.strip() else "empty"

    if resource.kind == "constraints":
        header_count = 0 if content.find_header_row("constraint") is None else 1
        return format_count(len(content) - header_count, "constraint")
    size = format_count(len(content), "row")
    return f"{size}, with an error" if resource.kind == "chart" else size


def _format_grammar_size(resource: Resource) -> str:
    grammar = load_content(resource)
    if not isinstance(grammar, BaseGrammar):
        return "damaged" if resource.content else "no constraints"
    constraints = format_count(len(grammar.entries), "constraint")
    segments = format_count(len(grammar.chart), "segment")
    return f"{constraints} over {segments}"


def format_settings(resource: Resource, *group_names: str) -> str:
    """Return " · Label: value" for each nonempty field in the named groups, or else in all groups."""
    references = resource.references
    text = ""
    for name, field in resource.form.get_fields(*group_names).items():
        if name in references:
            text += f" · {field.label}: {references[name].name}"
        elif name in resource.field_values:
            text += f" · {_format_setting(field, resource.field_values[name])}"
    return text


def _format_setting(field: FormField, value: str) -> str:
    if field.type == "boolean" and not field.choices:
        return field.label
    if value in field.choices:
        return f"{field.label}: {field.choices[value]}"
    if field.resource_kinds:
        return f"{field.label}: gone"
    short_value = _call_jinja_filter("truncate", value.replace("\n", ", "), [_MAX_VALUE_LENGTH])
    return f"{field.label}: {short_value}"


def format_command_line(source: Resource) -> str:
    """Return the shell command that reproduces a grammar when it is run in the grammar's directory.

    Args:
        source: The grammar's `Resource.source`. It must have a word list.
    """
    word_list = source.word_list
    assert word_list is not None

    parts = ["fstphon", source.form.command, _get_input_path(word_list)]
    for name, field in source.form.get_fields().items():
        if name != "corpus":  # It is the positional argument.
            parts += _format_options(source, name, field)

    if source.kind == "constraints":
        parts.append(_format_option("constraints", _get_input_path(source)))
        for name, field in word_list.form.get_fields(*CORPUS_GROUPS).items():
            if name not in source.references:  # The constraint list's chart overrides the word list's.
                parts += _format_options(word_list, name, field)

    parts.append(_format_option("output", "again.json"))
    return " ".join(parts)


def _format_options(resource: Resource, name: str, field: FormField) -> list[str]:
    """Return the command-line options for one field: none if it is empty, or one for each of its lines."""
    if name not in resource.field_values:
        return []
    value = resource.field_values[name]
    if field.type == "boolean":
        return [_format_option(name, value != "off")]
    if name in resource.references:
        return [_format_option(name, _get_input_path(resource.references[name]))]

    # With "=", a value that starts with a hyphen is not mistaken for an option.
    flag = _format_option(name, ...)
    lines = [line.strip() for line in value.splitlines()]
    return [f"{flag}={shlex.quote(line)}" for line in lines if line]


def _get_input_path(resource: Resource) -> str:
    return f"inputs/{resource.id}/{resource.path.name}"
