"""The learning methods, one in each file. A file's name is its value of `Settings.method`.

- `base`: `Method`, the interface through which a method controls induction.
- `simple`: the default, which learns a short list of general constraints.
- `gain`: selection by gain (Della Pietra, Della Pietra & Lafferty 1997).
- `oe`: selection by the ratio of observed to expected violations.
- `hw`: selection by accuracy and generality (Hayes & Wilson 2008).

To add a method, add a file that subclasses `base.Method` and assigns an instance to `METHOD`. The entry point
is `load_method`. Commands that run no search load the default method too, so it must not import numba.
"""

import sys
from typing import TYPE_CHECKING

from fstphon.core import plugins
from fstphon.core.errors import require_choice

if TYPE_CHECKING:
    from fstphon.learning.methods.base import Method


def list_method_names() -> tuple[str, ...]:
    """Return the allowed values of `Settings.method`, without importing any method."""
    return plugins.list_plugin_names(sys.modules[__name__])


def load_method(method: str) -> "Method":
    """Import and return the method whose file is named `method`."""
    require_choice("method", method, list_method_names())
    return plugins.load_plugin(sys.modules[__name__], method).METHOD
