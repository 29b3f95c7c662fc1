"""Generates the chart of a language with syllable tones, whose nuclei are the product of vowels and tones.

The entry point is `build_tone_chart`. Such a chart, unlike any other generated one, is + or - for `tone` in
every row. `is_tone_chart` tests that, so a saved chart or grammar tells how its words are to be read.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Protocol
from unicodedata import normalize

from fstphon.core import limits
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.ipa.chart_builder import build_ipa_chart, require_segment_limit
from fstphon.phonology.ipa.letter_features import FeatureBundle
from fstphon.phonology.ipa.segment_parser import normalize_segment, parse_segment
from fstphon.phonology.ipa.syllable_tones import has_pitch, split_tone

# The chart of tones has only + for these features, but "not rising" is a natural class too.
_DIRECTION_FEATURES = ("rising", "falling")
# The phonation of a tone is a different feature from that of a vowel or a consonant.
_TONE_FEATURE_NAMES = {"constricted": "glottal_tone", "spread": "breathy_tone"}


class _ChartLike(Protocol):
    """A `FeatureChart`, or a chart that is read from a file and not yet validated."""

    @property
    def segments(self) -> tuple[str, ...]: ...
    @property
    def features(self) -> tuple[str, ...]: ...
    @property
    def values(self) -> tuple[str, ...]: ...
    @property
    def is_generated(self) -> bool: ...


def is_tone_chart(chart: _ChartLike) -> bool:
    """Return whether `chart` was generated for a language with syllable tones."""
    if not chart.is_generated or "tone" not in chart.features:
        return False
    tone_values = {row[chart.features.index("tone")] for row in chart.values}
    # Another generated chart is - for `tone` in a manner of consonants only if one of them has a tone.
    return tone_values == {"+", "-"} and not find_tone_errors(chart.segments)


def find_tone_errors(segments: Sequence[str]) -> dict[str, str]:
    """Return the reason for each of `segments` that has a tone but is not a nucleus."""
    toned_segments = filter(has_pitch, segments)
    reason = "is a tone whose syllable has no nucleus"
    return {segment: reason for segment in toned_segments if not parse_segment(segment).is_syllabic}


def list_unseen_nuclei(frequencies: Mapping[str, float]) -> list[str]:
    """Return the combinations of an attested nucleus and an attested tone that `frequencies` lacks.

    If the chart cannot hold them all, the result has those with the greatest expected frequency.
    """
    nuclei = {segment: value for segment, value in frequencies.items() if _can_take_tone(segment)}
    bodies, tones = _count_parts(nuclei)
    attested_keys = set(map(normalize_segment, frequencies))
    pairs = sorted(product(bodies, tones), key=lambda pair: (-bodies[pair[0]] * tones[pair[1]], pair))
    segments = [normalize("NFC", body + tone) for body, tone in pairs]
    unseen_by_key = {normalize_segment(segment): segment for segment in segments}
    unseen_segments = [segment for key, segment in unseen_by_key.items() if key not in attested_keys]
    return unseen_segments[: max(limits.MAX_SEGMENTS - len(frequencies), 0)]


def build_tone_chart(segments: Sequence[str], frequencies: Mapping[str, float] | None = None) -> FeatureChart:
    """Generate a chart in which a tone has the same values on every nucleus, and a nucleus under every tone.

    The arguments and errors are those of `build_ipa_chart`.
    """
    require_segment_limit(segments)
    bodies, tones = _count_parts(frequencies or dict.fromkeys(segments, 1))
    tones.pop("", None)
    body_rows = _build_rows(bodies)
    tone_rows = _build_rows(tones) if tones else {}
    for feature in _DIRECTION_FEATURES:
        if any(feature in row for row in tone_rows.values()):
            for row in tone_rows.values():
                row[feature] = row[feature].replace("0", "-")

    rows = []
    for segment in segments:
        body, tone = split_tone(segment)
        row = body_rows[normalize_segment(body)] | {"tone": "+" if parse_segment(segment).tone else "-"}
        for feature, value in tone_rows.get(normalize_segment(tone), {}).items():
            if value != "0":
                row[_TONE_FEATURE_NAMES.get(feature, feature)] = value
        rows.append(row)

    features = tuple(dict.fromkeys(feature for row in rows for feature in row))
    values = tuple("".join(row.get(feature, "0") for feature in features) for row in rows)
    return FeatureChart(tuple(segments), features, values)


def _can_take_tone(segment: str) -> bool:
    parsed = parse_segment(split_tone(segment)[0])
    return parsed.is_syllabic and not parsed.tone


def _count_parts(frequencies: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
    """Return the total frequency of each toneless segment and of each tone, in one spelling of each."""
    bodies: dict[str, float] = defaultdict(float)
    tones: dict[str, float] = defaultdict(float)
    spelling_by_key: dict[str, str] = {}
    for segment in sorted(frequencies, key=lambda segment: (-frequencies[segment], segment)):
        for totals, part in zip((bodies, tones), split_tone(segment)):
            totals[spelling_by_key.setdefault(normalize_segment(part), part)] += frequencies[segment]
    return bodies, tones


def _build_rows(frequencies: Mapping[str, float]) -> dict[str, FeatureBundle]:
    """Generate a chart for the keys of `frequencies`, and return its rows by normalized segment."""
    chart = build_ipa_chart(sorted(frequencies), frequencies)
    return {
        normalize_segment(segment): dict(zip(chart.features, row))
        for segment, row in zip(chart.segments, chart.values)
    }
