"""Fit theories of OCP-Place to consonant pairs or whole roots (Wilson & Obdeyn 2009, section 4).

`extract_consonant_pairs` and `select_consonant_only_words` prepare the data. `OcpStudy.fit_theory` then
returns a `FittedTheory` for each treatment of the margins, which are the weights of the individual consonants
in each position. They are either fitted (equation 15) or fixed at the log relative frequencies (equation 16).
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from fstphon.analysis.evidence import Evidence
from fstphon.analysis.ocp.pair_model import PairModel
from fstphon.analysis.ocp.theories import Theory
from fstphon.analysis.pairs import build_pair_table
from fstphon.constraints import Constraint, Tier, parse_constraint
from fstphon.constraints.kinds import ocp_place
from fstphon.constraints.kinds.ocp_place import OcpTerm
from fstphon.core import limits
from fstphon.core.errors import ConvergenceError, UnderflowError, require
from fstphon.core.table import Table
from fstphon.description.illustration import illustrate_grammar
from fstphon.experiments import statistics
from fstphon.learning.corpus_statistics import add_baseline_and_types, count_observed_violations
from fstphon.learning.fitting.grammar_fitting import build_prior
from fstphon.learning.fitting.multistart import fit_multistart
from fstphon.learning.fitting.weight_fitting import GaussianPrior, LikelihoodModel, ModelCounts, fit_weights
from fstphon.learning.fitting.word_model import WordModel
from fstphon.learning.score_quantiles import cache_score_quantiles
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.settings import Settings
from fstphon.model.training import TrainingRecord
from fstphon.model.weight_tables import UnigramWeights, WeightTable
from fstphon.phonology import Corpus
from fstphon.phonology.pattern import PatternGroup
from fstphon.shortest_distance.equivalence import is_violable
from fstphon.shortest_distance.expected_ngrams import compute_expected_bigrams
from fstphon.wfst.symbol_table import SymbolTable

MARGIN_MODES = ("fitted", "fixed")
# The fixed penalty of a consonant in a position where it never occurs. exp(-1000) underflows to exactly zero.
UNATTESTED_PENALTY = 1000.0
# The number of leading positions of a root that have their own margins. Later positions share one set.
POSITION_SPECIFIC_MARGIN_COUNT = 4
# Fitted margins start no lower than this, because the gradient vanishes at very low weights.
MIN_START_WEIGHT = -10.0
# A nonlinear theory may have several local maxima, so it is fitted from this many random starting points.
RANDOM_START_COUNT = 16
# Starting points are drawn from exponential distributions whose means are spaced geometrically in this range.
START_MEAN_RANGE = (0.1, 5)
# The optima that different starting points lead to are compared at this gradient tolerance.
START_GRADIENT_TOLERANCE = 1e-4
# Symmetries make many predicted counts equal up to this relative tolerance, which is the optimizer's.
PREDICTION_TIE_TOLERANCE = 1e-9
# The imaginary step of complex-step differentiation, and its reciprocal.
COMPLEX_STEP = 1e-30j
COMPLEX_STEP_SCALE = 1e30

# The mean and variance of the Gaussian prior of each named parameter.
ParameterPriors = Mapping[str, tuple[float, float]]


def extract_consonant_pairs(
    corpus: Corpus, consonant_mask: int, first_only: bool, across_vowels: bool
) -> Corpus:
    """Return each pair of segments that are adjacent on a tier as a word of length two.

    Args:
        corpus: The words. Each pair inherits its word's count.
        consonant_mask: The bit mask of the tier's segments.
        first_only: Whether to use only the first eligible pair of each word.
        across_vowels: Whether to use only pairs that are separated by a segment outside the tier.
    """
    is_consonant = corpus.chart.unpack_masks([consonant_mask])[0]
    consonant_offsets = np.flatnonzero(is_consonant[corpus.symbols])
    word_indices = corpus.word_indices[consonant_offsets]

    min_distance = 2 if across_vowels else 1
    in_same_word = word_indices[:-1] == word_indices[1:]
    pair_starts = np.flatnonzero(in_same_word & (np.diff(consonant_offsets) >= min_distance))
    if first_only:
        _, first_pair_indices = np.unique(word_indices[pair_starts], return_index=True)
        pair_starts = pair_starts[first_pair_indices]

    pair_offsets = np.column_stack([consonant_offsets[pair_starts], consonant_offsets[pair_starts + 1]])
    pairs = Corpus.from_matrix(corpus.chart, corpus.symbols[pair_offsets])
    return replace(pairs, counts=corpus.counts[word_indices[pair_starts]])


def select_consonant_only_words(words: Corpus, consonant_mask: int) -> Corpus:
    """Return the nonempty words that have only segments of `consonant_mask`, over a chart of those."""
    keep_mask = (words.project_tier(consonant_mask).lengths == words.lengths) & (words.lengths > 0)
    words = words.select_words(np.flatnonzero(keep_mask))
    require((words.lengths > 1).any(), "the corpus has no pair of consonants")
    consonant_chart = words.chart.select_segments(words.chart.decode_mask(consonant_mask))
    return words.convert_to_chart(consonant_chart).merge_duplicates()


@dataclass(frozen=True, eq=False)
class FittedTheory:
    """One theory, fitted under one treatment of the margins.

    Attributes:
        study: The data that it was fitted to.
        model: The word model over the theory's constraints and any fitted margins.
        weights: The weights of `model` at the optimum.
        parameters: The theory's parameters, in the order of `evidence.weights`.
        evidence: The evidence at the optimum.
    """

    study: "OcpStudy"
    model: WordModel
    weights: np.ndarray
    parameters: list[WeightedConstraint]
    evidence: Evidence

    @cached_property
    def predicted_pair_counts(self) -> np.ndarray:
        """The expected count of each adjacent pair, [first consonant, second consonant]."""
        forward_pass = self.model.run_forward_pass(self.weights)
        bigrams = compute_expected_bigrams(
            forward_pass, self.study.symbols, self.study.chart.all_segments_mask
        )
        return bigrams[:-1, :-1]  # The last row and column are the word boundary.

    def compute_summary(self) -> dict[str, Any]:
        """Return a row of the `theories` table: the evidence and the correlations with observed counts."""
        summary = self.evidence.compute_summary()
        information_criteria = {name: summary.pop(name) for name in ("aic", "bic")}

        observed = self.study.pair_counts
        predicted = statistics.merge_near_ties(self.predicted_pair_counts.ravel(), PREDICTION_TIE_TOLERANCE)
        predicted = predicted.reshape(observed.shape)
        pair_mask_by_suffix = {"": np.ones(observed.shape, bool), "_homorganic": self.study.homorganic_mask}
        for suffix, pair_mask in pair_mask_by_suffix.items():
            correlations = statistics.compute_correlations(predicted[pair_mask], observed[pair_mask])
            pearson, spearman, kendall = correlations.tolist()
            summary[f"pearson{suffix}"] = pearson
            summary[f"kendall{suffix}"] = kendall
            summary[f"spearman{suffix}"] = spearman

        # `Evidence` assumes that half of each prior lies above zero. Correct this for a nonzero mean.
        prior = self.evidence.prior
        log_mass_ratio = (np.log(2) + stats.norm.logcdf(prior.mu / np.sqrt(prior.sigma2))).sum()
        half_normal_evidence = self.evidence.compute_laplace_half_normal() - log_mass_ratio
        return summary | information_criteria | {"laplace_half_normal": half_normal_evidence}

    def build_weight_rows(self) -> list[dict[str, Any]]:
        """Return a row for each parameter, with its estimate and standard error."""
        weights = self.evidence.weights.tolist()
        standard_errors = self.evidence.standard_errors.tolist()
        return [
            {"constraint": parameter.constraint.text, "weight": weight, "standard_error": standard_error}
            for parameter, weight, standard_error in zip(self.parameters, weights, standard_errors)
        ]

    def build_pair_table(self) -> Table:
        """Build the pair table, with the central 95% interval of each count's predicted binomial."""
        counts = np.array([self.study.pair_counts, self.predicted_pair_counts])
        table = build_pair_table(self.study.chart.segments, counts)
        total = self.study.pair_counts.sum()
        low, high = stats.binom.interval(
            statistics.CONFIDENCE_LEVEL, round(total), table["predicted"] / total
        )
        table.columns |= {"low": low, "high": high, "chance": table["expected"]}
        return table

    def to_grammar(self) -> Grammar:
        """Return the fit as an ordinary grammar over the consonants."""
        expected_counts = self.model.compute_counts(self.weights).expected
        grammar = self.model.build_grammar(self.weights, expected_counts)
        grammar = illustrate_grammar(add_baseline_and_types(grammar, self.study.corpus), self.study.corpus)
        return cache_score_quantiles(grammar, self.study.corpus)


