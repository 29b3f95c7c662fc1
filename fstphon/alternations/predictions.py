"""The predictions of a fitted `MappingGrammar`.

`MappingPredictor` computes probabilities, violations and most probable outputs, and explains mappings that
the grammar excludes or fits poorly. `build_tableaux` arranges the predictions as tableaux.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from fstphon.alternations.alignments import AlignmentLattice
from fstphon.alternations.candidate_generator import CandidateGenerator
from fstphon.alternations.output_search import OutputSearch
from fstphon.constraints import parse_constraint
from fstphon.core.errors import log, require, require_range
from fstphon.model.mapping_grammar import MappingGrammar
from fstphon.phonology import SYLLABLE_BOUNDARY, InputForm, MappingPair, convert_forms_to_corpus, format_form
from fstphon.wfst.syllabifier import decode_symbols, encode_symbols
from fstphon.wfst.symbol_table import SymbolTable

# The maximum number of mappings that one message lists.
MAX_REPORTED_MAPPINGS = 5
# A fit gets a warning if some predicted probability differs from the observed proportion by more than this.
FIT_WARNING_THRESHOLD = 0.05


class MappingPredictor:
    """The distribution P(output | input) that a grammar defines.

    The grammar's background model is not used, because it affects only the probability of the input.
    """

    def __init__(self, grammar: MappingGrammar) -> None:
        self.chart = grammar.chart
        self.weights = grammar.weights
        self.generator = CandidateGenerator(grammar.constraints, grammar.symbols)

    def compute_log_probabilities(self, mappings: Sequence[MappingPair]) -> np.ndarray:
        """Return log P(output | input) for each mapping, which is -inf if no candidate has that output."""
        inputs = [mapping.input for mapping in mappings]
        distinct_inputs = list(dict.fromkeys(inputs))
        log_z_by_input = dict(zip(distinct_inputs, self._compute_log_z(distinct_inputs)))
        input_log_z = np.array([log_z_by_input[form] for form in inputs])
        mapping_log_z = self._compute_log_z(inputs, [mapping.output for mapping in mappings])
        # Rounding error could otherwise give a probability above 1.
        return np.minimum(mapping_log_z - input_log_z, 0.0)

    def count_violations(self, mappings: Sequence[MappingPair]) -> np.ndarray:
        """Return the violations [mapping, constraint] of each mapping's best alignment, or NaN if none."""
        inputs = [mapping.input for mapping in mappings]
        outputs = [mapping.output for mapping in mappings]
        lattices = self.generator.build_lattices(inputs, outputs)
        return np.vstack([lattice.count_best_path_violations(self.weights) for _, lattice in lattices])

    def find_best_outputs(
        self, inputs: Sequence[InputForm], output_count: int
    ) -> list[list[tuple[bytes, float]]]:
        """Find the `output_count` most probable outputs of each input.

        Returns:
            For each input, pairs of an output and its probability, most probable first. If the search reaches
            its limit, it logs a warning and returns only the outputs whose rank it has proved.
        """
        require_range("n", output_count, 1)
        results = []
        for batch, lattice in self.generator.build_lattices(inputs):
            search = OutputSearch(lattice, self.weights)
            for input_index, form in enumerate(inputs[batch]):
                outputs, is_truncated = search.find_best_outputs(input_index, output_count)
                if is_truncated:
                    log.warning(
                        f"/{format_form(form, self.chart)}/ has too many outputs of about the same "
                        f"probability: only {len(outputs)} of the {output_count} likeliest could be found."
                    )
                results.append(outputs)
        return results

    def describe_impossible_mappings(
        self, mappings: Sequence[MappingPair], source_locations: Sequence[str]
    ) -> str:
        """Return a message about the mappings that have no alignment, or "" if there are none.

        Args:
            mappings: The mappings to check.
            source_locations: The file and line from which each mapping was read.
        """
        inputs = [mapping.input for mapping in mappings]
        outputs = [mapping.output for mapping in mappings]
        impossible_indices = np.flatnonzero(self._compute_log_z(inputs, outputs) == -np.inf)

        lines = []
        for index in impossible_indices[:MAX_REPORTED_MAPPINGS]:
            mapping = mappings[index]
            if missing_constraints := self.find_missing_constraints(mapping):
                hint = f"{' and '.join(missing_constraints)} would allow it"
            else:
                hint = "it needs two insertions in one gap, or a change that no feature shows"
            lines.append(
                f"{source_locations[index]}: no candidate gives {self._format_mapping(mapping)}; {hint}"
            )
        if len(impossible_indices) > MAX_REPORTED_MAPPINGS:
            lines.append(f"and so for {len(impossible_indices) - MAX_REPORTED_MAPPINGS:,} more mappings")
        return "\n".join(lines)

    def find_missing_constraints(self, mapping: MappingPair) -> list[str]:
        """Return a minimal set of additional faithfulness constraints that gives `mapping` an alignment.

        The result is empty if the mapping already has an alignment, or if no such constraints exist.
        """
        chart = self.chart
        existing_constraints = self.generator.edit_transducer.constraints

        def build_lattice(added_texts: list[str]) -> AlignmentLattice:
            constraints = [*(parse_constraint(text, chart) for text in added_texts), *existing_constraints]
            generator = CandidateGenerator(constraints, SymbolTable.from_chart(chart))
            _, lattice = next(generator.build_lattices([mapping.input], [mapping.output]))
            return lattice

        # Permit every edit, and find the alignment with the fewest violations of the added constraints.
        all_texts = [f"Ident({feature})" for feature in chart.features]
        all_texts += [f"Max({{{segment}}})" for segment in chart.segments]
        all_texts += [f"Dep({{{segment}}})" for segment in chart.segments]
        weights = np.append(np.ones(len(all_texts)), np.zeros(len(existing_constraints)))
        violations = build_lattice(all_texts).count_best_path_violations(weights)[0]
        violated_texts = list(compress(all_texts, violations > 0))

        # Drop each of those constraints if some alignment remains without it.
        required_texts = violated_texts
        for text in violated_texts:
            remaining_texts = [other for other in required_texts if other != text]
            if build_lattice(remaining_texts).final_states[0] >= 0:
                required_texts = remaining_texts
        return required_texts

    def log_worst_fits(self, mappings: Sequence[MappingPair]) -> None:
        """Log the mappings that lose the most log likelihood, relative to their observed proportions."""
        index_by_input: dict[InputForm, int] = {}
        input_indices = [
            index_by_input.setdefault(mapping.input, len(index_by_input)) for mapping in mappings
        ]
        frequencies = np.array([mapping.frequency for mapping in mappings])
        observed = frequencies / np.bincount(input_indices, frequencies)[input_indices]
        log_predicted = self.compute_log_probabilities(mappings)
        predicted = np.exp(log_predicted)
        losses = frequencies * (np.log(observed) - log_predicted)

        lines = ["The mappings that it fits worst:"]
        for index in np.argsort(-losses, kind="stable")[:MAX_REPORTED_MAPPINGS]:
            text = self._format_mapping(mappings[index])
            lines.append(f"  {text}: observed {observed[index]:.2f}, predicted {predicted[index]:.2f}")
        is_poor_fit = np.abs(observed - predicted).max() > FIT_WARNING_THRESHOLD
        log.log(logging.WARNING if is_poor_fit else logging.INFO, "\n".join(lines))

    def _compute_log_z(
        self, inputs: Sequence[InputForm], outputs: Sequence[bytes] | None = None
    ) -> np.ndarray:
        """Return log Σ exp(-cost) over each input's alignments, optionally with a required output."""
        lattices = self.generator.build_lattices(inputs, outputs)
        return np.concatenate([lattice.run_forward_pass(self.weights).log_z for _, lattice in lattices])

    def _format_mapping(self, mapping: MappingPair) -> str:
        return f"/{format_form(mapping.input, self.chart)}/ → [{format_form(mapping.output, self.chart)}]"


