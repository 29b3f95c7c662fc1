"""Input-output mappings under markedness and faithfulness (Wilson & Obdeyn 2009, section 5.1).

An *alignment* is a sequence of edits that turns an input into an output. Its cost is the weighted sum of its
violations, and P(output | input) is proportional to the sum of exp(-cost) over the alignments of that pair.
See docs/alternations.md.

Modules:

- `edit_transducer`: the edits that the faithfulness constraints permit, and their violations.
- `markedness_acceptor`: the grammar machine, adapted to read the segments of an output.
- `candidate_generator`: composes inputs with those two machines, into lattices of alignments.
- `alignments`: the lattice, with its forward-backward algorithm.
- `output_search`: searches a lattice for the most probable outputs.
- `well_formed_acceptor`: the acceptor of the words that violate no ban.
- `repair_lattice`: the fewest edits that take a word to that acceptor.
- `repair`: the most probable well-formed word at that distance. It needs no faithfulness constraints.
- `predictions`: probabilities, best outputs and tableaux under a fitted grammar.
- `models`: the likelihood of mappings, alone or jointly with a list of words.
- `construction`: builds a `MappingGrammar` from a constraint list.
- `fitting`: fits the weights of a `MappingGrammar`.
- `grammar_comparison`: compares fitted grammars, as constraint lists and as models.
- `tableau_model`: the likelihood of tableaux whose candidates and violations the user supplies.
"""
