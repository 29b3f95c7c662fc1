"""Define the conditions that sampled words must meet, as a `SamplingRequest`.

In this package, words are integer arrays [word, position] of segment indices, padded with -1. A segment that
follows a morpheme boundary has the size of the chart added to its index.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY, SEGMENT_DTYPE, Corpus
from fstphon.shortest_distance.sampler import WordSampler
from fstphon.shortest_distance.semiring import log_sum_exp
from fstphon.shortest_distance.weighted_automaton import WeightedAutomaton
from fstphon.wfst.symbol_table import NUCLEUS

PADDING = -1

# A function that makes the specified number of draws, and returns those that it accepts.
DrawFunction = Callable[[int], np.ndarray]


@dataclass(frozen=True, eq=False)
class SamplingRequest:
    """A grammar to sample from, and the conditions on the words.

    Attributes:
        grammar: The grammar.
        rng: The source of randomness.
        length: The number of segments, or None to follow the grammar's distribution of lengths.
        template: The symbols allowed at each of `length` positions, bool [position, symbol].
        syllable_count: The number of syllables, or None for any.
        excluded_words: Words that must not be drawn, as `Corpus.format_words` writes them.
        unique: Whether to sample without replacement.
        min_score: The lowest `log_prob` allowed.
        max_score: The highest `log_prob` allowed.
        rival: A second grammar, under which `log_prob` must be lower by at least `margin`.
        margin: See `rival`.
        slack: The maximum difference between the nontarget scores of the words of a minimal set.
    """

    grammar: Grammar
    rng: np.random.Generator
    length: int | None = None
    template: np.ndarray | None = None
    syllable_count: int | None = None
    excluded_words: frozenset[str] = frozenset()
    unique: bool = False
    min_score: float = -np.inf
    max_score: float = np.inf
    rival: Grammar | None = None
    margin: float = 0.0
    slack: float = 0.0

    @cached_property
    def length_probabilities(self) -> np.ndarray:
        """The probability of each length from 0 to `max_length`, before the other conditions apply."""
        counts = self.grammar.length_counts if self.length is None else np.bincount([self.length])
        return counts / counts.sum()

    @cached_property
    def lengths(self) -> np.ndarray:
        """The possible word lengths, in ascending order."""
        return np.flatnonzero(self.length_probabilities)

    @property
    def max_length(self) -> int:
        return len(self.length_probabilities) - 1

    @property
    def has_score_range(self) -> bool:
        return self.min_score > -np.inf or self.max_score < np.inf

    @property
    def allowed_segment_mask(self) -> np.ndarray:
        """Whether the template allows each segment in at least one role, bool [position, segment]."""
        symbols = self.grammar.symbols
        segment_count = len(symbols.chart)
        if self.template is None:
            return np.ones((self.max_length, segment_count), bool)
        is_symbol_of_segment = symbols.segment_ids[:, None] == np.arange(segment_count)
        return self.template @ is_symbol_of_segment

    @cached_property
    def log_z(self) -> np.ndarray:
        """The grammar's log Z for each length from 0 to `max_length`."""
        return self.grammar.compute_log_z(self.max_length)

    def build_corpus(self, words: np.ndarray) -> Corpus:
        """Convert `words` [word, position] to a corpus of segments."""
        corpus = Corpus.from_matrix(self.grammar.chart, words)
        if not self.grammar.symbols.has_morphemes:
            return corpus

        follows_boundary, segment_ids = np.divmod(corpus.symbols, len(corpus.chart))
        return replace(
            corpus,
            symbols=segment_ids.astype(SEGMENT_DTYPE),
            boundary_flags=(MORPHEME_BOUNDARY * follows_boundary).astype(np.uint8),
        )

    def compute_log_prob(self, words: np.ndarray, rival: Grammar | None = None) -> np.ndarray:
        """Return the `log_prob` of each word under the request's grammar, or under `rival` if it is given."""
        corpus = self.build_corpus(words)
        if rival is None:
            return self.grammar.score_words(corpus).log_prob
        return rival.score_words(corpus.convert_to_chart(rival.chart)).log_prob

    def compute_eligibility_mask(self, words: np.ndarray) -> np.ndarray:
        """Return whether each word has the requested syllable structure and is not excluded, bool [word]."""
        corpus = self.build_corpus(words)
        symbols = self.grammar.symbols
        is_eligible = np.ones(len(words), bool)

        if self.syllable_count is not None:
            is_nucleus = symbols.roles[self.grammar.encode_words(corpus).symbols] == NUCLEUS
            is_eligible &= corpus.sum_per_word(is_nucleus) == self.syllable_count
        if self.template is not None and symbols.syllable_rule:
            # Substituting one segment can change the syllable role of another.
            fits_template = self.template[corpus.indices_in_word, self.grammar.encode_words(corpus).symbols]
            is_eligible &= corpus.sum_per_word(~fits_template) == 0
        if self.excluded_words:
            is_eligible &= np.array([word not in self.excluded_words for word in corpus.format_words()], bool)
        return is_eligible

    def compute_acceptance_mask(self, words: np.ndarray) -> np.ndarray:
        """Return whether each word is eligible and also meets the conditions on its score, bool [word]."""
        is_accepted = self.compute_eligibility_mask(words)
        if not self.has_score_range and self.rival is None:
            return is_accepted

        scores = self.compute_log_prob(words)
        is_accepted &= (self.min_score <= scores) & (scores <= self.max_score)
        if self.rival is not None:
            is_accepted &= self.compute_log_prob(words, self.rival) <= scores - self.margin
        return is_accepted

    def build_sampler(self, automaton: WeightedAutomaton) -> WordSampler:
        """Return a sampler of the words that fit the template, by their weights in `automaton`."""
        return WordSampler(automaton, self.max_length, self.template)

    def draw_words(
        self, sampler: WordSampler, count: int, log_length_factors: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Draw `count` words [word, position] from `sampler`.

        A word x of length n is drawn in proportion to P(n) * factor(n) * weight(x) / Z_n, where P(n) is
        `length_probabilities[n]` and Z_n is that of the request's grammar.

        Args:
            sampler: From `build_sampler`, for the grammar's machine with its own or other costs.
            count: The number of words.
            log_length_factors: log factor(n) for each of `lengths`.
        """
        log_z_ratios = (sampler.log_z - self.log_z)[self.lengths]
        log_weights = np.log(self.length_probabilities[self.lengths]) + log_length_factors + log_z_ratios
        probabilities = np.exp(log_weights - log_sum_exp(log_weights))
        probabilities /= probabilities.sum()
        lengths = self.rng.choice(self.lengths, count, p=probabilities)

        symbols = self.grammar.symbols
        segment_codes = symbols.segment_ids + len(symbols.chart) * symbols.follows_boundary
        # The sampler's padding, -1, indexes the appended entry.
        segment_codes = np.append(segment_codes, PADDING).astype(np.int16)
        return segment_codes[sampler.sample_words(lengths, self.rng)]
