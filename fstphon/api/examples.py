"""The `examples` command, which copies the packaged corpora and returns a table of their files."""

from pathlib import Path

from fstphon.api.support.command import Command
from fstphon.core.errors import log
from fstphon.core.table import Table
from fstphon.formats import FilePath, wrap_write_errors, write_file
from fstphon.formats.examples import CORPORA_DIRECTORY


@Command()
def examples(folder: FilePath = "corpora") -> Table:
    """Copy the example corpora, with their charts and licences, to a folder. No file is replaced.

    Args:
        folder: where to put them; by default corpora, as in the tutorial

    Returns:
        A table with a row for each corpus.

        - `folder`: the path of its directory.
        - `files`: the names of its files, separated by spaces.
    """
    _copy_if_absent(CORPORA_DIRECTORY / "README.md", Path(folder, "README.md"))
    rows = []
    for source_directory in sorted(CORPORA_DIRECTORY.glob("[a-z]*")):  # The pattern excludes __pycache__.
        if not source_directory.is_dir():
            continue
        output_directory = Path(folder, source_directory.name)
        source_files = sorted(source_directory.iterdir())
        for source in source_files:
            _copy_if_absent(source, output_directory / source.name)
        rows.append((str(output_directory), " ".join(source.name for source in source_files)))
    return Table.from_tuples(rows, ("folder", "files"))


def _copy_if_absent(source: Path, destination: Path) -> None:
    with wrap_write_errors(destination):
        destination.parent.mkdir(parents=True, exist_ok=True)
    if not destination.exists():
        write_file(destination, source.read_bytes())
    elif destination.read_bytes() != source.read_bytes():
        log.warning(f"{destination} differs from the example, and is left as it is.")
