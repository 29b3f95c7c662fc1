"""Grammars as immutable data, with the methods that score words. `fstphon.learning` fits them.

- `grammar`: `Grammar`, a probability distribution over words that is defined by weighted constraints.
- `grammar_fsts`: a grammar, and each of its constraints, as a `pynini.Fst`.
- `segment_probabilities`: probabilities of segment strings, which are comparable between grammars.
- `factors`: the weighted factors of the grammar machine, for searches that compose them lazily.
- `best_variants`: the best choice among alternative segments at each position, such as a word's stress.
- `mapping_grammar`: `MappingGrammar`, which adds faithfulness constraints and maps inputs to outputs.
- `weight_tables`: tables of signed weights for segments, morpheme boundaries and n-grams.
- `background`: `Background`, the weight tables that constraints are evaluated against.
- `length_model`: `LengthModel`, the distribution of word lengths.
- `illustrations`: the made-up examples and the counts of the corpus that a grammar stores for its sketch.
- `percentiles`: the rank of a score among those of the language's words.
- `settings`: `Settings`, the options that determine the result of learning.
- `training`: the record of how a grammar was trained.
"""
