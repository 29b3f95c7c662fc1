/**
 * @file Gives stress to words that have no stress marks. The entry point is `StressAssigner`.
 *
 * This is a port of formats/words/stress.py and model/best_variants.py, which describe the rule.
 */
"use strict";

class StressAssigner {
  /**
   * @param {Object} data The result of `_build_stress_data` in scorer.py.
   * @param {Scorer} scorer
   */
  constructor(data, scorer) {
    this.scorer = scorer;
    this.rule = data.rule;
    this.tieTolerance = data.tieTolerance;
    this.isArpabetAlphabet = data.isArpabetAlphabet;
    this.segmentsByVowel = new Map(Object.entries(data.segmentsByVowel));
    this.stressedSegments = new Set(data.stressedSegments);
    this.missingVowels = data.missingVowels;

    // Each factor adds its automaton's values, times these coefficients, to a hypothesis.
    const tableFactors = scorer.weightTables.map(({ automaton }) => ({ automaton, weight: 1, isBan: false }));
    const constraintFactors = scorer.constraints.map(({ automaton, weight }, index) => ({
      automaton,
      weight: -(weight ?? 0),
      isBan: scorer.banMask?.[index] ?? false,
      isConstraint: true,
    }));
    this.factors = [...tableFactors, ...constraintFactors];
  }

  hasStress(tokens) {
    return tokens.some((token) => this.stressedSegments.has(token));
  }

  findMissingVowel(tokens) {
    return tokens.find((token) => this.missingVowels.includes(token));
  }

  /**
   * Return the tokens of `word` with stress, or null if it is to be scored as written.
   * @param {string} word
   * @param {string[]} tokens Its segments, boundaries and bare vowels.
   * @param {boolean} listMarksStress Whether any of the typed words has a stress mark.
   */
  assignStress(word, tokens, listMarksStress) {
    const isUnmarked = !this.hasStress(tokens);
    const listVariants = (token) => {
      const isVariable = isUnmarked || this.missingVowels.includes(token);
      return (isVariable && this.segmentsByVowel.get(token)) || [token];
    };
    if (this.findMissingVowel(tokens)) return this.findBestVariant(tokens, listVariants).tokens;

    const isMeantUnstressed = this.isArpabetAlphabet ? word.includes("0") : listMarksStress;
    if (!isUnmarked || isMeantUnstressed || this.segmentsByVowel.size === 0) return null;
    const best = this.findBestVariant(tokens, listVariants);
    const written = this.findBestVariant(tokens, (token) => [token]);
    return written.banCount - best.banCount > this.tieTolerance ? best.tokens : null;
  }

  /** Return the hypothesis with the fewest violations of bans and then the best score, by the Viterbi algorithm. */
  findBestVariant(tokens, listVariants) {
    const { segments, syllabifier, hasMorphemes } = this.scorer;
    const states = this.factors.map(() => 0);
    // A vowel's weight depends on the next symbol, so the factors have not yet read `pendingSymbols`.
    let hypotheses = [{ tokens: [], syllabifierState: 0, states, pendingSymbols: [], banCount: 0, score: 0 }];
    let followsBoundary = false;
    let isWordInitial = true;
    for (const token of tokens) {
      if (isBoundaryToken(token) && !segments.includes(token)) {
        followsBoundary ||= token === "+" && hasMorphemes && !isWordInitial;
        hypotheses = hypotheses.map((hypothesis) => ({ ...hypothesis, tokens: [...hypothesis.tokens, token] }));
        continue;
      }
      const symbols = listVariants(token).flatMap((segment) => this.listSymbols(segment, followsBoundary));
      const extensions = hypotheses.flatMap((hypothesis) =>
        symbols
          .filter((symbol) => syllabifier.getArcValue(hypothesis.syllabifierState, symbol))
          .map((symbol) => this.extendHypothesis(hypothesis, symbol)),
      );
      hypotheses = this.selectBest(extensions, (item) => [item.syllabifierState, item.states, item.pendingSymbols]);
      followsBoundary = false;
      isWordInitial = false;
    }

    const finalHypotheses = hypotheses
      .filter((hypothesis) => syllabifier.getFinalValue(hypothesis.syllabifierState))
      .map((hypothesis) => this.finishHypothesis(hypothesis));
    return this.selectBest(finalHypotheses, () => [])[0];
  }

  listSymbols(segment, followsBoundary) {
    const { segments, symbols } = this.scorer;
    const isMatch = (symbol) =>
      segments[symbols[symbol].segmentIndex] === segment && symbols[symbol].followsBoundary === followsBoundary;
    return [...symbols.keys()].filter(isMatch);
  }

  extendHypothesis(hypothesis, symbol) {
    const { segments, symbols, syllabifier, weightAlphabet } = this.scorer;
    const isTone = weightAlphabet?.isTone[symbol];
    const extension = isTone ? { ...hypothesis } : this.readPendingSymbols(hypothesis, [symbol]);
    extension.pendingSymbols = [...extension.pendingSymbols, symbol];
    extension.syllabifierState = syllabifier.getNextState(hypothesis.syllabifierState, symbol);
    extension.tokens = [...hypothesis.tokens, segments[symbols[symbol].segmentIndex]];
    return extension;
  }

  finishHypothesis(hypothesis) {
    const result = this.readPendingSymbols(hypothesis, []);
    for (const [index, factor] of this.factors.entries()) {
      this.addValue(result, factor, factor.automaton.getFinalValue(result.states[index]));
    }
    return result;
  }

  /** Return a copy of `hypothesis` whose factors have read its pending symbols, which precede `nextSymbols`. */
  readPendingSymbols(hypothesis, nextSymbols) {
    const { pendingSymbols } = hypothesis;
    const constraintSymbols = this.scorer.markWeights([...pendingSymbols, ...nextSymbols]);
    const result = { ...hypothesis, states: [...hypothesis.states], pendingSymbols: [] };
    for (const [offset, pendingSymbol] of pendingSymbols.entries()) {
      for (const [index, factor] of this.factors.entries()) {
        const symbol = factor.isConstraint ? constraintSymbols[offset] : pendingSymbol;
        this.addValue(result, factor, factor.automaton.getArcValue(result.states[index], symbol));
        result.states[index] = factor.automaton.getNextState(result.states[index], symbol);
      }
    }
    return result;
  }

  addValue(hypothesis, factor, value) {
    hypothesis.score += factor.weight * value;
    if (factor.isBan) hypothesis.banCount += value;
  }

  /** Return the first best of the `hypotheses` that have each value of `getKey`, in their original order. */
  selectBest(hypotheses, getKey) {
    const bestByKey = new Map();
    for (const hypothesis of hypotheses) {
      const key = JSON.stringify(getKey(hypothesis));
      if (!bestByKey.has(key) || this.isBetter(hypothesis, bestByKey.get(key))) bestByKey.set(key, hypothesis);
    }
    const bestHypotheses = new Set(bestByKey.values());
    return hypotheses.filter((hypothesis) => bestHypotheses.has(hypothesis));
  }

  isBetter(first, second) {
    if (Math.abs(first.banCount - second.banCount) > this.tieTolerance) return first.banCount < second.banCount;
    return first.score > second.score + this.tieTolerance;
  }
}
