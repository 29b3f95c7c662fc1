"""Measure learned lists against well-known generalisations: python -m tests.benchmarks.textbook [CORPUS...]

textbook.tsv has the generalisations, which a language model labelled. A *violating pair* is a corpus word and
a copy with one segment changed so that it violates a generalisation.

stated:    the proportion of generalisations for which one constraint of weight 0.7 or more penalises the
           changed word in 70% of the pairs
accepted:  the proportion of held-out corpus words that are `well_formed`
rejected:  the proportion of changed words that are not, over the generalisations that fewer than 1% of corpus
           words violate
stable:    the proportion of the first 30 constraints of half of the corpus whose violations correlate at 0.7
           with those of some constraint of the other half

It needs other people's data beside the checkout.
"""

import csv
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import fstphon
from fstphon.constraints.constraint import BAN, TENDENCY
from tests.support.paths import SHARED_DATA_DIRECTORY

GENERALISATIONS_PATH = Path(__file__).with_name("textbook.tsv")
MIN_WEIGHT = 0.7
MIN_COVERAGE = 0.7
MIN_CORRELATION = 0.7
MAX_EXCEPTION_RATE = 0.01
PAIR_COUNT = 200
PROBE_COUNT = 20_000
# The probability that a probe keeps each segment of the word that it is made from.
KEEP_PROBABILITY = 0.7
STABILITY_CONSTRAINT_COUNT = 30


def format_words(words):
    return [" ".join(word) for word in words]


def learn_grammar(words, chart_path):
    return fstphon.learn(format_words(words), chart_path, quiet=True)


def count_violations(grammar, words):
    """Return the violation counts, with shape [word, constraint]."""
    scores = grammar.score(format_words(words), violations=True)
    names = list(scores.columns)[-len(grammar.entries) :]
    return np.column_stack([scores[name] for name in names]).astype(float)


def compute_acceptance_rate(grammar, words):
    return float(grammar.score(format_words(words))["well_formed"].mean())


class Generalisation:
    """A row of textbook.tsv, which bans a sequence of classes on a tier, with the corpus `words`."""

    def __init__(self, row, words):
        self.name = row["generalisation"]
        self.words = words
        self.segment_counts = Counter(segment for word in words for segment in word)
        self.vowels = set(row["vowels"].split())
        named_classes = {"V": self.vowels, "C": set(self.segment_counts) - self.vowels}
        class_texts = row["banned"].split("|")
        self.pattern = [named_classes.get(text.strip(), set(text.split())) for text in class_texts]
        self.tier = named_classes.get(row["tier"], set(row["tier"].split()))

    def is_violated_by(self, word):
        projection = ["#", *(segment for segment in word if not self.tier or segment in self.tier), "#"]
        starts = range(len(projection) - len(self.pattern) + 1)
        return any(all(s in members for s, members in zip(projection[i:], self.pattern)) for i in starts)

    def is_categorical(self):
        return np.mean([self.is_violated_by(word) for word in self.words]) < MAX_EXCEPTION_RATE

    def make_violating_pairs(self):
        rng = random.Random(0)
        inventory = sorted(self.segment_counts)
        substitutes = [s for s in inventory if any(s in members for members in self.pattern)] or inventory
        frequencies = [self.segment_counts[segment] for segment in substitutes]
        # A change on a tier keeps the CV shape, so that only the tier's constraint can penalise it.
        keep_shape = self.tier and self.pattern != [{"#"}, {"#"}]
        pairs = []
        for _ in range(2000 * PAIR_COUNT):
            word = rng.choice(self.words)
            index = rng.randrange(len(word))
            changed = (*word[:index], *rng.choices(substitutes, frequencies), *word[index + 1 :])
            if keep_shape and (word[index] in self.vowels) != (changed[index] in self.vowels):
                continue
            if self.is_violated_by(changed) and not self.is_violated_by(word):
                pairs.append((word, changed))
                if len(pairs) == PAIR_COUNT:
                    break
        if not pairs:
            raise ValueError(f"no change of one segment violates {self.name!r}")
        return pairs


def compute_coverage(grammar, pairs):
    """Return the largest proportion of `pairs` in which one constraint penalises the changed word."""
    violations = count_violations(grammar, [word for pair in pairs for word in pair])
    is_penalised = (violations[1::2] > violations[::2]) & (grammar.weights >= MIN_WEIGHT)
    return is_penalised.mean(axis=0).max()


def compute_stability(words, chart_path):
    rng = random.Random(0)
    shuffled = rng.sample(words, len(words))
    halves = [shuffled[::2], shuffled[1::2]]
    shared_segments = set.intersection(*({s for word in half for s in word} for half in halves))
    tokens = [s for word in shuffled[:2000] for s in word if s in shared_segments]

    def perturb_segment(segment):
        is_kept = segment in shared_segments and rng.random() < KEEP_PROBABILITY
        return segment if is_kept else rng.choice(tokens)

    probes = [list(map(perturb_segment, rng.choice(words))) for _ in range(PROBE_COUNT)]
    violations = [count_violations(learn_grammar(half, chart_path), probes) for half in halves]
    first, second = ((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9) for x in violations)
    correlations = first[:, :STABILITY_CONSTRAINT_COUNT].T @ second / len(probes)
    return float((correlations.max(axis=1) >= MIN_CORRELATION).mean())


def measure_list(rows, words, chart_path):
    """Return the measures by name, and the names of the generalisations in `rows` that are not stated."""
    shuffled = random.Random(1).sample(words, len(words))
    training_words = shuffled[len(words) // 10 :]
    inventory = {segment for word in training_words for segment in word}
    heldout_words = [word for word in shuffled[: len(words) // 10] if inventory.issuperset(word)]
    grammar = learn_grammar(training_words, chart_path)
    unstated = []
    ill_formed_words = []
    for row in rows:
        generalisation = Generalisation(row, training_words)
        pairs = generalisation.make_violating_pairs()
        if compute_coverage(grammar, pairs) < MIN_COVERAGE:
            unstated.append(generalisation.name)
        if generalisation.is_categorical():
            ill_formed_words += [changed for _, changed in pairs]

    types = grammar.show()["type"].tolist()
    measurement = {
        "constraints": len(types),
        "bans": types.count(BAN),
        "tendencies": types.count(TENDENCY),
        "stated": 1 - len(unstated) / len(rows),
        "accepted": compute_acceptance_rate(grammar, heldout_words),
        "rejected": 1 - compute_acceptance_rate(grammar, ill_formed_words),
        "stable": compute_stability(words, chart_path),
    }
    return measurement, unstated


def read_generalisations(path):
    rows_by_corpus = defaultdict(list)
    with open(path, encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            rows_by_corpus[row["corpus"]].append(row)
    return rows_by_corpus


def main(corpus_names):
    rows_by_corpus = read_generalisations(GENERALISATIONS_PATH)
    measurements = {}
    for name in corpus_names or rows_by_corpus:
        directory = SHARED_DATA_DIRECTORY / name
        lines = (directory / "train.txt").read_text("utf-8").splitlines()
        words = [tuple(line.split("\t")[0].split()) for line in lines if line.strip()]
        measurements[name], unstated = measure_list(rows_by_corpus[name], words, directory / "features.tsv")
        print(f"{name}: not stated: {'; '.join(unstated) or 'none'}", flush=True)

    rows = list(measurements.values())
    measurements["mean"] = {measure: float(np.mean([row[measure] for row in rows])) for measure in rows[0]}
    print(fstphon.Table.from_rows({"corpus": name, **row} for name, row in measurements.items()))


if __name__ == "__main__":
    main(sys.argv[1:])
