"""`SymbolTable`, the alphabet of a grammar's machines."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from fstphon.constraints.constraint import Constraint
from fstphon.core.errors import FstphonError
from fstphon.phonology.chart import FeatureChart, get_bit_indices
from fstphon.phonology.pattern import CODA, ONSET
from fstphon.phonology.syllables import SyllableRule, explain_missing_syllables, get_tone_mask

# The syllable roles besides ONSET and CODA. In a grammar without syllables, every symbol has the role
# NUCLEUS.
NUCLEUS = ""
ATTACHED = "attached"  # A tone, or the offglide of a diphthong.

# Pairs of a rare segment and the common segment that it backs off to.
BackoffSegments = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class SymbolTable(FeatureChart):
    """The symbols that a grammar's machines read.

    A *symbol* is a segment together with its role in the syllable and with whether a morpheme boundary
    precedes it. The table is itself a feature chart, with one row for each symbol and with `onset` and `coda`
    as additional features, so natural classes and n-gram counts work on symbols as they do on segments.

    Attributes:
        chart: The feature chart of the segments.
        syllable_rule: The rule that assigns the roles, or None if the grammar has no syllables.
        has_morphemes: Whether there are symbols that follow a morpheme boundary.
        backoff_segments: In a large inventory, each rare segment with the common one that replaces it for
            syllabification and search.
        segment_ids: The index in `chart` of each symbol's segment, [symbol].
        roles: `ONSET`, `NUCLEUS`, `ATTACHED` or `CODA`, [symbol].
        follows_boundary: Whether a morpheme boundary precedes the symbol, bool [symbol].
    """

    chart: FeatureChart
    syllable_rule: SyllableRule | None
    has_morphemes: bool
    backoff_segments: BackoffSegments
    segment_ids: np.ndarray = field(compare=False)
    roles: np.ndarray = field(compare=False)
    follows_boundary: np.ndarray = field(compare=False)

    def __post_init__(self) -> None:
        """Skip the validation of `FeatureChart`, which `chart` has already passed."""

    @staticmethod
    def from_chart(
        chart: FeatureChart,
        syllable_rule: SyllableRule | None = None,
        has_morphemes: bool = False,
        backoff_segments: BackoffSegments = (),
    ) -> "SymbolTable":
        """Return the symbols for the segments of `chart`. By default there is one for each segment."""
        symbols = _build_symbol_table(chart, syllable_rule, has_morphemes, backoff_segments)
        # The cached table may hold a chart that compares equal but has other conventions for reading words.
        return replace(symbols, chart=chart)

    @staticmethod
    def from_constraints(
        constraints: list[Constraint],
        chart: FeatureChart,
        rule: SyllableRule | None = None,
        heavy_codas: bool = True,
    ) -> "SymbolTable":
        """Return the symbols that `constraints` need, for a grammar that has no corpus.

        If a constraint needs syllables and `rule` is None, the onsets are the single consonants.
        """
        syllabic_constraint = next(
            (constraint for constraint in constraints if constraint.needs_syllables(chart)), None
        )
        if syllabic_constraint is not None:
            if reason := explain_missing_syllables(chart):
                raise FstphonError(f"{syllabic_constraint.label} needs syllables, but {reason}")
            if rule is None:
                rule = SyllableRule.from_sequences(chart.decode_mask(_get_consonant_mask(chart)), chart)

        if rule is not None and not heavy_codas:
            rule = replace(rule, heavy_codas=False)
        has_morphemes = any(constraint.needs_morphemes for constraint in constraints)
        return SymbolTable.from_chart(chart, rule, has_morphemes)

    def replace_chart(self, chart: FeatureChart) -> "SymbolTable":
        """Return the symbols for another `chart`, with the same syllables, morphemes and backoff."""
        return SymbolTable.from_chart(chart, self.syllable_rule, self.has_morphemes, self.backoff_segments)

    def supports_constraints(self, constraints: Sequence[Constraint]) -> bool:
        """Return whether the symbols encode the syllables and morphemes that `constraints` refer to."""
        if not self.syllable_rule and any(
            constraint.needs_syllables(self.chart) for constraint in constraints
        ):
            return False
        return self.has_morphemes or not any(constraint.needs_morphemes for constraint in constraints)

    @cached_property
    def segment_masks(self) -> dict[str, int]:
        """The bit mask of each segment's symbols, by segment."""
        masks = dict.fromkeys(self.chart.segments, 0)
        for symbol, segment_id in enumerate(self.segment_ids.tolist()):
            masks[self.chart.segments[segment_id]] |= 1 << symbol
        return masks

    @cached_property
    def effective_segments(self) -> list[str]:
        """The segment of each symbol, with rare segments replaced by their backoff segments."""
        backoff = dict(self.backoff_segments)
        segments = [self.chart.segments[segment_id] for segment_id in self.segment_ids.tolist()]
        return [backoff.get(segment, segment) for segment in segments]

    @cached_property
    def nucleus_mask(self) -> int:
        """The bit mask of the vowels' symbols, except those that continue a diphthong."""
        return self.vowel_mask & sum(1 << symbol for symbol in np.flatnonzero(self.roles == NUCLEUS).tolist())

    @property
    def common_segment_chart(self) -> FeatureChart:
        """The chart without the rare segments, which back off to others."""
        backoff = dict(self.backoff_segments)
        common_segments = [segment for segment in self.chart.segments if segment not in backoff]
        return self.chart.select_segments(common_segments)

    @property
    def base_symbol_count(self) -> int:
        """The number of *base symbols*, which have no morpheme boundary before them.

        They come first. The variant of base symbol b that follows a boundary is `b + base_symbol_count`.
        """
        return int((~self.follows_boundary).sum())

    @property
    def base_symbol_mask(self) -> int:
        """The bit mask of the base symbols."""
        return (1 << self.base_symbol_count) - 1

    def decode_mask(self, symbol_mask: int) -> list[str]:
        """Return the segments that have at least one symbol in `symbol_mask`."""
        boundary_id = len(self.chart)
        segment_ids = [*self.segment_ids.tolist(), boundary_id]
        segment_mask = 0
        for symbol in get_bit_indices(symbol_mask):
            segment_mask |= 1 << segment_ids[symbol]
        return self.chart.decode_mask(segment_mask)

    def __repr__(self) -> str:
        return f"<{len(self)} symbols for {len(self.chart)} segments>"


