"""Linear and logistic mixed models with crossed random effects, equivalent to those of R's lme4.

Modules:

- `model`: the regression on trials, its degrees of freedom, and the reliability of ratings.
- `likelihood`: the deviance, its gradient and its minimization.
- `block_hessian`: the linear algebra on the sparse Hessian of the random effects.
"""
