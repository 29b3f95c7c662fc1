"""The statistics that a grammar stores about its training corpus.

`count_observed_violations` stores the counts that fitting needs. After fitting, `add_baseline_and_types`
and `cache_log_z` store what is needed to display and score the grammar without the corpus.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fstphon.learning.bans import BanTest
from fstphon.learning.fitting.grammar_fitting import FittedGrammar, fit_all_weights
from fstphon.learning.fitting.word_model import WordModel
from fstphon.model.grammar import LOG_Z_LENGTH_MARGIN, Grammar, count_word_lengths
from fstphon.phonology.corpus import Corpus
from fstphon.shortest_distance.forward_backward import MIN_FINAL_MASS, run_forward_pass
from fstphon.wfst.grammar_machine import GrammarMachine


def count_observed_violations(grammar: Grammar, corpus: Corpus) -> Grammar:
    """Return `grammar` with the word lengths and observed counts of `corpus`, its sufficient statistics."""
    corpus = grammar.encode_words(corpus)
    observed_counts = grammar.violation_counter.count_totals(corpus).tolist()
    entries = tuple(
        replace(entry, observed=observed, expected_by_chance=None)
        for entry, observed in zip(grammar.entries, observed_counts)
    )
    tables = [table.replace_observed_counts(corpus, grammar.symbols) for table in grammar.weight_tables]
    return replace(grammar.replace_weight_tables(tables), entries=entries, lengths=count_word_lengths(corpus))


def compute_expected_by_chance(grammar: Grammar, machine: GrammarMachine | None = None) -> list[float]:
    """Compute each constraint's expected violations under the background, refitted with no constraints.

    Args:
        grammar: A grammar that holds observed counts.
        machine: Its machine, if that has been built. Otherwise the constraints are processed in groups, so
            that there is no limit on their number.
    """
    return _count_under_baseline(grammar, fit_baseline(grammar), machine)


def fit_baseline(grammar: Grammar) -> FittedGrammar:
    """Refit the background of `grammar` with no constraints. That baseline defines counts by chance."""
    return fit_all_weights(replace(grammar, entries=(), residual=None))


def _count_under_baseline(
    grammar: Grammar, baseline: FittedGrammar, machine: GrammarMachine | None
) -> list[float]:
    if machine:
        groups = [np.arange(len(grammar.entries))]
    else:
        groups = [constraint_indices for constraint_indices, _ in grammar.violation_counter.constraint_groups]

    expected = np.zeros(len(grammar.entries))
    for constraint_indices in groups:
        group_grammar = replace(
            baseline.grammar, entries=tuple(grammar.entries[i] for i in constraint_indices)
        )
        group_machine = machine or baseline.model.machine.intersect_constraints(group_grammar.constraints)
        model = WordModel(group_grammar, group_machine)
        expected[constraint_indices] = model.compute_counts(np.zeros(len(constraint_indices))).expected
    return expected.tolist()


def cache_log_z(grammar: Grammar, machine: GrammarMachine) -> Grammar:
    """Fill `grammar.log_z` in place, so that scoring needs no machine, and return `grammar`.

    `machine` is the grammar's machine without the residual. If the forward pass underflows at any length,
    the cache is left unchanged.
    """
    if grammar.residual:
        residual_automaton = grammar.residual.build_context_automaton(grammar.symbols)
        machine = machine.intersect_constraints([], [residual_automaton])
    model = WordModel(grammar, machine)
    max_length = max(grammar.lengths) + LOG_Z_LENGTH_MARGIN
    _, scale_factors, final_mass = run_forward_pass(
        model.build_packed_automaton(model.initial_weights), max_length
    )
    if (final_mass > MIN_FINAL_MASS).all():
        grammar.log_z[:] = (np.cumsum(np.log(scale_factors)) + np.log(final_mass)).tolist()
    return grammar


def add_baseline_and_types(
    grammar: Grammar,
    corpus: Corpus,
    machine: GrammarMachine | None = None,
    ban_test: BanTest | None = None,
    baseline: FittedGrammar | None = None,
) -> Grammar:
    """Return `grammar` with `expected_by_chance` and any missing `type` set in each entry.

    `machine` is as in `compute_expected_by_chance`. `ban_test` is built from `corpus`, and `baseline` by
    `fit_baseline`, unless they are given.
    """
    corpus = grammar.encode_words(corpus)
    baseline = baseline or fit_baseline(grammar)
    if ban_test is None:
        run_baseline_pass = partial(baseline.model.run_forward_pass, baseline.fit_result.weights)
        ban_test = BanTest(corpus.discount_families(), grammar.symbols, run_baseline_pass)

    entries = []
    for entry, count in zip(grammar.entries, _count_under_baseline(grammar, baseline, machine)):
        entry_type = entry.type or ban_test.classify_constraint(
            entry.constraint, entry.observed or 0.0, count
        )
        entries.append(replace(entry, expected_by_chance=count, type=entry_type))
    return replace(grammar, entries=tuple(entries))
