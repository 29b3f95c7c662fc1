"""Computes every feature value of one IPA segment from its letters, diacritics, stress and tone.

The entry point is `compute_segment_features`. Each letter with its diacritics is a *component* of the
segment. An affricate, a diphthong or a cluster has several, which are merged into one bundle. The features of
secondary components get a prefix, as in offglide_high, so that different segments have different bundles.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

from fstphon.phonology.ipa.letter_features import (
    GLIDE_FEATURES,
    LETTER_FEATURES,
    PLACE_FEATURES,
    FeatureBundle,
    has_feature_values,
    parse_feature_bundle,
)
from fstphon.phonology.ipa.segment_parser import (
    NON_SYLLABIC_MARK,
    SYLLABIC_MARK,
    TIE_BARS,
    VOWELS,
    Letter,
    ParsedSegment,
    parse_segment,
)
from fstphon.phonology.ipa.tone_features import compute_tone_features

# The feature values that each diacritic sets on the letter before it.
_DIACRITIC_VALUES = {
    SYLLABIC_MARK: "+syllabic",
    NON_SYLLABIC_MARK: "-syllabic +semivowel",
    "ː": "+long",
    "ˑ": "+half_long",
    "\u0306": "+extra_short",
    "\u0303": "+nasal +nasalized",
    "˞": "+rhotic",
    # Laryngeal features.
    "ʰ": "+spread +aspirated",
    "ʱ": "+spread +breathy",
    "\u0324": "+spread +breathy +murmured",
    "ʼ": "+constricted",
    "ˀ": "+constricted +glottalized",
    "\u0330": "+constricted +creaky",
    "\u0348": "+constricted +fortis",
    "\u0349": "+lenis",
    "\u0325": "-voice +devoiced",
    "\u032c": "+voice +revoiced",
    # Secondary articulations.
    "ʷ": "+round +labialized",
    "ʲ": "+palatalized",
    "ᶣ": "+round +labialized +palatalized",
    "ˠ": "+velarized",
    "ˤ": "+pharyngealized",
    "ᵝ": "+compressed",
    # Details of articulation.
    "\u032a": "+dental",
    "\u0346": "+interdental",
    "\u0347": "+alveolar",
    "\u033a": "+apical",
    "\u033b": "+laminal",
    "\u033c": "+labial +linguolabial",
    "\u0322": "+retroflex",
    "\u031f": "+advanced",
    "\u0320": "+retracted",
    "\u031d": "+raised",
    "\u031e": "+lowered",
    "\u0308": "+centralized",
    "\u033d": "+mid_centralized",
    "\u0318": "+tense +advanced_root",
    "\u0319": "-tense +retracted_root",
    "\u0339": "+more_round",
    "\u031c": "+less_round",
    "\u031a": "+unreleased",
}
# Redundancy rules, applied in order after the diacritics: (the values of a condition, the values it implies).
_REDUNDANCY_RULES = [
    ("+dental +coronal", "+anterior +distributed"),
    ("+laminal +coronal", "+distributed"),
    ("+apical +coronal", "-distributed"),
    ("+retracted +coronal", "-anterior"),
    ("+retroflex +coronal", "-anterior -distributed"),
    ("+velarized +consonantal", "+back"),
    ("+palatalized +consonantal", "-back"),
    ("+lowered +continuant", "+sonorant +approximant -nasal"),
    ("+raised +approximant", "-sonorant -approximant"),
    ("+rhotic -consonantal", "+tense"),
]
# The values that a diacritic sets before the first letter. Any other superscript there is a component: ⁿd.
_LEADING_DIACRITIC_VALUES = {
    "ʰ": "+spread +preaspirated",
    "ʱ": "+spread +preaspirated +breathy",
    "ˀ": "+constricted +preglottalized",
}
_STRESS_VALUES = {"": "", "ˈ": "+stress +main", "ˌ": "+stress -main"}
# The diacritics that can accompany a tone that is a segment by itself.
_TONE_PHONATION_MARKS = ("", "ˀ", "ʰ", "\u0330", "\u0324")

_MAX_LETTERS = 3
_VOWEL_VALUES = "+syllabic -consonantal"
_NOT_ONE_SEGMENT = "is not one IPA segment"


class InvalidIPAError(Exception):
    """Text that is not a valid IPA segment. The message is a predicate, to follow the segment's name."""


