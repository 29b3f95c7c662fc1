"""The edits that faithfulness constraints permit on an input, and their violations (`EditTransducer`).

An input is read as a sequence of *steps*, which alternate between its gaps and its segments. An *edit*
rewrites the symbol of one step. A symbol is a segment or *epsilon*, the empty string, whose index is
`len(chart)`. The input symbol of a gap is epsilon. So the edits are:

    deletion (Max)            segment → epsilon
    insertion (Dep)           epsilon → segment
    substitution (Ident)      segment → another segment
    coalescence (Uniformity)  three steps: segment → epsilon, epsilon → the merged segment, segment → epsilon

An unfaithful edit is permitted only if some constraint penalizes it, which keeps the candidate set small.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fstphon.constraints import Constraint
from fstphon.constraints.kinds.faithfulness import CONTEXT_MORPHEME_BOUNDARY, FaithfulnessConstraint
from fstphon.phonology import FeatureChart, InputForm, convert_forms_to_corpus

_NO_MORPHEME = -1
_LEFT = -1
_RIGHT = 1


class InputSteps:
    """The steps of a batch of inputs, concatenated. Each input is # gap segment gap ... segment gap #.

    Attributes:
        input_index: [step] The input that the step belongs to.
        offset: [step] The index of the step within its input.
        remaining_steps: [step] The number of later steps in the same input.
        symbol: [step] The index of the segment, or `len(chart)` at a gap or a word boundary.
        is_gap: [step] Whether the step is a gap.
        is_word_boundary: [step] Whether the step is the first or the last of its input.
        is_morpheme_boundary: [step] Whether the step is a gap between two morphemes.
    """

    def __init__(self, inputs: Sequence[InputForm], chart: FeatureChart) -> None:
        self._chart = chart
        words = convert_forms_to_corpus(inputs, chart)
        # An input with n segments has n + 1 gaps and 2 word boundaries.
        step_counts = 2 * words.lengths + 3
        first_steps = np.cumsum(step_counts) - step_counts
        self.input_index = np.repeat(np.arange(len(inputs)), step_counts)
        self.offset = np.arange(len(self)) - first_steps[self.input_index]
        self.remaining_steps = step_counts[self.input_index] - 1 - self.offset

        self.is_gap = self.offset % 2 == 1
        self.is_word_boundary = (self.offset == 0) | (self.remaining_steps == 0)
        is_segment = ~self.is_gap & ~self.is_word_boundary
        self.symbol = np.full(len(self), len(chart))
        self.symbol[is_segment] = words.symbols

        # For every morpheme in the batch, the three values of `FaithfulnessConstraint.morpheme` that select
        # it: its segments, its index from the start of its input, and its negative index from the end.
        self._morpheme_selectors = [
            (morpheme, index, index - len(form)) for form in inputs for index, morpheme in enumerate(form)
        ]
        morpheme_lengths = [len(morpheme) for morpheme, _, _ in self._morpheme_selectors]
        self._morpheme_index = np.full(len(self), _NO_MORPHEME)
        self._morpheme_index[is_segment] = np.repeat(np.arange(len(morpheme_lengths)), morpheme_lengths)

        # A gap belongs to the morpheme of its adjacent segments, or to none if it is between two morphemes.
        gaps = np.flatnonzero(self.is_gap)
        left_morphemes = self._morpheme_index[gaps - 1]
        right_morphemes = self._morpheme_index[gaps + 1]
        is_medial = (left_morphemes != _NO_MORPHEME) & (right_morphemes != _NO_MORPHEME)
        is_boundary = is_medial & (left_morphemes != right_morphemes)
        adjacent_morphemes = np.maximum(left_morphemes, right_morphemes)
        self._morpheme_index[gaps] = np.where(is_boundary, _NO_MORPHEME, adjacent_morphemes)
        self.is_morpheme_boundary = np.zeros(len(self), bool)
        self.is_morpheme_boundary[gaps] = is_boundary

    def __len__(self) -> int:
        return len(self.input_index)

    def match_constraint_scope(self, constraint: FaithfulnessConstraint) -> np.ndarray:
        """Return whether each step is in the morpheme and the context that `constraint` requires."""
        in_scope = ~self.is_word_boundary
        in_scope &= self._match_context(constraint.left_context, _LEFT)
        in_scope &= self._match_context(constraint.right_context, _RIGHT)
        if constraint.morpheme is not None:
            is_selected = [constraint.morpheme in selectors for selectors in self._morpheme_selectors]
            is_selected.append(False)  # The index _NO_MORPHEME reads this last item.
            in_scope &= np.array(is_selected)[self._morpheme_index]
        return in_scope

    def _match_context(self, context: tuple[int, ...], direction: int) -> np.ndarray:
        """Return whether `context`, nearest item first, matches on one side of each step."""
        is_match = np.ones(len(self), bool)
        # Each step has a cursor, which starts at the step itself if it is a gap, or else at the adjacent gap.
        cursors = np.arange(len(self)) + np.where(self.is_gap, 0, direction)
        for item in context:
            if item == CONTEXT_MORPHEME_BOUNDARY:
                tested_steps = np.clip(cursors, 0, len(self) - 1)
                is_match &= self.is_morpheme_boundary[tested_steps]
            else:
                tested_steps = np.clip(cursors + direction, 0, len(self) - 1)
                is_match &= self._chart.unpack_masks([item])[0][self.symbol[tested_steps]]
                cursors += 2 * direction
            is_match &= self.input_index[tested_steps] == self.input_index
        return is_match


class EditTable(NamedTuple):
    """The permitted edits at every step of a batch of inputs.

    With S symbols including epsilon, there are 2S edits. Edit s writes the symbol s, and edit S + s writes
    the symbol s as part of a coalescence.

    Attributes:
        steps: The steps of the inputs.
        step_class: [step] Steps of the same class have the same edits and violations.
        edit_mask: bool [step class, edit] Whether the edit is permitted.
        violations: [step class, edit, faithfulness constraint] The violations of the edit.
    """

    steps: InputSteps
    step_class: np.ndarray
    edit_mask: np.ndarray
    violations: np.ndarray


class EditTransducer:
    """The transducer from inputs to outputs that a grammar's faithfulness constraints define.

    Attributes:
        chart: The feature chart.
        constraints: The faithfulness constraints among those passed to the constructor.
        constraint_indices: Their indices in the list that was passed.
    """

    def __init__(self, constraints: Sequence[Constraint], chart: FeatureChart) -> None:
        self.chart = chart
        self.constraints = [c for c in constraints if isinstance(c, FaithfulnessConstraint)]
        self.constraint_indices = np.flatnonzero([isinstance(c, FaithfulnessConstraint) for c in constraints])
        self._is_uniformity = np.array([c.kind == "Uniformity" for c in self.constraints], bool)
        epsilon = len(chart)
        self._epsilon = epsilon

        # [symbol, symbol, feature] Whether two segments differ in a feature. Epsilon differs in none.
        values = np.array([list(row) for row in chart.values])
        segments_differ = values[:, None] != values
        self._features_differ = np.pad(segments_differ, ((0, 1), (0, 1), (0, 0)))
        # [constraint, feature] The features that each Ident constraint protects.
        self._protected_features = np.zeros((len(self.constraints), len(chart.features)), bool)
        # [input symbol, output symbol, constraint] Each constraint as a one-state transducer, without scope.
        self._is_violation = np.zeros((epsilon + 1, epsilon + 1, len(self.constraints)), bool)

        for index, constraint in enumerate(self.constraints):
            is_target = chart.unpack_masks([constraint.target_mask])[0, :-1]
            self._protected_features[index] = [feature in constraint.features for feature in chart.features]
            if constraint.kind == "Max":
                self._is_violation[:epsilon, epsilon, index] = is_target
            elif constraint.kind == "Ident":
                is_change = segments_differ @ self._protected_features[index]
                self._is_violation[:epsilon, :epsilon, index] = is_target[:, None] & is_change
            else:  # Dep and Uniformity both penalize a segment that is written at a gap.
                self._is_violation[epsilon, :epsilon, index] = is_target

    def build_edit_table(self, inputs: Sequence[InputForm]) -> EditTable:
        """Compute the permitted edits and their violations at every step of `inputs`."""
        steps = InputSteps(inputs, self.chart)
        in_scope = np.zeros((len(steps), len(self.constraints)), bool)
        for index, constraint in enumerate(self.constraints):
            in_scope[:, index] = steps.match_constraint_scope(constraint)
        is_medial_gap = steps.is_gap & (steps.offset > 1) & (steps.remaining_steps > 1)
        can_coalesce = is_medial_gap & (in_scope @ self._is_uniformity)

        # From here on, each class is represented by its first step.
        step_class, class_steps = _classify_steps(steps.symbol, in_scope, can_coalesce)
        input_symbols = steps.symbol[class_steps]
        violations, unprotected_changes = self._evaluate_edits(steps, in_scope, class_steps)

        # A simple edit must be faithful, or else violate a constraint and change only protected features.
        simple_violations = violations & ~self._is_uniformity
        simple_mask = simple_violations.any(axis=2) & ~unprotected_changes.any(axis=2)
        simple_mask[np.arange(len(class_steps)), input_symbols] = True

        # A merged segment corresponds to both neighbors of its gap. It may take each feature value from
        # either of them, and incurs the Ident violations of both.
        left_violations, left_changes = self._evaluate_edits(steps, in_scope, class_steps + _LEFT)
        right_violations, right_changes = self._evaluate_edits(steps, in_scope, class_steps + _RIGHT)
        uniformity_violations = violations & self._is_uniformity
        coalescence_mask = can_coalesce[class_steps, None] & uniformity_violations.any(axis=2)
        coalescence_mask &= ~(left_changes & right_changes).any(axis=2)
        coalescence_violations = uniformity_violations.astype(np.uint8) + left_violations + right_violations

        # The two input segments of a coalescence become epsilon, and incur no violation at their own steps.
        is_segment = input_symbols != self._epsilon
        coalescence_mask[:, self._epsilon] = self._is_uniformity.any() & is_segment
        coalescence_violations[~steps.is_gap[class_steps]] = 0

        return EditTable(
            steps=steps,
            step_class=step_class,
            edit_mask=np.hstack([simple_mask, coalescence_mask]),
            violations=np.hstack([simple_violations, coalescence_violations]),
        )

    def _evaluate_edits(
        self, steps: InputSteps, in_scope: np.ndarray, step_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Evaluate the rewriting of each step in `step_indices` as each output symbol.

        Returns:
            Two bool arrays: [step, output symbol, constraint] for the violations, and
            [step, output symbol, feature] for the changes that no violated constraint protects.
        """
        step_indices = np.clip(step_indices, 0, len(steps) - 1)
        input_symbols = steps.symbol[step_indices]
        violations = self._is_violation[input_symbols] & in_scope[step_indices, None]
        unprotected_changes = self._features_differ[input_symbols] & ~(violations @ self._protected_features)
        return violations, unprotected_changes


def _classify_steps(
    symbols: np.ndarray, in_scope: np.ndarray, can_coalesce: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Group the steps that have the same edits. Return each step's class, and each class's first step.

    A step's edits depend on its symbol and on the constraints in scope. Where a coalescence is possible, they
    also depend on those of its two neighbors.
    """
    step_keys = np.column_stack([symbols.astype(np.uint8), np.packbits(in_scope, axis=1)])
    left_keys = np.roll(step_keys, 1, axis=0) * can_coalesce[:, None]
    right_keys = np.roll(step_keys, -1, axis=0) * can_coalesce[:, None]
    keys = np.hstack([step_keys, left_keys, right_keys])
    key_bytes = keys.view(f"V{keys.shape[1]}").ravel()
    _, first_steps, step_class = np.unique(key_bytes, return_index=True, return_inverse=True)
    return step_class, first_steps
