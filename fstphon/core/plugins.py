"""Discovery of plugins, so that adding a module to a package is enough to extend it.

Every module of such a package is a plugin, except one called `base`, which is reserved for the definitions
that the plugins share. The entry points are `list_plugin_names` and `load_plugin`.
"""

import importlib
import pkgutil
from functools import cache
from types import ModuleType

_BASE_MODULE_NAME = "base"


@cache
def list_plugin_names(package: ModuleType) -> tuple[str, ...]:
    """Return the names of the modules in `package` other than `base`, without importing them."""
    modules = pkgutil.iter_modules(package.__path__)
    return tuple(module.name for module in modules if module.name != _BASE_MODULE_NAME)


def load_plugin(package: ModuleType, name: str) -> ModuleType:
    """Import and return the module `name` of `package`."""
    return importlib.import_module(f"{package.__name__}.{name}")
