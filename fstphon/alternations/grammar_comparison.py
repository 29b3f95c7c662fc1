"""Apply `fstphon.comparison` to grammars of alternations, with `compare_mapping_grammars`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fstphon.alternations.edit_transducer import EditTransducer
from fstphon.alternations.fitting import MappingFitter
from fstphon.comparison import ModelComparison, compare_grammars
from fstphon.core.table import Tables
from fstphon.model.mapping_grammar import MappingGrammar

# Markedness constraints are compared on outputs of every length from 1 to this, weighted equally.
MAX_OUTPUT_LENGTH = 12


def compare_mapping_grammars(grammars: Mapping[str, MappingGrammar], seed: int, multistart: bool) -> Tables:
    """Compare the grammars as constraint lists and, if they have the same training data, as models of it.

    Args:
        grammars: Grammars with the same chart, by display name.
        seed: The seed for sampling the words on which constraints are compared.
        multistart: Whether to refit from several starting points, as is needed for new mappings.
    """
    lengths = dict.fromkeys(range(1, MAX_OUTPUT_LENGTH + 1), 1.0)
    constraint_lists = {
        name: replace(grammar.words, entries=grammar.entries, lengths=lengths)
        for name, grammar in grammars.items()
    }
    first_grammar = next(iter(grammars.values()))
    if not all(_have_same_training_data(first_grammar, grammar) for grammar in grammars.values()):
        return compare_grammars(constraint_lists, seed=seed)

    def can_nest(first_name: str, second_name: str) -> bool:
        return _can_nest_grammars(grammars[first_name], grammars[second_name])

    evidence = {
        name: MappingFitter(grammar).compute_evidence(multistart) for name, grammar in grammars.items()
    }
    models = ModelComparison(constraint_lists, evidence, "mapping", can_nest=can_nest)
    return compare_grammars(constraint_lists, seed=seed, models=models)


def _have_same_training_data(first: MappingGrammar, second: MappingGrammar) -> bool:
    """Return whether both have the same non-empty mappings and, in joint fits, the same word lengths."""
    if not first.mappings or first.mappings != second.mappings or first.is_joint_fit != second.is_joint_fit:
        return False
    return not first.is_joint_fit or first.lengths == second.lengths


def _can_nest_grammars(first: MappingGrammar, second: MappingGrammar) -> bool:
    """Return whether zero weights could reduce one model to the other.

    That requires the same fixed weights, and the same candidates, which the permitted edits determine.
    """
    first_fixed_weights = first.weights[: first.fixed_weight_count]
    second_fixed_weights = second.weights[: second.fixed_weight_count]
    if not np.array_equal(first_fixed_weights, second_fixed_weights):
        return False
    return np.array_equal(_compute_edit_mask(first), _compute_edit_mask(second))


def _compute_edit_mask(grammar: MappingGrammar) -> np.ndarray:
    inputs = [mapping.input for mapping in grammar.mappings]
    edit_table = EditTransducer(grammar.constraints, grammar.chart).build_edit_table(inputs)
    return edit_table.edit_mask[edit_table.step_class]
