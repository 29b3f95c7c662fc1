"""Tests of the sentences with which a comparison opens."""

import pytest

import fstphon
from tests.support.paths import HARMONY_FILES, HEBREW_FILES

IDENTITY_BAN = "*#[]_iα_i"


def get_training_line(*grammars, **options):
    return fstphon.compare(*grammars, **options).summary_lines[1]


def test_a_comparison_opens_with_a_shared_constraint_in_english():
    first = fstphon.fit(*HEBREW_FILES, constraints=["*#{v}", IDENTITY_BAN])
    second = fstphon.fit(*HEBREW_FILES, constraints=["*#[-sonorant,+continuant,+labial]"])
    tables = fstphon.compare(first, second)

    expected = "grammar 1 (a) and grammar 2 (b) share 1 constraint exactly: “No word begins with v.”"
    assert tables.summary_lines[0] == expected
    assert tables.primary_table_names[0] == "shared"
    (row,) = tables["shared"]
    assert row["description_a"] == row["description_b"] == "No word begins with v."
    assert tables["only_a"]["description"].tolist() == [
        "Almost no word begins with two identical consonants."
    ]


def test_the_summary_quotes_no_constraint_without_weight():
    # These begin with t more often than chance predicts, so the weight is 0.
    words = ["t a", "t i", "t a t", "t i k", "t a k", "k a"]
    first = fstphon.fit(words, constraints=["*#{t}"])
    second = fstphon.fit(words, constraints=["*#{t}", "*#{t}{a}"])
    assert not first.weights.any()

    lines = fstphon.compare(first, second).summary_lines

    assert lines[0].endswith("share 1 constraint exactly, with no weight.")
    assert "would mean" not in " ".join(lines)


def test_grammars_with_no_equivalents_open_with_what_both_cover():
    tables = fstphon.compare(["*{p}#"], ["*[+labial]#"], features=HEBREW_FILES[1], lengths=3)

    assert tables.summary_lines[0].endswith("but both have in effect “Words tend not to end in p.”")
    assert tables["only_a"]["counterpart_description"].tolist() == ["Words tend not to end in a labial."]
    assert tables.summary_lines[1] == "Both were given without a corpus."


def test_a_differing_option_is_named_for_each_grammar():
    default = fstphon.fit(*HEBREW_FILES, constraints=[IDENTITY_BAN])
    other = fstphon.fit(*HEBREW_FILES, constraints=[IDENTITY_BAN], sigma2=5)

    assert get_training_line(default, other) == (
        "Both were fitted to the same 1,204 words. "
        "Their settings differ: grammar 1 has sigma2=1.0; grammar 2 has sigma2=5.0."
    )
    assert get_training_line(default, default).endswith("They were fitted with the same settings.")


@pytest.mark.slow
def test_the_defaults_of_a_method_are_not_listed_as_differences():
    simple = fstphon.learn(*HEBREW_FILES, max_constraints=2, residual=False)
    gain = fstphon.learn(*HEBREW_FILES, max_constraints=2, method="gain", background="bigrams")

    assert get_training_line(simple, gain).endswith(
        "grammar 1 has method='simple', background='segments'; "
        "grammar 2 has method='gain', background='bigrams'."
    )


def test_different_corpora_are_reported_with_their_sizes():
    hebrew = fstphon.fit(*HEBREW_FILES, constraints=[IDENTITY_BAN])
    small = fstphon.fit(["p a", "t a", "k i"], HARMONY_FILES[1], constraints=[IDENTITY_BAN])

    assert get_training_line(hebrew, small).startswith(
        "Their word lists or charts differ: "
        "grammar 1 was fitted to 1,204 words; grammar 2 was fitted to 3 words."
    )


def test_latex_keeps_the_notation(tmp_path):
    tables = fstphon.compare(["*[+labial]#"], ["*[+dorsal]#"], features=HEBREW_FILES[1], lengths=3)
    fstphon.save(tables["only_a"], tmp_path / "table.tex")

    text = (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert "labial]" in text
    assert "Words tend" not in text


def test_the_summary_of_three_grammars_quotes_what_all_of_them_share():
    words = ["t a", "t i", "t a t", "t i k", "t a k", "k a"]
    grammars = [fstphon.fit(words, constraints=["*#{a}", other]) for other in ("*{t}#", "*{k}{i}", "*{i}{t}")]

    opening = fstphon.compare(*grammars).summary_lines[0]

    assert f"all 3 grammars share 1: “{grammars[0].show()['description'][0]}”" in opening
