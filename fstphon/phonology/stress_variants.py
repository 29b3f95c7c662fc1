"""`StressVariants`, which groups a chart's vowels that differ only in their stress mark or digit."""

from typing import NamedTuple

from fstphon.phonology.arpabet import find_arpabet_segments, remove_stress
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.ipa.segment_parser import STRESS_MARKS


class StressVariants(NamedTuple):
    """The stress variants of a chart's vowels. Both collections are empty if the chart has no stress.

    Attributes:
        segments_by_vowel: For each *bare* vowel, such as IH or ɪ, its segments: those with main stress, no
            stress and secondary stress, in that order. The chart need not have the bare vowel itself.
        stressed_segments: The segments with main or secondary stress.
    """

    segments_by_vowel: dict[str, tuple[str, ...]]
    stressed_segments: frozenset[str]

    @classmethod
    def from_chart(cls, chart: FeatureChart) -> "StressVariants":
        """Find the variants by ARPABET digits if `chart` stands for ARPABET, and otherwise by IPA marks."""
        segment_by_symbol = find_arpabet_segments(chart)
        candidates_by_segment: dict[str, list[str | None]] = {}
        for segment in chart.segments:
            if segment.startswith(STRESS_MARKS) and segment not in STRESS_MARKS:
                candidates_by_segment[segment] = [mark + segment[1:] for mark in ("ˈ", "", "ˌ")]
        for symbol, segment in segment_by_symbol.items():
            if symbol.endswith(("1", "2")):
                symbols = [symbol[:-1] + digit for digit in ("1", "0", "", "2")]
                candidates_by_segment[segment] = list(map(segment_by_symbol.get, symbols))

        segments_by_vowel = {
            remove_stress(segment): tuple(
                candidate
                for candidate in dict.fromkeys(candidates)
                if candidate and candidate in chart.segment_index
            )
            for segment, candidates in candidates_by_segment.items()
        }
        return cls(segments_by_vowel, frozenset(candidates_by_segment))

    def list_missing_vowels(self, chart: FeatureChart) -> list[str]:
        """Return the bare vowels that are not segments of `chart`."""
        return [vowel for vowel in self.segments_by_vowel if vowel not in chart.segment_index]
