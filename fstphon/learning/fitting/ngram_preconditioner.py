"""An approximate inverse Hessian for fitting a table of n-grams: `NgramPreconditioner`.

The Hessian of the negative log posterior is P⁻¹ + C, where P is the prior covariance, and C is the covariance
of the n-gram counts. Neither is nearly diagonal: similar n-grams share a prior, and overlapping n-grams occur
together. But C is about XᵀX, where each row of X has the centered counts of one word in a sample. The sample
is far smaller than the table, so the Woodbury identity gives the inverse cheaply:

    (P⁻¹ + XᵀX)⁻¹ = P - P Xᵀ (I + X P Xᵀ)⁻¹ X P

The sample affects only the rate of convergence, and not the optimum.
"""

import numpy as np

from fstphon.learning.fitting.ngram_prior import NgramPrior
from fstphon.model.weight_tables import NgramWeights

# The time to build a preconditioner is cubic in the number of sampled words.
MAX_SAMPLE_SIZE = 1_000
# A sampled word counts as this fraction of a word, since smoothing lowers the expected count of rare n-grams.
MAX_WORD_WEIGHT = 0.3
# Conditioning on length is equivalent to a weight for each length with a flat prior, which this approximates.
LENGTH_PRIOR_VARIANCE = 1e4
# The prior covariance is computed for this many cells at a time, to limit memory.
CELL_BATCH_SIZE = 256


class NgramPreconditioner:
    """The inverse of P⁻¹ + XᵀX, for a sample that is drawn from the observed counts of a table."""

    def __init__(self, table: NgramWeights, length_counts: np.ndarray) -> None:
        """Draw the sample. `length_counts` has the number of training words of each length."""
        from scipy import sparse

        self._prior = NgramPrior(table)
        # The rank of C is at most about the number of observed cells.
        sample_size = min(MAX_SAMPLE_SIZE, int(np.count_nonzero(table.observed)))
        word_indices, cell_indices = sample_ngrams(table, sample_size, max_length=len(length_counts) - 1)
        self._cell_indices, column_indices = np.unique(cell_indices, return_inverse=True)
        # These are the counts [word, sampled cell], before centering.
        self._counts = sparse.csr_array((np.ones(len(word_indices)), (word_indices, column_indices)))

        # A sample that is smaller than the corpus is not scaled up, since its noise would be too.
        word_weight = MAX_WORD_WEIGHT * min(length_counts.sum() / sample_size, 1)
        ngram_counts = np.bincount(word_indices)
        length_covariance = LENGTH_PRIOR_VARIANCE * (ngram_counts[:, None] == ngram_counts)
        word_covariance = self._compute_word_covariance() + length_covariance
        self._word_precision = np.linalg.inv(np.eye(sample_size) / word_weight + word_covariance)

    def _compute_word_covariance(self) -> np.ndarray:
        """Compute X P Xᵀ, the prior covariance of the sampled words' scores, with shape [word, word]."""
        cell_indices = self._cell_indices
        batches = np.split(cell_indices, range(CELL_BATCH_SIZE, len(cell_indices), CELL_BATCH_SIZE))
        blocks = [self._counts @ self._prior.compute_covariance(cell_indices, batch) for batch in batches]
        return self._counts @ np.hstack(blocks).T

    def multiply_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return the approximate inverse Hessian times `vector`, which has shape [cell]."""
        word_scores = self._counts @ self._prior.multiply_covariance(vector)[self._cell_indices]
        corrected_vector = vector.copy()
        corrected_vector[self._cell_indices] -= self._word_precision @ word_scores @ self._counts
        return self._prior.multiply_covariance(corrected_vector)


def sample_ngrams(table: NgramWeights, word_count: int, max_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw words from the Markov chain of `table.observed`, with a fixed seed.

    A grammar stores those counts and not its words. A word of more than `max_length` symbols is truncated.

    Returns:
        The word index and the flat cell index of each occurrence of an n-gram.
    """
    context_count, column_count = table.observed.shape
    cumulative_counts = np.append(0, np.cumsum(table.observed))
    context_bounds = cumulative_counts[::column_count]
    rng = np.random.default_rng(0)

    word_indices = np.arange(word_count)
    contexts = np.full(word_count, context_count - 1)  # The last context and column are word boundaries.
    occurrences = []
    for _ in range(max_length + 1):
        draws = rng.uniform(context_bounds[contexts], context_bounds[contexts + 1])
        cell_indices = np.searchsorted(cumulative_counts[1:-1], draws, side="right")
        occurrences.append((word_indices, cell_indices))
        is_unfinished = cell_indices % column_count != column_count - 1
        word_indices = word_indices[is_unfinished]
        contexts = cell_indices[is_unfinished] % context_count
    word_indices, cell_indices = np.hstack(occurrences)
    return word_indices, cell_indices
