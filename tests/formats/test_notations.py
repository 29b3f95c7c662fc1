"""Test the notations of speech corpora, dictionaries and field notes, and the advice in their errors."""

import openpyxl
import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats.read_options import CorpusReadOptions
from fstphon.formats.sheet import read_sheet
from fstphon.formats.words import read_corpus, read_words
from tests.formats.helpers import fit_dummy_grammar, make_dummy_chart
from tests.support.paths import CASES_DIRECTORY


def read_segments(source, features=None, **options):
    word_list, chart = read_corpus(source, features, CorpusReadOptions(**options))
    return word_list.to_corpus(chart).format_words()


def write_workbook(path, rows):
    """Save `rows` as a spreadsheet does when they are typed: a leading apostrophe becomes a style."""
    workbook = openpyxl.Workbook()
    for row_number, row in enumerate(rows, 1):
        for column_number, text in enumerate(row, 1):
            cell = workbook.active.cell(row_number, column_number, text.removeprefix("'"))
            cell.quotePrefix = text.startswith("'")
    workbook.save(path)
    return path


def test_timit_closures_and_silences_are_read_alike_in_training_and_scoring():
    path = CASES_DIRECTORY / "timit.txt"
    expected = ["ð ə k æ t", "b ɪ ɡ", "s m ɔ l"]
    assert read_segments(path, alphabet="arpabet") == expected

    chart = fit_dummy_grammar(path, alphabet="arpabet").chart
    assert read_words(path, chart).to_corpus(chart).format_words() == expected


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("tcl ch ih dcl jh", ["tʃ ɪ dʒ"]),
        ("ey tcl th", ["eɪ t θ"]),
        ("AE KCL TCL T", ["æ k t"]),
        ("pau h# s ax-h pau h#", ["s ə"]),
        ("{B_TRANS} k aen tq SIL", ["k æ̃ ʔ"]),
        ("K_B AE1_I T_E sp", ["k ˈæ t"]),
        ("h# pau", []),
        ("k ae VOCNOISE", []),
    ],
)
def test_speech_corpus_labels_are_not_segments(word, expected):
    assert read_segments({"word": ["m iy", word]}, alphabet="arpabet") == ["m i", *expected]


def test_closures_are_merged_without_an_alphabet_unless_the_chart_has_them():
    words = ["H# KCL K AE TCL T", "S IY"]
    assert read_segments(words) == ["K AE T", "S IY"]
    assert read_segments(["KCL K AE"], make_dummy_chart(["KCL", "K", "AE"])) == ["KCL K AE"]


def test_silence_label_is_a_segment_in_ipa():
    assert read_segments(["sp a t", "t a"]) == ["sp a t", "t a"]


def test_british_arpabet_vowels_are_read():
    path = CASES_DIRECTORY / "british_arpabet.txt"
    words = read_segments(path, alphabet="arpabet")
    assert [words[i] for i in (3, 4, 5, 7)] == ["s n ɒ b", "p l ɪə", "f l ɛə", "s m ʊə"]
    assert read_segments(path)[3:5] == ["s n oh b", "p l ia"]


def test_asterisk_of_a_reconstruction_is_dropped_unless_it_is_a_symbol():
    assert read_segments(["* k r e ŋ", "*k a"]) == ["k r e ŋ", "k a"]
    assert read_segments(["*ᵑ ɡ o r", "* k a"]) == ["ᵑɡ o r", "k a"]
    assert read_segments(["/*kreŋ/", "/**ka/"]) == ["k r e ŋ", "k a"]
    assert read_segments(["*k{t"], alphabet="xsampa") == ["k æ t"]
    assert read_segments(["*v"], alphabet="disc") == ["œː v"]
    assert read_segments(["* a"], make_dummy_chart("*a")) == ["* a"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("/(ə)stal/", ["ə s t a l", "s t a l"]),
        ("s o n ( ə ) l", ["s o n ə l", "s o n l"]),
        ("a m ⁽ʲ ⁾ pʲ a", ["a mʲ pʲ a", "a m pʲ a"]),
        ("(h)at(ə)", ["h a t ə", "h a t", "a t ə", "a t"]),
        ("ta(n)(n)", ["t a n n", "t a n", "t a"]),
    ],
)
def test_optional_sounds_give_every_pronunciation(word, expected):
    assert read_segments({"word": [word]}) == expected


