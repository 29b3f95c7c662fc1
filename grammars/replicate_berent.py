"""Replicate Berent, Wilson, Marcus & Bemis 2012: python grammars/replicate_berent.py [OUTPUT_DIRECTORY]

This prints the paper's analyses for five models, and then tables that compare them with the published ones.
It writes the test items, the grammars and the model panels of Figures 1 to 6 to the output directory
(default: berent_2012). docs/replications.md discusses the results.

An item is a triple of matched roots: ssm has identical initial consonants, smm has identical final ones, and
psm has none.
"""

import random
import sys
from collections import Counter
from itertools import chain, combinations, permutations
from pathlib import Path

import numpy as np
from anova import run_anova
from markdown_table import print_table
from scipy import stats

import fstphon
from fstphon.display.panels import open_figure

GRAMMARS_DIRECTORY = Path(__file__).parent
HEBREW_DIRECTORY = GRAMMARS_DIRECTORY.parent / "corpora" / "hebrew"
ROOTS_PATH = HEBREW_DIRECTORY / "roots.txt"
CHART_PATH = HEBREW_DIRECTORY / "features.tsv"

# The paper has no feature variables. It gives no grammar size or stopping rule, so the limit of 100 is our
# choice, and `print_size_comparison` tests whether the results depend on it.
BASE_OPTIONS = {"method": "gain", "max_constraints": 100, "min_gain": 0, "feature_variables": False}
OPTIONS_BY_MODEL = {
    "HW": {"method": "hw", "identity": False},
    "O/E": {"method": "oe", "identity": False},
    "Gain": {"identity": False},
    "Gain with identity": {},
    "O/E with identity": {"method": "oe"},
}
GRAMMAR_SIZES = (50, 100, 200)
ROOT_TYPES = ("ssm", "smm", "psm")
NONNATIVE_PHONEMES = ("θ", "tʃ", "dʒ", "w")
PLACE_FEATURES = ("labial", "coronal", "dorsal")
# As in the paper: 24 native triples, and 6 for each of the four non-native phonemes.
NATIVE_TRIPLE_COUNT = 24
TRIPLES_PER_NONNATIVE_PHONEME = 6
SIGNIFICANCE_LEVEL = 0.05

# The analysis whose error term tests a single non-native phoneme, as in the paper where it gives one.
PHONEME_ANALYSIS_BY_MODEL = {
    "Gain": "3 types × 4 phonemes",
    "Gain with identity": "2 types × 4 phonemes",
    "O/E with identity": "2 types × 4 phonemes",
}
# The paper's t for smm above ssm, by model and item set. "yes" and "no" are results that it gives in words.
PUBLISHED_CONTRASTS = {
    "HW": {"native": "1.69", "non-native": "< 1"},
    "O/E": {"native": "3.97 *", "non-native": "< 1"},
    "Gain": {"native": "2.59 *", "non-native": "1.72", "θ": "< 1", "tʃ": "yes", "dʒ": "yes", "w": "-2.84 *"},
    "Gain with identity": {
        "native": "5.69 *",
        "non-native": "5.36 *",
        "θ": "2.97 *",
        "tʃ": "4.45 *",
        "dʒ": "5.39 *",
        "w": "< 1",
    },
    "O/E with identity": {"θ": "yes", "tʃ": "no", "dʒ": "no"},
}
# Section 3.2.5 gives these differences between two root types: the item set, the better and the worse type,
# and the difference in human ratings and in the harmony of Gain. For the last, it prints 5.33 again but calls
# it less than a sixth of that.
PUBLISHED_DIFFERENCES = [
    ("native", "psm", "smm", "0.14", "0.36"),
    ("non-native", "psm", "smm", "0.13", "5.33"),
    ("non-native", "smm", "ssm", "0.26", "< 0.89"),
]
# The number of the paper's table that lists each model's 30 highest weights.
TABLE_NUMBER_BY_MODEL = {"Gain": 2, "Gain with identity": 3}
# This many of the constraints that a model shares with its table are printed with their weights.
PRINTED_CONSTRAINT_COUNT = 5
IDENTITY_CONSTRAINT = "*#[]_iα_i"

