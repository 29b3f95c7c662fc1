"""Replicate Wilson & Obdeyn 2009: python grammars/replicate_wilson_obdeyn.py

This prints the paper's argument against O/E (section 3.1) and its Arabic study (section 4.1) as tables,
beside the published figures. Its arguments add a second Arabic dictionary, Shona and Wargamay.
docs/replications.md discusses the results.
"""

import argparse
import csv
from itertools import product
from pathlib import Path

from markdown_table import print_table

import fstphon

# The paper's prior on every weight has this variance (section 3.2.1).
PRIOR_VARIANCE = 10

# The artificial language of section 3.1.
EXAMPLE_CHART = [
    ("", "labial", "coronal", "dorsal"),
    ("P", "+", "0", "0"),
    ("T", "0", "+", "0"),
    ("K", "0", "0", "+"),
]
EXAMPLE_SEGMENT_PROBABILITIES = {"P": 1 / 3, "T": 1 / 2, "K": 1 / 6}
EXAMPLE_IDENTITY_FACTOR = 1 / 2
EXAMPLE_SAMPLE_SIZE = 5_000

ARABIC_DIRECTORY = Path(__file__).parent.parent / "corpora" / "arabic"
ARABIC_CHART_PATH = ARABIC_DIRECTORY / "features.tsv"
GLIDES = "w,j"
# Section 5 suggests a prior that holds some subsidiary features nearer zero.
NARROW_VOICE_PRIOR = [("feature", "mu", "sigma2"), ("voice", 0, 0.1)]
OPTIONS_BY_LANGUAGE = {
    "Shona": {"first_pair": True},
    "Wargamay": {"subsidiary": "sonorant,approximant"},
}

MARGIN_MODES = ("fitted", "fixed")
MAIN_THEORIES = ("weighted-features", "cp-maxent")
THEORY_LABELS = {
    "weighted-features": "Weighted Features",
    "cp-maxent": "CP MaxEnt",
    "fpb-similarity": "FPB Similarity",
    "fpb-logistic": "`fpb-logistic` (footnote 28)",
    "contrast": "`contrast` (footnote 12)",
    "ungated": "`ungated` (footnote 14)",
}

PUBLISHED_EXAMPLE_OE_RATIOS = {"P P": "0.58", "T T": "0.72", "K K": "0.48"}
PUBLISHED_ARABIC_EVIDENCE = {
    "Weighted Features": "-25078.92, -24913.05",
    "CP MaxEnt": "-25083.03, -24916.85",
    "FPB Similarity": "-25130.62, -25019.31",
}
PUBLISHED_ARABIC_LEADS = {"no change": "4.11, 3.80"}
# The paper shows most feature weights only in bar charts, so these cells follow its text.
PUBLISHED_SUMMARIES = {
    "Arabic": {
        "pairs": "4,119",
        "lead over CP MaxEnt": "3.80",
        "lead over FPB Similarity": "106.26",
        "Pearson's r (homorganic pairs)": "0.906 (0.891)",
        "c": "9.88",
        "place weights": "labial about 5, coronal 0",
        "subsidiary weights": "sonorant > stricture > voice",
    },
    "Shona": {
        "pairs": "7,890",
        "lead over CP MaxEnt": "4.78",
        "Pearson's r (homorganic pairs)": "0.828 (0.835)",
        "c": "1.35",
        "place weights": "dorsal > labial, coronal 0",
        "subsidiary weights": "sonorant highest, stricture > voice",
    },
    "Wargamay": {
        "pairs": "1,634",
        "lead over CP MaxEnt": "0.69",
        "Pearson's r (homorganic pairs)": "0.958 (0.933)",
        "c": "1.56",
        "place weights": "coronal 0",
        "subsidiary weights": "stricture > sonorant",
    },
}


