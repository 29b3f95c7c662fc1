/**
 * @file Handles the user's actions, and initializes the page. It is loaded after all the other scripts.
 * templates/controls.html and templates/fields.html generate the elements that it handles.
 */
"use strict";

const FIELD_ID_REGEX = /^\w+-\w+\./;
// A partly typed setting may be slow to preview, so its preview waits for a pause in the typing.
const TYPING_DEBOUNCE_MS = 600;
// Keystrokes are undone together unless they are this far apart.
const UNDO_PAUSE_MS = 1000;
const LOG_POLL_INTERVAL_MS = 250;
const SCROLL_TOLERANCE_PIXELS = 5;

/** Whether the browser is about to load another page. Buttons then stay disabled. */
let isNavigating = false;
/** The latest input event, or null. */
let previousInput = null;

/** Start a new step for Undo, unless `event` continues the typing or deleting of the previous event. */
function groupInput(event) {
  if (!event.isTrusted && "chart" in event.target.dataset) return; // The editor relays its cells' events.
  const isKeystroke = /^(insertText|insertLineBreak|insertCompositionText|deleteContent)/.test(event.inputType);
  const isContinuation =
    isKeystroke &&
    event.target === previousInput?.target &&
    event.inputType === previousInput.inputType &&
    event.timeStamp - previousInput.timeStamp < UNDO_PAUSE_MS;
  if (!isContinuation) startNewEdit();
  previousInput = event;
}

/** Enable Undo and Redo if they have an edit to revert, and name that edit in their tooltips. */
async function refreshHistoryButtons() {
  const descriptions = await sendRequest(`/${pageResourceId}/history`);
  for (const button of queryAll("[data-direction]")) {
    const description = descriptions[button.dataset.direction];
    button.disabled = !description;
    button.title = description ? `${button.textContent} ${description}` : "";
  }
}

async function saveFieldAndReload(fieldId, value) {
  mainElement.setAttribute("aria-busy", true);
  startNewEdit();
  await saveField(fieldId, value);
  location.reload();
}

/** Save the edited field, and refresh the preview. */
function handleInput(event) {
  const control = event.target;
  if (!FIELD_ID_REGEX.test(control.name ?? "")) return;
  if ("reference" in control.dataset) {
    // The page includes fields of the resources that it refers to, so it must be rendered again.
    saveFieldAndReload(control.name, control.value);
    return;
  }

  if ("value" in control.dataset) control.dataset.value = control.value;
  // The server rendered this summary of the group's settings, and it is now out of date.
  control.closest("details")?.querySelector(":scope > summary .settings-summary")?.remove();

  const isUnchecked = control.type === "checkbox" && !control.checked;
  saveField(control.name, isUnchecked ? "" : control.value).then(refreshHistoryButtons);

  const delay = control.type === "text" ? TYPING_DEBOUNCE_MS : 0;
  previewState.debounceDeadline = performance.now() + delay;
  if (!control.name.endsWith(".name")) refreshPreview();
}

/**
 * Post a request that returns a resource ID, and then open that resource or refer to it.
 * @param {string} url
 * @param {Object} values The form values.
 * @param {string} [targetFieldId] The field to set to the resource. Without it, the resource's page opens.
 * @param {string} [errorFieldId] The field beside which to show an error.
 */
async function postAndNavigate(url, values, targetFieldId = "", errorFieldId = "") {
  await flushEdits();
  const { id, error } = await sendRequest(url, values);
  if (error) {
    showError({ ...error, field_id: errorFieldId });
    return;
  }

  isNavigating = true;
  if (targetFieldId) {
    await saveFieldAndReload(targetFieldId, id);
  } else if (id === pageResourceId) {
    location.reload();
  } else if (document.querySelector(".auto-submit")) {
    location.replace(`/${id}`); // This page redirects at once, so the Back button must skip it.
  } else {
    location.assign(`/${id}`);
  }
}

/** Start a run for a word list or constraint list, if the page is current and has no error. */
async function startRunIfReady(url) {
  await previewState.activeRefresh;
  const isReady = previewState.isReady;
  if (await reloadIfChanged()) {
    isNavigating = true;
    return;
  }

  if (isReady) {
    await postAndNavigate(url, {});
  } else {
    await refreshPreview();
  }
  document.querySelector(".field-error:not([hidden])")?.scrollIntoView({ block: "nearest" });
}

/** Send the request of a button from the `post_button` macro. */
async function submitButton(button) {
  const { url, values, targetFieldId } = button.dataset;
  button.disabled = true;
  if (url.endsWith("/stop")) {
    button.textContent = "Stopping…";
    await sendRequest(url, {}); // `pollLog` reloads the page when the run has stopped.
    return;
  }

  if (url.endsWith("/start") && !pageResourceId.startsWith("grammar")) {
    await startRunIfReady(url);
  } else {
    await postAndNavigate(url, JSON.parse(values), targetFieldId);
  }
  button.disabled = isNavigating;
}

