"""Code that several commands share.

- `command`: the decorator that makes a function a command.
- `arguments`: converts option values to the objects that the other packages take.
- `plot_target`: validates the parameter `plot`.
- `search_settings`: parses the options of `learn` that depend on the chart.
- `constraint_lookup`: finds the constraint that a user names by its text or number.
- `evaluation_set`: reads and scores the test list of `evaluate`.
- `grammar_sources`: reads arguments that may be either grammars or constraint lists.
- `word_comparison`: prepares and compares grammars of words, for `compare` and `report`.
- `mappings`: implements `fit`, `show` and `compare` for grammars of alternations.
"""
