"""Tests of joint coverage: the statistic, its probes, and planted matches and differences."""

from itertools import product

import numpy as np
import pytest

import fstphon
from fstphon.comparison.coverage import COVERAGE_PSEUDOCOUNT, CoverageTable
from fstphon.comparison.edit_probes import generate_edit_probes
from fstphon.comparison.grammar_pair import MIN_FOUND_COVERAGE, MIN_PARTIAL_COVERAGE
from fstphon.phonology import MORPHEME_BOUNDARY, Corpus
from tests.support.factories import SMALL_CHART

PROBE_COUNT = 30_000
SINGLE_GROUP = [np.arange(PROBE_COUNT)]
CONSONANTS = "p t k b d ɡ s z m n l r"
VOWELS = "a e i o u"
VOWEL_TIER = "[+syllabic]"
INITIAL_CLUSTER = "*#[-syllabic][-syllabic]"
# Each also applies inside words, so it neither includes INITIAL_CLUSTER nor is included in it.
CLUSTER_PARTS = [
    "*[+onset,-sonorant][-sonorant]",
    "*[+onset,-sonorant][-syllabic,+sonorant]",
    "*[-syllabic,+sonorant][-sonorant]",
    "*[-syllabic,+sonorant][-syllabic,+sonorant]",
]
UNRELATED_CONSTRAINTS = ["*[+syllabic][+syllabic]", "*[+nasal]#", "*{i}{k}"]


def fit_language(constraints, consonants=CONSONANTS):
    """Fit `constraints` to random words with no initial clusters, under a generated chart."""
    rng = np.random.default_rng(0)
    segments_by_slot = {"C": consonants.split(), "V": VOWELS.split()}
    templates = rng.choice(["CVC", "CVCV", "CVCCV", "CVCVC", "CVCCVC", "CVCVCV"], 500)
    words = [" ".join(rng.choice(segments_by_slot[slot]) for slot in template) for template in templates]
    return fstphon.fit(words, constraints=constraints)


def compute_pairwise_coverage(target_violations, covering_violations, groups=SINGLE_GROUP):
    return CoverageTable(target_violations, covering_violations, groups).compute_pairwise_coverage()


def compute_coverage_by_enumeration(target_counts, covering_counts, groups):
    observed_misses = expected_misses = COVERAGE_PSEUDOCOUNT
    for group in groups:
        violator_misses = [not covering_counts[i].any() for i in group if 0 < target_counts[i] <= 1]
        control_misses = [not covering_counts[i].any() for i in group if target_counts[i] == 0]
        observed_misses += sum(violator_misses)
        expected_misses += len(violator_misses) * (sum(control_misses) + 1) / (len(control_misses) + 1)
    return max(1 - observed_misses / expected_misses, 0)


def test_bitset_coverage_equals_enumeration():
    rng = np.random.default_rng(0)
    targets = rng.choice([0, 0, 0.5, 1, 2], (500, 2))
    covering = rng.poisson(0.2 + targets[:, [0, 0, 1]])
    groups = np.split(rng.permutation(500), [1, 65, 200])
    table = CoverageTable(targets, covering, groups)

    for target_index, indices in product(range(2), [[], [0], [2], [0, 1], [0, 1, 2]]):
        expected = compute_coverage_by_enumeration(targets[:, target_index], covering[:, indices], groups)
        assert table.compute_joint_coverage(target_index, indices) == pytest.approx(expected)
        if len(indices) == 1:
            assert table.compute_pairwise_coverage()[target_index, indices[0]] == pytest.approx(expected)
    assert table.violation_rates == pytest.approx((covering > 0).mean(axis=0))


def test_independent_constraints_are_not_counterparts():
    rng = np.random.default_rng(0)
    violation_rates = np.repeat([0.0002, 0.001, 0.01, 0.3, 0.8], 40)
    violations_a, violations_b = rng.random((2, PROBE_COUNT, len(violation_rates))) < violation_rates

    coverage_of_a = compute_pairwise_coverage(violations_a, violations_b)
    coverage_of_b = compute_pairwise_coverage(violations_b, violations_a)

    assert coverage_of_a.max() < MIN_FOUND_COVERAGE
    assert np.minimum(coverage_of_a, coverage_of_b.T).max() < MIN_PARTIAL_COVERAGE


def test_a_cover_selects_the_planted_parts_and_no_independent_constraint():
    rng = np.random.default_rng(0)
    target = rng.random((PROBE_COUNT, 1)) < 0.05
    covering = rng.random((PROBE_COUNT, 200)) < 0.02
    covering[:, :8] |= target & (rng.integers(8, size=(PROBE_COUNT, 1)) == np.arange(8))
    table = CoverageTable(target, covering, SINGLE_GROUP)
    related_mask = np.zeros(200, bool)

    cover = table.select_cover(0, np.arange(200), related_mask)

    assert sorted(cover.indices) == list(range(8))
    assert cover.coverage > 0.99
    assert table.select_cover(0, np.arange(8, 200), related_mask).indices == []


def test_coverage_recovers_a_planted_proportion():
    rng = np.random.default_rng(0)
    violations, independent_violations = rng.random((2, PROBE_COUNT, 1)) < 0.3
    is_covered = rng.random((PROBE_COUNT, 1)) < 0.6
    covering_violations = independent_violations | (violations & is_covered)

    assert compute_pairwise_coverage(violations, covering_violations) == pytest.approx(0.6, abs=0.02)


