"""The method `oe`, which selects the candidate with the lowest upper confidence limit on O/E.

O is a candidate's number of violations in the corpus, and E is the number that the current grammar expects.
"""

from collections.abc import Sequence

import numpy as np

from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.methods.base import Method
from fstphon.learning.search.accuracy_selection import (
    compute_oe_upper_limit,
    find_best_within_limit,
    select_most_accurate,
)
from fstphon.learning.search.candidate_search import CandidateSearch
from fstphon.model.settings import Settings
from fstphon.model.training import InductionStep

# A search starts with a limit of this multiple of the previous step's score. This affects only speed.
INITIAL_LIMIT_FACTOR = 1.2


class ObservedExpectedMethod(Method):
    """Selection by the lowest upper confidence limit on O/E."""

    specific_settings = ("max_oe",)

    def select_constraint(
        self, search: CandidateSearch, history: Sequence[InductionStep]
    ) -> list[InductionStep]:
        """Search under a low limit on O/E first, which is fast, and double it until a candidate qualifies."""
        max_limit = search.settings.max_oe
        limit = INITIAL_LIMIT_FACTOR * history[-1].score if history else 1 / search.word_count
        while True:
            limit = min(limit, max_limit)
            # `select_most_accurate` excludes a candidate that it rejects, so this loop terminates.
            while batches := find_best_within_limit(search, limit, _negate_upper_limit):
                if steps := select_most_accurate(search, batches):
                    return steps
            if limit == max_limit:
                return []
            limit *= 2

    def get_max_violations(self, settings: Settings, expected: float) -> float:
        return min(super().get_max_violations(settings, expected), settings.max_oe * expected)

    def describe_stop_reason(self, settings: Settings) -> str:
        return f"no candidate has an O/E whose upper limit is {settings.max_oe:g} or less, and enough gain"


METHOD = ObservedExpectedMethod()


def _negate_upper_limit(candidates: CandidateBatch) -> np.ndarray:
    return -compute_oe_upper_limit(candidates)
