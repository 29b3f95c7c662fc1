"""Constraint induction and weight fitting. docs/model.md describes the algorithms.

The entry points:

- `learner`: `Learner`, which learns a grammar from a corpus.
- `fit_constraints`: `fit_constraints`, which fits the weights of constraints that the user supplies.

The stages of learning, in order:

- `preprocessing`: chooses the symbols, and simplifies the corpus for the search.
- `tiers`: finds tiers on which constraints hold at a distance.
- `prior_selection`: chooses the prior variance of an n-gram background by held-out likelihood.
- `inducer`: alternates between selecting constraints and refitting the weights.
- `corpus_statistics`: stores counts, examples and log Z in the grammar.
- `residual`: fits trigram weights to what the constraints do not explain.
- `score_quantiles`: stores the distribution of scores that percentiles refer to.

The components that they use:

- `methods`: the strategies for selecting and removing constraints, one in each file.
- `schemas`: the shapes of candidate constraints.
- `candidates`: the enumeration of candidates and the counting of their matches.
- `bans`: the rule that tells a ban from a tendency.
- `eligibility`: which candidates the default method may select as each.
- `ngram_scope`, `tier_ngrams`: tables of observed and of expected n-grams on a tier.
- `seeds`: the candidates that are tried before the main search.
- `search`: the exact search for the best candidate.
- `gain`: the computation of a candidate's gain, and of upper bounds on it.
- `fitting`: the likelihood, the priors and the optimizers.
- `leave_one_out`: the approximate score of a training word under weights fitted without it.
- `cross_validation`: the partition of a corpus into training and test words.

The tuned numbers that affect a learned grammar are in `fstphon.core.hyperparameters`.
"""
