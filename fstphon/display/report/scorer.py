"""Exports a grammar as JSON data, with which the report's scripts read and score words in the browser.

The entry points are `build_scorer_data` and `build_length_data`. static/scorer.js reproduces
`Grammar.score_words` by running the grammar's own automata, and static/segmenter.js reproduces `Segmenter`.

The automata count violations, but do not tell where a violation begins. So each constraint is also exported
as a regular expression, which serves only to highlight the violating segments. It matches a string with one
*code* character for each symbol and each juncture:

- Symbol i is `chr(256 + i)`. The word boundary follows the last symbol. If any constraint refers to syllable
  weight, all of them read the symbols of `WeightAlphabet`, so that a violation is counted where it ends.
- "+" is a morpheme boundary, "$" is a syllable boundary, and "&" is both.
"""

import base64
import re
from typing import Any

import numpy as np

from fstphon.analysis.constraint_types import build_ban_mask, resolve_constraint_types
from fstphon.constraints.constraint import ACROSS_MORPHEMES, Constraint
from fstphon.description.word_explanation import WordExplainer
from fstphon.formats.words import optional_sounds
from fstphon.formats.words.conventions import NON_EJECTIVE_APOSTROPHE_RULE, TranscriptionConventions
from fstphon.formats.words.stress import STRESS_RULE
from fstphon.model.best_variants import TIE_TOLERANCE
from fstphon.model.grammar import LOG_Z_LENGTH_MARGIN, Grammar, WeightedConstraint
from fstphon.model.percentiles import SCORE_DECIMALS, resolve_quantiles
from fstphon.phonology import FeatureChart, arpabet
from fstphon.phonology.ipa import segment_parser, syllable_tones, transcription
from fstphon.phonology.ipa.alphabets import ARPABET, ARPABET_VOWELS
from fstphon.phonology.ipa.tone_charts import is_tone_chart
from fstphon.phonology.pattern import PatternGroup
from fstphon.phonology.stress_variants import StressVariants
from fstphon.phonology.transliteration import convert_from_ipa
from fstphon.wfst.automaton import Automaton, index_unique_rows
from fstphon.wfst.constraint_compiler import compile_constraint, expand_variable_bindings
from fstphon.wfst.syllabifier import build_syllabifier
from fstphon.wfst.syllable_weight import build_weight_alphabet
from fstphon.wfst.symbol_table import SymbolTable

_FIRST_SYMBOL_CODE = 256
_JUNCTURE_REGEXES = {"+": "([+&])", "$": "([$&])", "+$": "(&)"}
_OPTIONAL_JUNCTURES_REGEX = "[+$&]*"


def build_scorer_data(grammar: Grammar) -> dict[str, Any]:
    """Return the argument of the `Scorer` constructor in static/scorer.js, without `build_length_data`."""
    symbols = grammar.symbols

    weight_tables = []
    for table in grammar.weight_tables:
        contexts = table.build_context_automaton(symbols)
        automaton = _encode_automaton(
            contexts.automaton, contexts.context_indices[table.name], table.build_arc_weights(symbols)
        )
        score_name = "residual" if table is grammar.residual else "background"
        weight_tables.append({"scoreName": score_name, "automaton": automaton})

    constraint_symbols = symbols
    weight_data = None
    if any(constraint.needs_weight(symbols) for constraint in grammar.constraints):
        alphabet = build_weight_alphabet(symbols)
        constraint_symbols = alphabet.symbols
        weight_data = {
            "heavySymbols": alphabet.heavy_symbols.tolist(),
            "addsWeight": alphabet.adds_weight.tolist(),
            "isTone": alphabet.is_tone.tolist(),
        }

    explainer = WordExplainer(grammar, resolve_constraint_types(grammar))
    constraints = [
        _encode_constraint(entry, grammar, constraint_symbols)
        | {"sentence": explainer.describe_constraint(index)}
        for index, entry in enumerate(grammar.entries)
    ]
    symbol_rows = zip(symbols.segment_ids.tolist(), symbols.roles.tolist(), symbols.follows_boundary.tolist())
    syllabifier = build_syllabifier(symbols)
    ban_mask = build_ban_mask(grammar)
    return {
        "symbols": list(symbol_rows),
        "syllabifier": _encode_automaton(syllabifier, syllabifier.transition_class, syllabifier.arc_mask),
        "hasSyllables": bool(symbols.syllable_rule),
        "hasMorphemes": symbols.has_morphemes,
        "constraints": constraints,
        "weightAlphabet": weight_data,
        "boundarySymbol": len(constraint_symbols),
        "banMask": None if ban_mask is None else ban_mask.tolist(),
        "weightTables": weight_tables,
        "segmenter": _build_segmenter_data(grammar.chart),
        "arpabet": _build_arpabet_tables(grammar.chart),
        "stress": _build_stress_data(grammar.chart),
    }


