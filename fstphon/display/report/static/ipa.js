/**
 * @file Splits IPA transcriptions into segments. The entry point is `IpaTokenizer`.
 *
 * This is a port of phonology/ipa/segment_parser.py and transcription.py, whose tables and patterns it
 * receives from scorer.py. tests/display/test_report_scorer.py checks that the two agree.
 */
"use strict";

const STRESS_MARKS = "ˈˌ";
const SYLLABIC_DIACRITIC = "\u0329";
const NON_SYLLABIC_DIACRITIC = "\u032f";
// The tone letters for the pitches 1 to 5.
const TONE_LETTERS = "˩˨˧˦˥";

/** Compile a Python regular expression. Unicode mode rejects some escapes of `re.escape`, such as `\&`. */
function compilePattern(source, flags = "") {
  const toCodePointEscape = (_, char) => `\\u{${char.codePointAt(0).toString(16)}}`;
  return new RegExp(source.replace(/\\(\W)/gu, toCodePointEscape), `u${flags}`);
}

/** Split `text` at whitespace, like Python's `str.split`. */
function splitAtWhitespace(text) {
  return text.match(/\S+/g) ?? [];
}

/**
 * @typedef {Object} ParsedSegment
 * @property {string} stress The leading stress mark, or "".
 * @property {string} leadingDiacritics The diacritics before the first letter.
 * @property {Array<Object>} letters The `base` and the `diacritics` of each letter.
 * @property {string} tone The tone letters and accents, or "".
 * @property {boolean} isSyllabic
 */

class IpaTokenizer {
  /** @param {Object} tables The `ipaTables` of `_build_segmenter_data` in scorer.py. */
  constructor(tables) {
    const { diacritics, tieBars, toneChars, tonePattern } = tables;
    this.vowels = tables.vowels;
    this.normalizationTable = tables.normalizationTable;
    this.boundaryReplacements = tables.boundaryReplacements;
    this.boundaries = [...STRESS_MARKS, ...Object.keys(tables.boundaryReplacements), ...tables.droppedMarks];

    this.invisibleCharRegex = compilePattern(tables.invisibleCharPattern, "g");
    this.unspacedSegmentRegex = compilePattern(tables.unspacedSegmentPattern, "g");
    this.nonEjectiveApostropheRegex = compilePattern(tables.nonEjectiveApostrophePattern, "g");
    this.toneMarkRegex = compilePattern(`[${toneChars}${Object.keys(tables.toneAccents).join("")}]`, "g");
    this.tieBarRegex = compilePattern(`(?<=.)[${tieBars}](?=[${diacritics}]*[^${diacritics}${tieBars}])`, "g");
    this.letterRegex = compilePattern(`([^${diacritics}])([${diacritics}]*)`, "g");

    this.toneRegex = compilePattern(tonePattern);
    this.onlyToneRegex = compilePattern(`^${tonePattern}$`);
    this.tonedCodaRegex = compilePattern(`^([^${toneChars}]+)${tonePattern}$`);
    this.arpabetRegex = compilePattern(`^${tables.arpabetPattern}$`);
    this.onlyMarksRegex = compilePattern(`^[${diacritics}${tieBars}${toneChars}]*$`);
  }

  /** Decompose `text`, and replace variant characters with their canonical spellings. */
  normalizeCharacters(text) {
    return [...text.normalize("NFD")].map((char) => this.normalizationTable[char.codePointAt(0)] ?? char).join("");
  }

  /**
   * Normalize a segment's spelling, and separate its parts.
   * @returns {ParsedSegment}
   */
  parseSegment(segment) {
    const decomposed = this.normalizeCharacters(segment);
    const normalized = decomposed.replaceAll("c\u0327", "ç"); // In IPA, ç is a letter, not c with a diacritic.
    const [, stress, body] = normalized.match(/^([ˈˌ]?)(.*)/);

    const tone = body.match(this.toneMarkRegex)?.join("") ?? "";
    const text = body.replace(this.toneMarkRegex, "").replace(this.tieBarRegex, "");
    const matches = [...text.matchAll(this.letterRegex)];
    const letters = matches.map(([, base, diacritics]) => ({ base, diacritics }));
    const leadingDiacritics = text.slice(0, matches[0]?.index);
    const isSyllabic = letters.some((letter) => this.isSyllabicLetter(letter));
    return { stress, leadingDiacritics, letters, tone, isSyllabic };
  }

  isSyllabicLetter({ base, diacritics }) {
    if (diacritics.includes(SYLLABIC_DIACRITIC)) return true;
    return this.vowels.includes(base) && !diacritics.includes(NON_SYLLABIC_DIACRITIC);
  }

