"""The phonological data types on which the rest of the package is built.

- `chart`: feature charts, and sets of segments as bit masks.
- `natural_classes`: enumeration of a chart's natural classes.
- `pattern`: the syntax tree of a constraint's pattern.
- `corpus`: word lists as arrays of segment indices, and their n-gram counts.
- `word_families`: estimation of which words are forms of one stem.
- `frequencies`: the definition of a rare segment.
- `mappings`: input-output pairs, which are the data for alternations.
- `prosody`: the features of stress and tone.
- `syllables`: the syllabification rule.
- `syllable_estimation`: estimation of that rule from a corpus.
- `syllable_evidence`: a corpus's marked syllable boundaries, and its counts of clusters and vowel sequences.
- `onset_estimation`, `diphthong_estimation`: estimation of the rule's two lists from that evidence.
- `tokenizer`: splitting of unspaced words into a chart's segments.
- `transliteration`: conversion between the IPA and other phonetic alphabets.
- `arpabet`: recognition of an ARPABET chart, and reading of English IPA under it.
- `stress_variants`: the vowels of a chart that differ only in stress.
- `ipa`: tokenization of IPA transcriptions, and generation of a chart from IPA segments.
"""

from fstphon.phonology.chart import FeatureChart
from fstphon.phonology.corpus import MORPHEME_BOUNDARY, SEGMENT_DTYPE, SYLLABLE_BOUNDARY, Corpus
from fstphon.phonology.mappings import InputForm, MappingPair, convert_forms_to_corpus, format_form
from fstphon.phonology.syllables import SyllableRule

__all__ = [
    "MORPHEME_BOUNDARY",
    "SEGMENT_DTYPE",
    "SYLLABLE_BOUNDARY",
    "Corpus",
    "FeatureChart",
    "InputForm",
    "MappingPair",
    "SyllableRule",
    "convert_forms_to_corpus",
    "format_form",
]
