"""NCCL, RCCL and HCCL, against stand-ins.

With SONDE_NCCL_SOURCE set to a checkout of NCCL, its stand-ins are built from the real headers.
"""

import os
import shutil
import socket
from pathlib import Path

import pytest

from comm.jobs import comm, hang, ranks_of
from comm.ras import ANSWER
from support import build, call, sonde

VERSIONS = range(1, 7)


def stand_in(source, version, *flags):
    if tree := os.environ.get("SONDE_NCCL_SOURCE"):
        flags += "-DNCCL_SOURCE", f"-I{tree}/src/include/plugin"
        # Its os.h would need CUDA.
        flags += "-DNCCL_OS_H_", f"-I{tree}/src/include"
    return build(f"../fakes/{source}", f"-DVERSION={version}", "-std=c++20", *flags, compiler="g++")


def nccl_ranks(version, *calls):
    return ranks_of(*(f"{stand_in('nccl.cc', version)} {own}" for own in calls))


@pytest.mark.parametrize("version", VERSIONS)
def test_the_rank_that_is_behind_is_named(version):
    steps = "AllReduce:8 " * 70
    found = hang(*nccl_ranks(version, steps + "AllReduce:8", steps, steps + "AllReduce:8"))
    assert found["rank"] == 1 and "never queued collective 71" in found["summary"]
    assert [(row["ranks"], row["queued"]) for row in comm()["groups"]] == [("1", 70), ("0,2", 71)]


@pytest.mark.parametrize(
    "odd, usual, words",
    [
        ("Broadcast:8 AllReduce:8", "AllReduce:8 AllReduce:8", "nccl:Broadcast Float32[8]"),
        ("AllReduce:9", "AllReduce:8", "Float32[9]"),
        ("AllReduce:8 Send:0", "AllReduce:8 Recv:1", "Recv"),
    ],
)
@pytest.mark.parametrize("version", [3, 5])
def test_the_rank_that_differs_is_named(version, odd, usual, words):
    found = hang(*nccl_ranks(version, usual, odd, usual))
    assert found["rank"] == 1 and words in " ".join(row["text"] for row in found["findings"])


def test_replays_of_a_graph_accuse_nobody():
    found = hang(*nccl_ranks(5, "AllReduce:8 Replay:8 Replay:8", "AllReduce:8", "AllReduce:8"))
    assert found["rank"] is None and "CUDA graph" in found["warnings"][0]


@pytest.mark.parametrize("mask", [1, 4, 2 + 32])
@pytest.mark.parametrize("version", [2, 4, 6])
def test_the_users_plugin_gets_what_it_would_have(version, mask):
    shutil.copy(stand_in("nccl_plugin.cc", version, "-shared", "-fPIC"), "libnccl-profiler-own.so")
    job = stand_in("nccl.cc", version), "AllReduce:8", "Send:0", "end"
    env = {"RANK": 0, "WORLD_SIZE": 1, "MASK": mask, "LD_LIBRARY_PATH": os.getcwd()}
    alone = call(*job, env=env | {"NCCL_PROFILER_PLUGIN": "libnccl-profiler-own.so"}).stdout
    assert sonde("run", *job, env=env | {"NCCL_PROFILER_PLUGIN": "own"}).stdout == alone
    assert "finalize own" in alone and comm()["groups"][0]["queued"] == 1


def test_only_the_versions_of_the_users_plugin_are_offered():
    Path("nccl.conf").write_text(
        f"NCCL_PROFILER_PLUGIN={stand_in('nccl_plugin.cc', 4, '-shared', '-fPIC')}\n"
    )
    env = {"RANK": 0, "WORLD_SIZE": 1, "MASK": 2, "NCCL_CONF_FILE": "nccl.conf"}
    sonde("run", stand_in("nccl.cc", 5), "end", env=env, status=3)
    assert "finalize own" in sonde("run", stand_in("nccl.cc", 4), "end", env=env).stdout


HCCL_RANK = """
import ctypes, os, struct, sys, time
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
rank, hccl = int(os.environ["RANK"]), ctypes.CDLL(None)
for name, before in dict(AllReduce=5, Broadcast=4, Reduce=6, ReduceScatter=5, ReduceScatterV=7,
                         Scatter=5, AllGather=4, AllGatherV=6, AlltoAll=6, AlltoAllV=8,
                         AlltoAllVC=5).items():
    assert getattr(hccl, "Hccl" + name)(*[4] * before, b"world", ctypes.c_void_p(0x77)) == 0
items = [struct.pack("iPQiI", kind, 0, 4, 4, (rank + step) % 3) for kind, step in ((0, 1), (1, 2))]
hccl.HcclBatchSendRecv(b"".join(items), 2, b"world", ctypes.c_void_p(0x77))
if rank != 1:
    hccl.HcclAllReduce(0, 0, 8, 4, 0, b"world", ctypes.c_void_p(0x77))
ctypes.CDLL(None).fflush(None)
time.sleep(600)
"""


def test_hccl():
    Path("rank.py").write_text(HCCL_RANK)
    library = build("../fakes/hccl.c", "-shared", "-fPIC")
    found = hang(*ranks_of(*[f"/usr/bin/python3 rank.py {library} >>calls"] * 3))
    assert found["rank"] == 1
    rows = [(row["ranks"], row["queued"], row["unmatched"]) for row in comm()["groups"]]
    assert rows == [("1", 11, 0), ("0,2", 12, 0)]
    assert Path("calls").read_text().count(" world 0x77\n") == 38


RAS_RANK = """
import os, socket, sys, time
if os.environ["RANK"] == "1":
    server = socket.create_server(("127.0.0.1", int(os.environ["NCCL_RAS_ADDR"].split(":")[1])))
    while True:
        with server.accept()[0] as link, link.makefile("rw") as lines:
            for reply in "SERVER PROTOCOL 2\\n", "OK\\n", open("answer").read():
                lines.readline()
                print(reply.replace("4711", str(os.getpid())), end="", file=lines, flush=True)
time.sleep(600)
"""


def test_ras_is_asked_only_if_it_is_the_jobs_own():
    Path("rank.py").write_text(RAS_RANK)
    Path("answer").write_text(ANSWER)
    with socket.create_server(("127.0.0.1", 0)) as foreign:
        env = {"NCCL_RAS_ADDR": f"127.0.0.1:{foreign.getsockname()[1]}"}
        hang("sleep", 600, env=env, watchdog=0.5)
        foreign.setblocking(False)
        with pytest.raises(BlockingIOError):
            foreign.accept()
    found = hang(*ranks_of(*["/usr/bin/python3 rank.py"] * 2), env=env)
    said = {row["kind"]: row for row in found["findings"]}
    assert said["launched-fewer"]["ranks"] == said["library-error"]["ranks"] == "1"
    assert "6649 AllReduce operations" in said["launched-fewer"]["text"]
    assert said["unreachable"]["host"] == "10.0.0.8"
