"""Build the rows that one pair of grammars adds to the tables of a comparison (`build_pair_rows`)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from fstphon.comparison.divergence import compare_distributions
from fstphon.comparison.grammar_pair import RELATION_JOINTLY_EQUIVALENT, RELATION_UNMATCHED, GrammarPair
from fstphon.constraints import DEFAULT_TIER
from fstphon.core.table import Row
from fstphon.phonology import Corpus

# The name of a table, and one of its rows.
NamedRow = tuple[str, Row]
# For each side, the table of the constraints that only it has. These are also columns of `constraints`.
ONLY_NAMES = ("only_a", "only_b")


def build_pair_rows(pair: GrammarPair, corpus: Corpus | None, seed: int) -> dict[str, list[Row]]:
    """Return the rows for `pair`, by table name. `corpus` and `seed` are for `compare_distributions`."""
    side_a, side_b = pair.sides
    divergence_rows, word_rows = compare_distributions(pair, corpus, seed)
    named_rows = chain(
        _generate_match_rows(pair),
        _generate_relation_rows(pair),
        _generate_unmatched_name_rows(pair),
        (("words", row) for row in word_rows),
    )
    rows_by_table: defaultdict[str, list[Row]] = defaultdict(list)
    for table_name, row in named_rows:
        rows_by_table[table_name].append({"grammar_a": side_a.name, "grammar_b": side_b.name} | row)

    summary_row = _build_summary_row(pair, rows_by_table, divergence_rows)
    return {"summary": [summary_row], **rows_by_table, "divergence": divergence_rows}


def format_constraint_label(row: Row, suffix: str = "") -> str:
    """Return the label for a row's columns `constraint<suffix>` and `tier<suffix>`, or an empty string."""
    text = row.get(f"constraint{suffix}")
    tier = row.get(f"tier{suffix}")
    if tier in (None, DEFAULT_TIER):
        return text or ""
    return f"{text} on {tier}"


def _build_summary_row(
    pair: GrammarPair, rows_by_table: defaultdict[str, list[Row]], divergence_rows: Sequence[Row]
) -> Row:
    distance = None
    if divergence_rows:
        distance = sum(row["kl"] for row in divergence_rows) / 2
    variance = sum((row["standard_error"] or 0) ** 2 for row in divergence_rows)
    has_same_wording = pair.same_wording_mask[pair.side_indices == 0].any(axis=1)
    return {
        "a": pair.sides[0].name,
        "b": pair.sides[1].name,
        "shared": len(rows_by_table["shared"]),
        "only_a": len(rows_by_table["only_a"]),
        "only_b": len(rows_by_table["only_b"]),
        "together": len(rows_by_table["together"]),
        "same_wording": int(has_same_wording.sum()),
        "segments": len(pair.shared_segments[0]),
        "distance": distance,
        "distance_error": variance**0.5 / 2 if variance else None,
        "untested": len(rows_by_table["untested"]),
    }


def _describe_constraint(pair: GrammarPair, index: int | None, suffix: str = "") -> Row:
    """Return the columns that identify a constraint, with `suffix` appended to their names."""
    if index is None:
        return {}
    side, entry_index = pair.constraint_locations[index]
    entry = pair.entries[index]
    return {
        f"number{suffix}": entry_index + 1,
        f"tier{suffix}": entry.constraint.tier.text,
        f"constraint{suffix}": entry.constraint.text,
        f"weight{suffix}": entry.weight,
        f"importance{suffix}": float(side.importance[entry_index]),
        f"description{suffix}": _get_sentence(pair, index),
    }


def _get_sentence(pair: GrammarPair, index: int) -> str:
    side, entry_index = pair.constraint_locations[index]
    return side.sentences[entry_index]


def _describe_example(pair: GrammarPair, index: int) -> Row:
    side, entry_index = pair.constraint_locations[index]
    example = side.find_example(entry_index)
    return {"example": example.word, "attested": example.is_attested}


def _describe_match(pair: GrammarPair, index: int) -> Row:
    """Return the columns that say whether the other grammar has a constraint, and what covers it."""
    match = pair.matches[index]
    counterparts = [pair.entries[j].constraint for j in match.counterpart_indices]
    distinct_tiers = dict.fromkeys(counterpart.tier.text for counterpart in counterparts)
    max_correlation = None
    if counterparts:
        max_correlation = float(pair.correlation[index, match.counterpart_indices].max())
    return {
        "found": match.status,
        "relation": match.relation,
        "covered": match.coverage,
        "counterpart": " + ".join(counterpart.label for counterpart in counterparts),
        "counterpart_tier": " + ".join(distinct_tiers),
        "degree": max_correlation,
        "counterpart_description": " ".join(_get_sentence(pair, j) for j in match.counterpart_indices),
    }


