"""The default method, `simple`, which learns bans and a few tendencies.

Each step selects the ban or tendency with the greatest selection score:

    selection score = gain × (1 - O/E) × complexity_discount ** complexity

Gain alone favors constraints that merge unrelated restrictions, or that add positions only to avoid an
exception. The discount penalizes each feature value, and 1 - O/E favors a constraint with few exceptions over
one that merely applies often. `learning.eligibility` says which candidates may be selected as each type.
Whatever is neither is left to the residual. Long bans, and then strong tendencies, are searched
only if nothing else qualifies.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fstphon.constraints.class_description import find_readable_description
from fstphon.constraints.constraint import BAN, TENDENCY, Constraint
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.methods.base import DefaultSettings, Method
from fstphon.learning.schemas.agreement import AgreementSchema
from fstphon.learning.schemas.base import Schema
from fstphon.learning.schemas.identity import IdentitySchema
from fstphon.learning.search.scan_scope import ScanScope
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.settings import Settings
from fstphon.model.training import InductionStep, TrainingRecord
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.symbol_table import SymbolTable

# `check` loads the default method but runs no search, so modules that import numba are imported only on use.
if TYPE_CHECKING:
    from fstphon.learning.candidates.batch import CandidateBatch
    from fstphon.learning.search.candidate_search import CandidateFilter, CandidateSearch
    from fstphon.learning.search.pruning_thresholds import PruningThresholds
    from fstphon.learning.search.search_context import SearchContext
    from fstphon.learning.seeds.selection import SeedCandidate

# The usual names of major class features, which take no feature variable.
MAJOR_CLASS_FEATURE_PATTERN = re.compile(
    "syl(l(abic)?)?|voc(alic)?|vowel|cons(onantal)?|son(orant)?|approx(imant)?", re.IGNORECASE
)
# The scan's limit on O/E is raised by this, so that it is positive even if no exception is allowed.
OE_RATIO_MARGIN = 1e-6


class SimpleMethod(Method):
    """Selection of bans and tendencies by discounted gain."""

    default_settings = DefaultSettings(background="segments", syllables=True, find_tiers=True, residual=True)
    discounts_families = True
    # It computes few exact gains, so tighter bounds would save less time than a table for each band costs.
    length_band_quantiles = ()
    # Sequences of three classes are so many that some are absent by accident in any dictionary.
    long_candidate_edge_complexity = HYPERPARAMETERS.long_candidate_edge_complexity

    def get_default_max_constraints(self, settings: Settings) -> int:
        return 100

    def get_default_max_features(self, position_count: int) -> int:
        if position_count < HYPERPARAMETERS.long_candidate_position_count:
            return HYPERPARAMETERS.max_features_short_candidate
        return HYPERPARAMETERS.max_features_long_candidate

    def allows_schema(self, schema: Schema, settings: Settings) -> bool:
        if isinstance(schema, AgreementSchema):
            # A feature variable may express only agreement between adjacent positions.
            is_adjacent_agreement = schema.slot_names == "ab" and schema.sign == "-"
            return is_adjacent_agreement and not MAJOR_CLASS_FEATURE_PATTERN.fullmatch(schema.feature)
        if isinstance(schema, IdentitySchema) and schema.slot_names == "aba":
            # Its automaton must store two segments. With syllables, the residual covers this pattern instead.
            return not settings.syllables
        return True

    def defers_schema(self, schema: Schema, settings: Settings) -> bool:
        # A candidate of three positions often merges the effects of shorter ones, which are searched first.
        # But in a list of roots, the position of an identical pair is itself a main generalization.
        if settings.syllables:
            return len(schema.slot_names) > 2
        return schema.is_long_sequence

    def select_features(self, symbols: SymbolTable) -> tuple[str, ...]:
        # If only rare segments are +F, then -F marks just the few that contrast with them, which is not a
        # natural class.
        return tuple(feature for feature in symbols.features if symbols.feature_value_masks["+" + feature])

    def build_seed_candidates(
        self, training: TrainingRecord, symbols: SymbolTable, context: SearchContext
    ) -> list[SeedCandidate]:
        from fstphon.learning.seeds.candidates import list_prosodic_seeds, list_tier_seeds

        return [*list_prosodic_seeds(symbols, context), *list_tier_seeds(training, symbols, context)]

    def select_constraint(
        self, search: CandidateSearch, history: Sequence[InductionStep]
    ) -> list[InductionStep]:
        from fstphon.learning.gain.exact_gain import TIE_TOLERANCE

        # Evaluate this cached property now, so that worker threads do not race to compute it.
        _ = search.context.baseline_ngrams
        searched_steps = list(filter(_is_searched, history))
        step_by_constraint = {step.constraint: step for step in history}
        current_steps = [step_by_constraint[entry.constraint] for entry in search.learned_entries]
        min_score = _compute_min_score(search)
        exception_count = sum(step.observed for step in current_steps if step.type == BAN)
        tendency_count = sum(step.type == TENDENCY for step in current_steps)
        allows_tendency = tendency_count < HYPERPARAMETERS.max_tendencies
        select_ban = partial(_select_ban, search, searched_steps, min_score, exception_count)

        steps = select_ban(is_deferred=False)
        if allows_tendency:
            # A tendency's score must exceed that of the best ban, which is preferred in a tie.
            min_tendency_score = steps[0].score * (1 + TIE_TOLERANCE) if steps else min_score
            steps = _select_tendency(search, searched_steps, min_tendency_score) or steps
        if not steps:
            steps = select_ban(is_deferred=True)
        if allows_tendency and not steps:
            # These come last, since each would otherwise hide the bans that it covers.
            steps = _select_strong_tendency(search, min_score)
        return [_use_readable_classes(step, search) for step in steps]

    def describe_stop_reason(self, settings: Settings) -> str:
        from fstphon.learning.search.stopping import describe_gain_threshold

        if settings.min_gain is None:
            return "no other ban or tendency is general enough"
        return describe_gain_threshold(settings.min_gain)

    def get_refit_tolerance(self, settings: Settings, grammar: Grammar, machine: GrammarMachine) -> float:
        arc_count = len(machine.default_tier_state) * len(machine.symbols)
        if arc_count > HYPERPARAMETERS.large_automaton_arc_count:
            return HYPERPARAMETERS.coarse_gradient_tolerance
        return HYPERPARAMETERS.gradient_tolerance

    def find_redundant_constraint(self, grammar: Grammar) -> int | None:
        """Return the index of the constraint whose score later ones have reduced most, if it is too low."""
        searched_steps = list(filter(_is_searched, grammar.history))
        if not searched_steps:
            return None
        earlier_steps = {step.constraint: step for step in grammar.history[:-1]}
        # A constraint is removed at most once, so that learning terminates.
        removed_labels = {label for step in grammar.history for label in step.removed}
        lowest_searched_score = min(step.score for step in searched_steps)
        lowest_score = min(step.score for step in grammar.history)

        redundant_scores = {}
        for i, entry in enumerate(grammar.entries):
            step = earlier_steps.get(entry.constraint)
            if not step or entry.constraint.label in removed_labels:
                continue
            # A removed seed cannot return, so the high scores of the first searches must not displace it.
            rival_score = lowest_searched_score if _is_searched(step) else lowest_score
            min_score = HYPERPARAMETERS.pruning_score_ratio * rival_score
            score = _estimate_current_score(entry, step, grammar.sigma2)
            if score < min_score:
                redundant_scores[i] = score
        return min(redundant_scores, key=lambda i: redundant_scores[i], default=None)


METHOD = SimpleMethod()


def _compute_min_score(search: CandidateSearch) -> float:
    """Return the selection score below which learning stops, or 0 if the user has set a minimum gain.

    The test against chance assumes that the grammar is right about everything else. Since it leaves mere
    frequencies to the residual, many accidental gaps would pass that test, and more so in a larger corpus.
    """
    if search.settings.min_gain is not None:
        return 0.0
    corpus = search.context.corpus
    size_ratio = corpus.token_overdispersion * search.word_count / HYPERPARAMETERS.unit_score_word_count
    return corpus.mean_family_size * math.sqrt(size_ratio)


def _select_tendency(
    search: CandidateSearch, history: Sequence[InductionStep], min_score: float
) -> list[InductionStep]:
    """Return the step for the best candidate that relates like things. It may turn out to be a ban."""
    from fstphon.learning import eligibility

    scope = ScanScope(length=2, is_for_comparisons=True)
    steps = _select_best_pair(
        search, history, min_score, scope, partial(eligibility.relates_like_things, search)
    )
    return [
        replace(step, type=search.context.classify_constraint(step.constraint, step.observed))
        for step in steps
    ]


def _select_strong_tendency(search: CandidateSearch, min_score: float) -> list[InductionStep]:
    """Return the step for the best pair that has the O/E of a ban, but too many exceptions to be one."""
    from fstphon.learning import eligibility

    def compute_eligible_mask(candidates: CandidateBatch) -> np.ndarray:
        is_rare = eligibility.is_as_rare_as_a_ban(search, candidates)
        return is_rare & ~eligibility.has_vacuous_padding(candidates)

    def drop_bans(candidates: CandidateBatch) -> CandidateBatch:
        is_ban = candidates.observed <= search.context.ban_test.max_observed
        is_ban[is_ban] = eligibility.has_no_attested_case(search, candidates[is_ban])
        return candidates[~is_ban]

    # The history has no scores of strong tendencies, and would suggest far too low a first threshold.
    steps = _select_best_pair(search, (), min_score, ScanScope(length=2), compute_eligible_mask, drop_bans)
    return [replace(step, type=TENDENCY) for step in steps]


def _select_best_pair(
    search: CandidateSearch,
    history: Sequence[InductionStep],
    min_score: float,
    scope: ScanScope,
    compute_eligible_mask: Callable[[CandidateBatch], np.ndarray],
    select_eligible: CandidateFilter | None = None,
) -> list[InductionStep]:
    """Return the step for the best eligible candidate of two positions, within a tendency's limit on O/E."""
    from fstphon.learning import eligibility
    from fstphon.learning.search.gain_selection import select_best_step

    def compute_discounts(candidates: CandidateBatch) -> np.ndarray:
        is_eligible = compute_eligible_mask(candidates)
        oe_ratios = np.ones(len(candidates))
        oe_ratios[is_eligible] = eligibility.compute_worst_oe_ratios(search, candidates[is_eligible])
        return _compute_discounts(candidates, oe_ratios) * (oe_ratios < HYPERPARAMETERS.max_oe_ratio)

    search.min_gains = search.context.min_gains
    build_thresholds = partial(_build_thresholds, search, max_oe_ratio=HYPERPARAMETERS.max_oe_ratio)
    return select_best_step(
        search,
        history,
        build_thresholds,
        compute_discounts,
        min_score=min_score,
        scope=scope,
        select_eligible=select_eligible,
    )


