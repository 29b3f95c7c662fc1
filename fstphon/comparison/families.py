"""Cluster the constraints of three or more grammars into families (`build_family_table`).

A *family* is a head constraint together with the constraints, from any of the grammars, whose violations
correlate with the head's. It also lists the constraints with which any grammar covers the head, as in the
comparison of two grammars. Each family is one row of the table `recurring`.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain

import numpy as np

from fstphon.analysis.similarity import NEAR_EQUIVALENT_CORRELATION, correlate_columns
from fstphon.comparison.chart_keys import collect_mentioned_keys
from fstphon.comparison.grammar_pair import (
    CORRELATION_DECIMALS,
    FOUND_YES,
    ConstraintLocation,
    GrammarPair,
    list_constraint_locations,
)
from fstphon.comparison.pair_rows import format_constraint_label
from fstphon.comparison.sides import ComparisonSide
from fstphon.constraints import Constraint
from fstphon.core.table import Row, Table, deduplicate_names
from fstphon.model.grammar import WeightedConstraint

# A member that repeats up to `MIN_KEY_OVERLAP` of the head's feature values must correlate with the head at
# `NEAR_EQUIVALENT_CORRELATION`. That threshold falls linearly to `MIN_CORRELATION` if it repeats them all.
MIN_KEY_OVERLAP = 0.5
MIN_CORRELATION = 0.3

Cluster = list[ConstraintLocation]


def build_family_table(sides: Sequence[ComparisonSide], pairs: Sequence[GrammarPair]) -> Table:
    """Return the table `recurring`, with the families that span the most grammars first."""
    locations = list_constraint_locations(sides)
    indices_by_side = {
        side: np.flatnonzero([location.side is side for location in locations]) for side in sides
    }
    constraints = [constraint for side in sides for constraint in side.grammar.constraints]
    mentioned_keys = [
        collect_mentioned_keys(constraint, location.side.keys)
        for constraint, location in zip(constraints, locations)
    ]

    similarity = _compute_similarity(indices_by_side, pairs)
    similarity *= similarity >= _compute_membership_thresholds(mentioned_keys)

    clusters = [
        [locations[index] for index in member_indices]
        for member_indices in _cluster_greedily(similarity, list(indices_by_side.values()))
    ]
    keys_by_location = dict(zip(locations, mentioned_keys))

    families: dict[Hashable, Cluster] = {}
    for members in _add_covers(clusters, _collect_covers(pairs)):
        head = members[0]
        head_constraint = head.side.grammar.entries[head.entry_index].constraint
        family_key = _get_agreement_key(head_constraint, keys_by_location[head]) or head
        families.setdefault(family_key, []).extend(members)

    rows = [_build_family_row(list(dict.fromkeys(members)), sides) for members in families.values()]
    table = Table.from_rows(sorted(rows, key=lambda row: -row["grammars"]))
    table.display_table = _build_display_table(table, len(sides))
    table.latex_table = Table({name: table.display_table[name] for name in ("family", "grammars")})
    return table


def _compute_similarity(
    indices_by_side: Mapping[ComparisonSide, np.ndarray], pairs: Sequence[GrammarPair]
) -> np.ndarray:
    """Return the correlations [constraint, constraint], with 1 for equivalents that are worded alike."""
    constraint_count = sum(map(len, indices_by_side.values()))
    similarity = np.zeros((constraint_count, constraint_count))
    for pair in pairs:
        indices = np.concatenate([indices_by_side[side] for side in pair.sides])
        is_identical = pair.equivalence_mask & pair.same_wording_mask
        similarity[np.ix_(indices, indices)] = np.maximum(pair.correlation, is_identical)
    for side, indices in indices_by_side.items():
        similarity[np.ix_(indices, indices)] = correlate_columns(side.probe_violations, side.probe_violations)
    np.fill_diagonal(similarity, 1)
    return similarity


def _compute_membership_thresholds(mentioned_keys: Sequence[set[Hashable]]) -> np.ndarray:
    """Return the minimum similarity for membership of a family, of shape [head, member]."""
    overlaps = [
        [_compute_key_overlap(head_keys, member_keys) for member_keys in mentioned_keys]
        for head_keys in mentioned_keys
    ]
    return np.interp(overlaps, [MIN_KEY_OVERLAP, 1], [NEAR_EQUIVALENT_CORRELATION, MIN_CORRELATION])


def _compute_key_overlap(head_keys: set[Hashable], member_keys: set[Hashable]) -> float:
    """Return the proportion of `head_keys` that the member repeats, or 0 if the member has fewer keys."""
    if not head_keys or len(member_keys) < len(head_keys):
        return 0.0
    return len(head_keys & member_keys) / len(head_keys)


def _cluster_greedily(similarity: np.ndarray, grammar_indices: Sequence[np.ndarray]) -> list[list[int]]:
    """Return disjoint clusters that each span at least two grammars, with the head of each first.

    Each step selects the head with the greatest sum, over grammars, of its squared similarity to the closest
    constraint there. Its cluster takes every remaining constraint with nonzero similarity to it.

    Args:
        similarity: A matrix [head, member] that is zero where membership is not allowed. It is overwritten.
        grammar_indices: For each grammar, the indices of its constraints.
    """
    clusters: list[list[int]] = []
    while True:
        best_by_grammar = np.array(
            [similarity[:, indices].max(axis=1, initial=0) for indices in grammar_indices]
        )
        spans_grammars = (best_by_grammar > 0).sum(axis=0) > 1
        squared_sums = (best_by_grammar**2).sum(axis=0).round(CORRELATION_DECIMALS)
        head_scores = np.where(spans_grammars, squared_sums, 0)
        if not head_scores.any():
            return clusters

        head_index = int(head_scores.argmax())
        member_indices = np.flatnonzero(similarity[head_index]).tolist()
        member_indices.sort(key=lambda index: (index != head_index, -similarity[head_index, index]))
        clusters.append(member_indices)
        similarity[member_indices] = 0
        similarity[:, member_indices] = 0


def _collect_covers(pairs: Sequence[GrammarPair]) -> dict[ConstraintLocation, list[Cluster]]:
    """Return, for each constraint that some other grammar has, its counterparts in each such grammar."""
    covers: dict[ConstraintLocation, list[Cluster]] = {}
    for pair in pairs:
        locations = pair.constraint_locations
        for index, match in pair.matches.items():
            if match.status == FOUND_YES:
                counterparts = [locations[j] for j in match.counterpart_indices]
                covers.setdefault(locations[index], []).append(counterparts)
    return covers


def _add_covers(
    clusters: Sequence[Cluster], covers: Mapping[ConstraintLocation, list[Cluster]]
) -> list[Cluster]:
    """Add a cluster for each jointly covered constraint, and extend all to the grammars that cover the head.

    A constraint that a single other one covers is only a special case of it, so it heads no new cluster.
    """
    new_clusters = []
    listed_locations = set(chain(*clusters))
    for head, head_covers in sorted(covers.items(), key=lambda item: -len(item[1])):
        if head not in listed_locations and all(len(cover) > 1 for cover in head_covers):
            new_clusters.append([head])
            listed_locations.update(*head_covers)

    return [list(chain(members, *covers.get(members[0], []))) for members in [*clusters, *new_clusters]]


def _get_agreement_key(constraint: Constraint, mentioned_keys: set[Hashable]) -> Hashable:
    """Return a key that merges the families of *[+F][-F] and *[-F][+F], or None for other shapes."""
    feature_values = [key for key in mentioned_keys if isinstance(key, tuple)]
    features = {feature for _, feature in feature_values}
    has_opposite_values = len(features) < len(feature_values)
    if len(constraint.pattern) == 2 and has_opposite_values:
        return constraint.tier.text, frozenset(mentioned_keys)
    return None


def _build_family_row(members: Sequence[ConstraintLocation], sides: Sequence[ComparisonSide]) -> Row:
    """Return a row that gives each grammar the weight of its closest member and the wording of all."""
    entries_by_name: dict[str, list[WeightedConstraint]] = {side.name: [] for side in sides}
    for side, entry_index in members:
        entries_by_name[side.name].append(side.grammar.entries[entry_index])

    head_side, head_entry_index = members[0]
    head = head_side.grammar.constraints[head_entry_index]
    names_with_members = [name for name, entries in entries_by_name.items() if entries]
    row: Row = {
        "tier": head.tier.text,
        "constraint": head.text,
        "grammars": len(names_with_members),
        "found_in": ", ".join(names_with_members),
    }

    weights = [entries[0].weight if entries else None for entries in entries_by_name.values()]
    wordings = [
        "; ".join(entry.constraint.label for entry in entries) for entries in entries_by_name.values()
    ]
    wording_columns = [f"in {name}" for name in entries_by_name]
    column_names = deduplicate_names(
        [*entries_by_name, *wording_columns], reserved_names=[*row, "description"]
    )
    row |= dict(zip(column_names, [*weights, *wordings]))
    return row | {"description": head_side.sentences[head_entry_index]}


def _build_display_table(table: Table, grammar_count: int) -> Table:
    wording_columns = list(table.columns)[-grammar_count - 1 : -1]
    columns = {
        "description": table.columns.get("description", []),
        "grammars": table.columns.get("grammars", []),
        "family": [format_constraint_label(row) for row in table],
    }
    for name in wording_columns:
        columns[name] = table[name]
    return Table(columns, detail_columns=["family", *wording_columns])
