"""Match each constraint of two grammars with its counterparts in the other grammar (`GrammarPair`)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fstphon.analysis.similarity import correlate_columns
from fstphon.comparison.chart_keys import compute_wording_key, find_shared_segments
from fstphon.comparison.coverage import Cover, CoverageTable
from fstphon.comparison.relations import ConstraintRelations
from fstphon.comparison.sides import ComparisonSide
from fstphon.model.background import BACKGROUND_ORDERS
from fstphon.phonology import Corpus

# The values of the column `found`.
FOUND_YES = "yes"
FOUND_PARTLY = "partly"
FOUND_NO = "no"

# The values of the column `relation`.
RELATION_EQUIVALENT = "equivalent"
RELATION_MORE_GENERAL = "more general"
RELATION_MORE_SPECIFIC = "more specific"
RELATION_OVERLAPPING = "overlapping"
RELATION_SAME_WORDING = "same wording"
RELATION_JOINTLY_EQUIVALENT = "equivalent together"
RELATION_JOINTLY_SIMILAR = "similar together"
RELATION_BACKGROUND = "left to the background"
RELATION_UNMATCHED = "unmatched"

# With fewer segments in common, constraints would agree by accident, so only their wording is compared.
MIN_SHARED_SEGMENTS = 2
MIN_SHARED_SEGMENT_PROPORTION = 1 / 3  # The proportion is of the smaller inventory.
# A constraint is found if the other grammar's constraints jointly cover this much of it...
MIN_FOUND_COVERAGE = 0.75
# ...and partly found if they cover this much, or if one of them is related to it.
MIN_PARTIAL_COVERAGE = 0.5
# Correlations are rounded before they are ranked, so that rounding error does not break ties.
CORRELATION_DECIMALS = 4


class ConstraintLocation(NamedTuple):
    """A side, and the index of a constraint within that side's grammar."""

    side: ComparisonSide
    entry_index: int


class ConstraintMatch(NamedTuple):
    """The result of looking for one constraint in the other grammar.

    Attributes:
        status: One of the `FOUND_` values.
        relation: One of the `RELATION_` values, read from the constraint to its counterparts.
        counterpart_indices: The constraints of the other grammar that cover it.
        coverage: Their joint coverage of it, or None if there are none.
    """

    status: str
    relation: str
    counterpart_indices: list[int]
    coverage: float | None = None


