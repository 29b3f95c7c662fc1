"""An exact weighted finite-state phonotactic learner.

The public API is one function for each command (`learn`, `score`, `compare`, ...), `load` and `save`, and the
types that they return and raise. docs/python.md shows how to use it.

Each package imports only from those below it in this list:

- `cli`: the command line.
- `web`: the browser app.
- `api`: the public functions, which read their inputs and call the packages below.
- `display`: terminal output, plots and the HTML report.
- `formats`: readers and writers of files.
- `alternations`: grammars of input-output mappings.
- `stimuli`: sampling of nonce words and matched stimuli.
- `comparison`: comparison of grammars.
- `analysis`: constraint tables, evidence, OCP studies and sweeps.
- `experiments`: statistics on ratings and other responses.
- `learning`: induction of constraints, and fitting of weights.
- `model`: the grammar, its settings and its training record.
- `shortest_distance`: partition functions and expectations over weighted automata.
- `wfst`: compilation of constraints to automata, and their intersection.
- `constraints`: constraints and their notation.
- `phonology`: feature charts, natural classes and corpora.
- `compiled`: support for numba kernels.
- `core`: errors, limits and result tables.
"""

import importlib
from typing import TYPE_CHECKING, Any

from fstphon.core.errors import FstphonError

if TYPE_CHECKING:  # At run time, `__getattr__` imports each name on first use.
    from fstphon.api.chart import chart
    from fstphon.api.check import check
    from fstphon.api.compare import compare
    from fstphon.api.evaluate import evaluate
    from fstphon.api.examples import examples
    from fstphon.api.export import export
    from fstphon.api.fit import fit
    from fstphon.api.grammar import Grammar, MappingGrammar
    from fstphon.api.import_ import import_
    from fstphon.api.learn import learn
    from fstphon.api.load import load
    from fstphon.api.ocp import ocp
    from fstphon.api.pairs import pairs
    from fstphon.api.predict import predict
    from fstphon.api.report import report
    from fstphon.api.sample import sample
    from fstphon.api.save import save
    from fstphon.api.score import score
    from fstphon.api.show import show
    from fstphon.api.sweep import sweep
    from fstphon.api.tableaux import tableaux
    from fstphon.constraints import Constraint
    from fstphon.core.table import Table, Tables
    from fstphon.web.app_command import app

    __version__: str

__all__ = [
    "Constraint", "FstphonError", "Grammar", "MappingGrammar", "Table", "Tables",
    "app", "chart", "check", "compare", "evaluate", "examples", "export", "fit", "import_", "learn", "load",
    "ocp", "pairs", "predict", "report", "sample", "save", "score", "show", "sweep", "tableaux",
]  # fmt: skip

# Every other name is a function in the module of `fstphon.api` that has its name.
_DEFINING_MODULES = {
    "Constraint": "fstphon.constraints",
    "Grammar": "fstphon.api.grammar",
    "MappingGrammar": "fstphon.api.grammar",
    "Table": "fstphon.core.table",
    "Tables": "fstphon.core.table",
    "app": "fstphon.web.app_command",
}


def _import_public_name(name: str) -> Any:
    """Import and return the public object `name`. The command name "import" gives `import_`."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("fstphon")
    if name == "import":
        name = "import_"
    if name not in __all__:
        raise AttributeError(f"module 'fstphon' has no attribute '{name}'")
    module = importlib.import_module(_DEFINING_MODULES.get(name, f"fstphon.api.{name}"))
    return getattr(module, name)


if not TYPE_CHECKING:  # A type checker that sees `__getattr__` accepts any misspelt name.
    __getattr__ = _import_public_name


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
