import csv
import json

from support import sonde
from timeline.test_import import check_round_trip
from timeline.traces import event, rows, step, summary, table, write


def test_why_it_is_slow():
    report = summary(write("t.json", step()))
    keys = "span", "busy", "idle", "compute", "communication", "overlap", "copy"
    assert [report["devices"][0][key + "_ns"] // 1000 for key in keys] == [
        900,
        160,
        740,
        100,
        100,
        50,
        10,
    ]
    gap = report["gaps"][0]
    assert (gap["duration_ns"], gap["host"], gap["host_ns"]) == (740000, "load_batch", 600000)
    assert (report["launch_latency"]["min_ns"], report["launch_latency"]["max_ns"]) == (
        10000,
        40000,
    )
    assert table(report, "copies", "direction", "gb_per_s") == {
        "Memcpy HtoD": ("host to device", 2)
    }
    assert (
        "For 82% of the time, the devices have no work"
        in sonde("trace", "summary", "t.json").stdout
    )


def test_percentiles():
    (row,) = summary(write("t.json", [event("k", 200 * i, i) for i in range(1, 101)]))["kernels"]
    assert [row[key + "_ns"] // 1000 for key in ("min", "p50", "p90", "p99", "max")] == [
        1,
        50,
        90,
        99,
        100,
    ]


def test_the_straggler_is_the_rank_that_waits_least():
    for rank in range(4):
        work = 90 if rank == 2 else 30
        events = [event("gemm", 0, work, correlation=1), event("ncclAllReduce", work, 100 - work)]
        write(f"ranks/{9 - rank}.json", events, distributedInfo={"rank": rank})
    assert summary("ranks")["straggler"]["rank"] == 2
    assert summary("ranks/9.json", "ranks/8.json")["straggler"] is None
    check_round_trip("ranks")


def test_diff():
    write("old.json", step())
    write("new.json", step() + [event("gemm", 2000, 70)])
    (change,) = summary("--diff", "old.json", "new.json")["diff"]
    assert (change["name"], change["calls_after"], change["change_ns"]) == ("gemm", 2, 70000)
    assert "70.000 us" in sonde("trace", "summary", "--diff", "old.json", "new.json").stdout


def test_a_thread_is_chosen_with_what_it_launched():
    write("t.json", step())
    assert list(table(summary("--target-tid=51", "t.json"), "kernels")) == ["ncclKernel_AllReduce"]
    assert len(summary("--target-pid=50", "t.json")["kernels"]) == 2
    assert "no such" in sonde("trace", "summary", "--target-pid=9", "t.json", status=1).stderr


def test_queries():
    write("t.json", step())
    sql = "select k.name, a.tid from kernels k join apis a on a.id = k.launched_by"
    assert rows(sql, "t.json") == [("gemm", 50), ("ncclKernel_AllReduce", 51)]
    result = sonde("trace", "query", "--csv", "t.json", "select avg(bytes) b from copies")
    assert result.stdout == "b\n20000\n"
    assert (
        "no such column" in sonde("trace", "query", "select x from apis", "t.json", status=1).stderr
    )


def test_dumps():
    write("t.json", step() + [event('=cmd|"x",1', 2000, 1)])
    kernels = list(csv.DictReader(sonde("trace", "dump", "--csv", "t.json").stdout.splitlines()))
    assert [kernel["name"] for kernel in kernels[:2]] == ["gemm", '\'=cmd|"x",1']
    assert (kernels[0]["start_ns"], kernels[0]["launch_ns"]) == ("10000", "0")
    events = json.loads(sonde("trace", "dump", "t.json").stdout)["traceEvents"]
    assert sorted(e["ph"] for e in events if e.get("id") == "0x1") == ["f", "s"]
    assert all(isinstance(e["pid"], int) for e in events)
