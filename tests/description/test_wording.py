"""Tests of the wording and topics of descriptions. test_sentence_truth.py tests that they are true."""

import subprocess
import sys
from dataclasses import replace

import pytest

import fstphon
from fstphon.constraints.constraint import BAN, TENDENCY
from fstphon.constraints.notation import parse_constraint, parse_tier
from fstphon.description import topics
from fstphon.description.describer import ConstraintDescriber
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.mapping_grammar import promote_to_mapping_grammar
from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.ipa.chart_builder import build_ipa_chart
from fstphon.phonology.syllables import SyllableRule
from fstphon.wfst.symbol_table import SymbolTable
from tests.support.paths import GRAMMARS_DIRECTORY

IPA_SEGMENTS = "p b t d k ɡ f v s z ʃ h m n ŋ l r j w i y e ø æ u o ɑ"
ENGLISH_PATH = GRAMMARS_DIRECTORY / "english_words.json"


def build_chart(segments):
    return replace(build_ipa_chart(segments.split()), is_generated=True)


def describe_label(label, chart, constraint_type=BAN, observed=0, weight=1, **fields):
    text, _, tier = label.partition(" on ")
    constraint = parse_constraint(text, chart, parse_tier(tier, chart))
    entry = WeightedConstraint(constraint, weight, observed, type=constraint_type, **fields)
    rule = SyllableRule(()) if chart.vowel_mask else None
    grammar = Grammar(SymbolTable.from_chart(chart, rule, has_morphemes=True), (entry,))
    return ConstraintDescriber(promote_to_mapping_grammar(grammar)).describe_constraint(entry)


def name_segments(segments, chart):
    return ConstraintDescriber(Grammar(SymbolTable.from_chart(chart), ())).name_segments(segments.split())


@pytest.mark.parametrize(
    ("label", "topic", "sentence"),
    [
        (
            "*#[-sonorant,-continuant][+nasal]",
            "word-initial",
            "No word begins with a stop followed by a nasal.",
        ),
        ("*[-sonorant,+voice]#", "word-final", "No word ends in a voiced obstruent."),
        ("*[-syllabic,-consonantal]$", "codas", "No syllable ends in h, j or w."),
        ("*[+nasal,+onset][+approximant]", "onsets", "No onset has a nasal followed by a liquid or a glide."),
        ("*[+coda]", "word shape", "No syllable has a coda."),
        ("*[+onset][+onset]", "word shape", "No onset has more than one consonant."),
        ("*#[-heavy]# on [+syllabic]", "word shape", "No word consists of just one light syllable."),
        ("*## on [+syllabic]", "word shape", "Every word has a vowel."),
        ("*[-syllabic]_iα_i", "consonant sequences", "No consonant is doubled."),
        ("*[+syllabic][+syllabic]", "vowel sequences", "No word has two vowels in a row."),
        ("*{w}[+syllabic,+round]", "consonant-vowel", "No word has w followed by a rounded vowel."),
        ("*{t d z ʃ n l r}#", "word-final", "No word ends in a coronal other than s."),
        ("*[+strident][+strident] on [+strident]", "long-distance", "No word has more than one sibilant."),
        ("*{l}...{r}", "long-distance", "No word has l followed at any distance by r."),
        ("*{n}+{p}", "morphemes", "No word has n followed by a morpheme boundary and then p."),
        (
            "*OCP-Place(dorsal) on [+consonantal]",
            "long-distance",
            "No word has two different velars in a row, ignoring h, j, w and vowels.",
        ),
        ("*[+nasal,+strident]", "sequences", "No possible word is penalised by this constraint."),
    ],
)
def test_a_ban_reads_as_in_a_reference_grammar(label, topic, sentence):
    assert describe_label(label, build_chart(IPA_SEGMENTS)) == (sentence, topic)


@pytest.mark.parametrize(
    ("label", "sentence"),
    [
        ("*[-sonorant,αvoice][-sonorant,-αvoice]", "Adjacent obstruents tend to agree in voicing."),
        (
            "*[αback][-αback] on {y ø æ u o ɑ}",
            "The vowels of neighbouring syllables tend to agree in backness, ignoring i and e.",
        ),
        ("*[+nasal]#", "Words tend not to end in a nasal."),
        ("Max([+syllabic]) in first", "Outputs tend not to delete a vowel in the first morpheme."),
        ("Dep({e}) / [+nasal] _ #", "Outputs tend not to insert e after a nasal and before a word edge."),
        ("Ident(voice,[-sonorant])", "Outputs tend not to change the feature voice of an obstruent."),
        ("Ident(place,[+nasal])", "Outputs tend not to change the place of articulation of a nasal."),
        ("Uniformity", "Outputs tend not to merge two segments into one."),
    ],
)
def test_a_tendency_is_worded_as_one(label, sentence):
    assert describe_label(label, build_chart(IPA_SEGMENTS), TENDENCY, observed=50).sentence == sentence


def test_a_ban_with_exceptions_and_a_tendency_without_weight_are_qualified():
    chart = build_chart(IPA_SEGMENTS)

    assert describe_label("*#{ŋ}", chart, observed=2).sentence == "Almost no word begins with ŋ."
    weightless = describe_label("*#{t}", chart, TENDENCY, observed=900, weight=0)
    assert weightless.sentence == "This has no weight, but would mean that words tend not to begin with t."


