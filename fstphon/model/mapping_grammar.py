"""A grammar of alternations, which maps inputs to outputs.

A `MappingGrammar` has markedness constraints, which evaluate an output as a `Grammar` evaluates a word, and
faithfulness constraints, which penalize differences between input and output. `promote_to_mapping_grammar`
and `require_word_grammar` convert and check a grammar that may be of either kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np

from fstphon.constraints import Constraint
from fstphon.constraints.kinds.faithfulness import FaithfulnessConstraint
from fstphon.core.errors import FstphonError
from fstphon.model.grammar import BaseGrammar, Grammar, WeightedConstraint
from fstphon.phonology import MappingPair


@dataclass(frozen=True, repr=False)
class MappingGrammar(BaseGrammar):
    """A grammar with faithfulness constraints. It holds its training data, so evidence needs no other file.

    Attributes:
        entries: The markedness and faithfulness constraints, with their counts in all the training data.
        words: The grammar of the markedness constraints alone, with their counts in the word corpus, if any.
        mappings: The input-output pairs that the grammar was fitted to.
        fixed_weight_count: The number of leading entries whose weights were copied from a grammar of words.
        is_joint_fit: Whether the weights were fitted to a word corpus and the mappings together.
    """

    entries: tuple[WeightedConstraint, ...]
    words: Grammar
    mappings: tuple[MappingPair, ...] = ()
    fixed_weight_count: int = 0
    is_joint_fit: bool = False

    @classmethod
    def from_grammar(cls, grammar: Grammar, word_violations: Sequence[float] = ()) -> "MappingGrammar":
        """Return a mapping grammar with the constraints of `grammar`, and no mappings yet.

        Args:
            grammar: A grammar whose entries include faithfulness constraints.
            word_violations: The violations of each markedness constraint in the word corpus, if there is one.
        """
        markedness_entries = [entry for entry in grammar.entries if _is_markedness(entry.constraint)]
        word_entries = tuple(
            WeightedConstraint(
                entry.constraint, entry.weight, observed, mu=entry.mu, sigma2=entry.sigma2, type=entry.type
            )
            for entry, observed in zip_longest(markedness_entries, word_violations)
        )
        return cls(grammar.entries, replace(grammar, entries=word_entries))

    @property
    def markedness_mask(self) -> np.ndarray:
        """A Boolean array that is true for each entry that is a markedness constraint."""
        return np.array([_is_markedness(constraint) for constraint in self.constraints], bool)

    def __getattr__(self, name: str) -> Any:
        """Delegate the other fields of `Grammar`, such as `symbols` and `training`, to `words`."""
        if name not in Grammar.__dataclass_fields__:
            raise AttributeError(name)
        return getattr(self.words, name)


AnyGrammar: TypeAlias = Grammar | MappingGrammar


def promote_to_mapping_grammar(grammar: Grammar) -> AnyGrammar:
    """Return `grammar` as a `MappingGrammar` if it has a faithfulness constraint, and otherwise unchanged."""
    if all(_is_markedness(constraint) for constraint in grammar.constraints):
        return grammar
    return MappingGrammar.from_grammar(grammar)


def require_word_grammar(grammar: AnyGrammar, name: object) -> Grammar:
    """Return `grammar`, or raise an error that calls it `name` if it is a `MappingGrammar`.

    This is the only check that protects the commands that support only grammars of words.
    """
    if isinstance(grammar, MappingGrammar):
        raise FstphonError(
            f"{name} has faithfulness constraints, and this operation cannot take a grammar of alternations",
            hint="fit, import, show, compare, score and predict can",
        )
    return grammar


def _is_markedness(constraint: Constraint) -> bool:
    return not isinstance(constraint, FaithfulnessConstraint)
