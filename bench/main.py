"""Runs the named benchmarks, or all of them, and prints one table."""

import multiprocessing
import sys

import agreement
import comm
import faults
import logs
import nodes
import objdump
import profiler
import profiles
import slow
import stackcores
import stacks
import symbolizer
import traces
import values
import verdict
import viewer

BENCHMARKS = {
    module.__name__: module
    for module in (
        agreement,
        symbolizer,
        stackcores,
        stacks,
        values,
        profiler,
        comm,
        nodes,
        objdump,
        logs,
        traces,
        profiles,
        viewer,
        faults,
        slow,
        verdict,
    )
}


def print_rows(name: str) -> None:
    for row in BENCHMARKS[name].rows():
        print(f"| {name} {row}", flush=True)


names = sys.argv[1:] or list(BENCHMARKS)
if "faults" in names and "slow" not in names:
    names.append("slow")
if unknown := set(names) - set(BENCHMARKS):
    sys.exit(f"no benchmark {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
print("| Benchmark | Measure | sonde | Peer | Ratio | Target |\n" + "|---" * 6 + "|", flush=True)
has_failed = False
for name in names:
    # A child's peak memory starts at its parent's, so each benchmark gets a fresh one.
    process = multiprocessing.get_context("fork").Process(target=print_rows, args=[name])
    process.start()
    process.join()
    has_failed |= process.exitcode != 0
sys.exit(has_failed)