def test_grouping_removes_coverage_that_is_due_to_a_confound():
    violation_rates = np.repeat([0.02, 0.7], PROBE_COUNT // 2)[:, None]
    violations_a, violations_b = np.random.default_rng(0).random((2, PROBE_COUNT, 1)) < violation_rates
    groups = np.split(np.arange(PROBE_COUNT), 2)

    assert compute_pairwise_coverage(violations_a, violations_b) > MIN_PARTIAL_COVERAGE
    assert compute_pairwise_coverage(violations_a, violations_b, groups) < 0.05


def test_edit_probes_are_the_words_within_one_edit_that_have_a_base_length():
    base_words = [("p", "a"), ("t", "i", "b")]
    expected = set()
    for word, segment in product(base_words, SMALL_CHART.segments):
        for index in range(len(word) + 1):
            expected.add((*word[:index], segment, *word[index:]))
            expected.add((*word[:index], *word[index + 1 :]))
            if index < len(word):
                expected.add((*word[:index], segment, *word[index + 1 :]))

    probes, groups = generate_edit_probes(Corpus.from_words(SMALL_CHART, base_words), seed=0)

    assert set(probes.format_words()) == {" ".join(word) for word in expected if len(word) in (2, 3)}
    assert sorted(np.concatenate(groups)) == list(range(len(probes)))


def test_an_edit_neither_duplicates_a_boundary_nor_makes_it_initial():
    boundary_flags = np.array([0, MORPHEME_BOUNDARY, 0, 0, MORPHEME_BOUNDARY], np.uint8)
    words = Corpus(SMALL_CHART, np.arange(5), np.array([3, 2]), np.ones(2), boundary_flags)

    probes, _ = generate_edit_probes(words, seed=0)

    boundary_mask = probes.get_boundary_mask(MORPHEME_BOUNDARY)
    assert probes.sum_per_word(boundary_mask).max() == 1
    assert not boundary_mask[probes.word_offsets].any()


@pytest.mark.parametrize("other_consonants", [CONSONANTS, "p t k b d f v s ʃ m n l r"])
@pytest.mark.parametrize(
    ("constraint", "parts"),
    [
        (INITIAL_CLUSTER, CLUSTER_PARTS),
        ("*[-sonorant]#", ["*[-sonorant,+voice,+coda]", "*[-voice,+coda]"]),
        ("*{p t b d}#", ["*[-sonorant,+labial]#", "*[-sonorant,+coronal]#"]),
        ("*[-syllabic]_iα_i", ["*[-sonorant][-sonorant]", "*[-syllabic,+sonorant][-syllabic,+sonorant]"]),
        ("*{o u}[-syllabic]{e i}", [("*{o}{e i}", VOWEL_TIER), ("*{u}{e i}", VOWEL_TIER)]),
    ],
)
def test_a_jointly_covered_constraint_is_found_with_its_parts(constraint, parts, other_consonants):
    grammar = fit_language([constraint])
    other_grammar = fit_language([*parts, *UNRELATED_CONSTRAINTS], other_consonants)
    expected_labels = {part.label for part in other_grammar.constraints[: len(parts)]}

    (forward_row,) = fstphon.compare(grammar, other_grammar)["only_a"]
    (backward_row,) = fstphon.compare(other_grammar, grammar)["only_b"]

    for row in (forward_row, backward_row):
        assert row["found"] == "yes"
        assert set(row["counterpart"].split(" + ")) == expected_labels


def test_many_small_parts_cover_a_constraint():
    parts = [f"*{{{consonant}}}[-syllabic]" for consonant in CONSONANTS.split()]

    (row,) = fstphon.compare(fit_language([INITIAL_CLUSTER]), fit_language(parts))["only_a"]

    assert row["found"] == "yes"
    assert set(row["counterpart"].split(" + ")) == set(parts)


@pytest.mark.parametrize(
    ("other_constraints", "expected_status"),
    [
        ([CLUSTER_PARTS[0], *CLUSTER_PARTS[2:]], "partly"),  # allows obstruent + sonorant
        (["*[-syllabic][-syllabic][-syllabic]", "*[-syllabic][-syllabic]#", *UNRELATED_CONSTRAINTS], "no"),
    ],
)
def test_a_grammar_that_allows_initial_clusters_does_not_have_the_ban(other_constraints, expected_status):
    (row,) = fstphon.compare(fit_language([INITIAL_CLUSTER]), fit_language(other_constraints))["only_a"]

    assert row["found"] == expected_status


def test_many_unrelated_constraints_do_not_cover_a_constraint():
    sequences = [f"*{{{vowel}}}{{{consonant}}}" for vowel in "aei" for consonant in CONSONANTS.split()]
    grammar = fit_language([INITIAL_CLUSTER, "*#[+nasal]", "*{u}#", "*{k}{o}"])

    tables = fstphon.compare(grammar, fit_language(sequences))

    assert tables["only_a"]["found"].tolist() == ["no"] * 4


@pytest.mark.slow
def test_a_family_includes_the_grammars_that_cover_its_head():
    constraint_lists = [[INITIAL_CLUSTER], CLUSTER_PARTS, UNRELATED_CONSTRAINTS, [INITIAL_CLUSTER]]
    grammars = [fit_language(constraints) for constraints in constraint_lists]

    for grammar_count, expected_names in [
        (3, "grammar 1, grammar 2"),
        (4, "grammar 1, grammar 2, grammar 4"),
    ]:
        (family,) = fstphon.compare(*grammars[:grammar_count])["recurring"]

        assert family["constraint"] == INITIAL_CLUSTER
        assert family["found_in"] == expected_names
        assert set(family["in grammar 2"].split("; ")) == {part.label for part in grammars[1].constraints}
