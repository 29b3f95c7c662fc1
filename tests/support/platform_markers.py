"""Markers for tests that depend on the operating system."""

import os

import pytest

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals, links, limits or terminals")
