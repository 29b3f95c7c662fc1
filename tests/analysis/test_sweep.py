"""Tests of `sweep`: its splits, grids, summaries, stored results and recovery from failures."""

import os
import signal
import subprocess
import sys
import threading
import time
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import fstphon
from fstphon.analysis.sweep import parallel
from fstphon.analysis.sweep import runs as sweep_runs
from fstphon.analysis.sweep.runs import CorpusSplit, execute_run
from fstphon.analysis.sweep.summaries import build_recurrence_rows
from fstphon.core.errors import FstphonError
from fstphon.formats.sweeps import directory as sweep_directory
from fstphon.formats.sweeps.grid import parse_grid
from fstphon.formats.words import read_corpus
from fstphon.phonology.corpus import Corpus
from tests.support.factories import SMALL_CHART
from tests.support.paths import HEBREW_FILES, REPOSITORY_ROOT

KILL_SIGNAL = signal.SIGTERM if os.name == "nt" else signal.SIGKILL
TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.005
HEBREW_SWEEP_COMMAND = ("sweep", HEBREW_FILES[0], "--features", HEBREW_FILES[1], "-o", "out")


def run_hebrew_sweep(output_directory, **options):
    """Run a sweep with one job, which joblib runs in this process, so that patches apply to it."""
    return fstphon.sweep(
        HEBREW_FILES[0], features=HEBREW_FILES[1], output=output_directory, jobs=1, **options
    )


def fail_on_second_fold(run):
    if run.split.ordinal == 2:
        raise RuntimeError("simulated failure")
    return execute_run(run)


def start_local_cluster(worker_count):
    return LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        env={"PYTHONPATH": str(REPOSITORY_ROOT)},
    )


@pytest.fixture(scope="module")
def hebrew_corpus():
    words, chart = read_corpus(*HEBREW_FILES)
    return words.build_training_corpus(chart)


def test_each_word_is_held_out_in_exactly_one_fold(hebrew_corpus):
    all_words = sorted(hebrew_corpus.format_words())
    heldout_words = []
    for ordinal in (1, 2, 3):
        training, heldout = CorpusSplit("fold", ordinal, fold_count=3).split_corpus(
            hebrew_corpus, hebrew_corpus
        )
        assert sorted(training.format_words() + heldout.format_words()) == all_words
        heldout_words += heldout.format_words()
    assert sorted(heldout_words) == all_words


def test_bootstrap_draws_with_replacement_and_holds_out_the_undrawn_words(hebrew_corpus):
    training, heldout = CorpusSplit("bootstrap").split_corpus(hebrew_corpus, hebrew_corpus)
    assert sorted(training.format_words() + heldout.format_words()) == sorted(hebrew_corpus.format_words())
    assert training.counts.sum() == len(hebrew_corpus)
    assert len(training) < len(hebrew_corpus)


def test_grammars_from_one_run_equal_those_learned_separately(tmp_path):
    runs = run_hebrew_sweep(tmp_path, grid={"max_constraints": [4, 12]}, folds=1)["runs"]
    assert runs["max_constraints"].tolist() == [4, 12]
    for row in runs:
        expected = fstphon.learn(*HEBREW_FILES, max_constraints=row["max_constraints"])
        assert fstphon.load(tmp_path / row["grammar"]) == expected


def test_min_segment_count_settings_are_evaluated_on_the_words_that_all_retain(tmp_path):
    common_words = [" ".join(segments) for segments in product("ptk", "aiu", "ptk", "a")]
    all_words = [*common_words, "ʒ a", "a ʒ i"]
    grid = ["min-segment-count=1,3", "max-constraints=2"]
    runs = fstphon.sweep(all_words, output=tmp_path, grid=grid, folds=2, jobs=1)["runs"]

    for min_segment_count, training_words in ((1, all_words), (3, common_words)):
        rows = [row for row in runs if row["min_segment_count"] == min_segment_count]
        assert sum(row["train_words"] for row in rows) == len(training_words)
        assert sum(row["heldout_words"] for row in rows) == len(common_words)
        has_rare_segment = "ʒ" in fstphon.load(tmp_path / rows[0]["grammar"]).chart.segments
        assert has_rare_segment == (min_segment_count == 1)


