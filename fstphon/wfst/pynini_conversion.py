"""Conversion between `pynini.Fst` and arrays of arcs, through OpenFst's binary formats.

The binary formats preserve weights exactly, whereas `float(weight)` keeps nine digits, and they are far
faster than iterating over arcs in Python. The entry points are `convert_arrays_to_fst`,
`convert_fst_to_arrays` and `minimize_transducer`.
"""

import struct
from typing import NamedTuple

import numpy as np
import pynini
import pywrapfst

from fstphon.wfst.automaton import NO_ARC

_FST_MAGIC_NUMBER = 2125659606
_FORMAT_VERSION = 2
_EXPANDED_AND_MUTABLE_PROPERTIES = 0x3
_INT32_BYTES = 4

# The "const" format has a header, then all the states, then all the arcs. The fields read from the header are
# the FST type, the arc type, the format version, the number of states and the number of arcs.
_CONST_HEADER = struct.Struct("=4x4x5s4x8si4x8x8xqq")
_CONST_STATE_DTYPE = np.dtype(
    [("final_weight", "f4"), ("arc_offset", "u4"), ("arc_count", "u4"), ("epsilon_counts", "u4", 2)]
)


class FstArrays(NamedTuple):
    """The arcs and final weights of an FST.

    Attributes:
        sources: The source state of each arc, in ascending order, [arc].
        arcs: Records with the fields `ilabel`, `olabel`, `weight` and `next` (the target state), [arc].
        final_weights: The final weight of each state, or infinity if it is not final, [state].
    """

    sources: np.ndarray
    arcs: np.ndarray
    final_weights: np.ndarray


def convert_arrays_to_fst(
    sources: np.ndarray,
    input_labels: np.ndarray,
    output_labels: np.ndarray,
    targets: np.ndarray,
    final_weights: np.ndarray,
    arc_weights: np.ndarray | None = None,
) -> pynini.Fst:
    """Build a pynini FST whose start state is 0.

    Args:
        sources: The source state of each arc, in ascending order, [arc].
        input_labels: The input label of each arc, [arc]. Label 0 is epsilon.
        output_labels: The output label of each arc, [arc].
        targets: The target state of each arc, [arc].
        final_weights: The final weight of each state, or infinity if it is not final, [state].
        arc_weights: The weight of each arc, [arc]. With these the FST is over the log semiring (log64).
            Without them it is over the tropical semiring, and its arcs have weight 0.
    """
    arc_type = "standard" if arc_weights is None else "log64"
    weight_dtype = "f4" if arc_weights is None else "f8"
    state_count = len(final_weights)

    states = np.empty(state_count, [("final_weight", weight_dtype), ("arc_count", "i8")])
    states["final_weight"] = final_weights
    states["arc_count"] = np.bincount(sources, minlength=state_count)

    arcs = np.empty(len(sources), _build_arc_dtype(weight_dtype))
    arcs["ilabel"] = input_labels
    arcs["olabel"] = output_labels
    arcs["weight"] = 0 if arc_weights is None else arc_weights
    arcs["next"] = targets

    header = _pack_vector_header(arc_type, state_count)
    return pynini.Fst.read_from_string(header + _pack_vector_body(states, arcs))


def _build_arc_dtype(weight_dtype: str) -> np.dtype:
    return np.dtype([("ilabel", "i4"), ("olabel", "i4"), ("weight", weight_dtype), ("next", "i4")])


def _pack_vector_header(arc_type: str, state_count: int) -> bytes:
    header = struct.pack("=i", _FST_MAGIC_NUMBER)
    for type_name in ("vector", arc_type):
        header += struct.pack("=i", len(type_name)) + type_name.encode()

    flags = 0
    start_state = 0
    arc_count = 0  # The "vector" format does not use this field.
    return header + struct.pack(
        "=iiQqqq",
        _FORMAT_VERSION,
        flags,
        _EXPANDED_AND_MUTABLE_PROPERTIES,
        start_state,
        state_count,
        arc_count,
    )


def _pack_vector_body(states: np.ndarray, arcs: np.ndarray) -> bytes:
    """Interleave the records as the "vector" format requires: each state is followed by its arcs."""
    state_bytes = np.full(len(states), states.itemsize)
    arc_bytes = states["arc_count"] * arcs.itemsize
    run_lengths = np.column_stack([state_bytes, arc_bytes]).ravel() // _INT32_BYTES
    is_arc_data = np.repeat(np.tile([False, True], len(states)), run_lengths)

    body = np.empty(len(is_arc_data), np.int32)
    body[is_arc_data] = arcs.view(np.int32)
    body[~is_arc_data] = states.view(np.int32)
    return body.tobytes()


def convert_fst_to_arrays(fst: pynini.Fst) -> FstArrays:
    """Return the arcs and final weights of an FST over the tropical semiring."""
    data = pywrapfst.convert(fst, "const").write_to_string()
    fst_type, arc_type, version, state_count, arc_count = _CONST_HEADER.unpack_from(data)
    if (fst_type, arc_type, version) != (b"const", b"standard", _FORMAT_VERSION):
        raise RuntimeError(
            f"pynini must write the const format, version {_FORMAT_VERSION}, with standard arcs; "
            f"got {fst_type!r}, version {version}, with {arc_type!r} arcs"
        )

    states = np.frombuffer(data, _CONST_STATE_DTYPE, state_count, offset=_CONST_HEADER.size)
    arcs = np.frombuffer(data, _build_arc_dtype("f4"), arc_count, offset=_CONST_HEADER.size + states.nbytes)
    sources = np.repeat(np.arange(state_count), states["arc_count"])
    return FstArrays(sources, arcs, states["final_weight"])


def minimize_transducer(
    next_state: np.ndarray, outputs: np.ndarray, start_state: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minimize a deterministic transducer with pynini, without moving its outputs.

    Each pair of input and output is encoded as one label of an acceptor. Minimizing the transducer directly
    would push its outputs to other arcs.

    Args:
        next_state: The target state of each arc, [state, symbol].
        outputs: The non-negative integer output of each arc, or `NO_ARC`, [state, symbol].
        start_state: The start state.

    Returns:
        The tables `next_state` and `outputs` of the minimal transducer, whose start state is 0.
    """
    state_count, symbol_count = outputs.shape
    output_count = int(outputs.max()) + 1
    sources, symbols = np.nonzero(outputs != NO_ARC)
    labels = 1 + symbols * output_count + outputs[sources, symbols]
    fst = convert_arrays_to_fst(sources, labels, labels, next_state[sources, symbols], np.zeros(state_count))
    fst.set_start(int(start_state)).connect().minimize()

    sources, arcs, final_weights = convert_fst_to_arrays(fst)
    symbols, arc_outputs = np.divmod(arcs["ilabel"] - 1, output_count)
    # Swap the start state with state 0.
    new_state_ids = np.arange(len(final_weights))
    new_state_ids[0] = fst.start()
    new_state_ids[fst.start()] = 0

    shape = (len(final_weights), symbol_count)
    minimal_next_state = np.zeros(shape, int)
    minimal_next_state[new_state_ids[sources], symbols] = new_state_ids[arcs["next"]]
    minimal_outputs = np.full(shape, NO_ARC)
    minimal_outputs[new_state_ids[sources], symbols] = arc_outputs
    return minimal_next_state, minimal_outputs
