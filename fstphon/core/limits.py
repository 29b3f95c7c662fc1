"""Size limits, beyond which fstphon raises an error instead of exhausting memory.

docs/formats.md lists them for users. Read them as `limits.NAME`, so that tests can patch them.
"""

# Charts and corpora. Word lengths are in segments.
MAX_SEGMENTS = 500
MAX_FEATURES = 500
MAX_NATURAL_CLASSES = 5_000
MAX_TRAINING_WORD_LENGTH = 200
MAX_WORD_LENGTH = 10_000
# Above this, rounding error in the log likelihood reaches the size of the gains being compared.
MAX_CORPUS_TOKENS = 1e10

# Positions in any constraint, and in a candidate of the search.
MAX_CONSTRAINT_LENGTH = 100
MAX_SEARCH_LENGTH = 6
# Assignments of values to the variables of one constraint.
MAX_VARIABLE_BINDINGS = 20_000
MAX_CANDIDATES = 2e11
# Cells in one tier's table of n-grams: (segments + 1) ** max_length.
MAX_NGRAM_CELLS = 20_000_000

# States in the automaton of one constraint.
MAX_CONSTRAINT_STATES = 100_000
# Arcs (states times segments) in either of the two automata whose product is the grammar machine.
MAX_AUTOMATON_ARCS = 24_000_000
# States in that product.
MAX_PRODUCT_STATES = 1_000_000
# States in the intersection of that product with one candidate, or with a tier's n-gram contexts.
MAX_SCRATCH_STATES = 4_000_000
# Arcs of the product, for the few operations that enumerate them all, such as export.
MAX_ENUMERATED_ARCS = 20_000_000
# An FST for words of one length has up to one copy of each arc for each position.
MAX_UNROLLED_ARCS = 100_000_000

# Offsets in a word times states of the acceptor of well-formed words, in the search for one repair.
MAX_REPAIR_NODES = 100_000_000
# Arcs that are followed to choose among the equally near repairs of one word.
MAX_REPAIR_ARCS = 4_000_000

MAX_SAMPLE_WORDS = 10_000_000
