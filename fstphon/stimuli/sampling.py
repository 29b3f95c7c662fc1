"""Sample nonce words exactly from a grammar, conditional on a `SamplingRequest`.

`sample_words` is the entry point. If there are few possible strings, it enumerates them. Otherwise it uses
rejection sampling. For a range of low scores, which the grammar itself would rarely reach, the proposals come
from the grammar raised to a power below 1, and a further rejection step corrects for that exactly.
"""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from fstphon.core.errors import FstphonError
from fstphon.shortest_distance.shortest_paths import ShortestPaths
from fstphon.stimuli.request import PADDING, DrawFunction, SamplingRequest

# Up to this many strings are enumerated, which makes even the least probable of them reachable.
MAX_ENUMERATED_STRINGS = 100_000
# The number of draws with which the acceptance rates of proposal distributions are compared.
PILOT_SAMPLE_SIZE = 2_000
# The powers of the grammar's distribution that are tried as proposals if there is a maximum score.
TEMPERING_EXPONENTS = (1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.0)

# Each batch of draws is larger than the last, up to limits that bound its memory.
BATCH_GROWTH_FACTOR = 4
MAX_BATCH_WORDS = 50_000
MAX_BATCH_SEGMENTS = 2_000_000

# After each round of this many draws, sampling continues only if the round made enough progress: a rate that
# would finish within MAX_REMAINING_ROUNDS, or at least one sample in MAX_DRAWS_PER_SAMPLE draws.
DRAWS_PER_PROGRESS_CHECK = 400_000
MAX_REMAINING_ROUNDS = 20
MAX_DRAWS_PER_SAMPLE = 50
# The number of rounds for samples beyond `min_count` is
# BASE_OPTIONAL_ROUNDS + min_count // SAMPLES_PER_OPTIONAL_ROUND.
BASE_OPTIONAL_ROUNDS = 8
SAMPLES_PER_OPTIONAL_ROUND = 200


class InsufficientSamplesError(FstphonError):
    """Rejection sampling accepted too few words."""


def sample_words(request: SamplingRequest, min_count: int, requested_count: int = 0) -> np.ndarray:
    """Draw words that meet the conditions of `request`.

    Args:
        request: The grammar and the conditions.
        min_count: The number of words that are required.
        requested_count: A larger number of words to return if they are not too rare.

    Returns:
        The words, [word, position].

    Raises:
        FstphonError: If `min_count` such words do not exist or are too rare to draw.
    """
    requested_count = max(min_count, requested_count)
    proposals: Iterable[DrawFunction] | None = None
    if request.has_score_range:
        # This comes first because it also checks that the range of scores is attainable.
        proposals = _build_score_range_proposals(request)

    # The count of strings would have to include the placements of morpheme boundaries.
    if not request.grammar.symbols.has_morphemes:
        string_count = _count_strings(request)
        if request.unique and min_count > string_count:
            raise FstphonError(
                f"there are only {string_count:,} such strings, and {min_count:,} were asked for"
            )
        if string_count <= MAX_ENUMERATED_STRINGS:
            return _sample_by_enumeration(request, min_count, requested_count)

    if proposals is None:
        proposals = [partial(request.draw_words, request.build_sampler(request.grammar.weighted_automaton))]

    def draw_accepted_words(proposal: DrawFunction, count: int) -> np.ndarray:
        words = proposal(count)
        return words[request.compute_acceptance_mask(words)]

    def count_pilot_words(proposal: DrawFunction) -> int:
        return len(draw_accepted_words(proposal, PILOT_SAMPLE_SIZE))

    best_proposal = max(proposals, key=count_pilot_words)
    draw_words = partial(draw_accepted_words, best_proposal)
    return collect_samples(request, draw_words, min_count, "words", requested_count)


def _count_strings(request: SamplingRequest) -> int:
    """Return the number of strings of segments that have a possible length and fit the template."""
    segment_counts = request.allowed_segment_mask.sum(axis=1).tolist()
    return sum(math.prod(segment_counts[:length]) for length in request.lengths)


def _build_score_range_proposals(request: SamplingRequest) -> Iterable[DrawFunction]:
    """Return draw functions that are all exact within the range of scores, but differ in efficiency.

    Raises:
        FstphonError: If no word has a score in the range.
    """
    automaton = request.grammar.weighted_automaton
    lengths = request.lengths

    # For each length, log_prob = harmony + offset.
    offsets = request.grammar.compute_length_log_probs(lengths) - request.log_z[lengths]
    max_harmony = ShortestPaths(automaton, request.max_length, request.template).max_harmony
    min_harmony = -ShortestPaths(automaton.scale_costs(-1), request.max_length, request.template).max_harmony
    highest_scores = max_harmony[lengths] + offsets
    lowest_scores = min_harmony[lengths] + offsets
    if not ((highest_scores >= request.min_score) & (lowest_scores <= request.max_score)).any():
        raise FstphonError(
            "no word has a score in that range: "
            f"log_prob runs from {lowest_scores.min():.3f} to {highest_scores.max():.3f}"
        )
    score_bounds = np.minimum(highest_scores, request.max_score)

    def build_tempered_proposal(exponent: float) -> DrawFunction:
        """Propose in proportion to p**exponent, and accept with probability (p / bound)**(1 - exponent)."""
        log_length_factors = (1 - exponent) * (score_bounds - offsets)
        sampler = request.build_sampler(automaton.scale_costs(exponent))
        propose_words = partial(request.draw_words, sampler, log_length_factors=log_length_factors)

        def draw_words(count: int) -> np.ndarray:
            words = propose_words(count)
            length_indices = np.searchsorted(lengths, (words != PADDING).sum(axis=1))
            log_ratios = request.compute_log_prob(words) - score_bounds[length_indices]
            return words[np.log(request.rng.random(count)) < (1 - exponent) * log_ratios]

        return draw_words if exponent < 1 else propose_words

    exponents = (1.0,) if request.max_score == np.inf else TEMPERING_EXPONENTS
    # Build the proposals lazily, because each one stores a table of backward distances.
    return map(build_tempered_proposal, exponents)


