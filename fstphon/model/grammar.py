"""A maximum entropy grammar of words. The entry points are `Grammar` and `Grammar.score_words`.

For a word x of length n that violates constraint i C_i(x) times (see docs/model.md):

    harmony(x)               = - Σ w_i C_i(x)
    log_prob_given_length(x) = harmony(x) + background(x) + residual(x) - log Z_n
    log_prob(x)              = log_prob_given_length(x) + log P(n)

Z_n is the partition function, which normalizes over all strings of length n.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fstphon.constraints import Constraint
from fstphon.core.errors import LimitError, log, require
from fstphon.core.messages import CommandName, Parameter
from fstphon.core.table import Table
from fstphon.model.background import Background
from fstphon.model.illustrations import CorpusProfile, ExcludedExample
from fstphon.model.length_model import LengthModel
from fstphon.model.percentiles import ScoreQuantiles
from fstphon.model.training import InductionStep, TrainingRecord
from fstphon.model.weight_tables import RESIDUAL_TABLE_NAME, TableScorer, WeightTable
from fstphon.phonology import Corpus, FeatureChart
from fstphon.phonology.pattern import JUNCTURES, PatternElement, format_pattern
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.syllabifier import encode_symbols
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_counter import ViolationCounter

# Grammar files and reports store log Z_n for lengths up to this much above the longest training word.
LOG_Z_LENGTH_MARGIN = 20


@dataclass(frozen=True)
class WeightedConstraint:
    """A constraint with its weight, prior and training statistics. Field names are grammar-file keys.

    Attributes:
        constraint: The constraint.
        weight: The penalty for one violation, which is never negative.
        observed: The number of violations in the training corpus, or None if there was no corpus.
        expected: The number that the grammar expects in a corpus with the same word lengths.
        gain: The gain when the constraint was induced, or None if the user supplied it.
        examples: A few typical training words that violate the constraint.
        mu: The mean of the Gaussian prior on `weight`.
        sigma2: The variance of that prior, or None to use the grammar's `sigma2`.
        expected_by_chance: The expected violations with no constraints and the background refitted.
        stability: The proportion of resampled corpora from which the constraint is also learned.
        type: `BAN` or `TENDENCY`, or None if it is not known. A word is well formed if it violates no ban.
        example_spellings: The dictionary's spelling of each of `examples`, or () if it has none.
        violating_words: The number of distinct training words that violate it, or None if it is not known.
        excluded_example: A made-up word that violates it, or None if none has been searched for.
    """

    constraint: Constraint
    weight: float = 0.0
    observed: float | None = None
    expected: float | None = None
    gain: float | None = None
    examples: tuple[str, ...] = ()
    mu: float = 0.0
    sigma2: float | None = None
    expected_by_chance: float | None = None
    stability: float | None = None
    type: str | None = None
    example_spellings: tuple[str, ...] = ()
    violating_words: int | None = None
    excluded_example: ExcludedExample | None = None


class WordScores(NamedTuple):
    """The scores of a list of words, as arrays with one element per word.

    Log probabilities are NaN if the grammar has no word lengths or its machine exceeds the size limit.

    Attributes:
        log_prob: The log probability of the word, including that of its length.
        harmony: The negated sum of weighted violations.
        log_prob_given_length: The log probability among strings of the same length.
        length_seen: Whether any training word has that length. It is None where `log_prob` is NaN.
        background: The background's contribution, or None if the grammar has no background.
        residual: The residual's contribution, or None if the grammar has no residual.
        well_formed: Whether the word violates no ban, or None if no `ban_mask` was given.
    """

    log_prob: np.ndarray
    harmony: np.ndarray
    log_prob_given_length: np.ndarray
    length_seen: np.ndarray
    background: np.ndarray | None = None
    residual: np.ndarray | None = None
    well_formed: np.ndarray | None = None


class BaseGrammar:
    """The accessors and display methods that `Grammar` and `MappingGrammar` have in common."""

    symbols: SymbolTable
    entries: tuple[WeightedConstraint, ...]
    training: TrainingRecord

    @property
    def chart(self) -> FeatureChart:
        return self.symbols.chart

    @property
    def constraints(self) -> list[Constraint]:
        return [entry.constraint for entry in self.entries]

    @property
    def weights(self) -> np.ndarray:
        return np.array([entry.weight for entry in self.entries], float)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the grammar was trained with, as its file stores them."""
        return self.training.serialize_settings()

    @property
    def sigma2(self) -> float:
        """The prior variance of the weights of constraints that do not specify one."""
        return self.training.settings.sigma2

    def to_table(self) -> Table:
        """Return a table with one row per constraint."""
        columns = ("tier", "constraint", "weight", "observed", "expected", "gain", "segments", "examples")
        rows = []
        for entry in self.entries:
            constraint = entry.constraint
            statistics = (entry.weight, entry.observed, entry.expected, entry.gain)
            segments = self.format_with_segments(constraint)
            examples = ", ".join(entry.examples)
            rows.append((constraint.tier.text, constraint.text, *statistics, segments, examples))
        return Table.from_tuples(rows, columns)

    def get_matching_segments(self, element: PatternElement, constraint: Constraint) -> list[str]:
        """Return the segments on the tier of `constraint` that can match `element`, a part of its pattern."""
        if element.metasymbol == "α":
            # A copy, α_i, matches the same segments as the class that has the index i.
            coindexed = (other for other in constraint.iter_elements() if other.coindex == element.coindex)
            element = next(other for other in coindexed if not other.metasymbol)

        member_mask = 0
        for sign in "+-":
            bound_element = element.bind_variables(dict.fromkeys(element.variables, sign))
            member_mask |= bound_element.get_member_mask(self.symbols)
        return self.symbols.decode_mask(member_mask & constraint.tier.get_member_mask(self.symbols))

    def format_with_segments(self, constraint: Constraint) -> str:
        """Return the pattern of `constraint` with the members of each class, as in the column `segments`."""
        format_element = partial(self._format_element_members, constraint=constraint, max_segments=np.inf)
        return format_pattern(constraint.pattern, format_element, " ")

    def format_members(self, constraint: Constraint, max_segments: float = np.inf) -> str:
        """Return the pattern of `constraint` for display, or "" if that would list no segments.

        Each class of up to `max_segments` members is listed, followed by its variables and its coindex.
        """

        def format_element(element: PatternElement) -> str:
            if element.metasymbol == "α":
                return element.text
            members = self._format_element_members(element, constraint, max_segments)
            if members == element.text:
                return members
            variables = ",".join(value.text for value in element.values if value.variable)
            matrix = f"[{variables}]" if variables else ""
            subscript = f"_{element.coindex}" if element.coindex else ""
            return members + matrix + subscript

        text = format_pattern(constraint.pattern, format_element, " ")
        return text if "{" in text else ""

    def _format_element_members(
        self, element: PatternElement, constraint: Constraint, max_segments: float
    ) -> str:
        if element.metasymbol in ("#", ".", *JUNCTURES):
            return element.metasymbol
        members = self.get_matching_segments(element, constraint)
        if len(members) == len(self.chart):
            return "any"
        if len(members) > max_segments:
            return element.text
        return "{" + " ".join(members) + "}"

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.entries)} constraints over {len(self.chart)} segments>"

    def _repr_html_(self) -> str:
        return self.to_table()._repr_html_()


