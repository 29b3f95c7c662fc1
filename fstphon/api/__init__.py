"""The public functions, which take paths or data and return grammars or tables.

Each command in `COMMAND_SUMMARIES` is the function of that name, in the module of that name. It validates its
arguments, reads its inputs and calls the packages below. `load` and `save` are public functions
without a command, `grammar` has the public grammar classes, and `support` has the code that commands share.

A command's signature and docstring define its command-line options and help, so the docstring is written for
users, in the format that `support.command` describes. A module is imported on first use, and imports numba,
scipy and matplotlib only inside the functions that need them, because they are slow to load.
"""

import importlib
from collections.abc import Callable
from typing import Any

# The line for each command in `fstphon --help`.
COMMAND_SUMMARIES = {
    "examples": "copy the example corpora to a folder",
    "learn": "learn constraints and their weights from a list of words",
    "fit": "find the weights of constraints that you supply",
    "show": "describe a grammar and its constraints",
    "score": "say how good each word is, and why",
    "evaluate": "test grammars against held-out words, ratings or groups",
    "compare": "say which constraints grammars share, and which fits better",
    "sample": "make nonce words and stimuli for experiments",
    "report": "write an HTML page for a grammar or a comparison",
    "pairs": "count pairs of segments, and compare the counts with chance",
    "ocp": "compare theories of consonant co-occurrence (OCP-Place)",
    "predict": "predict the outputs of underlying forms, or print tableaux",
    "tableaux": "find the weights for tableaux that you supply",
    "sweep": "test settings of learn on held-out words",
    "check": "report every problem in a corpus and its chart",
    "chart": "build a feature chart for IPA or ARPABET words",
    "import": "read another program's grammar, or a weighted list",
    "export": "write a grammar for other programs",
}


def get_command_function(command: str) -> Callable[..., Any]:
    """Import and return the function of `command`, which is a key of `COMMAND_SUMMARIES`."""
    name = "import_" if command == "import" else command
    module = importlib.import_module(f"{__name__}.{name}")
    return getattr(module, name)
