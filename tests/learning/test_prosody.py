"""Syllable shape, weight and tone: the FSTs and the search against enumeration, and planted languages."""

import random
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import fstphon
from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.learner import Learner
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.settings import Settings
from fstphon.phonology import Corpus, FeatureChart, SyllableRule
from fstphon.wfst.syllable_weight import build_weight_alphabet
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.paths import SHARED_DATA_DIRECTORY, needs_shared_data

# A capital is a stressed vowel, u and U are long, and T is a long consonant. "a i" is a diphthong.
CHART = FeatureChart(
    ("t", "T", "a", "A", "i", "U"),
    ("syllabic", "long", "stress", "high"),
    ("--00", "-+00", "+---", "+-+-", "+--+", "++++"),
)
# One syllable after its onset: a nucleus, and the consonants that no vowel directly follows.
RHYME_REGEX = re.compile("(ai|[aAiU])((?:[tT](?![aAiU]))*)(?=(T[aAiU])?)")
# Each class of syllables, as a regular expression over the letters of `describe_syllables`.
SYLLABLE_CLASSES = {
    "[+nucleus]": "[lhLH]",
    "[+heavy]": "[hH]",
    "[-heavy]": "[lL]",
    "[+stress]": "[LH]",
    "[-stress]": "[lh]",
    "[+stress,-heavy]": "L",
    "[-stress,+heavy]": "h",
    "#": "#",
}


def describe_syllables(word, heavy_codas=True):
    """Return a letter for each syllable: l or h for its weight, in capitals if it is stressed."""
    letters = ""
    for nucleus, coda, long_onset in RHYME_REGEX.findall(word):
        is_heavy = nucleus in ("ai", "U") or (heavy_codas and bool(coda or long_onset))
        letter = "h" if is_heavy else "l"
        letters += letter.upper() if nucleus.isupper() else letter
    return letters


def count_matches(classes, word, heavy_codas=True):
    regex = "".join(SYLLABLE_CLASSES[text] for text in classes)
    return len(re.findall(f"(?={regex})", f"#{describe_syllables(word, heavy_codas)}#"))


def build_symbols(heavy_codas=True):
    return SymbolTable.from_chart(CHART, SyllableRule((("t",), ("T",)), (("a", "i"),), heavy_codas))


def enumerate_words(lengths):
    return ["".join(word) for length in lengths for word in product(CHART.segments, repeat=length)]


@pytest.mark.parametrize("heavy_codas", [True, False])
@pytest.mark.parametrize(
    "classes",
    [
        ["[+heavy]"],
        ["[-heavy]"],
        ["#", "[-heavy]", "#"],
        ["[-stress,+heavy]", "[+nucleus]", "#"],
        ["[+heavy]", "[+stress,-heavy]"],
        ["[-heavy]", "[-heavy]", "[+stress]"],
    ],
    ids="".join,
)
def test_weight_constraints_count_the_enumerated_violations(classes, heavy_codas):
    constraint = parse_constraint("*" + "".join(classes), CHART, parse_tier("[+nucleus]", CHART))
    grammar = Grammar(build_symbols(heavy_codas), (WeightedConstraint(constraint, 1.0),), {3: 1.0})
    words = enumerate_words(range(1, 6))

    scores = grammar.score_words(Corpus.from_words(CHART, words))

    assert (-scores.harmony).tolist() == [count_matches(classes, word, heavy_codas) for word in words]
    lengths = np.array([len(word) for word in words])
    assert np.bincount(lengths, np.exp(scores.log_prob_given_length))[1:] == pytest.approx(1)


@pytest.mark.parametrize("heavy_codas", [True, False])
def test_marking_a_corpus_gives_the_enumerated_weights(heavy_codas):
    symbols = build_symbols(heavy_codas)
    words = enumerate_words(range(1, 5))
    encoded_words = Grammar(symbols, ()).encode_words(Corpus.from_words(CHART, words))

    marked_words = build_weight_alphabet(symbols).mark_weights(encoded_words)

    heavy_counts = marked_words.project_tier(marked_words.chart.feature_value_masks["+heavy"]).lengths
    assert heavy_counts.tolist() == [count_matches(["[+heavy]"], word, heavy_codas) for word in words]


