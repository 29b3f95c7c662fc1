"""Tests of drawing on a user's matplotlib `Axes` with the parameter `plot`."""

from functools import partial
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import fstphon
from fstphon.core.errors import FstphonError
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # A missing glyph or failed layout warns.

GRAMMAR_PATH = GRAMMARS_DIRECTORY / "made_up_harmony.json"
TRAINING_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "words.txt"
NONCE_PATH = CORPORA_DIRECTORY / "made_up_harmony" / "nonce.tsv"
HEBREW_PATHS = [CORPORA_DIRECTORY / "hebrew" / name for name in ("roots.txt", "features.tsv")]

evaluate_nonce_words = partial(fstphon.evaluate, GRAMMAR_PATH, words=NONCE_PATH)
COMMANDS = {
    "pairs": partial(fstphon.pairs, *HEBREW_PATHS),
    "predicted_pairs": partial(fstphon.pairs, TRAINING_PATH, grammar=GRAMMAR_PATH),
    "ocp": partial(fstphon.ocp, *HEBREW_PATHS, theory="weighted-features"),
    "likelihood": evaluate_nonce_words,
    "ratings": partial(evaluate_nonce_words, rating="rating"),
    "baselines": partial(evaluate_nonce_words, rating="rating", group="kind", baselines=TRAINING_PATH),
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["none", "tight", "constrained"])
@pytest.mark.parametrize("command_name", COMMANDS)
def test_plot_stays_within_the_given_axes(command_name, layout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figure = Figure((9, 10), layout=layout)
    *other_axes, host = figure.subplots(2, 2).ravel()
    original_rc_params = dict(matplotlib.rcParams.copy())

    COMMANDS[command_name](plot=host)
    figure.draw_without_rendering()

    assert figure.axes == [*other_axes, host]
    assert not any(axes.has_data() for axes in other_axes)
    assert figure.get_size_inches().tolist() == [9, 10]
    assert dict(matplotlib.rcParams.copy()) == original_rc_params
    assert not list(tmp_path.iterdir())

    panels = [host] if host.axison else host.child_axes
    assert panels
    assert all(axes.has_data() for axes in panels)
    host_box = host.get_position(original=True).transformed(figure.transFigure).padded(1)
    panel_boxes = [axes.get_tightbbox() for axes in panels]
    for box in panel_boxes:
        assert host_box.count_contains(box.corners()) == 4
    assert not any(first.overlaps(second) for first, second in combinations(panel_boxes, 2))


def test_single_panel_is_drawn_on_the_given_axes():
    axes = Figure().subplots()
    items = COMMANDS["ratings"](plot=axes)["items"]
    expected_points = np.column_stack([items["score"], items["rating"]])
    assert axes.collections[0].get_offsets().tolist() == expected_points.tolist()


def test_ipa_labels_render_if_the_configured_font_lacks_them():
    with matplotlib.rc_context({"font.family": "cmtt10"}):
        axes = Figure().subfigures(1, 2)[1].subplots()
        COMMANDS["pairs"](plot=axes)
        axes.figure.figure.draw_without_rendering()
    assert "ʃ" in [label.get_text() for label in axes.get_xticklabels()]


@pytest.mark.parametrize("plot", [True, Figure(), Figure().subplots(1, 2)])
@pytest.mark.parametrize(
    "command", [fstphon.pairs, fstphon.ocp, partial(fstphon.evaluate, words="missing.tsv")]
)
def test_wrong_plot_type_is_rejected_before_inputs_are_read(command, plot):
    with pytest.raises(FstphonError, match="plot must be a path or one matplotlib Axes"):
        command("missing.txt", plot=plot)
