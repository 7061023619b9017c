"""The timeline, in a real browser."""

import json
import os
from pathlib import Path

import pytest

from serve.browser import player
from support import running, shared, sonde
from timeline.traces import event, host, opencl_program, rows, step, write

play = player("timeline")


@pytest.mark.parametrize("scene", ["moving", "selecting", "comparing"])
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


@pytest.mark.parametrize("scene", ["exporting", "resizing", "hurrying"])
def test_many_names_and_nested_kernels(scene):
    outer = [event(f"k{i % 1450}", 10 * i, 8) for i in range(4350)]
    play(scene, write("t.json", outer + [event("inner", 30 * i + 1, 2) for i in range(1450)]))


def test_a_part_and_a_cut_off_trace_say_so():
    write("long.json", [event("tick", 1e6 * i, 1e5) for i in range(20)])
    Path("cut.json").write_text(Path("long.json").read_text()[:-300])
    play("part", "--from=10", "--to=12", "long.json", "cut.json")


def test_the_lower_run_is_searched_and_aligned_by_stream_and_step():
    def steps(numbers):
        marks = [
            host(f"ProfilerStep#{n}", 1000 * i, 900, "user_annotation")
            for i, n in enumerate(numbers)
        ]
        return marks + [event("gemm", 1000 * i + 100, 100) for i in range(len(numbers))]

    write("a/t.json", [*steps([1, 2]), event("only", 500, 100, tid=9)])
    write("b/t.json", [event("gemm", at, 50, tid=3) for at in (2010, 2400)] + steps([0, 1, 2]))
    play("lower", "a/t.json", "b/t.json")


def test_ranks_share_a_timeline_and_a_finding_leads_there():
    for rank in range(4):
        events = []
        for number, late in enumerate([3000, 4000, 7000]):
            start, work = 10_000 * number, late if rank == 2 else 1000
            events += [
                event("gemm", start, work),
                event("ncclKernel_AllReduce", start + work, late + 500 - work),
            ]
        write(f"job/{rank}.json", events, distributedInfo={"rank": rank, "world_size": 4})
    play("ranks", "job")
