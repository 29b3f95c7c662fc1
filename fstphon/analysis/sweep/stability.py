"""Estimate how reliably each constraint is learned, with `add_bootstrap_stability`.

A constraint's stability is the proportion of bootstrap resamples of the corpus from which it, or a
near-equivalent constraint, is learned again. A resample draws whole families of words.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fstphon.analysis.similarity import NEAR_EQUIVALENT_CORRELATION, correlate_columns, generate_probes
from fstphon.analysis.sweep.parallel import run_local_jobs
from fstphon.analysis.sweep.runs import CorpusSplit, find_family_ranks, repeat_words
from fstphon.compiled.worker_pool import open_worker_pool
from fstphon.core.errors import log, require
from fstphon.learning.learner import Learner
from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus


def add_bootstrap_stability(
    grammar: Grammar, corpus: Corpus, resample_count: int, processes: int | None
) -> Grammar:
    """Return `grammar` with the `stability` of each entry set.

    Args:
        grammar: A grammar that was learned from `corpus`.
        corpus: The words to resample. The resamples are those of a bootstrap sweep with the default seed.
        resample_count: The number of resamples.
        processes: The number of worker processes, or None for one on each core.
    """
    log.debug("Learning from resamples")
    distinct_words = corpus.merge_duplicates("types")
    family_ranks = find_family_ranks(corpus, distinct_words)
    multipliers = [
        CorpusSplit("bootstrap", ordinal).draw_training_counts(distinct_words.family_count)[family_ranks]
        for ordinal in range(1, resample_count + 1)
    ]
    probes = generate_probes(corpus)
    violations = grammar.count_violations(probes)

    learn_from_resample = partial(_relearn_constraints, grammar.without_residual, corpus)
    results = run_local_jobs(learn_from_resample, multipliers, processes)
    recurrence_counts = np.zeros(len(grammar.entries), int)
    for completed_count, (index, resample_grammar, error) in enumerate(results, 1):
        require(not error, f"resample {index + 1} could not be learned from: {error}")
        recurrence_counts += _match_constraints(grammar, violations, resample_grammar, probes)
        log.debug(f"Learned from {completed_count} of {resample_count} resamples")

    proportions = (recurrence_counts / resample_count).tolist()
    entries = [
        replace(entry, stability=proportion) for entry, proportion in zip(grammar.entries, proportions)
    ]
    return grammar.replace_metadata(entries=tuple(entries))


def _match_constraints(
    grammar: Grammar, violations: np.ndarray, other: Grammar, probes: Corpus
) -> np.ndarray:
    """Return whether `other` has each constraint of `grammar`, or a near-equivalent.

    `violations` [probe, constraint] are those of `grammar` on `probes`.
    """
    correlations = correlate_columns(violations, other.count_violations(probes))
    has_near_equivalent = (correlations >= NEAR_EQUIVALENT_CORRELATION).any(axis=1)
    has_equal = np.array([constraint in other.constraints for constraint in grammar.constraints], bool)
    return has_equal | has_near_equivalent


def _relearn_constraints(grammar: Grammar, corpus: Corpus, multipliers: np.ndarray) -> Grammar:
    """Learn from a resample, with the grammar's settings, syllable rule and initial constraints.

    `multipliers` has the number of times that each word of `corpus` was drawn.
    """
    settings = grammar.training.settings
    initial_entries = [entry for entry in grammar.entries if entry.gain is None]  # Not induced.
    training = repeat_words(corpus, multipliers)
    with open_worker_pool(1) as pool:
        learner = Learner(training, settings, pool, initial_entries, grammar.symbols.syllable_rule)
        learner.prepare_search()
        return learner.learn_constraint_list(learner.method.get_max_constraints(settings))
