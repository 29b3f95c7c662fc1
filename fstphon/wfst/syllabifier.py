"""The syllabifier: a transducer from segments to symbols that gives each word exactly one parse.

It follows the maximal onset principle. A symbol determines its segment, so `build_syllabifier` represents the
transducer as the acceptor of its outputs. `encode_symbols` applies it to words, and `decode_symbols` inverts
it.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from fstphon.phonology import MORPHEME_BOUNDARY, SEGMENT_DTYPE, SYLLABLE_BOUNDARY, Corpus
from fstphon.phonology.chart import get_bit_indices
from fstphon.phonology.corpus import PackedWords
from fstphon.phonology.pattern import CODA, ONSET
from fstphon.phonology.syllables import SyllableRule, get_tone_mask
from fstphon.wfst.automaton import NO_ARC, Automaton
from fstphon.wfst.pynini_conversion import minimize_transducer
from fstphon.wfst.symbol_table import ATTACHED, NUCLEUS, SymbolTable

Cluster = tuple[str, ...]


class _ParseState(NamedTuple):
    """What the syllabifier remembers about the symbols that it has read.

    Attributes:
        after_nucleus: Whether it has read a nucleus. All consonants before the first one are onsets.
        onset: The part of the current onset that it has read.
        longer_onsets: The clusters that start in the preceding coda and are prefixes of legal onsets. If one
            of them is a legal onset when the nucleus is reached, `onset` is not maximal.
        nucleus: The vowels of the current nucleus, if they are a proper prefix of a diphthong.
        longer_nuclei: The vowel sequences that start at an earlier nucleus and are proper prefixes of
            diphthongs. If the next vowel completes one of them, that nucleus was not maximal.
    """

    after_nucleus: bool = False
    onset: Cluster = ()
    longer_onsets: frozenset[Cluster] = frozenset()
    nucleus: Cluster = ()
    longer_nuclei: frozenset[Cluster] = frozenset()


class _ParseInput(NamedTuple):
    """The properties of a symbol on which syllabification depends."""

    segment: str
    role: str
    is_tone: bool


class _TransitionFunction:
    """The syllabifier's transition function under one `SyllableRule`."""

    def __init__(self, rule: SyllableRule) -> None:
        self._onsets = {(), *rule.onsets}
        self._onset_prefixes = {onset[:end] for onset in rule.onsets for end in range(1, len(onset) + 1)}
        self._diphthongs = set(rule.diphthongs)
        self._diphthong_prefixes = {
            diphthong[:end] for diphthong in rule.diphthongs for end in range(1, len(diphthong))
        }

    def read_symbol(self, state: _ParseState, symbol: _ParseInput) -> _ParseState | None:
        """Return the next state, or None if the segment cannot have this role in `state`."""
        if symbol.role == ATTACHED and not symbol.is_tone:
            return self._read_offglide(state, symbol.segment)
        if not self._is_nucleus_complete(state):
            return None
        if symbol.is_tone:
            return None if state.onset else _ParseState(state.after_nucleus)
        if symbol.role == NUCLEUS:
            return self._read_nucleus(state, symbol.segment)
        return self._read_consonant(state, symbol)

    def is_final(self, state: _ParseState) -> bool:
        """Return whether a word can end in `state`."""
        return not state.onset and self._is_nucleus_complete(state)

    def _is_nucleus_complete(self, state: _ParseState) -> bool:
        return len(state.nucleus) < 2 or state.nucleus in self._diphthongs

    def _read_offglide(self, state: _ParseState, vowel: str) -> _ParseState | None:
        nucleus = (*state.nucleus, vowel)
        if not state.nucleus or not (nucleus in self._diphthongs or nucleus in self._diphthong_prefixes):
            return None
        return self._extend_vowels(nucleus, state.longer_nuclei)

    def _read_nucleus(self, state: _ParseState, vowel: str) -> _ParseState | None:
        if state.onset not in self._onsets or not self._onsets.isdisjoint(state.longer_onsets):
            return None
        ended_nuclei = {state.nucleus} if state.nucleus else set()
        return self._extend_vowels((vowel,), state.longer_nuclei | ended_nuclei)

    def _extend_vowels(self, nucleus: Cluster, longer_nuclei: frozenset[Cluster]) -> _ParseState | None:
        """Return the state after the last vowel of `nucleus`, or None if it completes an earlier nucleus."""
        sequences = {(*sequence, nucleus[-1]) for sequence in longer_nuclei}
        if not self._diphthongs.isdisjoint(sequences):
            return None
        return _ParseState(
            after_nucleus=True,
            nucleus=nucleus if nucleus in self._diphthong_prefixes else (),
            longer_nuclei=frozenset(sequences & self._diphthong_prefixes),
        )

    def _read_consonant(self, state: _ParseState, symbol: _ParseInput) -> _ParseState | None:
        if not state.after_nucleus:
            return state if symbol.role == ONSET else None

        if symbol.role == CODA:
            if state.onset:
                return None
            onset: Cluster = ()
            clusters: set[Cluster] = {(symbol.segment,)}
        else:
            onset = (*state.onset, symbol.segment)
            if onset not in self._onset_prefixes:
                return None
            clusters = set()
        clusters.update((*cluster, symbol.segment) for cluster in state.longer_onsets)
        longer_onsets = frozenset(clusters & self._onset_prefixes)
        return _ParseState(after_nucleus=True, onset=onset, longer_onsets=longer_onsets)