@pytest.mark.slow
def test_sweep_reports_the_best_setting_and_recurring_constraints(cli):
    grid = ("--grid", "max-constraints=2,12", "--grid", "identity=yes,no", "--grid", "method=gain")
    command = (*HEBREW_SWEEP_COMMAND, "--folds", 3, *grid)
    result = cli(*command)
    assert len(result.rows) == 2 * 2 * 3
    assert "max-constraints 12, identity True" in result.err
    assert Path("out/runs.tsv").read_text("utf-8") == result.out

    # One run serves both values of max-constraints, so there are 6 runs for the 12 rows.
    rerun = cli(*command, "--table", "recurrence")
    assert "6 of 6 runs are already done" in rerun.err
    (identity_row,) = [row for row in rerun.rows if row["constraint"] == "*#[]_iα_i"]
    assert (identity_row["identity"], identity_row["runs"], identity_row["share"]) == ("True", "3", "1")


def test_recurrence_merges_constraints_with_correlated_violations():
    # In words of two segments, the first two constraints are violated by the same words.
    constraints = ("*#[+labial]", "*{b p}[]", "*{a}#")
    words = ["p a", "t i"]
    grammars = {text: fstphon.fit(words, SMALL_CHART, constraints=[text]) for text in constraints}
    run_rows = [{"corpus": "toy", "split": "fold", "grammar": name} for name in grammars]
    corpora = {"toy": Corpus.from_words(SMALL_CHART, map(str.split, words))}
    assert [row["runs"] for row in build_recurrence_rows(run_rows, [], grammars, corpora)] == [2, 1]


def test_failed_run_is_isolated_and_is_the_only_one_retried(tmp_path, monkeypatch):
    monkeypatch.setattr(sweep_runs, "execute_run", fail_on_second_fold)
    tables = run_hebrew_sweep(tmp_path, grid="max-constraints=3", folds=3)
    assert tables["runs"]["error"].tolist() == [None, "simulated failure", None]
    assert tables["settings"]["best"].tolist() == [False]
    assert [row["heldout_nats_per_word"] for row in tables["settings"]] == [None]

    retried_ordinals = []

    def record_run(run):
        retried_ordinals.append(run.split.ordinal)
        return execute_run(run)

    monkeypatch.setattr(sweep_runs, "execute_run", record_run)
    assert (
        run_hebrew_sweep(tmp_path, grid="max-constraints=3", folds=3)["runs"]["error"].tolist() == [None] * 3
    )
    assert retried_ordinals == [2]


def test_failed_run_sets_the_exit_status(cli, monkeypatch):
    command = (*HEBREW_SWEEP_COMMAND, "--grid", "max-constraints=1", "--jobs", 1)
    with monkeypatch.context() as patch:
        patch.setattr(sweep_runs, "execute_run", fail_on_second_fold)
        result = cli(*command, "--table", "settings")
    assert result.status == 1
    assert result.rows[0]["failed"] == "1"
    assert cli(*command).status == 0


def test_killed_worker_process_fails_only_its_own_job():
    def multiply_or_crash(job):
        if job == 1:
            os.kill(os.getpid(), KILL_SIGNAL)
        return job * 10

    results = sorted(parallel.run_local_jobs(multiply_or_crash, range(4), processes=2))
    assert [result.value for result in results] == [0, None, 20, 30]
    assert "killed" in results[1].error