def _generate_match_rows(pair: GrammarPair) -> Iterator[NamedRow]:
    """Yield each constraint in exactly one of `shared`, `only_a`, `only_b` and `untested`.

    Rows are in descending order of importance, and then of weight. A constraint that is the sum of several
    others also gets a row in `together`.
    """
    importances = np.concatenate([side.importance for side in pair.sides])
    weights = np.array([entry.weight for entry in pair.entries])
    for index in np.lexsort((-weights, -importances)).tolist():
        if index in pair.equivalent_pairs.values():
            continue  # Its partner's row of `shared` lists it.

        if index in pair.equivalent_pairs:
            partner_index = pair.equivalent_pairs[index]
            row = _describe_constraint(pair, index, "_a") | _describe_constraint(pair, partner_index, "_b")
            row["relation"] = pair.get_relation(index, partner_index)
            yield "shared", row | _describe_example(pair, index)
            continue

        grammar_name = pair.constraint_locations[index].side.name
        constraint_columns = _describe_constraint(pair, index)
        if index not in pair.matches:
            yield "untested", {"grammar": grammar_name} | constraint_columns
            continue

        match_columns = _describe_match(pair, index)
        table_name = ONLY_NAMES[pair.side_indices[index]]
        yield table_name, constraint_columns | _describe_example(pair, index) | match_columns
        if match_columns["relation"] == RELATION_JOINTLY_EQUIVALENT:
            parts = match_columns["counterpart"]
            yield "together", {"grammar": grammar_name, **constraint_columns, "parts": parts}


def _generate_relation_rows(pair: GrammarPair) -> Iterator[NamedRow]:
    """Yield the table `constraints`: each constraint with its equivalents, or else its first counterpart."""
    index_pairs: set[tuple[int | None, int | None]] = set()
    for index, side_index in enumerate(pair.side_indices):
        for partner_index in _list_partner_indices(pair, index):
            index_pairs.add((index, partner_index) if side_index == 0 else (partner_index, index))

    def get_sort_key(index_pair: tuple[int | None, int | None]) -> list[float]:
        return [np.inf if index is None else index for index in index_pair]

    for index_a, index_b in sorted(index_pairs, key=get_sort_key):
        row = _describe_relation(pair, index_a, index_b)
        row |= _describe_constraint(pair, index_a, "_a")
        row |= _describe_constraint(pair, index_b, "_b")
        yield "constraints", row


def _list_partner_indices(pair: GrammarPair, index: int) -> Sequence[int | None]:
    """Return a constraint's equivalents, or else its first counterpart, or else a single None."""
    equivalent_indices = np.flatnonzero(pair.equivalence_mask[index]).tolist()
    if equivalent_indices:
        return equivalent_indices
    if index in pair.matches and pair.matches[index].counterpart_indices:
        return pair.matches[index].counterpart_indices[:1]
    return [None]


def _describe_relation(pair: GrammarPair, index_a: int | None, index_b: int | None) -> Row:
    """Return the columns that relate two constraints, with a shortest word that violates each one more."""
    if index_a is None or index_b is None:
        return {"relation": RELATION_UNMATCHED}

    is_equivalent = pair.equivalence_mask[index_a, index_b]
    row: Row = {
        "relation": pair.get_relation(index_a, index_b),
        "same_wording": bool(pair.same_wording_mask[index_a, index_b]),
        "degree": 1.0 if is_equivalent else float(pair.correlation[index_a, index_b]),
    }
    if pair.violable_mask[index_a]:
        witnesses = pair.relations.find_witnesses(index_a, index_b)
        for column, witness, segments in zip(ONLY_NAMES, witnesses, pair.shared_segments):
            row[column] = None if witness is None else " ".join(segments[index] for index in witness)
    return row


def _generate_unmatched_name_rows(pair: GrammarPair) -> Iterator[NamedRow]:
    """Yield the table `unmatched`: the segments and features that only one of the charts has."""
    for kind, separator in (("segments", " "), ("features", ", ")):
        for side, other_side in (pair.sides, pair.sides[::-1]):
            other_keys = set(getattr(other_side.keys, kind).values())
            names = [name for name, key in getattr(side.keys, kind).items() if key not in other_keys]
            if names:
                yield "unmatched", {"only_in": side.name, "kind": kind, "names": separator.join(names)}
