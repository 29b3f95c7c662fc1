"""The gain of a candidate is how much it can raise the log posterior, with every other weight fixed.

For a candidate with violation count C and O violations in the corpus's N words (Della Pietra et al. 1997):

    gain = max over w ≥ 0 of  -w O - N log mean(exp(-w C)) - w² / (2 sigma2)

The mean is over words drawn from the current grammar, with the corpus's lengths.

- `upper_bound`: bounds the gain from expected counts alone, with no pass over an automaton.
- `exact_gain`: computes the gain by shortest distance, in several passes over the grammar's automaton.
- `evaluation`: runs `exact_gain` on a `CandidateBatch`, in parallel.
"""
