"""Regular patterns, syllables and morphemes, against Python's `re` and against enumeration.

Each random constraint is generated both in our notation and as a regular expression. The expression matches
an encoding of the word that has one character for each symbol and for each juncture.
"""

import re
from collections.abc import Callable
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import pynini
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import fstphon
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.core import limits
from fstphon.core.errors import FstphonError, LimitError
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology.corpus import SYLLABLE_BOUNDARY
from fstphon.phonology.syllables import SyllableRule
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.syllabifier import decode_symbols, encode_symbols
from fstphon.wfst.symbol_table import SymbolTable
from tests.support import oracle
from tests.support.factories import SMALL_CHART, add_random_background, seeds
from tests.support.structure_oracle import (
    CHART,
    StructuredEnumeratedModel,
    annotate_segments,
    build_corpus,
    get_matching_symbols,
    insert_morpheme_boundaries,
    make_random_syllable_rule,
    syllabify_segments,
)

CLASSES = ["[]", "[+f]", "[-f]", "[+g]", "[+syllabic]", "[-syllabic]", "{p a}", "[^+g]", "[αg]", "[-αg]"]
ROLE_CLASSES = ["[+onset]", "[+f,+coda]", "[^+coda]"]
PART_PROBABILITIES = {
    "element": 0.6,
    "ellipsis": 0.08,
    "optional": 0.1,
    "alternatives": 0.1,
    "_0": 0.05,
    "_1": 0.05,
    "_2": 0.02,
}
REPETITION_QUANTIFIERS = {"_0": "*", "_1": "+", "_2": "{2,}"}

SYMBOL_CHARACTERS = {
    symbol: chr(0x100 + i) for i, symbol in enumerate(sorted(get_matching_symbols(CHART, ".")))
}
WORD_BOUNDARY_CHARACTER = SYMBOL_CHARACTERS["#", ""]
# The key is whether a syllable begins and whether a morpheme begins.
JUNCTURE_CHARACTERS = {(False, False): "", (False, True): "+", (True, False): "$", (True, True): "&"}
ANY_JUNCTURES = "[+$&]*"
SPANS_MORPHEME_BOUNDARY = re.compile("[^+$&].*[+&].*[^+$&]")


class PatternPair(NamedTuple):
    """A pattern in our notation, and a function from a binding of α, i and j to the equivalent regex."""

    text: str
    build_regex: Callable[[dict], str]


class RegexOracle(NamedTuple):
    """A constraint as a regular expression, with its tier and domain."""

    regex: re.Pattern
    tier: str
    domain: str

    def count_violations(self, word, onsets):
        """Return the number of positions in the encoded word at which a match ends."""
        text = encode_word(word, self.tier, onsets)

        def is_match(start, end):
            if self.domain:
                spans_boundary = bool(SPANS_MORPHEME_BOUNDARY.search(text[start:end]))
                if spans_boundary != (self.domain == "across morphemes"):
                    return False
            return self.regex.fullmatch(text, start, end)

        return sum(any(is_match(start, end) for start in range(end)) for end in range(1, len(text) + 1))


def encode_word(word, tier, onsets):
    """Return the characters of the symbols on `tier`, with junctures and word boundaries."""
    tier_symbols = get_matching_symbols(CHART, tier)
    text = WORD_BOUNDARY_CHARACTER
    syllable_index = -1
    morpheme_index = 0
    for item in annotate_segments(word, CHART, onsets):
        text += JUNCTURE_CHARACTERS[
            item.syllable_index > syllable_index, item.morpheme_index > morpheme_index
        ]
        if item.symbol in tier_symbols:
            text += SYMBOL_CHARACTERS[item.symbol]
        syllable_index = item.syllable_index
        morpheme_index = item.morpheme_index
    return text + "$" + WORD_BOUNDARY_CHARACTER


