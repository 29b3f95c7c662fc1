"""Parses a constraint's English description into a predicate on words, independently of its generator.

The entry point is `read_sentence`. Class names are looked up in `SOUND_PROPERTIES`, which is written by hand.
A sentence becomes a regular expression over words that have one character for each annotated segment.
"""

import re
from itertools import permutations
from typing import NamedTuple

from tests.support.structure_oracle import syllabify_segments

# The textbook terms that are true of each sound. Each key lists the sound's spellings.
SOUND_PROPERTIES = {
    "p P": "stop obstruent voiceless labial",
    "pʰ": "stop obstruent voiceless labial aspirated",
    "b B": "stop obstruent voiced labial",
    "t T": "stop obstruent voiceless coronal alveolar",
    "d D": "stop obstruent voiced coronal alveolar",
    "k K": "stop obstruent voiceless dorsal velar",
    "kʰ": "stop obstruent voiceless dorsal velar aspirated",
    "G": "stop obstruent voiced dorsal velar",
    "tʃ CH": "affricate sibilant obstruent voiceless coronal postalveolar",
    "JH": "affricate sibilant obstruent voiced coronal postalveolar",
    "F": "fricative obstruent voiceless labial labiodental",
    "V": "fricative obstruent voiced labial labiodental",
    "TH": "fricative obstruent voiceless coronal dental",
    "DH": "fricative obstruent voiced coronal dental",
    "s S": "fricative sibilant obstruent voiceless coronal alveolar",
    "z Z": "fricative sibilant obstruent voiced coronal alveolar",
    "SH": "fricative sibilant obstruent voiceless coronal postalveolar",
    "ZH": "fricative sibilant obstruent voiced coronal postalveolar",
    "h HH": "fricative obstruent voiceless glottal",
    "m M": "nasal sonorant voiced labial",
    "n N": "nasal sonorant voiced coronal alveolar",
    "NG": "nasal sonorant voiced dorsal velar",
    "l L": "liquid lateral sonorant voiced coronal alveolar",
    "r R": "liquid sonorant voiced coronal alveolar",
    "j Y": "glide sonorant voiced dorsal palatal",
    "w W": "glide sonorant voiced labial dorsal rounded",
    "a": "vowel low back lax",
    "aː": "vowel low back long",
    "e EY": "vowel mid front tense",
    "i IY": "vowel high front tense",
    "o OW AO": "vowel mid back rounded tense",
    "u UW": "vowel high back rounded tense",
    "IH": "vowel high front lax",
    "EH": "vowel mid front lax",
    "AE": "vowel low front lax",
    "AA": "vowel low back tense",
    "UH": "vowel high back rounded lax",
    "AH1 AH2": "vowel mid back lax",
    "AH0": "vowel mid lax",
    "ER": "vowel mid tense",
    "AW AY": "vowel diphthong tense non-high",
    "OY": "vowel diphthong tense non-high non-low",
    "˥": "tone high level",
    "˩": "tone low level",
    "˧˥": "tone rising contour",
}
_PROPERTIES_BY_SOUND = {
    sound: set(terms.split()) for sounds, terms in SOUND_PROPERTIES.items() for sound in sounds.split()
}
# For each property of agreement, the terms for one of its two values.
_AGREEMENT_TERMS = {
    "voicing": "voiceless",
    "backness": "front palatal",
    "rounding": "rounded",
    "nasality": "nasal",
    "length": "long",
    "tenseness": "tense",
    "stress": "stressed",
    "aspiration": "aspirated",
    "coronality": "coronal",
    "labiality": "labial",
    "dorsality": "dorsal",
    "laterality": "lateral",
    "stridency": "sibilant",
    "continuancy": "stop affricate nasal",
    "sonorancy": "obstruent",
    "being high or not": "high",
    "being low or not": "low",
}
_NUMBERS = {word: number for number, word in enumerate(["one", "two", "three", "four", "five"], 1)}
_NUMBER = f"({'|'.join(_NUMBERS)})"
_TONE_TERMS = {"⁵⁵": "high level", "¹¹": "low level", "³⁵": "rising contour", "²⁴": "rising contour"}
_SUPERSCRIPT_DIGITS = str.maketrans("¹²³⁴⁵", "12345")
_PROSODIC_SUFFIX = r" (with|without|with or without) (\S*stress|\S*tone\S*)$"
# The characters for a morpheme boundary, a syllable boundary, and both.
_JUNCTURES = {"a morpheme boundary": "[+&]", "a syllable boundary": "[$&]"}
_JUNCTURES["a boundary of both morpheme and syllable"] = "&"
_CONTEXTS = {
    " in an onset": {"onset"},
    " in a coda": {"coda"},
    " as a nucleus": {"light", "heavy"},
    " as the nucleus of a heavy syllable": {"heavy"},
    " as the nucleus of a light syllable": {"light"},
    " as an offglide": {"attached"},
}
_ROLES = ("", "onset", "coda", "light", "heavy", "attached")


