"""End-to-end tests of bans and tendencies: which are learned, their types, and the verdicts on words."""

import re

import numpy as np
import pytest

import fstphon
from fstphon.formats.charts import read_chart
from tests.support.paths import CASES_DIRECTORY, GRAMMARS_DIRECTORY, HARMONY_FILES, HEBREW_FILES

CHART = read_chart(HARMONY_FILES[1])
LEARNING_CASES_DIRECTORY = CASES_DIRECTORY / "learning"
CONSONANTS = list("ptkbdsmnl")
VOWELS = list("aeiou")


def learn_grammar(*arguments, threads=1, **options):
    return fstphon.learn(*arguments, threads=threads, quiet=True, **options)


def generate_words(slots, word_count, seed=0):
    """Return distinct words, each made of one random item from each of `slots`. An item may be empty."""
    rng = np.random.default_rng(seed)
    words = {}  # used as an ordered set
    while len(words) < word_count:
        words[" ".join(filter(None, map(rng.choice, slots)))] = None
    return list(words)


def generate_final_devoicing_words():
    """Return 2,000 words CVCVC that do not end in b or d, and 10 loanwords that do."""
    stem_slots = [CONSONANTS, VOWELS, CONSONANTS, VOWELS]
    native_words = generate_words([*stem_slots, list("ptksmnl")], 2000)
    return native_words, generate_words([*stem_slots, list("bd")], 10, seed=1)


def get_types(grammar):
    return {entry.constraint.label: entry.type for entry in grammar.entries}


def get_verdicts(grammar, words):
    return fstphon.score(grammar, words)["well_formed"].tolist()


def list_matching_types(grammar, expected_violations):
    """Return the type of each constraint that has `expected_violations`, a count for each word."""
    scores = fstphon.score(grammar, list(expected_violations), violations=True)
    return [
        entry.type
        for entry in grammar.entries
        if scores[entry.constraint.label].tolist() == list(expected_violations.values())
    ]


# Types


@pytest.mark.parametrize(
    "files",
    [
        HARMONY_FILES,
        HEBREW_FILES,
        pytest.param((LEARNING_CASES_DIRECTORY / "83_segments.txt",), marks=pytest.mark.slow),
    ],
    ids=["harmony", "hebrew", "rare segments"],
)
def test_fit_gives_a_learned_list_the_same_types_as_learn(files):
    learned = learn_grammar(*files)
    untyped_list = {
        "constraint": [constraint.text for constraint in learned.constraints],
        "tier": [constraint.tier.text for constraint in learned.constraints],
    }
    syllables = learned.training.settings.syllables

    fitted = fstphon.fit(*files, constraints=untyped_list, background="segments", syllables=syllables)

    assert "ban" in get_types(learned).values()
    assert get_types(fitted) == get_types(learned)
    assert get_types(learned).items() <= {(step.constraint.label, step.type) for step in learned.history}


def test_handwritten_list_gets_types_and_verdicts():
    native_words, loanwords = generate_final_devoicing_words()
    expected_types = {"*[-sonorant,+voice]#": "ban", "*[+labial]#": "tendency"}

    grammar = fstphon.fit(native_words + loanwords, CHART, constraints={"constraint": list(expected_types)})

    assert get_types(grammar) == expected_types
    scores = fstphon.score(grammar, ["t a k i t", "t a k i p", "t a k i b"])
    assert scores["well_formed"].tolist() == [True, True, False]
    assert scores["violated_bans"].tolist() == ["", "", "*[-sonorant,+voice]#"]


@pytest.mark.parametrize("command", ["fit", "learn"])
def test_stated_types_override_the_rule(command):
    native_words, _ = generate_final_devoicing_words()
    constraint_list = {
        "constraint": ["*[-sonorant,+voice]#", "*[+nasal]#", "*#[+syllabic]"],
        "type": ["tendency", "ban", ""],
    }

    if command == "fit":
        grammar = fstphon.fit(native_words, CHART, constraints=constraint_list)
    else:
        grammar = learn_grammar(native_words, CHART, start=constraint_list)

    assert [entry.type for entry in grammar.entries[:3]] == ["tendency", "ban", "ban"]
    assert get_verdicts(grammar, ["t a k i t", "t a k i m"]) == [True, False]