def make_element(text):
    def build_regex(binding):
        if text in ("+", "$"):
            return f"{ANY_JUNCTURES}[{text}&]"

        class_text, _, coindex = text.partition("_")
        opposite_sign = "+" if binding["α"] == "-" else "-"
        class_text = class_text.replace("-α", opposite_sign).replace("α", binding["α"])
        characters = "".join(
            SYMBOL_CHARACTERS[segment, role]
            for segment, role in get_matching_symbols(CHART, class_text)
            if not coindex or segment == binding[coindex]
        )
        return f"{ANY_JUNCTURES}[{characters}]" if characters else "(?!)"

    return PatternPair(text, build_regex)


def concatenate_patterns(parts):
    text = " ".join(part.text for part in parts)
    return PatternPair(text, lambda binding: "".join(part.build_regex(binding) for part in parts))


def make_group(text, alternatives, quantifier=""):
    def build_regex(binding):
        body = "|".join(alternative.build_regex(binding) for alternative in alternatives)
        return f"(?:{body}){quantifier}"

    return PatternPair(text, build_regex)


def make_random_part(rng, element_texts, depth):
    kind = rng.choice(list(PART_PROBABILITIES), p=list(PART_PROBABILITIES.values()))
    if kind == "element" or depth == 0:
        return make_element(str(rng.choice(element_texts)))
    if kind == "ellipsis":
        return make_group("…", [make_element("[]")], "*")

    first = make_random_pattern(rng, element_texts, depth - 1)
    second = make_random_pattern(rng, element_texts, depth - 1)
    if kind == "alternatives":
        return make_group(f"{{{first.text} | {second.text}}}", [first, second])
    if kind == "optional":
        return make_group(f"({first.text})", [first], "?")
    # The extra element ensures that each repetition consumes a segment.
    body = concatenate_patterns([first, make_element("[]")])
    return make_group(f"({body.text}){kind}", [body], REPETITION_QUANTIFIERS[kind])


def make_random_pattern(rng, element_texts, depth=2):
    """Return a `PatternPair` of one to three parts, with groups nested up to `depth`."""
    while True:
        part_count = rng.integers(1, 4)
        pattern = concatenate_patterns(
            [make_random_part(rng, element_texts, depth) for _ in range(part_count)]
        )
        # Our notation reads an adjacent + and $ as a single juncture, and the regex does not.
        if not re.search(r"\+ \$|\$ \+", pattern.text):
            return pattern


def is_within_state_limit(constraint):
    """Return whether `constraint` compiles under a reduced state limit, which keeps the tests fast."""
    symbols = SymbolTable.from_chart(CHART, SyllableRule(()), has_morphemes=True)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(limits, "MAX_CONSTRAINT_STATES", 3000)
        try:
            compile_constraint(constraint, symbols)
        except LimitError:
            return False
    return True


def make_random_constraint(rng):
    """Return a constraint and its `RegexOracle`."""
    domain = rng.choice(["", "within morphemes", "across morphemes"], p=[0.6, 0.2, 0.2])
    element_texts = [*CLASSES, *ROLE_CLASSES, "$", "[-syllabic]_i", "[]_j"]
    if not domain:
        element_texts.append("+")
    body = make_random_pattern(rng, element_texts)
    tier = rng.choice(["default", "[-f]", "[+coda]"], p=[0.6, 0.3, 0.1])

    parts = [make_element(rng.choice(["#", "[]_i", "[-f]"])), body]
    last_text = rng.choice(["", "", "#", "$"])
    would_merge_junctures = last_text == "$" and body.text.endswith("+")
    if last_text and not would_merge_junctures:
        parts.append(make_element(last_text))
    pattern = concatenate_patterns(parts)

    constraint = parse_constraint(f"*{pattern.text} {domain}", CHART, parse_tier(tier, CHART))
    if not is_within_state_limit(constraint):
        return make_random_constraint(rng)

    bindings = [
        {"α": sign, "i": i, "j": j} for sign, (i, j) in product("+-", permutations(CHART.segments, 2))
    ]
    regexes = {f"(?:{pattern.build_regex(binding)})" for binding in bindings}
    return constraint, RegexOracle(re.compile("|".join(regexes)), tier, domain)


