"""A brute-force reference implementation of the model, which enumerates every string and counts every match.

It uses none of the package's automata, bounds or parsers, so the fast code can be tested against it.
Constraints, tiers and pattern elements are passed as text, and words as tuples of segments. `EnumeratedModel`
computes probabilities and expectations, and `enumerate_candidates` lists the search space.
"""

import re
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

# This captures the text of a pattern element and its coindex, which may be empty.
ELEMENT_REGEX = re.compile(r"(\[[^]]*]|\{[^}]*}|[#.α])(?:_([a-z]))?")
# In arrays of symbol indices, -1 pads a string. It indexes this symbol, which no element matches.
PADDING_SYMBOL = "<padding>"


class Element(NamedTuple):
    """One position of a pattern: the segments that it matches, and its coindex or ""."""

    segments: set
    coindex: str


def get_matching_segments(chart, text):
    """Return the set of segments that a pattern element or tier matches. The word boundary is "#"."""
    if text == "#":
        return {"#"}
    if text == ".":
        return {"#", *chart.segments}
    if text.startswith("{"):
        return set(text[1:-1].split())
    if text in ("default", "[+segment]") or text.startswith("α"):
        return set(chart.segments)

    feature_values = [value for value in text.strip("[^]").split(",") if value]
    members = set()
    for segment, row in zip(chart.segments, chart.values):
        signs = dict(zip(chart.features, row))
        if all(signs[value[1:]] == value[0] for value in feature_values):
            members.add(segment)
    return set(chart.segments) - members if text.startswith("[^") else members


@cache
def parse_pattern(chart, text, tier):
    """Return the `Element`s of a constraint without feature variables, and the segments on its tier."""
    elements = [
        Element(get_matching_segments(chart, element_text), coindex)
        for element_text, coindex in ELEMENT_REGEX.findall(text)
    ]
    return elements, get_matching_segments(chart, tier)


@cache
def expand_variables(text):
    """Return the constraint's text under each assignment of + and - to its feature variables."""
    for variable in "αβ":
        variable_regex = rf"{variable}(?!_)"  # α_i is a copy of a segment, not a feature variable.
        if re.search(variable_regex, text):
            expansions = []
            for sign, opposite_sign in ("+-", "-+"):
                bound_text = re.sub(f"-{variable_regex}", opposite_sign, text)
                bound_text = re.sub(variable_regex, sign, bound_text)
                expansions += expand_variables(bound_text)
            return expansions
    return [text]


def match_coindices(coindices, segments):
    """Return whether coindexed positions have identical segments exactly when their coindices are equal.

    Each of `segments` may be an array with an entry for each string, in which case so is the result.
    """
    coindexed = [(coindex, segment) for coindex, segment in zip(coindices, segments) if coindex]
    is_match = True
    for (first_coindex, first_segment), (second_coindex, second_segment) in combinations(coindexed, 2):
        is_match = is_match & ((first_coindex == second_coindex) == (first_segment == second_segment))
    return is_match


def count_violations(chart, text, tier, word):
    """Return the number of matches of the constraint `text` in the projection of `word` on `tier`."""
    violation_count = 0
    for bound_text in expand_variables(text):
        elements, tier_segments = parse_pattern(chart, bound_text, tier)
        coindices = [element.coindex for element in elements]
        projection = ["#", *(segment for segment in word if segment in tier_segments), "#"]
        for start in range(len(projection) - len(elements) + 1):
            window = projection[start : start + len(elements)]
            if all(segment in element.segments for segment, element in zip(window, elements)):
                violation_count += match_coindices(coindices, window)
    return violation_count


def sum_ngram_weights(weights, order, symbol_ids, boundary_id):
    """Return the total weight of a word's n-grams. The boundary is the last symbol of the table `weights`."""
    table = weights.reshape((boundary_id + 1,) * order)
    padded_ids = [boundary_id] * (order - 1) + symbol_ids + [boundary_id]
    return sum(table[tuple(padded_ids[i : i + order])] for i in range(len(symbol_ids) + 1))


def compute_background_score(grammar, word):
    """Return the background's score of `word`, by looking up the weight of each segment or n-gram."""
    (table,) = grammar.background.weight_tables
    segment_ids = [grammar.chart.segment_index[segment] for segment in word]
    if grammar.background.kind == "segments":
        return sum(table.weights[0, segment_id] for segment_id in segment_ids)
    order = {"bigrams": 2, "trigrams": 3}[grammar.background.kind]
    return sum_ngram_weights(table.weights, order, segment_ids, boundary_id=len(grammar.chart))


def enumerate_natural_classes(chart, tier="default"):
    """Return a shortest description of each natural class on `tier`, keyed by its frozenset of segments."""
    tier_segments = get_matching_segments(chart, tier)
    feature_values = [sign + feature for feature in chart.features for sign in "+-"]
    descriptions = {}
    for value_count in range(len(chart.features) + 1):
        for values in combinations(feature_values, value_count):
            text = f"[{','.join(values)}]"
            members = frozenset(get_matching_segments(chart, text) & tier_segments)
            if members:
                descriptions.setdefault(members, text)
    return descriptions


