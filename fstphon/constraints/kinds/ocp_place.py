"""OCP-Place constraints (Wilson & Obdeyn 2009), which penalize pairs of consonants with the same place.

A constraint is a weighted sum of terms (`OcpTerm`), and assigns a real-valued violation to each pair:

    *OCP-Place(labial,coronal; agree=sonorant)
    *1.5 OCP-Place(labial) + 0.5 OCP-Place(labial; agree=voice; exempt=prenasal)

`parse_constraint` builds one from text, and `build_ocp_constraint` from terms. See docs/notation.md.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from fstphon.constraints.base_parser import MINUS_SIGNS, NotationParser
from fstphon.constraints.constraint import Constraint, PatternTerm, Tier
from fstphon.core.errors import suggest_name
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.natural_classes import enumerate_natural_classes
from fstphon.phonology.pattern import WILDCARD, PatternElement

KEYWORD = "OCP-Place"
OPTIONS = ("agree", "exempt", "similarity", "nonadjacent")

_COEFFICIENT_TOKEN = r"[0-9]{1,9}(?:\.[0-9]+)?(?:e-[0-9]{1,2})?"
# A feature's name may contain parentheses, as in "spread (glottis)".
_FEATURE_NAME_TOKEN = r"(?:[^,;+()]|\([^()]*\))+"


@dataclass(frozen=True)
class OcpTerm:
    """One summand of an OCP-Place constraint. A pair of identical segments never violates it.

    Attributes:
        place_features: A pair violates the term only if both segments are + for one of these. If it is empty,
            place is ignored.
        agree: A pair violates the term only if it agrees in all of these features.
        exempt: A pair that differs only in these features does not violate the term.
        similarity: Whether the violation is the pair's natural-class similarity, instead of 1.
        nonadjacent: Whether the term applies to pairs with one intervening segment, instead of none.
        coefficient: The multiplier of the term in the sum.
    """

    place_features: tuple[str, ...]
    agree: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ()
    similarity: bool = False
    nonadjacent: bool = False
    coefficient: float = 1.0

    @property
    def text(self) -> str:
        """The term's notation, without the sign of its coefficient."""
        arguments = [",".join(self.place_features) or "any"]
        if self.agree:
            arguments.append("agree=" + "+".join(self.agree))
        if self.exempt:
            arguments.append("exempt=" + "+".join(self.exempt))
        if self.similarity:
            arguments.append("similarity")
        if self.nonadjacent:
            arguments.append("nonadjacent")

        magnitude = abs(self.coefficient)
        prefix = "" if magnitude == 1 else f"{magnitude!r} "
        return f"{prefix}{KEYWORD}({'; '.join(arguments)})"

    def compute_violation_matrix(self, chart: FeatureChart, tier: Tier) -> np.ndarray:
        """Return the violations [first segment, second segment], not multiplied by `coefficient`."""
        values = np.array([list(row) for row in chart.values])
        is_positive = values == "+"

        # As in footnote 12 of the paper, - and 0 agree, but a place is shared only if both segments are +.
        agreement_values = is_positive[:, np.isin(chart.features, self.agree)]
        is_violation = _compare_rows(agreement_values) & ~np.eye(len(chart), dtype=bool)
        if self.place_features:
            has_place = is_positive[:, np.isin(chart.features, self.place_features)]
            is_violation &= (has_place[:, None] & has_place[None]).any(axis=-1)
        if self.exempt:
            is_violation &= ~_compare_rows(values[:, ~np.isin(chart.features, self.exempt)])

        if self.similarity:
            return is_violation * self._compute_similarity(chart, tier)
        return is_violation.astype(float)

    def _compute_similarity(self, chart: FeatureChart, tier: Tier) -> np.ndarray:
        """Return the similarity [segment, segment] = shared classes / (shared + unshared classes).

        This is equation 3 of the paper. It counts only the natural classes that lie within one place.
        """
        place_masks = [chart.feature_value_masks["+" + feature] for feature in self.place_features]
        class_masks = [
            natural_class.member_mask
            for natural_class in enumerate_natural_classes(chart, tier.get_member_mask(chart))
            if any(natural_class.member_mask & ~place_mask == 0 for place_mask in place_masks)
        ]
        membership = chart.unpack_masks(class_masks)[:, :-1].astype(float)
        shared_counts = membership.T @ membership
        class_counts = shared_counts.diagonal()
        union_counts = class_counts[:, None] + class_counts - shared_counts
        return shared_counts / np.maximum(union_counts, 1)


