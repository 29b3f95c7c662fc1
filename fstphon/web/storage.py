"""The user's resources on disk. The entry points are `Workspace` and `Resource`.

A workspace is a directory with one subdirectory for each resource, named by the resource's ID::

    words-1a2b3c4d/
        about.json          the `Metadata`
        words.txt           the content; `Form.file_name` gives its name
        original-words.txt  the content before its first edit
        undo/, redo/        a `SnapshotStack` each, with the states that edits and undoing replaced
    grammar-5e6f7a8b/
        about.json
        grammar.json
        inputs/             a nested workspace, with copies of the resources that the grammar was made from

Users keep workspaces between releases, so this layout and the keys of about.json must not change.
"""

import hashlib
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import msgspec

from fstphon.core.version import get_exact_version
from fstphon.formats import wrap_write_errors, write_file
from fstphon.web.forms import FORMS
from fstphon.web.history import Direction, Snapshot, SnapshotStack

# The key in a grammar's `field_values` that holds the digest of the resource that it was made from.
SOURCE_DIGEST_KEY = "of"

_METADATA_FILE_NAME = "about.json"
_RESOURCE_ID_REGEX = re.compile(rf"({'|'.join(FORMS)})-[0-9a-f]{{8}}")
# An opening brace, after any byte order mark and whitespace.
_JSON_OBJECT_REGEX = re.compile(rb"[\xef\xbb\xbf\s]*\{")


class Metadata(msgspec.Struct):
    """The contents of about.json.

    Attributes:
        name: The display name.
        field_values: The text of each nonempty form field, as typed. A reference holds a resource ID.
        creation_time: Seconds since the epoch.
        is_deleted: Whether the resource is marked as deleted. Its files stay, so that it can be restored.
    """

    name: str
    field_values: dict[str, str] = msgspec.field(name="values", default_factory=dict)
    creation_time: float = msgspec.field(name="made", default=0.0)
    is_deleted: bool = msgspec.field(name="deleted", default=False)


