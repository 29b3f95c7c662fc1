"""Weight fitting: maximum a posteriori estimation under Gaussian priors.

Fitting any model:

- `weight_fitting`: the `LikelihoodModel` protocol, `GaussianPrior` and `fit_weights`.
- `multistart`: `fit_multistart`, for a model whose log likelihood is not concave.

Fitting a grammar of words:

- `grammar_fitting`: `fit_all_weights` and `refit_grammar`, which are the usual entry points.
- `word_model`: the likelihood of a corpus and its expected counts, by the forward-backward algorithm.
- `ngram_prior`: the prior on a table of n-grams.
- `ngram_preconditioner`: an approximate inverse Hessian for such a table, from a sample of words.
- `residual_preconditioner`: a less accurate one for the residual, which is far cheaper to construct.
- `joint_objective`: the objective for fitting such a table together with the constraints.

Optimizers:

- `bfgs`: BFGS with lower bounds and warm starts, for up to about a thousand weights.
- `lbfgs`: preconditioned L-BFGS with lower bounds, for tables of n-grams.
- `line_search`: the objective's interface and the line search, which both optimizers use.
"""
