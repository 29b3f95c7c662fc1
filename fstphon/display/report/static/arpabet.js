/**
 * @file Reads ARPABET and English IPA under a chart that stands for ARPABET. The entry point is `ArpabetReader`.
 *
 * This is a port of phonology/arpabet.py, whose tables it receives from scorer.py.
 */
"use strict";

class ArpabetReader {
  /**
   * @param {Object} tables The result of `_build_arpabet_tables` in scorer.py.
   * @param {Segmenter} segmenter The segmenter of the grammar's chart.
   * @param {string[]} missingVowels The bare vowels that the chart lacks.
   */
  constructor(tables, segmenter, missingVowels) {
    this.tables = tables;
    this.segmenter = segmenter;
    this.missingVowels = missingVowels;
    this.tokenBySymbol = new Map(Object.entries(tables.tokenBySymbol));
    this.symbolsByIpa = new Map(Object.entries(tables.symbolsByIpa));
    this.symbolTable = new Map([...this.tokenBySymbol.keys(), "+", "."].map((symbol) => [symbol, symbol]));
    this.ignoredIpaRegex = compilePattern(tables.ignoredIpaPattern, "g");
    this.phraseRegex = compilePattern(tables.phrasePattern);
  }

  /** Read one word, with the same result type as `Segmenter.readWord`. Its tokens may be bare vowels. */
  readWord(word) {
    const text = splitAtWhitespace(word.normalize("NFC").replace(/^\/(.+)\/$|^\[(.+)]$/, "$1$2")).join(" ");
    if (this.segmenter.isValidWord(text.split(" "))) return { tokens: text.split(" ") };
    // A spaced word may mix ARPABET with segments that have no ARPABET symbol, as in "x AA1".
    const parts = text.split(" ");
    const isKnownPart = (part) => this.segmenter.isKnownToken(part) || this.tokenBySymbol.has(part);
    if (parts.every(isKnownPart) && !parts.every(isBoundaryToken)) {
      return { tokens: parts.map((part) => this.tokenBySymbol.get(part) ?? part) };
    }
    if (!/^[/[]/.test(word) && this.phraseRegex.test(text) && !this.isArpabet(text)) {
      return { error: "Put a space between all segments or none, and each word on its own line." };
    }

    let symbols;
    try {
      symbols = this.isArpabet(text) ? this.splitArpabet(text.toUpperCase()) : this.convertIpa(text);
    } catch (error) {
      return { error: error.message };
    }
    const tokens = symbols.map((symbol) => this.tokenBySymbol.get(symbol) ?? symbol);
    const isUnknown = (token) => !this.segmenter.isKnownToken(token) && !this.missingVowels.includes(token);
    const unknownToken = tokens.find(isUnknown);
    if (unknownToken) return { error: this.describeUnknownToken(unknownToken) };
    return tokens.every(isBoundaryToken) ? { error: "This has no segments." } : { tokens };
  }

  describeUnknownToken(token) {
    const { adviceByToken, defaultAdvice } = this.tables;
    const advice = Object.hasOwn(adviceByToken, token) ? adviceByToken[token] : defaultAdvice;
    return `The grammar has no segment “${token}”. ${advice}.`;
  }

  isArpabet(text) {
    const hasUppercase = /[A-Z]/.test(text);
    if (/[^ -~]/.test(text) || hasUppercase === /[a-z]/.test(text)) return false;
    const parts = text.toUpperCase().split(" ");
    const isSymbol = (part) => this.tables.symbols.includes(part) || isBoundaryToken(part);
    return hasUppercase || /[012]/.test(text) || (parts.length > 1 && parts.every(isSymbol));
  }

  splitArpabet(text) {
    return text.includes(" ") ? text.split(" ") : splitUnspaced(text, this.symbolTable);
  }

  /** Return the ARPABET symbols for `text`, or throw an Error that names a character with no symbol. */
  convertIpa(text) {
    const { ipa } = this.segmenter;
    let remainder = ipa.normalizeCharacters(text.replace(ipa.invisibleCharRegex, ""));
    remainder = remainder.replace(this.ignoredIpaRegex, "");

    const symbols = [];
    const vowelIndices = [];
    const digitByIndex = new Map();
    let pendingDigit = "";
    const removeZero = (symbol) => symbol.replace(/0$/, "");
    while (remainder) {
      const [spelling = [...remainder][0]] = findPrefixKeys(remainder, this.symbolsByIpa);
      remainder = remainder.slice(spelling.length);
      if (Object.hasOwn(this.tables.digitByStressMark, spelling)) {
        pendingDigit = this.tables.digitByStressMark[spelling];
        continue;
      }
      if (!this.symbolsByIpa.has(spelling)) {
        throw new Error(this.describeUnknownToken(this.tokenBySymbol.has(spelling) ? text : spelling));
      }
      for (const symbol of this.symbolsByIpa.get(spelling)) {
        if (this.tables.vowels.includes(removeZero(symbol))) {
          vowelIndices.push(symbols.length);
          if (pendingDigit) digitByIndex.set(symbols.length, pendingDigit);
          pendingDigit = "";
        }
        symbols.push(symbol);
      }
    }

    // With no stress marks, a reduced vowel is unstressed unless the word has no other vowel.
    const hasFullVowel = vowelIndices.some((index) => !symbols[index].endsWith("0"));
    for (const index of vowelIndices) {
      if (digitByIndex.size > 0) {
        symbols[index] = removeZero(symbols[index]) + (digitByIndex.get(index) ?? "0");
      } else if (!hasFullVowel) {
        symbols[index] = removeZero(symbols[index]);
      }
    }
    return symbols;
  }
}
