"""Chooses the inputs with which a new page starts. The entry point is `choose_initial_values`."""

from contextlib import suppress

from fstphon.core.errors import FstphonError
from fstphon.formats import ReadOptions, read_words
from fstphon.model.grammar import BaseGrammar
from fstphon.phonology import FeatureChart
from fstphon.web.columns import has_rating_column
from fstphon.web.commands import build_arguments, build_option_group, parse_options, read_words_and_chart
from fstphon.web.contents import load_content
from fstphon.web.storage import Resource, Workspace


def choose_initial_values(kind: str, grammar: Resource | None, workspace: Workspace) -> dict[str, str]:
    """Return the field values of a new page of `kind`. Wherever several resources fit, the newest is chosen.

    A constraint list starts with a word list that has no ratings. Any other page starts with `grammar`, or
    else with any grammar. Compare adds another grammar of the same segments, and Ratings adds rated words
    that the grammar can read.
    """
    word_lists = filter(load_content, workspace.list_resources("words"))
    if kind == "constraints":
        lexicons = (item for item in word_lists if not has_rating_column(item))
        return _build_references(corpus=next(lexicons, None))

    grammars = workspace.list_resources("grammar")
    grammar = grammar or next(filter(load_content, grammars), None)
    chart = _find_chart(grammar) if grammar and kind in ("compare", "evaluate") else None
    if grammar is None or chart is None:
        return _build_references(grammar=grammar)

    if kind == "compare":
        others = (item for item in grammars if item.id != grammar.id and _has_same_segments(item, chart))
        return _build_references(grammar=grammar, other=next(others, None))
    rated_lists = (item for item in word_lists if has_rating_column(item) and _is_readable(item, chart))
    return _build_references(grammar=grammar, words=next(rated_lists, None))


def _build_references(**targets: Resource | None) -> dict[str, str]:
    return {name: target.id for name, target in targets.items() if target}


def _find_chart(grammar: Resource) -> FeatureChart | None:
    """Return the chart of a grammar or constraint list, or None if it has no valid one."""
    if grammar.kind == "constraints":
        with suppress(FstphonError):
            _, chart = read_words_and_chart(build_arguments(grammar))
            return chart
    content = load_content(grammar)
    return content.chart if isinstance(content, BaseGrammar) else None


def _has_same_segments(grammar: Resource, chart: FeatureChart) -> bool:
    other_chart = _find_chart(grammar)
    return other_chart is not None and set(other_chart.segments) == set(chart.segments)


def _is_readable(word_list: Resource, chart: FeatureChart) -> bool:
    try:
        options = build_option_group(ReadOptions, parse_options(word_list, "reading"))
        return bool(read_words(word_list, chart, options).compute_keep_mask(chart).any())
    except FstphonError:
        return False