# The panels of Figures 1 to 6, each a model and an analysis.
FIGURE_PANELS = [
    [("Gain", "native")],
    [("Gain", "non-native")],
    [("Gain", "3 types × 4 phonemes")],
    [(model, analysis) for analysis in ("native", "non-native") for model in ("Gain", "O/E", "HW")],
    [("Gain with identity", "native"), ("Gain with identity", "non-native")],
    [("Gain with identity", "2 types × 4 phonemes")],
]


def learn_model(model, chart=CHART_PATH, **overrides):
    options = BASE_OPTIONS | OPTIONS_BY_MODEL[model] | overrides
    return fstphon.learn(ROOTS_PATH, chart, quiet=True, **options)


def list_native_segments(chart):
    return [segment for segment in chart.segments if segment not in NONNATIVE_PHONEMES]


def get_place_of_articulation(segment, chart):
    for feature in PLACE_FEATURES:
        if segment in chart.decode_mask(chart.feature_value_masks[f"+{feature}"]):
            return feature
    return "glottal"


def build_native_triple(p, s, m):
    return [f"{s} {s} {m}", f"{s} {m} {m}", f"{p} {s} {m}"]


def build_nonnative_triple(p, s, m):
    """Return roots in which the non-native phoneme `m` is always the repeated one, as in θθk and kθθ."""
    return [f"{m} {m} {s}", f"{s} {m} {m}", f"{p} {s} {m}"]


def build_test_items(chart, attested_roots):
    """Return the triples of unattested roots for "native" and for each non-native phoneme.

    A triple's three consonants differ in place, so that its roots differ in identity and not in OCP-Place.
    """
    native_segments = list_native_segments(chart)
    place_by_segment = {segment: get_place_of_articulation(segment, chart) for segment in chart.segments}
    rng = random.Random(0)

    def has_distinct_places(consonants):
        return len({place_by_segment[consonant] for consonant in consonants}) == len(consonants)

    def sample_triples(triple_count, consonant_sets, build_triple):
        eligible_sets = list(filter(has_distinct_places, consonant_sets))
        rng.shuffle(eligible_sets)
        triples_by_ssm_root = {}
        for consonants in eligible_sets:
            triple = build_triple(*consonants)
            if attested_roots.isdisjoint(triple):
                triples_by_ssm_root.setdefault(triple[0], triple)
        return list(triples_by_ssm_root.values())[:triple_count]

    items = {
        "native": sample_triples(NATIVE_TRIPLE_COUNT, permutations(native_segments, 3), build_native_triple)
    }
    for phoneme in NONNATIVE_PHONEMES:
        consonant_sets = [(p, s, phoneme) for p, s in permutations(native_segments, 2)]
        items[phoneme] = sample_triples(TRIPLES_PER_NONNATIVE_PHONEME, consonant_sets, build_nonnative_triple)
    return items


def write_test_items(items, path):
    lines = ["word\tphonemes\ttype\n"]
    for group, triples in items.items():
        for triple in triples:
            lines += [f"{root}\t{group}\t{root_type}\n" for root, root_type in zip(triple, ROOT_TYPES)]
    path.write_text("".join(lines), "utf-8")


def run_analyses(grammar, items, extended_chart=None):
    """Return the paper's four analyses of the items' harmonies, by name."""
    harmonies = {}
    for group, triples in items.items():
        scores = fstphon.score(grammar, list(chain(*triples)), features=extended_chart)
        harmonies[group] = scores["harmony"].reshape(-1, len(ROOT_TYPES))
    nonnative_harmonies = np.array([harmonies[phoneme] for phoneme in NONNATIVE_PHONEMES])
    return {
        "native": run_anova(harmonies["native"][None]),
        "non-native": run_anova(nonnative_harmonies.reshape(1, -1, len(ROOT_TYPES))),
        "3 types × 4 phonemes": run_anova(nonnative_harmonies),
        "2 types × 4 phonemes": run_anova(nonnative_harmonies[:, :, :2]),
    }


def print_f_test(label, test, result):
    statistic = f"F({test.numerator_df}, {result.df}) = {test.f:.2f}"
    print(f"  {label}: {statistic}, MSE = {result.mse:.2f}, p = {test.p:.2g}")


