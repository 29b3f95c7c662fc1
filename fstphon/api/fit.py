"""The `fit` command, which weights a fixed list of constraints on words or on mappings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fstphon.api import grammar as public
from fstphon.api.save import save
from fstphon.api.support.command import Command
from fstphon.api.support.grammar_sources import read_grammar_or_list, read_weighted_constraints
from fstphon.description.illustration import illustrate_grammar
from fstphon.formats import (
    CorpusReadOptions,
    FilePath,
    TableSource,
    WordList,
    check_output,
    read_corpus,
    read_sheet,
)
from fstphon.formats.grammars.constraints import has_faithfulness_constraints
from fstphon.formats.grammars.onsets import read_onsets
from fstphon.formats.mappings import has_mapping_columns
from fstphon.formats.words.orthography import find_spellings
from fstphon.formats.words.reading import make_sheet_parser
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar
from fstphon.model.settings import Settings
from fstphon.model.training import TrainingRecord
from fstphon.phonology import FeatureChart


@Command(option_groups=(CorpusReadOptions,), requires_output=True)
def fit(
    corpus: TableSource,
    features: TableSource | FeatureChart | None = None,
    *,
    constraints: AnyGrammar | TableSource,
    output: FilePath | None = None,
    background: str | None = None,
    sigma2: float = Settings.sigma2,
    counts: str | None = None,
    syllables: bool = False,
    heavy_codas: bool = Settings.heavy_codas,
    onsets: TableSource | None = None,
    morphemes: bool = False,
    markedness: AnyGrammar | FilePath | None = None,
    words: TableSource | None = None,
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
) -> public.Grammar | public.MappingGrammar:
    """Find the best weights for constraints that you supply. All are kept, even those with weight 0.

    Args:
        corpus: a list of real words, with optional counts; or, for alternations, a table of mappings with the
            columns input, output and optionally count
        constraints: a constraint list, or a grammar whose constraints are to get new weights
        background: which frequencies to model apart from the constraints: segments, bigrams, trigrams or
            none; by default segments, unless the grammar of `markedness` has none
        syllables: divide words into syllables, even if no constraint mentions them
        morphemes: keep the + in words, even if no constraint mentions it
        markedness: for alternations, a grammar learned from words; its constraints are added to the list, and
            keep their weights unless you give `words`
        words: for alternations, a list of real words; the weights are fitted to these and the mappings
            together

    Returns:
        A `Grammar` for words, or a `MappingGrammar` for mappings. It is also saved to `output` if that is
        given.

    Examples:
        >>> grammar = fstphon.fit(["p a t", "t a", "a p t a"], constraints=["*[-syllabic]#", "*#[+syllabic]"])
    """
    reading = CorpusReadOptions.from_arguments(locals())

    settings = Settings(
        sigma2=sigma2,
        counts=counts,
        syllables=syllables,
        heavy_codas=heavy_codas,
        morphemes=morphemes,
        background=background or None,
    )
    check_output(output, "grammar")

    # Each source is inspected and then parsed, so one that can be consumed only once is read in advance.
    if not isinstance(corpus, FilePath):
        parse_sheet = make_sheet_parser(corpus)
        corpus = parse_sheet(())
    constraints = read_grammar_or_list(constraints)
    if isinstance(constraints, AnyGrammar):
        has_faithfulness = isinstance(constraints, MappingGrammar)
    else:
        constraints = read_sheet(constraints, "the constraint list", skip_comments=True)
        has_faithfulness = has_faithfulness_constraints(constraints)

    grammar: AnyGrammar
    needs_mappings = has_faithfulness or markedness is not None or words is not None
    if needs_mappings or (reading.word_column is None and has_mapping_columns(corpus)):
        from fstphon.api.support.mappings import fit_mappings

        grammar = fit_mappings(corpus, features, constraints, markedness, words, settings, onsets, reading)
    else:
        word_list, chart = read_corpus(corpus, features, reading)
        grammar = _fit_words(word_list, chart, constraints, settings, onsets)
    if output is not None:
        save(grammar, output)
    return public.convert_grammar(grammar)


def _fit_words(
    word_list: WordList,
    chart: FeatureChart,
    constraint_source: AnyGrammar | TableSource,
    settings: Settings,
    onsets: TableSource | None,
) -> Grammar:
    entries = read_weighted_constraints(constraint_source, chart)
    constraints = [entry.constraint for entry in entries]
    syllable_rule = None if onsets is None else read_onsets(onsets, chart)
    morphemes = settings.morphemes or any(constraint.needs_morphemes for constraint in constraints)
    settings = replace(settings, background=settings.background or "segments", morphemes=morphemes)
    corpus = word_list.build_training_corpus(chart, settings.counts, morphemes)

    # These load numba, so they are imported after the inputs are validated.
    from fstphon.analysis.syllable_agreement import log_missed_boundaries
    from fstphon.compiled.worker_pool import open_worker_pool
    from fstphon.learning.corpus_statistics import add_baseline_and_types, cache_log_z
    from fstphon.learning.fit_constraints import fit_constraints, warn_redundant_constraints
    from fstphon.learning.preprocessing import build_symbol_table
    from fstphon.learning.score_quantiles import cache_score_quantiles

    symbols = build_symbol_table(corpus, settings, constraints, syllable_rule)
    log_missed_boundaries(corpus, symbols)
    settings = replace(settings, counts=corpus.count_mode, syllables=bool(symbols.syllable_rule))
    training = TrainingRecord("fit", settings, corpus.digest)
    with open_worker_pool() as pool:
        fit_result = fit_constraints(entries, corpus, symbols, training, pool)
    warn_redundant_constraints(fit_result)

    machine = fit_result.model.machine
    grammar = add_baseline_and_types(fit_result.grammar, corpus, machine)
    grammar = illustrate_grammar(grammar, corpus, partial(find_spellings, word_list))
    return cache_score_quantiles(cache_log_z(grammar, machine), corpus)
