"""Tests the claim of docs/architecture.md that a new method, schema or notation is one new file."""

import os
import subprocess
import sys
from itertools import pairwise, product
from pathlib import Path

PLUGIN_DIRECTORY = Path(__file__).parent / "plugins"
# This runs in another process, since the packages cache their lists of modules.
SCRIPT = """
import sys

import fstphon
from fstphon.constraints import kinds
from fstphon.learning import methods, schemas

kinds.__path__.append(sys.argv[1] + "/kinds")
methods.__path__.append(sys.argv[1] + "/methods")
schemas.__path__.append(sys.argv[1] + "/schemas")

fstphon.learn("words.txt", "chart.tsv", method="first_only", start=["*Half"], output="grammar.json")
grammar = fstphon.load("grammar.json")
print(grammar.stopped)
print(grammar.history[0].observed)
print(fstphon.score(grammar, ["b p f"])["violated"][0])
"""


def obeys_planted_rule(word):
    """Return whether a fricative follows each voiced segment, and a stop each voiceless one."""
    return all((first in "bv") == (second in "fv") for first, second in pairwise(word))


def test_a_new_method_schema_and_notation_are_one_file_each(write, tmp_path):
    words = [word for word in product("pbfv", repeat=5) if obeys_planted_rule(word)]
    words.append("pfbpp")  # pf and bp violate the rule
    write("words.txt", "\n".join(" ".join(word) for word in words))
    write("chart.tsv", "\tvoice\tcontinuant\np\t-\t-\nb\t+\t-\nf\t-\t+\nv\t+\t+\n")

    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, PLUGIN_DIRECTORY],
        cwd=tmp_path,
        env=os.environ | {"PYTHONUTF8": "1"},
        encoding="utf-8",
    )

    stop_reason, observed_count, violated_constraints = output.splitlines()
    assert stop_reason == "one is enough"
    assert observed_count == "2.0"
    assert violated_constraints == "*Half (1.5); *[αvoice][-αcontinuant] (2)"
