"""Describe the columns of a word list.

`WordTable` holds the data rows and looks up columns by name or number. `detect_column_role` interprets a
column's name.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache

from fstphon.core.errors import suggest_name
from fstphon.core.messages import Parameter
from fstphon.formats.sheet import Sheet
from fstphon.formats.words.type_detection import CellType, detect_column_type, sample_cells

# The value of the option `count_column` that means "do not use counts".
NO_COLUMN = "none"
# A message lists at most this many columns.
MAX_LISTED_COLUMNS = 8
# The names with the role `SPELLING` whose columns have meanings, and not orthography.
GLOSS_NAMES = ("gloss", "meaning", "translation")


class ColumnRole(Enum):
    """What a column's name says about its contents."""

    WORD = auto()  # The transcription, unless another column is; it is often the spelling.
    TRANSCRIPTION = auto()
    FORM = auto()  # A weaker alternative to WORD: its names, such as "stem", could also be data.
    SPELLING = auto()  # Orthography or a gloss.
    COUNT = auto()
    METADATA = auto()


# Each pattern must match a whole normalized name. The first role that matches is used.
_ROLE_PATTERNS = {
    # "word", "words"
    ColumnRole.WORD: "words?",
    ColumnRole.TRANSCRIPTION: r"""(?x)
          segments | tokens | prons?
        | (\w+_)? (ipa | transcriptions? | pron[ou]nciations?) (_\w+)?  # ipa_us, broad_transcription
        | phon (es? | emes? | emic | etics? | ology)?                   # phon, phonemes
        | phon (emic | etic | ological) _form                           # phonetic_form
        | \w* (arpabet | sampa | klattese) \w*                          # xsampa
        | (phon\w*)? disc                                               # phonstrsdisc, in CELEX
    """,
    # "wordform", "stems"
    ColumnRole.FORM: "forms?|word_?forms?|lemma|items?|onsets?|roots?|stems?|stimulus|stimuli",
    # "ortho", "gloss"
    ColumnRole.SPELLING: "spellings?|orth(o|ography|ographic)?|graphemes|headword|" + "|".join(GLOSS_NAMES),
    # "count", "token_freq"
    ColumnRole.COUNT: "counts?|(token_?|type_?|word_?)?freq(uency)?|frequencies|occurrences",
    # "language_id", "rating"
    ColumnRole.METADATA: r"(\w+_)?id|value|label|rating|condition",
}
# Spaces and punctuation in a column name: the " (" and ")" of "IPA (US)".
_NAME_SEPARATOR_REGEX = re.compile(r"\W+")


@lru_cache(maxsize=1024)
def detect_column_role(column_name: str) -> ColumnRole | None:
    """Return the role of a column with this name, or None if the name is not recognized."""
    normalized_name = _NAME_SEPARATOR_REGEX.sub("_", column_name.casefold())
    normalized_name = normalized_name.strip("_0123456789")  # Lexique numbers its columns: "2_phon".
    for role, pattern in _ROLE_PATTERNS.items():
        if re.fullmatch(pattern, normalized_name):
            return role
    return None


@dataclass(frozen=True)
class WordTable:
    """The data rows of a word list, with their column names.

    Attributes:
        sheet: The rows below the header.
        column_names: The name of each column, or an empty list if there is no header.
        known_segments: The symbols that the words should consist of, if any are known.
    """

    sheet: Sheet
    column_names: list[str]
    known_segments: Collection[str]

    @cached_property
    def column_types(self) -> list[CellType]:
        """The detected type of each column."""
        return [detect_column_type(cells, self.known_segments) for cells in self.sheet.columns]

    @property
    def text_columns(self) -> list[int]:
        """The indices of the columns that are neither empty nor numeric."""
        return [index for index, column_type in enumerate(self.column_types) if column_type >= CellType.TEXT]

    def get_column_name(self, index: int) -> str:
        """Return the name of a column, which is empty if the header has none or there is no header."""
        return self.column_names[index] if index < len(self.column_names) else ""

    def find_columns_by_role(self, *roles: ColumnRole) -> list[int]:
        """Return the indices of the columns whose names have one of `roles`."""
        return [index for index, name in enumerate(self.column_names) if detect_column_role(name) in roles]

    def find_column_index(self, column: str | int) -> int | None:
        """Return the index of the column with this name, in any case, or else with this number (from 1)."""
        name = str(column).strip()
        if not name:
            return None
        if name in self.column_names:
            return self.column_names.index(name)
        folded_names = [column_name.casefold() for column_name in self.column_names]
        if name.casefold() in folded_names:
            return folded_names.index(name.casefold())
        if name.isdecimal() and 1 <= int(name) <= len(self.sheet.columns):
            return int(name) - 1
        return None

    def require_column_index(self, column: str | int, parameter: str | None = None) -> int:
        """Return `find_column_index(column)`, or raise an error that names the option `parameter`."""
        index = self.find_column_index(column)
        if index is not None:
            return index

        message = f"there is no column '{column}'"
        if parameter:
            message += " for " + Parameter(parameter)
        number_hint = f"Give a number from 1 to {len(self.sheet.columns)}."
        if not self.column_names:
            hint = f"It has no header. {number_hint}"
        elif str(column).isdecimal():
            hint = number_hint
        else:
            hint = suggest_name(str(column), filter(None, self.column_names))
        raise self.sheet.build_error(message, value=column, hint=hint)

    def format_column_label(self, index: int) -> str:
        """Return a column's quoted name for a message, or its number if it has no name."""
        name = self.get_column_name(index)
        return f"'{name}'" if name else str(index + 1)

    def format_column_examples(self, indices: list[int]) -> str:
        """Return each column's label and a sample cell for a message: "'us' (kæt) or 'uk' (kɑt)"."""
        examples = []
        for index in indices[:MAX_LISTED_COLUMNS]:
            first_cell = sample_cells(self.sheet.columns[index])[0]
            examples.append(f"{self.format_column_label(index)} ({first_cell[:20]})")
        return " or ".join(examples)
