"""An interrupted run of `learn` leaves a usable grammar, and resumes to the same result."""

import signal
import sys
from pathlib import Path

import pytest

import fstphon
from fstphon.learning import learner
from tests.cli.processes import ARABIC_ARGUMENTS, FSTPHON_PROGRAM, start_process
from tests.support.paths import ARABIC_FILES, HARMONY_FILES, HEBREW_FILES
from tests.support.platform_markers import posix_only

LONG_RUN_OPTIONS = ["--method", "gain", "--min-gain", "0", "--max-constraints", "130"]
LONG_RUN = ["learn", *ARABIC_ARGUMENTS, *LONG_RUN_OPTIONS]
# An entire run can fit between two timed checkpoints, so this program saves one after every step.
ALWAYS_CHECKPOINTING_PROGRAM = [
    sys.executable,
    "-c",
    "import runpy\n"
    "from fstphon.formats.grammars import checkpoint\n"
    "checkpoint.CHECKPOINT_INTERVAL_SECONDS = 0\n"
    "runpy.run_module('fstphon', run_name='__main__')",
]


def interrupt_run(arguments, constraint_count, signal_number, program=FSTPHON_PROGRAM):
    """Signal a run once it has `constraint_count` constraints. Return its exit status and later messages."""
    process = start_process(arguments, program)
    for line in process.stderr:
        if "gain" in line and int(line.split()[0]) >= constraint_count:
            break
    else:
        pytest.fail(f"the run ended before it had {constraint_count} constraints")
    process.send_signal(signal_number)
    _, stderr = process.communicate()
    return process.returncode, stderr


@posix_only
@pytest.mark.slow
def test_a_run_resumes_to_the_same_grammar_after_sigint_and_sigkill(cli):
    assert cli(*LONG_RUN, "-o", "complete.json").status == 0
    expected = Path("complete.json").read_bytes()

    status, stderr = interrupt_run([*LONG_RUN, "-o", "g.json"], 20, signal.SIGINT)
    assert status == 130
    assert "Traceback" not in stderr
    assert 20 <= len(fstphon.load("g.json").entries) < 130

    resume_options = ["-o", "g.json", "--resume"]
    interrupt_run([*LONG_RUN, *resume_options], 70, signal.SIGKILL, ALWAYS_CHECKPOINTING_PROGRAM)
    assert len(fstphon.load("g.json.partial").history) > 20

    # Resuming with a different corpus or setting is an error.
    corpus_path, chart_path = ARABIC_FILES
    Path("changed.txt").write_bytes(corpus_path.read_bytes() + b"b b b\n")
    result = cli("learn", "changed.txt", "--features", chart_path, *LONG_RUN_OPTIONS, *resume_options)
    assert "the corpus or its chart" in result.err
    assert "sigma2" in cli(*LONG_RUN, *resume_options, "--sigma2", 2).err

    assert cli(*LONG_RUN, *resume_options).status == 0
    assert Path("g.json").read_bytes() == expected
    assert not Path("g.json.partial").exists()

    # An interrupted run does not overwrite an existing grammar.
    interrupt_run([*LONG_RUN, "-o", "complete.json"], 5, signal.SIGINT)
    assert Path("complete.json").read_bytes() == expected
    assert len(fstphon.load("complete.json.partial").entries) >= 5


@pytest.mark.parametrize("method", ["simple", "gain"])
def test_resuming_can_extend_a_finished_run(tmp_path, method):
    options = {"method": method, "output": tmp_path / "g.json", "quiet": True}
    fstphon.learn(*HEBREW_FILES, max_constraints=6, **options)
    actual = fstphon.learn(*HEBREW_FILES, resume=True, **options)
    expected = fstphon.learn(*HEBREW_FILES, method=method)
    assert actual == expected


def test_resuming_repeats_no_finished_phase(tmp_path, monkeypatch):
    options = {"output": tmp_path / "g.json", "max_constraints": 4}
    expected = fstphon.learn(*HARMONY_FILES, **options)
    monkeypatch.setattr(learner, "find_tiers", lambda *_: pytest.fail("tier discovery ran again"))
    monkeypatch.setattr(learner, "fit_residual", lambda *_: pytest.fail("the residual was fitted again"))
    assert fstphon.learn(*HARMONY_FILES, resume=True, **options) == expected
