"""Scoring a candidate tier by its best constraint on two consecutive members: `TierScorer.score_tier`.

Three kinds of constraint are tried. *Agreement* requires the two members to have the same value of a feature.
*Identity* forbids a member after itself. A *ban* forbids some or all members after any member.

Against a weak baseline, a tier could score well merely by capturing segment frequencies or syllable shape.
Expected counts are therefore conditioned on each segment's *context*: the preceding segment, whether the one
before that is a vowel, and the most recent segment on each existing tier.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fstphon.compiled.jit import jit
from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.chart import compute_tier_indices, get_bit_indices
from fstphon.phonology.corpus import Corpus
from fstphon.phonology.natural_classes import enumerate_natural_classes
from fstphon.phonology.pattern import WILDCARD, FeatureValue, Pattern, PatternElement, PatternGroup

# A *token* is an index into `Corpus.symbols`. This value means that there is no such token in the word.
NO_TOKEN = -1

_IDENTITY_PATTERN = (PatternElement(coindex="i"), PatternElement(metasymbol="α", coindex="i"))


class TierScore(NamedTuple):
    """The best constraint on a tier.

    Attributes:
        pattern: The constraint's pattern.
        observed: Its violations, O.
        expected: The violations that the contexts predict, E.
        gain: Its log likelihood ratio under a Poisson model of the count, E - O + O log(O/E).
    """

    pattern: Pattern
    observed: float
    expected: float
    gain: float


class _CountedPattern(NamedTuple):
    """A constraint's pattern, with its counts.

    Attributes:
        pattern: The pattern.
        case_counts: The counts, with shape [observed or expected, case]. A ban has one case, agreement has
            one for each value of the feature in the first segment, and identity has one for each member.
        max_oe_ratio: The O/E that the constraint must be below.
    """

    pattern: Pattern
    case_counts: np.ndarray
    max_oe_ratio: float


class TierScorer:
    """The context statistics of a corpus, against which candidate tiers are scored."""

    def __init__(self, corpus: Corpus, existing_tier_masks: Sequence[int]) -> None:
        """Estimate the probability of each segment in each context.

        Args:
            corpus: The words, as segments. Each counts once.
            existing_tier_masks: The bit masks of the tiers that are part of the context.
        """
        self._chart = corpus.chart
        self._segments = corpus.symbols.astype(int)
        self._word_starts = np.repeat(corpus.word_offsets, corpus.lengths)

        tokens = np.arange(len(self._segments))
        previous_tokens = np.where(corpus.indices_in_word >= 1, tokens - 1, NO_TOKEN)
        second_previous_tokens = np.where(corpus.indices_in_word >= 2, tokens - 2, NO_TOKEN)
        # The tokens whose segments are part of each token's context, with shape [component, token].
        self._context_tokens = np.array(
            [previous_tokens, *map(self._find_previous_on_tier, existing_tier_masks)]
        )
        self._context_ids = self._compute_context_ids(second_previous_tokens)

        context_count = self._context_ids.max() + 1
        counts = _count_pairs(self._context_ids, context_count, self._segments, len(self._chart))
        self._segment_probabilities = counts / counts.sum(axis=1, keepdims=True)  # [context, segment]

    def score_tier(self, tier_mask: int) -> TierScore | None:
        """Return the underattested constraint with the highest gain on the tier `tier_mask`, or None."""
        if not tier_mask:
            return None
        scores = [
            _score_pattern(counted_pattern)
            for counted_pattern in self._count_patterns(tier_mask)
            if _is_underattested(counted_pattern)
        ]
        # Single precision prevents rounding error from breaking ties.
        return max(scores, key=lambda score: np.float32(score.gain), default=None)

    def _compute_context_ids(self, second_previous_tokens: np.ndarray) -> np.ndarray:
        """Return the index of each token's context among the distinct contexts."""
        # NO_TOKEN indexes the last element, so the value that is appended stands for "none".
        is_vowel = self._compute_membership(self._chart.vowel_mask)
        context_ids = np.append(is_vowel, 2)[second_previous_tokens]
        segment_count = len(self._chart)
        for context_segments in np.append(self._segments, segment_count)[self._context_tokens]:
            _, context_ids = np.unique(
                context_ids * (segment_count + 1) + context_segments, return_inverse=True
            )
        return context_ids

    def _compute_membership(self, segment_mask: int) -> np.ndarray:
        """Return whether each token's segment is in the bit mask."""
        return self._chart.unpack_masks([segment_mask])[0][self._segments]

    def _find_previous_on_tier(self, tier_mask: int) -> np.ndarray:
        """Return each token's nearest predecessor on the tier within its word, or `NO_TOKEN`."""
        tier_tokens = np.append(NO_TOKEN, np.flatnonzero(self._compute_membership(tier_mask)))
        previous_tokens = np.repeat(tier_tokens, np.diff(tier_tokens, append=len(self._segments) - 1))
        return np.where(previous_tokens >= self._word_starts, previous_tokens, NO_TOKEN)

    def _count_tier_bigrams(self, tier_mask: int) -> tuple[np.ndarray, np.ndarray]:
        """Count the pairs of consecutive tier members in which the first is not in the second's context.

        Returns:
            The counts of pairs with several segments between them, and of pairs with exactly one. Each has
            shape [observed or expected, first member, second member].
        """
        counts = _count_distant_pairs(
            self._segments,
            self._word_starts,
            self._context_tokens,
            self._context_ids,
            compute_tier_indices(tier_mask, len(self._chart)),
            self._segment_probabilities.take(get_bit_indices(tier_mask), axis=1),
        )
        return counts[:, 0], counts[:, 1]

    def _count_patterns(self, tier_mask: int) -> Iterator[_CountedPattern]:
        """Yield identity, and the bans and agreement constraints that one feature value defines."""
        far_counts, near_counts = self._count_tier_bigrams(tier_mask)
        # Most languages avoid similar consonants across one vowel, which trigrams can express. So bans and
        # identity are counted only at greater distances. On a vowel tier, only agreement is tried.
        is_consonant_tier = not tier_mask & self._chart.vowel_mask
        if is_consonant_tier:
            total_counts = far_counts.sum(axis=(1, 2))[:, None]
            yield _CountedPattern((WILDCARD, WILDCARD), total_counts, HYPERPARAMETERS.max_total_ban_oe_ratio)
            identity_counts = _condition_on_membership(far_counts).diagonal(axis1=1, axis2=2)
            yield _CountedPattern(
                _IDENTITY_PATTERN, identity_counts, HYPERPARAMETERS.max_partial_ban_oe_ratio
            )

        # The first class is [], which has all the members.
        natural_classes = enumerate_natural_classes(self._chart, tier_mask, None, 1)[1:]
        elements_by_mask = {
            natural_class.member_mask: natural_class.element for natural_class in natural_classes
        }
        memberships = self._chart.unpack_masks(list(elements_by_mask))[:, get_bit_indices(tier_mask)]
        pair_counts = _condition_on_membership(far_counts + near_counts)
        # These two arrays have shape [observed or expected, class].
        ban_counts = far_counts.sum(axis=1) @ memberships.T
        disagreement_counts = ((memberships @ pair_counts) * ~memberships).sum(axis=2)
        indices_by_mask = {class_mask: index for index, class_mask in enumerate(elements_by_mask)}

        for index, (class_mask, element) in enumerate(elements_by_mask.items()):
            if is_consonant_tier:
                max_oe_ratio = HYPERPARAMETERS.max_partial_ban_oe_ratio
                yield _CountedPattern((WILDCARD, element), ban_counts[:, [index]], max_oe_ratio)

            complement_mask = tier_mask & ~class_mask
            complement_index = indices_by_mask.get(complement_mask, -1)
            if complement_index > index:
                pattern = _build_disagreement_pattern(element, elements_by_mask[complement_mask])
                case_counts = disagreement_counts[:, [index, complement_index]]
                yield _CountedPattern(pattern, case_counts, HYPERPARAMETERS.max_tier_agreement_oe_ratio)


