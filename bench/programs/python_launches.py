"""Prints the nanoseconds of a call to CUDA's cudaLaunchKernel, below 30 frames of Python."""

import ctypes
import sys
import time

launch = ctypes.CDLL(sys.argv[1]).launch


def measure() -> float:
    launches = 20_000
    start = time.perf_counter_ns()
    for _ in range(launches):
        launch()
    return (time.perf_counter_ns() - start) / launches


# Each function has code of its own, as the layers of a model have.
outer = measure
for _ in range(29):
    outer = eval("lambda: inner()", {"inner": outer})
print(sorted(outer() for _ in range(9))[4])