def build_length_data(grammar: Grammar) -> dict[str, Any]:
    """Return the data that converts scores to probabilities and percentiles, indexed by word length.

    Raises:
        LimitError: The grammar machine is too large to compute log Z_n.
    """
    max_length = max(grammar.lengths) + LOG_Z_LENGTH_MARGIN
    score_quantiles = None
    if grammar.score_quantiles:
        lengths = range(1, max_length + 1)
        score_quantiles = {n: resolve_quantiles(grammar.score_quantiles, n).tolist() for n in lengths}
    return {
        "scoreQuantiles": score_quantiles,
        "scoreDecimals": SCORE_DECIMALS,
        "logZ": grammar.compute_log_z(max_length).tolist(),
        "lengthLogProbs": grammar.compute_length_log_probs(np.arange(max_length + 1)).tolist(),
        "trainingLengths": list(grammar.lengths),
    }


def _encode_constraint(entry: WeightedConstraint, grammar: Grammar, symbols: SymbolTable) -> dict[str, Any]:
    constraint = entry.constraint
    machine = compile_constraint(constraint, symbols)
    tier_mask = constraint.tier.get_member_mask(symbols)

    alternatives: list[Any] = []
    for term in constraint.terms:
        alternatives += expand_variable_bindings(term.pattern, symbols, tier_mask)

    return {
        "label": constraint.label,
        "weight": None if np.isnan(entry.weight) else entry.weight,
        "observed": entry.observed,
        "tierName": constraint.tier.text,
        "targetedSegments": _find_targeted_segments(constraint, grammar),
        "automaton": _encode_automaton(
            machine.automaton, machine.violation_row_index[0], machine.violation_rows
        ),
        "tierPattern": _build_character_class(tier_mask | symbols.boundary_mask),
        "matchPattern": _build_regex(PatternGroup(tuple(alternatives)), tier_mask),
        "isAcrossMorphemes": constraint.domain == ACROSS_MORPHEMES,
    }


def _find_targeted_segments(constraint: Constraint, grammar: Grammar) -> list[str]:
    """Return the members of the constraint's classes, ignoring any class that contains every segment."""
    segments: set[str] = set()
    for element in set(constraint.iter_elements()):
        if not element.metasymbol:
            members = grammar.get_matching_segments(element, constraint)
            if len(members) < len(grammar.chart):
                segments.update(members)
    return sorted(segments)


def _build_regex(pattern: PatternGroup | int | str, tier_mask: int) -> str:
    """Translate a group, a bit mask of symbols or a juncture to a regular expression over codes.

    The expression captures each juncture that the pattern names, which is highlighted, and each wildcard
    stretch (`...`), which is not.
    """
    if isinstance(pattern, str):
        return _OPTIONAL_JUNCTURES_REGEX + _JUNCTURE_REGEXES[pattern]
    if not isinstance(pattern, PatternGroup):
        return _OPTIONAL_JUNCTURES_REGEX + _build_character_class(pattern)

    alternatives = []
    for sequence in pattern.alternatives:
        alternatives.append("".join(_build_regex(item, tier_mask) for item in sequence))
    quantifier = f"{{{pattern.min_repeats},{pattern.max_repeats or ''}}}"
    regex = f"(?:{'|'.join(alternatives)}){quantifier}"

    is_wildcard = pattern == PatternGroup(((tier_mask,),), 0, None)
    return f"({regex})" if is_wildcard else regex


def _build_character_class(symbol_mask: int) -> str:
    """Return a regex character class for the codes of the symbols in a bit mask."""
    bits = f"{symbol_mask:b}"[::-1]  # Character i is bit i.
    ranges = []
    for run in re.finditer("1+", bits):
        first_code = chr(_FIRST_SYMBOL_CODE + run.start())
        last_code = chr(_FIRST_SYMBOL_CODE + run.end() - 1)
        ranges.append(f"{first_code}-{last_code}")
    return f"[{''.join(ranges)}]"


def _encode_automaton(automaton: Automaton, value_row: np.ndarray, arc_values: np.ndarray) -> dict[str, Any]:
    """Encode a DFA with a value on each arc, for the class `Automaton` in static/scorer.js.

    To keep the report small, symbols with the same targets and values are merged into a *symbol class*, and
    each distinct value is stored once. In state s, a symbol of class c has the value
    `values[valueIndex[valueRow[s], c]]` and leads to `nextState[transitionClass[s], c]`.

    Args:
        automaton: The transitions.
        value_row: [state] The row of `arc_values` for each state.
        arc_values: [row, symbol + 1] The values. The last column is for the end of the word, which is
            encoded as one more symbol.
    """
    next_state = np.pad(automaton.next_state, ((0, 0), (0, 1)))
    symbol_class, class_representatives = index_unique_rows(np.vstack([next_state, arc_values]).T)
    values, value_index = np.unique(arc_values[:, class_representatives], return_inverse=True)
    return {
        "symbolClass": _encode_array(symbol_class),
        "transitionClass": _encode_array(automaton.transition_class),
        "nextState": _encode_array(next_state[:, class_representatives]),
        "valueRow": _encode_array(value_row),
        "valueIndex": _encode_array(value_index),
        "values": (values + 0.0).tolist(),  # The addition converts Booleans to floats, and -0.0 to 0.0.
    }


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    """Encode nonnegative integers as Base64, in the narrowest little-endian type that holds them."""
    item_size = np.min_scalar_type(array.max()).itemsize
    data = array.astype(f"<u{item_size}").tobytes()
    return {"itemSize": item_size, "base64": base64.b64encode(data).decode()}


