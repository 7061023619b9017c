"""`sonde profile` and its exports."""

import gzip
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from pytest import approx

from profiler.profiles import load, record, share, split
from support import SONDE, build, call, need, sonde

MPIRUN = "mpirun", "--oversubscribe", "-n", 4


def test_unequal_ranks():
    report = record(*MPIRUN, build("uneven.c", compiler="mpicc"))
    work = report["by_name"]["work"]["total_time"]
    assert [work[key] / 1e9 for key in ("avg_ns", "max_ns", "min_ns")] == approx(
        [0.25, 0.4, 0.1], abs=0.03
    )
    assert (report["ranks"], work["max_rank"], work["min_rank"]) == (4, 3, 0)
    assert load("--no-inlines")["imbalance"][0]["name"] == "work"


def test_chosen_ranks():
    call(*MPIRUN, SONDE, "run", "--profile", "--ranks=1-2", build("uneven.c", compiler="mpicc"))
    work = load()["by_name"]["work"]["total_time"]
    assert (work["max_rank"], work["min_rank"]) == (2, 1)


def test_recursion_counts_once():
    assert 95 < share(record(split(), "recursion"), "recurse") <= 100


def test_lines_and_inlines():
    report = record(split(), "split", 0.5)
    assert Path(report["lines"][0]["file"]).name == "burn.h"
    assert report["functions"][0]["name"] == "burn"
    assert load("--no-inlines")["functions"][0]["name"] == "seventy"


def test_functions_of_a_stripped_program_stay_apart():
    call("strip", split(), "-o", "job")
    first, second = record("./job", "split")["functions"][:2]
    assert first["name"].startswith("job+0x")
    assert first["self"] / (first["self"] + second["self"]) == approx(0.7, abs=0.05)


def test_too_few_samples_are_said_to_be():
    assert "too few samples" in sonde("run", "--profile", split(), "split", 0.05).stderr
    sonde("run", "true")
    assert "not run with --profile" in sonde("profile", status=1).stderr


def test_diff():
    sonde("run", "--profile", "-o", "before", split(), "sleep")
    sonde("run", "--profile", "-o", "after", split(), "split")
    first, *rest = load("after", "--diff", "before", "--no-inlines")["diff"]
    assert (first["name"], first["self_before_ns"], first["noise"]) == ("thirty", 0, False)
    assert next(change for change in rest if change["name"] == "seventy")["noise"]


def fields(data):
    """A protobuf message's values by field number."""
    stream = iter(data)

    def varint(byte):
        return byte if byte < 128 else byte & 127 | varint(next(stream)) << 7

    found = defaultdict(list)
    for first in stream:
        key, value = varint(first), varint(next(stream))
        found[key >> 3].append(bytes(next(stream) for _ in range(value)) if key & 7 == 2 else value)
    return found


def test_exports_agree():
    report = record(split(), "split", 0.1)
    sonde("profile", "--pprof=p.gz", "--folded=folded", "--dot=calls.dot")
    folded = Counter()
    for line in Path("folded").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        folded.update(dict.fromkeys(stack.split(";"), int(count)))
    assert folded == {function["name"]: function["total"] for function in report["functions"]}
    profile = fields(gzip.decompress(Path("p.gz").read_bytes()))
    assert sum(fields(sample)[2][0][0] for sample in profile[2]) == report["samples"]
    assert {profile[6][fields(function)[2][0]].decode() for function in profile[5]} == set(folded)
    assert ">seventy<" in call("dot", "-Tsvg", "calls.dot").stdout


def test_the_flame_graph_runs_and_names_stay_text():
    need("chromium")
    name = "<!--<script>x"
    shutil.copy(split(), name)
    record(f"./{name}", "split", 0.1)
    sonde("profile", "--flame=flame.html")
    flags = "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"
    page = call(
        "chromium", *flags, "--user-data-dir=browser", "--dump-dom", Path("flame.html").resolve()
    ).stdout
    assert "<canvas" in page
    assert "<strong>&lt;!--&lt;script&gt;x: CPU time" in page


def test_usage():
    for flags in ["--wall"], ["--profile", "--rate=0"], ["--profile", "--ranks=3-1"]:
        sonde("run", *flags, "true", status=2)
