"""The command line: `main` is the executable, and `run_command` runs one command in this process.

Each command is the public function of the same name. Its arguments, defaults and help come from that
function's signature and docstring; see `api.support.command`. Modules that load numpy are imported inside
functions, so that `fstphon --help` is fast and `main` can configure BLAS first.
"""

import argparse
import gc
import inspect
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, get_args

import fstphon
from fstphon import api
from fstphon.core.errors import FstphonError, require, require_known_name
from fstphon.core.messages import CommandLineRenderer, CommandName, Parameter, Renderer
from fstphon.display.streams import configure_standard_streams, print_result

if TYPE_CHECKING:
    from fstphon.core.table import Tables

COMMAND_SUMMARIES = {"app": "learn, score and compare in a web browser", **api.COMMAND_SUMMARIES}

EXIT_ERROR = 2
# By shell convention, these are 128 plus the number of the signal (SIGINT and SIGPIPE).
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

# The number of constraints that `learn` describes at its end.
LEARNED_SKETCH_CONSTRAINTS = 5

_FLAGS_BY_PARAMETER = {"output": ["-o", "--output"], "n": ["-n"]}


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # Reading a large word list creates millions of objects and no cycles, so frequent collection is wasted.
    gc.set_threshold(1_000_000)
    # The matrices are small, and an idle BLAS thread spins on a core that the search could use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    configure_standard_streams()
    try:
        status = run_command(sys.argv[1:])
    except BrokenPipeError:
        os._exit(EXIT_BROKEN_PIPE)
    except KeyboardInterrupt:
        print("fstphon: interrupted", file=sys.stderr, flush=True)
        os._exit(EXIT_INTERRUPTED)  # `sys.exit` would wait for the search's threads.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # All output is saved, so Ctrl-C needs no handler.
    gc.freeze()  # Collecting numba's objects at exit would take 0.1 s.
    sys.exit(status)


def run_command(arguments: Sequence[str]) -> int:
    """Run the command line `arguments`, print its result or error, and return the exit status."""
    parser = build_parser(arguments[0] if arguments else None)
    options = vars(parser.parse_args(arguments))
    command = options.pop("command")
    renderer = CommandLineRenderer(_get_positional_names(getattr(fstphon, command)))

    message: str
    try:
        return _execute_command(command, options, renderer)
    except BrokenPipeError:
        raise
    except FstphonError as error:
        message = error.message
    except OSError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory; use fewer words or tiers, or a shorter " + Parameter("max_length")
    print(f"fstphon: {renderer.render_message(message)}", file=sys.stderr)
    return EXIT_ERROR


def build_parser(command: str | None) -> argparse.ArgumentParser:
    """Build a parser that lists every command, but has the arguments of `command` only.

    Adding a command's arguments imports its module, which would be slow to do for all of them.
    """
    parser = argparse.ArgumentParser(
        prog="fstphon",
        description="Learn a language's phonotactic constraints from a list of words, and score new words.",
        epilog="To see the options of a command, run: fstphon COMMAND --help",
    )
    version = _format_version() if command == "--version" else ""
    parser.add_argument("--version", action="version", version=version)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMAND_SUMMARIES.items():
        # SUPPRESS omits an option that is not given, so that the function's default applies.
        subparser = subparsers.add_parser(
            name, help=summary, argument_default=argparse.SUPPRESS, allow_abbrev=False
        )
        if name == command:
            _add_arguments(subparser, getattr(fstphon, name))
    return parser


def _format_version() -> str:
    from importlib.metadata import version

    return f"fstphon {version('fstphon')}"


