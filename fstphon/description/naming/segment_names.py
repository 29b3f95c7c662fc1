"""`SegmentNamer`, which finds the shortest true name for a set of segments.

A name is a union of textbook classes and listed symbols, or a class with exceptions. It denotes exactly the
set's members, except that it may differ on rare segments, so that one loanword does not rename a class.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from fstphon.description.naming import textbook_classes
from fstphon.description.naming.noun_phrases import NounPhrase, Term
from fstphon.description.naming.phonetics import Phonetics
from fstphon.description.naming.prosodic_modifiers import ProsodicModifier, find_prosodic_modifier
from fstphon.description.naming.textbook_classes import TextbookClass

# The costs of a phrase's parts. Each listed symbol and each word of a class's name costs 1. So "a liquid" is
# preferred to "l or r", that to "a voiced stop", and that to "b, d or g".
_ARTICLE_COST = 0.6
_UNION_COST = 0.6
_EXCEPTION_COST = 1.0
_MODIFIER_COST = 0.6

_get_cost = attrgetter("cost")


class _Vocabulary(NamedTuple):
    """What a phrase for some of one major class may consist of.

    Attributes:
        classes: The textbook classes.
        symbol_masks: The segments that each symbol of a list stands for. Earlier symbols are preferred.
        relevant_mask: The segments on which the phrase must agree with the set.
    """

    classes: Sequence[TextbookClass]
    symbol_masks: dict[str, int]
    relevant_mask: int


class SegmentNamer:
    """Names sets of the segments of one chart. A name may be wrong about the segments in `rare_mask`."""

    def __init__(self, phonetics: Phonetics, rare_mask: int = 0) -> None:
        self.phonetics = phonetics
        chart = phonetics.chart
        self.common_mask = chart.all_segments_mask & ~rare_mask
        self.vowel_mask = phonetics.match_values("+syllabic")
        self.consonant_mask = phonetics.match_values("-syllabic")
        self._classes_by_major_class = {
            self.consonant_mask: textbook_classes.list_consonant_classes(phonetics),
            self.vowel_mask: textbook_classes.list_vowel_classes(phonetics),
            chart.all_segments_mask & ~self.consonant_mask & ~self.vowel_mask: (
                textbook_classes.list_tone_classes(phonetics)
            ),
        }

        self._stem_masks: defaultdict[str, int] = defaultdict(int)
        for stem, segment_mask in zip(phonetics.stems, chart.segment_masks.values()):
            self._stem_masks[stem] |= segment_mask
        # A stem that is also a segment, such as a beside ˈa, means only that segment if it has no modifier.
        self._symbol_masks = {
            stem: mask for stem, mask in self._stem_masks.items() if stem not in chart.segment_masks
        } | chart.segment_masks
        self._symbol_order = {symbol: index for index, symbol in enumerate(chart.segments)}
        for index, stem in enumerate(phonetics.stems):
            self._symbol_order.setdefault(stem, index)
        self.name_mask = cache(self._name_mask)

    def find_modifier(self, member_mask: int) -> ProsodicModifier:
        """Return the stresses and tones to which the vowels in `member_mask` are restricted."""
        relevant_mask = self.get_relevant_mask(member_mask)
        vowel_mask = member_mask & self.vowel_mask & relevant_mask
        if not vowel_mask:
            return ProsodicModifier(self.vowel_mask)
        stem_mask = self._get_stem_closure(vowel_mask)
        return find_prosodic_modifier(self.phonetics, vowel_mask, relevant_mask, stem_mask)

    def _get_stem_closure(self, member_mask: int) -> int:
        """Return the members with every stress and tone."""
        return sum(mask for mask in self._stem_masks.values() if mask & member_mask)

    def get_relevant_mask(self, member_mask: int) -> int:
        """Return the segments that a name must be right about: the common ones, if any is a member."""
        return self.common_mask if member_mask & self.common_mask else self.phonetics.chart.all_segments_mask

    def _name_mask(self, member_mask: int) -> NounPhrase:
        """Return the cheapest phrase for `member_mask`. `name_mask` is this method with a cache."""
        if not member_mask:
            return NounPhrase((Term("non-existent segment"),))
        relevant_mask = self.get_relevant_mask(member_mask)
        phrase = self._name_union(member_mask, relevant_mask, allow_exceptions=True)
        # "Any segment other than a vowel or s" would be a roundabout name for some consonants.
        if any(not member_mask & relevant_mask & ~mask for mask in (self.consonant_mask, self.vowel_mask)):
            return phrase

        exceptions = self._name_union(~member_mask, relevant_mask, allow_exceptions=False)
        inventory = TextbookClass("segment", self.phonetics.chart.all_segments_mask)
        return min(_exclude_members(inventory, exceptions), phrase, key=_get_cost)

    def _name_union(self, member_mask: int, relevant_mask: int, allow_exceptions: bool) -> NounPhrase:
        """Name the members of each major class, and return the cheapest union with at most one exception."""
        unions = [NounPhrase()]
        for class_mask, classes in self._classes_by_major_class.items():
            part_mask = member_mask & class_mask & relevant_mask
            if not part_mask:
                continue
            vocabulary = _Vocabulary(classes, self._symbol_masks, class_mask & relevant_mask)
            parts = list(self._iter_phrases(part_mask, vocabulary, allow_exceptions))
            if class_mask == self.vowel_mask:
                parts += self._iter_modified_phrases(part_mask, vocabulary, allow_exceptions)
            unions = [
                union.add_phrase(part)
                for union in unions
                for part in parts
                if not (_has_exceptions(union) and _has_exceptions(part))
            ]

        best = min(unions, key=_get_cost)
        # Plain symbols come first, where no modifier can be taken to apply to them.
        terms = sorted(
            best.terms, key=lambda term: (bool(term.exceptions), term != Term(symbols=term.symbols))
        )
        return best._replace(terms=tuple(terms))

    def _iter_modified_phrases(
        self, member_mask: int, vocabulary: _Vocabulary, allow_exceptions: bool
    ) -> Iterator[NounPhrase]:
        """Yield phrases such as "unstressed AA or AO", if the members are some stems with some prosody."""
        stem_mask = self._get_stem_closure(member_mask)
        modifier = find_prosodic_modifier(self.phonetics, member_mask, vocabulary.relevant_mask, stem_mask)
        relevant_mask = vocabulary.relevant_mask & modifier.mask
        if stem_mask & relevant_mask != member_mask:
            return

        vocabulary = _Vocabulary(vocabulary.classes, self._stem_masks, relevant_mask)
        if not modifier.adjective and not modifier.suffix:
            suffix = "with any tone" if self.phonetics.tone_masks else "with or without stress"
            stems = self._list_symbols(member_mask, vocabulary)
            term = stems.terms[0]._replace(suffix=suffix)
            yield NounPhrase((term,), stems.mask, stems.cost + _MODIFIER_COST)
            return

        for phrase in self._iter_phrases(member_mask, vocabulary, allow_exceptions):
            terms = [
                term._replace(adjective=modifier.adjective, suffix=modifier.suffix) for term in phrase.terms
            ]
            cost = phrase.cost + _MODIFIER_COST * len(terms)
            yield NounPhrase(tuple(terms), phrase.mask & modifier.mask, cost)

    def _iter_phrases(
        self, member_mask: int, vocabulary: _Vocabulary, allow_exceptions: bool
    ) -> Iterator[NounPhrase]:
        """Yield the cheapest union for `member_mask`, and each class that is cheaper with its exceptions."""
        best = self._cover_members(member_mask, vocabulary)
        yield best
        for textbook_class in vocabulary.classes:
            if member_mask & ~textbook_class.mask:
                continue
            excluded_mask = textbook_class.mask & vocabulary.relevant_mask & ~member_mask
            min_cost = _compute_class_cost(textbook_class) + (_EXCEPTION_COST + 1 if excluded_mask else 0)
            if min_cost < best.cost and (allow_exceptions or not excluded_mask):
                phrase = _exclude_members(textbook_class, self._cover_members(excluded_mask, vocabulary))
                if phrase.cost < best.cost:
                    best = phrase
                    yield best

    def _cover_members(self, member_mask: int, vocabulary: _Vocabulary) -> NounPhrase:
        """Return the cheapest union that takes disjoint classes greedily and lists the other members."""
        outside_mask = vocabulary.relevant_mask & ~member_mask
        subclasses = [item for item in vocabulary.classes if not item.mask & outside_mask]
        # This has one member for each symbol of the list, so a bit count is a number of symbols.
        symbol_masks = [mask & member_mask for mask in _select_symbols(member_mask, vocabulary).values()]
        representative_mask = sum(mask & -mask for mask in symbol_masks)

        def compute_saving(item: TextbookClass) -> float:
            return (item.mask & representative_mask).bit_count() - _compute_class_cost(item)

        classes = NounPhrase()
        unions = [self._list_symbols(member_mask, vocabulary)]
        while subclasses := [item for item in subclasses if compute_saving(item) > 0]:
            best_class = max(subclasses, key=compute_saving)
            classes = classes.add_phrase(_exclude_members(best_class, NounPhrase()))
            unions.append(self._list_symbols(member_mask & ~classes.mask, vocabulary).add_phrase(classes))
            subclasses = [item for item in subclasses if not item.mask & best_class.mask & member_mask]
        costed_unions = [
            union._replace(cost=union.cost + _UNION_COST * len(union.terms[1:])) for union in unions
        ]
        return min(costed_unions, key=_get_cost)

    def _list_symbols(self, member_mask: int, vocabulary: _Vocabulary) -> NounPhrase:
        symbol_masks = _select_symbols(member_mask, vocabulary)
        symbols = tuple(sorted(symbol_masks, key=self._symbol_order.__getitem__))
        terms = (Term(symbols=symbols),) if symbols else ()
        return NounPhrase(terms, sum(symbol_masks.values()), len(symbols))


def _select_symbols(member_mask: int, vocabulary: _Vocabulary) -> dict[str, int]:
    """Return the masks of disjoint symbols that cover `member_mask` and no other relevant segment."""
    outside_mask = vocabulary.relevant_mask & ~member_mask
    selected_masks = {}
    for symbol, mask in vocabulary.symbol_masks.items():
        if mask & member_mask and not mask & outside_mask:
            selected_masks[symbol] = mask
            member_mask &= ~mask
    return selected_masks


def _exclude_members(textbook_class: TextbookClass, exceptions: NounPhrase) -> NounPhrase:
    """Return the phrase for `textbook_class` without `exceptions`, which may be empty."""
    cost = _compute_class_cost(textbook_class)
    if exceptions.terms:
        cost += _EXCEPTION_COST + exceptions.cost
    term = Term(textbook_class.noun, exceptions=exceptions.terms)
    return NounPhrase((term,), textbook_class.mask & ~exceptions.mask, cost)


def _compute_class_cost(textbook_class: TextbookClass) -> float:
    return textbook_class.noun.count(" ") + 1 + _ARTICLE_COST


def _has_exceptions(phrase: NounPhrase) -> bool:
    return any(term.exceptions for term in phrase.terms)
