"""The cost of tracing a launch, and of reading large traces, against Python's json module."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from harness import SONDE, Cost, Row, compare, faster, output, run_once, slower

STEP = (
    '{{"ph":"X","cat":"cpu_op","name":"aten::op{k}","pid":4037,"tid":4037,"ts":@{t:06}.125,'
    '"dur":17.5,"args":{{"External id":{n},"Ev Idx":{n}}}}},\n'
    '{{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":4037,"tid":4037,'
    '"ts":@{t:06}.750,"dur":5.25,"args":{{"External id":{n},"cbid":211,"correlation":#{n:05}}}}},\n'
    '{{"ph":"X","cat":"kernel","name":"void at::native::elementwise_kernel<128, {k}, float>(int)",'
    '"pid":0,"tid":{s},"ts":@{u:06}.5,"dur":{d}.375,"args":{{"stream":{s},"correlation":#{n:05}}}}},\n'
)


def write_trace(path: Path, events: int) -> None:
    """In the shape of PyTorch's: an operator, its launch and its kernel, over and over."""
    steps = 33_334
    block = "".join(
        STEP.format(n=n, k=n * 7 % 200, t=25 * n, u=25 * n + 9, s=7 + n % 3, d=n * 13 % 60)
        for n in range(steps)
    )
    with open(path, "w") as file:
        file.write('{"traceEvents":[\n')
        for number in range(1, events // (3 * steps) + 2):
            file.write(block.replace("@", str(1712195495 + number)).replace("#", str(number)))
        file.write('{"ph":"i","name":"end","pid":0,"tid":0,"ts":1712195496000000}]}')


def added_row(what: str, cost: Cost, plain: Cost, most_added: float) -> Row:
    times = f"{cost.seconds * 1e6:.2f} us", f"{plain.seconds * 1e6:.2f} us"
    target = round(1 + most_added / plain.seconds, 2)
    return Row(what, *times, cost.seconds / plain.seconds, target, True)


def launch_rows(folder: Path) -> Iterator[Row]:
    program = harness.compile_program("launches.cc", folder, "-lOpenCL")

    def launch(*before: str | Path) -> Cost:
        return Cost(float(output(*before, program)) / 1e9, 0)

    record = partial(launch, SONDE, "trace", "record", "-o", folder / "run")
    run = partial(launch, SONDE, "run", "-o", folder / "run")
    unrecorded = partial(record, "--no-launches")
    plain, recorded, *traced = compare(
        launch, run, partial(unrecorded, "--no-cpu-time"), unrecorded, rounds=9
    )
    yield added_row("A launch under sonde run", recorded, plain, 2e-6)
    for what, cost, most in zip(("without", "with"), traced, (1e-6, 2.2e-6), strict=True):
        yield added_row(f"A launch, traced {what} CPU time", cost, plain, most)


def python_launch_rows(folder: Path) -> Iterator[Row]:
    """Without a device the runtime refuses at once, which leaves the cost of the record."""
    runtime = Path("/usr/local/cuda/lib64/libcudart.so")
    if not runtime.exists():
        return
    script = harness.ROOT / "bench/programs/python_launches.py"
    linking = "-shared", "-fPIC", runtime, f"-Wl,-rpath={runtime.parent}"
    library = harness.compile_program("cuda_launch.cc", folder, *linking)

    def launch(*before: str | Path) -> Cost:
        return Cost(float(output(*before, sys.executable, script, library)) / 1e9, 0)

    plain, recorded = compare(launch, partial(launch, SONDE, "run", "-o", folder / "run"), rounds=5)
    yield added_row("A launch below 30 frames of Python", recorded, plain, 2e-6)


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        yield from launch_rows(folder)
        yield from python_launch_rows(folder)
        trace = folder / "trace.json"
        again = partial(run_once, [SONDE, "trace", "summary", trace])

        def first() -> Cost:
            shutil.rmtree(folder / "cache/sonde", ignore_errors=True)
            return again()

        write_trace(trace, 5_000_000)
        load = "import json, sys; json.load(open(sys.argv[1]))"
        python = partial(run_once, [sys.executable, "-c", load, trace])
        small, second, theirs = compare(first, again, python, rounds=3)
        yield faster("First summary of 5 million events, against json.load", small, theirs, 5)
        yield faster("The second, against the first", second, small, 10)
        write_trace(trace, 50_000_000)
        large = first()
        yield slower("50 million events, against 5 million", large, small, 12)
        for what, cost in ("5", small), ("50", large):
            yield harness.within(f"Memory at {what} million", cost.megabytes, 512, "MB")
