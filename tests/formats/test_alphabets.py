"""Test transliteration from other alphabets, and the detection of word lists that are being misread."""

import io
import zipfile

import numpy as np
import pytest

import fstphon
from fstphon.core.errors import FstphonError
from fstphon.formats.read_options import CorpusReadOptions, ReadOptions
from fstphon.formats.words import read_corpus, read_words
from fstphon.phonology import ipa
from fstphon.phonology.ipa.alphabets import BUILTIN_ALPHABETS
from fstphon.phonology.ipa.letter_features import LETTER_FEATURES
from fstphon.phonology.transliteration import convert_from_ipa, convert_to_ipa
from tests.formats.helpers import fit_dummy_grammar, format_with_boundaries, make_dummy_chart
from tests.support.paths import (
    CASES_DIRECTORY,
    CORPORA_DIRECTORY,
    GRAMMARS_DIRECTORY,
    SHARED_DATA_DIRECTORY,
    needs_shared_data,
)

# A user's alphabet, with digraphs, a letter for two segments, a silent letter and a diacritic.
CUSTOM_ALPHABET = [
    "letter\tIPA",
    "ch\ttʃ",
    "c\tk",
    "qu\tk",
    "x\tk s",
    "h\t∅",
    "a\ta",
    "i\ti",
    "y\tj",
    ":\tː",
    "á\tˈa",
]


def read_segmented_words(source, features=None, **options):
    word_list, chart = read_corpus(source, features, CorpusReadOptions(**options))
    return format_with_boundaries(word_list.to_corpus(chart))


def segment_under_chart(source, chart, **options):
    return format_with_boundaries(read_words(source, chart, ReadOptions(**options)).to_corpus(chart))


def build_zip_archive(member_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(member_name, "")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("alphabet", "words", "expected"),
    [
        ("xsampa", ['"t_hi:.tS@r\\', "t_sa~n=", "t-Sa"], ["tʰ ˈiː .tʃ ə ɹ", "t͡s ã n̩", "t ʃ a"]),
        ("xsampa", ['b " aI t', "r_0 a: . n` a"], ["b ˈaɪ t", "r̥ aː .ɳ a"]),
        ("X-SAMPA", ["/k{t/", "/b_<a_H/"], ["k æ t", "ɓ á"]),
        (
            "disc",
            ["'b{n-dI_", "@-'l6d", "EntSWd@n", "+B"],
            ["b ˈæ n .d ɪ dʒ", "ə .l ˈaʊ d", "ɛ n t ʃ ai d ə n", "pf au"],
        ),
        ("disc", ["b@l.d@n", "k#t p#k", "#"], ["b ə l .d ə n", "k ɑː t p ɑː k", "ɑː"]),
        ("klattese", ["^-b@ˈn-dN", "xb'Wt", "yIG"], ["ʌ .b ˈæ n .d n̩", "ə b ˈaʊ t", "j ɪ ŋ"]),
        ("arpabet", ["AH0 B AW1 T", "B ER1 D . ER0", "SH IY + Z"], ["ə b ˈaʊ t", "b ˈɝ d .ɚ", "ʃ i +z"]),
        ("lexique", ["S@-s§", "n8i"], ["ʃ ɑ̃ .s ɔ̃", "n ɥ i"]),
        (CUSTOM_ALPHABET, ["chaqui", "hixá", "ca:-ya"], ["tʃ a k i", "i k s ˈa", "k aː +j a"]),
    ],
)
def test_alphabet_gives_the_same_segments_in_training_and_under_a_saved_grammar(
    alphabet, words, expected, tmp_path
):
    assert read_segmented_words(words, alphabet=alphabet) == expected

    fit_dummy_grammar(words, alphabet=alphabet, output=tmp_path / "grammar.json")
    chart = fstphon.load(tmp_path / "grammar.json").chart
    assert segment_under_chart(words, chart) == expected


@pytest.mark.parametrize("alphabet_name", BUILTIN_ALPHABETS)
def test_every_letter_is_valid_ipa_and_round_trips(alphabet_name):
    alphabet = BUILTIN_ALPHABETS[alphabet_name]
    letters = [
        symbol
        for symbol, ipa_text in alphabet
        if ipa_text[:1].isalpha() and ipa_text[0] in LETTER_FEATURES and ipa_text != "sil"
    ]
    segments = convert_to_ipa(letters, alphabet, True)

    assert len(segments) > 30
    assert not ipa.find_segment_errors(segments)
    assert convert_to_ipa(convert_from_ipa(segments, alphabet), alphabet, True) == segments