def test_word_boundary_within_morphemes_does_not_match_a_morpheme_boundary():
    words = generate_words([list("ptkbds"), VOWELS, CONSONANTS, VOWELS, ["+ m a", "+ n i"]], 1000)
    loanwords = ["m a k i", "m o t u", "m e s a", "n u p o", "n i b e", "n a d u"]
    constraint_list = {"constraint": ["*#[+nasal] within morphemes"]}

    grammar = fstphon.fit(words + loanwords, CHART, constraints=constraint_list, morphemes=True)

    assert [(entry.observed, entry.type) for entry in grammar.entries] == [(len(loanwords), "ban")]


# What is learned


def test_ban_survives_half_a_percent_of_loanwords():
    native_words, loanwords = generate_final_devoicing_words()

    grammar = learn_grammar(native_words + loanwords, CHART)

    assert all(get_verdicts(grammar, native_words))
    assert not any(get_verdicts(grammar, loanwords))
    expected_violations = {"t a k i b": 1, "t a k i d": 1, "t a k i p": 0, "t a k i m": 0, "b a d i t": 0}
    assert list_matching_types(grammar, expected_violations) == ["ban"]


@pytest.mark.parametrize(("attested_count", "expected_type"), [(3, "ban"), (36, "tendency")])
def test_no_ban_covers_a_well_attested_sequence(attested_count, expected_type):
    """The only final cluster with l is l p, as in "help". It is in under 1% of the words either way."""
    stem_slots = [CONSONANTS, VOWELS, CONSONANTS, VOWELS]
    words = generate_words([*stem_slots, [*CONSONANTS, "n t", "m p", "s t", "s k"]], 4000)
    attested_words = generate_words([*stem_slots, ["l p"]], attested_count, seed=1)
    broad_list = {"constraint": ["*[+lateral][-syllabic]"]}

    fitted = fstphon.fit(words + attested_words, CHART, constraints=broad_list, background="segments")
    learned = learn_grammar(words + attested_words, CHART)

    (entry,) = fitted.entries
    assert entry.observed < min(0.01 * len(words), 0.1 * entry.expected_by_chance)
    assert entry.type == expected_type
    assert get_verdicts(learned, attested_words) == [expected_type == "tendency"] * attested_count
    assert get_verdicts(learned, ["t a k i l b", "t a k i l n"]) == [False, False]


@pytest.mark.parametrize(("attested_count", "expected_type"), [(20, "ban"), (28, "tendency")])
def test_a_case_must_exceed_the_limit_of_a_ban_significantly(attested_count, expected_type):
    """A tenth of the adjusted E of final b is about 18, so a count of 20 is within sampling error of it."""
    stem_slots = [CONSONANTS, VOWELS, CONSONANTS, VOWELS]
    words = generate_words([*stem_slots, list("ptksl")], 3000)
    words += generate_words([*stem_slots, ["b"]], attested_count, seed=1)
    constraints = {"constraint": ["*{b d m n}#"]}

    (entry,) = fstphon.fit(words, CHART, constraints=constraints, background="segments").entries

    assert entry.observed < min(0.01 * len(words), 0.1 * entry.expected_by_chance)
    assert entry.type == expected_type


def test_geminates_are_not_mistaken_for_agreement():
    """Most clusters are geminates. In the others, the two consonants are different but independent."""
    clusters = [f"{first} {second}" for first in CONSONANTS for second in CONSONANTS if first != second]
    geminates = [f"{consonant} {consonant}" for consonant in CONSONANTS] * 12
    words = generate_words([CONSONANTS, VOWELS, clusters + geminates, VOWELS, CONSONANTS, VOWELS], 4000)

    # Without identity, only agreement could express the preference for geminates.
    grammar = learn_grammar(words, CHART, identity=False, feature_variables=True, residual=False)

    assert [constraint.label for constraint in grammar.constraints if "-α" in constraint.label] == []


def test_long_ban_is_learned_after_the_short_ones():
    """No word has a nasal on each side of a vowel, and none begins with l."""
    words = generate_words([CONSONANTS, VOWELS] * 4, 4000)
    words = [word for word in words if not re.search("[mn] . [mn]|^l", word)]

    grammar = learn_grammar(words, CHART, residual=False)

    assert get_verdicts(grammar, ["t a m i n a k o", "l a m i t a k o"]) == [False, False]
    assert get_verdicts(grammar, ["t a m i l a k o"]) == [True]
    *short_steps, long_step = grammar.history
    assert max(len(step.constraint.pattern) for step in short_steps) < len(long_step.constraint.pattern) == 3


