"""Analyses of grammars and corpora, which the commands present as tables.

Listing a grammar's constraints:

- `constraint_table`: the table of constraints, with their weights, O/E and importance, and its sketch.
- `constraint_selection`: the options that filter and sort that table.
- `constraint_types`: which constraints are bans, with an estimate for a file that does not record it.
- `removal_effects`: what changes when one constraint's weight is set to zero.
- `grammar_notes`: the notes on tiers, syllables and background that accompany the table.

Comparing grammars and constraints:

- `evidence`: standard errors, Laplace evidence, AIC, BIC and ablation.
- `arc_covariance`: the covariance of a grammar's counts, from which `evidence` gets its Hessian.
- `orthant`: the Gaussian integral over non-negative weights, for evidence under a half-normal prior.
- `similarity`: the correlation of constraints' violations on probe words.

Describing corpora and scoring words:

- `diagnostics`: the checks of a corpus, a chart and the size of the search.
- `syllable_agreement`: how many of a corpus's marked syllable boundaries the rule reproduces.
- `pairs`: the counts and O/E of adjacent segment pairs.
- `chart_extension`: the addition of new segments to a trained grammar.
- `scored_words`: the words behind the rows of `score`, with their explanations and the best of them.
- `violation_column`: the columns that list the constraints and the bans that each word violates.

Subpackages:

- `ocp`: the comparison of theories of OCP-Place (Wilson & Obdeyn 2009).
- `sweep`: parallel learning runs over settings, cross-validation folds and bootstrap resamples.
"""
