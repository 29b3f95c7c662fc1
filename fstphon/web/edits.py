"""Applies the edits that a page sends, and finds the one that its Undo or Redo button reverts.

The entry points are `apply_edit`, `replace_file`, `find_history_step` and `copy_as_constraint_list`.
"""

from typing import NamedTuple, TypeVar

import msgspec

from fstphon.api.load import load
from fstphon.core.errors import FstphonError, require
from fstphon.web.chart_grid import build_chart_rows, format_chart_text
from fstphon.web.file_lines import CellsByLine, replace_lines
from fstphon.web.forms import FORMS
from fstphon.web.history import Direction
from fstphon.web.storage import Resource, Workspace, detect_kind

Value = TypeVar("Value")

_FIELD_DESCRIPTIONS = {
    "text": "edit",
    "lines": "correction",
    "file": "replacement",
    "name": "renaming",
    "deleted": "deletion or restoration",
}


class HistoryStep(NamedTuple):
    """An edit that can be undone or redone: the resource that it changed, and what its button calls it."""

    resource: Resource
    description: str


def apply_edit(resource: Resource, field_name: str, value: str, edit_id: str) -> None:
    """Save one edit. The arguments are those of `Resource.set_field`, which this extends with two fields.

    The field "cells" is the JSON rows of the chart editor, on the page of a chart or of its word list. The
    field "lines" is a JSON object with the cells of each corrected line, by line number.
    """
    if field_name == "cells":
        rows = _decode_json(field_name, value, list[list[str]])
        chart = resource if resource.kind == "chart" else resource.unshare_reference("features")
        if chart:
            chart.set_field("text", format_chart_text(rows), edit_id)
    elif field_name == "lines" and resource.has_editable_content:
        lines = _decode_json(field_name, value, CellsByLine)
        resource.set_content(replace_lines(resource, lines), field_name)
    else:
        resource.set_field(field_name, value, edit_id)


def _decode_json(field_name: str, value: str, value_type: type[Value]) -> Value:
    try:
        return msgspec.json.decode(value, type=value_type)
    except msgspec.MsgspecError:
        raise FstphonError(f"The {field_name} must be rows of text.") from None


def replace_file(page: Resource, field_name: str, file_name: str, content: bytes) -> Resource:
    """Replace a file with an upload, keeping its name and settings, and return the page to show next.

    Args:
        page: The resource on whose page the file was uploaded.
        field_name: The field of `page` that refers to the file, or "" for the page's own file.
        file_name: The name of the upload.
        content: Its bytes.
    """
    target = page.references.get(field_name) if field_name else page
    if target is None or not target.has_replaceable_content:
        raise FstphonError("There is no uploaded file here to replace.")

    if detect_kind(target.kind, content) != target.kind:
        # An ID includes the kind, so a grammar and a constraint list cannot overwrite each other.
        replacement = page.workspace.add_file(target.kind, file_name, content, {})
        page.set_field(field_name, replacement.id)
        return page if field_name else replacement

    if field_name and target.is_shared_chart:
        target = page.unshare_reference(field_name) or target
    target.set_content(content, "file")
    return page


def find_history_step(page: Resource, direction: Direction) -> HistoryStep | None:
    """Return the latest step in `direction` among the fields that `page` shows, or None if there is none."""
    steps_by_time = {}
    for resource in (page, *page.references.values()):
        snapshot = resource.get_history(direction).peek()
        if snapshot and _is_editable_on_page(page, resource, snapshot.field_name):
            description = f"the {_describe_edit(resource, snapshot.field_name)} of {resource.name}"
            steps_by_time[snapshot.time_ns] = HistoryStep(resource, description)
    return steps_by_time[max(steps_by_time)] if steps_by_time else None


def _is_editable_on_page(page: Resource, resource: Resource, field_name: str) -> bool:
    if resource is page:
        return True
    if resource.is_shared_chart:
        return False  # Its history belongs to its own page, because it affects other resources.
    if field_name == "text":
        return page.kind == "words" and resource.kind == "chart"
    if field_name in ("file", "lines"):
        return True
    return field_name in resource.form.get_fields(resource.form.shared_group)


def _describe_edit(resource: Resource, field_name: str) -> str:
    field = resource.form.get_fields().get(field_name)
    return f"change to “{field.label}”" if field else _FIELD_DESCRIPTIONS.get(field_name, "edit")


def copy_as_constraint_list(grammar: Resource, workspace: Workspace) -> Resource:
    """Add a list of the constraints of `grammar`, with the words, chart and settings that made it."""
    require(grammar.kind == "grammar", "Only a grammar has constraints to copy.")
    content = load(grammar)
    source = grammar.source

    if source is None:
        chart_text = format_chart_text(build_chart_rows(content.chart))
        chart = workspace.add_resource("chart", f"{grammar.name} chart", {}, chart_text.encode())
        field_values = {"features": chart.id}
    elif source.kind == "words":
        # The word list keeps its own chart, so only the settings that a fit shares with learning are copied.
        shared_names = FORMS["constraints"].get_fields().keys() - {"features"}
        field_values = {name: text for name, text in source.field_values.items() if name in shared_names}
        field_values["corpus"] = workspace.copy_resource(source).id
    else:
        field_values = workspace.copy_field_values(source)

    text = "\n".join(constraint.label for constraint in content.constraints)
    return workspace.add_resource("constraints", f"{grammar.name} (edited)", field_values, text.encode())