def test_weight_is_read_across_a_tone_segment():
    chart = FeatureChart(("t", "a", "1"), ("syllabic", "tone"), ("-0", "+0", "0+"))
    grammar = fstphon.import_([("*[+heavy]", "default", 1.0)], features=chart)

    assert grammar.score(["t a 1 t", "t a 1 t a", "t a t 1"])["harmony"].tolist() == [-1, 0, -1]


def test_a_saved_grammar_keeps_its_rule_of_weight(tmp_path):
    words = ["t a t", "t aː", "t a t a"]
    grammar = fstphon.fit(words, constraints=["*#[+onset][-heavy]"], heavy_codas=False)
    grammar.save(tmp_path / "grammar.json")

    violations = fstphon.load(tmp_path / "grammar.json").score(words)["violated"]

    assert [bool(cell) for cell in violations] == [True, False, True]


def test_each_seed_is_the_enumerated_best_of_the_unused_seeds():
    """The words have one stress, which is on a heavy syllable if they have one, and no light monosyllable."""
    strings = enumerate_words(range(2, 6))
    words = [
        string
        for string in strings
        if re.fullmatch("(t(ai|[aAiU])t?)+", string) and re.fullmatch("l*Hl*|Ll+", describe_syllables(string))
    ]
    corpus = Corpus.from_words(CHART, words, np.full(len(words), 20.0)).merge_duplicates("tokens")
    settings = Settings(min_gain=0.5, find_tiers=False, residual=False, max_constraints=8)
    with open_worker_pool() as workers:
        learner = Learner(corpus, settings, workers, syllable_rule=build_symbols().syllable_rule)
        learner.prepare_search()
        grammars = list(learner.learn_grammars(8))
    seeds = learner._inducer._seeds
    all_strings = Corpus.from_words(CHART, strings)
    seed_grammar = Grammar(learner.symbols, tuple(WeightedConstraint(seed.constraint) for seed in seeds))
    seed_violations = seed_grammar.count_violations(all_strings).T.astype(float)
    length_proportions = corpus.length_counts[all_strings.lengths] / corpus.counts.sum()
    trial_weights = np.linspace(0, 10, 5001)

    seed_step_count = 0
    for grammar, step in zip(grammars, grammars[-1].history):
        grammar = replace(grammar, background=grammars[0].background)
        probabilities = np.exp(grammar.score_words(all_strings).log_prob_given_length) * length_proportions
        used_constraints = [earlier_step.constraint for earlier_step in grammar.history]
        scores = {None: 0.0}
        for seed, violations in zip(seeds, seed_violations):
            masses = np.bincount(violations.astype(int), probabilities)
            log_means = np.log(np.exp(-np.outer(trial_weights, np.arange(len(masses)))) @ masses)
            gains = -trial_weights * seed.observed - corpus.counts.sum() * log_means - trial_weights**2 / 2
            is_true = seed.observed < seed.max_oe_ratio * corpus.counts.sum() * (probabilities @ violations)
            if is_true and gains.max() > 0.5 and seed.constraint not in used_constraints:
                scores[seed.constraint] = gains.max() * seed.discount

        if max(scores.values()) == 0:
            break
        assert scores[step.constraint] == pytest.approx(max(scores.values()), rel=1e-5)
        seed_step_count += 1

    assert seed_step_count >= 4
    assert any("heavy" in seed.constraint.text for seed in seeds)
    assert all(seed.observed <= HYPERPARAMETERS.max_ban_exception_rate * 20 * len(words) for seed in seeds)


def draw_syllable(rng, long_rate=0.2, coda_rate=0.25):
    """Return [onset, vowel, coda]. A syllable has a long vowel, a coda or neither."""
    kind = rng.choices(["long", "closed", "light"], [long_rate, coda_rate, 1 - long_rate - coda_rate])[0]
    vowel = rng.choice("aeiou") + ("ː" if kind == "long" else "")
    return [rng.choice("ptkmnslr"), vowel, rng.choice("ptkmnslr") if kind == "closed" else ""]


def is_heavy(syllable):
    _, vowel, coda = syllable
    return "ː" in vowel or bool(coda)


def format_word(syllables, stress_index=None):
    segments = []
    for index, (onset, vowel, coda) in enumerate(syllables):
        segments += [onset, "ˈ" + vowel if index == stress_index else vowel, coda]
    return " ".join(filter(None, segments))


