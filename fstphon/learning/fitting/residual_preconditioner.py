"""An approximate inverse Hessian for fitting the residual, cheap to construct: `ResidualPreconditioner`.

Let d be the diagonal of the Hessian of the negative log posterior, and h the prior's part of d. Each cell
takes a step of gradient / d. To the extent that its curvature comes from the prior and not from data, it also
moves with similar cells:

    P = diag((1 - h / d) / d) + W (M ⊗ ... ⊗ M) W,    where W = diag(√h / d)

M is a fractional power of the prior's similarity kernel, normalized so that its smallest eigenvalue is 1.
P affects only the rate of convergence, and not the optimum.
"""

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.fitting.ngram_prior import NgramPrior, multiply_axes
from fstphon.model.weight_tables import NgramWeights


class ResidualPreconditioner:
    """The matrix P for `table`, given its `prior` and the Hessian's diagonal `curvature` [cell]."""

    def __init__(
        self, table: NgramWeights, prior: NgramPrior, curvature: np.ndarray, workers: WorkerPool
    ) -> None:
        self._workers = workers
        eigenvalues, eigenvectors = np.linalg.eigh(table.similarity_kernel)
        powers = (eigenvalues / eigenvalues[0]) ** HYPERPARAMETERS.residual_preconditioner_exponent
        self._axis_matrices = [eigenvectors * powers @ eigenvectors.T] * table.order
        self._inverse_curvature = 1 / curvature
        self._diagonal = (1 - prior.hessian_diagonal / curvature) / curvature
        self._coupling = np.sqrt(prior.hessian_diagonal) / curvature

    def multiply_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return P times `vector`, which has shape [cell]."""
        product = multiply_axes(self._coupling * vector, self._axis_matrices, self._workers)
        product *= self._coupling
        product += self._diagonal * vector
        return product

    def estimate_squared_norm(self, vector: np.ndarray) -> float:
        """Estimate v · P v from the diagonal alone, for a `vector` v that is a change in the gradient."""
        diagonal_norm = float(vector @ (self._inverse_curvature * vector))
        return HYPERPARAMETERS.residual_preconditioner_norm_ratio * diagonal_norm