def _compare_rows(rows: np.ndarray) -> np.ndarray:
    """Return a bool array [row, row] of whether two rows are equal."""
    return (rows[:, None] == rows[None]).all(axis=-1)


def sum_violation_matrices(terms: Sequence[OcpTerm], chart: FeatureChart, tier: Tier) -> np.ndarray:
    """Return the violations [first segment, second segment] of the weighted sum of `terms`."""
    return np.sum([term.coefficient * term.compute_violation_matrix(chart, tier) for term in terms], axis=0)


def iter_pair_terms(violations: np.ndarray, chart: FeatureChart, nonadjacent: bool) -> Iterator[PatternTerm]:
    """Convert a matrix of violations to patterns: one for each distinct non-zero value in each row.

    Args:
        violations: [first segment, second segment] The violation of each pair.
        chart: The chart that defines the segments.
        nonadjacent: Whether the patterns have a wildcard between the two segments.
    """
    intervening_elements = (WILDCARD,) if nonadjacent else ()
    for segment, row in zip(chart.segments, violations):
        first = PatternElement(segments=(segment,))
        for value in dict.fromkeys(row[row != 0].tolist()):
            second = PatternElement(segments=tuple(compress(chart.segments, row == value)))
            yield PatternTerm((first, *intervening_elements, second), value)


def build_ocp_constraint(terms: Sequence[OcpTerm], chart: FeatureChart, tier: Tier) -> Constraint:
    """Build the constraint that is the sum of `terms`, which must all have the same `nonadjacent`."""
    violations = sum_violation_matrices(terms, chart, tier)
    pattern_terms = tuple(iter_pair_terms(violations, chart, terms[0].nonadjacent))
    signed_terms = [f"- {term.text}" if term.coefficient < 0 else f"+ {term.text}" for term in terms]
    text = "*" + " ".join(signed_terms).removeprefix("+ ")
    return Constraint(text, tier, pattern_terms)


def can_parse(text: str) -> bool:
    """Return whether `text` is a constraint that has the keyword OCP-Place before any class."""
    return bool(re.match(rf"\*[^\[{{]*{KEYWORD}", text))


def parse_constraint(text: str, chart: FeatureChart, tier: Tier) -> Constraint:
    """Parse `text` as a sum of OCP-Place terms on `tier`."""
    parser = NotationParser(text, chart)
    parser.expect_token(r"\*", "*")
    sign_token = f"[{MINUS_SIGNS}+]"
    terms = [_parse_term(parser, parser.accept_token(sign_token) or "+")]
    while not parser.is_at_end():
        term = _parse_term(parser, parser.expect_token(sign_token, "+ or -"))
        if term.nonadjacent != terms[0].nonadjacent:
            parser.raise_error("either every term is nonadjacent or none is", parser.offset - 1)
        terms.append(term)
    return build_ocp_constraint(terms, chart, tier)


def _parse_term(parser: NotationParser, sign: str) -> OcpTerm:
    """Parse the rest of a term, after its `sign`."""
    magnitude = float(parser.accept_token(_COEFFICIENT_TOKEN) or 1)
    coefficient = magnitude if sign == "+" else -magnitude
    parser.expect_token(rf"{KEYWORD}\s*\(", f"{KEYWORD}(")
    is_any_place = parser.accept_token(r"any(?=\s*[;)])")
    place_features = () if is_any_place else _parse_feature_list(parser, ",")

    options: dict[str, Any] = {}
    while parser.accept_token(";"):
        name = parser.expect_token(r"\w+", "an option")
        if name not in OPTIONS:
            message = f"there is no option '{name}'. {suggest_name(name, OPTIONS)}"
            parser.raise_error(message, parser.offset - len(name))
        if name in ("agree", "exempt"):
            parser.expect_token("=", "=")
            options[name] = _parse_feature_list(parser, "+")
        else:
            options[name] = True
    parser.expect_token(r"\)", "; or )")
    return OcpTerm(place_features, coefficient=coefficient, **options)


def _parse_feature_list(parser: NotationParser, separator: str) -> tuple[str, ...]:
    features = []
    while True:
        name = parser.expect_token(_FEATURE_NAME_TOKEN, "a feature name")
        features.append(parser.resolve_feature(name))
        if not parser.accept_token(re.escape(separator)):
            return tuple(features)
