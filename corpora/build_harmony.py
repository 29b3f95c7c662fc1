"""Rebuild made_up_harmony/, an invented language: python corpora/build_harmony.py

A word has two to four syllables. Its vowels are all front (i e) or all back (u o a). A syllable may end
in n, l or s, and no word starts with two identical consonants around its first vowel.
"""

import random
from pathlib import Path

OUTPUT_DIRECTORY = Path(__file__).parent / "made_up_harmony"
ONSETS = "ptkbdmnsl"
CODAS = ["", "", "n", "l", "s"]
VOWELS_BY_BACKNESS = ["ie", "uoa"]
LEXICON_DRAW_COUNT = 2000
NONCE_DRAW_COUNT = 100
NONCE_WORDS_PER_KIND = 40
MEAN_RATING_BY_KIND = {"harmonic": 5.0, "disharmonic": 3.0}


def generate_word(rng, is_harmonic=True):
    """Return a random word. In a disharmonic word, the last vowel differs from the others in backness."""
    while True:
        syllable_count = rng.randint(2, 4)
        backness_values = [rng.randrange(2)] * syllable_count
        if not is_harmonic:
            backness_values[-1] = 1 - backness_values[-1]

        segments = []
        for backness in backness_values:
            segments.append(rng.choice(ONSETS))
            segments.append(rng.choice(VOWELS_BY_BACKNESS[backness]))
            coda = rng.choice(CODAS)
            if coda:
                segments.append(coda)
        if segments[0] != segments[2]:
            return " ".join(segments)


def simulate_rating(rng, word, kind):
    """Return an invented rating: the mean for the kind, less a penalty for length, plus noise."""
    length_penalty = 0.15 * (len(word.split()) - 7)
    return MEAN_RATING_BY_KIND[kind] - length_penalty + rng.uniform(-1, 1)


def build_files():
    """Return the text of each file, by its path within `OUTPUT_DIRECTORY`."""
    rng = random.Random(1)
    words = sorted({generate_word(rng) for _ in range(LEXICON_DRAW_COUNT)})

    nonce_lines = ["word\tkind\trating"]
    for kind in MEAN_RATING_BY_KIND:
        draws = [generate_word(rng, is_harmonic=kind == "harmonic") for _ in range(NONCE_DRAW_COUNT)]
        nonce_words = [word for word in dict.fromkeys(draws) if word not in words]
        for word in nonce_words[:NONCE_WORDS_PER_KIND]:
            nonce_lines.append(f"{word}\t{kind}\t{simulate_rating(rng, word, kind):.1f}")

    return {"words.txt": "\n".join(words) + "\n", "nonce.tsv": "\n".join(nonce_lines) + "\n"}


if __name__ == "__main__":
    for name, text in build_files().items():
        (OUTPUT_DIRECTORY / name).write_text(text, "utf-8", newline="\n")