def _build_tone_tables(chart: FeatureChart) -> dict[str, Any]:
    """Return the argument of `ToneTokenizer` in static/tones.js."""
    return {
        "rewrites": [(pattern, text.replace("\\", "$")) for pattern, text, _ in syllable_tones.TONE_REWRITES],
        "sonorityByLetter": syllable_tones.SONORITY_BY_LETTER,
        "segmentPattern": syllable_tones.build_segment_pattern(chart.segments),
        "letterPattern": syllable_tones.LETTER_PATTERN,
        "diacriticsPattern": syllable_tones.DIACRITICS_PATTERN,
        "tonePattern": syllable_tones.TONE_PATTERN,
        "pitchPattern": syllable_tones.PITCH_PATTERN,
    }


def _build_arpabet_tables(chart: FeatureChart) -> dict[str, Any] | None:
    """Return the tables of `ArpabetReader` in static/arpabet.js, or None if `chart` is not for ARPABET."""
    if not arpabet.find_arpabet_segments(chart):
        return None
    reader = arpabet.ArpabetReader(chart)
    ambiguous_letters = arpabet.REPLACEMENTS_BY_AMBIGUOUS_IPA
    return {
        "symbols": list(ARPABET),
        "vowels": list(ARPABET_VOWELS),
        "tokenBySymbol": reader.token_by_symbol,
        "symbolsByIpa": reader.symbols_by_ipa,
        "digitByStressMark": arpabet.DIGIT_BY_STRESS_MARK,
        "ignoredIpaPattern": arpabet.IGNORED_IPA_PATTERN,
        "phrasePattern": arpabet.PHRASE_PATTERN,
        "adviceByToken": {token: arpabet.format_arpabet_advice(token, chart) for token in ambiguous_letters},
        "defaultAdvice": arpabet.format_arpabet_advice("", chart),
    }


def _build_stress_data(chart: FeatureChart) -> dict[str, Any]:
    """Return the data of `StressAssigner` in static/stress.js."""
    variants = StressVariants.from_chart(chart)
    return {
        "rule": STRESS_RULE,
        "tieTolerance": TIE_TOLERANCE,
        "isArpabetAlphabet": arpabet.is_arpabet_alphabet(chart.alphabet),
        "segmentsByVowel": variants.segments_by_vowel,
        "stressedSegments": sorted(variants.stressed_segments),
        "missingVowels": variants.list_missing_vowels(chart),
    }


def _build_segmenter_data(chart: FeatureChart) -> dict[str, Any]:
    """Return the argument of the `Segmenter` constructor in static/segmenter.js."""
    # The conventions have no alphabet if the chart's segments are themselves written in that alphabet.
    conventions = TranscriptionConventions(
        (), chart.segment_index, chart.is_generated, is_bracketed=False, alphabet=chart.alphabet
    )
    return {
        "segments": chart.segments,
        "spellings": convert_from_ipa(chart.segments, conventions.alphabet),
        "isGeneratedChart": chart.is_generated,
        "alphabet": conventions.alphabet,
        "annotationRules": [(rule.pattern, rule.replacement) for rule in conventions.annotation_rules],
        "optionalSounds": {
            "pattern": optional_sounds.OPTIONAL_SOUND_PATTERN,
            "commentPattern": optional_sounds.COMMENT_PATTERN,
            "maxCount": optional_sounds.MAX_OPTIONAL_SOUNDS,
        },
        "hasSyllableTones": is_tone_chart(chart),
        "toneTables": _build_tone_tables(chart),
        "ipaTables": {
            "vowels": segment_parser.VOWELS,
            "diacritics": segment_parser.DIACRITIC_CHARS,
            "tieBars": segment_parser.TIE_BARS,
            "toneChars": segment_parser.TONE_CHARS,
            "toneAccents": segment_parser.TONE_ACCENTS,
            "normalizationTable": segment_parser.NORMALIZATION_TABLE,
            "boundaryReplacements": transcription.BOUNDARY_REPLACEMENTS,
            "droppedMarks": list(transcription.DROPPED_MARK_MESSAGES),
            "nonEjectiveApostrophePattern": NON_EJECTIVE_APOSTROPHE_RULE.pattern,
            "unspacedSegmentPattern": transcription.UNSPACED_SEGMENT_PATTERN,
            "invisibleCharPattern": transcription.INVISIBLE_CHAR_REGEX.pattern,
            "tonePattern": transcription.TONE_REGEX.pattern,
            "arpabetPattern": transcription.ARPABET_REGEX.pattern,
        },
    }
