"""The induction loop, which alternates between selecting constraints and refitting all the weights.

The entry point is `Inducer.induce_constraints`. One iteration of its loop is a *round*:

1. The method searches for one constraint, or a batch, to add to the grammar.
2. Their automata are intersected into the grammar's machine, and all weights are refitted.
3. Learned constraints whose weight is zero, or that the method finds redundant, are removed.

`get_replayable_steps` extracts the rounds of a saved grammar that a resumed run can repeat without searching.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.constraint import Constraint
from fstphon.core.errors import LimitError, format_stored_error
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.bans import BanTest
from fstphon.learning.candidates.space import CandidateSpace
from fstphon.learning.corpus_statistics import fit_baseline
from fstphon.learning.fit_constraints import fit_constraints, warn_redundant_constraints
from fstphon.learning.fitting.grammar_fitting import (
    FittedGrammar,
    fit_ngram_background,
    refit_grammar,
)
from fstphon.learning.fitting.weight_fitting import restrict_inverse_hessian
from fstphon.learning.methods.base import Method
from fstphon.learning.search.candidate_search import CandidateSearch
from fstphon.learning.search.search_context import SearchContext
from fstphon.learning.seeds.selection import SeedSelector
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.training import InductionStep, TrainingRecord
from fstphon.phonology.corpus import Corpus
from fstphon.shortest_distance.forward_backward import ForwardPass
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.symbol_table import SymbolTable

# Grammar files store these messages as `stopped`, so their wording must not change.
MAX_CONSTRAINTS_MESSAGE = "the grammar has reached the maximum of {} constraints"
TIER_STATE_LIMIT_MESSAGE = "the tiers would leave the machine no room for the residual"


class _Selection(NamedTuple):
    """The steps of one round, and the grammar's machine intersected with their constraints."""

    steps: list[InductionStep]
    machine: GrammarMachine

    @classmethod
    def from_steps(cls, steps: list[InductionStep], machine: GrammarMachine) -> "_Selection":
        """Intersect `machine` with the constraints of `steps`, or raise `LimitError`."""
        return cls(steps, machine.intersect_constraints([step.constraint for step in steps]))


