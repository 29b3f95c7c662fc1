"""Compilation of patterns, with pynini, into a DFA that detects where their matches end.

The DFA reads *tokens*. A word's tokens are a word boundary, the symbols on the constraint's tier with a
*juncture* wherever a morpheme or syllable begins, and another word boundary. Token t has the pynini label
t + 1, because label 0 is epsilon. `build_pattern_matcher` is the entry point.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pynini

from fstphon.constraints.constraint import ACROSS_MORPHEMES, PatternTerms
from fstphon.core import limits
from fstphon.core.errors import LimitError
from fstphon.phonology.pattern import Pattern, PatternGroup
from fstphon.wfst.pynini_conversion import convert_fst_to_arrays


class PatternMatcher(NamedTuple):
    """A DFA over tokens whose start state is 0.

    Attributes:
        next_state: The target state of each arc, [state, token].
        violations: The violation value of the match that ends on entering each state, or 0, [state].
    """

    next_state: np.ndarray
    violations: np.ndarray

    def read_tokens(self, states: np.ndarray, *tokens: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the states that `tokens` lead to from `states`, and the violations incurred on the way.

        Tokens that are None are skipped.
        """
        violations = np.zeros(len(states))
        for token in tokens:
            if token is not None:
                states = self.next_state[states, token]
                violations += self.violations[states]
        return states, violations


def build_pattern_matcher(
    terms: PatternTerms, segment_tokens: list[int], juncture_tokens: dict[str, int], domain: str
) -> PatternMatcher:
    """Determinize Σ* (term | term | ...), where Σ is the set of tokens.

    Args:
        terms: Patterns whose leaves are bit masks of tokens or names of junctures.
        segment_tokens: The tokens that are not junctures, including the word boundary.
        juncture_tokens: The token of each juncture that can occur, by its name in `JUNCTURES`.
        domain: `WITHIN_MORPHEMES`, `ACROSS_MORPHEMES`, or "" if a match may lie anywhere.

    Raises:
        LimitError: If the DFA would have too many states.
    """
    builder = _AcceptorBuilder(segment_tokens, juncture_tokens)

    # A final weight is an index into `violation_values`. Determinization in the tropical semiring keeps the
    # smallest, so the entry for no match comes last.
    term_values = list(dict.fromkeys(term.violation_value for term in terms))
    violation_values = np.array([*term_values, 0.0])
    matches = pynini.accep("", weight=len(term_values))
    for index, value in enumerate(term_values):
        acceptor = builder.build_union(term.pattern for term in terms if term.violation_value == value)
        if domain:
            acceptor = builder.restrict_to_domain(acceptor, domain)
        acceptor = builder.determinize_acceptor(acceptor).minimize()
        matches.union(acceptor.concat(pynini.accep("", weight=index)))

    dfa = builder.determinize_acceptor(builder.sigma_star + matches)
    sources, arcs, final_weights = convert_fst_to_arrays(dfa)
    next_state = np.zeros((len(final_weights), max(builder.tokens) + 1), int)
    next_state[sources, arcs["ilabel"] - 1] = arcs["next"]
    return PatternMatcher(next_state, violation_values[final_weights.astype(int)])


class _AcceptorBuilder:
    """A builder of pynini acceptors over one set of tokens, which enforces the limit on their states."""

    def __init__(self, segment_tokens: list[int], juncture_tokens: dict[str, int]) -> None:
        self._segment_tokens = segment_tokens
        self._juncture_tokens = juncture_tokens
        self.tokens = [*segment_tokens, *juncture_tokens.values()]
        self.sigma_star = _build_token_acceptor(self.tokens).star
        self._max_states = min(limits.MAX_CONSTRAINT_STATES, limits.MAX_AUTOMATON_ARCS // len(self.tokens))
        self._leaf_acceptors: dict[int | str, pynini.Fst] = {}

    def build_union(self, patterns: Iterable[Pattern]) -> pynini.Fst:
        """Return an acceptor of the token strings that match any of `patterns`."""
        return pynini.union(*map(self._build_sequence, patterns))

    def restrict_to_domain(self, acceptor: pynini.Fst, domain: str) -> pynini.Fst:
        """Keep only the strings that span a morpheme boundary, or those that do not, by `domain`."""
        sigma_star = self.sigma_star
        segment = _build_token_acceptor(self._segment_tokens)
        morpheme_boundary = _build_token_acceptor(self._find_juncture_tokens("+"))
        spans_boundary = self.determinize_acceptor(
            sigma_star + segment + sigma_star + morpheme_boundary + sigma_star + segment + sigma_star
        )
        if domain == ACROSS_MORPHEMES:
            return pynini.intersect(acceptor.rmepsilon(), spans_boundary)
        return pynini.difference(acceptor.rmepsilon(), spans_boundary)

    def determinize_acceptor(self, acceptor: pynini.Fst) -> pynini.Fst:
        """Return the determinized `acceptor`, or raise `LimitError` if it has too many states."""
        deterministic_acceptor = pynini.determinize(acceptor.rmepsilon(), nstate=self._max_states + 1)
        self._check_state_count(deterministic_acceptor.num_states())
        return deterministic_acceptor

    def _build_sequence(self, pattern: Pattern) -> pynini.Fst:
        acceptor = pynini.accep("")
        for part in pattern:
            if isinstance(part, PatternGroup):
                acceptor.concat(self._build_group(part))
                continue
            if part not in self._leaf_acceptors:
                self._leaf_acceptors[part] = self._build_leaf(part)
            acceptor.concat(self._leaf_acceptors[part])
        return acceptor

    def _build_group(self, group: PatternGroup) -> pynini.Fst:
        body = self.determinize_acceptor(self.build_union(group.alternatives))
        self._check_state_count(body.num_states() * group.min_repeats)

        if group.max_repeats is None:
            optional_repeats = body.star
        elif group.min_repeats == 0:
            optional_repeats = body.ques
        else:
            optional_repeats = pynini.accep("")

        acceptor = pynini.accep("")
        for _ in range(group.min_repeats):
            acceptor.concat(body)
        return acceptor.concat(optional_repeats)

    def _build_leaf(self, leaf: int | str) -> pynini.Fst:
        """Return an acceptor of any number of junctures followed by one token that matches `leaf`."""
        if isinstance(leaf, str):
            tokens = self._find_juncture_tokens(leaf)
        else:
            tokens = [token for token in self._segment_tokens if leaf >> token & 1]

        acceptor = _build_token_acceptor(tokens)
        _add_arcs_from_start(acceptor, self._juncture_tokens.values(), target=0)
        return acceptor

    def _find_juncture_tokens(self, juncture: str) -> list[int]:
        """Return the tokens that count as `juncture`. The token for "+$" counts as "+" and as "$"."""
        return [token for name, token in self._juncture_tokens.items() if juncture in name]

    def _check_state_count(self, state_count: int) -> None:
        if state_count > self._max_states:
            raise LimitError(
                f"its machine would pass the limit of {self._max_states:,} states; "
                "use fewer positions or variables"
            )


def _build_token_acceptor(tokens: Iterable[int]) -> pynini.Fst:
    """Return an acceptor of any one of `tokens`."""
    acceptor = pynini.Fst()
    acceptor.add_states(2)
    _add_arcs_from_start(acceptor, tokens, target=1)
    return acceptor.set_start(0).set_final(1)


def _add_arcs_from_start(acceptor: pynini.Fst, tokens: Iterable[int], target: int) -> None:
    weight = pynini.Weight.one("tropical")
    for token in tokens:
        acceptor.add_arc(0, pynini.Arc(token + 1, token + 1, weight, target))
