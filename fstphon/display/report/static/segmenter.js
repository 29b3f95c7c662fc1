/**
 * @file Converts typed words to the segments of a grammar's chart. The entry point is `Segmenter`.
 *
 * This is a port of formats/words/segmenter.py and conventions.py. Those infer conventions, such as the
 * separator between segments, from a whole word list. Here each word is read alone, so the possible
 * conventions are tried in turn. A *token* is a segment, a morpheme boundary "+" or a syllable boundary ".".
 */
"use strict";

const MAX_WORD_CHARACTERS = 1000;
const TIE_BAR = "\u0361";

function isBoundaryToken(token) {
  return token === "+" || token === ".";
}

/** Return the keys of the Map `table` that are prefixes of `text`, longest first. */
function findPrefixKeys(text, table) {
  const prefixes = [...table.keys()].filter((key) => text.startsWith(key));
  return prefixes.sort((first, second) => second.length - first.length);
}

class AmbiguousWordError extends Error {}

/**
 * Split text without spaces into the segments of a Map by dynamic programming, like phonology/tokenizer.py.
 * @returns {string[]} The only segmentation, or if there is none, the first character that cannot be read.
 * @throws {AmbiguousWordError} If there are several segmentations.
 */
function splitUnspaced(word, segmentByNfd) {
  const text = word.normalize("NFD");
  if (segmentByNfd.has(text)) return [segmentByNfd.get(text)];
  const findSegmentsAt = (offset) => findPrefixKeys(text.slice(offset), segmentByNfd);

  // For each offset, up to two segmentations of the rest of the text. Two suffice to show ambiguity.
  const segmentations = new Array(text.length + 1);
  segmentations[text.length] = [[]];
  for (let offset = text.length - 1; offset >= 0; offset--) {
    const candidates = [];
    for (const prefix of findSegmentsAt(offset)) {
      for (const suffix of segmentations[offset + prefix.length]) {
        candidates.push([segmentByNfd.get(prefix), ...suffix]);
      }
    }
    segmentations[offset] = candidates.slice(0, 2);
  }

  const [first, second] = segmentations[0];
  if (second) {
    const alternatives = `“${first.join(" ")}” or “${second.join(" ")}”`;
    throw new AmbiguousWordError(`This could be ${alternatives}. Put spaces between segments.`);
  }
  if (first) return first;

  // Follow the longest matches to the character at which they fail, and include its combining marks.
  let offset = 0;
  while (findSegmentsAt(offset).length > 0) offset += findSegmentsAt(offset)[0].length;
  return [text.slice(offset).match(/.\p{M}*/u)[0]];
}

class Segmenter {
  /**
   * @param {Object} data The result of `_build_segmenter_data` in scorer.py.
   * @param {string[]} data.segments The chart's segments.
   * @param {string[]} data.spellings The spelling of each segment in the grammar's alphabet.
   * @param {boolean} data.isGeneratedChart Whether the chart was generated from IPA, and so accepts other
   *     spellings of its sounds.
   * @param {Array<string[]>} data.alphabet Pairs of a symbol and its IPA. It is empty if words are in IPA.
   * @param {Array<string[]>} data.annotationRules Pairs of a pattern and its replacement, in order.
   * @param {Object} data.optionalSounds The patterns and the limit of formats/words/optional_sounds.py.
   * @param {Object} data.ipaTables The argument of `IpaTokenizer`.
   * @param {Object} data.toneTables The argument of `ToneTokenizer`.
   * @param {boolean} data.hasSyllableTones Whether the chart was generated with a tone on each nucleus.
   */
  constructor(data) {
    const { segments, spellings, isGeneratedChart, alphabet, annotationRules, optionalSounds } = data;
    this.segments = segments;
    this.isGeneratedChart = isGeneratedChart;
    this.alphabet = alphabet;
    this.hasAlphabet = alphabet.length > 0;
    this.annotationRules = annotationRules.map(([pattern, text]) => [compilePattern(pattern, "g"), text]);
    this.optionalSounds = optionalSounds;
    this.ipa = new IpaTokenizer(data.ipaTables);
    this.tones = new ToneTokenizer(data.toneTables, this.ipa);
    this.hasSyllableTones = data.hasSyllableTones;

    this.chartCharacters = segments.join("");
    this.inputSymbols = this.hasAlphabet ? alphabet.map(([symbol]) => symbol) : segments;
    this.spellingBySegment = new Map(segments.map((segment, i) => [segment, spellings[i]]));
    this.segmentBySoundKey = new Map(segments.map((segment) => [this.ipa.getSoundKey(segment), segment]));
    this.segmentByNfd = new Map(segments.map((segment) => [segment.normalize("NFD"), segment]));

    // Tones count as segments if most of the chart's segments that have a tone are nothing else.
    const tonedSegments = segments.filter((segment) => this.ipa.toneRegex.test(segment));
    const bareTones = tonedSegments.filter((segment) => this.ipa.onlyToneRegex.test(segment));
    this.hasToneSegments = 2 * bareTones.length > tonedSegments.length;
    // Segments such as aɪ, which the IPA tokenizer would split.
    this.compoundSegments = segments.filter((segment) => this.ipa.tokenize(segment).length !== 1);
  }

