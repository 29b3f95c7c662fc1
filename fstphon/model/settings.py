"""The options that determine which grammar is learned.

The "Attributes" in the docstring of `Settings` are the help of the commands that have these options.
A field that defaults to None gets its value from the learning method, or from the corpus.
"""

from dataclasses import dataclass

from fstphon.constraints.constraint import Tier
from fstphon.core import limits
from fstphon.core.errors import require_choice, require_range, require_value
from fstphon.core.options import Options
from fstphon.model.background import BACKGROUND_ORDERS


@dataclass(frozen=True)
class Settings(Options):
    """The options of `learn` that affect its result. `tiers` and `trigram_limitation` depend on the chart.

    Attributes:
        method: how to choose constraints (simple finds a short list of bans and tendencies, gain and oe
            follow Berent et al. 2012, and hw follows Hayes & Wilson 2008)
        max_constraints: stop at this number of constraints; by default 100, or up to 700 for the method gain
        min_gain: how much a constraint must improve the log likelihood; by default, more than the best
            constraint of its complexity would by chance
        background: which frequencies to model apart from the constraints: segments, bigrams, trigrams or
            none; by default segments for the method simple, and otherwise none
        syllables: divide words into syllables, and search for constraints on onsets and codas; on by default
            for the method simple
        morphemes: keep the + in words, and search for constraints within and across morphemes
        find_tiers: search the tiers of vowels and of main stress, and any others that the corpus gives
            evidence for; on by default for the method simple
        residual: after the constraints, fit a weight for each sequence of three segments, to improve scores;
            on by default for the method simple
        max_length: the maximum number of positions in a constraint, including boundaries
        sigma2: the variance of the Gaussian prior on weights; a larger variance allows larger weights
        identity: search for constraints on identical segments, such as *#[]_iα_i
        feature_variables: search for constraints on agreement, such as *[αback][-αback]; on by default if
            `identity` is on
        max_features: the maximum number of feature values in one position of a constraint; for the method
            simple the default is 4, or 2 if there are three or more positions, and for the others there is no
            limit
        complements: let one position of a constraint be a complement class, such as [^+nasal]
        max_tiers: the maximum number of tiers to find, besides those of vowels and stress
        strict: with the method gain, search all candidates again for every constraint, and not only for the
            first 100; this is slower
        max_oe: with the methods oe and hw, stop when no constraint has an upper confidence limit on
            observed/expected violations below this
        max_observed: consider only constraints with at most this many violations in the corpus
        counts: how to count words: types (1 each), tokens (by frequency) or log (ln of 1 + frequency); by
            default types, but tokens for a list of parts of words, such as onsets
    """

    method: str = "simple"
    max_constraints: int | None = None
    min_gain: float | None = None
    background: str | None = None
    syllables: bool | None = None
    heavy_codas: bool = True
    morphemes: bool = False
    find_tiers: bool | None = None
    residual: bool | None = None
    max_length: int = 3
    sigma2: float = 1.0
    identity: bool = True
    feature_variables: bool | None = None
    max_features: int | None = None
    complements: bool = False
    tiers: tuple[Tier, ...] = ()
    max_tiers: int = 2
    strict: bool = False
    max_oe: float = 0.3
    max_observed: float | None = None
    trigram_limitation: tuple[str, ...] | None = None
    counts: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("sigma2", self.sigma2, 1e-9, 1e9)
        require_range("max_constraints", self.max_constraints, 0)
        require_range("max_features", self.max_features, 1)
        require_range("max_tiers", self.max_tiers, 0)
        require_range("min_gain", self.min_gain, 0)
        require_range("max_length", self.max_length, 1, limits.MAX_SEARCH_LENGTH)
        require_value(0 < self.max_oe < 1, "max_oe", self.max_oe, "above 0 and below 1")
        require_range("max_observed", self.max_observed, 0)
        require_choice("background", self.background, BACKGROUND_ORDERS)
