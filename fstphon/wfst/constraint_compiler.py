"""Compilation of a constraint into its minimal weighted FST, which defines what the constraint means.

`compile_constraint` is the entry point. Its steps are:

1. Expand the variables, which leaves patterns over sets of symbols (`expand_variable_bindings`).
2. Merge the symbols that those patterns cannot distinguish into *symbol classes*. Many constraints then have
   the same patterns, and share one cached compilation.
3. Build the DFA that detects where a match ends (`fstphon.wfst.pattern_matcher`).
4. Convert that DFA, which reads tokens, into an FST that reads symbol classes, and minimize it. A symbol
   stands for up to two tokens: the juncture before it, and itself if it is on the tier.
5. Relabel the FST from symbol classes to symbols.

A constraint on syllable weight takes one more step, which `fstphon.wfst.syllable_weight` describes.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import Constraint, PatternTerm, PatternTerms, expand_pattern_variables
from fstphon.core import limits
from fstphon.core.errors import LimitError, add_error_context
from fstphon.phonology.pattern import JUNCTURES, ONSET, Pattern, PatternElement, iter_leaves, map_leaves
from fstphon.wfst.automaton import Automaton, index_unique_rows
from fstphon.wfst.pattern_matcher import PatternMatcher, build_pattern_matcher
from fstphon.wfst.pynini_conversion import minimize_transducer
from fstphon.wfst.syllable_weight import build_weight_alphabet
from fstphon.wfst.symbol_table import ATTACHED, NUCLEUS, SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton


class _SymbolClass(NamedTuple):
    """The properties of a symbol class that determine its tokens.

    A property is False if the constraint does not depend on it. The last three matter only to a constraint
    that mentions a syllable boundary.
    """

    on_tier: bool
    follows_boundary: bool
    can_begin_syllable: bool
    is_onset: bool
    is_attached: bool


class _SymbolPartition(NamedTuple):
    """A partition of the symbols into the classes that one constraint can distinguish.

    Attributes:
        classes: The properties of each class. The word boundary is a further class, `len(classes)`.
        class_indices: The class of each symbol, and last that of the word boundary, [symbol + 1].
        class_masks: For each bit mask of symbols in the patterns, the equivalent bit mask of classes.
    """

    classes: tuple[_SymbolClass, ...]
    class_indices: np.ndarray
    class_masks: dict[int, int]

    def convert_term(self, term: PatternTerm) -> PatternTerm:
        """Return `term` with sets of classes in place of its sets of symbols. Junctures are unchanged."""
        pattern = map_leaves(term.pattern, lambda leaf: self.class_masks.get(leaf, leaf))
        return PatternTerm(pattern, term.violation_value)


@lru_cache(maxsize=1024)
def compile_constraint(constraint: Constraint, symbols: SymbolTable) -> ViolationAutomaton:
    """Return the minimal FST that reads `symbols` and outputs the violations of `constraint`.

    Raises:
        LimitError: If the constraint has too many variable bindings, or its FST too many states.
    """
    if constraint.needs_weight(symbols):
        alphabet = build_weight_alphabet(symbols)
        weighted_fst = compile_constraint(constraint, alphabet.symbols)
        with add_error_context(constraint.label):
            return _build_minimal_fst(*alphabet.resolve_lookahead(weighted_fst), start_state=0)

    tier_mask = constraint.tier.get_member_mask(symbols)
    with add_error_context(constraint.label):
        terms = [
            PatternTerm(pattern, term.violation_value)
            for term in constraint.terms
            for pattern in expand_variable_bindings(term.pattern, symbols, tier_mask)
        ]
        leaves = dict.fromkeys(leaf for term in terms for leaf in iter_leaves(term.pattern))
        symbol_masks = [leaf for leaf in leaves if leaf not in JUNCTURES]
        junctures = "".join(juncture for juncture in JUNCTURES if juncture in leaves)
        uses_morphemes = "+" in junctures or bool(constraint.domain)
        uses_syllables = "$" in junctures

        partition = _partition_symbols(symbols, tier_mask, symbol_masks, uses_morphemes, uses_syllables)
        class_terms = tuple(map(partition.convert_term, terms))
        fst = _compile_terms(class_terms, partition.classes, uses_syllables, constraint.domain)
        return fst.relabel_symbols(partition.class_indices)


def _partition_symbols(
    symbols: SymbolTable, tier_mask: int, symbol_masks: list[int], uses_morphemes: bool, uses_syllables: bool
) -> _SymbolPartition:
    """Group the symbols that have the same `_SymbolClass` properties and are in the same `symbol_masks`."""
    # Each symbol, and last the word boundary, has a row of properties followed by set memberships.
    property_count = len(_SymbolClass._fields)
    signatures = np.zeros((len(symbols) + 1, property_count + len(symbol_masks)), bool)
    memberships = symbols.unpack_masks([tier_mask, *symbol_masks])
    signatures[:, property_count:] = memberships[1:].T

    columns = dict(zip(_SymbolClass._fields, signatures[:-1].T))  # These are views of `signatures`.
    columns["on_tier"][:] = memberships[0, :-1]
    if uses_morphemes:
        columns["follows_boundary"][:] = symbols.follows_boundary
    if uses_syllables:
        columns["can_begin_syllable"][:] = (symbols.roles == NUCLEUS) | (symbols.roles == ONSET)
        columns["is_onset"][:] = symbols.roles == ONSET
        columns["is_attached"][:] = symbols.roles == ATTACHED

    # Viewing each row as one opaque item is much faster than np.unique(axis=0).
    row_items = signatures[:-1].view(f"V{signatures.shape[1]}").ravel()
    _, representatives, class_indices = np.unique(row_items, return_index=True, return_inverse=True)
    class_signatures = signatures[[*representatives, -1]]
    boundary_class = len(representatives)

    packed_masks = np.packbits(class_signatures[:, property_count:].T, axis=1, bitorder="little")
    class_masks = [int.from_bytes(row.tobytes(), "little") for row in packed_masks]
    return _SymbolPartition(
        classes=tuple(map(_SymbolClass._make, class_signatures[:-1, :property_count].tolist())),
        class_indices=np.append(class_indices, boundary_class),
        class_masks=dict(zip(symbol_masks, class_masks)),
    )


@lru_cache(maxsize=2048)
def _compile_terms(
    terms: PatternTerms, classes: tuple[_SymbolClass, ...], uses_syllables: bool, domain: str
) -> ViolationAutomaton:
    """Return the minimal FST over symbol classes for `terms`, whose leaves are bit masks of classes."""
    # The token of a class is its index. The word boundary comes next, and then the junctures.
    boundary_token = len(classes)
    has_morphemes = any(symbol_class.follows_boundary for symbol_class in classes)
    possible_junctures = format_juncture(has_morphemes, uses_syllables)
    juncture_tokens = {
        juncture: token
        for token, juncture in enumerate(JUNCTURES, start=boundary_token + 1)
        if juncture in possible_junctures
    }
    tier_tokens = [token for token, symbol_class in enumerate(classes) if symbol_class.on_tier]

    matcher = build_pattern_matcher(terms, [*tier_tokens, boundary_token], juncture_tokens, domain)
    next_state, violations, start_state = _convert_matcher(matcher, classes, juncture_tokens, uses_syllables)
    return _build_minimal_fst(next_state, violations, start_state)


def format_juncture(begins_morpheme: bool, begins_syllable: bool) -> str:
    """Return the name in `JUNCTURES` of this combination of boundaries, or "" if there is neither."""
    morpheme_mark = "+" if begins_morpheme else ""
    syllable_mark = "$" if begins_syllable else ""
    return morpheme_mark + syllable_mark


def _convert_matcher(
    matcher: PatternMatcher,
    classes: tuple[_SymbolClass, ...],
    juncture_tokens: dict[str, int],
    uses_syllables: bool,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Convert a DFA over tokens into a transducer over symbol classes.

    Returns:
        The next states [state, class + 1], the violations [state, class + 1] and the start state. The last
        column is an arc that ends the word and returns to the start state.
    """
    boundary_token = len(classes)
    width = len(classes) + 1
    state_count = len(matcher.next_state)
    states = np.arange(state_count)

    # No syllable begins in the middle of an onset, so a second copy of the states records that position.
    copy_count = 2 if uses_syllables else 1
    next_state = np.zeros((copy_count, state_count, width), int)
    violations = np.zeros(next_state.shape)
    for in_onset in range(copy_count):
        for index, symbol_class in enumerate(classes):
            begins_syllable = symbol_class.can_begin_syllable and not in_onset
            juncture = format_juncture(symbol_class.follows_boundary, begins_syllable)
            token = index if symbol_class.on_tier else None
            targets, arc_violations = matcher.read_tokens(states, juncture_tokens.get(juncture), token)

            target_in_onset = in_onset if symbol_class.is_attached else symbol_class.is_onset
            next_state[in_onset, :, index] = targets + state_count * target_in_onset
            violations[in_onset, :, index] = arc_violations

    # The start state follows the initial boundary, so a violation by that boundary joins the final weights.
    (start_state,), (initial_violations,) = matcher.read_tokens(states[:1], boundary_token)
    _, final_violations = matcher.read_tokens(states, juncture_tokens.get("$"), boundary_token)
    next_state[..., -1] = start_state
    violations[..., -1] = final_violations + initial_violations
    return next_state.reshape(-1, width), violations.reshape(-1, width), start_state


