"""Measure how well models predict, for docs/performance.md: python -m tests.benchmarks.heldout [STUDY...]

heldout:   every model's nats a word on every corpus
ratings:   every model's Spearman correlation with every set of ratings
stress:    the proportion of words sampled from the English grammar that lack exactly one main stress
strict:    what `--method gain` loses by taking several constraints from one search

Most of it needs other people's data beside the checkout.
"""

import sys

import numpy as np

import fstphon
from fstphon.core.table import Table
from fstphon.experiments.baselines import compute_ngram_scores
from fstphon.formats.words import read_corpus
from fstphon.learning.cross_validation import split_fold
from tests.benchmarks.corpus_files import find_corpus_files
from tests.support.paths import GRAMMARS_DIRECTORY, SHARED_DATA_DIRECTORY

OPTIONS_BY_MODEL = {
    "default": {},
    "list alone": {"residual": False},
    "no syllables": {"syllables": False},
    "gain": {"method": "gain"},
}
STRICT_STUDY_CORPORA = ("shona_verbs", "wargamay", "english_simple", "turkish", "russian")
HELDOUT_STUDY_CORPORA = ("hebrew", "arabic", "aymara", "quechua_roots", *STRICT_STUDY_CORPORA)
RATING_SETS_BY_CORPUS = {
    "english_onsets": ("scholes1966", "daland2011"),
    "english_simple": ("daland2011", "hayes_white2013"),
}


def load_corpus(words_path, chart_path):
    word_list, chart = read_corpus(words_path, chart_path)
    return word_list.build_training_corpus(chart)


def load_split(corpus_name):
    """Return the training and test corpora: the corpus's own split, or else the first of five folds."""
    words_path, chart_path = find_corpus_files(corpus_name)
    corpus = load_corpus(words_path, chart_path)
    heldout_path = words_path.with_name("heldout.txt")
    if heldout_path.exists():
        return corpus, load_corpus(heldout_path, chart_path)
    return split_fold(corpus, 0)


def learn_grammar(corpus, **options):
    return fstphon.learn(corpus.format_words(), corpus.chart, quiet=True, **options)


def compute_nats_per_word(scores, corpus):
    return float(-scores.log_prob @ corpus.counts / corpus.counts.sum())


def run_heldout_study():
    for corpus_name in HELDOUT_STUDY_CORPORA:
        training_corpus, test_corpus = load_split(corpus_name)
        grammars = {
            model: learn_grammar(training_corpus, **options) for model, options in OPTIONS_BY_MODEL.items()
        }
        trigram_scores = compute_ngram_scores(training_corpus, test_corpus, 3)
        row = {
            "corpus": corpus_name,
            "words": len(training_corpus),
            "constraints": len(grammars["default"].entries),
            "trigram": compute_nats_per_word(trigram_scores, test_corpus),
        }
        for model, grammar in grammars.items():
            row[model] = compute_nats_per_word(grammar.score_words(test_corpus), test_corpus)
        yield row


def generate_rating_rows(corpus_name):
    """Train every model on the whole corpus, and yield its correlations with each set of ratings."""
    directory = SHARED_DATA_DIRECTORY / corpus_name
    word_paths = sorted([*directory.glob("train.*"), *directory.glob("heldout.*")])
    lines = [line for path in word_paths for line in path.read_text("utf-8").splitlines()]
    grammars = {
        model: fstphon.learn(lines, directory / "features.tsv", quiet=True, **options)
        for model, options in OPTIONS_BY_MODEL.items()
    }
    all_segments = " ".join(grammars["default"].chart.segments)
    grammars["built chart"] = fstphon.learn(lines, quiet=True, extra_segments=all_segments)

    for rating_set in RATING_SETS_BY_CORPUS[corpus_name]:
        ratings_path = directory / f"{rating_set}.tsv"
        tables = fstphon.evaluate(*grammars.values(), words=ratings_path, rating="rating", baselines=lines)
        # The grammars come first, followed by the unigram, bigram and trigram baselines.
        correlations = tables["models"]["spearman"]
        yield {
            "ratings": f"{corpus_name} {rating_set}",
            "trigram": correlations[-1],
            **dict(zip(grammars, correlations)),
        }


def run_ratings_study():
    rows = [row for corpus_name in RATING_SETS_BY_CORPUS for row in generate_rating_rows(corpus_name)]
    model_names = [name for name in rows[0] if name != "ratings"]
    means = {model: float(np.mean([row[model] for row in rows])) for model in model_names}
    return [*rows, {"ratings": "mean", **means}]


def run_stress_study():
    words = fstphon.sample(GRAMMARS_DIRECTORY / "english_words.json", n=20_000)["word"].tolist()
    lacks_one_main_stress = [word.count("1") != 1 for word in words]
    yield {"words": len(words), "proportion": float(np.mean(lacks_one_main_stress))}


def run_strict_study():
    options = {"method": "gain", "min_gain": 1, "max_constraints": 400}
    for corpus_name in STRICT_STUDY_CORPORA:
        training_corpus, test_corpus = load_split(corpus_name)
        batched_grammar = learn_grammar(training_corpus, strict=False, **options)
        strict_grammar = learn_grammar(training_corpus, strict=True, **options)
        batched_nats = compute_nats_per_word(batched_grammar.score_words(test_corpus), test_corpus)
        strict_nats = compute_nats_per_word(strict_grammar.score_words(test_corpus), test_corpus)
        yield {"corpus": corpus_name, "lost": batched_nats - strict_nats}


STUDIES = {
    "heldout": run_heldout_study,
    "ratings": run_ratings_study,
    "stress": run_stress_study,
    "strict": run_strict_study,
}

if __name__ == "__main__":
    for study_name in sys.argv[1:] or STUDIES:
        table = Table.from_rows(STUDIES[study_name]())
        print(f"{study_name}\n{table}\n", flush=True)
