"""The search finds the best constraint to add to a grammar, among every candidate on every tier.

A candidate has O violations in the corpus, and the current grammar expects E. Its *gain* is how much it would
raise the log posterior (see `learning.gain`). Its *selection score* is its gain times a *discount* that the
learning method chooses, and its *complexity* is the length of its description in halves of a feature value.

K natural classes make K³ trigram candidates, and an exact gain takes several passes over the grammar's
automaton. So the search is a branch and bound: a series of upper bounds on the gain, each tighter and more
expensive than the last. Only a proven bound removes a candidate, so the result is that of brute force.
The exception is a candidate whose automaton exceeds the size limits, which is skipped with a warning.

Once in a run, `search_context.SearchContext` counts the corpus's n-grams on each tier, builds a scanner for
each `candidates.grid.CandidateGrid`, and gets from `stopping` the minimum gain for each complexity.

One search is then a `candidate_search.CandidateSearch`, driven by `gain_selection.select_best_step`:

1. Count. `CandidateSearch` computes the expected count of every n-gram on each tier, when a scan first needs
   that length. A candidate's O and E are sums over the observed and expected tables, so the bounds below need
   no automaton.
2. Set a threshold. `gain_selection` guesses a score just below the recent ones, and
   `pruning_thresholds` states what that score requires of O and E.
3. Scan. `grid_scanner` runs `scan_kernel` over every grid, in single precision. The kernel discards a whole
   prefix XY if no Z can make *XYZ reach the threshold, and tests the other candidates by a closed-form bound.
4. Recount. `candidates.match_counting` gives the exact O of each remaining candidate, and its exact E in each
   band of word lengths.
5. Bound. `gain.upper_bound` turns those into a tighter bound. Candidates that fail it are discarded, as are
   those that are equivalent to a constraint in the grammar.
6. Evaluate. `gain.evaluation` runs `gain.exact_gain`, which intersects the grammar with each candidate that
   is left, most promising first. Each better score raises the threshold for the rest. If hundreds are left,
   `tilted_gain_bounds` first discards groups of similar candidates.
7. Select. `candidate_search.select_best_candidate` takes the greatest score and breaks ties. If no score
   reached the threshold, the search lowers it and returns to step 3. If none does at 0, learning stops.

The modules that implement those steps:

- `search_context`: `SearchContext`, the counts, scanners and caches that all the searches of a run share.
- `scan_scope`: `ScanScope`, which restricts a scan to some of the candidates.
- `stopping`: the minimum gain for each complexity.
- `candidate_search`: `CandidateSearch`, the stages of one search.
- `pruning_thresholds`: the closed-form bound, and the conditions on O and E that the scan tests.
- `grid_scanner`: `GridScanner`, which splits a grid into jobs and caches its prefix bounds between scans.
- `scan_kernel`: the SIMD kernel that scans a grid.
- `tilted_gain_bounds`: upper bounds for groups of similar candidates, by exponential tilting.
- `precompile`: shortens the first run, by compiling kernels in a second process.

The selection procedures, each of which drives a `CandidateSearch`:

- `gain_selection`: selects the candidate with the greatest selection score, as described above.
- `accuracy_selection`: selects by O/E, for the methods `oe` and `hw`.
- `batch_selection`: selects several constraints from one scan, in an approximate order, for large grammars.
"""
