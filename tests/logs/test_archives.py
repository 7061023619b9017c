"""Logs, dumps, traces and topologies as users pack them."""

import bz2
import gzip
import json
import lzma
from pathlib import Path

import pytest

from logs.samples import core_fault, tar, zipped
from support import call, need, sonde

LOG = core_fault().encode()


def zstd(content):
    need("zstd")
    Path("plain").write_bytes(content)
    call("zstd", "-q", "--rm", "plain")
    return Path("plain.zst").read_bytes()


def answer(command, *arguments, **options):
    return json.loads(sonde(command, "--json", *arguments, **options).stdout)


@pytest.mark.parametrize(
    "pack, member",
    [
        (bz2.compress, ""),
        (lzma.compress, ""),
        (zstd, ""),
        (lambda log: bytes(4096) + log, ""),
        (lambda log: tar({"日志/a 1.log.gz": gzip.compress(log)}, "w:gz"), "/日志/a 1.log.gz"),
        (
            lambda log: zipped({"日志.tar": tar({"a.log": log}), "._a": b"\1" * 99}),
            "/日志.tar/a.log",
        ),
        (lambda log: tar({"b.zip": zipped({"a.log": log})}, "w:xz"), "/b.zip/a.log"),
    ],
)
def test_packing_does_not_change_the_answer(pack, member):
    Path("sent").write_bytes(pack(LOG))
    report = answer("logs", "sent")
    assert (report["cause"]["file"], report["cause"]["line"]) == ("sent" + member, 8)
    assert report["warnings"] == []
    assert answer("report", "sent")["rank"] == 2
    sonde("logs", "--check", "sent", status=3)


def test_an_archive_in_a_folder_is_read():
    Path("job").mkdir()
    Path("job/good.log").write_text("step 1\n")
    Path("job/more.zip").write_bytes(zipped({"a.log": LOG}))
    assert answer("logs", "job")["cause"]["rank"] == answer("report", "job")["rank"] == 2


def nested(depth):
    return b"step 1\n" if depth == 0 else tar({"a.tar": nested(depth - 1)})


@pytest.mark.parametrize(
    "content, reason",
    [
        (zipped({"a.log": b"step 1\n" * 9999})[:90], "cut off"),
        (gzip.compress(b"step 1\n" * 9999)[:-9], "cut off"),
        ("step 1\n".encode("utf-16"), "UTF-16"),
        (("step 1\n" * 9).encode("utf-16-le"), "UTF-8"),
        (nested(10), "nested"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(range(256)) * 9, "known kind"),
    ],
    ids=["zip", "gzip", "utf-16", "utf-16 without a mark", "nested", "7z"],
)
@pytest.mark.parametrize("command", ["logs", "report"])
def test_what_cannot_be_read_is_named_and_fails_the_check(command, content, reason):
    Path("good.log").write_text("step 1\n")
    Path("sent").write_bytes(content)
    (warning,) = answer(command, "--check", "good.log", "sent", status=1)["warnings"][:1]
    assert warning.startswith("sent") and reason in warning


def test_a_cut_off_gzip_file_gives_all_that_it_holds():
    Path("a.gz").write_bytes(gzip.compress(LOG)[:-9])
    assert answer("logs", "a.gz")["cause"]["line"] == 8


def test_a_run_folder_opens_in_its_archive():
    sonde("run", "--log", "sh", "-c", "kill -SEGV $$", status=139)
    call("tar", "czf", "run.tgz", "sonde.data")
    assert answer("report", "run.tgz")["summary"] == answer("report")["summary"]
    assert answer("analyze", "run.tgz")["processes"][0]["threads"][0]["crashed"]


def test_a_trace_opens_in_its_archive():
    event = {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1, "dur": 5}
    trace = json.dumps({"traceEvents": [event]}).encode()
    Path("a.json").write_bytes(trace)
    Path("a.zip").write_bytes(zipped({"notes.txt": b"x", "a.json.xz": lzma.compress(trace)}))
    plain, packed = (sonde("trace", "summary", "--json", f).stdout for f in ("a.json", "a.zip"))
    assert json.loads(plain)["kernels"] == json.loads(packed)["kernels"] != []


def test_a_topology_in_utf_16_is_named_so():
    Path("a.xml.gz").write_bytes(gzip.compress("<topology/>".encode("utf-16")))
    assert "UTF-16" in sonde("topo", "-i", "a.xml.gz", status=1).stderr
