"""Tests that docs/replications.md has the tables that its scripts print, and that its conclusions hold.

The columns and tables that need other people's data are checked only if the shared data directory exists.
"""

import math
import re
import subprocess
import sys

import pytest

import fstphon
from tests.support.manual import approx_printed, find_figures, read_page
from tests.support.paths import GRAMMARS_DIRECTORY, HEBREW_FILES, SHARED_DATA_DIRECTORY, needs_shared_data

pytestmark = pytest.mark.slow

PAGE = "docs/replications.md"
# These tables of the page describe the data, and have no results.
DESCRIPTIVE_TABLE_TITLES = ("", "language")
NUMBER_REGEX = re.compile(r"-?\d+\.\d+")
CONTRAST_TABLE_TITLE = "t for smm above ssm"
ARABIC_COLUMNS = ["shipped roots", pytest.param("second dictionary", marks=needs_shared_data)]


def parse_tables(text):
    """Return the cells of the Markdown tables in `text`, as tables[title][column heading][row label]."""
    tables = {}
    for table_text in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table_text.splitlines()
        )
        tables[header[0]] = {
            heading: {row[0]: row[index] for row in rows} for index, heading in enumerate(header[1:], 1)
        }
    return tables


def parse_numbers(cell):
    return [float(number) for number in NUMBER_REGEX.findall(cell)]


def run_script(name, *arguments, working_directory):
    command = [sys.executable, GRAMMARS_DIRECTORY / name, *arguments]
    return subprocess.check_output(command, cwd=working_directory, encoding="utf-8")


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("replications")


@pytest.fixture(scope="module")
def berent_output(working_directory):
    return run_script("replicate_berent.py", working_directory=working_directory)


@pytest.fixture(scope="module")
def berent_tables(berent_output):
    return parse_tables(berent_output)


@pytest.fixture(scope="module")
def wilson_tables(working_directory):
    arguments = []
    if SHARED_DATA_DIRECTORY.exists():
        arguments.append(SHARED_DATA_DIRECTORY / "arabic" / "roots_buckwalter.txt")
        for option, corpus_name in (("--shona", "shona_verbs"), ("--wargamay", "wargamay")):
            directory = SHARED_DATA_DIRECTORY / corpus_name
            words_path = working_directory / f"{corpus_name}.txt"
            parts = [(directory / name).read_bytes() for name in ("train.txt", "heldout.txt")]
            words_path.write_bytes(b"".join(parts))
            arguments += [option, words_path, directory / "features.tsv"]
    output = run_script("replicate_wilson_obdeyn.py", *arguments, working_directory=working_directory)
    return parse_tables(output)


def test_the_page_has_every_figure_that_the_scripts_print(berent_tables, wilson_tables):
    documented_tables = parse_tables(read_page(PAGE))
    for title, columns in (berent_tables | wilson_tables).items():
        for heading, cells in columns.items():
            assert documented_tables[title][heading] == cells, (title, heading)


@needs_shared_data
def test_the_scripts_print_every_result_table_of_the_page(berent_tables, wilson_tables):
    documented_tables = parse_tables(read_page(PAGE))
    for title in DESCRIPTIVE_TABLE_TITLES:
        del documented_tables[title]
    assert documented_tables == berent_tables | wilson_tables


# Berent, Wilson, Marcus & Bemis 2012


def parse_preference(cell):
    """Return the root type that a cell of t shows to be significantly better, or None if neither is."""
    if not cell.endswith(("*", "yes")):
        return None
    return "ssm" if cell.startswith("-") else "smm"


def prefers_smm(cell):
    return parse_preference(cell) == "smm"


def test_gain_with_identity_generalizes_as_speakers_do(berent_tables):
    cells = berent_tables[CONTRAST_TABLE_TITLE]["here"]
    for item_set in ("native", "non-native", "θ", "tʃ", "dʒ"):
        assert prefers_smm(cells[f"Gain with identity, {item_set}"]), item_set
    assert not prefers_smm(cells["Gain with identity, w"])


def test_the_page_lists_every_contrast_that_does_not_replicate(berent_tables):
    columns = berent_tables[CONTRAST_TABLE_TITLE]
    failed_labels = {
        label
        for label, published_cell in columns["paper"].items()
        if parse_preference(published_cell) != parse_preference(columns["here"][label])
    }
    assert failed_labels == {
        "HW, native",
        "O/E, non-native",
        "Gain, tʃ",
        "Gain, θ",
        "Gain, w",
        "O/E with identity, θ",
        "O/E with identity, tʃ",
    }


def test_gain_barely_generalizes_to_theta(berent_output):
    gain_output = berent_output.partition("\nGain:")[2]
    p_value = re.search(r"for θ: .*t\(40\).* p = (\S+)", gain_output)[1]
    [figure] = find_figures(PAGE, "though barely (p = {})")
    assert float(p_value) == approx_printed(figure)


@pytest.mark.usefixtures("berent_output")
def test_oe_with_identity_learns_only_narrow_identity_constraints(working_directory):
    grammar = fstphon.load(working_directory / "berent_2012" / "oe_with_identity.json")
    identity_texts = [constraint.text for constraint in grammar.constraints if "α_i" in constraint.text]
    assert identity_texts
    assert "*#[]_iα_i" not in identity_texts


def test_two_of_the_three_roots_with_initial_identity_begin_with_a_continuant():
    roots = [line.split() for line in HEBREW_FILES[0].read_text("utf-8").splitlines()]
    assert sorted(root[0] for root in roots if root[0] == root[1]) == ["d", "ʃ", "ʃ"]


