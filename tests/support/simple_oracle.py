"""The method `simple`, restated from docs/model.md over an enumeration of all strings and candidates.

`enumerate_simple_candidates` lists the candidates, and `SimpleOracle` scores each one. Both work on the text
of constraints, without the package's parser.
"""

import re
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from fstphon.core.hyperparameters import HYPERPARAMETERS
from tests.support import oracle, structure_oracle
from tests.support.ban_oracle import compute_string_counts

MAIN_STAGE, LONG_BAN_STAGE, STRONG_TENDENCY_STAGE = range(3)


def compute_complexity(text, tier, edge_complexity=1):
    """Count 1 for # or a domain; 2 for a feature value, a tier, [], α or j; and 3 for a role on its own.

    With three or more positions other than α, each end that is not # counts `edge_complexity` more.
    """
    complexity = 0
    if tier != "default":
        complexity += 2
    if "morphemes" in text:
        complexity += 1

    positions = re.findall(r"(\[[^]]*]|[#α])(?:_([a-z]))?", text)
    if sum(position != "α" for position, _ in positions) > 2:
        complexity += edge_complexity * sum(position != "#" for position, _ in (positions[0], positions[-1]))

    for position, coindex in positions:
        if position == "#":
            complexity += 1
            continue
        values = [value for value in position.strip("[]α").split(",") if value]
        position_complexity = 2 * len(values)
        if coindex == "j":
            position_complexity += 2
        constant_values = [value for value in values if "α" not in value]
        if constant_values in (["+onset"], ["+coda"]):
            position_complexity += 1
        complexity += max(position_complexity, 2)
    return complexity


def enumerate_classes(chart, tier, syllables, max_features):
    """Return a shortest description of each class that has one with at most `max_features` values."""
    consonants = oracle.get_matching_segments(chart, "[-syllabic]")
    # A symbol is (segment, role). Consonants have a role, onset or coda, and vowels have none.
    tier_symbols = {
        (segment, role)
        for segment, role in structure_oracle.get_matching_symbols(chart, tier)
        if bool(role) == (segment in consonants)
    }
    descriptions = list(oracle.enumerate_natural_classes(chart).values())
    if syllables:
        descriptions += [
            oracle.add_feature_value(text, role) for text, role in product(descriptions, ["+onset", "+coda"])
        ]

    def count_values(text):
        return len(re.findall("[+-]", text))

    description_by_members = {}
    for text in sorted(descriptions, key=lambda text: (count_values(text), text)):
        members = frozenset(structure_oracle.get_matching_symbols(chart, text) & tier_symbols)
        if members and count_values(text) <= max_features:
            description_by_members.setdefault(members, text)
    return list(description_by_members.values())


def has_role(class_text):
    return "onset" in class_text or "coda" in class_text


def has_outer_wildcard(positions):
    """Return whether some bare [] does not have a class on each side of it."""
    class_indices = [index for index, position in enumerate(positions) if position not in ("[]", "#")]
    wildcard_indices = [index for index, position in enumerate(positions) if position == "[]"]
    if not class_indices:
        return bool(wildcard_indices)
    return not all(class_indices[0] < index < class_indices[-1] for index in wildcard_indices)


def generate_simple_patterns(chart, tier, domain, syllables):
    """Yield the candidates of the method simple, each as a sequence of positions."""
    bigram_classes = enumerate_classes(chart, tier, syllables, max_features=4)
    trigram_classes = enumerate_classes(chart, tier, syllables, max_features=2)
    boundary = [] if domain else ["#"]

    # Sequences
    if tier == "default" and not domain:
        yield from product(bigram_classes)
    yield from product(bigram_classes + boundary, repeat=2)
    yield from product(trigram_classes + boundary, trigram_classes, trigram_classes + boundary)

    # Identity
    for x in bigram_classes:
        yield [f"{x}_i", f"{x}_j"]
        if not has_role(x):
            yield [f"{x}_i", "α_i"]
    for x, y in product(trigram_classes, trigram_classes + boundary):
        if has_role(x):
            continue
        yield [f"{x}_i", "α_i", y]
        yield [y, f"{x}_i", "α_i"]
        if y != "#" and not syllables:
            yield [f"{x}_i", y, "α_i"]

    # Agreement, in the features that are not major class features
    for x, y, feature in product(bigram_classes, bigram_classes, "fg"):
        yield [oracle.add_feature_value(x, f"α{feature}"), oracle.add_feature_value(y, f"-α{feature}")]


