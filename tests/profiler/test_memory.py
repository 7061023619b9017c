"""sonde run --profile-memory, against known sizes and heaptrack."""

import gzip
import json
import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from support import BUILD, PROGRAMS, build, call, extra, marked_line, need, sonde

MIB = 1 << 20
KILLED = 128 + signal.SIGKILL
PYTHON = "/usr/bin/python3"


def holders(*flags):
    return build("holders.c", "-fno-optimize-sibling-calls", "-pthread", *flags)


def run(*arguments, **options):
    return sonde("run", "--profile-memory", *arguments, **options)


def load(*arguments):
    return json.loads(sonde("profile", "--memory", "--json", *arguments).stdout)


def by_function(report):
    return Counter({function["name"]: function["total"] / MIB for function in report["functions"]})


def at_line(report, source, mark):
    place = source, marked_line(source, mark)
    lines = report["user_lines"]
    return sum(x["bytes"] for x in lines if (Path(x["file"] or "").name, x["line"]) == place) / MIB


def heap_files():
    return list(Path("sonde.data").glob("*.heap"))


def test_sizes_at_the_peak_and_at_the_end():
    summary = run(holders(), "sizes").stderr
    assert re.search(rf"48.0 MiB  holders.c:{marked_line('holders.c', 'large')} in large", summary)
    peak, end = by_function(load()), by_function(load("--at-end"))
    for held in peak, end:
        assert held["small"] == approx(64, rel=0.1)
        assert (held["large"], held["aligned"], held["grown"], held["churn"]) == (48, 32, 16, 0)
    assert (peak["passing"], end["passing"]) == (100, 0)
    assert not any("alloc" in name for name in peak)


def test_agrees_with_heaptrack():
    need("heaptrack", "heaptrack_print")
    program = build("containers.cc", compiler="g++")
    call("heaptrack", "-o", "peer", program)
    (recording,) = Path().glob("peer.*")
    call("heaptrack_print", "--flamegraph-cost-type", "peak", "-F", "stacks", "-f", recording)
    stacks = [line.rsplit(" ", 1) for line in Path("stacks").read_text().splitlines()]
    run(program)
    report = load()
    assert report["bytes"] == approx(sum(int(size) for _, size in stacks), rel=0.05)
    in_main = sum(int(size) for stack, size in stacks if re.search(r"(^|;)main\b", stack))
    assert by_function(report)["main"] == approx(in_main / MIB, rel=0.05)


def test_cxx_names_the_users_lines():
    run(build("containers.cc", compiler="g++"))
    report = load()
    assert at_line(report, "containers.cc", "table") == 16
    assert at_line(report, "containers.cc", "grid") == 32
    assert at_line(report, "containers.cc", "names") == approx(25, rel=0.1)
    assert report["functions"][0]["name"] == "main"


def test_mappings():
    run(holders(), "mappings")
    held = by_function(load("--at-end"))
    assert (held["trimmed"], held["remapped"], held["unused"]) == (40, 24, 0)


def test_survives_sigkill():
    run(holders(), "killed", status=KILLED)
    assert by_function(load())["passing"] == 100
    end = load("--at-end")
    assert by_function(end)["passing"] == 0
    assert at_line(end, "holders.c", "small") == approx(64, rel=0.2)


def test_a_child_counts_only_its_own():
    run(holders(), "forks")
    report = load("--at-end")
    assert report["processes"] == 2 and report["bytes"] == 80 * MIB


def test_threads_with_signals_and_forks():
    assert run("--profile", holders(), "threads").stdout == ""
    report = load("--at-end")
    assert at_line(report, "holders.c", "trade") == 64
    assert report["bytes"] / MIB == approx(64, rel=0.25)
    assert json.loads(sonde("profile", "--json").stdout)["mode"] == "cpu"
    assert "libsonde" not in sonde("profile", "--json").stdout


def test_failures_output_and_status_are_the_programs_own():
    assert run(holders(), "refused", status=3).stdout == "refused\n"
    assert by_function(load("--at-end"))["refused"] == approx(16, abs=0.5)


