/**
 * @file Sends requests to the server, and saves edits. The entry points are `sendRequest` and `saveField`.
 *
 * An edit stays in localStorage until the server acknowledges it, so it survives a restart of the server or a
 * reload of the page. A field ID has the form `<resource ID>.<field name>`.
 */
"use strict";

const PENDING_KEY_PREFIX = "fstphon:";
const RETRY_DELAY_MS = 1000;
// The edit was saved, or it can never be: its resource no longer exists, or its value is too large.
const FINAL_STATUS_CODES = [200, 404, 413];
const OFFLINE_MESSAGE = "The app is not running. Your edits are kept: start it again, and this page will go on.";
const SERVER_ERROR_MESSAGE = "The app failed at this. Its terminal says why.";

/** The values that the server has not acknowledged, by localStorage key. */
const pendingEdits = new Map(
  Object.entries(localStorage).filter(([key]) => key.startsWith(PENDING_KEY_PREFIX)),
);
/** The promise of the running `sendPendingEdits`, or null. */
let activeFlush = null;
/** The server undoes consecutive changes of a field together if they have the same ID. */
let currentEditId = crypto.randomUUID();

/** Make the next change a separate step for Undo. */
function startNewEdit() {
  currentEditId = crypto.randomUUID();
}

/** Show `message` in the banner at the top of the page, or hide the banner if `message` is empty. */
function setBannerMessage(message) {
  const banner = document.getElementById("error-banner");
  banner.textContent = message;
  banner.hidden = !message;
}

/** Return a promise that resolves after `milliseconds`. */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Send a request. The returned promise never rejects.
 * @param {string} url
 * @param {Object} [values] Form values to POST. Without them, the request is a GET.
 * @param {AbortSignal} [signal] Cancels a POST.
 * @returns {Promise<Object>} The JSON response with its HTTP `status`, which is 0 if there was no response.
 *     A failure has `error.message`.
 */
async function sendRequest(url, values, signal) {
  let options = {};
  if (values) {
    const body = new FormData();
    for (const [name, value] of Object.entries(values)) body.append(name, value);
    options = { method: "POST", body, signal };
  }

  let response;
  try {
    response = await fetch(url, options);
  } catch {
    return { error: { message: OFFLINE_MESSAGE }, status: 0 };
  }
  try {
    return { ...(await response.json()), status: response.status };
  } catch {
    return { error: { message: SERVER_ERROR_MESSAGE }, status: response.status };
  }
}

/** Queue an edit, and return the promise of `flushEdits`. */
function saveField(fieldId, value) {
  const key = PENDING_KEY_PREFIX + fieldId;
  pendingEdits.set(key, value);
  try {
    localStorage.setItem(key, value);
  } catch {
    // The value exceeds the storage quota. It is queued only in memory, and any older value is obsolete.
    localStorage.removeItem(key);
  }
  return flushEdits();
}

/** Return a promise that resolves when the server has saved or permanently rejected every queued edit. */
function flushEdits() {
  activeFlush ??= sendPendingEdits().finally(() => {
    activeFlush = null;
  });
  return activeFlush;
}

async function sendPendingEdits() {
  while (pendingEdits.size > 0) {
    const [key, value] = pendingEdits.entries().next().value;
    const [resourceId, field] = key.slice(PENDING_KEY_PREFIX.length).split(".");
    const response = await sendRequest(`/${resourceId}/edit`, { field, value, edit_id: currentEditId });
    setBannerMessage(response.error?.message ?? "");

    if (!FINAL_STATUS_CODES.includes(response.status)) {
      await sleep(RETRY_DELAY_MS);
    } else if (pendingEdits.get(key) === value) {
      // The field was not edited again during the request.
      pendingEdits.delete(key);
      localStorage.removeItem(key);
    }
  }
}