def compute_segment_features(segment: str, digits_are_pitches: bool = True) -> FeatureBundle:
    """Return all the feature values of `segment`, whether or not they are contrastive.

    Args:
        segment: One segment in the IPA, which may be just a tone.
        digits_are_pitches: Whether tone digits are pitch levels, and not the labels of tone categories.

    Raises:
        InvalidIPAError: If `segment` is not one valid segment.
    """
    parsed = parse_segment(segment)
    tone_digits = re.sub("[^0-9]", "", parsed.tone)
    if re.search("[0-9]", segment) and not re.fullmatch("[0-9]|[1-5]{2,3}", tone_digits):
        raise InvalidIPAError("has a number that is not a tone")

    is_only_tone = parsed.tone and not parsed.letters and not parsed.stress
    if is_only_tone and parsed.leading_diacritics in _TONE_PHONATION_MARKS:
        phonation = parse_feature_bundle(_DIACRITIC_VALUES.get(parsed.leading_diacritics, ""))
        return compute_tone_features(parsed.tone, digits_are_pitches) | phonation

    bundle = _compute_segmental_features(parsed)
    if parsed.stress and bundle["syllabic"] == "-":
        raise InvalidIPAError("has a stress mark but no vowel")
    bundle |= parse_feature_bundle(_STRESS_VALUES[parsed.stress])
    return bundle | compute_tone_features(parsed.tone, digits_are_pitches)


def _compute_segmental_features(parsed: ParsedSegment) -> FeatureBundle:
    """Return the features of the letters and diacritics, without stress and tone."""
    if not 1 <= len(parsed.letters) <= _MAX_LETTERS:
        raise InvalidIPAError(_NOT_ONE_SEGMENT)

    components = [
        _get_letter_features(_convert_superscript(mark))
        for mark in parsed.leading_diacritics
        if mark not in _LEADING_DIACRITIC_VALUES
    ]
    # A doubled letter, as in tt and aa, is one long component.
    distinct_letters = [letter for letter, _ in groupby(parsed.letters)]
    for letter in distinct_letters:
        components += _compute_letter_components(letter)

    bundle = _merge_components(components)
    if len(distinct_letters) < len(parsed.letters):
        bundle["long"] = "+"
    for mark in parsed.leading_diacritics:
        bundle |= parse_feature_bundle(_LEADING_DIACRITIC_VALUES.get(mark, ""))
    return bundle


def _convert_superscript(mark: str) -> str:
    """Return the full-size IPA letter for a superscript, such as n for ⁿ."""
    return unicodedata.normalize("NFKC", mark).replace("g", "ɡ")


def _get_letter_features(letter: str) -> FeatureBundle:
    """Return a copy of the features of a letter without diacritics."""
    if letter in set(TIE_BARS):
        raise InvalidIPAError("has a tie bar that joins nothing")
    if letter not in LETTER_FEATURES:
        raise InvalidIPAError(_NOT_ONE_SEGMENT)
    return dict(LETTER_FEATURES[letter])


def _compute_letter_components(letter: Letter) -> list[FeatureBundle]:
    """Return the bundles of `letter` and of any superscript that completes it, as in tˢ and aⁱ."""
    bundle = _get_letter_features(letter.base)
    superscript_components = []
    for mark in letter.diacritics:
        if mark in _DIACRITIC_VALUES:
            bundle |= parse_feature_bundle(_DIACRITIC_VALUES[mark])
            continue
        superscript = _convert_superscript(mark)
        superscript_bundle = _get_letter_features(superscript)
        is_diphthong = letter.base in VOWELS and superscript in VOWELS
        if is_diphthong or _is_affricate(bundle, superscript_bundle):
            superscript_components.append(superscript_bundle)
        else:
            bundle |= {"release": "+"} | _prefix_features("release", superscript_bundle)
    if "ːː" in letter.diacritics:
        bundle["overlong"] = "+"

    for condition, implied_values in _REDUNDANCY_RULES:
        if has_feature_values(bundle, condition):
            bundle |= parse_feature_bundle(implied_values)
    if letter.base in VOWELS and bundle["syllabic"] == "-":
        bundle = GLIDE_FEATURES | bundle
    return [bundle, *superscript_components]


def _prefix_features(prefix: str, component: FeatureBundle) -> FeatureBundle:
    """Rename the features of a secondary component, so that voice becomes release_voice, for example."""
    return {f"{prefix}_{feature}": value for feature, value in component.items() if feature != "syllabic"}


