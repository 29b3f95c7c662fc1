"""Nonce words for experiments, which the command `sample` draws from a grammar.

- `request`: `SamplingRequest`, the conditions that the words must meet.
- `templates`: the parser of word shapes such as CVCVC.
- `sampling`: `sample_words`, exact sampling under those conditions.
- `designs`: minimal pairs, factorial sets, and nonce words with the shapes of real ones.
- `matching`: selection of sets whose cells are balanced on covariates.
- `stimulus_sets`: complete sets of stimuli, drawn by `designs` and chosen by `matching`.
- `factorial_design`: the cell labels and table columns of a factorial design.
"""