@pytest.mark.slow
@given(seeds)
@settings(max_examples=150)
def test_violations_equal_regex_matches(seed):
    rng = np.random.default_rng(seed)
    rule = make_random_syllable_rule(rng)
    constraint, regex_oracle = make_random_constraint(rng)
    assert parse_constraint(constraint.text, CHART, constraint.tier).terms == constraint.terms

    strings = [tuple(rng.choice(CHART.segments, rng.integers(1, 8)).tolist()) for _ in range(25)]
    words = list(insert_morpheme_boundaries(rng, dict.fromkeys(strings, 1)))
    symbols = SymbolTable.from_chart(CHART, rule, has_morphemes=True)
    grammar = Grammar(symbols, (WeightedConstraint(constraint),))

    actual = grammar.count_violations(build_corpus(CHART, words))[:, 0].tolist()
    expected = [regex_oracle.count_violations(word, rule.onsets) for word in words]
    assert actual == expected, constraint.label


def compute_table_score(table, annotated_word):
    """Return the score of a word under one of the background's weight tables, by direct lookup."""
    if table.name == "joins":
        boundary_count = annotated_word[-1].morpheme_index
        return table.weights[0, 0] * boundary_count
    if table.name == "segments":
        return sum(table.weights[0, CHART.segment_index[item.segment]] for item in annotated_word)

    names = [f"{item.segment}/{item.role}" if item.role else item.segment for item in annotated_word]
    symbol_ids = [table.alphabet.segment_index[name] for name in names]
    return oracle.sum_ngram_weights(table.weights, table.order, symbol_ids, boundary_id=len(table.alphabet))


def compute_path_weight(fst, word):
    """Return the total weight that a pynini acceptor assigns to `word`."""
    word_acceptor = pynini.accep(" ".join(word), token_type=fst.input_symbols(), arc_type="log64")
    path = pynini.compose(word_acceptor, fst)
    return float(pynini.shortestdistance(path, reverse=True, delta=1e-12)[path.start()])


@given(seeds, st.sampled_from(["none", "segments", "bigrams", "trigrams"]), st.booleans())
@settings(max_examples=16)
def test_probabilities_equal_enumeration_and_sum_to_one(seed, background_kind, has_morphemes):
    rng = np.random.default_rng(seed)
    rule = make_random_syllable_rule(rng)
    constraints, regex_oracles = zip(make_random_constraint(rng), make_random_constraint(rng))
    reference = StructuredEnumeratedModel(CHART, {("p",): 1, ("p", "a", "l"): 1}, rule.onsets, has_morphemes)
    strings = build_corpus(CHART, reference.strings)
    entries = tuple(WeightedConstraint(constraint, rng.uniform(0, 2)) for constraint in constraints)
    grammar = Grammar(SymbolTable.from_chart(CHART, rule, has_morphemes), entries, {1: 1.0, 3: 1.0})
    grammar = add_random_background(grammar, strings, background_kind, seed)

    expected_scores = np.zeros(len(reference.strings))
    for regex_oracle, weight in zip(regex_oracles, grammar.weights):
        violations = [regex_oracle.count_violations(string, rule.onsets) for string in reference.strings]
        expected_scores -= weight * np.array(violations)
    for table in grammar.weight_tables:
        expected_scores += [compute_table_score(table, word) for word in reference.annotated_strings]
    expected_log_probs = expected_scores - reference.compute_log_z(expected_scores)[reference.string_lengths]

    log_probs = grammar.score_words(strings).log_prob_given_length
    assert_allclose(log_probs, expected_log_probs, atol=1e-9, rtol=0)
    assert logsumexp(log_probs[reference.string_lengths == 3]) == pytest.approx(0, abs=1e-9)

    index = rng.integers(len(reference.strings))
    exported_cost = compute_path_weight(fstphon.export(grammar, "fst"), reference.strings[index])
    assert exported_cost == pytest.approx(-expected_scores[index], abs=1e-7)


