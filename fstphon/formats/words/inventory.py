"""Read a training corpus and determine its segment inventory. The entry point is `read_corpus`.

The inventory is the user's chart, that chart trimmed to the corpus (`min_segment_count`), or a chart that is
generated from the corpus's transcriptions.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fstphon.core.errors import FstphonError, add_error_context, log
from fstphon.core.messages import Location, Parameter
from fstphon.formats.charts import RawChart, read_raw_chart
from fstphon.formats.read_options import CorpusReadOptions
from fstphon.formats.sheet import TableSource
from fstphon.formats.sheet.packed import transform_cells
from fstphon.formats.words.layouts import build_word_table
from fstphon.formats.words.reading import build_word_list, make_sheet_parser
from fstphon.formats.words.segmenter import BOUNDARY_MARKS, Segmenter
from fstphon.formats.words.type_detection import sample_cells
from fstphon.formats.words.validation import validate_transcriptions
from fstphon.formats.words.word_list import NON_SPEECH_LABELS, WordList
from fstphon.phonology import FeatureChart, ipa
from fstphon.phonology.ipa import tone_charts
from fstphon.phonology.tokenizer import describe_unknown_segment
from fstphon.phonology.transliteration import sort_alphabet_by_frequency


def read_corpus(
    source: TableSource,
    features: "TableSource | FeatureChart | None",
    read_options: CorpusReadOptions = CorpusReadOptions(),
) -> tuple[WordList, FeatureChart]:
    """Read a word list and its chart.

    Args:
        source: The word list.
        features: The chart, or None to generate one from the transcriptions.
        read_options: How to read the words, and which segments to add to or remove from the chart.

    Returns:
        The words, without those that have a rare segment, and the chart, which records their alphabet.
    """
    # The words show which axis of the chart has the segments, and the segments show which characters can
    # delimit the words. So the words are parsed first, and again if their delimiter was part of a segment.
    parse_sheet = make_sheet_parser(source)
    sheet = parse_sheet(())
    input_chart = None
    if features is not None:
        sample_words = list(chain.from_iterable(map(sample_cells, sheet.columns)))
        input_chart = read_raw_chart(features, sample_words)
    chart_segments = input_chart.segments if input_chart else ()
    alphabet = read_options.resolve_alphabet(input_chart if isinstance(input_chart, FeatureChart) else None)
    known_segments = dict(alphabet) or set(chart_segments)
    if sheet.delimiter in "".join(known_segments):
        sheet = parse_sheet(known_segments)

    word_list = build_word_list(build_word_table(sheet, known_segments, read_options), read_options, alphabet)
    if input_chart is None or input_chart.is_generated:
        validate_transcriptions(word_list, chart_segments)

    if input_chart:
        word_list, chart = _select_chart_rows(word_list, input_chart, read_options)
    else:
        word_list, chart = _generate_chart(word_list, read_options)
    return word_list, replace(chart, alphabet=sort_alphabet_by_frequency(word_list.alphabet, word_list.words))


def _select_chart_rows(
    word_list: WordList, input_chart: FeatureChart | RawChart, read_options: CorpusReadOptions
) -> tuple[WordList, FeatureChart]:
    """Validate the user's chart, first trimming it and the words if `min_segment_count` is set."""
    chart_segments = set(input_chart.segments)
    extra_segments = read_options.extra_segment_list
    for segment in extra_segments:
        if segment not in chart_segments:
            description = describe_unknown_segment(segment, chart_segments)
            message = Parameter("extra_segments") + f": the chart has no segment {description}"
            raise FstphonError(message, value=segment, hint="add a row for it")
    if not read_options.min_segment_count:
        return word_list, input_chart.select_segments(input_chart.segments)

    words = _split_words(word_list, word_list.build_segmenter(input_chart))
    segment_counts = _count_segments(words, chart_segments)
    rejected_segments = {
        segment: "is not in the chart" for segment in segment_counts if segment not in chart_segments
    }
    word_list = replace(word_list, presegmented_words=words, rejected_segments=rejected_segments)
    word_list, frequencies = _drop_rare_segments(
        word_list, segment_counts, read_options.min_segment_count, extra_segments
    )

    chart = input_chart.select_segments(
        [segment for segment in input_chart.segments if segment in frequencies]
    )
    log.warning(
        f"Kept {len(chart)} of the chart's {len(chart_segments):,} segments: {' '.join(chart.segments)}"
    )
    return word_list, chart


def _generate_chart(word_list: WordList, read_options: CorpusReadOptions) -> tuple[WordList, FeatureChart]:
    """Generate a chart for the valid and sufficiently frequent segments of the words."""
    source_name = word_list.sheet.name
    segmenter = word_list.build_segmenter(None)
    has_syllable_tones = segmenter.conventions.has_syllable_tones
    words = _split_words(word_list, segmenter)
    segment_counts = _count_segments(words, ())

    spellings = _choose_spellings(segment_counts, read_options.extra_segment_list)
    extra_segments = [spellings[segment] for segment in read_options.extra_segment_list]
    changes = [
        f"{segment} as {spelling}"
        for segment, spelling in spellings.items()
        if segment != spelling and segment in segment_counts
    ]
    if changes:
        log.warning(f"{source_name}: read other spellings of one sound alike: {', '.join(changes)}.")
        words = [" ".join([spellings.get(token, token) for token in word.split()]) for word in words]
        segment_counts = _count_segments(words, ())

    rejected_segments = _find_rejected_segments(segment_counts, extra_segments, has_syllable_tones)
    word_list = replace(word_list, presegmented_words=words, rejected_segments=rejected_segments)
    word_list, frequencies = _drop_rare_segments(
        word_list, segment_counts, read_options.min_segment_count, extra_segments
    )

    segments = sorted(frequencies)
    if has_syllable_tones and not read_options.min_segment_count:
        frequencies |= dict.fromkeys(tone_charts.list_unseen_nuclei(frequencies), 0)
    build_chart = tone_charts.build_tone_chart if has_syllable_tones else ipa.build_ipa_chart
    with add_error_context(Location(source_name)):
        chart = replace(build_chart(sorted(frequencies), frequencies), is_generated=True)

    log.warning(f"Built a chart for these {len(segments)} segments: {' '.join(segments)}")
    if len(chart) > len(segments):
        log.warning(
            f"Added the unattested combinations of their nuclei and tones ({len(chart) - len(segments)})."
        )
    for warning in ipa.find_inventory_warnings(segments, frequencies):
        log.warning(warning)
    return word_list, chart