def test_python():
    run(PYTHON, PROGRAMS / "hoard.py", status=KILLED)
    report = load()
    assert at_line(report, "hoard.py", "buffers") == approx(96, rel=0.02)
    assert by_function(report)["floats (hoard.py)"] == approx(16 + 64, rel=0.15)


def test_pytorch():
    Path("job.py").write_text(
        "import torch\nkept = [torch.ones(1 << 22) for _ in range(16)]\nprint(int(kept[0].sum()))\n"
    )
    assert run(extra("pytorch") / "bin/python", "job.py").stdout == "4194304\n"
    largest = load()["user_lines"][0]
    assert (Path(largest["file"]).name, largest["line"]) == ("job.py", 2)
    assert largest["bytes"] / MIB == approx(256, rel=0.05)


def test_ranks():
    script = f"for RANK in 0 1 2; do export RANK; {holders()} $1; set sizes; done"
    run("--ranks", "0-1", "sh", "-c", script, "sh", "large", env={"WORLD_SIZE": 3})
    report = load()
    assert [(x["rank"], x["largest"]["function"]) for x in report["by_rank"]] == [
        (1, "passing"),
        (0, "large"),
    ]
    assert load("--ranks", "0")["bytes"] == 48 * MIB
    assert "by 2 ranks, each at its own peak" in sonde("profile").stdout


def test_a_rank_that_is_learnt_late():
    run(PYTHON, "-c", "import os; os.environ.update(WORLD_SIZE='8', RANK='5'); bytes(1 << 25)")
    assert [x["rank"] for x in load()["by_rank"]] == [5]


def test_small_commands_leave_no_files():
    result = run(
        "sh", "-c", "for i in $(seq 50); do ls / >/dev/null; done; kill -9 $$", status=None
    )
    assert heap_files() == [] and "no recorded process held 8 MiB" in result.stderr


def test_nothing_is_loaded_without_the_flag():
    assert "libsonde_heap" not in sonde("run", "cat", "/proc/self/maps").stdout
    assert "not run with --profile-memory" in sonde("profile", "--memory", status=1).stderr


def test_jemalloc():
    found = list(Path("/usr/lib").glob("*/libjemalloc.so.2"))
    if not found:
        pytest.skip("jemalloc is not installed")
    run("sh", "-c", f"LD_PRELOAD=$LD_PRELOAD:{found[0]} {holders()} sizes")
    report = load()
    assert report["bytes"] / MIB == approx(260, rel=0.05)
    assert "an allocator other than libc's" in report["warnings"][0]


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_programs_run_unprofiled(sanitizer):
    result = run(holders(f"-fsanitize={sanitizer}"), "mappings")
    assert "sanitized program" in result.stderr


def test_limits_on_files_and_address_space():
    run("sh", "-c", f"ulimit -f 0; exec {holders()} sizes")
    run("sh", "-c", f"ulimit -v 400000; exec {holders()} sizes")
    assert by_function(load())["passing"] == 100


def test_outputs_are_in_bytes_and_outlive_the_program():
    run(shutil.copy(holders(), "./copy"), "large")
    Path("copy").unlink()
    text = sonde("profile").stdout
    assert text.startswith("copy: 48.0 MiB held at the peak") and "samples" not in text
    assert sonde("profile", "--folded", "-").stdout.endswith(f"main;large {48 * MIB}\n")
    sonde("profile", "--pprof", "heap.pb.gz")
    assert b"inuse_space" in gzip.decompress(Path("heap.pb.gz").read_bytes())
    assert '"title":"copy: memory held"' in sonde("profile", "--flame", "-").stdout


def test_the_library_needs_only_libc():
    dynamic = call("readelf", "-d", BUILD / "lib/libsonde_heap.so").stdout
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", dynamic))
    assert needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}


def test_an_output_that_is_no_file_is_not_replaced():
    sonde("run", "--profile-memory", "/usr/bin/python3", "-c", "bytes(1 << 24)")
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        sonde("profile", "--folded", "pipe")
        assert b"<module>" in pipe.read()
    assert Path("pipe").is_fifo()