@dataclass(frozen=True, eq=False)
class ReparameterizedModel:
    """A `LikelihoodModel` over a theory's parameters, which determine the weights of a word model.

    The leading parameters are weights themselves. For a nonlinear theory, the trailing parameters are those
    of its penalty function, for adjacent pairs and then for any nonadjacent pairs.

    Attributes:
        model: The word model. Its trailing constraints are the pair classes of a nonlinear theory.
        theory: The theory.
        measure_values: For each distance, an array [pair class, measure]. Empty for a linear theory.
    """

    model: LikelihoodModel
    theory: Theory
    measure_values: list[np.ndarray]

    def compute_weights_and_jacobian(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the word model's weights and their derivatives [parameter, weight].

        The penalty function is differentiated by the complex-step method, f'(x) = Im f(x + ih) / h.
        """
        if not self.theory.penalty_function:
            return parameters.copy(), np.eye(len(parameters))

        distance_count = len(self.measure_values)
        nonlinear_count = distance_count * len(self.theory.parameter_names)
        linear_count = len(parameters) - nonlinear_count
        # Column j perturbs nonlinear parameter j.
        perturbed = parameters[linear_count:, None] + COMPLEX_STEP * np.eye(nonlinear_count)
        parameters_by_distance = perturbed.reshape(distance_count, -1, nonlinear_count)
        penalties = np.concatenate(
            list(map(self.theory.penalty_function, self.measure_values, parameters_by_distance))
        )

        weights = np.concatenate([parameters[:linear_count], penalties[:, 0].real])
        jacobian = np.eye(len(parameters), len(weights))
        jacobian[linear_count:, linear_count:] = penalties.imag.T * COMPLEX_STEP_SCALE
        return weights, jacobian

    def compute_counts(self, weights: np.ndarray) -> ModelCounts:
        """Return the word model's counts, mapped by the chain rule onto the parameters `weights`."""
        model_weights, jacobian = self.compute_weights_and_jacobian(weights)
        counts = self.model.compute_counts(model_weights)
        return counts._replace(observed=jacobian @ counts.observed, expected=jacobian @ counts.expected)

    def compute_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Return the Fisher information, which unlike the Hessian is stable at a kink in the penalty."""
        model_weights, jacobian = self.compute_weights_and_jacobian(weights)
        return jacobian @ self.model.compute_covariance(model_weights) @ jacobian.T


@dataclass
class _TheoryConstraints:
    """The constraints and parameters that express a theory over one chart.

    Attributes:
        linear: The constraints whose weights are parameters.
        pair_classes: The constraints whose weights a nonlinear theory's penalty function determines.
        nonlinear_parameters: That function's parameters, as empty constraints that carry a name and a prior.
        measure_values: For each distance, the measures of its pair classes, [pair class, measure].
    """

    linear: list[WeightedConstraint] = field(default_factory=list)
    pair_classes: list[WeightedConstraint] = field(default_factory=list)
    nonlinear_parameters: list[WeightedConstraint] = field(default_factory=list)
    measure_values: list[np.ndarray] = field(default_factory=list)


class OcpStudy:
    """The data to which theories are fitted, and the statistics that all the fits share.

    Attributes:
        corpus: The consonant pairs or roots.
        chart: Their chart, which has only consonants.
        symbols: The symbol table of `chart`.
        pair_counts: [first consonant, second consonant] The observed counts of adjacent pairs.
        homorganic_mask: [first consonant, second consonant] The non-identical pairs that share a place.
    """

    def __init__(self, corpus: Corpus, places: Sequence[str], settings: Settings) -> None:
        self.corpus = corpus
        self.chart = corpus.chart
        self.symbols = SymbolTable.from_chart(self.chart)
        self.pair_counts = corpus.count_ngrams(self.chart.all_segments_mask, 2)[:-1, :-1]
        self.homorganic_mask = OcpTerm(tuple(places)).compute_violation_matrix(self.chart, Tier()) > 0
        self._training = TrainingRecord("ocp", settings, corpus.digest)
        self._word_lengths = np.flatnonzero(corpus.length_counts)
        self._fixed_margins = self._estimate_margins(settings.sigma2)

    def _estimate_margins(self, sigma2: float) -> UnigramWeights:
        """Return the log relative frequency of each consonant in each position."""
        position_count = min(self._word_lengths[-1], POSITION_SPECIFIC_MARGIN_COUNT + 1)
        zeros = np.zeros((position_count, len(self.chart)))
        margins = UnigramWeights("segments", zeros, zeros, sigma2, self.chart.segments)
        margins = margins.replace_observed_counts(self.corpus, self.symbols)
        with np.errstate(divide="ignore"):
            log_frequencies = np.log(margins.observed / margins.observed.sum(axis=1, keepdims=True))
        return replace(margins, weights=np.maximum(log_frequencies, -UNATTESTED_PENALTY))

    def fit_theory(self, theory: Theory, priors: ParameterPriors) -> dict[str, FittedTheory]:
        """Fit `theory` under each of `MARGIN_MODES`. A parameter not in `priors` has the default prior."""
        constraints = self._build_constraints(theory, priors)
        entries = (*constraints.linear, *constraints.pair_classes)
        background = Background("positions", (self._fixed_margins,))
        grammar = Grammar(self.symbols, entries, {}, self._training, background=background)
        grammar = count_observed_violations(grammar, self.corpus)

        start_weights = np.maximum(self._fixed_margins.weights, MIN_START_WEIGHT)
        start_margins = replace(self._fixed_margins, weights=start_weights)
        fixed_fit = _fit_parameters(self, theory, constraints, grammar, free_tables=[])
        free_fit = _fit_parameters(self, theory, constraints, grammar, [start_margins], fixed_fit)
        return {"fitted": free_fit, "fixed": fixed_fit}

    def _build_constraints(self, theory: Theory, priors: ParameterPriors) -> _TheoryConstraints:
        """Express `theory` as constraints, with a separate set for consonants one apart in whole roots."""
        constraints = _TheoryConstraints()
        has_nonadjacent_pairs = self._word_lengths[-1] > 2
        nonadjacent_values = (False, True) if has_nonadjacent_pairs else (False,)
        for nonadjacent in nonadjacent_values:
            measures = [
                [replace(term, nonadjacent=nonadjacent) for term in terms] for terms in theory.measures
            ]
            if theory.penalty_function:
                pair_classes, measure_values = self._build_pair_classes(measures, nonadjacent)
                constraints.pair_classes += [WeightedConstraint(pair_class) for pair_class in pair_classes]
                constraints.measure_values.append(measure_values)
                suffix = "; nonadjacent" if nonadjacent else ""
                for name in theory.parameter_names:
                    placeholder = Constraint(name + suffix, Tier(), ())
                    constraints.nonlinear_parameters.append(_attach_prior(placeholder, name, priors))
            else:
                for terms, name in zip(measures, theory.parameter_names):
                    constraint = ocp_place.build_ocp_constraint(terms, self.chart, Tier())
                    constraints.linear.append(_attach_prior(constraint, name, priors))

            # Identical consonants are exempt from OCP-Place, so every theory has a constraint for them.
            identity_constraint = parse_constraint("*[]_i[]α_i" if nonadjacent else "*[]_iα_i", self.chart)
            constraints.linear.append(WeightedConstraint(identity_constraint))

        constraints.linear = [
            entry
            for entry in constraints.linear
            if is_violable(entry.constraint, self.symbols, self._word_lengths)
        ]
        return constraints

    def _build_pair_classes(
        self, measures: list[list[OcpTerm]], nonadjacent: bool
    ) -> tuple[list[Constraint], np.ndarray]:
        """Group the pairs that have equal values of every measure, and so equal penalties.

        Returns:
            Constraints that each list pairs of one class, and their values [constraint, measure]. Pairs whose
            measures are all zero are omitted, and a class too long for one constraint gets several.
        """
        matrices = [ocp_place.sum_violation_matrices(terms, self.chart, Tier()) for terms in measures]
        pair_values = np.dstack(matrices)  # [first consonant, second consonant, measure]
        max_pattern_count = limits.MAX_CONSTRAINT_LENGTH // 3 - 1  # A pattern has up to three elements.

        values_by_constraint: dict[Constraint, np.ndarray] = {}
        for class_values in np.unique(pair_values[pair_values.any(axis=2)], axis=0):
            class_mask = (pair_values == class_values).all(axis=2)
            terms = ocp_place.iter_pair_terms(class_mask, self.chart, nonadjacent)
            patterns = tuple(term.pattern for term in terms)
            for start in range(0, len(patterns), max_pattern_count):
                alternatives = PatternGroup(patterns[start : start + max_pattern_count])
                values_by_constraint[Constraint.from_pattern([alternatives])] = class_values

        shape = (len(values_by_constraint), len(measures))
        return list(values_by_constraint), np.reshape(list(values_by_constraint.values()), shape)


def _attach_prior(constraint: Constraint, parameter_name: str, priors: ParameterPriors) -> WeightedConstraint:
    mu, sigma2 = priors.get(parameter_name, (0.0, None))
    return WeightedConstraint(constraint, mu=mu, sigma2=sigma2)


def _fit_parameters(
    study: OcpStudy,
    theory: Theory,
    constraints: _TheoryConstraints,
    grammar: Grammar,
    free_tables: list[WeightTable],
    fixed_fit: FittedTheory | None = None,
) -> FittedTheory:
    """Fit the theory's parameters together with the margins in `free_tables`, if there are any.

    With free margins, `fixed_fit` is the fit with fixed margins, whose optimum is one more starting point.
    """
    parameters = constraints.linear + constraints.nonlinear_parameters
    word_model = WordModel(grammar.replace_weight_tables(free_tables), grammar.machine, free_tables)
    has_only_pairs = list(grammar.lengths) == [2]
    likelihood = PairModel(word_model) if has_only_pairs else word_model
    model = ReparameterizedModel(likelihood, theory, constraints.measure_values)
    prior = build_prior(parameters, grammar.sigma2, free_tables)

    margin_count = word_model.background_weight_count
    margin_start = word_model.initial_weights[:margin_count]
    start_count = RANDOM_START_COUNT if theory.penalty_function else 1
    starts = [np.append(margin_start, start) for start in _draw_starts(start_count, len(parameters))]
    if fixed_fit is not None:
        starts.append(np.append(margin_start, fixed_fit.evidence.weights))
        starts = [_find_best_start(model, prior, starts)]
    fit = fit_multistart(model, prior, starts)

    evidence = Evidence(model, prior, fit, float(word_model.length_counts.sum()), margin_count)
    weights, _ = model.compute_weights_and_jacobian(fit.weights)
    return FittedTheory(study, word_model, weights, parameters, evidence)


def _find_best_start(model: LikelihoodModel, prior: GaussianPrior, starts: list[np.ndarray]) -> np.ndarray:
    """Return the best of the optima that `fit_weights` reaches from `starts`, or else the last start.

    The curvatures of the margins differ as much as the consonants' counts. `fit_weights` scales each weight
    accordingly, and so needs a fraction of the iterations that `fit_multistart` would spend on each start.
    """
    best_weights = starts[-1]
    best_loss = np.inf
    for start in starts:
        # Unlike `fit_multistart`, it can stall where the log likelihood is convex.
        with suppress(ConvergenceError, UnderflowError):
            fit = fit_weights(model, prior, start, tolerance=START_GRADIENT_TOLERANCE)
            loss = prior.compute_penalty(fit.weights) - fit.counts.log_likelihood
            if loss < best_loss:
                best_weights = fit.weights
                best_loss = loss
    return best_weights


def _draw_starts(start_count: int, parameter_count: int) -> np.ndarray:
    """Draw reproducible starting points [start, parameter] of increasing magnitude."""
    means = np.geomspace(*START_MEAN_RANGE, start_count)
    return np.random.default_rng(0).exponential(means, (parameter_count, start_count)).T


def build_feature_rows(fitted_theory: FittedTheory, theory: Theory) -> list[dict[str, Any]]:
    """Return the Weighted Features weights for adjacent pairs, each also as a proportion of their sum, c."""
    weight_by_constraint = {row["constraint"]: row["weight"] for row in fitted_theory.build_weight_rows()}
    weight_by_feature = {}
    for feature, (term,) in zip(theory.parameter_names, theory.measures):
        constraint_text = f"*{term.text}"
        if constraint_text in weight_by_constraint:  # A constraint that no pair can violate was not fitted.
            weight_by_feature[feature] = weight_by_constraint[constraint_text]

    total = sum(weight_by_feature.values())
    return [
        {"feature": feature, "weight": weight, "scaled": weight / total if total else None, "c": total}
        for feature, weight in weight_by_feature.items()
    ]
