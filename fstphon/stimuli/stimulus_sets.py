"""Sample complete stimulus sets: draw candidates with `designs`, and select among them with `matching`.

`sample_factorial_stimuli` draws minimal pairs or sets, and `sample_nonword_stimuli` draws a nonword for each
real word. Either can match the words of a set on covariates. Words are encoded as in `request`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fstphon.core.errors import log
from fstphon.core.messages import Hint, Parameter
from fstphon.experiments.covariates import Lexicon
from fstphon.phonology import Corpus
from fstphon.stimuli.designs import (
    sample_minimal_sets,
    sample_shape_matched_words,
    select_slack_levels,
    select_violator_proposal,
)
from fstphon.stimuli.matching import select_matched_sets
from fstphon.stimuli.request import SamplingRequest
from fstphon.stimuli.sampling import InsufficientSamplesError


@dataclass(frozen=True)
class MatchingCriteria:
    """The covariates on which the words of a set should be similar.

    Attributes:
        covariate_names: Any of "log_prob" and the covariates of a `Lexicon`. If empty, nothing is matched.
        lexicon: The lexicon that defines the covariates other than "log_prob", or None.
    """

    covariate_names: Sequence[str]
    lexicon: Lexicon | None


class FactorialStimuli(NamedTuple):
    """Stimulus sets `words` [set, cell, position], and the `slack` with which they were drawn."""

    words: np.ndarray
    slack: float


def sample_factorial_stimuli(
    request: SamplingRequest,
    constraint_indices: Sequence[int],
    set_count: int,
    slack: float | None,
    criteria: MatchingCriteria,
) -> FactorialStimuli:
    """Draw sets whose words differ only in which of the constraints they violate.

    Args:
        request: The grammar and the conditions.
        constraint_indices: The target constraints.
        set_count: The number of sets.
        slack: The maximum difference within a set in each of the other components of the score. If None, the
            smallest standard level that yields `set_count` sets is used.
        criteria: The covariates on which the words of a set are matched.
    """
    proposal = select_violator_proposal(request, constraint_indices)
    slack_levels = select_slack_levels(request, proposal) if slack is None else (slack or 0.0,)
    for level in slack_levels:
        level_request = replace(request, slack=level)
        sample_candidates = partial(sample_minimal_sets, level_request, proposal, set_count)
        try:
            words = _select_sets(level_request, sample_candidates, set_count, criteria)
            break
        except InsufficientSamplesError:
            if level == slack_levels[-1]:
                raise

    if slack is None and level > 0:
        log.warning(
            "Too few partners are equal in the other components of their scores, so these differ by up to "
            f"{level:g}." + Hint(Parameter("slack") + " sets that limit.")
        )
    return FactorialStimuli(words, level)


def sample_nonword_stimuli(
    request: SamplingRequest, real_words: Corpus, criteria: MatchingCriteria
) -> np.ndarray:
    """Return an array [word, cell, position]: each real word, and a nonword with the same CV shape."""
    sample_candidates = partial(sample_shape_matched_words, request, real_words)
    return _select_sets(request, sample_candidates, len(real_words), criteria)


def _select_sets(
    request: SamplingRequest,
    sample_candidates: Callable[[int], np.ndarray],
    set_count: int,
    criteria: MatchingCriteria,
) -> np.ndarray:
    """Choose one candidate for each set. `sample_candidates(k)` returns an array [set, k, cell, position]."""
    if not criteria.covariate_names:
        return sample_candidates(1)[:, 0]
    return select_matched_sets(sample_candidates, partial(_compute_covariates, request, criteria), set_count)


def _compute_covariates(request: SamplingRequest, criteria: MatchingCriteria, sets: np.ndarray) -> np.ndarray:
    """Convert words [..., position] to their covariates [..., covariate]."""
    words = sets.reshape(-1, sets.shape[-1])
    columns = []
    if "log_prob" in criteria.covariate_names:
        columns.append(request.compute_log_prob(words))
    if criteria.lexicon is not None:
        lexical_names = [name for name in criteria.covariate_names if name != "log_prob"]
        columns += criteria.lexicon.compute_covariates(request.build_corpus(words), lexical_names).values()
    return np.stack(columns, axis=-1, dtype=float).reshape(*sets.shape[:-1], -1)
