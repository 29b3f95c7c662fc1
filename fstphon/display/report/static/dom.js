/** @file DOM helpers for the report and the web app. */
"use strict";

/**
 * Create an element. Strings become text nodes, so the user's text is never interpreted as HTML.
 * @param {string} tagName
 * @param {string} [className]
 * @param {...(Node|string)} children
 */
function createElement(tagName, className, ...children) {
  const element = document.createElement(tagName);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Return an array of the elements under `root` that match `selector`. */
function queryAll(selector, root = document) {
  return [...root.querySelectorAll(selector)];
}
