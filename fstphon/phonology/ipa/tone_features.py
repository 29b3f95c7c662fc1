"""Computes the features of a tone, written with accents (á), Chao tone letters (a˧˥) or digits (a³⁵, a2).

The entry point is `compute_tone_features`. `has_pitch_digits` decides what a language's digits mean.
"""

from itertools import pairwise

from fstphon.phonology.ipa.letter_features import FeatureBundle
from fstphon.phonology.ipa.segment_parser import TONE_ACCENTS, convert_tone_letters

# Matches the name of every feature of a tone.
TONE_FEATURE_PATTERN = "^tone|_tone$|^(contour|rising|falling|downstep|upstep)$|^(starts|ends|turns)_"
_REGISTER_STEP_FEATURES = {"ꜜ": "downstep", "ꜛ": "upstep"}
# The five-level pitch scale of Chao (1930).
_LOWEST_PITCH = 1
_MID_PITCH = 3
_HIGHEST_PITCH = 5


def has_pitch_digits(tones: list[str]) -> bool:
    """Return whether the digits in a language's `tones` are pitches (ma³⁵), and not category labels (ma2)."""
    digit_strings = ["".join(filter(str.isdigit, tone)) for tone in tones]
    is_on_pitch_scale = set("".join(digit_strings)) <= set("012345")
    return is_on_pitch_scale and any(len(digits) > 1 for digits in digit_strings)


def compute_tone_features(tone: str, digits_are_pitches: bool) -> FeatureBundle:
    """Return the features of `tone`.

    Args:
        tone: The `tone` of a `ParsedSegment`, which may be empty.
        digits_are_pitches: Whether digits are pitch levels. If not, they label a tone category, which gets a
            feature such as tone_2.
    """
    bundle = {feature: "+" for mark, feature in _REGISTER_STEP_FEATURES.items() if mark in tone}
    tone = "".join(mark for mark in tone if mark not in _REGISTER_STEP_FEATURES)
    if not tone:
        return bundle

    bundle["tone"] = "+"
    # Among pitch digits, 0 is the neutral tone, which has no pitch level.
    if tone.isdigit() and (not digits_are_pitches or "0" in tone):
        return bundle | {f"tone_{tone}": "+"}

    digits = "".join(TONE_ACCENTS.get(mark, mark) for mark in convert_tone_letters(tone))
    levels = [int(digit) for digit in digits]
    return bundle | _compute_main_pitch_features(levels) | _compute_detail_pitch_features(levels)


def _compute_main_pitch_features(levels: list[int]) -> FeatureBundle:
    mean_level = sum(levels) / len(levels)
    intervals = [second - first for first, second in pairwise(levels)]
    bundle = {
        "high_tone": "+" if mean_level > _MID_PITCH else "-",
        "low_tone": "+" if mean_level < _MID_PITCH else "-",
        "contour": "+" if any(intervals) else "-",
    }
    for interval in intervals:
        if interval > 0:
            bundle["rising"] = "+"
        elif interval < 0:
            bundle["falling"] = "+"
    return bundle


def _compute_detail_pitch_features(levels: list[int]) -> FeatureBundle:
    """Return the features that serve only to distinguish similar tones."""
    level_by_point = {"starts": levels[0], "ends": levels[-1]}
    if len(levels) > 2:
        level_by_point["turns"] = levels[1]

    bundle = {}
    for point, level in level_by_point.items():
        if level > _MID_PITCH:
            bundle[f"{point}_high"] = "+"
        elif level < _MID_PITCH:
            bundle[f"{point}_low"] = "+"
        if level in (_LOWEST_PITCH, _HIGHEST_PITCH):
            bundle[f"{point}_extreme"] = "+"

    if len(levels) == 1:
        bundle["short_tone"] = "+"
    elif len(levels) > 2:
        bundle["long_tone"] = "+"
    return bundle
