"""Paths of the data that tests read, and the marker for tests that need data from outside the repository."""

import os
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
CORPORA_DIRECTORY = REPOSITORY_ROOT / "corpora"
GRAMMARS_DIRECTORY = REPOSITORY_ROOT / "grammars"
DATA_DIRECTORY = REPOSITORY_ROOT / "tests" / "data"
CASES_DIRECTORY = DATA_DIRECTORY / "cases"
SHARED_DATA_DIRECTORY = REPOSITORY_ROOT.parent / "shared" / "data"

# Each is a word list and its feature chart.
HEBREW_FILES = (CORPORA_DIRECTORY / "hebrew/roots.txt", CORPORA_DIRECTORY / "hebrew/features.tsv")
ARABIC_FILES = (CORPORA_DIRECTORY / "arabic/roots.txt", CORPORA_DIRECTORY / "arabic/features.tsv")
ENGLISH_FILES = (
    CORPORA_DIRECTORY / "english_words/words.txt",
    CORPORA_DIRECTORY / "english_words/features.tsv",
)
HARMONY_FILES = (
    CORPORA_DIRECTORY / "made_up_harmony/words.txt",
    CORPORA_DIRECTORY / "made_up_harmony/features.tsv",
)

# Under CI nothing is skipped, so a test fails if its data or a program that it needs is missing.
IS_CI = os.environ.get("CI", "").lower() in ("true", "1")

needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA_DIRECTORY.exists() and not IS_CI, reason="other people's data is not beside the checkout"
)
