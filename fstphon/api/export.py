"""The `export` command, which converts a grammar to one of `EXPORT_FORMATS`."""

from numbers import Integral
from pathlib import Path
from typing import Literal, get_args, overload

from fstphon.analysis.constraint_selection import ConstraintSelection
from fstphon.analysis.constraint_table import list_constraints
from fstphon.api.support.command import Command
from fstphon.api.support.constraint_lookup import add_named_constraints, find_constraint_index
from fstphon.core import limits
from fstphon.core.errors import FstphonError, log, require, require_range, require_value, suggest_name
from fstphon.core.messages import CommandName, Hint, Parameter
from fstphon.formats import FilePath, ReadOptions, TableSource, check_output, read_words, write_file
from fstphon.formats.grammars import dot, latex
from fstphon.formats.grammars.constraints import format_constraint_list
from fstphon.formats.grammars.latex_sketch import typeset_sketch
from fstphon.formats.grammars.serialization import read_grammar
from fstphon.formats.java import writing as java
from fstphon.formats.words.stress import assign_stress
from fstphon.model.grammar import Grammar
from fstphon.model.grammar_fsts import build_grammar_fst, isolate_constraint
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.shortest_distance.pynini_export import Fst

TextFormat = Literal[
    "dot", "latex", "list", "onsets",
    "ucla", "ucla-projections", "ucla-scores", "maxent", "maxent-projections", "maxent-scores",
]  # fmt: skip
EXPORT_FORMATS: tuple[str, ...] = ("fst", *get_args(TextFormat))
_FORMAT_BY_EXTENSION = {".fst": "fst", ".dot": "dot", ".gv": "dot", ".tex": "latex"}


@overload
def export(
    grammar: AnyGrammar | FilePath, format: Literal["fst"], *, output: FilePath | None = ...,
    constraint: str | int | None = ..., length: int | None = ..., words: TableSource | None = ...,
    sort: str | None = ..., top: int | None = ..., type: str | None = ..., tier: str | None = ...,
    segment: str | None = ..., min_weight: float | None = ..., min_importance: float | None = ...,
    min_exceptions: float | None = ..., max_exceptions: float | None = ...,
    word_column: str | int | None = ..., count_column: str | int | None = ..., skip_unknown: bool = ...,
    longest_match: bool = ..., alphabet: TableSource | None = ...,
) -> Fst: ...  # fmt: skip
@overload
def export(
    grammar: AnyGrammar | FilePath, format: TextFormat, *, output: FilePath | None = ...,
    constraint: str | int | None = ..., length: int | None = ..., words: TableSource | None = ...,
    sort: str | None = ..., top: int | None = ..., type: str | None = ..., tier: str | None = ...,
    segment: str | None = ..., min_weight: float | None = ..., min_importance: float | None = ...,
    min_exceptions: float | None = ..., max_exceptions: float | None = ...,
    word_column: str | int | None = ..., count_column: str | int | None = ..., skip_unknown: bool = ...,
    longest_match: bool = ..., alphabet: TableSource | None = ...,
) -> str: ...  # fmt: skip
@overload
def export(
    grammar: AnyGrammar | FilePath, format: str | None = ..., *, output: FilePath | None = ...,
    constraint: str | int | None = ..., length: int | None = ..., words: TableSource | None = ...,
    sort: str | None = ..., top: int | None = ..., type: str | None = ..., tier: str | None = ...,
    segment: str | None = ..., min_weight: float | None = ..., min_importance: float | None = ...,
    min_exceptions: float | None = ..., max_exceptions: float | None = ...,
    word_column: str | int | None = ..., count_column: str | int | None = ..., skip_unknown: bool = ...,
    longest_match: bool = ..., alphabet: TableSource | None = ...,
) -> str | Fst: ...  # fmt: skip
@Command(option_groups=(ConstraintSelection, ReadOptions))
def export(
    grammar: AnyGrammar | FilePath,
    format: str | None = None,
    *,
    output: FilePath | None = None,
    constraint: str | int | None = None,
    length: int | None = None,
    words: TableSource | None = None,
    sort: str | None = ConstraintSelection.sort,
    top: int | None = ConstraintSelection.top,
    type: str | None = ConstraintSelection.type,
    tier: str | None = ConstraintSelection.tier,
    segment: str | None = ConstraintSelection.segment,
    min_weight: float | None = ConstraintSelection.min_weight,
    min_importance: float | None = ConstraintSelection.min_importance,
    min_exceptions: float | None = ConstraintSelection.min_exceptions,
    max_exceptions: float | None = ConstraintSelection.max_exceptions,
    word_column: str | int | None = ReadOptions.word_column,
    count_column: str | int | None = ReadOptions.count_column,
    skip_unknown: bool = ReadOptions.skip_unknown,
    longest_match: bool = ReadOptions.longest_match,
    alphabet: TableSource | None = ReadOptions.alphabet,
) -> str | Fst:
    """Write a grammar for other programs.

    Args:
        format: latex, list, onsets, dot, fst, ucla, ucla-projections, ucla-scores, maxent, maxent-projections
            or maxent-scores; not needed if `output` ends in .tex, .dot or .fst
        output: the file to write; with fst, its symbol table goes to OUTPUT.syms
        constraint: the text or number of one constraint, to draw in the format dot or to write alone in the
            format fst
        length: for the format fst, accept only words of this many segments
        words: for the formats ucla-scores and maxent-scores, the words to score

    Returns:
        A `pynini.Fst` for the format fst, and otherwise the text of the file.
    """
    selection = ConstraintSelection.from_arguments(locals())
    reading = ReadOptions.from_arguments(locals())

    format = _resolve_format(format, output)
    if format != "latex" and selection != ConstraintSelection():
        hint = CommandName("show") + " saves one as a constraint list"
        raise FstphonError("only latex takes a selection of the constraints", hint=hint)
    if format not in ("dot", "fst"):
        require(constraint is None, "only dot and fst take " + Parameter("constraint"))
    if format != "fst":
        require(length is None, "only fst takes " + Parameter("length"))
    if not format.endswith("-scores"):
        require(words is None, "only the -scores formats take " + Parameter("words"))

    check_output(output)
    if format == "fst":
        return _export_fst(grammar, constraint, length, output)

    grammar = read_grammar(grammar)
    if format == "latex":
        text = _format_latex(grammar, selection)
    elif format == "dot":
        text = _format_dot(grammar, constraint)
    elif format == "onsets":
        text = _format_onsets(grammar)
    elif format == "list":
        text = _format_list(grammar)
    else:
        text = _format_java_file(grammar, format, words, reading)
    if output is not None:
        write_file(output, text)
    return text