class Inducer:
    """The state of induction on one corpus.

    `induce_constraints` may be called repeatedly with increasing limits. A round that does not reach the
    limit is the same under every larger limit, so each call continues from the last such round.
    """

    def __init__(
        self,
        corpus: Corpus,
        symbols: SymbolTable,
        training: TrainingRecord,
        method: Method,
        workers: WorkerPool,
        start: Sequence[WeightedConstraint],
        spaces: Sequence[CandidateSpace],
        max_nonlocal_states: float,
        count_full_violations: Callable[[Constraint], float],
    ) -> None:
        """Fit the initial grammar and prepare the search.

        Args:
            corpus: The training words, encoded as `symbols`.
            symbols: The alphabet of the grammar.
            training: The resolved settings and the discovered tiers.
            method: The strategy for selecting and removing constraints.
            workers: The threads for the search.
            start: The constraints of the initial grammar, which are never removed.
            spaces: The candidate constraints, with one space for each tier and domain.
            max_nonlocal_states: The limit on the states of the automaton for constraints on tiers.
            count_full_violations: Returns a constraint's violations in the corpus before it was simplified.
        """
        self._count_full_violations = count_full_violations
        self._method = method
        self._settings = training.settings
        self._max_nonlocal_states = max_nonlocal_states
        initial = fit_constraints(start, corpus, symbols, training, workers)
        self._initial_fit = initial

        def run_baseline_pass() -> ForwardPass:
            return self.baseline.model.run_forward_pass(self.baseline.fit_result.weights)

        self.ban_test = BanTest(corpus, symbols, run_baseline_pass)
        self._context = SearchContext(corpus, spaces, self._settings, method, workers, self.ban_test)
        self._seeds = method.build_seed_candidates(training, symbols, self._context) if spaces else []
        # This is the result of the last round that did not depend on the limit on constraints.
        self._resume_point = initial
        self._initial_background_weights = initial.fit_result.weights[: initial.model.background_weight_count]
        self._last_search_skipped_candidates = False
        warn_redundant_constraints(initial)

    @cached_property
    def baseline(self) -> FittedGrammar:
        """The background, fitted to the corpus with no constraints."""
        initial = self._initial_fit
        return fit_baseline(initial.grammar) if initial.grammar.entries else initial

    def induce_constraints(
        self, max_constraints: int, replay: Sequence[InductionStep] = ()
    ) -> Iterator[FittedGrammar]:
        """Add constraints until there are `max_constraints`, or no candidate qualifies.

        Args:
            max_constraints: The limit on the number of constraints.
            replay: Steps from `get_replayable_steps`, to repeat without searching. Repeating the refits
                reproduces the earlier run exactly, which starting from its saved weights would not.

        Yields:
            The grammar before each round, and finally the converged grammar with `stopped` set.
        """
        fitted = self._resume_point
        replay_rounds = _group_into_rounds(replay)
        stop_reason = MAX_CONSTRAINTS_MESSAGE.format(max_constraints)
        has_reached_limit = False

        while len(fitted.grammar.entries) < max_constraints:
            yield fitted
            capacity = max_constraints - len(fitted.grammar.entries)
            try:
                if replay_rounds:
                    selection = _Selection.from_steps(replay_rounds.pop(0)[:capacity], fitted.model.machine)
                else:
                    selection = self._select_steps(fitted, capacity)
            except LimitError as error:
                stop_reason = format_stored_error(error)
                break
            if not selection.steps:
                stop_reason = self._describe_stop_reason()
                break

            fitted = self._add_constraints(fitted, selection)
            if len(selection.steps) == capacity:
                # If this refit removes constraints, the rounds that replace them are specific to this limit.
                fitted = self._refit_to_convergence(fitted)
                has_reached_limit = True
                replay_rounds = []
            elif not has_reached_limit:
                self._resume_point = fitted

        if len(fitted.grammar.entries) < max_constraints:
            fitted = self._refit_to_convergence(fitted)
        yield fitted._replace(grammar=replace(fitted.grammar, stopped=stop_reason))

    def _describe_stop_reason(self) -> str:
        reason = self._method.describe_stop_reason(self._settings)
        if self._last_search_skipped_candidates:
            reason += ", except those too large for the machine"
        return reason

    # Selection

    def _select_steps(self, fitted: FittedGrammar, capacity: int) -> _Selection:
        """Select up to `capacity` steps for the next round. There are none if no candidate qualifies."""
        if selection := self._select_seed(fitted):
            return selection
        forward_pass = fitted.model.run_forward_pass(fitted.fit_result.weights)
        if selection := self._select_batch(fitted, forward_pass, capacity):
            return selection
        return self._select_single(fitted, forward_pass)

    def _select_seed(self, fitted: FittedGrammar) -> _Selection | None:
        """Select the best unused seed that qualifies, unless the main search has already begun."""
        grammar = fitted.grammar
        seed_constraints = {seed.constraint for seed in self._seeds}
        if not self._seeds or any(step.constraint not in seed_constraints for step in grammar.history):
            return None

        # Refitted segment weights could hide a ban. Once onsets are required, making every consonant costly
        # removes clusters too. So seeds are judged against the background as it was before any of them.
        weights = np.append(self._initial_background_weights, grammar.weights)
        selector = SeedSelector(self._context, grammar.symbols, fitted.model.run_forward_pass(weights))
        excluded_constraints = {*grammar.constraints, *(step.constraint for step in grammar.history)}
        while True:
            step = selector.select_step(
                [seed for seed in self._seeds if seed.constraint not in excluded_constraints]
            )
            if step is None:
                return None
            selection = _Selection.from_steps([step], fitted.model.machine)
            fits_machine = len(selection.machine.nonlocal_automaton) <= self._max_nonlocal_states
            if fits_machine and self._is_within_violation_limit(step):
                return selection
            excluded_constraints.add(step.constraint)

    def _select_batch(
        self, fitted: FittedGrammar, forward_pass: ForwardPass, capacity: int
    ) -> _Selection | None:
        """Select several constraints in one search, if the method allows it and they all fit the machine."""
        grammar = fitted.grammar
        batch_size = self._method.get_batch_size(self._settings, len(grammar.entries))
        if batch_size <= 1 or not grammar.history:
            return None

        search = CandidateSearch(self._context, grammar, forward_pass, use_length_bands=False)
        steps = self._method.select_batch(search, grammar.history, batch_size)
        if not steps or not all(map(self._is_within_violation_limit, steps)):
            return None
        try:
            # The entire batch must fit even if it is then truncated, so that the limit cannot affect a round.
            selection = _Selection.from_steps(steps, fitted.model.machine)
            if len(steps) > capacity:
                selection = _Selection.from_steps(steps[:capacity], fitted.model.machine)
        except LimitError:
            return None
        return selection

    def _select_single(self, fitted: FittedGrammar, forward_pass: ForwardPass) -> _Selection:
        """Select the best candidate that fits the machine, or raise `LimitError` if too many do not."""
        machine = fitted.model.machine
        max_nonlocal_states = max(self._max_nonlocal_states, len(machine.nonlocal_automaton))
        search = CandidateSearch(self._context, fitted.grammar, forward_pass)

        for _ in range(HYPERPARAMETERS.max_skipped_candidates):
            steps = self._select_within_violation_limit(search, fitted.grammar.history)
            self._last_search_skipped_candidates = search.has_oversized_candidates
            try:
                selection = _Selection.from_steps(steps, machine)
                if len(selection.machine.nonlocal_automaton) > max_nonlocal_states:
                    # Nearly every candidate on a tier would fail too, each after a search of its own.
                    search.is_default_tier_only = True
                    raise LimitError(TIER_STATE_LIMIT_MESSAGE)
                return selection
            except LimitError as error:
                # Storing the error itself would keep the search's tables alive through its traceback.
                limit_message = error.message
                constraint = steps[0].constraint
                search.skip_oversized_candidate(search.selected_keys[constraint], constraint)
        raise LimitError(limit_message)

    def _select_within_violation_limit(
        self, search: CandidateSearch, history: Sequence[InductionStep]
    ) -> list[InductionStep]:
        """Return the method's choice, passing over candidates with too many violations by rare segments."""
        while True:
            steps = self._method.select_constraint(search, history)
            if all(map(self._is_within_violation_limit, steps)):
                return steps
            search.excluded_keys.add(search.selected_keys[steps[0].constraint])

    def _is_within_violation_limit(self, step: InductionStep) -> bool:
        max_violations = self._method.get_max_violations(self._settings, step.expected)
        return max_violations == np.inf or self._count_full_violations(step.constraint) <= max_violations

    # Refitting

    def _add_constraints(self, fitted: FittedGrammar, selection: _Selection) -> FittedGrammar:
        """Append the selected constraints to the grammar and its history, and refit."""
        grammar = fitted.grammar
        steps, machine = selection
        search_ordinal = grammar.history[-1].search + 1 if grammar.history else 1
        new_steps = [replace(step, search=search_ordinal, removed=()) for step in steps]
        new_entries = [
            WeightedConstraint(step.constraint, step.weight, step.observed, gain=step.gain) for step in steps
        ]
        grammar = replace(
            grammar, entries=(*grammar.entries, *new_entries), history=(*grammar.history, *new_steps)
        )

        # Warm-start from the previous curvature, extended with an identity block for the new weights.
        old_weight_count = len(fitted.fit_result.weights)
        inverse_hessian = np.eye(old_weight_count + len(steps))
        inverse_hessian[:old_weight_count, :old_weight_count] = fitted.fit_result.inverse_hessian

        tolerance = self._method.get_refit_tolerance(self._settings, grammar, machine)
        if search_ordinal in HYPERPARAMETERS.background_refit_searches:
            word_count = grammar.length_counts.sum()
            background_tolerance = HYPERPARAMETERS.coarse_background_tolerance_per_word * word_count
            grammar = fit_ngram_background(grammar, machine, background_tolerance)
        return self._refit_and_prune(grammar, machine, inverse_hessian, tolerance)

    def _refit_to_convergence(self, fitted: FittedGrammar) -> FittedGrammar:
        """Refit every weight, including those of an n-gram background, to the final tolerance."""
        if not fitted.grammar.history:
            return fitted  # the initial fit has already converged
        machine = fitted.model.machine
        grammar = fit_ngram_background(fitted.grammar, machine)
        inverse_hessian = fitted.fit_result.inverse_hessian
        return self._refit_and_prune(grammar, machine, inverse_hessian, HYPERPARAMETERS.gradient_tolerance)

    def _refit_and_prune(
        self, grammar: Grammar, machine: GrammarMachine, inverse_hessian: np.ndarray, tolerance: float
    ) -> FittedGrammar:
        """Refit and remove redundant constraints until none is left, and record that in the history."""
        fitted = refit_grammar(grammar, machine, inverse_hessian, tolerance)
        removed_labels: list[str] = []
        while True:
            keep_mask = self._compute_keep_mask(fitted.grammar)
            if keep_mask.all():
                break
            removed_labels += [
                entry.constraint.label for entry in compress(fitted.grammar.entries, ~keep_mask)
            ]
            fitted = _remove_constraints(fitted, keep_mask, tolerance)

        history = _update_last_round(grammar.history, fitted.fit_result.counts.log_likelihood, removed_labels)
        return fitted._replace(grammar=replace(fitted.grammar, history=history))

    def _compute_keep_mask(self, grammar: Grammar) -> np.ndarray:
        """Return a mask that omits the learned entries with weight 0, or else at most one redundant entry."""
        # Only learned constraints have a gain.
        keep_mask = np.array([entry.gain is None or entry.weight > 0 for entry in grammar.entries], bool)
        if keep_mask.all():
            redundant_index = self._method.find_redundant_constraint(grammar)
            if redundant_index is not None:
                keep_mask[redundant_index] = False
        return keep_mask


