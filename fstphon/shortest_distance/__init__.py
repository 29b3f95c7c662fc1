"""Shortest distance over the grammar machine: partition functions, expectations, best words and samples.

The shortest distance is the semiring sum, over paths, of the product of their arc weights and final weight
(Mohri 2002). The *forward distance* of a state sums the paths from the start state to it. Its *backward
distance* sums the paths from it to the end of the word. In the log semiring, the backward distance of the
start state gives log Z. The expected count of an arc is the forward distance of its source, times its weight,
times the backward distance of its target, over Z. In the tropical semiring the same recursion finds the best
word.

What pynini does
    None of these sums. `fstphon.wfst` uses pynini to build the machine, and `pynini_export` converts the
    weighted machine back to a `pynini.Fst`, on which the tests check log Z against `pynini.shortestdistance`.

What runs on arrays
    Every shortest distance, one word length at a time. The grammar machine is cyclic, and its sum over all
    lengths can diverge, in which case `pynini.shortestdistance` does not terminate. The model needs a
    separate Z for each length in any case. pynini could unroll the machine for each length, but that is far
    slower, and would be repeated at every step of fitting.

In numpy, on log weights. These start quickly and accept any weights, so scoring and sampling use them:

- `semiring`: the sums of the log and tropical semirings.
- `weighted_automaton`: `WeightedAutomaton`, with its backward distances and log Z.
- `potential_matrix`: its backward step as matrix products, wherever those do not underflow.
- `lattice`: the total weight of the strings that have given alternatives at each position.
- `shortest_paths`: `ShortestPaths`, the best word of each length.
- `sampler`: `WordSampler`, exact random words.
- `equivalence`: whether two constraints differ on any word.
- `pynini_export`: the weighted machine as a `pynini.Fst`.

Compiled with numba, in the real semiring with rescaling. These are many times faster, so fitting and the
search use them:

- `forward_backward`: `PackedAutomaton` and `ForwardPass`, for forward distances and expected arc counts.
- `arc_potentials`: from constraint weights to arc weights, and from arc counts to expected violations.
- `expected_ngrams`: the expected count of every n-gram on a tier.
- `dfa_intersection`: `intersect_with_dfa`, for the temporary products that the search needs.
"""
