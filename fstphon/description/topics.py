"""The sections of a phonotactic description. `TOPICS` maps each value of the column `topic` to a heading."""

WORD_SHAPE = "word shape"
STRESS = "stress"
TONE = "tone"
SEGMENTS = "segments"
WORD_INITIAL = "word-initial"
ONSETS = "onsets"
CODAS = "codas"
WORD_FINAL = "word-final"
CONSONANT_SEQUENCES = "consonant sequences"
VOWEL_SEQUENCES = "vowel sequences"
CONSONANT_VOWEL = "consonant-vowel"
SEQUENCES = "sequences"
LONG_DISTANCE = "long-distance"
MORPHEMES = "morphemes"
FAITHFULNESS = "faithfulness"

# The heading of each topic, in the order of a reference grammar's chapter.
TOPICS = {
    WORD_SHAPE: "Word and syllable shape",
    STRESS: "Stress",
    TONE: "Tone",
    SEGMENTS: "Single segments",
    WORD_INITIAL: "The beginning of the word",
    ONSETS: "Onsets",
    CODAS: "Codas",
    WORD_FINAL: "The end of the word",
    CONSONANT_SEQUENCES: "Consonant sequences",
    VOWEL_SEQUENCES: "Vowel sequences",
    CONSONANT_VOWEL: "Consonants next to vowels",
    SEQUENCES: "Other sequences",
    LONG_DISTANCE: "Long-distance restrictions",
    MORPHEMES: "Morphemes",
    FAITHFULNESS: "Faithfulness",
}