class _StoreSingleValue(argparse.Action):
    """Like argparse's "store" action, but warns when a repeated option overrides an earlier value."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: Any,
        flag: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest, value) != value:
            print(f"fstphon: {flag} takes one value, so only the last is used: {value}", file=sys.stderr)
        setattr(namespace, self.dest, value)


def _get_positional_names(function: Any) -> list[str]:
    """Return the parameters of `function` that are positional arguments on the command line."""
    names = []
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        is_required = parameter.default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY
        if index == 0 or is_required:
            names.append(name)
    return names


def _get_return_types(function: Any) -> tuple[Any, ...]:
    """Return the members of the union that `function` returns, or its single return type."""
    annotation = inspect.signature(function).return_annotation
    return get_args(annotation) or (annotation,)


def _can_return_table(function: Any) -> bool:
    from fstphon.core.table import Table, Tables

    return_types = _get_return_types(function)
    return Table in return_types or Tables in return_types


def _add_arguments(parser: argparse.ArgumentParser, function: Any) -> None:
    """Add an argument for each parameter of `function`, and the options that select and save its tables."""
    from fstphon.api.support.command import parse_parameter_help
    from fstphon.core.table import Tables

    parser.description = function.__doc__.split("\n\n")[0]
    parameters = inspect.signature(function).parameters
    help_texts = parse_parameter_help(function)
    positional_names = _get_positional_names(function)
    for name, parameter in parameters.items():
        help_text = _render_help(help_texts[name], parameters, CommandLineRenderer(positional_names))
        if name in positional_names:
            _add_positional_argument(parser, parameter, help_text)
        else:
            _add_option(parser, function, parameter, help_text)

    if Tables in _get_return_types(function):
        help_text = "if the result has several tables, print or save only the one with this name"
        parser.add_argument("--table", metavar="NAME", help=help_text)
    if _can_return_table(function):
        flags = ["--save"] if "output" in parameters else ["-o", "--save"]
        help_text = "save the result; .xlsx gets every table, and .tsv, .csv or .tex gets the first"
        parser.add_argument(*flags, dest="save", metavar="FILE", help=help_text)


def _render_help(help_text: str, parameter_names: Iterable[str], renderer: Renderer) -> str:
    """Return `help_text` for argparse, with a flag for each parameter that it mentions in backticks."""
    for name in parameter_names:
        help_text = help_text.replace(f"`{name}`", renderer.render_message(Parameter(name)))
    return help_text.replace("%", "%%")  # argparse applies %-formatting.


def _add_positional_argument(
    parser: argparse.ArgumentParser, parameter: inspect.Parameter, help_text: str
) -> None:
    if parameter.kind is parameter.VAR_POSITIONAL:
        nargs = "+"
    elif parameter.default is not parameter.empty:
        nargs = "?"
    else:
        nargs = None
    parser.add_argument(parameter.name, nargs=nargs, metavar=parameter.name.upper(), help=help_text)


def _add_option(
    parser: argparse.ArgumentParser, function: Any, parameter: inspect.Parameter, help_text: str
) -> None:
    name = parameter.name
    default = parameter.default
    flags = _FLAGS_BY_PARAMETER.get(name, ["--" + name.replace("_", "-")])

    if parameter.annotation in (bool, bool | None):
        if default:
            help_text += " (on by default)"
        parser.add_argument(*flags, action=argparse.BooleanOptionalAction, help=help_text)
    elif bool in get_args(parameter.annotation) and default is None:  # a switch with an optional file
        parser.add_argument(*flags, nargs="?", const=True, metavar="FILE", help=help_text)
    else:
        has_default = default is not parameter.empty
        if has_default and default not in (None, (), ""):
            help_text += f" (default: {default})"
        is_repeatable = name in function.command.repeatable_options
        if is_repeatable:
            help_text += " (repeatable)"
        parser.add_argument(
            *flags,
            type=_get_value_type(parameter.annotation),
            action="append" if is_repeatable else _StoreSingleValue,
            required=not has_default or (name == "output" and function.command.requires_output),
            help=help_text,
        )


def _get_value_type(annotation: Any) -> type:
    for number_type in (int, float):
        if annotation in (number_type, number_type | None):
            return number_type
    return str


def _execute_command(command: str, options: dict[str, Any], renderer: Renderer) -> int:
    """Call the command's function, print or save its result, and return the exit status."""
    from fstphon.core.table import Table, Tables
    from fstphon.display.progress import show_progress
    from fstphon.formats.output import check_output, register_output_path, track_output_paths, write_file

    function = getattr(fstphon, command)
    save_path = options.pop("save", None)
    table_name = options.pop("table", None)
    quiet = options.get("quiet", False)
    # A heartbeat would never end in the app, and would interrupt a user typing words on standard input ("-").
    heartbeat = command != "app" and "-" not in _flatten_values(options)

    with track_output_paths(), show_progress(quiet, heartbeat, renderer):
        check_output(save_path, "table")
        if save_path is None and _can_return_table(function):
            register_output_path("/dev/stdout")
        result = _call_function(function, options)

    if isinstance(result, Table | Tables):
        default_name = function.command.table_name or command
        tables = result if isinstance(result, Tables) else Tables({default_name: result})
        _output_tables(tables, table_name, save_path, quiet, renderer)
        return function.command.get_exit_status(result)

    if save_path is not None:
        write_file(save_path, result)
    elif "output" not in options:  # With `output`, the function has already written the result.
        hint = "give a file to write with " + Parameter("output")
        require(isinstance(result, str), "this format is binary", hint=hint)
        print_result([result])
    elif command == "learn" and not quiet:
        _print_sketch_opening(result, renderer)
    return 0


def _print_sketch_opening(grammar: "fstphon.Grammar", renderer: Renderer) -> None:
    """On a terminal, print the overview of a newly learned `grammar` and its first few constraints."""
    from fstphon.core.table import Tables
    from fstphon.display.terminal import get_terminal_width, print_tables

    if get_terminal_width(sys.stdout):
        table = fstphon.show(grammar, top=LEARNED_SKETCH_CONSTRAINTS)
        table.notes = [renderer.render_message(CommandName("show") + " describes the whole grammar.")]
        print_result(["\n"])
        print_tables(Tables(constraints=table))


def _flatten_values(options: dict[str, Any]) -> list[Any]:
    values = []
    for value in options.values():
        values += value if isinstance(value, list) else [value]
    return values


def _call_function(function: Any, options: dict[str, Any]) -> Any:
    """Call `function` with `options` as keywords, except for a variadic first parameter like `*grammars`."""
    keywords = dict(options)
    first_parameter = next(iter(inspect.signature(function).parameters.values()))
    if first_parameter.kind is first_parameter.VAR_POSITIONAL:
        arguments = keywords.pop(first_parameter.name)
        return function(*arguments, **keywords)
    return function(**keywords)


def _output_tables(
    tables: "Tables", table_name: str | None, save_path: str | None, quiet: bool, renderer: Renderer
) -> None:
    """Print `tables`, or save them to `save_path`. If `table_name` is given, output only that table."""
    from fstphon.core.table import Tables
    from fstphon.display.progress import show_progress
    from fstphon.display.terminal import print_tables

    tables.render_messages(renderer.render_message)
    if table_name is not None:
        require_known_name(table_name, tables, "this result has no table")
        tables = Tables({table_name: tables[table_name]})
    if save_path is None:
        print_tables(tables)
    else:
        with show_progress(quiet, renderer=renderer):
            fstphon.save(tables, save_path)