def test_pronunciations_with_optional_sounds_share_a_count_and_are_scored_separately(write):
    path = write("words.txt", "word\tcount\ns o n (ə) l\t6\nl o\t1\n")
    assert list(read_words(path).get_counts()) == [3, 3, 1]

    grammar = fit_dummy_grammar(CASES_DIRECTORY / "optional_sounds.txt")
    expected = fstphon.score(grammar, ["s o n ə l", "s o n l", "l o"])["log_prob"]
    assert list(fstphon.score(grammar, path)["log_prob"]) == list(expected)


@pytest.mark.parametrize(
    "word", ["pata (n)", "p a t a (noun)", "pata(2)", "m a ² ¹ ⁽ ⁴ ⁾", "pa(ta", "pa" + "(t)" * 9]
)
def test_other_parentheses_are_not_expanded(word):
    assert list(read_words({"word": [word]}).words) == [word]


def test_parentheses_are_vowels_in_disc():
    assert read_segments(["b(r)n"], alphabet="disc") == ["b yːː r ɛː n"]


def test_y_for_j_is_rejected_and_each_remedy_works():
    path = CASES_DIRECTORY / "y_for_j.txt"
    with pytest.raises(FstphonError, match=r"y may stand for the glide j.*write j for y.*alphabet='ipa'"):
        read_segments(path)

    words = path.read_text("utf-8").splitlines()
    expected = [word.replace("y", "j") for word in words]
    alphabet = ["y\tj", *(f"{letter}\t{letter}" for letter in "abdgilmnuw")]
    assert read_segments(expected) == expected
    assert read_segments(path, alphabet=alphabet) == expected
    assert read_segments(path, alphabet="ipa") == words


@pytest.mark.parametrize(
    "words",
    [
        ["t y", "l y n", "n y a ʒ", "t y e", "ʁ y", "m y ʁ"],
        ["h œ y s", "t œ y n", "m œ y s", "œ y t", "r œ y m", "j a"],
        ["y eh s", "y uw", "y ih r", "y ah ng", "y iy l d"],
    ],
)
def test_y_is_accepted_as_a_vowel_an_offglide_or_arpabet(words):
    assert read_segments(words) == words


def test_digraphs_with_h_are_rejected_unless_h_also_occurs_alone():
    words = ["shima", "kasha", "thumi", "pachi", "mashu"]
    with pytest.raises(FstphonError, match="h may be part of a digraph"):
        read_segments(words)
    assert read_segments([*words, "hama"])[0] == "s h i m a"


def test_practical_spelling_error_advises_only_an_alphabet_file():
    path = CASES_DIRECTORY / "practical_spelling.txt"
    with pytest.raises(FstphonError, match="an alphabet file") as error:
        read_segments(path)
    assert "standard alphabet" not in str(error.value)

    alphabet = ["ng ŋ", "ny ɲ", "rl ɭ", "rn ɳ", "rr r", "rt ʈ", "th t̪", "ty c", "y j"]
    alphabet += [f"{letter} {letter}" for letter in "aikmpuw"]
    assert read_segments(path, alphabet=alphabet)[:3] == ["ŋ i j u", "ɲ u p a", "r a k i"]


def test_typed_apostrophe_in_a_workbook_is_initial_stress(tmp_path):
    path = write_workbook(tmp_path / "words.xlsx", [["word"], ["'b{n-dI_"], ["@-'l6d"], ["'1t"]])
    assert read_segments(path, alphabet="disc") == ["b ˈæ n d ɪ dʒ", "ə l ˈaʊ d", "ˈeɪ t"]


@pytest.mark.parametrize(
    "rows",
    [
        [["word", "voice", "id"], ["b", "'+", "'007"], ["p", "'-", "'008"]],
        [["'word", "'gloss"], ["'pata", "'foot"]],
    ],
)
def test_apostrophe_that_only_escapes_text_is_not_restored(rows, tmp_path):
    sheet = read_sheet(write_workbook(tmp_path / "table.xlsx", rows), "the table")
    assert list(map(list, sheet.rows)) == [[text.removeprefix("'") for text in row] for row in rows]
