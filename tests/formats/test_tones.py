"""Tests that each tone is read onto the nucleus of its syllable, alike in every command."""

import csv

import pytest

import fstphon
from fstphon.analysis.chart_extension import extend_chart
from fstphon.core.errors import FstphonError
from fstphon.formats.read_options import CorpusReadOptions
from fstphon.formats.words import read_corpus, read_words
from fstphon.learning.preprocessing import find_backoff_segments
from fstphon.phonology import SYLLABLE_BOUNDARY, FeatureChart
from fstphon.phonology.ipa.tone_charts import build_tone_chart
from fstphon.phonology.transliteration import convert_from_ipa
from tests.support.paths import DATA_DIRECTORY
from tests.support.tone_lists import TONE_NOTATIONS, make_tone_words

CASE_DIRECTORY = DATA_DIRECTORY / "cases" / "tones"
CODA_TONE_OPTIONS = CorpusReadOptions(alphabet=CASE_DIRECTORY / "coda_tone.alphabet.tsv")


def read_training_words(source, read_options=CorpusReadOptions()):
    word_list, chart = read_corpus(source, None, read_options)
    return word_list.to_corpus(chart).format_words(SYLLABLE_BOUNDARY)


def read_under_chart(words, chart):
    return read_words({"word": words}, chart).to_corpus(chart).format_words()


def get_members(chart, *values):
    mask = chart.all_segments_mask
    for value in values:
        mask &= chart.feature_value_masks[value]
    return {segment for index, segment in enumerate(chart.segments) if mask >> index & 1}


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("pai˥", "p a˥ i̯"),
        ("liau²¹⁴", "l i̯ a²¹⁴ u̯"),
        ("l i a u ² ¹ ⁴", "l i̯ a²¹⁴ u̯"),
        ("kui˥", "k u̯ i˥"),
        ("sɯːa˥", "s ɯː˥ a̯"),
        ("paa55", "p aa55"),
        ("pa˥i˧˥", "p a˥ . i˧˥"),
        ("p a i˥", "p a i˥"),
        ("s i ŋ˥", "s i˥ ŋ"),
        ("t ai 55", "t ai55"),
        ("pan˥a˧˥", "p a˥ n . a˧˥"),
        ("pan˥ a˧˥", "p a˥ n . a˧˥"),
        ("pan˥kla˧", "p a˥ n . k l a˧"),
        ("pa˥nta˧", "p a˥ n t a˧"),
        ("p a ˧˨ ʔ l a ˧", "p a˧˨ ʔ l a˧"),
        ("ŋ˩˧ki˥", "ŋ̩˩˧ . k i˥"),
        ("tsz˥", "t s z̩˥"),
        ("ta˧ˀ˥", "t a˧ˀ˥"),
        ("t a u ˩̰", "t a˩̰ u̯"),
        ("k a n ⁵ ¹ ⁻ ⁵ ³", "k a⁵³ n"),
        ("m a ² ¹ ⁴ ⁻ ² ¹ ⁽ ⁴ ⁾", "m a²¹"),
        ("ˈliau˥", "l i̯ ˈa˥ u̯"),
        ("pa˥ kuo", "p a˥ . k u̯ o"),
        ("təpa˥", "t ə p a˥"),
        ("m ka˥", "m . k a˥"),
    ],
)
def test_each_tone_is_read_onto_one_nucleus(word, expected):
    has_spaced_segments = word[1] == " " and word != "m ka˥"
    other_words = ["m a ˥", "t i ˧", "n u ˩"] if has_spaced_segments else ["ma˥", "ti˧", "nu˩"]
    assert read_training_words([word, *other_words])[0] == expected

    _, chart = read_corpus([word, *other_words], None)
    assert read_under_chart([word], chart) == [expected.replace(" . ", " ")]


@pytest.mark.parametrize(
    ("file_name", "expected_words"),
    [
        ("coda_tone.txt", ["s i˥ ŋ", "ŋ̩˥"]),
        ("spaced_pitches.tsv", ["k a⁵¹ n", "l a³⁵ u̯ . l a²¹⁴ u̯"]),
        ("glottal_tone.txt", ["t a˧ˀ˥"]),
        ("one_tone_one_syllable.txt", ["p a˥ i̯", "p a˥ . i˧˥"]),
        ("toned_nasal.txt", ["ŋ̩˩˧ . k i˥"]),
        ("syllable_spaces.txt", ["p a˥ n . a˧˥", "p a˥ . n a˧˥"]),
        ("spaced_syllables.txt", ["t i˨˩ n . l o˥"]),
    ],
)
def test_a_tone_list_is_read_alike_in_training_and_scoring(file_name, expected_words):
    read_options = CODA_TONE_OPTIONS if file_name == "coda_tone.txt" else CorpusReadOptions()
    assert set(expected_words) <= set(read_training_words(CASE_DIRECTORY / file_name, read_options))

    word_list, chart = read_corpus(CASE_DIRECTORY / file_name, None, read_options)
    segmented_words = word_list.to_corpus(chart).format_words()
    assert read_under_chart(list(word_list.words), chart) == segmented_words
    assert read_under_chart(convert_from_ipa(segmented_words, chart.alphabet), chart) == segmented_words


@pytest.mark.parametrize("training_notation", TONE_NOTATIONS)
def test_every_notation_gives_the_same_segments_in_a_list_and_alone(training_notation):
    words_by_notation, expected_words = make_tone_words()
    word_list, chart = read_corpus(words_by_notation[training_notation], None)
    assert word_list.to_corpus(chart).format_words() == expected_words
    for words in words_by_notation.values():
        assert read_under_chart(words, chart) == expected_words
        assert [read_under_chart([word], chart)[0] for word in words] == expected_words


