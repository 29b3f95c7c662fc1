"""This module defines `CandidateBatch`, the list of candidates that each stage of a search filters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fstphon.constraints.constraint import Constraint
from fstphon.learning.candidates.space import CandidateSpace


@dataclass(frozen=True, eq=False)
class CandidateBatch:
    """Candidates from one space, as parallel arrays. A mask, slice or array of indices selects a subset.

    Attributes:
        space: The space whose schemas and classes the indices refer to.
        schema_indices: [candidate]
        class_indices: [candidate, position], aligned as described in `CandidateIndex`.
        observed: [candidate] O, the number of violations in the corpus.
        expected_by_band: [candidate, band] The number that the grammar expects in each band of word lengths.
        gain: [candidate] A placeholder after the scan, an upper bound after
            `CandidateSearch.compute_gain_bounds`, and exact after `CandidateSearch.compute_exact_gains`.
        weight: [candidate] The weight at which `gain` is attained.
        discount: [candidate] The factor, at most 1, by which the learning method multiplies the gain.
    """

    space: CandidateSpace
    schema_indices: np.ndarray
    class_indices: np.ndarray
    observed: np.ndarray
    expected_by_band: np.ndarray
    gain: np.ndarray
    weight: np.ndarray
    discount: np.ndarray

    @classmethod
    def concatenate_by_space(cls, batches: Sequence["CandidateBatch"]) -> list["CandidateBatch"]:
        """Merge `batches` into one for each space that has any candidates, in order of first occurrence."""
        arrays_by_space: dict[CandidateSpace, list[tuple[np.ndarray, ...]]] = {}
        for batch in batches:
            if batch:
                arrays_by_space.setdefault(batch.space, []).append(batch._arrays)
        return [cls(space, *map(np.concatenate, zip(*arrays))) for space, arrays in arrays_by_space.items()]

    def __len__(self) -> int:
        return len(self.schema_indices)

    def __getitem__(self, selection: np.ndarray | slice | list[int]) -> "CandidateBatch":
        return CandidateBatch(self.space, *(array[selection] for array in self._arrays))

    @property
    def expected(self) -> np.ndarray:
        """Each candidate's E, the number of violations that the grammar expects in the whole corpus."""
        return self.expected_by_band.sum(axis=1)

    @property
    def pattern_lengths(self) -> np.ndarray:
        """Each candidate's number of positions, including any word boundaries."""
        return self.space.candidate_index.schema_length[self.schema_indices]

    @property
    def has_variable(self) -> np.ndarray:
        """Whether each candidate relates two positions, by identity or by a feature variable."""
        return self.space.candidate_index.first_linked[self.schema_indices] >= 0

    @property
    def boundary_mask(self) -> np.ndarray:
        """Whether each position is the word boundary or padding, [candidate, position]."""
        index = self.space.candidate_index
        return index.class_membership[self.class_indices, index.tier_symbol_count - 1] > 0

    @property
    def complexities(self) -> np.ndarray:
        """Each candidate's complexity, in halves of a feature value."""
        return self.space.compute_complexities(self.schema_indices, self.class_indices)

    @property
    def selection_score(self) -> np.ndarray:
        """Each candidate's discounted gain."""
        return self.gain * self.discount

    def replace_gains(self, gain: np.ndarray, weight: np.ndarray | None = None) -> "CandidateBatch":
        """Return a copy with a new `gain` and, unless it is None, a new `weight`."""
        return replace(self, gain=gain, weight=self.weight if weight is None else weight)

    def build_constraint(self, index: int) -> Constraint:
        """Return the candidate at `index` as a `Constraint`."""
        return self.space.build_constraint(self.schema_indices[index], self.class_indices[index])

    def get_tie_break_key(self, index: int) -> tuple:
        """Return a sort key for the candidate at `index`. A tie goes to the smallest key."""
        return self.space.get_tie_break_key(self.schema_indices[index], self.class_indices[index])

    def get_key(self, index: int) -> tuple:
        """Return a hashable value that identifies the candidate at `index` throughout a run."""
        return self.space, int(self.schema_indices[index]), self.class_indices[index].tobytes()

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return (
            self.schema_indices,
            self.class_indices,
            self.observed,
            self.expected_by_band,
            self.gain,
            self.weight,
            self.discount,
        )
