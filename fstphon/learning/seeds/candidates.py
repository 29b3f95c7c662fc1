"""The seed candidates of the method `simple`: `list_prosodic_seeds` and `list_tier_seeds`."""

import numpy as np

from fstphon.constraints.constraint import ACROSS_MORPHEMES, BAN, Constraint
from fstphon.constraints.notation import parse_constraint
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.space import list_domains
from fstphon.learning.search.search_context import SearchContext
from fstphon.learning.search.stopping import compute_chance_gains
from fstphon.learning.seeds.prosody import list_prosodic_constraints
from fstphon.learning.seeds.selection import SeedCandidate
from fstphon.model.training import TrainingRecord
from fstphon.wfst.symbol_table import SymbolTable
from fstphon.wfst.violation_counter import ViolationCounter


def list_prosodic_seeds(symbols: SymbolTable, context: SearchContext) -> list[SeedCandidate]:
    """Return the prosodic constraints that the corpus violates far less often than chance would."""
    if not symbols.syllable_rule:
        return []

    items = list_prosodic_constraints(context.corpus, symbols)
    rival_counts = np.array([item.rival_count for item in items])
    min_gains = compute_chance_gains(rival_counts, context.corpus, context.settings.min_gain)

    seeds = []
    for item, min_gain in zip(items, min_gains.tolist()):
        max_oe_ratio = 1.0 if item.is_tendency else HYPERPARAMETERS.max_prosodic_oe_ratio
        expected_by_chance = context.count_by_chance(item.constraint)
        seed_type = context.ban_test.classify_constraint(item.constraint, item.observed, expected_by_chance)
        if item.observed < max_oe_ratio * expected_by_chance and (item.is_tendency or seed_type == BAN):
            discount = HYPERPARAMETERS.complexity_discount ** (item.complexity / 2)
            seeds.append(
                SeedCandidate(item.constraint, item.observed, seed_type, min_gain, discount, max_oe_ratio)
            )
    return seeds


def list_tier_seeds(
    training: TrainingRecord, symbols: SymbolTable, context: SearchContext
) -> list[SeedCandidate]:
    """Return the constraint that justified each found tier, and its restriction to within morphemes.

    The main search favors frequent patterns, and might never select it.
    """
    # Across morphemes alone, a pattern is rare whenever few affixes have its second class.
    domains = [domain for domain in list_domains(symbols) if domain != ACROSS_MORPHEMES]
    constraints = []
    for discovered_tier in training.found_tiers:
        pattern = parse_constraint(discovered_tier.constraint, symbols.chart, discovered_tier.tier).pattern
        for domain in domains:
            constraints.append(Constraint.from_pattern(pattern, discovered_tier.tier, domain))

    observed_counts = ViolationCounter(constraints, symbols).count_totals(context.corpus).tolist()
    # The tier was itself selected from many, so the threshold is that of the most complex candidates.
    return [
        SeedCandidate(
            constraint,
            observed,
            context.classify_constraint(constraint, observed),
            min_gain=context.min_gains[-1],
        )
        for constraint, observed in zip(constraints, observed_counts)
    ]
