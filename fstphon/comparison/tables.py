"""Run a comparison and assemble its tables (`compare_grammars`). docs/comparing.md defines them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from fstphon.analysis.similarity import generate_probes
from fstphon.comparison.chart_keys import ChartKeys, SpellingMap, build_chart_keys, find_shared_segments
from fstphon.comparison.divergence import sample_corpus
from fstphon.comparison.edit_probes import generate_edit_probes
from fstphon.comparison.families import build_family_table
from fstphon.comparison.grammar_pair import GrammarPair
from fstphon.comparison.models import ModelComparison, is_unfitted_list
from fstphon.comparison.pair_rows import build_pair_rows
from fstphon.comparison.presentation import prepare_for_display
from fstphon.comparison.sides import ComparisonSide, restrict_grammar
from fstphon.core.errors import LimitError, log, require
from fstphon.core.messages import Parameter
from fstphon.core.table import Row, Table, Tables, deduplicate_names
from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus

_ONLY_COLUMNS = (
    "number tier constraint weight importance example relation degree counterpart found counterpart_tier "
    "covered attested description counterpart_description"
)
# These tables are present even with no rows. Their columns follow `grammar_a` and `grammar_b`.
REQUIRED_TABLE_COLUMNS = {
    "constraints": (
        "relation degree tier_a constraint_a weight_a tier_b constraint_b weight_b "
        "only_a only_b number_a importance_a number_b importance_b same_wording description_a description_b"
    ),
    "shared": (
        "number_a tier_a constraint_a weight_a importance_a "
        "number_b tier_b constraint_b weight_b importance_b relation example attested "
        "description_a description_b"
    ),
    "only_a": _ONLY_COLUMNS,
    "only_b": _ONLY_COLUMNS,
}


def compare_grammars(
    grammars: Mapping[str, Grammar],
    corpus: Corpus | None = None,
    lengths: Sequence[int] = (),
    spellings: SpellingMap = (),
    seed: int = 0,
    models: ModelComparison | None = None,
) -> Tables:
    """Compare every pair of `grammars`.

    Args:
        grammars: Two or more grammars, by name.
        corpus: Words in the first grammar's chart, on which to compare fit and from which to make probes.
        lengths: Word lengths to use instead of the grammars' own.
        spellings: The correspondence between names that differ across the charts.
        seed: The seed for sampled words and probes.
        models: A comparison of fit that the caller has made, for data other than words.

    Returns:
        The tables that docs/comparing.md lists.
    """
    chart_keys = build_chart_keys([grammar.chart for grammar in grammars.values()], spellings)

    shared_corpus = None
    if corpus is not None:
        shared_segments = find_shared_segments(chart_keys)
        shared_corpus = _restrict_corpus(corpus, shared_segments[0])
        restricted_grammars = {
            name: restrict_grammar(grammar, segments)
            for (name, grammar), segments in zip(grammars.items(), shared_segments)
        }
        models = ModelComparison.from_word_grammars(restricted_grammars, shared_corpus)
    elif _have_same_training_corpus(grammars):
        # A machine may exceed the limits under another grammar's n-grams. The lists can still be compared.
        with suppress(LimitError):
            models = ModelComparison.from_word_grammars(grammars, None)

    sides = _build_sides(grammars, chart_keys, corpus, lengths, seed, models)
    pairs = [GrammarPair(side_a, side_b) for side_a, side_b in combinations(sides, 2)]

    rows_by_table: defaultdict[str, list[Row]] = defaultdict(list)
    example_corpus = shared_corpus if len(pairs) == 1 else None
    for pair in pairs:
        for table_name, rows in build_pair_rows(pair, example_corpus, seed).items():
            rows_by_table[table_name] += rows
        # Creating this key before any test has a row fixes its position in the order of the tables.
        nested_rows = rows_by_table["nested"]
        # With `lengths`, equivalence was decided on other lengths than those of the data that were fitted.
        if models and not lengths:
            test_row = models.run_likelihood_ratio_test(pair)
            if test_row is not None:
                nested_rows.append(test_row)

    tables = _build_tables(rows_by_table)
    if len(sides) > 2:
        tables["distances"] = _build_distance_table(list(grammars), rows_by_table["summary"])
        tables["recurring"] = build_family_table(sides, pairs)
    if models:
        tables["models"] = models.to_table()
    prepare_for_display(tables, grammars, pairs, models)
    return tables


def _have_same_training_corpus(grammars: Mapping[str, Grammar]) -> bool:
    digests = {grammar.training.corpus for grammar in grammars.values()}
    return len(digests) == 1 and all(digests)


def _restrict_corpus(corpus: Corpus, segments: list[str]) -> Corpus:
    """Return the words of `corpus` that contain only `segments`, under a chart of those segments."""
    keep_mask = corpus.project_tier(corpus.chart.encode_mask(segments)).lengths == corpus.lengths
    require(
        keep_mask.any(),
        "every word of the corpus has a segment that one of the grammars lacks",
        parameter="corpus",
        hint="see " + Parameter("map"),
    )
    if not keep_mask.all():
        log.warning(f"Fit is judged on the {keep_mask.sum():,} of {len(corpus):,} words that all can spell.")
    words = corpus.select_words(np.flatnonzero(keep_mask))
    return words.convert_to_chart(corpus.chart.select_segments(segments))


def _build_sides(
    grammars: Mapping[str, Grammar],
    chart_keys: Sequence[ChartKeys],
    corpus: Corpus | None,
    lengths: Sequence[int],
    seed: int,
    models: ModelComparison | None,
) -> list[ComparisonSide]:
    compared_grammars = list(grammars.values())
    if lengths:
        uniform_lengths = dict.fromkeys(lengths, 1.0)
        compared_grammars = [replace(grammar, lengths=uniform_lengths) for grammar in compared_grammars]
        corpus = None  # Its words have other lengths, so the probes are sampled instead.

    sides = []
    for name, grammar, keys in zip(grammars, compared_grammars, chart_keys):
        if corpus is not None and set(corpus.chart.segments) == set(grammar.chart.segments):
            base_words = corpus.convert_to_chart(grammar.chart)
        else:
            base_words = _sample_language(grammar, compared_grammars, seed)
        fitted_grammar = grammars[name]
        if models and is_unfitted_list(fitted_grammar):
            fitted_grammar = models.grammars[name]
        probes = generate_probes(base_words, seed)
        edit_probes = generate_edit_probes(base_words, seed)
        sides.append(ComparisonSide(name, grammar, keys, probes, edit_probes, fitted_grammar))
    return sides


def _sample_language(grammar: Grammar, all_grammars: Sequence[Grammar], seed: int) -> Corpus:
    """Sample words from the largest fitted grammar that has the same segments as `grammar`."""
    candidates = [other for other in all_grammars if other.chart.segments == grammar.chart.segments]
    source = max(candidates, key=lambda other: (not is_unfitted_list(other), len(other.entries)))
    source = source.without_residual
    weighted_entries = tuple(entry for entry in source.entries if not np.isnan(entry.weight))
    try:
        words = sample_corpus(replace(source, entries=weighted_entries), seed)
    except LimitError:
        words = sample_corpus(replace(source, entries=()), seed)
    return replace(words, chart=grammar.chart)


def _build_tables(rows_by_table: Mapping[str, list[Row]]) -> Tables:
    """Return the required tables, followed by every other table that has rows."""
    tables = Tables()
    for name, columns in REQUIRED_TABLE_COLUMNS.items():
        tables[name] = Table.from_rows(
            rows_by_table.get(name, []), ["grammar_a", "grammar_b", *columns.split()]
        )
    for name, rows in rows_by_table.items():
        if rows and name not in tables:
            tables[name] = Table.from_rows(rows)
    return tables


def _build_distance_table(names: list[str], summary_rows: list[Row]) -> Table:
    """Return the symmetric matrix of distances, with a row and a column for each grammar."""
    distances = {frozenset((row["a"], row["b"])): row["distance"] for row in summary_rows}
    columns: dict[str, list] = {"grammar": names}
    for column_name, name in zip(deduplicate_names(names, ["grammar"]), names):
        columns[column_name] = [distances.get(frozenset((name, row_name)), 0.0) for row_name in names]
    return Table(columns)
