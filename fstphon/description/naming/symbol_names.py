"""`SymbolNamer`, which names a set of symbols: segments with their syllable roles and weights."""

from functools import cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from fstphon.description.naming.noun_phrases import NounPhrase, Term
from fstphon.description.naming.segment_names import SegmentNamer
from fstphon.phonology.chart import get_bit_indices
from fstphon.phonology.pattern import CODA, HEAVY, ONSET
from fstphon.wfst.syllable_weight import build_weight_alphabet
from fstphon.wfst.symbol_table import ATTACHED, SymbolTable


class Name(NamedTuple):
    """The forms of a name for a set of symbols.

    Attributes:
        singular: The phrase for any one member, with its article.
        plural: The phrase for all the members.
        is_countable: Whether a number can precede `plural`, and another determiner can replace the article.
        cost: The reading effort, as in `NounPhrase`.
        extra_mask: The rare segments that the name covers, although they are not members.
        missing_mask: The rare members that it does not cover.
    """

    singular: str
    plural: str
    is_countable: bool
    cost: float
    extra_mask: int
    missing_mask: int

    @property
    def noun(self) -> str:
        """The singular of a countable name, without its article."""
        return self.singular.partition(" ")[2]


class SymbolNamer:
    """Names sets of symbols, which are bit masks over the attribute `symbols`.

    Attributes:
        symbols: The grammar's symbols, with a heavy and a light variant of each short nucleus.
        segment_namer: The namer of their segments.
        onset_mask: The symbols in onsets. Like `coda_mask` and `nucleus_mask`, it is 0 without syllables.
    """

    def __init__(self, symbols: SymbolTable, segment_namer: SegmentNamer) -> None:
        has_weights = symbols.syllable_rule is not None and HEAVY not in symbols.features
        self.symbols = build_weight_alphabet(symbols).symbols if has_weights else symbols
        self.segment_namer = segment_namer
        self._segment_ids = self.symbols.segment_ids.tolist()
        self._masks_by_segment = list(self.symbols.segment_masks.values())
        self.get_segment_mask = cache(self._get_segment_mask)
        self.get_symbol_mask = cache(self._get_symbol_mask)
        self.name_symbols = cache(self._name_symbols)

        self.vowel_mask = self.get_symbol_mask(segment_namer.vowel_mask)
        self.consonant_mask = self.get_symbol_mask(segment_namer.consonant_mask)
        self.onset_mask = self._get_role_mask(ONSET)
        self.coda_mask = self._get_role_mask(CODA)
        self.nucleus_mask = self.symbols.nucleus_mask if symbols.syllable_rule else 0
        self._weight_masks = {}
        if has_weights:
            self._weight_masks["heavy"] = self.symbols.feature_value_masks["+" + HEAVY]
            self._weight_masks["light"] = self.symbols.feature_value_masks["-" + HEAVY]
        self._context_masks = {
            "": self.symbols.all_segments_mask,
            "in an onset": self.onset_mask,
            "in a coda": self.coda_mask,
            "as a nucleus": self.nucleus_mask,
            **{f"as the nucleus of a {weight} syllable": mask for weight, mask in self._weight_masks.items()},
            "as an offglide": self._get_role_mask(ATTACHED),
        }

    def remove_roles(self, symbol_mask: int) -> int:
        """Return all the symbols of the segments that have a symbol in `symbol_mask`."""
        return self.get_symbol_mask(self.get_segment_mask(symbol_mask))

    def is_prosodic(self, symbol_mask: int, universe_mask: int = -1) -> bool:
        """Return whether the segments are all the vowels of `universe_mask` with some stresses and tones."""
        segment_mask = self.get_segment_mask(symbol_mask)
        modified_mask = self.segment_namer.find_modifier(segment_mask).mask & self.get_segment_mask(
            universe_mask
        )
        return not (modified_mask ^ segment_mask) & (self.segment_namer.get_relevant_mask(segment_mask))

    def name_syllables(self, symbol_mask: int) -> Name | None:
        """Name the syllables with these nuclei, as in "a stressed heavy syllable", or else return None."""
        for weight, weight_mask in {"": self.nucleus_mask, **self._weight_masks}.items():
            if not symbol_mask or self.remove_roles(symbol_mask) & weight_mask != symbol_mask:
                continue
            noun = f"{weight} syllable".lstrip()
            segment_mask = self.get_segment_mask(symbol_mask)
            modifier = self.segment_namer.find_modifier(segment_mask)
            if self.is_prosodic(symbol_mask, weight_mask):
                term = Term(noun, adjective=modifier.adjective, suffix=modifier.suffix)
                phrase = NounPhrase((term,), modifier.mask & self.get_segment_mask(weight_mask))
                return _build_name(phrase, segment_mask)
            nuclei = self.segment_namer.name_mask(segment_mask)
            term = Term(noun, suffix=f"with {nuclei.singular}")
            return _build_name(nuclei._replace(terms=(term,)), segment_mask)
        return None

    def _name_symbols(self, symbol_mask: int, required_mask: int = 0) -> Name:
        """Return the name of `symbol_mask`. `name_symbols` is this method with a cache.

        The name covers the members among the segments of `required_mask`, even if they are rare.
        """
        names = [
            _build_name(self._name_segments(segment_mask, required_mask), segment_mask, context)
            for context, segment_mask in self._split_by_context(symbol_mask).items()
        ]
        if len(names) == 1:
            return names[0]
        singulars, plurals, _, costs, extra_masks, missing_masks = zip(*names)
        return Name(
            singular=f"either {', or '.join(singulars)}",
            plural=", and ".join(plurals),
            is_countable=False,
            cost=sum(costs) + len(names),
            extra_mask=reduce(or_, extra_masks),
            missing_mask=reduce(or_, missing_masks),
        )

    def _name_segments(self, segment_mask: int, required_mask: int) -> NounPhrase:
        phrase = self.segment_namer.name_mask(segment_mask)
        omitted_mask = segment_mask & required_mask & ~phrase.mask
        if not omitted_mask:
            return phrase
        omitted = tuple(self.symbols.chart.decode_mask(omitted_mask))
        return NounPhrase((Term(symbols=omitted),), omitted_mask, len(omitted)).add_phrase(phrase)

    def _split_by_context(self, symbol_mask: int) -> dict[str, int]:
        """Return the mask of the segments that are members in each of a few contexts, such as "in a coda"."""
        for context, context_mask in self._context_masks.items():
            if self.remove_roles(symbol_mask) & context_mask == symbol_mask:
                return {context: self.get_segment_mask(symbol_mask)}

        segment_masks = {}
        remaining_mask = symbol_mask
        for context, context_mask in self._context_masks.items():
            excluded_segments = self.get_segment_mask(context_mask & ~symbol_mask)
            if segment_mask := self.get_segment_mask(context_mask & remaining_mask) & ~excluded_segments:
                segment_masks[context] = segment_mask
                remaining_mask &= ~(self.get_symbol_mask(segment_mask) & context_mask)
        return segment_masks

    def _get_segment_mask(self, symbol_mask: int) -> int:
        symbol_indices = get_bit_indices(symbol_mask & self.symbols.all_segments_mask)
        return sum({1 << self._segment_ids[index] for index in symbol_indices})

    def _get_symbol_mask(self, segment_mask: int) -> int:
        return sum(self._masks_by_segment[index] for index in get_bit_indices(segment_mask))

    def _get_role_mask(self, role: str) -> int:
        return sum(1 << index for index in np.flatnonzero(self.symbols.roles == role).tolist())


def _build_name(phrase: NounPhrase, segment_mask: int, context: str = "") -> Name:
    return Name(
        singular=f"{phrase.singular} {context}".rstrip(),
        plural=f"{phrase.plural} {context}".rstrip(),
        is_countable=phrase.is_countable,
        cost=phrase.cost + bool(context),
        extra_mask=phrase.mask & ~segment_mask,
        missing_mask=segment_mask & ~phrase.mask,
    )
