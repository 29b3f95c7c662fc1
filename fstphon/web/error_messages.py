"""Renders messages in terms of a page's form labels, and finds the field that an error belongs to.

The entry points are `render_for_page`, `describe_error` and `find_error_file`. A *field ID* has the form
`<resource ID>.<field name>`, and is the `name` attribute of the field's HTML control. A page shows its own
fields and the shared group of each resource that it refers to, so its fields can have different *owners*.
"""

from typing import Any, NamedTuple

from fstphon.core.errors import FstphonError
from fstphon.core.messages import CommandName, Hint, Location, Message, Parameter, Renderer
from fstphon.web.forms import FORMS
from fstphon.web.storage import Resource


class ErrorDescription(NamedTuple):
    """What static/preview.js needs to display an error.

    Attributes:
        message: The rendered message.
        field_id: The field beside which to show it, or "" for the page as a whole.
        mentioned_field_ids: The fields that the message mentions, which must be made visible.
        is_missing_input: Whether the field has merely not been filled in yet.
    """

    message: str
    field_id: str
    mentioned_field_ids: list[str]
    is_missing_input: bool


class PageRenderer(Renderer):
    """A renderer that shows a parameter as its field's label, and omits hints that the page cannot follow.

    Attributes:
        field_owners: The resource that stores each field of the page, by field name.
    """

    def __init__(self, page: Resource | None, file_name: str | None = None) -> None:
        """Collect the fields of `page`. `file_name` names the input file that the message is about."""
        self.field_owners = _find_field_owners(page, file_name) if page else {}

    def format_parameter(self, name: str, value: Any) -> str:
        suffix = "" if value is ... or isinstance(value, bool) else f" {value}"
        # A message may also describe how a grammar was learned, on a page that lacks those settings.
        form = self.field_owners[name].form if name in self.field_owners else FORMS["words"]
        field = form.get_fields().get(name)
        if field is None:
            return name.replace("_", " ") + suffix

        choice = str(value)
        if isinstance(value, bool):
            choice = "on" if value else "off"
        if choice in field.choices:
            return f"“{field.label}: {field.choices[choice]}”"
        return f"“{field.label}”{suffix}"

    def format_command(self, name: str, parameters: tuple[Parameter, ...]) -> str:
        return f"the command {name}"

    def can_follow_hint(self, hint: Hint) -> bool:
        mentions = hint.find_parts(Parameter, include_hints=False)
        has_all_fields = all(mention.name in self.field_owners for mention in mentions)
        return has_all_fields and not any(hint.find_parts(CommandName, include_hints=False))

    def render_sentence(self, message: Message) -> str:
        """Render `message`, and restore the full stop if it belonged to an omitted hint."""
        text = self.render_message(message)
        has_omitted_hint = not all(map(self.can_follow_hint, message.find_parts(Hint)))
        if has_omitted_hint and text and not text.endswith((".", "?")):
            return text + "."
        return text

    def find_hinted_parameters(self, message: Message) -> list[str]:
        """Return the parameters that are mentioned by those hints of `message` that the page can follow."""
        names = []
        for hint in filter(self.can_follow_hint, message.find_parts(Hint)):
            names += [mention.name for mention in hint.find_parts(Parameter)]
        return names

    def get_field_ids(self, names: list[str]) -> list[str]:
        """Return the field ID of each of `names` that the page has."""
        return [f"{self.field_owners[name].id}.{name}" for name in names if name in self.field_owners]


def render_for_page(message: str, page: Resource | None) -> str:
    """Return `message` as plain text for `page`."""
    if not isinstance(message, Message):
        return message
    return _create_renderer(message, page).render_sentence(message)


def describe_error(error: FstphonError, page: Resource) -> ErrorDescription:
    """Return the text of `error` for `page`, with the fields that it concerns."""
    renderer = _create_renderer(error.message, page)
    mentioned_names = [mention.name for mention in error.message.find_parts(Parameter, include_hints=False)]
    mentioned_names += renderer.find_hinted_parameters(error.message)
    field_id = find_error_field(error, page)
    return ErrorDescription(
        message=renderer.render_sentence(error.message),
        field_id=field_id,
        mentioned_field_ids=renderer.get_field_ids(mentioned_names),
        is_missing_input=_is_missing_input(page, field_id),
    )


def find_error_field(error: FstphonError, page: Resource) -> str:
    """Return the ID of the field of `page` that `error` belongs to, or "" if there is none.

    A field that caused the error is preferred to one that a hint mentions. The field of the input file comes
    first if the error has a line number, and otherwise last.
    """
    renderer = _create_renderer(error.message, page)

    cause_names = [error.parameter] if error.parameter else []
    if error.value is not None:
        for name, owner in renderer.field_owners.items():
            lines = owner.field_values.get(name, "").splitlines()
            if str(error.value) in map(str.strip, lines):
                cause_names.append(name)
    field_ids = renderer.get_field_ids(cause_names + renderer.find_hinted_parameters(error.message))

    location = error.location
    if location is not None:
        input_files = _get_input_files(page)
        file_field_ids = [key for key, resource in input_files.items() if str(resource) == location.file]
        has_line_number = location.line is not None
        field_ids = file_field_ids + field_ids if has_line_number else field_ids + file_field_ids
    return field_ids[0] if field_ids else ""


def find_error_file(error: FstphonError, page: Resource) -> Resource | None:
    """Return the resource in which `error` is located: `page`, or any that it depends on."""
    if error.location is None:
        return None
    if page.form.file_name and str(page) == error.location.file:
        return page
    return next(filter(None, (find_error_file(error, target) for target in page.references.values())), None)


def _create_renderer(message: Message, page: Resource | None) -> PageRenderer:
    location = next(message.find_parts(Location), None)
    return PageRenderer(page, None if location is None else location.file)


def _get_input_files(page: Resource) -> dict[str, Resource]:
    """Return the page's own content and the resources that it refers to, by field ID."""
    resources = {"text": page} | page.references
    return {f"{page.id}.{name}": resource for name, resource in resources.items()}


def _is_missing_input(page: Resource, field_id: str) -> bool:
    """Return whether a field holds a blank file, or is required and has no value."""
    input_files = _get_input_files(page)
    if field_id in input_files:
        return not input_files[field_id].content.strip()
    name = field_id.removeprefix(f"{page.id}.")
    field = page.form.get_fields().get(name)
    return field is not None and field.required and name not in page.field_values


def _find_field_owners(page: Resource, file_name: str | None) -> dict[str, Resource]:
    """Map each field name on `page` to the resource that stores it.

    If several resources have the field, prefer the one named `file_name`, and then the page itself.
    """
    pairs = []
    for resource in page.references.values():
        pairs += [(name, resource) for name in resource.form.get_fields(resource.form.shared_group)]
    pairs += [(name, page) for name in page.form.get_fields()]
    # The sort is stable, and the last pair with each name is the one that `dict` keeps.
    return dict(sorted(pairs, key=lambda pair: str(pair[1]) == file_name))
