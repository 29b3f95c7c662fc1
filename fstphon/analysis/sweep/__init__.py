"""Parallel learning runs over settings, cross-validation folds and bootstrap resamples.

Modules:

- `runs`: the definition and execution of one run.
- `parallel`: the execution of many jobs, on local processes or a Dask cluster.
- `summaries`: the tables of held-out fit by setting and of recurring constraints.
- `stability`: the proportion of bootstrap resamples that learn each constraint of a grammar.
"""
