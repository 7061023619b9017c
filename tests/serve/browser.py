"""Plays the scenes of viewer/tests in a real browser, and runs the jobs that they look at."""

import json
import shutil

import pytest

from comm.jobs import LAUNCHERS
from support import PROGRAMS, ROOT, SONDE, call, need, sonde


def run_script(name, /, *arguments, **expected):
    need("node")
    if not (ROOT / "viewer/node_modules/playwright-core").exists():
        pytest.skip("Playwright is not installed; scripts/test does that")
    variables = {"SONDE": SONDE, "EXPECTED": json.dumps(expected)}
    call("node", ROOT / "viewer/tests" / name, *arguments, env=variables, timeout=300)


def player(group):
    """A function that takes a scene's name and the arguments of `sonde view`."""

    def play(*arguments, **expected):
        need("chromium")
        run_script("play.mjs", group, *arguments, **expected)

    return play


def run_stencil(way, *flags, ranks=4, steps=200, status=None):
    """Its source is in the working folder, where the viewer may show it."""
    need("mpicc.openmpi")
    shutil.copy(PROGRAMS / "stencil.c", ".")
    call("mpicc.openmpi", "-g", "stencil.c", "-o", "stencil")
    job = *LAUNCHERS["openmpi"], ranks, "./stencil", way, steps
    sonde("run", *flags, "--", *job, status=status, env={"OMPI_MCA_mpi_yield_when_idle": 1})


def crash_stencil(*flags):
    """With every rank's stack. Open MPI kills the rest as soon as one has died of its SIGTERM, and
    on a busy machine that can come before another's snapshot."""
    for _ in range(5):
        shutil.rmtree("sonde.data", ignore_errors=True)
        run_stencil("crash", *flags)
        if "neither a stack" not in sonde("report", "--json").stdout:
            return
    pytest.fail("in each run, a rank has left no stack")
