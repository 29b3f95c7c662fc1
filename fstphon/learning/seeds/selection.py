"""Choosing the best of a list of seed candidates by its exact gain, with `SeedSelector`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import Constraint
from fstphon.learning.candidates.template import SchemaTemplate
from fstphon.learning.gain import exact_gain
from fstphon.learning.gain.evaluation import NO_CLASS_INDICES, compute_expected_count
from fstphon.learning.search.search_context import SearchContext
from fstphon.model.training import InductionStep
from fstphon.shortest_distance.forward_backward import ForwardPass
from fstphon.wfst.symbol_table import SymbolTable


class SeedCandidate(NamedTuple):
    """A constraint to try before the main search.

    Attributes:
        constraint: The constraint. No arc of its FST may have more than one violation.
        observed: Its violations in the corpus.
        type: `BAN` or `TENDENCY`.
        min_gain: The gain that it must exceed.
        discount: The factor that converts its gain to its selection score.
        max_oe_ratio: Its O/E under the grammar must be below this.
    """

    constraint: Constraint
    observed: float
    type: str
    min_gain: float
    discount: float = 1.0
    max_oe_ratio: float = 1.0


class SeedSelector:
    """An evaluator of constraints against one grammar, which is given by its forward pass."""

    def __init__(self, context: SearchContext, symbols: SymbolTable, forward_pass: ForwardPass) -> None:
        self._symbols = symbols
        self._grammar = context.build_current_grammar(forward_pass, context.single_length_band)
        self._index = context.spaces[0].candidate_index

    def select_step(self, candidates: Sequence[SeedCandidate]) -> InductionStep | None:
        """Return the step for the candidate with the greatest selection score, or None if none qualifies.

        A tie goes to the earlier candidate.
        """
        best_step = None
        best_score = np.zeros(1)
        for candidate in candidates:
            previous_score = best_score[0]
            step = self._evaluate_candidate(candidate, best_score)
            if step and step.gain * candidate.discount > previous_score * (1 + exact_gain.TIE_TOLERANCE):
                best_step = step
        return best_step

    def _evaluate_candidate(self, candidate: SeedCandidate, best_score: np.ndarray) -> InductionStep | None:
        """Return the step for `candidate`, or None if it is pruned. This raises `best_score` in place."""
        constraint, observed, constraint_type, min_gain, discount, max_oe_ratio = candidate
        expected = compute_expected_count(self._grammar, self._index, self._symbols, constraint)
        if observed >= max_oe_ratio * expected:
            return None

        poisson_weight = np.log1p((expected - observed) / (observed + 1 / self._grammar.sigma2))
        [status], [gain], [weight] = exact_gain.compute_exact_gains(
            self._grammar,
            self._index,
            SchemaTemplate.from_constraint(constraint, self._symbols, []),
            NO_CLASS_INDICES,
            np.array([observed]),
            np.array([[expected]]),
            np.array([np.inf]),
            np.array([poisson_weight]),
            np.array([min_gain]),
            np.array([discount]),
            best_score,
        )
        if status != exact_gain.STATUS_CONVERGED:
            return None
        # The score is recorded without the discount, which marks the step as a seed's.
        return InductionStep(
            constraint,
            observed,
            expected,
            float(gain),
            float(weight),
            score=float(gain),
            type=constraint_type,
        )