def _select_ban(
    search: CandidateSearch,
    history: Sequence[InductionStep],
    min_score: float,
    exception_count: float,
    *,
    is_deferred: bool,
) -> list[InductionStep]:
    """Return the step for the best ban, given that the grammar's bans have `exception_count` violations.

    Every exception is a real word that is judged ill formed. So the limit on O/E falls toward 0 as the bans
    use up their allowance of exceptions.
    """
    from fstphon.learning import eligibility
    from fstphon.learning.search.gain_selection import select_best_step
    from fstphon.learning.search.stopping import convert_to_ban_gains

    if search.settings.min_gain is None:
        search.min_gains = convert_to_ban_gains(search.context.min_gains, search.settings.sigma2)
    ban_test = search.context.ban_test
    allowance = HYPERPARAMETERS.total_exception_rate * search.word_count
    max_oe_ratio = HYPERPARAMETERS.max_ban_oe_ratio * max(0.0, 1 - exception_count / allowance)

    def compute_discounts(candidates: CandidateBatch) -> np.ndarray:
        oe_ratios = eligibility.compute_worst_oe_ratios(search, candidates)
        is_eligible = (oe_ratios <= max_oe_ratio) & (candidates.observed <= ban_test.max_observed)
        is_eligible &= ~eligibility.has_vacuous_padding(candidates)
        return _compute_discounts(candidates, oe_ratios) * is_eligible

    def build_thresholds(score: float) -> PruningThresholds:
        thresholds = _build_thresholds(search, score, max_oe_ratio + OE_RATIO_MARGIN)
        return thresholds._replace(max_observed=min(thresholds.max_observed, ban_test.max_observed))

    def select_eligible(candidates: CandidateBatch) -> CandidateBatch:
        candidates = candidates[eligibility.exceeds_its_parts(search, candidates)]
        candidates = candidates[eligibility.exceeds_chance_among_affixes(search, candidates)]
        return candidates[eligibility.has_no_attested_case(search, candidates)]

    steps = select_best_step(
        search,
        history,
        build_thresholds,
        compute_discounts,
        min_score=min_score,
        scope=ScanScope(is_deferred=is_deferred, is_for_bans=True),
        select_eligible=select_eligible,
    )
    return [replace(step, type=BAN) for step in steps]


