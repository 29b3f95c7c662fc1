/**
 * @file Finds and corrects single lines of a file. The entry points are `findLines` and `saveLines`.
 * The forms are the `line_finder` macro and templates/line_editor.html. It uses autosave.js.
 */
"use strict";

/** Show the lines that match the search box of `form`, in the element that follows it. */
async function findLines(form) {
  const query = encodeURIComponent(form.querySelector("input").value);
  const { html, error } = await sendRequest(`${form.dataset.url}?query=${query}`);
  setBannerMessage(error?.message ?? "");
  form.nextElementSibling.innerHTML = html ?? "";
}

/** Save the changed lines of `form` as one edit, and reload the page. */
async function saveLines(form) {
  const cellsByLine = {};
  for (const line of queryAll("[data-line-number]", form)) {
    const inputs = queryAll("input", line);
    if (inputs.some((input) => input.value !== input.defaultValue)) {
      cellsByLine[line.dataset.lineNumber] = inputs.map((input) => input.value);
    }
  }

  await flushEdits();
  const { error } = await sendRequest(form.dataset.url, { field: "lines", value: JSON.stringify(cellsByLine) });
  if (error) setBannerMessage(error.message);
  else location.reload();
}
