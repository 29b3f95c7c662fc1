"""Compute Pearson's r, Spearman's rho and Kendall's tau-b on all the items and with each item left out.

The entry point is `compute_jackknife_correlations`. Each coefficient has the form S(x, y) / sqrt(S(x, x)
S(y, y)), where S is a sum of products of deviations, of centered ranks, or of the signs of pairwise
differences. One item's contribution to S has a closed form, so all the leave-one-out values come from a
single computation. scipy.stats would recompute them for each item, and takes longer to import than most
evaluations take to run.
"""

import numpy as np


def compute_jackknife_correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Correlate two arrays over items.

    Returns:
        [3, 1 + item count] The rows are Pearson's, Spearman's and Kendall's coefficients. Column 0 uses all
        the items, and column i + 1 omits item i. A value is NaN if x or y is constant on those items.
    """
    variance_products = _compute_product_sums(x, x) * _compute_product_sums(y, y)
    # Kendall's sums are integers, so they detect a constant array without rounding error.
    _, _, kendall_products = variance_products
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = np.clip(_compute_product_sums(x, y) / np.sqrt(variance_products), -1, 1)
    return np.where(kendall_products > 0, correlations, np.nan)


def _compute_product_sums(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return S(x, y) for each coefficient and sample, in the layout of `compute_jackknife_correlations`."""
    item_count = len(x)
    deviation_products = (x - x.mean()) * (y - y.mean())
    _, x_dense_ranks = np.unique(x, return_inverse=True)
    _, y_dense_ranks = np.unique(y, return_inverse=True)
    x_centered_ranks = _sum_below_minus_above(x_dense_ranks, np.ones(item_count))
    y_centered_ranks = _sum_below_minus_above(y_dense_ranks, np.ones(item_count))
    concordance = _count_net_concordance(x_dense_ranks, y_dense_ranks)
    full_sums = np.array([deviation_products.sum(), x_centered_ranks @ y_centered_ranks, concordance.sum()])

    # Removing an item removes its own product, and also shifts the means and the other items' ranks.
    pearson_decrease = deviation_products * item_count / (item_count - 1)
    spearman_decrease = (
        x_centered_ranks * y_centered_ranks
        - _sum_below_minus_above(x_dense_ranks, y_centered_ranks)
        - _sum_below_minus_above(y_dense_ranks, x_centered_ranks)
        - concordance
    )
    kendall_decrease = 2 * concordance
    decreases = np.array([pearson_decrease, spearman_decrease, kendall_decrease])
    return np.column_stack([full_sums, full_sums[:, None] - decreases])


def _sum_below_minus_above(dense_ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each item, return the total weight of the lower-ranked items minus that of the higher-ranked.

    With unit weights, this is twice the difference between the item's midrank and the mean rank.
    """
    weight_by_rank = np.bincount(dense_ranks, weights)
    return (2 * weight_by_rank.cumsum() - weight_by_rank - weight_by_rank.sum())[dense_ranks]


def _count_net_concordance(x_ranks: np.ndarray, y_ranks: np.ndarray) -> np.ndarray:
    """For each item, count the concordant pairs that it is in minus the discordant ones, from dense ranks."""
    item_count = len(x_ranks)
    if np.array_equal(x_ranks, y_ranks):  # Every pair that is not tied is concordant.
        return item_count - np.bincount(x_ranks)[x_ranks]

    # As in a merge sort, compare each block of x ranks with its sibling, then merge them (Knight 1966).
    concordance = np.zeros(item_count)
    for level in range(int(x_ranks.max()).bit_length()):
        blocks = x_ranks >> level
        sorted_keys = np.sort(blocks * item_count + y_ranks)  # Ordered by block, and then by y.
        sibling_start = (blocks ^ 1) * item_count
        sibling_end = sibling_start + item_count
        key_in_sibling = sibling_start + y_ranks
        ties_start = sorted_keys.searchsorted(key_in_sibling, "left")
        ties_end = sorted_keys.searchsorted(key_in_sibling, "right")
        lower_count = ties_start - sorted_keys.searchsorted(sibling_start)
        higher_count = sorted_keys.searchsorted(sibling_end) - ties_end
        # An odd block has higher x than its sibling, so the sibling's items with lower y are concordant.
        concordance += np.where(blocks % 2, lower_count - higher_count, higher_count - lower_count)
    return concordance
