"""Renders the report and result tables as HTML. The entry points are `render_report` and `render_tables`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from fstphon.analysis.constraint_table import list_constraints
from fstphon.core.errors import LimitError, log
from fstphon.core.messages import CommandLineRenderer
from fstphon.core.table import Row, Table, Tables
from fstphon.core.text import get_display_width
from fstphon.description.sketch import Sketch
from fstphon.display.report.figures import (
    HeatMap,
    LearningCurves,
    SegmentOrderCache,
    build_heat_maps,
    build_learning_curves,
)
from fstphon.display.report.scorer import build_length_data, build_scorer_data
from fstphon.display.report.table_views import TableView, build_table_view, transpose_wide_row
from fstphon.model.grammar import Grammar
from fstphon.phonology import MORPHEME_BOUNDARY
from fstphon.phonology.transliteration import convert_from_ipa
from fstphon.stimuli.request import SamplingRequest
from fstphon.stimuli.sampling import sample_words

SAMPLED_WORD_COUNT = 60
# The scripts in static/, in dependency order.
SCRIPT_FILE_NAMES = (
    "ipa.js",
    "tones.js",
    "segmenter.js",
    "arpabet.js",
    "stress.js",
    "word_reader.js",
    "scorer.js",
    "dom.js",
    "tables.js",
    "scorer_view.js",
    "report.js",
)

_STATIC_DIRECTORY = Path(__file__).with_name("static")
# A browser may break a line between a minus sign and its feature. So a constraint is split after each feature
# value and class, and lines may break only between those pieces.
UNBREAKABLE_PIECE_REGEX = re.compile(r"[^,\]]*[,\]](?:_\w)?#?[;.]?|[^,\]]+")
# A minus sign and its feature, in any other text.
_SIGNED_FEATURE_REGEX = re.compile(r"((?<!\w)\[?-\w+)")


@dataclass
class GrammarSection:
    """The part of the report that shows one grammar.

    Attributes:
        name: The grammar's display name.
        grammar: The grammar.
        sketch: Its description in words.
        tiers: The distinct tiers of its constraints.
        constraint_table: Its constraints, in order.
        notes: Sentences about its other parts, such as the background.
        learning_curves: Its learning curve, if it has one.
        has_weights: Whether every constraint has a weight.
        scorer_data: The JSON data for static/scorer.js.
        sampled_words: Random words in the grammar's alphabet. Empty if it gives no probabilities.
        heat_maps: The heat map of each tier. Empty if it gives no probabilities.
    """

    name: str
    grammar: Grammar
    sketch: Sketch
    tiers: list[str]
    constraint_table: TableView
    notes: Sequence[str]
    learning_curves: LearningCurves | None
    has_weights: bool
    scorer_data: dict[str, Any]
    sampled_words: Sequence[str] = ()
    heat_maps: list[HeatMap] = field(default_factory=list)


def render_report(grammars: Mapping[str, Grammar], comparison: Tables) -> str:
    """Return a self-contained HTML page.

    Args:
        grammars: The grammars to show, by display name.
        comparison: The result of comparing them, which is empty for a single grammar.
    """
    order_cache: SegmentOrderCache = {}
    sections = [_build_section(name, grammar, order_cache) for name, grammar in grammars.items()]

    # Losses on different corpora are not comparable, so they do not share a plot.
    corpus_digests = {grammar.training.corpus for grammar in grammars.values()}
    learning_curves = build_learning_curves(grammars) if len(corpus_digests) == 1 else None

    return _render_template(
        "page.html",
        sections=sections,
        comparison_html=render_tables(comparison),
        learning_curves=learning_curves,
        style_sheet=_read_static_file("report.css"),
        script="\n".join(map(_read_static_file, SCRIPT_FILE_NAMES)),
    )


def render_tables(tables: Tables, max_rows: int | None = None) -> str:
    """Return an HTML fragment with the summary and the nonempty tables, of which the primary ones come first.

    Messages in `tables` are rendered in place, and each table is cut to `max_rows` rows.
    """
    # Command-line terms are used so that a report is the same whichever front end writes it.
    tables.render_messages(CommandLineRenderer().render_message)

    views = {}
    for name in dict.fromkeys([*tables.primary_table_names, *tables]):
        if name in tables and len(tables[name]) > 0:
            view = build_table_view(tables[name].effective_display_table, max_rows)
            views[name] = transpose_wide_row(view)

    html = _render_template(
        "tables.html",
        table_views=views,
        pair=_get_pair_names(tables),
        summary_lines=tables.summary_lines,
        primary_table_names=tables.primary_table_names,
    )
    return html.strip()


def _get_pair_names(tables: Tables) -> Row:
    """Return the names of the grammars `a` and `b`, if `tables` is a comparison of exactly two."""
    if "only_a" in tables and len(tables["summary"]) == 1:
        return tables["summary"][0]
    return {"a": "grammar a", "b": "grammar b"}


def _build_section(name: str, grammar: Grammar, order_cache: SegmentOrderCache) -> GrammarSection:
    table, sketch = list_constraints(grammar)
    entries = sorted(sketch.entries, key=lambda entry: entry.number)
    detail_columns = {
        "members": [entry.members for entry in entries],
        "exceptions": [", ".join(entry.exceptions) for entry in entries],
    }
    stop_notes = [f"Learning stopped: {grammar.stopped}."] if grammar.stopped else []
    section = GrammarSection(
        name=name,
        grammar=grammar,
        sketch=sketch,
        tiers=list(dict.fromkeys(table["tier"])),
        constraint_table=build_table_view(Table(table.effective_display_table.columns | detail_columns)),
        notes=[*table.notes, *stop_notes],
        learning_curves=build_learning_curves({name: grammar}),
        has_weights=not np.isnan(grammar.weights).any(),
        scorer_data=build_scorer_data(grammar),
    )

    if grammar.lengths and section.has_weights:
        try:
            section.scorer_data |= build_length_data(grammar)
            words = _draw_sample(grammar)
            section.sampled_words = convert_from_ipa(words, section.scorer_data["segmenter"]["alphabet"])
            section.heat_maps = build_heat_maps(grammar, order_cache)
        except LimitError as error:
            log.warning(f"{name}: the report leaves out what needs probabilities: " + error.message + ".")
    return section


def _draw_sample(grammar: Grammar) -> list[str]:
    request = SamplingRequest(grammar, np.random.default_rng(0))
    corpus = request.build_corpus(sample_words(request, SAMPLED_WORD_COUNT))
    return corpus.format_words(MORPHEME_BOUNDARY)


def _read_static_file(file_name: str) -> str:
    return (_STATIC_DIRECTORY / file_name).read_text("utf-8")


def _render_template(template_name: str, **variables: Any) -> str:
    return _get_environment().get_template(template_name).render(variables)


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fstphon.display.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["split_unbreakable"] = UNBREAKABLE_PIECE_REGEX.findall
    environment.filters["split_signed_features"] = _SIGNED_FEATURE_REGEX.split
    environment.filters["display_width"] = get_display_width
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