def test_xsampa_has_every_letter_of_the_1993_ipa_chart():
    xsampa_letters = {ipa_text for _, ipa_text in BUILTIN_ALPHABETS["xsampa"]}
    assert set(LETTER_FEATURES) - xsampa_letters == {"ⱱ", "ȴ"}  # Neither is in that chart.


@pytest.mark.parametrize(
    ("alphabet_name", "symbols", "separator"),
    [
        ("xsampa", "p t k S tS N m l { I @ aI", " "),
        ("disc", "p t k S J N m l { I @ 2", ""),
        ("klattese", "p t k S C G m l @ I x Y", ""),
        ("arpabet", "P T K SH CH NG M L AE IH AX AY", " "),
    ],
)
def test_transliterated_corpus_gives_the_same_grammar_as_ipa(alphabet_name, symbols, separator):
    ipa_segments = ["p", "t", "k", "ʃ", "tʃ", "ŋ", "m", "l", "æ", "ɪ", "ə", "aɪ"]
    symbol_list = symbols.split()
    rng = np.random.default_rng(0)
    ipa_words = []
    transliterated_words = []
    for _ in range(300):
        cvc_indices = [rng.integers(5), rng.integers(8, 12), rng.integers(2, 8)]
        ipa_words.append(" ".join(ipa_segments[i] for i in cvc_indices))
        transliterated_words.append(separator.join(symbol_list[i] for i in cvc_indices))

    expected = fstphon.learn(ipa_words, max_constraints=4, quiet=True)
    actual = fstphon.learn(transliterated_words, alphabet=alphabet_name, max_constraints=4, quiet=True)

    assert len(expected.constraints) > 0
    assert actual.chart == expected.chart
    assert actual.constraints == expected.constraints
    assert list(actual.weights) == list(expected.weights)


def test_samples_use_the_alphabet_of_the_corpus_and_can_be_scored():
    grammar = fit_dummy_grammar(["B AH0 T IY1", "S IY1 T IH0"], alphabet="arpabet")
    samples = fstphon.sample(grammar, 40)
    expected_log_probs = pytest.approx(samples["log_prob"])
    assert set(" ".join(samples["word"]).split()) == {"B", "AH0", "T", "IY1", "S", "IH0"}
    assert fstphon.score(grammar, samples["word"])["log_prob"] == expected_log_probs

    # The default seed gives the same words again.
    ipa_words = fstphon.sample(grammar, 40, alphabet="ipa")["word"].tolist()
    assert set(" ".join(ipa_words).split()) == set(grammar.chart.segments)
    assert fstphon.score(grammar, ipa_words, alphabet="ipa")["log_prob"] == expected_log_probs
    assert fstphon.score(grammar, ipa_words)["log_prob"] == expected_log_probs


def test_from_ipa_converts_boundaries_and_diacritics():
    # DISC cannot write a morpheme boundary, because its + is the affricate pf.
    assert convert_from_ipa(["b ˈæ n . d ɪ + d͡ʒ"], BUILTIN_ALPHABETS["disc"]) == ["b '{ n - d I _"]
    assert convert_from_ipa(["t͡sʰ ˈãː . ɳ + ɚ"], BUILTIN_ALPHABETS["xsampa"]) == ['t_s_h "a~: . n` + @`']
    assert convert_from_ipa(["ʃ a . t"], ()) == ["ʃ a . t"]


def test_arpabet_is_not_transliterated_by_default_or_under_an_arpabet_chart():
    words = ["B L IH1 K"]
    assert read_segmented_words(words) == words

    grammar_path = GRAMMARS_DIRECTORY / "english_words.json"
    expected = fstphon.score(grammar_path, words)["log_prob"][0]
    assert fstphon.score(grammar_path, words, alphabet="arpabet")["log_prob"][0] == expected


def test_transliteration_adopts_the_spellings_of_a_user_chart():
    chart = make_dummy_chart(["g", "a:", "t͡ʃ"])
    assert read_segmented_words(["gaJ"], chart, alphabet="disc") == ["g a: t͡ʃ"]


def test_unspaced_transliterated_word_is_matched_against_multi_letter_segments():
    _, chart = read_corpus(["b aI t", "t I b"], None, CorpusReadOptions(alphabet="xsampa"))
    assert segment_under_chart(["taIb"], chart) == ["t aɪ b"]


