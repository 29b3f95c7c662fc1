"""The local web app that `fstphon app` serves.

The app keeps the user's *resources* (word lists, charts, grammars, constraint lists and pages of results)
in a workspace directory. Each resource has a page with a form. The browser saves every edit as it is made,
and then requests a *preview*: the results that follow from the resource's current state.

Modules, from the lowest layer up:

- `forms`: the kinds of resource and their form fields, as declared in forms.toml.
- `history`: the stacks of earlier states, for Undo and Redo.
- `storage`: `Resource` and `Workspace`, the files on disk.
- `migrate_workspace`: imports the workspace of release 0.2.0.
- `contents`: parses a resource's content for display and editing.
- `file_lines`: reads and corrects single lines of a file of any size.
- `chart_grid`: converts a chart to and from the cells of the chart editor.
- `edits`: applies a page's edits, replaces files, and finds the edit to undo.
- `columns`: finds the obvious columns of ratings and groups.
- `typed_words`: reads typed words, and spells those that the page inserts.
- `commands`: converts form fields to arguments, and calls the public API.
- `new_pages`: chooses the inputs with which a new page starts.
- `nonce_words`: draws words that are not real.
- `score_views`: arranges the verdicts, reasons and repairs of the Score page.
- `answers`: the sentences with which Ratings and Compare open.
- `error_messages`: renders messages in terms of form labels, and attaches errors to fields and files.
- `log_capture`: collects the messages and the current activity of a preview.
- `previews`: computes the results that a page shows.
- `runs`: learns and fits grammars in worker processes.
- `summaries`: one-line descriptions of resources.
- `security`: request checks and response headers.
- `routes`: the Flask application. Its Jinja templates are in templates/, and its scripts in static/.
- `server`: `run_server`, which serves the application.
- `app_command`: the command `app`, the entry point.
"""
