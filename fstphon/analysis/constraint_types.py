"""Determine which constraints of a grammar are bans, even if its file does not record their types.

The entry points are `resolve_constraint_types`, `build_ban_mask` and `log_missing_types`. A missing type is
estimated from the constraint's counts, because the full rule of `learn` and `fit` needs the corpus.
"""

import numpy as np

from fstphon.analysis.removal_effects import has_corpus_counts
from fstphon.constraints.constraint import BAN, TENDENCY
from fstphon.core.errors import log
from fstphon.core.messages import CommandName, Hint, Parameter
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar

# A constraint with no recorded type is a ban if its O/E is at most this.
MAX_BAN_OE_RATIO = 0.02
# It must also have at most this many violations for each word of the corpus.
MAX_BAN_EXCEPTION_RATE = 0.01

MISSING_TYPES_HINT = Hint(
    "Use ", CommandName("import", Parameter("corpus")), ", or give the constraint list a column 'type'."
)


def resolve_expected_by_chance(grammar: AnyGrammar) -> np.ndarray:
    """Return the stored counts expected by chance, or compute them for an older file that lacks them."""
    stored_counts = np.array([entry.expected_by_chance for entry in grammar.entries], float)
    if not (np.isnan(stored_counts).any() and has_corpus_counts(grammar)):
        return stored_counts
    if not grammar.chance_count_cache:
        from fstphon.learning.corpus_statistics import compute_expected_by_chance  # Loads numba.

        grammar.chance_count_cache[:] = compute_expected_by_chance(grammar)
    return np.array(grammar.chance_count_cache)


def resolve_constraint_types(grammar: AnyGrammar) -> list[str | None]:
    """Return each constraint's recorded type, or else the type that its counts imply, or else None."""
    recorded_types = [entry.type for entry in grammar.entries]
    if all(recorded_types) or not has_corpus_counts(grammar):
        return recorded_types

    observed = np.array([entry.observed for entry in grammar.entries], float)
    max_observed = np.minimum(
        MAX_BAN_OE_RATIO * resolve_expected_by_chance(grammar),
        MAX_BAN_EXCEPTION_RATE * sum(grammar.lengths.values()),
    )
    estimated_types = [BAN if is_ban else TENDENCY for is_ban in observed <= max_observed]
    return [recorded or estimated for recorded, estimated in zip(recorded_types, estimated_types)]


def build_ban_mask(grammar: Grammar) -> np.ndarray | None:
    """Return a mask [constraint] of the bans, or None if the grammar has constraints and none has a type."""
    types = resolve_constraint_types(grammar)
    if types and not any(types):
        return None
    return np.array([constraint_type == BAN for constraint_type in types], bool)


def log_missing_types(grammar: AnyGrammar) -> None:
    """If a grammar of words lacks recorded types, log the consequence and how to get them."""
    missing_count = sum(entry.type is None for entry in grammar.entries)
    if not missing_count or not isinstance(grammar, Grammar):
        return
    if has_corpus_counts(grammar):
        hint = Hint(
            "Running ", CommandName("learn"), " or ", CommandName("fit"), " again applies the full rule."
        )
        log.info("This grammar does not record its bans, so they are estimated from its counts." + hint)
    elif missing_count == len(grammar.entries):
        message = "This grammar has no constraint types, so it cannot say whether a word is well formed."
        log.info(message + MISSING_TYPES_HINT)
    else:
        message = (
            f"The type is missing for {missing_count} of the constraints, so those do not count as bans."
        )
        log.info(message + MISSING_TYPES_HINT)
