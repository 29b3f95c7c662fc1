"""Seed candidates: a short list of constraints that is exhausted before the main search begins.

They are constraints that a sequence of up to three segments cannot express, or that the main search might
never reach. Each round adds the seed with the greatest selection score, while one has enough gain.

- `selection`: `SeedCandidate`, and the exact choice of the best one.
- `candidates`: the seeds of the method `simple`.
- `prosody`: the constraints on syllable shape, the minimal word, weight and stress.
"""
