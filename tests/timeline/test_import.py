import gzip
import json
import os
import random
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from support import shared, sonde
from timeline.traces import MSPROF, OP_SUMMARY, event, rows, step, summary, table, write

TABLES = {
    "kernel": "kernels",
    "cuda_runtime": "apis",
    "gpu_memcpy": "copies",
    "gpu_memset": "copies",
}
PUBLIC = "mi250_rocm_train", "a100_alexnet", "v100_epoch_ns", "nccl128_rank0", "nccl128_rank1"


def check_round_trip(path):
    dumped = sonde("trace", "dump", path).stdout
    json.loads(dumped)
    Path("dumped.json").write_text(dumped)
    assert summary("dumped.json") | {"warnings": []} == summary(path) | {"warnings": []}
    assert sonde("trace", "dump", "dumped.json").stdout == dumped


@pytest.mark.parametrize("name", PUBLIC)
def test_public_traces_equal_exact_decimals(name):
    path = shared(f"traces/{name}.json.gz")
    data = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)
    slices = [e for e in data["traceEvents"] if e["ph"] == "X"]
    expected = {key: {} for key in TABLES.values()}
    for e in slices:
        if e["cat"] in TABLES:
            calls, total = expected[TABLES[e["cat"]]].get(e["name"], (0, 0))
            expected[TABLES[e["cat"]]][e["name"]] = calls + 1, total + e["dur"] * 1000
    report = summary(path)
    assert {key: table(report, key, "calls", "total_ns") for key in expected} == expected
    assert report["warnings"] == []
    base = data.get("baseTimeNanoseconds", 0)
    stored = rows("select start_ns, duration_ns from events where kind != 'instant'", path)
    assert Counter(stored) == Counter((e["ts"] * 1000 + base, e["dur"] * 1000) for e in slices)
    check_round_trip(path)


def read(text):
    Path("t.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    return rows("select name, start_ns, duration_ns from events order by 2, 1", "t.json")


A = '{"ph":"X","name":"a","pid":"p","tid":18446744073709551615,"ts":1,"dur":2}'


@pytest.mark.parametrize(
    "text",
    [
        f"[{A}",
        f"[{A},\r\n",
        f"\ufeff[{A},]",
        f"{A}\n",
        f'{{"x":{{"y":["]\\"}}"]}},"displayTimeUnit":"ns","traceEvents":[{A}]}}',
        f'{{"traceEvents":[{A},{{"ph":"X","na',
        f'[{{"ph":"X","name":"b","ts":null}},{A}]',
        f'[{{"ph":"X" oops }},\n{A}]',
        "[" + A.replace('"ts":1', '"ts":"1.0"').replace('"dur":2', '"dur":0.02e+2') + "]",
    ],
)
def test_forms(text):
    assert read(text) == [("a", 1000, 2000)]


@pytest.mark.parametrize(
    "written, name",
    [
        (b'say "hi", twice', 'say "hi", twice'),
        (b"C:\\dir\\", "C:\\dir\\"),
        (b"two\nlines\x01", "two\nlines\x01"),
        (b"bad \xff", "bad \ufffd"),
        (b"\\u7b97 \\ud83d\\ude00", "算 😀"),
    ],
)
def test_names(written, name):
    middle = b'{"name":"%s","args":{"n":"%s"},"ph":"X","ts":0,"dur":1}' % (written, written)
    assert read(b"[%s,%s]" % (middle, A.encode())) == [(name, 0, 1000), ("a", 1000, 2000)]
    assert json.loads(rows("select args from events limit 1", "t.json")[0][0]) == {"n": name}
    check_round_trip("t.json")


def test_ends_are_joined_whatever_their_order_and_balance():
    marks = [
        ("E", "", 9),
        ("B", "a", 1),
        ("B", "b", 2),
        ("E", "a", 3),
        ("E", "", 0),
        ("B", "c", 10),
    ]
    marks += [("B", "d", 11), ("E", "", 11)]
    text = json.dumps([dict(ph=ph, name=name, ts=ts, pid=1, tid=1) for ph, name, ts in marks])
    assert read(text) == [("a", 1000, 2000), ("b", 2000, 7000), ("c", 10000, None), ("d", 11000, 0)]
    assert "2 slices with only one end" in summary("t.json")["warnings"][0]


def test_overlapping_and_identical_slices_are_kept():
    write("t.json", [event("k", 0, 10)] * 300 + [event("k", 5, 10)])
    assert table(summary("t.json"), "kernels", "calls") == {"k": (301,)}
    assert summary("t.json")["devices"][0]["busy_ns"] == 15000


def test_a_large_unsorted_file_and_every_kind_of_cut():
    generator = random.Random(1)
    # The names look like the boundaries at which the file is split between cores.
    name = '},{"ph":"X","ts":1,"dur":1},{'
    count = 1_100_000
    one = '{"ph":"X","cat":"kernel","name":%s,"pid":0,"tid":%d,"ts":%d,"dur":%d}'
    names = json.dumps(name), '"k"'
    events = [one % (names[i % 7 > 0], i % 3, i * 10, i % 9) for i in range(count)]
    generator.shuffle(events)
    text = '{"traceEvents":[' + ",".join(events) + "]}"
    Path("t.json").write_text(text)
    report = summary("t.json")
    assert report["events"] == count and len(report["kernels"]) == 2
    assert report["devices"][0]["busy_ns"] == sum(i % 9 for i in range(count)) * 1000
    assert abs(report["kernels"][0]["p50_ns"] - 4000) <= 40
    whole = len('{"traceEvents":[' + ",".join(events[:999]))
    for cut in whole, whole + 1, whole + 9, whole + 33:
        report = summary("-", input=text[:cut])
        assert report["events"] == 999 and "cut off" in report["warnings"][0]
    Path("t.gz").write_bytes(gzip.compress(text[:500_000].encode())[:-2000])
    assert "cut off" in summary("t.gz")["warnings"][0]


def test_msprofs_json():
    Path("trace_view.json").write_text(MSPROF)
    Path("kernel_details.csv").write_text(OP_SUMMARY)
    report = summary(".")
    assert table(report, "kernels", "total_ns") == {"MatMul": (10500,), "Add": (1000,)}
    assert table(report, "apis", "calls") == {"Node@launch": (2,)}
    assert (report["launch_latency"]["min_ns"], report["launch_latency"]["max_ns"]) == (9010, 20000)
    assert rows("select name, value from events where value", ".") == [("AI Core Freq MHz", 1800)]
    check_round_trip("trace_view.json")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeffRun of 算子\r\n\r\n" + text.replace("\n", "\r\n,,,\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace("Op Name", "NAME").replace("Task ", ""),
    ],
)
def test_msprofs_csv(save):
    Path("op_summary_1.csv").write_text(save(OP_SUMMARY), newline="")
    assert rows("select name, start_ns, duration_ns, args->>'aic_mac_ratio' from kernels", ".") == [
        ("MatMul", 1704161511420289011, 10500, 0.75),
        ("hcom_allReduce_1", 1704161511420294011, 20001, None),
    ]
    assert summary(".")["devices"][0]["overlap_ns"] == 5500


