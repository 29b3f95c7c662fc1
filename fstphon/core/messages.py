"""Messages that mention parameters, commands and file locations as data.

A `Message` is a `str` whose text is the Python rendering. It also keeps its parts, so that `render_message`
can produce the same message for another front end. `core.errors` explains how to write one.
"""

import shlex
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

Part = TypeVar("Part", bound="Message")


class Message(str):
    """A sequence of literal strings and other messages. The `+` operator preserves the parts."""

    parts: tuple[str, ...] = ()

    def __new__(cls, *parts: str) -> Self:
        message = super().__new__(cls, Renderer().render_parts(parts))
        message.parts = parts
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def __getnewargs__(self) -> tuple[Any, ...]:
        """Return the constructor's arguments, for `pickle` and `encode_message`."""
        return self.parts

    def find_parts(self, part_type: type[Part], include_hints: bool = True) -> Iterator[Part]:
        """Yield the nested parts of type `part_type`, in reading order."""
        if isinstance(self, part_type):
            yield self
            return
        for part in self.parts:
            if isinstance(part, Message) and (include_hints or not isinstance(part, Hint)):
                yield from part.find_parts(part_type, include_hints)


class Hint(Message):
    """Advice that a front end omits if it lacks a parameter or command that the advice mentions.

    A hint that starts with a capital letter is appended as a sentence, and any other after a semicolon.
    """


class Parameter(Message):
    """A mention of a parameter by its Python keyword. A `value` of `...` mentions no value."""

    name: str
    value: Any

    def __new__(cls, name: str, value: Any = ...) -> Self:
        mention = str.__new__(cls, Renderer().format_parameter(name, value))
        mention.name = name
        mention.value = value
        return mention

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.name,) if self.value is ... else (self.name, self.value)


class CommandName(Message):
    """A mention of a command, with any of its parameters: `CommandName("import", Parameter("corpus"))`."""

    name: str
    parameters: tuple[Parameter, ...]

    def __new__(cls, name: str, *parameters: Parameter) -> Self:
        mention = str.__new__(cls, Renderer().format_command(name, parameters))
        mention.name = name
        mention.parameters = parameters
        return mention

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.name, *self.parameters)


class Location(Message):
    """The display name of an input file, with an optional line number that counts from 1.

    For Python data, `row_name` (such as "item 2") is displayed in place of the line number.
    """

    file: str
    line: int | None
    row_name: str | None

    def __new__(cls, file: object, line: Any = None, row_name: str | None = None) -> Self:
        text = str(file) if line is None else f"{file}, {row_name or f'line {line}'}"
        location = super().__new__(cls, text)
        location.file = str(file)
        location.line = None if line is None else int(line)
        location.row_name = row_name
        return location

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.file, self.line, self.row_name) if self.row_name else (self.file, self.line)


class Renderer:
    """Renders messages for Python: `max_constraints=50`, `fstphon.check`. Other front ends subclass it."""

    def format_parameter(self, name: str, value: Any) -> str:
        return name if value is ... else f"{name}={value!r}"

    def format_command(self, name: str, parameters: tuple[Parameter, ...]) -> str:
        function = "fstphon.import_" if name == "import" else f"fstphon.{name}"
        arguments = [f"{mention.name}=..." if mention.value is ... else mention for mention in parameters]
        return f"{function}({', '.join(arguments)})" if arguments else function

    def can_follow_hint(self, hint: Hint) -> bool:
        """Return whether this front end has every parameter and command that `hint` mentions."""
        return True

    def render_message(self, message: str) -> str:
        """Return `message` as a plain string. Literal text is never interpreted."""
        if isinstance(message, Parameter):
            return self.format_parameter(message.name, message.value)
        if isinstance(message, CommandName):
            return self.format_command(message.name, message.parameters)
        if isinstance(message, Message):
            return self.render_parts([message] if isinstance(message, Hint) else message.parts)
        return message

    def render_parts(self, parts: Iterable[str]) -> str:
        """Concatenate the rendered `parts`, omitting the hints that this front end cannot follow."""
        text = ""
        for part in parts:
            if part == "." and text.endswith("."):  # This full stop belonged to an omitted hint.
                continue
            if not isinstance(part, Hint):
                text += self.render_message(part)
            elif self.can_follow_hint(part):
                text += _choose_separator(text, part) + self.render_parts(part.parts)
        return text


class CommandLineRenderer(Renderer):
    """Renders messages for the command line: `--max-constraints 50`, `--no-identity`, `fstphon check`."""

    def __init__(self, positional_names: Iterable[str] = ()) -> None:
        self._positional_names = set(positional_names)

    def format_parameter(self, name: str, value: Any) -> str:
        flag = {"output": "-o", "n": "-n"}.get(name, "--" + name.replace("_", "-"))
        if name in self._positional_names:
            flag = name.upper()
        if value is False:
            return "--no-" + flag.removeprefix("--")
        if value is True or value is ...:
            return flag
        return f"{flag} {shlex.quote(str(value))}"

    def format_command(self, name: str, parameters: tuple[Parameter, ...]) -> str:
        # The positional arguments of the running command do not apply to another command.
        flags = map(CommandLineRenderer().render_message, parameters)
        return f"'{' '.join(['fstphon', name, *flags])}'"


def _choose_separator(preceding_text: str, hint: Hint) -> str:
    if not preceding_text:
        return ""
    if preceding_text.endswith((".", "?")):
        return " "
    return ". " if hint[:1].isupper() else "; "


def join_messages(separator: str, messages: Iterable[str]) -> Message:
    """Join like `str.join`, but preserve the parts of each message."""
    parts: list[str] = []
    for message in messages:
        if parts:
            parts.append(separator)
        parts.append(message)
    return Message(*parts)


_MESSAGE_TYPES = {cls.__name__: cls for cls in (Message, Hint, Parameter, CommandName, Location)}


def encode_message(message: Any) -> Any:
    """Convert a message to a JSON-compatible list: its type's name, then its constructor's arguments."""
    if isinstance(message, Message):
        return [type(message).__name__, *map(encode_message, message.__getnewargs__())]
    return message if isinstance(message, str | int | float | None) else str(message)


def decode_message(data: Any) -> Any:
    """Invert `encode_message`."""
    if not isinstance(data, list):
        return data
    type_name, *arguments = data
    return _MESSAGE_TYPES[type_name](*map(decode_message, arguments))
