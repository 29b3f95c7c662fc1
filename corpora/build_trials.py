"""Rebuild made_up_harmony/made_up_trials.tsv, a simulated experiment: python corpora/build_trials.py

Each of 24 simulated participants responds to half of the nonce words, on a scale of 1 to 7 and with yes or
no. A response is the word's invented rating, plus an intercept for the participant, plus noise.
"""

import random
from pathlib import Path

OUTPUT_DIRECTORY = Path(__file__).parent / "made_up_harmony"
PARTICIPANT_COUNT = 24
MIN_RATING = 1
MAX_RATING = 7
ACCEPTANCE_THRESHOLD = 4


def build_files():
    """Return the text of each file, by its path within `OUTPUT_DIRECTORY`."""
    rng = random.Random(2)
    nonce_lines = (OUTPUT_DIRECTORY / "nonce.tsv").read_text("utf-8").splitlines()
    items = [line.split("\t") for line in nonce_lines[1:]]

    lines = ["participant\tword\tkind\trating\taccepted"]
    for participant in range(1, PARTICIPANT_COUNT + 1):
        intercept = rng.gauss(0, 0.6)
        for word, kind, item_rating in items[participant % 2 :: 2]:
            mean_response = float(item_rating) + intercept
            rating = round(mean_response + rng.gauss(0, 1))
            rating = min(MAX_RATING, max(MIN_RATING, rating))
            accepted = "yes" if mean_response + rng.gauss(0, 1.5) > ACCEPTANCE_THRESHOLD else "no"
            lines.append(f"made_up_{participant:02}\t{word}\t{kind}\t{rating}\t{accepted}")
    return {"made_up_trials.tsv": "\n".join(lines) + "\n"}


if __name__ == "__main__":
    for name, text in build_files().items():
        (OUTPUT_DIRECTORY / name).write_text(text, "utf-8", newline="\n")
