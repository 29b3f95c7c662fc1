"""`PairModel`, the likelihood of consonant pairs, computed by enumerating all the possible pairs."""

import numpy as np
from scipy import sparse

from fstphon.learning.fitting.weight_fitting import ModelCounts
from fstphon.learning.fitting.word_model import WordModel
from fstphon.phonology import Corpus


class PairModel:
    """A `LikelihoodModel` equal to a `WordModel` whose words all have length 2, but with less overhead.

    Args:
        word_model: A model whose only table is the margins [position, consonant], either free or fixed.
    """

    def __init__(self, word_model: WordModel) -> None:
        grammar = word_model.grammar
        (margins,) = grammar.weight_tables
        consonant_count = len(grammar.chart)
        pairs = np.indices((consonant_count, consonant_count)).reshape(2, -1).T

        violations = sparse.csr_array(grammar.count_violations(Corpus.from_matrix(grammar.chart, pairs)))
        indicators = sparse.csr_array(np.eye(consonant_count))
        margin_counts = sparse.hstack([indicators[consonants] for consonants in pairs.T])
        if word_model.free_tables:
            violations = sparse.hstack([margin_counts, violations])
            fixed_weights = np.zeros(margins.weights.size)
        else:
            fixed_weights = margins.weights.ravel()

        self._counts_by_pair = sparse.csr_array(violations, dtype=float)
        self._counts_by_weight = self._counts_by_pair.T.tocsr()
        self._fixed_scores = margin_counts @ fixed_weights
        self._fixed_total = float(fixed_weights @ margins.observed.ravel())
        self._observed = word_model.observed
        self._pair_total = float(word_model.length_counts.sum())

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        """Compute the log likelihood and the expected counts."""
        probabilities, log_z = self._compute_probabilities(weights)
        log_likelihood = float(self._fixed_total - weights @ self._observed - self._pair_total * log_z)
        magnitude = abs(self._fixed_total) + np.abs(weights) @ np.abs(self._observed)
        magnitude += self._pair_total * (abs(log_z) + 1)
        expected = self._pair_total * (self._counts_by_weight @ probabilities)
        return ModelCounts(log_likelihood, self._observed, expected, magnitude)

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Compute the covariance of the counts, [weight, weight]."""
        probabilities, _ = self._compute_probabilities(weights)
        means = self._counts_by_weight @ probabilities
        second_moments = ((self._counts_by_weight * probabilities) @ self._counts_by_pair).toarray()
        return self._pair_total * (second_moments - np.outer(means, means))

    def _compute_probabilities(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the probability of each pair, and log Z."""
        scores = self._fixed_scores - self._counts_by_pair @ weights
        max_score = scores.max()
        potentials = np.exp(scores - max_score)
        total = potentials.sum()
        return potentials / total, float(max_score + np.log(total))
