"""The comparison of theories of OCP-Place by Bayesian evidence (Wilson & Obdeyn 2009).

OCP-Place is the restriction against nearby homorganic consonants, which share a place of articulation.
Equation and footnote numbers in this package refer to that paper.

Modules:

- `theories`: the definition of each theory in terms of a chart's features.
- `fitting`: the extraction of consonant pairs, and the fit of each theory to them.
- `pair_model`: the likelihood of pairs, by enumeration.
"""
