"""Tests of the feature charts that are generated from IPA segments, and of their errors and warnings."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fstphon
from fstphon.core import limits
from fstphon.core.errors import FstphonError, LimitError
from fstphon.formats.charts import read_chart
from fstphon.formats.words import read_corpus
from fstphon.phonology import ipa
from fstphon.phonology.natural_classes import enumerate_natural_classes
from tests.support.paths import ARABIC_FILES, CORPORA_DIRECTORY, SHARED_DATA_DIRECTORY, needs_shared_data

# {language: (its segments, {a class that descriptions of the language use: its members})}. These lists were
# written by a language model, and not taken from a published source.
LANGUAGES = {
    "English": (
        "p b t d k ɡ tʃ dʒ f v θ ð s z ʃ ʒ h m n ŋ l ɹ w j i ɪ e ɛ æ ɑ o ʊ u ʌ ə ɝ aɪ aʊ ɔɪ",
        {
            "sibilants": "s z ʃ ʒ tʃ dʒ",
            "alveolar stops": "t d",
            "non-coronal oral stops": "p b k ɡ",
            "liquids": "l ɹ",
            "lax vowels": "ɪ ɛ æ ʊ ʌ ə",
            "diphthongs": "aɪ aʊ ɔɪ",
        },
    ),
    "Russian": (
        "p pʲ b bʲ t tʲ d dʲ k kʲ ɡ ɡʲ f fʲ v vʲ s sʲ z zʲ ʂ ʐ ɕː x xʲ ts tɕ "
        "m mʲ n nʲ ɫ lʲ r rʲ j i ɨ u e o a",
        {
            "palatalised velars": "kʲ ɡʲ xʲ",
            "plain velars": "k ɡ x",
            "soft consonants": "pʲ bʲ tʲ dʲ kʲ ɡʲ fʲ vʲ sʲ zʲ xʲ mʲ nʲ lʲ rʲ ɕː tɕ j",
            "voiced obstruents": "b bʲ d dʲ ɡ ɡʲ v vʲ z zʲ ʐ",
        },
    ),
    "Arabic": (
        "b t d tˤ dˤ k q ʔ dʒ f θ ð ðˤ s z sˤ ʃ χ ʁ ħ ʕ h m n l r w j i u a iː uː aː",
        {
            "gutturals": "χ ʁ ħ ʕ h ʔ",
            "pharyngeals": "ħ ʕ",
            "emphatics": "tˤ dˤ ðˤ sˤ",
            "sun letters, with dʒ": "t d tˤ dˤ θ ð ðˤ s z sˤ ʃ n l r dʒ",
            "long vowels": "iː uː aː",
        },
    ),
    "Hindi": (
        "p pʰ b bʱ t̪ t̪ʰ d̪ d̪ʱ ʈ ʈʰ ɖ ɖʱ tʃ tʃʰ dʒ dʒʱ k kʰ ɡ ɡʱ s ʃ ɦ m n ɾ ɽ l ʋ j ɪ ʊ ə iː uː eː oː aː",
        {
            "retroflexes": "ʈ ʈʰ ɖ ɖʱ ɽ",
            "dentals": "t̪ t̪ʰ d̪ d̪ʱ",
            "breathy stops": "bʱ d̪ʱ ɖʱ dʒʱ ɡʱ",
            "voiceless unaspirated stops": "p t̪ ʈ tʃ k",
            "velars": "k kʰ ɡ ɡʱ",
        },
    ),
    "Quechua": (
        "p t tʃ k q pʰ tʰ tʃʰ kʰ qʰ p' t' tʃ' k' q' s ʃ h m n ɲ l ʎ ɾ w j i u e o a",
        {
            "ejectives": "p' t' tʃ' k' q'",
            "aspirates and h": "pʰ tʰ tʃʰ kʰ qʰ h",
            "plain stops": "p t tʃ k q",
            "uvulars": "q qʰ q'",
            "mid vowels": "e o",
        },
    ),
    "Korean": (
        "p pʰ p͈ t tʰ t͈ tɕ tɕʰ t͈ɕ k kʰ k͈ s s͈ h m n ŋ l w j i e ɛ ɯ ʌ a u o",
        {"tense consonants": "p͈ t͈ t͈ɕ k͈ s͈", "affricates": "tɕ tɕʰ t͈ɕ"},
    ),
    "Yoruba": (
        "b t d ɟ k ɡ k͡p ɡ͡b f s ʃ h m n ŋ͡m l ɾ w j í i ì é e è ɛ́ ɛ ɛ̀ á a à ɔ́ ɔ ɔ̀ ó o ò ú u ù",
        {
            "labial-velars": "k͡p ɡ͡b ŋ͡m w",
            "labials": "b k͡p ɡ͡b f m ŋ͡m w",
            "high tones": "í é ɛ́ á ɔ́ ó ú",
            "retracted tongue root": "ɛ́ ɛ ɛ̀ á a à ɔ́ ɔ ɔ̀",
        },
    ),
    "Zulu": (
        "pʼ pʰ b ɓ tʼ tʰ d kʼ kʰ ɡ ᵐb ⁿd ᵑɡ f v s z ɬ ɮ h ɦ m n l w j "
        "ǀ ǀʰ ɡǀ ŋǀ ǃ ǃʰ ɡǃ ŋǃ ǁ ǁʰ ɡǁ ŋǁ i ɛ a ɔ u",
        {
            "aspirated clicks": "ǀʰ ǃʰ ǁʰ",
            "dental clicks": "ǀ ǀʰ ɡǀ ŋǀ",
            "nasal clicks": "ŋǀ ŋǃ ŋǁ",
            "prenasalised stops": "ᵐb ⁿd ᵑɡ",
            "lateral fricatives": "ɬ ɮ",
        },
    ),
    "Finnish": (
        "p t k pː tː kː d s sː h m mː n nː ŋ l lː r rː ʋ j i y u e ø o æ ɑ",
        {"front vowels": "i y e ø æ", "back vowels": "u o ɑ", "geminates": "pː tː kː sː mː nː lː rː"},
    ),
    "Turkish": (
        "p b t d tʃ dʒ k ɡ f v s z ʃ ʒ h m n l ɾ j i y ɯ u e œ a o",
        {"back vowels": "ɯ u a o", "high vowels": "i y ɯ u", "non-high round vowels": "œ o"},
    ),
    "French": (
        "p b t d k ɡ f v s z ʃ ʒ ʁ m n ɲ l j ɥ w i y u e ø o ɛ œ ɔ ə a ɛ̃ œ̃ ɔ̃ ɑ̃",
        {"nasal vowels": "ɛ̃ œ̃ ɔ̃ ɑ̃", "oral vowels": "i y u e ø o ɛ œ ɔ ə a", "glides": "j ɥ w"},
    ),
    "German": (
        "p b t d k ɡ ʔ pf ts f v s z ʃ ç x ʁ h m n ŋ l j m̩ n̩ l̩ ˈiː ˈɪ ˈaː ˈa ˌaː ˈʊ ɪ ə ɐ",
        {
            "syllabic consonants": "m̩ n̩ l̩",
            "labial nasals": "m m̩",
            "laryngeals": "h ʔ",
            "stressed vowels": "ˈiː ˈɪ ˈaː ˈa ˌaː ˈʊ",
        },
    ),
    "Thai": (
        "p pʰ b t tʰ d tɕ tɕʰ k kʰ ʔ f s h m n ŋ l r w j i ɯ u e ɤ o ɛ a ɔ ˧ ˨˩ ˥˩ ˦˥ ˩˩˦",
        {"tones": "˧ ˨˩ ˥˩ ˦˥ ˩˩˦", "rising tones": "˦˥ ˩˩˦", "low tones": "˨˩ ˩˩˦"},
    ),
    "Tlingit": (
        "t tʼ ts tsʼ tɬ tɬʼ k kʼ kʷ kʷʼ q qʼ qʷ qʷʼ ʔ s ɬ x xʷ χ χʷ h n j w i e a u",
        {"rounded consonants": "kʷ kʷʼ qʷ qʷʼ xʷ χʷ w", "laterals": "tɬ tɬʼ ɬ"},
    ),
}


TEXTBOOK_CLASSES = [(language, name) for language, (_, classes) in LANGUAGES.items() for name in classes]
ALL_SEGMENTS = " ".join(segments for segments, _ in LANGUAGES.values()).split()
# One spelling of each sound in those languages.
DISTINCT_SEGMENTS = sorted({ipa.normalize_segment(segment): segment for segment in ALL_SEGMENTS}.values())


def get_class_masks(chart):
    classes = enumerate_natural_classes(chart, chart.all_segments_mask)
    return {natural_class.member_mask for natural_class in classes}


def format_members(chart, feature_value):
    return " ".join(chart.decode_mask(chart.feature_value_masks[feature_value]))


@pytest.mark.parametrize(("language", "class_name"), TEXTBOOK_CLASSES)
def test_textbook_classes_are_natural_classes(language, class_name):
    segments, classes = LANGUAGES[language]
    chart = ipa.build_ipa_chart(segments.split())
    assert chart.encode_mask(classes[class_name].split()) in get_class_masks(chart)


@given(st.lists(st.sampled_from(DISTINCT_SEGMENTS), min_size=1, max_size=40, unique=True))
def test_every_segment_is_a_singleton_natural_class(segments):
    chart = ipa.build_ipa_chart(segments)
    singleton_masks = {chart.encode_mask([segment]) for segment in segments}
    assert singleton_masks <= get_class_masks(chart)


@pytest.mark.parametrize(
    ("segments", "feature_value", "expected_members"),
    [
        ("h k ɦ ɡ p t a", "+dorsal", "k ɡ"),
        ("h ʔ ʁ k a", "+glottal", "h ʔ"),
        ("ħ ʕ k q a", "+pharyngeal", "ħ ʕ"),
        ("B ER UH AH AE IY", "+rhotic", "ER"),
        ("B ER UH AH AE IY", "+round", "UH"),
        ("B ER UH AH AE IY", "+high", "UH IY"),
        ("B ER UH AH AE IY", "-tense", "UH AH AE"),
        ("B AH0 AH1 IY2", "+reduced", "AH0"),
        ("B AH0 AH1 IY2", "+main", "AH1"),
        ("sh ah0 iy1 ih0", "+stress", "iy1"),
        ("m a˥ a˩ i˥ i˩", "+high_tone", "a˥ i˥"),
        ("m a ˦˥ ˨˩ ˧˧ ˧˩", "+high_tone", "˦˥"),
        ("m a ˦˥ ˨˩ ˧˧ ˧˩", "+low_tone", "˨˩ ˧˩"),
        ("m a ⁵⁵ ³¹ ³⁵ ⁰", "+high_tone", "⁵⁵ ³⁵"),
        ("m a1 a2 i1 i6", "+tone_1", "a1 i1"),
        ("t tt a aa", "+long", "tt aa"),
        ("t d nd ⁿt n", "+prenasal", "nd ⁿt"),
        ("a ai aʲ ɔj i̯ j", "+diphthong", "ai ɔj"),
        ("β β̞ ð ð̞ r̝", "+sonorant", "β̞ ð̞"),
    ],
)
def test_feature_value_selects_expected_segments(segments, feature_value, expected_members):
    chart = ipa.build_ipa_chart(segments.split())
    assert format_members(chart, feature_value) == expected_members


def test_noncontrastive_features_are_omitted_and_vowels_have_no_place():
    chart = ipa.build_ipa_chart(["p", "t", "a", "i"])
    assert {"lateral", "voice", "anterior", "long"}.isdisjoint(chart.features)
    assert format_members(chart, "-coronal") == "p"


def test_segments_with_stacked_diacritics_get_distinct_rows():
    segments = "t̚ k͈ ɯᵝ o̞ː ᵐb ⁿd ʰt ⱱ ʡ ɜ˞ː ɹ̝̊ t̪͡s̪ʷʰː ˈɑ̃́ː ɔ̀ꜜ ˦˨ˀ kˣ ɫ̪ʲ a͜ɪ ᵑǃ"
    chart = ipa.build_ipa_chart(segments.split())
    assert len(set(chart.values)) == len(chart)


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ("p a tapa", "not one IPA segment"),
        ("p a ta", "not one IPA segment"),
        ("p a aja", "not one IPA segment"),
        ("p a ː", "not one IPA segment"),
        ("p a t͡", "joins nothing"),
        ("p a ͡t", "joins nothing"),
        ("p a Q7", "not one IPA segment"),
        ("p a ṭ", "not one IPA segment"),
        ("p a 120", "not a tone"),
        ("p a ˈk", "no vowel"),
        ("B L S 2", "not ARPABET"),
    ],
)
def test_invalid_segment_is_rejected_with_reason(segments, message):
    """In each case, only the last segment is invalid."""
    inventory = segments.split()
    assert list(ipa.find_segment_errors(inventory)) == [inventory[-1]]
    with pytest.raises(FstphonError, match=message):
        ipa.build_ipa_chart(inventory)


@given(st.lists(st.text("taiǃnʃjhAH012˥ꜜ⁵ˈːʰⁿᵊ\u0361\u0301\u0329\u032f") | st.text(), max_size=4))
def test_arbitrary_text_gives_a_chart_or_a_validation_error(segments):
    ipa.find_inventory_warnings(segments)  # It must not raise.
    inventory = sorted(set(segments) - set(ipa.find_segment_errors(segments)))

    # Removing segments can change whether the remaining ones are read as ARPABET, so validate them again.
    if inventory and not ipa.find_segment_errors(inventory):
        assert ipa.build_ipa_chart(inventory).segments == tuple(inventory)
    else:
        with pytest.raises(FstphonError):
            ipa.build_ipa_chart(inventory)


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ("t a ä öː", "æ for ä, ø for ö"),
        ("č š a", "tʃ for č, ʃ for š"),
        ("sh ch a", "clusters.* sh ch"),
        ("m a1 a2", "names of tones"),
        ("m a 55 12", "numbers were read as tones: 55 12"),
        ("tt tː a", "tt = tː"),
    ],
)
def test_ambiguous_reading_gives_one_warning(segments, message):
    (warning,) = ipa.find_inventory_warnings(segments.split())
    assert re.search(message, warning)


def test_ordinary_inventories_give_no_warning():
    for language, (segments, _) in LANGUAGES.items():
        assert ipa.find_inventory_warnings(segments.split()) == [], language


def test_150_segments_give_fewer_than_1500_natural_classes():
    stops = [stop + mark for stop in ("p", "t", "ts", "tʃ", "k", "q") for mark in ("", "ʰ", "ʲ", "ʷ", "ʼ")]
    other_consonants = "b bʰ bʷ c d dʰ dʷ dz dʒ ɡ ɡʰ ɡʷ s sʰ sʲ sʷ sʼ x xʰ xʷ xʼ lʷ mʷ nʷ"
    letters = "fhjlmnrvwzçðħŋɓɕɖɗɟɠɢɣɥɦɬɭɮɰɱɲɳɴɸɹɻɽɾʀʁʂʃʈʋʎʐʑʒʔʕʙʝʟβθχaæœɐɑɒɔəɛɜʌ"
    vowels = [vowel + mark for vowel in "eiouyøɘɤɨɪɯɵʉʊʏ" for mark in ("", "ː")]
    chart = ipa.build_ipa_chart([*stops, *other_consonants.split(), *letters, *vowels])
    assert len(chart) == 150
    assert len(get_class_masks(chart)) < 1500


@pytest.mark.slow
@needs_shared_data
@pytest.mark.parametrize(
    ("is_thai", "list_count"),
    [
        (False, 51),
        pytest.param(
            True,
            1,
            marks=pytest.mark.xfail(
                raises=LimitError, strict=True, reason="each Thai vowel is a segment with each of its tones"
            ),
        ),
    ],
)
def test_wikipron_charts_are_within_the_natural_class_limit(is_thai, list_count):
    all_paths = sorted((SHARED_DATA_DIRECTORY / "wikipron").glob("*.tsv"))
    paths = [path for path in all_paths if path.name.startswith("tha_") == is_thai]
    assert len(paths) == list_count
    for path in paths:
        _, chart = read_corpus(path, None)
        assert len(get_class_masks(chart)) < limits.MAX_NATURAL_CLASSES, path.name


def compute_arabic_ocp_evidence(chart_path):
    """Return the log evidence of three OCP theories, by (theory, margins). None generates the chart."""
    evidence = {}
    for theory in ("weighted-features", "cp-maxent", "fpb-similarity"):
        for row in fstphon.ocp(ARABIC_FILES[0], chart_path, exclude="w,j", theory=theory)["theories"]:
            evidence[theory, row["margins"]] = row["laplace"]
    return evidence


@pytest.mark.slow
def test_generated_and_shipped_arabic_charts_rank_ocp_theories_equally():
    actual = compute_arabic_ocp_evidence(None)
    expected = compute_arabic_ocp_evidence(ARABIC_FILES[1])
    assert sorted(actual, key=actual.get) == sorted(expected, key=expected.get)

    # Similarity is computed from natural classes, which differ between the charts.
    for theory, margins in actual:
        if theory != "fpb-similarity":
            assert actual[theory, margins] == pytest.approx(expected[theory, margins], abs=1e-3)


def test_shipped_harmony_chart_equals_generated_chart():
    directory = CORPORA_DIRECTORY / "made_up_harmony"
    generated_chart = read_chart(fstphon.chart(directory / "words.txt"))
    assert read_chart(directory / "features.tsv") == generated_chart
