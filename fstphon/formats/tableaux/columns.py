"""Find the role of each column of a tableau file from its header. The entry point is `find_columns`."""

import re
from typing import NamedTuple

from fstphon.core.errors import FstphonError, log, require
from fstphon.core.messages import Hint, Location

ROW_LAYOUT_HINT = "Each row has an input, an output, its frequency, and then its violations."

# Each pattern must match a whole column name, in any case.
_INPUT_PATTERN = r"inputs?|ur|underlying([ _.]?form)?"
_OUTPUT_PATTERN = r"outputs?|cand(idates?)?|sr|surface([ _.]?form)?"
_FREQUENCY_PATTERN = (
    r"(\w+[ _.])?(freq(uency|uencies)?|count|prob(ability)?|proportion|percent|token|observed|winner)s?"
    r"|(?-i:[np])"
)
# "tab.prob", "tableau_weight", "input frequency"
_TABLEAU_WEIGHT_PATTERN = r"(tab(leau)?|input)[ _.]?(prob(ability)?|weight|freq(uency)?|count)"
# Annotations, and the results of an earlier fit.
_METADATA_PATTERN = (
    r"(notes?|comments?|remarks?|gloss|lexeme)([ _.]?\d+)?|(?-i:id)|(item|row|tableau)[ _.]?(id|number)"
    r"|e\^?-?h|(pred(icted)?|exp(ected)?)([ _.]\w+)?"
)
# The score of an earlier fit, or a constraint on vowel harmony or high tones.
_HARMONY_PATTERN = "h|harmony"
# Directly after the outputs these are frequencies. Elsewhere they could be constraints.
_AMBIGUOUS_FREQUENCY_NAMES = ("N", "P")


class TableauColumns(NamedTuple):
    """The index of the column with each role, or None if an optional column is absent."""

    input: int
    output: int
    hidden: int | None
    frequency: int
    tableau_weight: int | None
    constraints: list[int]


def find_columns(names: list[str], location: Location) -> TableauColumns:
    """Assign roles by name, or else by position as in OTSoft, and warn about each column that is skipped.

    Args:
        names: The header cell of every column, which may be empty.
        location: The location of the header.
    """

    def find_matches(pattern: str) -> list[int]:
        return [index for index, name in enumerate(names) if re.fullmatch(pattern, name, re.IGNORECASE)]

    input_matches = find_matches(_INPUT_PATTERN)
    output_matches = find_matches(_OUTPUT_PATTERN)
    if input_matches and output_matches:
        input_index, output_index = input_matches[0], output_matches[0]
    else:
        require(0 not in output_matches, "no column is called input", hint=ROW_LAYOUT_HINT, location=location)
        input_index, output_index = 0, 1
    hidden_index = next(iter(find_matches("hidden")), None)
    weight_index = next(iter(find_matches(_TABLEAU_WEIGHT_PATTERN)), None)

    used_indices = {input_index, output_index, hidden_index, weight_index}
    metadata_indices = find_matches(_METADATA_PATTERN)
    other_indices = [index for index in range(len(names)) if index not in used_indices]
    data_indices = [index for index in other_indices if index not in metadata_indices]
    # Columns before the outputs identify rows, unless the outputs come after all the data.
    data_indices = [index for index in data_indices if index > output_index] or data_indices
    require(data_indices, "it names no constraint", hint=ROW_LAYOUT_HINT, location=location)

    frequency_matches = [index for index in find_matches(_FREQUENCY_PATTERN) if index in other_indices]
    frequency_candidates = [index for index in frequency_matches if index not in metadata_indices]
    first_index = data_indices[0]
    if names[first_index] in ("", *_AMBIGUOUS_FREQUENCY_NAMES):
        frequency_index = first_index
    elif frequency_candidates:
        frequency_index = frequency_candidates[0]
    else:
        raise FstphonError(
            f"column {first_index + 1} is called '{names[first_index]}', and no column is called frequency",
            hint="Give that name to the column that says how often each output occurs, or add one.",
            location=location,
        )

    constraint_indices = [i for i in data_indices if i != frequency_index and i not in frequency_matches]
    require(constraint_indices, "it names no constraint", hint=ROW_LAYOUT_HINT, location=location)
    harmony_indices = [index for index in find_matches(_HARMONY_PATTERN) if index in constraint_indices]
    if harmony_indices and names[frequency_index]:  # OTSoft's layout has only constraints there.
        name = names[harmony_indices[0]]
        raise FstphonError(
            f"the column '{name}' could be a constraint or the score of an earlier fit",
            hint=f"call it *{name} if it is a constraint, and otherwise predicted_harmony",
            location=location,
        )
    for index in other_indices:
        if index != frequency_index and index not in constraint_indices:
            log.warning(
                location
                + f": skipped column {index + 1}, '{names[index]}'."
                + Hint("If it is a constraint, start its name with * and put it after the outputs.")
            )
    return TableauColumns(
        input_index, output_index, hidden_index, frequency_index, weight_index, constraint_indices
    )