@jit
def _count_distant_pairs(
    segments: np.ndarray,
    word_starts: np.ndarray,
    context_tokens: np.ndarray,
    context_ids: np.ndarray,
    member_indices: np.ndarray,
    member_probabilities: np.ndarray,
) -> np.ndarray:
    """Count, for `TierScorer._count_tier_bigrams`, what follows each member of a tier at a distance.

    Args:
        segments: The segment of each token, [token].
        word_starts: The first token of each token's word, [token].
        context_tokens: The tokens in each token's context, [component, token].
        context_ids: The index of each token's context, [token].
        member_indices: Each segment's index among the tier's members, or -1, [segment].
        member_probabilities: The probability of each member in each context, [context, member].

    Returns:
        The counts [observed or expected, far or near, first member, second member].
    """
    member_count = member_probabilities.shape[1]
    counts = np.zeros((2, 2, member_count, member_count))
    previous_token = NO_TOKEN
    previous_member = 0
    for token in range(len(segments)):
        member = member_indices[segments[token]]
        is_counted = previous_token >= word_starts[token]
        for component in range(len(context_tokens)):
            is_counted &= previous_token != context_tokens[component, token]

        if is_counted:
            is_near = int(previous_token == token - 2)
            if member >= 0:
                counts[0, is_near, previous_member, member] += 1
            context_id = context_ids[token]
            for next_member in range(member_count):
                probability = member_probabilities[context_id, next_member]
                counts[1, is_near, previous_member, next_member] += probability
        if member >= 0:
            previous_token = token
            previous_member = member
    return counts


