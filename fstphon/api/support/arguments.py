"""Conversion of option values, as users give them, to the objects that the other packages take."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fstphon.core import limits
from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import Parameter
from fstphon.core.table import deduplicate_names
from fstphon.formats import FilePath, ScoringReadOptions, read_chart
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar

_LENGTH_RANGE_PATTERN = r"(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?"


def parse_comma_list(values: str | Sequence[Any]) -> list[Any]:
    """Split a string such as "a, b" into its non-empty items. Return any other sequence as a list."""
    if not isinstance(values, str):
        return list(values)
    return [value.strip() for value in values.split(",") if value.strip()]


def parse_word_lengths(lengths: str | int | Sequence[int]) -> list[int]:
    """Return the sorted, distinct word lengths in a value such as 3, "2,4-6" or [2, 4]."""
    items = parse_comma_list(str(lengths) if isinstance(lengths, int) else lengths)
    max_length = limits.MAX_TRAINING_WORD_LENGTH
    result: set[int] = set()
    for item in items or [""]:  # An empty list is reported as one invalid item.
        match = re.fullmatch(_LENGTH_RANGE_PATTERN, str(item))
        if match:
            first = int(match["first"])
            last = int(match["last"] or first)
        if not match or not 1 <= first <= last <= max_length:
            raise FstphonError(
                Parameter("lengths") + f" must look like 3 or 2,4-6, from 1 to {max_length}; got '{item}'",
                value=lengths,
            )
        result.update(range(first, last + 1))
    return sorted(result)


def make_source_names(sources: Sequence[object], kind: str = "grammar") -> list[str]:
    """Return a unique display name for each source.

    A file is named by its base name, or by its full path if any two base names are equal. An in-memory source
    is named by `kind` and its position, as in "grammar 2".
    """
    paths = [
        str(source) if isinstance(source, FilePath) else f"{kind} {position}"
        for position, source in enumerate(sources, 1)
    ]
    base_names = [Path(path).name for path in paths]
    if len(set(base_names)) == len(base_names):
        return base_names
    return deduplicate_names(paths)


def resolve_count_mode(grammars: Iterable[AnyGrammar], requested_mode: str | None = None) -> str | None:
    """Return how to count a corpus's words: `requested_mode`, or else the mode that trained `grammars`.

    The result is None if no mode is requested and none of the grammars was trained on a corpus.
    """
    if requested_mode:
        return requested_mode
    modes = {grammar.training.settings.counts or "tokens" for grammar in grammars if _is_trained(grammar)}
    require(
        len(modes) <= 1,
        f"the grammars count words as {' and as '.join(sorted(modes))}",
        hint="choose with " + Parameter("counts"),
    )
    return next(iter(modes), None)


def _is_trained(grammar: AnyGrammar) -> bool:
    if grammar.history or grammar.background:
        return True
    return any(entry.observed is not None for entry in grammar.entries)


def add_extra_segments(grammar: Grammar, reading: ScoringReadOptions) -> Grammar:
    """Return `grammar` extended to the new segments in the options `extra_segments` and `features`."""
    if not reading.extra_segment_list and reading.features is None:
        return grammar

    from fstphon.analysis.chart_extension import extend_chart, extend_grammar

    larger_chart = None if reading.features is None else read_chart(reading.features, grammar.chart.segments)
    extended_chart = extend_chart(grammar.chart, reading.extra_segment_list, larger_chart)
    return extend_grammar(grammar, extended_chart)
