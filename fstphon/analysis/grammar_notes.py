"""Describe the parts of a grammar that its constraint table does not show.

`format_grammar_notes` returns all the notes, and `format_tier_note` the note for one tier.
`log_missing_profile` says what the sketch of an older grammar lacks.
"""

from collections.abc import Sequence

from fstphon.constraints import Constraint, Tier
from fstphon.core.errors import log
from fstphon.core.messages import CommandName, Hint
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar
from fstphon.model.training import DiscoveredTier
from fstphon.phonology import FeatureChart
from fstphon.phonology.syllables import SyllableRule


def format_grammar_notes(grammar: AnyGrammar, constraints: Sequence[Constraint]) -> list[str]:
    """Return notes on the grammar's tiers, syllables, fixed weights, background, residual and rare segments.

    A tier gets a note if one of `constraints` uses it, or if tier discovery selected it.
    """
    discovery_by_tier = {discovery.tier: discovery for discovery in grammar.training.found_tiers}
    constraint_tiers = [constraint.tier for constraint in constraints]
    notes = []
    for tier in dict.fromkeys([*constraint_tiers, *discovery_by_tier]):
        if not tier.is_default:
            notes.append(format_tier_note(tier, grammar.chart, discovery_by_tier.get(tier)))

    if grammar.symbols.syllable_rule:
        notes.append(_format_syllable_note(grammar.symbols.syllable_rule))
        if any(constraint.needs_weight(grammar.chart) for constraint in constraints):
            notes.append(_format_weight_note(grammar.symbols.syllable_rule))
    if isinstance(grammar, MappingGrammar) and grammar.fixed_weight_count:
        notes.append(f"Weights 1 to {grammar.fixed_weight_count} were learned from words, and held.")
    if grammar.background.kind != "none":
        notes.append(f"The constraints are judged against a background of {grammar.background.kind}.")
    if grammar.residual:
        notes.append(
            "A word's score also depends on how common its sequences of three segments are. That part of the "
            "score is called the residual, and it changes none of these figures."
        )
    if grammar.symbols.backoff_segments:
        notes.append(
            f"To find syllables and constraints, each of the {len(grammar.symbols.backoff_segments)} rarest "
            "segments was treated as the most similar common one. The residual treats them so too."
        )
    return notes


def format_tier_note(tier: Tier, chart: FeatureChart, discovery: DiscoveredTier | None = None) -> str:
    """List the tier's segments and, if `discovery` is given, the evidence for which it was selected."""
    name = f" ({tier.name})" if tier.name else ""
    members = " ".join(chart.decode_mask(tier.get_member_mask(chart)))
    note = f"The tier {tier.text}{name} has {members}."
    if discovery:
        note += (
            f" It was found because, at a distance, {discovery.constraint} has {discovery.observed:,.0f}"
            f" violations on it where the nearer segments predict {discovery.expected:,.0f}."
        )
        if discovery.runners_up:
            note += f" Runners-up: {', '.join(discovery.runners_up)}."
    return note


def log_missing_profile(grammar: AnyGrammar) -> None:
    """If a grammar of words was trained on a corpus but has no profile of it, log how to get one."""
    if grammar.lengths and grammar.corpus_profile is None and not isinstance(grammar, MappingGrammar):
        hint = Hint("Running ", CommandName("learn"), " or ", CommandName("fit"), " again adds them.")
        log.info("This grammar does not record its onsets, codas or the spellings of its exceptions." + hint)


def _format_weight_note(rule: SyllableRule) -> str:
    causes = "a long vowel, a diphthong or a coda" if rule.heavy_codas else "a long vowel or a diphthong"
    return f"A syllable is heavy if it has {causes}."


def _format_syllable_note(rule: SyllableRule) -> str:
    onsets = ", ".join(" ".join(onset) for onset in rule.onsets)
    note = f"Between vowels, the onset is the longest of: {onsets or 'none'}."
    if rule.diphthongs:
        diphthongs = ", ".join(" ".join(diphthong) for diphthong in rule.diphthongs)
        note += f" Diphthongs: {diphthongs}."
    return note
