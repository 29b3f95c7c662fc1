"""The syllabifier's diphthongs and triphthongs, against enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fstphon.model.grammar import Grammar
from fstphon.phonology import SYLLABLE_BOUNDARY
from fstphon.wfst.syllabifier import decode_symbols, encode_symbols
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.structure_oracle import (
    CHART,
    build_corpus,
    make_random_diphthongs,
    make_random_syllable_rule,
    syllabify_segments,
)


@pytest.mark.parametrize("seed", range(20))
def test_each_word_has_exactly_its_longest_nucleus_parse(seed):
    rng = np.random.default_rng(seed)
    rule = replace(make_random_syllable_rule(rng), diphthongs=make_random_diphthongs(rng))
    symbols = SymbolTable.from_chart(CHART, rule)
    words = [word for length in range(1, 7) for word in product("plai", repeat=length)]
    expected_roles = []
    expected_boundaries = []
    for word in words:
        roles, syllable_indices = syllabify_segments(word, "ai", rule.onsets, rule.diphthongs)
        expected_roles += roles
        expected_boundaries.extend(np.diff(syllable_indices, prepend=0))

    encoded_words = encode_symbols(build_corpus(CHART, words), symbols)
    decoded_words = decode_symbols(encoded_words, symbols)
    assert symbols.roles[encoded_words.symbols].tolist() == expected_roles
    assert_array_equal(decoded_words.get_boundary_mask(SYLLABLE_BOUNDARY), expected_boundaries)

    # With no constraints, Z counts the parses, and there is one for each string.
    expected_log_z = np.arange(10) * np.log(len(CHART))
    assert_allclose(Grammar(symbols, ()).compute_log_z(9), expected_log_z, atol=1e-12)
