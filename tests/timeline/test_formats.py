"""Every vendor's profile opens by its content, and a damaged one is said to be so."""

import gzip
import json
from pathlib import Path

import pytest

from support import sonde
from timeline import profiles
from timeline.traces import OP_SUMMARY, event, summary, table, write

TIMELINES = {
    "nsys": lambda: profiles.nsys("made").read_bytes(),
    "rocpd": lambda: profiles.rocpd("made").read_bytes(),
    "rocprof_table": profiles.ROCPROF_KERNELS.encode,
    "rocprof_json": profiles.rocprof_json,
    "xplane": profiles.xplane,
    "perfetto": profiles.perfetto,
}


def refusal(path):
    result = sonde("trace", "summary", path, status=None)
    assert result.returncode > 0 and str(path) in result.stderr
    return result.stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", TIMELINES)
def test_a_format_is_told_by_its_content(kind, pack):
    path = Path("性能 数据?#.bin")
    path.write_bytes(content := pack(TIMELINES[kind]()))
    report = summary(path)
    assert table(report, "kernels", "calls", "total_ns") == {"gemm": (2, 300)}
    assert [(device["span_ns"], device["busy_ns"]) for device in report["devices"]] == [(1200, 300)]
    assert report["warnings"] == [] and path.read_bytes() == content


def test_the_forms_of_one_run_count_once():
    Path("out").mkdir()
    profiles.rocpd("out/5_results.db")
    Path("out/5_results.json").write_bytes(profiles.rocprof_json())
    Path("out/5_results.pftrace").write_bytes(profiles.perfetto())
    for pid in 5, 6:
        Path(f"out/{pid}_kernel_trace.csv").write_text(profiles.ROCPROF_KERNELS)
    assert table(summary("out"), "kernels", "calls") == {"gemm": (4,)}


def test_a_row_of_totals_is_no_kernel():
    Path("k.csv").write_text(profiles.ROCPROF_KERNELS + '"Total",,,,,1000,9000\n')
    report = summary("k.csv")
    assert table(report, "kernels", "calls") == {"gemm": (2,)}
    assert "k.csv:4: left out" in report["warnings"][0]


def test_a_copy_of_so_many_bytes_with_a_point():
    copy = '"ph":"X","cat":"gpu_memcpy","name":"Memcpy HtoD","pid":0,"tid":7,"ts":1,"dur":2'
    Path("t.json").write_text("[{" + copy + ',"args":{"bytes":4096.0}}]')
    assert summary("t.json")["copies"][0]["bytes"] == 4096


def test_samples_with_other_columns_first():
    rows = "power [W],health,name,device,host,time_ns\n60,ok,A,0,n,10.0\n70,ok,A,0,n,1e+18\n"
    Path("n.devices").write_text(rows)
    report = summary("n.devices")
    assert report["events"] == 1 and "no plain number" in report["warnings"][0]


def test_a_closed_format_is_named_with_its_export():
    Path("my run.nsys-rep").write_bytes(bytes(range(99)))
    assert "nsys export --type sqlite 'my run.nsys-rep'" in refusal("my run.nsys-rep")
    assert "stc-prof dump" in refusal(profiles.database("other.db", "create table t(a)"))


def test_a_damaged_database_is_refused_and_the_others_are_read():
    Path("out").mkdir()
    Path("out/cut.sqlite").write_bytes(profiles.nsys("out/whole.sqlite").read_bytes()[:700])
    assert "the database cannot be read" in refusal("out/cut.sqlite")
    report = summary("out")
    assert report["kernels"][0]["calls"] == 2 and "cut.sqlite" in report["warnings"][0]


def test_a_view_without_end_is_refused():
    script = """
        create table rocpd_kernel_dispatch(a);
        create view kernels as with recursive n(i) as (select 1 union all select i + 1 from n)
            select 'k' name, i start, i "end", 1 pid, 0 agent_type_index, 1 stream_id, 1 queue_id,
            1 stack_id from n where i < 0"""
    assert "does not end" in refusal(profiles.database("endless.db", script))


def test_rounded_times_are_said_to_be_so():
    text = OP_SUMMARY.replace('"1704161511420289.011\t"', "1.70416E+15")
    Path("op_summary.csv").write_text(text.replace("1704161511420294.011\t", "1.70416E+15"))
    report = summary("op_summary.csv")
    assert "spreadsheet" in report["warnings"][0] and report["devices"] == []
    assert table(report, "kernels", "total_ns")["MatMul"] == (10500,)


def test_unknown_work_on_a_device_is_counted():
    events = [
        event("gemm", 0, 5),
        event("novel", 9, 5, "quantum_op"),
        event("n", 20, 5, "quantum_op"),
    ]
    (warning,) = summary(write("t.json", events))["warnings"]
    assert "2 events" in warning and "quantum_op" in warning


def test_a_memory_snapshot_says_what_holds_the_memory():
    Path("snapshot.pickle").write_bytes(profiles.snapshot())
    report = summary("snapshot.pickle")
    (holder,) = report["memory"][0]["holders"]
    assert (holder["bytes"], holder["place"]) == (4 << 20, "keep at train.py:7")
    kinds = [found["kind"] for found in report["opportunities"]]
    assert kinds == ["out-of-memory", "memory-holder", "fragmentation"]


def test_ascend_tells_of_a_slow_link():
    Path("rank0").mkdir()
    names = "communication.json", "communication_matrix.json"
    for name, content in zip(names, profiles.communication(), strict=True):
        Path("rank0", name).write_bytes(content)
    report = summary("rank0")
    (times,) = report["reported_collectives"]
    assert (times["transit_ns"], times["waiting_ns"], times["idle_ns"]) == (2e6, 3e6, 4e6)
    assert [link["gb_per_s"] for link in report["links"]] == [8, 8, 0.8]
    assert report["opportunities"][0]["kind"] == "slow-link"


def test_a_copy_is_left_out_and_names_do_not_matter():
    content = Path(write("out/trace", [event("gemm", 0, 5)])).read_bytes()
    Path("out/trace.json.gz").write_bytes(gzip.compress(content))
    Path("out/k.csv").write_text(profiles.ROCPROF_KERNELS)
    Path("out/notes.txt").write_text("Not a trace\n")
    report = summary("out")
    (warning,) = report["warnings"]
    assert report["kernels"][0]["calls"] == 3 and "is a copy of" in warning


def test_a_packed_database_in_wal_mode():
    content = profiles.database(profiles.nsys("made"), "pragma journal_mode = wal").read_bytes()
    Path("t.sqlite.gz").write_bytes(gzip.compress(content))
    assert summary("t.sqlite.gz")["kernels"][0]["calls"] == 2


def test_a_second_trace_in_a_file_is_mentioned():
    Path("two.json").write_text(Path(write("t.json", [event("gemm", 0, 5)])).read_text() * 2)
    assert "another trace follows" in summary("two.json")["warnings"][0]


def test_rewritten_json_of_rocprof():
    Path("r.json").write_text(json.dumps(json.loads(profiles.rocprof_json(), parse_int=float)))
    assert table(summary("r.json"), "kernels", "total_ns") == {"gemm": (300,)}
    Path("r.json").write_text(json.dumps(json.loads(profiles.rocprof_json()), sort_keys=True))
    assert "reordered" in summary("r.json")["warnings"][0]
