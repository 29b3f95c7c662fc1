"""Input-output pairs (`MappingPair`), which are the data for a grammar of alternations.

A string of segments is stored as `bytes`, where each byte is the index of a segment in the chart. An input
(underlying form) is a tuple of such strings, one for each morpheme. An output (surface form) is one string.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import MORPHEME_BOUNDARY, SEGMENT_DTYPE, Corpus

InputForm: TypeAlias = tuple[bytes, ...]


class MappingPair(NamedTuple):
    """An input, one of its outputs, and the frequency of that pair."""

    input: InputForm
    output: bytes
    frequency: float = 1.0


def format_form(form: InputForm | bytes, chart: FeatureChart) -> str:
    """Return an input or an output as text, such as "k a t + t a"."""
    morphemes = (form,) if isinstance(form, bytes) else form
    return " + ".join(" ".join(chart.segments[index] for index in morpheme) for morpheme in morphemes)


def parse_form(text: str, chart: FeatureChart) -> InputForm:
    """Return the input that `format_form` writes as `text`.

    Raises:
        KeyError: If `chart` lacks one of the segments.
    """
    morphemes = (morpheme.split() for morpheme in text.split("+"))
    return tuple(bytes(chart.segment_index[segment] for segment in morpheme) for morpheme in morphemes)


def convert_forms_to_corpus(inputs: Iterable[Sequence[bytes]], chart: FeatureChart) -> Corpus:
    """Return a corpus with one word for each of `inputs`, with its morpheme boundaries flagged."""
    words = []
    boundary_offsets = []
    offset = 0
    for morphemes in inputs:
        word_offset = offset
        for morpheme in morphemes:
            if morpheme and offset > word_offset:
                boundary_offsets.append(offset)
            offset += len(morpheme)
        words.append(b"".join(morphemes))

    symbols = np.frombuffer(b"".join(words), np.uint8).astype(SEGMENT_DTYPE)
    lengths = np.fromiter(map(len, words), np.int64)
    boundary_flags = np.zeros(len(symbols), np.uint8)
    boundary_flags[boundary_offsets] = MORPHEME_BOUNDARY
    return Corpus(chart, symbols, lengths, np.ones(len(words)), boundary_flags)
