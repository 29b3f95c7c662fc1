"""Write files in the layouts of the UCLA Phonotactic Learner and maxent.jar.

The entry points are `format_grammar`, `format_projections` and `format_scores`. Each takes a `learner`, which
is "ucla" or "maxent", and raises `FstphonError` if that learner cannot express the grammar.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.constraints import DEFAULT_TIER, Constraint, Tier
from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import CommandName, Parameter
from fstphon.core.table import deduplicate_names
from fstphon.formats.tsv import format_tsv
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.phonology import Corpus
from fstphon.phonology.pattern import SEGMENT_FEATURE_VALUE

# For each learner, these are the pattern elements that it writes differently from fstphon.
_ELEMENT_TRANSLATIONS = {
    "ucla": {"#": "[+word_boundary]", "[]": "[-word_boundary]"},
    "maxent": {"#": "[+wb]", "[]": "[-wb]", ".": "[]"},
}
_MAXENT_COLUMNS = ("projection", "constraint", "weight", "observed", "expected")
# Only maxent.jar has values for these, so they are written as null.
_MAXENT_NULL_COLUMNS = ("plog", "objective", "heldoutPlog", "regexp")
_DEFAULT_MAX_LENGTH = 3
_DECIMAL_COUNT = 12


class _GrammarColumns(NamedTuple):
    constraints: list[str]
    tier_names: list[str]
    weights: list[str]


def format_grammar(grammar: Grammar, learner: str) -> str:
    """Return the text of the learner's grammar file."""
    grammar = _convert_grammar(grammar, learner)
    columns = _format_columns(grammar, learner)
    if learner == "ucla":
        tier_cells = [f"(tier={name})" for name in columns.tier_names]
        return format_tsv(zip(columns.constraints, tier_cells, columns.weights))

    rows = [[*_MAXENT_COLUMNS, *_MAXENT_NULL_COLUMNS]]
    null_cells = ["null"] * len(_MAXENT_NULL_COLUMNS)
    for entry, constraint, tier_name, weight in zip(grammar.entries, *columns):
        counts = [_format_number(entry.observed), _format_number(entry.expected)]
        rows.append([tier_name, constraint, weight, *counts, *null_cells])
    return format_tsv(rows)


def format_projections(grammar: Grammar, learner: str) -> str:
    """Return the text of the learner's projections file, which defines the tiers that the grammar names."""
    rows: list[tuple[str | int, ...]] = []
    if learner == "maxent":
        rows.append((DEFAULT_TIER, "any", "all", _get_max_length(grammar, Tier())))

    for tier, name in _assign_tier_names(grammar).items():
        criteria = tier.text[1:-1]
        features = grammar.chart.features if tier.features is None else tier.features
        max_length = _get_max_length(grammar, tier)
        if learner == "ucla":
            feature_list = ", ".join([*features, "word_boundary"])
            rows.append((f"{name} {criteria.replace(',', ', ')} : {feature_list}  Grams: {max_length}",))
        else:
            rows.append((name, criteria, ",".join(["wb", *features]), max_length))
    return format_tsv(rows)


def format_scores(grammar: Grammar, learner: str, words: Corpus, labels: list[str]) -> str:
    """Return the learner's table of scores and violations. Only "ucla" includes each word's label."""
    grammar = _convert_grammar(grammar, learner)
    columns = _format_columns(grammar, learner)
    violations = grammar.count_violations(words).tolist()
    scores = grammar.score_words(words)
    word_texts = words.format_words()

    if learner == "ucla":
        # The header has three rows: the constraints, their tiers and their weights.
        rows = [["word", "score", *column, "annotation"] for column in columns]
        for word, harmony, counts, label in zip(word_texts, scores.harmony, violations, labels):
            rows.append([f"{word} ", _format_number(-harmony), *counts, label])
        return format_tsv(rows)

    rows = [["x", "hx", "logProbx", *columns.constraints, "violated_constraints"]]
    for word, harmony, log_prob, counts in zip(word_texts, scores.harmony, scores.log_prob, violations):
        log_prob_cell = _format_number(None if np.isnan(log_prob) else log_prob)
        violated_cell = "".join(f"{text}, " for text, count in zip(columns.constraints, counts) if count)
        rows.append([word, _format_number(harmony), log_prob_cell, *counts, violated_cell])
    return format_tsv(rows)


