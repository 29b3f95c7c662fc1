"""The grammars that the public functions return: `Grammar` and `MappingGrammar`.

They add methods to the classes of `fstphon.model`, which cannot import the commands. A method is the public
function of the same name, bound to the grammar, so the two have one signature and one docstring.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

from fstphon.api.export import export
from fstphon.api.predict import predict
from fstphon.api.sample import sample
from fstphon.api.save import save
from fstphon.api.score import score
from fstphon.api.show import show
from fstphon.constraints import Constraint
from fstphon.core.table import Table
from fstphon.formats.words.reading import SingleWord
from fstphon.model import grammar as word_model
from fstphon.model import mapping_grammar as mapping_model
from fstphon.model.grammar_fsts import build_factor_fsts
from fstphon.shortest_distance.pynini_export import Fst

ScoreFunction = TypeVar("ScoreFunction", bound=Callable[..., Table])


def _read_string_as_word(function: ScoreFunction) -> ScoreFunction:
    """Wrap `score` so that a string in `words` is always one word, and never a file name."""

    @functools.wraps(function)
    def wrapper(grammar: word_model.Grammar, words: Any, **keywords: Any) -> Table:
        return function(grammar, SingleWord(words) if isinstance(words, str) else words, **keywords)

    return cast(ScoreFunction, wrapper)


class Grammar(word_model.Grammar):
    """A maximum entropy grammar of words, as `learn`, `fit`, `import_` and `load` return it.

    The methods `score`, `sample`, `show` and `save` take the arguments of the functions of those names. In
    `score`, a `str` is one word and a `Path` is a file. A grammar is immutable.

    Attributes:
        constraints: The constraints, in the order of `number` in `show`.
        weights: Their weights, as an array.
        entries: Each `constraint` with its `weight`, `observed` and `expected` violations, and `gain`.
        chart: The feature chart.
        lengths: The number of training words of each length.
        settings: The options that the grammar was trained with.
        history: The steps of induction, in order.
        stopped: The reason that induction ended.
    """

    score = _read_string_as_word(score)
    sample = sample
    show = show
    save = save

    def to_fst(self, length: int | None = None, *, constraint: Constraint | str | int | None = None) -> Fst:
        """Return the grammar as a weighted `pynini.Fst` acceptor of segments, over the log semiring.

        Each word has one path, whose weight is minus the sum of its harmony, background and residual.

        Args:
            length: Accept only words of this many segments. The shortest distance is then -log Z for that
                length. Without it the acceptor is cyclic, and pynini's shortest distance may never end.
            constraint: Return the acceptor of only this constraint, with its weight. Give one of
                `constraints`, its text, or its number in `show`.
        """
        reference = constraint.label if isinstance(constraint, Constraint) else constraint
        return export(self, "fst", length=length, constraint=reference)

    def to_factor_fsts(self) -> dict[str, Fst]:
        """Return the acceptors whose intersection is equivalent to `to_fst()`.

        Returns:
            The acceptor of each constraint by its label, followed by those of the background's tables and of
            the residual, if the grammar has them.
        """
        return build_factor_fsts(self)


class MappingGrammar(mapping_model.MappingGrammar):
    """A maximum entropy grammar of alternations, which maps inputs to outputs.

    The methods `score`, `predict`, `show` and `save` take the arguments of the functions of those names. It
    has the attributes of a `Grammar`, and the two below.

    Attributes:
        mappings: The input-output pairs that the grammar was fitted to.
        words: The `Grammar` of its markedness constraints.
    """

    words: Grammar

    score = score
    predict = predict
    show = show
    save = save


@overload
def convert_grammar(grammar: word_model.Grammar) -> Grammar: ...
@overload
def convert_grammar(grammar: mapping_model.MappingGrammar) -> MappingGrammar: ...
def convert_grammar(grammar: mapping_model.AnyGrammar) -> Grammar | MappingGrammar:
    """Return `grammar` as an instance of the public class. It shares any machine that is already built."""
    if isinstance(grammar, mapping_model.MappingGrammar):
        public_mapping_grammar = object.__new__(MappingGrammar)
        vars(public_mapping_grammar).update(vars(grammar), words=convert_grammar(grammar.words))
        return public_mapping_grammar

    public_grammar = object.__new__(Grammar)
    vars(public_grammar).update(vars(grammar))
    return public_grammar
