"""What watching a job costs: for each MPI call, on LAMMPS and DDP, and when attached."""

import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import harness
from faults import EXTRAS
from harness import SONDE, Row, compile_program, output, within
from profiler import MELT, thermodynamics

MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", "-n"
TORCH = EXTRAS / "pytorch/bin"
SPY = EXTRAS / "py-spy/bin/py-spy"
DDP = """
import statistics, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
layers = torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 256)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
optimizer, batch, times = torch.optim.SGD(model.parameters(), 0.01), torch.randn(512, 256), []
for block in range(12):
    start = time.perf_counter()
    for step in range(25):
        optimizer.zero_grad(); model(batch).square().mean().backward(); optimizer.step()
    times.append(time.perf_counter() - start)
if dist.get_rank() == 0: print(statistics.median(times))
time.sleep(0.2); dist.destroy_process_group()
"""
BUSY = """
import signal, sys, time
def away(): return time.perf_counter() - time.thread_time()
start = away()
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print(away() - start)))
def down(n): return down(n - 1) if n else sum(range(1000))
while True: down(20)
"""


def call_cost(folder: Path) -> Row:
    flags = output("pkg-config", "--cflags", "--libs", "ompi-c").split()
    job = [*MPIRUN, "1", str(compile_program("mpi_calls.cc", folder, *flags))]
    times = [(float(output(SONDE, "run", *job)), float(output(*job))) for _ in range(5)]
    ours, plain = min(pair[0] for pair in times), min(pair[1] for pair in times)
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


def ddp_cost(*flags: str, limit: float) -> Row:
    job = TORCH / "torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", "ddp.py"
    ratios = [float(output(SONDE, "run", *flags, *job)) / float(output(*job)) for _ in range(7)]
    what = f"A DDP step under sonde run {' '.join(flags)}"
    return Row(what, "", "", statistics.median(ratios), limit, True)


def attach_cost() -> Row:
    """The time that a busy process spends off its core, for each sample."""

    def pause(*tool: str | Path) -> float:
        with subprocess.Popen([sys.executable, "-c", BUSY], stdout=subprocess.PIPE) as job:
            text = output(*tool, "--duration", "3", "--rate", "100", "--pid", str(job.pid))
            job.terminate()
            samples = int(re.findall(r'amples"?: ?(\d+)', text)[0])
            return float(job.communicate()[0]) / samples * 1e6

    spy = str(SPY), "record", "--native", "-o", "spy.svg"
    ours, peer = (
        statistics.median(pause(*tool) for _ in range(3))
        for tool in ((str(SONDE), "profile", "--json"), spy)
    )
    return Row(
        "Attached: the pause for a sample, against py-spy",
        f"{ours:.0f} us",
        f"{peer:.0f} us",
        ours / peer,
        1,
        True,
    )


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        os.chdir(folder)
        os.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
        yield call_cost(folder)
        Path("in.melt").write_text(re.sub(r"run\s+250", "run 1500", MELT.read_text()))
        yield lammps_cost(limit=1.01)
        size = max(path.stat().st_size for path in Path("sonde.data").glob("*.comm"))
        yield within("The same: a rank's record", size / 1e6, 4, "MB")
        yield lammps_cost("--profile", limit=1.03)
        if TORCH.exists():
            Path("ddp.py").write_text(DDP)
            yield ddp_cost(limit=1.01)
            yield ddp_cost("--profile", limit=1.03)
        if SPY.exists():
            yield attach_cost()
