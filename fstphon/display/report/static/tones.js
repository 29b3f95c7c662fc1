/**
 * @file Splits words that have a tone for each syllable. The entry point is `ToneTokenizer`.
 *
 * This is a port of phonology/ipa/syllable_tones.py, whose tables and patterns it receives from scorer.py. It
 * omits the syllable boundaries that tones imply, because a word's score does not depend on them.
 */
"use strict";

class ToneTokenizer {
  /**
   * @param {Object} tables The result of `_build_tone_tables` in scorer.py.
   * @param {IpaTokenizer} ipa
   */
  constructor(tables, ipa) {
    this.ipa = ipa;
    this.sonorityByLetter = tables.sonorityByLetter;
    this.rewrites = tables.rewrites.map(([pattern, text]) => [compilePattern(pattern, "g"), text]);
    this.segmentRegex = compilePattern(tables.segmentPattern, "g");
    this.letterRegex = compilePattern(tables.letterPattern, "g");
    this.diacriticsRegex = compilePattern(`^${tables.diacriticsPattern}$`);
    this.pitchRegex = compilePattern(tables.pitchPattern);
    this.toneRegex = compilePattern(tables.tonePattern);
    this.onlyToneRegex = compilePattern(`^${tables.tonePattern}$`);
    this.finalToneRegex = compilePattern(`${tables.tonePattern}$`);
  }

  /**
   * Return the segments of a transcription, with the boundaries "+" and "." between some of them.
   * @param {string} transcription
   * @param {boolean} isTransliterated Whether it was converted from an alphabet, one segment to a symbol.
   */
  tokenize(transcription, isTransliterated) {
    let text = transcription.replace(this.ipa.invisibleCharRegex, "").normalize("NFD");
    for (const [regex, replacement] of this.rewrites) text = text.replace(regex, replacement);
    const chunks = splitAtWhitespace(text);
    const isSpaced = isTransliterated || this.areChunksSegments(chunks);
    const tokens = isSpaced
      ? chunks.flatMap((chunk) => this.splitSpacedChunk(chunk))
      : this.splitUnspaced(chunks.join("."));
    return this.ipa.assembleSegments(this.attachTones(tokens));
  }

  isNucleus(token) {
    return this.ipa.parseSegment(token).isSyllabic;
  }

  isTonelessVowel(token) {
    const { isSyllabic, tone, letters } = this.ipa.parseSegment(token);
    return isSyllabic && !tone && this.ipa.vowels.includes(letters[0].base);
  }

  isTrailingTone(token) {
    return this.onlyToneRegex.test(token) && this.pitchRegex.test(token);
  }

  splitUnspaced(text) {
    const parts = text.split(this.toneRegex); // The odd indices have the tones.
    return parts.flatMap((part, index) => (index % 2 ? [part] : (part.match(this.segmentRegex) ?? [])));
  }

  /** Return whether `chunks`, the texts between the spaces of a word, are segments and not syllables. */
  areChunksSegments(chunks) {
    let hasSequence = false;
    let hasNonSyllable = false;
    for (const chunk of chunks) {
      const tokens = this.splitUnspaced(chunk).filter((token) => !this.ipa.boundaries.includes(token));
      const segments = tokens.filter((token) => !this.onlyToneRegex.test(token));
      const nucleusCount = segments.filter((segment) => this.isNucleus(segment)).length;
      if (nucleusCount > 0 && nucleusCount < segments.length) return false;
      hasSequence ||= segments.length > 1;
      const isSyllable = nucleusCount > 0 || (segments.length > 0 && this.pitchRegex.test(chunk));
      hasNonSyllable ||= tokens.length > 0 && !isSyllable;
    }
    return !hasSequence || (hasNonSyllable && chunks.length > 1);
  }

  /** Split the text between two spaces into tokens, so that a trailing tone is a token by itself. */
  splitSpacedChunk(chunk) {
    return this.ipa.splitToken(chunk).flatMap((token) => {
      if (token === " ") return ["."];
      const match = token.match(this.finalToneRegex);
      if (this.isNucleus(token) || !match || !this.pitchRegex.test(match[0])) return [token];
      return [token.slice(0, match.index), match[0]].filter(Boolean);
    });
  }

  /** Move each trailing tone to its nucleus. */
  attachTones(tokens) {
    const output = [];
    let span = [];
    for (const token of tokens) {
      const followsSegment = span.length > 0 && !this.ipa.boundaries.includes(span.at(-1));
      if (this.isTrailingTone(token)) {
        output.push(...this.addTone(this.reduceVowelSequences(span), token));
        span = [];
      } else if (followsSegment && this.diacriticsRegex.test(token)) {
        span[span.length - 1] += token;
      } else {
        span.push(token);
      }
    }
    return output.length > 0 ? [...output, ...this.reduceVowelSequences(span)] : tokens;
  }

  /** Make all but the most sonorous vowel of a sequence non-syllabic. A doubled vowel is one segment. */
  reduceVowelSequences(span) {
    const segments = [];
    let vowels = [];
    for (const [index, token] of span.entries()) {
      if (!this.isTonelessVowel(token)) {
        segments.push(token);
        continue;
      }
      vowels.push(token === span[index - 1] ? vowels.pop() + token : token);
      if (this.isTonelessVowel(span[index + 1] ?? "")) continue;

      const peakIndex = this.findSonorityPeak(vowels);
      const makeNonSyllabic = (vowel) => this.addDiacritic(vowel, NON_SYLLABIC_DIACRITIC);
      segments.push(...vowels.map((vowel, i) => (i === peakIndex ? vowel : makeNonSyllabic(vowel))));
      vowels = [];
    }
    return segments;
  }

  /** Return `segments` with `tone` on the last syllable's nucleus, or as a token if there can be none. */
  addTone(segments, tone) {
    const endsSyllable = (token) => `.${STRESS_MARKS}`.includes(token) || this.pitchRegex.test(token);
    let start = segments.length;
    while (start > 0 && !endsSyllable(segments[start - 1])) {
      start--;
      if (this.isNucleus(segments[start])) return segments.with(start, segments[start] + tone);
    }

    const consonants = segments.slice(start);
    if (!consonants.some((segment) => this.getSonority(segment))) return [...segments, tone];
    const index = start + this.findSonorityPeak(consonants);
    const consonant = segments[index].replaceAll(NON_SYLLABIC_DIACRITIC, "");
    return segments.with(index, this.addDiacritic(consonant, SYLLABIC_DIACRITIC) + tone);
  }

  getSonority(segment) {
    const { letters } = this.ipa.parseSegment(segment);
    return Math.max(0, ...letters.map(({ base }) => this.sonorityByLetter[base] ?? 0));
  }

  /** Return the index of the most sonorous of `segments`, or the last of a tie. A long vowel beats all. */
  findSonorityPeak(segments) {
    const lengthBonus = Math.max(...Object.values(this.sonorityByLetter));
    const ranks = segments.map((segment) => {
      const { letters, isSyllabic } = this.ipa.parseSegment(segment);
      const isLong = letters.length > 1 || letters.some(({ diacritics }) => diacritics.includes("ː"));
      return (isLong && isSyllabic ? lengthBonus : 0) + this.getSonority(segment);
    });
    return ranks.lastIndexOf(Math.max(...ranks));
  }

  addDiacritic(segment, diacritic) {
    return segment.replace(this.letterRegex, `$&${diacritic}`);
  }
}