def _split_words(word_list: WordList, segmenter: Segmenter) -> Sequence[str]:
    """Return the words with spaces between their segments. An ambiguous word is an error."""
    words = transform_cells(word_list.words, segmenter.split_words)
    if segmenter.ambiguity_errors:
        word, message = next(iter(segmenter.ambiguity_errors.items()))
        raise word_list.sheet.build_error(message, words.index(word))
    segmenter.log_changes(word_list.sheet.name)
    return words


def _count_segments(words: Iterable[str], known_segments: Collection[str]) -> Counter[str]:
    """Count the tokens of space-separated words, except boundary marks that are not in `known_segments`."""
    counts = Counter(chain.from_iterable(map(str.split, words)))
    for mark in BOUNDARY_MARKS:
        if mark not in known_segments:
            del counts[mark]
    return counts


def _choose_spellings(segment_counts: Counter[str], extra_segments: list[str]) -> dict[str, str]:
    """Map each segment to the most frequent spelling of the same sound, such as g to ɡ."""
    by_preference = sorted(
        segment_counts, key=lambda segment: (-segment_counts[segment], len(segment), segment)
    )
    spelling_by_normal_form: dict[str, str] = {}
    spellings = {}
    for segment in by_preference + extra_segments:
        spellings[segment] = spelling_by_normal_form.setdefault(ipa.normalize_segment(segment), segment)
    return spellings


def _find_rejected_segments(
    corpus_segments: Collection[str], extra_segments: list[str], has_syllable_tones: bool
) -> dict[str, str]:
    """Return the reason for each segment that a generated chart cannot have. An extra one is an error."""
    segments = list(dict.fromkeys([*corpus_segments, *extra_segments]))
    reasons = tone_charts.find_tone_errors(segments) if has_syllable_tones else {}
    reasons |= ipa.find_segment_errors(segments)
    for label in NON_SPEECH_LABELS:
        if label in corpus_segments:
            reasons[label] = "is an aligner's mark for silence or noise"

    for segment in extra_segments:
        if segment in reasons:
            problem = f"{describe_unknown_segment(segment, ())} {reasons[segment]}"
            raise FstphonError(Parameter("extra_segments") + f": {problem}", value=segment)
    return reasons


def _drop_rare_segments(
    word_list: WordList, segment_counts: Counter[str], min_count: int, extra_segments: Collection[str]
) -> tuple[WordList, dict[str, float]]:
    """Remove the words that have a rare segment, and determine the inventory.

    A word with a rejected segment contributes to no count. It stays in the list, to be reported later.

    Args:
        word_list: A list with `presegmented_words` and `rejected_segments`.
        segment_counts: The number of occurrences of each segment in all the words.
        min_count: A segment with fewer occurrences than this is rare.
        extra_segments: Segments that are in the inventory however rare they are.

    Returns:
        The remaining words, and the occurrences per word of each segment that the chart should have.
    """
    sheet = word_list.sheet
    words = word_list.presegmented_words or ()
    rejected_segments = set(word_list.rejected_segments)
    valid_segments = segment_counts.keys() - rejected_segments
    if not valid_segments:
        hint = "see " + Parameter("word_column") + " and " + Parameter("alphabet")
        raise sheet.build_error("no word can be read", row=0, hint=hint)

    if rejected_segments:
        invalid_words = (word for word in words if not rejected_segments.isdisjoint(word.split()))
        segment_counts = segment_counts - _count_segments(invalid_words, valid_segments)

    rare_segments = {segment for segment, count in segment_counts.items() if count < min_count}
    rare_segments.difference_update(extra_segments)
    if rare_segments:
        keep_mask = np.array([rare_segments.isdisjoint(word.split()) for word in words])
        log.warning(
            f"{sheet.name}: left out {(~keep_mask).sum():,} of {len(keep_mask):,} words for segments that "
            f"occur fewer than {min_count} times: {' '.join(sorted(rare_segments))}"
        )
        word_list = word_list.select_rows(keep_mask)
        words = word_list.presegmented_words or ()
        valid_words = (word for word in words if rejected_segments.isdisjoint(word.split()))
        segment_counts = _count_segments(valid_words, valid_segments)
        if not segment_counts:
            raise sheet.build_error("no word is left", hint="lower " + Parameter("min_segment_count"))

    # Even if no word is entirely valid there must be a chart, under which all problems can be reported.
    segment_counts = segment_counts or Counter(valid_segments)
    inventory = [*segment_counts, *extra_segments]
    return word_list, {segment: segment_counts[segment] / len(words) for segment in inventory}