class Sound(NamedTuple):
    segment: str
    stem: str
    terms: set
    prosody: set


def _describe_sound(segment, vowels):
    """Return the terms of `segment`. Its prosody has the descriptions that can follow "with"."""
    stem = re.sub("^ˈ|[012]$|[¹²³⁴⁵]+$", "", segment)
    terms = set(_PROPERTIES_BY_SOUND.get(segment) or _PROPERTIES_BY_SOUND.get(stem, ()))
    prosody = set()
    if vowels is not None:  # The symbols are not IPA.
        terms = {"vowel"} if segment in vowels else set()
    if "vowel" not in terms:
        return Sound(segment, segment, terms if "tone" in terms else terms | {"consonant"}, prosody)

    if segment[0] == "ˈ" or segment[-1] in "12":
        prosody |= {"stress", "secondary_stress" if segment[-1] == "2" else "main_stress"}
    if tone := segment.removeprefix(stem) if segment[-1] in "¹²³⁴⁵" else "":
        prosody |= {"a_tone", f"tone_{tone.translate(_SUPERSCRIPT_DIGITS)}"}
        prosody |= {f"a_{term}_tone" for term in _TONE_TERMS[tone].split()}
    terms |= {"stressed" if "stress" in prosody else "unstressed", "syllabic"}
    if "diphthong" not in terms:
        terms |= {f"non-{term}" for term in ("high", "low", "front") if term not in terms}
        terms |= {"unrounded"} if "rounded" not in terms else set()
    return Sound(segment, stem, terms, prosody)


def _has_term(sound, term):
    if term in ("segment", "sound"):
        return True
    if term in ("non-coronal", "non-labial"):
        return term[4:] not in sound.terms
    if term == "unaspirated":
        return not sound.terms & {"aspirated", "glottal"}
    if term == "short":
        return not sound.terms & {"long", "diphthong"}
    known_terms = set().union(*_PROPERTIES_BY_SOUND.values())
    assert term in known_terms | sound.terms or re.match("un|non-|consonant|stressed|syllabic", term), term
    return term in sound.terms


class Language:
    """An inventory, and the annotation of its words with syllables and morphemes.

    Args:
        segments: The inventory.
        rule: The `SyllableRule`, or None.
        vowels: If the symbols are not IPA or ARPABET, those that are vowels.
    """

    def __init__(self, segments, rule=None, vowels=None):
        self.rule = rule
        self.sounds = {segment: _describe_sound(segment, vowels) for segment in segments}
        pairs = [(segment, role) for segment in segments for role in _ROLES]
        self.characters = {pair: chr(0x4E00 + index) for index, pair in enumerate(pairs)}

    def encode_word(self, word):
        """Return the strings of each kind of unit in `word`, a tuple of segments and "+"."""
        segments = [segment for segment in word if segment != "+"]
        follows_boundary = [previous == "+" for previous, item in zip(("", *word), word) if item != "+"]
        roles, syllable_indices = self._parse_syllables(segments)
        characters = [self.characters[pair] for pair in zip(segments, roles)]

        text = ""
        for index, character in enumerate(characters):
            begins_syllable = self.rule and (
                index == 0 or syllable_indices[index] > syllable_indices[index - 1]
            )
            text += ["", "+", "$", "&"][follows_boundary[index] + 2 * bool(begins_syllable)] + character
        units = {"word": [f"#{text}{'$' if self.rule else ''}#"]}
        for unit, unit_roles in (("syllable", _ROLES), ("onset", ["onset"]), ("coda", ["coda"])):
            parts = [""] * (syllable_indices[-1] + 1)
            for character, role, syllable_index in zip(characters, roles, syllable_indices):
                parts[syllable_index] += character if role in unit_roles else ""
            units[unit] = [f"#{part}#" for part in parts]
        return units

    def _parse_syllables(self, segments):
        if not self.rule:
            return [""] * len(segments), [0] * len(segments)
        vowels = {segment for segment, sound in self.sounds.items() if "vowel" in sound.terms}
        roles, indices = syllabify_segments(segments, vowels, self.rule.onsets, self.rule.diphthongs)
        for index, role in enumerate(roles):
            if role not in ("onset", "coda", "attached"):
                is_long = self.sounds[segments[index]].terms & {"long", "diphthong"}
                is_closed = roles[index + 1 : index + 2] in (["coda"], ["attached"])
                roles[index] = "heavy" if is_long or is_closed else "light"
        return roles, indices


