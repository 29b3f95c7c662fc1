"""Readers for arguments that may be either a grammar or a constraint list.

A grammar file contains its feature chart. A constraint list does not, so it cannot be parsed until a chart is
chosen. The entry points are `read_grammar_or_list`, `read_weighted_constraints` and `read_named_grammars`.
"""

from collections.abc import Sequence
from dataclasses import replace

from fstphon.api.support.arguments import make_source_names
from fstphon.constraints.notation import reparse_constraint
from fstphon.core.errors import FstphonError
from fstphon.core.messages import Parameter
from fstphon.formats import FilePath, TableSource, read_chart
from fstphon.formats.grammars.constraints import read_constraint_list
from fstphon.formats.grammars.serialization import parse_grammar
from fstphon.formats.sheet import decode_text, parse_file, read_bytes
from fstphon.formats.sheet.sources import ZIP_SIGNATURE
from fstphon.model.grammar import WeightedConstraint
from fstphon.model.mapping_grammar import AnyGrammar, promote_to_mapping_grammar, require_word_grammar
from fstphon.phonology import FeatureChart


def read_grammar_or_list(source: AnyGrammar | TableSource) -> AnyGrammar | TableSource:
    """Return the grammar in a JSON file, the unparsed rows of any other file, or an in-memory `source`."""
    if not isinstance(source, FilePath):
        return source
    data = read_bytes(source)
    if not data.startswith(ZIP_SIGNATURE):
        text = decode_text(data, source)
        if text.lstrip().startswith("{"):
            return parse_grammar(text, source)
    return parse_file(data, str(source), skip_comments=True)


def read_weighted_constraints(
    source: AnyGrammar | TableSource, chart: FeatureChart
) -> list[WeightedConstraint]:
    """Return the entries of a constraint list or of a grammar of words, parsed under `chart`.

    A list keeps its stated types. Those of a grammar are cleared, so that the new corpus decides them.
    """
    source_name = source if isinstance(source, FilePath) else "the list"
    content = read_grammar_or_list(source)
    if isinstance(content, AnyGrammar):
        entries = clear_types(require_word_grammar(content, source_name).entries)
        return [replace(entry, constraint=reparse_constraint(entry.constraint, chart)) for entry in entries]
    grammar = promote_to_mapping_grammar(read_constraint_list(content, chart))
    return list(require_word_grammar(grammar, source_name).entries)


def clear_types(entries: Sequence[WeightedConstraint]) -> tuple[WeightedConstraint, ...]:
    """Return `entries` with each `type` set to None."""
    return tuple(replace(entry, type=None) for entry in entries)


def read_named_grammars(
    sources: Sequence[AnyGrammar | TableSource], features: TableSource | FeatureChart | None
) -> dict[str, AnyGrammar]:
    """Return a grammar for each source, by display name.

    Constraint lists are parsed under the chart `features`, or if that is None under the first grammar's.
    """
    contents = [read_grammar_or_list(source) for source in sources]
    full_grammars = [content for content in contents if isinstance(content, AnyGrammar)]
    if features is None:
        if not full_grammars:
            raise FstphonError("constraint lists need a chart", hint="give one with " + Parameter("features"))
        features = full_grammars[0].chart
    chart = read_chart(features)

    grammars: dict[str, AnyGrammar] = {}
    for name, content in zip(make_source_names(sources), contents):
        if isinstance(content, AnyGrammar):
            grammars[name] = content
        else:
            grammars[name] = _parse_constraint_list(content, chart, full_grammars)
    return grammars


def _parse_constraint_list(
    source: TableSource, chart: FeatureChart, full_grammars: Sequence[AnyGrammar]
) -> AnyGrammar:
    """Parse a list. If it mentions syllables, use the syllabification of the first compatible grammar."""
    grammar = read_constraint_list(source, chart)
    if grammar.symbols.syllable_rule:
        for other in full_grammars:
            if other.chart == chart and other.symbols.supports_constraints(grammar.constraints):
                grammar = replace(grammar, symbols=other.symbols)
                break
    return promote_to_mapping_grammar(grammar)
