"""The `import` command, which reads another program's grammar and keeps its weights.

The function is called `import_` because `import` is a Python keyword.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fstphon.api import grammar as public
from fstphon.api.save import save
from fstphon.api.support.command import Command
from fstphon.core.errors import require
from fstphon.core.messages import Parameter
from fstphon.description.illustration import illustrate_grammar
from fstphon.formats import (
    CorpusReadOptions,
    FilePath,
    TableSource,
    WordList,
    check_output,
    read_chart,
    read_corpus,
    read_sheet,
)
from fstphon.formats.grammars.constraints import (
    has_faithfulness_constraints,
    read_constraint_list,
    require_weights,
)
from fstphon.formats.grammars.onsets import read_onsets
from fstphon.formats.java.reading import read_external_grammar, read_projections
from fstphon.formats.words.orthography import find_spellings
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import promote_to_mapping_grammar
from fstphon.model.settings import Settings
from fstphon.model.training import TrainingRecord
from fstphon.phonology import FeatureChart, SyllableRule
from fstphon.wfst.symbol_table import SymbolTable


@Command(option_groups=(CorpusReadOptions,), requires_output=True)
def import_(
    file: TableSource,
    *,
    features: TableSource | FeatureChart,
    projections: TableSource | None = None,
    corpus: TableSource | None = None,
    output: FilePath | None = None,
    counts: str | None = None,
    onsets: TableSource | None = None,
    heavy_codas: bool = Settings.heavy_codas,
    word_column: str | int | None = CorpusReadOptions.word_column,
    count_column: str | int | None = CorpusReadOptions.count_column,
    skip_unknown: bool = CorpusReadOptions.skip_unknown,
    longest_match: bool = CorpusReadOptions.longest_match,
    alphabet: TableSource | None = CorpusReadOptions.alphabet,
    extra_segments: str | Sequence[str] = CorpusReadOptions.extra_segments,
    min_segment_count: int = CorpusReadOptions.min_segment_count,
) -> public.Grammar | public.MappingGrammar:
    """Read a grammar of the UCLA Phonotactic Learner or of maxent.jar, or a weighted constraint list.

    Args:
        file: the other program's grammar.txt, or a constraint list with weights; the weights are kept
        features: the feature chart that it was learned with
        projections: the projections file that defines its tiers
        corpus: the words that it was learned from; without them the grammar gives harmony, but no
            probabilities

    Returns:
        A `Grammar`, or a `MappingGrammar` if the list has faithfulness constraints. It is also saved to
        `output` if that is given.
    """
    reading = CorpusReadOptions.from_arguments(locals())

    check_output(output, "grammar")
    if corpus is None:
        word_list = None
        chart = read_chart(features)
    else:
        word_list, chart = read_corpus(corpus, features, reading)

    sheet = read_sheet(file, "the grammar", skip_comments=True)
    if has_faithfulness_constraints(sheet):
        require(
            corpus is None, "a list with faithfulness constraints is imported without " + Parameter("corpus")
        )
        grammar = require_weights(read_constraint_list(sheet, chart), sheet.name)
    else:
        tiers = [] if projections is None else read_projections(projections, chart)
        grammar = read_external_grammar(sheet, chart, tiers)

    syllable_rule = None if onsets is None else read_onsets(onsets, chart)
    grammar = replace(
        grammar, symbols=SymbolTable.from_constraints(grammar.constraints, chart, syllable_rule, heavy_codas)
    )
    if word_list is not None:
        grammar = _add_corpus_statistics(grammar, word_list, chart, counts, syllable_rule, heavy_codas)

    result = promote_to_mapping_grammar(grammar)
    if output is not None:
        save(result, output)
    return public.convert_grammar(result)


def _add_corpus_statistics(
    grammar: Grammar,
    word_list: WordList,
    chart: FeatureChart,
    count_mode: str | None,
    syllable_rule: SyllableRule | None,
    heavy_codas: bool,
) -> Grammar:
    """Add word lengths, observed and expected violations, and examples, without changing any weight."""
    from fstphon.learning.corpus_statistics import (
        add_baseline_and_types,
        cache_log_z,
        count_observed_violations,
    )
    from fstphon.learning.fitting.word_model import WordModel
    from fstphon.learning.preprocessing import build_symbol_table
    from fstphon.learning.score_quantiles import cache_score_quantiles

    morphemes = grammar.symbols.has_morphemes
    corpus = word_list.build_training_corpus(chart, count_mode, morphemes)
    settings = Settings(
        background="none",
        syllables=False,
        heavy_codas=heavy_codas,
        counts=corpus.count_mode,
        morphemes=morphemes,
    )
    symbols = build_symbol_table(corpus, settings, grammar.constraints, syllable_rule)
    grammar = replace(grammar, symbols=symbols, training=TrainingRecord("import", settings, corpus.digest))

    model = WordModel(count_observed_violations(grammar, corpus))
    expected_counts = model.compute_counts(grammar.weights).expected
    grammar = model.build_grammar(grammar.weights, expected_counts)
    grammar = add_baseline_and_types(grammar, corpus, model.machine)
    grammar = illustrate_grammar(grammar, corpus, partial(find_spellings, word_list))
    return cache_score_quantiles(cache_log_z(grammar, model.machine), corpus)
