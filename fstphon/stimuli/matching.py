"""Select sets of stimuli so that the cells of a design are balanced on covariates.

The *imbalance* of a covariate is the largest difference between the means of two cells, in pooled standard
deviations. `select_matched_sets` minimizes it, and `build_balance_table` reports it.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fstphon.core.table import Table

# The conventional limit for a standardized difference in means.
MAX_STANDARDIZED_DIFFERENCE = 0.1
# At this imbalance or below, no more candidates are drawn.
ACCEPTABLE_IMBALANCE = MAX_STANDARDIZED_DIFFERENCE / 2
# At this imbalance or below, no further selection pass is run.
TARGET_IMBALANCE = MAX_STANDARDIZED_DIFFERENCE / 5
# Differences between means that are smaller than this are rounding error.
MEAN_TOLERANCE = 1e-12

# The first attempt draws about INITIAL_CANDIDATE_SETS candidates in total, within these limits for each set.
INITIAL_CANDIDATE_SETS = 6000
MIN_INITIAL_CANDIDATES_PER_SET = 5
MAX_INITIAL_CANDIDATES_PER_SET = 30
# Successive attempts draw these multiples of that number, up to MAX_CANDIDATE_SETS in total.
CANDIDATE_MULTIPLIERS = (1, 4, 16)
MAX_CANDIDATE_SETS = 1_000_000

# For each selection pass, the cost of a difference between the cells' means, relative to the cost of the same
# difference within every set.
BALANCE_WEIGHT_SCHEDULE = (1, 10, 100, 1000, 1000, 1000)
# The standard deviation that scales a covariate is at most this many times smaller than that of all
# candidates.
MAX_SD_REDUCTION = 10


def select_matched_sets(
    draw_candidates: Callable[[int], np.ndarray],
    compute_covariates: Callable[[np.ndarray], np.ndarray],
    set_count: int,
) -> np.ndarray:
    """Draw candidates for each set, and select those that balance the covariates best.

    Args:
        draw_candidates: Given a number of candidates per set, returns words [set, candidate, cell, position].
        compute_covariates: Maps words [..., position] to their covariates [..., covariate].
        set_count: The number of sets.

    Returns:
        Words, [set, cell, position].
    """
    initial_count = max(INITIAL_CANDIDATE_SETS // set_count, MIN_INITIAL_CANDIDATES_PER_SET)
    initial_count = min(initial_count, MAX_INITIAL_CANDIDATES_PER_SET)
    max_count = MAX_CANDIDATE_SETS // set_count
    candidate_counts = {min(initial_count * multiplier, max_count) for multiplier in CANDIDATE_MULTIPLIERS}

    # More candidates are drawn only if necessary, because stronger selection gives less typical words.
    selections = []
    imbalances = []
    for candidate_count in sorted(candidate_counts):
        candidates = draw_candidates(candidate_count)
        covariates = compute_covariates(candidates)
        selected_indices = (np.arange(set_count), _select_candidates(covariates))
        selections.append(candidates[selected_indices])
        imbalances.append(compute_imbalance(covariates[selected_indices]).max())
        if imbalances[-1] <= ACCEPTABLE_IMBALANCE:
            break
    return selections[imbalances.index(min(imbalances))]


def _select_candidates(covariates: np.ndarray) -> np.ndarray:
    """Return the index of one candidate for each set, given `covariates` [set, candidate, cell, covariate].

    This is coordinate descent. Each set in turn takes the candidate that minimizes the squared differences
    within the set plus a weight times those between the cells' means. The weight increases with each pass,
    until the means are balanced.
    """
    set_count, candidate_count = covariates.shape[:2]
    set_indices = np.arange(set_count)
    selection = np.zeros(set_count, int)
    deviations = covariates - covariates.mean(axis=2, keepdims=True)
    min_sd = covariates.std(axis=(0, 1, 2)) / MAX_SD_REDUCTION

    for pass_index, balance_weight in enumerate(BALANCE_WEIGHT_SCHEDULE):
        # Imbalance is relative to the spread of the selected words, which may be far below the candidates'.
        sd = np.maximum(_compute_pooled_sd(covariates[set_indices, selection]), min_sd)
        scaled_deviations = (deviations / np.where(sd > 0, sd, 1)).reshape(set_count, candidate_count, -1)
        within_set_costs = (scaled_deviations**2).sum(axis=2)

        total_deviation = scaled_deviations[set_indices, selection].sum(axis=0)
        for i in range(set_count):
            other_sets_deviation = total_deviation - scaled_deviations[i, selection[i]]
            balance_costs = ((other_sets_deviation + scaled_deviations[i]) ** 2).sum(axis=1)
            selection[i] = np.argmin(within_set_costs[i] + balance_weight / set_count * balance_costs)
            total_deviation = other_sets_deviation + scaled_deviations[i, selection[i]]

        imbalance = compute_imbalance(covariates[set_indices, selection]).max()
        if pass_index > 0 and imbalance <= TARGET_IMBALANCE:
            break
    return selection


def _compute_pooled_sd(covariates: np.ndarray) -> np.ndarray:
    """Return the pooled within-cell standard deviation [covariate] of `covariates` [set, cell, covariate]."""
    ddof = 1 if len(covariates) > 1 else 0
    return np.sqrt(covariates.var(axis=0, ddof=ddof).mean(axis=0))


def compute_imbalance(covariates: np.ndarray) -> np.ndarray:
    """Return the imbalance [covariate] of `covariates` [set, cell, covariate]."""
    mean_ranges = np.ptp(covariates.mean(axis=0), axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(mean_ranges > MEAN_TOLERANCE, mean_ranges / _compute_pooled_sd(covariates), 0.0)


def build_balance_table(
    columns: Mapping[str, np.ndarray], cell_names: Sequence[str], matched_names: Sequence[str]
) -> Table:
    """Return a table of each covariate's cell means, pooled standard deviation and imbalance.

    Args:
        columns: The values [set, cell] of each covariate, by name.
        cell_names: The name of each cell.
        matched_names: The covariates on which the sets were matched.
    """
    covariates = np.stack(list(columns.values()), axis=-1).astype(float)
    return Table(
        {
            "covariate": list(columns),
            "matched": [name in matched_names for name in columns],
            **dict(zip(cell_names, covariates.mean(axis=0))),
            "sd": _compute_pooled_sd(covariates),
            "difference_in_sd": compute_imbalance(covariates),
        }
    )
