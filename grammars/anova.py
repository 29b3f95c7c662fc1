"""Repeated-measures analysis of variance over items, as Berent et al. 2012 report it (`run_anova`)."""

from typing import NamedTuple

import numpy as np
from scipy import stats


class FTest(NamedTuple):
    f: float
    numerator_df: int
    p: float


class PlannedComparison(NamedTuple):
    difference: float
    t: float
    p: float


class AnovaResult(NamedTuple):
    """An analysis with one within-item factor (condition) and one between-item factor (group).

    Attributes:
        means: The cell means, of shape [group, condition].
        item_count: The number of items in each group.
        df: The degrees of freedom of the error term.
        mse: The mean squared error.
        condition: The test of the main effect of condition.
        interaction: The test of the interaction of condition and group.
    """

    means: np.ndarray
    item_count: int
    df: int
    mse: float
    condition: FTest
    interaction: FTest

    @property
    def difference_standard_error(self) -> float:
        """The standard error of the difference between two cell means."""
        return np.sqrt(2 * self.mse / self.item_count)

    def compare_conditions(self, first: int, second: int, group: int = 0) -> PlannedComparison:
        """Test the difference between two conditions within one group, using the pooled error term."""
        difference = self.means[group, first] - self.means[group, second]
        t = difference / self.difference_standard_error
        return PlannedComparison(difference, t, p=2 * stats.t.sf(abs(t), self.df))


def run_anova(scores: np.ndarray) -> AnovaResult:
    """Analyze `scores`, of shape [group, item, condition]. Each item is in one group and every condition."""
    group_count, item_count, condition_count = scores.shape
    centered_scores = scores - scores.mean(axis=2, keepdims=True)
    cell_effects = centered_scores.mean(axis=1)
    condition_effects = cell_effects.mean(axis=0)
    error_df = group_count * (item_count - 1) * (condition_count - 1)
    mse = ((centered_scores - cell_effects[:, None]) ** 2).sum() / error_df

    def run_f_test(sum_of_squares: float, numerator_df: int) -> FTest:
        f = sum_of_squares / numerator_df / mse if numerator_df else np.nan
        return FTest(f, numerator_df, p=stats.f.sf(f, numerator_df, error_df))

    condition_squares = group_count * item_count * (condition_effects**2).sum()
    interaction_squares = item_count * ((cell_effects - condition_effects) ** 2).sum()
    return AnovaResult(
        means=scores.mean(axis=1),
        item_count=item_count,
        df=error_df,
        mse=mse,
        condition=run_f_test(condition_squares, condition_count - 1),
        interaction=run_f_test(interaction_squares, (group_count - 1) * (condition_count - 1)),
    )
