/**
 * @file Keeps the results on a resource's page up to date. The entry points are `refreshPreview` and
 * `showError`. It uses autosave.js, chart_editor.js, typed_words.js and the report's scripts.
 */
"use strict";

const STALE_CHECK_INTERVAL_MS = 2000;
const ACTIVITY_POLL_INTERVAL_MS = 500;
const DEBOUNCE_POLL_INTERVAL_MS = 50;

const mainElement = document.querySelector("main");
/** The ID of the page's resource. It is undefined on the home page. */
const pageResourceId = mainElement.dataset.resourceId;

const previewState = {
  /** The promise of the running `updateUntilCurrent`, or null. */
  activeRefresh: null,
  /** Whether there has been an edit since the latest preview was requested. */
  isStale: false,
  /** Whether the latest preview had no error, so that a run can start. */
  isReady: false,
  /** The `performance.now()` before which no preview is requested. */
  debounceDeadline: 0,
  /** The HTML in each slot, by name. An unchanged slot is not replaced, so it keeps its scroll position. */
  fragmentHtml: new Map(),
};

/** Open every <details> that contains `element`. */
function expandAncestors(element) {
  let details = element.closest("details");
  while (details) {
    details.open = true;
    details = details.parentNode.closest("details");
  }
}

function clearErrors() {
  for (const slot of queryAll(".field-error")) {
    slot.hidden = true;
    slot.textContent = "";
  }
  for (const editor of queryAll(".field-error + .line-editor")) editor.remove();
  for (const control of queryAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
}

/**
 * Replace any displayed error with `error`, beside its field, and expand every field that it mentions.
 * @param {?Object} error An `ErrorDescription` from error_messages.py, of which only `message` is required.
 *     It may also have `editor_html`, a form that corrects the offending line.
 */
function showError(error) {
  clearErrors();
  if (!error) return;

  const slots = queryAll(".field-error");
  const findSlot = (fieldId) => slots.find((slot) => slot.dataset.fieldId === fieldId);
  const slot = findSlot(error.field_id) ?? findSlot("");
  if (!slot) {
    setBannerMessage(error.message);
    return;
  }
  slot.hidden = false;
  slot.textContent = error.message;
  slot.classList.toggle("missing-input", Boolean(error.is_missing_input));
  slot.insertAdjacentHTML("afterend", error.editor_html ?? "");
  expandAncestors(slot);

  for (const control of document.getElementsByName(error.field_id ?? "")) {
    if (!error.is_missing_input) control.setAttribute("aria-invalid", true);
    expandAncestors(control);
  }
  for (const fieldId of error.mentioned_field_ids ?? []) {
    document.getElementsByName(fieldId).forEach(expandAncestors);
  }
}

/** Select the saved value in each drop-down list, adding an option for a value that is no longer listed. */
function selectSavedValues() {
  for (const select of queryAll("select[data-value]")) {
    const value = select.dataset.value;
    if (![...select.options].some((option) => option.value === value)) {
      const label = "reference" in select.dataset ? "(gone)" : value;
      select.add(new Option(label, value));
    }
    select.value = value;
  }
}

/** Keep the text of a report's word input in localStorage, because it is not a field of the resource. */
function persistScorerInput(textArea) {
  const key = `tried:${pageResourceId}`;
  const savedText = localStorage.getItem(key);
  if (savedText !== null) {
    textArea.value = savedText;
    textArea.dispatchEvent(new Event("input"));
  }

  const saveText = () => localStorage.setItem(key, textArea.value);
  const article = textArea.closest("article");
  article.addEventListener("input", saveText);
  article.addEventListener("click", saveText); // The report's buttons also insert text.
}

/** Copy each changed fragment of `html`, from templates/preview.html, into the slots of the same name. */
function insertFragments(html) {
  const container = createElement("div");
  container.innerHTML = html;
  for (const fragment of queryAll("[data-fragment]", container)) {
    const name = fragment.dataset.fragment;
    if (previewState.fragmentHtml.get(name) === fragment.innerHTML) continue;
    previewState.fragmentHtml.set(name, fragment.innerHTML);

    for (const slot of queryAll(`[data-slot=${name}]`)) {
      slot.replaceChildren(fragment.content.cloneNode(true));
      initializeReport(slot);
      queryAll("[data-chart]", slot).forEach(ChartEditor.attach);
      queryAll("[data-row-words]", slot).forEach(attachRowWords);
      queryAll(".scorer textarea", slot).forEach(persistScorerInput);
    }
  }
  selectSavedValues();
}

/** Return the resource's `digest`, and the `state`, `log` and `summary` of its run. */
function fetchProgress() {
  return sendRequest(`/${pageResourceId}/progress`);
}

/** Show what the server is doing, and the time since `startTime`, a value of `performance.now()`. */
async function showActivity(startTime) {
  const { activity } = await sendRequest(`/${pageResourceId}/activity`);
  const seconds = Math.round((performance.now() - startTime) / 1000);
  if (activity) document.querySelector("#activity span").textContent = `${activity}… ${seconds} s`;
}

/** Request a preview. A slow request is aborted once it is stale, so that it does not delay the next. */
async function fetchPreview() {
  const controller = new AbortController();
  const timer = setInterval(() => {
    if (previewState.isStale) controller.abort();
  }, STALE_CHECK_INTERVAL_MS);
  const activityTimer = setInterval(showActivity, ACTIVITY_POLL_INTERVAL_MS, performance.now());
  document.querySelector("#activity span").textContent = "";
  const response = await sendRequest(`/${pageResourceId}/preview`, {}, controller.signal);
  clearInterval(timer);
  clearInterval(activityTimer);
  return response;
}

/** Mark the preview as stale, and return a promise that resolves when it reflects every edit so far. */
function refreshPreview() {
  previewState.isStale = true;
  previewState.activeRefresh ??= updateUntilCurrent().finally(() => {
    previewState.activeRefresh = null;
  });
  return previewState.activeRefresh;
}

async function updateUntilCurrent() {
  mainElement.setAttribute("aria-busy", true);
  while (previewState.isStale) {
    while (performance.now() < previewState.debounceDeadline) await sleep(DEBOUNCE_POLL_INTERVAL_MS);
    await flushEdits();
    previewState.isStale = false;

    const progress = await fetchProgress();
    mainElement.dataset.digest = progress.digest;
    if (!("hasPreview" in mainElement.dataset)) continue;

    const response = await fetchPreview();
    if (previewState.isStale) continue;
    previewState.isReady = response.is_ready;
    insertFragments(response.html ?? "");
    showError(response.error);
  }
  mainElement.removeAttribute("aria-busy");
}

/** Reload the page if another window has changed its resource, and return whether it is being reloaded. */
async function reloadIfChanged() {
  if (!pageResourceId || previewState.activeRefresh || mainElement.dataset.state === "running") return false;

  const { digest } = await fetchProgress();
  if (previewState.activeRefresh || !digest || digest === mainElement.dataset.digest) return false;
  location.reload();
  return true;
}
