"""Prints the nanoseconds of a call to CUDA's cudaLaunchKernel, below 30 frames of Python."""

import ctypes
import sys
import time

ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
launch = ctypes.CDLL(None).cudaLaunchKernel


def measure() -> float:
    launches = 20_000
    start = time.perf_counter_ns()
    for _ in range(launches):
        launch(None, 1, 1, 1, 1, None, None, None)
    return (time.perf_counter_ns() - start) / launches


# Each function has code of its own, as the layers of a model have.
outer = measure
for _ in range(29):
    outer = eval("lambda: inner()", {"inner": outer})
print(sorted(outer() for _ in range(9))[4])