def enumerate_simple_candidates(chart, tiers, domains, syllables):
    """Return (constraint text, tier text) for each candidate of the method simple."""
    candidates = []
    for tier, domain in product(tiers, domains):
        for positions in generate_simple_patterns(chart, tier, domain, syllables):
            if tier != "default" or not has_outer_wildcard(positions):
                candidates.append((f"*{''.join(positions)} {domain}".strip(), tier))
    return candidates


@cache
def maximize_exceptionless_gain(expected, sigma2):
    """Return the gain of a constraint that has no violations, and a Poisson count of mean `expected`."""
    result = optimize.minimize_scalar(
        lambda weight: expected * np.expm1(-weight) + weight**2 / (2 * sigma2),
        bounds=(0, 50),
        method="bounded",
        options={"xatol": 1e-12},
    )
    return -result.fun


class Evaluation(NamedTuple):
    """One candidate, considered as a ban, as a relation between like things, or as a strong tendency.

    Attributes:
        text: The constraint.
        tier: Its tier.
        score: Its selection score.
        type: The type that it would be added with.
        failed_conditions: The names of the conditions that it fails. It is eligible if there are none.
        stage: It may be selected only if no candidate of an earlier stage is eligible.
    """

    text: str
    tier: str
    score: float
    type: str
    failed_conditions: list
    stage: int = MAIN_STAGE


