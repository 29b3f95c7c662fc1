"""The textbook names of classes of sounds, and what each denotes in one inventory.

Definitions are expressions over IPA features, in the syntax of `Phonetics.match_values`. Of two names that
have the same members and the same number of words, the one that is defined first is used.
"""

from collections.abc import Iterable
from typing import NamedTuple

from fstphon.description.naming.phonetics import Phonetics

# With more adjectives than this, a list of members is easier to read.
_MAX_ADJECTIVES = 2

_CONSONANT_NOUNS = {
    "consonant": "",
    "stop": "-sonorant -continuant !delayed_release !click",
    "fricative": "-sonorant +continuant",
    "affricate": "+delayed_release",
    "nasal": "+sonorant +nasal -continuant",
    "liquid": "+approximant +consonantal",
    "glide": "+approximant -consonantal",
    "obstruent": "-sonorant",
    "sibilant": "+strident",
    "lateral": "+lateral",
    "click": "+click",
    "implosive": "+implosive",
    "ejective": "-sonorant +consonantal -voice +constricted !glottalized !preglottalized !fortis !creaky",
    "sonorant consonant": "+sonorant",
}
# Each of these is both an adjective and a noun.
_PLACES = {
    "labial": "+labial",
    "coronal": "+coronal",
    "velar": "+dorsal +high +consonantal !coronal !click",
    "dorsal": "+dorsal",
    "dental": "+anterior +distributed",
    # The approximant ɹ is alveolar in the IPA, although it is -anterior.
    "alveolar": "+anterior -distributed | -anterior -distributed +approximant !retroflex !lateral !tap",
    "postalveolar": "-anterior +distributed !dorsal",
    "palatal": "+dorsal -back +coronal !click | +high -back -consonantal",
    "uvular": "+dorsal -high",
    "labiodental": "+labiodental",
    "glottal": "+glottal -consonantal",
}
_CONSONANT_ADJECTIVE_SLOTS = (
    {"long": "+long", "short": "!long"},
    {"voiced": "+voice", "voiceless": "-voice"},
    {
        "aspirated": "+aspirated",
        "unaspirated": "!spread",
        "unreleased": "+unreleased",
        "prenasalised": "+prenasal",
        "palatalised": "+palatalized",
        "labialised": "+labialized",
        "rounded": "+round",
        "pharyngealised": "+pharyngealized",
    },
    _PLACES | {"non-coronal": "!coronal", "non-labial": "!labial"},
)

_VOWEL_NOUNS = {
    "syllabic sound": "",
    "diphthong": "+diphthong",
    "syllabic consonant": "+sonorant | -sonorant",
}
_VOWEL_ADJECTIVE_SLOTS = (
    {"long": "+long", "short": "!long !diphthong", "nasal": "+nasal", "oral": "!nasal"},
    {"tense": "+tense", "lax": "-tense"},
    {
        "high": "+high !diphthong",
        "mid": "-high -low !diphthong",
        "low": "+low !diphthong",
        "non-high": "-high",
        "non-low": "-low",
    },
    {"front": "-back !diphthong", "back": "+back !diphthong !central", "non-front": "+back !diphthong"},
    {"rounded": "+round !diphthong", "unrounded": "-round !diphthong"},
)
# The vowel a is the low back vowel of a language that has no ɑ.
_LOW_BACK_VOWEL = "+syllabic +low +back -round !diphthong !reduced"

TONE_ADJECTIVES = {
    "high": "+high_tone -contour",
    "mid": "-high_tone -low_tone -contour",
    "low": "+low_tone -contour",
    "rising": "+rising !falling",
    "falling": "+falling !rising",
    "level": "-contour",
    "contour": "+contour",
}

# The properties in which two segments can agree, each with the segments that have one of its two values.
PROPERTIES = {
    "voicing": "-voice",
    "backness": "-back",
    "rounding": "+round",
    "nasality": "+nasal",
    "length": "+long",
    "tenseness": "+tense",
    "stress": "+stress",
    "aspiration": "+aspirated",
    "palatalisation": "+palatalized",
    "velarisation": "+velarized",
    "pharyngealisation": "+pharyngealized",
    "coronality": "+coronal",
    "labiality": "+labial",
    "dorsality": "+dorsal",
    "laterality": "+lateral",
    "stridency": "+strident",
    "anteriority": "+anterior",
    "continuancy": "-continuant",
    "sonorancy": "-sonorant",
    "being high or not": "+syllabic +high",
    "being low or not": "+syllabic +low",
}


