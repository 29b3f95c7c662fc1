"""The likelihood of input-output mappings (`MappingModel`), optionally joint with words (`CombinedModel`).

Both classes implement the `LikelihoodModel` protocol of `fstphon.learning.fitting.weight_fitting`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fstphon.alternations.alignments import AlignmentLattice
from fstphon.alternations.candidate_generator import CandidateGenerator, build_candidate_limit_error
from fstphon.learning.fitting.weight_fitting import LikelihoodModel, ModelCounts
from fstphon.phonology import InputForm, MappingPair

# The maximum number of arcs in a list of lattices that is kept in memory for fitting.
MAX_TOTAL_ARCS = 50_000_000
# Once this many arcs have been built, the total is extrapolated, so that an oversized problem fails early.
_MIN_ARCS_TO_EXTRAPOLATE = MAX_TOTAL_ARCS // 20
# A variance below this is rounding error.
_VARIANCE_TOLERANCE = 1e-12

# Lattices, each with the frequencies [input] of its inputs.
LatticeBatches = list[tuple[AlignmentLattice, np.ndarray]]


class _LatticeTotals(NamedTuple):
    """Sums over the inputs of some lattices, weighted by frequency.

    Attributes:
        log_z: The sum of log Z.
        violations: [constraint] The expected violations.
        magnitude: The scale of the terms of `log_z`, which determines its rounding error.
    """

    log_z: float
    violations: np.ndarray
    magnitude: float


class MappingModel:
    """The conditional likelihood of outputs given their inputs.

        log likelihood = Σ N(x, y) log Z(x, y) - Σ N(x) log Z(x)

    N is a frequency. Z(x) sums exp(-cost) over all the alignments of the input x, and Z(x, y) over those with
    the output y. The alignment is a hidden variable, so even the observed violations are expectations, and
    the log likelihood need not be concave.

    Args:
        candidate_lattices: The lattices for Z(x), with the frequencies N(x).
        observed_lattices: The lattices for Z(x, y), with the frequencies N(x, y).
    """

    def __init__(self, candidate_lattices: LatticeBatches, observed_lattices: LatticeBatches) -> None:
        self._candidate_lattices = candidate_lattices
        self._observed_lattices = observed_lattices

    @staticmethod
    def from_mappings(generator: CandidateGenerator, mappings: Sequence[MappingPair]) -> "MappingModel":
        """Build the model of `mappings`, each of which must have at least one alignment."""
        input_totals: dict[InputForm, float] = defaultdict(float)
        for mapping in mappings:
            input_totals[mapping.input] += mapping.frequency
        candidate_lattices = _collect_lattices(
            generator.build_lattices(list(input_totals)), np.array(list(input_totals.values()))
        )

        inputs, outputs, frequencies = zip(*mappings)
        observed_lattices = _collect_lattices(
            generator.build_lattices(inputs, outputs), np.array(frequencies)
        )
        return MappingModel(candidate_lattices, observed_lattices)

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        """Compute the log likelihood, and the observed and expected violations, at `weights`."""
        observed = _sum_lattices(self._observed_lattices, weights)
        expected = _sum_lattices(self._candidate_lattices, weights)
        return ModelCounts(
            log_likelihood=observed.log_z - expected.log_z,
            observed=observed.violations,
            expected=expected.violations,
            magnitude=observed.magnitude + expected.magnitude,
        )

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Compute the negative Hessian [constraint, constraint] of the log likelihood at `weights`."""
        candidate_covariance = _sum_covariances(self._candidate_lattices, weights)
        return candidate_covariance - _sum_covariances(self._observed_lattices, weights)

    def is_concave(self, constraint_count: int) -> bool:
        """Return whether each mapping's alignments all have equal violations, which implies concavity."""
        weights = np.zeros(constraint_count)
        variances = (
            lattice.compute_covariance(weights, np.ones(len(frequencies))).trace()
            for lattice, frequencies in self._observed_lattices
        )
        return all(variance < _VARIANCE_TOLERANCE for variance in variances)


def _collect_lattices(
    lattices: Iterator[tuple[slice, AlignmentLattice]], frequencies: np.ndarray
) -> LatticeBatches:
    """Pair each lattice with its slice of `frequencies`, and enforce `MAX_TOTAL_ARCS`."""
    batches = []
    arc_count = 0
    for batch, lattice in lattices:
        batches.append((lattice, frequencies[batch]))
        arc_count += lattice.arc_count
        completed_input_count = min(batch.stop, len(frequencies))
        projected_arc_count = arc_count * len(frequencies) / completed_input_count
        if arc_count > _MIN_ARCS_TO_EXTRAPOLATE and projected_arc_count > MAX_TOTAL_ARCS:
            raise build_candidate_limit_error()
    return batches


def _sum_lattices(batches: LatticeBatches, weights: np.ndarray) -> _LatticeTotals:
    total_log_z = 0.0
    violations = np.zeros(len(weights))
    magnitude = 0.0
    for lattice, frequencies in batches:
        log_z, arc_posteriors = lattice.run_forward_pass(weights)
        total_log_z += frequencies @ log_z
        violations += lattice.compute_expected_arc_counts(arc_posteriors, frequencies) @ lattice.violations
        magnitude += frequencies @ (np.abs(log_z) + 1)
    return _LatticeTotals(float(total_log_z), violations, float(magnitude))


def _sum_covariances(batches: LatticeBatches, weights: np.ndarray) -> np.ndarray:
    covariances = [lattice.compute_covariance(weights, frequencies) for lattice, frequencies in batches]
    return np.sum(covariances, axis=0)


@dataclass(frozen=True, eq=False)
class CombinedModel:
    """The sum of log likelihoods that share weights (Wilson & Obdeyn 2009, equation 17).

    Words and mappings share the markedness weights. Only the words have background weights, and only the
    mappings have faithfulness weights.

    Attributes:
        components: Each model, with the indices of its weights in the combined weight vector.
    """

    components: Sequence[tuple[LikelihoodModel, np.ndarray]]

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        """Compute the log likelihood, and the observed and expected violations, at `weights`."""
        log_likelihood = 0.0
        magnitude = 0.0
        observed = np.zeros(len(weights))
        expected = np.zeros(len(weights))
        for model, indices in self.components:
            counts = model.compute_counts(weights[indices])
            log_likelihood += counts.log_likelihood
            magnitude += counts.magnitude
            observed[indices] += counts.observed
            expected[indices] += counts.expected
        return ModelCounts(log_likelihood, observed, expected, magnitude)

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Compute the negative Hessian [weight, weight] of the log likelihood at `weights`."""
        covariance = np.zeros((len(weights), len(weights)))
        for model, indices in self.components:
            covariance[np.ix_(indices, indices)] += model.compute_covariance(weights[indices])
        return covariance