class SimpleOracle:
    """The selection rule for one corpus.

    Args:
        ban_oracle: The corpus and its counts by chance.
        candidates: The result of `enumerate_simple_candidates`.
        chance_gains: The gain that the stopping rule requires, [complexity].
        min_score: The selection score below which learning stops.
        settings: The settings of the run.
    """

    def __init__(self, ban_oracle, candidates, chance_gains, min_score, settings):
        self._bans = ban_oracle
        self._model = ban_oracle.model
        self._candidates = candidates
        self._chance_gains = chance_gains
        self._min_score = min_score
        self._settings = settings
        # These do not depend on the grammar.
        self._has_attested_case = cache(ban_oracle.has_attested_case)
        self._classify_constraint = cache(ban_oracle.classify_constraint)
        self._list_disagreement_counts = cache(ban_oracle.list_disagreement_counts)

    def evaluate_candidates(self, grammar):
        """Yield the `Evaluation`s of each candidate that is not in `grammar` and has a low enough O/E."""
        model = self._model
        string_counts = compute_string_counts(model, grammar)
        existing_columns = {
            column.tobytes() for column in model.build_violation_matrix(grammar.constraints).T
        }
        step_by_constraint = {step.constraint: step for step in grammar.history}
        steps = [step_by_constraint[constraint] for constraint in grammar.constraints]
        tendency_count = sum(step.type == "tendency" for step in steps)
        exception_rate = sum(step.observed for step in steps if step.type == "ban") / model.total_count
        unused_proportion = max(0, 1 - exception_rate / HYPERPARAMETERS.total_exception_rate)

        for text, tier in self._candidates:
            violations = model.count_violations(text, tier)
            oe_ratio = self._compute_oe_ratio(text, tier, string_counts)
            if violations.tobytes() in existing_columns or oe_ratio >= HYPERPARAMETERS.max_oe_ratio:
                continue
            gain = model.compute_gain(violations, string_counts, self._settings.sigma2)
            complexity = compute_complexity(text, tier)
            score = gain * (1 - oe_ratio) * HYPERPARAMETERS.complexity_discount ** (complexity / 2)
            chance_gain = self._chance_gains[complexity]
            min_ban_gain = chance_gain
            if self._settings.min_gain is None:
                min_ban_gain = maximize_exceptionless_gain(chance_gain, self._settings.sigma2)

            conditions = {"score floor": score >= self._min_score, "ban gain": gain >= min_ban_gain}
            conditions["exceptions"] = (
                self._bans.is_nearly_exceptionless(text, tier)
                and oe_ratio <= HYPERPARAMETERS.max_ban_oe_ratio
            )
            if conditions["exceptions"]:
                conditions["falling limit"] = oe_ratio <= HYPERPARAMETERS.max_ban_oe_ratio * unused_proportion
                conditions["attested case"] = not self._has_attested_case(text, tier)
                conditions["three positions"] = self._is_rarer_than_halves(text, tier, chance_gain)
            stage = LONG_BAN_STAGE if self._is_long(text) else MAIN_STAGE
            yield Evaluation(text, tier, score, "ban", _list_failed_conditions(conditions), stage)

            conditions = {
                "score floor": score >= self._min_score,
                "tendency gain": gain >= chance_gain,
                "tendency cap": tendency_count < HYPERPARAMETERS.max_tendencies,
            }
            failed_conditions = _list_failed_conditions(conditions)
            if self._relates_like_things(text, tier):
                yield Evaluation(text, tier, score, self._classify_constraint(text, tier), failed_conditions)
            elif self._is_strong_tendency(text, tier):
                yield Evaluation(text, tier, score, "tendency", failed_conditions, STRONG_TENDENCY_STAGE)

    def _is_long(self, text):
        """Return whether a candidate has three positions. Without syllables, a copy does not count."""
        elements = [element for element, _ in oracle.ELEMENT_REGEX.findall(text)]
        return sum(self._settings.syllables or element != "α" for element in elements) > 2

    def _is_strong_tendency(self, text, tier):
        if len(oracle.ELEMENT_REGEX.findall(text)) != 2:
            return False
        violations = self._model.count_violations(text, tier)
        max_observed = HYPERPARAMETERS.max_ban_oe_ratio * self._bans.chance_counts @ violations
        is_rare = self._model.counts @ violations <= max_observed
        return is_rare and self._classify_constraint(text, tier) == "tendency"

    def _compute_oe_ratio(self, text, tier, string_counts):
        """Return the greatest O/E: under the grammar, by chance, and for each value of a variable."""
        violations = self._model.count_violations(text, tier)
        observed_count = self._model.counts @ violations
        count_pairs = [
            (observed_count, string_counts @ violations),
            (observed_count, self._bans.chance_counts @ violations),
            *self._list_disagreement_counts(text, tier),
        ]
        return max(observed / expected if expected else 1 for observed, expected in count_pairs)

    def _is_rarer_than_halves(self, text, tier, chance_gain):
        if len(oracle.ELEMENT_REGEX.findall(text)) < 3:
            return True
        observed = self._model.counts @ self._model.count_violations(text, tier)
        predicted = self._bans.predict_from_halves(text, tier)
        log_likelihood_ratio = special.kl_div(observed, predicted)
        return observed < HYPERPARAMETERS.max_ban_oe_ratio * predicted and log_likelihood_ratio > chance_gain

    def _relates_like_things(self, text, tier):
        elements = [element for element, _ in oracle.ELEMENT_REGEX.findall(text)]
        if len(elements) != 2 or "#" in elements:
            return False
        is_comparison = "α" in text or elements[0] == elements[1]

        if tier == "default":
            segments = set()
            for bound_text in oracle.expand_variables(text):
                for element, _ in oracle.ELEMENT_REGEX.findall(bound_text):
                    if element != "α":
                        segments |= self._get_possible_segments(element)
            vowels = self._bans.vowels
            return is_comparison and (segments <= vowels or not segments & vowels)

        if is_comparison:
            return True
        first_features, second_features = (set(re.findall(r"\w+", element)) for element in elements)
        observed = self._model.counts @ self._model.count_violations(text, tier)
        max_observed = HYPERPARAMETERS.max_oe_ratio * self._bans.predict_from_independence(text, tier)
        return bool(first_features & second_features) and observed < max_observed

    def _get_possible_segments(self, element):
        """Return the segments that `element` can match. Only consonants have roles."""
        symbols = structure_oracle.get_matching_symbols(self._model.chart, element)
        return {segment for segment, role in symbols if bool(role) != (segment in self._bans.vowels)}


def _list_failed_conditions(conditions):
    return [name for name, is_met in conditions.items() if not is_met]
