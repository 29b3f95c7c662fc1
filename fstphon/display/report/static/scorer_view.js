/**
 * @file The report's "Try words" section, which shows a card with the scores and tableau of each typed word.
 * The entry point is `initializeScorerView`.
 */
"use strict";

const CARD_BATCH_SIZE = 100;
const SCORE_NAMES = ["harmony", "background", "residual", "log_prob_given_length", "log_prob"];
// A line may break only between these pieces of a constraint, and never between a sign and its feature.
const UNBREAKABLE_PIECE_REGEX = /[^,\]]*[,\]](?:_\w)?#?|[^,\]]+/g;

/** Create an element that shows `value` rounded to `decimals`, or nothing if `value` is null. */
function createNumberElement(tagName, value, decimals = 3) {
  const text = value === null ? "" : value.toFixed(decimals);
  const element = createElement(tagName, "", text === "-0.000" ? "0.000" : text);
  element.dataset.number = value;
  return element;
}

/** Show the word `tokens`, with those of `match` highlighted and those off the constraint's tier dimmed. */
function createHighlightedWord(tokens, constraint, match) {
  const wordElement = createElement("div", "highlighted-word");
  for (const token of tokens) {
    const isHighlighted = match.includes(token);
    // A syllable boundary at the edge of the word has no text, and is shown only if it is highlighted.
    if (!token.text && !isHighlighted) continue;

    const className = constraint.tierRegex.test(token.code) ? "" : "off-tier";
    wordElement.append(createElement(isHighlighted ? "mark" : "span", className, token.text || "."), " ");
  }
  return wordElement;
}

/**
 * @param {ParseToken[]} tokens
 * @param {Violation} violation
 */
function createTableauRow(tokens, { index, constraint, matches, isBan, count, cost }) {
  const labelPieces = constraint.label.match(UNBREAKABLE_PIECE_REGEX);
  const constraintCell = createElement(
    "td",
    "constraint",
    createElement("div", "reason", constraint.sentence),
    createElement("small", "", `${index + 1} `),
    ...labelPieces.map((piece) => createElement("span", "", piece)),
    isBan ? createElement("strong", "ban-label", "ban") : "",
  );
  const highlightedWords = matches.map((match) => createHighlightedWord(tokens, constraint, match));
  const roundedCount = Number(count.toFixed(3));

  return createElement(
    "tr",
    "",
    constraintCell,
    createElement("td", "", ...highlightedWords),
    createNumberElement("td", constraint.weight),
    createElement("td", "number", String(roundedCount)),
    createNumberElement("td", constraint.weight === null ? null : cost),
  );
}

/** Create a table of the violated constraints: the bans and then the others, in descending order of cost. */
function createTableau(tokens, violations) {
  const headerRow = createElement(
    "tr",
    "",
    createElement("th", "", "constraint"),
    createElement("th", "", "where"),
    createElement("th", "number", "weight"),
    createElement("th", "number", "violations"),
    createElement("th", "number", "cost"),
  );
  const sortedViolations = [...violations].sort(
    (first, second) => second.isBan - first.isBan || second.cost - first.cost,
  );
  const rows = sortedViolations.map((violation) => createTableauRow(tokens, violation));
  return createElement("table", "", createElement("thead", "", headerRow), createElement("tbody", "", ...rows));
}

function createVerdict(isWellFormed) {
  return isWellFormed
    ? createElement("strong", "verdict", "well formed")
    : createElement("strong", "verdict ill-formed", "ill formed");
}

/** Create a definition list of those of `names` that are in `scores`. */
function createScoreList(scores, names, decimals) {
  const items = names
    .filter((name) => name in scores)
    .map((name) => [createElement("dt", "", name), createNumberElement("dd", scores[name], decimals)]);
  return createElement("dl", "", ...items.map((item) => createElement("div", "", ...item)));
}

/** Create the percentile, with its definition. */
function createPercentile(scores) {
  const list = createScoreList(scores, ["percentile"], 0);
  const definition = `better than ${scores.percentile.toFixed(0)}% of real words of about its length`;
  return createElement("div", "percentile", list, createElement("small", "", definition));
}

/** Create a collapsed list of the log probabilities and their parts. */
function createScoreDetails(scores) {
  const summary = createElement("summary", "", "Scores");
  const hint = createElement("p", "hint", "Higher is better. See “What the scores mean” for each definition.");
  return createElement("details", "scores", summary, createScoreList(scores, SCORE_NAMES, 3), hint);
}

/** Create the card of one typed word: its verdict, reasons and scores, or why it cannot be read. */
function createWordCard(scorer, word, listMarksStress) {
  const reading = scorer.wordReader.readWord(word, listMarksStress);
  if (reading.error) {
    return createElement("div", "card", createElement("h3", "", word), createElement("p", "error", reading.error));
  }

  const { parse, length, tokens, violations, scores } = scorer.scoreWord(reading.tokens);
  const header = createElement("header", "", createElement("h3", "", parse));
  if ("well_formed" in scores) header.append(createVerdict(scores.well_formed));
  if ("percentile" in scores) header.append(createPercentile(scores));
  const card = createElement("div", "card", header);
  const addHint = (text) => card.append(createElement("p", "hint", text));

  if (violations.length > 0) {
    card.append(createTableau(tokens, violations));
  } else {
    addHint("No violations.");
  }
  if (reading.isStressAssigned) {
    addHint(`“${word}” lacks stress marks, and gets ${scorer.wordReader.stressAssigner.rule}.`);
  } else if (reading.isConverted) {
    addHint(`This is the reading of “${word}”.`);
  }
  if (reading.isPhrase) addHint(`“${word}” is read as one word.`);
  if (scorer.logZ && !("log_prob" in scores)) {
    const maxLength = scorer.logZ.length - 1;
    addHint(
      `This page has probabilities for up to ${maxLength} segments. fstphon score has them for longer words.`,
    );
  } else if (scorer.logZ && !scorer.trainingLengths.includes(length)) {
    addHint("No word in the corpus has this length, which lowers log_prob.");
  }
  if ("harmony" in scores) card.append(createScoreDetails(scores));
  return card;
}

