"""Read word lists: corpora to learn from, and words to score. docs/reading.md has the rules for users.

`read_corpus` reads a training corpus together with its chart. `read_words` and `read_word_lists` read words
under a chart that already exists. All return a `WordList`, which converts its words to a `Corpus`.

- `reading`: converts a source to a `WordList`.
- `layouts`: rearranges a file that has no header into columns.
- `python_layouts`: interprets a pandas index, a list of sequences and blank items.
- `headers`: finds the header row.
- `columns`: the `WordTable` class, and the roles of column names.
- `type_detection`: classifies cells as numbers, text or transcriptions.
- `word_column`: chooses the column of words.
- `counts`: chooses and parses the column of counts.
- `labels`: rejects a corpus that has rows labeled as ill-formed.
- `word_list`: the `WordList` class.
- `orthography`: looks up the dictionary's spellings of words.
- `result_table`: joins a list's columns with the results for its rows.
- `validation`: rejects words that are implausible as transcriptions.
- `spelling`: detects letters that do not have their IPA values, such as y for j.
- `inventory`: reads a training corpus, and generates or trims its chart.
- `conventions`: infers the notation of a list, and normalizes its words.
- `rewrite_rules`: removes annotations, such as asterisks and the silences of speech corpora.
- `optional_sounds`: expands sounds in parentheses into several pronunciations.
- `segmenter`: splits words into segments and boundary marks.
- `fallback`: reads the words that `segmenter` cannot, such as IPA under a grammar in ARPABET.
- `stress`: gives stress to words that have no stress marks, under a grammar with stress.
- `segmentation`: encodes the segments as indices into a chart.

From a file to a corpus
-----------------------
The example is a file with the lines `spelling,ipa,count` and `tomat,/toˈmat/,3`.

1. `reading` has the file parsed into a `Sheet` of text cells (see `fstphon.formats.sheet`), and runs steps
   2 to 4.
2. `layouts` builds a `WordTable` (defined in `columns`): the data rows and their column names. `headers`
   finds the header, here `spelling,ipa,count`. A file with no header, such as cmudict, may be split into
   new columns.
3. `word_column` chooses the column of words (`ipa`), and `counts` the column of counts (`count`). Like
   step 2, they use column names and `type_detection`, which classifies cells as numbers, text or
   transcriptions.
4. `reading` gives each alternative pronunciation its own row, removes brackets, and returns a `WordList`
   (defined in `word_list`). The word is now `toˈmat`.
5. Only for `read_corpus`: `validation` rejects words that are implausible as IPA, which usually means a
   wrong column or alphabet. `inventory` then builds or trims the chart. It needs the segments to do so, so
   it runs steps 6 and 7 early and stores their result in `WordList.presegmented_words`.
6. `conventions` infers how the whole list is written (separator, alphabet, stress marks) and rewrites each
   word in one notation: `to.ˈmat`.
7. `segmenter` splits each word into segments and boundary marks: `t o . m ˈa t`.
8. `segmentation` encodes these as indices into the chart, and records the rows with unknown segments. It
   runs steps 6 and 7 on demand, and only for batches of words that need them, which keeps large lists fast.
9. `WordList.to_corpus` rejects or skips those rows and returns the `Corpus`.
   `WordList.build_training_corpus` also applies the counts and merges duplicate words.

Terms
-----
- `known_segments` are the symbols that the words should consist of: those of the alphabet if there is one,
  and otherwise the segments of the chart. The collection is empty if there is neither.
- A chart is *generated* (the manual says "built") if fstphon derived it from transcriptions.
- A *row* is an index into the data rows. A *line* is a position in the file, and counts from 1.

Every heuristic follows one policy: log whatever it skips, changes or chooses, and if two interpretations
are plausible, raise an error that names the option that would decide between them.
"""

from fstphon.formats.words.inventory import read_corpus
from fstphon.formats.words.reading import read_word_lists, read_words
from fstphon.formats.words.word_list import WordList

__all__ = ["WordList", "read_corpus", "read_word_lists", "read_words"]
