"""Time fstphon, for docs/performance.md. Run it on an idle machine:

    python -m tests.benchmarks.run SUITE... [--lists FILE...] [--release COMMAND] [--jars DIRECTORY]

default:  `learn` with no option, on every corpus
lists:    the same on whole dictionaries, such as those of github.com/CUNY-CL/wikipron
commands: every command and its Python function, on a small and a large input
word:     one word at a time, under a loaded grammar
scale:    the first run, options that cost time, and hard cases
release:  slow jobs beside another version. COMMAND is its `fstphon`, in another environment. With --lists,
          each of those is learned too, and their grammars are compared
rival:    maxent.jar beside `learn`. DIRECTORY is maxent2 in github.com/gouskova/inductive_projection_learner

Rows that need other people's data are left out when it is not beside the checkout.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import fstphon
from tests.benchmarks.corpus_files import find_corpus_files, get_corpus_arguments, list_corpus_names
from tests.support.paths import CORPORA_DIRECTORY, GRAMMARS_DIRECTORY, SHARED_DATA_DIRECTORY

FSTPHON_PROGRAM = Path(sys.executable).with_name("fstphon")
FUNCTION_TIMER_PATH = Path(__file__).with_name("time_function.py").resolve()
STDOUT_PATH = Path("stdout.txt")
STDERR_PATH = Path("stderr.txt")
# A command is not repeated once its runs have taken this long in total.
REPEAT_BUDGET_SECONDS = 10
ENGLISH_WORD_COUNT = 116_111
# The search space of Berent et al. 2012, which is the closest to that of maxent.jar.
RIVAL_OPTIONS = ("--method", "gain", "--max-constraints", 100, "--min-gain", 1, "--no-feature-variables")
ENGLISH_PAIR_CONSTRAINT = "*[-syllabic]_iα_i"
RELEASE_LEARNING_JOBS = (
    ("aymara", "--method", "gain", "--max-constraints", 100),
    ("turkish", "--stability", 20),
    ("aymara_words", "--morphemes"),
    ("quechua_roots", "--background", "trigrams"),
)
RIVAL_CORPORA = (
    "hebrew",
    "arabic",
    "quechua_roots",
    "aymara",
    "shona_verbs",
    "wargamay",
    "english_simple",
    "turkish",
)


def measure_process(command, max_runs=3, environment=None):
    """Return the median seconds and the peak megabytes of the whole process."""
    arguments = [str(argument) for argument in command]
    durations = []
    while len(durations) < max_runs and sum(durations) < REPEAT_BUDGET_SECONDS:
        remove_sweep_directories()
        with STDOUT_PATH.open("w") as stdout, STDERR_PATH.open("w") as stderr:
            start_time = time.perf_counter()
            process = subprocess.Popen(
                arguments, stdout=stdout, stderr=stderr, env=os.environ | (environment or {})
            )
            _, exit_status, resource_usage = os.wait4(process.pid, 0)
        durations.append(time.perf_counter() - start_time)
        assert exit_status == 0, STDERR_PATH.read_text("utf-8")
    return {"seconds": statistics.median(durations), "peak_mb": resource_usage.ru_maxrss // 1024}


def remove_sweep_directories():
    """Remove the results of earlier sweeps, which a repeated sweep would reuse."""
    for directory in Path().glob("sweep*"):
        shutil.rmtree(directory)


def measure_learning(*arguments, max_runs=3, output="g.json", program=FSTPHON_PROGRAM, environment=None):
    """Measure `fstphon learn`, and add the number of constraints that it learned."""
    measurement = measure_process([program, "learn", *arguments, "-o", output], max_runs, environment)
    grammar_document = json.loads(Path(output).read_text("utf-8"))
    return measurement | {"constraints": len(grammar_document["constraints"])}


def write_cycled_lines(source_path, line_count, output_name):
    """Write the first `line_count` lines of a file, repeating it as needed, and return `output_name`."""
    lines = source_path.read_text("utf-8").splitlines()
    # The lines are streamed, because a child's reported peak memory is never below this process's.
    with open(output_name, "w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in islice(cycle(lines), line_count))
    return output_name


def run_default_suite(options):
    for name in list_corpus_names():
        yield {"corpus": name, **measure_learning(*get_corpus_arguments(name))}


def run_lists_suite(options):
    for path in options.lists:
        yield {"list": path.stem, **measure_learning(path, "--skip-unknown", max_runs=1)}


def prepare_commands(corpus_name):
    """Write the files that the commands read, and return each command's arguments by its label."""
    words_path, chart_path = find_corpus_files(corpus_name)
    corpus = get_corpus_arguments(corpus_name)
    measure_learning(*corpus, max_runs=1, output="a.json")
    measure_learning(*corpus, "--max-constraints", 10, max_runs=1, output="b.json")
    subprocess.run([FSTPHON_PROGRAM, "export", "a.json", "--format", "list", "-o", "list.txt"], check=True)
    ten_words = write_cycled_lines(words_path, 10, "words.txt")
    return {
        "learn": ["learn", *corpus, "-o", "g.json"],
        "fit": ["fit", *corpus, "--constraints", "list.txt", "-o", "g.json"],
        "show": ["show", "a.json"],
        "show --evidence": ["show", "a.json", "--evidence"],
        "score": ["score", "a.json", ten_words],
        "evaluate": ["evaluate", "a.json", "--words", ten_words, "--baselines", words_path],
        "compare": ["compare", "a.json", "b.json"],
        "sample": ["sample", "a.json", "-n", 1_000],
        "report": ["report", "a.json", "-o", "r.html"],
        "pairs": ["pairs", *corpus],
        "ocp": ["ocp", *corpus],
        "sweep": ["sweep", *corpus, "-o", "sweep", "--folds", 2, "--grid", "max-constraints=25"],
        "check": ["check", *corpus],
        "chart": ["chart", words_path],
        "import": ["import", "list.txt", "--features", chart_path, "--corpus", words_path, "-o", "g.json"],
        "export": ["export", "a.json", "-o", "g.fst"],
    }


