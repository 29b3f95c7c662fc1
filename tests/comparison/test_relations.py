"""Tests of exact relations and divergences, against enumeration of all strings."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given

import fstphon
from fstphon.comparison import divergence
from fstphon.phonology.chart import FeatureChart
from tests.support.factories import SMALL_CHART, make_random_grammar, make_random_problem, seeds
from tests.support.paths import GRAMMARS_DIRECTORY, HEBREW_FILES

VOWEL_TIER = "[+syllabic]"


def make_random_grammar_pair(seed):
    """Return two random grammars with one constraint in common, and the oracle for their strings."""
    grammar_a, _, oracle = make_random_problem(seed, segment_count=3, lengths=(1, 3, 4), constraint_count=5)
    grammar_b = make_random_grammar(np.random.default_rng(seed + 1), grammar_a.chart, {}, constraint_count=5)
    grammar_b = replace(
        grammar_b, entries=grammar_b.entries + grammar_a.entries[:1], lengths=grammar_a.lengths
    )
    return grammar_a, grammar_b, oracle


def classify_relation(violations_a, violations_b):
    """Return the relation of a to b, from their violation counts on every string."""
    a_exceeds_b = (violations_a > violations_b).any()
    b_exceeds_a = (violations_b > violations_a).any()
    if a_exceeds_b and b_exceeds_a:
        return "overlapping"
    if a_exceeds_b:
        return "more general"
    if b_exceeds_a:
        return "more specific"
    return "equivalent"


def list_matched_rows(tables):
    return [row for row in tables["constraints"] if row["relation"] != "unmatched"]


def list_verdicts(tables, side, grammar_name):
    """Return the verdict on each constraint of one side, and assert that each is listed exactly once."""
    verdicts = [(row[f"number_{side}"], "shared") for row in tables["shared"]]
    verdicts += [(row["number"], row["found"]) for row in tables[f"only_{side}"]]
    verdicts += [
        (row["number"], "untested") for row in tables.get("untested", ()) if row["grammar"] == grammar_name
    ]
    verdicts.sort()
    assert [number for number, _ in verdicts] == list(range(1, len(verdicts) + 1))
    return [verdict for _, verdict in verdicts]


def assert_relations_match_enumeration(tables, oracle):
    for row in list_matched_rows(tables):
        violations_a = oracle.count_violations(row["constraint_a"], row["tier_a"])
        violations_b = oracle.count_violations(row["constraint_b"], row["tier_b"])
        assert row["relation"] == classify_relation(violations_a, violations_b)

        witness_masks = {"only_a": violations_a > violations_b, "only_b": violations_b > violations_a}
        for column, is_witness in witness_masks.items():
            if is_witness.any():
                witness = tuple(row[column].split())
                assert is_witness[oracle.strings.index(witness)]
                assert len(witness) == oracle.string_lengths[is_witness].min()


def assert_equivalents_match_enumeration(tables, columns_a, columns_b):
    equivalent_rows = [row for row in tables["constraints"] if row["relation"] == "equivalent"]
    actual = {(row["number_a"], row["number_b"]) for row in equivalent_rows}
    expected = set()
    for number_a, violations_a in enumerate(columns_a, 1):
        for number_b, violations_b in enumerate(columns_b, 1):
            if violations_a.any() and (violations_a == violations_b).all():
                expected.add((number_a, number_b))
    assert actual == expected


def assert_verdicts_match_enumeration(verdicts, columns, other_columns):
    violable_others = [other for other in other_columns if other.any()]
    for verdict, violations in zip(verdicts, columns, strict=True):
        assert (verdict == "untested") == (not violations.any())
        has_inclusion = any(
            classify_relation(violations, other) != "overlapping" for other in violable_others
        )
        if violations.any() and has_inclusion:
            assert verdict in ("shared", "yes", "partly")


def assert_divergences_match_enumeration(tables, oracle, log_probs_a, log_probs_b):
    length_probabilities = oracle.length_counts[oracle.string_lengths] / oracle.total_count
    log_ratios = log_probs_a - log_probs_b
    expected_kl = [
        length_probabilities * np.exp(log_probs_a) @ log_ratios,
        length_probabilities * np.exp(log_probs_b) @ -log_ratios,
    ]
    assert tables["divergence"]["kl"] == pytest.approx(expected_kl, abs=1e-9)
    for row in tables.get("words", ()):
        string_index = oracle.strings.index(tuple(row["word"].split()))
        assert row["difference"] == pytest.approx(log_ratios[string_index])


@pytest.mark.slow
@given(seeds)
def test_relations_verdicts_and_divergences_match_enumeration(seed):
    grammar_a, grammar_b, oracle = make_random_grammar_pair(seed)
    matrix_a = oracle.build_violation_matrix(grammar_a.constraints)
    matrix_b = oracle.build_violation_matrix(grammar_b.constraints)

    tables = fstphon.compare(grammar_a, grammar_b)

    assert_relations_match_enumeration(tables, oracle)
    assert_equivalents_match_enumeration(tables, matrix_a.T, matrix_b.T)
    assert_verdicts_match_enumeration(list_verdicts(tables, "a", "grammar 1"), matrix_a.T, matrix_b.T)
    assert_verdicts_match_enumeration(list_verdicts(tables, "b", "grammar 2"), matrix_b.T, matrix_a.T)
    log_probs_a = oracle.compute_log_probs(matrix_a, grammar_a.weights)
    log_probs_b = oracle.compute_log_probs(matrix_b, grammar_b.weights)
    assert_divergences_match_enumeration(tables, oracle, log_probs_a, log_probs_b)


def test_relations_with_syllables_match_the_scores_of_every_string():
    segmental_constraints = ["*[+syllabic]{b}#", "*[+syllabic][-syllabic]_1#", "*#[-syllabic]{t}"]
    syllabic_constraints = ["*[+voice,+coda]", "*[+labial,+coda]", "*{b}", "*[+coda]#", "*[+onset][+onset]"]
    grammar_a = fstphon.fit(["p a t"], SMALL_CHART, constraints=segmental_constraints)
    grammar_b = fstphon.fit(["p a t", "t a b p i", "b a"], SMALL_CHART, constraints=syllabic_constraints)
    strings = list_all_strings(lengths=(2, 3, 5))
    scores_a = fstphon.score(grammar_a, strings, violations=True)
    scores_b = fstphon.score(grammar_b, strings, violations=True)

    rows = list_matched_rows(fstphon.compare(grammar_a, grammar_b))

    for row in rows:
        violations_a = np.array(scores_a[row["constraint_a"]])
        violations_b = np.array(scores_b[row["constraint_b"]])
        assert row["relation"] == classify_relation(violations_a, violations_b)
    assert {row["relation"] for row in rows} > {"equivalent", "more specific"}


def list_all_strings(lengths):
    return [" ".join(word) for length in lengths for word in product(SMALL_CHART.segments, repeat=length)]


def test_tables_2_and_3_of_berent_et_al_differ_in_identity(cli):
    paths = (GRAMMARS_DIRECTORY / "berent_2012_table2.txt", GRAMMARS_DIRECTORY / "berent_2012_table3.txt")

    rows = cli("compare", *paths, "--features", HEBREW_FILES[1], "--lengths", 3).rows

    equivalents = {
        (row["constraint_a"], row["constraint_b"]) for row in rows if row["relation"] == "equivalent"
    }
    constraints_a = {row["constraint_a"] for row in rows} - {""}
    constraints_b = {row["constraint_b"] for row in rows} - {""}
    common_constraints = constraints_a & constraints_b
    assert len(common_constraints) > 15
    assert {(constraint, constraint) for constraint in common_constraints} <= equivalents
    assert ("*[+continuant,+labial]#", "*[][][+continuant,+labial]") in equivalents
    assert "*#[]_iα_i" in constraints_b - {constraint_b for _, constraint_b in equivalents}


def test_a_second_equivalent_of_one_constraint_is_still_listed():
    path = GRAMMARS_DIRECTORY / "berent_2012_table3.txt"

    tables = fstphon.compare(["*[+continuant,+labial]#"], path, features=HEBREW_FILES[1], lengths=3)

    assert len(list_verdicts(tables, "b", path.name)) == 30
    (duplicate_row,) = (row for row in tables["only_b"] if row["relation"] == "equivalent")
    assert duplicate_row["constraint"] == "*[][][+continuant,+labial]"
    assert duplicate_row["found"] == "yes"


def test_constraints_that_no_word_violates_are_untested():
    tables = fstphon.compare(["*[][][][]", "*{p}"], ["*#[]#", "*[][][][]"], features=SMALL_CHART, lengths=3)

    assert len(tables["shared"]) == 0
    assert len(tables["untested"]) == 3
    assert tables["only_a"]["constraint"].tolist() == ["*{p}"]


def format_with_segment_lists(constraint, chart):
    """Return the text of `constraint` with each natural class replaced by a list of its members."""
    if "_i" in constraint.text:
        return "*[]_i@_i[]"  # on roots of three segments, this is *#[]_iα_i
    text = "*"
    for element in constraint.pattern:
        members = chart.decode_mask(element.get_member_mask(chart))
        text += element.metasymbol or "{" + " ".join(members) + "}"
    return text


def test_a_respelled_reordered_copy_under_another_chart_is_equivalent(hebrew):
    chart = hebrew.chart
    featureless_chart = FeatureChart(chart.segments[::-1], ("anything",), ("+",) * len(chart))
    copy = [
        (format_with_segment_lists(entry.constraint, chart), entry.weight)
        for entry in reversed(hebrew.entries)
    ]

    tables = fstphon.compare(hebrew, copy, features=featureless_chart)

    assert tables["constraints"]["relation"].tolist() == ["equivalent"] * 50
    assert tables["divergence"]["kl"] == pytest.approx([0, 0], abs=1e-12)


@pytest.mark.parametrize(
    ("constraint", "parts"),
    [
        (
            ("*[αhigh][-αhigh]", VOWEL_TIER),
            [("*[+high][-high]", VOWEL_TIER), ("*[-high][+high]", VOWEL_TIER)],
        ),
        ("*[]_iα_i", ["*{p}{p}", "*{b}{b}", "*{t}{t}", "*{a}{a}", "*{i}{i}"]),
    ],
)
def test_a_constraint_is_matched_with_the_parts_that_sum_to_it(constraint, parts):
    tables = fstphon.compare([constraint], [*parts, "*#{t}"], features=SMALL_CHART, lengths="2-5")

    (row,) = tables["together"]
    part_labels = [part if isinstance(part, str) else " on ".join(part) for part in parts]
    assert row["parts"].split(" + ") == part_labels
    assert tables["only_a"]["relation"].tolist() == ["equivalent together"]
    assert tables["only_a"]["found"].tolist() == ["yes"]
    assert tables["only_b"]["relation"].tolist() == ["more specific"] * len(parts) + ["unmatched"]

    incomplete_parts = [*parts[1:], parts[1]]
    assert "together" not in fstphon.compare(
        [constraint], incomplete_parts, features=SMALL_CHART, lengths="2-5"
    )


def test_divergence_with_lengths_is_infinite_if_a_length_is_missing():
    one_length = fstphon.fit(["p a"], SMALL_CHART, constraints=["*[+labial]"])
    two_lengths = fstphon.fit(["p a", "t a t"], SMALL_CHART, constraints=["*[+labial]"])

    assert fstphon.compare(one_length, two_lengths)["divergence"]["kl_with_lengths"][1] == np.inf


def test_divergence_includes_the_residual():
    words = ["p a t a", "t i t i", "t a b a", "p a t i", "t a t", "b i p"]
    grammar = fstphon.learn(words, SMALL_CHART, max_constraints=0, residual=True, quiet=True)
    strings = list_all_strings(lengths=(3, 4))
    length_probabilities = np.repeat([2 / 6, 4 / 6], [5**3, 5**4])
    log_p = fstphon.score(grammar, strings)["log_prob_given_length"]
    log_q = fstphon.score(grammar.without_residual, strings)["log_prob_given_length"]
    expected = length_probabilities * np.exp(log_p) @ (log_p - log_q)

    actual = fstphon.compare(grammar, grammar.without_residual)["divergence"]["kl"][0]

    assert expected > 0.1
    assert actual == pytest.approx(expected)


@pytest.mark.slow
def test_divergence_is_sampled_if_the_product_is_too_large(hebrew, hebrew_without_identity, monkeypatch):
    exact = fstphon.compare(hebrew, hebrew_without_identity)["divergence"]
    build_product = divergence.build_product
    monkeypatch.setattr(divergence, "build_product", lambda automata, max_states: build_product(automata, 5))

    tables = fstphon.compare(hebrew, hebrew_without_identity)

    sampled = tables["divergence"]
    assert exact["method"].tolist() == ["exact"] * 2
    assert sampled["method"].tolist() == ["sampled"] * 2
    assert 0 < tables["summary"]["distance_error"][0] < max(sampled["standard_error"])
    for exact_kl, row in zip(exact["kl"], sampled):
        assert abs(row["kl"] - exact_kl) < 3 * row["standard_error"] < exact_kl / 5


def test_preferred_words_are_distinct_and_likelier_than_uniform(hebrew, hebrew_without_identity):
    table = fstphon.compare(hebrew, hebrew_without_identity)["words"]
    rows = [row for row in table if row["difference"] > 0]
    uniform_log_prob = -3 * np.log(len(hebrew.chart))

    assert len({row["word"] for row in rows}) == 10
    assert min(row["log_prob_given_length_a"] for row in rows) > uniform_log_prob
