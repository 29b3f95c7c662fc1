"""Estimate a `SyllableRule` from a corpus, with `learn_syllable_rule`. See docs/syllables.md."""

from fstphon.phonology.corpus import Corpus
from fstphon.phonology.diphthong_estimation import estimate_diphthongs
from fstphon.phonology.onset_estimation import estimate_onsets
from fstphon.phonology.syllable_evidence import SyllableEvidence
from fstphon.phonology.syllables import SyllableRule


def learn_syllable_rule(corpus: Corpus) -> SyllableRule:
    """Estimate the allowed onsets and diphthongs from `corpus`. Each word counts once."""
    evidence = SyllableEvidence(corpus)
    onsets = evidence.decode_sequences(estimate_onsets(evidence))
    diphthongs = evidence.decode_sequences(estimate_diphthongs(evidence))
    return SyllableRule(onsets, diphthongs)