def read_sentence(sentence, language):
    """Return a predicate that is true of the results of `Language.encode_word` that `sentence` excludes."""
    return _SentenceReader(language).read_sentence(sentence.removesuffix("."))


class _SentenceReader:
    """A symbol is a pair (segment, role). A sequence is a list of regexes, one for each of its parts."""

    def __init__(self, language):
        self.language = language
        self.all_symbols = set(language.characters)
        self.nuclei = {pair for pair in self.all_symbols if pair[1] in ("light", "heavy")}
        self.tier = self.all_symbols
        self.bindings = {}

    def read_sentence(self, text):
        if text == "No possible word is penalised by this constraint":
            return lambda units: False
        text = re.sub(
            r"tone (\d+(?:(?:, | or )\d+)*)", lambda m: "tone_" + "_".join(re.findall(r"\d+", m[1])), text
        )
        text = re.sub(
            r"(with|without) (main|secondary|any|a|a \w+) (stress|tone)\b", _join_suffix_words, text
        )
        text = text.removesuffix(", some pairs more than others")
        text = text.removesuffix(", counting a long sound as one")

        if match := re.fullmatch("(?:Every word has|Almost every word has|Words tend to have) (.*)", text):
            regex = re.compile(self.format_class(self.read_symbols(match[1])))
            return lambda units: not regex.search(units["word"][0])

        text, _, tier_text = _partition(text, ", (?=ignoring |counting only )")
        text, domain, _ = _partition(text, " within a morpheme$| across a morpheme boundary$")
        unit, verb, sequences = self.read_clause(text, tier_text)
        if tier_text.startswith("ignoring"):
            self.tier = self.tier - self.read_symbols(tier_text.removeprefix("ignoring "))
        elif tier_text:
            self.tier = self.read_symbols(tier_text.removeprefix("counting only "))

        before = ["#"] if verb.startswith(("begin", "consist")) else []
        after = ["#"] if verb.startswith(("end", "consist")) else []
        regexes = [_join_parts([*before, *sequence, *after], domain) for sequence in sequences]
        regex = re.compile("|".join(regexes) or "(?!)")
        hidden = {ord(self.language.characters[pair]): None for pair in self.all_symbols - self.tier}
        return lambda units: any(regex.search(string.translate(hidden)) for string in units[unit])

    def read_clause(self, text, tier_text):
        """Return the unit that the clause is about, its verb, and the sequences that it excludes."""
        if match := re.fullmatch(
            "(.*) (?:almost always|always|tend to) (agree|differ) in (.*)", re.sub(" almost", "", text)
        ):
            return "word", "has", self.read_agreement(*match.groups())
        doubling_regex = (
            "No (.*) is doubled|(.*) (?:are almost never|tend not to be) doubled"
            "|(?:No word doubles|Almost no word doubles|Words tend not to double) (.*)"
        )
        if match := re.fullmatch(doubling_regex, text):
            symbols = self.read_symbols(
                match[match.lastindex][0].lower() + match[2][1:] if match[2] else match[match.lastindex]
            )
            return "word", "has", self.list_pairs(symbols, "identical", symbols)

        verbs = "has|have|avoid|begins? with|ends? in|consists? of just"
        opening = "(?:No |Almost no )?((?i:word|syllable|onset|coda))(?:s tend to|s tend not to)?"
        unit, verb, body = re.fullmatch(f"{opening} ({verbs}) (.*)", text).groups()
        has_inner_or = "; or " in body or re.search("either (?!“)", body)
        phrases = body.split("; or " if has_inner_or else ", or ")
        return unit.lower(), verb, [sequence for phrase in phrases for sequence in self.read_phrase(phrase)]

    def read_agreement(self, subject, verb, property_name):
        if match := re.fullmatch("Where (.*) is followed by (.*), the two", subject):
            first, second = map(self.read_symbols, match.groups())
        elif subject == "The vowels of neighbouring syllables":
            first = second = self.tier = self.nuclei
        else:
            first = second = self.read_symbols(re.fullmatch("(?:Adjacent|Successive) (.*)", subject)[1])
        terms = set(_AGREEMENT_TERMS[property_name].split())
        marked = {pair for pair in self.all_symbols if self.language.sounds[pair[0]].terms & terms}
        pairs = [(first & marked, second - marked), (first - marked, second & marked)]
        if verb == "differ":
            pairs = [(first & marked, second & marked), (first - marked, second - marked)]
        return [list(map(self.format_class, pair)) for pair in pairs]

    def read_phrase(self, text):
        """Return the sequences that one alternative denotes."""
        text, syllable_phrase, rest = _partition(text, " in the next syllable| in neighbouring syllables")
        if syllable_phrase:
            self.tier = self.nuclei
        text = (text + rest).replace(" in a row", "")

        if match := re.fullmatch(f"more than {_NUMBER} (.*)", text):
            symbols = self.read_symbols(match[2])
            self.tier = symbols
            return [[self.format_class(symbols)] * (_NUMBERS[match[1]] + 1)]
        if match := re.fullmatch(
            "two (identical|different) sounds(?: separated by (.*))?, where both are (.*)", text
        ):
            symbols = self.read_symbols(match[3])
            return self.list_pairs(symbols, match[1], symbols, match[2])
        if match := re.fullmatch("two (identical|different) (.*) separated by (.*)", text):
            symbols = self.read_symbols(match[2])
            return self.list_pairs(symbols, match[1], symbols, match[3])
        if match := re.fullmatch("(.*) followed by a different (?:sound that is )?(.*)", text):
            first = self.read_symbols(match[1])
            return self.list_pairs(
                first, "different", first if match[2] == "one of these" else self.read_symbols(match[2])
            )
        if match := re.fullmatch("(.*) followed by another of these", text):
            return [[self.format_class(self.read_symbols(match[1]))] * 2]
        if match := re.fullmatch("(.*) followed at any distance by (.*)", text):
            return [[self.read_part(match[1]), ".*", self.read_part(match[2])]]
        if match := re.fullmatch("(.*), where ([A-Z] is .*?)(?: and (?:the two|all of them) differ)?", text):
            return self.read_variables(match[1], match[2])
        return self.read_sequence(text)

    def read_variables(self, text, definitions):
        letters_and_names = re.split("(?:^|, )([A-Z]) is ", definitions)[1:]
        letters = letters_and_names[::2]
        domains = [{segment for segment, _ in self.read_symbols(name)} for name in letters_and_names[1::2]]
        sequences = []
        for segments in permutations(self.language.sounds, len(letters)):
            if all(segment in domain for segment, domain in zip(segments, domains)):
                self.bindings = dict(zip(letters, segments))
                sequences += self.read_sequence(text)
        return sequences

    def read_sequence(self, text):
        sequences = [[]]
        for part in _split_outside_quotes(text, " followed by |, then | and then "):
            if match := re.fullmatch("two (identical|different) (.*)", part):
                symbols = self.read_symbols(match[2])
                options = self.list_pairs(symbols, match[1], symbols)
            elif match := re.fullmatch(f"{_NUMBER} (?!or more)(.*)", part):
                options = [[self.read_part(match[2])] * _NUMBERS[match[1]]]
            else:
                options = [[self.read_part(part)]]
            sequences = [sequence + option for sequence in sequences for option in options]
        return sequences

    def read_part(self, text):
        """Return the regex for one part of a sequence."""
        if text in _JUNCTURES:
            return _JUNCTURES[text]
        if match := re.fullmatch(f"(?:any number of|{_NUMBER} or more) (?:instances of )?(.*)", text):
            return f"(?:[+$&]*{self.read_part(match[2])}){{{_NUMBERS.get(match[1], 0)},}}"
        if match := re.fullmatch("(?:an optional|optionally) (.*)", text):
            return f"(?:{self.read_part(match[1])})?"
        if text.removeprefix("either ").startswith("“"):
            alternatives = _split_outside_quotes(text.removeprefix("either "), " or ")
            sequences = [sequence for item in alternatives for sequence in self.read_sequence(item[1:-1])]
            return f"(?:{'|'.join(map(_join_parts, sequences))})"
        if text.startswith("a word edge"):
            rest = text.removeprefix("a word edge").removeprefix(" or ")
            return f"(?:#|{self.read_part(rest)})" if rest else "#"

        letter, _, condition = text.partition(" when it is ")
        if letter not in self.bindings:
            return self.format_class(self.read_symbols(text))
        symbols = self.read_symbols(condition) if condition else self.all_symbols
        return self.format_class({pair for pair in symbols if pair[0] == self.bindings[letter]})

    def list_pairs(self, first, relation, last, middle_text=None):
        (middle,) = self.read_sequence(middle_text) if middle_text else [[]]
        sequences = []
        for segment in self.language.sounds:
            copies = {pair for pair in self.all_symbols if pair[0] == segment}
            partners = last & copies if relation == "identical" else last - copies
            sequences.append([self.format_class(first & copies), *middle, self.format_class(partners)])
        return sequences

    def format_class(self, symbols):
        return (
            f"[{''.join(self.language.characters[pair] for pair in sorted(symbols))}]" if symbols else "(?!)"
        )

    def read_symbols(self, text):
        """Return the symbols that a singular or plural noun phrase denotes."""
        if text.startswith("either ") or ", and " in text:
            return set().union(
                *map(self.read_symbols, re.split(", or |, and ", text.removeprefix("either ")))
            )
        if text in ("an onset", "a coda"):
            return {pair for pair in self.all_symbols if pair[1] == text.split()[1]}

        roles = _ROLES
        context = next((context for context in _CONTEXTS if text.endswith(context)), "")
        if context:
            roles = _CONTEXTS[context]
        elif match := re.fullmatch(r"(?:an? )?((?:un)?stressed )?(heavy |light )?syllables?(.*)", text):
            self.tier = self.nuclei
            roles = [match[2].strip()] if match[2] else ["heavy", "light"]
            is_prosodic = not match[3] or re.fullmatch(f"(?:{_PROSODIC_SUFFIX})", match[3])
            text = (
                f"{match[1] or ''}syllabic sound{match[3]}"
                if is_prosodic
                else match[3].removeprefix(" with ")
            )
        segments = self.read_segments(
            re.sub("main stress(es)?", "vowel with main_stress", text.removesuffix(context))
        )
        return {(segment, role) for segment in segments for role in roles}

    def read_segments(self, text):
        text, _, exceptions = text.partition(" other than ")
        if not exceptions:
            return self.read_union(text)
        last_term = re.split(", | or | and ", text)[-1]
        has_modifier = bool(re.search("stress|with", last_term))
        return self.read_union(text) - self.read_union(exceptions, has_modifier)

    def read_union(self, text, has_modifier=False):
        """Read a list of terms. A modifier on a symbol applies to the whole list of vowels that it is in."""
        text = text.replace("with or without stress", "with any_stress")
        terms = [_partition(term, _PROSODIC_SUFFIX)[:2] for term in re.split(", | or | and ", text)]
        segments = set()
        adjective = ""
        for index, (term, suffix) in enumerate(terms):
            words = term.removeprefix("the sound ").split()
            sounds = self.language.sounds.values()
            if not any(words[-1] in (sound.segment, sound.stem) for sound in sounds):
                segments |= {
                    sound.segment
                    for sound in sounds
                    if _is_in_class(sound, words) and _has_suffix(sound, suffix)
                }
                continue

            adjective = words[0] if len(words) > 1 else adjective
            suffix = next((later for _, later in terms[index:] if later), "")
            is_stem = adjective or suffix or has_modifier or words[-1] not in self.language.sounds
            for sound in sounds:
                if words[-1] == (sound.stem if is_stem else sound.segment):
                    is_modified = _has_suffix(sound, suffix) and (not adjective or adjective in sound.terms)
                    segments |= {sound.segment} if is_modified or "vowel" not in sound.terms else set()
        return segments