def _get_discount_base() -> float:
    """Return the discount for one unit of complexity, which is half a feature value."""
    return HYPERPARAMETERS.complexity_discount**0.5


def _compute_discounts(candidates: CandidateBatch, oe_ratios: np.ndarray) -> np.ndarray:
    return (1 - oe_ratios) * _get_discount_base() ** candidates.complexities


def _build_thresholds(search: CandidateSearch, min_score: float, max_oe_ratio: float) -> PruningThresholds:
    thresholds = search.build_thresholds(min_score, _get_discount_base())
    complexities = np.arange(len(thresholds.min_gains))
    min_scores = search.subtract_rounding_margin(min_score / _get_discount_base() ** complexities)
    return thresholds._replace(min_scores=min_scores, max_oe_ratio=max_oe_ratio)


def _is_searched(step: InductionStep) -> bool:
    # A seed's score equals its gain, whereas the search always applies a discount.
    return step.score < step.gain


def _estimate_current_score(entry: WeightedConstraint, step: InductionStep, sigma2: float) -> float:
    """Estimate the score that `entry` would have as a candidate now, with a Poisson model of its count.

    Without the constraint, its expected count would be E exp(w), and its O/E would be about exp(-w). `step`
    is the step that added it, which supplies the discount.
    """
    weight = entry.weight
    observed = entry.observed or 0.0
    expected = entry.expected or 0.0
    gain = expected * np.expm1(weight) - weight * observed - weight**2 / (2 * sigma2)
    return gain * -np.expm1(-weight) * step.score / step.gain


def _use_readable_classes(step: InductionStep, search: CandidateSearch) -> InductionStep:
    """Return `step` with an equivalent constraint whose classes have their most readable descriptions."""
    original = step.constraint
    pattern = [
        find_readable_description(element, search.symbols, original.tier, search.context.rare_mask)
        for element in original.pattern
    ]
    readable = Constraint.from_pattern(pattern, original.tier, original.domain)
    search.selected_keys[readable] = search.selected_keys[original]
    return replace(step, constraint=readable)