def _resolve_format(format: str | None, output: FilePath | None) -> str:
    format = format or _FORMAT_BY_EXTENSION.get(Path(output or "").suffix.casefold())
    if format not in EXPORT_FORMATS:
        hint = suggest_name(format or "", EXPORT_FORMATS)
        raise FstphonError("say what to write with " + Parameter("format"), value=format, hint=hint)
    return format


def _export_fst(
    source: AnyGrammar | FilePath, reference: str | int | None, length: int | None, output: FilePath | None
) -> Fst:
    """Return the grammar or one constraint as an FST, and write it and its symbols if `output` is given."""
    require_value(length is None or isinstance(length, Integral), "length", length, "an integer")
    require_range("length", length, 1, limits.MAX_WORD_LENGTH)
    symbols_path = f"{output}.syms"
    if output is not None:
        check_output(symbols_path)
    grammar = read_grammar(source)
    if reference is not None:
        grammar = _select_constraint(grammar, reference)
    fst = build_grammar_fst(grammar, length)
    if output is not None:
        write_file(output, fst.write_to_string())
        write_file(symbols_path, "".join(f"{symbol}\t{label}\n" for label, symbol in fst.input_symbols()))
    return fst


def _select_constraint(grammar: Grammar, reference: str | int) -> Grammar:
    """Return the grammar that has only the constraint of `grammar` that `reference` names."""
    extended_grammar = add_named_constraints(grammar, [reference])
    index = find_constraint_index(extended_grammar, reference)
    require(
        index < len(grammar.entries),
        f"the grammar does not have {reference}",
        hint="give it a weight with " + CommandName("fit"),
        parameter="constraint",
        value=reference,
    )
    return isolate_constraint(grammar, extended_grammar.entries[index])


def _format_latex(grammar: Grammar, selection: ConstraintSelection) -> str:
    extra_columns = {}
    if grammar.lengths and all(entry.observed is not None for entry in grammar.entries):
        from fstphon.analysis.evidence import Evidence

        evidence = Evidence.from_grammar(grammar)
        # Standard errors are valid only at the optimum, which imported weights need not be.
        if evidence.is_close_to_optimum(grammar.weights):
            extra_columns["standard_error"] = evidence.standard_errors.tolist()
    table, sketch = list_constraints(grammar, selection, extra_columns)
    typeset_table = latex.typeset_grammar_table(grammar, table)
    return typeset_table if selection.requests_figures else typeset_sketch(sketch) + typeset_table


def _format_dot(grammar: Grammar, reference: str | int | None) -> str:
    if reference is None:
        raise FstphonError("say which constraint to draw, with " + Parameter("constraint"))
    grammar = add_named_constraints(grammar, [reference])
    constraint = grammar.constraints[find_constraint_index(grammar, reference)]
    return dot.format_constraint_dot(constraint, grammar.symbols)


def _format_onsets(grammar: Grammar) -> str:
    syllable_rule = grammar.symbols.syllable_rule
    if syllable_rule is None:
        raise FstphonError("this grammar has no syllables")
    require(syllable_rule.sequences, "this grammar allows no onset, and a list of onsets cannot be empty")
    return "".join(onset + "\n" for onset in syllable_rule.sequences)


def _format_list(grammar: Grammar) -> str:
    if grammar.background:
        fit_command = CommandName("fit", Parameter("background", grammar.background.kind))
        log.warning("A list has only the constraints" + Hint("use ", fit_command, " to get the rest."))
    return format_constraint_list(grammar)


def _format_java_file(grammar: Grammar, format: str, words: TableSource | None, reading: ReadOptions) -> str:
    """Return the grammar, projections or scores file of the UCLA Phonotactic Learner or of maxent.jar."""
    learner_name, _, file_kind = format.partition("-")
    if not file_kind:
        return java.format_grammar(grammar, learner_name)
    if file_kind == "projections":
        return java.format_projections(grammar, learner_name)

    if words is None:
        raise FstphonError("say which words to score, with " + Parameter("words"))
    word_list = assign_stress(read_words(words, grammar.chart, reading), grammar)
    word_list = word_list.select_valid_rows(grammar.chart)
    _word_column, *other_columns = word_list.columns.values()
    labels = list(other_columns[0]) if other_columns else [""] * len(word_list.words)
    return java.format_scores(grammar, learner_name, word_list.to_corpus(grammar.chart), labels)