def print_comparison(label, comparison, result):
    statistic = f"t({result.df}) = {comparison.t:.2f}"
    print(f"    {label}: {comparison.difference:+.2f}, {statistic}, p = {comparison.p:.2g}")


def print_analysis(name, result):
    has_groups = len(result.means) > 1
    if has_groups:
        print_f_test(f"{name}, interaction", result.interaction, result)
        for group, phoneme in enumerate(NONNATIVE_PHONEMES):
            print_comparison(f"ssm - smm for {phoneme}", result.compare_conditions(0, 1, group), result)
    else:
        print_f_test(f"{name}, root type", result.condition, result)
        for first, second in combinations(range(len(ROOT_TYPES)), 2):
            label = f"{ROOT_TYPES[first]} - {ROOT_TYPES[second]}"
            print_comparison(label, result.compare_conditions(first, second), result)


def print_grammar_summary(model, grammar):
    identity_entries = [entry for entry in grammar.entries if "_i" in entry.constraint.text]
    identity_text = ", ".join(f"{entry.constraint.text} {entry.weight:.2f}" for entry in identity_entries)
    print(f"{model}: {len(grammar.entries)} constraints; with variables: {identity_text or 'none'}")


def draw_panel(axes, model, analysis, result):
    """Draw mean harmonies, with error bars that do not overlap when two means differ at p < .05."""
    error_bar_length = stats.t.ppf(0.975, result.df) * result.difference_standard_error / 2
    group_positions = np.arange(len(result.means))
    for type_index, means in enumerate(result.means.T):
        bar_positions = group_positions + 0.27 * (type_index - 1)
        axes.bar(bar_positions, means, 0.25, yerr=error_bar_length, capsize=3, label=ROOT_TYPES[type_index])
    axes.set_xticks(group_positions, NONNATIVE_PHONEMES if len(group_positions) > 1 else [analysis])
    axes.set(title=model, ylabel="harmony")


def draw_figures(results_by_model, output_directory):
    for figure_number, panels in enumerate(FIGURE_PANELS, 1):
        row_count = 2 if len(panels) > 3 else 1
        column_count = len(panels) // row_count
        path = output_directory / f"figure{figure_number}.png"
        with open_figure(path, 1 + 4 * column_count, 3.4 * row_count) as figure:
            axes_grid = figure.subplots(row_count, column_count, squeeze=False)
            for axes, (model, analysis) in zip(axes_grid.flat, panels):
                draw_panel(axes, model, analysis, results_by_model[model][analysis])
            figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)


def select_analysis(results, model, item_set):
    """Return the analysis that tests `item_set`, and the index of that set's group in it."""
    if item_set in NONNATIVE_PHONEMES:
        return results[PHONEME_ANALYSIS_BY_MODEL[model]], NONNATIVE_PHONEMES.index(item_set)
    return results[item_set], 0


def format_contrast(result, group):
    """Return t for smm above ssm, with a star if it is significant."""
    comparison = result.compare_conditions(ROOT_TYPES.index("smm"), ROOT_TYPES.index("ssm"), group)
    star = " *" if comparison.p < SIGNIFICANCE_LEVEL else ""
    return f"{comparison.t:.2f}{star}"


def print_contrast_comparison(results_by_model):
    """Print each of the paper's planned comparisons of ssm with smm roots, beside ours."""
    columns = {"df": {}, "paper": {}, "here": {}}
    for model, published_contrasts in PUBLISHED_CONTRASTS.items():
        for item_set, published_contrast in published_contrasts.items():
            result, group = select_analysis(results_by_model[model], model, item_set)
            label = f"{model}, {item_set}"
            columns["df"][label] = str(result.df)
            columns["paper"][label] = published_contrast
            columns["here"][label] = format_contrast(result, group)
    print_table("t for smm above ssm", columns)


def print_difference_comparison(results):
    """Print the differences between root types of section 3.2.5. `results` are the analyses of Gain."""
    columns = {"people": {}, "Gain, paper": {}, "Gain, here": {}}
    for item_set, better_type, worse_type, human_difference, model_difference in PUBLISHED_DIFFERENCES:
        type_indices = map(ROOT_TYPES.index, (better_type, worse_type))
        comparison = results[item_set].compare_conditions(*type_indices)
        label = f"{item_set}, {better_type} above {worse_type}"
        columns["people"][label] = human_difference
        columns["Gain, paper"][label] = model_difference
        columns["Gain, here"][label] = f"{comparison.difference:.2f}"
    print_table("mean difference", columns)


