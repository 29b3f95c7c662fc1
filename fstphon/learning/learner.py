"""The complete learning pipeline: preprocessing, tier discovery, induction and the residual.

Create a `Learner`, call `prepare_search` once, and then iterate over `learn_grammars`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from fstphon.compiled.worker_pool import WorkerPool
from fstphon.constraints.constraint import Constraint, Tier
from fstphon.core import limits
from fstphon.core.errors import log
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.space import CandidateSpace, build_candidate_spaces
from fstphon.learning.corpus_statistics import (
    add_baseline_and_types,
    cache_log_z,
    count_observed_violations,
    fit_baseline,
)
from fstphon.learning.fitting.grammar_fitting import (
    FittedGrammar,
    correct_flat_direction,
    fit_all_weights,
    refit_grammar,
)
from fstphon.learning.inducer import Inducer
from fstphon.learning.methods import load_method
from fstphon.learning.preprocessing import build_symbol_table, drop_long_words, map_rare_segments
from fstphon.learning.residual import fit_residual
from fstphon.learning.score_quantiles import cache_score_quantiles
from fstphon.learning.tiers.discovery import build_vowel_and_stress_tiers, find_tiers
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.settings import Settings
from fstphon.model.training import DiscoveredTier, InductionStep, TrainingRecord, serialize_hyperparameters
from fstphon.model.weight_tables import UnigramWeights, WeightTable
from fstphon.phonology.corpus import Corpus
from fstphon.phonology.syllables import SyllableRule
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.syllabifier import encode_symbols
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_counter import ViolationCounter


class Learner:
    """One run of learning on one corpus.

    For speed, constraints are induced on a *search corpus*, which omits the few longest words and replaces
    each rare segment with its backoff segment. They are then refitted to the full corpus, in which every
    segment has its own features.

    Attributes:
        corpus: The full corpus.
        method: The method that `settings.method` names.
        symbols: The alphabet of the learned grammars.
        training: The record to store in those grammars, with the method's defaults filled in.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        workers: WorkerPool,
        start: Sequence[WeightedConstraint] = (),
        syllable_rule: SyllableRule | None = None,
    ) -> None:
        """Resolve the settings and build the search corpus.

        Args:
            corpus: The training words, as segments.
            settings: The user's settings.
            workers: The threads for the search.
            start: The constraints of the initial grammar.
            syllable_rule: The onsets and diphthongs to use, instead of inferring them from the corpus.
        """
        self.corpus = corpus
        self._workers = workers
        self._start = start
        self.method = load_method(settings.method)
        start_constraints = [entry.constraint for entry in start]
        self.symbols = build_symbol_table(corpus, settings, start_constraints, syllable_rule)

        settings = self.method.resolve_settings(settings)
        settings = replace(settings, syllables=bool(self.symbols.syllable_rule), counts=corpus.count_mode)
        start_labels = tuple(_format_label_with_prior(entry) for entry in start)
        self.training = TrainingRecord(
            "learn", settings, corpus.digest, start_labels, hyperparameters=serialize_hyperparameters()
        )

        self._search_corpus = map_rare_segments(drop_long_words(corpus, settings), self.symbols)
        self._search_symbols = SymbolTable.from_chart(
            self._search_corpus.chart, self.symbols.syllable_rule, self.symbols.has_morphemes
        )
        # `_search_corpus` itself is kept, because tier finding reuses its cached families.
        discounted_corpus = self._search_corpus
        if self.method.discounts_families:
            discounted_corpus = self._search_corpus.discount_families_and_affixes()
        self._encoded_search_corpus = encode_symbols(discounted_corpus, self._search_symbols)

    def prepare_search(self, found_tiers: tuple[DiscoveredTier, ...] | None = None) -> None:
        """Choose the tiers, enumerate the candidates and fit the initial grammar.

        Args:
            found_tiers: The tiers that an earlier run discovered, or None to run tier discovery if enabled.
        """
        settings = self.training.settings
        tiers: list[Tier] = []
        if settings.find_tiers:
            tiers = build_vowel_and_stress_tiers(self._search_corpus, settings)
            if found_tiers is None:
                log.debug("Looking for tiers")
                found_tiers = find_tiers(
                    self._search_corpus, self.corpus.chart, [*settings.tiers, *tiers], settings, self._workers
                )
        self.training = replace(self.training, found_tiers=found_tiers or ())
        tiers += [discovered_tier.tier for discovered_tier in self.training.found_tiers]

        log.debug("Enumerating candidates")
        spaces: Sequence[CandidateSpace] = []
        if settings.max_constraints != 0:
            spaces = build_candidate_spaces(self._search_symbols, settings, self.method, tiers)
        self._inducer = Inducer(
            self._encoded_search_corpus,
            self._search_symbols,
            self.training,
            self.method,
            self._workers,
            self._start,
            spaces,
            self._compute_max_nonlocal_states(),
            self._count_full_violations,
        )

    def learn_grammars(self, max_constraints: int, replay: Sequence[InductionStep] = ()) -> Iterator[Grammar]:
        """Yield a usable grammar after each round of induction, and finally the finished grammar.

        Only the finished grammar has `stopped` set. The arguments are those of `Inducer.induce_constraints`.
        """
        for search_fit in self._inducer.induce_constraints(max_constraints, replay):
            yield self._restore_rare_segments(replace(search_fit.grammar, stopped=""))
            log.debug("Searching")

        log.debug("Fitting the final weights")
        # The residual is fitted to the search corpus, so it need not wait for the refit.
        residual, final_fit = self._workers.run_pair(
            partial(self._fit_residual, search_fit), partial(self._fit_final_weights, search_fit)
        )
        grammar, machine = final_fit
        grammar = replace(grammar, residual=residual)

        log.debug("Summing over all words")
        yield cache_score_quantiles(cache_log_z(grammar, machine), self.corpus)

    def learn_constraint_list(self, max_constraints: int) -> Grammar:
        """Run induction only, and return a grammar with just the constraints and their search weights."""
        *_, search_fit = self._inducer.induce_constraints(max_constraints)
        return Grammar(self.symbols, search_fit.grammar.entries)

    @cached_property
    def encoded_corpus(self) -> Corpus:
        """The training words, encoded as `symbols`."""
        return encode_symbols(self.corpus, self.symbols)

    @cached_property
    def _segment_counts(self) -> np.ndarray:
        token_counts = self.corpus.counts.repeat(self.corpus.lengths)
        return np.bincount(self.corpus.symbols, token_counts, len(self.symbols.chart))

    def _count_full_violations(self, constraint: Constraint) -> float:
        return ViolationCounter([constraint], self.symbols).count_totals(self.encoded_corpus).item()

    def _compute_max_nonlocal_states(self) -> float:
        """Return how many states the tiers may use if the machine must also hold the residual's contexts."""
        if not self.training.settings.residual:
            return np.inf
        estimated_context_count = self.symbols.base_symbol_count * self._search_symbols.base_symbol_count
        return limits.MAX_PRODUCT_STATES / estimated_context_count / HYPERPARAMETERS.tier_state_safety_factor

    def _fit_residual(self, search_fit: FittedGrammar) -> WeightTable | None:
        if not self.training.settings.residual:
            return None
        return fit_residual(search_fit, self._encoded_search_corpus, self._workers)

    def _fit_final_weights(self, search_fit: FittedGrammar) -> tuple[Grammar, GrammarMachine]:
        """Return the grammar of the full corpus, with its counts by chance and its types, and its machine."""
        if self.symbols.backoff_segments or len(self._search_corpus) < len(self.corpus):
            full_fit = self._refit_on_full_corpus(search_fit)
            baseline = fit_baseline(full_fit.grammar)
        else:
            full_fit = search_fit
            baseline = self._inducer.baseline
        machine = full_fit.model.machine
        grammar = replace(full_fit.grammar, symbols=self.symbols)
        ban_test = self._inducer.ban_test
        return add_baseline_and_types(grammar, self.encoded_corpus, machine, ban_test, baseline), machine

    def _refit_on_full_corpus(self, search_fit: FittedGrammar) -> FittedGrammar:
        """Refit all weights on the full corpus, warm-started from `search_fit` where possible."""
        grammar = count_observed_violations(
            self._restore_rare_segments(search_fit.grammar), self.encoded_corpus
        )
        if grammar.background.large_tables:
            return fit_all_weights(grammar)

        # Both weight vectors start with any segment weights. The weights after those correspond one to one.
        segment_indices = []
        if grammar.background.kind != "none":
            segment_indices = self._get_segment_indices(self._search_symbols.chart.segments)
        weight_count = grammar.background.weight_count + len(grammar.entries)
        trailing_count = len(search_fit.fit_result.weights) - len(segment_indices)
        search_indices = [*segment_indices, *range(weight_count - trailing_count, weight_count)]
        inverse_hessian = np.eye(weight_count)
        inverse_hessian[np.ix_(search_indices, search_indices)] = search_fit.fit_result.inverse_hessian
        if grammar.background.kind != "none":
            inverse_hessian = correct_flat_direction(inverse_hessian, grammar.background.small_tables[0])

        # The search's machine can be reused only if the alphabet is the same.
        machine = None if self.symbols.backoff_segments else search_fit.model.machine
        return refit_grammar(grammar, machine, inverse_hessian)

    def _restore_rare_segments(self, grammar: Grammar) -> Grammar:
        """Convert a grammar over the search symbols to one over all the symbols.

        Each search segment stands for a group: itself and the rare segments that back off to it. The group's
        probability is divided among its members in proportion to their smoothed counts.
        """
        if not self.symbols.backoff_segments:
            return replace(grammar, symbols=self.symbols)

        segments = self.symbols.chart.segments
        backoff = dict(self.symbols.backoff_segments)
        search_index = self._search_corpus.chart.segment_index
        groups = np.array([search_index[backoff.get(segment, segment)] for segment in segments])
        counts = self._segment_counts
        smoothed_counts = counts + HYPERPARAMETERS.segment_pseudocount
        log_proportions = np.log(smoothed_counts / np.bincount(groups, smoothed_counts)[groups])

        tables = {table.name: table for table in grammar.background.weight_tables}
        background = Background.create_uniform(grammar.background.kind, self.symbols)
        for table in background.weight_tables:
            if not isinstance(table, UnigramWeights):
                continue
            # With a background of n-grams, the search grammar has no segment weights.
            group_weights = tables[table.name].weights[0, groups] if table.name in tables else 0.0
            weights = log_proportions + group_weights
            indices = self._get_segment_indices(table.segments)
            tables[table.name] = replace(
                table, weights=weights[None, indices], observed=counts[None, indices]
            )

        grammar = replace(grammar, symbols=self.symbols, background=background)
        return grammar.replace_weight_tables(list(tables.values()))

    def _get_segment_indices(self, segments: Sequence[str]) -> list[int]:
        return [self.symbols.chart.segment_index[segment] for segment in segments]


def _format_label_with_prior(entry: WeightedConstraint) -> str:
    label = f"{entry.constraint.label} ({entry.type})" if entry.type else entry.constraint.label
    if entry.mu or entry.sigma2:
        return f"{label} (mu {entry.mu}, sigma2 {entry.sigma2})"
    return label
