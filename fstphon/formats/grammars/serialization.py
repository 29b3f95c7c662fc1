"""Read and write the grammar file, which is one self-contained JSON document.

`serialize_grammar` and `parse_grammar` convert between a grammar and text, by way of the types in `schema`.
`read_grammar`, `read_mapping_grammar` and `read_any_grammar` accept either a path or a loaded grammar.
"""

import hashlib
import json
import zlib
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict

from fstphon.constraints import Constraint
from fstphon.constraints.notation import format_tier, parse_constraint, parse_tier
from fstphon.core.errors import FstphonError, add_error_context, require
from fstphon.core.messages import CommandName, Location, Message, Parameter
from fstphon.formats.grammars import schema
from fstphon.formats.grammars.array_encoding import compress_array, decompress_array
from fstphon.formats.grammars.migrations import MIGRATIONS
from fstphon.formats.sheet import FilePath, read_text
from fstphon.model.background import Background
from fstphon.model.grammar import Grammar, WeightedConstraint
from fstphon.model.mapping_grammar import (
    AnyGrammar,
    MappingGrammar,
    promote_to_mapping_grammar,
    require_word_grammar,
)
from fstphon.model.settings import Settings
from fstphon.model.training import DiscoveredTier, InductionStep, TrainingRecord
from fstphon.model.weight_tables import (
    RESIDUAL_TABLE_NAME,
    BoundaryWeight,
    NgramWeights,
    UnigramWeights,
    WeightTable,
)
from fstphon.phonology import FeatureChart, SyllableRule
from fstphon.phonology.mappings import MappingPair, format_form, parse_form
from fstphon.wfst.symbol_table import SymbolTable

# The number of hexadecimal digits in the digest that validates the cache of log Z.
DIGEST_LENGTH = 16
_CORRUPT_FILE_MESSAGE = "the grammar file is damaged"
# The exceptions that a truncated or edited file can cause.
_CORRUPT_FILE_ERRORS = (
    ValueError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    zlib.error,
    msgspec.MsgspecError,
)

_SavedTable = schema.SavedBoundaryWeight | schema.SavedUnigramWeights | schema.SavedNgramWeights


# Writing


