"""Stacks of a 64-thread process against eu-stack and GDB, and the merging of many ranks."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from faults import EXTRAS
from harness import SONDE, Command, Row, compare, faster, output, run_once, slower
from records import copy_as_rank

GDB = ["gdb", "-nx", "-batch", "-ex", "thread apply all bt"]


def against_peers(what: str, ours: Command, elfutils: Command, gdb: Command) -> Iterator[Row]:
    costs = compare(*(partial(run_once, command) for command in (ours, elfutils, gdb)))
    yield faster(f"{what}, against eu-stack -i -s", costs[0], costs[1], 2)
    yield faster(f"{what}, against GDB", costs[0], costs[2], 5)


def pause_ms(target: subprocess.Popen[str], command: Command) -> float:
    """The median of the longest time for which a thread of the target did not run."""

    def gap() -> float:
        assert target.stdin and target.stdout
        print(file=target.stdin, flush=True)
        return float(target.stdout.readline())

    gaps = []
    for _ in range(9):
        gap()
        run_once(command)
        gaps.append(gap())
    return statistics.median(gaps)


def pauses(target: subprocess.Popen[str], folder: Path) -> Iterator[Row]:
    pid = str(target.pid)
    output("gcc", harness.ROOT / "tests/programs/no_ptrace.c", "-o", folder / "no_ptrace")
    peer = f"{pause_ms(target, ['eu-stack', '-i', '-s', '-p', pid]):.1f} ms"
    routes: dict[str, list[Path]] = {"ptrace": [], "the agent": [folder / "no_ptrace"]}
    for route, before in routes.items():
        ours = pause_ms(target, [*before, SONDE, "stacks", pid])
        yield Row(f"Pause by {route}, over 20 ms", f"{ours:.1f} ms", peer, ours / 20, 1, True)


def python_rows() -> Iterator[Row]:
    script = harness.ROOT / "bench/programs/python_threads.py"
    interpreters = {
        "Debian's Python": Path("/usr/bin/python3"),
        "conda's Python": EXTRAS / "python3.12/bin/python",
    }
    for name, python in interpreters.items():
        pipe = subprocess.PIPE
        with subprocess.Popen([python, script], stdin=pipe, stdout=pipe) as target:
            assert target.stdout and target.stdout.readline()
            pid = str(target.pid)
            ours, peer = compare(
                partial(run_once, [SONDE, "stacks", pid]),
                partial(run_once, [EXTRAS / "py-spy/bin/py-spy", "dump", "--native", "-p", pid]),
            )
        yield faster(f"17 threads of {name}, against py-spy dump --native", ours, peer, 2)


def write_ranks(snapshot: bytes, folder: Path, count: int) -> None:
    """Copies of a real process file, each with a rank and a pid of its own."""
    folder.mkdir()
    for rank in range(count):
        (folder / f"{rank}.process").write_bytes(copy_as_rank(snapshot, rank, count))


def merging(folder: Path) -> Iterator[Row]:
    output("mpicc", "-O2", "-g", harness.ROOT / "tests/programs/mpi_job.c", "-o", folder / "job")
    launcher = ["mpirun", "--allow-run-as-root", "-n", "1"]
    run = [SONDE, "run", "-o", folder / "run", "--timeout=2", folder / "job", "agree", "0"]
    subprocess.run([*launcher, *map(str, run)], capture_output=True, check=False)
    snapshot = next(folder.glob("run/snapshot-*")).read_bytes()
    for count in 1000, 10_000:
        write_ranks(snapshot, folder / str(count), count)
    few, many = compare(
        *(partial(run_once, [SONDE, "analyze", folder / n]) for n in ("1000", "10000"))
    )
    yield slower("10,000 ranks of 3 snapshots each, against 1,000", many, few, 12)
    yield Row(
        "The same: memory, over 1 GB",
        f"{many.megabytes:.0f} MB",
        "",
        many.megabytes / 1000,
        1,
        True,
    )


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        program = harness.compile_program("threads.cc", folder)
        agent = {"LD_PRELOAD": str(harness.AGENT), "SONDE_DIR": str(folder)}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [program], stdin=pipe, stdout=pipe, text=True, env=os.environ | agent
        ) as target:
            time.sleep(0.5)
            pid = str(target.pid)
            yield from against_peers(
                "Live",
                [SONDE, "stacks", pid],
                ["eu-stack", "-i", "-s", "-p", pid],
                [*GDB, "-p", pid],
            )
            yield from pauses(target, folder)
            output("gcore", "-o", folder / "core", pid)
        core = folder / f"core.{pid}"
        elfutils: Command = ["eu-stack", "-i", "-s", "-e", program, "--core", core]
        yield from against_peers("Core", [SONDE, "analyze", core], elfutils, [*GDB, program, core])
        yield from python_rows()
        yield from merging(folder)
