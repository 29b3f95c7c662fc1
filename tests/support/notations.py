"""Words and grammars for the tests of other notations and of assigned stress, in Python and in the report."""

from dataclasses import replace

import numpy as np

import fstphon

ENGLISH_READINGS = {
    **dict.fromkeys(["ˈblɪk", "blɪk", "BLIH1K", "B L IH1 K", "B L IH K", "BLIHK", "b l ih1 k"], "B L IH1 K"),
    **dict.fromkeys(["/ˈblɪk/", "[blˈɪk]", "'blɪk", "b l ˈɪ k"], "B L IH1 K"),
    **dict.fromkeys(["ˈtʃɪp", "ˈt͡ʃɪp", "ʧɪp"], "CH IH1 P"),
    **dict.fromkeys(["ˈɡɹeɪt", "gret", "ɡ ɹ e ɪ t", "ˈɡɹe͡ɪt", "ˈɡɹeɪ̯t"], "G R EY1 T"),
    **dict.fromkeys(["ɡoʊ", "ˈgəʊ", "goː"], "G OW1"),
    **dict.fromkeys(["ˈbʌtɚ", "ˈbə.tər", "bʌtɚ", "ˈbʌtɝ"], "B AH1 T ER0"),
    **dict.fromkeys(["bɝd", "ˈbɜːd", "ˈbɜrd", "bɚd"], "B ER1 D"),
    "əˈɹaʊnd": "AH0 R AW1 N D",
    "ˈʃɛɚ": "SH EH1 ER0",
    "/ə ˈbɪt/": "AH0 B IH1 T",
    "ˈkʰiːz": "K IY1 Z",
    "ˈbɒtl̩": "B AA1 T AH0 L",
    "ˈnʌt.ˌʃɛɫ": "N AH1 T SH EH2 L",
}


def fit_arpabet_alphabet_grammar():
    """Return a grammar with an IPA chart for `ENGLISH_READINGS`, which bans words with no main stress."""
    columns = {"constraint": ["*##"], "tier": ["[+main]"], "type": ["ban"]}
    corpus = [*dict.fromkeys(ENGLISH_READINGS.values()), "K IH1 T IH0 K"]
    return fstphon.fit(corpus, constraints=columns, alphabet="arpabet", background="segments")


def build_stress_grammar(seed):
    """Return an ARPABET grammar with random weights, whose constraints refer to weight and morphemes."""
    rows = [
        ("*##", "[+main]", "ban"),
        ("*[+main][+main]", "[+main]", "ban"),
        ("*[+stress][+syllabic]", "default", "ban"),
        ("*[+heavy,-stress]", "default", "tendency"),
        ("*[+stress][+stress]", "[+syllabic]", "tendency"),
        ("*[-stress][-stress]", "[+syllabic]", "tendency"),
        ("*[+main]#", "[+syllabic]", "tendency"),
        ("*+[-syllabic][+main]", "default", "tendency"),
    ]
    columns = dict(zip(["constraint", "tier", "type"], map(list, zip(*rows))))
    corpus = ["T AA1 + S IY0", "S T IY1 N T AA0", "T AA2 N + T IY1", "S IY2 T AA1 N", "N AA1 S T IY0 S"]
    grammar = fstphon.fit(corpus, constraints=columns, background="segments")
    rng = np.random.default_rng(seed)
    entries = tuple(replace(entry, weight=rng.uniform(0, 5)) for entry in grammar.entries)
    return replace(grammar, entries=entries)


def make_unmarked_words(seed, word_count=30):
    rng = np.random.default_rng(seed)
    syllables = ["T AA", "S IY", "AA", "T IY N", "S T AA S", "N IY", "+ T AA"]
    words = [" ".join(rng.choice(syllables, rng.integers(1, 5))) for _ in range(word_count)]
    return [word.removeprefix("+ ") for word in words]