def test_lexique_table_is_transliterated_unless_the_chart_uses_its_symbols(write):
    path = write("lexique.tsv", "ortho\tphon\tcgram\nchanson\tS@s§\tNOM\nrue\tRy\tNOM\n")
    scores = fstphon.score(fit_dummy_grammar(path), ["R§", "ʁɔ̃", "y"])
    lexique_score, ipa_score, other_word_score = scores["log_prob"]
    assert lexique_score == ipa_score
    assert lexique_score != other_word_score

    assert read_segmented_words(path, make_dummy_chart("S@s§Ry")) == ["S @ s §", "R y"]


@pytest.mark.parametrize(
    ("alphabet", "expected_message"),
    [
        ("xsanpa", "Did you mean 'xsampa'"),
        (["a a", "c"], "item 2: expected a symbol and its IPA"),
        (["a a", "c k", "c s"], "item 3: 'c' is listed twice"),
        (["a a"], r"'ca' has a symbol that cannot be read \(⟨c⟩\)"),
    ],
)
def test_invalid_alphabet_is_rejected(alphabet, expected_message):
    with pytest.raises(FstphonError, match=expected_message):
        read_segmented_words(["ca"], alphabet=alphabet)


def test_command_line_reads_an_alphabet_from_a_file(cli, write):
    alphabet_path = write("spelling.csv", "sh,ʃ\na,a\n',ʔ\n")
    result = cli("chart", write("words.txt", "sha'a\n"), "--alphabet", alphabet_path)
    assert [row[""] for row in result.rows] == ["a", "ʃ", "ʔ"]


@pytest.mark.parametrize(
    ("file_name", "alphabet", "expected_first_word"),
    [
        ("disc.txt", "disc", "p eɪ n"),
        ("disc_column.csv", "disc", "n iː"),
        ("celex.csv", "disc", "t a ʃ ə"),
        ("klattese.csv", "klattese", "n i"),
        ("sampa.txt", "xsampa", "b ø"),
    ],
)
def test_misread_error_suggests_the_alphabet_even_with_skip_unknown(file_name, alphabet, expected_first_word):
    path = CASES_DIRECTORY / file_name
    with pytest.raises(FstphonError, match=f"misread.* try alphabet='{alphabet}'"):
        read_segmented_words(path, skip_unknown=True)
    assert read_segmented_words(path, alphabet=alphabet)[0] == expected_first_word


def test_missing_alphabet_is_detected_under_a_saved_generated_chart():
    chart_table = fstphon.chart(CASES_DIRECTORY / "disc.txt", alphabet="disc")
    with pytest.raises(FstphonError, match="alphabet='disc'"):
        read_segmented_words(CASES_DIRECTORY / "disc.txt", chart_table, skip_unknown=True)


def test_skip_unknown_is_not_suggested_if_most_words_are_invalid():
    grammar = fit_dummy_grammar(["k æ t", "ʃ ɪ p"])
    with pytest.raises(FstphonError, match="see alphabet") as error:
        fstphon.score(grammar, ["k{t", "SIp", "pk"])
    assert "skip_unknown" not in str(error.value)


@pytest.mark.parametrize(
    ("words", "expected_message"),
    [
        (["l' u b o v'", "d e n'", "k o t"], "ejective nasal"),
        (["l' u b"] * 7 + ["k o t"] * 18, "ejective nasal"),
        (["k t b", "s l m", "y r d"], "no vowel"),
    ],
)
def test_implausible_words_are_rejected_unless_declared_as_ipa(words, expected_message):
    with pytest.raises(FstphonError, match=f"{expected_message}.*alphabet='ipa'"):
        read_segmented_words(words)
    assert read_segmented_words(words, alphabet="ipa") == words


def test_large_minority_of_unreadable_words_is_an_error_only_in_an_ascii_list():
    with pytest.raises(FstphonError, match="28% of the words"):  # 7 of 25
        read_segmented_words(["pOsta"] * 7 + ["pasta"] * 18, skip_unknown=True)
    assert len(read_segmented_words(["% ʃ a"] * 10 + ["ŋ a"] * 15, skip_unknown=True)) == 15


