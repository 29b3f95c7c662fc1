"""This module defines `ScanScope`. It does not import numba, so methods may import it at module level."""

from typing import NamedTuple


class ScanScope(NamedTuple):
    """The candidates that a scan covers. The default is all of them.

    Attributes:
        length: The number of positions that a candidate must have, or None for any.
        is_deferred: The result that `SearchPolicy.defers_schema` must have for it, or None for either.
        is_for_bans: Whether to omit the candidates that cover a well-attested n-gram, which cannot be bans.
        is_for_comparisons: Whether to omit the pairs on the default tier that have no variable and two
            different classes. They would be most of the candidates that pass a scan for tendencies.
    """

    length: int | None = None
    is_deferred: bool | None = None
    is_for_bans: bool = False
    is_for_comparisons: bool = False


ALL_CANDIDATES = ScanScope()
