"""Sets the feature values that depend on a language's other segments, such as the tenseness of aː.

The entry point is `apply_inventory_rules`. Each rule tests only the common segments, and then applies to
every segment, so a rare segment is coded like its common counterparts and never affects them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fstphon.phonology.ipa.letter_features import FeatureBundle, has_feature_values, parse_feature_bundle

_UVULAR_STOP = "+dorsal -high -sonorant -continuant"
_UVULAR_CONTINUANT = "+dorsal -high +continuant"
_BACK_FRICATIVE = "+dorsal +back -sonorant +continuant"
_VOICED_UVULAR_FRICATIVE = f"{_BACK_FRICATIVE} -high +voice"
_LAX_HIGH_VOWEL = "+syllabic +high -tense"
_LOW_VOWEL = "+syllabic +low"
_LONG_MID_VOWEL = "+syllabic -high -low +long"
# A vowel with one of these features has its tenseness from the transcription, and no rule changes it.
_FIXED_TENSENESS_FEATURES = {"diphthong", "rhotic", "advanced_root", "retracted_root"}


class CommonSegment(NamedTuple):
    """A common segment's feature values before any rule, and its occurrences per word."""

    bundle: FeatureBundle
    frequency: float


def apply_inventory_rules(bundles: Sequence[FeatureBundle], common_segments: Sequence[CommonSegment]) -> None:
    """Update `bundles` in place. They must not be the same objects as the bundles of `common_segments`."""
    _mark_gutturals(bundles, common_segments)
    _mark_uvular_rhotic(bundles, common_segments)
    _mark_tenseness(
        [bundle for bundle in bundles if _has_variable_tenseness(bundle)],
        [segment for segment in common_segments if _has_variable_tenseness(segment.bundle)],
    )


def _sum_frequencies(segments: Sequence[CommonSegment], values: str) -> float:
    """Return the total frequency of the `segments` that have `values`, which is 0 if there are none."""
    return sum(frequency for bundle, frequency in segments if has_feature_values(bundle, values))


def _set_values(bundles: Sequence[FeatureBundle], condition: str, values: str) -> None:
    """Set `values` in each of `bundles` that has the values in `condition`."""
    for bundle in bundles:
        if has_feature_values(bundle, condition):
            bundle |= parse_feature_bundle(values)


def _mark_gutturals(bundles: Sequence[FeatureBundle], common_segments: Sequence[CommonSegment]) -> None:
    """In a language with pharyngeals, make the glottals and the uvular fricatives +pharyngeal too."""
    if not _sum_frequencies(common_segments, "+pharyngeal"):
        return
    _set_values(bundles, "+glottal", "+pharyngeal")
    _set_values(bundles, _UVULAR_CONTINUANT, "+pharyngeal")

    # If q has no uvular fricatives as counterparts, they are transcribed as x and ɣ.
    has_uvular_stop = _sum_frequencies(common_segments, _UVULAR_STOP)
    if has_uvular_stop and not _sum_frequencies(common_segments, _UVULAR_CONTINUANT):
        _set_values(bundles, _BACK_FRICATIVE, "+pharyngeal")


def _mark_uvular_rhotic(bundles: Sequence[FeatureBundle], common_segments: Sequence[CommonSegment]) -> None:
    """Make ʁ a liquid if it is the language's main r, or if no obstruent is its counterpart."""
    if _sum_frequencies(common_segments, _UVULAR_STOP):
        return
    other_rhotics = [segment for segment in common_segments if "lateral" not in segment.bundle]
    other_frequency = _sum_frequencies(other_rhotics, "+consonantal +approximant")
    is_main_rhotic = _sum_frequencies(common_segments, _VOICED_UVULAR_FRICATIVE) > other_frequency
    if is_main_rhotic or not _sum_frequencies(common_segments, f"{_BACK_FRICATIVE} -voice"):
        unraised_bundles = [bundle for bundle in bundles if "raised" not in bundle]
        _set_values(unraised_bundles, _VOICED_UVULAR_FRICATIVE, "+sonorant +approximant -nasal")


def _has_variable_tenseness(bundle: FeatureBundle) -> bool:
    return bundle.get("syllabic") == "+" and _FIXED_TENSENESS_FEATURES.isdisjoint(bundle)


def _mark_tenseness(vowels: Sequence[FeatureBundle], common_vowels: Sequence[CommonSegment]) -> None:
    """Set the tenseness that IPA letters leave open, in a language whose ɪ, ʏ or ʊ shows the contrast."""
    if not _sum_frequencies(common_vowels, _LAX_HIGH_VOWEL):
        return

    # The unrounded low vowels are front æ, central a and back ɑ. The letters are all lax.
    low_vowels = [vowel for vowel in vowels if has_feature_values(vowel, f"{_LOW_VOWEL} +back -round")]
    back_vowels = [vowel for vowel in low_vowels if "central" not in vowel]
    common_peripheral_vowels = [vowel for vowel in common_vowels if "central" not in vowel.bundle]
    back_frequency = _sum_frequencies(common_peripheral_vowels, f"{_LOW_VOWEL} +back -round")
    front_frequency = _sum_frequencies(common_vowels, f"{_LOW_VOWEL} -back")
    long_frequency = _sum_frequencies(common_vowels, f"{_LOW_VOWEL} +long")
    if front_frequency > _sum_frequencies(common_vowels, f"{_LOW_VOWEL} +central +long"):
        _set_values(back_vowels, _LOW_VOWEL, "+tense")  # ɑ is the counterpart of æ, and not of aː.
    elif back_frequency and not long_frequency:
        full_vowels = [vowel for vowel in low_vowels if "reduced" not in vowel]
        _set_values(full_vowels, "+central", "+tense")  # a is the counterpart of ɑ.

    # A long ɪː or ʊː shows that length is independent of tenseness, as in tongue-root harmony.
    has_length = _sum_frequencies(common_vowels, "+long")
    if has_length and not _sum_frequencies(common_vowels, f"{_LAX_HIGH_VOWEL} +long"):
        _mark_tenseness_by_length(vowels, common_vowels)


def _mark_tenseness_by_length(
    vowels: Sequence[FeatureBundle], common_vowels: Sequence[CommonSegment]
) -> None:
    """Make long low vowels tense and short ɵ lax. Make ɛː, ɜː and ɔː tense if they outnumber eː and oː."""
    _set_values(vowels, f"{_LOW_VOWEL} +long", "+tense")

    # `open_mid` and `close_mid` keep a changed vowel distinct from the letter of the other tenseness.
    short_vowels = [vowel for vowel in vowels if "long" not in vowel]
    _set_values(short_vowels, "-high +central +round +tense", "-tense +close_mid")
    open_frequency = _sum_frequencies(common_vowels, f"{_LONG_MID_VOWEL} -tense")
    if open_frequency > _sum_frequencies(common_vowels, f"{_LONG_MID_VOWEL} +tense"):
        _set_values(vowels, f"{_LONG_MID_VOWEL} -tense", "+tense +open_mid")
