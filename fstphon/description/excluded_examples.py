"""`find_excluded_examples`, which makes up a word that violates each constraint and is otherwise ordinary.

It is a beam search, for many constraints at once, over the product of the syllabifier, the constraints' FSTs,
the weight tables and a bigram model. The product is never built, so any grammar can be searched. A word's
cost is minus its score, plus a penalty for each violated ban that outweighs any score. Costs are integers, so
ties are broken alike on every platform.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import TENDENCY, Constraint
from fstphon.description.violation_spans import find_violation_spans, merge_segment_indices
from fstphon.model.grammar import Grammar
from fstphon.model.illustrations import ExcludedExample
from fstphon.phonology import MORPHEME_BOUNDARY, SEGMENT_DTYPE, Corpus
from fstphon.wfst.automaton import Automaton
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.syllabifier import build_syllabifier, decode_symbols
from fstphon.wfst.symbol_table import SymbolTable

# The preferred length is the corpus's lower quartile, but at most this, which is also the default.
MAX_PREFERRED_LENGTH = 5
# The search for a word that violates no other ban ends this many segments above the preferred length.
MAX_EXTRA_LENGTH = 3
# The search for any violating word ends at this length.
MAX_LENGTH = 24
# The width of each beam. The second is for the constraints whose first word violates another ban.
BEAM_WIDTHS = (6, 48)
# The constraints of one batch have about this many hypotheses times symbols.
CELLS_PER_BATCH = 500_000

_COST_UNITS_PER_NAT = 100
_MAX_WEIGHT_NATS = 30.0
_BAN_COST = 1 << 20
_INFINITE_COST = 1 << 28
# The cost in nats of a repeated segment, a cluster, a hiatus or a morpheme boundary, if there is no corpus.
_DEFAULT_BIGRAM_COST = 2.0
# There is a beam for each of these numbers of symbols that a prefix lacks to violate the constraint, counted
# from the nearest prefix. Otherwise cheap prefixes would displace all that lead to a violation.
_DISTANCE_LEVEL_COUNT = 3


class _Factor(NamedTuple):
    """A DFA with costs. `arc_costs` is [state, symbol], and `final_costs` is [state]."""

    automaton: Automaton
    arc_costs: np.ndarray
    final_costs: np.ndarray

    @classmethod
    def from_costs(cls, automaton: Automaton, costs: np.ndarray) -> "_Factor":
        """Build a factor from `costs` in nats, [state, symbol + 1]."""
        units = np.minimum(costs * _COST_UNITS_PER_NAT, _INFINITE_COST).astype(np.int32)
        return cls(automaton, units[:, :-1], units[:, -1])


class _ViolationDetector(NamedTuple):
    """The disjoint union of several constraints' DFAs, in which every violation leads to state 0.

    Attributes:
        start_states: [constraint]
        next_state: [state, symbol]
        is_final: Whether a word that ends in each state violates the constraint.
        distances: The least number of further symbols in a violating word, up to `MAX_LENGTH`, [state].
    """

    start_states: np.ndarray
    next_state: np.ndarray
    is_final: np.ndarray
    distances: np.ndarray

    @classmethod
    def from_constraints(cls, constraints: list[Constraint], symbols: SymbolTable) -> "_ViolationDetector":
        tables = [np.zeros((1, len(symbols)), np.int32)]
        final_masks = [np.ones(1, bool)]
        offsets = [1]
        for constraint in constraints:
            fst = compile_constraint(constraint, symbols)
            is_violated = (fst.violation_rows > 0)[fst.violation_row_index[0]]
            targets = fst.automaton.transition_table.astype(np.int32) + offsets[-1]
            tables.append(np.where(is_violated[:, :-1], 0, targets))
            final_masks.append(is_violated[:, -1])
            offsets.append(offsets[-1] + len(fst))

        next_state = np.vstack(tables)
        is_final = np.concatenate(final_masks)
        distances = np.where(is_final, 0, MAX_LENGTH).astype(np.int8)
        while (is_improved := (bounds := distances[next_state].min(axis=1) + 1) < distances).any():
            distances[is_improved] = bounds[is_improved]
        return cls(np.array(offsets[:-1]), next_state, is_final, distances)


class _Candidate(NamedTuple):
    """A violating word. The least is the best."""

    other_ban_count: int
    length_difference: int
    cost: int
    symbol_ids: tuple[int, ...]


def find_excluded_examples(
    grammar: Grammar, constraint_indices: Sequence[int], corpus: Corpus | None = None
) -> list[ExcludedExample]:
    """Return a made-up word for each of `constraint_indices`.

    Args:
        grammar: The grammar. A constraint with no type is avoided as a ban is.
        constraint_indices: Indices in `grammar.entries`.
        corpus: The training words, encoded as `grammar.symbols`, none of which is returned. By default only
            the constraints' `examples` are known to be real.
    """
    search = _BeamSearch(grammar, corpus)
    best: dict[int, _Candidate] = {}
    pending = [index for index in constraint_indices if grammar.entries[index].constraint.terms]
    for width in BEAM_WIDTHS:
        batch_size = CELLS_PER_BATCH // (width * (_DISTANCE_LEVEL_COUNT + 2) * len(grammar.symbols)) + 1
        for start in range(0, len(pending), batch_size):
            search.update_candidates(best, pending[start : start + batch_size], width)
        pending = [index for index in pending if index not in best or best[index].other_ban_count]
    return [
        _format_example(grammar, index, best[index].symbol_ids) if index in best else ExcludedExample()
        for index in constraint_indices
    ]


def compute_bigram_costs(symbols: SymbolTable, corpus: Corpus | None) -> np.ndarray:
    """Return -log P(second | first), [symbol + 1, symbol + 1], where the last index is the word boundary.

    With no `corpus`, the costs favor alternating consonants and vowels.
    """
    if corpus is not None:
        boundary = len(symbols)
        counts = replace(corpus, counts=np.ones(len(corpus))).count_ngrams(symbols.all_segments_mask, 2)
        # Each row gets one more observation, distributed as the smoothed unigrams are.
        unigram_counts = counts.sum(axis=0) + 1 / boundary
        smoothed_counts = counts + unigram_counts / unigram_counts.sum()
        return -np.log(smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True))

    is_vowel = symbols.unpack_masks([symbols.vowel_mask])[0][:-1]
    is_rare = np.array(symbols.effective_segments) != np.array(symbols.chart.segments)[symbols.segment_ids]
    penalty_counts = np.zeros((len(symbols) + 1, len(symbols) + 1))
    penalty_counts[:-1, :-1] += is_vowel[:, None] == is_vowel
    penalty_counts[:-1, :-1] += symbols.segment_ids[:, None] == symbols.segment_ids
    penalty_counts[:, :-1] += symbols.follows_boundary | is_rare
    return _DEFAULT_BIGRAM_COST * penalty_counts


def _build_factors(grammar: Grammar, corpus: Corpus | None) -> list[_Factor]:
    symbols = grammar.symbols
    syllabifier = build_syllabifier(symbols)
    has_arc = syllabifier.arc_mask[syllabifier.transition_class]
    factors = [_Factor.from_costs(syllabifier, np.where(has_arc, 0, np.inf))]

    # State 0 is the word boundary, and state b + 1 follows symbol b.
    bigram_automaton = Automaton.from_tables(np.tile(np.arange(1, len(symbols) + 1), (len(symbols) + 1, 1)))
    bigram_costs = np.roll(compute_bigram_costs(symbols, corpus), 1, axis=0)
    factors.append(_Factor.from_costs(bigram_automaton, bigram_costs))
    factors.append(_build_vowel_factor(symbols, corpus))

    for scorer in grammar.table_scorers.values():
        factors.append(_Factor.from_costs(scorer.automaton, -scorer.arc_weights))

    is_ban = np.array([entry.type != TENDENCY for entry in grammar.entries], bool)
    weights = np.minimum(np.nan_to_num(grammar.weights), _MAX_WEIGHT_NATS)
    weights += is_ban * _BAN_COST / _COST_UNITS_PER_NAT
    for indices, fst in grammar.violation_counter.constraint_groups:
        factors.append(_Factor.from_costs(fst.automaton, fst.compute_arc_costs(weights[indices])))
    return factors


def _build_vowel_factor(symbols: SymbolTable, corpus: Corpus | None) -> _Factor:
    """Return a factor that penalizes a word with no vowel, unless most words of `corpus` have none."""
    is_vowel = symbols.unpack_masks([symbols.vowel_mask])[0][:-1]
    costs = np.zeros((2, len(symbols) + 1))
    if corpus is None or 2 * np.count_nonzero(corpus.sum_per_word(is_vowel[corpus.symbols])) > len(corpus):
        costs[0, -1] = _MAX_WEIGHT_NATS
    return _Factor.from_costs(Automaton.from_tables(np.array([is_vowel, np.ones_like(is_vowel)], int)), costs)


class _BeamSearch:
    """A search for violating words under one grammar."""

    def __init__(self, grammar: Grammar, corpus: Corpus | None) -> None:
        self._grammar = grammar
        self._factors = _build_factors(grammar, corpus)
        self._real_words = _parse_examples(grammar) if corpus is None else corpus
        self._real_keys_by_length: dict[int, set[bytes]] = {}
        self._preferred_length = MAX_PREFERRED_LENGTH
        if grammar.lengths:
            cumulative_counts = np.cumsum(grammar.length_counts)
            lower_quartile = int(np.searchsorted(cumulative_counts, cumulative_counts[-1] / 4))
            self._preferred_length = min(lower_quartile, MAX_PREFERRED_LENGTH)

    def update_candidates(self, best: dict[int, _Candidate], indices: list[int], width: int) -> None:
        """Search for the constraints at `indices` with beams of `width`, and improve on `best`."""
        symbols = self._grammar.symbols
        constraints = [self._grammar.entries[index].constraint for index in indices]
        detector = _ViolationDetector.from_constraints(constraints, symbols)

        # These have the shape [constraint, hypothesis], and `words` has a last axis of positions.
        targets = np.array(indices)
        detector_states = detector.start_states[:, None]
        factor_states = [np.zeros_like(detector_states) for _ in self._factors]
        costs = np.zeros(detector_states.shape, np.int32)
        words = np.zeros((len(indices), 1, 0), int)
        for length in range(1, MAX_LENGTH + 1):
            prefix_costs, word_costs = self._extend_costs(costs, factor_states)
            next_detector_states = detector.next_state[detector_states].reshape(len(targets), -1)
            word_costs[~detector.is_final[next_detector_states]] = _INFINITE_COST
            distances = detector.distances[next_detector_states]
            prefix_costs[distances == MAX_LENGTH] = _INFINITE_COST
            cells, is_valid, complete_count = _select_cells(
                prefix_costs, word_costs, distances, width, len(symbols)
            )

            rows = np.arange(len(targets))[:, None]
            parents, new_symbols = np.divmod(cells, len(symbols))
            words = np.dstack([words[rows, parents], new_symbols])
            complete_costs = word_costs[rows, cells[:, :complete_count]]
            for index, row_words, row_costs in zip(targets.tolist(), words, complete_costs):
                self._record_best_word(best, index, row_words, row_costs)

            is_unfinished = [self._needs_longer_word(best.get(index), length) for index in targets.tolist()]
            is_active = is_valid.any(axis=1) & np.array(is_unfinished)
            if not is_active.any():
                return
            targets = targets[is_active]
            words = words[is_active]
            costs = np.where(is_valid, prefix_costs[rows, cells], _INFINITE_COST)[is_active]
            detector_states = next_detector_states[rows, cells][is_active]
            for factor_index, (automaton, _, _) in enumerate(self._factors):
                classes = automaton.transition_class[factor_states[factor_index][rows, parents]]
                factor_states[factor_index] = automaton.next_state[classes, new_symbols][is_active]

    def _extend_costs(
        self, costs: np.ndarray, factor_states: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the cost of each hypothesis followed by each symbol, as a prefix and as a whole word."""
        prefix_costs = np.repeat(costs[:, :, None], len(self._grammar.symbols), axis=2)
        final_costs = np.zeros_like(prefix_costs)
        for factor, states in zip(self._factors, factor_states):
            prefix_costs += factor.arc_costs[states]
            class_final_costs = factor.final_costs[factor.automaton.next_state]
            final_costs += class_final_costs[factor.automaton.transition_class[states]]
        return prefix_costs.reshape(len(costs), -1), (prefix_costs + final_costs).reshape(len(costs), -1)

    def _record_best_word(
        self, best: dict[int, _Candidate], index: int, words: np.ndarray, costs: np.ndarray
    ) -> None:
        """Store in `best` the first of `words` that is not real, if it is better. `costs` are ascending."""
        for word, cost in zip(words, costs.tolist()):
            if cost > _INFINITE_COST // 2:
                return
            if self._is_real_word(word):
                continue
            own_ban_count = self._grammar.entries[index].type != TENDENCY
            other_ban_count = max(round(cost / _BAN_COST) - own_ban_count, 0)
            length_difference = abs(len(word) - self._preferred_length)
            candidate = _Candidate(other_ban_count, length_difference, cost, tuple(word.tolist()))
            best[index] = min(best.get(index, candidate), candidate)
            return

    def _is_real_word(self, word: np.ndarray) -> bool:
        """Return whether a real word has the segments of the symbols `word`."""
        symbols = self._grammar.symbols
        if len(word) not in self._real_keys_by_length:
            words = self._real_words.select_words(np.flatnonzero(self._real_words.lengths == len(word)))
            self._real_keys_by_length[len(word)] = set(decode_symbols(words, symbols).list_word_keys())
        key = symbols.segment_ids[word].astype(SEGMENT_DTYPE).tobytes()
        return key in self._real_keys_by_length[len(word)]

    def _needs_longer_word(self, candidate: _Candidate | None, length: int) -> bool:
        if candidate is None:
            return True
        extra_length = MAX_EXTRA_LENGTH if candidate.other_ban_count else candidate.length_difference
        return length < self._preferred_length + extra_length