/** Upload `file` through `fileInput`. A new resource is selected in the field's drop-down list, if any. */
function uploadFile(fileInput, file) {
  const { uploadUrl, replacedField } = fileInput.dataset;
  const field = fileInput.closest(".field");
  const errorFieldId = field.querySelector(".field-error").dataset.fieldId;
  const maxMegabytes = Number(document.body.dataset.maxUploadMegabytes);
  if (file.size > maxMegabytes * 1e6) {
    const message = `A file may be up to ${maxMegabytes} MB here. The command line takes larger ones.`;
    showError({ message, field_id: errorFieldId });
  } else if (replacedField !== undefined) {
    postAndNavigate(uploadUrl, { file, field: replacedField }, "", errorFieldId);
  } else {
    postAndNavigate(uploadUrl, { file }, field.querySelector("select")?.name, errorFieldId);
  }
  fileInput.value = ""; // Choosing the same file again must fire another change event.
}

function handleClick(event) {
  const button = event.target.closest("button");
  const wordElement = event.target.closest("[data-word]");
  if (button?.dataset.url) {
    submitButton(button);
  } else if (button?.dataset.direction) {
    postAndNavigate(`/${pageResourceId}/${button.dataset.direction}`, {});
  } else if (button?.name) {
    saveFieldAndReload(button.name, button.value);
  } else if (button?.closest("[data-slot=keypad]")) {
    insertTypedSegment(button.textContent);
  } else if (wordElement?.closest("[data-row-words], .repair")) {
    prependTypedWord(wordElement.dataset.word);
  }
}

function handleSubmit(event) {
  event.preventDefault();
  if (event.target.matches(".line-finder")) findLines(event.target);
  else saveLines(event.target);
}

function handleFileSelection(event) {
  if (event.target.files?.length) uploadFile(event.target, event.target.files[0]);
}

/** Accept files anywhere on the page. By default, the browser would leave the page to open the file. */
function handleDragOver(event) {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
}

/** Upload a dropped file through the field under it, or else through the page's drop zone, if any. */
function handleDrop(event) {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();

  const fieldInput = event.target.closest(".field")?.querySelector("[data-upload-url]");
  const fileInput = fieldInput ?? document.querySelector(".drop-zone input");
  if (fileInput) uploadFile(fileInput, file);
}

/** Show the log of the page's run. While the run is active, repeat, and reload the page when it ends. */
async function pollLog(logElement) {
  const progress = await fetchProgress();
  const isConnected = progress.status !== 0;
  setBannerMessage(isConnected ? "" : progress.error.message);
  if (isConnected && progress.state !== mainElement.dataset.state) {
    location.reload();
    return;
  }

  if (progress.summary) document.querySelector("[data-slot=summary]").textContent = progress.summary;

  const visibleBottom = logElement.scrollTop + logElement.clientHeight;
  const wasAtBottom = visibleBottom >= logElement.scrollHeight - SCROLL_TOLERANCE_PIXELS;
  if (progress.log && logElement.textContent !== progress.log) logElement.textContent = progress.log;
  if (wasAtBottom) logElement.scrollTop = logElement.scrollHeight;

  if (mainElement.dataset.state === "running") setTimeout(pollLog, LOG_POLL_INTERVAL_MS, logElement);
}

function initializePage() {
  document.addEventListener("input", groupInput, { capture: true });
  document.addEventListener("input", handleInput);
  document.addEventListener("click", handleClick);
  document.addEventListener("submit", handleSubmit);
  document.addEventListener("change", handleFileSelection);
  document.addEventListener("dragover", handleDragOver);
  document.addEventListener("drop", handleDrop);
  window.addEventListener("focus", reloadIfChanged);
  window.addEventListener("pageshow", (event) => {
    if (event.persisted) location.reload(); // A page from the back/forward cache may be out of date.
  });

  for (const control of queryAll("input, textarea, select")) {
    control.autocomplete = "off";
    control.autocapitalize = "off";
    control.spellcheck = false;
  }
  selectSavedValues();
  queryAll("[data-chart]").forEach(ChartEditor.attach);
  queryAll(".line-finder").forEach(findLines);
  queryAll(".log").forEach(pollLog);
  queryAll(".auto-submit").forEach(submitButton);

  if (pendingEdits.size > 0) {
    // The page was rendered without these edits from an earlier visit.
    flushEdits().then(() => location.reload());
  } else if (pageResourceId) {
    refreshHistoryButtons();
    refreshPreview();
  }
}

initializePage();
