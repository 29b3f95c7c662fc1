"""Statistics that evaluate a model's scores against held-out words and experimental responses.

Modules:

- `evaluation`: the tables of held-out fit, correlations with ratings and contrasts between groups.
- `regression`: the test of what a score adds to covariates, by least squares or a mixed model.
- `regression_terms`: the expansion of formulas such as a*b into the columns of a regression.
- `baselines`: smoothed n-gram models to compare a grammar with.
- `covariates`: lexical measures, such as neighborhood density and positional probability.
- `jackknife`: confidence intervals, and tests of the difference between two models.
- `correlation`: Pearson's, Spearman's and Kendall's correlations, with their leave-one-out values.
- `statistics`: tie merging, temperature fitting and Welch's test.
- `t_distribution`: Student's t distribution, without the import time of scipy.

Subpackages:

- `mixed_effects`: linear and logistic mixed models with crossed random effects.
"""
