"""The likelihood of tableaux whose candidates and violations the user supplies (`TableauModel`)."""

import numpy as np
from scipy import sparse

from fstphon.alternations.alignments import AlignmentLattice
from fstphon.alternations.models import MappingModel
from fstphon.learning.fitting.multistart import fit_multistart
from fstphon.learning.fitting.weight_fitting import FitResult, GaussianPrior, fit_weights

# With hidden structure, fitting restarts from exponentially distributed weights with each of these means.
START_WEIGHT_MEANS = np.geomspace(0.5, 20, 30)


class TableauModel(MappingModel):
    """A `MappingModel` of explicit tableaux.

    Each row of a tableau is a *parse*. A candidate has several parses if it has hidden structure, such as
    foot boundaries. The parses take the role of a mapping's alignments.

    Args:
        tableau_indices: [parse] The tableau of each parse.
        candidate_indices: [parse] The candidate of each parse, numbered across all tableaux.
        frequencies: [candidate] The observed frequencies.
        violations: [parse, constraint] The violations.
    """

    def __init__(
        self,
        tableau_indices: np.ndarray,
        candidate_indices: np.ndarray,
        frequencies: np.ndarray,
        violations: np.ndarray,
    ) -> None:
        self._violations = violations
        _, first_parses = np.unique(candidate_indices, return_index=True)
        tableau_totals = np.bincount(tableau_indices[first_parses], frequencies)
        super().__init__(
            candidate_lattices=[(self._build_lattice(tableau_indices), tableau_totals)],
            observed_lattices=[(self._build_lattice(candidate_indices), frequencies)],
        )

    def _build_lattice(self, group_indices: np.ndarray) -> AlignmentLattice:
        """Build a one-level lattice with an arc for each parse, from state 0 to the state of its group."""
        group_count = group_indices.max() + 1
        state_count = group_count + 1
        order = np.argsort(group_indices)
        targets = group_indices[order] + 1
        zeros = np.zeros_like(group_indices)
        return AlignmentLattice(
            source=zeros,
            target=targets,
            output_set_index=zeros,
            output_sets=np.zeros((1, 0), bool),
            violations=sparse.csr_array(self._violations[order]),
            arc_offsets=np.searchsorted(targets, np.arange(state_count + 1)),
            level_offsets=np.array([1, state_count]),
            final_states=np.arange(1, state_count),
        )

    def compute_log_z(self, group_indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return log Σ exp(harmony) over the parses of each group.

        Args:
            group_indices: [parse] The index of each parse's tableau, or of its candidate.
            weights: [constraint] The constraint weights.
        """
        return self._build_lattice(group_indices).run_forward_pass(weights).log_z

    def compute_probabilities(self, group_indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the probability of each parse within its group. The arguments are as in `compute_log_z`."""
        harmonies = -(self._violations @ weights)
        return np.exp(harmonies - self.compute_log_z(group_indices, weights)[group_indices])

    def find_best_fit(self, prior: GaussianPrior) -> FitResult:
        """Maximize the posterior, with random restarts unless the log likelihood is known to be concave."""
        constraint_count = len(prior.mu)
        if self.is_concave(constraint_count):
            return fit_weights(self, prior, np.zeros(constraint_count))
        shape = (len(START_WEIGHT_MEANS), constraint_count)
        starts = np.random.default_rng(0).exponential(START_WEIGHT_MEANS[:, None], shape)
        return fit_multistart(self, prior, starts, "tableaux")
