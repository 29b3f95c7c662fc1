"""Infer how a word list is written, and rewrite its words in one notation before they are segmented.

One word is often ambiguous: the dot of "t.a" may separate segments or syllables, and the apostrophe of
"t'a" may mark an ejective or stress. `TranscriptionConventions` decides such questions once for the whole
list, and its method `normalize_words` applies the decisions.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from unicodedata import normalize

from fstphon.formats.words.rewrite_rules import RewriteRule, apply_rules, is_arpabet, select_annotation_rules
from fstphon.formats.words.type_detection import MIN_COMMON_PROPORTION, compute_proportion, sample_cells
from fstphon.phonology.ipa import syllable_tones
from fstphon.phonology.ipa.alphabets import Alphabet
from fstphon.phonology.ipa.letter_features import LETTER_FEATURES, has_feature_values
from fstphon.phonology.ipa.segment_parser import NON_SYLLABIC_MARK, SYLLABIC_MARK, VOWELS, normalize_segment
from fstphon.phonology.ipa.transcription import is_single_segment, is_standalone_segment
from fstphon.phonology.transliteration import convert_to_ipa

STRESS_MARKS = "ˈˌ"
# A character separates segments only if at least this proportion of the tokens between them are segments.
_MIN_SINGLE_SEGMENT_PROPORTION = 0.75

# Any character other than a boundary, whitespace, a vowel or a length mark: the t of "ta".
_CONSONANT_PATTERN = rf"[^-+\s.{VOWELS}ː]"
# A consonant, which is captured, followed by an apostrophe: the "b'" of "b'and".
_CONSONANT_APOSTROPHE_REGEX = re.compile(rf"({_CONSONANT_PATTERN})['’]")
# An apostrophe at the end of a token: that of "sib'".
_FINAL_APOSTROPHE_REGEX = re.compile(r"['’](?!\S)")
# A dot, or a stress mark that is not the first character, within a segment: "a.b", "aˈ".
_SYLLABLE_MARK_IN_SEGMENT_REGEX = re.compile(r"\.|.[ˈˌ]")


# Removes explicit word boundaries: "# p a #" and "<# p a #>" become "p a".
_WORD_BOUNDARY_RULE = RewriteRule("#", r"^(?:#|<#) (.+) (?:#|#>)$", r"\1")
# Resolves CLDF's source/target notation: "k u/w a" becomes "k w a".
_SLASH_RULE = RewriteRule("/", r"\S*/(?=\S)", "", "read segments such as u/w as the part after the slash")
# Reads every apostrophe that is not token-final as stress: "b'and" becomes "bˈand".
_APOSTROPHE_RULE = RewriteRule("'’", r"['’](?=\S)", "ˈ", "read apostrophes as stress marks")
# Likewise, except after a consonant, where it marks an ejective: "a'k'a" becomes "aˈk'a". The HTML report
# also runs this pattern, so it must be valid in JavaScript.
NON_EJECTIVE_APOSTROPHE_RULE = _APOSTROPHE_RULE._replace(pattern=rf"(?<!{_CONSONANT_PATTERN})['’](?=\S)")
# Inserts a syllable boundary before a stress mark: "kaˈta" becomes "ka.ˈta".
_STRESS_BOUNDARY_RULE = RewriteRule(STRESS_MARKS, "(?=[ˈˌ])", ".")
# Likewise for spaced words, except at the end of a token ("aˈ"): "k a ˈt a" becomes "k a . ˈt a".
_SPACED_STRESS_BOUNDARY_RULE = RewriteRule(STRESS_MARKS, r"(?<!\S)(?=[ˈˌ])|(?=[ˈˌ]\S)", " . ")


class TranscriptionConventions:
    """The notation of one word list.

    Args:
        words: All the words of the list.
        known_segments: The segments of the chart, or none if a chart is yet to be generated.
        is_generated_chart: Whether the chart is, or will be, generated from transcriptions.
        is_bracketed: Whether the words were between slashes or square brackets.
        alphabet: The (symbol, IPA) pairs of the alphabet of the words, if they are not in IPA.
        is_tone_chart: Whether the chart was generated for syllable tones. See `tone_charts`.

    Attributes:
        alphabet: The alphabet to transliterate from. It is empty if the chart is itself in that alphabet.
        is_bracketed: Whether the words were bracketed. A space is then part of a phrase, and not an error.
        separator: The character between all segments in the original words, or "" if there is none.
        is_space_separated: Whether normalized words have spaces between their segments.
        has_segment_tokens: Whether most tokens of the normalized words are segments, and not syllables.
        has_syllable_tones: Whether each tone belongs on a nucleus. If there is a chart, the chart decides.
        annotation_rules: The rules that apply before transliteration.
        requires_normalization: Whether even a word that consists of the chart's segments must be normalized.
    """

    def __init__(
        self,
        words: Sequence[str],
        known_segments: Collection[str],
        is_generated_chart: bool,
        is_bracketed: bool,
        alphabet: Alphabet,
        is_tone_chart: bool = False,
    ) -> None:
        self.alphabet = () if _is_chart_in_alphabet(known_segments, alphabet) else alphabet
        self.is_bracketed = is_bracketed
        sample_words = sample_cells(words)
        self.separator, tokens_are_segments = self._detect_separator(words, sample_words, known_segments)
        self.has_segment_tokens = tokens_are_segments if self.separator else bool(self.alphabet)
        self.has_syllable_tones = is_tone_chart
        self.is_space_separated = bool(self.separator or self.alphabet)

        spaced_words = [word.replace(self.separator or " ", " ") for word in sample_words]
        self.annotation_rules = select_annotation_rules(spaced_words, dict(self.alphabet) or known_segments)

        known_characters = set("".join(known_segments))
        self._rules = [_WORD_BOUNDARY_RULE]
        if self.separator and "/" not in known_characters:
            self._rules.append(_SLASH_RULE)
        if not self.alphabet and (is_generated_chart or "ˈ" in known_characters):
            self._rules.append(_choose_apostrophe_rule(sample_words, known_characters))

        if not known_segments:
            ipa_words = self.normalize_words(sample_words, Counter())
            has_tones = syllable_tones.has_syllable_tones(ipa_words)
            self.has_syllable_tones = has_tones and not is_arpabet(" ".join(ipa_words))

        # This decision comes last, because the rules above can introduce stress marks.
        if not any(map(_SYLLABLE_MARK_IN_SEGMENT_REGEX.search, known_segments)):
            normalized_sample = self.normalize_words(sample_words, Counter())
            if _is_stress_before_onsets(normalized_sample, known_segments):
                rule = _SPACED_STRESS_BOUNDARY_RULE if self.is_space_separated else _STRESS_BOUNDARY_RULE
                self._rules.append(rule)

        # In "s i ŋ˥" the tone is the vowel's, even if the chart has ŋ˥.
        has_toned_consonants = is_generated_chart and not all(
            map(is_standalone_segment, filter(syllable_tones.has_pitch, known_segments))
        )
        self.requires_normalization = (
            bool(self.alphabet) or _SPACED_STRESS_BOUNDARY_RULE in self._rules or has_toned_consonants
        )

    def normalize_words(self, words: Sequence[str], change_counts: Counter[str]) -> list[str]:
        """Replace the separator with spaces, transliterate to IPA, and apply the rewrite rules.

        The number of substitutions by each rule is added to `change_counts`, under its description.
        """
        text = "\n".join(words)  # One substitution on all the words is faster than one on each.
        if self.separator:
            text = text.replace(self.separator, " ")
        text = apply_rules(self.annotation_rules, text, change_counts)
        if self.alphabet:
            words = convert_to_ipa(
                text.split("\n"), self.alphabet, bool(self.separator), self.has_syllable_tones
            )
            text = "\n".join(words)
        return apply_rules(self._rules, text, change_counts).split("\n")

    def _detect_separator(
        self, words: Sequence[str], sample_words: list[str], known_segments: Collection[str]
    ) -> tuple[str, bool]:
        """Return the character that separates all segments or "", and whether most tokens are segments."""
        symbol_characters = "".join(dict(self.alphabet) or known_segments)
        candidates = "".join(character for character in "._-" if character not in symbol_characters)

        # Text between possible separators and morpheme boundaries: the "tʃ" and the "a" of "tʃ.a".
        token_pattern = f"[^ +{candidates}]+"
        tokens = re.findall(token_pattern, " ".join(sample_words))
        if self.alphabet:
            tokens = convert_to_ipa(tokens, self.alphabet, True)
        segment_flags = (token in known_segments or is_single_segment(token) for token in tokens)
        tokens_are_segments = compute_proportion(segment_flags) >= _MIN_SINGLE_SEGMENT_PROPORTION

        if any(" " in word for word in words):
            # The spaces either separate segments, or occur in a few phrases among unspaced words.
            is_mostly_spaced = compute_proportion(" " in word for word in sample_words) >= 0.5
            is_spaced = tokens_are_segments or (is_mostly_spaced and not self.is_bracketed)
            return " " if is_spaced else "", tokens_are_segments

        separator = max(candidates, key="".join(sample_words).count, default="")
        is_common = compute_proportion(separator in word for word in sample_words) >= MIN_COMMON_PROPORTION
        return separator if tokens_are_segments and is_common else "", tokens_are_segments


def _is_chart_in_alphabet(known_segments: Collection[str], alphabet: Alphabet) -> bool:
    """Return whether the chart has symbols of `alphabet` that cannot be IPA, such as AH0 or @."""
    return any(
        symbol in known_segments and symbol != ipa_text and not symbol.islower()
        for symbol, ipa_text in alphabet
    )


def _choose_apostrophe_rule(sample_words: list[str], known_characters: set[str]) -> RewriteRule:
    """Decide whether an apostrophe after a consonant marks stress or an ejective."""
    chart_has_ejectives = not known_characters.isdisjoint("'’ʼ")
    if chart_has_ejectives:
        return NON_EJECTIVE_APOSTROPHE_RULE
    if "ˈ" in known_characters:
        return _APOSTROPHE_RULE

    # The chart is no evidence, so use the words: ejectives are voiceless, and no word ends in a stress mark.
    text = "\n".join(sample_words)
    consonants = map(normalize_segment, _CONSONANT_APOSTROPHE_REGEX.findall(text))
    voiced_flags = (has_feature_values(LETTER_FEATURES.get(letter, {}), "+voice") for letter in consonants)
    if compute_proportion(voiced_flags) >= MIN_COMMON_PROPORTION and not _FINAL_APOSTROPHE_REGEX.search(text):
        return _APOSTROPHE_RULE
    return NON_EJECTIVE_APOSTROPHE_RULE


def _is_stress_before_onsets(sample_words: list[str], known_segments: Collection[str]) -> bool:
    """Return whether stress marks start syllables ("kaˈta") instead of preceding the nucleus ("katˈa")."""
    chart_vowels = "".join(segment[1:2] for segment in known_segments if segment[0] in STRESS_MARKS)
    vowels = VOWELS + "ɚɝ" + re.escape(chart_vowels)
    # A syllabic vowel or consonant: "a" or "n̩", but not the glide "i̯".
    nucleus_pattern = f"[{vowels}](?!{NON_SYLLABIC_MARK})|.{SYLLABIC_MARK}"
    # A stress mark, attached or alone, before a segment. It captures the "a" of "ˈa", and nothing in "ˈ t".
    stress_pattern = rf"(?:[ˈˌ]|(?<!\S)[ˈˌ] )(?=({nucleus_pattern})|\S)"

    following_nuclei = re.findall(stress_pattern, normalize("NFD", "\n".join(sample_words)))
    return compute_proportion(not nucleus for nucleus in following_nuclei) >= MIN_COMMON_PROPORTION
