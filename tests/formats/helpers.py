"""Helpers that several tests of the readers share."""

import fstphon
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import MORPHEME_BOUNDARY, SYLLABLE_BOUNDARY


def make_dummy_chart(segments):
    """Return a user's chart with one constant feature, for tests in which only the segments matter."""
    segments = tuple(segments)
    return FeatureChart(segments, ("f",), ("+",) * len(segments))


def fit_dummy_grammar(words, features=None, **options):
    """Return a one-constraint grammar, for tests in which only its chart and alphabet matter."""
    return fstphon.fit(words, features, constraints=["*#[]#"], **options)


def get_word_counts(corpus):
    """Return the count of each word, keyed by its space-separated segments."""
    return dict(zip(corpus.format_words(), corpus.counts))


def format_with_boundaries(corpus):
    """Return the words, with each boundary mark prefixed to the segment that stores it: "k a +.t a"."""
    morpheme_mask = corpus.get_boundary_mask(MORPHEME_BOUNDARY)
    syllable_mask = corpus.get_boundary_mask(SYLLABLE_BOUNDARY)
    tokens = []
    for offset, symbol in enumerate(corpus.symbols):
        morpheme_mark = "+" if morpheme_mask[offset] else ""
        syllable_mark = "." if syllable_mask[offset] else ""
        tokens.append(morpheme_mark + syllable_mark + corpus.chart.segments[symbol])
    return [
        " ".join(tokens[start : start + length]) for start, length in zip(corpus.word_offsets, corpus.lengths)
    ]