def _is_in_class(sound, words):
    *adjectives, noun = [word for word in words if word not in ("a", "an", "any")]
    noun = noun.removesuffix("s")
    if "non-existent" in adjectives:
        return False
    return all(_has_term(sound, term) for term in (*adjectives, noun))


def _has_suffix(sound, suffix):
    if not suffix or "any_" in suffix:
        return True
    preposition, value = suffix.split()
    values = {f"tone_{tone}" for tone in value.split("_")[1:]} if value.startswith("tone_") else {value}
    return bool(values & sound.prosody) == (preposition == "with")


def _join_suffix_words(match):
    return f"{match[1]} {match[2].replace(' ', '_')}_{match[3]}"


def _partition(text, regex):
    """Like `str.partition`, with a regular expression for the separator."""
    match = re.search(regex, text)
    return (text[: match.start()], match[0], text[match.end() :]) if match else (text, "", "")


def _split_outside_quotes(text, regex):
    parts = []
    start = 0
    for match in re.finditer(regex, text):
        if text.count("“", 0, match.start()) == text.count("”", 0, match.start()):
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def _join_parts(parts, domain=""):
    """Join regexes, allowing the junctures between them that `domain` allows."""
    if "across" in domain:
        splits = [(parts[:index], parts[index:]) for index in range(1, len(parts))]
        return (
            "|".join(f"{_join_parts(left)}[+$&]*[+&][+$&]*{_join_parts(right)}" for left, right in splits)
            or "(?!)"
        )
    return ("[$]*" if domain else "[+$&]*").join(parts)
