/**
 * @file A grid editor for a feature chart. The entry point is `ChartEditor`.
 * It uses `createElement` from the report's dom.js, and `startNewEdit` from autosave.js.
 */
"use strict";

// The hidden column that marks a chart as generated from IPA, as in formats/charts.py.
const BUILT_MARKER_COLUMN = "built_by_fstphon";
const NEXT_FEATURE_VALUE = { "+": "-", "-": "0", "−": "0", "–": "0" };
const EMPTY_NAME_WIDTH = 4;
const MAX_TEXT_WIDTH = 30;

/**
 * Displays a `ChartGrid` from chart_grid.py, which is JSON in a hidden text area, as a table.
 * An edit changes one cell of `rows`, and then replaces the text area's value with those rows.
 */
class ChartEditor {
  /** @param {HTMLTextAreaElement} textArea If it is read-only, so is the table. */
  constructor(textArea) {
    // A browser may restore an edited `value` on reload, but never `defaultValue`.
    const grid = JSON.parse(textArea.defaultValue);
    this.textArea = textArea;
    this.titleRows = grid.rows.slice(0, grid.header_index);
    /** The header and the rows below it. Column 0 has the row labels. */
    this.rows = grid.rows.slice(grid.header_index);
    this.noteRows = new Set(grid.note_rows.map((index) => index - grid.header_index));
    this.noteColumns = new Set(grid.note_columns);
    /** The indices of the rows and columns that are saved only if they have a name: new or renamed ones. */
    this.optionalRows = new Set();
    this.optionalColumns = new Set();

    this.table = createElement("table", "chart");
    this.rowCount = this.rows.length;
    this.columnCount = Math.max(...this.rows.map((row) => row.length));
    if (!textArea.readOnly) {
      this.addBlankRow();
      this.addBlankColumn();
    }
    this.growTable();
  }

  /** Insert an editor after `textArea`. */
  static attach(textArea) {
    const editor = new ChartEditor(textArea);
    const titles = editor.titleRows.map((row) => editor.createTitle(row));
    textArea.after(...titles, createElement("div", "scrollable", editor.table));
  }

  /** Return a paragraph with an input for each cell of a row above the header. */
  createTitle(row) {
    const inputs = row.map((text, index) =>
      this.createInput(text, "Title", (value) => {
        row[index] = value;
        this.saveRows();
      }),
    );
    return createElement("p", "chart-title", ...inputs);
  }

  addBlankRow() {
    this.optionalRows.add(this.rowCount++);
    this.rows.push(this.rows[0].map((_, index) => (index === 0 || this.noteColumns.has(index) ? "" : "0")));
  }

  /** Add a column. A row that has too few or too many values stays as it is, so that its error persists. */
  addBlankColumn() {
    const index = this.columnCount++;
    this.optionalColumns.add(index);
    this.rows.forEach((row, rowIndex) => {
      if (row.length === index) row.push(rowIndex === 0 || this.noteRows.has(rowIndex) ? "" : "0");
    });
  }

  /** Add cells until the table has `rowCount` rows and `columnCount` columns. */
  growTable() {
    for (let rowIndex = 0; rowIndex < this.rowCount; rowIndex++) {
      const row = this.table.rows[rowIndex] ?? this.table.insertRow();
      for (let columnIndex = row.cells.length; columnIndex < this.columnCount; columnIndex++) {
        row.append(this.createCell(rowIndex, columnIndex));
      }
    }
  }

  createCell(rowIndex, columnIndex) {
    const text = this.rows[rowIndex][columnIndex] ?? "";
    const isHeader = rowIndex === 0 || columnIndex === 0;
    const setValue = (value) => this.setCell(rowIndex, columnIndex, value);

    let control;
    if (isHeader) {
      control = this.createInput(text, rowIndex === 0 ? "Column name" : "Row name", setValue);
      if (rowIndex === 0 && columnIndex === 0) control.disabled = true;
      else control.placeholder = "new";
    } else if (this.noteRows.has(rowIndex) || this.noteColumns.has(columnIndex)) {
      control = this.createInput(text, "Note", setValue);
    } else {
      control = this.createValueButton(text, setValue);
    }

    const cell = createElement(isHeader ? "th" : "td", "", control);
    cell.hidden = this.rows[0][columnIndex] === BUILT_MARKER_COLUMN;
    return cell;
  }

  createInput(text, label, setValue) {
    const input = createElement("input");
    input.value = text;
    input.size = Math.min(text.length, MAX_TEXT_WIDTH) || EMPTY_NAME_WIDTH;
    input.ariaLabel = label;
    input.disabled = this.textArea.readOnly;
    input.addEventListener("input", () => setValue(input.value.trim()));
    return input;
  }

  /** Return a button that changes a feature value from + to -, from - to 0, and from any other value to +. */
  createValueButton(text, setValue) {
    const button = createElement("button", "", text || "\u00a0");
    button.value = text;
    button.disabled = this.textArea.readOnly;
    button.addEventListener("click", () => {
      button.value = NEXT_FEATURE_VALUE[button.value] ?? "+";
      button.textContent = button.value;
      startNewEdit();
      setValue(button.value);
    });
    return button;
  }

  /** Save one cell, and keep a blank row and column at the end. */
  setCell(rowIndex, columnIndex, value) {
    const row = this.rows[rowIndex];
    while (row.length < columnIndex) row.push("");
    row[columnIndex] = value;
    if (rowIndex === 0) this.optionalColumns.add(columnIndex);
    if (columnIndex === 0) this.optionalRows.add(rowIndex);
    this.saveRows();

    if (this.rows.at(-1)[0]) this.addBlankRow();
    if (this.rows[0][this.columnCount - 1]) this.addBlankColumn();
    this.growTable();
  }

  saveRows() {
    const header = this.rows[0];
    const savedRows = this.rows
      .filter((row, index) => row[0] || !this.optionalRows.has(index))
      .map((row) => row.filter((_, index) => header[index] || !this.optionalColumns.has(index)));
    this.textArea.value = JSON.stringify([...this.titleRows, ...savedRows]);
    this.textArea.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
