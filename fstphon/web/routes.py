"""The Flask application: its routes and its template environment. The entry point is `WebApp`.

A GET request never modifies the user's data. A POST request comes from the scripts in static/ and gets a JSON
response. If it fails, the response is `{"error": {"message": ...}}`.
"""

import logging
import threading
from functools import partial
from typing import get_args

import jinja2
from flask import Blueprint, Flask, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from fstphon.api.save import save
from fstphon.core.errors import FstphonError
from fstphon.core.text import format_count
from fstphon.display.report.page import SCRIPT_FILE_NAMES, UNBREAKABLE_PIECE_REGEX, render_tables
from fstphon.formats import write_file
from fstphon.formats.examples import CORPORA_DIRECTORY, EXAMPLE_CORPORA
from fstphon.formats.sheet.sources import ZIP_SIGNATURE
from fstphon.web.chart_grid import build_chart_grid, format_chart_text, read_chart_grid
from fstphon.web.columns import has_rating_column, infer_columns
from fstphon.web.commands import run_page_command
from fstphon.web.contents import load_content, read_editable_text
from fstphon.web.edits import apply_edit, copy_as_constraint_list, find_history_step, replace_file
from fstphon.web.error_messages import describe_error, find_error_file, render_for_page
from fstphon.web.file_lines import search_lines, select_lines
from fstphon.web.forms import FORMS
from fstphon.web.history import Direction
from fstphon.web.log_capture import get_activity
from fstphon.web.new_pages import choose_initial_values
from fstphon.web.previews import MAX_PREVIEW_WORDS, MAX_TABLE_ROWS, Preview, get_preview
from fstphon.web.runs import RunManager, read_run_error, read_run_log
from fstphon.web.security import MAX_UPLOAD_MEGABYTES, install_security
from fstphon.web.storage import Resource, Workspace
from fstphon.web.summaries import (
    format_command_line,
    format_settings,
    format_size,
    format_summary,
)