def enumerate_candidates(
    chart, tier="default", max_length=3, identity=True, complements=False, with_tiers=False, variables=False
):
    """Return every candidate constraint on `tier`, as a pair of its text and the tier's.

    Args:
        chart: The feature chart.
        tier: The tier.
        max_length: The maximum number of positions.
        identity: Whether to include constraints on adjacent identical segments.
        complements: Whether one position may be the complement of a natural class.
        with_tiers: With `identity`, whether to include non-identity, and identity across one segment.
        variables: With `identity`, whether to include constraints with a feature variable.
    """
    descriptions = enumerate_natural_classes(chart, tier)
    natural_classes = list(descriptions.values())
    classes = list(natural_classes)
    if complements:
        classes += _enumerate_complements(descriptions, frozenset(get_matching_segments(chart, tier)))

    patterns = list(classes)
    for length in range(2, max_length + 1):
        patterns += map("".join, product(*_list_position_options(classes, length)))
    if identity:
        patterns += _enumerate_identity_patterns(classes, max_length, with_tiers)
    if identity and variables:
        patterns += _enumerate_agreement_patterns(chart, natural_classes, classes, max_length)
    return [(f"*{pattern}", tier) for pattern in patterns if pattern.count("^") <= 1]


def _enumerate_complements(descriptions, tier_segments):
    """Return the complements that are neither empty nor natural classes themselves."""
    complements = []
    for members, text in descriptions.items():
        complement = tier_segments - members
        if complement and complement not in descriptions:
            complements.append(f"[^{text[1:]}")
    return complements


def _list_position_options(classes, length):
    """Return the options for each position. Only the first and the last can be the word boundary."""
    edge_options = [*classes, "#"]
    return [edge_options, *[classes] * (length - 2), edge_options]


def _enumerate_identity_patterns(classes, max_length, with_tiers):
    identical_pairs = [f"{text}_iα_i" for text in classes]
    patterns = []
    for length in range(2, max_length + 1):
        for start in range(length - 1):
            options = _list_position_options(classes, length)
            options[start : start + 2] = [identical_pairs]
            patterns += map("".join, product(*options))

    if with_tiers and max_length >= 2:
        patterns += [f"{text}_i{text}_j" for text in classes]
    if with_tiers and max_length >= 3:
        patterns += [f"{first}_i{middle}α_i" for first, middle in product(classes, classes)]
    return patterns


def _enumerate_agreement_patterns(chart, natural_classes, classes, max_length):
    patterns = []
    for feature, sign in product(chart.features, ("", "-")):
        first_elements = [add_feature_value(text, f"α{feature}") for text in natural_classes]
        second_elements = [add_feature_value(text, f"{sign}α{feature}") for text in natural_classes]
        if max_length >= 2:
            patterns += map("".join, product(first_elements, second_elements))
        if max_length >= 3:
            # With a third position, both variables are on the same class.
            for first, second in zip(first_elements, second_elements):
                for context in [*classes, "#"]:
                    patterns += [context + first + second, first + second + context]
                patterns += [first + middle + second for middle in classes]
    return patterns


def add_feature_value(class_text, value):
    """Return a feature matrix with one more value: "[+f]" and "αg" give "[+f,αg]"."""
    separator = "" if class_text == "[]" else ","
    return f"{class_text[:-1]}{separator}{value}]"