def serialize_grammar(grammar: AnyGrammar) -> str:
    """Return the text of a grammar file."""
    fields = msgspec.to_builtins(_encode_grammar(grammar), enc_hook=np.generic.item)
    lines = [f' "{key}": {_format_json_value(value)}' for key, value in fields.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _format_json_value(value: Any) -> str:
    """Format a list with one item per line, which is both compact and readable, and anything else on one."""
    encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
    if isinstance(value, list) and value:
        return "[\n  " + ",\n  ".join(map(encoder.encode, value)) + "\n ]"
    return encoder.encode(value)


def _encode_grammar(grammar: AnyGrammar) -> schema.GrammarDocument:
    word_grammar = grammar.words if isinstance(grammar, MappingGrammar) else grammar
    chart = word_grammar.chart
    symbols = word_grammar.symbols
    training = word_grammar.training

    # A record names its tier by `text`. The full definitions, with their options, are listed once.
    constraints = [step.constraint for step in word_grammar.history] + grammar.constraints
    tiers_by_text = {constraint.tier.text: constraint.tier for constraint in constraints}
    found_tiers = [
        vars(discovered_tier) | {"tier": format_tier(discovered_tier.tier)}
        for discovered_tier in training.found_tiers
    ]

    document = schema.GrammarDocument(
        format=schema.FORMAT_NAME,
        version=schema.FORMAT_VERSION,
        features=chart.features,
        segments=dict(zip(chart.segments, chart.values)),
        built=chart.is_generated,
        alphabet=chart.alphabet,
        stand_ins=dict(symbols.backoff_segments),
        onsets=symbols.syllable_rule.sequences if symbols.syllable_rule else None,
        heavy_codas=symbols.syllable_rule.heavy_codas if symbols.syllable_rule else True,
        morphemes=symbols.has_morphemes,
        tiers=[format_tier(tier) for tier in tiers_by_text.values()],
        constraints=[schema.SavedWeightedConstraint(**_encode_fields(entry)) for entry in grammar.entries],
        lengths=word_grammar.lengths,
        settings=word_grammar.settings,
        hyperparameters=training.hyperparameters,
        training=schema.SavedTraining(training.command, training.corpus, training.start),
        found_tiers=msgspec.convert(found_tiers, list[schema.SavedFoundTier]),
        stopped=word_grammar.stopped,
        history=[schema.SavedStep(**_encode_fields(step)) for step in word_grammar.history],
        background=word_grammar.background.kind,
        blocks=[_encode_weight_table(table) for table in word_grammar.weight_tables],
        log_z=None,
        alternations=None,
        corpus_profile=word_grammar.corpus_profile,
    )
    if word_grammar.log_z:
        document.log_z = schema.SavedLogZ(_compute_log_z_digest(document), word_grammar.log_z)
    if word_grammar.score_quantiles:
        quantiles = {length: values.tolist() for length, values in word_grammar.score_quantiles.items()}
        document.score_quantiles = schema.SavedScoreQuantiles(_compute_log_z_digest(document), quantiles)
    if isinstance(grammar, MappingGrammar) and grammar.mappings:
        document.alternations = _encode_alternations(grammar)
    return document


def _encode_fields(item: WeightedConstraint | InductionStep) -> dict[str, Any]:
    """Return the fields of `item`, with its constraint replaced by the text of the constraint and tier."""
    return vars(item) | {"constraint": item.constraint.text, "tier": item.constraint.tier.text}


def _encode_weight_table(table: WeightTable) -> _SavedTable:
    if isinstance(table, NgramWeights):
        return schema.SavedNgramWeights(
            table.name,
            table.variance,
            table.order,
            compress_array(table.weights),
            compress_array(table.observed),
        )
    weights = table.weights.tolist()
    observed = table.observed.tolist()
    if isinstance(table, UnigramWeights):
        return schema.SavedUnigramWeights(table.name, table.variance, weights, observed, table.segments)
    return schema.SavedBoundaryWeight(table.name, table.variance, weights, observed)


def _encode_alternations(grammar: MappingGrammar) -> schema.SavedAlternations:
    word_violations = []
    if grammar.is_joint_fit:
        counts = np.zeros(len(grammar.entries))
        counts[grammar.markedness_mask] = [entry.observed or 0.0 for entry in grammar.words.entries]
        word_violations = counts.tolist()

    chart = grammar.chart
    mappings = [
        (format_form(input_form, chart), format_form(output_form, chart), count)
        for input_form, output_form, count in grammar.mappings
    ]
    return schema.SavedAlternations(
        held=grammar.fixed_weight_count, in_words=word_violations, mappings=mappings
    )


def _compute_log_z_digest(document: schema.GrammarDocument) -> str:
    """Hash every field of `document` that log Z depends on."""
    weighted_constraints = [
        (entry.constraint, entry.tier, float(entry.weight)) for entry in document.constraints
    ]
    dependencies: list[object] = [
        document.features,
        document.segments,
        document.stand_ins,
        document.onsets,
        document.morphemes,
        weighted_constraints,
        document.blocks,
    ]
    if not document.heavy_codas:  # The default adds nothing, so that the digests of version 3 stay valid.
        dependencies.append("light codas")
    return hashlib.sha256(msgspec.json.encode(dependencies)).hexdigest()[:DIGEST_LENGTH]


# Reading


def read_grammar(source: FilePath | AnyGrammar) -> Grammar:
    """Return the grammar of words that `source` is or names. A `MappingGrammar` raises an error."""
    name = source if isinstance(source, FilePath) else "the grammar"
    return require_word_grammar(read_any_grammar(source), name)


def read_mapping_grammar(source: FilePath | AnyGrammar) -> MappingGrammar:
    """Return the `MappingGrammar` that `source` is or names. A grammar of words raises an error."""
    grammar = read_any_grammar(source)
    if not isinstance(grammar, MappingGrammar):
        raise FstphonError(
            "this grammar has no faithfulness constraints, so it maps no inputs to outputs",
            hint="make one that does by giving mappings to " + CommandName("fit", Parameter("markedness")),
        )
    return grammar


def read_any_grammar(source: FilePath | AnyGrammar) -> AnyGrammar:
    """Return `source` if it is a grammar, and otherwise read the grammar file at that path."""
    if isinstance(source, AnyGrammar):
        return source
    return parse_grammar(read_text(source), source)


def parse_grammar(text: str, name: object) -> AnyGrammar:
    """Parse the `text` of a grammar file in any released format version. Errors call the file `name`."""
    with add_error_context(Location(name)):
        if not text.lstrip().startswith("{"):
            commands = Message(CommandName("learn"), ", ", CommandName("fit"), " or ", CommandName("import"))
            raise FstphonError("not a grammar file", hint="make one with " + commands)
        try:
            document = json.loads(text)
            version = _read_format_version(document)
            with add_error_context(_CORRUPT_FILE_MESSAGE):
                for source_version in range(version, schema.FORMAT_VERSION):
                    document = MIGRATIONS[source_version](document)
                return _decode_grammar(msgspec.convert(document, schema.GrammarDocument, str_keys=True))
        except FstphonError:
            raise  # it is a ValueError, but already has its final message
        except KeyError as error:
            raise FstphonError(f"{_CORRUPT_FILE_MESSAGE}: {error} is missing") from None
        except _CORRUPT_FILE_ERRORS as error:
            raise FstphonError(f"{_CORRUPT_FILE_MESSAGE}: {error}") from None


def _read_format_version(document: dict[str, Any]) -> int:
    if document.get("format") != schema.FORMAT_NAME:
        raise FstphonError("not a grammar file: it is JSON from some other program")
    version = msgspec.convert(document["version"], int)
    if version > schema.FORMAT_VERSION:
        raise FstphonError(
            f"format version {version} is newer than this fstphon reads", hint="upgrade fstphon"
        )
    if version < 1:
        raise FstphonError(f"there is no format version {version}")
    return version


def _decode_grammar(document: schema.GrammarDocument) -> AnyGrammar:
    symbols = _decode_symbols(document)
    entries, history = _decode_constraints(document, symbols.chart)
    tables = {record.name: _decode_weight_table(record, symbols) for record in document.blocks}
    residual = tables.pop(RESIDUAL_TABLE_NAME, None)
    grammar = Grammar(
        symbols,
        entries,
        lengths=document.lengths,
        training=_decode_training(document, symbols.chart),
        history=history,
        stopped=document.stopped,
        background=Background(document.background, tuple(tables.values())),
        residual=residual,
        corpus_profile=document.corpus_profile,
    )
    if not symbols.supports_constraints(grammar.constraints):
        raise FstphonError("a constraint needs syllables or morphemes, and it has none")
    digest = _compute_log_z_digest(document)
    if document.log_z and document.log_z.of == digest:
        grammar.log_z[:] = document.log_z.values
    if document.score_quantiles and document.score_quantiles.of == digest:
        for length, values in document.score_quantiles.values.items():
            grammar.score_quantiles[length] = np.array(values)

    promoted = promote_to_mapping_grammar(grammar)
    if isinstance(promoted, MappingGrammar) and document.alternations:
        return _decode_alternations(document.alternations, promoted)
    return promoted


def _decode_symbols(document: schema.GrammarDocument) -> SymbolTable:
    segments = tuple(document.segments)
    feature_values = tuple(document.segments.values())
    chart = FeatureChart(segments, document.features, feature_values, document.built, document.alphabet)
    # This raises an error if the chart lacks any of these segments.
    chart.encode_mask([*document.stand_ins, *document.stand_ins.values()])
    syllable_rule = None
    if document.onsets is not None:
        syllable_rule = SyllableRule.from_sequences(document.onsets, chart)
        syllable_rule = replace(syllable_rule, heavy_codas=document.heavy_codas)
    return SymbolTable.from_chart(chart, syllable_rule, document.morphemes, tuple(document.stand_ins.items()))


def _decode_constraints(
    document: schema.GrammarDocument, chart: FeatureChart
) -> tuple[tuple[WeightedConstraint, ...], tuple[InductionStep, ...]]:
    """Return the grammar's entries and its history. A constraint that is in both is parsed once."""
    tiers = [parse_tier(text, chart) for text in document.tiers]
    tiers_by_text = {tier.text: tier for tier in tiers}

    @cache
    def parse_on_tier(constraint_text: str, tier_text: str) -> Constraint:
        tier = tiers_by_text.get(tier_text) or parse_tier(tier_text, chart)
        return parse_constraint(constraint_text, chart, tier)

    def decode_fields(record: schema.SavedConstraint) -> dict[str, Any]:
        fields = asdict(record)
        del fields["tier"]
        fields["constraint"] = parse_on_tier(record.constraint, record.tier)
        return fields

    entries = tuple(WeightedConstraint(**decode_fields(record)) for record in document.constraints)
    history = tuple(InductionStep(**decode_fields(record)) for record in document.history)
    return entries, history


def _decode_training(document: schema.GrammarDocument, chart: FeatureChart) -> TrainingRecord:
    options = dict(document.settings)
    options["tiers"] = tuple(parse_tier(text, chart) for text in options.get("tiers", []))
    if options.get("trigram_limitation") is not None:
        options["trigram_limitation"] = msgspec.convert(options["trigram_limitation"], schema.StringTuple)

    found_tiers = []
    for record in document.found_tiers:
        fields = asdict(record)
        fields["tier"] = parse_tier(record.tier, chart)
        found_tiers.append(DiscoveredTier(**fields))

    settings = Settings(**options)
    return TrainingRecord(
        settings=settings,
        found_tiers=tuple(found_tiers),
        hyperparameters=document.hyperparameters,
        **asdict(document.training),
    )


def _decode_weight_table(record: _SavedTable, symbols: SymbolTable) -> WeightTable:
    if isinstance(record, schema.SavedNgramWeights):
        table = NgramWeights.create_uniform(record.name, symbols, record.order, record.variance)
        weights = decompress_array(record.weights, table.weights.shape)
        observed = decompress_array(record.observed, table.weights.shape)
        # The schema cannot validate numbers that are compressed.
        is_in_range = np.abs(weights).max() < schema.MAX_MAGNITUDE
        require(is_in_range, f"the block {record.name} has a weight that is not finite, or is too large")
        return replace(table, weights=weights, observed=observed)

    column_count = len(record.segments) if isinstance(record, schema.SavedUnigramWeights) else 1
    # Reshaping checks that both arrays have the required shape.
    shape = (2, len(record.weights), column_count)
    weights, observed = np.array([record.weights, record.observed]).reshape(shape)
    require(len(weights), f"the block {record.name} is empty")
    if isinstance(record, schema.SavedUnigramWeights):
        return UnigramWeights(record.name, weights, observed, record.variance, record.segments)
    return BoundaryWeight(record.name, weights, observed, record.variance)


def _decode_alternations(record: schema.SavedAlternations, grammar: MappingGrammar) -> MappingGrammar:
    """Return `grammar` with the training data in `record`."""
    chart = grammar.chart
    mappings = tuple(
        MappingPair(parse_form(input_text, chart), b"".join(parse_form(output_text, chart)), count)
        for input_text, output_text, count in record.mappings
    )
    require(mappings, "its list of mappings is empty")
    require(all(any(mapping.input) for mapping in mappings), "a mapping has an empty input")
    constraint_count = len(grammar.entries)
    if record.held >= constraint_count or len(record.in_words) not in (0, constraint_count):
        raise FstphonError("its mappings do not fit its constraints")

    word_violations = list(compress(record.in_words, grammar.markedness_mask))
    return MappingGrammar(
        entries=grammar.entries,
        words=MappingGrammar.from_grammar(grammar.words, word_violations).words,
        mappings=mappings,
        fixed_weight_count=record.held,
        is_joint_fit=bool(record.in_words),
    )
