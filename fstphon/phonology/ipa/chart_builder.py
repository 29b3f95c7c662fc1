"""Generates a feature chart for an inventory of IPA segments. The entry point is `build_ipa_chart`.

The time of the constraint search grows with the cube of the number of natural classes, so the chart is
underspecified. In this module, a segment's *bundle* has all its feature values, and its *row* has only those
that the chart keeps.

The rows of the common segments are computed as if there were no others. The rare segments are then added
without changing those rows.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from fstphon.core import limits
from fstphon.core.errors import LimitError, require
from fstphon.core.messages import Parameter
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.ipa.inventory import compute_inventory_features, select_common_segments
from fstphon.phonology.ipa.letter_features import FeatureBundle, get_positive_features

# The features that define the textbook classes, in the order of the chart's columns. Any other feature is
# used only if two segments would otherwise be indistinguishable.
_MAIN_FEATURES = """
    syllabic sonorant consonantal approximant continuant delayed_release click nasal prenasal lateral
    voice spread constricted labial coronal dorsal pharyngeal glottal anterior distributed strident
    high low back round tense diphthong rhotic reduced palatalized velarized pharyngealized long
    stress main tone high_tone low_tone contour rising falling
"""
# These features are compared across the inventory. The others are compared within each major class:
# consonants, vowels and tones.
_MAJOR_CLASS_FEATURES = {"syllabic", "consonantal", "tone"}
# These features are contrastive only if a segment is explicitly - for them.
_BINARY_FEATURES = {"anterior", "distributed", "high", "back", "main"}
# Bundles specify only + for these features. The chart adds - in the manners where they are contrastive.
_PRIVATIVE_FEATURES = """
    delayed_release click nasal prenasal lateral spread constricted round diphthong rhotic
    palatalized velarized pharyngealized long stress tone