def _select_cells(
    prefix_costs: np.ndarray, word_costs: np.ndarray, distances: np.ndarray, width: int, symbol_count: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the cells of all the beams, given arrays [constraint, cell].

    Returns:
        The cell indices [constraint, hypothesis]; whether each is a distinct possible prefix; and the number
        of leading hypotheses that are the cheapest whole words, in ascending order of cost.
    """
    is_possible = prefix_costs < _INFINITE_COST // 2
    is_pending = is_possible & (distances > 0)
    nearest = np.where(is_pending, distances, MAX_LENGTH).min(axis=1, keepdims=True)
    levels = np.minimum(distances - nearest, _DISTANCE_LEVEL_COUNT - 1)
    masks = [is_possible & ~is_pending]
    masks += [is_pending & (levels == level) for level in range(_DISTANCE_LEVEL_COUNT)]

    beam_costs = [word_costs, *(np.where(mask, prefix_costs, _INFINITE_COST) for mask in masks)]
    beams = [_find_cheapest_cells(costs, width, symbol_count) for costs in beam_costs]
    cells = np.hstack(beams)
    is_repeated = np.tril(cells[:, :, None] == cells[:, None, :], -1).any(axis=2)
    return cells, np.take_along_axis(is_possible, cells, axis=1) & ~is_repeated, beams[0].shape[1]


def _find_cheapest_cells(costs: np.ndarray, count: int, symbol_count: int) -> np.ndarray:
    """Return the indices of up to `count` low `costs` of each row, in order of cost and then of index.

    As few of them as possible end in the same symbol, since such prefixes tend to meet the same bans.
    """
    row_count, cell_count = costs.shape
    keys = (costs * np.int64(cell_count) + np.arange(cell_count)).reshape(row_count, -1, symbol_count)
    keys = np.sort(keys, axis=1)[:, : math.ceil(count / symbol_count)].reshape(row_count, -1)
    return np.sort(keys, axis=1)[:, :count] % cell_count


def _parse_examples(grammar: Grammar) -> Corpus:
    """Return the `examples` of all the constraints, encoded as `grammar.symbols`."""
    examples = (example.split() for entry in grammar.entries for example in entry.examples)
    words = [[token for token in tokens if token in grammar.chart.segment_index] for tokens in examples]
    return grammar.encode_words(Corpus.from_words(grammar.chart, filter(None, words)))


def _format_example(grammar: Grammar, index: int, symbol_ids: tuple[int, ...]) -> ExcludedExample:
    word = Corpus.from_matrix(grammar.symbols, np.array([symbol_ids]))
    spans = find_violation_spans(grammar.entries[index].constraint, word)
    # Each morpheme boundary is one more token.
    token_indices = np.arange(len(symbol_ids)) + np.cumsum(grammar.symbols.follows_boundary[word.symbols])
    (text,) = decode_symbols(word, grammar.symbols).format_words(MORPHEME_BOUNDARY)
    return ExcludedExample(text, tuple(token_indices[merge_segment_indices(spans)].tolist()))
