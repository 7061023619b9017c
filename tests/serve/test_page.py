"""The page, in a real browser. viewer/tests/scenes.mjs has what is done there."""

import json
import os
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT, SONDE, build, call, need, running, shared, sonde
from timeline.traces import event, opencl_program, rows, step, write


def play(scene, *arguments, **expected):
    need("node", "chromium")
    if not (ROOT / "viewer/node_modules/playwright-core").exists():
        pytest.skip("Playwright is not installed; scripts/test does that")
    variables = {"SONDE": SONDE, "EXPECTED": json.dumps(expected)}
    call("node", ROOT / "viewer/tests/scenes.mjs", scene, *arguments, env=variables)


@pytest.mark.parametrize("scene", ["moving", "selecting", "comparing", "settings"])
def test_the_timeline(scene):
    clock = dict(ph="C", name="clock", pid=0, ts=0, args={"MHz": 1800})
    write("old.json", step() + [event("=<img src=x>", 500, 0.001, tid=9), clock])
    write("new.json", [event("warm", 0, 1), event("gemm", 300, 70)])
    play(scene, "old.json", *["new.json"] * (scene == "comparing"))


def test_counters_are_charted_and_compared():
    for name, load in ("old.json", 4096), ("new.json", 1024):
        write(name, [event("gemm", 0, 100, **{"load.bytes": load, "mme.percent": 75})])
    play("counters", "old.json", "new.json")


def test_loading_can_be_cancelled():
    os.mkfifo("endless.json")
    with running(
        "sh", "-c", f"yes '{json.dumps(event('k', 0, 1))}' | head -c 2G >endless.json", lines=0
    ):
        play("cancelling", "endless.json")


def check_real(path, name):
    joined = "from kernels k join apis a on a.id = k.launched_by"
    found = rows(
        f"select k.duration_ns, a.name {joined} where k.name = '{name}' order by k.start_ns", path
    )
    ((kernels,),) = rows("select count(*) from kernels", path)
    play(
        "real",
        path,
        name=name,
        calls=len(found),
        first=found[0][0],
        call=found[0][1],
        kernels=kernels,
    )


def test_a_pytorch_trace():
    check_real(shared("traces/nccl128_rank0.json.gz"), "ampere_sgemm_128x64_nn")


def test_a_pocl_recording():
    sonde("trace", "record", opencl_program(), "whole", 7)
    path = Path("sonde.data")
    check_real(path, "bump")


def test_the_rest_of_a_run():
    need("mpirun")
    job = (
        "mpirun",
        "--oversubscribe",
        "--tag-output",
        "-n",
        4,
        build("mpi_job.c", compiler="mpicc"),
        "fault",
        2,
    )
    sonde("run", "--log", "--profile", "--wall", "--stall=3", "--kill", *job, status=124)
    play("failed", "--source", PROGRAMS)


def test_recording_from_the_page():
    play("recording", "--", opencl_program(), "whole", 6)
