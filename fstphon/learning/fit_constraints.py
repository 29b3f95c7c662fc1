"""Weighting a list of constraints that the user has supplied.

`fit_constraints` builds and fits the grammar. `warn_redundant_constraints` then reports the constraints whose
weights the data cannot determine.
"""

from collections.abc import Sequence

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.core.errors import log
from fstphon.core.messages import Hint, Parameter
from fstphon.learning.corpus_statistics import count_observed_violations
from fstphon.learning.fitting.grammar_fitting import FittedGrammar, fit_all_weights
from fstphon.learning.prior_selection import select_prior_variance
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.training import TrainingRecord
from fstphon.model.weight_tables import find_representable_constraints
from fstphon.phonology.corpus import Corpus
from fstphon.shortest_distance.equivalence import are_equivalent, is_violable
from fstphon.wfst.symbol_table import SymbolTable

# Two constraints are tested for equivalence only if their expected counts agree to this relative tolerance.
EXPECTED_COUNT_TOLERANCE = 1e-9


def fit_constraints(
    initial_entries: Sequence[WeightedConstraint],
    corpus: Corpus,
    symbols: SymbolTable,
    training: TrainingRecord,
    workers: WorkerPool,
) -> FittedGrammar:
    """Fit a grammar with the constraints of `initial_entries` to `corpus`.

    Args:
        initial_entries: The constraints and their priors. Their weights and statistics are ignored.
        corpus: The training words.
        symbols: The alphabet of the grammar.
        training: The record to store in the grammar. Its settings choose the background and `sigma2`.
        workers: The threads for selecting the prior of an n-gram background.
    """
    entries = tuple(
        WeightedConstraint(entry.constraint, mu=entry.mu, sigma2=entry.sigma2, type=entry.type)
        for entry in initial_entries
    )
    background = Background.create_uniform(training.settings.background or "none", symbols)
    grammar = Grammar(symbols, entries, training=training, background=background)
    corpus = grammar.encode_words(corpus)
    grammar = select_prior_variance(grammar, corpus, workers)
    return fit_all_weights(count_observed_violations(grammar, corpus))


def warn_redundant_constraints(fitted: FittedGrammar) -> None:
    """Warn of constraints that cannot be violated, duplicate an earlier one, or duplicate the background."""
    warn_inviolable_or_duplicate(fitted.grammar)
    _warn_representable_by_background(fitted)


def warn_inviolable_or_duplicate(grammar: Grammar) -> None:
    """Warn of constraints that cannot be violated, or have the same violations as an earlier one."""
    constraints = grammar.constraints
    lengths = np.array(sorted(grammar.lengths))
    expected = np.array([entry.expected for entry in grammar.entries], float)
    for i, constraint in enumerate(constraints):
        if expected[i] == 0 and not is_violable(constraint, grammar.symbols, lengths):
            log.warning(f"No word of the corpus's lengths can violate {constraint.label}.")
            continue
        has_same_count = np.isclose(expected[:i], expected[i], rtol=EXPECTED_COUNT_TOLERANCE, atol=0)
        for j in np.flatnonzero(has_same_count).tolist():
            if are_equivalent(constraints[j], constraint, grammar.symbols, lengths):
                log.warning(f"{constraint.label} duplicates {constraints[j].label}, so they share a weight.")
                break


def _warn_representable_by_background(fitted: FittedGrammar) -> None:
    grammar = fitted.grammar
    constraint_indices: set[int] = set()
    for table in grammar.background.weight_tables:
        constraint_indices.update(find_representable_constraints(table, fitted.model.machine))
    if not constraint_indices:
        return

    labels = ", ".join(grammar.entries[i].constraint.label for i in sorted(constraint_indices))
    log.warning(
        f"The background of {grammar.background.kind} already does the work of {labels}, so such a weight "
        "says little and its O/E is about 1"
        + Hint("To leave that work to the constraints, give " + Parameter("background", "none") + ".")
    )