def _build_minimal_fst(
    next_state: np.ndarray, violations: np.ndarray, start_state: int
) -> ViolationAutomaton:
    """Minimize the transducer from `_convert_matcher`, and store its distinct rows of violations."""
    violation_values, outputs = np.unique(violations, return_inverse=True)
    next_state, outputs = minimize_transducer(next_state, outputs.reshape(violations.shape), start_state)

    zero_row = np.zeros(violations.shape[1])
    rows = np.vstack([zero_row, violation_values[outputs]])
    row_ids, first_indices = index_unique_rows(rows)
    return ViolationAutomaton(
        Automaton.from_tables(next_state[:, :-1]),
        violation_row_index=row_ids[None, 1:].astype(np.uint32),
        violation_rows=rows[first_indices],
        row_constraint_index=np.zeros(len(first_indices) - 1, np.int64),
    )


def expand_variable_bindings(pattern: Pattern, symbols: SymbolTable, tier_mask: int) -> Iterator[Pattern]:
    """Yield `pattern` under each binding of its feature variables and coindices.

    A constraint with variables is the disjunction of these patterns (Berent et al. 2012, section 3.4.1).

    Args:
        pattern: A pattern whose leaves are `PatternElement`s.
        symbols: The alphabet.
        tier_mask: The bit mask of the symbols on the constraint's tier.

    Yields:
        Patterns whose leaves are bit masks of symbols, or the names of junctures.
    """

    def resolve_element(element: PatternElement, binding: dict[str, int]) -> int | str:
        if element.metasymbol in JUNCTURES:
            return element.metasymbol
        member_mask = element.get_member_mask(symbols) & (tier_mask | symbols.boundary_mask)
        if element.coindex:
            member_mask &= binding[element.coindex]
        return member_mask

    for bound_pattern in expand_pattern_variables(pattern):
        for binding in _enumerate_coindex_bindings(bound_pattern, symbols, tier_mask):
            yield map_leaves(bound_pattern, partial(resolve_element, binding=binding))


