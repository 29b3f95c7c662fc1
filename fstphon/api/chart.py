"""The `chart` command, which returns the generated feature chart of a corpus as a table."""

from collections.abc import Sequence

from fstphon.api.support.command import Command
from fstphon.core.table import Table
from fstphon.formats import CorpusReadOptions, TableSource, read_corpus
from fstphon.formats.charts import build_chart_table


@Command(option_groups=(CorpusReadOptions,))
def chart(
    corpus: TableSource,
    *,
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
) -> Table:
    """Build a feature chart from words in IPA or ARPABET, so that you can read or edit it.

    Args:
        corpus: the words whose segments the chart is for

    Returns:
        A table with a row for each segment, which other functions accept as `features`. The first column has
        the segments and an empty name. Each feature has a column of "+", "-" and "0". The last column,
        `built_by_fstphon`, is not a feature: it marks the chart as built from transcriptions.
    """
    reading = CorpusReadOptions.from_arguments(locals())

    word_list, generated_chart = read_corpus(corpus, None, reading)
    # This raises an error for a word with a segment that the chart lacks, unless `skip_unknown` is set.
    word_list.compute_keep_mask(generated_chart)
    return build_chart_table(generated_chart)
