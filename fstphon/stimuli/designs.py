"""Draw sets of stimuli that have one word in each cell of an experimental design.

`sample_minimal_sets` draws minimal pairs and factorial sets, whose words differ in whether they violate the
*target* constraints. Their *nontarget scores*, which are everything else that the grammar scores, must be
equal to within the request's `slack`. `sample_shape_matched_words` pairs real words with nonce words of the
same shape.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fstphon.core.errors import add_error_context
from fstphon.core.messages import Parameter
from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus
from fstphon.shortest_distance.sampler import WordSampler
from fstphon.stimuli.request import PADDING, SamplingRequest
from fstphon.stimuli.sampling import (
    PILOT_SAMPLE_SIZE,
    InsufficientSamplesError,
    collect_samples,
    sample_words,
)

# The weights that are tried in turn for a target constraint when drawing words that violate it once.
PROPOSAL_WEIGHTS = (0.0, -3.0, -6.0, 3.0, -10.0, -15.0)
# No further weight is tried once this proportion of words is accepted. With Poisson violations, the most that
# any weight can achieve is 1/e.
SUFFICIENT_ACCEPTANCE_RATE = 0.2
SLACK_LEVELS = (0.0, 0.5, 1.0, 2.0, 4.0)
# A slack level is usable if it completes this proportion of the sets that the highest level completes.
MIN_PARTNERED_PROPORTION = 0.05
# The number of violating words on which that proportion is estimated.
MAX_PILOT_VIOLATORS = 200
# The tolerance for background and residual scores when slack=0, since no two words are exactly equal in them.
MIN_SLACK = 0.5
# Each violating word has about this many neighbors to score, so it counts as that many draws.
NEIGHBORS_PER_WORD = 100
MIN_VIOLATOR_DRAWS = 10


class ViolatorProposal(NamedTuple):
    """A distribution from which words that violate each target constraint once are drawn by rejection.

    Attributes:
        target_indices: The target constraints.
        sampler: A sampler for the grammar with other weights for those constraints.
    """

    target_indices: list[int]
    sampler: WordSampler

    def draw_violators(self, request: SamplingRequest, count: int) -> np.ndarray:
        """Draw `count` words, and return those that are eligible and violate each target once."""
        words = request.draw_words(self.sampler, count)
        violations = request.grammar.count_violations(request.build_corpus(words))[:, self.target_indices]
        # Violations may be fractional.
        violates_once = ((violations > 0) & (violations <= 1)).all(axis=1)
        return words[violates_once & request.compute_eligibility_mask(words)]


def select_violator_proposal(request: SamplingRequest, target_indices: Sequence[int]) -> ViolatorProposal:
    """Return an efficient proposal for the violators of `target_indices`.

    The distribution over such words does not depend on the targets' weights. So those weights are chosen,
    one at a time, for a high acceptance rate.
    """
    pilot_request = _build_pilot_request(request)
    weights = request.grammar.weights  # This is a new array.
    best_count = PILOT_SAMPLE_SIZE
    for target_count, index in enumerate(target_indices, start=1):
        sufficient_count = SUFFICIENT_ACCEPTANCE_RATE * best_count
        best_count = -1
        for weight in PROPOSAL_WEIGHTS:
            weights[index] = weight
            sampler = request.build_sampler(request.grammar.build_weighted_automaton(weights))
            proposal = ViolatorProposal(list(target_indices[:target_count]), sampler)
            count = len(proposal.draw_violators(pilot_request, PILOT_SAMPLE_SIZE))
            if count > best_count:
                best_count, best_weight, best_proposal = count, weight, proposal
            if count >= sufficient_count:
                break
        weights[index] = best_weight
    return best_proposal


def _build_pilot_request(request: SamplingRequest) -> SamplingRequest:
    """Return `request` with a fixed seed, so that the settings that a pilot selects ignore the user's."""
    return replace(request, rng=np.random.default_rng(0))


