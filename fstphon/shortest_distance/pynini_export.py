"""Export of a weighted automaton as a `pynini.Fst`, by `build_pynini_acceptor` and `restrict_length`."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pynini

from fstphon.core import limits
from fstphon.core.errors import LimitError
from fstphon.core.messages import Parameter
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton
from fstphon.wfst.pynini_conversion import convert_arrays_to_fst
from fstphon.wfst.symbol_table import SymbolTable

EPSILON = "<eps>"

# Other packages name the type through this alias, since they may not import pynini.
Fst: TypeAlias = pynini.Fst


class _Arcs(NamedTuple):
    """The arcs of an acceptor, as parallel arrays."""

    sources: np.ndarray
    labels: np.ndarray
    targets: np.ndarray
    costs: np.ndarray


def build_pynini_acceptor(automaton: WeightedAutomaton, symbols: SymbolTable) -> pynini.Fst:
    """Return `automaton` as an acceptor of segments over the log semiring (log64).

    Each word has one path, whose weight is the word's cost. Segment i has the label i + 1. If the grammar has
    morphemes, the boundary + has the next label.
    """
    label_table = pynini.SymbolTable()
    for name in (EPSILON, *symbols.chart.segments):
        label_table.add_symbol(name)

    next_state, costs = automaton.get_all_arcs()
    sources, arc_symbols = np.nonzero(costs[:, :-1] < np.inf)
    arcs = _Arcs(
        sources=sources,
        labels=symbols.segment_ids[arc_symbols] + 1,
        targets=next_state[sources, arc_symbols],
        costs=costs[sources, arc_symbols],
    )
    final_weights = costs[:, -1]

    if symbols.has_morphemes:
        label_table.add_symbol("+")
        boundary_label = len(symbols.chart) + 1
        state_count = len(final_weights)
        arcs = _add_boundary_arcs(arcs, symbols.follows_boundary[arc_symbols], boundary_label, state_count)
        final_weights = np.append(final_weights, np.full(state_count, np.inf))

    fst = convert_arrays_to_fst(
        arcs.sources, arcs.labels, arcs.labels, arcs.targets, final_weights, arcs.costs
    )
    return fst.arcsort().set_input_symbols(label_table).set_output_symbols(label_table)


def restrict_length(acceptor: pynini.Fst, symbols: SymbolTable, length: int) -> pynini.Fst:
    """Return the part of a result of `build_pynini_acceptor` that accepts words of `length` segments.

    It is acyclic, so pynini's shortest distance over it terminates.

    Raises:
        LimitError: If the result could have more than `limits.MAX_UNROLLED_ARCS` arcs.
    """
    arc_count = sum(map(acceptor.num_arcs, acceptor.states()))
    if arc_count * length > limits.MAX_UNROLLED_ARCS:
        raise LimitError(
            f"the FST would have up to {arc_count * length:,} arcs, and the limit is "
            f"{limits.MAX_UNROLLED_ARCS:,}",
            parameter="length",
            value=length,
            hint="use a smaller " + Parameter("length"),
        )

    counter = pynini.Fst(acceptor.arc_type())  # Its state is the number of segments read.
    counter.add_states(length + 1)
    counter.set_start(0).set_final(length)
    weight_one = pynini.Weight.one(counter.weight_type())
    boundary_label = len(symbols.chart) + 1
    for state in range(length):
        for label in range(1, boundary_label):
            counter.add_arc(state, pynini.Arc(label, label, weight_one, state + 1))
        if symbols.has_morphemes:
            counter.add_arc(state, pynini.Arc(boundary_label, boundary_label, weight_one, state))

    label_table = acceptor.input_symbols()
    counter.set_input_symbols(label_table).set_output_symbols(label_table)
    return pynini.intersect(acceptor, counter)


def _add_boundary_arcs(
    arcs: _Arcs, follows_boundary: np.ndarray, boundary_label: int, state_count: int
) -> _Arcs:
    """Return the arcs, sorted by source, with morpheme boundaries as separate arcs.

    A boundary arc leads from state s to its copy s + `state_count`. The arcs in the mask `follows_boundary`
    move to that copy.
    """
    states = np.arange(state_count)
    segment_arcs = arcs._replace(sources=arcs.sources + state_count * follows_boundary)
    boundary_arcs = _Arcs(
        sources=states,
        labels=np.full(state_count, boundary_label),
        targets=states + state_count,
        costs=np.zeros(state_count),
    )
    order = np.argsort(np.append(segment_arcs.sources, boundary_arcs.sources), kind="stable")
    return _Arcs._make(np.concatenate(columns)[order] for columns in zip(segment_arcs, boundary_arcs))
