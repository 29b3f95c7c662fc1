"""Imports the workspace of release 0.2.0. The entry point is `import_legacy_runs`.

That release kept each run in a numbered directory, with its inputs and results in `files/` and a description
in `run.json`. Those files are copied, and never modified.
"""

import json
from contextlib import suppress
from pathlib import Path

from fstphon.formats import write_file
from fstphon.web.storage import Workspace

_IMPORTED_MARKER_FILE_NAME = "taken-in"
# The chart comes first, so that the word lists of the same run can refer to it.
_KIND_BY_PARAMETER = {
    "features": "chart",
    "corpus": "words",
    "words": "words",
    "grammar": "grammar",
    "other": "grammar",
}


def import_legacy_runs(workspace: Workspace) -> None:
    """Add the grammars and inputs of each run that has not been imported yet to `workspace`."""
    for files_directory in workspace.directory.glob("[0-9]*/files"):
        marker_path = files_directory.with_name(_IMPORTED_MARKER_FILE_NAME)
        if marker_path.exists():
            continue
        for path in files_directory.glob("*.json*"):
            workspace.add_file("grammar", path.name, path.read_bytes(), {})
        # A corrupt run.json loses only the run's inputs, and not its grammars.
        with suppress(OSError, ValueError, LookupError, TypeError):
            _import_inputs(workspace, files_directory)
        write_file(marker_path, "")


def _import_inputs(workspace: Workspace, files_directory: Path) -> None:
    file_names = json.loads(files_directory.with_name("run.json").read_bytes())["inputs"]
    resource_ids: dict[str, str] = {}
    for parameter, kind in _KIND_BY_PARAMETER.items():
        if parameter in file_names:
            file_name = file_names[parameter]
            content = (files_directory / file_name).read_bytes()
            resource_ids[parameter] = workspace.add_file(kind, file_name, content, resource_ids).id
