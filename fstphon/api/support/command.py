"""The `Command` decorator, which gives Python and the command line one list of options and their help.

A command's `def` lists every keyword, so that editors and type checkers see its true signature. An option
that several commands share takes its default from its `Options` class, and the body collects each group with
`from_arguments(locals())`. `api/show.py` is an example.

The docstring is in Google style. Its "Args" section, which is also the command line's help, needs only the
parameters that neither the command's `option_groups` nor `DEFAULT_PARAMETER_HELP` describe. It mentions
another parameter in backticks, which the command line replaces with the flag. The "Returns" section is
required, and names each table and column.
"""

import functools
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar, get_args

from fstphon.core.errors import FstphonError
from fstphon.core.options import Options
from fstphon.formats.output import register_input_path, track_output_paths
from fstphon.formats.sheet import FilePath

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Every other parameter whose annotation allows a path is an input, which no output may replace.
OUTPUT_PARAMETERS = ("output", "plot", "balance")
DOCSTRING_WIDTH = 100
# An "Args" or "Attributes" section of a dedented docstring. The group is its indented entries.
_PARAMETER_SECTION = re.compile(r"\n\n(?:Args|Attributes):((?:\n {4}.*)+)")

# Help for the parameters that a command's docstring omits.
DEFAULT_PARAMETER_HELP = {
    "corpus": "a list of real words, with optional counts",
    "features": "the feature chart; without one, a chart is built from the IPA or ARPABET of the words",
    "grammar": "a grammar file",
    "output": "the grammar file to write",
    "sigma2": "the variance of the Gaussian prior on weights; a larger variance allows larger weights",
    "counts": "how to count words: types (1 each), tokens (by frequency) or log (ln of 1 + frequency); "
    "by default types, but tokens for mappings and for a list of parts of words, such as onsets",
    "tier": "a tier to search as well as the whole word, such as '[+syllabic]' or '{a e i}'; it may have "
    "options, as in '[+syllabic]; name=V; features=high,low; max-length=4'",
    "onsets": "a file with one allowed onset on each line; by default they are estimated from the corpus",
    "heavy_codas": "count a syllable with a coda as heavy, like one with a long vowel or a diphthong",
    "seed": "the seed for random choices; the same seed always gives the same result",
    "quiet": "do not show progress",
}


@dataclass(frozen=True)
class Command:
    """A decorator that makes a function a command. The result has this object as its attribute `command`.

    It completes the "Args" section of the docstring, so that `help` lists every parameter in order. It also
    registers the input files, so that no output replaces one, and names the parameter in an error about one.

    Attributes:
        option_groups: The `Options` classes whose fields are keywords of the command.
        requires_output: Whether the command line requires `output`, because it cannot print the result.
        repeatable_options: The options that the command line collects into a list when they are repeated.
        choices: The allowed values to list in an option's help, for those that depend on plug-ins.
        table_name: The name of a result that is a single table. By default it is the command's name.
        get_exit_status: A function from the command's tables to the exit status.
    """

    option_groups: tuple[type[Options], ...] = ()
    requires_output: bool = False
    repeatable_options: tuple[str, ...] = ()
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    table_name: str | None = None
    get_exit_status: Callable[[Any], int] = lambda result: 0

    def __call__(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @functools.wraps(function)
        def wrapper(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
            inputs = list(self._iter_input_paths(function, arguments, keywords))
            with track_output_paths():
                for _, path in inputs:
                    register_input_path(path)
                try:
                    return function(*arguments, **keywords)
                except FstphonError as error:
                    error.parameter = error.parameter or _find_input_parameter(inputs, error.value)
                    raise

        wrapper.__doc__ = self._complete_docstring(function)
        vars(wrapper)["command"] = self
        return wrapper

    def _iter_input_paths(
        self, function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Iterator[tuple[str, FilePath]]:
        """Yield the parameter name and the path of each input file in a call of `function`."""
        signature = inspect.signature(function)
        try:
            values_by_name = signature.bind(*arguments, **keywords).arguments
        except TypeError:  # The call itself raises this error, with the name of the function.
            return

        for name, value in values_by_name.items():
            parameter = signature.parameters[name]
            if name in OUTPUT_PARAMETERS or not _allows_path(parameter.annotation):
                continue
            # In any other parameter, a list is the data itself.
            is_repeatable = parameter.kind is parameter.VAR_POSITIONAL or name in self.repeatable_options
            sources = value if is_repeatable and isinstance(value, list | tuple) else [value]
            yield from ((name, source) for source in sources if isinstance(source, FilePath))

    def _complete_docstring(self, function: Callable[..., Any]) -> str:
        """Return the docstring of `function`, with an "Args" section that describes all its parameters."""
        help_texts = dict(DEFAULT_PARAMETER_HELP)
        for options_class in self.option_groups:
            for base_class in reversed(options_class.__mro__):
                help_texts |= parse_parameter_help(base_class)
        help_texts |= parse_parameter_help(function)
        for name, values in self.choices.items():
            help_texts[name] += f": one of {', '.join(values)}"

        entries = [_format_entry(name, help_texts[name]) for name in inspect.signature(function).parameters]
        docstring = _PARAMETER_SECTION.sub("", inspect.getdoc(function) or "")
        description, heading, remainder = docstring.partition("\n\nReturns:")
        return description + "\n\nArgs:\n" + "\n".join(entries) + heading + remainder


def _allows_path(annotation: Any) -> bool:
    return annotation is os.PathLike or any(map(_allows_path, get_args(annotation)))


def _find_input_parameter(inputs: Sequence[tuple[str, FilePath]], value: object) -> str | None:
    """Return the name of the first of `inputs` whose path is `value`, or None."""
    if not isinstance(value, FilePath):
        return None
    return next((name for name, path in inputs if os.fspath(path) == os.fspath(value)), None)


def _format_entry(name: str, help_text: str) -> str:
    return textwrap.fill(
        f"{name}: {help_text}",
        DOCSTRING_WIDTH,
        initial_indent=" " * 4,
        subsequent_indent=" " * 8,
        break_on_hyphens=False,
    )


def parse_parameter_help(documented_object: object) -> dict[str, str]:
    """Return the text of each entry in the "Args" or "Attributes" section of the object's docstring."""
    docstring = inspect.cleandoc(documented_object.__doc__ or "")
    section = _PARAMETER_SECTION.search(docstring)
    if section is None:
        return {}
    unwrapped = re.sub(r"\n {8,}", " ", section[1])
    return dict(re.findall(r"^ {4}\*?(\w+): (.*)", unwrapped, re.MULTILINE))
