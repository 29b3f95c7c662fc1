"""`GrammarMachine`, the intersection of the syllabifier and the weighted FSTs of all the constraints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from fstphon.constraints import Constraint
from fstphon.core import limits
from fstphon.phonology.pattern import PatternGroup
from fstphon.wfst.automaton import Automaton
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.intersection import build_product, intersect_automata
from fstphon.wfst.syllabifier import build_syllabifier
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton


@dataclass(frozen=True, eq=False)
class GrammarMachine:
    """The intersection of a grammar's FSTs, stored as the product of a local and a nonlocal factor.

    Each tier multiplies the number of states, so violations are stored for the arcs of the two factors and
    not for those of the product. The cost of a product arc is the sum of its costs in the factors.

    Attributes:
        symbols: The alphabet.
        default_tier_automaton: The local factor. It intersects the syllabifier, the context automata of the
            weight tables, and the constraints that depend on a bounded number of preceding symbols.
        nonlocal_automaton: The nonlocal factor. It intersects the other constraints: those on another tier
            and those with unbounded repetition.
        default_tier_mask: Whether each constraint is in the local factor, bool [constraint].
        automaton: The product of the two factors.
        default_tier_state: The local factor's state in each product state, [state].
        nonlocal_state: The nonlocal factor's state, which is constant within a transition class, [class].
    """

    symbols: SymbolTable
    default_tier_automaton: ViolationAutomaton
    nonlocal_automaton: ViolationAutomaton
    default_tier_mask: np.ndarray
    automaton: Automaton
    default_tier_state: np.ndarray
    nonlocal_state: np.ndarray

    @classmethod
    def from_symbols(cls, symbols: SymbolTable) -> "GrammarMachine":
        """Return the machine with no constraints, which accepts each word in its one correct parse."""
        syllabifier = ViolationAutomaton.from_automaton(build_syllabifier(symbols))
        # Intersection sorts the states by transition class, which the kernels require.
        local_factor = intersect_automata([syllabifier])
        universal_acceptor = Automaton.from_tables(np.zeros((1, len(symbols)), int))
        nonlocal_factor = ViolationAutomaton.from_automaton(universal_acceptor)
        return cls._from_factors(symbols, local_factor, nonlocal_factor, np.zeros(0, bool))

    def intersect_constraints(
        self, constraints: Sequence[Constraint], context_automata: Sequence[ViolationAutomaton] = ()
    ) -> Self:
        """Return the intersection of this machine with the FSTs of `constraints`.

        Args:
            constraints: The constraints to append.
            context_automata: Automata that track the contexts of weight tables, for the local factor.

        Raises:
            LimitError: If a factor or the product would be too large.
        """
        fsts = [compile_constraint(constraint, self.symbols) for constraint in constraints]
        # An FST with a single state adds no states to a factor, whatever its tier.
        is_local = np.array(
            [len(fst) == 1 or _has_bounded_context(constraint) for constraint, fst in zip(constraints, fsts)],
            bool,
        )

        local_fsts = [*context_automata, *compress(fsts, is_local)]
        local_factor = _extend_factor(self.default_tier_automaton, local_fsts)
        nonlocal_factor = _extend_factor(self.nonlocal_automaton, list(compress(fsts, ~is_local)))
        default_tier_mask = np.append(self.default_tier_mask, is_local)
        # Most new constraints need no new state, and then the product is unchanged too.
        has_same_local_arcs = local_factor.automaton.has_same_arcs(self.default_tier_automaton.automaton)
        if has_same_local_arcs and nonlocal_factor is self.nonlocal_automaton:
            return replace(self, default_tier_automaton=local_factor, default_tier_mask=default_tier_mask)
        return self._from_factors(self.symbols, local_factor, nonlocal_factor, default_tier_mask)

    def select_constraints(self, keep_mask: np.ndarray) -> "GrammarMachine":
        """Return the machine with the same states and only the constraints in the bool array `keep_mask`."""
        is_local = self.default_tier_mask
        return replace(
            self,
            default_tier_automaton=self.default_tier_automaton.select_constraints(keep_mask[is_local]),
            nonlocal_automaton=self.nonlocal_automaton.select_constraints(keep_mask[~is_local]),
            default_tier_mask=is_local[keep_mask],
        )

    @classmethod
    def _from_factors(
        cls,
        symbols: SymbolTable,
        local_factor: ViolationAutomaton,
        nonlocal_factor: ViolationAutomaton,
        default_tier_mask: np.ndarray,
    ) -> Self:
        if len(nonlocal_factor) == 1:
            product = local_factor.automaton
            local_states = np.arange(product.state_count, dtype=np.uint32)
            nonlocal_class_states = np.zeros(product.class_count, np.uint32)
        else:
            # With one class for each nonlocal state, a class of the product determines that state.
            factors = [local_factor.automaton, nonlocal_factor.automaton.expand_transition_classes()]
            product, (local_states, nonlocal_states) = build_product(factors, limits.MAX_PRODUCT_STATES)
            class_offsets = np.searchsorted(product.transition_class, np.arange(product.class_count))
            nonlocal_class_states = nonlocal_states[class_offsets]

        return cls(
            symbols=symbols,
            default_tier_automaton=local_factor,
            nonlocal_automaton=nonlocal_factor,
            default_tier_mask=default_tier_mask,
            automaton=product,
            default_tier_state=local_states,
            nonlocal_state=nonlocal_class_states,
        )


def _extend_factor(factor: ViolationAutomaton, fsts: list[ViolationAutomaton]) -> ViolationAutomaton:
    return intersect_automata([factor, *fsts]) if fsts else factor


def _has_bounded_context(constraint: Constraint) -> bool:
    """Return whether `constraint` is on the default tier and has no unbounded repetition at the top level."""
    if not constraint.tier.is_default:
        return False
    parts = (part for term in constraint.terms for part in term.pattern)
    return not any(isinstance(part, PatternGroup) and part.max_repeats is None for part in parts)