@pytest.mark.slow
@given(seeds)
@settings(max_examples=15)
def test_each_word_has_exactly_its_maximal_onset_parse(seed):
    rule = make_random_syllable_rule(np.random.default_rng(seed))
    symbols = SymbolTable.from_chart(CHART, rule)
    words = [word for length in range(1, 7) for word in product("pbla", repeat=length)]
    expected_roles = []
    expected_boundaries = []
    for word in words:
        roles, syllable_indices = syllabify_segments(word, "ai", rule.onsets)
        expected_roles += roles
        expected_boundaries.extend(np.diff(syllable_indices, prepend=0))

    encoded_words = encode_symbols(build_corpus(CHART, words), symbols)
    decoded_words = decode_symbols(encoded_words, symbols)
    assert symbols.roles[encoded_words.symbols].tolist() == expected_roles
    assert_array_equal(decoded_words.get_boundary_mask(SYLLABLE_BOUNDARY), expected_boundaries)

    # With no constraints, Z counts the parses, and there is one for each string.
    expected_log_z = np.arange(10) * np.log(len(CHART))
    assert_allclose(Grammar(symbols, ()).compute_log_z(9), expected_log_z, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "word", "violation_count"),
    [
        ("*[+labial]...[+labial]", "p a p a b", 2),
        ("*{a}[-syllabic]₀{i}", "a i a p t i", 2),
        ("*{a}[-syllabic]*{i}", "a p t a", 0),
        ("*{a}[-syllabic]_2{i}", "a p i a p t i", 1),
        ("*#([-syllabic]){a}", "p a t a", 1),
        ("*[+voice]{[-voice], #}", "b t a b", 2),
        ("*{p}. . .{t}", "p a a t", 0),
        ("*[-syllabic]_i...α_i", "p t p t p", 3),
    ],
)
def test_a_pattern_is_violated_once_at_each_position_where_a_match_ends(text, word, violation_count):
    grammar = fstphon.import_([(text, 1)], features=SMALL_CHART)
    assert fstphon.score(grammar, [word])["harmony"][0] == -violation_count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*...", "every part is optional"),
        ("*([+voice] | [-voice])", "alternatives go in braces"),
        ("*{[+voice]}", "another alternative"),
        ("*[+voice](#)[-voice]", "first or the last"),
        ("*[-coda]", r"write \[\^\+coda]"),
        ("*[]+[] within morphemes", "says where its"),
        ("*([+voice]", r"expected \)"),
    ],
)
def test_an_invalid_pattern_raises_a_specific_error(text, message):
    with pytest.raises(FstphonError, match=message):
        parse_constraint(text, SMALL_CHART)


def test_a_pattern_with_groups_over_the_state_limit_is_rejected():
    constraint = parse_constraint("*{p}" + "([])" * 3 + "[]" * 20 + "{t}", SMALL_CHART)
    with pytest.raises(LimitError, match="limit of 100,000 states"):
        compile_constraint(constraint, SymbolTable.from_chart(SMALL_CHART))


@pytest.mark.parametrize(
    "text", ["*{p}...{t}", "*([+voice])[+high]", "*[+coda]", "*[+voice]$", "*[]+[]", "*[][] within morphemes"]
)
@pytest.mark.parametrize("layout", ["ucla", "maxent"])
def test_export_to_a_java_layout_rejects_unsupported_notation(text, layout):
    grammar = fstphon.import_([(text, 1)], features=SMALL_CHART)
    with pytest.raises(FstphonError, match="layout cannot express"):
        fstphon.export(grammar, layout)
