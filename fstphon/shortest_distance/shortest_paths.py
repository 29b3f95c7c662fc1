"""`ShortestPaths`, which finds the best word of each length by shortest distance in the tropical semiring."""

import numpy as np

from fstphon.shortest_distance.semiring import reduce_max
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton, build_template_costs


class ShortestPaths:
    """The lowest-cost path of each length up to `max_length`, found by the Viterbi algorithm.

    Args:
        automaton: The weighted automaton.
        max_length: The greatest word length.
        template: The symbols allowed at each position, bool [max_length, symbol].

    Attributes:
        max_harmony: Minus the cost of the best word of each length, or -inf if there is none, [length].
    """

    def __init__(
        self, automaton: WeightedAutomaton, max_length: int, template: np.ndarray | None = None
    ) -> None:
        self._automaton = automaton
        self._template_costs = build_template_costs(template, max_length)
        self._backward_distances = list(
            automaton.compute_backward_distances(max_length, template, reduce_max)
        )
        self.max_harmony = np.array([distances[0] for distances in self._backward_distances])

    def trace_best_word(self, length: int) -> list[int]:
        """Return the symbols of the best word of this `length`. Ties go to the lowest symbol index."""
        word = []
        state = 0
        for suffix_length in reversed(range(length)):
            (targets,), (costs,) = self._automaton.get_arcs(np.array([state]))
            target_distances = self._backward_distances[suffix_length][targets]
            harmonies = target_distances - costs[:-1] - self._template_costs[suffix_length]
            symbol = int(harmonies.argmax())
            word.append(symbol)
            state = targets[symbol]
        return word
