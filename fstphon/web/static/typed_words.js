/**
 * @file Inserts text in the Score page's text area, as typed_words.py spelled it.
 * The entry points are `insertTypedSegment`, `prependTypedWord` and `attachRowWords`.
 */
"use strict";

/** Call `edit` with the text area, and then save it. */
function editTypedWords(edit) {
  const textArea = document.querySelector("[name$='.typed']");
  edit(textArea);
  textArea.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Insert `segment` at the cursor, between spaces unless the current word was typed without any. */
function insertTypedSegment(segment) {
  const keys = queryAll("[data-slot=keypad] button").map((button) => button.textContent);
  editTypedWords((textArea) => {
    const { value, selectionStart, selectionEnd } = textArea;
    const before = value.slice(0, selectionStart).split(/[\n,;]/).at(-1).trimStart();
    const after = value.slice(selectionEnd).split(/[\n,;]/)[0];
    const word = (before + after).trim();
    const isSpaced = word.includes(" ") || keys.includes(word);
    const prefix = isSpaced && /\S$/.test(before) ? " " : "";
    const suffix = isSpaced && /^\S/.test(after) ? " " : "";
    textArea.setRangeText(prefix + segment + suffix, selectionStart, selectionEnd, "end");
  });
}

/** Make `word` the first typed word, so that its card is shown. */
function prependTypedWord(word) {
  editTypedWords((textArea) => {
    const otherLines = textArea.value.split("\n").filter((line) => line && line !== word);
    textArea.value = [word, ...otherLines].join("\n");
  });
  document.querySelector("[name$='.typed']").scrollIntoView({ block: "center" });
}

/** Give each row of the table in `container` the word that a click types, before any sorting moves it. */
function attachRowWords(container) {
  const words = JSON.parse(container.dataset.rowWords);
  queryAll("tbody tr", container).forEach((row, index) => {
    if (words[index]) row.dataset.word = words[index];
  });
}
