"""The package's logger, its exceptions, and helpers that validate parameters.

How to write an error
---------------------
Name the parameter, what is allowed and the value given. Never spell a flag, keyword or command in a string:
mention it with `Parameter` or `CommandName` from `core.messages`, and each front end renders it.

1. For a range or a choice, use a helper. It writes the message and sets `parameter` and `value`::

       require_range("max_length", max_length, 1, 6)      # max_length must be between 1 and 6; got 9
       require_choice("method", method, METHODS)
       require_value(seed % 2 == 0, "seed", seed, "even")  # seed must be even; got 3

2. Otherwise join text and mentions with `+`. Put advice in `hint` (a list, for independent pieces of advice):
   the app omits a hint that mentions a command, or a parameter that the page lacks. `require(condition, ...)`
   takes the same arguments as `FstphonError`::

       raise FstphonError(
           f"the chart has no segment '{segment}'",
           hint=["give " + Parameter("skip_unknown", True), "see " + CommandName("check")],
           location=sheet.format_location(row),  # or Location(path, line)
       )

   `parameter` defaults to the first `Parameter` outside the hints. Pass `parameter=` and `value=` if the
   message mentions none, so that the app can attach the error to its field.

3. A log message, table note or diagnostic is built in the same way, with its advice in a `Hint`::

       log.warning("Each row counts once" + Hint("give " + Parameter("count_column") + "."))

Strings are always literal, so an f-string may safely contain user input. But an f-string, `str()` or
`str.join` reduces a *mention* to its Python text. Use `+` or `join_messages` for anything that may contain
one, and `error.message` instead of `f"{error}"`. Never inspect the text of a message.

The messages of a `LimitError` during induction are saved as `stopped` in grammar files: do not reword them.
"""

import logging
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from fstphon.core.messages import CommandLineRenderer, Hint, Location, Message, Parameter, join_messages

log = logging.getLogger("fstphon")


class FstphonError(ValueError):
    """Input that cannot be used. `str(error)` is the message in Python's terms.

    Attributes:
        message: The complete `Message`, including the location and hints, for a front end to render.
        parameter: The keyword of the parameter that caused the error, or None.
        value: The rejected value, or None.
        hint: The advice on how to correct the error, or None.
        location: The `Location` (`file` and `line`) of the rejected input, or None.
    """

    def __init__(
        self,
        message: str,
        *,
        parameter: str | None = None,
        value: Any = None,
        hint: str | Sequence[str] = (),
        location: str | None = None,
    ) -> None:
        self.message = Message(location, ": ", message) if location else Message(message)
        for text in filter(None, [hint] if isinstance(hint, str) else hint):
            self.message += Hint(text)
        super().__init__(self.message)
        mentions = self.message.find_parts(Parameter, include_hints=False)
        self.parameter = parameter or next((mention.name for mention in mentions), None)
        self.value = value

    def __str__(self) -> str:
        return str(self.message)

    @property
    def hint(self) -> Message | None:
        hints = list(self.message.find_parts(Hint))
        return Message(*hints) if hints else None

    @property
    def location(self) -> Location | None:
        return next(self.message.find_parts(Location), None)


class LimitError(FstphonError):
    """Input that exceeds one of the limits in `core.limits`."""


class ConvergenceError(FstphonError):
    """An optimizer stopped before it converged."""


class UnderflowError(FstphonError):
    """Weights that are beyond the range of floating point."""

    def __init__(
        self, message: str = "the weights are so large that every word has probability zero", **details: Any
    ) -> None:
        super().__init__(message, **details)


@contextmanager
def add_error_context(prefix: str = "", parameter: str | None = None, value: Any = None) -> Iterator[None]:
    """Prefix any `FstphonError` raised inside, usually with a `Location`, and supply missing attributes."""
    try:
        yield
    except FstphonError as error:
        raise type(error)(
            join_messages(": ", filter(None, [prefix, error.message])),
            parameter=error.parameter or parameter,
            value=value if error.value is None else error.value,
        ) from None


def format_stored_error(error: BaseException) -> str:
    """Return the text of `error` for a grammar file or a sweep's results, whichever front end is running."""
    if isinstance(error, FstphonError):
        return CommandLineRenderer().render_message(error.message)
    return str(error)


def suggest_name(name: str, known_names: Iterable[str]) -> str:
    """Return a hint for a mistyped `name`: the closest of `known_names`, or else all of them."""
    names_by_key = {known_name.casefold(): known_name for known_name in known_names}
    query = name.casefold()
    matches = get_close_matches(query, names_by_key, n=1)
    if query and not matches:
        matches = [key for key in names_by_key if key.startswith(query) or query.startswith(key)]
    if matches:
        return f"Did you mean '{names_by_key[matches[0]]}'?"
    return f"Choose from: {', '.join(names_by_key.values())}."


def require(condition: object, message: str, **details: Any) -> None:
    """Raise `FstphonError(message, **details)` unless `condition` is true."""
    if not condition:
        raise FstphonError(message, **details)


def require_value(condition: object, parameter: str, value: Any, allowed: str, hint: str = "") -> None:
    """Unless `condition` is true, raise "`parameter` must be `allowed`; got `value`"."""
    if not condition:
        value_text = repr(value) if isinstance(value, str) else _format_number(value)
        message = Parameter(parameter) + f" must be {allowed}; got {value_text}"
        raise FstphonError(message, value=value, hint=hint)


def require_range(parameter: str, value: float | None, minimum: float, maximum: float | None = None) -> None:
    """Require that `value` is None or within the inclusive range. With no `maximum`, it must be finite."""
    if value is None:
        return
    if maximum is None:
        require_value(minimum <= value < math.inf, parameter, value, f"at least {_format_number(minimum)}")
    else:
        allowed = f"between {_format_number(minimum)} and {_format_number(maximum)}"
        require_value(minimum <= value <= maximum, parameter, value, allowed)


def require_choice(parameter: str, value: str | None, choices: Collection[str]) -> None:
    """Require that `value` is None or one of `choices`."""
    if value is not None and value not in choices:
        suggestion = suggest_name(str(value), choices)
        hint = suggestion if get_close_matches(str(value).casefold(), choices) else ""
        require_value(False, parameter, value, f"one of {', '.join(choices)}", hint)


def require_known_name(name: str, known_names: Collection[str], message: str) -> None:
    """Require that a name from the user's data is known. `message` precedes it: "a tier has no option"."""
    if name not in known_names:
        raise FstphonError(f"{message} '{name}'", value=name, hint=suggest_name(name, known_names))


def _format_number(value: Any) -> str:
    if isinstance(value, float):
        mantissa, _, exponent = f"{value:.9g}".partition("e")
        return f"{mantissa}e{int(exponent)}" if exponent else mantissa
    return f"{value:,}" if type(value) is int and abs(value) >= 100_000 else str(value)