def _remove_constraints(fitted: FittedGrammar, keep_mask: np.ndarray, tolerance: float) -> FittedGrammar:
    """Return the grammar of the entries for which `keep_mask` is true, refitted."""
    grammar = replace(fitted.grammar, entries=tuple(compress(fitted.grammar.entries, keep_mask)))
    machine = fitted.model.machine
    if machine.default_tier_mask[~keep_mask].all():
        # The states that only a removed local constraint needed cost less than rebuilding the machine.
        machine = machine.select_constraints(keep_mask)
    else:
        # The states of a nonlocal constraint multiply all the others, so build a new machine.
        machine = grammar.machine

    weight_mask = np.append(np.ones(fitted.model.background_weight_count, bool), keep_mask)
    inverse_hessian = restrict_inverse_hessian(fitted.fit_result.inverse_hessian, weight_mask)
    return refit_grammar(grammar, machine, inverse_hessian, tolerance)


def _update_last_round(
    history: Sequence[InductionStep], log_likelihood: float, removed_labels: Sequence[str]
) -> tuple[InductionStep, ...]:
    """Store `log_likelihood` in each step of the last round, and add `removed_labels` to the last step."""
    last_step = history[-1]
    steps = [
        replace(step, log_likelihood=log_likelihood) if step.search == last_step.search else step
        for step in history
    ]
    steps[-1] = replace(steps[-1], removed=(*last_step.removed, *removed_labels))
    return tuple(steps)


def get_replayable_steps(grammar: Grammar, max_constraints: int) -> list[InductionStep]:
    """Return the steps of `grammar.history` that a run with any higher limit would also take.

    These are the steps of the rounds before the first one that reached `max_constraints`, which is the limit
    that `grammar` was learned with.
    """
    replayable_steps: list[InductionStep] = []
    constraint_count = len(grammar.training.start)
    for steps in _group_into_rounds(grammar.history):
        if constraint_count + len(steps) >= max_constraints:
            break
        replayable_steps += steps
        constraint_count += len(steps) - len(steps[-1].removed)
    return replayable_steps


def _group_into_rounds(history: Sequence[InductionStep]) -> list[list[InductionStep]]:
    return [list(steps) for _, steps in groupby(history, lambda step: step.search)]