def build_example_counts():
    """Return the expected count of each pair in the language of section 3.1, which is its table (d)."""
    products = {}
    for first, second in product(EXAMPLE_SEGMENT_PROBABILITIES, repeat=2):
        value = EXAMPLE_SEGMENT_PROBABILITIES[first] * EXAMPLE_SEGMENT_PROBABILITIES[second]
        if first == second:
            value *= EXAMPLE_IDENTITY_FACTOR
        products[f"{first} {second}"] = value
    total = sum(products.values())
    return {pair: round(EXAMPLE_SAMPLE_SIZE * value / total) for pair, value in products.items()}


def print_oe_example():
    """Print the O/E and the weight of each identical pair, and the evidence for the two theories."""
    counts = build_example_counts()
    corpus = list(counts.items())
    pair_rows = fstphon.pairs(corpus, EXAMPLE_CHART, counts="tokens")
    oe_ratios = {f"{row['first']} {row['second']}": row["oe"] for row in pair_rows}

    def fit_constraints(constraints):
        return fstphon.fit(
            corpus, EXAMPLE_CHART, constraints=constraints, counts="tokens", sigma2=PRIOR_VARIANCE
        )

    identical_pairs = list(PUBLISHED_EXAMPLE_OE_RATIOS)
    true_grammar = fit_constraints(["*[]_iα_i"])
    false_grammar = fit_constraints(["*{P}{P}", "*{T}{T}", "*{K}{K}"])
    pair_columns = {
        "count": {pair: str(counts[pair]) for pair in identical_pairs},
        "O/E, paper": PUBLISHED_EXAMPLE_OE_RATIOS,
        "O/E, here": {pair: f"{oe_ratios[pair]:.2f}" for pair in identical_pairs},
        "weight": {pair: f"{weight:.2f}" for pair, weight in zip(identical_pairs, false_grammar.weights)},
    }
    print_table("pair", pair_columns)

    theory_columns = {"log likelihood": {}, "evidence": {}}
    grammars = {"one constraint for all three": true_grammar, "one constraint for each": false_grammar}
    for label, grammar in grammars.items():
        (row,) = fstphon.show(grammar, evidence=True)["evidence"]
        theory_columns["log likelihood"][label] = f"{row['log_likelihood']:.2f}"
        theory_columns["evidence"][label] = f"{row['laplace']:.2f}"
    print_table("theory of identical pairs", theory_columns)


def build_chart_with_pharyngeal_q():
    header, *rows = csv.reader(ARABIC_CHART_PATH.read_text("utf-8").splitlines(), delimiter="\t")
    (q_row,) = (row for row in rows if row[0] == "q")
    q_row[header.index("pharyngeal")] = "+"
    return [header, *rows]


def get_theory_row(theory_rows, theory, margins):
    (row,) = (row for row in theory_rows if (row["theory"], row["margins"]) == (theory, margins))
    return row


def compute_lead(theory_rows, rival, margins, column="laplace"):
    """Return the evidence for Weighted Features minus that for the theory `rival`."""
    evidence = get_theory_row(theory_rows, "weighted-features", margins)[column]
    return evidence - get_theory_row(theory_rows, rival, margins)[column]


def format_evidence(tables):
    """Return each theory's evidence under both kinds of margins, by the theory's label."""
    cells = {}
    for theory, label in THEORY_LABELS.items():
        rows = [get_theory_row(tables["theories"], theory, margins) for margins in MARGIN_MODES]
        cells[label] = ", ".join(f"{row['laplace']:.2f}" for row in rows)
    return cells


