"""Syllable weight: the values `+heavy` and `-heavy` of a nucleus.

A short nucleus is heavy or light according to what follows it. Giving every vowel two symbols would slow
every machine, so only a constraint that mentions weight reads the larger alphabet of `WeightAlphabet`.
`WeightAlphabet.resolve_lookahead` then converts its FST to one over the grammar's own symbols.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fstphon.core import limits
from fstphon.phonology.corpus import Corpus
from fstphon.phonology.pattern import CODA, HEAVY, ONSET
from fstphon.phonology.syllables import get_tone_mask
from fstphon.wfst.automaton import build_size_limit_error, index_unique_rows
from fstphon.wfst.symbol_table import ATTACHED, NUCLEUS, SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton

_NON_SYLLABIC_MARK = "\u032f"


class _Hypotheses(NamedTuple):
    """An FST's state if the last nucleus is light and if it is heavy, with the violations not yet output.

    Once the weight is known, the two states are equal and no violation is pending.
    """

    light_state: int
    heavy_state: int
    light_pending: float = 0.0
    heavy_pending: float = 0.0


class WeightAlphabet(NamedTuple):
    """A grammar's symbols, followed by a heavy copy of each short nucleus.

    Attributes:
        symbols: The larger alphabet, which has the feature `heavy`.
        heavy_symbols: The heavy copy of each of the grammar's symbols, or itself if it has none, [symbol].
        adds_weight: Whether each makes the nucleus before it heavy, bool [symbol].
        is_tone: Whether each is a tone, which may stand between a nucleus and its coda, bool [symbol].
    """

    symbols: SymbolTable
    heavy_symbols: np.ndarray
    adds_weight: np.ndarray
    is_tone: np.ndarray

    def mark_weights(self, words: Corpus) -> Corpus:
        """Convert `words` from the grammar's symbols to `self.symbols`."""
        is_segment = ~self.is_tone[words.symbols]
        segments = words.symbols[is_segment]
        word_indices = words.word_indices[is_segment]
        is_closed = self.adds_weight[segments[1:]] & (word_indices[1:] == word_indices[:-1])
        segments[:-1][is_closed] = self.heavy_symbols[segments[:-1][is_closed]]

        marked_symbols = words.symbols.copy()
        marked_symbols[is_segment] = segments
        return replace(words, chart=self.symbols, symbols=marked_symbols)

    def resolve_lookahead(self, fst: ViolationAutomaton) -> tuple[np.ndarray, np.ndarray]:
        """Convert one constraint's FST over `self.symbols` to a transducer over the grammar's symbols.

        After a short nucleus it follows both weights, until the next symbol decides between them. A violation
        that depends on the weight is output then.

        Returns:
            The next states and the violations, each [state, symbol + 1]. The start state is 0.
        """
        next_state = np.pad(fst.automaton.transition_table, ((0, 0), (0, 1)))
        violations = fst.violation_rows[fst.violation_row_index[0]]

        # The end of the word is a last symbol, which adds no weight. Symbols that behave alike are read once.
        end_column = len(self.symbols)
        light_columns = np.append(np.arange(len(self.heavy_symbols)), end_column)
        heavy_columns = np.append(self.heavy_symbols, end_column)
        adds_weight = np.append(self.adds_weight, False)
        is_tone = np.append(self.is_tone, False)
        behavior = np.vstack([next_state, violations])
        signatures = np.vstack([behavior[:, light_columns], behavior[:, heavy_columns], adds_weight, is_tone])
        symbol_classes, representatives = index_unique_rows(signatures.T)

        def read_symbol(state: _Hypotheses, symbol: int) -> tuple[_Hypotheses, float]:
            if adds_weight[symbol]:
                state = _Hypotheses(
                    state.heavy_state, state.heavy_state, state.heavy_pending, state.heavy_pending
                )
            elif not is_tone[symbol]:
                state = _Hypotheses(
                    state.light_state, state.light_state, state.light_pending, state.light_pending
                )
            light_arc = (state.light_state, light_columns[symbol])
            heavy_arc = (state.heavy_state, heavy_columns[symbol])
            light_pending = state.light_pending + violations[light_arc]
            heavy_pending = state.heavy_pending + violations[heavy_arc]
            output = min(light_pending, heavy_pending)
            target = _Hypotheses(
                next_state[light_arc], next_state[heavy_arc], light_pending - output, heavy_pending - output
            )
            return target, output

        states = [_Hypotheses(0, 0)]
        state_ids = {states[0]: 0}
        target_rows = []
        output_rows = []
        for state in states:  # This is a breadth-first search: the loop appends to `states`.
            targets, outputs = zip(*(read_symbol(state, symbol) for symbol in representatives))
            for target in targets:
                if target not in state_ids:
                    state_ids[target] = len(states)
                    states.append(target)
            if len(states) > limits.MAX_CONSTRAINT_STATES:
                raise build_size_limit_error(limits.MAX_CONSTRAINT_STATES, "states")
            target_rows.append([state_ids[target] for target in targets])
            output_rows.append(outputs)
        return np.array(target_rows)[:, symbol_classes], np.array(output_rows)[:, symbol_classes]


@lru_cache(maxsize=8)
def build_weight_alphabet(symbols: SymbolTable) -> WeightAlphabet:
    """Return the alphabet with weights. `symbols` must have a syllable rule."""
    chart = symbols.chart
    is_long, is_tone = chart.unpack_masks([chart.long_mask, get_tone_mask(chart)])[:, symbols.segment_ids]
    is_nucleus = symbols.roles == NUCLEUS
    short_nuclei = np.flatnonzero(is_nucleus & ~is_long)
    heavy_symbols = np.arange(len(symbols))
    heavy_symbols[short_nuclei] = len(symbols) + np.arange(len(short_nuclei))

    is_glide = np.array([_NON_SYLLABIC_MARK in segment for segment in chart.segments])[symbols.segment_ids]
    adds_weight = (symbols.roles == ATTACHED) & ~is_tone | (symbols.roles == CODA) & is_glide
    if symbols.syllable_rule and symbols.syllable_rule.heavy_codas:
        # A long consonant is an onset, and also closes the syllable before it.
        adds_weight |= (symbols.roles == CODA) | (symbols.roles == ONSET) & is_long

    sources = np.append(np.arange(len(symbols)), short_nuclei)
    weight_values = np.where(is_nucleus, np.where(is_long, "+", "-"), "0").tolist()
    weight_values += ["+"] * len(short_nuclei)
    weighted_symbols = replace(
        symbols,
        segments=tuple(symbols.segments[source] for source in sources),
        features=(*symbols.features, HEAVY),
        values=tuple(symbols.values[source] + value for source, value in zip(sources, weight_values)),
        segment_ids=symbols.segment_ids[sources],
        roles=symbols.roles[sources],
        follows_boundary=symbols.follows_boundary[sources],
    )
    return WeightAlphabet(weighted_symbols, heavy_symbols, adds_weight, is_tone)
