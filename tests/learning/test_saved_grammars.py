"""Tests that files saved by released versions still open, score and resume.

Never regenerate the files in tests/data: each was written by the release whose format it has.
"""

import csv
import json
import shutil
from itertools import product

import numpy as np
import pytest

import fstphon
from tests.support.factories import SMALL_CHART
from tests.support.paths import DATA_DIRECTORY

VERSION_3_DIRECTORY = DATA_DIRECTORY / "version_3"


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def assert_scores_match_file(grammar, scores_path):
    with scores_path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    actual = fstphon.score(grammar, [row["word"] for row in rows])["log_prob"]
    assert actual == pytest.approx([float(row["log_prob"]) for row in rows], abs=1e-10)


@pytest.mark.parametrize("background_kind", ["segments", "trigrams", "positions"])
def test_a_version_2_grammar_is_migrated_without_loss(background_kind, tmp_path):
    path = DATA_DIRECTORY / f"grammar_version_2_{background_kind}.json"
    grammar = fstphon.load(path)
    fstphon.save(grammar, tmp_path / "migrated.json")
    old_document = read_json(path)
    new_document = read_json(tmp_path / "migrated.json")

    assert fstphon.load(tmp_path / "migrated.json") == grammar
    for key in ("features", "segments", "built", "tiers", "lengths", "stopped"):
        assert new_document[key] == old_document[key]
    for key in ("constraints", "history", "found_tiers"):
        for new_record, old_record in zip(new_document[key], old_document[key], strict=True):
            assert new_record.items() >= old_record.items()

    # Version 3 moved `min_gain` from the training record to the settings.
    expected_settings = dict(old_document["settings"])
    min_gain = old_document["training"].pop("min_gain")
    if min_gain:
        expected_settings["min_gain"] = min_gain
    assert new_document["training"] == old_document["training"]
    assert new_document["settings"].items() >= expected_settings.items()

    (weight_table,) = grammar.background.weight_tables
    assert {"kind": grammar.background.kind, "variance": weight_table.variance} == old_document["background"]
    column_count = weight_table.weights.shape[1]
    for name in ("weights", "observed"):
        old_values = np.array([row.split() for row in old_document[f"background_{name}"]], float)
        assert np.array_equal(getattr(weight_table, name), old_values[:, :column_count])

    assert_scores_match_file(grammar, path.with_name(f"{path.stem}_scores.tsv"))


@pytest.mark.parametrize(
    ("text", "expected_violations"),
    [("*...", [5, 4]), ("*{p}...{t}", [1, 0]), ("*....#", [1, 1]), ("*{p}..", [1, 1])],
)
def test_each_dot_in_a_version_2_constraint_matches_one_position(text, expected_violations, write):
    """Version 3 gave `...` the meaning "anywhere after". In version 2, a dot was a segment or a boundary."""
    document = read_json(DATA_DIRECTORY / "grammar_version_2_segments.json")
    document["constraints"] = [document["constraints"][0] | {"constraint": text, "tier": "default"}]

    grammar = fstphon.load(write("grammar.json", json.dumps(document)))

    (constraint,) = grammar.constraints
    scores = fstphon.score(grammar, ["p a a a t", "p a a t"], violations=True)
    assert constraint.simple_sequence
    assert list(scores[constraint.text]) == expected_violations


def test_a_version_3_grammar_opens_without_loss(tmp_path):
    path = VERSION_3_DIRECTORY / "grammar.json"

    grammar = fstphon.load(path)

    fstphon.save(grammar, tmp_path / "copy.json")
    old_document = read_json(path)
    new_document = read_json(tmp_path / "copy.json")
    for key in ("constraints", "history"):
        old_document[key] = [record | {"type": None} for record in old_document[key]]
    no_examples = {"example_spellings": [], "violating_words": None, "excluded_example": None}
    old_document["constraints"] = [record | no_examples for record in old_document["constraints"]]
    old_document["corpus_profile"] = None
    old_document["settings"]["heavy_codas"] = True
    old_document["score_quantiles"] = None
    assert new_document == old_document | {"version": 4, "heavy_codas": True, "hyperparameters": {}}
    assert_scores_match_file(grammar, VERSION_3_DIRECTORY / "scores.tsv")


def test_a_default_run_that_version_3_interrupted_is_refused(tmp_path):
    path = shutil.copy(VERSION_3_DIRECTORY / "interrupted.json", tmp_path / "grammar.json")

    with pytest.raises(fstphon.FstphonError, match=r"the method simple has changed.*without resume"):
        fstphon.learn(VERSION_3_DIRECTORY / "words.txt", output=path, resume=True, quiet=True)

    assert read_json(path) == read_json(VERSION_3_DIRECTORY / "interrupted.json")


@pytest.mark.parametrize("method", ["gain", "oe", "hw"])
def test_a_version_3_run_of_a_published_method_resumes_to_the_same_grammar(method, tmp_path):
    """Resuming checks the saved digest of the corpus and chart, so this also fixes how that is computed."""
    words_path = VERSION_3_DIRECTORY / "words.txt"
    path = tmp_path / "grammar.json"
    options = {"method": method, "max_length": 2, "quiet": True}
    fstphon.learn(words_path, max_constraints=2, output=path, **options)
    document = read_json(path)
    del document["hyperparameters"], document["heavy_codas"]
    document["version"] = 3
    document["training"] = read_json(VERSION_3_DIRECTORY / "interrupted.json")["training"]
    path.write_text(json.dumps(document))

    actual = fstphon.learn(words_path, max_constraints=3, output=path, resume=True, **options)

    assert len(actual.history) == 3
    assert actual == fstphon.learn(words_path, max_constraints=3, **options)


def test_log_z_is_recomputed_if_a_saved_weight_was_edited(tmp_path):
    path = tmp_path / "grammar.json"
    fstphon.fit(["p a", "t a", "t i"], SMALL_CHART, constraints=["*[+syllabic][]"], output=path)
    assert fstphon.load(path).log_z
    document = read_json(path)
    document["constraints"][0]["weight"] = 7
    path.write_text(json.dumps(document))

    all_words = [" ".join(word) for word in product(SMALL_CHART.segments, repeat=2)]
    probabilities = np.exp(fstphon.score(path, all_words)["log_prob_given_length"])

    assert probabilities.sum() == pytest.approx(1)
