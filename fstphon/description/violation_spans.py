"""`find_violation_spans`, which locates each violation of a constraint in a word.

A constraint's FST counts violations, but does not record where a match begins. So this module matches the
patterns directly, on the tokens that `fstphon.wfst.pattern_matcher` defines. It runs in Python for one word
at a time, and is meant for the words that are displayed.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from fstphon.constraints.constraint import ACROSS_MORPHEMES, Constraint, PatternTerm
from fstphon.phonology import Corpus
from fstphon.phonology.pattern import ONSET, Pattern, PatternGroup
from fstphon.wfst.constraint_compiler import expand_variable_bindings, format_juncture
from fstphon.wfst.syllable_weight import build_weight_alphabet
from fstphon.wfst.symbol_table import ATTACHED, NUCLEUS, SymbolTable


class ViolationSpan(NamedTuple):
    """The shortest match of a constraint that ends at one place in a word.

    Attributes:
        segment_indices: The indices of the matched segments, without any that the tier or a "..." skips. It
            is empty if the violation is an absence, as for "*## on [+main]".
        matches_start: Whether the match includes the initial word boundary.
        matches_end: Whether the match includes the final word boundary.
        violation_value: The amount that the match adds to the constraint's violation count.
    """

    segment_indices: tuple[int, ...]
    matches_start: bool
    matches_end: bool
    violation_value: float


class _Token(NamedTuple):
    """A symbol on the tier, a word boundary or a juncture.

    Attributes:
        segment_index: The index in the word. The word boundaries have -1 and the word's length.
        symbol_mask: The bit of the symbol or of the word boundary, or 0 for a juncture.
        juncture: The name in `JUNCTURES`, or "".
    """

    segment_index: int
    symbol_mask: int = 0
    juncture: str = ""


# For each token index at which a partial match ends, the `segment_index` of its tokens other than junctures.
_Matches = dict[int, tuple[int, ...]]


def find_violation_spans(constraint: Constraint, word: Corpus) -> list[ViolationSpan]:
    """Return the violations of `constraint`, from left to right.

    Args:
        constraint: A constraint on words.
        word: A corpus of one word, as `Grammar.encode_words` returns it.
    """
    symbols = word.chart
    assert isinstance(symbols, SymbolTable) and len(word) == 1
    if constraint.needs_weight(symbols):
        alphabet = build_weight_alphabet(symbols)
        word = alphabet.mark_weights(word)
        symbols = alphabet.symbols

    tier_mask = constraint.tier.get_member_mask(symbols)
    tokens = _build_tokens(word.symbols.tolist(), symbols, tier_mask)
    matcher = _TokenMatcher(tokens, tier_mask)
    length = len(word.symbols)

    span_by_end: dict[int, ViolationSpan] = {}
    for start in reversed(range(len(tokens))):  # The shortest match for each end is found first.
        for term in _expand_terms(constraint, symbols):
            for end, indices in matcher.match_sequence(term.pattern, {start: ()}).items():
                if end in span_by_end or not _is_in_domain(tokens[start:end], constraint.domain):
                    continue
                segment_indices = tuple(index for index in indices if 0 <= index < length)
                span = ViolationSpan(segment_indices, -1 in indices, length in indices, term.violation_value)
                span_by_end[end] = span
    return [span_by_end[end] for end in sorted(span_by_end) if end > 0]


def merge_segment_indices(spans: Iterable[ViolationSpan]) -> list[int]:
    """Return the index of each segment that is in any of `spans`, in ascending order."""
    return sorted({index for span in spans for index in span.segment_indices})


@lru_cache(maxsize=1024)
def _expand_terms(constraint: Constraint, symbols: SymbolTable) -> list[PatternTerm]:
    """Return the terms of `constraint` without variables, with bit masks of symbols as their leaves."""
    tier_mask = constraint.tier.get_member_mask(symbols)
    return [
        PatternTerm(pattern, term.violation_value)
        for term in constraint.terms
        for pattern in expand_variable_bindings(term.pattern, symbols, tier_mask)
    ]


def _build_tokens(word: list[int], symbols: SymbolTable, tier_mask: int) -> list[_Token]:
    has_syllables = symbols.syllable_rule is not None
    tokens = [_Token(-1, symbols.boundary_mask)]
    is_in_onset = False
    for index, symbol in enumerate(word):
        role = symbols.roles[symbol]
        begins_syllable = has_syllables and role in (ONSET, NUCLEUS) and not is_in_onset
        if juncture := format_juncture(symbols.follows_boundary[symbol], begins_syllable):
            tokens.append(_Token(index, juncture=juncture))
        if tier_mask >> symbol & 1:
            tokens.append(_Token(index, 1 << symbol))
        if role != ATTACHED:
            is_in_onset = role == ONSET

    if has_syllables:
        tokens.append(_Token(len(word), juncture="$"))
    tokens.append(_Token(len(word), symbols.boundary_mask))
    return tokens


def _is_in_domain(tokens: list[_Token], domain: str) -> bool:
    """Return whether a match that consists of `tokens` satisfies `Constraint.domain`."""
    if not domain:
        return True
    symbol_indices = [index for index, token in enumerate(tokens) if token.symbol_mask]
    inner_tokens = tokens[symbol_indices[0] : symbol_indices[-1]] if symbol_indices else []
    spans_boundary = any("+" in token.juncture for token in inner_tokens)
    return spans_boundary == (domain == ACROSS_MORPHEMES)


class _TokenMatcher:
    """Extends partial matches over the tokens of one word."""

    def __init__(self, tokens: list[_Token], tier_mask: int) -> None:
        self._tokens = tokens
        self._wildcard_sequence = PatternGroup(((tier_mask,),), min_repeats=0, max_repeats=None)

    def match_sequence(self, pattern: Pattern, matches: _Matches) -> _Matches:
        """Return every extension of `matches` by `pattern`."""
        for part in pattern:
            if not matches:
                break
            if isinstance(part, PatternGroup):
                matches = self._match_group(part, matches)
            else:
                matches = self._match_leaf(part, matches)
        return matches

    def _match_leaf(self, leaf: int | str, matches: _Matches) -> _Matches:
        """Extend `matches` by any number of junctures, and then by one token that matches `leaf`."""
        extended: _Matches = {}
        for start, indices in matches.items():
            for token_index in range(start, len(self._tokens)):
                token = self._tokens[token_index]
                if isinstance(leaf, str) and leaf in token.juncture:
                    extended.setdefault(token_index + 1, indices)
                elif isinstance(leaf, int) and leaf & token.symbol_mask:
                    extended.setdefault(token_index + 1, (*indices, token.segment_index))
                if not token.juncture:
                    break
        return extended

    def _match_group(self, group: PatternGroup, matches: _Matches) -> _Matches:
        for _ in range(group.min_repeats):
            matches = self._match_alternatives(group, matches)
        if group.max_repeats == group.min_repeats:
            return matches

        all_matches = dict(matches)
        while matches:
            extended = self._match_alternatives(group, matches)
            matches = {end: indices for end, indices in extended.items() if end not in all_matches}
            all_matches |= matches
            if group.max_repeats is not None:  # The group is optional, and does not repeat.
                break
        return all_matches

    def _match_alternatives(self, group: PatternGroup, matches: _Matches) -> _Matches:
        """Extend `matches` by one repetition of `group`."""
        extended: _Matches = {}
        for alternative in group.alternatives:
            extended = self.match_sequence(alternative, matches) | extended
        if group == self._wildcard_sequence:  # A segment that "..." skips is not part of the violation.
            return {end: indices[:-1] for end, indices in extended.items()}
        return extended
