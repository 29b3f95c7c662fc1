"""This module defines `GainEvaluator`, which distributes a batch of candidates over the exact gain kernel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.constraint import Constraint
from fstphon.core.errors import ConvergenceError, FstphonError, LimitError
from fstphon.core.messages import Parameter
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.candidates.index import CandidateIndex
from fstphon.learning.candidates.template import SchemaTemplate
from fstphon.learning.gain import exact_gain
from fstphon.wfst.symbol_table import SymbolTable

# A job traverses about this many arcs in each iteration, which keeps the response to Ctrl-C quick.
EXACT_GAIN_ARCS_PER_JOB = 200_000_000
# An initial weight is at most this multiple of the approximate optimum for a Poisson count.
MAX_POISSON_WEIGHT_RATIO = 1.5
# The expected counts from the n-gram table and from a template must agree to these tolerances.
VALIDATION_RELATIVE_TOLERANCE = 1e-6
VALIDATION_TOLERANCE_PER_WORD = 1e-9
# The template of a whole constraint has no placeholders, so it reads no class index.
NO_CLASS_INDICES = np.zeros((1, 1), np.int32)


class _GainJob(NamedTuple):
    template: SchemaTemplate | None  # If it is None, the job has one candidate, which is compiled directly.
    indices: np.ndarray


class GainEvaluator:
    """An evaluator of exact gains against one grammar.

    Args:
        grammar: The grammar that candidates would be added to.
        workers: The threads to use.
        validated_templates: The (space, template ID) pairs that `get_validated_template` has checked. It is
            updated in place, so that each template is checked once in a run.
    """

    def __init__(
        self, grammar: exact_gain.CurrentGrammar, workers: WorkerPool, validated_templates: set[tuple]
    ) -> None:
        self._grammar = grammar
        self._workers = workers
        self._validated_templates = validated_templates

    def evaluate_candidates(
        self, candidates: CandidateBatch, min_gains: np.ndarray, best_score: np.ndarray | None
    ) -> tuple[CandidateBatch, np.ndarray]:
        """Replace the upper bounds in `candidates.gain` with exact gains.

        Args:
            candidates: Candidates with upper bounds on their gains.
            min_gains: [candidate] The gain below which each is pruned.
            best_score: [1] The greatest selection score so far, which is updated in place. Candidates that
                cannot reach it are pruned. If it is None, candidates do not prune each other.

        Returns:
            The candidates with their new gains and weights, and each one's `exact_gain.STATUS_*`.
        """
        # The bound's weight is accurate for rare violations, but far too large for some frequent ones.
        deficits = candidates.expected - candidates.observed
        poisson_weights = np.log1p(deficits / (candidates.observed + 1 / self._grammar.sigma2))
        initial_weights = np.minimum(candidates.weight, MAX_POISSON_WEIGHT_RATIO * poisson_weights)
        statuses, gains, weights = np.zeros((3, len(candidates)))

        def run_job(job: _GainJob) -> None:
            template, indices = job
            if template is None:
                try:
                    constraint = candidates.build_constraint(indices[0])
                    template = SchemaTemplate.from_constraint(constraint, candidates.space.symbols, [])
                except LimitError:
                    statuses[indices] = exact_gain.STATUS_TOO_LARGE
                    return
            statuses[indices], gains[indices], weights[indices] = exact_gain.compute_exact_gains(
                self._grammar,
                candidates.space.candidate_index,
                template,
                candidates.class_indices[indices],
                candidates.observed[indices],
                candidates.expected_by_band[indices],
                candidates.gain[indices],
                initial_weights[indices],
                min_gains[indices],
                candidates.discount[indices],
                np.zeros(1) if best_score is None else best_score,
            )

        self._workers.map(run_job, self._generate_jobs(candidates, shares_best_score=best_score is not None))
        if (statuses == exact_gain.STATUS_NOT_CONVERGED).any():
            raise ConvergenceError(
                "the gain of a candidate did not converge", hint="try a smaller " + Parameter("sigma2")
            )
        return candidates.replace_gains(gains, weights), statuses

    def get_validated_template(self, candidates: CandidateBatch, index: int) -> SchemaTemplate | None:
        """Return the template of the candidate at `index`, or None if it is too large to compile.

        On first use, a template is checked against the n-gram counts, to detect an incorrect schema.
        """
        space = candidates.space
        template = space.get_template(candidates.schema_indices[index], candidates.class_indices[index])
        (template_id,) = space.compute_template_ids(
            candidates.schema_indices[index : index + 1], candidates.class_indices[index : index + 1]
        )
        if template is not None and (space, template_id) not in self._validated_templates:
            self._validated_templates.add((space, template_id))
            self._validate_template(template, candidates, index)
        return template

    def _generate_jobs(self, candidates: CandidateBatch, shares_best_score: bool) -> Iterator[_GainJob]:
        """Group the candidates by template, and interleave each group so that every job keeps their order."""
        automaton = self._grammar.packed_automaton
        arcs_per_pass = (
            len(automaton.row_index) * automaton.arc_potentials.shape[1] * len(self._grammar.log_z)
        )
        template_ids = candidates.space.compute_template_ids(
            candidates.schema_indices, candidates.class_indices
        )
        for template_id in dict.fromkeys(template_ids.tolist()):
            indices = np.flatnonzero(template_ids == template_id)
            template = self.get_validated_template(candidates, indices[0])

            # Candidates in one job share a template, and prune each other by their scores.
            job_count = len(indices)
            if shares_best_score and template is not None:
                extra_job_count = len(indices) * arcs_per_pass // EXACT_GAIN_ARCS_PER_JOB
                job_count = min(job_count, self._workers.thread_count + extra_job_count)
            for job_index in range(job_count):
                yield _GainJob(template, indices[job_index::job_count])

    def _validate_template(self, template: SchemaTemplate, candidates: CandidateBatch, index: int) -> None:
        """Raise an error unless the template and the n-gram table give one candidate the same E."""
        space = candidates.space
        product, arc_violations = exact_gain.intersect_with_candidate(
            self._grammar, space.candidate_index, template, candidates.class_indices[index]
        )
        if not len(arc_violations):
            return

        expected_by_band = candidates.expected_by_band[index]
        table_count = expected_by_band.sum()
        _, automaton_count = exact_gain.compute_gain_at_weight(
            self._grammar, product, arc_violations, 0.0, expected_by_band, 0.0, -np.inf
        )
        word_count = self._grammar.length_bands.word_count
        tolerance = VALIDATION_RELATIVE_TOLERANCE * table_count + VALIDATION_TOLERANCE_PER_WORD * word_count
        if abs(automaton_count - table_count) > tolerance:
            label = candidates.build_constraint(index).label
            schema_name = type(space.schemas[candidates.schema_indices[index]]).__name__
            raise FstphonError(
                f"the expected count of {label} is {table_count:.6g} by the n-gram table, but "
                f"{automaton_count:.6g} by its automaton: {schema_name}.build_pattern must write the classes "
                "in order, and add only a relation between the two linked positions"
            )


def compute_expected_count(
    grammar: exact_gain.CurrentGrammar, index: CandidateIndex, symbols: SymbolTable, constraint: Constraint
) -> float:
    """Return the violations of any `constraint` that `grammar` expects, or 0 if it is too large to add.

    `grammar` must have one band of lengths. The kernel reads only the number of symbols from `index`.
    """
    try:
        template = SchemaTemplate.from_constraint(constraint, symbols, [])
    except LimitError:
        return 0.0
    product, arc_violations = exact_gain.intersect_with_candidate(
        grammar, index, template, NO_CLASS_INDICES[0]
    )
    if not len(arc_violations):
        return 0.0
    _, expected = exact_gain.compute_gain_at_weight(
        grammar, product, arc_violations, 0.0, np.zeros(1), 0.0, -np.inf
    )
    return expected
