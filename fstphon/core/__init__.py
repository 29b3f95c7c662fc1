"""Definitions that every other package uses.

- `errors`: the logger, the exceptions and the helpers that validate parameters.
- `messages`: messages that each front end renders in its own terms.
- `limits`: the maximum sizes of inputs and automata.
- `hyperparameters`: the tuned numbers that affect a learned grammar.
- `options`: the base class of option groups.
- `table`: the result types `Table` and `Tables`.
- `cell_values`: conversion of a table's cells to built-in values and arrays.
- `text`: display width and padding of text.
- `plugins`: discovery of the modules in an extensible package.
- `version`: the version string that identifies the source code.
"""
