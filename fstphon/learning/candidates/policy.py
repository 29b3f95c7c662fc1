"""This module declares what the search needs from a learning method, so that it need not import one."""

from typing import Protocol

from fstphon.learning.schemas.base import Schema
from fstphon.model.settings import Settings
from fstphon.wfst.symbol_table import SymbolTable


class SearchPolicy(Protocol):
    """A search policy decides which candidates are searched. `methods.base.Method` documents each member."""

    length_band_quantiles: tuple[float, ...]
    long_candidate_edge_complexity: int

    def allows_schema(self, schema: Schema, settings: Settings) -> bool: ...

    def defers_schema(self, schema: Schema, settings: Settings) -> bool: ...

    def select_features(self, symbols: SymbolTable) -> tuple[str, ...] | None: ...

    def get_max_class_features(self, settings: Settings, position_count: int) -> int | None: ...
