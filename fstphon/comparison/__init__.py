"""Compare grammars as lists of constraints, as distributions over words, and as models of a corpus.

The entry point is `compare_grammars`. The modules, in the order in which it uses them:

- `tables`: `compare_grammars`, which runs the comparison and assembles its tables.
- `chart_keys`: matches the segments and features of the grammars' charts.
- `models`: compares the grammars by likelihood and description length.
- `sides`: pairs each grammar with its *probes*, words of its language with some segments changed.
- `edit_probes`: generates words with a single edit each, on which coverage is measured.
- `grammar_pair`: matches the constraints of two grammars, using the next two modules.
- `coverage`: measures how far several constraints cover another on the edit probes, and selects them.
- `relations`: decides the exact inclusion and equivalence of constraints.
- `divergence`: computes KL divergences, and the words that each grammar prefers.
- `pair_rows`: converts the results for one pair of grammars to table rows.
- `families`: clusters the constraints of three or more grammars.
- `training_differences`: says how the grammars' corpora and settings differ.
- `presentation`: adds the summary sentences and the display tables.

docs/comparing.md defines the resulting tables.
"""

from fstphon.comparison.models import ModelComparison
from fstphon.comparison.tables import compare_grammars

__all__ = ["ModelComparison", "compare_grammars"]