class _Symbol(NamedTuple):
    segment_id: int
    role: str
    follows_boundary: bool

    def format_name(self, chart: FeatureChart) -> str:
        """Return a name such as "a", "p/onset" or "+p/onset"."""
        prefix = "+" if self.follows_boundary else ""
        suffix = f"/{self.role}" if self.role else ""
        return prefix + chart.segments[self.segment_id] + suffix

    def format_values(self, chart: FeatureChart, role_features: tuple[str, ...]) -> str:
        """Return the segment's feature values, followed by a value for each of `role_features`."""
        role_values = ("+" if feature == self.role else "0" for feature in role_features)
        return chart.values[self.segment_id] + "".join(role_values)


@lru_cache(maxsize=32)
def _build_symbol_table(
    chart: FeatureChart,
    syllable_rule: SyllableRule | None,
    has_morphemes: bool,
    backoff_segments: BackoffSegments,
) -> SymbolTable:
    symbols = []
    for role, segment_mask in _get_role_masks(chart, syllable_rule, backoff_segments).items():
        symbols += [_Symbol(segment_id, role, False) for segment_id in get_bit_indices(segment_mask)]
    if has_morphemes:
        symbols += [symbol._replace(follows_boundary=True) for symbol in symbols]

    role_features = () if syllable_rule is None else (ONSET, CODA)
    return SymbolTable(
        segments=tuple(symbol.format_name(chart) for symbol in symbols),
        features=chart.features + role_features,
        values=tuple(symbol.format_values(chart, role_features) for symbol in symbols),
        chart=chart,
        syllable_rule=syllable_rule,
        has_morphemes=has_morphemes,
        backoff_segments=backoff_segments,
        segment_ids=np.array([symbol.segment_id for symbol in symbols]),
        roles=np.array([symbol.role for symbol in symbols]),
        follows_boundary=np.array([symbol.follows_boundary for symbol in symbols]),
    )


def _get_role_masks(
    chart: FeatureChart, syllable_rule: SyllableRule | None, backoff_segments: BackoffSegments
) -> dict[str, int]:
    """Return the bit mask of the segments that can have each role, in the order of the symbols."""
    if syllable_rule is None:
        return {NUCLEUS: chart.all_segments_mask}

    backoff = dict(backoff_segments)
    offglides = {offglide for diphthong in syllable_rule.diphthongs for offglide in diphthong[1:]}
    offglide_mask = chart.encode_mask(
        segment for segment in chart.segments if backoff.get(segment, segment) in offglides
    )
    consonant_mask = _get_consonant_mask(chart)
    return {
        ONSET: consonant_mask,
        NUCLEUS: chart.vowel_mask,
        ATTACHED: get_tone_mask(chart) | offglide_mask,
        CODA: consonant_mask,
    }


def _get_consonant_mask(chart: FeatureChart) -> int:
    return chart.all_segments_mask & ~chart.vowel_mask & ~get_tone_mask(chart)
