"""Define `Checkpointer`, which saves a grammar during learning so that an interrupted run can resume."""

import time
from pathlib import Path
from types import TracebackType
from typing import Any

from fstphon.core.errors import FstphonError, format_stored_error, log, require
from fstphon.core.messages import Hint, Location, Parameter, join_messages
from fstphon.formats.grammars.serialization import read_grammar, serialize_grammar
from fstphon.formats.output import check_output, write_file
from fstphon.formats.sheet import FilePath
from fstphon.model.grammar import Grammar
from fstphon.model.training import TrainingRecord, serialize_hyperparameters
from fstphon.wfst.symbol_table import SymbolTable

CHECKPOINT_INTERVAL_SECONDS = 0.5
INTERRUPTED_STOP_REASON = "the run was interrupted"

# How errors describe the inputs of a run that are not settings.
_INPUT_DESCRIPTIONS = {
    "corpus": "the corpus or its chart",
    "start": Parameter("start"),
    "onsets": "the onsets",
}


class Checkpointer:
    """A context manager that saves the latest grammar of a run, periodically and on exit.

    Periodic checkpoints go to `output` + ".partial". On exit, a finished grammar is written to `output`. An
    unfinished one is written there too, unless that would replace the grammar of another run.
    """

    def __init__(self, output: FilePath | None) -> None:
        """Check that `output` is writable and is not an input. If it is None, nothing is saved."""
        check_output(output, "grammar")
        self._output_path = None if output is None else Path(output)
        self._partial_path = None
        self._owns_output = True  # whether an unfinished grammar may be written to the output
        if self._output_path:
            self._owns_output = not self._output_path.exists()
            # A device or a pipe gets no checkpoint file.
            if self._owns_output or self._output_path.is_file():
                self._partial_path = Path(f"{output}.partial")
        check_output(self._partial_path)

        self._latest_grammar: Grammar | None = None
        self._resumed_step_count = 0
        self._last_save_time = -CHECKPOINT_INTERVAL_SECONDS

    def load_checkpoint(
        self, training: TrainingRecord, symbols: SymbolTable, max_constraints: int
    ) -> Grammar | None:
        """Return the grammar that an earlier run saved, or None if there is no file.

        Raises:
            FstphonError: If that run had other inputs or hyperparameters than `training` and `symbols`
                record, or if its grammar has more than `max_constraints` constraints.
        """
        existing_paths = [path for path in (self._partial_path, self._output_path) if path and path.is_file()]
        if not existing_paths:
            log.info(
                f"There is no earlier run at {self._output_path}, so this one starts from the beginning."
            )
            return None

        path = existing_paths[0]
        grammar = read_grammar(path)
        method_change = describe_method_change(grammar.training)
        require(
            not method_change,
            f"cannot resume, because {method_change}",
            hint="start again without " + Parameter("resume"),
            parameter="resume",
            location=Location(path),
        )
        changes = _describe_changed_inputs(grammar, training, symbols)
        require(
            not changes,
            "cannot resume, because this has changed since that run: " + join_messages(", ", changes),
            parameter="resume",
            location=Location(path),
        )
        require(
            len(grammar.entries) <= max_constraints,
            "it already has more than " + Parameter("max_constraints", max_constraints),
            location=Location(path),
        )

        if path == self._output_path:
            self._owns_output = True
        self._resumed_step_count = len(grammar.history)
        return grammar

    def record_progress(self, grammar: Grammar) -> None:
        """Note the run's latest grammar, and write a checkpoint if one is due."""
        is_finished = bool(grammar.stopped)
        if not is_finished and len(grammar.history) < self._resumed_step_count:
            return  # the run is still replaying steps that are already saved
        self._latest_grammar = grammar

        is_due = time.monotonic() > self._last_save_time + CHECKPOINT_INTERVAL_SECONDS
        if self._partial_path and grammar.history and not is_finished and is_due:
            _write_grammar(grammar, self._partial_path, INTERRUPTED_STOP_REASON)
            self._last_save_time = time.monotonic()

    def __enter__(self) -> None:
        """Rename the checkpoint of an earlier run, unless this run resumes it."""
        partial_path = self._partial_path
        if partial_path and partial_path.exists() and not self._resumed_step_count:
            backup_path = _find_backup_path(partial_path)
            partial_path.rename(backup_path)
            log.warning(
                f"An unfinished run is kept as {backup_path}. To resume it, rename it {partial_path}."
            )

    def __exit__(
        self,
        exception_type: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """Save the latest grammar. If the run did not finish, tell the user where it is."""
        path = self._output_path if exception is None or self._owns_output else self._partial_path
        if not (self._latest_grammar and path):
            return

        if isinstance(exception, FstphonError):
            stop_reason = format_stored_error(exception)
            hint = ""  # resuming would only repeat the error
        else:
            stop_reason = INTERRUPTED_STOP_REASON
            hint = Hint(Parameter("resume", True), " goes on from there.")
        _write_grammar(self._latest_grammar, path, stop_reason)

        if self._partial_path and path == self._output_path:
            self._partial_path.unlink(missing_ok=True)
        if exception is not None:
            log.warning(f"Saved {len(self._latest_grammar.entries)} constraints to {path}." + hint)


def _write_grammar(grammar: Grammar, path: Path, default_stop_reason: str) -> None:
    grammar = grammar.replace_metadata(stopped=grammar.stopped or default_stop_reason)
    write_file(path, serialize_grammar(grammar))


def _find_backup_path(path: Path) -> Path:
    """Return the first of `path`.1, `path`.2, ... that does not exist."""
    suffix = 1
    while Path(f"{path}.{suffix}").exists():
        suffix += 1
    return Path(f"{path}.{suffix}")


def describe_method_change(saved_training: TrainingRecord) -> str:
    """Return why this version of fstphon would not repeat the steps of a saved run, or "" if it would."""
    saved_values = saved_training.hyperparameters
    if not saved_values:
        # Format version 3 has no hyperparameters. Of its methods, only `simple` has changed.
        is_simple = saved_training.command == "learn" and saved_training.settings.method == "simple"
        return "the method simple has changed since the version that made that run" if is_simple else ""

    values = serialize_hyperparameters()
    changed_names = [name for name in saved_values | values if saved_values.get(name) != values.get(name)]
    return f"that run differs in these hyperparameters: {', '.join(changed_names)}" if changed_names else ""


def _describe_changed_inputs(
    saved_grammar: Grammar, training: TrainingRecord, symbols: SymbolTable
) -> list[str]:
    """Describe each input of the current run that differs from that of `saved_grammar`."""
    saved_inputs = _collect_inputs(saved_grammar.training, saved_grammar.symbols)
    descriptions: list[str] = []
    for name, value in _collect_inputs(training, symbols).items():
        saved_value = saved_inputs.get(name)
        if name == "max_constraints" or value == saved_value:
            continue
        if name in _INPUT_DESCRIPTIONS:
            descriptions.append(_INPUT_DESCRIPTIONS[name])
        else:
            # `Settings.tiers` holds the values of the parameter `tier`.
            parameter = Parameter("tier" if name == "tiers" else name)
            descriptions.append(parameter + f" (it was {saved_value})")
    return descriptions


def _collect_inputs(training: TrainingRecord, symbols: SymbolTable) -> dict[str, Any]:
    """Return everything that determines the steps of a run, by name."""
    other_inputs = {"corpus": training.corpus, "start": training.start, "onsets": symbols.syllable_rule}
    return training.serialize_settings() | other_inputs
