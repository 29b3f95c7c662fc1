"""The form of each kind of resource, loaded from forms.toml. The entry point is `FORMS`."""

from pathlib import Path
from typing import Literal

import msgspec

from fstphon.learning.methods import list_method_names
from fstphon.model.settings import Settings


class FormField(msgspec.Struct, forbid_unknown_fields=True):
    """One control of a form. It sets the command parameter of the same name.

    Attributes:
        label: The control's label, which error messages also use.
        hint: Help text below the control.
        type: How the text is parsed. "lines" is a list with one item per line, and "column" names a column
            of the page's word list.
        placeholder: What the field means when it is empty.
        choices: The label of each value in a drop-down list.
        resource_kinds: The kinds of resource that the field can refer to.
        required: Whether the field must have a value.
    """

    label: str
    hint: str = ""
    type: Literal["text", "integer", "float", "boolean", "lines", "column"] = "text"
    placeholder: str = ""
    choices: dict[str, str] = {}
    resource_kinds: list[str] = []
    required: bool = False


class Form(msgspec.Struct, forbid_unknown_fields=True):
    """The definition of one kind of resource and of its page.

    Attributes:
        title: The name of the kind, and the default name of a new resource.
        heading: The heading of the list of these resources on the home page.
        file_name: The name of the content file. It is empty for a page of results, which has no content.
        command: The command that the page runs.
        activity: What the page says while it runs `command` for its preview.
        positional_parameters: The parameters that are passed to `command` by position.
        groups: The keys in `FIELDS` of each group of fields.
        shared_group: The group that also appears on every page that refers to the resource.
        dependent_fields: For a reference field, the fields that are cleared when its value is replaced.
    """

    title: str
    heading: str
    file_name: str = ""
    command: str = ""
    activity: str = ""
    positional_parameters: list[str] = []
    groups: dict[str, list[str]] = {}
    shared_group: str = ""
    dependent_fields: dict[str, list[str]] = {}

    def get_fields(self, *group_names: str) -> dict[str, FormField]:
        """Return the fields of the named groups, or of all groups if none is named, by parameter name."""
        fields = {}
        for group_name in group_names or self.groups:
            for key in self.groups.get(group_name, []):
                # A key such as "syllables/count" is a variant of the field for the parameter `syllables`.
                parameter = key.partition("/")[0]
                fields[parameter] = FIELDS[key]
        return fields


_DEFINITIONS = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes())
FIELDS = msgspec.convert(_DEFINITIONS["fields"], dict[str, FormField])
FORMS = msgspec.convert(_DEFINITIONS["forms"], dict[str, Form])

# The default method is the placeholder. Any other that forms.toml does not label is offered under its name.
for _method_name in list_method_names():
    if _method_name != Settings.method:
        FIELDS["method"].choices.setdefault(_method_name, _method_name)
