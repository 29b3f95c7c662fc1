"""Tests that each sentence, read by an independent parser, excludes the words that its constraint does."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

import fstphon
from fstphon.constraints.constraint import BAN, TENDENCY
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core.errors import FstphonError
from fstphon.description.describer import ConstraintDescriber
from fstphon.description.topics import TOPICS
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.ipa.chart_builder import build_ipa_chart
from fstphon.phonology.syllables import SyllableRule
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.paths import GRAMMARS_DIRECTORY
from tests.support.sentence_reader import Language, read_sentence
from tests.support.structure_oracle import build_corpus, insert_boundaries

MAX_ENUMERATED_WORDS = 5000
RANDOM_WORD_COUNT = 1500


class Fixture:
    """A chart with its words: all the shortest ones, and random longer ones."""

    def __init__(self, symbols, vowels=None):
        self.symbols = symbols
        segments = symbols.chart.segments
        rng = np.random.default_rng(0)
        lengths = [length for length in range(1, 7) if len(segments) ** length <= MAX_ENUMERATED_WORDS]
        words = [word for length in lengths for word in product(segments, repeat=length)]
        words += [rng.choice(segments, rng.integers(3, 7)) for _ in range(RANDOM_WORD_COUNT)]
        marks = ["", "", "+"] if symbols.has_morphemes else [""]
        self.words = [insert_boundaries(word, rng.choice(marks, len(word))) for word in words]
        self.corpus = build_corpus(symbols.chart, self.words)
        self.language = Language(segments, symbols.syllable_rule, vowels)
        self.encoded_words = [self.language.encode_word(word) for word in self.words]
        sounds = self.language.sounds
        vowels = {segment for segment in segments if "vowel" in sounds[segment].terms}
        self.has_vowel = np.array([not vowels.isdisjoint(word) for word in self.words])
        self.describer = ConstraintDescriber(Grammar(symbols, ()))

    def find_counterexample(self, sentence, constraint):
        """Return a word on which `sentence` and `constraint` disagree, or None."""
        grammar = Grammar(self.symbols, (WeightedConstraint(constraint),))
        is_violation = grammar.count_violations(self.corpus)[:, 0] > 0
        is_excluded = read_sentence(sentence, self.language)
        is_wrong = np.array([is_excluded(word) for word in self.encoded_words]) != is_violation
        if "yllable ends in" in sentence or "yllables tend not to end in" in sentence:
            is_wrong &= self.has_vowel  # A word with no vowel has no syllable.
        return self.words[is_wrong.argmax()] if is_wrong.any() else None

    def assert_true_description(self, entry):
        sentence, topic = self.describer.describe_constraint(entry)
        assert topic in TOPICS
        assert not set(sentence) & set("[]{}()*#+_α$"), sentence
        assert self.find_counterexample(sentence, entry.constraint) is None, (
            entry.constraint.label,
            sentence,
        )

    def parse_label(self, label):
        text, _, tier = label.partition(" on ")
        return parse_constraint(text, self.symbols.chart, parse_tier(tier, self.symbols.chart))


# For each inventory, its segments and its onsets and diphthongs, or None if it has no syllables.
INVENTORIES = {
    "ipa": ("p b t k s z tʃ m n l j h a i u e o", "p,b,t,k,s,z,tʃ,m,l,j,h,p l,s t,k j"),
    "aspirates": ("p pʰ k kʰ t s h m r w a i u", None),
    "arpabet": ("P D S N L W AA0 AA1 AA2 IH0 IH1 IH2 IY0 IY1 IY2 UW0 UW1", "P,D,S,N,L,W,P L"),
    "stress": ("t m a ˈa aː ˈaː i ˈi u ˈu", "t,m,a i,ˈa i"),
    "tones on vowels": ("p n a a⁵⁵ a¹¹ a³⁵ a²⁴ i i⁵⁵ i¹¹ i³⁵ i²⁴", "p,n"),
    "tone segments": ("t n a i ˥ ˩ ˧˥", None),
}
# In the orthography, y is a glide and ch an affricate.
USER_CHARTS = {
    "unknown features": FeatureChart(tuple("abcde"), ("f", "g", "h"), ("++0", "+-+", "-+-", "--0", "+--")),
    "orthography": FeatureChart(
        ("a", "i", "y", "ch", "j", "t", "x"),
        ("syllabic", "voice", "f"),
        ("++-", "+++", "-++", "--+", "-+-", "---", "--0"),
    ),
}
FIXTURE_NAMES = [*INVENTORIES, *USER_CHARTS]


@cache
def get_fixture(name):
    if name in USER_CHARTS:
        chart = USER_CHARTS[name]
        return Fixture(SymbolTable.from_chart(chart, has_morphemes=True), chart.decode_mask(chart.vowel_mask))
    segments, sequences = INVENTORIES[name]
    chart = replace(build_ipa_chart(segments.split()), is_generated=True)
    rule = sequences and SyllableRule.from_sequences(sequences.split(","), chart)
    return Fixture(SymbolTable.from_chart(chart, rule, has_morphemes=True))


def make_random_class(rng, symbols, allow_roles=True):
    chart = symbols.chart
    if rng.random() < 0.2:
        return "{" + " ".join(rng.choice(chart.segments, rng.integers(1, 7))) + "}"
    values = list(
        rng.choice(list(chart.feature_value_masks), rng.choice(3, p=[0.1, 0.6, 0.3]), replace=False)
    )
    if allow_roles and symbols.syllable_rule and rng.random() < 0.3:
        values.append(rng.choice(["+onset", "+coda", "+onset", "+coda", "+heavy", "-heavy", "+nucleus"]))
    return f"[{'^' if values and rng.random() < 0.15 else ''}{','.join(values)}]"


def make_random_label(rng, symbols):
    """Return the notation of a random constraint, which may be invalid."""
    parts = [
        make_random_class(rng, symbols) for _ in range(rng.choice([1, 2, 3, 4], p=[0.15, 0.5, 0.3, 0.05]))
    ]
    first, last = sorted(rng.choice(len(parts), 2, replace=len(parts) == 1))
    kind = rng.choice(["plain", "repeated", "variable", "coindex", "group", "juncture", "domain"])
    domain = ""
    if kind == "repeated":
        parts = [parts[0]] * len(parts)
    elif kind == "variable":
        feature = rng.choice(symbols.chart.features)
        parts[last] = parts[rng.choice([first, last])]
        for index, sign in ((first, ""), (last, rng.choice(["", "-"]))):
            parts[index] = parts[index].replace("]", f",{sign}α{feature}]").replace("[,", "[")
    elif kind == "coindex":
        parts[last] = rng.choice(["α_i", parts[first] + "_j", parts[last] + "_j", parts[last] + "_i"])
        parts[first] += "_i"
    elif kind == "group":
        template = rng.choice(
            ["(A)", "A_0", "A_2", "(AB)_1", "{A | B}", "{A | BA}", "(AB)", "...A", "{A | (B)A}"]
        )
        other = make_random_class(rng, symbols)
        parts[last] = template.translate({ord("A"): parts[last], ord("B"): other})
    elif kind == "juncture":
        parts.insert(rng.integers(len(parts) + 1), rng.choice(["$", "$", "+", "."]))
    elif kind == "domain":
        domain = rng.choice([" within morphemes", " across morphemes"])

    text = "".join([rng.choice(["", "", "", "#"]), *parts, rng.choice(["", "", "", "#"])])
    tier = rng.choice(["", "", "", "[+syllabic]", make_random_class(rng, symbols), parts[0]])
    return f"*{'##' if tier and rng.random() < 0.1 else text}{domain} on {tier}"


def check_random_constraints(name, constraint_count, seed):
    fixture = get_fixture(name)
    rng = np.random.default_rng(seed)
    checked_count = 0
    while checked_count < constraint_count:
        try:
            constraint = fixture.parse_label(make_random_label(rng, fixture.symbols))
        except FstphonError:
            continue
        if fixture.symbols.supports_constraints([constraint]):
            constraint_type, observed = [(BAN, 0), (BAN, 1), (TENDENCY, 1)][checked_count % 3]
            fixture.assert_true_description(WeightedConstraint(constraint, 1, observed, type=constraint_type))
            checked_count += 1


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_sentences_of_random_constraints_are_true(name):
    check_random_constraints(name, constraint_count=30, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_sentences_of_many_random_constraints_are_true(name):
    check_random_constraints(name, constraint_count=250, seed=1)


@pytest.mark.parametrize(
    "label",
    [
        "*OCP-Place(labial,coronal)",
        "*OCP-Place(coronal; agree=sonorant) on [-syllabic]",
        "*OCP-Place(labial,dorsal; exempt=voice; nonadjacent)",
        "*OCP-Place(labial,coronal; similarity)",
        "*OCP-Place(labial) - OCP-Place(labial; agree=sonorant)",
        "*[]_i[]_jα_iα_j",
        "*[+labial]_i...α_i",
        "*[+coda]_i([+syllabic])α_i",
        "*[-syllabic]_i([+nasal]_j)[+syllabic]α_i",
        "*[αback,βhigh][-αback,βhigh] on [+syllabic]",
        "*[αback][-αback] on {a o u i}",
        "*[+nasal]{# | [-voice]}",
        "*[+coda]+$[+nasal]",
    ],
)
def test_sentences_of_handwritten_constraints_are_true(label):
    fixture = get_fixture("ipa")
    fixture.assert_true_description(WeightedConstraint(fixture.parse_label(label), type=BAN))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["english_words", "english_onsets", "made_up_harmony"])
def test_sentences_of_learned_constraints_are_true(name):
    # Without a background no segment is rare, so the sentences must be exact.
    grammar = replace(fstphon.load(GRAMMARS_DIRECTORY / f"{name}.json"), background=Background())
    fixture = Fixture(grammar.symbols)
    for entry in grammar.entries:
        fixture.assert_true_description(replace(entry, weight=1))


@pytest.mark.parametrize(
    ("label", "old", "new"),
    [
        ("*#[-sonorant,-continuant,-delayed_release][+nasal]", "begins with", "ends in"),
        ("*#[-sonorant,-continuant,-delayed_release][+nasal]", "a stop", "an obstruent"),
        ("*[-sonorant,αvoice][-sonorant,-αvoice]", "agree", "differ"),
        ("*[+nasal][+strident,+coda]", "coda", "word"),
        ("*[+strident][+strident] on [-syllabic]", ", ignoring vowels", ""),
        ("*[+labial]_i[+labial]_j", "different ", ""),
        ("*[+nasal][+nasal] within morphemes", " within a morpheme", ""),
    ],
)
def test_a_mutated_sentence_is_detected(label, old, new):
    fixture = get_fixture("ipa")
    constraint = fixture.parse_label(label)
    sentence = fixture.describer.describe_constraint(WeightedConstraint(constraint, type=BAN)).sentence
    assert fixture.find_counterexample(sentence, constraint) is None
    assert fixture.find_counterexample(sentence.replace(old, new), constraint) is not None
