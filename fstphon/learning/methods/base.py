"""The interface through which a learning method controls induction: the base class `Method`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.schemas.base import Schema
from fstphon.learning.schemas.identity import IdentitySchema
from fstphon.model.grammar import Grammar
from fstphon.model.settings import Settings
from fstphon.model.training import InductionStep, TrainingRecord
from fstphon.wfst.grammar_machine import GrammarMachine
from fstphon.wfst.symbol_table import SymbolTable

if TYPE_CHECKING:
    from fstphon.learning.search.candidate_search import CandidateSearch
    from fstphon.learning.search.search_context import SearchContext
    from fstphon.learning.seeds.selection import SeedCandidate


class DefaultSettings(NamedTuple):
    """The fields of `Settings` whose defaults a method chooses. Each applies if the user leaves it None."""

    background: str = "none"
    syllables: bool = False
    find_tiers: bool = False
    residual: bool = False
    max_observed: float | None = None


class Method(ABC):
    """A strategy for which constraints are searched, selected and removed, and how weights are refitted.

    A subclass must implement `select_constraint` and `describe_stop_reason`. The other hooks default to the
    behavior of the published learners. One instance serves every run, so it must hold no state.
    """

    default_settings = DefaultSettings()
    # Of the settings that only some methods read (`max_oe` and `strict`), this method reads these.
    specific_settings: tuple[str, ...] = ()
    # Whether tests against chance count the forms of one stem as one observation.
    discounts_families = False
    # Word lengths are split into bands at these quantiles. More bands make tighter bounds and larger tables.
    length_band_quantiles: tuple[float, ...] = (0.3, 0.65, 0.92)
    # In a candidate with three or more slots, each end that is not # adds this to the complexity.
    long_candidate_edge_complexity = 0

    # Defaults for settings that depend on other values

    def get_default_max_constraints(self, settings: Settings) -> int:
        """Return the grammar size at which learning stops if `settings.max_constraints` is None."""
        return 100

    def get_default_max_features(self, position_count: int) -> int | None:
        """Return the limit on feature values per class, for a candidate with `position_count` positions.

        None means no limit. `settings.max_features` overrides the result.
        """
        return None

    # Candidates

    def allows_schema(self, schema: Schema, settings: Settings) -> bool:
        """Return whether to search `schema`, which a module in `learning/schemas/` has generated."""
        if isinstance(schema, IdentitySchema) and not schema.is_adjacent_copy:
            return bool(settings.tiers or settings.find_tiers)
        return True

    def defers_schema(self, schema: Schema, settings: Settings) -> bool:
        """Return whether `schema` is among those that `ScanScope.is_deferred` selects for a separate scan."""
        return False

    def select_features(self, symbols: SymbolTable) -> tuple[str, ...] | None:
        """Return the features that define classes on a tier that lists none itself, or None for all."""
        return None

    # Selection

    def build_seed_candidates(
        self, training: TrainingRecord, symbols: SymbolTable, context: SearchContext
    ) -> list[SeedCandidate]:
        """Return the candidates to exhaust before the first search; see `fstphon.learning.seeds`."""
        return []

    @abstractmethod
    def select_constraint(
        self, search: CandidateSearch, history: Sequence[InductionStep]
    ) -> list[InductionStep]:
        """Return a list of the one step that adds the next constraint, or [] if no candidate qualifies.

        To select by gain times a discount, write a function from a `CandidateBatch` to discounts between 0
        and 1, where 0 excludes a candidate. Then return `gain_selection.select_best_step(search, history,
        search.build_thresholds, compute_discounts)`. To select by O/E, use `accuracy_selection`.

        Args:
            search: The candidates, with their counts under the current grammar.
            history: The steps taken so far.
        """

    @abstractmethod
    def describe_stop_reason(self, settings: Settings) -> str:
        """Return the reason to report when `select_constraint` returns no step."""

    def get_max_violations(self, settings: Settings, expected: float) -> float:
        """Return how many violations in the corpus the options allow, for a constraint with this E."""
        return math.inf if settings.max_observed is None else settings.max_observed

    def get_batch_size(self, settings: Settings, constraint_count: int) -> int:
        """Return how many constraints the next search may add. Above 1, `select_batch` is called."""
        return 1

    def select_batch(
        self, search: CandidateSearch, history: Sequence[InductionStep], batch_size: int
    ) -> list[InductionStep]:
        """Return up to `batch_size` steps, best first, or an empty list to use `select_constraint`."""
        return []

    # Refitting and pruning

    def get_refit_tolerance(self, settings: Settings, grammar: Grammar, machine: GrammarMachine) -> float:
        """Return the gradient tolerance for refitting `grammar`, which has just gained constraints.

        The final refit always uses `HYPERPARAMETERS.gradient_tolerance`.
        """
        return HYPERPARAMETERS.gradient_tolerance

    def find_redundant_constraint(self, grammar: Grammar) -> int | None:
        """Return the index of an entry to remove from the refitted `grammar`, or None to keep all.

        Learned constraints whose weight is zero are removed before this is called.
        """
        return None

    # These combine the defaults with the user's settings, and are not meant to be overridden.

    def resolve_settings(self, settings: Settings) -> Settings:
        """Return `settings` with this method's defaults in the fields that are None."""
        defaults = self.default_settings._asdict()
        defaults["feature_variables"] = settings.identity
        missing = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
        return replace(settings, **missing)

    def get_max_constraints(self, settings: Settings) -> int:
        """Return the grammar size at which learning stops."""
        if settings.max_constraints is not None:
            return settings.max_constraints
        return self.get_default_max_constraints(settings)

    def get_max_class_features(self, settings: Settings, position_count: int) -> int | None:
        """Return the limit on feature values per class, for a candidate with `position_count` positions."""
        return settings.max_features or self.get_default_max_features(position_count)
