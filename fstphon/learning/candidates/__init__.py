"""Candidates are the constraints that a search may add. This package represents and counts them in bulk.

There are millions, so a candidate is not a `Constraint` but a few integers: the index of a schema (see
`learning.schemas`), and the index of a natural class for each position.

- `space`: `CandidateSpace`, all the candidates on one tier, with their complexities and tie order.
- `policy`: `SearchPolicy`, the protocol by which a learning method restricts a space.
- `class_inventory`: `ClassInventory`, a space's natural classes and the filters that select them for a slot.
- `index`: `CandidateIndex`, a space's classes and schemas as arrays for the kernels.
- `grid`: `CandidateGrid`, a subset of a space that is a Cartesian product, and so can be scanned.
- `batch`: `CandidateBatch`, a list of candidates from one space, with their counts and gains.
- `match_counting`: `count_matches`, which computes a candidate's count from a table of n-gram counts.
- `ngram_tables`: `NgramTables`, the n-gram counts of a space, in which candidates are counted.
- `template`: `SchemaTemplate`, one automaton from which that of each candidate of a schema is derived.
"""
