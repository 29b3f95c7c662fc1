"""Reads the International Phonetic Alphabet (IPA), and generates feature charts. See docs/reading.md.

- `alphabets`: the built-in tables that convert ARPABET, X-SAMPA and other alphabets to the IPA.
- `transcription`: splits a transcription into segments.
- `syllable_tones`: splits a transcription that has a tone for each syllable, and moves the tones to nuclei.
- `segment_parser`: splits one segment into stress, letters, diacritics and tone.
- `letter_features`: the features of the IPA letters.
- `tone_features`: the features of tones.
- `segment_features`: the features of one segment, combined from its parts.
- `inventory_rules`: the feature values that depend on a language's other segments.
- `inventory`: the features of all the segments of a language, with errors and warnings about them.
- `chart_builder`: reduces those features to a chart of the contrastive ones.
- `tone_charts`: combines a chart of toneless segments with a chart of tones.
"""

from fstphon.phonology.ipa.chart_builder import build_ipa_chart
from fstphon.phonology.ipa.inventory import find_inventory_warnings, find_segment_errors
from fstphon.phonology.ipa.segment_parser import normalize_segment

__all__ = ["build_ipa_chart", "find_inventory_warnings", "find_segment_errors", "normalize_segment"]
