"""Tests of scoring segments that are absent from the training corpus, or rare in it."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.formats.charts import read_chart
from fstphon.model.grammar import Grammar
from tests.support import oracle
from tests.support.paths import HARMONY_FILES, HEBREW_FILES

# The Hebrew chart ends with the non-native phonemes that Berent et al. 2012 tested.
FULL_CHART = read_chart(HEBREW_FILES[1])
NATIVE_SEGMENTS = FULL_CHART.segments[:19]
FOREIGN_SEGMENTS = FULL_CHART.segments[19:]
NATIVE_CHART = FULL_CHART.select_segments(NATIVE_SEGMENTS)


class Extension(NamedTuple):
    """A grammar, the scoring options that add segments to it, and those segments."""

    grammar: Grammar
    options: dict
    new_segments: tuple[str, ...]


def enumerate_words(segments, length):
    return [" ".join(word) for word in product(segments, repeat=length)]


def compute_total_probability(grammar, segments, length, **options):
    scores = fstphon.score(grammar, enumerate_words(segments, length), **options)
    return np.exp(scores["log_prob_given_length"]).sum()


@pytest.fixture(scope="module")
def native_grammar():
    return fstphon.learn(HEBREW_FILES[0], NATIVE_CHART)


@pytest.fixture(scope="module")
def ipa_grammar():
    """Return a grammar whose chart was generated from the IPA."""
    return fstphon.learn(HARMONY_FILES[0], max_constraints=8)


@pytest.fixture(params=["features", "extra_segments"])
def extension(request):
    if request.param == "features":
        return Extension(
            request.getfixturevalue("native_grammar"), {"features": HEBREW_FILES[1]}, FOREIGN_SEGMENTS
        )
    return Extension(request.getfixturevalue("ipa_grammar"), {"extra_segments": "θ y"}, ("θ", "y"))


def test_extension_changes_existing_scores_only_by_renormalization(extension):
    grammar, options, _ = extension
    words = enumerate_words(grammar.chart.segments, 3)
    original = fstphon.score(grammar, words)
    extended = fstphon.score(grammar, words, **options)
    for column in ("harmony", "background", "residual"):
        assert extended[column] == pytest.approx(original[column], abs=1e-12)

    log_prob_decreases = original["log_prob"] - extended["log_prob"]
    assert np.ptp(log_prob_decreases) < 1e-9
    assert 0 < log_prob_decreases[0] < 0.05


@pytest.mark.parametrize("length", [1, 2, 3])
def test_probabilities_sum_to_one_over_the_extended_chart(extension, length):
    grammar, options, new_segments = extension
    segments = [*grammar.chart.segments, *new_segments]
    assert compute_total_probability(grammar, segments, length, **options) == pytest.approx(1)


def test_extension_requires_its_option_and_does_not_modify_the_grammar_file(extension, tmp_path):
    grammar, options, new_segments = extension
    path = tmp_path / "grammar.json"
    fstphon.save(grammar, path)
    original_bytes = path.read_bytes()
    words = [f"t {segment} k" for segment in new_segments]

    log_probs = fstphon.score(path, words, **options)["log_prob"]
    (evaluation,) = fstphon.evaluate(path, words=words, **options)["models"]
    assert evaluation["nats_per_word"] == pytest.approx(-log_probs.mean())
    assert path.read_bytes() == original_bytes
    with pytest.raises(FstphonError, match=new_segments[0]):
        fstphon.score(path, words)


def test_constraints_apply_to_new_segments_by_their_features():
    constraints = ["*[+coronal,-sonorant][+coronal,-sonorant]", "*[+labial][+labial]", "*#[]_iα_i"]
    grammar = fstphon.fit(HEBREW_FILES[0], NATIVE_CHART, constraints=constraints)
    words = enumerate_words(["t", "m", *FOREIGN_SEGMENTS], 3)
    violations = [
        [
            oracle.count_violations(FULL_CHART, constraint, "default", word.split())
            for constraint in constraints
        ]
        for word in words
    ]
    harmonies = fstphon.score(grammar, words, features=FULL_CHART)["harmony"]
    assert harmonies == pytest.approx(-(violations @ grammar.weights))


@pytest.mark.parametrize("segment", ["θ", "tʃ", "dʒ"])
def test_identity_restriction_generalizes_to_new_segments(native_grammar, segment):
    """Berent et al. 2012, §3.4.1: a doubled consonant is worse at the start of a root than at its end."""

    def compute_mean_log_prob(roots):
        return fstphon.score(native_grammar, roots, features=FULL_CHART)["log_prob"].mean()

    initial_doubling = [f"{segment} {segment} {native}" for native in NATIVE_SEGMENTS]
    final_doubling = [f"{native} {segment} {segment}" for native in NATIVE_SEGMENTS]
    assert compute_mean_log_prob(final_doubling) > compute_mean_log_prob(initial_doubling) + 1


def test_chart_that_contradicts_the_grammar_is_rejected(native_grammar, write):
    chart_path = write("chart.tsv", HEBREW_FILES[1].read_text("utf-8").replace("\np\t+", "\np\t-"))
    with pytest.raises(FstphonError, match="gives 'p' other features"):
        fstphon.score(native_grammar, ["k t v"], features=chart_path)


def test_extra_segments_need_features_if_the_chart_was_not_generated(native_grammar):
    with pytest.raises(FstphonError, match="give features"):
        fstphon.score(native_grammar, ["k t v"], extra_segments="θ")


def test_rare_segments_of_a_large_inventory_remain_scorable():
    # The words are CVCV, and each rare consonant occurs once.
    random = np.random.default_rng(0)
    common_consonants = list("ptkbdgmnszfvlr")
    vowels = list("aiu")
    rare_consonants = [consonant + diacritic for consonant in common_consonants for diacritic in "ʲʷːˤˠ"]
    template = [common_consonants, vowels] * 2
    words = [" ".join(random.choice(choices) for choices in template) for _ in range(1500)]
    words += [f"{consonant} a t i" for consonant in rare_consonants]

    grammar = fstphon.learn(words)
    segments = grammar.chart.segments
    assert len(segments) > HYPERPARAMETERS.large_chart_segment_count
    assert set(segments) == {*common_consonants, *rare_consonants, *vowels}
    backed_off_segments = set(dict(grammar.symbols.backoff_segments))
    assert backed_off_segments
    assert backed_off_segments <= set(rare_consonants)
    assert grammar.lengths == {4: len(set(words))}
    assert compute_total_probability(grammar, segments, 2) == pytest.approx(1)

    def score_in_frame(frame, consonants):
        return fstphon.score(grammar, [frame.format(consonant) for consonant in consonants])["log_prob"]

    # A rare consonant is less probable than any common one, but still belongs in a consonant's position.
    rare_in_onset = score_in_frame("{} u k a", rare_consonants)
    assert rare_in_onset.max() < score_in_frame("{} u k a", common_consonants).min()
    assert (rare_in_onset > score_in_frame("u k {} a", rare_consonants) + 3).all()
