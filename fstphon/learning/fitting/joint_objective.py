"""The objective for fitting a background of n-grams jointly with the constraints: `JointObjective`."""

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.fitting.lbfgs import minimize_lbfgs
from fstphon.learning.fitting.line_search import ObjectiveEvaluation
from fstphon.learning.fitting.ngram_preconditioner import NgramPreconditioner
from fstphon.learning.fitting.ngram_prior import NgramPrior
from fstphon.learning.fitting.weight_fitting import GaussianPrior
from fstphon.learning.fitting.word_model import WordModel
from fstphon.model.weight_tables import CellViolations, NgramWeights, find_representable_constraints

# The largest change to any weight in a finite difference of the gradient.
FINITE_DIFFERENCE_STEP = 1e-6
# Conjugate gradients stop when the residual is this proportion of the right-hand side.
LINEAR_SOLVER_TOLERANCE = 1e-5
MAX_LINEAR_SOLVER_ITERATIONS = 2_000


class JointObjective:
    """The negative log posterior of a `WordModel` whose first free table is a table of n-grams.

    The weight vector has the table's `cell_count` cells and then the *other weights*, which are those of any
    small tables and of the constraints.

    A constraint that fits within an n-gram can exchange weight with the table's cells without changing any
    probability. Such a direction is a *ridge*. Only the priors have curvature along it, so the problem is
    ill-conditioned there, and the preconditioner solves for the step along each ridge exactly.

    Attributes:
        model: The likelihood.
        prior: The prior on the other weights.
        table_prior: The prior on the table's cells.
        cell_count: The number of cells in the table.
    """

    def __init__(self, model: WordModel, prior: GaussianPrior) -> None:
        table = model.free_tables[0]
        assert isinstance(table, NgramWeights)
        self.model = model
        self.prior = prior
        self.table_prior = NgramPrior(table)
        self.cell_count = table.weights.size
        self._table_preconditioner = NgramPreconditioner(table, model.length_counts)
        self._prior_hessian_diagonal = np.append(self.table_prior.hessian_diagonal, 1 / prior.sigma2)

        ridges = find_representable_constraints(table, model.machine)
        small_table_weight_count = model.background_weight_count - self.cell_count
        # The index, among the other weights, of each ridge's constraint.
        self._ridge_indices = np.array(list(ridges), int) + small_table_weight_count
        if ridges:
            self._initialize_ridges(list(ridges.values()))

    def _initialize_ridges(self, ridges: list[CellViolations]) -> None:
        """Store the sparse violations [ridge, cell] and the Hessian of the priors [ridge, ridge]."""
        from scipy import sparse

        cell_indices = np.concatenate([ridge.cell_indices for ridge in ridges])
        violations = np.concatenate([ridge.violations for ridge in ridges])
        row_offsets = np.cumsum([0, *(len(ridge.cell_indices) for ridge in ridges)])
        self._ridge_violations = sparse.csr_array(
            (violations, cell_indices, row_offsets), shape=(len(ridges), self.cell_count)
        )

        dense_rows = (self._ridge_violations[[i]].toarray() for i in range(len(ridges)))
        table_hessian = [
            self._ridge_violations @ self.table_prior.compute_gradient(row) for row in dense_rows
        ]
        self._ridge_hessian = np.array(table_hessian) + np.diag(1 / self.prior.sigma2[self._ridge_indices])

    def evaluate_objective(self, weights: np.ndarray) -> ObjectiveEvaluation:
        """Compute the negative log posterior, up to a constant, and its gradient."""
        counts = self.model.compute_counts(weights)
        table_weights, other_weights = np.split(weights, [self.cell_count])
        table_gradient = self.table_prior.compute_gradient(table_weights)
        penalty = table_weights @ table_gradient / 2 + self.prior.compute_penalty(other_weights)
        prior_gradient = np.append(table_gradient, self.prior.compute_gradient(other_weights))
        return ObjectiveEvaluation(
            weights=weights,
            value=penalty - counts.log_likelihood,
            magnitude=counts.magnitude + penalty,
            gradient=counts.observed - counts.expected + prior_gradient,
            scale=np.sqrt(
                np.maximum(np.abs(counts.expected), counts.observed) + self._prior_hessian_diagonal
            ),
        )

    def minimize_objective(
        self, start: np.ndarray, tolerance: float | None = None, keep_mask: np.ndarray | None = None
    ) -> ObjectiveEvaluation:
        """Minimize the objective by L-BFGS, and return the evaluation at the minimum.

        Args:
            start: The initial weights, with shape [cell + other weight].
            tolerance: The tolerance of `minimize_lbfgs`, in nats. The default depends on the corpus size.
            keep_mask: A mask with shape [other weight]. Weights for which it is false are fixed at zero.
        """
        variable_mask = np.ones(len(start), bool)
        if keep_mask is not None:
            variable_mask[self.cell_count :] = keep_mask

        def evaluate_masked(weights: np.ndarray) -> ObjectiveEvaluation:
            point = self.evaluate_objective(weights)
            return point._replace(gradient=point.gradient * variable_mask)

        def precondition_masked(
            point: ObjectiveEvaluation, free_mask: np.ndarray, vector: np.ndarray
        ) -> np.ndarray:
            return self._apply_preconditioner(point, free_mask & variable_mask, vector) * variable_mask

        lower_bounds = np.append(np.full(self.cell_count, -np.inf), self.prior.lower_bounds)
        tolerance = self._resolve_tolerance(tolerance)
        return minimize_lbfgs(
            evaluate_masked, start * variable_mask, lower_bounds, precondition_masked, tolerance
        )

    def _resolve_tolerance(self, requested: float | None) -> float:
        word_count = self.model.length_counts.sum()
        proportional = HYPERPARAMETERS.background_tolerance_per_word * word_count
        if word_count > HYPERPARAMETERS.large_corpus_word_count:
            return max(requested or 0, proportional)
        return requested or min(HYPERPARAMETERS.background_tolerance, proportional)

    def _apply_preconditioner(
        self, point: ObjectiveEvaluation, free_mask: np.ndarray, vector: np.ndarray
    ) -> np.ndarray:
        """Precondition the table and the other weights separately, and add a Newton step on free ridges."""
        table_vector, other_vector = np.split(vector, [self.cell_count])
        other_steps = other_vector / point.scale[self.cell_count :] ** 2
        result = np.append(self._table_preconditioner.multiply_vector(table_vector), other_steps)
        constraint_indices = self.cell_count + self._ridge_indices
        is_free = free_mask[constraint_indices]
        if is_free.any():
            ridge_gradient = vector[constraint_indices] - self._ridge_violations @ table_vector
            free_hessian = self._ridge_hessian[np.ix_(is_free, is_free)]
            ridge_steps = np.zeros(len(is_free))
            ridge_steps[is_free] = np.linalg.solve(free_hessian, ridge_gradient[is_free])
            result[constraint_indices] += ridge_steps
            result[: self.cell_count] -= ridge_steps @ self._ridge_violations
        return result

    def compute_profile_hessian(self, weights: np.ndarray) -> np.ndarray:
        """Compute the Hessian for the other weights when the table is reoptimized for each value of them.

        This is the Schur complement of the table's block in the full Hessian H. Let row j of V be a unit
        change in other weight j, together with the table's optimal response. The result is V H V', whose
        error is of second order in the error of that response.

        Args:
            weights: The weights at the optimum, with shape [cell + other weight].

        Returns:
            A symmetric matrix with shape [other weight, other weight].
        """
        from scipy.sparse import linalg

        cell_count = self.cell_count
        other_count = len(weights) - cell_count
        point = self.evaluate_objective(weights)

        def multiply_hessian(direction: np.ndarray) -> np.ndarray:
            step_size = FINITE_DIFFERENCE_STEP / (np.abs(direction).max() or 1)
            gradient = self.evaluate_objective(weights + step_size * direction).gradient
            return (gradient - point.gradient) / step_size

        def multiply_table_hessian(table_direction: np.ndarray) -> np.ndarray:
            return multiply_hessian(np.append(table_direction, np.zeros(other_count)))[:cell_count]

        shape = (cell_count, cell_count)
        table_hessian = linalg.LinearOperator(shape, multiply_table_hessian, dtype=float)
        preconditioner = linalg.LinearOperator(shape, self._table_preconditioner.multiply_vector, dtype=float)

        # These are the rows of V. Along a ridge, most of the table's response is known in advance.
        directions = np.eye(other_count, len(weights), cell_count)
        if len(self._ridge_indices):
            directions[self._ridge_indices, :cell_count] -= self._ridge_violations.toarray()
        for direction in directions:
            correction, _ = linalg.cg(
                table_hessian,
                multiply_hessian(direction)[:cell_count],
                rtol=LINEAR_SOLVER_TOLERANCE,
                M=preconditioner,
                maxiter=MAX_LINEAR_SOLVER_ITERATIONS,
            )
            direction[:cell_count] -= correction

        rows = [directions @ multiply_hessian(direction) for direction in directions]
        hessian = np.array(rows).reshape(other_count, other_count)
        return (hessian + hessian.T) / 2
