"""Tests of the lexical covariates, against direct implementations and the UCI Phonotactic Calculator."""

from collections import Counter
from dataclasses import replace
from math import log

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import fstphon
from fstphon.experiments.covariates import COVARIATE_NAMES, Lexicon
from fstphon.formats.words import read_corpus
from fstphon.phonology.corpus import Corpus
from tests.support.factories import SMALL_CHART, seeds
from tests.support.paths import HEBREW_FILES


def compute_edit_distance(source, target):
    row = list(range(len(target) + 1))
    for i, source_segment in enumerate(source, 1):
        previous_row = row
        row = [i]
        for j, target_segment in enumerate(target):
            substitution_cost = 0 if source_segment == target_segment else 1
            row.append(min(row[j] + 1, previous_row[j + 1] + 1, previous_row[j] + substitution_cost))
    return row[-1]


def list_ngrams(word, n):
    """Return the word's n-grams. Only unigrams have no word boundaries."""
    padded = word if n == 1 else "#" * (n - 1) + word + "#"
    return [padded[i : i + n] for i in range(len(padded) - n + 1)]


def compute_ngram_log_prob(word, lexicon, n):
    """Return the log probability with add-one smoothing."""
    ngram_counts = Counter()
    context_counts = Counter()
    for entry, count in lexicon.items():
        for ngram in list_ngrams(entry, n):
            ngram_counts[ngram] += count
            context_counts[ngram[:-1]] += count
    outcome_count = len({ngram[-1] for ngram in ngram_counts})
    return sum(
        log((ngram_counts[ngram] + 1) / (context_counts[ngram[:-1]] + outcome_count))
        for ngram in list_ngrams(word, n)
    )


def compute_positional_probability(word, lexicon, n):
    total = 0
    for start in range(len(word) - n + 1):
        end = start + n
        matching_count = sum(count for entry, count in lexicon.items() if entry[start:end] == word[start:end])
        eligible_count = sum(count for entry, count in lexicon.items() if len(entry) >= end)
        if eligible_count:
            total += matching_count / eligible_count
    return total


@given(seeds)
def test_covariates_match_their_definitions(seed):
    random = np.random.default_rng(seed)
    prefix = "pa" * random.choice([0, 0, 3, 4])  # A shared prefix gives long words neighbors too.

    def draw_words(count, segments):
        return [prefix + "".join(random.choice(list(segments), random.integers(1, 6))) for _ in range(count)]

    lexicon = {word: random.uniform(0.5, 9) for word in draw_words(random.integers(1, 60), "pat")}
    # Include a segment that the lexicon lacks, words that it contains, and extreme lengths.
    words = [*draw_words(30, "patb"), *list(lexicon)[:3], "p", "pa" * 20]
    expected = {
        "length": [len(word) for word in words],
        "neighbours": [sum(compute_edit_distance(word, entry) == 1 for entry in lexicon) for word in words],
        "unigram": [compute_ngram_log_prob(word, lexicon, 1) for word in words],
        "bigram": [compute_ngram_log_prob(word, lexicon, 2) for word in words],
        "trigram": [compute_ngram_log_prob(word, lexicon, 3) for word in words],
        "positional_unigram": [compute_positional_probability(word, lexicon, 1) for word in words],
        "positional_bigram": [compute_positional_probability(word, lexicon, 2) for word in words],
    }

    corpus = Corpus.from_words(SMALL_CHART, lexicon, np.array(list(lexicon.values())))
    actual = Lexicon(corpus).compute_covariates(Corpus.from_words(SMALL_CHART, words))
    assert tuple(actual) == COVARIATE_NAMES
    for name in COVARIATE_NAMES:
        assert_allclose(actual[name], expected[name], err_msg=name)


UCI_WORDS = ["ktv", "ssm", "mlkt", "bg"]
# The output of the UCI Phonotactic Calculator 1.0.1 for those words, with --weight-mode none, raw and log.
UCI_SCORES = {
    "types": {
        "unigram": [-8.902472006866, -9.162542697570, -11.391614502026, -6.361151929458],
        "bigram": [-13.870766319109, -10.185775209954, -13.105094704042, -9.449071967409],
        "positional_unigram": [1.138704318937, 1.155315614618, 1.201827242525, 1.083056478405],
        "positional_bigram": [1.006644518272, 1.002491694352, 1.010797342193, 1.000830564784],
    },
    "tokens": {
        "unigram": [-8.908024935695, -9.207474250995, -11.414246328232, -6.360603118095],
        "bigram": [-15.238818133612, -10.225702811840, -13.383100504883, -9.595511340736],
        "positional_unigram": [1.138289036545, 1.153654485050, 1.202657807309, 1.083471760797],
        "positional_bigram": [1.006021594684, 1.002491694352, 1.009551495017, 1.001038205980],
    },
    "log": {
        "unigram": [-8.902748142906, -9.189715470967, -11.403362876404, -6.360727749905],
        "bigram": [-14.302286936151, -10.209989083375, -13.303847419274, -9.466940192224],
        "positional_unigram": [1.138590380191, 1.154560559796, 1.202328029991, 1.083371310804],
        "positional_bigram": [1.006193970119, 1.002624733295, 1.010000947053, 1.000982328741],
    },
}


@pytest.mark.parametrize("count_mode", UCI_SCORES)
def test_covariates_match_the_uci_calculator(count_mode):
    roots, chart = read_corpus(*HEBREW_FILES)
    corpus = roots.to_corpus(chart)
    corpus = replace(corpus, counts=1.0 + np.arange(len(corpus)) % 7).merge_duplicates(count_mode)

    actual = Lexicon(corpus).compute_covariates(Corpus.from_words(chart, UCI_WORDS))
    assert actual["neighbours"].tolist() == [8, 5, 3, 2]
    for name, expected in UCI_SCORES[count_mode].items():
        offset = 1 if name.startswith("positional") else 0  # The calculator adds 1 to positional scores.
        assert_allclose(actual[name] + offset, expected, atol=1e-11, rtol=0)


@pytest.mark.parametrize(("count_mode", "initial_k_frequency"), [("tokens", 7 / 8), (None, 1 / 2)])
def test_score_applies_the_count_mode_to_the_lexicon_and_keeps_skipped_rows(
    hebrew, count_mode, initial_k_frequency
):
    lexicon = [("word", "count"), ("k t v", 3), ("s t v", 1), ("k t v", 4)]
    table = fstphon.score(hebrew, ["ʘ t v", "k t"], lexicon=lexicon, counts=count_mode, skip_unknown=True)
    # Every word of the lexicon has t as its second segment.
    assert_allclose(table["positional_unigram"], [np.nan, initial_k_frequency + 1])
    assert_allclose(table["neighbours"], [np.nan, 1])
