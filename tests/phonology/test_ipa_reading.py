"""Tests of the tokenization of IPA transcriptions, and of the normalization of segments."""

import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fstphon.phonology import ipa
from fstphon.phonology.ipa.transcription import is_standalone_segment, tokenize_transcription

# Strategy for short, mostly malformed transcriptions.
transcriptions = st.text("tanʃ   ˈˌ.+_'ːʰⁿ˥5\u0361\u0301\u0329\u200b", max_size=12)


@pytest.mark.parametrize(
    ("word", "expected_segments", "expected_changes"),
    [
        ("pʰaːt͡ʃʼi", "pʰ aː t͡ʃʼ i", []),
        ("ˈãp", "ˈã p", []),
        ("ˈkæt", "k ˈæ t", ["moved stress"]),
        ("ˌa.ˈbʌt.n̩", "ˌa . b ˈʌ t . n̩", ["moved stress"]),
        ("ˈkr̩k", "k ˈr̩ k", ["moved stress"]),
        ("ˈi̯a", "i̯ ˈa", ["moved stress"]),
        ("ˈpr.vi", "p r . v i", ["no vowel"]),
        ("aᵐɓaⁿɗa", "a ᵐɓ a ⁿɗ a", []),
        ("k'at", "k' a t", []),
        ("tʃats", "tʃ a t s", ["affricates"]),
        ("at.ʃa", "a t . ʃ a", []),
        ("le‿za", "l e z a", ["linking"]),
        ("ma˥˩ti⁵⁵ku3ná", "m a˥˩ t i⁵⁵ k u3 n á", []),
        ("man˧˥m˨˩", "m a˧˥ n m˨˩", ["moved tones"]),
        ("aᵐbaʰtatⁿ", "a ᵐb a ʰt a tⁿ", []),
        ("t̪͡s̪ʰa\u200b", "t̪͡s̪ʰ a", ["invisible"]),
        ("AH0", "AH0", []),
        ("B L IH1 K", "B L IH1 K", []),
        ("g a: ʧ aɪ", "g a: ʧ aɪ", []),
        ("ˈk æ t", "k ˈæ t", ["moved stress"]),
        ("ˈ k æ . t ə ˞", "k ˈæ . t ə˞", ["moved stress", "stray diacritics"]),
        ("t aˈ t a", "t ˈa t a", []),
        ("m a n ⁵⁵ + t i ³¹ _ a", "m a n ⁵⁵ + t i ³¹ a", ["word boundaries"]),
    ],
)
def test_transcription_is_tokenized_and_changes_are_counted(word, expected_segments, expected_changes):
    changes = Counter()
    actual_segments = tokenize_transcription(word, spaced=" " in word, changes=changes)
    assert actual_segments == expected_segments.split()

    actual_changes = [description for description, count in changes.items() if count > 0]
    assert len(actual_changes) == len(expected_changes)
    for phrase in expected_changes:
        assert any(phrase in description for description in actual_changes)


@given(transcriptions)
def test_word_of_standalone_segments_is_unchanged(word):
    """The word reader relies on this to skip tokenization."""
    segments = [token for token in word.split() if is_standalone_segment(token)]
    changes = Counter()
    assert tokenize_transcription(" ".join(segments), spaced=True, changes=changes) == segments
    assert changes.total() == 0


@given(transcriptions, st.booleans())
def test_tokenization_preserves_letters_diacritics_and_tones(word, spaced):
    segments = tokenize_transcription(word, spaced, Counter())
    text = unicodedata.normalize("NFD", "".join(segments))
    for char in "tanʃːʰⁿ˥5\u0361\u0301\u0329":
        assert text.count(char) == word.count(char)


def test_normalization_equates_exactly_the_spellings_of_one_sound():
    # Each item lists the spellings of one sound.
    sounds = [
        "g ɡ",
        "tʃ t͡ʃ t͜ʃ ʧ",
        "a: aː",
        "aːː",
        "kʰʲ kʲʰ",
        "k' kʼ k’",
        "ŋ̊ ŋ̥",
        "ɚ ə˞",
        "ɫ lˠ l̴",
        "ç c\u0327",
    ]
    sounds += ["c", "t", "t͡", "ʰt", "tʰ", "a", "ˈa", "ˌa", "a˥˩ a⁵¹ a51", "a˩˥", "ã́ á̃", "AH0", "AH1"]
    keys_by_sound = [set(map(ipa.normalize_segment, spellings.split())) for spellings in sounds]
    assert all(len(keys) == 1 for keys in keys_by_sound)
    assert len(set.union(*keys_by_sound)) == len(sounds)
