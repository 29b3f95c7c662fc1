"""Describes constraints and classes of segments in English. See docs/notation.md.

- `describer`: the entry point, `ConstraintDescriber`.
- `sketch`: a grammar as the chapter of a reference grammar, which every front end draws.
- `overview`: the opening of a sketch: the inventory, the syllable, the onsets and the codas.
- `illustration`: stores in a grammar what its sketch needs from the corpus, by the next three modules.
- `corpus_profile`: counts the segments, onsets, codas and stress positions of a corpus.
- `exceptions`: chooses the real words that best illustrate a constraint's violations.
- `excluded_examples`: makes up an ordinary word that violates a constraint.
- `violation_spans`: the segments of a word that violate a constraint.
- `word_explanation`: the constraints that a word violates, with their sentences and costs.
- `word_difference`: the parts of the difference between two words' scores.
- `topics`: the sections of a phonotactic description, in order.
- `naming`: names for sets of segments and of symbols.
- `resolved_patterns`: converts a constraint to patterns over sets of symbols.
- `frames`: chooses a sentence's subject and verb, such as "No coda has" or "No word begins with".
- `pattern_phrases`: the noun phrase for a pattern.
- `agreement`: recognizes agreement in a property such as voicing.
- `markedness_sentences`, `faithfulness_sentences`: the sentences for the two kinds of constraint.
- `topic_selection`: chooses a constraint's topic.
"""
