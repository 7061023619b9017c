"""A full disk, a read-only folder, a closed pipe, and signals at random moments."""

import json
import os
import random
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import SONDE, build, call, need_namespaces, running, sonde, wait_until
from timeline.traces import event, opencl_program, step, summary, write

EVERYTHING = "--profile", "--trace", "--log"


def on_disk(options, *command, fill=False, **rest):
    """With ./disk as a file system of its own. Afterwards, ./copy has what was on it."""
    need_namespaces()
    Path("disk").mkdir(exist_ok=True)
    filler = "cat /dev/zero >disk/filler 2>/dev/null;" if fill else ""
    script = f'mount -t tmpfs -o {options} none disk; {filler} "$@"; s=$?; cp -a disk copy; exit $s'
    return call("unshare", "-Urm", "sh", "-c", script, "sh", *command, **rest)


@pytest.mark.parametrize("options, fill", [("ro", False), ("size=16k", True)])
def test_a_job_runs_where_nothing_can_be_written(options, fill):
    command = SONDE, "run", "-o", "disk/run", build("crashes.c", "-rdynamic"), "segv"
    text = on_disk(options, *command, fill=fill, status=139, env={"TMPDIR": Path.cwd()}).stderr
    assert "disk/run" in text and "crashes.c:" in text
    (folder,) = re.findall(r"sonde report (.*)", text)[-1:]
    assert json.loads(sonde("report", "--json", folder).stdout)["outcome"] == "crash"
    assert not list(Path("copy/run").glob("*"))


def test_a_job_runs_even_without_a_temporary_folder():
    command = SONDE, "run", "-o", "disk/run", "sh", "-c", "exit 7"
    assert "without sonde" in on_disk("ro", *command, status=7, env={"TMPDIR": "disk"}).stderr


@pytest.mark.parametrize("size", ["24k", "48k", "400k"])
def test_the_disk_fills_during_a_job(size):
    command = SONDE, "run", "-o", "disk/run", *EVERYTHING, opencl_program(), "drained", 5000
    assert on_disk(f"size={size}", *command).stdout == "5000\n"
    assert json.loads(sonde("report", "--json", "copy/run").stdout)["outcome"] == "ok"
    if size == "400k":
        assert 0 < summary("copy/run")["kernels"][0]["calls"] < 5000


@pytest.mark.parametrize("options, fill", [("ro", False), ("size=16k", True), ("size=64k", False)])
def test_a_trace_opens_without_room_in_the_cache(options, fill):
    write("t.json", [event("k", at, 1) for at in range(20000)])
    command = SONDE, "trace", "summary", "--json", "t.json"
    result = on_disk(options, *command, fill=fill, env={"XDG_CACHE_HOME": "disk"})
    assert json.loads(result.stdout)["events"] == 20000
    assert not list(Path("copy").rglob("draft-*"))


def test_an_output_that_cannot_be_written():
    command = SONDE, "index", build("split.c")
    text = on_disk("size=16k", *command, fill=True, status=1, env={"XDG_CACHE_HOME": "disk"}).stderr
    assert "No space left" in text and not list(Path("copy").rglob("*.tmp"))
    text = call("sh", "-c", '"$0" explain 507015 >/dev/full', SONDE, status=1).stderr
    assert "standard output: cannot write" in text


def test_a_stream_that_another_process_made_non_blocking():
    dump = SONDE, "trace", "dump", write("t.json", step() * 2000)
    out, into = os.pipe()
    os.set_blocking(into, False)
    with subprocess.Popen(dump, stdout=into) as process, open(out) as reader:
        wait_until(lambda: not select.select([], [into], [], 0)[1])
        os.close(into)
        assert reader.read() == call(*dump).stdout
    assert process.returncode == 0


def test_a_closed_pipe():
    out, into = os.pipe()
    os.close(out)
    dump = SONDE, "trace", "dump", write("t.json", step())
    result = subprocess.run(dump, stdout=into, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")
    job = SONDE, "run", "--log", build("crashes.c", "-rdynamic"), "segv"
    assert subprocess.run(job, stdout=into, stderr=into).returncode == 139
    assert json.loads(sonde("report", "--json").stdout)["outcome"] == "crash"
    assert subprocess.run([SONDE, "run", "--log", "yes"], stdout=into, timeout=60).returncode == 141
    os.close(into)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_recording_is_cut_short(number):
    moments = random.Random(number)
    for attempt in range(4):
        folder = Path(f"run{attempt}")
        job = opencl_program(), "drained", 10**8
        with running(SONDE, "run", "-o", folder, *EVERYTHING, *job, lines=0) as process:
            wait_until(lambda folder=folder: list(folder.glob("*.texts")))
            time.sleep(moments.uniform(0, 0.5))
            os.killpg(process.pid, number)
            process.wait(30)
        assert summary(folder)["warnings"] == []
        assert json.loads(sonde("report", "--json", folder).stdout)["outcome"] != "crash"


@pytest.mark.parametrize("flags", [["--profile", "--trace"], ["--log"]])
def test_a_job_outlives_sonde(flags):
    script = "echo; read line; echo on; echo and on; touch done"
    with running(SONDE, "run", *flags, "sh", "-c", script) as process:
        process.kill()
        process.wait()
        process.stdin.close()
        wait_until(Path("done").exists, 10)
        assert process.stdout.read() == "on\nand on\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_indexing_is_cut_short(number):
    write("t.json", [event(f"k{at % 9}", at, 1) for at in range(100000)])
    library = call("gcc", "-print-file-name=libc.so.6").stdout.strip()
    lookup = "addr2line", "-fie", library, "0x80000", "0x90000"
    expected = sonde(*lookup).stdout
    moments = random.Random(number)
    for attempt in range(4):
        variables = {"XDG_CACHE_HOME": Path.cwd() / str(attempt)}
        for command in ("trace", "summary", "t.json"), ("index", library):
            with running(SONDE, *command, lines=0, env=variables) as process:
                time.sleep(moments.uniform(0, 0.15))
                process.send_signal(number)
        assert summary("t.json", env=variables)["events"] == 100000
        assert sonde(*lookup, env=variables).stdout == expected


def test_what_is_kept_is_private():
    job = opencl_program(), "crash", 1
    sonde("run", *EVERYTHING, *job, status=139, umask=0)
    summary(umask=0)
    kept = [*Path().glob("sonde.data*"), *Path().glob("sonde.data/*"), Path("cache/sonde/traces")]
    assert len(kept) > 6 and [path for path in kept if path.stat().st_mode & 0o077] == []
