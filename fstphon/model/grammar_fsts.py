"""A grammar and its factors as `pynini.Fst` acceptors of segments, over the log semiring.

A *factor* is one constraint or one weight table. Each acceptor has exactly one path for each word, so the
intersection of a grammar's factors gives each word the same weight as the acceptor of the whole grammar.
"""

from fstphon.core.table import deduplicate_names
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.weight_tables import WeightTable
from fstphon.shortest_distance.pynini_export import Fst, build_pynini_acceptor, restrict_length
from fstphon.wfst.symbol_table import SymbolTable


def build_grammar_fst(grammar: Grammar, length: int | None = None) -> Fst:
    """Return the acceptor of the whole grammar, for words of any length or of `length` segments."""
    acceptor = build_pynini_acceptor(grammar.weighted_automaton, grammar.symbols)
    if length is None:
        return acceptor
    return restrict_length(acceptor, grammar.symbols, length)


def build_factor_fsts(grammar: Grammar) -> dict[str, Fst]:
    """Return the acceptor of each constraint by its label, and then that of each weight table by its name."""
    names = [constraint.label for constraint in grammar.constraints]
    factors = [isolate_constraint(grammar, entry) for entry in grammar.entries]
    for table in grammar.weight_tables:
        names.append(table.name)
        factors.append(_isolate_weight_table(grammar, table))
    return dict(zip(deduplicate_names(names), map(build_grammar_fst, factors)))


def isolate_constraint(grammar: Grammar, entry: WeightedConstraint) -> Grammar:
    """Return a grammar over the same segments that has only `entry`."""
    symbols = grammar.symbols
    if not entry.constraint.needs_syllables(grammar.chart):
        # Without the syllabifier, the acceptor is deterministic and has only the constraint's own states.
        symbols = SymbolTable.from_chart(grammar.chart, None, symbols.has_morphemes, symbols.backoff_segments)
    return Grammar(symbols, (entry,))


def _isolate_weight_table(grammar: Grammar, table: WeightTable) -> Grammar:
    return Grammar(grammar.symbols, (), background=Background(weight_tables=(table,)))