def format_summary(tables):
    """Return the fit and the weights of Weighted Features, with fixed margins unless a label says so."""
    theory_rows = tables["theories"]
    row = get_theory_row(theory_rows, "weighted-features", "fixed")
    weights = {(item["feature"], item["margins"]): item["weight"] for item in tables["features"]}
    weight_sum = sum(weight for (_, margins), weight in weights.items() if margins == "fixed")

    def format_weights(features, margins):
        return ", ".join(f"{weights[feature, margins]:.2f}" for feature in features.split(","))

    return {
        "pairs": f"{tables['pairs']['observed'].sum():,.0f}",
        "lead over CP MaxEnt": f"{compute_lead(theory_rows, 'cp-maxent', 'fixed'):.2f}",
        "lead over FPB Similarity": f"{compute_lead(theory_rows, 'fpb-similarity', 'fixed'):.2f}",
        "Pearson's r (homorganic pairs)": f"{row['pearson']:.3f} ({row['pearson_homorganic']:.3f})",
        "c": f"{weight_sum:.2f}",
        "place weights": format_weights(row["places"], "fixed"),
        "subsidiary weights": format_weights(row["subsidiary"], "fixed"),
        "place weights, margins fitted": format_weights(row["places"], "fitted"),
    }


def compute_variant_leads(roots_path, tables):
    """Return the lead of Weighted Features over CP MaxEnt under each change to the analysis in `tables`."""

    def fit_main_theories(chart, **options):
        rows = []
        for theory in MAIN_THEORIES:
            rows += fstphon.ocp(roots_path, chart, exclude=GLIDES, theory=theory, **options)["theories"]
        return rows

    def format_leads(theory_rows, column="laplace"):
        leads = [compute_lead(theory_rows, "cp-maxent", margins, column) for margins in MARGIN_MODES]
        return ", ".join(f"{lead:.2f}" for lead in leads)

    narrow_prior_rows = fit_main_theories(ARABIC_CHART_PATH, priors=NARROW_VOICE_PRIOR)
    return {
        "no change": format_leads(tables["theories"]),
        "q is also pharyngeal": format_leads(fit_main_theories(build_chart_with_pharyngeal_q())),
        "the prior excludes negative weights": format_leads(tables["theories"], "laplace_half_normal"),
        "the prior on voice has variance 0.1": format_leads(narrow_prior_rows),
    }


def print_arabic_study(roots_paths):
    """Print the Arabic tables, with a column for each dictionary in `roots_paths`, a dict by heading."""
    evidence_columns = {"paper": PUBLISHED_ARABIC_EVIDENCE}
    summary_columns = {"paper": PUBLISHED_SUMMARIES["Arabic"]}
    lead_columns = {"paper": PUBLISHED_ARABIC_LEADS}
    for heading, roots_path in roots_paths.items():
        tables = fstphon.ocp(roots_path, ARABIC_CHART_PATH, exclude=GLIDES)
        evidence_columns[heading] = format_evidence(tables)
        summary_columns[heading] = format_summary(tables)
        lead_columns[heading] = compute_variant_leads(roots_path, tables)
    print_table("evidence: margins fitted, fixed", evidence_columns)
    print_table("Arabic", summary_columns)
    print_table("lead over CP MaxEnt: margins fitted, fixed", lead_columns)


def parse_arguments(argv):
    parser = argparse.ArgumentParser(description="Replicate Wilson & Obdeyn 2009.")
    parser.add_argument("roots", nargs="?", help="a second dictionary of Arabic roots")
    for language in OPTIONS_BY_LANGUAGE:
        parser.add_argument(
            f"--{language.lower()}",
            dest=language,
            nargs=2,
            metavar=("WORDS", "CHART"),
            help=f"a word list and a feature chart for {language}",
        )
    return vars(parser.parse_args(argv))


def main(argv=None):
    arguments = parse_arguments(argv)
    print_oe_example()

    roots_paths = {"shipped roots": ARABIC_DIRECTORY / "roots.txt"}
    if arguments["roots"]:
        roots_paths["second dictionary"] = arguments["roots"]
    print_arabic_study(roots_paths)

    for language, options in OPTIONS_BY_LANGUAGE.items():
        if arguments[language]:
            tables = fstphon.ocp(*arguments[language], across_vowels=True, **options)
            print_table(language, {"paper": PUBLISHED_SUMMARIES[language], "here": format_summary(tables)})


if __name__ == "__main__":
    main()
