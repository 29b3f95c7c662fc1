"""Constraints as weighted finite-state transducers (FSTs), and their intersection, the grammar machine.

A constraint's FST is deterministic. It reads a word one symbol at a time, and each arc outputs a number of
violations, as does ending the word in a state. Multiplied by the constraint's weight, these are the arc
weights and final weights in the log semiring. The grammar machine is the intersection of all those FSTs, so
the weight of a word's path is the word's weighted violations. `fstphon.shortest_distance` sums over the
paths.

What pynini does
    The general algorithms, whose result is the structure of a machine: it builds each pattern's acceptor
    (union, concatenation, closure, difference), determinizes it, minimizes the FSTs of the constraints and
    the syllabifier, and composes machines to find the reachable part of their intersection.

What runs on numpy arrays
    Storing the machines, attaching violations to the arcs of an intersection, and running words through
    them. An OpenFst arc has a single weight, so a pynini machine would have to be rebuilt whenever a
    constraint's weight changed, which is at every step of fitting. The arrays keep each constraint's
    violations separate from its weight, store identical rows of transitions once, and process thousands of
    words in one operation.

Modules, in the order of the pipeline:

- `symbol_table`: the alphabet. A symbol is a segment with its syllable role and morpheme boundary.
- `syllable_weight`: the values `+heavy` and `-heavy` of a nucleus.
- `syllabifier`: the acceptor of correctly syllabified words, and conversion between segments and symbols.
- `constraint_compiler`: `compile_constraint`, from a constraint to its minimal FST.
- `pattern_matcher`: the part of that compilation that turns patterns into a DFA with pynini.
- `intersection`: `intersect_automata` and the product construction.
- `grammar_machine`: `GrammarMachine`, the intersection of the syllabifier and all the constraints.
- `violation_counter`: violation counts of specific words, which do not need the grammar machine.

The data structures:

- `automaton`: `Automaton`, an unweighted DFA as arrays.
- `violation_automaton`: `ViolationAutomaton`, the FST of one or more constraints.
- `pynini_conversion`: conversion between arrays and `pynini.Fst`.
"""