@lru_cache(maxsize=32)
def build_syllabifier(symbols: SymbolTable) -> Automaton:
    """Return the minimal acceptor of the strings of `symbols` that are the correct parse of a word."""
    if symbols.syllable_rule is None:
        next_state = np.zeros((1, symbols.base_symbol_count), int)
        is_final = np.ones(1, bool)
    else:
        next_state, is_final = _build_syllable_table(symbols, symbols.syllable_rule)
    if symbols.has_morphemes:
        next_state, is_final = _add_morpheme_boundaries(next_state, is_final)

    # For minimization, ending the word is an extra arc that returns to the start state.
    arc_mask = np.column_stack([next_state != NO_ARC, is_final])
    next_state = np.column_stack([next_state, np.zeros(len(next_state), int)])
    next_state, outputs = minimize_transducer(next_state, np.where(arc_mask, 0, NO_ARC), start_state=0)
    return Automaton.from_tables(next_state[:, :-1], outputs != NO_ARC)


def _build_syllable_table(symbols: SymbolTable, rule: SyllableRule) -> tuple[np.ndarray, np.ndarray]:
    """Return the next states or `NO_ARC`, [state, base symbol], and whether each state is final, [state]."""
    chart = symbols.chart
    base_segment_ids = symbols.segment_ids[: symbols.base_symbol_count]
    is_tone = chart.unpack_masks([get_tone_mask(chart)])[0][base_segment_ids]
    # The segments that `rule` does not mention all behave alike, so they share one input for each role.
    listed_segments = set(chain(*rule.onsets, *rule.diphthongs))
    segments = [segment if segment in listed_segments else "" for segment in symbols.effective_segments]
    inputs = list(map(_ParseInput, segments, symbols.roles.tolist(), is_tone.tolist()))
    distinct_inputs = list(dict.fromkeys(inputs))

    transitions = _TransitionFunction(rule)
    states = [_ParseState()]
    state_ids: dict[_ParseState | None, int] = {None: NO_ARC, states[0]: 0}
    rows = []
    for state in states:  # This is a breadth-first search: the loop appends to `states`.
        targets = [transitions.read_symbol(state, symbol) for symbol in distinct_inputs]
        for target in targets:
            if target is not None and target not in state_ids:
                state_ids[target] = len(states)
                states.append(target)
        rows.append([state_ids[target] for target in targets])

    next_state = np.array(rows)[:, list(map(distinct_inputs.index, inputs))]
    is_final = np.array([transitions.is_final(state) for state in states])
    return _remove_dead_arcs(next_state, is_final), is_final


def _remove_dead_arcs(next_state: np.ndarray, is_final: np.ndarray) -> np.ndarray:
    """Remove the arcs that lead to no final state, as after an onset that can never be maximal."""
    is_coaccessible = is_final
    while True:
        # NO_ARC indexes the appended False.
        is_live_arc = np.append(is_coaccessible, False)[next_state]
        new_states = is_live_arc.any(axis=1) & ~is_coaccessible
        if not new_states.any():
            return np.where(is_live_arc, next_state, NO_ARC)
        is_coaccessible = is_coaccessible | new_states


