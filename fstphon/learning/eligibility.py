"""The conditions under which the method `simple` may select a candidate, as masks over a `CandidateBatch`.

Any candidate needs a low O/E (`compute_worst_oe_ratios`) and no needless position (`has_vacuous_padding`).
A tendency must also pass `relates_like_things` or `is_as_rare_as_a_ban`. A ban must pass `exceeds_its_parts`,
`exceeds_chance_among_affixes` and `has_no_attested_case`.
"""

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.learning.candidates.batch import CandidateBatch
from fstphon.learning.candidates.ngram_tables import NgramTables
from fstphon.learning.candidates.space import CandidateSpace
from fstphon.learning.schemas.agreement import AgreementSchema
from fstphon.learning.search.candidate_search import CandidateSearch
from fstphon.learning.search.stopping import compute_poisson_gains
from fstphon.learning.tier_ngrams import predict_from_shorter_ngrams


def _count_in_table(candidates: CandidateBatch, table: NgramTables) -> np.ndarray:
    """Return each candidate's count in one n-gram table of its space."""
    return table.count_matches(candidates.schema_indices, candidates.class_indices)[:, 0]


def _count_by_chance(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Return each candidate's E under the background alone."""
    return _count_in_table(candidates, search.context.baseline_ngrams[candidates.space])


def _count_segment_pairs(search: CandidateSearch, space: CandidateSpace) -> np.ndarray:
    """Return the corpus's bigram counts without the word boundary: [first tier symbol, second]."""
    return search.context.observed_ngrams[space].sum_to_length(2)[:-1, :-1]


def relates_like_things(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Return a mask of the two-position candidates that have the form of harmony or dissimilation.

    Such a candidate compares two vowels or two consonants: by a variable, by naming one class twice, or on a
    tier by naming one feature twice. In the last case the two classes must avoid each other, and not merely
    avoid some position in the word.
    """
    space = candidates.space
    first_classes, second_classes = candidates.class_indices[:, -2:].T
    has_boundary = candidates.boundary_mask[:, -2:].any(axis=1)
    is_comparison = (candidates.has_variable | (first_classes == second_classes)) & ~has_boundary
    if space.tier.is_default:
        is_comparison[is_comparison] = ~_mixes_vowels_and_consonants(candidates[is_comparison])
        return is_comparison

    feature_mask = space.class_feature_mask
    shares_feature = (feature_mask[first_classes] & feature_mask[second_classes]).any(axis=1)
    independent_pairs = predict_from_shorter_ngrams(_count_segment_pairs(search, space))
    membership = space.candidate_index.class_membership[:, : len(independent_pairs)]
    expected = (membership[first_classes] @ independent_pairs * membership[second_classes]).sum(axis=1)
    return is_comparison | (shares_feature & (candidates.observed < HYPERPARAMETERS.max_oe_ratio * expected))


def _mixes_vowels_and_consonants(candidates: CandidateBatch) -> np.ndarray:
    """Return a mask of the two-position candidates on the default tier that match both kinds of segment."""
    symbols = candidates.space.symbols
    index = candidates.space.candidate_index
    membership = index.class_membership[:, : index.tier_symbol_count] > 0
    is_matched = membership[candidates.class_indices[:, -2:]].any(axis=1)
    # A variable matches only the symbols that it relates to something.
    is_matched &= (index.relation_class > 0)[candidates.schema_indices] | ~candidates.has_variable[:, None]
    is_vowel = symbols.unpack_masks([symbols.vowel_mask])[0, : index.tier_symbol_count]
    return (is_matched & is_vowel).any(axis=1) & (is_matched & ~is_vowel).any(axis=1)


def is_as_rare_as_a_ban(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Return a mask of the candidates whose O/E by chance is within the limit for a ban."""
    return candidates.observed <= HYPERPARAMETERS.max_ban_oe_ratio * _count_by_chance(search, candidates)


def exceeds_its_parts(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Return a mask of the candidates that say something that no ban on a shorter sequence does.

    A sequence XYZ must be significantly rarer than the counts of XY and YZ predict. Otherwise its absence is
    an accident of rare parts. Candidates with fewer than three positions always pass.
    """
    passes = candidates.pattern_lengths < 3
    if passes.all():
        return passes
    predicted = _count_in_table(candidates, search.context.get_markov_ngrams(candidates.space))
    is_rare = candidates.observed < HYPERPARAMETERS.max_ban_oe_ratio * predicted
    chance_gains = search.context.min_gains[candidates.complexities]
    is_significant = compute_poisson_gains(candidates.observed, predicted) > chance_gains
    return passes | (is_rare & is_significant)


def exceeds_chance_among_affixes(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Return a mask of the candidates that are not merely gaps in a small set of affixes.

    If all words end in one of eight suffixes, the corpus has only eight observations of how a word may end.
    So a candidate with a word boundary must beat chance when each affix at that edge counts once.
    """
    corpus = search.context.corpus
    matches_boundary = candidates.boundary_mask
    first_positions = candidates.space.ngram_order - candidates.pattern_lengths
    is_initial = matches_boundary[np.arange(len(candidates)), first_positions]
    is_final = matches_boundary[:, -1]

    words_per_beginning, words_per_ending = corpus.words_per_edge
    words_per_observation = np.maximum(is_initial * words_per_beginning, is_final * words_per_ending)
    # The stopping rule already allows for word families.
    extra_overdispersion = words_per_observation / corpus.mean_family_size
    chance_gains = search.context.min_gains[candidates.complexities] * extra_overdispersion
    is_significant = compute_poisson_gains(candidates.observed, candidates.expected) > chance_gains
    return is_significant | (extra_overdispersion <= 1)


def has_no_attested_case(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Return a mask of the candidates that cover no well-attested sequence; see `fstphon.learning.bans`."""
    ban_test = search.context.ban_test
    cache = search.context.attested_case_cache
    passes = candidates.observed < ban_test.min_attested_count
    for index in np.flatnonzero(~passes).tolist():
        key = candidates.get_key(index)
        if key not in cache:
            cache[key] = ban_test.has_attested_case(candidates.build_constraint(index))
        passes[index] = not cache[key]
    return passes


def has_vacuous_padding(candidates: CandidateBatch) -> np.ndarray:
    """Return a mask of the candidates that have a position or a tier that adds nothing.

    On the default tier, a bare [] must stand between two classes. On another tier, [] means the tier's
    segments and is allowed, but a single position says nothing that it could not say without the tier.
    """
    space = candidates.space
    index = space.candidate_index
    schema_indices = candidates.schema_indices
    if not space.tier.is_default:
        return candidates.pattern_lengths == 1

    # These masks have shape [candidate, position]. Class 0 is [].
    positions = np.arange(space.ngram_order)
    is_first_linked = positions == index.first_linked[schema_indices, None]
    is_second_linked = positions == index.second_linked[schema_indices, None]
    is_bare = (candidates.class_indices == 0) & ~(is_first_linked | is_second_linked)

    cumulative_class_counts = (~candidates.boundary_mask & ~is_bare).cumsum(axis=1)
    precedes_all_classes = cumulative_class_counts == 0
    follows_all_classes = cumulative_class_counts == cumulative_class_counts[:, -1:]
    return (is_bare & (precedes_all_classes | follows_all_classes)).any(axis=1)


def compute_worst_oe_ratios(search: CandidateSearch, candidates: CandidateBatch) -> np.ndarray:
    """Return the greater of each candidate's O/E under the grammar and its O/E under the background alone.

    A constraint must be true of the language, and not only of what the other constraints leave unexplained.
    A candidate with a feature variable must also express agreement, which gives a third O/E.
    """
    space = candidates.space
    expected_by_chance = _count_by_chance(search, candidates)
    oe_ratios = _compute_capped_ratios(
        candidates.observed, np.minimum(expected_by_chance, candidates.expected)
    )

    for schema_index in np.unique(candidates.schema_indices).tolist():
        if isinstance(space.schemas[schema_index], AgreementSchema):
            mask = candidates.schema_indices == schema_index
            class_pairs = candidates.class_indices[mask, -2:]
            agreement_ratios = _compute_agreement_oe_ratios(search, space, schema_index, class_pairs)
            oe_ratios[mask] = np.maximum(oe_ratios[mask], agreement_ratios)
    return oe_ratios


def _compute_agreement_oe_ratios(
    search: CandidateSearch, space: CandidateSpace, schema_index: int, class_pairs: np.ndarray
) -> np.ndarray:
    """Return the greater O/E of *[X,+F][Y,-F] and *[X,-F][Y,+F], for each row (X, Y) of `class_pairs`.

    E is the count if the two values of F were independent in the corpus's sequences XY. So a sequence that is
    rare whatever its values is no evidence of agreement.
    """
    index = space.candidate_index
    bigram_counts = _count_segment_pairs(search, space)
    symbol_count = len(bigram_counts)
    if space.tier.is_default:
        # The halves of a geminate agree in every feature, so they are no evidence for this one.
        segment_ids = space.symbols.segment_ids[:symbol_count]
        bigram_counts = bigram_counts * (segment_ids[:, None] != segment_ids)

    # The two values of F are relation classes 1 and 2. Symbols that are unspecified for F have class 0.
    has_value = index.relation_class[schema_index, :symbol_count] == np.array([[1], [2]])
    first_members, second_members = index.class_membership[class_pairs.T, None, :symbol_count] * has_value
    # The axes are [candidate, value of X, value of Y].
    observed = np.einsum("cxs,cys->cxy", np.tensordot(first_members, bigram_counts, axes=1), second_members)

    # Both counts are multiplied by the total, which may be 0.
    scaled_observed = observed * observed.sum(axis=(1, 2), keepdims=True)
    scaled_expected = observed.sum(axis=2, keepdims=True) * observed.sum(axis=1, keepdims=True)
    oe_ratios = _compute_capped_ratios(scaled_observed, scaled_expected)
    return np.maximum(oe_ratios[:, 0, 1], oe_ratios[:, 1, 0])


def _compute_capped_ratios(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return min(O/E, 1), which is 1 where E is 0."""
    return np.divide(observed, expected, out=np.ones(observed.shape), where=observed < expected)
