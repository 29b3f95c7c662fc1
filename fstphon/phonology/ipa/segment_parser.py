"""Parses one IPA segment into stress, letters, diacritics and tone.

The entry points are `parse_segment`, and `normalize_segment` for comparing spellings. The HTML report's
scorer.js implements the same algorithm with the tables of this module.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

VOWELS = "iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒ"
STRESS_MARKS = ("ˈ", "ˌ")
SYLLABIC_MARK = "\u0329"
NON_SYLLABIC_MARK = "\u032f"
LENGTH_MARK = "ː"
# The pitch levels of each combining tone accent, from 1 (lowest) to 5. A contour tone has several.
TONE_ACCENTS = {
    "\u030b": "5",
    "\u0301": "4",
    "\u0304": "3",
    "\u0300": "2",
    "\u030f": "1",
    "\u030c": "24",
    "\u0302": "42",
    "\u1dc4": "34",
    "\u1dc5": "23",
    "\u1dc6": "32",
    "\u1dc7": "43",
    "\u1dc8": "242",
    "\u1dc9": "424",
}

# The contents of regex character classes, in which a hyphen denotes a range.
TIE_BARS = "\u0361\u035c"
PITCH_CHARS = "˥-˩0-9⁰¹²³⁴-⁹"
TONE_CHARS = f"{PITCH_CHARS}ꜛꜜ"
DIACRITIC_CHARS = "\u0300-\u035b\u035d-\u0360\u0362-\u036f\u1dc0-\u1dff:'’ʰ-ˇː-ˤˬ-˿ᴬ-ᵪᵸᶛ-ᶿⁿ"

# A `str.translate` table from variant, obsolete and lookalike characters to their canonical spellings.
NORMALIZATION_TABLE = str.maketrans(
    {"g": "ɡ", "ǝ": "ə", "ε": "ɛ", "γ": "ɣ", "φ": "ɸ", "ꞵ": "β", "ꭓ": "χ", "ɩ": "ɪ", "ɷ": "ʊ", "!": "ǃ"}
    | {"ʧ": "tʃ", "ʤ": "dʒ", "ʦ": "ts", "ʣ": "dz", "ʨ": "tɕ", "ʥ": "dʑ", "ꭧ": "ʈʂ", "ꭦ": "ɖʐ"}
    | {"ɚ": "ə˞", "ɝ": "ɜ˞", "ɫ": "lˠ", "ᵻ": "ɪ\u0308", "ᵿ": "ʊ\u0308"}
    # Non-IPA letters from Chinese linguistics.
    | {"ɿ": "z\u0329", "ʅ": "ʐ\u0329", "ȵ": "ɲ\u031f", "ȶ": "c\u031f", "ȡ": "ɟ\u031f", "ᴀ": "a\u0308"}
    | {"ᴇ": "e\u031e"}
    | {":": "ː", "'": "ʼ", "’": "ʼ", "ˁ": "ˤ", "ʴ": "˞", "\u0334": "ˠ", "˔": "\u031d", "˕": "\u031e"}
    # The variants of three diacritics that are written above a letter with a descender.
    | {"\u030a": "\u0325", "\u030d": SYLLABIC_MARK, "\u0311": NON_SYLLABIC_MARK}
    | dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789"))
)
_TONE_LETTER_TABLE = str.maketrans("˩˨˧˦˥", "12345")

_TONE_PATTERN = f"[{TONE_CHARS}{''.join(TONE_ACCENTS)}]"
# A tie bar that has a character before it and a letter after it.
_JOINING_TIE_BAR_PATTERN = f"(?<=.)[{TIE_BARS}](?=[{DIACRITIC_CHARS}]*[^{DIACRITIC_CHARS}{TIE_BARS}])"


class Letter(NamedTuple):
    """A base letter and the diacritics that follow it, in canonical order."""

    base: str
    diacritics: str


class ParsedSegment(NamedTuple):
    """The parts of a segment.

    Attributes:
        stress: One of `STRESS_MARKS`, or "".
        leading_diacritics: The diacritics before the first letter, as in ⁿd and ʰt.
        letters: The letters. An affricate or a diphthong has several.
        tone: The tone accents, tone letters and digits, in their written order.
    """

    stress: str
    leading_diacritics: str
    letters: tuple[Letter, ...]
    tone: str

    @property
    def is_syllabic(self) -> bool:
        """Whether the segment is a syllable nucleus: a vowel or a syllabic consonant."""
        return any(
            SYLLABIC_MARK in diacritics or (base in VOWELS and NON_SYLLABIC_MARK not in diacritics)
            for base, diacritics in self.letters
        )


@lru_cache(maxsize=4096)
def parse_segment(segment: str) -> ParsedSegment:
    """Split `segment` into its parts, in canonical spelling.

    Any text can be parsed: an unknown character counts as a letter, as does a tie bar that joins nothing.
    """
    text = unicodedata.normalize("NFD", segment).translate(NORMALIZATION_TABLE)
    # Unicode decomposes ç, but in the IPA it is a letter and not a c with a diacritic.
    text = text.replace("c\u0327", "ç")

    stress = text[0] if text.startswith(STRESS_MARKS) else ""
    tone = "".join(re.findall(_TONE_PATTERN, text))
    text = re.sub(_TONE_PATTERN, "", text.removeprefix(stress))
    text = re.sub(_JOINING_TIE_BAR_PATTERN, "", text)

    # After the first item, the split alternates between a base letter and its diacritics.
    leading_diacritics, *parts = re.split(f"([^{DIACRITIC_CHARS}])", text)
    letters = tuple(map(Letter, parts[::2], map(_sort_diacritics, parts[1::2])))
    return ParsedSegment(stress, leading_diacritics, letters, tone)


def _sort_diacritics(diacritics: str) -> str:
    """Sort and deduplicate `diacritics`. Length marks come last, and may repeat: ːː is overlong."""
    other_marks = sorted(set(diacritics) - {LENGTH_MARK})
    return "".join(other_marks) + LENGTH_MARK * diacritics.count(LENGTH_MARK)


def convert_tone_letters(tone: str) -> str:
    """Replace the Chao tone letters in `tone` with digits, so that ˥˩ becomes 51."""
    return tone.translate(_TONE_LETTER_TABLE)


def normalize_segment(segment: str) -> str:
    """Return a key that is equal for different spellings of one sound, such as tʃ, t͡ʃ and ʧ."""
    is_arpabet = segment.isascii() and segment.isupper()
    if is_arpabet:
        return segment
    parsed = parse_segment(segment)
    letters = "".join(letter.base + letter.diacritics for letter in parsed.letters)
    return parsed.stress + parsed.leading_diacritics + letters + convert_tone_letters(parsed.tone)
