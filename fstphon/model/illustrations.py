"""What a grammar stores only to be described without its corpus. Field names are grammar-file keys.

`fstphon.description.illustration` computes these records, and no score depends on them.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExcludedExample:
    """A made-up word that violates one constraint and is otherwise ordinary.

    Attributes:
        word: Its segments and any morpheme boundaries, with spaces between them. It is empty if the search
            found no word that violates the constraint.
        marked: The indices in `word.split()` of the segments that violate the constraint.
    """

    word: str = ""
    marked: tuple[int, ...] = ()


@dataclass(frozen=True)
class SyllableCounts:
    """The number of distinct corpus words that have each kind of syllable, most frequent first.

    A cluster is its segments with spaces between them, and "" is the absence of an onset or a coda.

    Attributes:
        onsets: The words that have each onset.
        codas: The words that have each coda.
        initial_onsets: The words that begin with each onset.
        final_codas: The words that end with each coda.
    """

    onsets: dict[str, int]
    codas: dict[str, int]
    initial_onsets: dict[str, int]
    final_codas: dict[str, int]


@dataclass(frozen=True)
class CorpusProfile:
    """Counts of the distinct words of a training corpus, whatever their frequencies.

    Attributes:
        word_count: The number of words.
        segments: The number of words that have each attested segment.
        syllables: The onsets and codas, or None if the grammar has no syllables.
        main_stress: Of the polysyllables with one main stress, the number in "all", and the number whose
            "first", "third-last", "second-last" and "last" syllable has it. It is empty if the grammar has no
            syllables or no stress.
    """

    word_count: int
    segments: dict[str, int]
    syllables: SyllableCounts | None
    main_stress: dict[str, int]
