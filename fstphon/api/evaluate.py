"""The `evaluate` command, which scores a test list with several models and tests them against responses.

`support.evaluation_set` reads the columns and computes the scores, and `fstphon.experiments` has the
statistics.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fstphon.api.support.arguments import add_extra_segments, make_source_names, parse_comma_list
from fstphon.api.support.command import Command
from fstphon.api.support.evaluation_set import SCORE_LABELS, EvaluationSet
from fstphon.api.support.plot_target import check_plot_target
from fstphon.core.errors import FstphonError, add_error_context, require, require_choice
from fstphon.core.messages import Location, Parameter
from fstphon.core.table import Table, Tables, deduplicate_names
from fstphon.experiments.evaluation import RowGrouping, evaluate_models
from fstphon.experiments.regression_terms import expand_formulas
from fstphon.formats import (
    FilePath,
    ScoringReadOptions,
    TableSource,
    WordList,
    read_word_lists,
    responses,
)
from fstphon.formats.grammars.serialization import read_grammar
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import FeatureChart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@Command(option_groups=(ScoringReadOptions,), repeatable_options=("predictor", "covariate"))
def evaluate(
    *grammars: AnyGrammar | FilePath,
    words: TableSource,
    rating: str | None = None,
    yes: str | None = None,
    group: str | None = None,
    item: str | None = None,
    participant: str | None = None,
    slopes: bool = True,
    predictor: str | Sequence[str] = (),
    covariate: str | Sequence[str] = (),
    score: str = "log_prob",
    baselines: TableSource | None = None,
    lexicon: TableSource | None = None,
    counts: str | None = None,
    plot: "FilePath | Axes | None" = None,
    word_column: str | int | None = ScoringReadOptions.word_column,
    count_column: str | int | None = ScoringReadOptions.count_column,
    skip_unknown: bool = ScoringReadOptions.skip_unknown,
    longest_match: bool = ScoringReadOptions.longest_match,
    alphabet: TableSource | None = ScoringReadOptions.alphabet,
    extra_segments: str | Sequence[str] = ScoringReadOptions.extra_segments,
    features: TableSource | FeatureChart | None = ScoringReadOptions.features,
) -> Tables:
    """Test grammars on a list of words: how probable the words are, and how well ratings are predicted.

    Args:
        grammars: one or more grammar files
        words: the word list to test on
        rating: the column of ratings or yes/no responses; correlations use each item's mean
        yes: which of the two labels in the column of `rating` means yes
        group: the column that sorts the words into groups, whose scores are then compared
        item: the column that identifies the items; by default, rows with the same segments are one item
        participant: the column that says who responded; adds a mixed-effects regression, the reliability of
            the ratings and a table of trials
        slopes: in the mixed-effects regression, let participants differ in their sensitivity to the score
        predictor: a column of numbers to test in the same way as a grammar's scores; separate several with
            commas
        covariate: a column, or the name of a grammar or baseline, to control for in a regression; 'a*b' or
            'score*a' also adds an interaction; separate several with commas
        score: the score to test against ratings and groups: log_prob, harmony or log_prob_given_length
        baselines: a list of real words; also test unigram, bigram and trigram models that are trained on it
        lexicon: a list of real words, from which to compute measures such as neighbours for `predictor` and
            `covariate`
        counts: how to count the words of `baselines` and `lexicon`: types (1 each), tokens (by frequency) or
            log (ln of 1 + frequency); by default as in training
        plot: a .png, .pdf or .svg file to draw the results in; in Python, also a matplotlib Axes

    Returns:
        These tables, in which `model` names a grammar, baseline or predictor. The columns `low` and `high`
        bound a 95% interval, as do `pearson_low` and `pearson_high`, `spearman_low` and `spearman_high`, and
        `kendall_low` and `kendall_high`.

        - `models`: a row for each model, with the `log_likelihood` of the `words`, and `nats_per_word` and
          `nats_per_word_given_length` (lower is better), summed over the placements of any morpheme
          boundaries. With `rating`: the `pearson`, `spearman` and `kendall` correlations over the `items`,
          the number of `missing_ratings`, and the `temperature` T at which exp(score / T) correlates best,
          with its `pearson_at_temperature`.
        - `items` (with `rating`): each `item`'s `score` and mean `rating`.
        - `groups` (with `group`): each `group`'s number of `words`, and their scores' `mean` and `sd`.
        - `contrasts` (with `group`): the `difference` of the means of `group` and `against`, Welch's `t`,
          `df` and `p`, and `auc`, the probability that an item of `group` outscores one of `against`.
        - `differences` (with several models): the `difference` in each `measure` between `model` and
          `against`, with its `p`.
        - `regression` (with `covariate` or `participant`): each `term`'s `estimate`, `standard_error`, `t`,
          `df` and `p`.
        - `fits` (with `covariate` or `participant`): each regression's `method` and `log_likelihood`. `terms`
          counts the terms that contain the score, and `f`, `df` and `p` are their F test. `chi_squared` is
          twice the log likelihood that they add.
        - `reliability` (with `participant`): `reliability` is the share of the variance of the item means
          that is due to the items, and `ceiling` is the Pearson's r to expect of a perfect model.
        - `trials` (with `participant`): each row of `words`, with its `item`, scores and covariates.
    """
    reading = ScoringReadOptions.from_arguments(locals())

    require(grammars, "give at least one grammar")
    require_choice("score", score, SCORE_LABELS)
    if not rating:
        _reject_options_without_rating(yes, participant, covariate, predictor, group)
    check_plot_target(plot)

    grammar_names = make_source_names(grammars)
    loaded_grammars = [add_extra_segments(read_grammar(grammar), reading) for grammar in grammars]
    chart = loaded_grammars[0].chart
    word_list, baseline_list, lexicon_list = read_word_lists([words, baselines, lexicon], chart, reading)
    if word_list is None:
        raise FstphonError("give the words to test on", parameter="words")
    test_set = EvaluationSet(word_list, loaded_grammars, rating, yes, group)
    word_list = test_set.word_list

    # The models are the grammars, the baselines and the predictors, in that order.
    for name, grammar in zip(grammar_names, loaded_grammars):
        test_set.add_grammar(name, grammar, score)
    if baseline_list is not None:
        test_set.add_baselines(baseline_list, counts, score)
    test_set.omit_biased_likelihoods()
    computed_model_count = len(test_set.models)
    if lexicon_list is not None:
        test_set.add_lexical_covariates(lexicon_list, counts)
    for name in _parse_column_names(word_list, predictor):
        test_set.add_predictor(name)
    model_names = deduplicate_names(model.name for model in test_set.models)
    models = [model._replace(name=name) for model, name in zip(test_set.models, model_names)]
    model_scores = {model.name: model.score for model in models}

    # A covariate may be a column of the word list, a lexical covariate or another model's score.
    computed_columns = test_set.lexical_covariates | model_scores
    formulas = _parse_column_names(word_list, covariate)
    terms = expand_formulas(test_set.read_factors(formula, computed_columns) for formula in formulas)
    participants = None
    if participant is not None:
        participants = RowGrouping(responses.parse_label_column(word_list, participant, test_set.rated_mask))
    row_counts = _get_row_counts(word_list, has_responses=bool(rating or predictor))
    items = test_set.group_items(item)

    ratings = test_set.ratings
    with add_error_context(Location(word_list.sheet.name)):
        tables = evaluate_models(models, row_counts, items, ratings, test_set.groups)
        if ratings is not None and (terms.covariates or participants is not None):
            from fstphon.experiments.regression import fit_regressions

            tested_scores = {name: model_scores[name] for name in model_names if name not in terms.covariates}
            hint = "in a*b, call it 'score'"
            require(tested_scores, "every model is a covariate, so none is left to test", hint=hint)
            tables |= fit_regressions(
                tested_scores,
                terms.covariates,
                terms.score_interactions,
                items,
                ratings,
                participants,
                slopes,
            )

    if participants is not None:
        # The predictors are already among the input's columns or the lexical covariates.
        new_columns = [(model.name, model.score) for model in models[:computed_model_count]]
        new_columns += test_set.lexical_covariates.items()
        tables["trials"] = _build_trial_table(word_list, items, new_columns)
    if plot is not None:
        from fstphon.display.evaluation_plots import make_grammar_labels, plot_evaluation

        model_labels = deduplicate_names(make_grammar_labels(grammar_names) + model_names[len(grammars) :])
        rating_name = word_list.find_column_name(rating or "") or ""
        plot_evaluation(tables, model_labels, test_set.score_labels, rating_name, plot)
    return tables


def _reject_options_without_rating(
    yes: str | None,
    participant: str | None,
    covariate: str | Sequence[str],
    predictor: str | Sequence[str],
    group: str | None,
) -> None:
    hint = "give " + Parameter("rating")
    if yes is not None:
        raise FstphonError(Parameter("yes") + " is a label in a column of responses", hint=hint)
    if participant or covariate:
        raise FstphonError("a regression needs responses", hint=hint)
    if predictor and not group:
        raise FstphonError("a predictor needs something to predict", hint=hint + " or " + Parameter("group"))


def _parse_column_names(word_list: WordList, option_value: str | Sequence[str]) -> list[str]:
    """Return the distinct names in a repeatable, comma-separated option, spelled as in the header."""
    texts = [option_value] if isinstance(option_value, str) else option_value
    names: list[str] = []
    for text in texts:
        # A column's name may itself contain a comma.
        names += [text] if word_list.find_column_name(text) else parse_comma_list(text)
    return list(dict.fromkeys(word_list.find_column_name(name) or name for name in names))


def _get_row_counts(word_list: WordList, has_responses: bool) -> np.ndarray:
    # `get_counts` suggests counting by any numeric column, which is poor advice for a table of responses.
    if has_responses and word_list.count_column is None:
        return np.ones(len(word_list.words))
    return word_list.get_counts(is_test_list=True)


def _build_trial_table(
    word_list: WordList, items: RowGrouping, new_columns: list[tuple[str, np.ndarray]]
) -> Table:
    """Return the word list with a column of item names and `new_columns` appended.

    If two names collide, the new column is renamed, so that formulas written for the input still work.
    """
    table = word_list.build_input_table()
    item_names = [items.names[i] for i in items.group_indices.tolist()]
    names, columns = zip(("item", item_names), *new_columns)
    table.columns.update(zip(deduplicate_names(names, table.columns), columns))
    return table
