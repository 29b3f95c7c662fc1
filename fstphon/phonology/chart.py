"""The feature chart (`FeatureChart`), and sets of its segments.

A set of segments is represented as a *mask*: an int whose bit i stands for the chart's i-th segment. The bit
after the last segment stands for the word boundary.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fstphon.core import limits
from fstphon.core.errors import FstphonError, LimitError, require, suggest_name

# For each sign, the translation from a column of +, - and 0 to binary digits that are 1 for that sign.
_BINARY_DIGIT_TABLES = {"+": str.maketrans("+-", "10"), "-": str.maketrans("+-", "01")}
# These are delimiters in constraint notation or in files, so a feature name cannot contain them.
_RESERVED_CHARS = frozenset("[],;\t\r\n")
_SYLLABIC_SPELLINGS = "syllabic syll syl vowel vocalic"
LENGTH_SPELLINGS = "long length"


@dataclass(frozen=True)
class FeatureChart:
    """A table with the value of every distinctive feature for every segment.

    Attributes:
        segments: The names of the rows.
        features: The names of the columns.
        values: For each segment, a string with one of +, - and 0 (unspecified) for each feature.
        is_generated: Whether the chart was generated from IPA segments. If so, other IPA spellings of its
            segments are accepted too.
        alphabet: Pairs of a symbol and its IPA, if the words are written in an alphabet other than the IPA.
    """

    segments: tuple[str, ...]
    features: tuple[str, ...]
    values: tuple[str, ...]
    is_generated: bool = field(default=False, repr=False, compare=False)
    alphabet: tuple[tuple[str, str], ...] = field(default=(), repr=False, compare=False)

    def __post_init__(self) -> None:
        require(self.segments and self.features, "a chart needs at least one segment and one feature")
        _validate_names("segment", self.segments, limits.MAX_SEGMENTS)
        _validate_names("feature", [remove_whitespace(name) for name in self.features], limits.MAX_FEATURES)

        for segment, row in zip(self.segments, self.values, strict=True):
            require(segment.split() == [segment], f"the segment '{segment}' is empty or has a space in it")
            is_valid_row = len(row) == len(self.features) and set(row) <= set("+-0")
            require(is_valid_row, f"the segment '{segment}' needs one of +, - or 0 for each feature")

        for name in self.features:
            if not name.strip() or _RESERVED_CHARS.intersection(name):
                raise FstphonError(
                    f"the feature name '{name}' is empty or has a bracket, comma or semicolon in it",
                    hint="rename it",
                )

    def __len__(self) -> int:
        return len(self.segments)

    @property
    def boundary_mask(self) -> int:
        """The mask that contains only the word boundary."""
        return 1 << len(self)

    @property
    def all_segments_mask(self) -> int:
        """The mask of every segment, without the word boundary."""
        return self.boundary_mask - 1

    @cached_property
    def segment_index(self) -> dict[str, int]:
        """The row index of each segment."""
        return {segment: index for index, segment in enumerate(self.segments)}

    @cached_property
    def segment_masks(self) -> dict[str, int]:
        """The mask of each segment's rows. It has one bit here, but may have several in a `SymbolTable`."""
        return {segment: 1 << index for index, segment in enumerate(self.segments)}

    @cached_property
    def feature_value_masks(self) -> dict[str, int]:
        """The mask of the segments that have each feature value, such as "+voice", in chart order."""
        masks = {}
        for feature, column in zip(self.features, zip(*self.values)):
            # The first segment is the least significant bit, which is the last digit.
            reversed_column = "".join(column)[::-1]
            for sign, digit_table in _BINARY_DIGIT_TABLES.items():
                masks[sign + feature] = int(reversed_column.translate(digit_table), 2)
        return masks

    @cached_property
    def syllabic_feature(self) -> str | None:
        """The name of the feature that distinguishes vowels from consonants, or None."""
        columns = self.find_feature_columns(_SYLLABIC_SPELLINGS)
        return columns[0] if columns else None

    @cached_property
    def vowel_mask(self) -> int:
        """The mask of the [+syllabic] segments, which is 0 if the chart has no such feature."""
        return self.feature_value_masks["+" + self.syllabic_feature] if self.syllabic_feature else 0

    @cached_property
    def long_mask(self) -> int:
        """The mask of the long segments and diphthongs, by their features or else by a length mark."""
        mask = sum(1 << index for index, segment in enumerate(self.segments) if "ː" in segment)
        for spellings in (LENGTH_SPELLINGS, "diphthong"):
            for feature in self.find_feature_columns(spellings) or ():
                mask |= self.feature_value_masks["+" + feature]
        return mask

    def get_value_mask(self, value: str) -> int:
        """Return the mask of the segments that have `value`, or that can have it if it is built in."""
        if value in self.feature_value_masks:
            return self.feature_value_masks[value]
        if value in ("+nucleus", "+heavy"):
            return self.nucleus_mask
        if value == "-heavy":
            return self.nucleus_mask & ~self.long_mask
        return self.all_segments_mask

    @property
    def nucleus_mask(self) -> int:
        """The mask of the segments that can be the nucleus of a syllable."""
        return self.vowel_mask

    @cached_property
    def _feature_by_unspaced_name(self) -> dict[str, str]:
        return {remove_whitespace(feature): feature for feature in self.features}

    def has_feature(self, name: str) -> bool:
        """Return whether the chart has the feature `name`, ignoring whitespace."""
        return remove_whitespace(name) in self._feature_by_unspaced_name

    def resolve_feature(self, name: str) -> str:
        """Return the chart's spelling of the feature `name`, which may differ in whitespace.

        Raises:
            FstphonError: If the chart has no such feature.
        """
        if not self.has_feature(name):
            name = name.strip()
            raise FstphonError(f"the chart has no feature '{name}'", hint=suggest_name(name, self.features))
        return self._feature_by_unspaced_name[remove_whitespace(name)]

    @cached_property
    def _feature_by_key(self) -> dict[str, str]:
        return {remove_whitespace(feature).casefold(): feature for feature in self.features}

    def find_feature_columns(self, spellings: str) -> tuple[str, ...] | None:
        """Find a feature that charts name in different ways, ignoring the chart's case and whitespace.

        Args:
            spellings: Lowercase alternatives, separated by spaces, in order of preference. An alternative
                that spans several columns joins them with +, as in "stricture narrow+wide".

        Returns:
            The names of the columns for the first alternative that the chart has, or None.
        """
        feature_by_key = self._feature_by_key
        for spelling in spellings.split():
            keys = spelling.split("+")
            if all(key in feature_by_key for key in keys):
                return tuple(feature_by_key[key] for key in keys)
        return None

    def encode_mask(self, segments: Iterable[str]) -> int:
        """Return the mask of `segments`.

        Raises:
            FstphonError: If the chart lacks one of them.
        """
        mask = 0
        for segment in segments:
            require(segment in self.segment_index, f"the chart has no segment '{segment}'")
            mask |= 1 << self.segment_index[segment]
        return mask

    def decode_mask(self, mask: int) -> list[str]:
        """Return the segments in `mask`, in chart order, with "#" for the word boundary."""
        names = (*self.segments, "#")
        return [names[index] for index in get_bit_indices(mask)]

    def unpack_masks(self, masks: Sequence[int]) -> np.ndarray:
        """Return `masks` as a bool array [mask, segment + 1], whose last column is the word boundary."""
        byte_count = len(self) // 8 + 1
        buffer = b"".join(mask.to_bytes(byte_count, "little") for mask in masks)
        packed = np.frombuffer(buffer, np.uint8).reshape(-1, byte_count)
        return np.unpackbits(packed, axis=1, count=len(self) + 1, bitorder="little") > 0

    def compute_cosine_similarity(self) -> np.ndarray:
        """Compute the cosine similarity between the segments' sets of feature values.

        Returns:
            An array [segment + 1, segment + 1] with 1 on the diagonal. The last index is the word boundary,
            which has no feature values.
        """
        vectors = self.unpack_masks(list(self.feature_value_masks.values())).T.astype(float)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
        similarity = vectors @ vectors.T
        np.fill_diagonal(similarity, 1)
        return similarity

    def select_segments(self, segments: Sequence[str]) -> "FeatureChart":
        """Return a chart with only the rows of `segments`, in that order."""
        values = tuple(self.values[self.segment_index[segment]] for segment in segments)
        return replace(self, segments=tuple(segments), values=values)


def _validate_names(kind: str, names: Sequence[str], max_count: int) -> None:
    """Require at most `max_count` names, all distinct. `kind` is "segment" or "feature"."""
    if len(names) > max_count:
        raise LimitError(
            f"the chart has {len(names):,} {kind}s and the limit is {max_count}", hint="remove some"
        )
    name, count = Counter(names).most_common(1)[0]
    require(count == 1, f"the {kind} '{name}' is listed {count} times")


def get_bit_indices(mask: int) -> list[int]:
    """Return the indices of the set bits of `mask`, in ascending order."""
    return [index for index, digit in enumerate(f"{mask:b}"[::-1]) if digit == "1"]


def compute_tier_indices(tier_mask: int, segment_count: int) -> np.ndarray:
    """Return an array [segment] with each segment's index among those in `tier_mask`, or -1 if absent."""
    tier_indices = np.full(segment_count, -1)
    tier_indices[get_bit_indices(tier_mask)] = np.arange(tier_mask.bit_count())
    return tier_indices


def remove_whitespace(text: str) -> str:
    return "".join(text.split())
