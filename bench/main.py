"""Runs the named benchmarks, or all of them, and prints one table."""

import sys

import agreement
import logs
import objdump
import profiler
import stackcores
import stacks
import symbolizer
import traces
import viewer

BENCHMARKS = {
    module.__name__: module
    for module in (
        agreement,
        symbolizer,
        stackcores,
        stacks,
        profiler,
        objdump,
        logs,
        traces,
        viewer,
    )
}

names = sys.argv[1:] or list(BENCHMARKS)
if unknown := set(names) - set(BENCHMARKS):
    sys.exit(f"no benchmark {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
print("| Benchmark | Measure | sonde | Peer | Ratio | Target |\n|---|---|---|---|---|---|")
for name in names:
    for row in BENCHMARKS[name].rows():
        print(f"| {name} {row}", flush=True)
