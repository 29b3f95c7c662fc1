"""The record of how a grammar was trained, which is saved with it and lets a run be resumed.

The field names of `DiscoveredTier` and `InductionStep` are keys of the grammar file.
"""

from dataclasses import dataclass, field, fields
from typing import Any

import msgspec

from fstphon.constraints import Constraint, Tier
from fstphon.constraints.notation import format_tier
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.model.settings import Settings

# The settings that affect weight fitting. Commands other than `learn` use only these.
FITTING_SETTING_NAMES = ("sigma2", "counts", "background", "syllables", "heavy_codas", "morphemes")


@dataclass(frozen=True)
class DiscoveredTier:
    """A tier that `find_tiers` selected, with the evidence for it.

    Attributes:
        tier: The tier.
        constraint: The text of the tier's best constraint.
        observed: That constraint's violations in the words that tiers were scored on.
        expected: The violations that local context alone predicts.
        gain: The constraint's gain, in nats, under a Poisson model of its count.
        runners_up: The next best tiers that overlap this one.
    """

    tier: Tier
    constraint: str
    observed: float
    expected: float
    gain: float
    runners_up: tuple[str, ...] = ()


@dataclass(frozen=True)
class TrainingRecord:
    """The inputs of the command that produced a grammar.

    Attributes:
        command: One of "learn", "fit", "ocp" and "import".
        settings: The command's settings.
        corpus: A digest of the training words and their chart.
        start: The labels of the constraints that learning started from, with any priors.
        found_tiers: The tiers that `find_tiers` selected.
        hyperparameters: The result of `serialize_hyperparameters` in the version that learned the grammar.
            It is empty for the other commands, and for a file from before format version 4.
    """

    command: str = "import"
    settings: Settings = field(default_factory=Settings)
    corpus: str = ""
    start: tuple[str, ...] = ()
    found_tiers: tuple[DiscoveredTier, ...] = ()
    hyperparameters: dict[str, Any] = field(default_factory=dict, hash=False)

    def serialize_settings(self) -> dict[str, Any]:
        """Return the settings that `command` used, as JSON-compatible values by name."""
        values = {}
        for setting in fields(Settings):
            value = getattr(self.settings, setting.name)
            values[setting.name] = list(value) if isinstance(value, tuple) else value
        values["tiers"] = [format_tier(tier) for tier in self.settings.tiers]

        if self.command == "learn":
            return values
        return {name: values[name] for name in FITTING_SETTING_NAMES}


def serialize_hyperparameters() -> dict[str, Any]:
    """Return the fields of `HYPERPARAMETERS` by name, as they are after a round trip through JSON."""
    return msgspec.json.decode(msgspec.json.encode(vars(HYPERPARAMETERS)))


@dataclass(frozen=True)
class InductionStep:
    """The addition of one constraint to a grammar.

    Attributes:
        constraint: The constraint that was added.
        observed: Its violations in the corpus.
        expected: Its expected violations under the grammar that was searched.
        gain: The increase in log posterior from adding it with all other weights fixed.
        weight: The weight that achieves `gain`.
        score: The value that the method selected it by.
        search: The ordinal of the search that supplied it, counting from 1. One search may supply several.
        log_likelihood: The log likelihood given length, after the refit that followed that search.
        removed: The labels of the constraints that were removed after that refit.
        type: Whether it was selected as a `BAN` or as a `TENDENCY`, or None if the method has no such choice.
    """

    constraint: Constraint
    observed: float
    expected: float
    gain: float
    weight: float
    score: float
    search: int = 0
    log_likelihood: float = 0.0
    removed: tuple[str, ...] = ()
    type: str | None = None
