"""Fit the weights of a `MappingGrammar` to the data that it stores, and compute its Bayesian evidence.

The entry points are `MappingFitter.fit_grammar` and `MappingFitter.compute_evidence`.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fstphon.alternations.candidate_generator import CandidateGenerator
from fstphon.alternations.models import CombinedModel, MappingModel
from fstphon.analysis.evidence import MAX_START_WEIGHT, Evidence
from fstphon.constraints.kinds.faithfulness import FaithfulnessConstraint
from fstphon.core.errors import log
from fstphon.learning.fitting.grammar_fitting import build_prior, refit_grammar
from fstphon.learning.fitting.multistart import fit_multistart
from fstphon.learning.fitting.weight_fitting import (
    FitResult,
    LikelihoodModel,
    PartiallyFixedModel,
    fit_weights,
)
from fstphon.model.mapping_grammar import MappingGrammar

# Competing analyses, such as a substitution versus a deletion plus an insertion, can each be a local optimum.
# So fitting restarts once for each of these sets of faithfulness kinds. The kinds in the set start near 0,
# and the others near HIGH_START_WEIGHT.
LOW_START_WEIGHT_KINDS = (("Ident", "Uniformity"), ("Max", "Dep"), ("Ident", "Uniformity", "Max", "Dep"))
HIGH_START_WEIGHT = 5.0
# Weights that start equal can stay equal, on a saddle point between two optima. To break that symmetry, the
# start weights get offsets that are evenly spaced from 0 to this value.
MAX_START_OFFSET = 0.5


class MappingFitter:
    """The optimization problem for the weights of a `MappingGrammar`.

    The full weight vector has the background weights, which exist only in a joint fit of words and mappings,
    followed by the constraint weights. Its first `fixed_weight_count` items are not optimized.

    Attributes:
        grammar: The grammar, with its training data and initial weights.
        model: The likelihood, as a function of the free weights.
        prior: The prior on the free weights.
        fixed_weight_count: The number of fixed weights.
        background_weight_count: The number of background weights.
        observation_count: The total frequency of the mappings, and in a joint fit also of the words.
    """

    def __init__(self, grammar: MappingGrammar) -> None:
        self.grammar = grammar
        self.fixed_weight_count = grammar.fixed_weight_count
        self.background_weight_count = 0
        self.observation_count = sum(mapping.frequency for mapping in grammar.mappings)

        generator = CandidateGenerator(grammar.constraints, grammar.symbols)
        self._mapping_model = MappingModel.from_mappings(generator, grammar.mappings)
        self._full_model: LikelihoodModel = self._mapping_model
        self._word_model = None
        weights = np.nan_to_num(grammar.weights)

        if grammar.is_joint_fit:
            # The background starts from a fit to the words alone.
            zeroed_entries = tuple(replace(entry, weight=0.0) for entry in grammar.words.entries)
            word_fit = refit_grammar(replace(grammar.words, entries=zeroed_entries))
            self._word_model = word_fit.model
            background_count = word_fit.model.background_weight_count
            weights = np.append(word_fit.fit_result.weights[:background_count], weights)

            is_word_weight = np.append(np.ones(background_count, bool), grammar.markedness_mask)
            self._word_weight_indices = np.flatnonzero(is_word_weight)
            mapping_weight_indices = np.arange(background_count, len(weights))
            self._full_model = CombinedModel(
                [(self._word_model, self._word_weight_indices), (self._mapping_model, mapping_weight_indices)]
            )
            self.background_weight_count = background_count
            self.observation_count += sum(grammar.lengths.values())

        is_free = np.arange(len(weights)) >= self.fixed_weight_count
        weight_tables = () if self._word_model is None else self._word_model.free_tables
        self.prior = build_prior(grammar.entries, grammar.sigma2, weight_tables).select_weights(is_free)
        self.model = PartiallyFixedModel(self._full_model, weights, is_free)
        self._start_weights = np.minimum(weights[is_free], MAX_START_WEIGHT)

    def find_best_fit(self) -> FitResult:
        """Maximize the posterior, with restarts unless the log likelihood is known to be concave."""
        if self._mapping_model.is_concave(len(self.grammar.entries)):
            return fit_weights(self.model, self.prior, self._start_weights)
        return fit_multistart(self.model, self.prior, self._build_starts(), "mappings")

    def _build_starts(self) -> np.ndarray:
        """Return the distinct initial weights [start, free weight]. Only the faithfulness weights vary."""
        constraint_kinds = [
            constraint.kind if isinstance(constraint, FaithfulnessConstraint) else ""
            for constraint in self.grammar.constraints[self.fixed_weight_count :]
        ]
        kinds = np.array([""] * self.background_weight_count + constraint_kinds)
        offsets = np.linspace(0, MAX_START_OFFSET, len(kinds))

        starts = []
        for low_kinds in LOW_START_WEIGHT_KINDS:
            faithfulness_weights = offsets + np.where(np.isin(kinds, low_kinds), 0.0, HIGH_START_WEIGHT)
            starts.append(np.where(kinds == "", self._start_weights, faithfulness_weights))
        return np.unique(starts, axis=0)

    def fit_grammar(self) -> MappingGrammar:
        """Return the grammar with fitted weights, and with each constraint's observed and expected counts."""
        grammar = self.grammar
        weights = self.model.expand_weights(self.find_best_fit().weights)
        counts = self._full_model.compute_counts(weights)

        constraint_slice = slice(self.background_weight_count, None)
        constraint_weights = weights[constraint_slice]
        entries = tuple(
            replace(entry, weight=weight, observed=observed, expected=expected, expected_by_chance=None)
            for entry, weight, observed, expected in zip(
                grammar.entries,
                constraint_weights.tolist(),
                counts.observed[constraint_slice].tolist(),
                counts.expected[constraint_slice].tolist(),
            )
        )

        # The embedded grammar of words gets the same markedness weights, and any refitted background.
        word_grammar = grammar.words
        if self._word_model is not None:
            weight_tables = self._word_model.build_weight_tables(weights[self._word_weight_indices])
            word_grammar = word_grammar.replace_weight_tables(weight_tables)
        markedness_weights = constraint_weights[grammar.markedness_mask].tolist()
        markedness_entries = tuple(
            replace(entry, weight=weight) for entry, weight in zip(word_grammar.entries, markedness_weights)
        )
        return replace(grammar, entries=entries, words=replace(word_grammar, entries=markedness_entries))

    def compute_evidence(self, multistart: bool = False) -> Evidence:
        """Refit the weights, and return the evidence at that optimum.

        Args:
            multistart: Whether to search for the best optimum, which is necessary if the grammar's weights
                were fitted to other data. Otherwise the optimum nearest to those weights is used.
        """
        fit = self.find_best_fit() if multistart else fit_weights(self.model, self.prior, self._start_weights)
        return HiddenStructureEvidence(
            self.model, self.prior, fit, self.observation_count, self.background_weight_count
        )


class HiddenStructureEvidence(Evidence):
    """The evidence for a model whose log likelihood need not be concave."""

    @cached_property
    def hessian(self) -> np.ndarray:
        """The Hessian of the negative log posterior, made positive definite if necessary.

        It can be indefinite at an optimum where a weight is at its lower bound of zero. The negative
        eigenvalues of the likelihood's term are then set to zero.
        """
        covariance = self.model.compute_covariance(self.fit.weights)
        prior_precision = np.diag(1 / self.prior.sigma2)
        hessian = covariance + prior_precision
        if np.linalg.eigvalsh(hessian)[0] > 0:
            return hessian

        log.warning(
            "The likelihood curves upwards in some direction here. "
            "Standard errors and laplace take it to be flat in that direction, so they are rough."
        )
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        return (eigenvectors * np.maximum(eigenvalues, 0)) @ eigenvectors.T + prior_precision
