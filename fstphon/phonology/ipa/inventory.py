"""Computes the features of a segment inventory, and reports invalid or ambiguous segments.

An *inventory* is the list of a language's segments. They are interpreted together, because the inventory
determines whether they are ARPABET, whether digits are pitches, and which `inventory_rules` apply. The entry
points are `compute_inventory_features`, `find_segment_errors` and `find_inventory_warnings`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from fstphon.phonology.frequencies import is_rare
from fstphon.phonology.ipa.alphabets import ARPABET, ARPABET_STRESS_MARKS
from fstphon.phonology.ipa.inventory_rules import CommonSegment, apply_inventory_rules
from fstphon.phonology.ipa.letter_features import FeatureBundle, get_positive_features
from fstphon.phonology.ipa.segment_features import InvalidIPAError, compute_segment_features
from fstphon.phonology.ipa.segment_parser import parse_segment
from fstphon.phonology.ipa.tone_features import has_pitch_digits

# Orthographic letters that are also valid IPA, as {their reading in the IPA: {letter: its usual sound}}.
_ORTHOGRAPHIC_LETTERS = {
    "centralised vowels": {"ä": "æ", "ö": "ø", "ü": "y", "ë": "ə", "ï": "ɯ"},
    "consonants with a tone": {"č": "tʃ", "š": "ʃ", "ž": "ʒ", "ǰ": "dʒ", "ǯ": "dʒ", "ň": "ɲ"}
    | {"ć": "tɕ", "ś": "ɕ", "ź": "ʑ"},
    "nasalised consonants": {"ñ": "ɲ"},
}
# The phonological analysis of five ARPABET vowels, which overrides their phonetic transcription: the only
# diphthongs are AY, AW and OY, and a vowel that can end a stressed syllable is tense.
_ARPABET_VOWEL_OVERRIDES = {"EY": "e", "OW": "o", "AA": "ɑ̘", "AO": "o̞", "ER": "ɝ"}
# An inventory with enough of these segments is lowercase ARPABET, and not IPA.
_LOWERCASE_ARPABET_INDICATORS = {"ah", "eh", "ih", "iy", "uh", "uw"}
_MIN_INDICATOR_COUNT = 3
_MAX_LISTED_SEGMENTS = 5


def _build_arpabet_phonemes() -> dict[str, str]:
    table = ARPABET | _ARPABET_VOWEL_OVERRIDES
    for symbol, vowel in _ARPABET_VOWEL_OVERRIDES.items():
        for digit, stress_mark in ARPABET_STRESS_MARKS.items():
            table[symbol + digit] = stress_mark + vowel
    return table


_ARPABET_PHONEMES = _build_arpabet_phonemes()


class InventoryFeatures(NamedTuple):
    """The features of an inventory's valid segments, and the errors of the others.

    Attributes:
        bundles: The feature values of each valid segment.
        errors: For each invalid segment, a predicate such as "is not one IPA segment".
    """

    bundles: dict[str, FeatureBundle]
    errors: dict[str, str]


def select_common_segments(
    segments: Sequence[str], frequencies: Mapping[str, float] | None
) -> dict[str, float]:
    """Return the frequency of each of `segments` that is not rare. If `frequencies` is None, each has 1."""
    if frequencies is None:
        return dict.fromkeys(segments, 1)
    return {segment: frequencies[segment] for segment in segments if not is_rare(frequencies[segment])}


def compute_inventory_features(
    segments: Sequence[str], frequencies: Mapping[str, float] | None = None
) -> InventoryFeatures:
    """Compute all the feature values of `segments`, which are written in the IPA or in ARPABET.

    Args:
        segments: The inventory.
        frequencies: The occurrences per word of each segment, or None if all are equally common.
    """
    common_frequencies = select_common_segments(segments, frequencies)
    ipa_by_segment = _convert_to_ipa(segments)
    tones = {segment: parse_segment(ipa).tone for segment, ipa in ipa_by_segment.items() if ipa}
    common_tones = [tone for segment, tone in tones.items() if tone and segment in common_frequencies]
    digits_are_pitches = has_pitch_digits(common_tones or list(tones.values()))

    bundles = {}
    errors = {}
    for segment, ipa in ipa_by_segment.items():
        if ipa is None:
            errors[segment] = "is not ARPABET, as the other segments are"
            continue
        try:
            bundles[segment] = compute_segment_features(ipa, digits_are_pitches)
        except InvalidIPAError as error:
            errors[segment] = str(error)

    common_segments = [
        CommonSegment(dict(bundle), common_frequencies[segment])
        for segment, bundle in bundles.items()
        if segment in common_frequencies
    ]
    apply_inventory_rules(list(bundles.values()), common_segments)
    return InventoryFeatures(bundles, errors)


def _convert_to_ipa(segments: Sequence[str]) -> dict[str, str | None]:
    """Return the IPA of each segment. If a majority are ARPABET, any segment that is not maps to None."""
    indicators = _LOWERCASE_ARPABET_INDICATORS & {segment.rstrip("012") for segment in segments}
    has_arpabet_case = str.islower if len(indicators) >= _MIN_INDICATOR_COUNT else str.isupper
    arpabet_readings = {
        segment: _ARPABET_PHONEMES[segment.upper()]
        for segment in segments
        if segment.isascii() and has_arpabet_case(segment) and segment.upper() in _ARPABET_PHONEMES
    }
    if len(arpabet_readings) > len(segments) / 2:
        return {segment: arpabet_readings.get(segment) for segment in segments}
    return {segment: segment for segment in segments}


def find_segment_errors(segments: Sequence[str]) -> dict[str, str]:
    """Return the segments whose features cannot be computed, each with the reason."""
    return compute_inventory_features(segments).errors


def find_inventory_warnings(
    segments: Sequence[str], frequencies: Mapping[str, float] | None = None
) -> list[str]:
    """Return warnings about valid segments whose IPA reading may not be the one that the user intended."""
    bundles = compute_inventory_features(segments, frequencies).bundles
    return [
        *_iter_orthography_warnings(bundles),
        *_iter_cluster_warnings(bundles),
        *_iter_tone_digit_warnings(bundles),
        *_iter_duplicate_warnings(bundles),
    ]


def _iter_orthography_warnings(segments: Iterable[str]) -> Iterator[str]:
    text = unicodedata.normalize("NFC", " ".join(segments))
    for ipa_reading, usual_sounds in _ORTHOGRAPHIC_LETTERS.items():
        letters = [letter for letter in usual_sounds if letter in text]
        if letters:
            replacements = ", ".join(f"{usual_sounds[letter]} for {letter}" for letter in letters)
            yield (
                f"IPA reads {' '.join(letters)} as {ipa_reading}. If this is spelling, write {replacements}."
            )


def _iter_cluster_warnings(bundles: dict[str, FeatureBundle]) -> Iterator[str]:
    clusters = [segment for segment, bundle in bundles.items() if "complex" in bundle]
    if clusters:
        yield (
            f"Read as clusters, with the features of their first letters: {' '.join(clusters)}. "
            "If these are spellings of single sounds, write them in IPA."
        )


def _iter_tone_digit_warnings(bundles: dict[str, FeatureBundle]) -> Iterator[str]:
    labeled_segments = [segment for segment, bundle in bundles.items() if _has_tone_label(bundle)]
    numeric_segments = [segment for segment in bundles if segment.isascii() and segment.isdigit()]
    if labeled_segments:
        examples = " ".join(labeled_segments[:_MAX_LISTED_SEGMENTS])
        if len(labeled_segments) > _MAX_LISTED_SEGMENTS:
            examples += " ..."
        yield (
            f"The digits in {examples} were read as names of tones, neither high nor low. "
            "For pitches, write tone letters (˥ ˧˩) or pairs of digits (55 31)."
        )
    elif numeric_segments:
        yield f"These numbers were read as tones: {' '.join(numeric_segments)}."


def _has_tone_label(bundle: FeatureBundle) -> bool:
    return any(re.match("tone_[1-9]", feature) for feature in bundle)


def _iter_duplicate_warnings(bundles: dict[str, FeatureBundle]) -> Iterator[str]:
    segments_by_features = defaultdict(list)
    for segment, bundle in bundles.items():
        segments_by_features[get_positive_features(bundle)].append(segment)
    groups = [" = ".join(group) for group in segments_by_features.values() if len(group) > 1]
    if groups:
        yield f"No feature tells these segments apart: {', '.join(groups)}."
