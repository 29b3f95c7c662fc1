/**
 * @file Scores words with the automata that scorer.py exports. The entry point is `Scorer`.
 *
 * A *symbol* is a segment with its role in the syllable and with whether it follows a morpheme boundary.
 * scorer.py defines the *codes* that the constraints' regular expressions match.
 * tests/display/test_report_scorer.py checks that the scores equal those of `fstphon score`.
 */
"use strict";

const FIRST_SYMBOL_CODE = 256;
const JUNCTURE_CODES = "+$&";
// A morpheme boundary with a symbol on each side.
const CROSSES_MORPHEMES_REGEX = /[^+$&].*[+&].*[^+$&]/;
// Roles in the syllable, as in wfst/symbol_table.py. Tones and offglides are attached to a nucleus.
const NUCLEUS_ROLE = "";
const ONSET_ROLE = "onset";
const ATTACHED_ROLE = "attached";
const ARRAY_TYPE_BY_ITEM_SIZE = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };

/** Invert `_encode_array` in scorer.py. */
function decodeArray({ itemSize, base64 }) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
  const ArrayType = ARRAY_TYPE_BY_ITEM_SIZE[itemSize];
  return new ArrayType(bytes.buffer);
}

function sumNumbers(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

/** Return the percentile of `score`, as model/percentiles.py does. `quantiles` has one score for each percent. */
function computePercentile(quantiles, score) {
  const lowerCount = quantiles.filter((quantile) => quantile < score).length;
  const tieCount = quantiles.filter((quantile) => quantile === score).length;
  if (tieCount > 0) return lowerCount + (tieCount - 1) / 2;
  if (lowerCount === 0) return 0;
  if (lowerCount === quantiles.length) return 100;
  const [below, above] = quantiles.slice(lowerCount - 1);
  return lowerCount - 1 + (score - below) / (above - below);
}

/** A DFA with a value on each arc. `_encode_automaton` in scorer.py describes its arrays. */
class Automaton {
  constructor(data) {
    this.symbolClass = decodeArray(data.symbolClass);
    this.transitionClass = decodeArray(data.transitionClass);
    this.nextState = decodeArray(data.nextState);
    this.valueRow = decodeArray(data.valueRow);
    this.valueIndex = decodeArray(data.valueIndex);
    this.values = data.values;
    this.classCount = Math.max(...this.symbolClass) + 1;
    this.endSymbol = this.symbolClass.length - 1;
  }

  getArcValue(state, symbol) {
    return this.values[this.valueIndex[this.valueRow[state] * this.classCount + this.symbolClass[symbol]]];
  }

  getFinalValue(state) {
    return this.getArcValue(state, this.endSymbol);
  }

  getNextState(state, symbol) {
    return this.nextState[this.transitionClass[state] * this.classCount + this.symbolClass[symbol]];
  }

  /** Return the value of the arc that reads each of `symbols`, followed by the final value. */
  traceValues(symbols) {
    const values = [];
    let state = 0;
    for (const symbol of symbols) {
      values.push(this.getArcValue(state, symbol));
      state = this.getNextState(state, symbol);
    }
    values.push(this.getFinalValue(state));
    return values;
  }
}

/**
 * A word boundary, juncture or segment of a parsed word.
 * @typedef {Object} ParseToken
 * @property {string} text What is displayed. It is empty for a syllable boundary at the edge of the word.
 * @property {string} code The character that the constraints' regular expressions match.
 * @property {number} arcIndex The index, in the result of `traceValues`, of the arc that reads it.
 */

/**
 * A constraint that a word violates.
 * @typedef {Object} Violation
 * @property {number} index The constraint's index in the grammar.
 * @property {Object} constraint
 * @property {Array<ParseToken[]>} matches The tokens to highlight for each match.
 * @property {boolean} isBan
 * @property {number} count The number of violations.
 * @property {number} cost `count` times the constraint's weight.
 */

class Scorer {
  /** @param {Object} data The result of `build_scorer_data`, with that of any `build_length_data`. */
  constructor(data) {
    this.segmenter = new Segmenter(data.segmenter);
    this.segments = this.segmenter.segments;
    this.symbols = data.symbols.map(([segmentIndex, role, followsBoundary]) => ({
      segmentIndex,
      role,
      followsBoundary,
    }));
    this.hasSyllables = data.hasSyllables;
    this.hasMorphemes = data.hasMorphemes;
    this.weightAlphabet = data.weightAlphabet;
    this.boundarySymbol = data.boundarySymbol;
    this.syllabifier = new Automaton(data.syllabifier);
    this.weightTables = data.weightTables.map(({ scoreName, automaton }) => ({
      scoreName,
      automaton: new Automaton(automaton),
    }));
    this.constraints = data.constraints.map((constraint) => ({
      ...constraint,
      automaton: new Automaton(constraint.automaton),
      tierRegex: new RegExp(`${constraint.tierPattern}|[${JUNCTURE_CODES}]`),
      matchRegex: new RegExp(`^${constraint.matchPattern}$`, "d"),
    }));

    // Whether each constraint is a ban, or null if the grammar has no constraint types.
    this.banMask = data.banMask;
    this.wordReader = new WordReader(data, this);

    // These are undefined if the grammar gives no probabilities.
    this.logZ = data.logZ;
    this.lengthLogProbs = data.lengthLogProbs;
    this.trainingLengths = data.trainingLengths;
    this.scoreQuantiles = data.scoreQuantiles;
    this.scoreDecimals = data.scoreDecimals;
  }

  /**
   * Score one word.
   * @param {string[]} wordTokens The `tokens` from `WordReader.readWord`.
   * @returns {Object} `scores` has each column of `fstphon score` that the grammar can compute, and `parse`
   *     is its column `syllables`. `length` counts segments, `tokens` is an array of `ParseToken`, and
   *     `violations` is an array of `Violation`.
   */
  scoreWord(wordTokens) {
    const symbols = this.encodeSymbols(wordTokens);
    const constraintSymbols = this.markWeights(symbols);
    const tokens = this.buildParseTokens(symbols, constraintSymbols);
    const violations = this.findViolations(constraintSymbols, tokens);
    const scores = this.computeScores(symbols, violations);

    const innerTexts = tokens.slice(1, -1).map((token) => token.text);
    const parse = innerTexts.filter(Boolean).join(" ");
    return { parse, length: symbols.length, tokens, violations, scores };
  }

  /** Return the only sequence of symbols for the word that the syllabifier accepts. */
  encodeSymbols(wordTokens) {
    let pathByState = new Map([[0, []]]);
    let followsBoundary = false;
    let isWordInitial = true;
    for (const token of wordTokens) {
      const segmentIndex = this.segments.indexOf(token);
      if (segmentIndex >= 0) {
        pathByState = this.extendPaths(pathByState, segmentIndex, followsBoundary);
        followsBoundary = false;
        isWordInitial = false;
      } else if (token === "+" && this.hasMorphemes && !isWordInitial) {
        followsBoundary = true;
      }
    }
    const finalState = [...pathByState.keys()].find((state) => this.syllabifier.getFinalValue(state));
    return pathByState.get(finalState);
  }

  /** Extend each path through the syllabifier by each role that the segment can have there. */
  extendPaths(pathByState, segmentIndex, followsBoundary) {
    const extendedPaths = new Map();
    for (const [symbol, properties] of this.symbols.entries()) {
      if (properties.segmentIndex !== segmentIndex || properties.followsBoundary !== followsBoundary) continue;
      for (const [state, path] of pathByState) {
        const hasArc = this.syllabifier.getArcValue(state, symbol);
        if (hasArc) extendedPaths.set(this.syllabifier.getNextState(state, symbol), [...path, symbol]);
      }
    }
    return extendedPaths;
  }

  /** Return the symbols that the constraints read, as `WeightAlphabet.mark_weights` does. */
  markWeights(symbols) {
    if (!this.weightAlphabet) return symbols;
    const { heavySymbols, addsWeight, isTone } = this.weightAlphabet;
    return symbols.map((symbol, index) => {
      const nextSymbol = symbols.slice(index + 1).find((other) => !isTone[other]);
      return addsWeight[nextSymbol] ? heavySymbols[symbol] : symbol;
    });
  }

  /**
   * Return the word as wfst/constraint_compiler.py reads it: word boundaries, symbols and junctures.
   * @returns {ParseToken[]}
   */
  buildParseTokens(symbols, constraintSymbols) {
    const boundaryCode = String.fromCharCode(FIRST_SYMBOL_CODE + this.boundarySymbol);
    const finalIndex = symbols.length;
    const tokens = [{ text: "#", code: boundaryCode, arcIndex: finalIndex }];

    let isInOnset = false;
    let hasSeenNucleus = false;
    for (const [arcIndex, symbol] of symbols.entries()) {
      const { segmentIndex, role, followsBoundary } = this.symbols[symbol];
      const startsSyllable = this.hasSyllables && !isInOnset && (role === ONSET_ROLE || role === NUCLEUS_ROLE);
      const showsDot = startsSyllable && hasSeenNucleus;
      if (followsBoundary) {
        tokens.push({ text: showsDot ? ". +" : "+", code: startsSyllable ? "&" : "+", arcIndex });
      } else if (startsSyllable) {
        tokens.push({ text: showsDot ? "." : "", code: "$", arcIndex });
      }
      const code = String.fromCharCode(FIRST_SYMBOL_CODE + constraintSymbols[arcIndex]);
      tokens.push({ text: this.segments[segmentIndex], code, arcIndex });

      if (role !== ATTACHED_ROLE) isInOnset = role === ONSET_ROLE;
      if (role === NUCLEUS_ROLE) hasSeenNucleus = true;
    }

    tokens.push({ text: "", code: "$", arcIndex: finalIndex });
    tokens.push({ text: "#", code: boundaryCode, arcIndex: finalIndex });
    return tokens;
  }

  /** @returns {Violation[]} */
  findViolations(symbols, tokens) {
    const violations = [];
    for (const [index, constraint] of this.constraints.entries()) {
      const arcCounts = constraint.automaton.traceValues(symbols);
      const endTokens = tokens.filter((token) => arcCounts[token.arcIndex]);
      if (endTokens.length === 0) continue;

      const matches = endTokens
        .map((endToken) => this.findShortestMatch(constraint, tokens, endToken))
        .filter((match) => match.length > 0);
      const count = sumNumbers(arcCounts);
      const isBan = this.banMask?.[index] ?? false;
      violations.push({ index, constraint, matches, isBan, count, cost: count * constraint.weight });
    }
    return violations;
  }

  /**
   * Return the tokens to highlight for the shortest match of `constraint` that ends at `endToken`.
   * They exclude any that a wildcard (`...`) skips, and any juncture that the constraint does not name.
   */
  findShortestMatch(constraint, tokens, endToken) {
    const prefix = tokens.slice(0, tokens.indexOf(endToken) + 1);
    const tierTokens = prefix.filter((token) => constraint.tierRegex.test(token.code));
    if (tierTokens.at(-1) !== endToken) return [];

    const codes = tierTokens.map((token) => token.code).join("");
    for (let startIndex = tierTokens.length - 1; startIndex >= 0; startIndex--) {
      const match = constraint.matchRegex.exec(codes.slice(startIndex));
      if (!match) continue;
      if (constraint.isAcrossMorphemes && !CROSSES_MORPHEMES_REGEX.test(match[0])) continue;

      // The capture groups are the named junctures and the wildcards.
      const capturedRanges = match.indices.slice(1).filter(Boolean);
      return tierTokens.slice(startIndex).filter((token, i) => {
        if (JUNCTURE_CODES.includes(token.code)) {
          return capturedRanges.some(([start, end]) => start === i && end === i + 1);
        }
        return !capturedRanges.some(([start, end]) => start <= i && i < end);
      });
    }
    return [];
  }

  /** Return the available scores, by column name. */
  computeScores(symbols, violations) {
    const scores = {};
    if (this.banMask) scores.well_formed = !violations.some((violation) => violation.isBan);
    if (this.constraints.every((constraint) => constraint.weight !== null)) {
      scores.harmony = 0 - sumNumbers(violations.map((violation) => violation.cost)); // Negation would give -0.
    }
    for (const { scoreName, automaton } of this.weightTables) {
      scores[scoreName] = (scores[scoreName] ?? 0) + sumNumbers(automaton.traceValues(symbols));
    }

    const length = symbols.length;
    if (this.logZ && length < this.logZ.length) {
      const total = scores.harmony + (scores.background ?? 0) + (scores.residual ?? 0);
      scores.log_prob_given_length = total - this.logZ[length];
      scores.log_prob = scores.log_prob_given_length + this.lengthLogProbs[length];
      if (this.scoreQuantiles) {
        const roundedScore = Number(scores.log_prob_given_length.toFixed(this.scoreDecimals));
        scores.percentile = computePercentile(this.scoreQuantiles[length], roundedScore);
      }
    }
    return scores;
  }
}
