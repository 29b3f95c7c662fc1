/**
 * @file Initializes the report. It is loaded after the report's other scripts.
 * The web app calls `initializeReport` for each fragment that it inserts.
 */
"use strict";

/** Show one article at a time, chosen by the tab button with the same index. */
function initializeTabs() {
  const tabs = queryAll(".tabs button");
  const articles = queryAll("article");

  function selectTab(selectedIndex) {
    for (const [index, tab] of tabs.entries()) {
      tab.setAttribute("aria-pressed", index === selectedIndex);
      articles[index].hidden = index !== selectedIndex;
    }
  }

  for (const [index, tab] of tabs.entries()) tab.addEventListener("click", () => selectTab(index));
  selectTab(0);
}

/** Download the SVG beside `button`, under the file name in its `data-save` attribute. */
function saveFigure(button) {
  const svgText = new XMLSerializer().serializeToString(button.parentNode.querySelector("svg"));
  const link = createElement("a");
  link.href = URL.createObjectURL(new Blob([svgText], { type: "image/svg+xml" }));
  link.download = button.dataset.save;
  link.click();
}

/** Make the tables, figures and grammars under `root` interactive. */
function initializeReport(root) {
  for (const table of queryAll(".sortable", root)) enableSorting(table);
  for (const filters of queryAll("[data-table] .filters", root)) enableFiltering(filters.parentNode);
  for (const button of queryAll("[data-save]", root)) button.addEventListener("click", () => saveFigure(button));

  for (const article of queryAll(".grammar", root)) {
    const scorerData = JSON.parse(article.querySelector("script").textContent);
    const scorer = new Scorer(scorerData);
    initializeScorerView(article, scorer);
    enableConstraintFilters(article.querySelector(".constraints"), scorer.constraints);
  }
}

initializeReport(document);
initializeTabs();