def _add_morpheme_boundaries(next_state: np.ndarray, is_final: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add the symbols that follow a morpheme boundary, and a new start state that does not allow them."""
    base_symbol_count = next_state.shape[1]
    shifted_targets = np.where(next_state == NO_ARC, NO_ARC, next_state + 1)
    rows = np.hstack([shifted_targets, shifted_targets])
    start_row = rows[0].copy()
    start_row[base_symbol_count:] = NO_ARC
    return np.vstack([start_row, rows]), np.append(is_final[0], is_final)


def encode_symbols(words: Corpus, symbols: SymbolTable) -> Corpus:
    """Parse a corpus of segments into a corpus of `symbols`."""
    symbol_ids = words.symbols
    if symbols.syllable_rule is not None:
        bimachine = _SyllabifierBimachine.from_symbols(symbols)
        symbol_ids = np.empty_like(symbol_ids)
        for batch in words.iter_packed_batches():
            offsets = words.word_offsets[batch.word_indices]
            for position, column in enumerate(bimachine.encode_words(batch)):
                symbol_ids[offsets[: len(column)] + position] = column

    if symbols.has_morphemes:
        follows_boundary = words.get_boundary_mask(MORPHEME_BOUNDARY)
        symbol_ids = (symbol_ids + symbols.base_symbol_count * follows_boundary).astype(SEGMENT_DTYPE)
    return replace(words, chart=symbols, symbols=symbol_ids)


def decode_symbols(words: Corpus, symbols: SymbolTable) -> Corpus:
    """Convert a corpus of `symbols` to segments, with flags for word-internal morphemes and syllables."""
    boundary_flags = MORPHEME_BOUNDARY * symbols.follows_boundary[words.symbols]
    if symbols.syllable_rule is not None:
        is_onset = (symbols.roles == ONSET)[words.symbols]
        is_nucleus = (symbols.roles == NUCLEUS)[words.symbols]
        # The count runs through the whole corpus, so it is compared with its value at the start of the word.
        preceding_nuclei = np.cumsum(is_nucleus) - is_nucleus
        after_nucleus = preceding_nuclei > np.repeat(preceding_nuclei[words.word_offsets], words.lengths)
        follows_onset = np.roll(is_onset, 1)
        boundary_flags += SYLLABLE_BOUNDARY * ((is_onset | is_nucleus) & ~follows_onset & after_nucleus)

    segment_ids = symbols.segment_ids[words.symbols].astype(SEGMENT_DTYPE)
    return replace(
        words, chart=symbols.chart, symbols=segment_ids, boundary_flags=boundary_flags.astype(np.uint8)
    )


class _SyllabifierBimachine(NamedTuple):
    """The syllabifier as a bimachine: one deterministic pass from right to left, and one from left to right.

    A segment's role depends on what follows it. The reverse pass finds, at each position, the *coaccessible
    set*: the states from which the rest of the word can be accepted. In the forward pass, exactly one symbol
    of each segment leads into that set.

    Attributes:
        segment_symbols: The two base symbols of each segment, equal if it has only one, [segment, 2].
        transition_table: The acceptor's next states, or `NO_ARC`, [state, symbol].
        coaccessible_states: The members of each set, bool [set, state + 1]. Set 0 holds the final states.
            The last column, which `NO_ARC` indexes, is False.
        reverse_transitions: The set before a segment, given the set after it, [set, segment].
    """

    segment_symbols: np.ndarray
    transition_table: np.ndarray
    coaccessible_states: np.ndarray
    reverse_transitions: np.ndarray

    @staticmethod
    @lru_cache(maxsize=32)
    def from_symbols(symbols: SymbolTable) -> "_SyllabifierBimachine":
        """Build the reverse automaton by the subset construction."""
        acceptor = build_syllabifier(symbols).expand_transition_classes()
        transition_table = np.where(acceptor.arc_mask[:, :-1], acceptor.next_state.astype(int), NO_ARC)
        base_mask = symbols.base_symbol_mask
        symbol_lists = [get_bit_indices(mask & base_mask) for mask in symbols.segment_masks.values()]
        segment_symbols = np.array([(symbol_ids[0], symbol_ids[-1]) for symbol_ids in symbol_lists])
        # The target of each segment's two symbols from each state, [segment, 2, state + 1].
        targets = np.pad(
            transition_table.T[segment_symbols], ((0, 0), (0, 0), (0, 1)), constant_values=NO_ARC
        )

        final_states = np.append(acceptor.arc_mask[:, -1], False)
        state_sets = [final_states]
        set_ids = {final_states.tobytes(): 0}
        reverse_transitions = []
        for state_set in state_sets:  # This is a breadth-first search: the loop appends to `state_sets`.
            preceding_sets = state_set[targets].any(axis=1)
            for preceding_set in preceding_sets:
                if preceding_set.tobytes() not in set_ids:
                    set_ids[preceding_set.tobytes()] = len(state_sets)
                    state_sets.append(preceding_set)
            reverse_transitions.append([set_ids[preceding_set.tobytes()] for preceding_set in preceding_sets])

        return _SyllabifierBimachine(
            segment_symbols, transition_table, np.array(state_sets), np.array(reverse_transitions)
        )

    def encode_words(self, words: PackedWords) -> list[np.ndarray]:
        """Return the base symbols for the segments `words`, in the layout of `words.columns`."""
        segment_count = self.reverse_transitions.shape[1]
        set_size = self.coaccessible_states.shape[1]
        symbol_count = self.transition_table.shape[1]

        sets = np.zeros(len(words.word_indices), np.intp)
        set_offsets = []  # of the set that follows each position, in the flattened `coaccessible_states`
        for segments in reversed(words.columns):
            following_sets = sets[: len(segments)]
            set_offsets.append(following_sets * set_size)
            following_sets[:] = self.reverse_transitions.take(following_sets * segment_count + segments)

        columns = []
        states = np.zeros(len(words.word_indices), np.intp)
        for segments, offsets in zip(words.columns, reversed(set_offsets)):
            first_symbols = self.segment_symbols[:, 0].take(segments)
            second_symbols = self.segment_symbols[:, 1].take(segments)
            row_offsets = states[: len(segments)] * symbol_count
            first_targets = self.transition_table.take(row_offsets + first_symbols)
            # Adding `NO_ARC` gives the last column of the preceding set, or of the last set.
            is_first_correct = self.coaccessible_states.take(offsets + first_targets)
            columns.append(np.where(is_first_correct, first_symbols, second_symbols))
            states = self.transition_table.take(row_offsets + columns[-1])
        return columns
