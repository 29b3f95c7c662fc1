"""Support for kernels: the numerical loops that numba compiles to machine code.

This is the only package that imports numba.

- `jit`: the decorator that compiles a kernel, and the disk cache of compiled kernels.
- `vectors`: the SIMD operations that kernels call, with a reference implementation in numpy.
- `dependencies`: the constants and named tuples that are part of a kernel's cache key.
- `intrinsics`: the same operations as LLVM instructions.
- `layout`: the padding and alignment that those operations need. It does not import numba.
- `worker_pool`: the threads that run kernels in parallel.
"""
