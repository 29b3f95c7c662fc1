"""The forms of one stem are one family, and a family counts as one observation."""

from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest

import fstphon
from fstphon.analysis.sweep.runs import CorpusSplit
from fstphon.learning.cross_validation import make_folds
from fstphon.learning.learner import Learner
from fstphon.model.settings import Settings
from fstphon.phonology import word_families
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import Corpus

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "data" / "cases" / "learning"
CONSONANTS = "ptkbdgmnszflrjʃ"
VOWELS = "aeiou"
SUFFIXES = ("ta", "ni", "ko", "mu", "sel")
PREFIXES = ("ma", "ki", "tu")


def build_corpus(words, segments=None):
    segments = tuple(segments or sorted(set().union(*words)))
    return Corpus.from_words(FeatureChart(segments, ("f",), tuple("+" for _ in segments)), words)


def draw_stems(count, templates=("CVCVCV", "CVCVCVCV"), seed=0):
    rng = np.random.default_rng(seed)
    segments_by_slot = {"C": list(CONSONANTS), "V": list(VOWELS)}
    stems = set()
    while len(stems) < count:
        stems.add("".join(rng.choice(segments_by_slot[slot]) for slot in rng.choice(templates)))
    return sorted(stems)


def inflect_stems(stems, prefixes=("",), suffixes=("",)):
    return [prefix + stem + suffix for stem, prefix, suffix in product(stems, prefixes, suffixes)]


def learn_grammar(words, **options):
    source = words if isinstance(words, Path) else [" ".join(word) for word in words]
    return fstphon.learn(source, residual=False, threads=1, **options)


def get_labels(grammar):
    return {entry.constraint.label for entry in grammar.entries}


@pytest.mark.parametrize(
    ("templates", "prefixes", "suffixes"),
    [
        (("CVCVCV", "CVCVCVCV"), ("",), SUFFIXES),
        (("CVCVCV", "CVCVCVCV"), ("",), ("", "s")),
        (("CVCVCV", "CVCVCVCV"), PREFIXES, ("",)),
        (("CVCVCV", "CVCVCVCV"), PREFIXES, SUFFIXES),
        (("CVC",), ("",), VOWELS),
        (("CVC",), VOWELS, ("",)),
    ],
)
def test_families_are_the_paradigms(templates, prefixes, suffixes):
    stems = draw_stems(300, templates)
    corpus = build_corpus(inflect_stems(stems, prefixes, suffixes))
    ids_by_stem = corpus.family_ids.reshape(len(stems), -1)
    assert (ids_by_stem == ids_by_stem[:, :1]).all(axis=1).mean() > 0.95
    form_count = len(prefixes) * len(suffixes)
    assert corpus.discount_families().overdispersion == pytest.approx(form_count, rel=0.1)


@pytest.mark.parametrize("templates", [("CVCV",), ("CVC",), ("CVCV", "CVCVCV", "CVCCVCVC")])
def test_independent_words_are_singletons(templates):
    assert build_corpus(draw_stems(800, templates)).family_count > 0.97 * 800


@pytest.mark.parametrize("name", ["arabic/roots.txt", "hebrew/roots.txt", "english_onsets/onsets.txt"])
def test_roots_and_onsets_are_singletons(name):
    lines = (ROOT / "corpora" / name).read_text(encoding="utf-8").splitlines()
    corpus = build_corpus([line.split("\t")[0].split() for line in lines])
    assert corpus.family_count > 0.99 * len(corpus)


def test_a_long_shared_affix_is_not_a_stem():
    stems = draw_stems(900)
    words = inflect_stems(stems[::3], prefixes=["intersupra"]) + stems[1::3]
    words += inflect_stems(stems[2::3], suffixes=["alizasion"])
    assert build_corpus(words).family_count > 0.95 * len(words)


def test_compounds_do_not_chain_into_one_family():
    stems = draw_stems(300)
    pairs = np.random.default_rng(0).choice(stems, (1500, 2))
    corpus = build_corpus(sorted({first + second for first, second in pairs}))
    assert np.bincount(corpus.family_ids).max() < 0.05 * len(corpus)


def test_families_do_not_depend_on_the_order_of_words_or_segments():
    rng = np.random.default_rng(0)
    words = sorted(set(inflect_stems(draw_stems(200, ("CVC", "CVCV", "CVCVC")), PREFIXES, SUFFIXES)))
    words = list(rng.choice(words, 1000, replace=False))
    shuffled_words = list(rng.permutation(words))
    ranks = build_corpus(words).rank_families()
    shuffled_ranks = build_corpus(shuffled_words, CONSONANTS[::-1] + VOWELS).rank_families()
    assert dict(zip(words, ranks)) == dict(zip(shuffled_words, shuffled_ranks))