  /** Return the characters of `marks` that occur in no input symbol, and so can serve as punctuation. */
  selectUnusedMarks(marks) {
    return [...marks].filter((mark) => !this.inputSymbols.some((symbol) => symbol.includes(mark)));
  }

  /** Split `text` into words at line breaks and commas. A spreadsheet row contributes its first cell. */
  splitWords(text) {
    const cells = text.split("\n").map((line) => line.trim().split("\t")[0]);
    const isCommaSeparator = this.selectUnusedMarks(",").length > 0;
    const words = isCommaSeparator ? cells.flatMap((cell) => cell.split(",")) : cells;
    return words.map((word) => word.trim()).filter(Boolean).flatMap((word) => this.expandOptionalSounds(word));
  }

  /** Return the pronunciations of `word`, with and without each sound in parentheses, fullest first. */
  expandOptionalSounds(word) {
    const { pattern, commentPattern, maxCount } = this.optionalSounds;
    const parts = word.split(compilePattern(pattern)); // The odd indices have the optional sounds.
    const isSymbol = this.selectUnusedMarks("(⁽").length < 2;
    const hasComment = compilePattern(commentPattern).test(word);
    if (parts.length === 1 || parts.length > 2 * maxCount + 1 || isSymbol || hasComment) return [word];

    let forms = [""];
    for (const [index, part] of parts.entries()) {
      forms = forms.flatMap((form) => (index % 2 ? [form + part, form] : [form + part]));
    }
    const pronunciations = forms.map((form) => splitAtWhitespace(form).join(" ")).filter(Boolean);
    return pronunciations.length > 0 ? [...new Set(pronunciations)] : [word];
  }

  /**
   * Read one word.
   * @param {string} word
   * @returns {Object} Either `error`, a message, or `tokens`. With tokens, `isPhrase` is true if the spaces
   *     in `word` were taken to separate words rather than segments. With an error, `isAmbiguous` is true
   *     if the word has several segmentations.
   */
  readWord(word) {
    let text = word.normalize("NFC").replace(/\s+/g, " ");
    if (text.length > MAX_WORD_CHARACTERS) {
      return { error: "This is too long for a word. Put each word on its own line." };
    }

    const startsWithSymbol = this.inputSymbols.some((symbol) => symbol[0] === text[0]);
    const isBracketed = /^(\/.+\/|\[.+])/.test(text) && !startsWithSymbol; // /word/ or [word]
    if (isBracketed) text = text.replace(/^[/[\] ]+|[/[\] ]+$/g, "");

    const spacedTokens = text.split(" ");
    // In "s i ŋ˥" the tone is the vowel's, even if the chart has ŋ˥.
    const isTonedConsonant = (token) => this.ipa.tokenize(`a ${token}`, true)[0] !== "a";
    const hasTonedConsonant = this.isGeneratedChart && spacedTokens.some(isTonedConsonant);
    if (!this.hasAlphabet && !hasTonedConsonant && this.isValidWord(spacedTokens)) {
      return { tokens: spacedTokens };
    }

    const hasSpace = spacedTokens.length > 1;
    const canBePhrase = isBracketed || this.isGeneratedChart || this.hasAlphabet;
    const defaultSeparator = hasSpace && !canBePhrase ? " " : "";
    const separators = hasSpace ? [" ", defaultSeparator] : [...this.findSeparators(text), "", " "];

    // The reported error is the first one with the default separator.
    let firstError;
    for (const separator of separators) {
      try {
        const tokens = this.readWithConventions(text, separator);
        return { tokens, isPhrase: hasSpace && !separator };
      } catch (error) {
        if (separator === defaultSeparator) firstError ??= error;
      }
    }
    const advice = hasSpace ? " Put a space between all segments or none, and each word on its own line." : "";
    return { error: firstError.message + advice, isAmbiguous: firstError instanceof AmbiguousWordError };
  }

