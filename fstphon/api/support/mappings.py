"""The implementation of `fit`, `show` and `compare` for grammars of alternations.

A *mapping* is an input form with its observed output. The entry points are `fit_mappings`,
`compute_mapping_evidence` and `compare_alternations`. Import this module lazily, because it loads numba.
"""

from collections.abc import Mapping
from dataclasses import replace

from fstphon.alternations.construction import build_joint_grammar, build_mapping_grammar, combine_entries
from fstphon.alternations.fitting import MappingFitter
from fstphon.alternations.predictions import MappingPredictor
from fstphon.analysis.evidence import Evidence
from fstphon.api.support.arguments import resolve_count_mode
from fstphon.api.support.grammar_sources import clear_types
from fstphon.core.errors import FstphonError, add_error_context, log, require, require_value
from fstphon.core.messages import CommandName, Location, Parameter
from fstphon.core.table import Tables
from fstphon.formats import CorpusReadOptions, FilePath, ReadOptions, TableSource, read_chart, read_corpus
from fstphon.formats.grammars.constraints import read_constraint_list
from fstphon.formats.grammars.onsets import read_onsets
from fstphon.formats.grammars.serialization import read_grammar
from fstphon.formats.mappings import MappingList, merge_duplicate_mappings, read_mappings
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.mapping_grammar import AnyGrammar, MappingGrammar
from fstphon.model.settings import Settings
from fstphon.phonology import FeatureChart


def fit_mappings(
    source: TableSource,
    features: TableSource | FeatureChart | None,
    constraints: AnyGrammar | TableSource,
    markedness: AnyGrammar | FilePath | None,
    words: TableSource | None,
    settings: Settings,
    onsets: TableSource | None,
    reading: CorpusReadOptions,
) -> MappingGrammar:
    """Fit the weights of `constraints` to the mappings in `source`. The options are those of `fit`."""
    markedness_grammar = None
    if markedness is not None:
        markedness_grammar = read_grammar(markedness)
        _require_unchanged_chart(markedness_grammar, features, reading)
        features = markedness_grammar.chart
    background = _resolve_background(settings.background, markedness_grammar, is_joint_fit=words is not None)

    if words is None:
        mapping_list = read_mappings(source, features, reading)
    else:
        word_list, word_chart = read_corpus(words, features, reading)
        # The other options describe the layout of the word list, and do not apply to the mappings.
        mapping_options = ReadOptions(skip_unknown=reading.skip_unknown, longest_match=reading.longest_match)
        mapping_list = read_mappings(source, word_chart, mapping_options)
    chart = mapping_list.chart

    if isinstance(constraints, AnyGrammar):
        list_entries = clear_types(constraints.entries)
    else:
        list_entries = read_constraint_list(constraints, chart).entries
    entries = combine_entries(markedness_grammar, list_entries, chart)
    morphemes = settings.morphemes or any(entry.constraint.needs_morphemes for entry in entries)
    word_count_mode = settings.counts  # Its default depends on the word list, but that of mappings is tokens.
    settings = replace(
        settings, morphemes=morphemes, background=background, counts=settings.counts or "tokens"
    )

    syllable_rule = None
    if onsets is not None:
        syllable_rule = read_onsets(onsets, chart)
    elif markedness_grammar is not None:
        syllable_rule = markedness_grammar.symbols.syllable_rule
        require(
            settings.heavy_codas or not syllable_rule or not syllable_rule.heavy_codas,
            "codas are heavy in the grammar of " + Parameter("markedness"),
            hint="make that grammar with " + Parameter("heavy_codas", False) + " too",
        )

    if words is None:
        grammar = build_mapping_grammar(
            entries, markedness_grammar, mapping_list.mappings, chart, settings, syllable_rule
        )
    else:
        corpus = word_list.build_training_corpus(word_chart, word_count_mode, morphemes)
        grammar = build_joint_grammar(entries, corpus, settings, syllable_rule)
    grammar = _replace_mappings(grammar, mapping_list, settings.counts)
    has_faithfulness = not grammar.markedness_mask.all()
    require(has_faithfulness, "the list needs faithfulness, such as Max, Dep or Ident(voice)")

    grammar = MappingFitter(grammar).fit_grammar()
    MappingPredictor(grammar).log_worst_fits(grammar.mappings)
    return grammar


