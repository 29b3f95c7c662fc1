"""Tests of the process-wide settings that a worker pool changes while it is open."""

import sys

import pytest
from threadpoolctl import threadpool_limits

from fstphon.compiled.worker_pool import open_worker_pool


@pytest.mark.parametrize("closing_order", [(0, 1), (1, 0)])
def test_overlapping_pools_restore_the_switch_interval(closing_order):
    original_interval = sys.getswitchinterval()
    contexts = [open_worker_pool(2), open_worker_pool(2)]
    with threadpool_limits():  # This restores the threads of BLAS for later tests.
        for context in contexts:
            context.__enter__()
        assert sys.getswitchinterval() < original_interval
        for index in closing_order:
            contexts[index].__exit__(None, None, None)

    assert sys.getswitchinterval() == original_interval