  /** Return the marks that could separate the segments of `text`. No segment has an internal stress mark. */
  findSeparators(text) {
    const hasInternalStress = (part) => /.[ˈˌ]./.test(part);
    const canSeparate = (mark) => text.includes(mark) && !text.split(mark).some(hasInternalStress);
    return this.selectUnusedMarks("._-").filter(canSeparate);
  }

  /**
   * Return the tokens of `text` under one choice of conventions, or throw an Error if it is not a valid word.
   * @param {string} text
   * @param {string} separator The character between segments, or "" if there is none.
   */
  readWithConventions(text, separator) {
    const normalizedText = this.normalizeWord(text, separator);
    const tokens = this.tokenizeWord(normalizedText, separator);
    if (this.isValidWord(tokens)) return tokens;

    const unknownToken = tokens.find((token) => !this.isKnownToken(token));
    throw new Error(unknownToken ? `The grammar has no segment “${unknownToken}”.` : "This has no segments.");
  }

  isSegment(token) {
    return this.spellingBySegment.has(token);
  }

  isKnownToken(token) {
    return this.isSegment(token) || isBoundaryToken(token);
  }

  isValidWord(tokens) {
    return tokens.every((token) => this.isKnownToken(token)) && tokens.some((token) => this.isSegment(token));
  }