@pytest.mark.slow
def test_worker_processes_exit_when_their_parent_is_killed():
    code = (
        "import time\n"
        "from fstphon.analysis.sweep.parallel import run_local_jobs\n"
        "def sleep_in_worker(job):\n"
        "    print('working', flush=True)\n"
        "    time.sleep(100)\n"
        "list(run_local_jobs(sleep_in_worker, range(2), processes=2))"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert process.stdout.readline().startswith(b"working")
    process.kill()
    # The pipe closes only when every worker has exited. Otherwise this times out before their sleep ends.
    process.communicate(timeout=60)


@pytest.mark.slow
def test_cluster_that_loses_a_worker_gives_the_same_results_as_a_local_sweep(tmp_path):
    options = {"grid": "max-constraints=25", "bootstrap": 8}
    cluster_directory = tmp_path / "cluster"
    killed_pids = []

    def kill_busy_worker_after_first_result(cluster):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            busy_workers = [
                worker for worker in list(cluster.scheduler.workers.values()) if worker.processing
            ]
            if busy_workers and any((cluster_directory / "results").glob("*.json")):
                killed_pids.append(busy_workers[0].pid)
                os.kill(busy_workers[0].pid, KILL_SIGNAL)
                return
            time.sleep(POLL_INTERVAL_SECONDS)

    with start_local_cluster(worker_count=2) as cluster:
        thread = threading.Thread(target=kill_busy_worker_after_first_result, args=(cluster,))
        thread.start()
        actual = run_hebrew_sweep(cluster_directory, scheduler=cluster.scheduler_address, **options)
        thread.join()
        cluster.wait_for_workers(2, timeout=TIMEOUT_SECONDS)  # Closing can hang while a worker is restarting.

    assert killed_pids
    expected = run_hebrew_sweep(tmp_path / "local", **options)
    assert actual["runs"].columns == expected["runs"].columns
    assert not any(actual["runs"]["error"])


@pytest.mark.slow
def test_cluster_reports_missing_workers_and_a_version_mismatch(tmp_path, monkeypatch):
    warnings = []
    with start_local_cluster(worker_count=0) as cluster:

        def record_warning_and_add_worker(message):
            warnings.append(message)
            cluster.scale(1)

        monkeypatch.setattr(parallel.log, "warning", record_warning_and_add_worker)
        monkeypatch.setattr(parallel, "get_exact_version", lambda: "9.0")
        with pytest.raises(FstphonError, match=r"version 9\.0, and a worker has \d"):
            run_hebrew_sweep(tmp_path, scheduler=cluster.scheduler_address, folds=2)
    assert "has no workers" in warnings[0]


def test_grid_parser_keeps_commas_inside_tiers():
    grid = parse_grid(
        ["tier=none,[+high,-low]; features=back,round,[+syllabic] & [-sonorant]", "sigma2=1, 1e1"]
    )
    assert grid == {
        "tier": [None, "[+high,-low]; features=back,round", "[+syllabic] & [-sonorant]"],
        "sigma2": [1, 10],
    }
    assert parse_grid("tier=none,default") == {"tier": [None, "default"]}


@pytest.mark.parametrize(
    ("grid", "message"), [("sigma=1", "Did you mean 'sigma2'"), ("max-constraints=many", "cannot be 'many'")]
)
def test_invalid_grid_is_rejected(grid, message):
    with pytest.raises(FstphonError, match=message):
        parse_grid(grid)


def test_settings_share_their_heldout_counts_and_keep_their_grid_values(tmp_path):
    word_counts = {" ".join(word): 51 if word[0] == "p" else 1 for word in product("pbt", "ai", "pbt")}
    grid = {
        "counts": ["tokens", "types"],
        "tier": [None, "[+syllabic]"],
        "max_constraints": np.arange(2, 3),
        "method": "gain",
        "min_gain": 1,
    }
    tables = fstphon.sweep(word_counts, features=SMALL_CHART, output=tmp_path, grid=grid, folds=2, jobs=1)
    # Each of the 8 runs holds out half of the 18 word types, and counts them once each.
    assert tables["runs"]["heldout_words"].tolist() == [9] * 8
    assert set(tables["recurrence"]["tier"]) == {None, "[+syllabic]"}


def test_later_sweeps_keep_earlier_tables_under_numbered_names(tmp_path):
    def read_tables():
        return {path.name: path.read_bytes() for path in tmp_path.glob("*.tsv")}

    run_hebrew_sweep(tmp_path, grid="max-constraints=1", folds=2)
    first_tables = read_tables()
    for max_constraints in (2, 2, 3):
        run_hebrew_sweep(tmp_path, grid=f"max-constraints={max_constraints}", folds=2)

    # Three distinct sweeps leave three tables each. Repeating a sweep adds none.
    final_tables = read_tables()
    assert len(final_tables) == 3 * 3
    assert {name: final_tables[name.replace(".tsv", ".1.tsv")] for name in first_tables} == first_tables


def test_stored_results_are_not_reused_by_another_version(tmp_path, monkeypatch):
    run_hebrew_sweep(tmp_path, grid="max-constraints=1", folds=1)
    monkeypatch.setattr(sweep_directory, "get_exact_version", lambda: "9.0")
    run_hebrew_sweep(tmp_path, grid="max-constraints=1", folds=1)
    assert len(os.listdir(tmp_path / "results")) == 2