def test_stc_profs_dump():
    marks = [("B", "stcMalloc", 1, 1), ("E", "stcMalloc", 1, 4), ("B", "mm", 2, 5), ("E", "", 2, 6)]
    events = [dict(ph=ph, name=name, pid=1, tid=tid, ts=ts) for ph, name, tid, ts in marks]
    events.append(dict(ph="M", name="thread_name", pid=1, tid=2, args={"name": "tid_1(kernel)"}))
    report = summary("--input-dir", write("t.json", events))
    assert table(report, "apis", "total_ns") == {"stcMalloc": (3000,)}
    assert table(report, "kernels", "total_ns") == {"mm": (1000,)}


def test_one_bad_file_does_not_stop_a_folder():
    write("ranks/a.json", step())
    Path("ranks/info.json").write_text('{"version": 1}')
    Path("ranks/op_summary.csv").write_text("nothing\n")
    (warning,) = summary("ranks")["warnings"]
    assert "op_summary.csv" in warning
    assert "traceEvents" in sonde("trace", "summary", "ranks/info.json", status=1).stderr
    assert "gone" in sonde("trace", "summary", "gone", status=1).stderr


def test_the_cache_follows_its_source_and_may_be_damaged_or_absent():
    assert summary(write("t.json", step()))["events"] == 7
    assert summary(write("t.json", step()[:3]))["events"] == 3
    (store,) = Path("cache/sonde/traces").glob("*.store")
    os.truncate(store, 100)
    assert rows("select count(*) from events", "t.json") == [(3,)]
    assert summary("t.json", env={"XDG_CACHE_HOME": "/dev/null"})["events"] == 3


def test_a_cached_summary_equals_a_new_one_and_is_made_again_if_damaged():
    path = write("t.json", step())
    fresh = summary(path)
    (store,) = Path("cache/sonde/traces").glob("*.store")
    store.unlink()
    assert summary(path) == fresh and not store.exists()
    os.truncate(store.with_suffix(".summary"), 100)
    assert summary(path) == fresh


def test_a_duration_that_is_no_number_is_unknown():
    report = summary(write("t.json", [event("k", 0, 2), event("k", 5, None), event("k", 9, "n/a")]))
    assert table(report, "kernels", "calls", "untimed", "min_ns") == {"k": (3, 2, 2000)}


def test_what_is_no_trace_says_why():
    for content, why in ("", "is empty"), ("```json\n[]", "JSON begins with"):
        Path("t.json").write_text(content)
        assert why in sonde("trace", "summary", "t.json", status=1).stderr
