"""Define and execute one run of a sweep: one setting, trained on one split of one corpus.

`SweepRun` describes a run, `CorpusSplit` its training and held-out words, and `execute_run` performs it.
"""

from dataclasses import dataclass, replace

import numpy as np

from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.core.table import Row
from fstphon.description.illustration import illustrate_grammar
from fstphon.learning.cross_validation import assign_folds
from fstphon.learning.learner import Learner
from fstphon.model.grammar import Grammar
from fstphon.model.segment_probabilities import score_segment_strings
from fstphon.model.settings import Settings
from fstphon.phonology import Corpus


@dataclass(frozen=True)
class CorpusSplit:
    """A division of a corpus into training and held-out words. No family of words is in both parts.

    Attributes:
        kind: "fold" for cross-validation, "bootstrap" for a resample, or "all" to hold out nothing.
        ordinal: The number of the fold or resample, counting from 1.
        fold_count: The total number of folds, if `kind` is "fold".
        seed: The random seed that all the splits of a sweep share.
    """

    kind: str
    ordinal: int = 1
    fold_count: int = 0
    seed: int = 0

    def draw_training_counts(self, family_count: int) -> np.ndarray:
        """Return how many times each of `family_count` families is trained on, which is 0 if held out."""
        if self.kind == "fold":
            return (assign_folds(family_count, self.fold_count, self.seed) != self.ordinal - 1).astype(int)
        if self.kind == "all":
            return np.ones(family_count, int)
        rng = np.random.default_rng([self.seed, self.ordinal])
        return np.bincount(rng.integers(family_count, size=family_count), minlength=family_count)

    def split_corpus(self, corpus: Corpus, evaluation_corpus: Corpus) -> tuple[Corpus, Corpus]:
        """Return the training words of `corpus`, and the held-out words of `evaluation_corpus`.

        The split is drawn over `evaluation_corpus`, so it is the same for every setting.
        """
        family_draw_counts = self.draw_training_counts(evaluation_corpus.family_count)
        draw_counts = family_draw_counts[evaluation_corpus.rank_families()]
        heldout_indices = np.flatnonzero((draw_counts == 0) & (evaluation_corpus.counts > 0))
        heldout = evaluation_corpus.select_words(heldout_indices).convert_to_chart(corpus.chart)
        training = repeat_words(corpus, family_draw_counts[find_family_ranks(corpus, evaluation_corpus)])
        return training, heldout


def find_family_ranks(corpus: Corpus, evaluation_corpus: Corpus) -> np.ndarray:
    """Return the rank in `evaluation_corpus` of the family of each word of `corpus`.

    A word is in the family of its segment string, whatever its morpheme boundaries.
    """
    rank_by_word = dict(zip(evaluation_corpus.format_words(), evaluation_corpus.rank_families().tolist()))
    return np.array([rank_by_word[word] for word in corpus.format_words()])


def repeat_words(corpus: Corpus, multipliers: np.ndarray) -> Corpus:
    """Return `corpus` with its counts times `multipliers` [word], and without the words for which it is 0."""
    return replace(corpus, counts=corpus.counts * multipliers).select_words(np.flatnonzero(multipliers))


@dataclass(frozen=True, eq=False)
class SweepRun:
    """The inputs of one run.

    Attributes:
        corpus: The words, with the counts to train on.
        evaluation_corpus: The distinct segment strings of every setting's `corpus`, with the counts on which
            all settings are evaluated.
        shared_segments: The segments that every setting's chart has.
        settings: The learning settings. `constraint_limits` overrides their `max_constraints`.
        split: The division of the words into training and held-out parts.
        constraint_limits: The values of `max_constraints`, in ascending order.
    """

    corpus: Corpus
    evaluation_corpus: Corpus
    shared_segments: frozenset[str]
    settings: Settings
    split: CorpusSplit
    constraint_limits: tuple[int | None, ...]


def execute_run(run: SweepRun) -> list[tuple[Grammar, Row]]:
    """Learn a grammar for each of `run.constraint_limits`, and return each with its row of results."""
    training, heldout = run.split.split_corpus(run.corpus, run.evaluation_corpus)
    chart = run.corpus.chart

    results = []
    for grammar in _learn_grammars(run, training):
        row = {
            "constraints": len(grammar.entries),
            **_measure_fit(grammar, training, chart.all_segments_mask, "train"),
            **_measure_fit(grammar, heldout, chart.encode_mask(run.shared_segments), "heldout"),
            "stopped": grammar.stopped,
        }
        results.append((grammar, row))
    return results


def _learn_grammars(run: SweepRun, training: Corpus) -> list[Grammar]:
    """Learn all the grammars with one learner, since each smaller one is a stage of the largest."""
    grammars = []
    with open_worker_pool(1) as pool:
        learner = Learner(training, replace(run.settings, max_constraints=run.constraint_limits[-1]), pool)
        learner.prepare_search()
        for limit in run.constraint_limits:
            settings = replace(learner.training.settings, max_constraints=limit)
            *_, grammar = learner.learn_grammars(learner.method.get_max_constraints(settings))
            grammar = illustrate_grammar(grammar, training)
            grammars.append(grammar.replace_metadata(training=replace(grammar.training, settings=settings)))
    return grammars


def _measure_fit(grammar: Grammar, words: Corpus, segment_mask: int, column_prefix: str) -> Row:
    """Return the token count of `words`, and their mean negative log probability if there are any."""
    scores = score_segment_strings(grammar, words, segment_mask)
    token_count = float(words.counts.sum())

    def compute_nats_per_word(log_probs: np.ndarray) -> float | None:
        return float(-log_probs @ words.counts / token_count) if token_count else None

    return {
        f"{column_prefix}_words": token_count,
        f"{column_prefix}_nats_per_word": compute_nats_per_word(scores.log_prob),
        f"{column_prefix}_nats_per_word_given_length": compute_nats_per_word(scores.log_prob_given_length),
    }
