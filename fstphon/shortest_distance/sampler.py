"""`WordSampler`, which draws words exactly from a weighted automaton."""

import numpy as np

from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton, build_template_costs


class WordSampler:
    """An exact sampler of words of specified lengths, in proportion to the weights of their paths.

    It samples from left to right. With d_k for the backward distances in the log semiring, and k symbols left
    to draw in state s, symbol b has the probability exp(d_{k-1}(next_state(s, b)) - cost(s, b) - d_k(s)).

    Args:
        automaton: The weighted automaton.
        max_length: The greatest word length.
        template: The symbols allowed at each position, bool [max_length, symbol].

    Attributes:
        log_z: The log of the total weight of the allowed words of each length, [max_length + 1].
    """

    def __init__(
        self, automaton: WeightedAutomaton, max_length: int, template: np.ndarray | None = None
    ) -> None:
        self._automaton = automaton
        self._max_length = max_length
        self._template_costs = build_template_costs(template, max_length)
        self._backward_distances = np.array(list(automaton.compute_backward_distances(max_length, template)))
        self.log_z = self._backward_distances[:, 0]

    def sample_words(self, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a word for each of `lengths`, and return the symbols [word, max_length], padded with -1."""
        words = np.full((len(lengths), self._max_length), -1, np.int16)
        states = np.zeros(len(lengths), np.int64)
        # Shorter words start later, so that all active words have the same number of symbols left to draw.
        for remaining_length in range(int(lengths.max()), 0, -1):
            active_words = np.flatnonzero(lengths >= remaining_length)
            distinct_states, state_indices = np.unique(states[active_words], return_inverse=True)
            targets, cdf = self._compute_symbol_cdf(distinct_states, remaining_length)

            thresholds = rng.random(len(active_words))
            symbols = _search_rows(cdf, state_indices, thresholds)
            words[active_words, lengths[active_words] - remaining_length] = symbols
            states[active_words] = targets[state_indices, symbols]
        return words

    def _compute_symbol_cdf(self, states: np.ndarray, remaining_length: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the arcs' targets and the next symbol's cumulative distribution, both [state, symbol]."""
        targets, costs = self._automaton.get_arcs(states)
        target_distances = self._backward_distances[remaining_length - 1][targets]
        log_weights = target_distances - costs[:, :-1] - self._template_costs[remaining_length - 1]
        cdf = np.exp(log_weights - self._backward_distances[remaining_length][states, None]).cumsum(axis=1)
        cdf /= cdf[:, -1:]
        return targets, cdf


def _search_rows(cdf: np.ndarray, row_indices: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Find by binary search the first column of each `cdf[row_indices[i]]` above `thresholds[i]`."""
    last_column = cdf.shape[1] - 1
    row_offsets = row_indices * cdf.shape[1]
    columns = np.zeros(len(thresholds), np.intp)
    for bit in reversed(range(last_column.bit_length())):
        step = 1 << bit
        probed_columns = np.minimum(columns + (step - 1), last_column)
        columns += step * (cdf.take(row_offsets + probed_columns) <= thresholds)
    return columns