def learn_labels(words, **options):
    grammar = fstphon.learn(words, residual=False, quiet=True, **options)
    return grammar, [constraint.label for constraint in grammar.constraints]


def test_strict_cv_is_learned_as_onset_and_no_coda():
    rng = random.Random(0)
    words = [format_word([draw_syllable(rng, 0, 0) for _ in range(rng.randint(1, 4))]) for _ in range(2000)]

    grammar, labels = learn_labels(words)

    assert {"*$[+syllabic]", "*[+coda]"} <= set(labels)
    assert len(labels) <= 4
    assert all(grammar.score(["p t k s m", "p t k a t a", "t a a", "a t a", "t a t"])["violated"])


def test_a_minimal_word_of_two_moras_is_learned():
    rng = random.Random(0)
    shapes = [[draw_syllable(rng) for _ in range(rng.randint(1, 3))] for _ in range(2000)]
    words = [format_word(shape) for shape in shapes if len(shape) > 1 or is_heavy(shape[0])]

    grammar, labels = learn_labels(words)

    assert "*#[-heavy]# on [+syllabic]" in labels
    assert len(labels) <= 7
    assert [bool(cell) for cell in grammar.score(["t a", "t aː", "t a n", "t a t a"])["violated"]] == [
        True,
        False,
        False,
        False,
    ]


def test_latin_stress_is_learned_well_enough_for_harmony_to_place_it():
    rng = random.Random(0)

    def draw_word():
        syllables = [draw_syllable(rng) for _ in range(rng.choice([2, 2, 3, 3, 3, 4, 4, 5, 6]))]
        is_penultimate = len(syllables) == 2 or is_heavy(syllables[-2])
        return syllables, len(syllables) - (2 if is_penultimate else 3)

    grammar, labels = learn_labels([format_word(*draw_word()) for _ in range(3000)])

    correct_count = 0
    for _ in range(200):
        syllables, stress_index = draw_word()
        harmony = grammar.score([format_word(syllables, index) for index in range(len(syllables))])["harmony"]
        correct_count += np.flatnonzero(harmony == harmony.max()).tolist() == [stress_index]
    assert correct_count >= 0.98 * 200
    assert len(labels) <= 10


def test_a_tendency_of_heavy_syllables_to_be_stressed_is_learned():
    rng = random.Random(0)
    words = []
    for _ in range(2000):
        syllables = [draw_syllable(rng) for _ in range(3)]
        attractions = [8 if is_heavy(syllable) else 1 for syllable in syllables]
        words.append(format_word(syllables, rng.choices(range(3), [value**2 for value in attractions])[0]))

    _, labels = learn_labels(words)

    assert "*[-stress,+heavy]" in labels


def test_stress_that_ignores_weight_gives_no_constraint_on_weight():
    rng = random.Random(0)
    shapes = [[draw_syllable(rng) for _ in range(rng.randint(1, 4))] for _ in range(2000)]

    _, labels = learn_labels([format_word(shape, rng.randrange(len(shape))) for shape in shapes])

    assert [label for label in labels if "heavy" in label] == []


def test_checked_syllables_with_only_level_tones_are_learned():
    rng = random.Random(0)
    level_tones = ["˥", "˧", "˩"]
    contour_tones = ["˧˥", "˥˩"]

    def draw_word(coda, tones):
        return rng.choice("ptkmnsl") + rng.choice("aeiou") + coda + rng.choice(tones)

    codas = rng.choices(["", "m", "n", "p", "t", "k"], k=1500)
    words = [draw_word(coda, level_tones + (contour_tones if coda in "mn" else [])) for coda in codas]

    grammar, labels = learn_labels(words)

    violations = grammar.score(["tak˧˥", "sip˥˩", "tan˧˥", "tak˥", "ta˥˩"])["violated"]
    assert [bool(cell) for cell in violations] == [True, True, False, False, False]
    assert len(labels) <= 8


@needs_shared_data
@pytest.mark.slow
def test_wargamay_has_its_minimal_word():
    directory = SHARED_DATA_DIRECTORY / "wargamay"

    _, labels = learn_labels(directory / "train.txt", features=directory / "features.tsv")

    assert "*#[-long]# on [+syllabic]" in labels