def run_commands_suite(options):
    for corpus_name, max_runs in (("hebrew", 3), ("english_words", 1)):
        for label, arguments in prepare_commands(corpus_name).items():
            measurement = measure_process([FSTPHON_PROGRAM, *arguments], max_runs)
            measure_process([sys.executable, FUNCTION_TIMER_PATH, *arguments], max_runs=1)
            python_seconds = float(STDOUT_PATH.read_text())
            yield {"command": label, "corpus": corpus_name, **measurement, "python_seconds": python_seconds}


def run_word_suite(options):
    for name in ("hebrew", "english_words"):
        grammar = fstphon.load(GRAMMARS_DIRECTORY / f"{name}.json")
        words = list(grammar.sample(1_000)["word"])
        row = {"grammar": name}
        for label, key in (("log_prob_ms", "log_prob"), ("whole_row_ms", 0)):
            start_time = time.perf_counter()
            for word in words:
                grammar.score(word)[key]
            row[label] = 1000 * (time.perf_counter() - start_time) / len(words)
        yield row


def run_scale_suite(options):
    hebrew = get_corpus_arguments("hebrew")
    empty_cache = {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    yield {"work": "the first run", **measure_learning(*hebrew, max_runs=1, environment=empty_cache)}

    english_words_path, english_chart_path = find_corpus_files("english_words")
    plurals = CORPORA_DIRECTORY / "english_plurals"
    fit_command = [FSTPHON_PROGRAM, "fit", plurals / "train.tsv", "--features", english_chart_path]
    fit_command += ["--constraints", plurals / "constraints.txt", "-o", "g.json"]
    yield {"work": "fit 5,000 plurals", **measure_process(fit_command)}

    large_list = write_cycled_lines(english_words_path, 10 * ENGLISH_WORD_COUNT, "large.txt")
    measurement = measure_learning(large_list, "--features", english_chart_path, max_runs=1)
    yield {"work": "English words, ten times over", **measurement}
    measurement = measure_process([FSTPHON_PROGRAM, "score", "g.json", large_list], max_runs=1)
    yield {"work": "scoring those", **measurement}

    if SHARED_DATA_DIRECTORY.exists():
        for label, arguments in list_hard_cases().items():
            yield {"work": label, **measure_learning(*arguments, max_runs=1)}


def list_hard_cases():
    """Return the arguments of `learn` for expensive options and inputs, by label."""
    cases = SHARED_DATA_DIRECTORY.parent / "cases" / "slow"
    english = get_corpus_arguments("english_simple")
    _, wargamay_chart_path = find_corpus_files("wargamay")
    return {
        "English, no syllables": [*english, "--no-syllables"],
        "English, 20 resamples": [*english, "--stability", 20],
        "Hebrew, four positions": [*get_corpus_arguments("hebrew"), "--max-length", 4],
        "Aymara, morphemes": [*get_corpus_arguments("aymara_words"), "--morphemes"],
        "Quechua, background of trigrams": [
            *get_corpus_arguments("quechua_roots"),
            "--background",
            "trigrams",
        ],
        "long words": [cases / "long_words.txt", "--features", wargamay_chart_path],
        "150 segments": [cases / "150_segments.txt"],
        "250 segments": [cases / "words_250.txt", "--features", cases / "chart_250.tsv"],
        "fully specified": [cases / "full_features_words.txt", "--features", cases / "full_features.tsv"],
    }


def list_release_jobs(options):
    """Return the arguments of each job by its label. Later jobs read the grammars that earlier ones write."""
    english_words_path, _ = find_corpus_files("english_words")
    jobs = {
        "English words": ["learn", english_words_path, "-o", "english.json"],
        "show": ["show", "english.json"],
        "score 10 words": ["score", "english.json", "words.txt"],
        "score English words": ["score", "english.json", english_words_path],
        "sample --pairs": ["sample", "english.json", "-n", 20, "--pairs", ENGLISH_PAIR_CONSTRAINT],
        "ocp": ["ocp", *get_corpus_arguments("english_words")],
    }
    for path in options.lists:
        jobs[path.stem] = ["learn", path, "--skip-unknown", "-o", f"{path.stem}.json"]
    if len(options.lists) > 1:
        jobs["compare"] = ["compare", *(f"{path.stem}.json" for path in options.lists)]

    if SHARED_DATA_DIRECTORY.exists():
        for corpus_name, *arguments in RELEASE_LEARNING_JOBS:
            label = " ".join(map(str, [corpus_name, *arguments]))
            jobs[label] = ["learn", *get_corpus_arguments(corpus_name), *arguments, "-o", "g.json"]
    return jobs


def run_release_suite(options):
    english_words_path, _ = find_corpus_files("english_words")
    programs = {"old": options.release, "new": FSTPHON_PROGRAM}
    for directory in programs:
        Path(directory).mkdir()
        write_cycled_lines(english_words_path, 10, f"{directory}/words.txt")

    def measure_both(label, arguments, max_runs):
        row = {"work": label}
        for version, program in programs.items():
            # Each version has its own grammars and its own cache, which is empty at first.
            with contextlib.chdir(version):
                environment = {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
                measurement = measure_process([program, *arguments], max_runs, environment)
            row |= {f"{version}_{key}": value for key, value in measurement.items()}
        return row | {"ratio": row["old_seconds"] / row["new_seconds"]}

    yield measure_both("the first run", ["learn", english_words_path, "-o", "g.json"], max_runs=1)
    for label, arguments in list_release_jobs(options).items():
        yield measure_both(label, arguments, max_runs=3)


def measure_maxent_jar(corpus_name, jar_directory):
    words_path, chart_path = find_corpus_files(corpus_name)
    heldout_path = words_path.with_name("heldout.txt")
    input_directory = Path(tempfile.mkdtemp(dir="."))
    shutil.copy(words_path, input_directory / "train.txt")
    shutil.copy(chart_path, input_directory / "features.tsv")
    shutil.copy(heldout_path if heldout_path.exists() else words_path, input_directory / "heldout.txt")

    script_path = SHARED_DATA_DIRECTORY.parent / "tools" / "maxent_jar.py"
    measurement = json.loads(
        subprocess.check_output([sys.executable, script_path, jar_directory, input_directory])
    )
    shutil.rmtree(measurement["outputs"])
    return measurement


def run_rival_suite(options):
    for name in options.corpora:
        jar_measurement = measure_maxent_jar(name, options.jars)
        measurement = measure_learning(*get_corpus_arguments(name), *RIVAL_OPTIONS, max_runs=5)
        jar_columns = {f"jar_{key}": jar_measurement[key] for key in ("constraints", "seconds", "peak_mb")}
        ratio = jar_measurement["seconds"] / measurement["seconds"]
        yield {"corpus": name, **jar_columns, **measurement, "ratio": ratio}


SUITES = {
    "default": run_default_suite,
    "lists": run_lists_suite,
    "commands": run_commands_suite,
    "word": run_word_suite,
    "scale": run_scale_suite,
    "release": run_release_suite,
    "rival": run_rival_suite,
}


def warm_up_cache(program):
    """Learn one grammar, so that later runs load compiled code."""
    measure_learning(*get_corpus_arguments("hebrew"), max_runs=1, program=program)


def format_row(row):
    cells = [
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in row.items()
    ]
    return ", ".join(cells)


def parse_absolute_path(text):
    """Return an absolute path, which stays valid in the temporary working directory."""
    return Path(text).absolute()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--jars", type=parse_absolute_path, required="rival" in sys.argv)
    parser.add_argument("--release", type=parse_absolute_path, required="release" in sys.argv)
    parser.add_argument("--lists", nargs="+", type=parse_absolute_path, default=[])
    parser.add_argument("--corpora", nargs="+", default=RIVAL_CORPORA, help="for rival")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as working_directory:
        os.chdir(working_directory)
        warm_up_cache(FSTPHON_PROGRAM)
        for name in options.suites:
            for row in SUITES[name](options):
                print(format_row(row), flush=True)


if __name__ == "__main__":
    main()
