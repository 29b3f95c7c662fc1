"""Define `SweepDirectory`, the output directory of a sweep.

Its layout is::

    grammars/NAME.json    the grammar from one run at one size
    results/NAME.json     the row for that grammar in the table of runs
    runs.tsv, settings.tsv, recurrence.tsv
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fstphon.core.errors import FstphonError, log
from fstphon.core.messages import Location
from fstphon.core.table import Tables
from fstphon.core.version import get_exact_version
from fstphon.formats.grammars.serialization import serialize_grammar
from fstphon.formats.output import check_output, register_output_path, wrap_write_errors, write_file
from fstphon.formats.sheet import FilePath, read_text
from fstphon.formats.tables import format_delimited
from fstphon.model.grammar import Grammar
from fstphon.model.training import TrainingRecord

if TYPE_CHECKING:
    from fstphon.analysis.sweep.runs import SweepRun

TABLE_NAMES = ("runs", "settings", "recurrence")
_DIGEST_LENGTH = 12


class SweepDirectory:
    """The directory in which a sweep saves its results. It is created if it does not exist.

    Args:
        path: The directory.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        self._grammar_directory = self.path / "grammars"
        self._result_directory = self.path / "results"

        register_output_path(path)
        try:
            self._grammar_directory.mkdir(parents=True, exist_ok=True)
            self._result_directory.mkdir(exist_ok=True)
        except OSError as error:
            message = f"cannot be used as a directory: {error.strerror}"
            raise FstphonError(message, location=Location(path)) from None
        for name in TABLE_NAMES:
            check_output(self.path / f"{name}.tsv")

    def has_results(self, run: "SweepRun") -> bool:
        """Return whether `run` is saved at every one of its sizes."""
        return all(self._is_saved(file_name) for file_name in _build_file_names(run))

    def save_results(self, run: "SweepRun", results: Sequence[tuple[Grammar, dict[str, Any]]]) -> None:
        """Save a grammar and a result row for each size in `run.constraint_limits`."""
        for file_name, (grammar, row) in zip(_build_file_names(run), results):
            write_file(self._grammar_directory / file_name, serialize_grammar(grammar))
            write_file(self._result_directory / file_name, json.dumps(row))

    def load_result_rows(self, run: "SweepRun", error: str | None) -> list[dict[str, Any]]:
        """Return a row for each size of `run`: its result and grammar file if saved, or else `error`."""
        rows = []
        for max_constraints, file_name in zip(run.constraint_limits, _build_file_names(run)):
            result = self._load_result(file_name) if self._is_saved(file_name) else {"error": error}
            rows.append({"max_constraints": max_constraints} | result)
        return rows

    def write_tables(self, tables: Tables) -> None:
        """Write the tables. If any existing table differs, all existing ones are first renamed as backups."""
        contents = {
            self.path / f"{name}.tsv": "".join(format_delimited(tables[name])).encode()
            for name in TABLE_NAMES
        }
        existing_paths = [path for path in contents if path.is_file()]
        if any(path.read_bytes() != contents[path] for path in existing_paths):
            self._back_up_tables(existing_paths, _find_backup_suffix(contents))
        for path, content in contents.items():
            write_file(path, content)

    def _back_up_tables(self, paths: Sequence[Path], suffix: str) -> None:
        backup_paths = [path.with_suffix(suffix) for path in paths]
        for path, backup_path in zip(paths, backup_paths):
            with wrap_write_errors(backup_path):
                path.rename(backup_path)
        backup_names = ", ".join(path.name for path in backup_paths)
        log.warning(f"The earlier tables in {self.path} are kept as {backup_names}.")

    def _is_saved(self, file_name: str) -> bool:
        result_path = self._result_directory / file_name
        grammar_path = self._grammar_directory / file_name
        return result_path.exists() and grammar_path.exists()

    def _load_result(self, file_name: str) -> dict[str, Any]:
        path = self._result_directory / file_name
        try:
            return {**json.loads(read_text(path)), "grammar": f"grammars/{file_name}", "error": None}
        except (json.JSONDecodeError, TypeError):
            raise FstphonError(f"{path} is damaged", hint="delete it to repeat that run") from None


def _find_backup_suffix(paths: Collection[Path]) -> str:
    """Return the first of .1.tsv, .2.tsv, ... that is unused for all of `paths`."""
    version = 1
    while any(path.with_suffix(f".{version}.tsv").exists() for path in paths):
        version += 1
    return f".{version}.tsv"


def _build_file_names(run: "SweepRun") -> list[str]:
    """Return the file name for each size of `run`.

    A name contains a hash of everything that determines the result, so that a change of corpus, setting or
    fstphon version causes a new run.
    """
    settings = TrainingRecord("learn", run.settings).serialize_settings()
    # The size is not hashed, so that sweeps with different lists of sizes can share results.
    settings = settings | {"max_constraints": run.constraint_limits[0] is None}
    data = [run.corpus.digest, run.evaluation_corpus.digest, sorted(run.shared_segments)]
    key = json.dumps([get_exact_version(), *data, settings, repr(run.split)])
    digest = hashlib.sha256(key.encode()).hexdigest()[:_DIGEST_LENGTH]
    return [f"{run.split.kind}{run.split.ordinal}-{digest}-{size}.json" for size in run.constraint_limits]
