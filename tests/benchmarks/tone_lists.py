"""Measure how the rows of tone dictionaries are read by default.

Usage: python -m tests.benchmarks.tone_lists LIST...

Each list has a spelling and a transcription on each line, as in WikiPron and ipa-dict. The output has the
percentages of its rows that are read, that have one nucleus for each tone, and that have one for each
syllable of the spelling. That is a Chinese character, or else a run of letters, as in Vietnamese.
"""

import logging
import re
import sys
import time
from pathlib import Path

import numpy as np

from fstphon.formats.words import read_corpus
from fstphon.phonology.ipa.syllable_tones import count_tones

SPELLED_SYLLABLE_REGEX = re.compile(r"[\u3007\u3400-\u9fff\U00020000-\U0003ffff]|[^\s,-]+")


def measure_list(path):
    start_time = time.perf_counter()
    word_list, chart = read_corpus(path, None)
    segmentation = word_list.get_segmentation(chart)
    elapsed_seconds = time.perf_counter() - start_time

    keep_mask = segmentation.keep_mask
    nucleus_counts = np.full(len(keep_mask), -1)
    nucleus_counts[keep_mask] = segmentation.corpus.project_tier(chart.vowel_mask).lengths
    tone_counts = list(map(count_tones, word_list.words))
    syllable_counts = [len(SPELLED_SYLLABLE_REGEX.findall(text)) for text in word_list.sheet.columns[0]]
    masks = (keep_mask, nucleus_counts == tone_counts, nucleus_counts == syllable_counts)
    percentages = "\t".join(f"{mask.mean():.2%}" for mask in masks)
    return f"{path.name}\t{len(keep_mask)}\t{percentages}\t{len(chart)}\t{elapsed_seconds:.1f}"


def main():
    logging.disable(logging.WARNING)
    print("list\trows\tread\tper_tone\tper_spelled_syllable\tsegments\tseconds")
    for argument in sys.argv[1:]:
        print(measure_list(Path(argument)), flush=True)


if __name__ == "__main__":
    main()
