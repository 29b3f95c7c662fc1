"""Represent one grammar in a comparison (`ComparisonSide`), and translate it to another grammar's chart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fstphon.analysis.constraint_types import resolve_constraint_types
from fstphon.analysis.removal_effects import compute_removal_effects
from fstphon.comparison.chart_keys import ChartKeys
from fstphon.comparison.edit_probes import EditProbes
from fstphon.description.describer import ConstraintDescriber
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import promote_to_mapping_grammar
from fstphon.phonology import SEGMENT_DTYPE, Corpus
from fstphon.phonology.chart import FeatureChart
from fstphon.wfst.constraint_compiler import compile_constraint
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_automaton import ViolationAutomaton

# The number of violating probes among which an invented example is selected.
MAX_EXAMPLE_CANDIDATES = 100


class ViolatingExample(NamedTuple):
    """A word that violates a constraint. The word is empty if none is available."""

    word: str
    is_attested: bool


@dataclass(frozen=True, eq=False)
class ComparisonSide:
    """A grammar, with the data that every comparison of it reuses.

    Attributes:
        name: The grammar's label in the tables.
        grammar: The grammar as the user supplied it.
        keys: The keys of its chart's segments and features.
        probes: Words like its language's, with some segments changed, so that they violate its constraints.
        edit_probes: Such words with one edit each, on which coverage is measured.
        fitted_grammar: `grammar` fitted to the corpus if it is an unfitted list, and otherwise `grammar`.
    """

    name: str
    grammar: Grammar
    keys: ChartKeys
    probes: Corpus
    edit_probes: EditProbes
    fitted_grammar: Grammar

    @cached_property
    def probe_violations(self) -> np.ndarray:
        """The violation counts of the probes, of shape [probe, constraint]."""
        return self.grammar.count_violations(self.probes)

    @cached_property
    def edit_probe_violations(self) -> np.ndarray:
        """The violation counts of the edit probes, of shape [probe, constraint]."""
        return self.grammar.count_violations(self.edit_probes.words)

    @cached_property
    def importance(self) -> np.ndarray:
        """For each constraint, the log likelihood lost by setting its weight to zero."""
        constraint_indices = range(len(self.fitted_grammar.entries))
        return compute_removal_effects(
            self.fitted_grammar, constraint_indices, importance_only=True
        ).importance

    @cached_property
    def sentences(self) -> list[str]:
        """For each constraint, its description in English."""
        describer = ConstraintDescriber(self.grammar)
        types = resolve_constraint_types(promote_to_mapping_grammar(self.fitted_grammar))
        return [
            describer.describe_constraint(replace(entry, type=constraint_type)).sentence
            for entry, constraint_type in zip(self.fitted_grammar.entries, types)
        ]

    def find_example(self, constraint_index: int) -> ViolatingExample:
        """Return a corpus word that violates the constraint, or else a probe that violates little else."""
        attested_words = self.fitted_grammar.entries[constraint_index].examples
        if attested_words:
            return ViolatingExample(attested_words[0], is_attested=True)

        probe_indices = np.flatnonzero(self.probe_violations[:, constraint_index])[:MAX_EXAMPLE_CANDIDATES]
        if len(probe_indices) == 0:
            return ViolatingExample("", is_attested=False)
        total_violations = self.probe_violations[probe_indices].sum(axis=1)
        best_probe = self.probes.select_words(probe_indices[[total_violations.argmin()]])
        return ViolatingExample(best_probe.format_words()[0], is_attested=False)

    def build_automata(self, symbols: SymbolTable, segments: Sequence[str]) -> list[ViolationAutomaton]:
        """Compile each constraint, and relabel its automaton to read the symbols of another table.

        Args:
            symbols: The table whose symbols the automata will read.
            segments: The segments of that table's chart, in order, as this grammar spells them.
        """
        source_symbols = self.grammar.symbols
        segment_indices = np.array([self.grammar.chart.segment_index[segment] for segment in segments])

        # These have shape [source symbol, target symbol]. The segment must match. Either table may lack
        # syllable roles or morpheme boundaries, so those only break ties.
        has_same_segment = source_symbols.segment_ids[:, None] == segment_indices[symbols.segment_ids]
        has_same_role = source_symbols.roles[:, None] == symbols.roles
        has_same_boundary = source_symbols.follows_boundary[:, None] == symbols.follows_boundary
        similarity = has_same_segment * (1 + has_same_role + has_same_boundary)

        # The last column of an automaton is the end of the word.
        source_columns = np.append(similarity.argmax(axis=0), -1)
        return [
            compile_constraint(constraint, source_symbols).relabel_symbols(source_columns)
            for constraint in self.grammar.constraints
        ]

    def map_words_to_chart(self, words: Corpus, chart: FeatureChart, keys: ChartKeys) -> Corpus:
        """Return this grammar's `words` in the segments of `chart`, whose keys are `keys`.

        A segment that `chart` lacks is adapted as in a loanword: it becomes the segment that agrees with it
        in the most features.
        """
        source_chart = self.grammar.chart
        source_values = np.array([list(row) for row in source_chart.values])
        target_values = np.array([list(row) for row in chart.values])
        target_column_by_key = {keys.features[name]: column for column, name in enumerate(chart.features)}

        source_keys = [self.keys.segments[segment] for segment in source_chart.segments]
        target_keys = [keys.segments[segment] for segment in chart.segments]
        is_same_segment = [[source == target for target in target_keys] for source in source_keys]
        similarity = np.where(is_same_segment, np.inf, 0)
        for source_column, feature in enumerate(source_chart.features):
            target_column = target_column_by_key.get(self.keys.features[feature])
            if target_column is not None:
                similarity += source_values[:, source_column, None] == target_values[:, target_column]

        nearest_segments = similarity.argmax(axis=1).astype(SEGMENT_DTYPE)
        return replace(words, chart=chart, symbols=nearest_segments[words.symbols])


def restrict_grammar(grammar: Grammar, segments: Sequence[str]) -> Grammar:
    """Return `grammar` over only `segments`, in that order. Words of those segments keep their harmony."""
    if tuple(segments) == grammar.chart.segments:
        return grammar
    chart = grammar.chart.select_segments(segments)
    return replace(grammar, symbols=grammar.symbols.replace_chart(chart))