class TextbookClass(NamedTuple):
    """A singular noun with its adjectives, such as "voiced stop", and the mask of its segments."""

    noun: str
    mask: int


def list_consonant_classes(phonetics: Phonetics) -> list[TextbookClass]:
    """Return the named classes of consonants, of which the first has all the consonants."""
    nouns = _match_definitions(phonetics, _CONSONANT_NOUNS | _PLACES, "-syllabic")
    slots = [_match_definitions(phonetics, slot, "-syllabic") for slot in _CONSONANT_ADJECTIVE_SLOTS]
    _, _, secondary_features, _ = slots
    if not secondary_features["aspirated"]:
        del secondary_features["unaspirated"]  # It would only mean "other than h".
    # A place is not an adjective of another place: there is no "labial velar" or "non-coronal labial".
    manners = {noun: mask for noun, mask in nouns.items() if noun not in _PLACES}
    places = {noun: mask for noun, mask in nouns.items() if noun in _PLACES}
    return _select_shortest([*_add_adjectives(manners, slots), *_add_adjectives(places, slots[:-1])])


def list_vowel_classes(phonetics: Phonetics) -> list[TextbookClass]:
    """Return the named classes of syllabic segments."""
    nouns = _match_definitions(phonetics, _VOWEL_NOUNS, "+syllabic")
    vowel_mask = nouns["syllabic sound"] & ~nouns["syllabic consonant"]
    slots = [_match_definitions(phonetics, slot, "+syllabic") for slot in _VOWEL_ADJECTIVE_SLOTS]
    _, tenseness, _, backness, _ = slots
    if not phonetics.match_values("+syllabic +high -tense"):
        tenseness.clear()  # Without ɪ or ʊ, descriptions do not speak of lax vowels.
    if not phonetics.match_values(f"{_LOW_BACK_VOWEL} !central"):
        backness["back"] |= phonetics.match_values(_LOW_BACK_VOWEL)
    vowel_classes = _add_adjectives({"vowel": vowel_mask}, slots)
    return _select_shortest([*vowel_classes, *_add_adjectives(nouns, [])])


def list_tone_classes(phonetics: Phonetics) -> list[TextbookClass]:
    """Return the named classes of the tones that are segments by themselves."""
    tone_mask = phonetics.match_values("+tone") & ~phonetics.match_values("+syllabic | -syllabic")
    adjectives = _match_definitions(phonetics, TONE_ADJECTIVES, "+tone")
    return _select_shortest(_add_adjectives({"tone": tone_mask}, [adjectives]))


def _match_definitions(phonetics: Phonetics, definitions: dict[str, str], major_class: str) -> dict[str, int]:
    """Return the mask of each name. An unidentified segment matches only an empty definition."""
    class_mask = phonetics.match_values(major_class)
    return {
        name: class_mask
        & (phonetics.match_values(definition) & phonetics.identified_mask if definition else -1)
        for name, definition in definitions.items()
    }


def _add_adjectives(nouns: dict[str, int], slots: list[dict[str, int]]) -> list[TextbookClass]:
    """Return `nouns` with each choice of adjectives that narrows them, taking at most one from each slot."""
    phrases = [(noun, mask, 0) for noun, mask in nouns.items() if mask]
    for slot in reversed(slots):
        phrases += [
            (f"{adjective} {noun}", mask & adjective_mask, adjective_count + 1)
            for noun, mask, adjective_count in phrases
            if adjective_count < _MAX_ADJECTIVES
            for adjective, adjective_mask in slot.items()
            if mask & adjective_mask not in (0, mask)
        ]
    return [TextbookClass(noun, mask) for noun, mask, _ in phrases]


def _select_shortest(classes: Iterable[TextbookClass]) -> list[TextbookClass]:
    """Return the class with the fewest words for each distinct mask, in ascending order of word count."""
    classes_by_mask: dict[int, TextbookClass] = {}
    for textbook_class in sorted(classes, key=lambda item: item.noun.count(" ")):
        classes_by_mask.setdefault(textbook_class.mask, textbook_class)
    return list(classes_by_mask.values())
