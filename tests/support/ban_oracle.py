"""The rule for bans in docs/model.md, restated over an enumeration of all strings.

An n-gram is a tuple of symbols, and a symbol is a pair (segment, role), as in `structure_oracle`. The entry
point is `BanOracle`.
"""

from collections import Counter
from itertools import combinations

import numpy as np

from fstphon.core.hyperparameters import HYPERPARAMETERS
from tests.support import oracle, structure_oracle

BOUNDARY = ("#", "")


def compute_string_counts(model, grammar):
    """Return how many of the corpus's words `grammar`, with its background, expects each string to be."""
    all_strings = structure_oracle.build_corpus(grammar.chart, model.strings)
    background_scores = grammar.score_words(all_strings).background
    if background_scores is None:
        background_scores = np.zeros(len(model.strings))
    # The background acts as one more constraint, with weight -1.
    matrix = np.column_stack([model.build_violation_matrix(grammar.constraints), background_scores])
    return model.compute_expected_counts(matrix, np.append(grammar.weights, -1))


def get_domain(text):
    """Return "within" or "across" for a constraint that is restricted to morphemes, or else ""."""
    return text.split()[-2] if text.endswith("morphemes") else ""


def sum_by_key(ngram_counts, get_key):
    """Return the total of `ngram_counts` for each value of `get_key(ngram)`."""
    totals = Counter()
    for ngram, count in ngram_counts.items():
        totals[get_key(ngram)] += count
    return totals


