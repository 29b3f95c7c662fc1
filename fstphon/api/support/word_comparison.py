"""`compare_word_grammars`, which implements the comparison that `compare` and `report` share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fstphon.api.support.arguments import parse_word_lengths, resolve_count_mode
from fstphon.core.errors import require
from fstphon.core.messages import Parameter
from fstphon.core.table import Tables
from fstphon.formats import ReadOptions, TableSource, read_words
from fstphon.formats.charts import read_spelling_map
from fstphon.model.grammar import Grammar, count_word_lengths
from fstphon.model.mapping_grammar import AnyGrammar, require_word_grammar
from fstphon.phonology import Corpus


class WordComparison(NamedTuple):
    """Grammars as they were compared, and the resulting tables, of which a single grammar has none."""

    grammars: dict[str, Grammar]
    tables: Tables


def compare_word_grammars(
    named_grammars: Mapping[str, AnyGrammar],
    corpus_source: TableSource | None,
    spelling_map_source: TableSource | None,
    lengths: str | int | Sequence[int] | None,
    counts: str | None,
    reading: ReadOptions,
    seed: int = 0,
) -> WordComparison:
    """Compare grammars of words. The options are those of `compare`.

    A constraint list has no distribution of word lengths. It takes a uniform one over `lengths`, or else the
    corpus's, or else that of the first grammar that has one.
    """
    from fstphon.comparison import compare_grammars

    spelling_map = [] if spelling_map_source is None else read_spelling_map(spelling_map_source)
    grammars = {name: require_word_grammar(grammar, name) for name, grammar in named_grammars.items()}
    corpus = None
    if corpus_source is not None:
        corpus = _read_test_corpus(corpus_source, list(grammars.values()), counts, reading)

    requested_lengths = [] if lengths is None else parse_word_lengths(lengths)
    if requested_lengths:
        default_lengths = dict.fromkeys(requested_lengths, 1.0)
    elif corpus:
        default_lengths = dict(count_word_lengths(corpus))
    else:
        default_lengths = next(
            (dict(grammar.lengths) for grammar in grammars.values() if grammar.lengths), {}
        )
    require(
        default_lengths or len(grammars) == 1,
        "none of these has word lengths",
        hint="give some, as " + Parameter("lengths", 3),
    )
    for name, grammar in grammars.items():
        if not grammar.lengths:
            grammars[name] = replace(grammar, lengths=default_lengths)

    if len(grammars) == 1:
        return WordComparison(grammars, Tables())
    return WordComparison(grammars, compare_grammars(grammars, corpus, requested_lengths, spelling_map, seed))


def _read_test_corpus(
    source: TableSource, grammars: list[Grammar], counts: str | None, reading: ReadOptions
) -> Corpus:
    chart = grammars[0].chart
    count_mode = resolve_count_mode(grammars, counts)
    has_morphemes = any(grammar.symbols.has_morphemes for grammar in grammars)
    return read_words(source, chart, reading).build_training_corpus(chart, count_mode, has_morphemes)
