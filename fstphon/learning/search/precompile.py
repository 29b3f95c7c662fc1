"""This module halves the first run's compilation time, by compiling some kernels in a second process.

The entry point is `precompile_kernels`. The second process runs this module as a script. It compiles the
kernels of exact gains while the main process compiles those of fitting, which then loads them from the cache.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from fstphon.compiled import jit
from fstphon.learning.candidates import match_counting
from fstphon.learning.candidates.index import CandidateIndex
from fstphon.learning.candidates.template import SchemaTemplate
from fstphon.learning.gain import exact_gain, upper_bound
from fstphon.shortest_distance.forward_backward import PackedAutomaton


@contextmanager
def precompile_kernels() -> Iterator[None]:
    """Start the second process at the first cache miss within this context, and kill it on exit."""
    with ExitStack() as stack:

        def start_process() -> None:
            with suppress(OSError):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                stack.enter_context(process)
                stack.callback(process.kill)

        jit.CACHE_MISS_CALLBACKS.append(start_process)
        stack.callback(jit.CACHE_MISS_CALLBACKS.clear)
        # Loading one small kernel now reveals an empty cache, seconds before the learner needs any kernel.
        _compile_kernel(*build_kernel_calls()[-1])
        yield


def build_kernel_calls() -> list[tuple[Any, tuple]]:
    """Return each kernel with dummy arguments of the types that the search passes, largest first."""
    float_vector = np.zeros(2)
    float_matrix = np.zeros((2, 2))
    int64_vector = np.zeros(2, np.int64)
    uint32_vector = np.zeros(2, np.uint32)
    uint32_matrix = np.zeros((2, 2), np.uint32)
    class_indices = np.zeros((2, 2), np.int32)

    candidate_index = CandidateIndex(
        tier_symbol=int64_vector,
        class_membership=float_matrix,
        member_offsets=uint32_vector,
        member_symbols=uint32_vector,
        schema_length=int64_vector,
        first_linked=int64_vector,
        second_linked=int64_vector,
        relation_class=uint32_matrix,
        relation_offsets=uint32_vector,
        relation_rows=float_matrix,
    )
    template = SchemaTemplate(int64_vector, uint32_vector, uint32_matrix, uint32_vector, float_matrix)
    automaton = PackedAutomaton(uint32_vector, uint32_matrix, uint32_vector, float_matrix, float_matrix)
    bands = exact_gain.LengthBands(1.0, float_vector, int64_vector, float_vector)
    grammar = exact_gain.CurrentGrammar(automaton, float_vector, bands, sigma2=1.0, max_states=1)

    exact_gain_arguments = (
        grammar,
        candidate_index,
        template,
        class_indices,
        float_vector,  # observed
        float_matrix,  # expected_by_band
        float_vector,  # gain_bounds
        float_vector,  # initial_weights
        float_vector,  # min_gains
        float_vector,  # discounts
        float_vector,  # best_score
    )
    return [
        (exact_gain.compute_exact_gains, exact_gain_arguments),
        (match_counting.count_matches, (candidate_index, int64_vector, class_indices, float_matrix)),
        (upper_bound.compute_gain_bounds, (float_matrix, float_vector, float_vector, 1.0, 1)),
    ]


def _compile_kernel(kernel: Any, arguments: tuple) -> None:
    """Load or compile `kernel` for the types of `arguments`, unless NUMBA_DISABLE_JIT left it a function."""
    if hasattr(kernel, "compile"):
        kernel.compile(tuple(map(kernel.typeof_pyval, arguments)))


if __name__ == "__main__":
    for kernel, arguments in build_kernel_calls():
        _compile_kernel(kernel, arguments)
