"""What a summary concludes, on traces with one planted fault each."""

import json

import pytest

from support import sonde
from timeline.traces import event, host, summary, write

MS = 1000


def kinds(report):
    return [found["kind"] for found in report["opportunities"]]


def launch(name, at, start, duration, **args):
    return [
        host("cudaLaunchKernel", at, 5, "cuda_runtime", correlation=at + 1),
        event(name, start, duration, correlation=at + 1, **args),
    ]


def write_ranks(works, clocks=(0, 0, 0), run=""):
    """Each step ends with an all-reduce that takes 1 ms once the last rank has joined it."""
    args = {"Collective name": "allreduce", "In msg nelems": 250_000, "dtype": "Float"}
    for rank, clock in enumerate(clocks):
        events, at = [], clock
        for number, step in enumerate(works):
            work, end = step[rank] * MS, (max(step) + 1) * MS
            events.append(host(f"ProfilerStep#{number}", at, end, "user_annotation"))
            events.append(event("gemm", at, work))
            events.append(event("ncclDevKernel_Generic", at + work, end - work, **args))
            at += end
        write(f"ranks/{run}{rank}.json", events, distributedInfo={"rank": rank, "world_size": 3})
    return "ranks"


def test_collectives_are_split_whatever_the_clocks_say():
    report = summary(write_ranks([(10, 10, 30)] * 4, clocks=(0, 7 * MS, 900 * MS)))
    assert (report["straggler"]["rank"], kinds(report)[0]) == (2, "straggler")
    members = sorted((m["rank"], m["waiting_ns"], m["clock_offset_ns"]) for m in report["members"])
    assert members == [(0, 80e6, 0), (1, 80e6, 7e6), (2, 0, 900e6)]
    (row,) = report["collectives"]
    assert (row["type"], row["transfer_ns"], row["gb_per_s"]) == ("all_reduce", 12e6, 1)
    assert [step["straggler"] for step in report["steps"]] == [2] * 4
    path = report["critical_path"]
    assert (path["compute_ns"], path["communication_ns"]) == (120e6, 4e6)


def test_the_report_takes_a_traces_finding():
    write_ranks([(10, 30, 10)] * 4)
    slow = json.loads(sonde("report", "--json", "ranks", status=None).stdout)["slow"]
    assert slow["ranks"] == "1"


def test_ranks_that_take_turns_have_no_straggler():
    report = summary(write_ranks([(30, 10, 10), (10, 30, 10), (10, 10, 30)]))
    assert (report["straggler"], kinds(report)[0]) == (None, "uneven-ranks")


def test_a_balanced_job_has_no_finding():
    assert kinds(summary(write_ranks([(50, 50, 50)] * 5))) == []


def test_a_step_that_stands_out():
    report = summary(write_ranks([(50, 50, 50)] * 5 + [(200, 200, 200), (50, 50, 50)]))
    assert [step["step"] for step in report["steps"] if step["stands_out"]] == [5]
    assert kinds(report) == ["slow-steps"]


def test_two_runs_in_one_folder_are_kept_apart():
    write_ranks([(10, 10, 10.1)] * 4, run="first")
    report = summary(write_ranks([(10, 10, 30)] * 4, clocks=[9000 * MS] * 3, run="second"))
    assert report["opportunities"][0]["saving_ns"] == 80e6
    assert report["straggler"]["rank"] == 2 and "several runs" in report["warnings"][0]


def test_missing_ranks_are_mentioned():
    report = summary(write_ranks([(10, 10, 30)] * 4, clocks=(0, 0)))
    assert any("2 of the job's 3 ranks" in finding for finding in report["findings"])


def test_a_rank_is_late_because_of_its_host():
    for rank, pause in enumerate((0, 5 * MS)):
        events = []
        for at in range(0, 104 * MS, 26 * MS):
            events += [host("preprocess", at, pause), event("gemm", at + pause, 20 * MS)]
            events += [event("ncclAllReduce", at + pause + 20 * MS, 6 * MS - pause)]
        write(f"ranks/{rank}.json", events, distributedInfo={"rank": rank})
    assert summary("ranks")["straggler"]["why"].endswith("it was in preprocess")


def test_gloos_threads_wait_at_the_same_time():
    for rank, joins in enumerate((1, 20)):
        calls = [
            host("gloo:all_reduce", (21 * step + joins) * MS, (21 - joins) * MS, tid=thread)
            for step in range(5)
            for thread in (1, 2)
        ]
        write(f"ranks/r{rank}.json", calls, distributedInfo={"rank": rank, "pg_config": []})
    report = summary("ranks")
    assert report["straggler"]["rank"] == 1
    assert [(m["waiting_ns"], m["delay_ns"]) for m in report["members"]] == [(95e6, 0), (0, 95e6)]
    assert (
        json.loads(sonde("report", "--json", "ranks", status=None).stdout)["slow"]["ranks"] == "1"
    )


def test_a_job_with_no_device_waits_for_its_loader():
    events = [host("enumerate(DataLoader)#_Iter.__next__", 0, 70), host("aten::mm", 70, 30)]
    assert kinds(summary(write("t.json", events))) == ["data-loader"]


@pytest.mark.parametrize(
    ("name", "category", "kind"),
    [
        ("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", "cpu_op", "data-loader"),
        ("Python GC", "python_function", "garbage-collection"),
        ("_compile.compile_inner (dynamo_timed)", "cpu_op", "compiling"),
        ("cudaMalloc", "cuda_runtime", "allocation"),
        ("tokenize", "user_annotation", "host-bound"),
    ],
)
def test_all_idle_time_has_a_cause(name, category, kind):
    events = []
    for at in range(0, 100 * MS, 10 * MS):
        events += [host(name, at, 8 * MS, category), *launch("gemm", at + 8 * MS, at + 8010, 1900)]
    report = summary(write("t.json", events))
    assert kinds(report) == [kind]
    (device,) = report["devices"]
    assert sum(device["idle_by_cause"].values()) == device["idle_ns"]


def test_a_host_that_launches_too_slowly():
    events = [one for at in range(0, 4000, 40) for one in launch("add", at, at + 7, 3)]
    assert kinds(summary(write("t.json", events))) == ["launch-bound"]


def test_pageable_copies():
    events = [event("Memcpy HtoD (Pageable -> Device)", 0, 900, "gpu_memcpy"), event("k", 900, 99)]
    assert kinds(summary(write("t.json", events))) == ["pageable-copies"]


@pytest.mark.parametrize(
    ("call", "kind"),
    [("nccl:recv 0<-1", "pipeline-bubbles"), ("nccl:all_to_all", "exposed-communication")],
)
def test_bubbles_need_a_pipeline(call, kind):
    events = [host(call, 0, 9), event("ncclDevKernel_SendRecv", 0, 900), event("k", 900, 99)]
    assert kinds(summary(write("t.json", events))) == [kind]


def test_device_time_by_operator_and_range():
    events = [
        host("forward", 0, 50, "user_annotation"),
        host("aten::mm", 1, 20, **{"Input Dims": [[1000, 2000], [2000, 500]]}),
        *launch("gemm", 5, 30, 1000),
    ]
    report = summary(write("t.json", events))
    (operator,) = report["operators"]
    assert (operator["name"], operator["flop_per_s"]) == ("aten::mm", 2e12)
    assert [(r["name"], r["device_ns"]) for r in report["launching_ranges"]] == [("forward", 1e6)]
