"""The background of a grammar, which is the distribution that its constraints are evaluated against.

This is the reference distribution of Della Pietra, Della Pietra & Lafferty 1997. With a background of
segments, for example, a constraint gets a positive weight only if it is violated less often than the segment
frequencies predict. The entry point is `Background.create_uniform`.
"""

from dataclasses import dataclass, replace

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.model.weight_tables import BoundaryWeight, NgramWeights, UnigramWeights, WeightTable
from fstphon.phonology import Corpus
from fstphon.wfst.symbol_table import SymbolTable

# The n-gram order of each kind of background.
BACKGROUND_ORDERS = {"none": 0, "segments": 1, "bigrams": 2, "trigrams": 3}


@dataclass(frozen=True)
class Background:
    """A named collection of weight tables. It is false if it has none.

    Attributes:
        kind: A key of `BACKGROUND_ORDERS`. It is only a label: the tables alone determine scores.
        weight_tables: The tables whose weights are added to a word's harmony.
    """

    kind: str = "none"
    weight_tables: tuple[WeightTable, ...] = ()

    @classmethod
    def create_uniform(cls, kind: str, symbols: SymbolTable) -> "Background":
        """Return a background of the requested `kind` in which every weight is zero."""
        order = BACKGROUND_ORDERS[kind]
        tables: list[WeightTable] = []
        unigram_segments: tuple[str, ...] = ()

        if order == 1:
            unigram_segments = symbols.chart.segments
        elif order > 1:
            tables.append(
                NgramWeights.create_uniform(
                    "ngrams", symbols, order, HYPERPARAMETERS.initial_background_variance
                )
            )
            # N-grams read a rare segment as its backoff segment, so its frequency needs a unigram weight.
            unigram_segments = tuple(dict(symbols.backoff_segments))

        if unigram_segments:
            zeros = np.zeros((1, len(unigram_segments)))
            tables.append(
                UnigramWeights(
                    "segments", zeros, zeros.copy(), HYPERPARAMETERS.segment_prior_variance, unigram_segments
                )
            )
        if symbols.has_morphemes:
            tables.append(
                BoundaryWeight(
                    "joins", np.zeros((1, 1)), np.zeros((1, 1)), HYPERPARAMETERS.segment_prior_variance
                )
            )
        return cls(kind, tuple(tables))

    def __bool__(self) -> bool:
        return bool(self.weight_tables)

    @property
    def weight_count(self) -> int:
        """The total number of weights in the tables."""
        return sum(table.weights.size for table in self.weight_tables)

    @property
    def large_tables(self) -> list[WeightTable]:
        """The n-gram tables, which need their own optimizer."""
        return [table for table in self.weight_tables if table.is_large]

    @property
    def small_tables(self) -> list[WeightTable]:
        """The tables whose weights are fitted in the same way as those of constraints."""
        return [table for table in self.weight_tables if not table.is_large]

    def replace_observed_counts(self, corpus: Corpus, symbols: SymbolTable) -> "Background":
        """Return a copy whose tables hold the counts of `corpus`, which must be encoded as `symbols`."""
        tables = tuple(table.replace_observed_counts(corpus, symbols) for table in self.weight_tables)
        return replace(self, weight_tables=tables)