def _convert_grammar(grammar: Grammar, learner: str) -> Grammar:
    """Reject weight tables and syllables, and expand each feature variable into its values."""
    if grammar.weight_tables:
        learn_command = CommandName("learn", Parameter("method", "gain"), Parameter("identity", False))
        fit_command = CommandName("fit", Parameter("background", "none"))
        raise FstphonError(
            f"the {learner} layout cannot express a background or a residual",
            hint="use " + learn_command + " or " + fit_command,
        )
    for constraint in grammar.constraints:
        if constraint.needs_syllables(grammar.chart):
            raise FstphonError(f"the {learner} layout cannot express {constraint.label}: it has no syllables")

    entries: list[WeightedConstraint] = []
    for entry in grammar.entries:
        expansions = [WeightedConstraint(part, entry.weight) for part in entry.constraint.expand_variables()]
        entries += expansions or [entry]
    return replace(grammar, entries=tuple(entries))


def _format_columns(grammar: Grammar, learner: str) -> _GrammarColumns:
    name_by_tier = _assign_tier_names(grammar)
    return _GrammarColumns(
        constraints=[_format_constraint(constraint, learner) for constraint in grammar.constraints],
        tier_names=[name_by_tier.get(constraint.tier, DEFAULT_TIER) for constraint in grammar.constraints],
        weights=[_format_number(weight) for weight in grammar.weights],
    )


def _format_constraint(constraint: Constraint, learner: str) -> str:
    elements = []
    for element in constraint.simple_sequence:
        values = tuple(value for value in element.values if value != SEGMENT_FEATURE_VALUE)
        elements.append(element._replace(values=values))

    error_prefix = f"the {learner} layout cannot express {constraint.text}: it has no"
    require(
        elements and not any(element.coindex or element.segments for element in elements),
        f"{error_prefix} identity, segment lists, boundaries other than #, optional or repeated parts, "
        "or OCP-Place",
    )
    if learner == "ucla" and any(element.metasymbol == "." for element in elements):
        raise FstphonError(f"{error_prefix} position for a segment or boundary")
    if learner == "maxent" and any(element.is_complement for element in elements):
        raise FstphonError(f"{error_prefix} complement classes")

    translations = _ELEMENT_TRANSLATIONS[learner]
    text = "".join(translations.get(element.text, element.text) for element in elements)
    return f"*{text}" if learner == "ucla" else text


def _assign_tier_names(grammar: Grammar) -> dict[Tier, str]:
    """Give each tier except the default a distinct name without whitespace."""
    all_tiers = dict.fromkeys(constraint.tier for constraint in grammar.constraints)
    tiers = [tier for tier in all_tiers if tier.text != DEFAULT_TIER]
    names = []
    for tier in tiers:
        require(
            tier.element.values and not tier.element.is_complement,
            f"the Java learners' tiers are feature values, so they cannot express {tier.text}",
        )
        name = tier.name or tier.text.strip("[]").replace(",", "")
        names.append("".join(name.split()))
    return dict(zip(tiers, deduplicate_names(names, [DEFAULT_TIER])))


def _get_max_length(grammar: Grammar, tier: Tier) -> int:
    """Return the tier's maximum length, raised if necessary to that of its longest constraint."""
    lengths = [
        len(constraint.simple_sequence) for constraint in grammar.constraints if constraint.tier == tier
    ]
    return max([tier.max_length or _DEFAULT_MAX_LENGTH, *lengths])


def _format_number(value: float | None) -> str:
    if value is None:
        return "null"
    # Adding 0.0 converts -0.0 to 0.0.
    return np.format_float_positional(value + 0.0, _DECIMAL_COUNT, trim="-")