def _enumerate_coindex_bindings(
    pattern: Pattern, symbols: SymbolTable, tier_mask: int
) -> list[dict[str, int]]:
    """Return each assignment of distinct segments to the coindices, as a bit mask of symbols by coindex."""
    coindexed_elements = [element for element in iter_leaves(pattern) if element.coindex]
    coindices = list(dict.fromkeys(element.coindex for element in coindexed_elements))

    bindings: list[dict[str, int]] = [{}]
    for bound_count, coindex in enumerate(coindices):
        elements = [element for element in coindexed_elements if element.coindex == coindex]
        # An element inside a group need not match, so it does not restrict the segment.
        required_elements = [element for element in elements if element in pattern]

        if coindex == coindices[-1] and len(elements) == 1 and required_elements:
            # Nothing else depends on this segment, so one mask covers all that are still unassigned.
            return [binding | {coindex: ~sum(binding.values())} for binding in bindings]

        allowed_mask = symbols.all_segments_mask
        for element in required_elements:
            allowed_mask &= element.get_member_mask(symbols) & tier_mask
        segment_masks = [mask for mask in symbols.segment_masks.values() if mask & allowed_mask]
        if len(bindings) * (len(segment_masks) - bound_count) > limits.MAX_VARIABLE_BINDINGS:
            raise LimitError("the constraint has too many variables; use fewer, or smaller classes")

        extended_bindings = []
        for binding in bindings:
            unassigned_masks = [mask for mask in segment_masks if mask not in binding.values()]
            extended_bindings += [binding | {coindex: mask} for mask in unassigned_masks]
        bindings = extended_bindings
    return bindings
