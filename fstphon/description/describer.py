"""`ConstraintDescriber`, which describes the constraints of one grammar in English."""

from collections.abc import Iterable
from typing import NamedTuple

from fstphon.constraints.constraint import BAN
from fstphon.constraints.kinds.faithfulness import FaithfulnessConstraint
from fstphon.description import topics
from fstphon.description.faithfulness_sentences import write_faithfulness_sentence
from fstphon.description.markedness_sentences import MarkednessWriter
from fstphon.description.naming.phonetics import identify_segments
from fstphon.description.naming.segment_names import SegmentNamer
from fstphon.description.naming.symbol_names import SymbolNamer
from fstphon.description.resolved_patterns import resolve_patterns
from fstphon.description.topic_selection import select_topic
from fstphon.model.grammar import WeightedConstraint
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.model.weight_tables import UnigramWeights
from fstphon.phonology.frequencies import is_rare


class Description(NamedTuple):
    """An English sentence for a constraint, and its topic, which is a key of `topics.TOPICS`."""

    sentence: str
    topic: str


class ConstraintDescriber:
    """Describes constraints and sets of segments by what they match in the inventory of `grammar`."""

    def __init__(self, grammar: AnyGrammar) -> None:
        self._chart = grammar.chart
        frequencies = _get_segment_frequencies(grammar)
        rare_mask = self._chart.encode_mask(
            segment for segment in frequencies if is_rare(frequencies[segment])
        )
        unattested_mask = self._chart.encode_mask(
            segment for segment in frequencies if not frequencies[segment]
        )
        self._attested_mask = self._chart.all_segments_mask & ~unattested_mask
        self._segment_namer = SegmentNamer(identify_segments(self._chart), rare_mask)
        self._symbol_namer = SymbolNamer(grammar.symbols, self._segment_namer)

    def describe_constraint(self, entry: WeightedConstraint) -> Description:
        """Return the description of `entry`, which is worded as a ban only if `entry.type` is `BAN`."""
        constraint = entry.constraint
        if isinstance(constraint, FaithfulnessConstraint):
            sentence = write_faithfulness_sentence(constraint, self._segment_namer)
            return Description(_finish_sentence(sentence, entry), topics.FAITHFULNESS)

        patterns = resolve_patterns(constraint, self._symbol_namer)
        sentence = MarkednessWriter(entry, self._symbol_namer, self._attested_mask).write_sentence(patterns)
        topic = select_topic(constraint, patterns, self._symbol_namer)
        return Description(_finish_sentence(sentence, entry), topic)

    def name_segments(self, segments: Iterable[str], plural: bool = False) -> str:
        """Return a noun phrase for `segments`, such as "h or a glide", or if `plural` "h and glides"."""
        phrase = self._segment_namer.name_mask(self._chart.encode_mask(segments))
        return phrase.plural if plural else phrase.singular


def _get_segment_frequencies(grammar: AnyGrammar) -> dict[str, float]:
    """Return the occurrences per word of the segments whose counts the grammar's background records."""
    word_count = sum(grammar.lengths.values())
    frequencies: dict[str, float] = {}
    for table in grammar.background.weight_tables:
        if isinstance(table, UnigramWeights) and word_count and table.observed.any():
            frequencies.update(zip(table.segments, (table.observed[0] / word_count).tolist()))
    return {
        segment: value for segment, value in frequencies.items() if segment in grammar.chart.segment_index
    }


def _finish_sentence(sentence: str, entry: WeightedConstraint) -> str:
    """Add the period, and qualify a tendency that its weight or its observed count does not support."""
    if entry.type == BAN:
        return f"{sentence}."
    violation_values = {term.violation_value for term in entry.constraint.terms}
    if sum(value > 0 for value in violation_values) > 1:
        sentence += ", some pairs more than others"

    clause = sentence[0].lower() + sentence[1:]
    if entry.observed and entry.weight == 0:
        return f"This has no weight, but would mean that {clause}."
    if entry.observed and entry.expected_by_chance and entry.observed >= entry.expected_by_chance:
        return f"Allowing for the other constraints, {clause}; by itself, this holds no better than chance."
    return f"{sentence}."