class Tableau(NamedTuple):
    """The candidates for one input, in descending order of probability.

    Attributes:
        input: The input, as text.
        outputs: [candidate] The outputs, as text.
        violations: [candidate, constraint] The violations of each candidate's best alignment.
        probabilities: [candidate] The probabilities, summed over all alignments.
        counts: [candidate] The observed frequencies, or None if no attested outputs were supplied.
    """

    input: str
    outputs: list[str]
    violations: np.ndarray
    probabilities: np.ndarray
    counts: list[float] | None


def build_tableaux(
    grammar: MappingGrammar,
    inputs: list[InputForm],
    output_count: int,
    attested: list[MappingPair],
    source_locations: list[str],
) -> list[Tableau]:
    """Build a tableau for each input that has a candidate to show.

    Args:
        grammar: The fitted grammar.
        inputs: The distinct inputs.
        output_count: The number of most probable outputs in each tableau.
        attested: Observed mappings of `inputs`. Their outputs are included too, unless they are impossible.
        source_locations: The file and line from which each of `attested` was read.
    """
    predictor = MappingPredictor(grammar)
    candidates = _list_candidates(predictor, inputs, output_count, attested)
    if attested:
        message = predictor.describe_impossible_mappings(attested, source_locations)
        if message:
            log.warning(message)
    require(candidates, "no output could be proved likeliest", hint="give some in a column called output")
    log_probabilities = predictor.compute_log_probabilities(candidates)
    violations = predictor.count_violations(candidates)

    # Impossible candidates sort last, and are omitted.
    possible_count = np.isfinite(log_probabilities).sum()
    ranked_indices = np.argsort(-log_probabilities, kind="stable")[:possible_count].tolist()
    output_texts = _format_outputs([candidates[index].output for index in ranked_indices], grammar)
    indices_by_input = defaultdict(list)
    for index in ranked_indices:
        indices_by_input[candidates[index].input].append(index)

    tableaux = []
    for form in dict.fromkeys(inputs):
        indices = indices_by_input[form]
        if not indices:
            continue
        tableau = Tableau(
            input=format_form(form, grammar.chart),
            outputs=[output_texts[candidates[index].output] for index in indices],
            violations=violations[indices],
            probabilities=np.exp(log_probabilities[indices]),
            counts=[candidates[index].frequency for index in indices] if attested else None,
        )
        tableaux.append(tableau)
    return tableaux


