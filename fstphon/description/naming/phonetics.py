"""Identifies the segments of a chart as sounds, so that class names do not depend on the chart's features.

The entry point is `identify_segments`. A symbol is read as the IPA or as ARPABET, but an orthography may use
the same letters for other sounds. So a user's chart must confirm the reading.
"""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from fstphon.phonology.chart import FeatureChart, get_bit_indices
from fstphon.phonology.ipa.inventory import compute_inventory_features
from fstphon.phonology.ipa.letter_features import FeatureBundle, has_feature_values
from fstphon.phonology.ipa.segment_parser import STRESS_MARKS, TONE_ACCENTS, TONE_CHARS, parse_segment
from fstphon.phonology.prosody import find_stress_features, find_tone_features
from fstphon.phonology.syllables import get_tone_mask

# The features that charts code alike, as (IPA feature, its names in charts, the segments to check).
_CHECKED_FEATURES = (
    ("syllabic", "syllabic syll syl", ""),
    ("nasal", "nasal nas", "+sonorant"),
    ("voice", "voice voiced voi", "-sonorant +consonantal"),
    ("continuant", "continuant cont", "-sonorant +consonantal"),
    ("labial", "labial lab", "-sonorant +consonantal -coronal"),
    ("coronal", "coronal cor", "+consonantal +anterior"),
    ("dorsal", "dorsal dors dor", "-sonorant +dorsal"),
    ("high", "high hi", "+syllabic +high"),
    ("back", "back", "+syllabic -low"),
    ("round", "round rnd", "+syllabic -low"),
)
# The IPA features whose segments charts code in several ways.
_UNCHECKED_FEATURES = {"diphthong", "central", "rhotic", "labialized", "click", "delayed_release"}
# In a user's chart, these features come from spellings such as ch, ä and ñ.
_ORTHOGRAPHIC_FEATURES = {"complex", "centralized"}
_PROSODIC_MARK_REGEX = re.compile(f"[{''.join(STRESS_MARKS)}{TONE_CHARS}{''.join(TONE_ACCENTS)}]")


@dataclass(frozen=True)
class Phonetics:
    """The phonetic properties of a chart's segments. Every mask is over the segments of `chart`.

    Attributes:
        chart: The chart.
        value_masks: The segments that have each IPA feature value, such as "+nasal". If any vowel or any
            consonant is unidentified, the others of that major class have only a value for syllabic.
        identified_mask: The segments whose IPA features are in `value_masks`.
        stems: For each segment, its symbol without marks of stress and tone.
        tone_masks: The vowels that have each tone, by the tone's symbol.
    """

    chart: FeatureChart
    value_masks: dict[str, int]
    identified_mask: int
    stems: tuple[str, ...]
    tone_masks: dict[str, int]

    def match_values(self, expression: str) -> int:
        """Return the mask of the segments that match `expression`, such as "+nasal !long | +lateral".

        A space is a conjunction, | is a disjunction, and !long matches the segments that are not +long.
        """
        union_mask = 0
        for conjunction in expression.split("|"):
            mask = self.chart.all_segments_mask
            for value in conjunction.split():
                if value[0] == "!":
                    mask &= ~self.value_masks.get("+" + value[1:], 0)
                else:
                    mask &= self.value_masks.get(value, 0)
            union_mask |= mask
        return union_mask


def identify_segments(chart: FeatureChart) -> Phonetics:
    """Return what is known of the segments of `chart`, from their symbols and the chart's major classes."""
    ipa_by_symbol = dict(chart.alphabet)
    transcriptions = [ipa_by_symbol.get(segment, segment) for segment in chart.segments]
    ipa_bundles = compute_inventory_features(transcriptions).bundles
    bundles = [ipa_bundles.get(transcription, {}) for transcription in transcriptions]
    identified_mask = _find_identified_mask(chart, bundles)

    value_masks: defaultdict[str, int] = defaultdict(int)
    for index, bundle in enumerate(bundles):
        if identified_mask >> index & 1:
            for feature, sign in bundle.items():
                value_masks[sign + feature] |= 1 << index
    if chart.syllabic_feature:
        value_masks["+syllabic"] |= chart.vowel_mask
        value_masks["-syllabic"] |= chart.all_segments_mask & ~chart.vowel_mask & ~get_tone_mask(chart)
    if not value_masks["+stress"]:
        value_masks |= _read_chart_stress(chart)

    has_tones = chart.is_generated or bool(find_tone_features(chart))
    has_stress = bool(find_stress_features(chart))
    stems = list(chart.segments)
    tone_masks: defaultdict[str, int] = defaultdict(int)
    for index in get_bit_indices(identified_mask & value_masks["+syllabic"]):
        tone = parse_segment(transcriptions[index]).tone if "tone" in bundles[index] else ""
        if tone and has_tones:
            tone_masks[tone] |= 1 << index
        # Without a feature for tone, an accent may mark length or quality. In X-SAMPA, a digit is a letter.
        has_only_prosodic_marks = not tone or has_tones or (has_stress and tone.isdigit())
        if has_only_prosodic_marks and not chart.alphabet:
            stems[index] = _remove_prosodic_marks(stems[index])
    return Phonetics(chart, dict(value_masks), identified_mask, tuple(stems), dict(tone_masks))


def _find_identified_mask(chart: FeatureChart, bundles: list[FeatureBundle]) -> int:
    """Return the mask of the major classes in which every symbol has its IPA or ARPABET value."""
    doubtful_mask = sum(1 << index for index, bundle in enumerate(bundles) if not bundle)
    if not chart.is_generated:
        doubtful_mask |= _find_unconfirmed_mask(chart, bundles)

    identified_mask = chart.all_segments_mask
    for major_class_mask in (chart.vowel_mask, chart.all_segments_mask & ~chart.vowel_mask):
        if major_class_mask & doubtful_mask:
            identified_mask &= ~major_class_mask
    return identified_mask


def _find_unconfirmed_mask(chart: FeatureChart, bundles: list[FeatureBundle]) -> int:
    """Return the segments whose `bundles` the chart contradicts, or all if it has no feature to check."""
    checks = [
        (feature, columns[0], condition)
        for feature, spellings, condition in _CHECKED_FEATURES
        if (columns := chart.find_feature_columns(spellings))
    ]
    if not checks:
        return chart.all_segments_mask

    mask = 0
    for index, bundle in enumerate(bundles):
        is_accented_consonant = bundle.get("syllabic") == "-" and bundle.keys() & {"tone", "nasalized"}
        if is_accented_consonant or bundle.keys() & _ORTHOGRAPHIC_FEATURES:
            mask |= 1 << index
    for feature, column, condition in checks:
        for index, bundle in enumerate(bundles):
            is_exempt = feature != "syllabic" and bundle.keys() & _UNCHECKED_FEATURES
            if not is_exempt and has_feature_values(bundle, condition):
                opposite_sign = "-" if bundle.get(feature) == "+" else "+"
                mask |= chart.feature_value_masks[opposite_sign + column] & 1 << index
    return mask


def _read_chart_stress(chart: FeatureChart) -> dict[str, int]:
    """Return the masks of +main and +stress by the chart's features, for symbols without stress marks."""
    masks = {}
    for feature in find_stress_features(chart):
        value = "+stress" if feature.casefold().startswith("stress") else "+main"
        masks[value] = chart.feature_value_masks["+" + feature] & chart.vowel_mask
    return masks


def _remove_prosodic_marks(segment: str) -> str:
    return unicodedata.normalize("NFC", _PROSODIC_MARK_REGEX.sub("", unicodedata.normalize("NFD", segment)))
