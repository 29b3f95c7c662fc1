/**
 * @file Sorts and filters the tables of templates/table.html.
 * The entry points are `enableSorting`, `enableFiltering` and `enableConstraintFilters`.
 */
"use strict";

/** Return the unrounded value of a numeric cell. Python writes infinity as "inf". */
function getCellNumber(cell) {
  return Number(cell.dataset.number.replace("inf", "Infinity"));
}

/** Compare two cells. `direction` is 1 for ascending or -1 for descending. Blank cells always come last. */
function compareCells(first, second, direction) {
  const isFirstBlank = first.textContent === "";
  const isSecondBlank = second.textContent === "";
  if (isFirstBlank || isSecondBlank) return Number(isFirstBlank) - Number(isSecondBlank);

  if ("number" in first.dataset && "number" in second.dataset) {
    const difference = getCellNumber(first) - getCellNumber(second);
    return Number.isNaN(difference) ? 0 : direction * difference; // Equal infinities differ by NaN.
  }
  return direction * first.textContent.localeCompare(second.textContent);
}

/** Sort the rows by the column of `heading`, reversing the order if they are already ascending. */
function sortByHeading(tableBody, heading) {
  const isAscending = heading.getAttribute("aria-sort") !== "ascending";
  for (const sibling of heading.parentNode.children) sibling.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");

  const column = heading.cellIndex;
  const direction = isAscending ? 1 : -1;
  const rows = [...tableBody.rows];
  rows.sort((first, second) => compareCells(first.cells[column], second.cells[column], direction));
  tableBody.append(...rows);
}

/** Make a click on a heading sort `table`, and a click on a row expand its truncated cells. */
function enableSorting(table) {
  const tableBody = table.tBodies[0];
  for (const heading of table.tHead.rows[0].cells) {
    // On a narrow screen, the style sheet shows each cell with its heading. In print it omits some columns.
    for (const row of table.rows) row.cells[heading.cellIndex].dataset.heading = heading.textContent;
    heading.addEventListener("click", () => sortByHeading(tableBody, heading));
  }
  tableBody.addEventListener("click", (event) => event.target.closest("tr")?.classList.toggle("expanded"));
}

/** Map characters that are hard to type or to distinguish to one form, and ignore case. */
function normalizeSearchText(text) {
  return text.normalize("NFC").replaceAll("−", "-").replaceAll("@", "α").replaceAll("ɡ", "g").toLowerCase();
}

/** Return the feature values of one class: "*[+nasal,-voice" gives ["+nasal", "-voice"]. */
function parseFeatureValues(classText) {
  const valuesText = classText.replace(/^[*[ ]+/, "");
  return valuesText.split(/[, ]+(?=[-+αβγ]|$)/).filter(Boolean);
}

/** Return whether each of `prefixes` begins one of the feature `values`. */
function hasAllValues(values, prefixes) {
  return prefixes.every((prefix) => values.some((value) => value.startsWith(prefix)));
}

/**
 * Return whether `text` contains `query`. A query that consists of classes also matches consecutive classes
 * that have its feature values in any order, so "[+coronal +nas" matches "*[+nasal,+coronal]#".
 */
function matchesQuery(text, query) {
  if (text.includes(query)) return true;

  const queryClasses = query.split("]").map(parseFeatureValues).filter((values) => values.length > 0);
  const hasOnlyFeatureValues = queryClasses.flat().every((value) => /^[-+αβγ]./.test(value));
  if (queryClasses.length === 0 || !hasOnlyFeatureValues) return false;

  const textClasses = (text.match(/\[[^\]]*/g) ?? []).map(parseFeatureValues);
  for (let offset = 0; offset + queryClasses.length <= textClasses.length; offset++) {
    if (queryClasses.every((prefixes, i) => hasAllValues(textClasses[offset + i], prefixes))) return true;
  }
  return false;
}

/**
 * Hide the rows of a table that do not match its search box.
 * @param {Element} section The element that contains the table and its filters.
 * @param {function(number): boolean} [acceptsRow] An extra filter, given the row's index before any sorting.
 */
function enableFiltering(section, acceptsRow = () => true) {
  const filters = section.querySelector(".filters");
  const rows = queryAll("tbody tr", section);
  const rowTexts = rows.map((row) => {
    const cellTexts = [...row.cells].map((cell) => cell.textContent);
    return normalizeSearchText(cellTexts.join("\t"));
  });

  function applyFilters() {
    const searchText = filters.querySelector("[type=search]").value;
    const query = normalizeSearchText(searchText).trim().replace(/\s+/g, " ");
    for (const [index, row] of rows.entries()) {
      row.hidden = !(matchesQuery(rowTexts[index], query) && acceptsRow(index));
    }
    const visibleCount = rows.filter((row) => !row.hidden).length;
    filters.querySelector("output").value = `${visibleCount} of ${rows.length}`;
  }

  filters.addEventListener("input", applyFilters);
  applyFilters();
}

/** Return whether `constraint` targets `segment`, which may be the word boundary "#". */
function targetsSegment(constraint, segment) {
  return segment === "#" ? constraint.label.includes("#") : constraint.targetedSegments.includes(segment);
}

/** Filter the table of `Scorer.constraints` by text, tier, segment, weight and exceptions. */
function enableConstraintFilters(section, constraints) {
  const tierSelect = section.querySelector("[name=tier]");
  const segmentSelect = section.querySelector("[name=segment]");
  const minWeightInput = section.querySelector("[name=weight]");
  const exceptionlessCheckbox = section.querySelector("[name=exceptionless]");

  enableFiltering(section, (index) => {
    const constraint = constraints[index];
    if (tierSelect.value && constraint.tierName !== tierSelect.value) return false;
    if (segmentSelect.value && !targetsSegment(constraint, segmentSelect.value)) return false;
    if (minWeightInput.value && constraint.weight < Number(minWeightInput.value)) return false;
    return !exceptionlessCheckbox.checked || constraint.observed === 0;
  });
}
