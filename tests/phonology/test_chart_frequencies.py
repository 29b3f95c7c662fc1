"""Tests of generated charts for inventories with frequencies: textbook classes, and rare segments."""

import random
from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fstphon
from fstphon.analysis.chart_extension import extend_chart
from fstphon.constraints.class_description import find_readable_description
from fstphon.formats.words import read_corpus
from fstphon.phonology import Corpus, FeatureChart, ipa
from fstphon.phonology.frequencies import find_rare_mask
from fstphon.phonology.ipa.inventory import compute_inventory_features
from fstphon.phonology.natural_classes import enumerate_natural_classes

# The occurrences per word of the frequent, the infrequent and the rare segments in `LANGUAGES`.
FREQUENCY_LEVELS = (0.2, 0.01, 0.0001)
# {language: (its segments, with | between frequency levels; {feature values: the common segments that have
# them})}. Model-labelled: a language model wrote these, and they are not from a published source.
LANGUAGES = {
    "American English": (
        "p b t d k ɡ tʃ dʒ f v θ s z ʃ h m n ŋ l ɹ w j i ɪ e ɛ æ ɑ o ʊ u ʌ ə ɝ | ð ʒ ɑː | aː ɪː ʁ ɛ̃ x",
        {"+syllabic -tense": "ɪ ɛ æ ʊ ʌ ə", "+strident": "s z ʃ ʒ tʃ dʒ", "-consonantal +sonorant": "w j"},
    ),
    "British English": (
        "p b t d k ɡ f v s z h m n l ɹ w j iː ɪ ɛ æ ɑː ɒ ɔː ʊ uː ʌ ə ɜː eɪ aɪ əʊ | oː | eː ɪː",
        {"+syllabic -tense": "ɪ ɛ æ ɒ ʊ ʌ ə"},
    ),
    "Dutch": (
        "p b t d k f v s z x ɣ ɦ m n ŋ l r ʋ j i y u eː øː oː aː ɪ ʏ ɛ ɔ ɑ ə | ʃ ɛː | ɑː æ ɔː",
        {"+tense": "i y u eː øː oː aː", "-tense": "ɪ ʏ ɛ ɔ ɑ ə ɛː", "-consonantal +sonorant": "ʋ j"},
    ),
    "Dutch without length marks": ("p t k s n i y u e ø o a ɪ ʏ ɛ ɔ ɑ ə", {"+tense": "i y u e ø o a"}),
    "German": (
        "p b t d k ɡ ts f v s z ʃ ç x ʁ h m n ŋ l j iː yː uː eː øː oː aː ɪ ʏ ʊ ɛ œ ɔ a ə | ɛː r χ | ɑ ɔː q",
        {
            "+tense": "iː yː uː eː øː oː aː",
            "+consonantal +approximant -lateral": "ʁ r",
            "-sonorant +voice": "b d ɡ v z",
        },
    ),
    "French": (
        "p b t d k ɡ f v s z ʃ ʒ ʁ m n l j w i y u e ø o ɛ œ ɔ ə a ɛ̃ ɔ̃ ɑ̃ | ɲ ɥ ɑ | ħ h r x ɪ",
        {
            "+pharyngeal": "",
            "+consonantal +approximant": "l ʁ",
            "-sonorant +voice": "b d ɡ v z ʒ",
            "+tense": "i y u e ø o",
            "+syllabic +nasal": "ɛ̃ ɔ̃ ɑ̃",
        },
    ),
    "Spanish": (
        "p b t d k ɡ tʃ f θ s x ʝ m n l ɾ r j w i e a o u | ɲ ʎ | ʃ ʁ",
        {"+consonantal +approximant -lateral": "ɾ r", "-high -low": "e o", "+strident": "s tʃ"},
    ),
    "Italian": (
        "p b t d k ɡ ts tʃ dʒ f v s z m n l r j w i e ɛ a ɔ o u | dz ʃ ɲ ʎ | õ h ʒ",
        {"-tense": "ɛ a ɔ", "+syllabic -nasal": "", "+strident": "ts dz tʃ dʒ s z ʃ"},
    ),
    "Portuguese": (
        "p b t d k ɡ f v s z ʃ ʒ m n l ɾ j w i e ɛ a ɔ o u ɐ̃ ẽ ĩ õ | ʁ ɲ ʎ ũ | x h",
        {"+consonantal +approximant -lateral": "ɾ ʁ", "+syllabic +nasal": "ɐ̃ ẽ ĩ õ ũ"},
    ),
    "Russian": (
        "p pʲ b t tʲ d k ɡ f v s sʲ z ʂ ʐ x ts tɕ m n nʲ ɫ lʲ r rʲ j i ɨ u e o a ɪ ʊ ə ɐ | æ ɵ ɕː | ɣ",
        {"-syllabic -back": "pʲ tʲ sʲ tɕ nʲ lʲ rʲ j ɕː", "+reduced": "ə ɐ", "+syllabic +round": "u o ʊ ɵ"},
    ),
    "Polish": (
        "p b t d k ɡ f v s z ʂ ʐ ɕ x ts tʂ tɕ m n ɲ l r j w i ɨ u ɛ ɔ a | ʑ dz dʑ | dʐ",
        {"+strident -anterior +distributed": "ɕ ʑ tɕ dʑ", "+strident +anterior": "s z ts dz"},
    ),
    "Turkish": (
        "p b t d tʃ dʒ c k ɡ f v s z ʃ h m n l ɫ ɾ j i y ɯ u e ø a o | ɑ aː æ œ | ʕ ɒ",
        {"+syllabic +back": "ɯ u a o ɑ aː", "+syllabic +round": "y u ø o œ", "+syllabic +high": "i y ɯ u"},
    ),
    "Finnish": (
        "p t k tː d s h m n l r ʋ j i y u e ø o æ ɑ iː uː ɑː | yː eː oː æː | øː ɪ",
        {
            "+syllabic +back": "u o ɑ uː oː ɑː",
            "+syllabic -back -round -low": "i e iː eː",
            "-tense": "æ ɑ æː ɑː",
        },
    ),
    "Hungarian": (
        "p b t d k ɡ ts tʃ f v s z ʃ h m n ɲ l r j i ɛ eː ø øː o oː u ɒ aː | c ɟ ʒ iː y yː uː | a",
        {"+syllabic +back": "o oː u uː ɒ aː", "+syllabic -back -round": "i iː ɛ eː"},
    ),
    "Arabic": (
        "b t d tˤ k q ʔ dʒ f s z sˤ ʃ x ɣ ħ ʕ h m n l r w j i u a iː uː aː | θ ð dˤ ðˤ | p χ ɪ",
        {"+pharyngeal": "x ɣ ħ ʕ h ʔ", "+pharyngealized": "tˤ dˤ sˤ ðˤ"},
    ),
    "Hindi": (
        "p b bʱ t̪ d̪ ʈ tʃ dʒ k kʰ ɡ s ʃ ɦ m n ɾ ɽ l ʋ j ɪ ʊ ə iː uː eː oː aː | ɖ q x | ʁ æ",
        {"-tense": "ɪ ʊ ə", "+coronal -anterior -distributed": "ʈ ɖ ɽ"},
    ),
    "Japanese": (
        "p b t d k ɡ ts tɕ s z ɕ h m n ɴ ɾ j w i e̞ a̠ o̞ ɯ̟ | dʑ ɸ ç | v l",
        {"-sonorant +voice": "b d ɡ z dʑ", "+syllabic +high": "i ɯ̟"},
    ),
    "Korean": (
        "p pʰ t tʰ t͈ tɕ tɕʰ k kʰ k͈ sʰ h m n ŋ ɭ ɾ w j i e̞ ɛ ɯ ʌ̹ a̠ u o̞ | p͈ s͈ | ɣ",
        {"+constricted": "p͈ t͈ k͈ s͈", "+consonantal +approximant": "ɭ ɾ"},
    ),
    "Swedish": (
        "p b t d k ɡ f v s ɕ ɧ h m n ŋ l r j iː yː ʉː uː eː øː oː ɑː ɪ ʏ ɵ ʊ ɛ œ ɔ a | ʂ | ɪː",
        {"-tense": "ɪ ʏ ɵ ʊ ɛ œ ɔ a", "+strident": "s ɕ ʂ"},
    ),
    "Somali": ("b t k q ħ s n i ɪ u ʊ e ɛ a iː ɪː eː ɛː aː", {"-tense": "ɪ ʊ ɛ a ɪː ɛː aː"}),
    "Armenian": ("p b t d k ɡ s z χ m n l ɾ j i u ɛ ɔ ɑ ə | ʁ", {"-sonorant +voice": "b d ɡ z ʁ"}),
}
TEXTBOOK_CLASSES = [(name, values) for name, (_, classes) in LANGUAGES.items() for values in classes]
LOAN_TEXT = "ħ ʕ q χ ʁ ʀ ʔ ɬ ǃ kʼ tʰ ⁿd k͡p w̃ l̥ n̩ sʲ tː õ ɑ̃ː ɪ ɪː aː æ ɑ ɔː ɚ aɪ ˈa á i̥ ˥˩"
LOAN_SEGMENTS = LOAN_TEXT.split()