def test_gain_penalizes_nonnative_phonemes_far_more_than_their_position(berent_tables):
    """Section 3.2.5 reports a ratio of over 6."""
    cells = berent_tables["mean difference"]["Gain, here"]
    assert float(cells["non-native, psm above smm"]) > 6 * float(cells["non-native, smm above ssm"]) > 0


def test_every_testable_constraint_of_tables_2_and_3_is_found(berent_tables):
    for cells in berent_tables["published constraint"].values():
        assert sum(map(int, cells.values())) == 30
        assert cells["is partly covered or missing"] == "0"


def test_the_documented_weights_include_the_five_highest_of_table_3(berent_tables):
    lines = (GRAMMARS_DIRECTORY / "berent_2012_table3.txt").read_text("utf-8").splitlines()
    labels = [f"`{line.split()[0]}`" for line in lines if line.startswith("*")]
    assert list(berent_tables["weight in Table 3"]["here"]) == [*labels[:5], "`*#[]_iα_i`"]


def test_only_the_model_without_identity_depends_on_the_grammar_size(berent_tables):
    columns = berent_tables["t by grammar size"].values()
    assert [prefers_smm(cells["Gain, non-native"]) for cells in columns] == [False, False, True]
    for cells in columns:
        assert all(prefers_smm(cell) for label, cell in cells.items() if "with identity" in label)


def test_a_large_grammar_penalizes_nonfinal_nonnative_phonemes():
    grammar = fstphon.learn(
        *HEBREW_FILES, method="gain", identity=False, max_constraints=200, min_gain=0, quiet=True
    )
    label = "*[-continuant,-anterior][]"
    assert label in [step.constraint.label for step in grammar.history[100:]]
    assert list(fstphon.score(grammar, ["tʃ tʃ m", "m tʃ tʃ"], violations=True)[label]) == [2, 1]


def test_the_preference_extends_to_phonemes_that_are_added_after_learning(berent_tables):
    for cells in berent_tables["t for a phoneme added later"].values():
        assert all(map(prefers_smm, cells.values()))
        assert min(cells, key=lambda phoneme: parse_numbers(cells[phoneme])) == "w"


@pytest.mark.usefixtures("berent_output")
def test_the_script_writes_six_figures_and_unattested_items(working_directory):
    output_directory = working_directory / "berent_2012"
    assert len(list(output_directory.glob("*.png"))) == 6
    _, *item_lines = (output_directory / "items.tsv").read_text("utf-8").splitlines()
    roots = [line.split("\t")[0] for line in item_lines]
    assert len(roots) == 3 * (24 + 24)
    assert set(roots).isdisjoint(HEBREW_FILES[0].read_text("utf-8").splitlines())


# Wilson & Obdeyn 2009


def test_weights_recover_the_uniform_restriction_that_oe_distorts(wilson_tables):
    columns = wilson_tables["pair"]
    # These are the diagonals of tables (d) and (e) in section 3.1.
    assert list(columns["count"].values()) == ["345", "776", "86"]
    assert list(columns["O/E, here"].values()) == ["0.58", "0.72", "0.48"]
    weights = [float(cell) for cell in columns["weight"].values()]
    assert weights == pytest.approx([math.log(2)] * 3, abs=0.01)


def test_evidence_favors_the_true_theory_of_the_artificial_language(wilson_tables):
    columns = wilson_tables["theory of identical pairs"]
    true_log_likelihood, false_log_likelihood = map(float, columns["log likelihood"].values())
    true_evidence, false_evidence = map(float, columns["evidence"].values())
    assert true_log_likelihood == pytest.approx(false_log_likelihood, abs=0.01)
    assert true_evidence > false_evidence


@pytest.mark.parametrize("heading", ARABIC_COLUMNS)
def test_arabic_ranks_the_theories_as_documented(wilson_tables, heading):
    cells = wilson_tables["evidence: margins fitted, fixed"][heading]
    for margin_index, margins in enumerate(("fitted", "fixed")):
        weighted_features, cp_maxent, fpb_similarity, fpb_logistic, contrast, ungated = (
            parse_numbers(cell)[margin_index] for cell in cells.values()
        )
        assert contrast > weighted_features > cp_maxent > max(fpb_similarity, fpb_logistic)
        assert (ungated > weighted_features) == (margins == "fitted")


@pytest.mark.parametrize("heading", ARABIC_COLUMNS)
def test_arabic_has_the_published_pattern_of_weights(wilson_tables, heading):
    cells = wilson_tables["Arabic"][heading]
    labial, coronal, dorsal, pharyngeal = parse_numbers(cells["place weights"])
    sonorant, stricture, voice = parse_numbers(cells["subsidiary weights"])
    assert labial > max(dorsal, pharyngeal)
    assert coronal == 0
    assert sonorant > stricture > voice


@pytest.mark.parametrize("heading", ARABIC_COLUMNS)
def test_only_a_pharyngeal_q_reverses_the_arabic_result(wilson_tables, heading):
    for label, cell in wilson_tables["lead over CP MaxEnt: margins fitted, fixed"][heading].items():
        is_reversed = label == "q is also pharyngeal"
        assert [lead < 0 for lead in parse_numbers(cell)] == [is_reversed] * 2, label


@needs_shared_data
@pytest.mark.parametrize("language", ["Shona", "Wargamay"])
def test_weighted_features_leads_but_the_rank_of_coronal_depends_on_the_margins(wilson_tables, language):
    cells = wilson_tables[language]["here"]
    assert float(cells["lead over CP MaxEnt"]) > 0
    assert (float(cells["lead over FPB Similarity"]) < 0) == (language == "Wargamay")

    labial, coronal, dorsal = parse_numbers(cells["place weights"])
    assert 0 < coronal < min(labial, dorsal)
    labial, coronal, dorsal = parse_numbers(cells["place weights, margins fitted"])
    assert coronal > max(labial, dorsal)
