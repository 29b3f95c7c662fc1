"""Generate every candidate for an input, as the composition input ∘ edit transducer ∘ markedness acceptor.

The entry point is `CandidateGenerator.build_lattices`. The composition is lazy, and runs on arrays one input
step at a time. pynini would first need every arc of the grammar machine, of which an input reaches few, and
could not be interrupted if the result grew too large.

As in `markedness_acceptor`, an output *label* is a segment's index, epsilon, or the end of the word.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fstphon.alternations.alignments import AlignmentLattice
from fstphon.alternations.edit_transducer import EditTable, EditTransducer, InputSteps
from fstphon.alternations.markedness_acceptor import MarkednessAcceptor
from fstphon.constraints import Constraint
from fstphon.core.errors import LimitError
from fstphon.phonology import InputForm
from fstphon.wfst.automaton import index_unique_columns, index_unique_rows
from fstphon.wfst.symbol_table import SymbolTable

# Inputs are composed in batches, each of which gives a lattice of about this many arcs.
ARC_BATCH_SIZE = 500_000
# The maximum ratio between the numbers of inputs in consecutive batches.
MAX_BATCH_GROWTH = 16
# The maximum number of arcs in one lattice. A batch that exceeds it is retried with a single input.
MAX_ARCS_PER_INPUT = 10_000_000


class _EditGroups(NamedTuple):
    """The permitted edits, grouped so that edits which no constraint distinguishes share one arc.

    This keeps the lattice small under a constraint such as Dep, which permits the insertion of any segment.

    Attributes:
        by_step: bool [step, group] The groups that are permitted at each step.
        label_sets: bool [group, label] The labels that the group's edits write.
        is_coalescence: [group] Whether the edits are part of a coalescence.
        violations: [group, faithfulness constraint] The violations of each of the edits.
    """

    by_step: sparse.csr_array
    label_sets: np.ndarray
    is_coalescence: np.ndarray
    violations: np.ndarray


class _States(NamedTuple):
    """States of the composition, as parallel arrays.

    Attributes:
        step: The next step of the input to read.
        in_coalescence: 1 if a coalescence has started and not finished, and otherwise 0.
        acceptor_state: The state of the markedness acceptor.
        output_offset: The number of labels of the required output that have been written, or 0 if none is
            required.
    """

    step: np.ndarray
    in_coalescence: np.ndarray
    acceptor_state: np.ndarray
    output_offset: np.ndarray


class _Arcs(NamedTuple):
    """Arcs of the composition, as parallel arrays. Stacked, they form an array [field, arc].

    Attributes:
        source: The source state.
        target: The target state.
        step: The step of the input that the arc reads.
        edit_group: The index of its group in `_EditGroups`.
        label: The label that it writes. For a group with several, this is a representative.
        acceptor_state: The state of the markedness acceptor at the source.
        acceptor_symbol: The symbol as which the acceptor reads the label.
    """

    source: np.ndarray
    target: np.ndarray
    step: np.ndarray
    edit_group: np.ndarray
    label: np.ndarray
    acceptor_state: np.ndarray
    acceptor_symbol: np.ndarray


def build_candidate_limit_error() -> LimitError:
    """Return the error for a lattice that would need too much memory."""
    return LimitError(
        "there are too many candidates to sum over",
        hint="narrow Dep and Ident, as in Dep({ə}), or use shorter inputs, or fewer markedness constraints "
        "or tiers",
    )


class CandidateGenerator:
    """The builder of alignment lattices for a list of markedness and faithfulness constraints."""

    def __init__(self, constraints: Sequence[Constraint], symbols: SymbolTable) -> None:
        self.edit_transducer = EditTransducer(constraints, symbols.chart)
        if not any(c.needs_syllables(symbols.chart) or c.needs_morphemes for c in constraints):
            symbols = SymbolTable.from_chart(symbols.chart)
        self._acceptor = MarkednessAcceptor(constraints, symbols)
        # [faithfulness constraint, constraint] Moves each faithfulness column to its index in `constraints`.
        identity = sparse.eye_array(len(constraints), format="csr")
        self._faithfulness_columns = identity[self.edit_transducer.constraint_indices]
        self._epsilon_label = len(symbols.chart)
        self._end_label = len(symbols.chart) + 1

    def build_lattices(
        self, inputs: Sequence[InputForm], outputs: Sequence[bytes] | None = None
    ) -> Iterator[tuple[slice, AlignmentLattice]]:
        """Build the lattices of alignments for `inputs`, in batches.

        Args:
            inputs: The input forms.
            outputs: The required output of each input, or None to allow every output.

        Yields:
            The slice of `inputs` in a batch, and the batch's lattice. The last slice may extend past the end.

        Raises:
            LimitError: If a single input needs more than `MAX_ARCS_PER_INPUT` arcs.
        """
        start = 0
        batch_size = 1
        while start < len(inputs):
            batch = slice(start, start + batch_size)
            lattice = self._build_lattice(inputs[batch], None if outputs is None else outputs[batch])
            if lattice is None:
                if batch_size == 1:
                    raise build_candidate_limit_error()
                batch_size = 1
                continue

            yield batch, lattice
            start = batch.stop
            extrapolated_size = batch_size * ARC_BATCH_SIZE // (lattice.arc_count + 1) + 1
            batch_size = min(extrapolated_size, MAX_BATCH_GROWTH * batch_size)

    def _build_lattice(
        self, inputs: Sequence[InputForm], outputs: Sequence[bytes] | None
    ) -> AlignmentLattice | None:
        """Return the lattice of one batch, or None if it has too many arcs."""
        edit_table = self.edit_transducer.build_edit_table(inputs)
        steps = edit_table.steps
        groups = self._group_edits(edit_table)
        levels = self._compose_levels(steps, groups, outputs)
        if levels is None:
            return None

        # Trim the states that are not coaccessible: wrong parses, unfinished coalescences and prefixes of
        # other outputs.
        is_coaccessible = _find_coaccessible_states(levels, steps)
        levels = [level[:, is_coaccessible[_Arcs(*level).target]] for level in levels]
        new_state_ids = np.append(0, np.cumsum(is_coaccessible[1:]))
        state_count = new_state_ids[-1] + 1
        level_offsets = [new_state_ids[_Arcs(*level).target[0]] for level in levels if level.size]

        arcs = _Arcs(*np.hstack(levels))
        targets = new_state_ids[arcs.target]
        is_final = arcs.label == self._end_label
        final_states = np.full(len(inputs), -1)
        final_states[steps.input_index[arcs.step[is_final]]] = targets[is_final]

        if outputs is None:
            output_set_index = arcs.edit_group
            label_sets = groups.label_sets
        else:
            # Each arc represents only the one edit of its group that writes the required label.
            output_set_index = arcs.label
            label_sets = np.eye(self._end_label + 1, dtype=bool)

        group_violations = sparse.csr_array(groups.violations) @ self._faithfulness_columns
        markedness_violations = self._acceptor.get_arc_violations(arcs.acceptor_state, arcs.acceptor_symbol)
        return AlignmentLattice(
            source=new_state_ids[arcs.source],
            target=targets,
            output_set_index=output_set_index,
            output_sets=label_sets[:, : self._epsilon_label],
            violations=group_violations[arcs.edit_group] + markedness_violations,
            arc_offsets=np.searchsorted(targets, np.arange(state_count + 1)),
            level_offsets=np.array([*level_offsets, state_count]),
            final_states=final_states,
        )

    def _group_edits(self, edit_table: EditTable) -> _EditGroups:
        # These arrays have one item for each permitted edit of each step class.
        step_classes, edits = np.nonzero(edit_table.edit_mask)
        is_coalescence, labels = np.divmod(edits, self._epsilon_label + 1)
        violations = edit_table.violations[step_classes, edits]
        label_classes = self._acceptor.segment_classes[labels]

        keys = np.column_stack([step_classes, is_coalescence, label_classes, violations])
        group_indices, first_edits = index_unique_rows(keys)
        group_count = len(first_edits)
        label_sets = np.zeros((group_count, self._end_label + 1), bool)
        label_sets[group_indices, labels] = True

        coordinates = (step_classes[first_edits], np.arange(group_count))
        groups_by_class = sparse.csr_array((np.ones(group_count, bool), coordinates))
        return _EditGroups(
            by_step=groups_by_class[edit_table.step_class],
            label_sets=label_sets,
            is_coalescence=is_coalescence[first_edits] > 0,
            violations=violations[first_edits],
        )

    def _compose_levels(
        self, steps: InputSteps, groups: _EditGroups, outputs: Sequence[bytes] | None
    ) -> list[np.ndarray] | None:
        """Expand the composition breadth-first, for all the inputs in parallel.

        Returns:
            For each level, its stacked `_Arcs` in order of target. None if there are too many arcs.
        """
        required_labels = None
        if outputs is not None:
            # [output offset, input] The segments of each output, padded with the end label.
            padded_columns = zip_longest(*outputs, fillvalue=self._end_label)
            required_labels = np.array([*padded_columns, [self._end_label] * len(outputs)])

        # Each input starts at its first gap. All of these initial states become state 0 of the lattice.
        first_steps = np.flatnonzero(steps.offset == 1)
        zeros = np.zeros_like(first_steps)
        frontier = _States(first_steps, in_coalescence=zeros, acceptor_state=zeros, output_offset=zeros)
        frontier_ids = zeros
        group_counts = np.diff(groups.by_step.indptr)

        levels = []
        state_count = 1
        arc_count = 0
        while len(frontier.step):
            if arc_count + group_counts[frontier.step].sum() > MAX_ARCS_PER_INPUT:
                return None

            # Each state tries each of its edits, and the acceptor reads the label that the edit writes.
            edits = self._find_applicable_edits(frontier, steps, groups, required_labels)
            source, _, label, _ = edits
            transitions = self._acceptor.read_labels(
                frontier.acceptor_state[source], label, steps.is_morpheme_boundary[frontier.step[source]]
            )
            source, edit_group, label, in_coalescence = edits[:, transitions.query_index]
            step = frontier.step[source]
            output_offset = frontier.output_offset[source]
            if required_labels is not None:
                output_offset += label != self._epsilon_label

            # Arcs whose successors are equal share a target state.
            successors = np.array(_States(step + 1, in_coalescence, transitions.next_state, output_offset))
            first_arcs, target = index_unique_columns(successors)
            arcs = _Arcs(
                source=frontier_ids[source],
                target=state_count + target,
                step=step,
                edit_group=edit_group,
                label=label,
                acceptor_state=frontier.acceptor_state[source],
                acceptor_symbol=transitions.symbol,
            )
            levels.append(np.array(arcs, np.int32)[:, np.argsort(target, kind="stable")])

            non_final_states = np.flatnonzero(label[first_arcs] != self._end_label)
            frontier = _States(*successors[:, first_arcs[non_final_states]])
            frontier_ids = state_count + non_final_states
            state_count += len(first_arcs)
            arc_count += len(target)
        return levels

    def _find_applicable_edits(
        self, frontier: _States, steps: InputSteps, groups: _EditGroups, required_labels: np.ndarray | None
    ) -> np.ndarray:
        """List the edit groups that are consistent with each state's coalescence and required output.

        Returns:
            An array [4, edit], whose rows are the index of the state in `frontier`, the edit group, the label
            that it writes, and whether a coalescence is in progress after it.
        """
        source, edit_group = groups.by_step[frontier.step].nonzero()
        step = frontier.step[source]
        label = groups.label_sets.argmax(axis=1)[edit_group]
        label[steps.remaining_steps[step] == 0] = self._end_label

        # A coalescence starts and finishes at a segment. No other edit may occur while it is in progress.
        is_coalescence = groups.is_coalescence[edit_group]
        was_in_coalescence = frontier.in_coalescence[source]
        toggles_coalescence = is_coalescence & ~steps.is_gap[step]
        is_applicable = toggles_coalescence | (is_coalescence == was_in_coalescence)

        if required_labels is not None:
            required_label = required_labels[frontier.output_offset[source], steps.input_index[step]]
            is_overt = label != self._epsilon_label
            can_write = (label == required_label) | groups.label_sets[edit_group, required_label]
            is_applicable &= ~is_overt | can_write
            label[is_overt] = required_label[is_overt]
        in_coalescence = was_in_coalescence ^ toggles_coalescence
        return np.array([source, edit_group, label, in_coalescence])[:, is_applicable]


def _find_coaccessible_states(levels: list[np.ndarray], steps: InputSteps) -> np.ndarray:
    """Return whether a final state can be reached from each state. The result may have extra False items."""
    max_state_count = 1 + sum(level.shape[1] for level in levels)
    is_coaccessible = np.zeros(max_state_count, bool)
    for level in reversed(levels):
        arcs = _Arcs(*level)
        is_final = steps.remaining_steps[arcs.step] == 0
        is_coaccessible[arcs.target[is_final]] = True
        is_coaccessible[arcs.source[is_coaccessible[arcs.target]]] = True
    return is_coaccessible
