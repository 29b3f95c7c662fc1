"""`MarkednessWriter`, which writes the sentence for a constraint on the segments of a word."""

from fstphon.constraints.constraint import ACROSS_MORPHEMES, BAN, WITHIN_MORPHEMES
from fstphon.description.agreement import Agreement, find_agreement
from fstphon.description.frames import SYLLABLE, WORD, Frame, find_frame
from fstphon.description.naming.noun_phrases import add_article, format_number
from fstphon.description.naming.symbol_names import Name, SymbolNamer
from fstphon.description.pattern_phrases import PatternPhraser
from fstphon.description.resolved_patterns import Slot, is_plain_slot, list_slots
from fstphon.model.grammar import WeightedConstraint
from fstphon.phonology.pattern import CODA, ONSET, Pattern

# The singular and the infinitive of the verb, by (is_initial, is_final).
_VERBS = {
    (False, False): ("has", "have"),
    (True, False): ("begins with", "begin with"),
    (False, True): ("ends in", "end in"),
    (True, True): ("consists of just", "consist of just"),
}
_DOMAIN_PHRASES = {
    "": "",
    WITHIN_MORPHEMES: " within a morpheme",
    ACROSS_MORPHEMES: " across a morpheme boundary",
}


class MarkednessWriter:
    """Writes one sentence.

    Args:
        entry: The constraint, whose type and exceptions decide how strongly the sentence is worded.
        namer: The namer of the grammar's symbols.
        attested_mask: The segments that occur in the corpus. A name's errors about the others are harmless.
    """

    def __init__(self, entry: WeightedConstraint, namer: SymbolNamer, attested_mask: int) -> None:
        self._entry = entry
        self._namer = namer
        self._attested_mask = attested_mask
        self._tier_mask = entry.constraint.tier.get_member_mask(namer.symbols)
        self._is_local = self._tier_mask == namer.symbols.all_segments_mask
        self._domain_phrase = _DOMAIN_PHRASES[entry.constraint.domain]
        self._phraser = PatternPhraser(namer, self._tier_mask, _encode_example_segments(entry, namer))

    def write_sentence(self, patterns: list[Pattern]) -> str:
        """Return the sentence for the constraint's resolved `patterns`, without the final period."""
        sentence = self._write_claim(patterns)
        is_exceptionless = self._entry.type == BAN and not self._entry.observed
        if is_exceptionless and self._phraser.overstated_mask & self._attested_mask:
            return f"{sentence}, rare sounds aside"
        return sentence

    def _write_claim(self, patterns: list[Pattern]) -> str:
        if not patterns:
            return "No possible word is penalised by this constraint"
        boundary = Slot(self._namer.symbols.boundary_mask)
        if patterns == [(boundary, boundary)] and not self._domain_phrase:
            return self._write_requirement()
        if agreement := find_agreement(patterns, self._namer):
            return self._write_agreement(agreement)

        use_syllables = self._is_local and len(patterns) == 1 and not self._domain_phrase
        frames, bodies = zip(*(find_frame(pattern, self._namer, use_syllables) for pattern in patterns))
        if len(bodies) == 1 and (sentence := self._write_repetition(frames[0], bodies[0])):
            return sentence
        return self._write_prohibition(frames[0], self._format_bodies(frames[0], bodies))

    def _select_wording(self, exceptionless: str, nearly_exceptionless: str, tendency: str) -> str:
        if self._entry.type != BAN:
            return tendency
        return nearly_exceptionless if self._entry.observed else exceptionless

    def _write_prohibition(self, frame: Frame, phrase: str, is_limit: bool = False) -> str:
        singular, infinitive = _VERBS[frame.is_initial, frame.is_final]
        avoidance = "to avoid" if frame == Frame() and not is_limit else f"not to {infinitive}"
        opening = self._select_wording(
            f"No {frame.unit} {singular}",
            f"Almost no {frame.unit} {singular}",
            f"{frame.unit.capitalize()}s tend {avoidance}",
        )
        return f"{opening} {phrase}"

    def _format_bodies(self, frame: Frame, bodies: tuple[Pattern, ...]) -> str:
        """Return the phrase for all the alternatives in `bodies`, with the domain and the tier."""
        masks = [slot.mask for body in bodies for slot in list_slots(body)]
        nucleus_mask = self._namer.nucleus_mask
        is_plain = all(is_plain_slot(part) for body in bodies for part in body)
        syllable_names = [self._namer.name_syllables(mask) for mask in masks] if is_plain else [None]
        has_roles = any(mask != self._namer.remove_roles(mask) for mask in masks)

        # A lone slot matches the same words on any tier that has it.
        if not frame.is_anchored and all(len(body) == len(list_slots(body)) == 1 for body in bodies):
            self._phraser.names_syllables = has_roles and all(syllable_names)
            return self._format_alternatives(frame, bodies)

        if self._tier_mask == nucleus_mask:
            # "Two unstressed syllables" needs no vowels, but "a syllable with a rounded vowel" is wordy.
            is_pair = not frame.is_anchored and all(
                len(body) == len(list_slots(body)) == 2 for body in bodies
            )
            needs_vowels = not is_plain or not all(map(self._namer.is_prosodic, masks))
            if is_pair and needs_vowels and not has_roles and not any(mask & ~nucleus_mask for mask in masks):
                return self._join_alternatives([self._format_syllable_pair(body) for body in bodies])
            if all(syllable_names):
                self._phraser.names_syllables = True
                return self._format_alternatives(frame, bodies)

        phrase = self._format_alternatives(frame, bodies)
        return phrase + self._phraser.format_tier(self._namer.symbols.all_segments_mask)

    def _format_alternatives(self, frame: Frame, bodies: tuple[Pattern, ...]) -> str:
        return self._join_alternatives([self._format_body(frame, body) for body in bodies])

    def _format_body(self, frame: Frame, body: Pattern) -> str:
        if frame.is_initial and frame.is_final and len(body) == 1 and self._phraser.is_segment_slot(body[0]):
            name = self._phraser.name_symbols(body[0].mask)
            if name.is_countable:
                return f"one {name.noun}"
        return self._phraser.format_pattern(body, "" if frame.is_anchored else " in a row")

    def _format_syllable_pair(self, body: Pattern) -> str:
        adjacency_phrase = " in neighbouring syllables"
        phrase = self._phraser.format_pattern(body, adjacency_phrase)
        return phrase if adjacency_phrase in phrase else f"{phrase} in the next syllable"

    def _join_alternatives(self, phrases: list[str]) -> str:
        separator = "; or " if "," in "".join(phrases) else ", or "
        return separator.join(phrases) + self._domain_phrase

    def _write_repetition(self, frame: Frame, body: Pattern) -> str:
        """Return a shorter sentence for a `body` that only repeats one slot, or "" if there is none."""
        slot = body[0]
        if frame.is_anchored or not self._phraser.is_segment_slot(slot) or set(body) != {slot}:
            return ""

        is_margin = frame.unit in (ONSET, CODA) and slot == Slot(self._namer.consonant_mask)
        if len(body) == 1:
            return self._write_prohibition(Frame(SYLLABLE), add_article(frame.unit)) if is_margin else ""
        if is_margin or (slot == Slot(self._tier_mask) and not self._is_local):
            return self._write_limit(frame, slot.mask, max_count=len(body) - 1)

        common_segments = self._namer.get_segment_mask(slot.mask) & self._namer.segment_namer.common_mask
        is_identity = bool(slot.coindex) or common_segments.bit_count() == 1
        if is_identity and len(body) == 2 and self._is_local and frame.unit == WORD:
            sentence = self._write_doubling(slot.mask) + self._domain_phrase
            # Without this, the sentence would seem to exclude geminates such as kː.
            has_long_segments = common_segments & self._namer.segment_namer.phonetics.match_values("+long")
            return f"{sentence}, counting a long sound as one" if has_long_segments else sentence
        return ""

    def _write_limit(self, frame: Frame, symbol_mask: int, max_count: int) -> str:
        """Return a sentence such as "No onset has more than one consonant", or "" if the name is a list."""
        name = self._name_countable(symbol_mask, is_tier=False)
        if not name.is_countable:
            return ""
        limit = f"{format_number(max_count)} {name.noun if max_count == 1 else name.plural}"
        return self._write_prohibition(frame, f"more than {limit}{self._domain_phrase}", is_limit=True)

    def _write_doubling(self, symbol_mask: int) -> str:
        name = self._phraser.name_symbols(symbol_mask)
        if not name.is_countable:
            opening = self._select_wording(
                "No word doubles", "Almost no word doubles", "Words tend not to double"
            )
            return f"{opening} {name.singular}"
        plural = name.plural[0].upper() + name.plural[1:]
        opening = self._select_wording(
            f"No {name.noun} is", f"{plural} are almost never", f"{plural} tend not to be"
        )
        return f"{opening} doubled"

    def _write_requirement(self) -> str:
        """Return the sentence for a ban on words with no symbol of the tier."""
        name = self._name_countable(self._tier_mask, is_tier=True)
        opening = self._select_wording("Every word has", "Almost every word has", "Words tend to have")
        return f"{opening} {name.singular}"

    def _name_countable(self, symbol_mask: int, is_tier: bool) -> Name:
        """Name `symbol_mask` for a sentence that counts it, in which a vowel with main stress is a stress."""
        name = self._phraser.name_symbols(symbol_mask, is_tier)
        main_mask = self._namer.segment_namer.phonetics.match_values("+main")
        if main_mask and symbol_mask == self._namer.get_symbol_mask(main_mask):
            return name._replace(singular="a main stress", plural="main stresses", is_countable=True)
        return name

    def _write_agreement(self, agreement: Agreement) -> str:
        all_mask = self._namer.symbols.all_segments_mask
        nucleus_mask = self._namer.nucleus_mask
        first = self._phraser.name_symbols(agreement.first_mask)
        second = self._phraser.name_symbols(agreement.second_mask)
        tier_clause = self._phraser.format_tier(all_mask)
        is_whole_tier = first.plural == second.plural == self._namer.name_symbols(self._tier_mask).plural
        if is_whole_tier and not self._tier_mask & ~nucleus_mask:
            subject = "The vowels of neighbouring syllables"
            tier_clause = self._phraser.format_tier(nucleus_mask)
        elif first.plural == second.plural and first.is_countable:
            subject = f"{'Successive' if tier_clause else 'Adjacent'} {first.plural}"
        else:
            subject = f"Where {first.singular} is followed by {second.singular}, the two"
        adverb = self._select_wording("always", "almost always", "tend to")
        predicate = f"{adverb} {agreement.verb} in {agreement.property_name}"
        return f"{subject} {predicate}{self._domain_phrase}{tier_clause}"


def _encode_example_segments(entry: WeightedConstraint, namer: SymbolNamer) -> int:
    """Return the mask of the segments in the exceptions and the excluded example of `entry`."""
    chart = namer.symbols.chart
    words = [*entry.examples, entry.excluded_example.word if entry.excluded_example else ""]
    return chart.encode_mask(token for token in " ".join(words).split() if token in chart.segment_index)
