"""The Gaussian prior on a table of n-grams: `NgramPrior`. `NgramWeights` explains its covariance."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.model.weight_tables import NgramWeights

# Threads share a matrix product in blocks of this size, so its rounding does not depend on their number.
ROWS_PER_BLOCK = 1024


class NgramPrior:
    """A Gaussian with mean 0 and covariance `table.variance` × K ⊗ ... ⊗ K, over a flattened table.

    The Kronecker product is never formed: K is applied along each axis of the table in turn.

    Attributes:
        hessian_diagonal: The diagonal of the inverse covariance, with shape [cell].
    """

    def __init__(self, table: NgramWeights) -> None:
        self._order = table.order
        self._variance = table.variance
        self._kernel = table.similarity_kernel
        kernel_inverse = np.linalg.inv(self._kernel)
        # The first Kronecker factor includes the variance, which saves a pass over the table.
        self._covariance_factors = [self._variance * self._kernel] + [self._kernel] * (self._order - 1)
        self._precision_factors = [kernel_inverse / self._variance] + [kernel_inverse] * (self._order - 1)
        axis_diagonals = [kernel_inverse.diagonal()] * self._order
        self.hessian_diagonal = reduce(np.kron, axis_diagonals) / self._variance

    def compute_gradient(self, weights: np.ndarray) -> np.ndarray:
        """Compute the gradient of the negative log prior, which is the inverse covariance times `weights`."""
        return multiply_axes(weights, self._precision_factors)

    def multiply_covariance(self, vector: np.ndarray) -> np.ndarray:
        """Return the covariance matrix times `vector`, which has shape [cell]."""
        return multiply_axes(vector, self._covariance_factors)

    def compute_covariance(self, row_cells: np.ndarray, column_cells: np.ndarray) -> np.ndarray:
        """Compute the block of the covariance matrix for two arrays of flat cell indices."""
        shape = (len(self._kernel),) * self._order
        block = np.full((len(row_cells), len(column_cells)), self._variance)
        for rows, columns in zip(np.unravel_index(row_cells, shape), np.unravel_index(column_cells, shape)):
            block *= self._kernel.take(columns, axis=1).take(rows, axis=0)
        return block


def multiply_axes(
    cells: np.ndarray, matrices: Sequence[np.ndarray], workers: WorkerPool | None = None
) -> np.ndarray:
    """Multiply the flattened table `cells` on the right by the Kronecker product of `matrices`."""
    # Each pass multiplies the first axis and moves it to the end.
    for matrix in matrices:
        rows = cells.reshape(len(matrix), -1).T
        cells = rows @ matrix if workers is None else _multiply_in_blocks(rows, matrix, workers)
    return cells.ravel()


def _multiply_in_blocks(rows: np.ndarray, matrix: np.ndarray, workers: WorkerPool) -> np.ndarray:
    product = np.empty((len(rows), matrix.shape[1]))
    blocks = [slice(start, start + ROWS_PER_BLOCK) for start in range(0, len(rows), ROWS_PER_BLOCK)]
    workers.map(lambda block: np.matmul(rows[block], matrix, out=product[block]), blocks)
    return product
