"""Measure what changes when one constraint's weight is set to zero and no other weight is refitted.

The entry point is `compute_removal_effects`. For removal with refitting, see `Evidence`.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from fstphon.core.errors import LimitError, log
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar

# Imported grammars may have effectively infinite weights. A weight beyond this changes no expected count.
MAX_EFFECTIVE_WEIGHT = 60.0


class RemovalEffects(NamedTuple):
    """The effects of removing each constraint of a grammar in turn.

    Attributes:
        expected_without: [constraint] Its expected violation count once its weight is zero.
        importance: [constraint] The resulting decrease in the log likelihood of the training corpus.
    """

    expected_without: np.ndarray
    importance: np.ndarray


def has_corpus_counts(grammar: AnyGrammar) -> TypeGuard[Grammar]:
    """Return whether `grammar` is a word grammar with the weights and counts that give a likelihood."""
    if not isinstance(grammar, Grammar) or not grammar.lengths or not grammar.entries:
        return False
    values = np.array([[entry.observed, entry.weight] for entry in grammar.entries], float)
    return not np.isnan(values).any()


def compute_removal_effects(
    grammar: AnyGrammar, constraint_indices: Sequence[int], importance_only: bool = False
) -> RemovalEffects:
    """Compute the effects of removing each of the given constraints, at one forward-backward pass each.

    With `importance_only`, the backward passes are skipped and `expected_without` is NaN.

    Returns:
        Arrays over all the grammar's constraints, with NaN outside `constraint_indices`. They are entirely
        NaN for a mapping grammar, a grammar with no corpus counts, or one whose automaton is too large.
    """
    constraint_count = len(grammar.entries)
    effects = RemovalEffects(np.full(constraint_count, np.nan), np.full(constraint_count, np.nan))
    if not (constraint_indices and has_corpus_counts(grammar)):
        return effects

    # These imports load numba, which is slow.
    from fstphon.compiled.worker_pool import open_worker_pool
    from fstphon.learning.fitting.word_model import WordModel

    try:
        model = WordModel(grammar.without_residual)
    except LimitError as error:
        log.warning("Importance is left empty: " + error.message + ".")
        return effects

    weights = np.minimum(grammar.weights, MAX_EFFECTIVE_WEIGHT)
    full_log_z = model.run_forward_pass(weights).log_z
    # The uncapped weights apply to the observed violations. Their excess does not change log Z.
    observed_penalties = grammar.weights * model.observed

    def measure_removal(index: int) -> tuple[float, float]:
        reduced_weights = weights.copy()
        reduced_weights[index] = 0
        forward_pass = model.run_forward_pass(reduced_weights)
        importance = model.length_counts @ (forward_pass.log_z - full_log_z) - observed_penalties[index]
        if importance_only:
            return np.nan, importance
        return model.compute_expected_counts(forward_pass)[index], importance

    with open_worker_pool() as pool:
        results = pool.map(measure_removal, constraint_indices)
    for index, (expected, importance) in zip(constraint_indices, results):
        effects.expected_without[index] = expected
        effects.importance[index] = importance
    return effects
