"""The `sweep` command, which plans a grid of learning runs, executes them and tabulates their results.

A *run* learns from one split of one corpus under one combination of settings. It covers every value of
`max_constraints` in the grid, because the smaller grammars are its intermediate results.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from fstphon.api.support.arguments import make_source_names
from fstphon.api.support.command import Command
from fstphon.api.support.search_settings import build_search_settings
from fstphon.core.errors import FstphonError, log, require, require_range
from fstphon.core.messages import Parameter
from fstphon.core.table import Row, Table, Tables
from fstphon.display.progress import print_progress
from fstphon.formats import CorpusReadOptions, FilePath, TableSource, read_corpus
from fstphon.formats.grammars.serialization import read_grammar
from fstphon.formats.sweeps.directory import SweepDirectory
from fstphon.formats.sweeps.grid import CHART_DEPENDENT_OPTIONS, parse_grid
from fstphon.model.settings import Settings
from fstphon.phonology import Corpus, FeatureChart

if TYPE_CHECKING:
    from fstphon.analysis.sweep.runs import CorpusSplit, SweepRun

DEFAULT_FOLD_COUNT = 5

# The values to try for each option.
Grid = dict[str, list[Any]]


class _PlannedRun(NamedTuple):
    label: Row  # the columns that identify the run in the table "runs"
    run: "SweepRun"


class _CorpusOptions(NamedTuple):
    """The options in a grid that change how a corpus is read."""

    min_segment_count: int
    counts: str | None
    morphemes: bool


class _CorpusVariants(NamedTuple):
    """One corpus as each setting trains on it, and as all are tested on it. See `SweepRun`."""

    training_corpora: dict[_CorpusOptions, Corpus]
    evaluation_corpus: Corpus
    shared_segments: frozenset[str]


def _get_exit_status(tables: Tables) -> int:
    return 1 if any(tables["runs"]["error"]) else 0


@Command(
    option_groups=(CorpusReadOptions,),
    requires_output=True,
    repeatable_options=("features", "grid"),
    get_exit_status=_get_exit_status,
)
def sweep(
    *corpora: TableSource,
    output: FilePath,
    features: FilePath | FeatureChart | Sequence[FilePath | FeatureChart] = (),
    grid: str | Sequence[str] | Mapping[str, Any] = (),
    folds: int | None = None,
    bootstrap: int = 0,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
    quiet: bool = False,
) -> Tables:
    """Learn grammars with different settings, and test each on words that were held out of its training.

    Args:
        corpora: one or more lists of real words
        output: a folder for the tables and the grammars; runs that it already holds are not repeated
        features: one chart for all the corpora, or one for each
        grid: an option of learn and its values, such as max-constraints=50,100 or identity=yes,no; give one
            for each option to vary
        folds: divide the words into this many parts, and hold out each in turn; 1 holds nothing out; by
            default 5, or none with `bootstrap`
        bootstrap: learn from this many random resamples of the words, and hold out the words that were not
            drawn
        jobs: how many grammars to learn at once on this computer; by default one for each core
        scheduler: the address of a Dask cluster's scheduler, to run there instead of on this computer

    Returns:
        These tables, which are also saved in `output`. Each has the columns `corpus` and `max_constraints`,
        and one for each other option of `grid`.

        - `runs`: a row for each grammar, with the kind of `split` and its `number`, the number of
          `constraints`, why learning `stopped`, the `grammar` file and any `error`. `train_words` and
          `heldout_words` count the words of each part. Its fit, for which lower is better, is in
          `train_nats_per_word` and `train_nats_per_word_given_length`, or `heldout_nats_per_word` and
          `heldout_nats_per_word_given_length`.
        - `settings`: a row for each combination of values, with its number of `runs`, how many `failed`, the
          mean `heldout_nats_per_word` with its `standard_error`, and whether it is the corpus's `best`.
        - `recurrence`: for each `constraint` on its `constraint_tier`, the number of `runs` that learned it
          or a near-equivalent, their `share` of all, and its `mean_weight`.
    """
    reading = CorpusReadOptions.from_arguments(locals())

    charts = [features] if isinstance(features, FilePath | FeatureChart) else list(features)
    require(corpora, "give at least one corpus")
    require(
        len(charts) in (0, 1, len(corpora)),
        f"give one chart for all the corpora, or one for each; got {len(charts)} charts",
        parameter="features",
    )
    splits = _build_splits(folds, bootstrap, seed)
    require_range("jobs", jobs, 1)
    parsed_grid = parse_grid(grid)
    parsed_grid.setdefault("max_constraints", [Settings.max_constraints])
    max_constraints_values = parsed_grid["max_constraints"]
    if None in max_constraints_values and len(max_constraints_values) > 1:
        raise FstphonError(Parameter("max_constraints") + " must be a number wherever it has several values")

    plans: list[_PlannedRun] = []
    for index, (name, source) in enumerate(zip(make_source_names(corpora, "corpus"), corpora)):
        chart_source = charts[index % len(charts)] if charts else None
        plans += _plan_corpus_runs(name, source, chart_source, parsed_grid, splits, reading)

    directory = SweepDirectory(output)
    pending_plans = [plan for plan in plans if not directory.has_results(plan.run)]
    log.info(f"{len(plans) - len(pending_plans)} of {len(plans)} runs are already done.")
    errors = _execute_runs(pending_plans, directory, jobs, scheduler, quiet)

    option_names = list(parsed_grid)
    tables = _build_tables(plans, errors, directory, option_names)
    directory.write_tables(tables)
    for row in tables["settings"]:
        if row["best"]:
            label = {name: row[name] for name in ["corpus", *option_names]}
            log.info(f"Best by held-out likelihood: {_format_label(label)}")
    if errors:
        log.warning(
            f"{len(errors)} runs failed; see the error column of runs.tsv. The same sweep tries them again."
        )
    return tables


def _build_splits(folds: int | None, bootstrap: int, seed: int) -> list["CorpusSplit"]:
    from fstphon.analysis.sweep.runs import CorpusSplit

    if folds is None:
        folds = 0 if bootstrap else DEFAULT_FOLD_COUNT
    require_range("folds", folds, 0)
    require_range("bootstrap", bootstrap, 0)
    require_range("seed", seed, 0)
    require(
        folds or bootstrap,
        "a sweep needs a run, but " + Parameter("folds") + " and " + Parameter("bootstrap") + " are both 0",
    )
    if folds == 1:
        splits = [CorpusSplit("all")]
    else:
        splits = [CorpusSplit("fold", ordinal, folds, seed) for ordinal in range(1, folds + 1)]
    return splits + [CorpusSplit("bootstrap", ordinal, seed=seed) for ordinal in range(1, bootstrap + 1)]


def _plan_corpus_runs(
    corpus_name: str,
    source: TableSource,
    features: FilePath | FeatureChart | None,
    grid: Grid,
    splits: list["CorpusSplit"],
    reading: CorpusReadOptions,
) -> Iterator[_PlannedRun]:
    """Yield a run for each combination of the grid's values and each split."""
    from fstphon.analysis.sweep.runs import SweepRun

    training_corpora, evaluation_corpus, shared_segments = _read_corpus_variants(
        source, features, grid, reading
    )
    min_word_count = (evaluation_corpus.counts > 0).sum()
    require(
        min_word_count >= splits[0].fold_count,
        f"{corpus_name} has fewer different words than there are folds",
    )

    grammar_sizes = tuple(sorted(grid["max_constraints"]))
    option_names = [name for name in grid if name != "max_constraints"]
    for values in product(*(grid[name] for name in option_names)):
        options = dict(zip(option_names, values))
        corpus_options = _CorpusOptions(
            min_segment_count=options.get("min_segment_count", reading.min_segment_count),
            counts=options.get("counts"),
            morphemes=options.get("morphemes", False),
        )
        corpus = training_corpora[corpus_options]
        settings = _build_run_settings(options, corpus, grammar_sizes[0])
        for split in splits:
            label = {"corpus": corpus_name, **options, "split": split.kind, "number": split.ordinal}
            run = SweepRun(corpus, evaluation_corpus, shared_segments, settings, split, grammar_sizes)
            yield _PlannedRun(label, run)


