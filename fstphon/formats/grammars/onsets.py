"""Read the onsets and diphthongs that override inferred syllabification, with `read_onsets`."""

from dataclasses import replace

from fstphon.core.errors import add_error_context
from fstphon.core.messages import Location
from fstphon.formats.sheet import TableSource, read_sheet
from fstphon.formats.words import read_words
from fstphon.phonology import FeatureChart, SyllableRule


def read_onsets(source: TableSource, chart: FeatureChart) -> SyllableRule:
    """Read a list that has one onset or diphthong in the first column of each row."""
    sheet = read_sheet(source, "the onsets", skip_comments=True)
    sequences = read_words(replace(sheet, columns=sheet.columns[:1]), chart)
    with add_error_context(Location(sheet.name)):
        return SyllableRule.from_sequences(sequences.to_corpus(chart).format_words(), chart)