@dataclass(frozen=True, repr=False)
class Grammar(BaseGrammar):
    """A probability distribution over words. Methods that take words encode them if necessary.

    Attributes:
        symbols: The alphabet of the grammar's automata: segments with their syllable roles.
        entries: The constraints with their weights.
        lengths: The number of training words of each length, N_n. It is empty if there was no corpus.
        training: The command and settings that produced the grammar.
        history: The steps of induction, in order.
        stopped: The reason that induction ended.
        background: The distribution that the constraints are evaluated against.
        residual: A trigram table that is fitted last, with all other weights fixed, or None.
        corpus_profile: The segments, onsets and codas of the training words, or None if they are not known.
        log_z: A cache of log Z_n, indexed by n. It is saved, so that scoring need not build the machine.
            `dataclasses.replace` clears it, and `replace_metadata` preserves it.
        score_quantiles: The distribution that percentiles refer to, or {} if the grammar has none. It is
            cleared and preserved as `log_z` is.
        chance_count_cache: A cache of each entry's `expected_by_chance`, for a file that lacks those counts.
    """

    symbols: SymbolTable
    entries: tuple[WeightedConstraint, ...]
    lengths: dict[int, float] = field(default_factory=dict)
    training: TrainingRecord = field(default_factory=TrainingRecord)
    history: tuple[InductionStep, ...] = ()
    stopped: str = ""
    background: Background = field(default_factory=Background)
    residual: WeightTable | None = None
    corpus_profile: CorpusProfile | None = None
    log_z: list[float] = field(default_factory=list, init=False, compare=False)
    score_quantiles: ScoreQuantiles = field(default_factory=dict, init=False, compare=False)
    chance_count_cache: list[float] = field(default_factory=list, init=False, compare=False)

    @property
    def weight_tables(self) -> list[WeightTable]:
        """The background's tables, followed by the residual if there is one."""
        tables = list(self.background.weight_tables)
        if self.residual:
            tables.append(self.residual)
        return tables

    def replace_weight_tables(self, replacements: list[WeightTable]) -> "Grammar":
        """Return a copy in which each of `replacements` replaces the table with the same name."""
        tables_by_name = {table.name: table for table in (*self.weight_tables, *replacements)}
        background_tables = tuple(tables_by_name[table.name] for table in self.background.weight_tables)
        background = replace(self.background, weight_tables=background_tables)
        residual = tables_by_name[self.residual.name] if self.residual else None
        return replace(self, background=background, residual=residual)

    def replace_metadata(self, **changes: Any) -> "Grammar":
        """Return a copy that preserves `log_z` and `score_quantiles`. `changes` must not affect any score."""
        grammar = replace(self, **changes)
        grammar.log_z[:] = self.log_z
        grammar.score_quantiles.update(self.score_quantiles)
        return grammar

    @cached_property
    def without_residual(self) -> "Grammar":
        """The grammar that the constraints' weights, expected counts and standard errors refer to."""
        return replace(self, residual=None) if self.residual else self

    @cached_property
    def machine(self) -> GrammarMachine:
        """The intersection of the automata of all constraints and weight tables. It holds no weights."""
        context_automata = [table.build_context_automaton(self.symbols) for table in self.weight_tables]
        empty_machine = GrammarMachine.from_symbols(self.symbols)
        return empty_machine.intersect_constraints(self.constraints, context_automata)

    @cached_property
    def weighted_automaton(self) -> WeightedAutomaton:
        """The machine with the grammar's weights on its arcs."""
        return self.build_weighted_automaton(self.weights)

    def build_weighted_automaton(self, weights: np.ndarray) -> WeightedAutomaton:
        """Return the machine weighted by the grammar's tables and by `weights`, one per constraint."""
        machine = self.machine
        table_weights = {table.name: table.build_arc_weights(self.symbols) for table in self.weight_tables}
        return WeightedAutomaton.from_grammar_machine(machine, weights, table_weights)

    @cached_property
    def violation_counter(self) -> ViolationCounter:
        return ViolationCounter(self.constraints, self.symbols)

    @cached_property
    def table_scorers(self) -> dict[str, TableScorer]:
        """The scorer of each of `weight_tables`, by the table's name."""
        return {table.name: table.build_scorer(self.symbols) for table in self.weight_tables}

    def encode_words(self, words: Corpus) -> Corpus:
        """Return `words` as sequences of `self.symbols`. Words that are already encoded are unchanged."""
        if isinstance(words.chart, SymbolTable):
            return words
        return encode_symbols(words, self.symbols)

    def count_violations(self, words: Corpus) -> np.ndarray:
        """Return the violation counts, with shape [word, constraint]."""
        return self.violation_counter.count_per_word(self.encode_words(words))

    @property
    def length_counts(self) -> np.ndarray:
        """The number of training words of each length, N_n, indexed by n."""
        hint = "use " + CommandName("import", Parameter("corpus"))
        require(self.lengths, "this grammar has no word lengths, so it gives no probabilities", hint=hint)
        return np.bincount(list(self.lengths), list(self.lengths.values()))

    def compute_length_log_probs(self, lengths: np.ndarray) -> np.ndarray:
        """Compute log P(n) for each n in `lengths`."""
        return self._length_model.compute_log_probs(lengths)

    @cached_property
    def _length_model(self) -> LengthModel:
        return LengthModel.from_counts(self.length_counts)

    def compute_log_z(self, max_length: int) -> np.ndarray:
        """Return log Z_n for n from 0 to `max_length`, extending the `log_z` cache if necessary."""
        if len(self.log_z) <= max_length:
            self.log_z[:] = self.weighted_automaton.compute_log_z(max_length).tolist()
        return np.array(self.log_z[: max_length + 1])

    @property
    def has_probabilities(self) -> bool:
        """Whether the grammar has word lengths, and log Z is cached or can be computed."""
        return bool(self.lengths and (self.log_z or self._is_machine_within_limit))

    def score_words(self, words: Corpus, ban_mask: np.ndarray | None = None) -> WordScores:
        """Compute the scores of each of `words`, with `well_formed` if `ban_mask` [constraint] is given."""
        words = self.encode_words(words)
        harmony, well_formed = self._evaluate_constraints(words, ban_mask)
        table_scores = {name: scorer.score_words(words) for name, scorer in self.table_scorers.items()}
        residual = table_scores.pop(RESIDUAL_TABLE_NAME, None)
        background = np.sum(list(table_scores.values()), axis=0) if table_scores else None

        if not self.has_probabilities:
            missing = np.full(len(words), np.nan)
            length_seen = np.full(len(words), None)
            return WordScores(missing, harmony, missing, length_seen, background, residual, well_formed)

        unnormalized = sum((scores for scores in (background, residual) if scores is not None), harmony)
        log_z = self.compute_log_z(int(words.lengths.max(initial=0)))
        log_prob_given_length = unnormalized - log_z[words.lengths]
        log_prob = log_prob_given_length + self.compute_length_log_probs(words.lengths)
        length_seen = self._length_model.get_log_counts(words.lengths) > -np.inf
        return WordScores(
            log_prob, harmony, log_prob_given_length, length_seen, background, residual, well_formed
        )

    def _evaluate_constraints(
        self, encoded_words: Corpus, ban_mask: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return `harmony` and `well_formed`, which share one pass over the words."""
        harmony = np.zeros(len(encoded_words))
        well_formed = np.ones(len(encoded_words), bool)
        weights = self.weights
        for word_indices, violations in self.violation_counter.count_in_batches(encoded_words):
            harmony[word_indices] -= np.einsum("wc,c->w", violations, weights)
            if ban_mask is not None:
                well_formed[word_indices] = ~violations[:, ban_mask].any(axis=1)
        return harmony, None if ban_mask is None else well_formed

    @cached_property
    def _is_machine_within_limit(self) -> bool:
        """Whether the machine can be built. The result is cached, so that the warning appears once."""
        try:
            return bool(self.machine)
        except LimitError as error:
            log.warning("This grammar gives harmony but no probabilities: " + error.message + ".")
            return False


def count_word_lengths(corpus: Corpus) -> dict[int, float]:
    """Return the number of words of each length that occurs in `corpus`, as in `Grammar.lengths`."""
    return {length: count for length, count in enumerate(corpus.length_counts.tolist()) if count}
