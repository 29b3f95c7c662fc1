"""Record the results of many commands, to show that a change to the code changes no result.

Record each version in its own directory, and compare the directories:

    python -m tests.benchmarks.snapshot before --command OTHER_ENVIRONMENT/bin/fstphon
    python -m tests.benchmarks.snapshot after
    diff -r before after

Each case runs in its own subdirectory, which keeps the standard output of every command and the files that
it wrote. Cases that need other people's data are left out when it is not beside the checkout.
"""

import argparse
import fnmatch
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl

from tests.benchmarks.corpus_files import get_corpus_arguments, list_corpus_names
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY, SHARED_DATA_DIRECTORY

# The paths that `COMMAND_CASES` refers to in braces.
PATHS = {
    "grammars": GRAMMARS_DIRECTORY,
    "arabic": CORPORA_DIRECTORY / "arabic",
    "english": CORPORA_DIRECTORY / "english_words",
    "harmony": CORPORA_DIRECTORY / "made_up_harmony",
    "hebrew": CORPORA_DIRECTORY / "hebrew",
    "plurals": CORPORA_DIRECTORY / "english_plurals",
}
HEBREW = "{hebrew}/roots.txt --features {hebrew}/features.tsv"
COMMAND_CASES = {
    "show": [
        "show {grammars}/made_up_harmony.json --evidence -o evidence.tsv",
        "show {grammars}/hebrew.json --ablate",
        "show {grammars}/english_words.json -o english.tex",
    ],
    "score": [
        "score {grammars}/made_up_harmony.json {harmony}/nonce.tsv --violations "
        "--lexicon {harmony}/words.txt",
    ],
    "evaluate": [
        "evaluate {grammars}/made_up_harmony.json --rating rating --words {harmony}/nonce.tsv --group kind "
        "--baselines {harmony}/words.txt -o items.xlsx",
        "evaluate {grammars}/made_up_harmony.json --rating rating --words {harmony}/made_up_trials.tsv "
        "--participant participant --lexicon {harmony}/words.txt --covariate length,neighbours "
        "-o trials.xlsx",
    ],
    "compare": [
        "learn " + HEBREW + " --method gain --max-constraints 20 -o gain.json",
        "fit " + HEBREW + " --constraints {grammars}/berent_2012_table3.txt -o theory.json",
        "compare {grammars}/hebrew.json gain.json -o pair.xlsx",
        "compare {grammars}/hebrew.json theory.json {grammars}/arabic.json -o several.xlsx",
    ],
    "sample": [
        "sample {grammars}/made_up_harmony.json -n 200",
        "sample {grammars}/made_up_harmony.json -n 20 --template CVCV --lexicon {harmony}/words.txt "
        "--pairs '*[αback][-αback] on [+syllabic]' --match neighbours",
    ],
    "pairs": ["pairs " + HEBREW + " --grammar {grammars}/hebrew.json"],
    "ocp": ["ocp {arabic}/roots.txt --features {arabic}/features.tsv --save theories.xlsx"],
    "sweep": ["sweep " + HEBREW + " -o sweep --folds 2 --grid max-constraints=5,10 --table settings"],
    "export": [
        "export {grammars}/hebrew.json --format list -o list.txt",
        "export {grammars}/hebrew.json --format latex",
        "export {grammars}/hebrew.json -o grammar.fst",
        "import list.txt --features {hebrew}/features.tsv --corpus {hebrew}/roots.txt -o imported.json",
    ],
    "alternations": [
        "fit {plurals}/train.tsv --features {english}/features.tsv --constraints {plurals}/constraints.txt "
        "-o plurals.json",
        "predict plurals.json {plurals}/test.tsv",
        "score plurals.json {plurals}/test.tsv",
    ],
}


def build_learning_case(corpus_name, *options):
    """Return the commands that learn a grammar, list it and score its training words."""
    corpus_arguments = get_corpus_arguments(corpus_name)
    return [
        ["learn", *corpus_arguments, *options, "-o", "grammar.json"],
        ["show", "grammar.json"],
        ["score", "grammar.json", corpus_arguments[0]],
    ]


def generate_learning_cases():
    gain_options = ["--method", "gain", "--max-constraints", 40]
    for corpus_name in list_corpus_names():
        yield f"default-{corpus_name}", build_learning_case(corpus_name)
        yield f"gain-{corpus_name}", build_learning_case(corpus_name, *gain_options)
    options_by_name = {
        "oe": ["--method", "oe", "--max-constraints", 30],
        "hw": ["--method", "hw", "--max-constraints", 30],
        "long_list": ["--method", "gain", "--max-constraints", 300, "--min-gain", 0.5],
        "complements": ["--complements", "--max-constraints", 15],
        "four_positions": ["--max-length", 4, "--max-constraints", 10],
        "trigrams": ["--background", "trigrams", "--max-constraints", 10],
        "exceptionless": ["--max-observed", 0, "--tier", "[+sonorant]"],
        "stability": ["--stability", 3, "--max-constraints", 10],
    }
    for name, options in options_by_name.items():
        yield f"option-{name}", build_learning_case("hebrew", *options)


def generate_command_cases():
    for name, command_lines in COMMAND_CASES.items():
        commands = []
        for line in command_lines:
            commands.append([argument.format(**PATHS) for argument in shlex.split(line)])
        yield name, commands


def generate_shared_data_cases():
    if not SHARED_DATA_DIRECTORY.exists():
        return
    yield "option-morphemes", build_learning_case("aymara_words", "--morphemes", "--max-constraints", 15)
    yield "tableaux", [["tableaux", SHARED_DATA_DIRECTORY / "tableaux" / "otsoft.txt", "-o", "tableaux.xlsx"]]
    dictionary_paths = sorted((SHARED_DATA_DIRECTORY / "wikipron").glob("*.tsv"))
    yield "charts", [["chart", path] for path in dictionary_paths]
    for path in dictionary_paths:
        learn_command = ["learn", path, "--skip-unknown", "-o", "grammar.json"]
        score_command = ["score", "grammar.json", path, "--skip-unknown"]
        yield f"wikipron-{path.stem}", [learn_command, score_command]


def convert_workbook(path):
    """Replace a workbook, whose bytes include the time of writing, by a text file of its cells."""
    workbook = openpyxl.load_workbook(path)
    lines = [f"{sheet.title}\t{row!r}\n" for sheet in workbook for row in sheet.values]
    path.with_suffix(".txt").write_text("".join(lines), "utf-8")
    path.unlink()


def record_case(program, commands, directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for index, arguments in enumerate(commands):
        process = subprocess.run([program, *map(str, arguments)], cwd=directory, capture_output=True)
        if process.returncode != 0:
            print(f"{directory.name}: {process.stderr.decode()}", file=sys.stderr)
        output_name = f"{index}-{arguments[0]}-status-{process.returncode}.txt"
        (directory / output_name).write_bytes(process.stdout)
    for path in directory.glob("*.xlsx"):
        convert_workbook(path)
    # The file names of a sweep's grammars depend on the version of the source.
    shutil.rmtree(directory / "sweep", ignore_errors=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--command", type=Path, default=Path(sys.executable).with_name("fstphon"))
    parser.add_argument("--cases", nargs="+", default=["*"], help="patterns of case names, such as 'gain-*'")
    options = parser.parse_args()
    cases = [*generate_command_cases(), *generate_learning_cases(), *generate_shared_data_cases()]
    for name, commands in cases:
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.cases):
            record_case(options.command.absolute(), commands, options.output_directory / name)


if __name__ == "__main__":
    main()