def test_roots_and_onsets_need_no_vowels():
    onsets_path = CORPORA_DIRECTORY / "english_onsets" / "onsets.txt"
    assert len(read_segmented_words(onsets_path)) == len(onsets_path.read_text("utf-8").splitlines()) == 65
    assert read_segmented_words(["b", "tʃ", "a"]) == ["b", "tʃ", "a"]
    assert read_segmented_words(["k t b", "s l m"]) == ["k t b", "s l m"]


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("apostrophes.txt", ["b ˈæ n d", "t ˈɪ p", "ə l ˈa ʊ d", "ˈæ p ə l"]),
        ("swedish.txt", ["² s k ˈa lː a r", "b ˈiː l"]),
        ("implosives.txt", ["s a ᵐɓ a", "k a ⁿɗ a", "ᵐɓ u"]),
        ("dotted.csv", ["t uw1 s iy0", "t uw0 n iy1", "sh ah0 sh iy1"]),
        ("hyphens.txt", ["d aɪ n", "b oʊ t"]),
        ("underscores.txt", ["b ˈæ s k ɪ t", "w ˈɪ n d oʊ", "l ˈaɪə n"]),
        ("aligner_one.txt", ["K AE1 T", "D AO1 G", "B L IH1 K"]),
        ("aligner_tabs.txt", ["K AE1 T", "D AO1 G", "B L IH1 K"]),
        ("spaces.txt", ["k ā p u", "k a p ū"]),
    ],
)
def test_notations_of_speech_tools_are_segmented(file_name, expected):
    path = CASES_DIRECTORY / file_name
    word_list, chart = read_corpus(path, None)
    assert format_with_boundaries(word_list.to_corpus(chart))[: len(expected)] == expected
    assert segment_under_chart(path, chart, longest_match=True)[:2] == expected[:2]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["t'anta", "k'ullu"], ["t' a n t a", "k' u l l u"]),
        (["'t'anta", "a'k'a"], ["t' ˈa n t a", "a .k' ˈa"]),
        (["b'alam", "sib'"], ["b' a l a m", "s i b'"]),
        (["to'mat", "ɑn'ka"], ["t o .m ˈa t", "ɑ n .k ˈa"]),
    ],
)
def test_apostrophe_is_an_ejective_or_stress_depending_on_the_list(words, expected):
    assert read_segmented_words(words) == expected


def test_chart_determines_whether_an_apostrophe_is_an_ejective_or_stress():
    _, stress_chart = read_corpus(["t ˈa m a"], None)
    assert segment_under_chart(["t'ama"], stress_chart) == ["t ˈa m a"]

    _, ejective_chart = read_corpus(["t' a m a"], None)
    with pytest.raises(FstphonError, match="no segment 'm''"):
        segment_under_chart(["m'a"], ejective_chart)


def test_constant_or_numeric_first_column_is_not_chosen_as_the_words(write):
    with pytest.raises(FstphonError, match=r"not clear.*5 \(pata\)"):
        read_segmented_words(CASES_DIRECTORY / "elan.txt")

    celex_path = write("epl.cd", "12\\test\\'tEst\\[CVCC]\\[tEst]\n13\\is\\Iz\\[VC]\\[Iz]\n")
    with pytest.raises(FstphonError, match=r"not clear.*3 \('tEst\)"):
        read_segmented_words(celex_path, alphabet="disc")


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ((CASES_DIRECTORY / "lexicon.sfm").read_bytes(), "Toolbox"),
        ((CASES_DIRECTORY / "lexicon.lift").read_bytes(), "LIFT"),
        (b"%PDF-1.7\n\xe2\xe3", "PDF"),
        (rb"{\rtf1\ansi pata}", "RTF"),
        (build_zip_archive("word/document.xml"), "Word"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ".xls"),
        (b'<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT>', "XML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_for_an_unsupported_file_names_its_format(content, format_name, write):
    path = write("words.txt", content)
    expected_message = f"not a table but .*{format_name}.* save that as .xlsx or .csv"
    with pytest.raises(FstphonError, match=expected_message):
        read_segmented_words(path)
    with pytest.raises(FstphonError, match=expected_message):
        fstphon.fit(["p a"], constraints=path)


@needs_shared_data
@pytest.mark.parametrize("language", ["deu_latn", "fra_latn", "kat_geor", "tel_telu", "pol_latn"])
def test_wikipron_words_round_trip_through_xsampa(language):
    path = SHARED_DATA_DIRECTORY / "wikipron" / f"{language}_broad.tsv"
    word_list, chart = read_corpus(path, None, CorpusReadOptions(skip_unknown=True))
    ipa_words = word_list.to_corpus(chart).format_words()
    xsampa_words = convert_from_ipa(ipa_words, BUILTIN_ALPHABETS["xsampa"])

    # A symbol that X-SAMPA lacks is left in IPA, so its word is not ASCII.
    convertible_rows = [row for row, word in enumerate(xsampa_words) if word.isascii()]
    assert len(convertible_rows) > 0.9 * len(ipa_words)

    xsampa_list = read_words(
        [xsampa_words[row] for row in convertible_rows], chart, ReadOptions(alphabet="xsampa")
    )
    assert xsampa_list.to_corpus(chart).format_words() == [ipa_words[row] for row in convertible_rows]
