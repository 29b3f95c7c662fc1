"""Helpers that run the command line in a subprocess, for tests of signals, streams and resource limits."""

import re
import subprocess
import sys

from tests.support.paths import ARABIC_FILES, HEBREW_FILES

FSTPHON_PROGRAM = [sys.executable, "-m", "fstphon"]
ARABIC_ARGUMENTS = [ARABIC_FILES[0], "--features", ARABIC_FILES[1]]
HEBREW_ARGUMENTS = [HEBREW_FILES[0], "--features", HEBREW_FILES[1]]


def start_process(arguments, program=FSTPHON_PROGRAM, **popen_options):
    """Start a command with its standard error piped, and return the `Popen` object."""
    command = [*program, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", **popen_options)


def run_process(arguments, stderr=subprocess.PIPE, **popen_options):
    """Run a command until it exits, and return the `CompletedProcess`."""
    command = [*FSTPHON_PROGRAM, *map(str, arguments)]
    return subprocess.run(command, stderr=stderr, encoding="utf-8", **popen_options)


def remove_heartbeat_lines(stderr):
    """Remove lines such as "Working... 2 s", which any command prints on a sufficiently slow machine."""
    return re.sub(r"^.*\.\.\. \d+ s\n", "", stderr, flags=re.MULTILINE)