def _sample_by_enumeration(request: SamplingRequest, min_count: int, requested_count: int) -> np.ndarray:
    words = np.concatenate(list(_enumerate_strings(request)))
    words = words[request.compute_acceptance_mask(words)]
    min_distinct_count = min_count if request.unique else 1
    if len(words) < min_distinct_count:
        raise FstphonError(f"only {len(words):,} words meet the conditions, and {min_count:,} were asked for")

    corpus = request.build_corpus(words)
    log_probs_given_length = request.grammar.score_words(corpus).log_prob_given_length
    log_probs = log_probs_given_length + np.log(request.length_probabilities[corpus.lengths])
    if request.unique:
        # Sorting by log probability plus Gumbel noise is equivalent to sampling without replacement.
        order = np.argsort(-log_probs - request.rng.gumbel(size=len(words)))
        return words[order[:requested_count]]

    weights = np.exp(log_probs - log_probs.max())
    return words[request.rng.choice(len(words), requested_count, p=weights / weights.sum())]


def _enumerate_strings(request: SamplingRequest) -> Iterator[np.ndarray]:
    """Yield the strings that fit the template, as an array [word, max_length] for each possible length."""
    strings = np.zeros((1, 0), np.int16)
    for length, is_allowed in enumerate(request.allowed_segment_mask, start=1):
        segments = np.flatnonzero(is_allowed)
        prefixes = np.repeat(strings, len(segments), axis=0)
        strings = np.column_stack([prefixes, np.tile(segments, len(strings))])
        if length in request.lengths:
            yield np.pad(strings, ((0, 0), (0, request.max_length - length)), constant_values=PADDING)


def collect_samples(
    request: SamplingRequest,
    draw_samples: DrawFunction,
    min_count: int,
    item_description: str,
    requested_count: int,
) -> np.ndarray:
    """Call `draw_samples` until it has returned enough samples, or makes too little progress.

    Args:
        request: The conditions. If `request.unique` is set, no two samples share a word.
        draw_samples: Returns words [sample, position], or sets of words [sample, cell, position].
        min_count: The number of samples that are required.
        item_description: A plural noun for the samples, for the error message.
        requested_count: The number of samples to return if they are not too rare.

    Raises:
        InsufficientSamplesError: If progress is too slow to reach `min_count`.
    """
    batches = []
    seen_words: set[bytes] = set()
    sample_count = 0
    round_draw_count = 0
    round_sample_count = 0
    optional_rounds = BASE_OPTIONAL_ROUNDS + min_count // SAMPLES_PER_OPTIONAL_ROUND
    max_batch_size = min(MAX_BATCH_WORDS, 1 + MAX_BATCH_SEGMENTS // request.max_length)
    batch_size = min(max(requested_count, PILOT_SAMPLE_SIZE), max_batch_size)

    while sample_count < requested_count:
        batch = draw_samples(batch_size)
        if request.unique:
            batch = _drop_duplicates(batch, seen_words)
        batches.append(batch)
        sample_count += len(batch)
        round_sample_count += len(batch)
        round_draw_count += batch_size
        batch_size = min(batch_size * BATCH_GROWTH_FACTOR, max_batch_size)
        if round_draw_count < DRAWS_PER_PROGRESS_CHECK:
            continue

        if sample_count >= min_count:
            optional_rounds -= 1
            if optional_rounds == 0 or round_sample_count < min_count / MAX_REMAINING_ROUNDS:
                break
        else:
            will_finish_soon = round_sample_count >= (min_count - sample_count) / MAX_REMAINING_ROUNDS
            is_efficient = round_sample_count >= round_draw_count / MAX_DRAWS_PER_SAMPLE
            if not (will_finish_soon or is_efficient):
                raise InsufficientSamplesError(
                    f"only {sample_count:,} of {min_count:,} {item_description} were found: "
                    "there are no more, or they are too rare to draw",
                    hint="ask for fewer, or loosen the conditions",
                )
        round_draw_count = 0
        round_sample_count = 0
    return np.concatenate(batches)[:requested_count]


def _drop_duplicates(samples: np.ndarray, seen_words: set[bytes]) -> np.ndarray:
    """Return the samples that contain none of `seen_words`, adding the words of each to that set."""
    keep_mask = np.zeros(len(samples), bool)
    for index, sample in enumerate(samples):
        words = [word.tobytes() for word in np.atleast_2d(sample)]
        if seen_words.isdisjoint(words):
            keep_mask[index] = True
            seen_words.update(words)
    return samples[keep_mask]
