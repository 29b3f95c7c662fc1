"""Tests of checkpoints, and of resuming a run of `learn` from one."""

import json

import numpy as np
import pytest

import fstphon
from fstphon.core import limits
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.methods import load_method
from tests.support.factories import learn_by_gain
from tests.support.paths import HARMONY_FILES, HEBREW_FILES


def test_interrupted_default_run_resumes_to_an_identical_file(tmp_path, monkeypatch):
    expected_path = tmp_path / "expected.json"
    actual_path = tmp_path / "actual.json"
    expected_grammar = fstphon.learn(*HARMONY_FILES, output=expected_path)
    method = load_method("simple")
    select_constraint = method.select_constraint

    def interrupt_after_three_steps(search, history):
        if len(history) >= 3:
            raise KeyboardInterrupt
        return select_constraint(search, history)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setitem(vars(method), "select_constraint", interrupt_after_three_steps)
        fstphon.learn(*HARMONY_FILES, output=actual_path)

    checkpoint = fstphon.load(actual_path)
    assert 0 < len(checkpoint.history) < len(expected_grammar.history)
    assert np.isfinite(fstphon.score(checkpoint, ["p a t o"])["log_prob"]).all()

    fstphon.learn(*HARMONY_FILES, output=actual_path, resume=True)
    assert actual_path.read_bytes() == expected_path.read_bytes()


def test_resumed_run_matches_an_uninterrupted_one_when_candidates_are_skipped(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_PRODUCT_STATES", 150)
    options = {"tier": "[+syllabic]", "quiet": True, "output": tmp_path / "g.json"}
    expected = learn_by_gain(*HARMONY_FILES, max_constraints=60, **options)
    learn_by_gain(*HARMONY_FILES, max_constraints=len(expected.entries) - 1, **options)

    actual = learn_by_gain(*HARMONY_FILES, max_constraints=60, resume=True, **options)

    assert actual == expected


def test_resume_rejects_a_changed_prior_on_a_start_constraint(tmp_path):
    options = {"tier": "[+syllabic]", "quiet": True, "output": tmp_path / "g.json"}
    start = {"constraint": ["*[+sonorant][]"], "sigma2": [1]}
    learn_by_gain(*HARMONY_FILES, start=start, max_constraints=3, **options)

    changed_start = start | {"sigma2": [0.0001]}
    with pytest.raises(fstphon.FstphonError, match="changed since that run: start"):
        learn_by_gain(*HARMONY_FILES, start=changed_start, max_constraints=4, resume=True, **options)


def test_resume_names_a_changed_setting_and_its_saved_value(cli):
    corpus_path, chart_path = HEBREW_FILES
    learn_by_gain(corpus_path, chart_path, max_constraints=2, max_length=2, output="g.json")

    with pytest.raises(fstphon.FstphonError, match=r"that run: max_length \(it was 2\)$"):
        learn_by_gain(corpus_path, chart_path, output="g.json", resume=True)
    result = cli(
        "learn", corpus_path, "--features", chart_path, "--method", "gain", "-o", "g.json", "--resume"
    )
    assert "that run: --max-length (it was 2)" in result.err


@pytest.mark.parametrize("name", ["gain_floor", "unknown_name"])
def test_a_file_with_other_hyperparameters_opens_but_does_not_resume(name, tmp_path):
    path = tmp_path / "g.json"
    options = {"max_constraints": 1, "max_length": 1, "output": path}
    learn_by_gain(*HEBREW_FILES, **options)
    document = json.loads(path.read_text("utf-8"))
    assert document["hyperparameters"] == json.loads(json.dumps(vars(HYPERPARAMETERS)))
    document["hyperparameters"][name] = 7
    del document["hyperparameters"]["fold_count"]
    path.write_text(json.dumps(document))

    assert fstphon.load(path).training.hyperparameters == document["hyperparameters"]
    with pytest.raises(fstphon.FstphonError, match=f"these hyperparameters: {name}, fold_count;"):
        learn_by_gain(*HEBREW_FILES, resume=True, **options)


def test_new_run_renames_an_existing_checkpoint_instead_of_overwriting_it(write):
    checkpoint_path = write("g.json.partial", "hours of work")
    learn_by_gain(*HEBREW_FILES, max_constraints=2, output=checkpoint_path.with_name("g.json"))
    assert checkpoint_path.with_name("g.json.partial.1").read_text() == "hours of work"