def test_stress_digits_are_not_listed():
    chart = fstphon.load(ENGLISH_PATH).chart

    assert describe_label("*## on [+main]", chart) == ("Every word has a main stress.", "stress")
    assert name_segments("AA0 AA1 AA2 AO0 AO1 AO2", chart) == "AA or AO"
    assert name_segments("AA1 AA2 AO1 AO2", chart) == "stressed AA or AO"
    main_stressed = " ".join(segment for segment in chart.segments if segment[-1] == "1" and segment != "AA1")
    assert name_segments(main_stressed, chart) == "a vowel with main stress other than AA"
    lapse = describe_label("*[-stress][-stress] on [+syllabic]", chart)
    assert lapse == ("No word has two unstressed syllables in a row.", "stress")


def test_a_users_chart_may_mark_stress_with_digits_on_ipa_vowels():
    rows = {"t": "-0", "a0": "+-", "a1": "++", "i0": "+-", "i1": "++", "u0": "+-", "u1": "++"}
    chart = FeatureChart(tuple(rows), ("syllabic", "stress"), tuple(rows.values()))

    assert name_segments("u0 u1", chart) == "u"
    assert name_segments("a1 i1 u1", chart) == "a stressed vowel"


def test_a_restriction_on_tone_has_the_topic_tone():
    chart = build_chart("p n á à â í ì î ú ù û")

    assert describe_label("*{â î û}{n}", chart) == (
        "No word has a vowel with a falling tone followed by n.",
        "tone",
    )
    assert describe_label("*{í ì î}{n}", chart) == ("No word has i followed by n.", "consonant-vowel")


def test_a_class_is_named_by_its_members_and_not_by_the_features_of_the_chart():
    # Here nasal is specified only for sonorant consonants, and the feature called round is backness.
    rows = {"t": "-00", "m": "-+0", "n": "-+0", "l": "--0", "r": "--0", "i": "+0-", "e": "+0-", "a": "+0+"}
    chart = FeatureChart(tuple(rows), ("syllabic", "nasal", "round"), tuple(rows.values()))

    assert describe_label("*[-nasal]#", chart).sentence == "No word ends in a liquid."
    assert describe_label("*[αround][-αround] on [+syllabic]", chart).sentence.endswith("agree in backness.")


@pytest.mark.parametrize(
    ("features", "rows"),
    [
        (("f", "g"), {"p": "+-", "t": "+-", "k": "+-", "c": "+-", "s": "--", "a": "-+"}),
        (("syllabic", "g"), {"p": "--", "t": "--", "k": "--", "c": "--", "s": "-+", "y": "-+", "a": "+-"}),
        (("syllabic", "continuant"), {"p": "--", "t": "--", "k": "--", "c": "--", "q": "-+", "a": "++"}),
    ],
    ids=["no known feature", "y is a consonant", "q is a fricative"],
)
def test_members_are_listed_unless_the_chart_confirms_that_its_symbols_are_ipa(features, rows):
    chart = FeatureChart(tuple(rows), features, tuple(rows.values()))

    assert "stop" not in name_segments("p t k c" + " q" * ("q" in rows), chart)


def test_a_rare_segment_does_not_rename_a_class_but_weakens_a_ban_that_it_escapes():
    words = [f"{onset} a {coda}" for onset in "ptkmnls" for coda in "mnls"] * 200 + ["m a q"]
    corpus = [" ".join([*(["l", "a"] * (index % 2)), word]) for index, word in enumerate(words)]
    grammar = fstphon.fit(corpus, constraints=["*{p t k}#"], counts="tokens")
    (entry,) = grammar.entries

    assert (entry.type, entry.observed) == (BAN, 0)
    sentence = ConstraintDescriber(grammar).describe_constraint(entry).sentence
    assert sentence == "No word ends in a stop, rare sounds aside."


def test_a_rare_member_is_named_if_an_exception_has_it():
    words = [f"{onset} a {coda}" for onset in "ptkmnls" for coda in "mnls"] * 200 + ["m a x"]
    grammar = fstphon.fit(words, constraints=["*{p t k x}#"], counts="tokens")
    (entry,) = grammar.entries

    sentence = ConstraintDescriber(grammar).describe_constraint(entry).sentence

    assert sentence == "Almost no word ends in x or a stop."


def test_a_tendency_that_is_no_rarer_than_chance_is_qualified():
    chart = build_chart(IPA_SEGMENTS)

    assert describe_label("*#{t}", chart, TENDENCY, observed=90, expected_by_chance=30).sentence == (
        "Allowing for the other constraints, words tend not to begin with t; "
        "by itself, this holds no better than chance."
    )
    rare = describe_label("*#{t}", chart, TENDENCY, observed=30, expected_by_chance=90)
    assert rare.sentence == "Words tend not to begin with t."


def test_a_ban_on_doubling_does_not_seem_to_exclude_geminates():
    description = describe_label("*[-syllabic]_iα_i", build_chart("t tː k kː m a"))
    assert description.sentence == "No consonant is doubled, counting a long sound as one."


def test_adjacent_copies_in_a_longer_pattern_are_not_long_distance():
    description = describe_label("*[-syllabic][-syllabic]_iα_i", build_chart(IPA_SEGMENTS))
    assert description.topic == topics.CONSONANT_SEQUENCES


def test_describing_a_grammar_imports_no_slow_library():
    script = (
        "import sys, fstphon\n"
        "from fstphon.description.describer import ConstraintDescriber\n"
        "grammar = fstphon.load(sys.argv[1])\n"
        "list(map(ConstraintDescriber(grammar).describe_constraint, grammar.entries))\n"
        "print(sorted({'numba', 'scipy', 'pandas'} & sys.modules.keys()))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, ENGLISH_PATH], capture_output=True, check=True, text=True
    )

    assert result.stdout.strip() == "[]"
