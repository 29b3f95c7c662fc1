"""`Sketch`, a grammar as the phonotactics chapter of a reference grammar, and `build_sketch`.

A sketch is plain text in a fixed structure, with no markup. The terminal, the report, the app and LaTeX all
draw the same one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import BAN, TENDENCY, Constraint
from fstphon.core.text import format_count
from fstphon.description.describer import Description
from fstphon.description.naming.noun_phrases import join_words
from fstphon.description.overview import Fact, build_overview
from fstphon.description.topics import TOPICS
from fstphon.model.grammar import WeightedConstraint
from fstphon.model.illustrations import ExcludedExample
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar

# A tendency with a smaller weight is displayed with the weight 0.00, and is set apart as `_WEIGHTLESS`.
MIN_EFFECTIVE_WEIGHT = 0.005
_WEIGHTLESS = "weightless"
# The heading and the introduction of the part for each type of constraint.
_PART_TEXTS = {
    BAN: ("Bans", "Hardly any word breaks a ban."),
    TENDENCY: ("Tendencies", "A word may go against a tendency, but is then less likely."),
    None: ("Constraints", "A form that violates one of these is less likely."),
    _WEIGHTLESS: ("Without effect", "These have no weight, so the grammar does not claim what they say."),
}


class WordPiece(NamedTuple):
    """Consecutive segments of a word, and whether they are those that violate a constraint."""

    text: str
    is_marked: bool


@dataclass(frozen=True)
class SketchEntry:
    """One constraint. Any text but `sentence` may be empty.

    Attributes:
        number: Its `number` in `show`.
        constraint: The constraint, whose notation each renderer typesets.
        sentence: What it says, in English.
        excluded_label: The words that introduce `excluded_word`.
        excluded_word: A made-up word that violates it. The pieces are separated by spaces.
        exception_label: How many real words violate it, in words that introduce `exceptions`.
        exceptions: Some of those words, as the dictionary spells them or else as segments.
        members: Its pattern with the segments of each class.
        figures: Its weight and other statistics.
    """

    number: int
    constraint: Constraint
    sentence: str
    excluded_label: str
    excluded_word: tuple[WordPiece, ...]
    exception_label: str
    exceptions: tuple[str, ...]
    members: str
    figures: str


class SketchSection(NamedTuple):
    """The constraints of one type and topic, strongest first."""

    heading: str
    entries: list[SketchEntry]


class SketchPart(NamedTuple):
    """The constraints of one type."""

    heading: str
    introduction: str
    sections: list[SketchSection]


@dataclass(frozen=True)
class Sketch:
    """A description of a grammar.

    Attributes:
        summary: A sentence that counts its constraints and its words.
        overview: The inventory, the syllable, the onsets and the codas.
        parts: The bans, the tendencies, the constraints that have no type, and those that have no weight.
    """

    summary: str
    overview: list[Fact]
    parts: list[SketchPart]

    @property
    def entries(self) -> list[SketchEntry]:
        """The entries of all the parts."""
        return [entry for part in self.parts for section in part.sections for entry in section.entries]

    @property
    def has_excluded_words(self) -> bool:
        """Whether any entry has an `excluded_word`, whose marks a renderer must then explain."""
        return any(entry.excluded_word for entry in self.entries)


class DescribedConstraint(NamedTuple):
    """A constraint's `number`, its entry with its type and its excluded example, and its description."""

    number: int
    entry: WeightedConstraint
    description: Description


def build_sketch(
    grammar: AnyGrammar, constraints: Sequence[DescribedConstraint], include_overview: bool = True
) -> Sketch:
    """Return the sketch of `grammar` with only `constraints`."""
    parts: list[SketchPart] = []
    for part_key, (heading, introduction) in _PART_TEXTS.items():
        sections = []
        for topic, topic_heading in TOPICS.items():
            section_items = [
                item
                for item in constraints
                if (_classify_entry(item.entry), item.description.topic) == (part_key, topic)
            ]
            section_items.sort(key=lambda item: _measure_strength(item.entry), reverse=True)
            if section_items:
                entries = [_build_entry(grammar, item) for item in section_items]
                sections.append(SketchSection(topic_heading, entries))
        if sections:
            if not parts and any(any(item.entry.example_spellings) for item in constraints):
                introduction += " An exception may be just one of a word's listed pronunciations."
            parts.append(SketchPart(heading, introduction, sections))
    overview = build_overview(grammar) if include_overview else []
    return Sketch(_format_summary(grammar, constraints), overview, parts)


