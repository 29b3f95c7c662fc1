"""Presentation of results and progress.

- `terminal`: prints result tables to a terminal or a pipe.
- `sketch_text`: draws the sketch of a grammar as plain text.
- `score_table`: the result of `score`.
- `score_summary`, `score_text`: the wording of its verdicts and reasons, and their layout as plain text.
- `table_layout`: fits a table into a maximum width.
- `wrapping`: wraps text that contains constraints.
- `progress`: prints log messages and progress on standard error.
- `streams`: configures the standard streams, and handles failed writes.
- `panels`: lays out a plot inside one matplotlib `Axes`, and saves figures.
- `plots`: draws heat maps of segment pairs.
- `evaluation_plots`: draws the results of `evaluate`.
- `report`: renders the self-contained HTML report.
"""