class EnumeratedModel:
    """The maximum entropy model over every string whose length occurs in a corpus.

    In the methods, `matrix` is an array of violations [string, constraint].

    Args:
        chart: The feature chart.
        words: The corpus, as a mapping from tuples of segments to counts.

    Attributes:
        lengths: The corpus's word lengths, in ascending order.
        strings: Every tuple of segments that has one of those lengths.
        string_lengths: The length of each string, [string].
        counts: The corpus count of each string, [string].
        length_counts: The corpus count of each length, [length].
        total_count: The size of the corpus.
    """

    def __init__(self, chart, words):
        self.chart = chart
        self.lengths = sorted({len(word) for word in words})
        self.strings = []
        for length in self.lengths:
            self.strings += product(chart.segments, repeat=length)
        self.string_lengths = np.array([len(string) for string in self.strings])
        self._set_counts(words)
        self._violations = {}
        self._tier_projections = {}

    def _set_counts(self, words):
        self.counts = np.array([words.get(string, 0) for string in self.strings], float)
        self.length_counts = np.bincount(self.string_lengths, self.counts)
        self.total_count = self.counts.sum()

    def count_violations(self, text, tier="default"):
        """Return the violations of the constraint `text` by each string, [string]."""
        if (text, tier) not in self._violations:
            match_counts = [self._count_matches(bound_text, tier) for bound_text in expand_variables(text)]
            self._violations[text, tier] = sum(match_counts)
        return self._violations[text, tier]

    def _count_matches(self, text, tier):
        """Count the matches in all the strings at once. `text` must have no feature variables."""
        elements, tier_segments = parse_pattern(self.chart, text, tier)
        symbols = [*self.chart.segments, "#", PADDING_SYMBOL]
        if tier not in self._tier_projections:
            self._tier_projections[tier] = self._project_strings(tier_segments, symbols)
        projections = self._tier_projections[tier]

        coindices = [element.coindex for element in elements]
        member_masks = [np.array([symbol in element.segments for symbol in symbols]) for element in elements]
        match_counts = np.zeros(len(self.strings))
        for start in range(projections.shape[1] - len(elements) + 1):
            window = projections[:, start : start + len(elements)].T
            is_match = np.all([mask[column] for mask, column in zip(member_masks, window)], axis=0)
            match_counts += is_match & match_coindices(coindices, window)
        return match_counts

    def _project_strings(self, tier_segments, symbols):
        """Return each string's projection, with boundaries, as padded indices into `symbols`."""
        width = self.lengths[-1] + 2
        rows = []
        for string in self.strings:
            projection = ["#", *(segment for segment in string if segment in tier_segments), "#"]
            padding = [-1] * (width - len(projection))
            rows.append([*map(symbols.index, projection), *padding])
        return np.array(rows)

    def build_violation_matrix(self, constraints):
        """Return the violations [string, constraint] of a list of the package's `Constraint`s."""
        columns = [self.count_violations(constraint.text, constraint.tier.text) for constraint in constraints]
        return np.array(columns).reshape(len(columns), len(self.strings)).T

    def compute_log_z(self, harmony):
        """Return log Z [length] for `harmony` [string]. It is 0 for a length that is not in the corpus."""
        log_z = np.zeros(self.lengths[-1] + 1)
        for length in self.lengths:
            log_z[length] = special.logsumexp(harmony[self.string_lengths == length])
        return log_z

    def compute_log_probs(self, matrix, weights):
        """Return the log probability of each string given its length, [string]."""
        harmony = -matrix @ weights
        return harmony - self.compute_log_z(harmony)[self.string_lengths]

    def compute_expected_counts(self, matrix, weights):
        """Return the expected count of each string in a corpus with the same word lengths, [string]."""
        return self.length_counts[self.string_lengths] * np.exp(self.compute_log_probs(matrix, weights))

    def compute_covariance(self, matrix, weights):
        """Return the covariance of the corpus's total violations given its word lengths."""
        expected_counts = self.compute_expected_counts(matrix, weights)
        centered = matrix.copy()
        for length in self.lengths:
            rows = self.string_lengths == length
            centered[rows] -= np.average(matrix[rows], axis=0, weights=expected_counts[rows])
        return centered.T @ (expected_counts[:, None] * centered)

    def fit_weights(self, matrix, sigma2, lower_bound=0):
        """Return the maximum a posteriori weights under a Gaussian prior of variance `sigma2`, by scipy."""

        def compute_loss_and_gradient(weights):
            loss = weights @ weights / (2 * sigma2) - self.counts @ self.compute_log_probs(matrix, weights)
            count_differences = self.counts - self.compute_expected_counts(matrix, weights)
            return loss, count_differences @ matrix + weights / sigma2

        constraint_count = matrix.shape[1]
        result = optimize.minimize(
            compute_loss_and_gradient,
            np.zeros(constraint_count),
            jac=True,
            bounds=[(lower_bound, None)] * constraint_count,
            options={"ftol": 0, "gtol": 1e-10, "maxiter": 5000},
        )
        return result.x

    def compute_gain(self, violations, expected_counts, sigma2):
        """Return a candidate's gain: the maximum over w >= 0 of -w O - N log E[exp(-w k)] - w² / (2 sigma2).

        O is the candidate's observed violations, N is the size of the corpus, and k is the number of
        violations in a word drawn from the current grammar.

        Args:
            violations: The candidate's violations, [string].
            expected_counts: The result of `compute_expected_counts` for the current grammar.
            sigma2: The variance of the prior.
        """
        observed = self.counts @ violations
        probabilities = np.bincount(violations.astype(int), expected_counts / self.total_count)
        k = np.arange(len(probabilities))

        def compute_derivative(w):
            log_normalizer = np.log(probabilities @ np.exp(-w * k) + 1e-300)
            tilted_probabilities = probabilities * np.exp(-w * k - log_normalizer)
            return self.total_count * (tilted_probabilities @ k) - observed - w / sigma2

        if compute_derivative(0) <= 1e-9:
            return 0.0
        upper_bound = 1.0
        while compute_derivative(upper_bound) > 0:
            upper_bound *= 2

        w = optimize.brentq(compute_derivative, 0, upper_bound, xtol=1e-14)
        log_normalizer = np.log(probabilities @ np.exp(-w * k))
        return -w * observed - self.total_count * log_normalizer - w * w / (2 * sigma2)
