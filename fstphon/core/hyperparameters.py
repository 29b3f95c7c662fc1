"""The tuned numbers that change a learned grammar, collected in the single instance `HYPERPARAMETERS`.

They are not options, but `learn` saves them with the grammar. The defaults of options are in `Settings`
and in each method. Numbers that affect only time, memory or rounding error stay beside their code.

Pass a value to a compiled kernel as an argument: numba's cache would not notice a change to this file.
"""

from dataclasses import dataclass


# Generating `__repr__` and `__eq__` for this many fields would add milliseconds to every command.
@dataclass(frozen=True, repr=False, eq=False)
class Hyperparameters:
    """The fixed parameters of learning. docs/model.md gives the formulas that use them."""

    # Subword tables (of onsets, rimes or clusters), whose counts are used by default, unlike a lexicon's

    # A subword table has fewer forms than this.
    max_subword_forms: int = 500
    # At least this proportion of its forms are short.
    min_short_form_proportion: float = 1 / 3
    # A short form has at most this many segments.
    max_short_form_length: int = 2

    # Syllables

    # Syllabification applies only if more than this proportion of the words have a vowel.
    min_vowel_word_proportion: float = 0.5
    # A corpus is syllabified if at least this proportion of its polysyllables have all their boundaries.
    min_syllabified_proportion: float = 0.5
    # An onset or a diphthong must occur at least this many times.
    min_syllable_part_count: int = 2
    # It must also occur at least once per this many words.
    words_per_syllable_part: int = 3_000
    # A type of cluster that does not rise in sonority is an onset if it begins words at least this fraction
    # as often as its medial count predicts.
    min_initial_type_ratio: float = 0.5
    # Each cluster of that type must also reach this fraction itself.
    min_initial_cluster_ratio: float = 0.25
    # A consonant is absent from a position if it has less than this fraction of the reference frequency.
    negligible_ratio: float = 0.1
    # Without dots, a pair of vowels is a diphthong if it exceeds chance by this many standard deviations.
    diphthong_z_score: float = 3.0
    # If such pairs are at least this proportion of all pairs, others of the same type are diphthongs too.
    min_diphthong_proportion: float = 0.2
    # For that, a closing pair's observed/expected must reach 1, or this fraction of that of its type.
    min_closing_diphthong_ratio: float = 0.25

    # Rare segments and long words

    # In a chart with more segments than this, rare segments are searched as their backoff segments.
    large_chart_segment_count: int = 72
    # A segment is common if it occurs at least once per this many words.
    words_per_common_segment: int = 500
    # The number of common segments is clipped to this range.
    common_segment_count_range: tuple[int, int] = (40, 60)
    # The search omits words with more segments than this.
    max_search_word_length: int = 20
    # That length is raised as needed, so that at most this proportion of the words is omitted.
    max_omitted_word_proportion: float = 0.005
    # This is added to each segment's count when a common segment's weight is divided among its rare ones.
    segment_pseudocount: float = 0.5

    # Stopping

    # This is the approximate probability that one search selects a constraint from noise.
    familywise_error_rate: float = 0.05
    # Every step must gain at least this many nats, so that learning ends even if `min_gain` is 0.
    gain_floor: float = 1e-4
    # Every step must also gain at least this many nats per word.
    gain_floor_per_word: float = 1e-11
    # Learning stops when this many consecutive best candidates are too large for the automaton.
    max_skipped_candidates: int = 40

    # Bans

    # A ban has at most this many violations for each word of the corpus.
    max_ban_exception_rate: float = 0.01
    # Its O/E by chance is at most this.
    max_ban_oe_ratio: float = 0.1
    # It covers no well-attested case. Such a case occurs at least this many times, in independent words.
    min_attested_count: int = 5
    # That case also occurs at least once per this many words.
    words_per_attested_case: int = 5_000
    # Its count is this many standard deviations above `max_ban_oe_ratio` times its E, a one-sided 5% test.
    attested_z_score: float = 1.645
    # A case that occurs this many times, in independent words, is well attested whatever its O/E.
    always_attested_count: int = 30

    # The method `simple`

    # It selects at most this many tendencies.
    max_tendencies: int = 15
    # The limit on a new ban's O/E falls to 0 as the bans' violations reach this many for each word.
    total_exception_rate: float = 0.017
    # Learning stops below a selection score that is 1 for this many words, and grows as their square root.
    unit_score_word_count: int = 1_000
    # The selection score is multiplied by this for each feature value in a candidate.
    complexity_discount: float = 0.55
    # In a candidate with three or more slots, each end that is not # adds this to the complexity.
    long_candidate_edge_complexity: int = 1
    # A tendency with this O/E or more is left to the residual.
    max_oe_ratio: float = 0.75
    # A constraint is removed when its score falls below this proportion of the lowest score at selection.
    pruning_score_ratio: float = 0.7
    # A class has at most this many feature values in a short candidate.
    max_features_short_candidate: int = 4
    # A class has at most this many feature values in a long candidate.
    max_features_long_candidate: int = 2
    # A candidate is long if it has at least this many positions.
    long_candidate_position_count: int = 3
    # With more arcs than this in the automaton, intermediate refits use `coarse_gradient_tolerance`.
    large_automaton_arc_count: int = 5_000

    # Prosodic constraints, which the method `simple` tries first

    # One is a candidate only if its O/E is below this.
    max_prosodic_oe_ratio: float = 0.02
    # A sequence of syllables may be violated by at most this proportion of the words of any small size.
    max_short_word_exception_rate: float = 0.2
    # It has at most this many positions, including word boundaries.
    max_prosodic_length: int = 4
    # It has at most this many feature values in all.
    max_prosodic_values: int = 3

    # The description of a learned class

    # It is rewritten for legibility with at most this many feature values.
    max_description_features: int = 5

    # The method `gain`

    # Until a grammar has this many constraints, each comes from an exhaustive search of its own.
    strict_constraint_count: int = 100
    # After that, the batch size of one search is this proportion of the number of constraints.
    batch_growth_rate: float = 0.045
    # The batch size is at least this.
    min_batch_size: int = 4
    # A batch is selected from the candidates whose gain exceeds this proportion of the median recent gain.
    pool_gain_ratio: float = 0.7
    # A batch ends at a candidate whose gain is below this proportion of the first candidate's.
    min_batch_gain_ratio: float = 0.6

    # The methods `oe` and `hw`

    # This is the standard normal quantile of the upper confidence limit on O/E.
    oe_confidence_z_score: float = 1.96
    # `hw` exhausts each of these limits on O/E in turn, and then `max_oe`.
    accuracy_schedule: tuple[float, ...] = (0.001, 0.01, 0.1, 0.2, 0.3)

    # Tier finding

    # Besides exceeding chance, a tier needs this net gain per word to justify a larger automaton.
    min_tier_gain_per_word: float = 0.002
    # The class that defines a candidate tier has at most this many feature values.
    max_tier_features: int = 3
    # Agreement justifies a tier if its O/E is below this.
    max_tier_agreement_oe_ratio: float = 0.8
    # This is added to O and E of all pairs of two members when agreement is corrected for their overall O/E.
    agreement_pseudocount: int = 1
    # A ban on any two members of a tier needs an O/E below this, since weaker dissimilation is ubiquitous.
    max_total_ban_oe_ratio: float = 0.6
    # Identity, or a ban on only some members, needs an O/E below this. Affixes alone can cause a weaker one.
    max_partial_ban_oe_ratio: float = 0.4
    # Constraints on automatic tiers have at most this many positions, as longer ones multiply the states.
    max_tier_constraint_length: int = 2
    # Tiers are scored on a random sample of at most this many words.
    tier_sample_size: int = 15_000
    # This is the random seed of that sample.
    tier_sample_seed: int = 0
    # A found tier records this many of the next best tiers that overlap it.
    tier_runner_up_count: int = 3
    # The limit on tier states is divided by this, since restoring rare segments may multiply those states.
    tier_state_safety_factor: int = 2

    # Word families

    # The number of words that share a stem must have a lower probability than this under a bigram model.
    stem_significance_level: float = 0.05
    # It must also be this multiple of the expected number, since harmony and the like cause smaller excesses.
    min_stem_excess_ratio: float = 5.0
    # An affix of this many segments determines a word's edge, so all of its uses are one observation of that.
    min_repeated_affix_length: int = 2

    # Fitting weights

    # A fit has converged when no gradient component exceeds this, in units of that weight's scale.
    gradient_tolerance: float = 1e-9
    # A method may use this tolerance instead for the intermediate refits of a large grammar.
    coarse_gradient_tolerance: float = 0.1
    # BFGS updates from smaller gradients than this are partly rounding error, so later fits do not get them.
    min_trusted_gradient: float = 1e-2
    # No weight changes by more than this in one iteration, which keeps exp(-cost) in range.
    max_weight_step: float = 4.0
    # L-BFGS measures progress over this many iterations, and by default stores as many updates.
    lbfgs_window_size: int = 10

    # A background of segments

    # The prior variance of each weight is large, so that the weights follow the frequencies.
    segment_prior_variance: float = 10.0

    # A background of n-grams

    # This is its prior variance until one is selected on held-out words.
    initial_background_variance: float = 0.3
    # It is slow to fit, so it is refitted only after the searches with these numbers, and at the end.
    background_refit_searches: tuple[int, ...] = (4, 16, 64)
    # Its fit has converged when a window of L-BFGS iterations gains less than this many nats.
    background_tolerance: float = 0.01
    # That window must also gain less than this many nats per word.
    background_tolerance_per_word: float = 2e-6
    # Above this total word count, which only token frequencies reach, only the tolerance per word applies.
    large_corpus_word_count: int = 300_000
    # Fits that only select the prior variance, or only start another fit, use this tolerance per word.
    coarse_background_tolerance_per_word: float = 1e-3
    # Its weights are rounded to this many decimals, far within their standard errors, to keep files small.
    background_decimals: int = 4
    # The search for its prior variance multiplies or divides the variance by this at each step.
    background_variance_factor: float = 2.0
    # That search stays within this range.
    background_variance_range: tuple[float, float] = (0.005, 20.0)
    # That search splits the corpus into this many folds.
    fold_count: int = 5
    # It tests on as many folds as it takes to hold out this many words.
    min_heldout_word_count: int = 500
    # It tests on at most this many folds.
    max_tested_fold_count: int = 2

    # The residual

    # It has a weight for each n-gram of this order.
    residual_order: int = 3
    # Its prior variance is `residual_variance * (1 - coverage) ** residual_coverage_exponent`, as favored by
    # held-out words in nine corpora. Coverage is the probability of the corpus's words under the constraints.
    residual_variance: float = 0.5
    # This is the exponent in that formula.
    residual_coverage_exponent: int = 10
    # Coverage is capped at this in that formula.
    max_residual_coverage: float = 0.5
    # If words have counts above 1, the prior variance is this divided by `Corpus.token_overdispersion`.
    residual_token_variance: float = 0.25
    # Its fit has converged when a window of L-BFGS iterations gains less than this many nats per word.
    residual_tolerance_per_word: float = 1e-2
    # L-BFGS stores this many updates for it, each twice the size of the table.
    residual_lbfgs_memory: int = 4
    # Its preconditioner uses this power of the prior covariance, which needed the fewest iterations.
    residual_preconditioner_exponent: float = 1 / 3
    # On a change in the gradient, that preconditioner is about this many times as large as its diagonal.
    residual_preconditioner_norm_ratio: float = 2.0
    # Its weights are rounded to this many decimals.
    residual_decimals: int = 2


HYPERPARAMETERS = Hyperparameters()
