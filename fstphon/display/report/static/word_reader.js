/**
 * @file Reads a typed word in any notation that the grammar accepts. The entry point is `WordReader`.
 *
 * The grammar's own symbols have priority. The other notations are those of formats/words/fallback.py.
 */
"use strict";

class WordReader {
  /**
   * @param {Object} data The result of `build_scorer_data` in scorer.py.
   * @param {Scorer} scorer
   */
  constructor(data, scorer) {
    this.segmenter = scorer.segmenter;
    this.stressAssigner = new StressAssigner(data.stress, scorer);
    this.isArpabet = data.arpabet !== null;

    const { missingVowels } = data.stress;
    const segments = [...data.segmenter.segments, ...missingVowels];
    this.fallbackReaders = [];
    if (this.isArpabet) {
      this.fallbackReaders.push(new ArpabetReader(data.arpabet, this.segmenter, missingVowels));
      return;
    }
    if (missingVowels.length > 0) this.fallbackReaders.push(new Segmenter({ ...data.segmenter, segments }));
    if (this.segmenter.hasAlphabet) {
      const ipaData = { ...data.segmenter, segments, alphabet: [], isGeneratedChart: true };
      this.fallbackReaders.push(new Segmenter(ipaData));
    }
  }

  /** Return whether any of `words` is read as written with a stressed segment. */
  marksStress(words) {
    const assigner = this.stressAssigner;
    if (assigner.stressedSegments.size === 0) return false;
    return words.some((word) => assigner.hasStress(this.segmentWord(word).tokens ?? []));
  }

  /** Return the result of `Segmenter.readWord`, with the flags `isConverted` and `isStressAssigned`. */
  readWord(word, listMarksStress) {
    const reading = this.segmentWord(word);
    const tokens = reading.tokens && this.stressAssigner.assignStress(word, reading.tokens, listMarksStress);
    return tokens ? { ...reading, tokens, isStressAssigned: true } : reading;
  }

  segmentWord(word) {
    let reading = this.segmenter.readWord(word);
    if (reading.tokens || reading.isAmbiguous || word.length > MAX_WORD_CHARACTERS) return reading;

    for (const reader of this.fallbackReaders) {
      const fallbackReading = reader.readWord(word);
      if (fallbackReading.tokens) return this.validateStress({ ...fallbackReading, isConverted: true });
      // The fallback's error is the more relevant for a word that is evidently in IPA.
      if (this.isArpabet || /[^ -~]/.test(word)) reading = fallbackReading;
    }
    return reading;
  }

  /** Return `reading`, or an error if it has an unstressed IPA vowel that the chart has only with stress. */
  validateStress(reading) {
    const assigner = this.stressAssigner;
    const vowel = assigner.findMissingVowel(reading.tokens);
    if (this.isArpabet || !vowel || !assigner.hasStress(reading.tokens)) return reading;
    const variants = assigner.segmentsByVowel.get(vowel).join(" or ");
    return { error: `The grammar has “${vowel}” only as ${variants}. Mark it for stress.` };
  }
}