def _classify_entry(entry: WeightedConstraint) -> str | None:
    """Return the key in `_PART_TEXTS` for `entry`. A ban decides `well_formed` whatever its weight."""
    return _WEIGHTLESS if entry.type != BAN and entry.weight < MIN_EFFECTIVE_WEIGHT else entry.type


def _measure_strength(entry: WeightedConstraint) -> tuple[float, float]:
    """Return the number of violations that the corpus lacks, if that is known, and then the weight."""
    deficit = (entry.expected_by_chance or 0.0) - (entry.observed or 0.0)
    return float(np.nan_to_num(deficit)), float(np.nan_to_num(entry.weight))


def _format_summary(grammar: AnyGrammar, constraints: Sequence[DescribedConstraint]) -> str:
    summary = f"A grammar of {format_count(len(grammar.entries), 'constraint')}"
    if isinstance(grammar, MappingGrammar):
        summary += " that maps inputs to outputs"
    elif grammar.corpus_profile:
        summary += f" for a list of {format_count(grammar.corpus_profile.word_count, 'word')}"
    if len(constraints) < len(grammar.entries):
        return f"{summary}. Shown here: {len(constraints) or 'none'}."

    types = [_classify_entry(item.entry) for item in constraints]
    if set(types) - {_WEIGHTLESS} == {BAN, TENDENCY}:
        counts = [
            format_count(types.count(BAN), "ban"),
            format_count(types.count(TENDENCY), "tendency", "tendencies"),
        ]
        if _WEIGHTLESS in types:
            counts.append(f"{types.count(_WEIGHTLESS)} without effect")
        summary += f": {join_words(counts, 'and')}"
    return summary + "."


def _build_entry(grammar: AnyGrammar, item: DescribedConstraint) -> SketchEntry:
    entry = item.entry
    example = None if _classify_entry(entry) == _WEIGHTLESS else entry.excluded_example
    return SketchEntry(
        number=item.number,
        constraint=entry.constraint,
        sentence=item.description.sentence,
        excluded_label="Rules out" if entry.type == BAN else "Disfavours",
        excluded_word=_split_marked_word(example) if example else (),
        exception_label=_format_exception_label(entry),
        exceptions=_format_exceptions(entry),
        members=grammar.format_members(entry.constraint),
        figures=", ".join(_list_figures(entry)),
    )


def _split_marked_word(example: ExcludedExample) -> tuple[WordPiece, ...]:
    pieces = []
    for is_marked, tokens in groupby(enumerate(example.word.split()), lambda pair: pair[0] in example.marked):
        pieces.append(WordPiece(" ".join(token for _, token in tokens), is_marked))
    return tuple(pieces)


def _format_exceptions(entry: WeightedConstraint) -> tuple[str, ...]:
    """Return the spelling of each example, with its segments if another example has the same spelling."""
    spellings = entry.example_spellings or entry.examples
    return tuple(
        f"{spelling} /{segments}/" if spelling and spellings.count(spelling) > 1 else spelling or segments
        for spelling, segments in zip(spellings, entry.examples)
    )


def _format_exception_label(entry: WeightedConstraint) -> str:
    if entry.violating_words is not None:
        count = entry.violating_words
        label = format_count(count, "exception")
    elif entry.observed is not None:  # These may be fractional, or several in one word.
        count = round(entry.observed)
        label = format_count(count, "violation") if count else f"{entry.observed:.2g} violations"
    else:
        return "Exceptions:" if entry.examples else ""

    if entry.examples:
        return f"{label}:" if count == len(entry.examples) else f"{label}, such as"
    return label if count or entry.observed else "No exceptions"


def _list_figures(entry: WeightedConstraint) -> Iterable[str]:
    if not np.isnan(entry.weight):
        yield f"weight {entry.weight:.2f}"
    if entry.type != BAN and entry.observed is not None and (entry.expected_by_chance or 0) > 0:
        ratio = entry.observed / (entry.expected_by_chance or 1)
        percentage = "under 1%" if 0 < ratio < 0.01 else f"{ratio:.0%}"
        yield f"{percentage} of the violations expected by chance"
    if entry.stability is not None:
        yield f"stability {entry.stability:.2f}"
