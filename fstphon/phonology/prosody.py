"""Finds the features of stress and of tone in a chart, whatever their names."""

from fstphon.phonology.chart import FeatureChart

_MAIN_STRESS_SPELLINGS = "main primary mainstress main_stress primary_stress"
_STRESS_SPELLINGS = "stress stressed"
STRESS_FEATURE_NAMES = (*_MAIN_STRESS_SPELLINGS.split(), *_STRESS_SPELLINGS.split())
# The features that describe a tone in a built chart, and their usual names in other charts.
_TONE_SPELLINGS = "tone high_tone low_tone contour rising falling"


def find_stress_features(chart: FeatureChart) -> list[str]:
    """Return the features of main stress and of any stress, in that order, if some vowel is + for them."""
    return _find_vowel_features(chart, [_MAIN_STRESS_SPELLINGS, _STRESS_SPELLINGS])


def find_tone_features(chart: FeatureChart) -> list[str]:
    """Return the features of tone for which some vowel is +."""
    return _find_vowel_features(chart, _TONE_SPELLINGS.split())


def _find_vowel_features(chart: FeatureChart, spellings_by_feature: list[str]) -> list[str]:
    features: list[str] = []
    for spellings in spellings_by_feature:
        features += chart.find_feature_columns(spellings) or ()
    return [feature for feature in features if chart.feature_value_masks["+" + feature] & chart.vowel_mask]