def _build_run_settings(options: dict[str, Any], corpus: Corpus, max_constraints: int | None) -> Settings:
    """Convert one combination of the grid's values to `Settings`."""
    non_field_names = (*CHART_DEPENDENT_OPTIONS, "min_segment_count")
    fields = {name: value for name, value in options.items() if name not in non_field_names}
    fields["counts"] = corpus.count_mode
    settings = Settings(max_constraints=max_constraints, **fields)
    # In a grid, "&" joins the tiers that one run searches.
    tiers = [text for text in (options.get("tier") or "").split("&") if text.strip()]
    return build_search_settings(
        settings, corpus.chart, tiers, options.get("projections"), options.get("trigram_limitation")
    )


def _read_corpus_variants(
    source: TableSource, features: FilePath | FeatureChart | None, grid: Grid, reading: CorpusReadOptions
) -> _CorpusVariants:
    """Read the corpus under each combination of the grid's `_CorpusOptions`.

    Held-out likelihoods are comparable only on the same test data. So a word that any `min_segment_count`
    drops has a test count of 0, and if the grid varies `counts`, every other word has a test count of 1.
    """
    min_segment_counts = grid.get("min_segment_count", [reading.min_segment_count])
    count_modes = grid.get("counts", [None])
    training_corpora = {}
    test_corpora = []
    for min_segment_count in sorted(min_segment_counts):
        read_options = replace(reading, min_segment_count=min_segment_count)
        word_list, chart = read_corpus(source, features, read_options)
        build_corpus = cache(partial(word_list.build_training_corpus, chart))
        for count_mode, morphemes in product(count_modes, grid.get("morphemes", [False])):
            options = _CorpusOptions(min_segment_count, count_mode, morphemes)
            training_corpora[options] = build_corpus(count_mode, morphemes)
        test_corpora.append(build_corpus("types" if len(count_modes) > 1 else count_modes[0], False))

    # The lowest `min_segment_count` retains every word that a higher one does.
    all_words = test_corpora[0]
    shared_words = set.intersection(*(set(corpus.format_words()) for corpus in test_corpora))
    shared_mask = [word in shared_words for word in all_words.format_words()]
    evaluation_corpus = replace(all_words, counts=all_words.counts * shared_mask)
    shared_segments = frozenset.intersection(*(frozenset(corpus.chart.segments) for corpus in test_corpora))
    return _CorpusVariants(training_corpora, evaluation_corpus, shared_segments)