def print_constraint_comparison(grammars):
    """Print how many constraints of Tables 2 and 3 our grammars have, and some weights from Table 3."""
    count_columns = {}
    shared_rows_by_model = {}
    for model, table_number in TABLE_NUMBER_BY_MODEL.items():
        tables = fstphon.compare(grammars[model], GRAMMARS_DIRECTORY / f"berent_2012_table{table_number}.txt")
        verdict_counts = Counter(tables["only_b"]["found"])
        count_columns[f"Table {table_number}, {model}"] = {
            "has an equivalent": str(len(tables["shared"])),
            "is covered by other constraints": str(verdict_counts["yes"]),
            "is partly covered or missing": str(verdict_counts["partly"] + verdict_counts["no"]),
            "cannot be tested": str(len(tables.get("untested", ()))),
        }
        shared_rows_by_model[model] = sorted(tables["shared"], key=lambda row: -row["weight_b"])
    print_table("published constraint", count_columns)

    weight_columns = {"paper": {}, "here": {}}
    for index, row in enumerate(shared_rows_by_model["Gain with identity"]):
        if index < PRINTED_CONSTRAINT_COUNT or row["constraint_b"] == IDENTITY_CONSTRAINT:
            label = f"`{row['constraint_b']}`"
            weight_columns["paper"][label] = f"{row['weight_b']:.2f}"
            weight_columns["here"][label] = f"{row['weight_a']:.2f}"
    print_table("weight in Table 3", weight_columns)


def print_size_comparison(items):
    """Print the main contrasts for grammars of several sizes."""
    columns = {}
    for size in GRAMMAR_SIZES:
        cells = {}
        for model in ("Gain", "Gain with identity"):
            results = run_analyses(learn_model(model, max_constraints=size), items)
            for item_set in ("native", "non-native", "θ"):
                cells[f"{model}, {item_set}"] = format_contrast(*select_analysis(results, model, item_set))
        columns[f"{size} constraints"] = cells
    print_table("t by grammar size", columns)


def print_unseen_phoneme_comparison(chart, items):
    """Print the contrasts if the non-native phonemes join the chart after learning (section 3.4.1)."""
    native_chart = chart.select_segments(list_native_segments(chart))
    grammars = {
        "Gain with identity": learn_model("Gain with identity", native_chart),
        "the default method": fstphon.learn(ROOTS_PATH, native_chart, quiet=True),
    }
    columns = {}
    for model, grammar in grammars.items():
        result = run_analyses(grammar, items, chart)["2 types × 4 phonemes"]
        columns[model] = {
            phoneme: format_contrast(result, group) for group, phoneme in enumerate(NONNATIVE_PHONEMES)
        }
    print_table("t for a phoneme added later", columns)


def main(output_directory="berent_2012"):
    output_directory = Path(output_directory)
    output_directory.mkdir(parents=True, exist_ok=True)
    grammars = {model: learn_model(model) for model in OPTIONS_BY_MODEL}
    chart = grammars["Gain"].chart
    items = build_test_items(chart, attested_roots=set(ROOTS_PATH.read_text("utf-8").splitlines()))
    write_test_items(items, output_directory / "items.tsv")

    results_by_model = {}
    for model, grammar in grammars.items():
        file_stem = model.lower().replace("/", "").replace(" ", "_")
        fstphon.save(grammar, output_directory / f"{file_stem}.json")
        print_grammar_summary(model, grammar)
        results_by_model[model] = run_analyses(grammar, items)
        for analysis, result in results_by_model[model].items():
            print_analysis(analysis, result)

    draw_figures(results_by_model, output_directory)
    print_contrast_comparison(results_by_model)
    print_difference_comparison(results_by_model["Gain"])
    print_constraint_comparison(grammars)
    print_size_comparison(items)
    print_unseen_phoneme_comparison(chart, items)


if __name__ == "__main__":
    main(*sys.argv[1:])