def _require_unchanged_chart(
    markedness_grammar: Grammar, features: TableSource | FeatureChart | None, reading: CorpusReadOptions
) -> None:
    message = "the grammar of " + Parameter("markedness") + " has its own chart"
    hint = "leave out " + Parameter("features") + " and " + Parameter("min_segment_count")
    require(not reading.min_segment_count, message, hint=hint)
    if features is not None:
        require(read_chart(features) == markedness_grammar.chart, message, hint=hint)


def _resolve_background(
    background: str | None, markedness_grammar: Grammar | None, is_joint_fit: bool
) -> str:
    """Validate the option `background`, and supply its default."""
    if not is_joint_fit:
        require(
            background in (None, "none"),
            "mappings have no " + Parameter("background"),
            hint="it is only for " + Parameter("words"),
        )
        return "none"

    require_value(
        background in (None, "none", "segments"),
        "background",
        background,
        "segments or none with mappings",
        hint="n-grams would do the work of the constraints",
    )
    if background is not None:
        return background
    if markedness_grammar is not None and not markedness_grammar.background:
        return "none"
    return "segments"


def _replace_mappings(
    grammar: MappingGrammar, mapping_list: MappingList, count_mode: str | None
) -> MappingGrammar:
    """Return `grammar` with new training data, in which every attested output must be a candidate."""
    count_mode = count_mode or "tokens"
    source_name = mapping_list.word_list.sheet.name
    mapping_list.word_list.validate_labels()
    mappings = mapping_list.get_mappings_with_counts()
    attested_mappings = []
    attested_locations = []
    for mapping, location in zip(mappings, mapping_list.row_locations):
        if mapping.frequency > 0:
            attested_mappings.append(mapping)
            attested_locations.append(location)
    require(attested_mappings, "no mapping is left to learn from", location=Location(source_name))

    unweighted_grammar = replace(grammar, entries=tuple(map(WeightedConstraint, grammar.constraints)))
    predictor = MappingPredictor(unweighted_grammar)
    message = predictor.describe_impossible_mappings(attested_mappings, attested_locations)
    if message:
        raise FstphonError(message)

    log.info(f"{source_name}: the mappings are counted as {count_mode}.")
    return replace(grammar, mappings=merge_duplicate_mappings(mappings, count_mode))


def compute_mapping_evidence(
    grammar: MappingGrammar, source: TableSource | None, reading: ReadOptions
) -> Evidence:
    """Compute the evidence on the mappings in `source`, or if that is None on the training mappings."""
    if source is None:
        hint = "refit it with " + CommandName("fit")
        require(grammar.mappings, "the grammar was fitted to no mappings", hint=hint)
        return MappingFitter(grammar).compute_evidence()

    mapping_list = read_mappings(source, grammar.chart, reading)
    grammar = _replace_mappings(grammar, mapping_list, resolve_count_mode([grammar]))
    return MappingFitter(grammar).compute_evidence(multistart=True)


def compare_alternations(
    named_grammars: Mapping[str, AnyGrammar],
    source: TableSource | None,
    counts: str | None,
    seed: int,
    reading: ReadOptions,
) -> Tables:
    """Compare grammars on the mappings in `source`, or if that is None on their training mappings.

    At least one of `named_grammars` must be a `MappingGrammar`. It is a user error if any other is not.
    """
    from fstphon.alternations.grammar_comparison import compare_mapping_grammars

    grammars = {
        name: grammar for name, grammar in named_grammars.items() if isinstance(grammar, MappingGrammar)
    }
    first_name = next(iter(grammars))
    chart = grammars[first_name].chart
    for name, grammar in named_grammars.items():
        require(name in grammars, f"{name} has no faithfulness, so it is not a grammar of alternations")
        require(
            grammar.chart == chart, f"{first_name} and {name} need the same chart", hint="fit both with one"
        )

    if source is not None:
        mapping_list = read_mappings(source, chart, reading)
        count_mode = resolve_count_mode(grammars.values(), counts)
        for name, grammar in grammars.items():
            with add_error_context(name):
                grammars[name] = _replace_mappings(grammar, mapping_list, count_mode)
    return compare_mapping_grammars(grammars, seed, multistart=source is not None)
