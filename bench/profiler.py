"""The sampler against libunwind, an empty handler and perf; memory profiles against heaptrack."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import harness
from faults import EXTRAS
from harness import BUILD, SONDE, Row, compare, compile_program, faster, output, run_once

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
TORCH = EXTRAS / "pytorch/bin/python"
TRAINING = """
import torch
torch.set_num_threads(1)
model, batch = torch.nn.TransformerEncoderLayer({0}, 4, 4 * {0}), torch.randn({1}, 8, {0})
optimizer = torch.optim.AdamW(model.parameters())
for _ in range({2}):
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
"""


def backtraces(folder: Path) -> Row:
    program = compile_program(
        "backtraces.cc", folder, f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lswlu", "-lunwind"
    )
    ours, libunwind, glibc = map(float, output(program).split())
    return Row(
        f"A frame of a backtrace (glibc: {glibc:.0f} ns)",
        f"{ours:.1f} ns",
        f"{libunwind:.1f} ns",
        libunwind / ours,
        1.5,
    )


def handler(folder: Path) -> Row:
    program = compile_program("handler.cc", folder)
    empty = float(output(program))
    ours = float(output(SONDE, "run", "--profile", program))
    return Row(
        "The handler's own work at depth 32, over 2 us",
        f"{ours:.2f} us",
        f"{empty:.2f} us",
        (ours - empty) / 2,
        1,
        True,
    )


def load_profile() -> Any:
    return json.loads(output(SONDE, "profile", "--json", "--no-inlines"))


def rates(folder: Path) -> Iterator[Row]:
    output("gcc", "-O2", harness.ROOT / "tests/programs/split.c", "-o", folder / "split")
    for clock in "task-clock", "monotonic":
        output(
            SONDE, "run", "--profile", "--rate=10000", f"--clock={clock}", folder / "split", "split"
        )
        rate = load_profile()["achieved_rate"]
        yield Row(f"The rate by {clock}", f"{rate:.0f} Hz", "10000 Hz", rate / 10000, 0.9)


def thermodynamics(log: str) -> list[str]:
    return re.findall(r"^ +\d+(?: +-?[\d.]+){5} *$", log, re.MULTILINE)


def perf_shares() -> dict[str, float]:
    """LAMMPS's top five. libc's differ, since sonde counts the kernel's time at its call."""
    options = "--stdio", "--no-children", "-gnone", "--no-inline", "-n", "--sort=comm,symbol"
    text = output("perf", "report", "-iperf.data", *options)
    rows = re.findall(r"^ +[\d.]+% +(\d+) +lmp +\[.\] (\S+)", text, re.MULTILINE)
    total = sum(int(count) for count, _ in rows)
    own = [(name, int(count)) for count, name in rows if name.startswith("LAMMPS")]
    return {name: 100 * count / total for name, count in own[:5]}


def lammps(launcher: list[str], label: str) -> Iterator[Row]:
    job = [*launcher, "lmp", "-in", "in.melt", "-log", "none"]
    plain = thermodynamics(output(*job))
    # Both sample the same run.
    perf = "perf", "record", "-q", "-operf.data", "-F1000", "--call-graph", "dwarf"
    watched = thermodynamics(output(*perf, SONDE, "run", "--profile", *job))
    assert plain and plain == watched, "the results have changed"
    profile = load_profile()
    complete = profile["complete"] / profile["samples"]
    yield Row(f"{label}: complete stacks", f"{complete:.3%}", "", complete, 0.999)
    ours = {
        f["name"].split("(")[0]: 100 * f["self"] / profile["samples"]
        for f in reversed(profile["functions"])
    }
    gap = max(abs(share - ours.get(name, 0)) for name, share in perf_shares().items())
    yield Row(
        f"{label}: largest gap to perf's top five, over 3 points",
        f"{gap:.2f}",
        "",
        gap / 3,
        1,
        True,
    )
    size = sum(file.stat().st_size for file in Path("sonde.data").iterdir())
    peer = Path("perf.data").stat().st_size
    yield Row(
        f"{label}: recording", f"{size / 1e3:.0f} kB", f"{peer / 1e3:.0f} kB", peer / size, 50
    )
    costs = compare(
        partial(run_once, [SONDE, "profile"]),
        partial(run_once, ["perf", "report", "-iperf.data", "--stdio"]),
        rounds=3,
    )
    yield faster(f"{label}: report", costs[0], costs[1], 5)


def training_seconds(*tool: str | Path) -> float:
    """Its CPU time, with start-up and the tool's own processes."""
    return run_once([*tool, TORCH, "train.py"]).cpu_seconds


def memory(label: str, width: int, length: int, steps: int) -> Iterator[Row]:
    Path("train.py").write_text(TRAINING.format(width, length, steps))
    turns = [
        (training_seconds(), training_seconds(SONDE, "run", "--profile-memory")) for _ in range(5)
    ]
    plain, ours = min(turn[0] for turn in turns), min(turn[1] for turn in turns)
    peer = min(training_seconds("heaptrack", "-o", "peer") for _ in range(2))
    what = f"--profile-memory on PyTorch with {label} tensors, CPU time"
    yield Row(f"{what} over no sonde", f"{ours:.2f} s", f"{plain:.2f} s", ours / plain, 1.05, True)
    yield Row(f"{what} against heaptrack", f"{ours:.2f} s", f"{peer:.2f} s", peer / ours, 1)


def memory_rows() -> Iterator[Row]:
    if TORCH.exists():
        yield from memory("large", 256, 128, 150)
        yield from memory("small", 32, 16, 6000)


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        os.chdir(folder)
        yield backtraces(folder)
        yield handler(folder)
        yield from rates(folder)
        yield from memory_rows()
        Path("in.melt").write_text(re.sub(r"run\s+250", "run 2500", MELT.read_text()))
        yield from lammps([], "LAMMPS")
        yield from lammps(
            ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"], "LAMMPS on 4 ranks"
        )