  /** Rewrite `word` as standard IPA, with spaces for separators, like `TranscriptionConventions`. */
  normalizeWord(word, separator) {
    let text = separator ? word.replaceAll(separator, " ") : word;
    for (const [regex, replacement] of this.annotationRules) text = text.replace(regex, replacement);
    if (this.hasAlphabet) text = this.convertToIpa(text, Boolean(separator));

    // Remove explicit word boundaries, and read a segment such as u/w as the part after the slash.
    text = text.replace(/^<?# (.+) #>?$/, "$1");
    if (separator && !this.chartCharacters.includes("/")) text = text.replace(/\S*\/(?=\S)/g, "");

    // Read apostrophes as stress marks, except where they can mark ejectives.
    if (!this.hasAlphabet && (this.isGeneratedChart || this.chartCharacters.includes("ˈ"))) {
      const hasEjectives = /['’ʼ]/.test(this.chartCharacters);
      text = text.replace(hasEjectives ? this.ipa.nonEjectiveApostropheRegex : /['’](?=\S)/g, "ˈ");
    }

    // A stress mark begins a syllable, so insert a syllable boundary, unless segments contain these marks.
    if (this.segments.some((segment) => /\.|.[ˈˌ]/.test(segment))) return text;
    if (separator || this.hasAlphabet) return text.replace(/(?<!\S)(?=[ˈˌ])|(?=[ˈˌ]\S)/g, " . ");
    return text.replace(/(?=[ˈˌ])/g, ".");
  }

  /** Transliterate `word` to space-separated IPA by longest match, like phonology/transliteration.py. */
  convertToIpa(word, isSpaced) {
    const ipaBySymbol = new Map([...`.+-=ˈˌ${SYLLABIC_DIACRITIC}${NON_SYLLABIC_DIACRITIC}`].map((mark) => [mark, mark]));
    ipaBySymbol.set(" ", isSpaced ? " " : "_");
    for (const [symbol, ipaText] of this.alphabet) ipaBySymbol.set(symbol.normalize("NFD"), ipaText);

    let remainder = word.normalize("NFD");
    let result = "";
    while (remainder) {
      const [symbol] = findPrefixKeys(remainder, ipaBySymbol);
      if (!symbol) throw new Error(`The grammar's alphabet has no “${[...remainder][0]}”.`);

      const ipaText = ipaBySymbol.get(symbol);
      const isSeparateTone = this.hasSyllableTones && this.tones.pitchRegex.test(ipaText);
      if (!isSpaced && (isSeparateTone || !this.ipa.onlyMarksRegex.test(ipaText))) result += " ";
      result += ipaText;
      remainder = remainder.slice(symbol.length);
    }
    return result.replaceAll(`${TIE_BAR} `, TIE_BAR).trim().normalize("NFC");
  }

  /** Split a normalized word into tokens, which may include unknown ones. */
  tokenizeWord(word, separator) {
    const isIpaChart = this.isGeneratedChart || this.hasAlphabet;
    const toneTokens = this.tones
      .tokenize(word, this.hasAlphabet && !separator)
      .map((token) => this.findChartSpelling(token, isIpaChart));
    if (this.hasSyllableTones) return toneTokens;

    // Any other chart has its tones moved to nuclei only if the word cannot be read without that.
    const tokens = this.tokenizeByChart(word, separator);
    const needsToneTokens = this.tones.pitchRegex.test(word) && !this.isValidWord(tokens);
    return needsToneTokens && this.isValidWord(toneTokens) ? toneTokens : tokens;
  }

  /** Split a normalized word into tokens, without giving each tone a nucleus. */
  tokenizeByChart(word, separator) {
    const isIpaChart = this.isGeneratedChart || this.hasAlphabet;
    const isSpaced = Boolean(separator) || this.hasAlphabet;
    if (!isIpaChart) {
      const literalTokens = this.tokenizeLiterally(word, isSpaced);
      // If the chart uses IPA's boundary marks in its segments, the IPA tokenizer would misread them.
      const hasBoundaryMarks = /[-+=|._]/.test(this.chartCharacters);
      if (hasBoundaryMarks || literalTokens.every((token) => this.isKnownToken(token))) return literalTokens;
    }

    const ipaTokens = this.ipa.tokenize(word, isSpaced, this.hasToneSegments);
    const tokens = ipaTokens.map((token) => this.findChartSpelling(token, isIpaChart));
    if (separator) return tokens;

    // Without a separator, a compound segment has been split, unless the alphabet has one symbol for it.
    const isPreserved = (segment) => this.hasAlphabet && this.hasAlphabetSymbol(segment);
    if (isIpaChart && this.compoundSegments.every(isPreserved)) return tokens;
    const rejoinedText = tokens.map((token) => (isBoundaryToken(token) ? ` ${token} ` : token)).join("");
    return splitAtWhitespace(rejoinedText).flatMap((part) => splitUnspaced(part, this.segmentByNfd));
  }

  /** Split `word` into the chart's segments exactly as they are spelled, without any rules of IPA. */
  tokenizeLiterally(word, isSpaced) {
    let text = isSpaced ? word : word.replaceAll(" ", "");
    for (const mark of this.selectUnusedMarks("+.")) text = text.replaceAll(mark, ` ${mark} `);
    const parts = splitAtWhitespace(text);
    return isSpaced ? parts : parts.flatMap((part) => splitUnspaced(part, this.segmentByNfd));
  }

  hasAlphabetSymbol(segment) {
    const soundKey = this.ipa.getSoundKey(segment.replace(/^[ˈˌ]+/, ""));
    return this.alphabet.some(([, ipaText]) => this.ipa.getSoundKey(ipaText) === soundKey);
  }

  /** Return the chart's spelling of `token`, if it has one. Stress is dropped if the chart has none. */
  findChartSpelling(token, isIpaChart) {
    if (this.isKnownToken(token)) return token;

    const chartHasStress = /[ˈˌ]/.test(this.chartCharacters);
    const segment = chartHasStress ? token : token.replace(/^[ˈˌ]/, "");
    if (!isIpaChart || this.isSegment(segment)) return segment;
    return this.segmentBySoundKey.get(this.ipa.getSoundKey(segment)) ?? segment;
  }
}
