"""Locate the bundled corpora (`CORPORA_DIRECTORY`) and list those that the app offers (`EXAMPLE_CORPORA`)."""

from pathlib import Path
from typing import NamedTuple


def _find_corpora_directory() -> Path:
    """Return the directory, which is inside an installed package and beside the package in a checkout."""
    package_directory = Path(__file__).parent.parent
    installed_directory = package_directory / "corpora"
    return installed_directory if installed_directory.is_dir() else package_directory.parent / "corpora"


CORPORA_DIRECTORY = _find_corpora_directory()


class ExampleCorpus(NamedTuple):
    """A bundled corpus. Its paths are relative to `CORPORA_DIRECTORY`, and `test_words_path` may be empty."""

    description: str
    words_path: str
    features_path: str
    test_words_path: str = ""


EXAMPLE_CORPORA = (
    ExampleCorpus("Hebrew verb roots", "hebrew/roots.txt", "hebrew/features.tsv"),
    ExampleCorpus("Arabic verb roots", "arabic/roots.txt", "arabic/features.tsv"),
    ExampleCorpus("English onsets", "english_onsets/onsets.txt", "english_onsets/features.tsv"),
    ExampleCorpus("English words", "english_words/words.txt", "english_words/features.tsv"),
    ExampleCorpus(
        "Made-up vowel harmony",
        "made_up_harmony/words.txt",
        "made_up_harmony/features.tsv",
        "made_up_harmony/nonce.tsv",
    ),
)