class WebApp:
    """The request handlers for one workspace.

    Attributes:
        workspace: The user's resources.
        runs: The worker processes.
        flask_app: The WSGI application.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.runs = RunManager(workspace)
        # Requests are handled in threads. This lock serializes those that modify the workspace.
        self._write_lock = threading.Lock()

        self.flask_app = Flask(__name__)
        install_security(self.flask_app)
        self._configure_templates()
        self._register_routes()

    def _configure_templates(self) -> None:
        environment = self.flask_app.jinja_env
        environment.undefined = jinja2.StrictUndefined
        environment.globals.update(
            FORMS=FORMS,
            EXAMPLE_CORPORA=EXAMPLE_CORPORA,
            MAX_PREVIEW_WORDS=MAX_PREVIEW_WORDS,
            MAX_TABLE_ROWS=MAX_TABLE_ROWS,
            MAX_UPLOAD_MEGABYTES=MAX_UPLOAD_MEGABYTES,
            REPORT_SCRIPT_FILE_NAMES=SCRIPT_FILE_NAMES,
            WARNING_LEVEL=logging.WARNING,
            workspace=self.workspace,
            runs=self.runs,
            build_chart_grid=build_chart_grid,
            format_chart_text=format_chart_text,
            format_command_line=format_command_line,
            format_count=format_count,
            format_settings=format_settings,
            format_size=partial(format_size, runs=self.runs),
            format_summary=partial(format_summary, runs=self.runs),
            has_rating_column=has_rating_column,
            infer_columns=infer_columns,
            load_content=load_content,
            read_chart_grid=read_chart_grid,
            read_editable_text=read_editable_text,
            render_for_page=render_for_page,
            render_tables=render_tables,
            split_constraint=UNBREAKABLE_PIECE_REGEX.findall,
        )

    def _register_routes(self) -> None:
        app = self.flask_app
        app.get("/")(self.show_home_page)
        app.get("/<resource_id>")(self.show_resource_page)
        app.get("/<resource_id>/progress")(self.get_progress)
        app.get("/<resource_id>/activity")(self.describe_activity)
        app.get("/<resource_id>/lines")(self.find_lines)
        app.get("/<resource_id>/files/<file_name>")(self.download_file)
        app.post(f"/new/<any({', '.join(FORMS)}):kind>")(self.add_resource)
        app.post(f"/new-page/<any({', '.join(FORMS)}):kind>")(self.add_page)
        app.post("/examples/<int:index>")(self.add_example)
        app.post("/<resource_id>/edit")(self.edit_field)
        app.post("/<resource_id>/replace")(self.replace_upload)
        app.get("/<resource_id>/history")(self.describe_history)
        app.post("/<resource_id>/<any(undo, redo):direction>")(self.restore_snapshot)
        app.post("/<resource_id>/preview")(self.render_preview)
        app.post("/<resource_id>/start")(self.start_run)
        app.post("/<resource_id>/stop")(self.stop_run)
        app.post("/<resource_id>/copy-source")(self.copy_source)
        app.post("/<resource_id>/copy-constraints")(self.copy_constraints)
        app.register_error_handler(HTTPException, _handle_http_error)
        app.register_error_handler(FstphonError, _handle_input_error)

        # The app's pages use the report's style sheet and scripts.
        app.register_blueprint(
            Blueprint("report", "fstphon.display.report", static_folder="static", static_url_path="/report")
        )

    def show_home_page(self) -> str:
        """Render the home page."""
        resources_by_kind: dict[str, list[Resource]] = {kind: [] for kind in FORMS}
        for resource in self.workspace.list_resources():
            # A run that failed without a grammar appears only as an error on the page that started it.
            if resource.content or self.runs.get_state(resource) != "failed":
                resources_by_kind[resource.kind].append(resource)
        return render_template("home.html", resources_by_kind=resources_by_kind)

    def show_resource_page(self, resource_id: str) -> str:
        """Render a resource's page, without its preview."""
        return render_template("resource.html", resource=self._get_resource(resource_id))

    def get_progress(self, resource_id: str) -> dict:
        """Return a resource's digest, the state and log of its run, and a summary of an active run."""
        resource = self._get_resource(resource_id)
        state = self.runs.get_state(resource)
        summary = format_summary(resource, self.runs) if state == "running" else ""
        return {"digest": resource.digest, "state": state, "log": read_run_log(resource), "summary": summary}

    def describe_activity(self, resource_id: str) -> dict:
        """Return what the computation of a resource's preview is doing now."""
        return {"activity": get_activity(resource_id)}

    def find_lines(self, resource_id: str) -> dict:
        """Return an editor for the lines of a resource's file that match the request's `query`."""
        resource = self._get_resource(resource_id)
        lines = search_lines(resource, request.args.get("query", ""))
        return {"html": render_template("line_editor.html", file=resource, lines=lines)}

    def download_file(self, resource_id: str, file_name: str) -> ResponseReturnValue:
        """Send a resource's content, its backup, its report or its result tables. Any other name is a 404."""
        resource = self._get_resource(resource_id)
        path = resource.path if file_name == resource.form.file_name else resource.directory / file_name
        download_name = f"{resource} - {file_name}"

        if file_name in (resource.form.file_name, resource.original_file_name) and path.is_file():
            # An upload is stored under the form's file name, even if it is a workbook.
            if resource.read_file(path.name).startswith(ZIP_SIGNATURE):
                download_name += ".xlsx"
        elif file_name == "report.html" and resource.kind in ("grammar", "compare"):
            write_file(path, run_page_command(resource, "report"))
        else:
            tables = get_preview(resource).tables
            tsv_files = {f"{name}.tsv": table for name, table in tables.items()}
            if file_name in tsv_files:
                save(tsv_files[file_name], path)
            elif file_name == "tables.xlsx" and tables:
                save(tables, path)
            else:
                abort(404)
        return send_file(path, as_attachment=True, download_name=download_name)

    def add_resource(self, kind: str) -> dict:
        """Add a resource from an uploaded file or from form values, and return its ID."""
        upload = request.files.get("file")
        with self._write_lock:
            if upload is not None:
                resource = self.workspace.add_file(
                    kind, upload.filename or "", upload.read(), {}, share=False
                )
            else:
                name = request.form.get("name", FORMS[kind].title)
                content = request.form.get("text", "").encode()
                field_values = request.form.to_dict()
                resource = self.workspace.add_resource(kind, name, field_values, content, share=False)
        return {"id": resource.id}

    def add_page(self, kind: str) -> dict:
        """Add a page of `kind` with the request's field values and any obvious others. Return its ID."""
        grammar = self.workspace.find_resource(request.form.get("grammar", ""))
        field_values = choose_initial_values(kind, grammar, self.workspace) | request.form.to_dict()
        with self._write_lock:
            return {"id": self.workspace.add_resource(kind, FORMS[kind].title, field_values, share=False).id}

    def add_example(self, index: int) -> dict:
        """Add an example corpus with its chart and any rated words, and return the ID of its word list."""
        if index >= len(EXAMPLE_CORPORA):
            abort(404)
        example = EXAMPLE_CORPORA[index]

        def add_example_file(kind: str, name: str, relative_path: str, **field_values: str) -> Resource:
            content = (CORPORA_DIRECTORY / relative_path).read_bytes()
            return self.workspace.add_resource(kind, name, field_values, content)

        with self._write_lock:
            if example.test_words_path:
                add_example_file("words", f"{example.description} ratings", example.test_words_path)
            chart = add_example_file("chart", f"{example.description} chart", example.features_path)
            word_list = add_example_file("words", example.description, example.words_path, features=chart.id)
        return {"id": word_list.id}

    def edit_field(self, resource_id: str) -> dict:
        """Save the `field` and `value` of the request, under its optional `edit_id`."""
        with self._write_lock:
            resource = self._get_resource(resource_id)
            value = request.form["value"].replace("\r\n", "\n")  # Browsers send line breaks as CRLF.
            apply_edit(resource, request.form["field"], value, request.form.get("edit_id", ""))
        return {"id": resource.id}

    def replace_upload(self, resource_id: str) -> dict:
        """Replace the file of a resource or of its optional `field`. Return the ID of the page to show."""
        upload = request.files["file"]
        with self._write_lock:
            page = self._get_resource(resource_id)
            page = replace_file(page, request.form.get("field", ""), upload.filename or "", upload.read())
        return {"id": page.id}

    def describe_history(self, resource_id: str) -> dict:
        """Return a description of what the page's Undo and Redo would revert, which is empty if nothing."""
        resource = self._get_resource(resource_id)
        steps = {direction: find_history_step(resource, direction) for direction in get_args(Direction)}
        return {direction: step.description if step else "" for direction, step in steps.items()}

    def restore_snapshot(self, resource_id: str, direction: Direction) -> dict:
        """Undo or redo the latest edit of anything that the resource's page shows."""
        with self._write_lock:
            step = find_history_step(self._get_resource(resource_id), direction)
            if step:
                step.resource.restore_snapshot(direction)
        return {"id": resource_id}

    def render_preview(self, resource_id: str) -> dict:
        """Return a resource's preview as HTML, whether a run can start, and any error to display."""
        resource = self._get_resource(resource_id)
        preview = get_preview(resource)
        html = render_template("preview.html", resource=resource, preview=preview)
        # The error of a failed run also appears on the page that started it.
        error = preview.error or read_run_error(self.workspace.find_grammar(resource) or resource)
        error_data = None
        if error:
            error_data = describe_error(error, resource)._asdict()
            error_data["editor_html"] = _render_error_lines(error, resource, preview)
        return {"html": html, "is_ready": preview.error is None, "error": error_data}

    def start_run(self, resource_id: str) -> dict:
        """Start or resume learning or fitting, and return the grammar's ID."""
        with self._write_lock:
            resource = self._get_resource(resource_id)
            if resource.kind in ("words", "constraints") or resource.source:
                return {"id": self.runs.start_run(resource).id}
        return {"id": resource.id}

    def stop_run(self, resource_id: str) -> dict:
        """Stop the run that produces a grammar."""
        with self._write_lock:
            self.runs.stop_run(self._get_resource(resource_id))
        return {"id": resource_id}

    def copy_source(self, resource_id: str) -> dict:
        """Copy a grammar's inputs back to the workspace for editing, and return the ID of its source."""
        with self._write_lock:
            source = self._get_resource(resource_id).source
            if source is None:
                abort(404)
            return {"id": self.workspace.copy_resource(source).id}

    def copy_constraints(self, resource_id: str) -> dict:
        """Copy a grammar's constraints to a list for editing, and return the list's ID."""
        with self._write_lock:
            return {"id": copy_as_constraint_list(self._get_resource(resource_id), self.workspace).id}

    def _get_resource(self, resource_id: str) -> Resource:
        resource = self.workspace.find_resource(resource_id)
        if resource is None:
            abort(404, "This is no longer here.")
        return resource


def _render_error_lines(error: FstphonError, page: Resource, preview: Preview) -> str:
    """Return an editor for the line that `error` names and for any other unreadable words, or ""."""
    file = find_error_file(error, page)
    location = error.location
    # A row of JSON has a name instead of a line number.
    if file is None or location is None or location.line is None or location.row_name:
        return ""
    if not file.has_editable_content or file.is_shared_chart:
        return ""
    if file is page and page.kind == "constraints" and read_editable_text(page) is not None:
        return ""  # The message quotes the line, directly under the text area that has it.

    line_numbers = [location.line]
    if file is page:
        line_numbers += preview.unreadable_line_numbers
    lines = select_lines(file, dict.fromkeys(line_numbers))
    return render_template("line_editor.html", file=file, lines=lines) if lines else ""


def _handle_http_error(error: HTTPException) -> ResponseReturnValue:
    return _build_error_response(error.description or error.name, error.code or 400)


def _handle_input_error(error: FstphonError) -> ResponseReturnValue:
    return _build_error_response(render_for_page(error.message, None), 400)


def _build_error_response(message: str, status: int) -> ResponseReturnValue:
    if request.method == "POST":
        return {"error": {"message": message}}, status
    return render_template("error.html", message=message), status
