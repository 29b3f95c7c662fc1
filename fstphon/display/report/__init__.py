"""The HTML report: one self-contained file in which to explore grammars and score words.

The web app embeds the same views in its pages.

- `page`: `render_report` and `render_tables`, which fill the Jinja templates in templates/.
- `table_views`: prepares result tables for the templates.
- `figures`: computes the heat maps and learning curves.
- `scorer`: exports a grammar as JSON, with which the scripts in static/ score words in the browser.
"""