class Resource:
    """A word list, chart, grammar, constraint list, table of spellings or page of results.

    A resource is path-like, so commands accept it as an input file, and their messages use its display name.

    Attributes:
        directory: The directory that holds its files.
        id: The directory's name, such as "words-1a2b3c4d".
        kind: Its key in `FORMS`, such as "words".
        form: The definition of its kind.
        metadata: The contents of about.json when this object was created.
        path: The content file. For an unfinished grammar, this is its checkpoint.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.id = directory.name
        self.kind = self.id.partition("-")[0]
        self.form = FORMS[self.kind]
        self.metadata = self._read_metadata()

        checkpoint_path = directory / f"{self.form.file_name}.partial"
        self.path = checkpoint_path if checkpoint_path.exists() else directory / self.form.file_name

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        # A command would treat a name with "/" as a path and shorten it, so use U+2215 DIVISION SLASH.
        return self.name.replace("/", "∕")

    @property
    def name(self) -> str:
        """The display name."""
        return self.metadata.name

    @property
    def field_values(self) -> dict[str, str]:
        """The text of each nonempty form field."""
        return self.metadata.field_values

    @property
    def content(self) -> bytes:
        """The bytes of the content file, which are empty if there is no such file."""
        return self.read_file(self.path.name)

    @property
    def has_editable_content(self) -> bool:
        """Whether the resource has a file that its page can edit."""
        return bool(self.form.file_name) and self.kind != "grammar"

    @property
    def has_replaceable_content(self) -> bool:
        """Whether an upload can replace its file. A grammar that the app made must match its inputs."""
        return bool(self.form.file_name) and self.source is None

    @property
    def is_shared_chart(self) -> bool:
        """Whether it is a chart that several resources refer to, which the page of one must not change."""
        return self.kind == "chart" and len(self.list_referrers()) > 1

    @property
    def original_file_name(self) -> str:
        """The name of the backup that the first edit of the content creates."""
        return f"original-{self.form.file_name}"

    @property
    def workspace(self) -> "Workspace":
        """The workspace that holds this resource."""
        return Workspace(self.directory.parent)

    @property
    def references(self) -> dict[str, "Resource"]:
        """The resource that each field refers to, without any that is missing or deleted."""
        fields = self.form.get_fields()
        references = {}
        for name, value in self.field_values.items():
            target = self.workspace.find_resource(value) if name in fields else None
            if target and target.kind in fields[name].resource_kinds and not target.metadata.is_deleted:
                references[name] = target
        return references

    @property
    def word_list(self) -> "Resource | None":
        """This resource if it is a word list, or else the first word list that it refers to."""
        for resource in (self, *self.references.values()):
            if resource.kind == "words":
                return resource
        return None

    @property
    def inputs(self) -> "Workspace":
        """A grammar's private copies of the resources that it was made from."""
        return Workspace(self.directory / "inputs")

    @property
    def source(self) -> "Resource | None":
        """The input that a grammar was made from: a constraint list if fitted, or a word list if learned."""
        inputs_by_kind = {resource.kind: resource for resource in self.inputs.list_resources()}
        return inputs_by_kind.get("constraints") or inputs_by_kind.get("words")

    @property
    def digest(self) -> str:
        """A hash of everything that the resource's results depend on."""
        reference_digests = {name: target.digest for name, target in self.references.items()}
        state = [get_exact_version(), self.id, self.field_values, reference_digests]
        return hashlib.sha256(msgspec.json.encode(state, order="sorted") + self.content).hexdigest()

    def read_file(self, file_name: str) -> bytes:
        """Return the bytes of a file in the resource's directory, or b"" if it cannot be read."""
        try:
            return (self.directory / file_name).read_bytes()
        except OSError:
            return b""

    def save(self, metadata: Metadata, content: bytes = b"") -> "Resource":
        """Write `metadata` and any nonempty `content`, and return the reloaded resource."""
        with wrap_write_errors(self.directory):
            self.directory.mkdir(parents=True, exist_ok=True)
        needs_empty_file = self.has_editable_content and not self.path.exists()
        if content or needs_empty_file:
            write_file(self.path, content)
        write_file(self.directory / _METADATA_FILE_NAME, msgspec.json.encode(metadata))
        return Resource(self.directory)

    def list_referrers(self) -> list["Resource"]:
        """Return the resources that refer to this one, including deleted ones, which may be restored."""
        resources = self.workspace.list_resources() + self.workspace.list_resources(deleted=True)
        return [resource for resource in resources if self.id in resource.field_values.values()]

    def unshare_reference(self, name: str) -> "Resource | None":
        """Return the resource that field `name` refers to, first replacing it with a copy if it is shared."""
        target = self.references.get(name)
        if target and len(target.list_referrers()) > 1:
            target = self.workspace.create_resource(
                target.kind, target.name, target.field_values, target.content
            )
            self.field_values[name] = target.id
            self.save(self.metadata)
        return target

    def set_field(self, name: str, value: str, edit_id: str = "") -> None:
        """Save one edit, which `restore_snapshot` can undo.

        Args:
            name: A field of the form, "text" for the content, "name" or "deleted". Any other is ignored.
            value: The new text. An empty string clears a form field, and restores a deleted resource.
            edit_id: Consecutive edits of one field with the same nonempty ID are undone together.
        """
        if name == "text":
            if self.has_editable_content:
                self.set_content(value.encode(), name, edit_id)
            return

        metadata = self._build_edited_metadata(name, value)
        if metadata != self.metadata:
            self._record_edit(name, edit_id, include_content=False)
            self.metadata = metadata
            self.save(metadata)

    def set_content(self, content: bytes, field_name: str, edit_id: str = "") -> None:
        """Replace the content, as an edit of `field_name`. The first edit also makes a backup."""
        if content == self.content:
            return
        self._record_edit(field_name, edit_id, include_content=True)
        backup_path = self.directory / self.original_file_name
        if not backup_path.exists():
            write_file(backup_path, self.content)
        write_file(self.path, content)

    def _record_edit(self, field_name: str, edit_id: str, include_content: bool) -> None:
        undo_stack = self.get_history("undo")
        previous = undo_stack.peek()
        if not (edit_id and previous and (previous.field_name, previous.edit_id) == (field_name, edit_id)):
            undo_stack.push(self._take_snapshot(field_name, include_content, edit_id))
        self.get_history("redo").clear()

    def get_history(self, direction: Direction) -> SnapshotStack:
        """Return the states that Undo or Redo restores."""
        return SnapshotStack(self.directory / direction)

    def restore_snapshot(self, direction: Direction) -> None:
        """Undo or redo one edit, if there is one. The opposite direction then restores this state."""
        stack = self.get_history(direction)
        snapshot = stack.peek()
        if snapshot is None:
            return
        opposite_stack = self.get_history("redo" if direction == "undo" else "undo")
        opposite_stack.push(self._take_snapshot(snapshot.field_name, snapshot.content is not None))

        if snapshot.content is not None:
            write_file(self.path, snapshot.content)
        write_file(self.directory / _METADATA_FILE_NAME, snapshot.metadata)
        self.metadata = self._read_metadata()
        stack.pop()

    def _take_snapshot(self, field_name: str, include_content: bool, edit_id: str = "") -> Snapshot:
        content = self.content if include_content else None
        return Snapshot(field_name, edit_id, time.time_ns(), self.read_file(_METADATA_FILE_NAME), content)

    def _build_edited_metadata(self, name: str, value: str) -> Metadata:
        if name == "name":
            return msgspec.structs.replace(self.metadata, name=" ".join(value.split()) or self.name)
        if name == "deleted":
            return msgspec.structs.replace(self.metadata, is_deleted=bool(value))
        if name not in self.form.get_fields():
            return self.metadata

        field_values = self.field_values | {name: value}
        if self.field_values.get(name, value) != value:
            field_values |= dict.fromkeys(self.form.dependent_fields.get(name, []), "")
        field_values = {key: text for key, text in field_values.items() if text}
        return msgspec.structs.replace(self.metadata, field_values=field_values)

    def _read_metadata(self) -> Metadata:
        with suppress(ValueError, msgspec.MsgspecError):
            return msgspec.json.decode(self.read_file(_METADATA_FILE_NAME), type=Metadata)
        return Metadata(f"Damaged: {self.id} has lost its name and settings")


