"""The distinctive features of the IPA letters without diacritics (`LETTER_FEATURES`).

This module also defines `FeatureBundle`, which holds the features of a letter or of a segment.
"""

from fstphon.phonology.ipa.segment_parser import VOWELS

# A mapping from feature names to "+" or "-". A feature that does not apply is absent.
FeatureBundle = dict[str, str]


def parse_feature_bundle(text: str) -> FeatureBundle:
    """Parse feature values that are separated by spaces, such as "+labial -voice"."""
    return {value[1:]: value[0] for value in text.split()}


def has_feature_values(bundle: FeatureBundle, text: str) -> bool:
    """Return whether `bundle` has all the values in `text`, such as "+labial -voice"."""
    return parse_feature_bundle(text).items() <= bundle.items()


def get_positive_features(bundle: FeatureBundle) -> frozenset[str]:
    """Return the names of the features that are + in `bundle`."""
    return frozenset(feature for feature, value in bundle.items() if value == "+")


_OBSTRUENT = "-sonorant -approximant"
_APPROXIMANT = "+sonorant +approximant +continuant -nasal"
GLIDE_FEATURES = parse_feature_bundle(f"-syllabic -consonantal {_APPROXIMANT} +voice")

# Each table maps a string of letters to the feature values that they share. A letter gets the values of every
# entry that lists it, and later entries override earlier ones. The manners and places of articulation are the
# rows and columns of the IPA's consonant chart.
_MANNERS = {
    "pbtdʈɖcɟkɡqɢʡʔɓɗʄɠʛ": f"{_OBSTRUENT} -continuant",
    "ʘǀǃǁǂ": f"{_OBSTRUENT} -continuant +click +dorsal",
    "ɸβfvθðszɬɮʃʒɧʂʐɕʑçʝxɣχʁħʕʜʢhɦ": f"{_OBSTRUENT} +continuant",
    "mɱnɳɲŋɴ": "+sonorant -approximant -continuant +nasal",
    "ʋɹɻjɰwɥʍlɭȴʎʟ": _APPROXIMANT,
    "ⱱɾɺɽ": f"{_APPROXIMANT} +tap",
    "ʙrʀ": f"{_APPROXIMANT} +trill",
}
_PLACES = {
    "pbɓʘɸβmʙ": "+labial",
    "fvɱʋⱱ": "+labial +labiodental",
    "θðǀ": "+coronal +anterior +distributed",
    "tdɗǃǁszɬɮnɹlɾɺr": "+coronal +anterior -distributed",
    "ʃʒɧǂ": "+coronal -anterior +distributed",
    "ʈɖʂʐɳɻɭɽ": "+coronal -anterior -distributed",
    "ɕʑȴ": "+coronal -anterior +distributed -back +palatal",
    "cɟʄçʝɲʎ": "+coronal -anterior +distributed +dorsal +high -back",
    "j": "+dorsal +high -back",  # unlike the other palatals, it is not coronal
    "ɥ": "+labial +round +dorsal +high -back",
    "wʍ": "+labial +round +dorsal +high +back",
    "kɡɠxɣŋɰʟ": "+dorsal +high +back",
    "qɢʛχʁɴʀ": "+dorsal -high +back",
    "ħʕ": "+pharyngeal +low",
    "ʡʜʢ": "+pharyngeal +low +epiglottal",
    "ʔhɦ": "+glottal -consonantal",
}
_OTHER_CONSONANT_VALUES = {
    "ptʈckqʡʔʘǀǃǁǂɸfθsɬʃɧʂɕçxχħʜhʍ": "-voice",
    "tdɗʈɖcɟʄǀǃǁǂθðɬɮçʝɧ": "-strident",
    "szʃʒʂʐɕʑ": "+strident",
    "ǁɬɮlɭȴʎʟɺ": "+lateral",
    "jwɥɰʍʋ": "-consonantal",
    "hɦʍ": "+spread",
    "ʔ": "+constricted",
    "ɓɗʄɠʛ": "+constricted +implosive",
    "ɹ": "-anterior",
    "ɻ": "+retroflex",
    "ɧ": "+dorsal",
}
_VOWEL_QUALITIES = {
    VOWELS: "+syllabic -consonantal -high -low -tense +back -round",
    "iyɨʉɯuɪʏʊ": "+high",
    "æɐaɶɑɒ": "+low",
    "æɐ": "+raised",
    "iyɨʉɯueøɘɵɤo": "+tense",
    "iyɪʏeøɛœæɶ": "-back",
    "ɨʉɘɵəɜɞɐa": "+central",  # a is usually central, although the IPA chart shows it as front
    "yʉuʏʊøɵoœɞɔɶɒ": "+round",
    "əɐ": "+reduced",
}
_CONSONANT_DEFAULTS = {"".join(_MANNERS): "-syllabic +consonantal -coronal +voice"}

# The features that depend on a consonant's place of articulation.
PLACE_FEATURES = {*parse_feature_bundle(" ".join(_PLACES.values())), "strident", "lateral"}


def _build_letter_features() -> dict[str, FeatureBundle]:
    bundles: dict[str, FeatureBundle] = {}
    for table in (_CONSONANT_DEFAULTS, _MANNERS, _PLACES, _OTHER_CONSONANT_VALUES, _VOWEL_QUALITIES):
        for letters, values in table.items():
            for letter in letters:
                bundles.setdefault(letter, {}).update(parse_feature_bundle(values))
    return bundles


LETTER_FEATURES = _build_letter_features()
