"""Tests of the titles and labels in the plots of `evaluate`."""

import pytest

import fstphon
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY

GRAMMAR_PATH = GRAMMARS_DIRECTORY / "made_up_harmony.json"
TRAINING_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "words.txt"
NONCE_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "nonce.tsv"


def has_label(svg, label):
    """Return whether `label` is one of the texts, each of which matplotlib records in an SVG comment."""
    return f"<!-- {label} -->" in svg


@pytest.mark.parametrize(
    ("options", "expected_texts"),
    [
        ([], ["Fit to 80 test words", "trigram"]),
        (["--rating", "rating"], ["Mean responses to 80 items", "Correlations"]),
        (["--group", "kind"], ["Mean scores of groups", "disharmonic"]),
    ],
)
def test_plot_has_the_titles_of_the_requested_analysis(cli, tmp_path, options, expected_texts):
    inputs = [GRAMMAR_PATH, "--words", NONCE_PATH, "--baselines", TRAINING_PATH]
    assert cli("evaluate", *inputs, *options, "--plot", "plot.svg").status == 0

    svg = (tmp_path / "plot.svg").read_text("utf-8")
    for text in expected_texts:
        assert text in svg
    assert has_label(svg, "made_up_harmony")
    assert ".json" not in svg


def test_grammars_with_the_same_file_name_get_distinct_labels(tmp_path):
    label_by_name = {"old/g.json": "g (old)", "new/g.json": "g (new)", "new/v1.5.json": "v1.5"}
    paths = [tmp_path / name for name in label_by_name]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(GRAMMAR_PATH.read_bytes())
    fstphon.evaluate(*paths, words=NONCE_PATH, plot=tmp_path / "plot.svg")

    svg = (tmp_path / "plot.svg").read_text("utf-8")
    for label in label_by_name.values():
        assert has_label(svg, label)
