"""Rewrite rules that remove the annotations of a word list before its words are transliterated.

The entry point is `select_annotation_rules`. The HTML report runs the same rules, so their patterns must be
valid in JavaScript.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from fstphon.formats.words.type_detection import compute_proportion
from fstphon.phonology.ipa.alphabets import ARPABET, ARPABET_VOWELS


class RewriteRule(NamedTuple):
    """A regular-expression substitution on text that has one word on each line.

    Attributes:
        triggers: The rule is skipped, for speed, unless the text has one of these characters or substrings.
        pattern: The regular expression, in multiline mode.
        replacement: What replaces each match.
        description: How the change is reported to the user. If it is empty, the change is not reported.
    """

    triggers: Collection[str]
    pattern: str
    replacement: str
    description: str = ""


# The labels of TIMIT, Buckeye and forced aligners that are not speech sounds.
_SILENCE_LABELS = ("h#", "pau", "epi", "sil", "sp", "{b_trans}", "{e_trans}")
_NOISE_LABELS = ("spn", "nsn", "noise", "vocnoise", "laugh", "iver", "unknown")
# TIMIT's stop closures, each with the releases that complete it.
_RELEASES_BY_CLOSURE = {"pcl": "p", "bcl": "b", "tcl": "t|ch", "dcl": "d|jh", "kcl": "k", "gcl": "g"}
_CORPUS_LABELS = frozenset({*_SILENCE_LABELS, *_NOISE_LABELS, *_RELEASES_BY_CLOSURE})
# Kaldi's suffix for the position of a phone in its word: the "_B" of "AH0_B".
_POSITION_SUFFIX_PATTERN = r"(?<=\S)_[BEIS](?!\S)"
# Text is ARPABET if it has an ARPABET vowel, and this proportion of its tokens are symbols or labels.
_MIN_ARPABET_PROPORTION = 0.9

_ASTERISK_RULE = RewriteRule("*", r"^\*+ ?(?=\S)", "", "dropped asterisks before words")
# WikiPron attaches an initial prenasalization mark to the asterisk ("*ᵑ k a"), which leaves it detached.
_PRENASALIZATION_RULE = RewriteRule(
    "ᵐⁿᵑ", "(?<=^[ᵐⁿᵑ]) ", "", "joined initial prenasalization marks to the next segment"
)


def select_annotation_rules(sample_words: list[str], symbols: Collection[str]) -> list[RewriteRule]:
    """Return the rules for a list's annotations, in order.

    Args:
        sample_words: Words with spaces for their separators. They are used only if `symbols` is empty.
        symbols: The symbols of the alphabet, or else the segments of the chart. The rules preserve them.
    """
    rules = [] if "*" in "".join(symbols) else [_ASTERISK_RULE]
    if not any(mark in symbols for mark in _PRENASALIZATION_RULE.triggers):
        rules.append(_PRENASALIZATION_RULE)
    is_arpabet_alphabet = "AH0" in symbols and "ah0" in symbols
    has_label_segments = not _CORPUS_LABELS.isdisjoint(map(str.lower, symbols))
    if is_arpabet_alphabet or (not has_label_segments and is_arpabet(" ".join(symbols or sample_words))):
        rules += _ARPABET_RULES
    return rules


def apply_rules(rules: Iterable[RewriteRule], text: str, change_counts: Counter[str]) -> str:
    """Rewrite `text`, and add each rule's number of substitutions to `change_counts` by its description."""
    for rule in rules:
        if any(trigger in text for trigger in rule.triggers):
            text, substitution_count = re.subn(rule.pattern, rule.replacement, text, flags=re.MULTILINE)
            change_counts[rule.description] += substitution_count
    return text


def is_arpabet(text: str) -> bool:
    """Return whether the space-separated tokens of `text` are ARPABET, in either case."""
    tokens = re.sub(_POSITION_SUFFIX_PATTERN, "", text).upper().split()
    if ARPABET_VOWELS.keys().isdisjoint(token.rstrip("012") for token in tokens):
        return False
    flags = (token in ARPABET or token.lower() in _CORPUS_LABELS for token in tokens if token not in "+.")
    return compute_proportion(flags) >= _MIN_ARPABET_PROPORTION


def _build_arpabet_rules() -> list[RewriteRule]:
    """Return the rules for the labels of speech corpora, in lower or upper case."""
    silence_labels = [*_SILENCE_LABELS, *map(str.upper, _SILENCE_LABELS)]
    noise_labels = [*_NOISE_LABELS, *map(str.upper, _NOISE_LABELS)]
    silence = f"(?:{'|'.join(silence_labels)})".replace("{", r"\{").replace("}", r"\}")
    noise = f"(?:{'|'.join(noise_labels)})"
    closures = "|".join(
        f"{closure} (?=(?:{release})(?!\\S))" for closure, release in _RELEASES_BY_CLOSURE.items()
    )
    closure_triggers = ("cl", "CL")
    uppercase_closures = closures.upper()  # The only escape, \S, is already in upper case.
    return [
        RewriteRule("_", _POSITION_SUFFIX_PATTERN, "", "dropped position suffixes such as _B"),
        RewriteRule(("-h", "-H"), "(?<=ax)-h|(?<=AX)-H", "", "read ax-h as ax"),
        RewriteRule(
            closure_triggers,
            rf"(?<!\S)(?:{closures}|{uppercase_closures})",
            "",
            "read a closure and its release as one stop",
        ),
        RewriteRule(
            closure_triggers,
            r"(?<=[pbtdkg])cl(?!\S)|(?<=[PBTDKG])CL(?!\S)",
            "",
            "read a closure with no release as its stop",
        ),
        RewriteRule(silence_labels, rf"(?<!\S){silence} |(?: {silence})+$", "", "dropped silences"),
        # `WordList` skips a row that has one of these two replacements.
        RewriteRule(silence_labels, f"^{silence}$", "sil"),
        RewriteRule(noise_labels, rf"(?<!\S){noise}(?!\S)", "spn"),
    ]


_ARPABET_RULES = _build_arpabet_rules()
