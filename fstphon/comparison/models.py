"""Compare grammars as statistical models of the same data (`ModelComparison`)."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fstphon.analysis.evidence import Evidence
from fstphon.comparison.grammar_pair import GrammarPair
from fstphon.core.messages import Message, Parameter
from fstphon.core.table import LazyColumn, Row, Table
from fstphon.description.illustration import illustrate_grammar
from fstphon.learning.corpus_statistics import add_baseline_and_types, count_observed_violations
from fstphon.learning.fitting.grammar_fitting import fit_all_weights
from fstphon.model.grammar import Grammar
from fstphon.model.segment_probabilities import score_segment_strings
from fstphon.phonology import Corpus

# Log likelihoods that differ by fewer nats than this are reported as about equal.
NEGLIGIBLE_LOG_LIKELIHOOD_DIFFERENCE = 3.0
# These criteria assume that the constraints were fixed in advance, so they favor a learned list.
FIXED_CONSTRAINT_CRITERIA = ("laplace", "aic", "bic")
# One token of a constraint's label: a feature value, a segment, a boundary, or the bracket that ends a class.
# "*[+voice,-sonorant]#" has four: "+voice", "-sonorant", "]" and "#".
CONSTRAINT_TOKEN_REGEX = re.compile(r"[^][{},*\s]+|[]}]")


@dataclass(frozen=True)
class ModelComparison:
    """Several grammars, each refitted to the same data. The mappings are keyed by the grammars' names.

    Attributes:
        grammars: The grammars in the form in which they are compared.
        evidence: The fit of each grammar to the data.
        observation_unit: What one observation is called in the conclusion.
        saved_log_likelihoods: The log likelihood of each grammar before refitting, where it is defined.
        can_nest: Whether zero weights can reduce the second named grammar to the first, constraints aside.
    """

    grammars: Mapping[str, Grammar]
    evidence: Mapping[str, Evidence]
    observation_unit: str = "word"
    saved_log_likelihoods: Mapping[str, float] = field(default_factory=dict)
    can_nest: Callable[[str, str], bool] = lambda smaller, larger: True

    @classmethod
    def from_word_grammars(cls, grammars: Mapping[str, Grammar], corpus: Corpus | None) -> "ModelComparison":
        """Refit `grammars` without their residuals, which would dominate the fit to their training words.

        Args:
            grammars: The grammars by name. Their charts must list the segments of `corpus`, in its order.
            corpus: The words to fit. If None, the grammars must have saved counts from the same corpus.
        """
        background_source = max(grammars.values(), key=lambda grammar: grammar.background.weight_count)
        compared_grammars = {
            name: _add_missing_background(grammar.without_residual, background_source)
            for name, grammar in grammars.items()
        }
        evidence = {
            name: Evidence.from_grammar(grammar, corpus) for name, grammar in compared_grammars.items()
        }
        if not corpus:
            return cls(compared_grammars, evidence)

        saved_log_likelihoods = {}
        for name, grammar in grammars.items():
            if not np.isnan(grammar.weights).any():
                scores = score_segment_strings(grammar, corpus, grammar.chart.all_segments_mask)
                saved_log_likelihoods[name] = float(scores.log_prob_given_length @ corpus.counts)
            if is_unfitted_list(grammar):
                compared_grammars[name] = _fit_constraint_list(
                    compared_grammars[name], evidence[name].weights, corpus
                )
        return cls(compared_grammars, evidence, saved_log_likelihoods=saved_log_likelihoods)

    @property
    def is_comparable(self) -> bool:
        """Whether the grammars differ only in ways that the description length accounts for.

        It does not charge for a table of n-grams, which syllables enlarge. A grammar with morphemes must also
        predict the boundaries, which lowers its likelihood.
        """
        configurations = set()
        for grammar in self.grammars.values():
            has_syllabified_ngrams = bool(grammar.background.large_tables and grammar.symbols.syllable_rule)
            configurations.add(
                (grammar.background.kind, has_syllabified_ngrams, grammar.symbols.has_morphemes)
            )
        return len(configurations) == 1

    def get_log_likelihood(self, name: str) -> float:
        return self.evidence[name].fit.counts.log_likelihood

    def compute_description_length(self, name: str) -> float:
        """Return the nats needed to encode a grammar's constraints, its weights and then the data."""
        evidence = self.evidence[name]
        weight_count = len(evidence.fit.weights)
        weight_cost = evidence.prior_penalty + weight_count * np.log(evidence.observation_count) / 2
        constraint_cost = compute_encoding_cost(self.grammars[name])
        return float(constraint_cost + weight_cost - self.get_log_likelihood(name))

    def format_conclusion(self) -> str:
        """Return sentences that compare the two grammars with the shortest description lengths."""
        if not self.is_comparable:
            return Message(
                "To see which fits better, fit them with one ",
                Parameter("background") + ", " + Parameter("syllables") + " and " + Parameter("morphemes"),
                ".",
            )

        best, runner_up = sorted(self.evidence, key=self.compute_description_length)[:2]
        observation_count = self.evidence[best].observation_count
        conditions = f"On the {observation_count:,.0f} {self.observation_unit}s"
        background_kind = self.grammars[best].background.kind
        if background_kind != "none":
            conditions += f", over a background of {background_kind} and with no residual"

        log_likelihood_difference = self.get_log_likelihood(best) - self.get_log_likelihood(runner_up)
        if abs(log_likelihood_difference) < NEGLIGIBLE_LOG_LIKELIHOOD_DIFFERENCE:
            return f"{conditions}, {best} and {runner_up} fit about equally well."

        if log_likelihood_difference > 0:
            ranking = f"{best} fits better than {runner_up}"
            leader = "it"
        else:
            ranking = f"{runner_up} fits better than {best}"
            leader = best
        likelihood_margin = abs(log_likelihood_difference) / observation_count
        length_difference = self.compute_description_length(runner_up) - self.compute_description_length(best)
        length_margin = length_difference / observation_count
        return (
            f"{conditions}, {ranking}, by {likelihood_margin:.3g} nats a {self.observation_unit} "
            "in log likelihood. Once each list is charged for its length, "
            f"{leader} leads by {length_margin:.3g} nats."
        )

    def to_table(self) -> Table:
        """Return the table `models`. Its display table has only the criteria that are fair to all."""
        names = list(self.evidence)
        grammars = self.grammars.values()
        columns: dict[str, Any] = {
            "grammar": names,
            "parameters": [len(evidence.fit.weights) for evidence in self.evidence.values()],
            "log_likelihood": [self.get_log_likelihood(name) for name in names],
            "log_posterior": self._build_lazy_column("log_posterior"),
            **{criterion: self._build_lazy_column(criterion) for criterion in FIXED_CONSTRAINT_CRITERIA},
            "description_length": [self.compute_description_length(name) for name in names],
            "log_likelihood_as_saved": [self.saved_log_likelihoods.get(name) for name in names],
            "sigma2": [grammar.sigma2 for grammar in grammars],
            "background": [grammar.background.kind for grammar in grammars],
            "searched": [sum(entry.gain is not None for entry in grammar.entries) for grammar in grammars],
        }

        display_columns = ["grammar", "background", "parameters"]
        if self.is_comparable:
            display_columns += ["log_likelihood", "description_length"]
            if not any(columns["searched"]):
                display_columns += FIXED_CONSTRAINT_CRITERIA
            note = "Higher is better for likelihood and laplace, and lower for the rest."
        else:
            for criterion in (*FIXED_CONSTRAINT_CRITERIA, "description_length"):
                columns[criterion] = [None] * len(names)
            if len({grammar.symbols.has_morphemes for grammar in grammars}) > 1:
                # The refitted likelihoods are of different events: only some include the boundaries.
                columns["log_likelihood"] = columns["log_posterior"] = [None] * len(names)
            note = self.format_conclusion()

        table = Table(columns)
        table.display_table = Table({name: columns[name] for name in display_columns}, notes=[note])
        return table

    def run_likelihood_ratio_test(self, pair: GrammarPair) -> Row | None:
        """Return a row of the table `nested`, or None unless one grammar strictly extends the other.

        The null model is the larger grammar with its extra weights at zero. The smaller grammar's own fit is
        not a valid null model: its prior, its background or a duplicated constraint can also change the
        likelihood, and that change would be attributed to the extra constraints.
        """
        is_testable = np.isin(np.arange(len(pair.entries)), list(pair.matches))
        is_extra = is_testable & ~pair.equivalence_mask.any(axis=1)
        sides_with_extras = set(pair.side_indices[is_extra].tolist())
        if len(sides_with_extras) != 1 or not pair.has_enough_shared_segments:
            return None
        larger_index = sides_with_extras.pop()
        larger = pair.sides[larger_index].name
        smaller = pair.sides[1 - larger_index].name
        if not self.can_nest(smaller, larger):
            return None
        from scipy.special import chdtrc

        # A grammar of mappings may begin with fixed weights, which are not parameters of the fit.
        evidence = self.evidence[larger]
        keep_mask = ~is_extra[pair.side_indices == larger_index][-len(evidence.weights) :]
        chi_square = max(2 * evidence.compute_likelihood_loss(keep_mask), 0.0)

        # Extra constraints that are equivalent to each other count as one degree of freedom.
        inclusion_mask = pair.relations.compute_inclusions(np.outer(is_extra, is_extra))
        duplicates_earlier = np.tril(inclusion_mask & inclusion_mask.T, -1).any(axis=1)
        degrees_of_freedom = int(is_extra.sum() - duplicates_earlier.sum())
        searched_count = sum(pair.entries[index].gain is not None for index in np.flatnonzero(is_extra))

        return {
            "smaller": smaller,
            "larger": larger,
            "chi_square": chi_square,
            "df": degrees_of_freedom,
            # The chi-square distribution holds only if the extra constraints were fixed in advance.
            "p": None if searched_count else chdtrc(degrees_of_freedom, chi_square),
            "sigma2": self.grammars[larger].sigma2,
            "background": self.grammars[larger].background.kind,
            "searched": searched_count,
        }

    def _build_lazy_column(self, criterion: str) -> LazyColumn:
        """Return a column that is computed only when read, since the Hessian costs a pass per weight."""
        evidences = list(self.evidence.values())
        return LazyColumn(
            len(evidences), lambda rows: [evidences[row].compute_summary()[criterion] for row in rows]
        )


