"""`estimate_score_shifts`: how each training word's score would change if the weights were fitted without it.

The count of a feature, such as a trigram, is treated as Poisson with the fitted mean μ. Its weight has the
*cavity variance* s, which is its posterior variance given the counts of all other features. Removing k of its
occurrences changes the weight by the δ that keeps the gradient of the log posterior at zero:

    δ / s + μ (exp(δ) - 1) + k = 0

A word's shift is the sum of δ over its features. The choice of the constraints is not corrected for.
"""

from functools import reduce

import numpy as np

from fstphon.learning.fitting.ngram_prior import NgramPrior, multiply_axes
from fstphon.model.grammar import Grammar
from fstphon.model.weight_tables import NO_COLUMN, NgramWeights, WeightTable
from fstphon.phonology import Corpus

NEWTON_TOLERANCE = 1e-3


def estimate_score_shifts(grammar: Grammar, words: Corpus) -> np.ndarray:
    """Return the change in each word's score when it is left out.

    Args:
        grammar: A fitted grammar with its observed and expected counts.
        words: Encoded training words, each with the count that is left out.
    """
    ngram_tables = [table for table in grammar.weight_tables if isinstance(table, NgramWeights)]
    if not ngram_tables:
        table_shifts = (_estimate_table_shifts(table, words, grammar) for table in grammar.weight_tables)
        return sum(table_shifts, _estimate_constraint_shifts(grammar, words))

    # The last n-gram table can offset a change in any smaller set of features, so only its own shift counts.
    # Tables of the same order act as one table, with the sum of their variances.
    order = max(table.order for table in ngram_tables)
    tables = [table for table in ngram_tables if table.order == order]
    return _estimate_ngram_shifts(tables[-1], sum(table.variance for table in tables), words, grammar)


def _estimate_constraint_shifts(grammar: Grammar, words: Corpus) -> np.ndarray:
    # A weight of 0 is at its bound, and stays there.
    violations = grammar.count_violations(words) * (grammar.weights > 0)
    word_indices, constraint_indices = np.nonzero(violations)
    counts = violations[word_indices, constraint_indices]
    means = np.array([max(entry.observed or 0, entry.expected or 0) for entry in grammar.entries])
    variances = np.array([entry.sigma2 or grammar.sigma2 for entry in grammar.entries])
    removed_counts = counts * words.counts[word_indices]
    shifts = _solve_weight_shifts(removed_counts, means[constraint_indices], variances[constraint_indices])
    return np.bincount(word_indices, counts * shifts, len(words))


def _estimate_table_shifts(table: WeightTable, words: Corpus, grammar: Grammar) -> np.ndarray:
    """Return the shifts from a table whose weights have independent priors."""
    word_indices, cells = _list_cell_occurrences(table, words, grammar)
    means = (table.observed - table.weights / table.variance).take(cells)
    shifts = _solve_weight_shifts(words.counts[word_indices], means, table.variance)
    return np.bincount(word_indices, shifts, len(words))


def _estimate_ngram_shifts(
    table: NgramWeights, variance: float, words: Corpus, grammar: Grammar
) -> np.ndarray:
    """Return the shifts from a table of n-grams, whose prior covariance has the scale `variance`."""
    kernel = table.similarity_kernel
    observed = table.observed.reshape((len(kernel),) * table.order)
    # At the optimum, the prior's gradient is the difference between the observed and the expected counts.
    means = observed - NgramPrior(table).compute_gradient(table.weights.ravel()).reshape(observed.shape)
    word_indices, cells = _list_cell_occurrences(table, words, grammar)
    # The table may have been fitted without the longest words.
    removed_counts = np.minimum(words.counts[word_indices], observed.take(cells))
    cavity_variances = _compute_cavity_variances(observed, kernel, variance, cells)
    shifts = _solve_weight_shifts(removed_counts, means.take(cells), cavity_variances)

    # Consecutive n-grams overlap in an (n - 1)-gram. The sum above fits that twice, once as part of each
    # n-gram, although it is one feature with twice the prior variance.
    overlaps = cells // len(kernel)
    overlap_counts = observed.sum(axis=-1)
    overlap_means = means.sum(axis=-1).take(overlaps)
    proportions = table.observed.sum(axis=0) / observed.sum()
    overlap_variance = variance * proportions @ kernel @ proportions

    def solve_overlap_shifts(prior_variance: float) -> np.ndarray:
        variances = _compute_cavity_variances(overlap_counts, kernel, prior_variance, overlaps)
        return _solve_weight_shifts(removed_counts, overlap_means, variances)

    shifts += solve_overlap_shifts(2 * overlap_variance) - 2 * solve_overlap_shifts(overlap_variance)
    return np.bincount(word_indices, shifts, len(words))


def _list_cell_occurrences(
    table: WeightTable, words: Corpus, grammar: Grammar
) -> tuple[np.ndarray, np.ndarray]:
    """Return the word index and the flat cell index of each use of one of the table's weights in `words`."""
    context_automaton = table.build_context_automaton(grammar.symbols)
    contexts = context_automaton.context_indices[table.name].astype(int)
    columns = table.get_column_indices(grammar.symbols)
    word_index_batches = []
    cell_batches = []
    for word_indices, batch in words.iter_length_batches():
        states, symbols = np.divmod(context_automaton.automaton.trace_arcs(batch), len(columns))
        has_weight = columns[symbols] != NO_COLUMN
        word_index_batches.append(np.broadcast_to(word_indices, states.shape)[has_weight])
        cell_batches.append((contexts[states] * table.weights.shape[1] + columns[symbols])[has_weight])
    return np.concatenate(word_index_batches), np.concatenate(cell_batches)


def _compute_cavity_variances(
    counts: np.ndarray, kernel: np.ndarray, variance: float, cells: np.ndarray
) -> np.ndarray:
    """Return the cavity variances of `cells`, under the prior covariance `variance` × K ⊗ ... ⊗ K.

    `counts` has one axis for each K. It is approximated by the product of its marginals, so that the
    posterior covariance is diagonal in a Kronecker product of small bases.
    """
    total = counts.sum()
    cholesky_factor = np.linalg.cholesky(kernel)
    marginals = []
    eigenvalue_lists = []
    squared_bases = []
    for axis in range(counts.ndim):
        marginal = counts.sum(axis=tuple(set(range(counts.ndim)) - {axis})) / total
        eigenvalues, eigenvectors = np.linalg.eigh(cholesky_factor.T * marginal @ cholesky_factor)
        marginals.append(marginal)
        eigenvalue_lists.append(eigenvalues)
        squared_bases.append(((cholesky_factor @ eigenvectors) ** 2).T)

    basis_variances = 1 / (1 / variance + total * reduce(np.kron, eigenvalue_lists))
    posterior_variances = multiply_axes(basis_variances, squared_bases)[cells]
    own_precisions = total * reduce(np.kron, marginals)[cells]
    return 1 / (1 / posterior_variances - own_precisions)


def _solve_weight_shifts(
    removed_counts: np.ndarray, means: np.ndarray, variances: np.ndarray | float
) -> np.ndarray:
    """Solve the module's equation for δ by Newton's method, which converges because it is convex."""
    means = np.maximum(means, 0)
    shifts = np.zeros(len(means))
    while True:
        new_means = means * np.exp(shifts)
        steps = (shifts / variances + new_means - means + removed_counts) / (1 / variances + new_means)
        shifts -= steps
        if not (steps > NEWTON_TOLERANCE).any():
            return shifts
