"""The `learn` command: input, checkpoints and progress around `learning.learner.Learner`."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from fstphon.analysis.grammar_notes import format_tier_note
from fstphon.api import grammar as public
from fstphon.api.support.command import Command, Parameters, Result
from fstphon.api.support.grammar_sources import read_weighted_constraints
from fstphon.api.support.search_settings import build_search_settings
from fstphon.core.errors import FstphonError, add_error_context, log, require_range
from fstphon.core.messages import CommandName, Hint, Parameter
from fstphon.description.illustration import illustrate_grammar
from fstphon.display.progress import print_progress
from fstphon.formats import CorpusReadOptions, FilePath, TableSource, read_corpus
from fstphon.formats.grammars.checkpoint import Checkpointer
from fstphon.formats.grammars.onsets import read_onsets
from fstphon.formats.java.settings import read_java_settings
from fstphon.formats.words.orthography import find_spellings
from fstphon.learning.methods import list_method_names, load_method
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.model.settings import Settings
from fstphon.phonology import FeatureChart

if TYPE_CHECKING:
    from fstphon.learning.learner import Learner

MAX_THREADS = 256


def _apply_settings_file(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate `learn` so that the file in `settings` supplies the options that the caller omitted.

    This must be a wrapper, because inside the function an omitted option is the same as its default.
    """

    @functools.wraps(function)
    def wrapper(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        settings_path = cast(FilePath | None, keywords.get("settings"))
        if settings_path is not None:
            positional_names = ("corpus", "features")[: len(arguments)]
            with add_error_context(parameter="settings"):
                file_options = read_java_settings(settings_path)
            for name, value in file_options.items():
                if name not in positional_names:
                    keywords.setdefault(name, value)
        return function(*arguments, **keywords)

    return wrapper


@_apply_settings_file
@Command(
    option_groups=(Settings, CorpusReadOptions),
    requires_output=True,
    repeatable_options=("tier",),
    choices={"method": list_method_names()},
)
def learn(
    corpus: TableSource | None = None,
    features: TableSource | FeatureChart | None = None,
    *,
    output: FilePath | None = None,
    method: str = Settings.method,
    max_constraints: int | None = Settings.max_constraints,
    min_gain: float | None = Settings.min_gain,
    background: str | None = Settings.background,
    syllables: bool | None = Settings.syllables,
    heavy_codas: bool = Settings.heavy_codas,
    morphemes: bool = Settings.morphemes,
    find_tiers: bool | None = Settings.find_tiers,
    residual: bool | None = Settings.residual,
    max_length: int = Settings.max_length,
    sigma2: float = Settings.sigma2,
    identity: bool = Settings.identity,
    feature_variables: bool | None = Settings.feature_variables,
    max_features: int | None = Settings.max_features,
    complements: bool = Settings.complements,
    max_tiers: int = Settings.max_tiers,
    strict: bool = Settings.strict,
    max_oe: float = Settings.max_oe,
    max_observed: float | None = Settings.max_observed,
    counts: str | None = Settings.counts,
    tier: str | Sequence[str] = (),
    projections: TableSource | None = None,
    trigram_limitation: TableSource | None = None,
    start: AnyGrammar | TableSource | None = None,
    onsets: TableSource | None = None,
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
    settings: FilePath | None = None,
    stability: int = 0,
    resume: bool = False,
    threads: int | None = None,
    quiet: bool = False,
) -> public.Grammar:
    """Learn a grammar of weighted constraints from a list of words.

    Args:
        projections: a projections file of the UCLA Phonotactic Learner or maxent.jar, whose tiers are also
            searched
        trigram_limitation: a file of feature values; in a constraint of three or more positions, one position
            must be one of these values
        start: a constraint list or grammar to begin from
        settings: a settings file of the UCLA Phonotactic Learner (PLsettings.ini) or maxent.jar (params.txt),
            which supplies any options that you do not give
        stability: learn the constraints again from this many random resamples of the words, and record how
            often each is found again
        resume: continue an interrupted run that had the same `output`
        threads: how many cores to use; by default all, up to 8

    Returns:
        The grammar, which is also saved to `output` if that is given.

    Examples:
        >>> grammar = fstphon.learn("corpora/hebrew/roots.txt", "corpora/hebrew/features.tsv", quiet=True)
        >>> constraints = fstphon.show(grammar)
    """
    # `build_search_settings` fills in the two fields that depend on the chart.
    options = Settings.from_arguments(locals(), tiers=(), trigram_limitation=None)
    reading = CorpusReadOptions.from_arguments(locals())

    if corpus is None:
        raise FstphonError("give a corpus, or a settings file that names one", parameter="corpus")
    if resume and output is None:
        raise FstphonError(
            Parameter("resume") + " needs the " + Parameter("output") + " of the interrupted run"
        )
    validate_run_options(threads, stability)

    log.debug("Reading the words")
    checkpointer = Checkpointer(output)
    word_list, chart = read_corpus(corpus, features, reading)
    options = build_search_settings(options, chart, tier, projections, trigram_limitation)
    _warn_ignored_options(options)
    initial_entries = [] if start is None else read_weighted_constraints(start, chart)
    syllable_rule = None if onsets is None else read_onsets(onsets, chart)
    if any(entry.constraint.needs_morphemes for entry in initial_entries):
        options = replace(options, morphemes=True)
    training_corpus = word_list.build_training_corpus(chart, options.counts, options.morphemes)

    # These load numba, so they are imported after the inputs are validated.
    from fstphon.analysis.syllable_agreement import log_missed_boundaries
    from fstphon.compiled.worker_pool import open_worker_pool
    from fstphon.learning.fit_constraints import warn_inviolable_or_duplicate
    from fstphon.learning.learner import Learner
    from fstphon.learning.search.precompile import precompile_kernels

    max_constraints = load_method(options.method).get_max_constraints(options)
    with open_worker_pool(threads) as pool, precompile_kernels():
        learner = Learner(training_corpus, options, pool, initial_entries, syllable_rule)
        log_missed_boundaries(training_corpus, learner.symbols)
        checkpoint = None
        if resume:
            checkpoint = checkpointer.load_checkpoint(learner.training, learner.symbols, max_constraints)
        learner.prepare_search(None if checkpoint is None else checkpoint.training.found_tiers)
        for discovered_tier in learner.training.found_tiers:
            log.info(format_tier_note(discovered_tier.tier, chart, discovered_tier))
        grammars = _start_or_resume(learner, checkpoint, max_constraints)

        with checkpointer:
            grammar = _record_steps(grammars, checkpointer, quiet)
            spelling_lookup = functools.partial(find_spellings, word_list)
            grammar = illustrate_grammar(grammar, learner.encoded_corpus, spelling_lookup)
            checkpointer.record_progress(grammar)
            log.info(f"Stopped with {len(grammar.entries)} constraints: {grammar.stopped}.")
            if initial_entries:
                warn_inviolable_or_duplicate(grammar)
            if stability:
                from fstphon.analysis.sweep.stability import add_bootstrap_stability

                grammar = add_bootstrap_stability(grammar, training_corpus, stability, threads)
                checkpointer.record_progress(grammar)
    return public.convert_grammar(grammar)


def validate_run_options(threads: int | None, stability: int | None) -> None:
    """Check the ranges of the options of `learn` that belong to no `Options` class."""
    require_range("threads", threads, 1, MAX_THREADS)
    require_range("stability", stability, 0)


def _warn_ignored_options(settings: Settings) -> None:
    """Warn about each option that differs from its default, but has no effect with the other settings."""
    method = load_method(settings.method)
    has_effect = {
        "max_oe": "max_oe" in method.specific_settings,
        "max_tiers": method.resolve_settings(settings).find_tiers,
        "strict": "strict" in method.specific_settings,
    }
    for name in has_effect:
        if not has_effect[name] and getattr(settings, name) != getattr(Settings, name):
            hint = Hint("see the help of ", CommandName("learn"), ".")
            log.warning(Parameter(name) + " has no effect with these options" + hint)


def _start_or_resume(
    learner: "Learner", checkpoint: Grammar | None, max_constraints: int
) -> Iterable[Grammar]:
    """Return a lazy sequence of the grammar after each step, which ends with the final grammar."""
    from fstphon.learning.inducer import get_replayable_steps

    if checkpoint is None:
        return learner.learn_grammars(max_constraints)
    # Only a finished grammar has `log_z`.
    if checkpoint.log_z and checkpoint.settings == learner.training.serialize_settings():
        return [checkpoint]
    method = load_method(learner.training.settings.method)
    previous_max_constraints = method.get_max_constraints(checkpoint.training.settings)
    return learner.learn_grammars(max_constraints, get_replayable_steps(checkpoint, previous_max_constraints))


def _record_steps(grammars: Iterable[Grammar], checkpointer: Checkpointer, quiet: bool) -> Grammar:
    """Checkpoint each grammar and print its new steps. Return the last grammar."""
    printed_step_count = 0
    constraint_count = 0
    for grammar in grammars:
        checkpointer.record_progress(grammar)
        if quiet:
            continue
        for step in grammar.history[printed_step_count:]:
            constraint_count += 1 - len(step.removed)
            removals = "".join(f"; drops {label}" for label in step.removed)
            print_progress(f"{constraint_count:4}  {step.constraint.label}  gain {step.gain:.2f}{removals}")
        printed_step_count = len(grammar.history)
        constraint_count = len(grammar.entries)
    return grammar
