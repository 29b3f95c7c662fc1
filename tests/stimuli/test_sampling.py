"""The command `sample`: its distribution against enumeration, its conditions, and its errors."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.stimuli import sampling
from tests.support.factories import make_random_problem
from tests.support.paths import HEBREW_FILES

SIGNIFICANCE_LEVEL = 1e-3
# The chi-squared approximation needs this expected count in each bin, so rarer words share one bin.
MIN_EXPECTED_COUNT = 5


@pytest.fixture(params=["enumeration", "rejection"])
def each_algorithm(request, monkeypatch):
    """Run the test once with each sampling algorithm."""
    if request.param == "rejection":
        monkeypatch.setattr(sampling, "MAX_ENUMERATED_STRINGS", 0)


def assert_follows_distribution(samples, words, weights):
    """Assert, by a chi-squared test, that `samples` are draws from `words` in proportion to `weights`."""
    sample_counts = Counter(samples)
    assert set(sample_counts) <= {word for word, weight in zip(words, weights) if weight}

    observed = np.array([sample_counts[word] for word in words])
    expected = weights / weights.sum() * len(samples)
    is_rare = expected < MIN_EXPECTED_COUNT
    observed_bins = list(observed[~is_rare])
    expected_bins = list(expected[~is_rare])
    if expected[is_rare].any():
        observed_bins.append(observed[is_rare].sum())
        expected_bins.append(expected[is_rare].sum())
    assert stats.chisquare(observed_bins, expected_bins).pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.usefixtures("each_algorithm")
@pytest.mark.parametrize("seed", range(3))
def test_frequencies_match_exact_probabilities(seed):
    grammar, _, reference = make_random_problem(seed)
    words = [" ".join(string) for string in reference.strings]
    violations = reference.build_violation_matrix(grammar.constraints)
    weights = reference.compute_expected_counts(violations, grammar.weights)

    samples = fstphon.sample(grammar, 40_000, seed=seed)["word"].tolist()
    assert_follows_distribution(samples, words, weights)

    samples = fstphon.sample(grammar, 20_000, template="{a b}[]{b c d}", exclude=["a a b"])["word"].tolist()
    fits_template = [
        len(string) == 3 and string[0] in "ab" and string[2] != "a" for string in reference.strings
    ]
    is_excluded = np.array(words) == "a a b"
    assert_follows_distribution(samples, words, weights * fits_template * ~is_excluded)

    # The margin keeps rounding from deciding whether a word at either end is in the range.
    scores = fstphon.score(grammar, words)["log_prob"]
    min_score = np.quantile(scores, 0.05) - 1e-6
    max_score = np.quantile(scores, 0.4) + 1e-6
    samples = fstphon.sample(grammar, 20_000, min_score=min_score, max_score=max_score)["word"].tolist()
    is_in_range = (min_score <= scores) & (scores <= max_score)
    assert_follows_distribution(samples, words, weights * is_in_range)


def test_the_seed_determines_the_words(hebrew):
    words = fstphon.sample(hebrew, 50, seed=1, length=6)["word"].tolist()
    assert fstphon.sample(hebrew, 50, seed=1, length=6)["word"].tolist() == words
    assert fstphon.sample(hebrew, 50, seed=2, length=6)["word"].tolist() != words


def test_words_have_the_requested_length_and_the_grammars_scores(hebrew):
    table = fstphon.sample(hebrew, 50, seed=1, length=6)
    assert {len(word.split()) for word in table["word"]} == {6}
    assert table["log_prob"] == pytest.approx(fstphon.score(hebrew, table["word"])["log_prob"])


@pytest.mark.usefixtures("each_algorithm")
def test_unique_words_are_distinct_and_not_excluded(hebrew):
    roots_path = HEBREW_FILES[0]
    words = fstphon.sample(hebrew, 1000, unique=True, exclude=roots_path)["word"].tolist()
    roots = roots_path.read_text("utf-8").splitlines()
    assert len(set(words) - set(roots)) == 1000


def test_unique_sampling_reaches_even_the_least_probable_strings(hebrew):
    string_count = 23**3  # The chart has 23 consonants, and every root has three.
    words = fstphon.sample(hebrew, string_count, unique=True)["word"].tolist()
    assert len(set(words)) == string_count


def test_minimal_pairs_differ_in_one_segment_and_one_constraint(hebrew):
    words = fstphon.sample(hebrew, 30, pairs="*#[]_i@_i", unique=True)["word"].tolist()
    assert len(set(words)) == 60

    scores = fstphon.score(hebrew, words, violations=True)
    for constraint in hebrew.constraints:
        control_violations, violator_violations = scores[constraint.label].reshape(-1, 2).T
        expected_difference = 1 if constraint.text == "*#[]_iα_i" else 0
        assert (violator_violations - control_violations == expected_difference).all()

    for control, violator in zip(words[::2], words[1::2]):
        hamming_distance = sum(a != b for a, b in zip(control.split(), violator.split()))
        assert hamming_distance == 1


@pytest.mark.usefixtures("each_algorithm")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_score": -1}, "log_prob runs from"),
        ({"template": "{p}{t}", "unique": True}, "only 1 such strings"),
        ({"template": "{b}{d}{k}", "exclude": ["b d k"]}, "only 0"),
        ({"template": "{p}{t}{k}", "pairs": 1}, "only 0 of 20 minimal pairs"),
        ({"template": "[]", "length": 2}, "1 positions"),
        ({"pairs": "*[+nasal]+"}, "mentions syllables or morphemes"),
    ],
)
def test_an_unsatisfiable_request_raises_an_error(hebrew, options, message):
    with pytest.raises(FstphonError, match=message):
        fstphon.sample(hebrew, **options)