/** Append the cards of the first batch of `words`, and a button that appends the next batch. */
function appendWordCards(container, scorer, words, listMarksStress) {
  const batch = words.slice(0, CARD_BATCH_SIZE);
  container.append(...batch.map((word) => createWordCard(scorer, word, listMarksStress)));

  const remainingWords = words.slice(CARD_BATCH_SIZE);
  if (remainingWords.length === 0) return;
  const moreButton = createElement("button", "", `Show more (${remainingWords.length} left)`);
  moreButton.addEventListener("click", () => {
    moreButton.remove();
    appendWordCards(container, scorer, remainingWords, listMarksStress);
  });
  container.append(moreButton);
}

/** Spell `tokens` in the grammar's alphabet, with spaces between them and without syllable boundaries. */
function spellTokens(segmenter, tokens) {
  const spelledTokens = tokens.filter((token) => token !== ".");
  return spelledTokens.map((token) => segmenter.spellingBySegment.get(token) ?? token).join(" ");
}

/**
 * Insert `segment` at the cursor. A word without spaces stays that way, unless the new segment would merge
 * with its neighbors; then the whole word is rewritten with spaces.
 */
function insertSegment(textArea, segmenter, segment) {
  const { value, selectionStart, selectionEnd } = textArea;
  const spelling = segmenter.spellingBySegment.get(segment);
  const lineBefore = value.slice(0, selectionStart).split("\n").at(-1);
  const lineAfter = value.slice(selectionEnd).split("\n")[0];
  let prefix = lineBefore.trimEnd();
  let suffix = lineAfter.trimStart();

  if (!(lineBefore + lineAfter).includes(" ")) {
    const prefixTokens = prefix ? segmenter.readWord(prefix).tokens : [];
    const suffixTokens = suffix ? segmenter.readWord(suffix).tokens : [];
    let wouldMerge = false;
    if (prefixTokens && suffixTokens) {
      const expectedTokens = [...prefixTokens, segment, ...suffixTokens];
      const actualTokens = segmenter.readWord(lineBefore + spelling + lineAfter).tokens ?? [];
      wouldMerge = spellTokens(segmenter, actualTokens) !== spellTokens(segmenter, expectedTokens);
      prefix = spellTokens(segmenter, prefixTokens);
      suffix = spellTokens(segmenter, suffixTokens);
    }

    // ARPABET always needs spaces.
    const isArpabet = segmenter.inputSymbols.every((symbol) => segmenter.ipa.arpabetRegex.test(symbol));
    if (!wouldMerge && !isArpabet) {
      textArea.setRangeText(spelling, selectionStart, selectionEnd, "end");
      return;
    }
  }

  // Replace the text after the cursor first, so that the offsets before it remain valid.
  textArea.setRangeText(suffix ? ` ${suffix}` : "", selectionEnd, selectionEnd + lineAfter.length);
  const lineStart = selectionStart - lineBefore.length;
  textArea.setRangeText(`${prefix} ${spelling}`.trimStart(), lineStart, selectionEnd, "end");
}

/** Connect the text area, the keypad and the sampled words of a grammar's `article` to `scorer`. */
function initializeScorerView(article, scorer) {
  const textArea = article.querySelector("textarea");
  const cardContainer = article.querySelector(".tableaux");

  function updateCards() {
    cardContainer.replaceChildren();
    const words = scorer.segmenter.splitWords(textArea.value);
    appendWordCards(cardContainer, scorer, words, scorer.wordReader.marksStress(words));
  }

  textArea.addEventListener("input", () => {
    // A paste may fire one event for each line, so the events are coalesced into one update.
    if (cardContainer.hasAttribute("aria-busy")) return;
    cardContainer.setAttribute("aria-busy", true);
    setTimeout(() => {
      cardContainer.removeAttribute("aria-busy");
      updateCards();
    });
  });

  for (const button of queryAll(".scorer .keypad button", article)) {
    button.addEventListener("click", () => {
      insertSegment(textArea, scorer.segmenter, button.value);
      // On a touch screen, focus would open a keyboard that covers the keypad.
      if (matchMedia("(pointer: fine)").matches) textArea.focus();
      updateCards();
    });
  }

  for (const button of queryAll(".sampled-words button", article)) {
    button.addEventListener("click", () => {
      textArea.value = `${button.textContent}\n${textArea.value}`;
      updateCards();
      article.querySelector(".scorer").scrollIntoView();
    });
  }

  textArea.setSelectionRange(textArea.value.length, textArea.value.length);
  updateCards();
}
