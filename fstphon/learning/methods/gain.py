"""The method `gain`, which selects the candidate with the greatest gain.

A candidate's *gain* is the increase in log posterior from adding it with all other weights fixed (Della
Pietra, Della Pietra & Lafferty 1997).
"""

from collections.abc import Sequence

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.methods.base import Method
from fstphon.learning.search.batch_selection import select_constraint_batch
from fstphon.learning.search.candidate_search import CandidateSearch
from fstphon.learning.search.gain_selection import select_best_step
from fstphon.learning.search.stopping import describe_gain_threshold
from fstphon.model.background import BACKGROUND_ORDERS
from fstphon.model.grammar import Grammar
from fstphon.model.settings import Settings
from fstphon.model.training import InductionStep
from fstphon.wfst.grammar_machine import GrammarMachine


class GainMethod(Method):
    """Selection by gain. Unless `settings.strict` is set, a large grammar grows in batches."""

    specific_settings = ("strict",)

    def get_default_max_constraints(self, settings: Settings) -> int:
        # Tiers and a background of n-grams slow each step, so they get a lower limit.
        if BACKGROUND_ORDERS[settings.background or "none"] > 1:
            return 100
        if settings.tiers or settings.find_tiers:
            return 300
        return 700

    def select_constraint(
        self, search: CandidateSearch, history: Sequence[InductionStep]
    ) -> list[InductionStep]:
        return select_best_step(search, history, search.build_thresholds, _compute_unit_discounts)

    def describe_stop_reason(self, settings: Settings) -> str:
        return describe_gain_threshold(settings.min_gain)

    def get_batch_size(self, settings: Settings, constraint_count: int) -> int:
        if settings.strict or constraint_count < HYPERPARAMETERS.strict_constraint_count:
            return 1
        proportional_size = int(HYPERPARAMETERS.batch_growth_rate * constraint_count)
        return max(HYPERPARAMETERS.min_batch_size, proportional_size)

    def select_batch(
        self, search: CandidateSearch, history: Sequence[InductionStep], batch_size: int
    ) -> list[InductionStep]:
        return select_constraint_batch(search, history, batch_size)

    def get_refit_tolerance(self, settings: Settings, grammar: Grammar, machine: GrammarMachine) -> float:
        if settings.strict or len(grammar.entries) <= HYPERPARAMETERS.strict_constraint_count:
            return HYPERPARAMETERS.gradient_tolerance
        return HYPERPARAMETERS.coarse_gradient_tolerance


METHOD = GainMethod()


def _compute_unit_discounts(candidates: CandidateBatch) -> np.ndarray:
    return np.ones(len(candidates))