@pytest.mark.parametrize("words", [[], ["a"], ["", "ta", ""], ["a", "t"]])
def test_degenerate_lists_have_singletons(words):
    assert sorted(build_corpus(words, "at").family_ids) == list(range(len(words)))


def test_no_split_divides_a_family():
    corpus = build_corpus(inflect_stems(draw_stems(100, ("CVCVCVCV",)), suffixes=SUFFIXES))
    splits = make_folds(corpus, len(corpus))
    splits.append(CorpusSplit("fold", 1, 5).split_corpus(corpus, corpus))
    splits.append(CorpusSplit("bootstrap").split_corpus(corpus, corpus))
    for parts in splits:
        training_stems, test_stems = ({tuple(w.split()[:8]) for w in part.format_words()} for part in parts)
        assert training_stems and test_stems
        assert training_stems.isdisjoint(test_stems)


def test_inflected_forms_give_the_constraints_of_their_stems():
    grammar = learn_grammar(CASES / "stems_x5.txt")
    assert get_labels(grammar) == get_labels(learn_grammar(CASES / "stems_400_once.txt"))
    assert not grammar.training.found_tiers
    assert not any(fstphon.score(grammar, CASES / "new_stems.txt")["violated"])


def test_gaps_among_a_few_suffixes_are_not_bans():
    """The file has 400 random stems, each with the same 8 endings."""
    grammar = learn_grammar(CASES / "paradigms.txt")
    assert get_labels(grammar) == {"*$[+syllabic]", "*[+onset][+onset]", "*[+coda][+coda]"}
    assert not any(fstphon.score(grammar, CASES / "new_stems.txt")["violated"])


@pytest.mark.parametrize("is_reversed", [False, True])
def test_each_affix_is_one_observation_of_its_edge(is_reversed):
    stems = draw_stems(100, ("CVCVCVCV",))
    words = [stem + suffix for stem in stems for suffix in ("ta", "ni", "ko", "mu")]
    step = -1 if is_reversed else 1
    corpus = build_corpus([word[::step] for word in words]).discount_families_and_affixes()
    assert corpus.words_per_edge[::step] == pytest.approx((1, len(words) / 4))


def test_uninflected_words_are_independent_observations_of_their_edges():
    corpus = build_corpus(draw_stems(300, ("CVCVCV",))).discount_families_and_affixes()
    assert corpus.words_per_edge == pytest.approx((1, 1), rel=0.02)


def test_trie_counts_match_direct_counts():
    words = draw_stems(300, ("V", "CV", "CVC", "CVCV"))
    corpus = build_corpus(words)
    trie = word_families._build_trie(word_families._Strings(corpus.symbols, corpus.lengths))
    prefixes = [word[:end] for word in words for end in range(1, len(word) + 1)]
    assert trie.sizes[trie.node_ids].tolist() == [prefixes.count(prefix) for prefix in prefixes]

    bigrams = [bigram for word in words for bigram in pairwise(["#", *word])]
    contexts = [context for context, _ in bigrams]
    for prefix, node_id in zip(prefixes, trie.node_ids):
        if prefixes.count(prefix) > 1:
            probs = [bigrams.count(pair) / contexts.count(pair[0]) for pair in pairwise(["#", *prefix])]
            assert trie.expected_counts[node_id] == pytest.approx((len(words) - 1) * np.prod(probs))


@pytest.mark.parametrize("affixes", [{"suffixes": VOWELS}, {"prefixes": CONSONANTS[:5]}])
def test_a_true_constraint_survives_inflection(affixes):
    """No stem has a labial before a round vowel."""
    template = "CVCVCVC" if "suffixes" in affixes else "VCVCVCV"
    banned_pairs = inflect_stems("pbmf", suffixes="ou")
    words = inflect_stems(draw_stems(600, (template,)), **affixes)
    words = [word for word in words if not any(pair in word for pair in banned_pairs)]
    scores = fstphon.score(learn_grammar(words), ["t a p u k a t a", "t a p i k a t a", "t a k u k a t a"])
    assert [bool(violated) for violated in scores["violated"]] == [True, False, False]


def test_published_methods_count_every_word():
    words = inflect_stems(draw_stems(100), suffixes=SUFFIXES)
    for method, expected_size in (("gain", 1), ("oe", 1), ("hw", 1), ("simple", 5)):
        learner = Learner(build_corpus(words), Settings(method=method), workers=None)
        assert learner._encoded_search_corpus.overdispersion == pytest.approx(expected_size, rel=0.1)
