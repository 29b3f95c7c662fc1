"""Solve linear systems in the Hessian of a mixed model's effects, using its block structure.

`SparseDesign` represents the design matrix A of the effects, and `BlockHessian` factorizes
H = A' diag(weights) A + diag(prior precision).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, lapack
from scipy.sparse import csr_array

# The off-diagonal block is stored sparsely if fewer than one in this many of its entries is nonzero.
SPARSITY_FACTOR = 25


class SparseDesign(NamedTuple):
    """A matrix A [trial, effect] that has the same number of stored entries for every trial.

    Attributes:
        effect_indices: [entry, trial] The column of each entry.
        values: [entry, trial] The value of each entry.
    """

    effect_indices: np.ndarray
    values: np.ndarray

    def multiply_effects(self, effects: np.ndarray) -> np.ndarray:
        """Return A @ effects, an array over trials."""
        return (self.values * effects[self.effect_indices]).sum(axis=0)

    def sum_by_effect(self, trial_values: np.ndarray) -> np.ndarray:
        """Return A' @ trial_values, an array over effects."""
        return np.bincount(self.effect_indices.ravel(), (self.values * trial_values).ravel())


class BlockHessian:
    """A factorization of H = A' diag(weights) A + diag(prior precision).

    The effects are partitioned into those of the first random term and the rest:

        H = | D   B |
            | B'  C |

    Each trial has one level of the first term, so D is block diagonal and cheap to invert. Only the Schur
    complement S = C - B' D⁻¹ B is factorized as a dense matrix.

    Attributes:
        log_determinant: log det H.
    """

    def __init__(
        self, design: SparseDesign, weights: np.ndarray, prior_precision: np.ndarray, block_size: int
    ) -> None:
        """Factorize the Hessian.

        Args:
            design: The matrix A. The first `block_size` entries of each trial belong to the first term.
            weights: [trial] The weight of each trial.
            prior_precision: [effect] The diagonal of the prior's precision, which is 1 for the first term.
            block_size: The number of effects for each level of the first term.

        Raises:
            numpy.linalg.LinAlgError: If H is not positive definite.
        """
        self._block_size = block_size
        self._first_values = design.values[:block_size]
        self._rest_values = design.values[block_size:]
        self._first_indices = design.effect_indices[:block_size]
        self._first_effect_count = self._first_indices.max() + 1
        self._rest_indices = design.effect_indices[block_size:] - self._first_effect_count
        self._block_offsets = self._first_indices % block_size

        diagonal_blocks, off_diagonal, rest_block = self._build_blocks(weights, prior_precision)
        self._block_inverses = np.linalg.inv(diagonal_blocks)
        self._elimination_matrix = self._solve_diagonal_blocks(off_diagonal)  # D⁻¹ B
        is_sparse = np.count_nonzero(off_diagonal) < off_diagonal.size / SPARSITY_FACTOR
        self._off_diagonal = csr_array(off_diagonal) if is_sparse else off_diagonal

        schur_complement = rest_block - self._off_diagonal.T @ self._elimination_matrix
        self._schur_cholesky, status = lapack.dpotrf(schur_complement)
        if status != 0:
            raise np.linalg.LinAlgError("the Schur complement is not positive definite")
        _, block_log_determinants = np.linalg.slogdet(diagonal_blocks)
        schur_log_determinant = 2 * np.log(self._schur_cholesky.diagonal()).sum()
        self.log_determinant = block_log_determinants.sum() + schur_log_determinant

    def _build_blocks(
        self, weights: np.ndarray, prior_precision: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the blocks of D as an array [level, block size, block size], and the matrices B and C."""
        size = self._block_size
        weighted_first = weights * self._first_values
        weighted_rest = weights * self._rest_values
        stacked_blocks = _sum_outer_products(
            self._first_indices, self._block_offsets, weighted_first, self._first_values
        )
        off_diagonal = _sum_outer_products(
            self._first_indices, self._rest_indices, weighted_first, self._rest_values
        )
        rest_block = _sum_outer_products(
            self._rest_indices, self._rest_indices, weighted_rest, self._rest_values
        )
        rest_block += np.diag(prior_precision[self._first_effect_count :])
        return stacked_blocks.reshape(-1, size, size) + np.eye(size), off_diagonal, rest_block

    def _split_by_level(self, array: np.ndarray) -> np.ndarray:
        """Reshape an array whose rows are the first term's effects to [level, block size, column]."""
        return array.reshape(len(self._block_inverses), self._block_size, -1)

    def _solve_diagonal_blocks(self, array: np.ndarray) -> np.ndarray:
        """Return D⁻¹ @ array, for a vector or a matrix."""
        return (self._block_inverses @ self._split_by_level(array)).reshape(array.shape)

    def solve_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return H⁻¹ @ vector."""
        first_part, rest_part = np.split(vector, [self._first_effect_count])
        reduced_rest = rest_part - first_part @ self._elimination_matrix
        rest_solution = cho_solve((self._schur_cholesky, False), reduced_rest, check_finite=False)
        first_solution = self._solve_diagonal_blocks(first_part) - self._elimination_matrix @ rest_solution
        return np.append(first_solution, rest_solution)

    def solve_trial_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Multiply each trial's row of A by H⁻¹, without forming all of H⁻¹.

        Returns:
            The entries of A H⁻¹ at the stored entries of A, as an array [entry, trial]; and S⁻¹, which is the
            lower right block of H⁻¹.
        """
        upper_triangle, _ = lapack.dpotri(self._schur_cholesky)
        inverse_rest = upper_triangle + np.triu(upper_triangle, 1).T
        inverse_off_diagonal = -self._solve_diagonal_blocks(self._off_diagonal @ inverse_rest)
        # A trial has one level of the first term, so only the diagonal blocks of the upper left are needed.
        corrections = (
            self._split_by_level(inverse_off_diagonal) @ self._split_by_level(self._elimination_matrix).mT
        )
        inverse_blocks = (self._block_inverses - corrections).reshape(-1, self._block_size)

        first_indices = self._first_indices
        rest_indices = self._rest_indices
        first_rows = _multiply_submatrices(
            inverse_blocks, first_indices, self._block_offsets, self._first_values
        )
        first_rows += _multiply_submatrices(
            inverse_off_diagonal, first_indices, rest_indices, self._rest_values
        )
        rest_rows = _multiply_submatrices(
            inverse_off_diagonal.T, rest_indices, first_indices, self._first_values
        )
        rest_rows += _multiply_submatrices(inverse_rest, rest_indices, rest_indices, self._rest_values)
        return np.vstack([first_rows, rest_rows]), inverse_rest


def _sum_outer_products(
    row_indices: np.ndarray, column_indices: np.ndarray, row_values: np.ndarray, column_values: np.ndarray
) -> np.ndarray:
    """Sum over trials the outer product of two sparse vectors. Every argument is [entry, trial]."""
    matrix = np.zeros((row_indices.max() + 1, column_indices.max() + 1))
    for entry_rows, entry_values in zip(row_indices, row_values):
        flat_indices = entry_rows * matrix.shape[1] + column_indices
        np.add.at(matrix.ravel(), flat_indices.ravel(), (entry_values * column_values).ravel())
    return matrix


def _multiply_submatrices(
    matrix: np.ndarray, row_indices: np.ndarray, column_indices: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    """Multiply each trial's submatrix of `matrix` by its vector. All but `matrix` are [entry, trial]."""
    return np.array(
        [(matrix[entry_rows, column_indices] * vectors).sum(axis=0) for entry_rows in row_indices]
    )
