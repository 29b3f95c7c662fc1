"""The `report` command, which returns a self-contained HTML page."""

from collections.abc import Sequence

from fstphon.api.support.command import Command
from fstphon.api.support.grammar_sources import read_named_grammars
from fstphon.api.support.word_comparison import compare_word_grammars
from fstphon.core.errors import require
from fstphon.formats import FilePath, ReadOptions, TableSource, check_output, write_file
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import FeatureChart


class HtmlPage(str):
    """A string of HTML that a Jupyter notebook renders as a page."""

    def _repr_html_(self) -> str:
        return str(self)


@Command(option_groups=(ReadOptions,), requires_output=True)
def report(
    *grammars: AnyGrammar | TableSource,
    output: FilePath | None = None,
    corpus: TableSource | None = None,
    features: TableSource | FeatureChart | None = None,
    map: TableSource | None = None,
    lengths: str | int | Sequence[int] | None = None,
    counts: str | None = None,
    word_column: str | int | None = ReadOptions.word_column,
    count_column: str | int | None = ReadOptions.count_column,
    skip_unknown: bool = ReadOptions.skip_unknown,
    longest_match: bool = ReadOptions.longest_match,
    alphabet: TableSource | None = ReadOptions.alphabet,
) -> HtmlPage:
    """Write a web page that describes or compares grammars, and scores words. It works offline.

    Args:
        grammars: one or more grammar files or constraint lists
        output: the .html file to write
        corpus: words on which to compare the grammars' fit; not needed if all were fitted to the same ones
        features: the feature chart for any constraint lists; by default the first grammar's
        map: a table with a row for each segment or feature that the charts spell differently, such as 'SH ʃ'
        lengths: the word lengths to compare on, such as 3 or 2,4-6; by default those of the training words
        counts: how to count the words of `corpus`: types (1 each), tokens (by frequency) or log (ln of 1 +
            frequency); by default as in training

    Returns:
        The page, as a string that a notebook renders. It is also written to `output` if that is given.
    """
    reading = ReadOptions.from_arguments(locals())

    from fstphon.display.report.page import render_report

    require(grammars, "give at least one grammar")
    check_output(output)
    named_grammars = read_named_grammars(grammars, features)
    comparison = compare_word_grammars(named_grammars, corpus, map, lengths, counts, reading)
    page = HtmlPage(render_report(comparison.grammars, comparison.tables))
    if output is not None:
        write_file(output, page)
    return page