def is_unfitted_list(grammar: Grammar) -> bool:
    """Return whether `grammar` is a constraint list that has never been fitted to a corpus."""
    return not grammar.background and {entry.observed for entry in grammar.entries} == {None}


def compute_encoding_cost(grammar: Grammar) -> float:
    """Return the nats needed to write out the constraints, and the syllable rule if they depend on it.

    Every token costs as much as a uniform choice among the chart's feature values.
    """
    token_count = sum(
        len(CONSTRAINT_TOKEN_REGEX.findall(constraint.label)) for constraint in grammar.constraints
    )
    syllable_rule = grammar.symbols.syllable_rule
    if syllable_rule and any(constraint.needs_syllables(grammar.chart) for constraint in grammar.constraints):
        token_count += sum(len(sequence.split()) for sequence in syllable_rule.sequences)
    feature_value_count = 2 * len(grammar.chart.features)
    return token_count * float(np.log(feature_value_count))


def _fit_constraint_list(grammar: Grammar, initial_weights: np.ndarray, corpus: Corpus) -> Grammar:
    """Return a constraint list fitted to `corpus`, with its counts and examples."""
    entries = tuple(replace(entry, weight=weight) for entry, weight in zip(grammar.entries, initial_weights))
    grammar = count_observed_violations(replace(grammar, entries=entries), corpus)
    return illustrate_grammar(add_baseline_and_types(fit_all_weights(grammar).grammar, corpus), corpus)


def _add_missing_background(grammar: Grammar, source: Grammar) -> Grammar:
    """Give `grammar` the background of `source` if it has none, since it would lose for that reason alone."""
    if grammar.background.kind != "none" or grammar.chart.segments != source.chart.segments:
        return grammar

    # N-gram and boundary weights are indexed by the symbols of `source`, so its symbol table comes with them.
    symbols = grammar.symbols
    needs_source_symbols = source.background.large_tables or source.symbols.has_morphemes
    if needs_source_symbols and not (symbols.syllable_rule or symbols.has_morphemes):
        symbols = source.symbols.replace_chart(grammar.chart)
    if source.background.large_tables and symbols.segments != source.symbols.segments:
        return grammar
    return replace(grammar, symbols=symbols, background=source.background)
