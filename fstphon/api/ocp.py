"""The `ocp` command, which fits theories of OCP-Place to the consonant pairs or roots of a corpus.

OCP-Place penalizes nearby consonants with the same place of articulation. `analysis.ocp.theories` defines the
theories, and `analysis.ocp.fitting` fits each with its *margins* (segment weights) both fitted and fixed.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fstphon.analysis.ocp import theories as ocp_theories
from fstphon.analysis.ocp.theories import OcpFeatures, Theory
from fstphon.api.save import save
from fstphon.api.support.arguments import parse_comma_list
from fstphon.api.support.command import Command
from fstphon.api.support.plot_target import check_plot_target
from fstphon.constraints import parse_tier
from fstphon.constraints.kinds.ocp_place import OcpTerm
from fstphon.core.errors import FstphonError, add_error_context, log, require, require_choice
from fstphon.core.messages import Parameter
from fstphon.core.table import Table, Tables
from fstphon.formats import CorpusReadOptions, FilePath, TableSource, check_output, read_corpus, read_sheet
from fstphon.formats.pairs import convert_pairs_to_words, read_harmonic_weights
from fstphon.formats.words.headers import IN_MEMORY_SOURCE_NAME
from fstphon.model.settings import Settings
from fstphon.phonology import Corpus, FeatureChart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fstphon.analysis.ocp.fitting import FittedTheory


@Command(option_groups=(CorpusReadOptions,))
def ocp(
    corpus: TableSource,
    features: TableSource | FeatureChart | None = None,
    *,
    places: str | Sequence[str] | None = None,
    subsidiary: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] = "",
    exempt: str | Sequence[str] = "",
    tier: str | None = None,
    first_pair: bool = False,
    across_vowels: bool = False,
    whole_roots: bool = False,
    hg_weights: TableSource | None = None,
    theory: str | None = None,
    sigma2: float = 10.0,
    priors: TableSource | None = None,
    output: FilePath | None = None,
    plot: "FilePath | Axes | None" = None,
    counts: str | None = None,
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
) -> Tables:
    """Compare theories of how consonants with the same place avoid each other (Wilson & Obdeyn 2009).

    Args:
        corpus: roots, whole words, or a table of pair counts
        places: the place features, such as labial,coronal; by default whichever of labial, coronal, dorsal
            and pharyngeal the chart has
        subsidiary: the other features in which agreement may matter; + joins features into one, as in
            sonorant,narrow+intermediate+wide; by default the chart's sonorancy, stricture, voicing and
            prenasalisation
        exclude: segments to leave out, with the pairs or roots that have them, such as w,j or 'w j'
        exempt: a feature, such as prenasal; consonants that differ only in it do not violate OCP-Place
        tier: the segments that count as consonants; by default all that are not +syllabic
        first_pair: use only the first pair of consonants in each word
        across_vowels: use only pairs that have a vowel between them, and no clusters
        whole_roots: fit whole roots instead of pairs, with separate weights for consonants that have one
            other between them
        hg_weights: a file of Harmonic Grammar weights, which the theories cp-harmony and cp-acceptability
            need
        theory: fit only this one: weighted-features, cp-maxent, cp-harmony, cp-acceptability, fpb-similarity,
            fpb-logistic, contrast or ungated
        priors: a table that gives some features' weights their own prior, with the columns feature, mu (the
            mean) and sigma2 (the variance)
        output: with `theory`, a file in which to save that theory as a grammar
        plot: a .png, .pdf or .svg file for heat maps of the pairs and a bar chart of the feature weights; in
            Python, also a matplotlib Axes

    Returns:
        These tables, in which `margins` says whether the segments' weights were fitted or fixed.

        - `theories`: a row for each `theory` and `margins`, with its number of `parameters`,
          `log_likelihood`, `log_posterior`, `aic`, `bic`, and log evidence (`laplace`, or
          `laplace_half_normal` for priors truncated at 0). `pearson`, `kendall` and `spearman` correlate
          predicted with observed counts; `pearson_homorganic`, `kendall_homorganic` and
          `spearman_homorganic` do so only for non-identical pairs that share a place. `places` and
          `subsidiary` list the features used.
        - `features` (if weighted-features was fitted): each `feature`'s `weight`, and `scaled`, its share
          of their sum, `c`.
        - `weights`: each `constraint`'s `weight` and `standard_error`.
        - `pairs`: `first`, `second`, `observed`, `expected` and `oe` as in `fstphon.pairs`, with the
          `predicted` count and `predicted_oe` under the first theory with fitted margins.
          `low` and `high` bound a 95% interval of the predicted count, and `chance` equals `expected`.
    """
    reading = CorpusReadOptions.from_arguments(locals())

    from fstphon.analysis.ocp.fitting import OcpStudy

    settings = Settings(sigma2=sigma2, counts=counts)
    require_choice("theory", theory, ocp_theories.THEORY_NAMES)
    require(
        theory or output is None,
        Parameter("output") + " saves a grammar and needs " + Parameter("theory"),
        hint=Parameter("save") + " saves the tables",
    )
    if whole_roots and (first_pair or across_vowels):
        pair_options = Parameter("first_pair") + " or " + Parameter("across_vowels")
        raise FstphonError(Parameter("whole_roots") + " cannot go with " + pair_options)
    check_output(output, "grammar")
    check_plot_target(plot)

    sheet = read_sheet(corpus, IN_MEMORY_SOURCE_NAME)
    pair_counts = convert_pairs_to_words(sheet)
    word_list, chart = read_corpus(pair_counts or sheet, features, reading)
    ocp_features = OcpFeatures.from_chart(
        chart,
        None if places is None else parse_comma_list(places),
        None if subsidiary is None else parse_comma_list(subsidiary),
        parse_comma_list(exempt),
    )
    theories = _build_theories(chart, ocp_features, hg_weights, theory)
    feature_priors = _read_feature_priors(priors, ocp_features)

    if pair_counts and not counts:
        counts = "tokens"
    words = word_list.build_training_corpus(chart, counts or None)
    settings = replace(settings, counts=words.count_mode)
    sequences = _extract_consonant_sequences(
        words, chart, tier, exclude, whole_roots, first_pair, across_vowels
    )

    feature_columns = {
        "places": ",".join(ocp_features.places),
        "subsidiary": ",".join(map("+".join, ocp_features.subsidiary)),
    }
    unit = "roots" if whole_roots else "pairs"
    log.info(
        f"{sequences.counts.sum():,g} {unit} of {len(sequences.chart)} consonants. "
        f"Places: {feature_columns['places']}. "
        f"Subsidiary features: {feature_columns['subsidiary'] or 'none'}."
    )

    study = OcpStudy(sequences, ocp_features.places, settings)
    fits = {name: study.fit_theory(theories[name], feature_priors) for name in theories}
    tables = _build_fit_tables(theories, fits, feature_columns)

    main_theory_name = next(iter(theories))
    main_fit = fits[main_theory_name]["fitted"]
    tables["pairs"] = main_fit.build_pair_table()
    if output is not None:
        save(main_fit.to_grammar(), output)
    if plot is not None:
        from fstphon.display.plots import plot_ocp

        plot_ocp(tables, main_theory_name, plot)
    return tables


def _build_theories(
    chart: FeatureChart, ocp_features: OcpFeatures, hg_weights: TableSource | None, theory_name: str | None
) -> dict[str, Theory]:
    """Return the theory `theory_name`, or if that is None every theory for which the inputs suffice."""
    harmonic_terms: list[OcpTerm] = []
    faithfulness_weight = None
    if hg_weights is not None:
        weights = read_harmonic_weights(hg_weights)
        source_name = str(hg_weights) if isinstance(hg_weights, FilePath) else "the Harmonic Grammar weights"
        with add_error_context(source_name):
            harmonic_terms, faithfulness_weight = ocp_theories.parse_harmonic_terms(weights, chart)
    theories = ocp_theories.build_theories(ocp_features, harmonic_terms, faithfulness_weight)

    if harmonic_terms:
        missing_input = f"a weight for {ocp_theories.FAITHFULNESS_CONSTRAINT_NAME}"
    else:
        missing_input = "Harmonic Grammar weights (" + Parameter("hg_weights") + ")"
    if theory_name:
        require(theory_name in theories, f"{theory_name} needs " + missing_input)
        return {theory_name: theories[theory_name]}
    omitted_names = [name for name in ocp_theories.THEORY_NAMES if name not in theories]
    if omitted_names:
        log.warning("Left out for lack of " + missing_input + f": {', '.join(omitted_names)}.")
    return theories


def _read_feature_priors(
    source: TableSource | None, ocp_features: OcpFeatures
) -> dict[str, tuple[float, float]]:
    """Return the (mean, variance) of the prior for each feature that `source` lists."""
    if source is None:
        return {}

    from fstphon.formats.tableaux.priors import read_priors

    priors_by_index = read_priors(source, ocp_features.names)
    return {ocp_features.names[index]: prior for index, prior in priors_by_index.items()}


def _extract_consonant_sequences(
    words: Corpus,
    chart: FeatureChart,
    tier: str | None,
    exclude: str | Sequence[str],
    whole_roots: bool,
    first_pair: bool,
    across_vowels: bool,
) -> Corpus:
    """Return the consonant pairs or roots of `words`, without those that contain an excluded segment."""
    from fstphon.analysis.ocp.fitting import extract_consonant_pairs, select_consonant_only_words

    if tier is None:
        consonant_mask = chart.all_segments_mask & ~chart.vowel_mask
    else:
        consonant_mask = parse_tier(tier, chart).get_member_mask(chart)
    if whole_roots:
        sequences = words.project_tier(consonant_mask)
    else:
        sequences = extract_consonant_pairs(words, consonant_mask, first_pair, across_vowels)
    excluded_segments = " ".join(parse_comma_list(exclude)).split()  # Commas and spaces both separate.
    return select_consonant_only_words(sequences, consonant_mask & ~chart.encode_mask(excluded_segments))


def _build_fit_tables(
    theories: dict[str, Theory], fits: dict[str, dict[str, "FittedTheory"]], feature_columns: dict[str, str]
) -> Tables:
    """Build the tables "theories", "features" and "weights" from `fits[theory_name][margin_mode]`."""
    from fstphon.analysis.ocp.fitting import MARGIN_MODES, build_feature_rows

    theory_rows = []
    weight_rows = []
    for margin_mode in MARGIN_MODES:
        for theory_name in theories:
            fit = fits[theory_name][margin_mode]
            key_columns = {"theory": theory_name, "margins": margin_mode}
            theory_rows.append(key_columns | fit.compute_summary() | feature_columns)
            weight_rows += [key_columns | row for row in fit.build_weight_rows()]

    tables = Tables(theories=Table.from_rows(theory_rows))
    if "weighted-features" in theories:
        feature_rows = []
        for margin_mode, fit in fits["weighted-features"].items():
            rows = build_feature_rows(fit, theories["weighted-features"])
            feature_rows += [{"margins": margin_mode} | row for row in rows]
        tables["features"] = Table.from_rows(feature_rows)
    tables["weights"] = Table.from_rows(weight_rows)
    return tables
