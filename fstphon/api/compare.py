"""The `compare` command, for grammars of words and for grammars of alternations."""

from collections.abc import Sequence
from numbers import Integral

from fstphon.api.support.command import Command
from fstphon.api.support.grammar_sources import read_named_grammars
from fstphon.api.support.word_comparison import compare_word_grammars
from fstphon.core.errors import require, require_value
from fstphon.core.messages import Parameter
from fstphon.core.table import Tables
from fstphon.formats import ReadOptions, TableSource
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar
from fstphon.phonology import FeatureChart


@Command(option_groups=(ReadOptions,))
def compare(
    *grammars: AnyGrammar | TableSource,
    corpus: TableSource | None = None,
    features: TableSource | FeatureChart | None = None,
    map: TableSource | None = None,
    lengths: str | int | Sequence[int] | None = None,
    counts: str | None = None,
    seed: int = 0,
    word_column: str | int | None = ReadOptions.word_column,
    count_column: str | int | None = ReadOptions.count_column,
    skip_unknown: bool = ReadOptions.skip_unknown,
    longest_match: bool = ReadOptions.longest_match,
    alphabet: TableSource | None = ReadOptions.alphabet,
) -> Tables:
    """Say which constraints two or more grammars share, and which grammar fits the words better.

    Args:
        grammars: two or more grammar files or constraint lists, of one language or of several
        corpus: words or mappings on which to compare the grammars' fit; not needed if all were fitted to the
            same ones
        features: the feature chart for any constraint lists; by default the first grammar's
        map: a table with a row for each segment or feature that the charts spell differently, such as 'SH ʃ'
        lengths: the word lengths to compare on, such as 3 or 2,4-6; by default those of the training words
        counts: how to count the words of `corpus`: types (1 each), tokens (by frequency) or log (ln of 1 +
            frequency); by default as in training

    Returns:
        These tables. Each pair of grammars is named in `grammar_a` and `grammar_b`, and each constraint has a
        sentence in `description`, `description_a`, `description_b` or `counterpart_description`.

        - `constraints`: each constraint (`number_a`, `tier_a`, `constraint_a`, `weight_a`, `importance_a`, as
          in `show`) beside its equivalents or first counterpart (`number_b`, `tier_b`, `constraint_b`,
          `weight_b`, `importance_b`). It has their `relation`, whether they have the `same_wording`, and
          `degree`, the correlation of their violations. `only_a` is a shortest word that violates a's more
          than b's, and `only_b` is the reverse.
        - `shared`: the constraints that are equivalent, one to one, with an `example` that violates them and
          whether it is `attested`.
        - `only_a`, `only_b`: the other constraints (`number`, `tier`, `constraint`, `weight`, `importance`),
          with whether the other grammar has each (`found`), its `counterpart` and `counterpart_tier` there,
          the share that is `covered`, and an `example`.
        - `summary`: for the grammars `a` and `b`, the number of constraints of each kind and of shared
          `segments`. `distance` is the mean of the two `kl` values, and `distance_error` its standard error.
        - `models`: each `grammar`'s `parameters`, `log_likelihood`, `log_posterior`, `laplace` evidence,
          `aic`, `bic` and `description_length`, refitted without its residual under `sigma2` and
          `background`. `log_likelihood_as_saved` is the whole grammar's on `corpus`, and `searched` counts
          the constraints that were learned, not given.
        - `divergence`: the KL divergence `from` one grammar `to` another in nats a word, given length (`kl`)
          and not (`kl_with_lengths`). If its `method` is "sampled", it has a `standard_error`.

        These tables are present only where they apply.

        - `untested`: the constraints that no word of the compared segments and lengths can violate.
        - `together`: the constraints that are the sum of several in the other grammar.
        - `nested`: a likelihood ratio test, if one grammar has all of the other's constraints.
        - `words`: the words that each grammar most prefers, relative to the other.
        - `unmatched`: the segments and features that only one chart has.
        - `recurring`, `distances`: for three or more grammars, the families of similar constraints, and the
          `distance` between each two grammars.
    """
    reading = ReadOptions.from_arguments(locals())

    require(len(grammars) >= 2, f"give at least two grammars to compare; got {len(grammars)}")
    require_value(isinstance(seed, Integral) and seed >= 0, "seed", seed, "an integer, at least 0")
    named_grammars = read_named_grammars(grammars, features)
    if not any(isinstance(grammar, MappingGrammar) for grammar in named_grammars.values()):
        return compare_word_grammars(named_grammars, corpus, map, lengths, counts, reading, seed).tables

    from fstphon.api.support.mappings import compare_alternations

    require(
        lengths is None and map is None,
        Parameter("lengths") + " and " + Parameter("map") + " are not for grammars of alternations",
    )
    return compare_alternations(named_grammars, corpus, counts, seed, reading)
