"""`PatternPhraser`, which turns a resolved pattern into a noun phrase such as "a stop followed by a nasal".

Any pattern has a general phrase, in which quotation marks enclose nested sequences and capital letters stand
for coindices. The shapes that learning finds have shorter ones.
"""

from collections.abc import Sequence

from fstphon.description.naming.noun_phrases import format_number, join_words
from fstphon.description.naming.symbol_names import Name, SymbolNamer
from fstphon.description.resolved_patterns import Slot, compute_coindex_domains, is_plain_slot, list_slots
from fstphon.phonology.pattern import Pattern, PatternGroup

_JUNCTURE_PHRASES = {
    "+": "a morpheme boundary",
    "$": "a syllable boundary",
    "+$": "a boundary of both morpheme and syllable",
}
_VARIABLE_LETTERS = "XYZQUVWABCDEFGHJKLMNOPRST"


class PatternPhraser:
    """Phrases the patterns of one constraint.

    Attributes:
        namer: The namer of sets of symbols.
        tier_mask: The symbols on the constraint's tier.
        example_mask: The segments of the constraint's examples. A name covers these even if they are rare.
        names_syllables: Whether each slot is a nucleus that is named as its syllable.
        overstated_mask: The rare segments for which the phrases so far claim more than the constraint does.
    """

    def __init__(self, namer: SymbolNamer, tier_mask: int, example_mask: int) -> None:
        self.namer = namer
        self.tier_mask = tier_mask
        self.example_mask = example_mask
        self.names_syllables = False
        self.overstated_mask = 0
        self._variables: dict[str, tuple[str, int]] = {}

    def name_symbols(self, symbol_mask: int, is_tier: bool = False) -> Name:
        """Name `symbol_mask`. A member that a tier's name omits also overstates the constraint."""
        name = self.namer.name_syllables(symbol_mask) if self.names_syllables else None
        name = name or self.namer.name_symbols(symbol_mask, 0 if is_tier else self.example_mask)
        self.overstated_mask |= name.extra_mask | (name.missing_mask if is_tier else 0)
        return name

    def format_tier(self, universe_mask: int) -> str:
        """Return a clause that restricts `universe_mask` to the tier, or "" if the two are the same."""
        ignored_mask = universe_mask & ~self.tier_mask
        if not ignored_mask:
            return ""
        if self.namer.name_symbols(ignored_mask).cost <= self.namer.name_symbols(self.tier_mask).cost:
            return f", ignoring {self.name_symbols(ignored_mask, is_tier=True).plural}"
        return f", counting only {self.name_symbols(self.tier_mask, is_tier=True).plural}"

    def format_pattern(self, pattern: Pattern, adjacency_phrase: str) -> str:
        """Return the phrase for `pattern`. `adjacency_phrase` follows a count, as in "two stops in a row"."""
        domains = compute_coindex_domains(pattern, self.namer)
        if domains:
            return self._format_segment_pair(pattern, adjacency_phrase) or self._format_variables(
                pattern, domains
            )

        first = pattern[0]
        if len(pattern) > 1 and self.is_segment_slot(first) and set(pattern) == {first}:
            name = self.name_symbols(first.mask)
            if name.is_countable:
                return f"{format_number(len(pattern))} {name.plural}{adjacency_phrase}"
            if len(pattern) == 2 and " or " in name.singular:
                return f"{name.singular} followed by another of these"

        any_sequence = PatternGroup(((Slot(self.tier_mask),),), min_repeats=0, max_repeats=None)
        if len(pattern) == 3 and pattern[1] == any_sequence:
            return f"{self._format_part(first)} followed at any distance by {self._format_part(pattern[2])}"
        return self._format_sequence(pattern)

    def is_segment_slot(self, part: object) -> bool:
        """Return whether `part` is a slot that cannot match the word boundary."""
        return isinstance(part, Slot) and not part.mask & self.namer.symbols.boundary_mask

    def _format_segment_pair(self, pattern: Pattern, adjacency_phrase: str) -> str:
        """Phrase the common arrangements of two coindexed slots among plain ones, or else return ""."""
        indices = [index for index, part in enumerate(pattern) if not is_plain_slot(part)]
        if len(indices) != 2 or len(list_slots(pattern)) < len(pattern):
            return ""
        first_index, last_index = indices
        first, *middle, last = pattern[first_index : last_index + 1]
        is_whole_pattern = len(middle) + 2 == len(pattern)
        relation = "identical" if first.coindex == last.coindex else "different"
        if first.mask != last.mask:
            return (
                self._format_different_pair(first, last)
                if len(pattern) == 2 and relation == "different"
                else ""
            )

        name = self.name_symbols(first.mask)
        if not is_whole_pattern:
            if middle or not name.is_countable:
                return ""
            before = map(self._format_part, pattern[:first_index])
            after = map(self._format_part, pattern[last_index + 1 :])
            return _join_sequence([*before, f"two {relation} {name.plural}", *after])
        arrangement = f" separated by {self._format_sequence(tuple(middle))}" if middle else adjacency_phrase
        if name.is_countable:
            return f"two {relation} {name.plural}{arrangement}"
        if relation == "different" and not middle:
            return f"{name.singular} followed by a different one of these"
        return f"two {relation} sounds{arrangement}, where both are {name.singular}"

    def _format_different_pair(self, first: Slot, last: Slot) -> str:
        name = self.name_symbols(first.mask)
        last_name = self.name_symbols(last.mask)
        if last_name.is_countable:
            return f"{name.singular} followed by a different {last_name.noun}"
        return f"{name.singular} followed by a different sound that is {last_name.singular}"

    def _format_variables(self, pattern: Pattern, domains: dict[str, int]) -> str:
        """Phrase `pattern` with a letter for each coindex, followed by the letters' definitions."""
        segments = self.namer.symbols.chart.segments
        letters = [letter for letter in _VARIABLE_LETTERS if letter not in segments] or ["X"]
        definitions = []
        for index, (coindex, domain) in enumerate(domains.items()):
            letter = letters[index] if index < len(letters) else f"{letters[0]}{index}"
            visible_domain = domain & self.tier_mask
            self._variables[coindex] = (letter, visible_domain)
            definitions.append(f"{letter} is {self.name_symbols(visible_domain).singular}")
        if len(domains) > 1:
            definitions.append("the two differ" if len(domains) == 2 else "all of them differ")
        return f"{self._format_sequence(pattern)}, where {join_words(definitions, 'and')}"

    def _format_sequence(self, pattern: Pattern) -> str:
        return _join_sequence([self._format_part(part) for part in pattern])

    def _format_part(self, part: Slot | PatternGroup | str) -> str:
        if isinstance(part, str):
            return _JUNCTURE_PHRASES[part]
        if isinstance(part, PatternGroup):
            return self._format_group(part)

        boundary_mask = self.namer.symbols.boundary_mask
        if part.mask == boundary_mask:
            return "a word edge"
        if part.mask & boundary_mask:
            return f"a word edge or {self.name_symbols(part.mask & ~boundary_mask).singular}"
        if not part.coindex:
            return self.name_symbols(part.mask).singular
        letter, domain = self._variables[part.coindex]
        return (
            letter if part.mask == domain else f"{letter} when it is {self.name_symbols(part.mask).singular}"
        )

    def _format_group(self, group: PatternGroup) -> str:
        quoted = [f"“{self._format_sequence(alternative)}”" for alternative in group.alternatives]
        body = quoted[0] if len(quoted) == 1 else f"either {' or '.join(quoted)}"
        name = None
        first, *others = (part for alternative in group.alternatives for part in alternative)
        if not others and is_plain_slot(first) and self.is_segment_slot(first):
            name = self.name_symbols(first.mask)

        if group.max_repeats is None:
            count = f"{format_number(group.min_repeats)} or more" if group.min_repeats else "any number of"
            return f"{count} {name.plural}" if name and name.is_countable else f"{count} instances of {body}"
        if group.min_repeats:
            return body
        if name and name.is_countable:
            return f"an optional {name.noun}"
        return f"an optional {name.singular}" if name and " " not in name.singular else f"optionally {body}"


def _join_sequence(phrases: Sequence[str]) -> str:
    """Return "A followed by B", or "A followed by B, then C and then D"."""
    first, *others = phrases
    if not others:
        return first
    *middle, last = others
    if not middle:
        return f"{first} followed by {last}"
    return f"{first} followed by {', then '.join(middle)} and then {last}"
