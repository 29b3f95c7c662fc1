"""The method `hw`, which is the selection heuristic of Hayes & Wilson 2008.

A constraint's *accuracy* is the upper confidence limit on its O/E, so lower is better. The method exhausts a
schedule of accuracy levels. Within a level it prefers shorter constraints, then more general ones, and then
more accurate ones.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.candidates.match_counting import count_matches
from fstphon.learning.methods.oe import ObservedExpectedMethod
from fstphon.learning.search.accuracy_selection import find_best_within_limit, select_most_accurate
from fstphon.learning.search.candidate_search import CandidateSearch
from fstphon.model.training import InductionStep


class HayesWilsonMethod(ObservedExpectedMethod):
    """Selection by length and then generality, within each accuracy level in turn."""

    def select_constraint(
        self, search: CandidateSearch, history: Sequence[InductionStep]
    ) -> list[InductionStep]:
        max_level = search.settings.max_oe
        # A step's score is the level at which it was selected.
        current_level = history[-1].score if history else 0.0
        levels = [level for level in HYPERPARAMETERS.accuracy_schedule if current_level <= level < max_level]
        for level in [*levels, max_level]:
            for pattern_length in search.pattern_lengths:
                if steps := _select_most_general(search, level, pattern_length):
                    return steps
        return []


METHOD = HayesWilsonMethod()


def _select_most_general(search: CandidateSearch, level: float, pattern_length: int) -> list[InductionStep]:
    """Return the step for the most general candidate of `pattern_length` within `level`, if there is one."""
    compute_generality = partial(_compute_generality, search)
    # `select_most_accurate` excludes a candidate that it rejects, so each iteration finds different ones.
    while batches := find_best_within_limit(search, level, compute_generality, pattern_length):
        max_generality = max(compute_generality(batch).max() for batch in batches)
        most_general = [batch[compute_generality(batch) == max_generality] for batch in batches]
        if steps := select_most_accurate(search, most_general, level):
            return steps
    return []


def _compute_generality(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Count the sequences of tier symbols that each candidate matches."""
    space = candidates.space
    index = space.candidate_index
    unit_counts = np.ones_like(search.context.observed_ngrams[space].stacked)
    match_counts = count_matches(index, candidates.schema_indices, candidates.class_indices, unit_counts)
    # A candidate that is shorter than the n-grams matches every symbol in each leading position.
    padding_lengths = space.ngram_order - candidates.pattern_lengths
    tier_symbol_count = index.relation_class.shape[1]
    return match_counts[:, 0] / tier_symbol_count**padding_lengths
