"""Match segments, features and constraints across charts that may spell them differently.

`build_chart_keys` gives every segment and feature a *key*. Names that denote the same segment or feature in
different charts get equal keys. `compute_wording_key` and `collect_mentioned_keys` extend that to
constraints.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from fstphon.constraints.constraint import Constraint, expand_pattern_variables
from fstphon.constraints.kinds.faithfulness import FaithfulnessConstraint
from fstphon.core.errors import FstphonError, log
from fstphon.phonology.chart import FeatureChart, remove_whitespace
from fstphon.phonology.pattern import CODA, ONSET, WORD_BOUNDARY, PatternElement, iter_leaves, map_leaves

# The user's `map`. Each row is one segment or feature, with its spelling in each grammar in turn.
SpellingMap = Sequence[Sequence[str]]
# The index of a row of the spelling map, or else a normalized spelling.
NameKey = int | str
Normalizer = Callable[[str], str]


@dataclass(frozen=True)
class ChartKeys:
    """The key of each segment and each feature of one chart, by name."""

    segments: dict[str, NameKey]
    features: dict[str, NameKey]


def build_chart_keys(charts: Sequence[FeatureChart], spellings: SpellingMap) -> list[ChartKeys]:
    """Return the keys of each chart, and warn about rows of `spellings` that match nothing."""
    normalize_segment = _get_segment_normalizer(charts)
    chart_keys = []
    for chart_index, chart in enumerate(charts):
        feature_keys = _assign_keys(chart.features, _normalize_feature, spellings, chart_index)
        segment_keys = _assign_keys(chart.segments, normalize_segment, spellings, chart_index)
        chart_keys.append(ChartKeys(segment_keys, feature_keys))
    _warn_about_unused_rows(spellings, chart_keys)
    return chart_keys


def find_shared_segments(chart_keys: Sequence[ChartKeys]) -> list[list[str]]:
    """Return the segments that all charts have, as each chart spells them, in the first chart's order."""
    name_tables = [{key: name for name, key in keys.segments.items()} for keys in chart_keys]
    shared_keys = [key for key in name_tables[0] if all(key in table for table in name_tables)]
    return [[table[key] for key in shared_keys] for table in name_tables]


def compute_wording_key(constraint: Constraint, keys: ChartKeys) -> Hashable:
    """Return a value that is equal for constraints with the same wording.

    The key ignores the chart's spellings, the order of features in a class and the names of variables.
    """
    if isinstance(constraint, FaithfulnessConstraint):
        return replace(constraint, text="")

    def compute_element_key(element: PatternElement) -> Hashable:
        value_keys = _get_value_keys(element, keys)
        segment_keys = _get_segment_keys(element, keys)
        return value_keys, segment_keys, element.is_complement, element.metasymbol, element.coindex

    pattern_key: Hashable = constraint.text
    if constraint.pattern:
        patterns = expand_pattern_variables(constraint.pattern)
        pattern_key = frozenset(map_leaves(pattern, compute_element_key) for pattern in patterns)
    return pattern_key, constraint.domain, compute_element_key(constraint.tier.element)


def collect_mentioned_keys(constraint: Constraint, keys: ChartKeys) -> set[Hashable]:
    """Return the feature values, segments and variables that `constraint` mentions in any position.

    A feature value is a tuple `(sign, feature_key)`. An initial word boundary counts as [+onset] and a final
    one as [+coda], so that word-final devoicing resembles coda devoicing.
    """
    mentioned_keys: set[Hashable] = set()
    for term in constraint.terms:
        for pattern in expand_pattern_variables(term.pattern):
            for index, element in enumerate(iter_leaves(pattern)):
                mentioned_keys |= _get_value_keys(element, keys)
                mentioned_keys |= _get_segment_keys(element, keys)
                if element == WORD_BOUNDARY:
                    mentioned_keys.add(("+", ONSET if index == 0 else CODA))
                elif element.metasymbol or element.coindex:
                    mentioned_keys.add(element.metasymbol + element.coindex)
    return mentioned_keys


def _get_value_keys(element: PatternElement, keys: ChartKeys) -> frozenset[tuple[str, NameKey]]:
    return frozenset(
        (value.sign, keys.features.get(value.feature, value.feature)) for value in element.values
    )


def _get_segment_keys(element: PatternElement, keys: ChartKeys) -> frozenset[NameKey]:
    return frozenset(keys.segments.get(segment, segment) for segment in element.segments)


def _get_segment_normalizer(charts: Sequence[FeatureChart]) -> Normalizer:
    """Return the IPA normalizer, or the identity if all inventories are equal, which saves importing it."""
    inventories = {frozenset(chart.segments) for chart in charts}
    if len(inventories) == 1:
        return str
    from fstphon.phonology.ipa import normalize_segment

    return normalize_segment


def _normalize_feature(name: str) -> str:
    return remove_whitespace(name).casefold()


def _assign_keys(
    names: Sequence[str], normalize: Normalizer, spellings: SpellingMap, chart_index: int
) -> dict[str, NameKey]:
    """Return the key of each of one chart's `names`: its row of `spellings`, or else its normalized form."""
    normalized_counts = Counter(map(normalize, names))
    default_keys = {}
    for name in names:
        normalized_name = normalize(name)
        # Names that normalize alike within one chart must stay distinct. No normalized name ends in a space.
        is_unambiguous = normalized_counts[normalized_name] == 1
        default_keys[name] = normalized_name if is_unambiguous else f"{name} "
    name_by_default_key = {key: name for name, key in default_keys.items()}

    def resolve_spellings(cells: Sequence[str]) -> list[str]:
        """Return the names in this chart that `cells` refer to."""
        resolved_names = []
        for cell in filter(None, cells):
            if cell in default_keys:
                resolved_names.append(cell)
            elif normalize(cell) in name_by_default_key:
                resolved_names.append(name_by_default_key[normalize(cell)])
        return resolved_names

    # The chart's own column takes precedence, so that a map can swap two names that both charts use.
    row_index_by_name: dict[str, int] = {}
    for row_index, row in enumerate(spellings):
        for name in resolve_spellings(row[chart_index : chart_index + 1]):
            if name in row_index_by_name:
                raise FstphonError(
                    f"the map has '{name}' in two rows; each name can have only one partner",
                    parameter="map",
                    value=name,
                )
            row_index_by_name[name] = row_index

    # The remaining rows may list their spellings in any order.
    for row_index, row in enumerate(spellings):
        if row_index in row_index_by_name.values():
            continue
        unassigned_names = [name for name in resolve_spellings(row) if name not in row_index_by_name]
        if unassigned_names:
            row_index_by_name[unassigned_names[0]] = row_index

    return {**default_keys, **row_index_by_name}


def _warn_about_unused_rows(spellings: SpellingMap, chart_keys: Sequence[ChartKeys]) -> None:
    chart_counts: Counter[NameKey] = Counter()
    for keys in chart_keys:
        chart_counts.update({*keys.segments.values(), *keys.features.values()})
    unused_rows = [row for row_index, row in enumerate(spellings) if chart_counts[row_index] < 2]
    if unused_rows:
        row_texts = [" = ".join(filter(None, row)) for row in unused_rows]
        log.warning(f"These rows of the map join nothing in these charts: {', '.join(row_texts)}.")