class GrammarPair:
    """The correspondence between the constraints of two grammars.

    Constraints are indexed consecutively: the first grammar's, and then the second's. The matrices have shape
    [constraint, constraint], and are zero or false for two constraints of the same grammar.

    Attributes:
        sides: The two grammars.
        entries: The weighted constraints of both.
        constraint_locations: For each constraint, its side and its index there.
        side_indices: For each constraint, 0 or 1.
        shared_segments: For each side, its spelling of the segments that both have.
        has_same_segments: Whether the two inventories are equal.
        has_enough_shared_segments: Whether constraints can be compared by their violations.
        relations: The exact relations. It exists only if `has_enough_shared_segments`.
        coverage: Element [i, j] is the proportion of constraint i that j covers.
        correlation: The correlation of violation counts, averaged over the two sides' probes.
        violable_mask: For each constraint, whether some word of the shared segments violates it.
        inclusion_mask: Element [i, j] is whether constraint i includes j.
        same_wording_mask: Whether two constraints are written alike.
        equivalence_mask: Whether two constraints are equivalent.
        matches: The result for each constraint that can be tested, by index.
        equivalent_pairs: A one-to-one map from the first grammar's constraints to equivalents in the second.
    """

    def __init__(self, side_a: ComparisonSide, side_b: ComparisonSide) -> None:
        self.sides = (side_a, side_b)
        self.entries = side_a.grammar.entries + side_b.grammar.entries
        self.constraint_locations = list_constraint_locations(self.sides)
        self.side_indices = np.array([side is side_b for side, _ in self.constraint_locations], int)

        self.shared_segments = find_shared_segments([side_a.keys, side_b.keys])
        shared_count = len(self.shared_segments[0])
        inventory_sizes = [len(side.grammar.chart) for side in self.sides]
        min_shared_count = max(MIN_SHARED_SEGMENTS, MIN_SHARED_SEGMENT_PROPORTION * min(inventory_sizes))
        self.has_same_segments = shared_count == max(inventory_sizes)
        self.has_enough_shared_segments = self.has_same_segments or shared_count >= min_shared_count

        cross_grammar_mask = self.side_indices[:, None] != self.side_indices
        self.coverage = np.zeros(cross_grammar_mask.shape)
        self.correlation = np.zeros(cross_grammar_mask.shape)
        self.inclusion_mask = np.zeros_like(cross_grammar_mask)
        self.violable_mask = np.zeros(len(self.entries), bool)
        if self.has_enough_shared_segments:
            self._coverage_tables = [self._compare_on_probes(0), self._compare_on_probes(1)]
            self.correlation = (self.correlation + self.correlation.T) / 2
            self.relations = ConstraintRelations(self.sides, self.shared_segments)
            self.inclusion_mask = self.relations.compute_inclusions(cross_grammar_mask)
            self.violable_mask = self.relations.violable_mask

        # Only wording can match faithfulness constraints, or constraints on segments that one grammar lacks.
        is_faithfulness = np.array([not entry.constraint.terms for entry in self.entries], bool)
        is_matched_by_wording = is_faithfulness
        if not self.has_same_segments:
            is_matched_by_wording = is_faithfulness | ~self.violable_mask
        self.same_wording_mask = cross_grammar_mask & self._compare_wording()
        self.equivalence_mask = self.inclusion_mask & self.inclusion_mask.T
        both_matched_by_wording = np.outer(is_matched_by_wording, is_matched_by_wording)
        self.equivalence_mask |= self.same_wording_mask & both_matched_by_wording

        is_testable = self.violable_mask | is_faithfulness | self.equivalence_mask.any(axis=1)
        self.matches = {
            index: self._match_constraint(index) for index in np.flatnonzero(is_testable).tolist()
        }
        self.equivalent_pairs = self._pair_equivalent_constraints()

    def get_relation(self, i: int, j: int) -> str:
        """Return the relation of constraint `i` to its counterpart `j`."""
        if not self.violable_mask[i]:
            return RELATION_EQUIVALENT if self.has_same_segments else RELATION_SAME_WORDING
        includes = self.inclusion_mask[i, j]
        is_included = self.inclusion_mask[j, i]
        if includes and is_included:
            return RELATION_EQUIVALENT
        if includes:
            return RELATION_MORE_GENERAL
        if is_included:
            return RELATION_MORE_SPECIFIC
        return RELATION_OVERLAPPING

    def _compare_on_probes(self, side_index: int) -> CoverageTable:
        """Fill one side's rows of `coverage` and `correlation`, and return the table for its constraints."""
        side = self.sides[side_index]
        other_side = self.sides[1 - side_index]

        def count_other_violations(words: Corpus) -> np.ndarray:
            adapted_words = side.map_words_to_chart(words, other_side.grammar.chart, other_side.keys)
            return other_side.grammar.count_violations(adapted_words)

        edited_words, groups = side.edit_probes
        table = CoverageTable(side.edit_probe_violations, count_other_violations(edited_words), groups)
        block = np.ix_(self.side_indices == side_index, self.side_indices != side_index)
        self.coverage[block] = table.compute_pairwise_coverage()
        self.correlation[block] = correlate_columns(
            side.probe_violations, count_other_violations(side.probes)
        )
        return table

    def _compare_wording(self) -> np.ndarray:
        """Return a mask [constraint, constraint] of the pairs that have equal wording keys."""
        wording_keys = [
            compute_wording_key(entry.constraint, location.side.keys)
            for entry, location in zip(self.entries, self.constraint_locations)
        ]
        wording_ids = np.array([wording_keys.index(key) for key in wording_keys])
        return wording_ids[:, None] == wording_ids

    def _pair_equivalent_constraints(self) -> dict[int, int]:
        """Pair equivalent constraints one to one, preferring those with the same wording."""
        partner_by_index: dict[int, int] = {}
        for candidate_mask in (self.equivalence_mask & self.same_wording_mask, self.equivalence_mask):
            for i, j in np.argwhere(np.triu(candidate_mask)).tolist():
                if i not in partner_by_index and j not in partner_by_index.values():
                    partner_by_index[i] = j
        return partner_by_index

    def _match_constraint(self, index: int) -> ConstraintMatch:
        """Look for an equivalent, then for an exact decomposition, and then for approximate counterparts."""
        equivalent_indices = np.flatnonzero(self.equivalence_mask[index]).tolist()
        if equivalent_indices:
            counterpart_index = equivalent_indices[0]
            relation = self.get_relation(index, counterpart_index)
            return ConstraintMatch(FOUND_YES, relation, [counterpart_index], coverage=1.0)

        if self.violable_mask[index]:
            included_indices = np.flatnonzero(self.inclusion_mask[index])
            part_indices = self.relations.find_decomposition(index, included_indices)
            if part_indices:
                return ConstraintMatch(FOUND_YES, RELATION_JOINTLY_EQUIVALENT, part_indices, coverage=1.0)

        counterpart_indices, coverage = self._find_cover(index)
        if not counterpart_indices:
            relation = RELATION_BACKGROUND if self._is_in_other_background(index) else RELATION_UNMATCHED
            return ConstraintMatch(FOUND_NO, relation, [])

        status = FOUND_YES if coverage >= MIN_FOUND_COVERAGE else FOUND_PARTLY
        if len(counterpart_indices) == 1:
            relation = self.get_relation(index, counterpart_indices[0])
        else:
            relation = RELATION_JOINTLY_SIMILAR
        return ConstraintMatch(status, relation, counterpart_indices, coverage)

    def _find_cover(self, index: int) -> Cover:
        """Return the constraints of the other grammar that cover this one. There may be none."""
        if not self.has_enough_shared_segments:
            return Cover([], 0.0)
        table = self._coverage_tables[self.side_indices[index]]
        target_index = self.constraint_locations[index].entry_index
        other_indices = np.flatnonzero(self.side_indices != self.side_indices[index])
        correlations = self.correlation[index, other_indices].round(CORRELATION_DECIMALS)
        ranked_indices = np.argsort(-correlations, kind="stable")
        all_indices = ranked_indices.tolist()
        related_mask = self._compute_related_mask(index)[other_indices]
        related_indices = ranked_indices[related_mask[ranked_indices]]

        # Inclusion implies full coverage, except by a constraint that most words violate anyway.
        is_selective = table.violation_rates < MIN_FOUND_COVERAGE
        covers_fully = self.inclusion_mask[other_indices, index] & is_selective
        if covers_fully.any():
            cover = Cover([ranked_indices[covers_fully[ranked_indices]][0]], 1.0)
        else:
            cover = table.select_cover(target_index, ranked_indices, related_mask)
        if cover.coverage < MIN_FOUND_COVERAGE <= table.compute_joint_coverage(target_index, all_indices):
            # The parts of a much broader ban are not enriched one by one, so start from all and remove.
            cover = table.prune_cover(target_index, all_indices)
        if cover.coverage < MIN_PARTIAL_COVERAGE:
            cover = table.select_cover(target_index, related_indices, related_mask)
        if not cover.indices:
            # A related constraint is a counterpart however little it covers.
            indices = related_indices[:1].tolist()
            cover = Cover(indices, table.compute_joint_coverage(target_index, indices))
        return Cover(other_indices[cover.indices].tolist(), cover.coverage)

    def _compute_related_mask(self, index: int) -> np.ndarray:
        """Return whether each constraint, taken alone, is related to this one by inclusion or coverage."""
        min_coverage, max_coverage = np.sort([self.coverage[index], self.coverage[:, index]], axis=0)
        is_overlapping = (max_coverage >= MIN_FOUND_COVERAGE) | (min_coverage >= MIN_PARTIAL_COVERAGE)
        return is_overlapping | self.inclusion_mask[index] | self.inclusion_mask[:, index]

    def _is_in_other_background(self, index: int) -> bool:
        """Return whether the other grammar's background has n-grams long enough to express the constraint."""
        constraint = self.entries[index].constraint
        other_grammar = self.sides[1 - self.side_indices[index]].grammar
        if not constraint.tier.is_default or constraint.needs_syllables(other_grammar.chart):
            return False
        ngram_order = BACKGROUND_ORDERS.get(other_grammar.background.kind, 0)
        return 0 < len(constraint.simple_sequence) <= ngram_order


def list_constraint_locations(sides: Sequence[ComparisonSide]) -> list[ConstraintLocation]:
    """Return the location of every constraint of `sides`, in order."""
    return [ConstraintLocation(side, index) for side in sides for index in range(len(side.grammar.entries))]
