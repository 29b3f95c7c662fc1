"""Split written words into segments and boundary marks. The entry point is `Segmenter.split_words`.

There are two strategies. *Chart matching* divides a word into the exact symbols of a user's chart. *IPA
tokenization* applies the IPA's rules for diacritics, stress and tone, and accepts equivalent spellings of a
sound. It is used for a generated chart or a transliterated list, and as a fallback if chart matching fails.
Under a chart that is generated for syllable tones, `ToneTokenizer` replaces both.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, groupby, repeat
from typing import NamedTuple

from fstphon.core.errors import log
from fstphon.formats.charts import BUILT_MARKER_COLUMN
from fstphon.formats.words.conventions import STRESS_MARKS, TranscriptionConventions
from fstphon.formats.words.type_detection import compute_proportion
from fstphon.phonology.ipa.segment_parser import normalize_segment
from fstphon.phonology.ipa.syllable_tones import ToneTokenizer, has_pitch
from fstphon.phonology.ipa.transcription import (
    AFFRICATE_REGEX,
    is_standalone_segment,
    is_tone,
    tokenize_transcription,
)
from fstphon.phonology.tokenizer import AmbiguousWordError, WordTokenizer
from fstphon.phonology.transliteration import UNKNOWN_SYMBOL_PREFIX

# The morpheme boundary and the syllable boundary.
BOUNDARY_MARKS = ("+", ".")
# Replaces the spaces of a word that cannot be split, so that it is reported as one unknown segment.
SPACE_PLACEHOLDER = "␣"
# IPA tokenization reads these as boundaries, so a chart that has one in a segment is not in IPA.
_IPA_BOUNDARY_CHARACTERS = "+-=|._"


class _SegmentIndex(NamedTuple):
    """Lookup tables for the segments of a chart.

    Attributes:
        segments: The segments.
        characters: The characters that occur in them.
        segment_by_normal_form: Each segment by the result of `normalize_segment`.
        tokenizer: The tokenizer for chart matching.
        tone_tokenizer: The tokenizer for words with syllable tones.
        has_pitches: Whether any segment has tone letters or digits.
        has_tone_segments: Whether tones are mostly segments (m a n ˧˥) instead of parts of vowels (m a˧˥ n).
    """

    segments: frozenset[str]
    characters: frozenset[str]
    segment_by_normal_form: dict[str, str]
    tokenizer: WordTokenizer
    tone_tokenizer: ToneTokenizer
    has_pitches: bool
    has_tone_segments: bool


@lru_cache(maxsize=16)  # Building the index takes longer than scoring one word.
def _index_segments(segments: tuple[str, ...], longest_match: bool) -> _SegmentIndex:
    tonal_segments = [segment for segment in segments if any(map(is_tone, segment))]
    return _SegmentIndex(
        segments=frozenset(segments),
        characters=frozenset("".join(segments)),
        segment_by_normal_form={normalize_segment(segment): segment for segment in segments},
        tokenizer=WordTokenizer(segments, longest_match),
        tone_tokenizer=ToneTokenizer(segments),
        has_pitches=any(map(has_pitch, segments)),
        has_tone_segments=compute_proportion(map(is_tone, tonal_segments)) > 0.5,
    )


class Segmenter:
    """A splitter for the words of one list, which records the changes and the ambiguous words.

    Args:
        segments: The segments of the chart, or none if a chart is yet to be generated.
        is_generated_chart: Whether the chart is, or will be, generated from transcriptions.
        longest_match: Whether to resolve an ambiguous word by taking the longest segments.
        conventions: The notation of the list.

    Attributes:
        change_counts: How often each change was made to the words, by its description.
        ambiguity_errors: The error message for each word with several segmentations. The keys are the words
            as `split_words` returns them, which is unsplit.
    """

    def __init__(
        self,
        segments: Sequence[str],
        is_generated_chart: bool,
        longest_match: bool,
        conventions: TranscriptionConventions,
    ) -> None:
        self.conventions = conventions
        self.change_counts: Counter[str] = Counter()
        self.ambiguity_errors: dict[str, str] = {}

        self._inventory = _index_segments(tuple(segments), longest_match)
        # In both cases fstphon chose the spelling of each sound, so equivalent spellings must be accepted.
        self._uses_ipa = is_generated_chart or bool(conventions.alphabet)

    def split_words(self, words: Sequence[str]) -> list[str]:
        """Return each word with spaces between its segments, which need not be in the chart."""
        words = self.conventions.normalize_words(words, self.change_counts)
        distinct_words = dict.fromkeys(words)
        if not self._uses_ipa and not self.conventions.is_space_separated:
            self._count_split_affricates(" ".join(distinct_words))

        # For speed, test each distinct token once, and split only the distinct words that need it.
        unresolved_tokens = set(chain.from_iterable(map(str.split, distinct_words, repeat(" "))))
        if self.conventions.is_space_separated:
            unresolved_tokens = {token for token in unresolved_tokens if self._needs_splitting(token)}
        if not unresolved_tokens:
            return words

        split_by_word = {
            word: " ".join(self._split_word(word))
            for word in distinct_words
            if not unresolved_tokens.isdisjoint(word.split(" "))
        }
        return [split_by_word.get(word, word) for word in words]

    def log_changes(self, source_name: str) -> None:
        """Log one warning that lists the changes made to the words so far, if there are any."""
        changes = [f"{text} ({count:,})" for text, count in self.change_counts.items() if text and count]
        if changes:
            log.warning(f"{source_name}: {'; '.join(changes)}.")

    def _count_split_affricates(self, text: str) -> None:
        """Count affricates such as tʃ, which chart matching splits in two if the chart spells them t͡ʃ."""
        for normal_form, segment in self._inventory.segment_by_normal_form.items():
            if normal_form not in self._inventory.segments and AFFRICATE_REGEX.match(normal_form):
                description = (
                    f"read {normal_form} letter by letter and not as {segment}, "
                    f"as the chart has no {BUILT_MARKER_COLUMN}"
                )
                self.change_counts[description] += text.count(normal_form)

    def _needs_splitting(self, token: str) -> bool:
        """Return whether a spaced word that has `token` must be split."""
        if self._uses_ipa and has_pitch(token):
            if not is_standalone_segment(token):
                return True
            if self.conventions.has_syllable_tones:
                return token not in self._inventory.segments
        return not self._is_valid_token(token)

    def _is_valid_token(self, token: str) -> bool:
        """Return whether `token` is a boundary mark or a segment that needs no further processing."""
        if token in self._inventory.segments or token in BOUNDARY_MARKS:
            return True
        return not self._inventory.segments and is_standalone_segment(token)

    def _split_word(self, word: str) -> list[str]:
        if self._uses_ipa and word.startswith(UNKNOWN_SYMBOL_PREFIX):
            return [word]
        if self.conventions.has_syllable_tones:
            return self._split_with_syllable_tones(word, self.change_counts)

        # Any other chart has its tones moved to nuclei only if the word cannot be read without that.
        tokens = self._split_without_syllable_tones(word)
        if not (self._inventory.has_pitches and has_pitch(word)):
            return tokens
        if all(map(self._is_valid_token, tokens)) or tokens[0] in self.ambiguity_errors:
            return tokens
        changes: Counter[str] = Counter()
        tone_tokens = self._split_with_syllable_tones(word, changes)
        if not all(map(self._is_valid_token, tone_tokens)):
            return tokens
        self.change_counts.update(changes)
        return tone_tokens

    def _split_without_syllable_tones(self, word: str) -> list[str]:
        try:
            if self._uses_ipa:
                return self._split_as_ipa(word)
            if " " in word and not (self.conventions.is_space_separated or self.conventions.is_bracketed):
                return [word.replace(" ", SPACE_PLACEHOLDER)]

            tokens = self._split_by_chart(word)
            if all(map(self._is_valid_token, tokens)):
                return tokens
            could_be_ipa = self._inventory.characters.isdisjoint(_IPA_BOUNDARY_CHARACTERS)
            return self._split_as_ipa(word) if could_be_ipa else tokens
        except AmbiguousWordError as error:
            unsplit_word = word.replace(" ", SPACE_PLACEHOLDER)
            self.ambiguity_errors[unsplit_word] = error.message
            return [unsplit_word]

    def _split_by_chart(self, word: str) -> list[str]:
        if not self.conventions.is_space_separated:
            word = word.replace(" ", "")
        for mark in BOUNDARY_MARKS:
            if mark not in self._inventory.characters:
                word = word.replace(mark, f" {mark} ")
        if self.conventions.is_space_separated:
            return word.split()

        tokens: list[str] = []
        for part in word.split():
            tokens += self._inventory.tokenizer.split_word(part)
        return tokens

    def _split_as_ipa(self, word: str) -> list[str]:
        tokens = tokenize_transcription(
            word, self.conventions.is_space_separated, self.change_counts, self._inventory.has_tone_segments
        )
        tokens = self._respell_segments(tokens)
        if self.conventions.separator or self._is_ipa_tokenization_sufficient:
            return tokens

        # Rejoin the tokens between boundary marks, and match them against the chart's longer segments.
        chart_tokens: list[str] = []
        for _, run in groupby(tokens, key=BOUNDARY_MARKS.__contains__):
            chart_tokens += self._inventory.tokenizer.split_word("".join(run))
        return chart_tokens

    def _split_with_syllable_tones(self, word: str, changes: Counter[str]) -> list[str]:
        # Under a chart, each word shows what its spaces separate, so it is read alike alone and in a list.
        is_transliterated = self.conventions.alphabet and not self.conventions.separator
        is_inferred = self._inventory.segments and not is_transliterated
        spaced = None if is_inferred else self.conventions.has_segment_tokens
        tokens = self._inventory.tone_tokenizer.split_word(word, spaced, changes)
        return self._respell_segments(tokens)

    def _respell_segments(self, tokens: list[str]) -> list[str]:
        if not self._inventory.segments or self._inventory.segments.issuperset(tokens):
            return tokens
        return [token if self._is_valid_token(token) else self._respell_segment(token) for token in tokens]

    def _respell_segment(self, segment: str) -> str:
        """Return the chart's spelling of an unknown segment, as far as one can be found."""
        if segment[0] in STRESS_MARKS and self._inventory.characters.isdisjoint(STRESS_MARKS):
            self.change_counts["dropped stress marks, which the chart does not have"] += 1
            segment = segment[1:]
        if not self._uses_ipa or segment in self._inventory.segments:
            return segment

        chart_spelling = self._inventory.segment_by_normal_form.get(normalize_segment(segment))
        if chart_spelling is None:
            return segment
        self.change_counts[f"read {segment} as {chart_spelling}"] += 1
        return chart_spelling

    @cached_property
    def _is_ipa_tokenization_sufficient(self) -> bool:
        """Whether IPA tokenization keeps every segment of the chart intact in an unspaced word.

        It does not if the chart has a segment such as aɪ, unless one symbol of the alphabet stands for it.
        """
        if not self._uses_ipa:
            return False
        alphabet_segments = {normalize_segment(ipa_text) for _, ipa_text in self.conventions.alphabet}
        return all(
            normalize_segment(segment.lstrip(STRESS_MARKS)) in alphabet_segments
            or len(tokenize_transcription(segment, False, Counter())) == 1
            for segment in self._inventory.segments
        )