def _select_features(bundle: FeatureBundle, features: Iterable[str]) -> FeatureBundle:
    return {feature: bundle[feature] for feature in features if feature in bundle}


def _is_affricate(first: FeatureBundle, second: FeatureBundle) -> bool:
    """Return whether the components are a stop and a fricative with a common articulator."""
    articulators = ("labial", "coronal", "dorsal")
    return (
        any(first.get(articulator) == second.get(articulator) == "+" for articulator in articulators)
        and has_feature_values(first, "-sonorant -continuant")
        and has_feature_values(second, "-sonorant +continuant")
    )


def _is_labial_velar(first: FeatureBundle, second: FeatureBundle) -> bool:
    """Return whether the components form a doubly articulated stop, such as k͡p or ŋ͡m."""
    if not has_feature_values(first, "-continuant +dorsal"):
        return False
    return has_feature_values(second, f"-continuant +labial {first['sonorant']}sonorant")


def _merge_components(components: list[FeatureBundle]) -> FeatureBundle:
    """Merge the bundles of a segment's components into one."""
    if len(components) == 1:
        return components[0]
    if any(has_feature_values(component, _VOWEL_VALUES) for component in components):
        return _merge_diphthong(components)
    return _merge_consonants(components[0], _merge_components(components[1:]))


def _merge_consonants(first: FeatureBundle, second: FeatureBundle) -> FeatureBundle:
    if first.get("click") == "+":
        return _merge_cluster(first, second)

    # The second letter usually bears the diacritics of the entire segment, so its values take precedence.
    inherited_values = {
        feature: value
        for feature, value in first.items()
        if feature not in second and feature not in PLACE_FEATURES
    }
    if second.get("click") == "+":
        # The first letter is the click's accompaniment, as in ɡǃ, ŋǃ and qǃ.
        return inherited_values | second | _select_features(first, ("voice", "nasal", "high", "glottal"))
    if has_feature_values(first, "+nasal -continuant") and second["sonorant"] == "-":
        return second | {"prenasal": "+"} | _prefix_features("prenasal", first)
    if _is_affricate(first, second):
        closure = _prefix_features("closure", _select_features(first, PLACE_FEATURES))
        manner = {"continuant": "-", "delayed_release": "+", "voice": first["voice"]}
        return inherited_values | second | closure | manner
    if _is_labial_velar(first, second):
        return first | second
    return _merge_cluster(first, second)


def _merge_cluster(first: FeatureBundle, second: FeatureBundle) -> FeatureBundle:
    """Merge consonants that form no recognized type of segment. The first supplies the main features."""
    inherited_values = _select_features(second, ("long", "spread", "constricted"))
    return inherited_values | first | {"complex": "+"} | _prefix_features("release", second)


def _merge_diphthong(components: list[FeatureBundle]) -> FeatureBundle:
    """Merge components whose first vowel is the nucleus, and whose others must be glides."""
    is_vowel = [has_feature_values(component, _VOWEL_VALUES) for component in components]
    nucleus_index = is_vowel.index(True)
    nucleus = components[nucleus_index]
    onglides = components[:nucleus_index]
    offglides = components[nucleus_index + 1 :]
    glides = onglides + offglides

    is_rhotic_vowel = len(offglides) == 1 and has_feature_values(offglides[0], "+approximant -anterior")
    if is_rhotic_vowel:  # as in ɑɹ
        return _merge_components([*onglides, nucleus | parse_feature_bundle("+rhotic +tense")])

    is_disyllabic = [glide["syllabic"] for glide in offglides] == ["-", "+"]  # as in aja
    if is_disyllabic or any(glide["consonantal"] == "+" or "glottal" in glide for glide in glides):
        raise InvalidIPAError(_NOT_ONE_SEGMENT)

    bundle = dict(nucleus)
    for glide in glides:
        bundle |= {feature: "+" for feature in ("long", "nasal") if glide.get(feature) == "+"}
    bundle |= {"diphthong": "+", "tense": "+", "nucleus_tense": nucleus["tense"]}
    named_glides = [*zip(("onglide", "medial"), onglides), *zip(("offglide", "second_offglide"), offglides)]
    for name, glide in named_glides:
        bundle |= {name: "+"} | _prefix_features(name, glide)
    return bundle
