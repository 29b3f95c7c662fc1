"""The `predict` command, which returns a table of each input's most probable outputs, or tableaux as text."""

from itertools import compress
from typing import overload

import numpy as np

from fstphon.api.support.command import Command
from fstphon.core.errors import require_choice
from fstphon.core.table import Table
from fstphon.formats import FilePath, ReadOptions, TableSource
from fstphon.formats.grammars.serialization import read_mapping_grammar
from fstphon.formats.mappings import read_mappings
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import format_form

DEFAULT_TABLEAU_OUTPUT_COUNT = 5


@overload
def predict(
    grammar: AnyGrammar | FilePath, inputs: TableSource, *, n: int | None = ..., format: None = ...,
    word_column: str | int | None = ..., count_column: str | int | None = ..., skip_unknown: bool = ...,
    longest_match: bool = ..., alphabet: TableSource | None = ...,
) -> Table: ...  # fmt: skip
@overload
def predict(
    grammar: AnyGrammar | FilePath, inputs: TableSource, *, n: int | None = ..., format: str,
    word_column: str | int | None = ..., count_column: str | int | None = ..., skip_unknown: bool = ...,
    longest_match: bool = ..., alphabet: TableSource | None = ...,
) -> str: ...  # fmt: skip
@Command(option_groups=(ReadOptions,))
def predict(
    grammar: AnyGrammar | FilePath,
    inputs: TableSource,
    *,
    n: int | None = None,
    format: str | None = None,
    word_column: str | int | None = ReadOptions.word_column,
    count_column: str | int | None = ReadOptions.count_column,
    skip_unknown: bool = ReadOptions.skip_unknown,
    longest_match: bool = ReadOptions.longest_match,
    alphabet: TableSource | None = ReadOptions.alphabet,
) -> Table | str:
    """List the most probable outputs of each underlying form, with their probabilities.

    Args:
        grammar: a grammar of alternations
        inputs: a file with one input on each line and + between morphemes, or a table with a column called
            input
        n: how many outputs to give for each input; by default 1, or 5 in a tableau
        format: give tableaux in this format: text, latex or otsoft; they include any outputs that `inputs`
            lists

    Returns:
        With `format`, the tableaux as a string. Otherwise a table with up to `n` rows for each distinct
        input, the most probable first.

        - `input`, `output`: the input, and one of its outputs.
        - `probability`: the probability of that output, given the input.

        An input that `skip_unknown` skips has one row, with no output or probability.
    """
    reading = ReadOptions.from_arguments(locals())

    from fstphon.alternations.predictions import MappingPredictor, build_tableaux
    from fstphon.formats.tableaux.formatting import TABLEAU_FORMATTERS

    require_choice("format", format, TABLEAU_FORMATTERS)
    grammar = read_mapping_grammar(grammar)
    mapping_list = read_mappings(inputs, grammar.chart, reading, require_outputs=False)
    input_forms = list(dict.fromkeys(mapping.input for mapping in mapping_list.mappings))
    if n is None:
        n = DEFAULT_TABLEAU_OUTPUT_COUNT if format else 1

    if format:
        attested_mappings = mapping_list.get_mappings_with_counts() if mapping_list.has_outputs else []
        tableaux = build_tableaux(grammar, input_forms, n, attested_mappings, mapping_list.row_locations)
        return TABLEAU_FORMATTERS[format](grammar, tableaux)

    outputs_by_form = dict(zip(input_forms, MappingPredictor(grammar).find_best_outputs(input_forms, n)))
    input_texts = mapping_list.word_list.words
    valid_texts = compress(input_texts, mapping_list.keep_mask)
    outputs_by_text = {
        text: outputs_by_form[mapping.input] for text, mapping in zip(valid_texts, mapping_list.mappings)
    }
    # A pandas object keeps every row, so that the result aligns with it. Other inputs are listed once.
    word_list = mapping_list.word_list
    rows: list[tuple[int, str, str | None, float | None]] = []
    for index, text in enumerate(input_texts if word_list.has_pandas_index else dict.fromkeys(input_texts)):
        outputs = outputs_by_text.get(text, [])
        for output, probability in outputs:
            rows.append((index, text, format_form(output, grammar.chart), probability))
        if not outputs:  # A skipped input still gets a row.
            rows.append((index, text, None, None))
    indices, texts, output_texts, probabilities = map(list, zip(*rows))
    results = {"output": output_texts, "probability": probabilities}
    if word_list.has_pandas_index:
        return word_list.build_result_table(results, rows=np.array(indices))
    return Table({"input": texts} | results)
