"""Test import from and export to the UCLA Phonotactic Learner and maxent.jar."""

import numpy as np
import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats.charts import build_chart_table
from tests.support.factories import SMALL_CHART

UCLA_GRAMMAR = "*[+word_boundary][^+labial]\t(tier=default)\t1.5\n*[-word_boundary][+high]\t(tier=Vowel)\t2\n"
UCLA_PROJECTIONS = "Vowel +syllabic : high, word_boundary  Grams: 4\n"
MAXENT_GRAMMAR = (
    "projection\tconstraint\tweight\tobserved\texpected\tplog\tobjective\theldoutPlog\tregexp\n"
    "default\t[]\t0.5\t1,234\t1,200.5\t9,000.1\t9,000.1\tnull\t(<#|p)\n"
    "C\t[+wb][-wb,+labial][]\t2\t3\t3\t8,000\t8,000\tnull\t(<#)\n"
)
MAXENT_PROJECTIONS = "default\tany\tall\t3\nC\t-syllabic\twb,labial\t2\t3\n"
# "t a p i" violates each UCLA constraint once, so its harmony is -(1.5 + 2).
LABELED_WORDS = ["t a p i\t7", "a b\tx"]


@pytest.fixture
def import_grammar(write):
    def import_files(grammar_text, projections_text, **options):
        grammar_path = write("grammar.txt", grammar_text)
        projections_path = write("projections.txt", projections_text)
        return fstphon.import_(grammar_path, features=SMALL_CHART, projections=projections_path, **options)

    return import_files


@pytest.fixture
def learning_files(cli, write):
    """Write the files that the settings refer to, in the working directory that `cli` sets."""
    fstphon.save(build_chart_table(SMALL_CHART), "chart.txt")
    write("data.txt", "p a t i\t40\nb i\t30\n")
    write("tiers.txt", UCLA_PROJECTIONS)


def test_import_without_a_corpus_scores_harmony_but_not_probability(import_grammar, cli, write):
    fstphon.save(import_grammar(UCLA_GRAMMAR, UCLA_PROJECTIONS), "grammar.json")
    words_path = write("words.txt", "\n".join(LABELED_WORDS))

    first_row, _ = cli("score", "grammar.json", words_path).rows

    assert first_row["label"] == "7"
    assert first_row["harmony"] == "-3.5"
    assert first_row["log_prob"] == ""
    assert first_row["log_prob_given_length"] == ""
    assert first_row["length_seen"] == ""
    assert "--corpus" in cli("sample", "grammar.json").err


def test_import_with_a_corpus_keeps_the_weights_and_defines_probabilities(import_grammar):
    grammar = import_grammar(UCLA_GRAMMAR, UCLA_PROJECTIONS, corpus=["p a", "t i"])

    assert grammar.weights.tolist() == [1.5, 2]
    # Only "t i" starts with a segment that is not labial.
    assert grammar.entries[0].observed == 1
    one_segment_scores = fstphon.score(grammar, list(SMALL_CHART.segments))
    assert np.exp(one_segment_scores["log_prob_given_length"]).sum() == pytest.approx(1)


def test_maxent_empty_brackets_match_word_boundaries(import_grammar):
    grammar = import_grammar(MAXENT_GRAMMAR, MAXENT_PROJECTIONS)

    scores = fstphon.score(grammar, LABELED_WORDS, violations=True)

    # The words have 4 and 2 segments, and two boundaries each.
    assert scores["*."].tolist() == [6, 4]
    # On the consonant tier, "a b" is # b #.
    assert scores["*#[+labial]. on [-syllabic]"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("learner", "grammar_text", "projections_text"),
    [("ucla", UCLA_GRAMMAR, UCLA_PROJECTIONS), ("maxent", MAXENT_GRAMMAR, MAXENT_PROJECTIONS)],
    ids=["ucla", "maxent"],
)
def test_export_and_import_round_trip(import_grammar, learner, grammar_text, projections_text):
    expected = import_grammar(grammar_text, projections_text)

    exported_grammar = fstphon.export(expected, learner)
    exported_projections = fstphon.export(expected, f"{learner}-projections")
    actual = import_grammar(exported_grammar, exported_projections)

    assert actual == expected
    assert actual.constraints[1].tier.features == expected.constraints[1].tier.features


