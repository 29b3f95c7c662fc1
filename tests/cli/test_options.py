"""Lists, repeated options and inapplicable options are handled consistently across commands."""

import pytest

import fstphon
from tests.cli.processes import remove_heartbeat_lines
from tests.support.paths import ARABIC_FILES, HEBREW_FILES


@pytest.fixture
def grammar_path(tmp_path):
    path = tmp_path / "g.json"
    corpus_path, chart_path = HEBREW_FILES
    fstphon.import_([("*#[]_iα_i", "default", 2)], features=chart_path, corpus=corpus_path, output=path)
    return path


def test_match_columns_may_be_repeated_or_comma_separated(cli, grammar_path):
    def run_sample(*options):
        result = cli("sample", grammar_path, "-n", 3, "--pairs", 1, "--lexicon", HEBREW_FILES[0], *options)
        return result._replace(err=remove_heartbeat_lines(result.err))

    repeated_result = run_sample("--match", "neighbours", "--match", "bigram")
    assert len(repeated_result.rows) == 6
    assert repeated_result == run_sample("--match", "neighbours,bigram")
    assert repeated_result != run_sample("--match", "bigram")


def test_repeating_a_single_valued_option_warns_and_uses_the_last_value(cli, grammar_path):
    result = cli("sample", grammar_path, "-n", "5", "-n", "2")
    assert len(result.rows) == 2
    assert "-n takes one value" in result.err


@pytest.mark.parametrize("extra_segments", ["ʒ θ", "ʒ,θ", "ʒ, θ"])
def test_extra_segments_may_be_separated_by_commas_or_spaces(extra_segments):
    chart = fstphon.chart(["p a"], extra_segments=extra_segments).to_pandas()
    assert set(chart.iloc[:, 0]) == {"p", "a", "ʒ", "θ"}


def test_excluded_segments_may_be_separated_by_spaces():
    pairs = fstphon.ocp(*ARABIC_FILES, theory="fpb-similarity", exclude="w j")["pairs"]
    consonants = set(pairs["first"])
    assert len(consonants) == 28 - 2  # Arabic has 28 consonants.
    assert consonants.isdisjoint({"w", "j"})


@pytest.mark.parametrize("option", [("--constraint", "1"), ("--words", HEBREW_FILES[0]), ("--top", "1")])
def test_export_rejects_an_option_that_its_format_would_ignore(cli, grammar_path, option):
    result = cli("export", grammar_path, "--format", "list", *option)
    assert result.status == 2
    assert "only" in result.err