def detect_kind(requested_kind: str, content: bytes) -> str:
    """Return the kind of an upload. Grammars and constraint lists share their controls, and JSON decides."""
    if requested_kind in ("grammar", "constraints"):
        return "grammar" if _JSON_OBJECT_REGEX.match(content) else "constraints"
    return requested_kind


class Workspace:
    """A directory of resources."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def find_resource(self, resource_id: str) -> Resource | None:
        """Return the resource with this ID, or None. IDs come from requests, so a path is never accepted."""
        if not _RESOURCE_ID_REGEX.fullmatch(resource_id):
            return None
        directory = self.directory / resource_id
        return Resource(directory) if directory.is_dir() else None

    def list_resources(self, kind: str | None = None, deleted: bool = False) -> list[Resource]:
        """Return the resources of `kind`, or of every kind, newest first.

        If `deleted` is true, return the deleted resources instead of the others.
        """
        resources = []
        for path in self.directory.glob(f"{kind}-*" if kind else "*"):
            resource = self.find_resource(path.name)
            if resource and resource.metadata.is_deleted == deleted:
                resources.append(resource)
        return sorted(resources, key=lambda resource: -resource.metadata.creation_time)

    def find_grammar(self, source: Resource) -> Resource | None:
        """Return the grammar that was made from `source` in exactly its current state, or None."""
        expected_values = {SOURCE_DIGEST_KEY: source.digest}
        for grammar in self.list_resources("grammar"):
            if grammar.field_values == expected_values:
                return grammar
        return None

    def create_resource(
        self, kind: str, name: str, field_values: dict[str, str], content: bytes = b""
    ) -> Resource:
        """Create a resource. If `name` is in use, a suffix such as " (2)" is appended to it."""
        metadata = Metadata(self._make_unique_name(name), field_values, time.time())
        # A random ID prevents a dangling reference from resolving to a later resource.
        directory = self.directory / f"{kind}-{secrets.token_hex(4)}"
        return Resource(directory).save(metadata, content)

    def add_resource(
        self, kind: str, name: str, field_values: dict[str, str], content: bytes = b"", share: bool = True
    ) -> Resource:
        """Return a resource with these field values and this content, creating it only if none exists.

        A repeated click or upload therefore adds no duplicate. Values of unknown fields are dropped. If
        `share` is false, a resource that another refers to is not reused, so later edits cannot affect that.
        """
        fields = FORMS[kind].get_fields()
        field_values = {key: value for key, value in field_values.items() if value and key in fields}
        for resource in self.list_resources(kind):
            is_identical = resource.field_values == field_values and resource.content == content
            if is_identical and (share or not resource.list_referrers()):
                return resource
        return self.create_resource(kind, name, field_values, content)

    def add_file(
        self, kind: str, file_name: str, content: bytes, field_values: dict[str, str], share: bool = True
    ) -> Resource:
        """Add an uploaded file, as the kind that `detect_kind` returns."""
        kind = detect_kind(kind, content)
        name = PureWindowsPath(file_name).stem  # A Windows path splits at both kinds of slash.
        return self.add_resource(kind, name, field_values, content, share)

    def copy_resource(self, resource: Resource) -> Resource:
        """Add a resource from another workspace, with all the resources that it refers to."""
        return self.add_resource(
            resource.kind, resource.name, self.copy_field_values(resource), resource.content
        )

    def copy_field_values(self, resource: Resource) -> dict[str, str]:
        """Add the resources that `resource` refers to, and return its field values with the copies' IDs."""
        copy_ids = {name: self.copy_resource(target).id for name, target in resource.references.items()}
        return resource.field_values | copy_ids

    def _make_unique_name(self, name: str) -> str:
        existing_names = {resource.name for resource in self.list_resources()}
        unique_name = name
        suffix = 1
        while unique_name in existing_names:
            suffix += 1
            unique_name = f"{name} ({suffix})"
        return unique_name