def test_ucla_scores_have_header_rows_for_tiers_and_weights(import_grammar):
    grammar = import_grammar(UCLA_GRAMMAR, UCLA_PROJECTIONS)

    lines = fstphon.export(grammar, "ucla-scores", words=LABELED_WORDS).splitlines()

    assert lines[1] == "word\tscore\tdefault\tVowel\tannotation"
    assert lines[2] == "word\tscore\t1.5\t2\tannotation"
    assert lines[3] == "t a p i \t3.5\t1\t1\t7"


def test_maxent_scores_list_the_violated_constraints(import_grammar):
    grammar = import_grammar(MAXENT_GRAMMAR, MAXENT_PROJECTIONS)

    header, _, last_row = fstphon.export(grammar, "maxent-scores", words=LABELED_WORDS).splitlines()

    assert header == "x\thx\tlogProbx\t[]\t[+wb][+labial][]\tviolated_constraints"
    # The harmony is -(4 * 0.5 + 1 * 2).
    assert last_row == "a b\t-4\tnull\t4\t1\t[], [+wb][+labial][], "


@pytest.mark.parametrize(
    ("learner", "constraint"),
    [
        ("ucla", "*[]_iα_i"),
        ("maxent", "*{p}"),
        ("ucla", "*.[]"),
        ("maxent", "*[^+voice]"),
        ("ucla", "*OCP-Place(labial)"),
    ],
)
def test_export_rejects_a_constraint_that_the_learner_cannot_express(learner, constraint):
    grammar = fstphon.import_([(constraint, 1)], features=SMALL_CHART)

    with pytest.raises(FstphonError, match="cannot express"):
        fstphon.export(grammar, learner)


def test_undefined_tier_error_mentions_projections(write):
    with pytest.raises(FstphonError, match=r"line 2: .*'Vowel'.*projections"):
        fstphon.import_(write("grammar.txt", UCLA_GRAMMAR), features=SMALL_CHART)


@pytest.mark.usefixtures("learning_files")
def test_ucla_settings_file_is_equivalent_to_options(cli, write):
    lines = [
        "; a comment",
        "Task 0",
        "FeatureFile C:\\old\\chart.txt",
        "LearningFile data.txt",
        "ProjectionsFile tiers.txt",
        "MaxConstraints 3",
        "Sigma2 ",
        "MaxOE 0.35",
        "MaxPath 8",
        "AllowComplements true",
    ]
    write("PLsettings.ini", "\n".join(lines) + "\n")

    result = cli("learn", "--settings", "PLsettings.ini", "-o", "grammar.json")

    assert "not applied: MaxPath 8." in result.err
    expected = fstphon.learn(
        "data.txt",
        "chart.txt",
        method="hw",
        max_constraints=3,
        min_gain=0,
        identity=False,
        complements=True,
        max_oe=0.35,
        projections="tiers.txt",
    )
    assert fstphon.load("grammar.json") == expected
    # An explicit argument overrides the file.
    assert fstphon.learn(settings="PLsettings.ini", max_constraints=100).settings["max_constraints"] == 100


@pytest.mark.usefixtures("learning_files")
def test_maxent_settings_file_is_equivalent_to_options(cli, write):
    lines = [
        "-corpus\tdata.txt\t# words",
        "-features\tchart.txt",
        "-select",
        "-l2\t0.05",
        "-minGain\t7",
        "-gamma\t0",
        "-maxObsVioln\t0",
    ]
    write("params.txt", "\n".join(lines) + "\n")

    result = cli("learn", "--settings", "params.txt", "-o", "grammar.json")

    assert "not applied: -gamma 0." in result.err
    # sigma2 is 1 / (2 * l2).
    expected = fstphon.learn(
        "data.txt", "chart.txt", method="gain", sigma2=10, min_gain=7, max_observed=0, identity=False
    )
    assert fstphon.load("grammar.json") == expected
