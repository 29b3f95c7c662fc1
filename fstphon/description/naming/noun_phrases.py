"""`NounPhrase`, an English name for a set of segments, and the functions that join words into lists."""

from collections.abc import Sequence
from typing import NamedTuple

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class Term(NamedTuple):
    """One alternative of a noun phrase: a class such as "voiced stop", or a list of symbols.

    Attributes:
        noun: The singular noun with its adjectives, or "" for a list.
        symbols: The symbols of a list.
        adjective: A modifier that precedes the whole term, such as "unstressed".
        suffix: A modifier that follows the noun or the list, such as "with main stress".
        exceptions: The terms that follow "other than".
    """

    noun: str = ""
    symbols: tuple[str, ...] = ()
    adjective: str = ""
    suffix: str = ""
    exceptions: tuple["Term", ...] = ()


class NounPhrase(NamedTuple):
    """A union of terms.

    Attributes:
        terms: The alternatives. Only the last may have exceptions, so that their scope is unambiguous.
        mask: The segments that the phrase denotes.
        cost: The reading effort, on a scale where one listed symbol costs 1.
    """

    terms: tuple[Term, ...] = ()
    mask: int = 0
    cost: float = 0.0

    @property
    def is_countable(self) -> bool:
        """Whether a number can precede the plural, as in "two voiced stops"."""
        return len(self.terms) == 1 and bool(self.terms[0].noun)

    @property
    def singular(self) -> str:
        """The phrase for any one member, such as "h or a glide"."""
        return _format_terms(self.terms, is_plural=False)

    @property
    def plural(self) -> str:
        """The phrase for all the members, such as "h and glides"."""
        return _format_terms(self.terms, is_plural=True)

    def add_phrase(self, other: "NounPhrase") -> "NounPhrase":
        """Return the union of this phrase and `other`."""
        return NounPhrase(self.terms + other.terms, self.mask | other.mask, self.cost + other.cost)


def join_words(words: Sequence[str], conjunction: str = "or") -> str:
    """Return a list such as "p, t or k"."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def add_article(noun: str) -> str:
    """Return `noun` after "a" or "an"."""
    begins_with_vowel = noun[0] in "aeiou" and not noun.startswith("uvular")
    return f"an {noun}" if begins_with_vowel else f"a {noun}"


def format_number(number: int) -> str:
    return _NUMBER_WORDS[number] if number < len(_NUMBER_WORDS) else str(number)


def _format_terms(terms: Sequence[Term], is_plural: bool) -> str:
    conjunction = "and" if is_plural else "or"
    items: list[str] = []
    for term in terms:
        if term.noun or term.adjective or term.suffix:
            items.append(_format_term(term, conjunction, is_plural))
        else:
            items += term.symbols
    return _join_symbols(items, conjunction)


def _join_symbols(items: Sequence[str], conjunction: str) -> str:
    """Join `items`, marking an initial symbol a so that it is not read as the article."""
    text = join_words(items, conjunction)
    return f"the sound {text}" if items[0] == "a" else text


def _format_term(term: Term, conjunction: str, is_plural: bool) -> str:
    noun = f"{term.adjective} {term.noun}".lstrip()
    if term.symbols and term.adjective:
        text = f"{term.adjective} {join_words(term.symbols, conjunction)}"
    elif term.symbols:
        text = _join_symbols(term.symbols, conjunction)
    elif is_plural:
        text = f"{noun}s"
    else:
        text = "any segment" if noun == "segment" else add_article(noun)
    text = f"{text} {term.suffix}".rstrip()
    return f"{text} other than {_format_terms(term.exceptions, is_plural)}" if term.exceptions else text
