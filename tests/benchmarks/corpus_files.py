"""Locate the corpora that the benchmarks use, among the shipped ones and the shared data."""

from tests.support.paths import CORPORA_DIRECTORY, SHARED_DATA_DIRECTORY

WORD_LIST_STEMS = ("roots", "words", "onsets", "train")


def list_corpus_names():
    """Return the name of every available corpus that has a feature chart."""
    chart_paths = [*CORPORA_DIRECTORY.glob("*/features.*"), *SHARED_DATA_DIRECTORY.glob("*/features.*")]
    return sorted({path.parent.name for path in chart_paths})


def find_corpus_files(name):
    """Return the paths of a corpus's word list and chart. A shipped corpus takes precedence."""
    directory = CORPORA_DIRECTORY / name
    if not directory.exists():
        directory = SHARED_DATA_DIRECTORY / name
    words_path = next(path for stem in WORD_LIST_STEMS for path in directory.glob(f"{stem}.t*"))
    chart_path = next(directory.glob("features.*"))
    return words_path, chart_path


def get_corpus_arguments(name):
    """Return the command-line arguments for a corpus: its word list, `--features` and its chart."""
    words_path, chart_path = find_corpus_files(name)
    return [words_path, "--features", chart_path]