def parse_frequencies(language, level_count=3):
    groups = LANGUAGES[language][0].split("|")[:level_count]
    return {segment: level for group, level in zip(groups, FREQUENCY_LEVELS) for segment in group.split()}


def build_chart(frequencies):
    return ipa.build_ipa_chart(sorted(frequencies), frequencies)


def get_row(chart, segment):
    values = chart.values[chart.segment_index[segment]]
    return [value + feature for feature, value in zip(chart.features, values) if value != "0"]


def add_loan_segments(frequencies, loan_segments):
    return dict.fromkeys(loan_segments, FREQUENCY_LEVELS[-1]) | frequencies


@pytest.mark.parametrize(("language", "values"), TEXTBOOK_CLASSES)
def test_feature_values_select_the_textbook_class(language, values):
    chart = build_chart(parse_frequencies(language))
    common_segments = parse_frequencies(language, level_count=2)
    members = {segment for segment in common_segments if set(values.split()) <= set(get_row(chart, segment))}
    assert members == set(LANGUAGES[language][1][values].split())


@given(st.sampled_from(list(LANGUAGES)), st.sets(st.sampled_from(LOAN_SEGMENTS)))
def test_rare_segments_are_distinct_and_true_and_change_no_common_row(language, loan_segments):
    common_frequencies = parse_frequencies(language, level_count=2)
    frequencies = add_loan_segments(common_frequencies, loan_segments)
    common_chart = build_chart(common_frequencies)
    chart = build_chart(frequencies)

    for segment in common_chart.segments:
        assert get_row(chart, segment) == get_row(common_chart, segment)
    assert len(set(chart.values)) == len(chart)
    for segment, bundle in compute_inventory_features(chart.segments, frequencies).bundles.items():
        assert all(value[0] == bundle.get(value[1:], "-") for value in get_row(chart, segment))


