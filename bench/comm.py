"""What the record of MPI calls costs: for each call, and on LAMMPS."""

import os
import re
import statistics
from collections.abc import Iterator
from pathlib import Path

import harness
from harness import SONDE, Row, compile_program, output, within
from profiler import MELT, thermodynamics

MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", "-n"


def call_cost(folder: Path) -> Row:
    flags = output("pkg-config", "--cflags", "--libs", "ompi-c").split()
    job = [*MPIRUN, "1", str(compile_program("mpi_calls.cc", folder, *flags))]
    times = [(float(output(SONDE, "run", *job)), float(output(*job))) for _ in range(5)]
    ours, plain = map(min, zip(*times, strict=True))
    what = "An MPI call: the time added, over 60 ns"
    return Row(what, f"{ours:.0f} ns", f"{plain:.0f} ns", (ours - plain) / 60, 1, True)


def lammps_cost(*flags: str, limit: float) -> Row:
    """The median ratio of many short pairs of runs, since this machine's speed drifts."""
    job = [*MPIRUN, "2", "lmp", "-in", "in.melt", "-log", "none"]
    ratios = []
    for _ in range(21):
        logs = output(SONDE, "run", *flags, *job), output(*job)
        assert thermodynamics(logs[0]) == thermodynamics(logs[1]), "the results have changed"
        ours, plain = (float(re.findall(r"Loop time of (\S+)", log)[0]) for log in logs)
        ratios.append(ours / plain)
    return Row(
        f"LAMMPS under sonde run {' '.join(flags)}", "", "", statistics.median(ratios), limit, True
    )


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        os.chdir(folder)
        yield call_cost(folder)
        Path("in.melt").write_text(re.sub(r"run\s+250", "run 1500", MELT.read_text()))
        yield lammps_cost(limit=1.01)
        size = max(path.stat().st_size for path in Path("sonde.data").glob("*.comm"))
        yield within("The same: a rank's record", size / 1e6, 4, "MB")
