"""Read and write files. docs/reading.md and docs/formats.md describe them for users.

Input:

- `sheet`: tables of text cells, from delimited text, workbooks or Python data. The other readers use it.
- `words`: word lists and corpora.
- `read_options`: the options of the commands that read word lists.
- `charts`: feature charts.
- `mappings`: input-output pairs for alternations.
- `pairs`: tables of segment pairs and Harmonic Grammar weights, for OCP-Place studies.
- `responses`: the responses, predictors and covariates of an experiment.
- `examples`: the paths of the bundled corpora.

Output:

- `output`: validation of output paths, and atomic writes.
- `tables`: result tables as text or workbooks.
- `latex`: result tables as LaTeX.
- `tsv`: tab-separated text for other programs.

Both:

- `grammars`: grammar files, checkpoints and constraint lists.
- `java`: the files of the Java learners.
- `tableaux`: tableaux of candidates and violations.
- `sweeps`: the parameter grid and output directory of a sweep.
"""

from fstphon.formats.charts import read_chart
from fstphon.formats.output import check_output, wrap_write_errors, write_file
from fstphon.formats.read_options import CorpusReadOptions, ReadOptions, ScoringReadOptions
from fstphon.formats.sheet import FilePath, Sheet, TableSource, read_sheet
from fstphon.formats.words import WordList, read_corpus, read_word_lists, read_words

__all__ = [
    "CorpusReadOptions",
    "FilePath",
    "ReadOptions",
    "ScoringReadOptions",
    "Sheet",
    "TableSource",
    "WordList",
    "check_output",
    "read_chart",
    "read_corpus",
    "read_sheet",
    "read_word_lists",
    "read_words",
    "wrap_write_errors",
    "write_file",
]