def _list_candidates(
    predictor: MappingPredictor, inputs: list[InputForm], output_count: int, attested: list[MappingPair]
) -> list[MappingPair]:
    """Return each input's most probable and attested outputs, with their total attested frequencies."""
    frequencies: dict[InputForm, dict[bytes, float]] = {}
    for form, best_outputs in zip(inputs, predictor.find_best_outputs(inputs, output_count)):
        frequencies[form] = defaultdict(float, {output: 0.0 for output, _ in best_outputs})
    for mapping in attested:
        frequencies[mapping.input][mapping.output] += mapping.frequency

    candidates = []
    for form in inputs:
        candidates += [MappingPair(form, output, total) for output, total in frequencies[form].items()]
    return candidates


def _format_outputs(outputs: list[bytes], grammar: MappingGrammar) -> dict[bytes, str]:
    """Return the text of each output, with syllable boundaries if a constraint refers to syllables."""
    non_empty_outputs = [output for output in outputs if output]
    words = convert_forms_to_corpus(([output] for output in non_empty_outputs), grammar.chart)
    if any(constraint.needs_syllables(grammar.chart) for constraint in grammar.constraints):
        # Encoding syllabifies the words, and decoding converts their syllable roles to boundaries.
        words = decode_symbols(encode_symbols(words, grammar.symbols), grammar.symbols)
    return {b"": "∅"} | dict(zip(non_empty_outputs, words.format_words(SYLLABLE_BOUNDARY)))
