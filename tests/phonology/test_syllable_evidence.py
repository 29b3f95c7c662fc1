"""The fast count of clusters between vowels equals a search of the whole text."""

import numpy as np
import pytest

from fstphon.phonology import syllable_evidence
from fstphon.phonology.corpus import SYLLABLE_BOUNDARY, Corpus
from tests.support.structure_oracle import CHART


@pytest.mark.parametrize("ignored", ["", "."])
@pytest.mark.parametrize(
    "pattern", ["#([C]+)(?=[V])", "[V]([C.]+)(?=[V])", "[V]([C])(?=#)", "[V]([C])(?![V])"]
)
def test_cluster_counts_equal_those_in_the_whole_text(pattern, ignored, monkeypatch):
    monkeypatch.setattr(syllable_evidence, "_CHUNK_LENGTH", 37)
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 8, 300)
    symbols = rng.integers(len(CHART), size=lengths.sum()).astype(np.uint16)
    flags = (SYLLABLE_BOUNDARY * (rng.random(len(symbols)) < 0.3)).astype(np.uint8)
    evidence = syllable_evidence.SyllableEvidence(Corpus(CHART, symbols, lengths, np.ones(300), flags))

    expected = evidence.count_matches(pattern, evidence.text if ignored else evidence.marked_text)

    assert expected
    assert evidence.count_cluster_matches(pattern, ignored) == expected