def sample_minimal_sets(
    request: SamplingRequest, proposal: ViolatorProposal, set_count: int, candidates_per_set: int = 1
) -> np.ndarray:
    """Draw sets of words that cross the violation of the target constraints.

    The word in cell c violates target i once if bit i of c is set, and otherwise obeys it.
    The word in the last cell is sampled. Each other word differs by one segment from the word in a cell
    that has one more violation.

    Args:
        request: The grammar and the conditions.
        proposal: The proposal for the violators of the target constraints.
        set_count: The number of sets.
        candidates_per_set: The number of alternatives to draw for each set, if they are not too rare.

    Returns:
        Words, [set, candidate, cell, position].

    Raises:
        InsufficientSamplesError: If fewer than `set_count` sets are found.
    """

    def draw_sets(count: int) -> np.ndarray:
        violators = proposal.draw_violators(request, max(count // NEIGHBORS_PER_WORD, MIN_VIOLATOR_DRAWS))
        return _complete_sets(request, proposal.target_indices, violators)

    description = "minimal pairs" if len(proposal.target_indices) == 1 else "minimal sets"
    try:
        sets = collect_samples(request, draw_sets, set_count, description, set_count * candidates_per_set)
    except InsufficientSamplesError as error:
        hint = "A " + Parameter("slack") + f" above {request.slack:g} lets partners differ more in all else."
        raise InsufficientSamplesError(error.message, hint=hint) from None
    return _distribute_candidates(sets, set_count, candidates_per_set)


def select_slack_levels(request: SamplingRequest, proposal: ViolatorProposal) -> tuple[float, ...]:
    """Return the `SLACK_LEVELS` from the lowest at which typical violating words have partners.

    The constraints of a learned grammar overlap. Often a substitution affects only the target constraint
    just in words that are atypical in some other way, and those would be poor stimuli.
    """
    pilot_request = _build_pilot_request(request)
    violators = proposal.draw_violators(pilot_request, PILOT_SAMPLE_SIZE)[:MAX_PILOT_VIOLATORS]

    def count_complete_sets(slack: float) -> int:
        return len(_complete_sets(replace(pilot_request, slack=slack), proposal.target_indices, violators))

    min_set_count = MIN_PARTNERED_PROPORTION * count_complete_sets(SLACK_LEVELS[-1])
    for index, slack in enumerate(SLACK_LEVELS[:-1]):
        if count_complete_sets(slack) >= min_set_count:
            return SLACK_LEVELS[index:]
    return SLACK_LEVELS[-1:]


def _complete_sets(
    request: SamplingRequest, target_indices: Sequence[int], violators: np.ndarray
) -> np.ndarray:
    """Return a set [set, cell, position] for each of the `violators` that has a partner in every cell."""
    cell_count = 2 ** len(target_indices)
    sets = np.repeat(violators[:, None], cell_count, axis=1)
    for cell in reversed(range(cell_count - 1)):
        # Derive this cell from the one that also violates the first target that this cell obeys.
        bit = next(i for i in range(len(target_indices)) if not cell >> i & 1)
        source_cell = cell | 1 << bit
        set_indices, repairs = _sample_repairs(
            request, sets[:, source_cell], target_indices, target_indices[bit], check_scores=cell == 0
        )
        sets = sets[set_indices]
        sets[:, cell] = repairs
    return sets


def _sample_repairs(
    request: SamplingRequest,
    words: np.ndarray,
    target_indices: Sequence[int],
    repaired_index: int,
    check_scores: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a *repair* of each word: a substitution of one segment that removes only one violation.

    Args:
        request: The grammar and the conditions.
        words: Words that violate the constraint `repaired_index`, [word, position].
        target_indices: All the target constraints.
        repaired_index: The target constraint whose violation is to be removed.
        check_scores: Whether the repairs must also meet the request's conditions on scores.

    Returns:
        The indices of the words that have a repair, and one random repair of each, [word, position].
    """
    neighbors, word_indices = _enumerate_neighbors(request, words)
    repairs = _find_repairs(request, words, neighbors, word_indices, target_indices, repaired_index)

    if check_scores:
        is_allowed = request.compute_acceptance_mask(neighbors[repairs])
    else:
        is_allowed = request.compute_eligibility_mask(neighbors[repairs])
    repairs = request.rng.permutation(repairs[is_allowed])

    _, first_indices = np.unique(word_indices[repairs], return_index=True)
    selected_repairs = repairs[first_indices]
    return word_indices[selected_repairs], neighbors[selected_repairs]


def _enumerate_neighbors(request: SamplingRequest, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each one-segment substitution that the template allows, and the index of its word."""
    positions, segments = np.nonzero(request.allowed_segment_mask)
    word_indices, substitutions = np.nonzero(words[:, positions] != PADDING)

    neighbors = words[word_indices]
    edited_cells = (np.arange(len(neighbors)), positions[substitutions])
    # Adding the difference between the segments preserves a morpheme boundary before the segment.
    old_segments = neighbors[edited_cells] % len(request.grammar.chart)
    neighbors[edited_cells] += segments[substitutions] - old_segments
    return neighbors, word_indices


def _find_repairs(
    request: SamplingRequest,
    words: np.ndarray,
    neighbors: np.ndarray,
    word_indices: np.ndarray,
    target_indices: Sequence[int],
    repaired_index: int,
) -> np.ndarray:
    """Return the indices of the `neighbors` that repair their words. See `_sample_repairs`."""
    grammar = request.grammar
    word_corpus = grammar.encode_words(request.build_corpus(words))
    neighbor_corpus = grammar.encode_words(request.build_corpus(neighbors))
    neighbor_violations = grammar.count_violations(neighbor_corpus)

    # A repair has its word's violations except the repaired one. With slack, only the targets are compared.
    required_violations = grammar.count_violations(word_corpus)
    repaired_costs = grammar.weights[repaired_index] * required_violations[:, repaired_index]
    required_violations[:, repaired_index] = 0
    columns = list(target_indices) if request.slack else slice(None)
    is_match = (neighbor_violations[:, columns] == required_violations[:, columns][word_indices]).all(axis=1)
    candidates = np.flatnonzero(is_match)
    candidate_words = word_indices[candidates]

    word_scores = compute_nontarget_scores(grammar, word_corpus, required_violations, target_indices)
    candidate_scores = compute_nontarget_scores(
        grammar, neighbor_corpus.select_words(candidates), neighbor_violations[candidates], target_indices
    )
    differences = candidate_scores - word_scores[:, candidate_words]
    total_differences = differences.sum(axis=0)
    largest_differences = np.abs([*differences, total_differences]).max(axis=0)
    is_within_slack = largest_differences <= (request.slack or MIN_SLACK)

    # However small its weight, the target constraint must determine which of the two words scores higher.
    costs = repaired_costs[candidate_words]
    is_target_decisive = (np.abs(total_differences) < costs) | (costs == 0)
    return candidates[is_within_slack & is_target_decisive]


def compute_nontarget_scores(
    grammar: Grammar, words: Corpus, violations: np.ndarray, constraint_indices: Sequence[int]
) -> np.ndarray:
    """Compute the components of each word's score other than the target constraints.

    Args:
        grammar: The grammar.
        words: The words.
        violations: Their violations, [word, constraint].
        constraint_indices: The target constraints.

    Returns:
        An array [3, word] whose rows are the harmony under the other constraints, the background score and
        the residual score.
    """
    scores = np.zeros((3, len(words)))
    harmony, background, residual = scores  # These are views of the rows.

    weights = grammar.weights  # This is a new array.
    weights[list(constraint_indices)] = 0
    harmony[:] = -np.einsum("wc,c->w", violations, weights)

    encoded_words = grammar.encode_words(words)
    for table in grammar.weight_tables:
        component = residual if table is grammar.residual else background
        component += grammar.table_scorers[table.name].score_words(encoded_words)
    return scores


def sample_shape_matched_words(
    request: SamplingRequest, real_words: Corpus, candidates_per_set: int = 1
) -> np.ndarray:
    """Pair each real word with nonce words of the same *shape*, its sequence of consonants and vowels.

    Returns:
        Words, [real word, candidate, cell, position]. Cell 0 has the real word, and cell 1 a nonce word.
    """
    chart = request.grammar.chart
    is_vowel = chart.unpack_masks([chart.vowel_mask])[0, :-1]
    is_vowel_symbol = is_vowel[request.grammar.symbols.segment_ids]

    sets = np.full((len(real_words), candidates_per_set, 2, real_words.lengths.max()), PADDING, np.int16)
    indices_by_shape = defaultdict(list)
    for word_indices, words in real_words.iter_length_batches():
        sets[word_indices, :, 0, : words.shape[1]] = words[:, None]
        for index, shape in zip(word_indices.tolist(), is_vowel[words].tolist()):
            indices_by_shape[tuple(shape)].append(index)

    for shape, indices in indices_by_shape.items():
        template = np.array(shape)[:, None] == is_vowel_symbol
        shape_request = replace(request, length=len(shape), template=template)
        shape_text = "".join("V" if is_vowel_position else "C" for is_vowel_position in shape)
        with add_error_context(f"the shape {shape_text}"):
            nonce_words = sample_words(shape_request, len(indices), len(indices) * candidates_per_set)
        sets[indices, :, 1, : len(shape)] = _distribute_candidates(
            nonce_words, len(indices), candidates_per_set
        )
    return sets


def _distribute_candidates(samples: np.ndarray, set_count: int, candidates_per_set: int) -> np.ndarray:
    """Assign `samples` to sets in round-robin order, and return them as [set, candidate, ...].

    No two sets share a sample. If there are too few samples, a set repeats its first candidate.
    """
    indices = np.arange(set_count * candidates_per_set).reshape(candidates_per_set, set_count).T
    return samples[np.where(indices < len(samples), indices, indices[:, :1])]