@given(st.sampled_from(list(LANGUAGES)), st.sets(st.sampled_from(LOAN_SEGMENTS)))
@example("Korean", set(LOAN_SEGMENTS))
def test_rare_segments_change_no_readable_description(language, loan_segments):
    common_frequencies = parse_frequencies(language, level_count=2)
    common_chart = build_chart(common_frequencies)
    chart = build_chart(add_loan_segments(common_frequencies, loan_segments))
    rare_mask = chart.encode_mask(loan_segments - common_frequencies.keys())

    for natural_class in enumerate_natural_classes(common_chart, common_chart.all_segments_mask, None, 1):
        expected = find_readable_description(natural_class.element, common_chart)
        assert find_readable_description(expected, chart, rare_mask=rare_mask) == expected


@pytest.mark.parametrize(
    ("language", "segment", "values"),
    [
        ("Finnish", "øː", "+syllabic -high -back +round +long"),
        ("Italian", "õ", "+syllabic +nasal +back +round"),
        ("French", "ħ", "-sonorant +continuant -voice +pharyngeal"),
        ("Dutch", "ɑː", "+low +tense +long"),
        ("Arabic", "χ", "+dorsal +pharyngeal"),
    ],
)
def test_rare_segment_has_its_defining_values(language, segment, values):
    assert set(values.split()) <= set(get_row(build_chart(parse_frequencies(language)), segment))


def test_loanwords_and_word_order_change_no_common_row():
    syllables = [f"{consonant} {vowel}" for consonant, vowel in product("ptkbdsʁlmn", "aio")]
    words = [f"{first} {second}" for first, second in product(syllables, repeat=2)]
    loanwords = ["ħ a p i", "b õ t a"]
    _, common_chart = read_corpus(words, None)
    _, chart = read_corpus(words + loanwords, None)
    _, shuffled_chart = read_corpus(random.Random(0).sample(words + loanwords, len(words) + 2), None)

    assert chart == shuffled_chart
    for segment in common_chart.segments:
        assert get_row(chart, segment) == get_row(common_chart, segment)


@pytest.mark.parametrize(("word_count", "expected"), [(500, ["k"]), (501, ["t", "k"])])
def test_segment_is_rare_below_one_occurrence_in_500_words(word_count, expected):
    chart = ipa.build_ipa_chart(["p", "t", "k", "a"])
    corpus = Corpus.from_words(chart, ["ta", *["pa"] * (word_count - 1)])
    assert chart.decode_mask(find_rare_mask(corpus)) == expected


def test_disc_vowel_of_dutch_put_is_lax_and_front():
    table = fstphon.chart(["p}t", "pIt", "pAt", "mat", "but", "rit", "vyr"], alphabet="disc")
    row_index = list(table[""]).index("ʏ")
    assert (table["tense"][row_index], table["back"][row_index]) == ("-", "-")


def test_new_segment_follows_the_saved_chart_where_the_rules_differ():
    # In this chart ʁ is an obstruent, although a chart that is built for these segments makes it a liquid.
    features = ("syllabic", "sonorant", "long")
    saved_chart = FeatureChart(
        ("p", "ʁ", "n", "a"), features, ("---", "---", "-+-", "+0-"), is_generated=True
    )
    chart = extend_chart(saved_chart, ["ʁː"], None)
    assert chart.values == (*saved_chart.values, "--+")
