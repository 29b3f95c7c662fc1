"""Build a `MappingGrammar` from a constraint list, before its weights are fitted.

`combine_entries` assembles the constraints. `build_mapping_grammar` builds a grammar to fit to mappings
alone, and `build_joint_grammar` one to fit to mappings and a corpus of words together. A *markedness grammar*
is a grammar that was learned from words, and whose constraints evaluate the outputs of mappings.
"""

from collections.abc import Sequence
from dataclasses import replace

from fstphon.constraints.notation import reparse_constraint
from fstphon.core.errors import FstphonError, log
from fstphon.core.messages import CommandName, Hint, Parameter
from fstphon.description.illustration import illustrate_grammar
from fstphon.learning.corpus_statistics import add_baseline_and_types, count_observed_violations
from fstphon.learning.preprocessing import build_symbol_table
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.mapping_grammar import MappingGrammar
from fstphon.model.settings import Settings
from fstphon.model.training import TrainingRecord
from fstphon.phonology import Corpus, FeatureChart, MappingPair, SyllableRule, convert_forms_to_corpus
from fstphon.wfst.symbol_table import SymbolTable

Entries = tuple[WeightedConstraint, ...]


def combine_entries(
    markedness_grammar: Grammar | None, list_entries: Entries, chart: FeatureChart
) -> Entries:
    """Return the entries of `markedness_grammar`, followed by `list_entries`.

    The list's constraints are parsed again under `chart`. They keep their priors and types, but no weights.
    """
    new_entries = tuple(
        WeightedConstraint(
            reparse_constraint(entry.constraint, chart), mu=entry.mu, sigma2=entry.sigma2, type=entry.type
        )
        for entry in list_entries
    )
    if markedness_grammar is None:
        return new_entries
    for entry in new_entries:
        if entry.constraint in markedness_grammar.constraints:
            raise FstphonError(
                f"{entry.constraint.label} is both in the list and in " + Parameter("markedness"),
                hint="take it out of the list",
            )
    return (*markedness_grammar.entries, *new_entries)


def build_mapping_grammar(
    entries: Entries,
    markedness_grammar: Grammar | None,
    mappings: Sequence[MappingPair],
    chart: FeatureChart,
    settings: Settings,
    syllable_rule: SyllableRule | None,
) -> MappingGrammar:
    """Build a grammar to fit to mappings alone.

    The weights of `markedness_grammar` are fixed. Its distribution over words is kept too, if its symbol
    table supports every constraint. Otherwise the symbol table is built from the outputs of `mappings`.
    """
    constraints = [entry.constraint for entry in entries]
    training = TrainingRecord("fit", settings)
    if markedness_grammar is not None and markedness_grammar.symbols.supports_constraints(constraints):
        grammar = replace(markedness_grammar, entries=entries, training=training, history=(), stopped="")
    else:
        outputs = convert_forms_to_corpus(([mapping.output] for mapping in mappings if mapping.output), chart)
        symbols = build_symbol_table(outputs, settings, constraints, syllable_rule)
        backoff_segments = () if markedness_grammar is None else markedness_grammar.symbols.backoff_segments
        symbols = SymbolTable.from_chart(
            symbols.chart, symbols.syllable_rule, symbols.has_morphemes, backoff_segments
        )
        grammar = Grammar(symbols, entries, {}, training)

    fixed_weight_count = 0
    if markedness_grammar is not None:
        fixed_weight_count = len(markedness_grammar.entries)
        if markedness_grammar.background.large_tables:
            log.warning(
                "The grammar's background of n-grams does not judge outputs, and it may have taken weight "
                "from constraints that should."
                + Hint("Consider ", CommandName("learn", Parameter("background", "segments")), ".")
            )
    return replace(MappingGrammar.from_grammar(grammar), fixed_weight_count=fixed_weight_count)


def build_joint_grammar(
    entries: Entries, corpus: Corpus, settings: Settings, syllable_rule: SyllableRule | None
) -> MappingGrammar:
    """Build a grammar to fit to mappings and `corpus` together, with markedness counted in `corpus`."""
    symbols = build_symbol_table(corpus, settings, [entry.constraint for entry in entries], syllable_rule)
    background = Background.create_uniform(settings.background or "none", symbols)
    training = TrainingRecord("fit", settings)
    grammar = MappingGrammar.from_grammar(Grammar(symbols, entries, training=training, background=background))
    word_grammar = add_baseline_and_types(count_observed_violations(grammar.words, corpus), corpus)
    word_grammar = illustrate_grammar(word_grammar, corpus)

    # Replace each markedness entry with its copy in `word_grammar`, which has the corpus statistics.
    markedness_entries = iter(word_grammar.entries)
    entries = tuple(
        next(markedness_entries) if is_markedness else entry
        for entry, is_markedness in zip(entries, grammar.markedness_mask)
    )
    observed_counts = [entry.observed or 0.0 for entry in word_grammar.entries]
    word_grammar = MappingGrammar.from_grammar(word_grammar, observed_counts).words
    return MappingGrammar(entries, word_grammar, is_joint_fit=True)