"""
# In a manner with more segments than this, a privative feature is contrastive only if the proportion of
# segments that are + exceeds _MIN_MARKED_PROPORTION.
_MAX_SMALL_MANNER_SIZE = 20
_MIN_MARKED_PROPORTION = 0.2


class _Manner(NamedTuple):
    """A key that separates stops, fricatives, nasals, liquids, glides, glottals, vowels and tones."""

    consonantal: str | None
    sonorant: str | None
    continuant: str | None


def build_ipa_chart(segments: Sequence[str], frequencies: Mapping[str, float] | None = None) -> FeatureChart:
    """Generate a chart for `segments`, which are written in the IPA or in ARPABET.

    A feature is omitted if it is not contrastive, and is 0 for the segments to which it does not apply.

    Args:
        segments: The rows of the chart.
        frequencies: The occurrences per word of each segment, or None if all are equally common.

    Raises:
        LimitError: If there are more than `limits.MAX_SEGMENTS` segments.
        FstphonError: If a segment is invalid.
    """
    require_segment_limit(segments)
    inventory = compute_inventory_features(segments, frequencies)
    message = "; ".join(f"'{segment}' {reason}" for segment, reason in inventory.errors.items())
    require(not inventory.errors, message)

    common_segments = select_common_segments(segments, frequencies)
    rare_segments = [segment for segment in segments if segment not in common_segments]
    common_bundles = [inventory.bundles[segment] for segment in common_segments]
    rare_bundles = [inventory.bundles[segment] for segment in rare_segments]
    bundles = common_bundles + rare_bundles
    feature_order = _order_features(bundles)

    common_rows = _select_main_values(common_bundles)
    _add_distinguishing_values(common_rows, common_bundles, feature_order)
    if not any(common_rows):
        # A chart needs at least one feature, even if its segments have no contrast.
        common_rows = [{"syllabic": bundle.get("syllabic", "0")} for bundle in common_bundles]

    rows = common_rows + [_select_rare_values(bundle, common_bundles, common_rows) for bundle in rare_bundles]
    _add_distinguishing_values(rows, bundles, feature_order, fixed_row_count=len(common_rows))

    features = [feature for feature in feature_order if _is_specified(feature, rows)]
    row_by_segment = dict(zip([*common_segments, *rare_segments], rows))
    values = ["".join(row_by_segment[segment].get(name, "0") for name in features) for segment in segments]
    return FeatureChart(tuple(segments), tuple(features), tuple(values))


def require_segment_limit(segments: Sequence[str]) -> None:
    """Raise a `LimitError` if there are more than `limits.MAX_SEGMENTS` of `segments`."""
    if len(segments) > limits.MAX_SEGMENTS:
        raise LimitError(
            f"the words have {len(segments):,} different segments and the limit is {limits.MAX_SEGMENTS}",
            hint="leave out rare ones with " + Parameter("min_segment_count"),
        )


def _order_features(bundles: list[FeatureBundle]) -> list[str]:
    """Return the main features, followed by the others in order of first appearance."""
    features = _MAIN_FEATURES.split()
    for bundle in bundles:
        features += sorted(bundle)
    return list(dict.fromkeys(features))


def _is_specified(feature: str, rows: list[FeatureBundle]) -> bool:
    return any(feature in row for row in rows)


def _select_main_values(bundles: list[FeatureBundle]) -> list[FeatureBundle]:
    """Return a row for each bundle, with the contrastive values of the main features and tone labels."""
    all_indices = list(range(len(bundles)))
    indices_by_major_class = defaultdict(list)
    for index, bundle in enumerate(bundles):
        indices_by_major_class[_get_major_class(bundle)].append(index)
    all_features = set[str]().union(*bundles)
    tone_labels = [feature for feature in all_features if feature.startswith("tone_")]

    rows: list[FeatureBundle] = [{} for _ in bundles]
    for feature in [*_MAIN_FEATURES.split(), *tone_labels]:
        groups = [all_indices] if feature in _MAJOR_CLASS_FEATURES else indices_by_major_class.values()
        for indices in groups:
            for index, value in _find_contrastive_values(feature, bundles, indices).items():
                rows[index][feature] = value
    return rows


def _get_major_class(bundle: FeatureBundle) -> str:
    if "sonorant" in bundle:
        return "consonant"
    return "vowel" if "syllabic" in bundle else "tone"


def _select_rare_values(
    bundle: FeatureBundle, common_bundles: list[FeatureBundle], common_rows: list[FeatureBundle]
) -> FeatureBundle:
    """Return the row of a rare segment, which belongs to the classes of the common segments like it."""
    common_pairs = list(zip(common_bundles, common_rows))
    major_class = _get_major_class(bundle)
    class_pairs = [pair for pair in common_pairs if _get_major_class(pair[0]) == major_class]

    # Keep a main value if its feature is contrastive, or if no comparable segment has the value.
    row = {}
    for feature in bundle.keys() & _MAIN_FEATURES.split():
        pairs = common_pairs if feature in _MAJOR_CLASS_FEATURES else class_pairs
        is_contrastive = any(feature in other_row for _, other_row in pairs)
        common_values = {other[feature] for other, _ in pairs if feature in other} or {"-"}
        if is_contrastive or bundle[feature] not in common_values:
            row[feature] = bundle[feature]
    if not class_pairs:
        return row

    # Copy every other value that is true of the segment from the most similar common one.
    positive_features = get_positive_features(bundle)
    manner_pairs = [pair for pair in class_pairs if _get_manner(pair[0]) == _get_manner(bundle)]
    _, nearest_row = min(
        manner_pairs or class_pairs, key=lambda pair: len(get_positive_features(pair[0]) ^ positive_features)
    )
    for feature, value in nearest_row.items():
        if value == bundle.get(feature, "-") or feature in _PRIVATIVE_FEATURES.split():
            row[feature] = bundle.get(feature, "-")
    return row


def _find_contrastive_values(
    feature: str, bundles: list[FeatureBundle], indices: list[int]
) -> dict[int, str]:
    """Return the values of `feature` by segment index, or none if it is not contrastive among `indices`."""
    values = {index: bundles[index][feature] for index in indices if feature in bundles[index]}
    positive_count = list(values.values()).count("+")
    compared_count = len(values) if feature in _BINARY_FEATURES else len(indices)
    if not 0 < positive_count < compared_count:
        return {}

    if feature in _PRIVATIVE_FEATURES.split():
        manners = _find_contrastive_manners(feature, [bundles[index] for index in indices])
        for index in indices:
            if _get_manner(bundles[index]) in manners:
                values.setdefault(index, "-")
    return values


def _get_manner(bundle: FeatureBundle) -> _Manner:
    continuant = None if "glottal" in bundle else bundle.get("continuant")
    return _Manner(bundle.get("consonantal"), bundle.get("sonorant"), continuant)


def _find_contrastive_manners(feature: str, bundles: list[FeatureBundle]) -> set[_Manner]:
    """Return the manners whose unmarked segments should be - for the privative `feature`.

    Each such feature nearly doubles a manner's natural classes, so a marginal one is left unspecified: one
    creaky vowel among a dictionary's many vowels does not make all the others [-constricted].
    """
    sizes = Counter(map(_get_manner, bundles))
    marked_counts = Counter(_get_manner(bundle) for bundle in bundles if bundle.get(feature) == "+")
    return {
        manner
        for manner, marked_count in marked_counts.items()
        if sizes[manner] <= _MAX_SMALL_MANNER_SIZE or marked_count / sizes[manner] > _MIN_MARKED_PROPORTION
    }


def _add_distinguishing_values(
    rows: list[FeatureBundle],
    bundles: list[FeatureBundle],
    feature_order: list[str],
    fixed_row_count: int = 0,
) -> None:
    """Add values to `rows` in place, until each segment is a natural class by itself if its bundle allows.

    A segment is a class by itself unless its row is a subset of another row. The first `fixed_row_count`
    rows are not changed, so one of them may remain a proper subset of a later row.
    """
    positive_features = [get_positive_features(bundle) for bundle in bundles]
    distinguishable_pairs = [
        (i, j)
        for i, j in permutations(range(len(rows)), 2)
        if i >= fixed_row_count and positive_features[i] != positive_features[j]
    ]

    # A new value can make a row a superset of another, so repeat until no pair is left.
    while subset_pairs := [(i, j) for i, j in distinguishable_pairs if rows[i].items() <= rows[j].items()]:
        for i, j in subset_pairs:
            if not rows[i].items() <= rows[j].items():
                continue  # A value added for an earlier pair has separated this one.
            candidates = sorted(positive_features[i] ^ positive_features[j], key=feature_order.index)
            # Prefer a feature that the chart already has to an additional column.
            feature = next((name for name in candidates if _is_specified(name, rows)), candidates[0])
            rows[i][feature] = bundles[i].get(feature, "-")
            if j >= fixed_row_count:
                rows[j][feature] = bundles[j].get(feature, "-")
