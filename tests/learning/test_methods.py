"""Tests of how methods are loaded, and that a method's file alone determines its behavior."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fstphon
from fstphon.core import plugins
from fstphon.core.errors import FstphonError
from fstphon.formats.grammars.serialization import serialize_grammar
from fstphon.learning import methods
from tests.support.paths import HARMONY_FILES, HEBREW_FILES

# A method that selects, among constraints with no exceptions, by gain * numerator / number of positions.
DISCOUNTED_METHOD_SOURCE = """
from fstphon.learning.methods.base import DefaultSettings, Method
from fstphon.learning.search.gain_selection import select_best_step


class DiscountedMethod(Method):
    default_settings = DefaultSettings(background="segments", max_observed=0)

    def select_constraint(self, search, history):
        return select_best_step(search, history, search.build_thresholds, compute_discounts)

    def describe_stop_reason(self, settings):
        return "no candidate qualifies"


def compute_discounts(candidates):
    return {numerator} / candidates.pattern_lengths


METHOD = DiscountedMethod()
"""


@pytest.fixture
def method_directory(tmp_path, monkeypatch):
    """Add a temporary directory to the search path of the `methods` package."""
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    plugins.list_plugin_names.cache_clear()
    yield tmp_path
    plugins.list_plugin_names.cache_clear()


@pytest.mark.parametrize(
    ("name", "corpus", "max_constraints"),
    [
        ("simple", HARMONY_FILES, None),
        ("simple", HEBREW_FILES, None),
        pytest.param("gain", HEBREW_FILES, 110, marks=pytest.mark.slow),  # long enough to select in batches
        ("hw", HARMONY_FILES, 5),
    ],
)
def test_a_renamed_copy_of_a_method_learns_the_same_grammar(method_directory, name, corpus, max_constraints):
    copy_name = f"copy_of_{name}"
    source_path = Path(methods.__file__).with_name(f"{name}.py")
    shutil.copy(source_path, method_directory / f"{copy_name}.py")
    options = {"max_constraints": max_constraints, "min_gain": 0.5 if name == "gain" else None}

    expected = serialize_grammar(fstphon.learn(*corpus, method=name, **options))
    actual = serialize_grammar(fstphon.learn(*corpus, method=copy_name, **options))

    assert copy_name in actual
    assert actual.replace(copy_name, name) == expected


def test_the_base_class_is_not_a_method():
    with pytest.raises(FstphonError, match="base"):
        methods.load_method("base")


def test_loading_the_default_method_does_not_import_numba():
    code = (
        "import sys\n"
        "from fstphon.learning.methods import load_method\n"
        "from fstphon.model.settings import Settings\n"
        "load_method(Settings.method)\n"
        "assert 'numba' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_new_method_selects_by_its_own_discounts_and_defaults(method_directory):
    (method_directory / "inviolable.py").write_text(DISCOUNTED_METHOD_SOURCE.format(numerator=1))

    grammar = fstphon.learn(*HEBREW_FILES, method="inviolable", max_constraints=5, quiet=True)

    assert grammar.background.kind == "segments"
    assert len(grammar.entries) == 5
    for step in grammar.history:
        assert step.observed == 0
        assert step.score == pytest.approx(step.gain / len(step.constraint.pattern))


def test_a_discount_above_one_is_rejected(method_directory):
    (method_directory / "inflated.py").write_text(DISCOUNTED_METHOD_SOURCE.format(numerator=100))

    with pytest.raises(ValueError, match="compute_discounts must return values between 0 and 1"):
        fstphon.learn(*HEBREW_FILES, method="inflated", max_constraints=5, quiet=True)


def test_the_help_of_learn_lists_every_method():
    method_paths = Path(methods.__file__).parent.glob("*.py")
    method_names = sorted({path.stem for path in method_paths} - {"__init__", "base"})

    assert f"one of {', '.join(method_names)}" in " ".join(fstphon.learn.__doc__.split())
