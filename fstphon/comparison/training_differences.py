"""Describe how the corpora, methods and options of the compared grammars differ (`describe_training`)."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from fstphon.core.messages import Message, Parameter, join_messages
from fstphon.description.naming.noun_phrases import join_words
from fstphon.learning.methods import list_method_names, load_method
from fstphon.model.grammar import Grammar
from fstphon.model.settings import Settings

# The verb phrase that links a grammar to its corpus, by `TrainingRecord.command`.
_COMMAND_PHRASES = {
    "learn": "learned from",
    "fit": "fitted to",
    "ocp": "fitted to",
    "import": "imported with",
}


def describe_training(grammars: Mapping[str, Grammar]) -> Message:
    """Return sentences that say where `grammars` come from, and in which settings they differ."""
    sentences: list[str] = [_describe_corpora(grammars)]
    trained_grammars = {name: grammar for name, grammar in grammars.items() if grammar.training.corpus}
    if len(trained_grammars) > 1:
        sentences.append(_describe_settings(trained_grammars))
    return join_messages(" ", sentences)


def _describe_corpora(grammars: Mapping[str, Grammar]) -> str:
    names_by_origin: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    digest_counts = Counter(grammar.training.corpus for grammar in grammars.values())
    for name, grammar in grammars.items():
        digest = grammar.training.corpus
        names_by_origin[_describe_origin(grammar, digest_counts[digest] > 1), digest].append(name)

    clauses = []
    for (origin, _), names in names_by_origin.items():
        subject = f"{join_words(names, 'and')} {'were' if len(names) > 1 else 'was'}"
        if len(names) == len(grammars):
            subject = "Both were" if len(names) == 2 else "All were"
        clauses.append(f"{subject} {origin}")
    has_different_corpora = len(digest_counts.keys() - {""}) > 1
    introduction = "Their word lists or charts differ: " if has_different_corpora else ""
    return f"{introduction}{'; '.join(clauses)}."


def _describe_origin(grammar: Grammar, shares_corpus: bool) -> str:
    if grammar.training.corpus:
        words = f"{'the same ' if shares_corpus else ''}{sum(grammar.lengths.values()):,.0f} words"
        return f"{_COMMAND_PHRASES[grammar.training.command]} {words}"
    if any(entry.observed is not None for entry in grammar.entries):
        return "fitted to mappings"
    return "given without a corpus"


def _describe_settings(grammars: Mapping[str, Grammar]) -> str:
    """List each grammar's settings that another grammar does not share, except a method's own defaults."""
    settings_by_name = {name: grammar.settings for name, grammar in grammars.items()}
    defaults_by_name = {name: _get_default_settings(grammar) for name, grammar in grammars.items()}
    all_learned = all(grammar.training.command == "learn" for grammar in grammars.values())

    phrases_by_name: dict[str, list[str]] = {name: [] for name in grammars}
    for setting in (field.name for field in fields(Settings)):
        values = {
            name: settings[setting] for name, settings in settings_by_name.items() if setting in settings
        }
        if len(set(map(str, values.values()))) < 2:
            continue
        is_default = all(value == defaults_by_name[name].get(setting) for name, value in values.items())
        if setting != "method" and all_learned and is_default:
            continue  # The difference follows from the difference in method.
        for name, value in values.items():
            phrases_by_name[name] += _format_setting(setting, value)

    if len({grammar.training.start for grammar in grammars.values()}) > 1:
        for name, grammar in grammars.items():
            if grammar.training.start:
                phrases_by_name[name].append(f"its own starting constraints ({len(grammar.training.start)})")

    clauses = [
        Message(f"{name} has ", join_messages(", ", phrases))
        for name, phrases in phrases_by_name.items()
        if phrases
    ]
    if not clauses:
        return "Their settings are the same." if all_learned else "They were fitted with the same settings."
    return Message("Their settings differ: ", join_messages("; ", clauses), ".")


def _get_default_settings(grammar: Grammar) -> dict[str, Any]:
    """Return the settings of the grammar's method when no option is given, or {} if it is not installed."""
    method_name = grammar.training.settings.method
    if method_name not in list_method_names():
        return {}
    defaults = load_method(method_name).resolve_settings(Settings(method=method_name))
    return replace(grammar.training, settings=defaults).serialize_settings()


def _format_setting(setting: str, value: Any) -> list[str]:
    """Return the mentions of the parameter that would give `value`. An unset option has none."""
    if setting == "tiers":
        return [Parameter("tier", tier) for tier in value]
    if value is None:
        return []
    # The parameter of a list, such as `trigram_limitation`, is a file whose name the grammar does not record.
    return [Parameter(setting) if isinstance(value, list) else Parameter(setting, value)]
