"""Stacks that were taken of a pause say nothing of how the job ends later."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from comm.jobs import mpi_job, verdict
from support import SONDE, running, sonde, wait_until

JOB = """
import os, sys, time
if sys.argv[1] == "mpi":
    from mpi4py import MPI
    meet, rank = MPI.COMM_WORLD.Barrier, MPI.COMM_WORLD.rank
else:
    meet, rank = lambda: sum(range(100_000)), 1
if rank == 1:
    print("paused", flush=True)
    open("gate").close()
while True:
    meet()
"""


def places():
    return [f for f in verdict()["findings"] if f["file"] and f["file"].endswith("job.py")]


@pytest.mark.parametrize("kind", ["mpi", "alone"])
def test_a_job_that_went_on_is_no_hang(kind):
    Path("job.py").write_text(JOB)
    os.mkfifo("gate")
    launcher = mpi_job("stencil.c", ranks=2)[:-1] if kind == "mpi" else []
    command = SONDE, "run", *launcher, "/usr/bin/python3", "job.py", kind
    with running(*command, stderr=subprocess.DEVNULL) as run:
        time.sleep(1.5)
        sonde("stacks", "sonde.data")
        assert places()
        Path("gate").write_text("")
        wait_until(lambda: sonde("status") and not places())
        run.send_signal(signal.SIGSTOP)
        subprocess.run(["pkill", "-KILL", "-s", str(run.pid)], check=True)
    wait_until(lambda: verdict()["state"] == "ended")
    assert verdict()["outcome"] != "hang" and not places()