def _count_pairs(rows: np.ndarray, row_count: int, columns: np.ndarray, column_count: int) -> np.ndarray:
    """Return the contingency table of `rows` and `columns`, with shape [row_count, column_count]."""
    counts = np.bincount(rows * column_count + columns, minlength=row_count * column_count)
    return counts.reshape(row_count, column_count)


def _condition_on_membership(counts: np.ndarray) -> np.ndarray:
    """Return `counts` [observed or expected, first, second] with each row of E scaled to the total of O.

    Agreement and identity concern which member follows another, and not how often any member does.
    """
    observed, expected = counts
    observed_totals, expected_totals = (
        counts.sum(axis=2, keepdims=True) + HYPERPARAMETERS.agreement_pseudocount
    )
    return np.array([observed, expected * observed_totals / expected_totals])


def _is_underattested(counted_pattern: _CountedPattern) -> bool:
    """Return whether O/E is below `max_oe_ratio`, and O < E without the case that has the largest E - O.

    The second test rejects a constraint that holds in only one case. Unlike a test of every case, it does not
    reject a tier for the few exceptions of a rare member.
    """
    observed, expected = counted_pattern.case_counts.tolist()
    if sum(observed) >= counted_pattern.max_oe_ratio * sum(expected):
        return False
    deficits = [case_expected - case_observed for case_observed, case_expected in zip(observed, expected)]
    return len(deficits) == 1 or sum(deficits) > max(deficits)


def _score_pattern(counted_pattern: _CountedPattern) -> TierScore:
    observed, expected = counted_pattern.case_counts.sum(axis=1).tolist()
    gain = expected - observed + observed * math.log(max(observed, 1) / expected)
    return TierScore(counted_pattern.pattern, observed, expected, gain)


def _build_disagreement_pattern(first: PatternElement, second: PatternElement) -> Pattern:
    """Return a pattern that matches the two complementary classes in either order."""
    feature = first.values[0].feature
    if feature != second.values[0].feature:
        # A chart may use two features, such as front and back, for the two sides of a contrast.
        return (PatternGroup(((first, second), (second, first))),)
    return tuple(PatternElement((FeatureValue(sign, feature, "α"),)) for sign in "+-")
