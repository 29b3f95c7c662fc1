"""Generates random words of a tone language, in each notation that dictionaries use."""

import random
from typing import NamedTuple

ONSETS = ["p", "t", "kʰ", "m", "s", "l", ""]
# The segments of each rhyme as written, and as read. The braces are the position of the tone.
RHYMES = {
    "a": "a{}",
    "i": "i{}",
    "a i": "a{} i̯",
    "i a u": "i̯ a{} u̯",
    "u o": "u̯ o{}",
    "iː u": "iː{} u̯",
    "a ŋ": "a{} ŋ",
    "u a t": "u̯ a{} t",
}
TONES = ["⁵⁵", "³⁵", "²¹⁴", "²"]


class Syllable(NamedTuple):
    """The segments of a syllable as written, its tone, and its segments as read."""

    segments: str
    tone: str
    expected: str

    @property
    def unspaced(self):
        return self.segments.replace(" ", "") + self.tone


# For each notation, the text between syllables and the function that writes one.
TONE_NOTATIONS = {
    "unspaced": ("", lambda syllable: syllable.unspaced),
    "dots": (".", lambda syllable: syllable.unspaced),
    "spaced syllables": (" ", lambda syllable: syllable.unspaced),
    "tone tokens": (" ", lambda syllable: f"{syllable.segments} {syllable.tone}"),
    "sandhi digits": (" ", lambda syllable: f"{syllable.segments} ⁵ ¹ ⁻ {' '.join(syllable.tone)}"),
    "sample output": (" ", lambda syllable: syllable.expected),
    "syllables column": (" . ", lambda syllable: syllable.expected),
}


def make_syllable(rng):
    tone = rng.choice(TONES)
    if rng.random() < 0.1:
        return Syllable("ŋ", tone, f"ŋ̩{tone}")
    onset = rng.choice(ONSETS)
    rhyme = rng.choice(list(RHYMES))
    return Syllable(f"{onset} {rhyme}".strip(), tone, f"{onset} {RHYMES[rhyme].format(tone)}".strip())


def make_tone_words(word_count=60):
    """Return the words in each of `TONE_NOTATIONS`, and the segments that they should be read as."""
    rng = random.Random(0)
    words = [[make_syllable(rng) for _ in range(rng.randint(1, 3))] for _ in range(word_count)]
    words_by_notation = {
        name: [separator.join(map(format_syllable, word)) for word in words]
        for name, (separator, format_syllable) in TONE_NOTATIONS.items()
    }
    return words_by_notation, words_by_notation["sample output"]