def _execute_runs(
    plans: list[_PlannedRun], directory: SweepDirectory, jobs: int | None, scheduler: str | None, quiet: bool
) -> dict["SweepRun", str]:
    """Execute the runs in parallel, and save each as it finishes. Return the error of each that failed."""
    from fstphon.analysis.sweep import parallel
    from fstphon.analysis.sweep import runs as sweep_runs

    log.debug("Learning")
    runs = [plan.run for plan in plans]
    if scheduler and runs:
        outcomes = parallel.run_cluster_jobs(sweep_runs.execute_run, runs, scheduler)
    else:
        outcomes = parallel.run_local_jobs(sweep_runs.execute_run, runs, jobs)

    errors = {}
    with closing(outcomes):
        for finished_count, (plan_index, results, error) in enumerate(outcomes, 1):
            plan = plans[plan_index]
            directory.save_results(plan.run, results or ())
            progress_line = f"{finished_count}/{len(runs)}  {_format_label(plan.label)}"
            if error:
                errors[plan.run] = error
                progress_line += f"  failed: {error}"
            if not quiet:
                print_progress(progress_line)
    return errors


def _build_tables(
    plans: list[_PlannedRun],
    errors: dict["SweepRun", str],
    directory: SweepDirectory,
    option_names: list[str],
) -> Tables:
    """Tabulate the saved results of every planned run, including those from an earlier call."""
    from fstphon.analysis.sweep.summaries import build_recurrence_rows, summarize_settings

    rows = []
    for plan in plans:
        rows += [plan.label | row for row in directory.load_result_rows(plan.run, errors.get(plan.run))]
    grammars = {
        row["grammar"]: read_grammar(directory.path / row["grammar"]) for row in rows if "grammar" in row
    }
    require(grammars, f"every run failed; the first error was: {rows[0]['error']}")

    corpora = {plan.label["corpus"]: plan.run.corpus for plan in plans}
    return Tables(
        runs=Table.from_rows(rows, ["corpus", *option_names]),
        settings=Table.from_rows(summarize_settings(rows, option_names)),
        recurrence=Table.from_rows(build_recurrence_rows(rows, option_names, grammars, corpora), ["corpus"]),
    )


def _format_label(label: Row) -> str:
    return ", ".join(f"{name.replace('_', '-')} {value}" for name, value in label.items())