class BanOracle:
    """The counts of n-grams in a corpus and by chance, and the tests of a constraint that use them.

    Args:
        model: The corpus, as a `StructuredEnumeratedModel`.
        chance_counts: The count of each string that the background alone expects, [string].
        syllables: Whether symbols have roles.
        overdispersion: The number of words that count as one independent word.
    """

    def __init__(self, model, chance_counts, syllables, overdispersion):
        self.model = model
        self.chance_counts = chance_counts
        self.overdispersion = overdispersion
        self.vowels = oracle.get_matching_segments(model.chart, "[+syllabic]")
        self._syllables = syllables
        self._ngram_counts = {}

    def count_ngrams(self, tier, order, domain):
        """Return a `Counter` of n-grams in the corpus, and one of n-grams by chance."""
        if (tier, order, domain) not in self._ngram_counts:
            tier_symbols = structure_oracle.get_matching_symbols(self.model.chart, tier)
            observed, expected = Counter(), Counter()
            for index, string in enumerate(self.model.annotated_strings):
                for ngram in self._generate_ngrams(string, tier_symbols, order, domain):
                    observed[ngram] += self.model.counts[index]
                    expected[ngram] += self.chance_counts[index]
            self._ngram_counts[tier, order, domain] = observed, expected
        return self._ngram_counts[tier, order, domain]

    def _generate_ngrams(self, string, tier_symbols, order, domain):
        items = [item for item in string if item.symbol in tier_symbols]
        symbols = [(item.segment, item.role if self._syllables else "") for item in items]
        symbols = [BOUNDARY, *symbols, BOUNDARY]
        morpheme_indices = [0, *(item.morpheme_index for item in items), string[-1].morpheme_index]
        for start in range(len(symbols) - order + 1):
            is_within_morpheme = morpheme_indices[start] == morpheme_indices[start + order - 1]
            if not domain or is_within_morpheme == (domain == "within"):
                yield tuple(symbols[start : start + order])

    def list_covered_ngrams(self, text, tier):
        """Return the possible n-grams that violate the constraint `text`."""
        ngrams = []
        for bound_text in oracle.expand_variables(text):
            elements, coindices = zip(*oracle.ELEMENT_REGEX.findall(bound_text))
            members = [structure_oracle.get_matching_symbols(self.model.chart, item) for item in elements]
            _, expected = self.count_ngrams(tier, len(elements), get_domain(text))
            for ngram in expected:
                segments = [segment for segment, _ in ngram]
                if all(map(set.__contains__, members, ngram)) and oracle.match_coindices(coindices, segments):
                    ngrams.append(ngram)
        return ngrams

    def classify_constraint(self, text, tier):
        """Return "ban" or "tendency"."""
        is_ban = self.is_nearly_exceptionless(text, tier) and not self.has_attested_case(text, tier)
        return "ban" if is_ban else "tendency"

    def is_nearly_exceptionless(self, text, tier):
        violations = self.model.count_violations(text, tier)
        observed = self.model.counts @ violations
        return (
            observed <= HYPERPARAMETERS.max_ban_exception_rate * self.model.total_count
            and observed <= HYPERPARAMETERS.max_ban_oe_ratio * (self.chance_counts @ violations)
        )

    def has_attested_case(self, text, tier):
        """Return whether narrowing some adjacent positions to one symbol each gives a well-attested case."""
        # The shape of a single position includes the symbol before it, which no case narrows.
        first_index = int(len(oracle.ELEMENT_REGEX.findall(text)) == 1)
        text = "." * first_index + text
        elements = [element for element, _ in oracle.ELEMENT_REGEX.findall(text)]
        observed, expected = self.count_ngrams(tier, len(elements), get_domain(text))
        observed_by_shape = sum_by_key(observed, self._get_shape)
        expected_by_shape = sum_by_key(expected, self._get_shape)

        case_observed, case_expected = Counter(), Counter()
        for ngram in self.list_covered_ngrams(text, tier):
            shape = self._get_shape(ngram)
            shape_ratio = observed_by_shape[shape] / expected_by_shape[shape]
            for start, end in combinations(range(first_index, len(ngram) + 1), 2):
                if set(elements[start:end]) != {"#"}:
                    case = start, ngram[start:end]
                    case_observed[case] += observed[ngram]
                    case_expected[case] += expected[ngram] * shape_ratio**0.5
        return any(self._is_well_attested(case_observed[case], case_expected[case]) for case in case_observed)

    def _get_shape(self, ngram):
        return tuple((role, segment in self.vowels, segment == "#") for segment, role in ngram)

    def _is_well_attested(self, observed, expected):
        independent_count = observed / self.overdispersion
        if observed < self.model.total_count / HYPERPARAMETERS.words_per_attested_case:
            return False
        if independent_count >= HYPERPARAMETERS.always_attested_count:
            return True
        mean = HYPERPARAMETERS.max_ban_oe_ratio * expected
        variance = mean * (self.model.counts @ self.model.counts) / self.model.total_count
        return (
            independent_count >= HYPERPARAMETERS.min_attested_count
            and observed > mean + HYPERPARAMETERS.attested_z_score * variance**0.5
        )

    def list_disagreement_counts(self, text, tier):
        """Return (O, E) for each value of a feature variable, if the two values were independent."""
        if "-α" not in text:
            return []
        bigram_counts, _ = self.count_ngrams(tier, 2, get_domain(text))
        # The variable is +, and then -.
        agreeing_texts = oracle.expand_variables(text.replace("-α", "α"))
        table = np.zeros((2, 2))
        for row, column in np.ndindex(2, 2):
            first_members = self._get_position_symbols(agreeing_texts[row], 0)
            second_members = self._get_position_symbols(agreeing_texts[column], 1)
            for (first, second), count in bigram_counts.items():
                is_geminate = tier == "default" and first[0] == second[0]
                if first in first_members and second in second_members and not is_geminate:
                    table[row, column] += count
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / (table.sum() or 1)
        return [(table[0, 1], expected[0, 1]), (table[1, 0], expected[1, 0])]

    def predict_from_halves(self, text, tier):
        """Return the count of a constraint XYZ if each XY were followed by Z as often as any Y is."""
        trigram_counts, _ = self.count_ngrams(tier, 3, get_domain(text))
        bigram_counts, _ = self.count_ngrams(tier, 2, get_domain(text))
        prefix_counts = sum_by_key(trigram_counts, lambda ngram: ngram[:2])
        middle_counts = sum_by_key(bigram_counts, lambda ngram: ngram[0])

        members = [self._get_position_symbols(text, index) for index in range(3)]
        coindices = [coindex for _, coindex in oracle.ELEMENT_REGEX.findall(text)]
        predicted = 0
        for (x, y), prefix_count in prefix_counts.items():
            if x in members[0] and y in members[1] and middle_counts[y]:
                for z in members[2]:
                    if oracle.match_coindices(coindices, [x[0], y[0], z[0]]):
                        predicted += prefix_count * bigram_counts[y, z] / middle_counts[y]
        return predicted

    def _get_position_symbols(self, text, index):
        element, _ = oracle.ELEMENT_REGEX.findall(text)[index]
        return structure_oracle.get_matching_symbols(self.model.chart, element)

    def predict_from_independence(self, text, tier):
        """Return the count of a constraint XY if the two segments of a pair were independent."""
        bigram_counts, _ = self.count_ngrams(tier, 2, get_domain(text))
        pair_counts = {ngram: count for ngram, count in bigram_counts.items() if BOUNDARY not in ngram}
        marginals = []
        for index in range(2):
            members = self._get_position_symbols(text, index)
            marginals.append(sum(count for ngram, count in pair_counts.items() if ngram[index] in members))
        return marginals[0] * marginals[1] / (sum(pair_counts.values()) or 1)
