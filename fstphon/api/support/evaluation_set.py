"""`EvaluationSet`, which reads the columns of a test list for `evaluate` and scores its rows.

A *model* is anything that gives each row a score: a grammar, an n-gram baseline or a column of predictors.
Every model's probabilities are of the same event: a string of the segments that all the charts have.
"""

import numpy as np

from fstphon.api.support.arguments import resolve_count_mode
from fstphon.core.errors import FstphonError, log
from fstphon.core.messages import CommandName, Hint, Parameter
from fstphon.experiments.baselines import BASELINE_NAMES, NgramScores, compute_ngram_scores
from fstphon.experiments.covariates import COVARIATE_NAMES, Lexicon
from fstphon.experiments.evaluation import ModelScores, RowGrouping
from fstphon.experiments.regression_terms import SCORE_FACTOR, Columns
from fstphon.formats import WordList, responses
from fstphon.formats.words.stress import assign_stress
from fstphon.model.grammar import Grammar, WordScores
from fstphon.model.segment_probabilities import score_segment_strings
from fstphon.phonology import Corpus, FeatureChart

# The axis label for each value of the option `score`.
SCORE_LABELS = {
    "log_prob": "log probability",
    "harmony": "harmony",
    "log_prob_given_length": "log probability given length",
}


class EvaluationSet:
    """The rows to test on, their responses, and the scores added so far. Every array has shape [row].

    Attributes:
        word_list: The rows that are valid under every grammar's chart, so that all models get the same words.
        ratings: The response in each row, with NaN for a missing one, or None if there is no such column.
        rated_mask: Whether each row has a response.
        groups: The group of each row, with "" for a missing one, or None if there is no such column.
        models: The scores of each model. The names are not necessarily unique.
        score_labels: The axis label for each model's score.
        lexical_covariates: The covariates that are computed from a lexicon, by name.
    """

    def __init__(
        self,
        word_list: WordList,
        grammars: list[Grammar],
        rating: str | None,
        yes: str | None,
        group: str | None,
    ) -> None:
        charts = list(dict.fromkeys(grammar.chart for grammar in grammars))
        # Each grammar chooses its own stress patterns. Baselines and covariates use those of the first.
        segmentations = [
            assign_stress(word_list, grammar).get_segmentation(grammar.chart) for grammar in grammars
        ]
        for grammar, segmentation in zip(reversed(grammars), reversed(segmentations)):
            word_list = word_list.replace_segmentation(grammar.chart, segmentation)
        self.word_list = word_list.select_valid_rows(*charts)
        self.ratings = None if rating is None else responses.parse_responses(self.word_list, rating, yes)
        self.groups = None if group is None else self.word_list.get_column(group)
        row_count = len(self.word_list.words)
        self.rated_mask = np.zeros(row_count, bool) if self.ratings is None else ~np.isnan(self.ratings)
        self._warn_missing_values()

        self.models: list[ModelScores] = []
        self.score_labels: list[str] = []
        self.lexical_covariates: Columns = {}

        self._grammars = grammars
        self._chart = charts[0]
        # Many rows may be responses to one word, so each distinct spelling is scored once.
        self._spellings = RowGrouping(self.word_list.words)
        self._corpus_by_chart = {
            chart: self.word_list.to_corpus(chart).select_words(self._spellings.first_row_indices)
            for chart in charts
        }
        row_mask = np.logical_and.reduce([segmentation.keep_mask for segmentation in segmentations])
        self._corpus_by_grammar_id = {
            id(grammar): segmentation.select_rows(row_mask).corpus.select_words(
                self._spellings.first_row_indices
            )
            for grammar, segmentation in zip(grammars, segmentations)
        }
        self._has_assigned_stress = any(segmentation.stress_assigned_rows for segmentation in segmentations)
        self._corpus = self._corpus_by_chart[self._chart]
        self._segment_mask_by_chart = _find_shared_segments(self._corpus_by_chart)
        self._has_comparable_likelihoods = self._check_segmentations()

    def _check_segmentations(self) -> bool:
        """Return whether every chart gives each word the same length, and warn if not."""
        for corpus in self._corpus_by_chart.values():
            differing_indices = np.flatnonzero(corpus.lengths != self._corpus.lengths)
            if len(differing_indices):
                first = self._corpus.select_words(differing_indices[:1]).format_words()[0]
                second = corpus.select_words(differing_indices[:1]).format_words()[0]
                log.warning(
                    f"The grammars' charts segment words differently, as in '{first}' and '{second}', "
                    "so their likelihoods are not comparable and are omitted."
                )
                return False
        return True

    def _warn_missing_values(self) -> None:
        row_count = len(self.rated_mask)
        if self.ratings is not None and not self.rated_mask.all():
            log.warning(
                f"{(~self.rated_mask).sum():,} of {row_count:,} ratings are missing, and are left out."
            )
        if self.groups is not None and "" in self.groups:
            missing_count = self.groups.count("")
            log.warning(
                f"{missing_count:,} of {row_count:,} rows have no group, and are left out of the contrasts."
            )

    def add_grammar(self, name: str, grammar: Grammar, score_name: str) -> None:
        """Add `grammar` as a model. `score_name` is a key of `SCORE_LABELS`."""
        if not grammar.lengths and score_name != "harmony":
            raise FstphonError(
                f"{name} has no word lengths",
                hint=[
                    "Use " + Parameter("score", "harmony") + ".",
                    "Use " + CommandName("import", Parameter("corpus")) + " for probabilities.",
                ],
            )
        words = self._corpus_by_grammar_id[id(grammar)]
        used_segments = [
            grammar.chart.segments[index] for index in np.flatnonzero(np.bincount(words.symbols))
        ]
        segment_mask = self._segment_mask_by_chart[grammar.chart] | grammar.chart.encode_mask(used_segments)
        likelihoods = score_segment_strings(grammar, words, segment_mask)
        scores = likelihoods
        has_responses = self.ratings is not None or self.groups is not None
        if grammar.symbols.has_morphemes and has_responses and score_name != "harmony":
            # A stimulus's boundaries are part of the design, so they are given instead of summed over.
            scores = score_segment_strings(grammar, words, segment_mask, given_boundaries=True)
        self._add_model(name, scores, likelihoods, score_name)

    def add_baselines(self, training_list: WordList, counts: str | None, score_name: str) -> None:
        """Add an n-gram model of `training_list` for each order."""
        count_mode = resolve_count_mode(self._grammars, counts)
        training_corpus = training_list.build_training_corpus(self._chart, count_mode)
        length_source = next((grammar for grammar in self._grammars if grammar.lengths), None)
        if score_name == "harmony":  # An n-gram model has no harmony.
            score_name = "log_prob"
        segment_mask = self._segment_mask_by_chart[self._chart]
        for order, name in enumerate(BASELINE_NAMES, 1):
            scores = compute_ngram_scores(training_corpus, self._corpus, order, length_source, segment_mask)
            self._add_model(name, scores, scores, score_name)

    def _add_model(
        self,
        name: str,
        scores: WordScores | NgramScores,
        likelihoods: WordScores | NgramScores,
        score_name: str,
    ) -> None:
        word_indices = self._spellings.group_indices
        log_probs = np.array([likelihoods.log_prob, likelihoods.log_prob_given_length])[:, word_indices]
        if not self._has_comparable_likelihoods:
            log_probs[:] = np.nan
        self.models.append(ModelScores(name, getattr(scores, score_name)[word_indices], *log_probs))
        self.score_labels.append(SCORE_LABELS[score_name])

    def omit_biased_likelihoods(self) -> None:
        """Remove the likelihoods of several models if a grammar chose stress, which favors that grammar."""
        if not self._has_assigned_stress or len(self.models) < 2:
            return
        log.warning(
            "A grammar chose the stress of some words, so likelihoods are not comparable and are omitted."
        )
        missing = np.full(len(self.rated_mask), np.nan)
        self.models = [ModelScores(model.name, model.score, missing, missing) for model in self.models]

    def add_lexical_covariates(self, lexicon_list: WordList, counts: str | None) -> None:
        """Compute each row's covariates, such as its number of neighbors in `lexicon_list`."""
        count_mode = resolve_count_mode(self._grammars, counts)
        lexicon = Lexicon(lexicon_list.build_training_corpus(self._chart, count_mode))
        for name, values in lexicon.compute_covariates(self._corpus).items():
            self.lexical_covariates[name] = values[self._spellings.group_indices]

    def add_predictor(self, name: str) -> None:
        """Add a numeric column or a lexical covariate as a model."""
        values = self._get_computed_column(name, self.lexical_covariates)
        if values is None:
            required_mask = self.rated_mask
            if self.groups:
                required_mask = required_mask | (np.array(self.groups) != "")
            values = responses.parse_numeric_column(self.word_list, name, required_mask)
        self.models.append(ModelScores(name, values))
        self.score_labels.append(name)

    def read_factors(self, formula: str, computed_columns: Columns) -> dict[str, Columns]:
        """Return the columns of each factor in a formula such as "score*length", for `expand_formulas`."""
        is_single_name = self.word_list.find_column_name(formula) or formula in computed_columns
        names = [formula] if is_single_name else formula.split("*")
        factors = {}
        for name in map(str.strip, names):
            if name == "score" and len(names) > 1:
                factors[SCORE_FACTOR] = {name: np.ones(len(self.rated_mask))}
                continue
            values = self._get_computed_column(name, computed_columns)
            if values is None:
                column_name = self.word_list.find_column_name(name) or name
                factors[column_name] = responses.build_covariate_terms(
                    self.word_list, column_name, self.rated_mask
                )
            else:
                factors[name] = {name: values}
        return factors

    def _get_computed_column(self, name: str, computed_columns: Columns) -> np.ndarray | None:
        """Return the computed column `name`, or None if `name` should be read from the word list."""
        if self.word_list.find_column_name(name):
            return None
        if name in computed_columns:
            return computed_columns[name].astype(float)
        if name in COVARIATE_NAMES:
            hint = Hint("To compute it, give " + Parameter("lexicon") + ".")
            raise self.word_list.sheet.build_error(f"there is no column '{name}'" + hint, value=name)
        return None

    def group_items(self, item_column: str | None) -> RowGrouping:
        """Group the rows by their word's segments, and within each word by `item_column` if it is given."""
        words = self._spellings.merge_groups(self._corpus.format_words())
        if item_column is None or self.word_list.get_column(item_column) == self.word_list.words:
            return words
        return RowGrouping(
            responses.parse_item_labels(self.word_list, item_column, words.group_indices.tolist())
        )


def _find_shared_segments(corpus_by_chart: dict[FeatureChart, Corpus]) -> dict[FeatureChart, int]:
    """Return each chart's bit mask of the segments that every chart has.

    Every chart reads the test words, so their segments are shared even if the charts name them differently.
    """
    shared_names = set.intersection(*(set(chart.segments) for chart in corpus_by_chart))
    masks = {}
    for chart, corpus in corpus_by_chart.items():
        used_names = {chart.segments[index] for index in np.flatnonzero(np.bincount(corpus.symbols))}
        masks[chart] = chart.encode_mask(shared_names | used_names)
    return masks