  /** Return a key that is equal for all spellings of the same sound. */
  getSoundKey(segment) {
    const isUppercaseAscii = /^[ -~]*$/.test(segment) && /[A-Z]/.test(segment) && !/[a-z]/.test(segment);
    if (isUppercaseAscii) return segment; // It is not IPA, but a label such as AH0.

    const { stress, leadingDiacritics, letters, tone } = this.parseSegment(segment);
    const letterKeys = letters.map(({ base, diacritics }) => {
      // Repetition matters only for the length mark.
      const distinctMarks = [...diacritics].filter((mark, i) => mark === "ː" || diacritics.indexOf(mark) === i);
      return base + distinctMarks.sort().join("");
    });
    const pitches = tone.replace(/[˥-˩]/g, (letter) => TONE_LETTERS.indexOf(letter) + 1);
    return stress + leadingDiacritics + letterKeys.join("") + pitches;
  }

  /**
   * Return the segments of a transcription, with the boundaries "+" and "." between some of them.
   * @param {string} transcription
   * @param {boolean} isSpaced Whether spaces separate its segments.
   * @param {boolean} hasToneSegments Whether each tone is a segment, rather than a property of its vowel.
   * @returns {string[]}
   */
  tokenize(transcription, isSpaced = false, hasToneSegments = false) {
    const word = transcription.replace(this.invisibleCharRegex, "");
    if (isSpaced || this.arpabetRegex.test(word)) {
      return this.assembleSegments(word.split(" ").flatMap((token) => this.splitToken(token)));
    }
    const decomposed = word.normalize("NFD");
    const parts = hasToneSegments ? decomposed.split(this.toneRegex) : [decomposed];
    return this.assembleSegments(parts.flatMap((part) => part.match(this.unspacedSegmentRegex) ?? []));
  }

  /** Separate the stress marks and boundaries in the text between two spaces. */
  splitToken(token) {
    if (token === "_") return [" "]; // CLDF writes this between the words of a phrase.

    const paddedChars = [...token].map((char) => (this.boundaries.includes(char) ? ` ${char} ` : char));
    const pieces = splitAtWhitespace(paddedChars.join(""));
    const hasTrailingStress = pieces.length === 2 && STRESS_MARKS.includes(pieces[1]);
    if (hasTrailingStress && this.parseSegment(pieces[0]).isSyllabic) pieces.reverse(); // aˈ means ˈa.
    return pieces;
  }

  /** Move each stress mark and attached tone to the nucleus of its syllable, and normalize the boundaries. */
  assembleSegments(pieces) {
    const tokens = [];
    let pendingStress = ""; // A stress mark that has not reached its nucleus.
    let hasSegmentSinceStress = false;
    let lastSegmentIndex = null;
    let tonelessNucleusIndex = null; // The current syllable's nucleus, while it can still receive a tone.

    for (const piece of pieces) {
      const isStress = STRESS_MARKS.includes(piece);
      if (isStress || (piece === "." && hasSegmentSinceStress)) {
        pendingStress = isStress ? piece : "";
        hasSegmentSinceStress = false;
      }
      if (this.boundaries.includes(piece)) {
        if (isStress || piece === "." || piece === " ") tonelessNucleusIndex = null;
        if (piece in this.boundaryReplacements) tokens.push(this.boundaryReplacements[piece]);
        continue;
      }

      const { leadingDiacritics, letters, tone, isSyllabic } = this.parseSegment(piece);
      const isStrayDiacritic = leadingDiacritics && letters.length === 0 && !tone;
      if (isStrayDiacritic && lastSegmentIndex !== null) {
        tokens[lastSegmentIndex] += piece;
        continue;
      }

      let segment = piece;
      const tonedCodaMatch = piece.match(this.tonedCodaRegex);
      if (isSyllabic) {
        segment = pendingStress + piece;
        pendingStress = "";
        tonelessNucleusIndex = tone ? null : tokens.length;
      } else if (tonedCodaMatch && !this.arpabetRegex.test(piece) && tonelessNucleusIndex !== null) {
        const [, coda, codaTone] = tonedCodaMatch;
        segment = coda;
        tokens[tonelessNucleusIndex] += codaTone;
        tonelessNucleusIndex = null;
      }
      lastSegmentIndex = tokens.length;
      hasSegmentSinceStress = true;
      tokens.push(segment);
    }
    return tokens.map((token) => token.normalize("NFC"));
  }
}