def test_the_message_says_that_the_sandhi_form_is_read(caplog):
    read_corpus(CASE_DIRECTORY / "spaced_pitches.tsv", None)
    assert "as the sandhi form, which is the second (2)" in caplog.text


def test_a_romanization_is_rejected_until_it_has_an_alphabet():
    path = CASE_DIRECTORY / "tone_digits_romanised.txt"
    with pytest.raises(FstphonError, match=r"(?s)ng may stand for ŋ.*alphabet file"):
        read_corpus(path, None)

    alphabet = ["ng\tŋ", "aa\taː", *(f"{symbol}\t{symbol}" for symbol in "abdefghiklmnostuwz123456")]
    assert read_training_words(path, CorpusReadOptions(alphabet=alphabet))[:2] == ["b aː1", "m i4 ŋ"]


def test_a_tone_with_no_nucleus_is_an_error():
    with pytest.raises(FstphonError, match="has no nucleus"):
        read_training_words(["ma˥", "ti˧", "k˥"])


@pytest.mark.parametrize(
    "words",
    [
        ["b à á", "ń l á", "ē é d ì"],
        ["² a n d ɛ n", "¹ h ʉ s", "² ɛ i n"],
        ["k a m a i˥ t a", "t o˥ m a i k o", "s a k a ˥ n a"],
        ["b ah0 n ae1 n ah0", "ih1 t", "iy1 t", "eh1 n"],
    ],
    ids=["tone accents", "tones before syllables", "pitch accent", "arpabet"],
)
def test_a_list_without_syllable_tones_keeps_its_segments(words):
    word_list, chart = read_corpus(words, None)
    assert word_list.to_corpus(chart).format_words() == words
    assert set(chart.segments) == set(" ".join(words).split())


def test_a_saved_chart_reads_tones_as_the_corpus_was_read():
    words = ["pai˥", "pi˥ ta", "ti˧"]
    word_list, chart = read_corpus(words, fstphon.chart(words))
    assert {"a", "i˥"} <= set(chart.segments)
    assert word_list.to_corpus(chart).format_words()[0] == "p a˥ i̯"


@pytest.mark.parametrize(
    ("segments", "expected"),
    [("p a i ˥", "p a i ˥"), ("p a i˥ a˥ i̯", "p a i˥"), ("p a˥ i̯", "p a˥ i̯")],
)
def test_a_chart_of_the_user_decides_where_tones_are(segments, expected):
    chart = FeatureChart(tuple(segments.split()), ("tone",), ("-",) + ("+",) * segments.count(" "))
    assert read_under_chart(["pai˥"], chart) == [expected]


def test_an_unattested_combination_of_vowel_and_tone_is_in_the_chart():
    _, chart = read_corpus(["ma˥", "ti˧˥"], None)
    assert read_under_chart(["ma˧˥", "ti˥"], chart) == ["m a˧˥", "t i˥"]


def test_each_tone_is_a_natural_class_of_nuclei():
    tones = ["˥", "˧", "˨", "˧˥", "˩˧", "˨˩", "˧ˀ˥"]
    _, chart = read_corpus([f"m{vowel}{tone}" for vowel in "aiu" for tone in tones] + ["ma˥ tə"], None)

    def list_nuclei(*selected_tones):
        return {vowel + tone for vowel in "aiuə" for tone in selected_tones}

    assert get_members(chart, "+tone") == list_nuclei(*tones)
    assert get_members(chart, "-contour") == list_nuclei("˥", "˧", "˨")
    assert get_members(chart, "+low_tone") == list_nuclei("˨", "˩˧", "˨˩")
    assert get_members(chart, "+contour", "-rising") == list_nuclei("˨˩")
    for tone in tones:
        nuclei = list_nuclei(tone)
        shared_values = [value for value in chart.feature_value_masks if nuclei <= get_members(chart, value)]
        assert get_members(chart, *shared_values) == nuclei


def test_an_extended_chart_still_reads_syllable_tones():
    _, chart = read_corpus(["pai˥", "pi˥ ta"], None)
    assert read_under_chart(["lai˥"], extend_chart(chart, ["l"], None)) == ["l a˥ i̯"]


@pytest.mark.parametrize(
    ("segment", "common_segments", "expected"),
    [("i˥", "i˦ ɒ˥", "ɒ˥"), ("ˈi", "i ˈɒ", "ˈɒ"), ("iː", "i ɒː", "ɒː"), ("iː", "ɒ i", "i")],
)
def test_a_backoff_segment_keeps_tone_stress_and_length(segment, common_segments, expected):
    chart = build_tone_chart([segment, *common_segments.split(), "t"])
    assert find_backoff_segments(chart, [segment], common_segments.split()) == ((segment, expected),)


@pytest.mark.parametrize("name", ["trailing_tones", "tone_segments"])
def test_a_release_0_3_0_grammar_of_tones_keeps_its_scores(name):
    with open(DATA_DIRECTORY / "version_3" / f"{name}_scores.tsv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    scores = fstphon.score(DATA_DIRECTORY / "version_3" / f"{name}.json", [row["word"] for row in rows])
    assert list(scores["log_prob"]) == pytest.approx([float(row["log_prob"]) for row in rows], abs=1e-9)


@pytest.mark.slow
def test_sampled_words_and_their_syllables_are_read_unchanged():
    words_by_notation, _ = make_tone_words()
    grammar = fstphon.learn(words_by_notation["unspaced"], max_constraints=1, quiet=True)
    words = list(fstphon.sample(grammar)["word"])
    assert read_under_chart(words, grammar.chart) == words
    assert read_under_chart(list(fstphon.score(grammar, words)["syllables"]), grammar.chart) == words
