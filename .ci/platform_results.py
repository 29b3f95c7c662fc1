"""Record what this platform learns from a small corpus, or compare two such records. See .ci/test_arm.

Usage: platform_results.py record OUTPUT, or platform_results.py compare EXPECTED ACTUAL.
"""

import json
import platform
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_equal

import fstphon

# A default run on this corpus uses syllables, a tier and the residual.
CORPUS_DIRECTORY = Path("corpora/made_up_harmony")
# Fits converge to a gradient of 1e-9, and platforms differ only in rounding.
TOLERANCE = 1e-6


def record_results(output_path: str) -> None:
    """Learn a grammar, score nonce words with it, and write the results as JSON."""
    grammar = fstphon.learn(CORPUS_DIRECTORY / "words.txt", CORPUS_DIRECTORY / "features.tsv", quiet=True)
    scores = fstphon.score(grammar, CORPUS_DIRECTORY / "nonce.tsv")
    results = {
        "machine": platform.machine(),
        "constraints": [constraint.label for constraint in grammar.constraints],
        "weights": grammar.weights.tolist(),
        "log_probs": scores["log_prob"].tolist(),
    }
    Path(output_path).write_text(json.dumps(results))


def compare_results(expected_path: str, actual_path: str) -> None:
    """Raise `AssertionError` unless the constraints are equal, and the numbers are within `TOLERANCE`."""
    expected = json.loads(Path(expected_path).read_text())
    actual = json.loads(Path(actual_path).read_text())
    assert_equal(actual["constraints"], expected["constraints"])
    print(f"{actual['machine']} and {expected['machine']} learn the same constraints")
    for key in ("weights", "log_probs"):
        assert_allclose(actual[key], expected[key], rtol=0, atol=TOLERANCE, err_msg=key)
        max_difference = np.abs(np.subtract(actual[key], expected[key])).max()
        print(f"{len(actual[key])} {key} differ by at most {max_difference:.1e}")


if __name__ == "__main__":
    command, *paths = sys.argv[1:]
    {"record": record_results, "compare": compare_results}[command](*paths)
