"""The `examples` command copies the packaged corpora without overwriting any file."""

from pathlib import Path

from fstphon.formats.examples import EXAMPLE_CORPORA
from tests.support.paths import CORPORA_DIRECTORY


def test_every_packaged_file_is_copied_and_passes_check(cli):
    rows = cli("examples").rows
    output_directory = Path("corpora")

    source_paths = [path for path in CORPORA_DIRECTORY.glob("*/*") if path.parent.name != "__pycache__"]
    assert {Path(row["folder"]).name for row in rows} == {path.parent.name for path in source_paths}
    for source_path in source_paths:
        copy_path = output_directory / source_path.relative_to(CORPORA_DIRECTORY)
        assert copy_path.read_bytes() == source_path.read_bytes()

    for example in EXAMPLE_CORPORA:
        words_path = output_directory / example.words_path
        features_path = output_directory / example.features_path
        assert cli("check", words_path, "--features", features_path).status == 0


def test_a_modified_copy_is_not_overwritten(cli):
    cli("examples", "my données")
    modified_path = Path("my données/hebrew/roots.txt")
    modified_path.write_text("k t b\n")

    assert "roots.txt differs" in cli("examples", "my données").err
    assert modified_path.read_text() == "k t b\n"
