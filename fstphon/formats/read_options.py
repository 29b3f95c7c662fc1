"""Define the options of the commands that read words.

`ReadOptions` applies to any word list. `CorpusReadOptions` extends it for a training corpus, and
`ScoringReadOptions` for words that a grammar will score. The "Attributes" in their docstrings are the
help of the commands (see `fstphon.core.options`).
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from fstphon.core.errors import FstphonError, require_range, suggest_name
from fstphon.core.options import Options
from fstphon.formats.sheet import TableSource, read_sheet
from fstphon.phonology import FeatureChart
from fstphon.phonology.ipa.alphabets import BUILTIN_ALPHABETS, Alphabet


@dataclass(frozen=True)
class ReadOptions(Options):
    """Options for reading a word list.

    Attributes:
        word_column: the column that has the words, by name or by number from 1; by default the one that looks
            like transcriptions
        count_column: the column that has the counts, by name or by number from 1, or none; by default one
            called count or frequency
        skip_unknown: if a word has a segment that is not in the chart, skip the word instead of stopping
        longest_match: if a word without spaces can be divided into segments in several ways, prefer the
            longest segments
        alphabet: what the words are written in: ipa, arpabet, xsampa, disc, klattese, lexique, or a file with
            a symbol and its IPA on each line; a grammar remembers the alphabet that it was learned with
    """

    word_column: str | int | None = None
    count_column: str | int | None = None
    skip_unknown: bool = False
    longest_match: bool = False
    alphabet: TableSource | None = None

    def resolve_alphabet(self, chart: FeatureChart | None) -> Alphabet:
        """Return the (symbol, IPA) pairs that the option `alphabet` selects, by default those of `chart`.

        The result is empty if the words need no transliteration.
        """
        if self.alphabet is None:
            return chart.alphabet if chart else ()

        if isinstance(self.alphabet, str):
            name = self.alphabet.casefold().replace("-", "")
            if name == "ipa":
                return ()
            if name in BUILTIN_ALPHABETS:
                return BUILTIN_ALPHABETS[name]
            if not os.path.exists(self.alphabet):
                raise FstphonError(
                    f"there is no alphabet or file '{self.alphabet}'",
                    parameter="alphabet",
                    value=self.alphabet,
                    hint=suggest_name(name, ["ipa", *BUILTIN_ALPHABETS]),
                )
        return _read_alphabet(self.alphabet)


@dataclass(frozen=True)
class _ExtraSegmentOptions(ReadOptions):
    """The base of the classes that have `extra_segments`, for which each subclass has its own help text."""

    extra_segments: str | Sequence[str] = ""

    @property
    def extra_segment_list(self) -> list[str]:
        """The segments in `extra_segments`, split at commas and whitespace and normalized to NFC."""
        text = self.extra_segments if isinstance(self.extra_segments, str) else " ".join(self.extra_segments)
        return normalize("NFC", text).replace(",", " ").split()


@dataclass(frozen=True)
class ScoringReadOptions(_ExtraSegmentOptions):
    """Options for reading words under a trained grammar, whose chart may lack some of their segments.

    Attributes:
        extra_segments: segments that the grammar lacks, such as 'θ ʒ', so that words with them can be
            scored; if the grammar's chart is your own, also give `features`
        features: the grammar's chart with extra rows, for scoring segments that the grammar lacks
    """

    features: TableSource | FeatureChart | None = None


@dataclass(frozen=True)
class CorpusReadOptions(_ExtraSegmentOptions):
    """Options for reading a training corpus, and for trimming or building its chart.

    Attributes:
        min_segment_count: leave out segments that occur fewer times than this, and the words that have them;
            1 removes a chart's unused segments
        extra_segments: segments that the corpus lacks, such as ZH,θ or 'ZH θ', to add to a chart that is
            built, or to keep despite `min_segment_count`
    """

    min_segment_count: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("min_segment_count", self.min_segment_count, 0)


def _read_alphabet(source: TableSource) -> Alphabet:
    """Read a table with a symbol and its IPA on each line, in two cells or separated by a space."""
    sheet = read_sheet(source, "the alphabet")
    ipa_by_symbol: dict[str, str] = {}
    for index, row in enumerate(sheet.rows):
        cells = row if len(row) > 1 else row[0].split(maxsplit=1)
        if len(cells) < 2 or not all(cells[:2]):
            raise sheet.build_error("expected a symbol and its IPA, or ∅ if it is silent", index)

        symbol = cells[0]
        ipa_text = " ".join(cells[1].strip("/[]∅").split())
        if ipa_by_symbol.get(symbol, ipa_text) != ipa_text:
            raise sheet.build_error(f"'{symbol}' is listed twice", index)
        ipa_by_symbol[symbol] = ipa_text
    return tuple(ipa_by_symbol.items())
