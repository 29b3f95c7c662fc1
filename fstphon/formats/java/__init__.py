"""Read and write the files of two Java programs: the UCLA Phonotactic Learner and maxent.jar.

- `reading`: reads their grammars, projections (tiers) and trigram limitations.
- `settings`: converts their settings files to arguments of `fstphon.learn`.
- `writing`: formats grammars, projections and scores in their layouts.

docs/formats.md describes the layouts.
"""
