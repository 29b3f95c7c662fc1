"""The `show` command, which returns a grammar's table of constraints, and optionally its evidence."""

from typing import TYPE_CHECKING, Literal, overload

import numpy as np

from fstphon.analysis.constraint_selection import ConstraintSelection
from fstphon.analysis.constraint_table import list_constraints
from fstphon.analysis.constraint_types import log_missing_types
from fstphon.analysis.grammar_notes import log_missing_profile
from fstphon.api.support.arguments import resolve_count_mode
from fstphon.api.support.command import Command
from fstphon.core.errors import log
from fstphon.core.table import Table, Tables
from fstphon.display.sketch_text import SketchTable
from fstphon.formats import FilePath, ReadOptions, TableSource, read_words
from fstphon.formats.grammars.serialization import read_any_grammar
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar

if TYPE_CHECKING:
    from fstphon.analysis.evidence import Evidence


@overload
def show(
    grammar: AnyGrammar | FilePath, *, sort: str | None = ..., top: int | None = ..., type: str | None = ...,
    tier: str | None = ..., segment: str | None = ..., min_weight: float | None = ...,
    min_importance: float | None = ..., min_exceptions: float | None = ...,
    max_exceptions: float | None = ..., evidence: Literal[False] = ...,
    ablate: TableSource | bool | None = ..., word_column: str | int | None = ...,
    count_column: str | int | None = ..., skip_unknown: bool = ..., longest_match: bool = ...,
    alphabet: TableSource | None = ...,
) -> Table: ...  # fmt: skip
@overload
def show(
    grammar: AnyGrammar | FilePath, *, sort: str | None = ..., top: int | None = ..., type: str | None = ...,
    tier: str | None = ..., segment: str | None = ..., min_weight: float | None = ...,
    min_importance: float | None = ..., min_exceptions: float | None = ...,
    max_exceptions: float | None = ..., evidence: Literal[True], ablate: TableSource | bool | None = ...,
    word_column: str | int | None = ..., count_column: str | int | None = ..., skip_unknown: bool = ...,
    longest_match: bool = ..., alphabet: TableSource | None = ...,
) -> Tables: ...  # fmt: skip
@overload
def show(
    grammar: AnyGrammar | FilePath, *, sort: str | None = ..., top: int | None = ..., type: str | None = ...,
    tier: str | None = ..., segment: str | None = ..., min_weight: float | None = ...,
    min_importance: float | None = ..., min_exceptions: float | None = ...,
    max_exceptions: float | None = ..., evidence: bool, ablate: TableSource | bool | None = ...,
    word_column: str | int | None = ..., count_column: str | int | None = ..., skip_unknown: bool = ...,
    longest_match: bool = ..., alphabet: TableSource | None = ...,
) -> Table | Tables: ...  # fmt: skip
@Command(option_groups=(ConstraintSelection, ReadOptions), table_name="constraints")
def show(
    grammar: AnyGrammar | FilePath,
    *,
    sort: str | None = ConstraintSelection.sort,
    top: int | None = ConstraintSelection.top,
    type: str | None = ConstraintSelection.type,
    tier: str | None = ConstraintSelection.tier,
    segment: str | None = ConstraintSelection.segment,
    min_weight: float | None = ConstraintSelection.min_weight,
    min_importance: float | None = ConstraintSelection.min_importance,
    min_exceptions: float | None = ConstraintSelection.min_exceptions,
    max_exceptions: float | None = ConstraintSelection.max_exceptions,
    evidence: bool = False,
    ablate: TableSource | bool | None = None,
    word_column: str | int | None = ReadOptions.word_column,
    count_column: str | int | None = ReadOptions.count_column,
    skip_unknown: bool = ReadOptions.skip_unknown,
    longest_match: bool = ReadOptions.longest_match,
    alphabet: TableSource | None = ReadOptions.alphabet,
) -> Table | Tables:
    """Describe a grammar in English, or list its constraints with their weights and exceptions.

    Args:
        evidence: add the standard errors of the weights, and a table of measures for comparing grammars
            (Laplace evidence, AIC and BIC)
        ablate: add how much the log likelihood falls if each constraint is removed and the other weights are
            fitted again; this uses the training words, unless you give another corpus

    Returns:
        A table with a row for each constraint. It is displayed as a phonotactic sketch, unless you give
        `sort` or ask for more figures. With `evidence`, the result has two tables: this one is called
        `constraints`, and the other `evidence`.

        - `number`, `tier`, `constraint`, `weight`: its index in the grammar, from 1, and its definition.
        - `type`: `ban` if hardly any word violates it, and otherwise `tendency`. It is missing if unknown.
        - `observed`: its violations in the corpus, which are the exceptions.
        - `expected_by_chance`: the violations that a grammar with no constraints would expect.
        - `oe`: `observed` divided by `expected_by_chance`.
        - `expected`: the violations that this grammar expects.
        - `expected_without`: the violations that it would expect if this constraint's weight were 0.
        - `importance`: the log likelihood lost if its weight is set to 0 and no other weight changes.
        - `gain`: its gain in nats when it was learned. It is missing for a constraint that you gave.
        - `segments`, `tier_segments`: the segments that match each position, and those of its tier.
        - `topic`, `description`: its section of the sketch, and what it says in English.
        - `excluded_example`: a made-up word that violates it and is otherwise ordinary.
        - `examples`, `example_spellings`: up to three typical corpus words that violate it, and their
          spellings if the corpus has any.
        - `stability`: the share of resamples in which it recurs, if `learn` measured that.
        - `mu`, `sigma2`: the mean and variance of its prior, if some constraint has its own.
        - `standard_error`: with `evidence`, that of its weight.
        - `likelihood_lost`: with `ablate`, the log likelihood lost by removing it and refitting the rest.
        - `refitted_weight`: the best weight for the corpus, if `weight` is not. `standard_error` and
          `likelihood_lost` then refer to it.

        The table `evidence` has one row.

        - `parameters`: the number of fitted weights.
        - `log_likelihood`, `log_posterior`: the fit in nats, without and with the log density of the prior.
        - `laplace`: the log evidence, by Laplace's approximation. Higher is better.
        - `aic`, `bic`: the information criteria. Lower is better.

    Examples:
        >>> grammar = fstphon.learn("corpora/hebrew/roots.txt", "corpora/hebrew/features.tsv", quiet=True)
        >>> strongest = fstphon.show(grammar, sort="weight", top=10)
        >>> aic = fstphon.show(grammar, evidence=True)["evidence"]["aic"][0]
    """
    selection = ConstraintSelection.from_arguments(locals())
    reading = ReadOptions.from_arguments(locals())

    grammar = read_any_grammar(grammar)
    log_missing_types(grammar)
    log_missing_profile(grammar)
    include_ablation = ablate is not None and ablate is not False
    if not evidence and not include_ablation:
        table, sketch = list_constraints(grammar, selection)
        return table if selection.requests_figures else SketchTable(table, sketch)

    corpus_source = None if isinstance(ablate, bool) else ablate
    model_evidence = _compute_evidence(grammar, corpus_source, reading)
    fixed_weight_count = grammar.fixed_weight_count if isinstance(grammar, MappingGrammar) else 0

    statistics = {}
    if not model_evidence.is_close_to_optimum(grammar.weights[fixed_weight_count:]):
        log.warning(
            "These weights are not the best for the corpus, so the added figures are for refitted_weight."
        )
        statistics["refitted_weight"] = model_evidence.weights.tolist()
    if evidence:
        statistics["standard_error"] = model_evidence.standard_errors.tolist()
    if include_ablation:
        statistics["likelihood_lost"] = model_evidence.compute_ablation_losses()

    # The fixed weights come first, and have no statistics.
    extra_columns = {name: [np.nan] * fixed_weight_count + values for name, values in statistics.items()}
    table = list_constraints(grammar, selection, extra_columns).table
    if not evidence:
        return table
    return Tables(constraints=table, evidence=Table.from_rows([model_evidence.compute_summary()]))


def _compute_evidence(grammar: AnyGrammar, source: TableSource | None, reading: ReadOptions) -> "Evidence":
    """Compute the evidence on the data in `source`, or if that is None on the training data."""
    from fstphon.analysis.evidence import Evidence

    if isinstance(grammar, MappingGrammar):
        from fstphon.api.support.mappings import compute_mapping_evidence

        return compute_mapping_evidence(grammar, source, reading)
    if source is None:
        return Evidence.from_grammar(grammar)

    word_list = read_words(source, grammar.chart, reading)
    count_mode = resolve_count_mode([grammar])
    corpus = word_list.build_training_corpus(grammar.chart, count_mode, grammar.symbols.has_morphemes)
    return Evidence.from_grammar(grammar, corpus)