def test_positional_frequency_gives_no_constraint():
    """Nasals are a third as frequent at the start of a word as elsewhere."""
    segments = list(CHART.segments)
    initial_segments = [*segments, *[segment for segment in segments if segment not in "mn"] * 2]
    words = generate_words([initial_segments, *[segments] * 4], 3000)

    grammar = learn_grammar(words, CHART)

    assert grammar.entries == ()
    nasal_first_log_prob, nasal_last_log_prob = fstphon.score(grammar, ["m a k i t", "t a k i m"])["log_prob"]
    assert nasal_first_log_prob < nasal_last_log_prob


@pytest.mark.slow
def test_noise_rarely_gives_a_constraint():
    slots = [CHART.segments] * 4 + [[*CHART.segments, *[""] * len(CHART)]] * 2
    word_counts = [40, 150, 500, 2000] * 5

    grammars = [
        learn_grammar(generate_words(slots, word_count, seed), CHART)
        for seed, word_count in enumerate(word_counts)
    ]

    # The familywise error rate is 1 in 20.
    assert sum(bool(grammar.entries) for grammar in grammars) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_forty_words_give_an_exceptionless_ban(seed):
    words = generate_words([list("bdg"), VOWELS, list("ptkbdg"), VOWELS], 40, seed)

    grammar = learn_grammar(words)

    assert get_types(grammar).get("*#[-voice]") == "ban", get_types(grammar)
    assert all(get_verdicts(grammar, words))


def list_english_verdicts():
    _, *lines = (LEARNING_CASES_DIRECTORY / "english_verdicts.tsv").read_text("utf-8").splitlines()
    known_failure = pytest.mark.xfail(strict=True, reason="names such as Vlad hide the ban on initial vl")
    for word, spelling, expected in (line.split("\t") for line in lines):
        yield pytest.param(
            word, expected == "True", id=spelling, marks=[known_failure] * (spelling == "vlick")
        )


@pytest.fixture(scope="module")
def english_grammar():
    return fstphon.load(GRAMMARS_DIRECTORY / "english_words.json")


@pytest.mark.parametrize(("word", "expected"), list(list_english_verdicts()))
def test_english_verdicts(english_grammar, word, expected):
    assert get_verdicts(english_grammar, [word]) == [expected]


def test_liquid_dissimilation_is_learned():
    grammar = learn_grammar(LEARNING_CASES_DIRECTORY / "liquids.txt")

    expected_violations = {"l a t a l a": 1, "r a t a r a": 1, "l a t a r a": 0, "l a r a l a": 0}
    assert list_matching_types(grammar, expected_violations) == ["ban"], get_types(grammar)


def test_lymans_law_with_exceptions_is_a_tendency():
    grammar = learn_grammar(LEARNING_CASES_DIRECTORY / "lymans_law.txt")

    expected_violations = {"b a t a g a": 1, "z a m a d a": 1, "b a t a k a": 0, "b a m a n a": 0}
    assert list_matching_types(grammar, expected_violations) == ["tendency"], get_types(grammar)
    assert all(get_verdicts(grammar, list(expected_violations)))


def test_clusters_are_ill_formed_in_a_cv_language():
    corpus_path = LEARNING_CASES_DIRECTORY / "cv.txt"

    grammar = learn_grammar(corpus_path)

    assert all(get_verdicts(grammar, corpus_path))
    assert get_verdicts(grammar, LEARNING_CASES_DIRECTORY / "clusters.txt") == [False, False]


# Repeatability


@pytest.mark.parametrize(
    ("files", "max_constraints"), [(HARMONY_FILES, 2), (HEBREW_FILES, 3), (HEBREW_FILES, 8)]
)
def test_resuming_with_a_larger_limit_gives_the_same_grammar(files, max_constraints, tmp_path):
    path = tmp_path / "g.json"
    expected = learn_grammar(*files, max_constraints=100)
    truncated = learn_grammar(*files, max_constraints=max_constraints, output=path)

    actual = learn_grammar(*files, max_constraints=100, output=path, resume=True)

    assert len(truncated.entries) == max_constraints < len(expected.entries)
    assert actual == expected


@pytest.mark.parametrize("files", [HARMONY_FILES, HEBREW_FILES], ids=["harmony", "hebrew"])
def test_thread_count_does_not_change_the_grammar(files):
    assert learn_grammar(*files, threads=3) == learn_grammar(*files, threads=1)
