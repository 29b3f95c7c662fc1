"""Define the layout of the grammar file as types that msgspec validates. The root is `GrammarDocument`.

Field names and tags are the file's keys, and field order is their order. Changing one requires a new
`FORMAT_VERSION` and a function in `migrations`. docs/formats.md describes each key.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from fstphon.core import limits
from fstphon.model.illustrations import CorpusProfile, ExcludedExample
from fstphon.model.percentiles import QUANTILE_PERCENTAGES

FORMAT_NAME = "fstphon grammar"
FORMAT_VERSION = 4
# Every number in a valid file is smaller than this in magnitude.
MAX_MAGNITUDE = 1e100

FiniteFloat = Annotated[float, Meta(gt=-MAX_MAGNITUDE, lt=MAX_MAGNITUDE)]
NonNegativeFloat = Annotated[float, Meta(ge=0, lt=MAX_MAGNITUDE)]
PositiveFloat = Annotated[float, Meta(gt=0, lt=MAX_MAGNITUDE)]
StringTuple = tuple[str, ...]
WordLength = Annotated[int, Meta(gt=0, le=limits.MAX_WORD_LENGTH)]
_KNOT_COUNT = len(QUANTILE_PERCENTAGES)


class SavedConstraint(Struct):
    """The text of a constraint and of its tier."""

    constraint: str
    tier: str


class SavedWeightedConstraint(SavedConstraint):
    """A `WeightedConstraint`."""

    weight: NonNegativeFloat
    observed: FiniteFloat | None
    expected: FiniteFloat | None
    gain: FiniteFloat | None
    examples: StringTuple
    mu: FiniteFloat
    sigma2: PositiveFloat | None
    expected_by_chance: FiniteFloat | None = None
    stability: FiniteFloat | None = None
    type: Literal["ban", "tendency"] | None = None
    example_spellings: StringTuple = ()
    violating_words: Annotated[int, Meta(ge=0)] | None = None
    excluded_example: ExcludedExample | None = None


class SavedStep(SavedConstraint):
    """An `InductionStep`."""

    observed: FiniteFloat
    expected: FiniteFloat
    gain: FiniteFloat
    weight: FiniteFloat
    score: FiniteFloat
    search: int
    log_likelihood: FiniteFloat
    removed: StringTuple
    type: Literal["ban", "tendency"] | None = None


class SavedFoundTier(SavedConstraint):
    """A `DiscoveredTier`."""

    observed: FiniteFloat
    expected: FiniteFloat
    gain: FiniteFloat
    runners_up: StringTuple = ()


class SavedTraining(Struct):
    """The fields of a `TrainingRecord` other than its settings, tiers and hyperparameters."""

    command: str
    corpus: str
    start: StringTuple


class SavedWeightTable(Struct, tag_field="kind"):
    """The fields that every `WeightTable` has."""

    name: str
    variance: PositiveFloat


class SavedBoundaryWeight(SavedWeightTable, tag="joins"):
    """A `BoundaryWeight`."""

    weights: list[list[FiniteFloat]]
    observed: list[list[FiniteFloat]]


class SavedUnigramWeights(SavedBoundaryWeight, tag="margins"):
    """A `UnigramWeights`."""

    segments: StringTuple


class SavedNgramWeights(SavedWeightTable, tag="ngrams"):
    """An `NgramWeights`, whose arrays are encoded by `array_encoding.compress_array`."""

    order: Annotated[int, Meta(ge=2, le=3)]
    weights: bytes
    observed: bytes


class SavedLogZ(Struct):
    """The cache of log Z_n, which is ignored if the file has been edited since it was computed."""

    of: str  # a digest of everything that the values depend on
    values: list[FiniteFloat]


class SavedScoreQuantiles(Struct):
    """`Grammar.score_quantiles`, which is ignored if the file has been edited since it was computed."""

    of: str  # as in `SavedLogZ`
    values: dict[
        WordLength, Annotated[list[FiniteFloat], Meta(min_length=_KNOT_COUNT, max_length=_KNOT_COUNT)]
    ]


class SavedAlternations(Struct):
    """The training data of a `MappingGrammar`."""

    held: Annotated[int, Meta(ge=0)]  # `fixed_weight_count`
    in_words: list[FiniteFloat]  # each constraint's violations in the words of a joint fit; otherwise empty
    mappings: list[tuple[str, str, PositiveFloat]]  # input, output and count


class GrammarDocument(Struct):
    """A complete grammar file."""

    format: str
    version: int
    features: StringTuple
    segments: dict[str, str]
    built: bool  # whether the chart was generated from IPA symbols
    alphabet: tuple[tuple[str, str], ...]
    stand_ins: dict[str, str]  # the backoff segment of each rare segment
    onsets: list[str] | None  # and diphthongs; None for a grammar without syllables
    heavy_codas: bool
    morphemes: bool
    tiers: list[str]
    constraints: list[SavedWeightedConstraint]
    lengths: dict[WordLength, PositiveFloat]
    settings: dict[str, Any]
    hyperparameters: dict[str, Any]  # not validated, because the names vary between versions
    training: SavedTraining
    found_tiers: list[SavedFoundTier]
    stopped: str
    history: list[SavedStep]
    background: str
    blocks: list[SavedBoundaryWeight | SavedUnigramWeights | SavedNgramWeights]  # the weight tables
    log_z: SavedLogZ | None
    alternations: SavedAlternations | None
    corpus_profile: CorpusProfile | None = None
    score_quantiles: SavedScoreQuantiles | None = None
