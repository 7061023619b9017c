"""The record of MPI calls is exact, harmless, and names the culprit of a hang."""

import os
import re
import signal
import struct
from pathlib import Path

import pytest

from comm.jobs import LAUNCHERS, comm, hang, mpi_job, verdict
from support import SONDE, build, call, marked_line, running, sonde, wait_until

HANGS = {
    "tag": ("send", "sent tag 8 to rank 3"),
    "unsent": ("send", "without sending to rank 3"),
    "persistent": ("pause", "for tag 7 from rank 2"),
    "pairs": ("pair", "without joining the MPI_Allreduce of rank 3"),
    "file": ("close", "MPI_File_write_at_all"),
    "thread": ("idle", "for tag 7 from rank 2"),
    "root": ("root", "MPI_Bcast with root 2"),
}


@pytest.mark.parametrize(
    "mpi, way", [*(("openmpi", way) for way in HANGS), ("mpich", "tag"), ("mpich", "persistent")]
)
def test_the_culprit_is_named(mpi, way):
    mark, words = HANGS[way]
    found = hang(*mpi_job("mpi_hangs.c", "-O0", mpi=mpi), way)
    assert (found["outcome"], found["rank"]) == ("hang", 2), found
    assert f"mpi_hangs.c:{marked_line('mpi_hangs.c', mark)}" in found["summary"]
    assert words in " ".join(finding["text"] for finding in found["findings"])


def test_a_master_has_not_left_out_its_workers_send():
    summary = hang(*mpi_job("mpi_hangs.c", "-O0"), "farm")["summary"]
    assert "without sending to rank 3" in summary and "left out" not in summary


@pytest.mark.parametrize(
    "mpi, flag",
    [("openmpi", "-DHEADER"), ("openmpi", "-DMODULE=mpi_f08"), ("mpich", "-DMODULE=mpi_f08")],
)
def test_fortran_calls_have_their_lines(mpi, flag):
    found = hang(*mpi_job("wrong_root.F90", flag, mpi=mpi))
    assert found["rank"] == 2
    assert f"wrong_root.F90:{marked_line('wrong_root.F90', 'root')}" in found["summary"]


def test_mpi4py():
    if call("/usr/bin/python3", "-c", "import mpi4py", status=None).returncode != 0:
        pytest.skip("mpi4py is not installed")
    lines = (
        "from mpi4py.MPI import COMM_WORLD as w",
        "if w.rank == 2: w.Barrier()",
        "w.allgather(1)",
    )
    Path("job.py").write_text("\n".join(lines))
    found = hang(*LAUNCHERS["openmpi"], 4, "/usr/bin/python3", "job.py")
    assert found["rank"] == 2 and "job.py:2" in found["summary"]


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_cancelled_job_is_not_ok_whatever_its_launcher_returns(mpi):
    job = *mpi_job("mpi_slow.c", "-O0", "-D_GNU_SOURCE", mpi=mpi, ranks=2), "none", 10000
    with running(SONDE, "run", "--", *job, lines=5) as process:
        process.terminate()
        process.communicate(timeout=60)
    found = verdict()
    assert found["outcome"] != "ok" and found["cycle"] is None


def test_a_proven_deadlock_is_reported_at_once():
    found = hang(*mpi_job("mpi_hangs.c", "-O0"), "ring", watchdog=3600)
    assert (found["confidence"], found["cycle"], found["rank"]) == ("certain", "0-3", None)
    waits = [(row["rank"], row["call"], row["peer"], row["tag"]) for row in comm()["pending"]]
    assert waits == [(rank, "MPI_Recv", (rank + 1) % 4, 0) for rank in range(4)]


def test_a_crash_that_hangs_in_its_handler_is_reported_at_once():
    found = hang(*mpi_job("mpi_hangs.c", "-O0"), "handler", watchdog=3600)
    assert (found["outcome"], found["rank"]) == ("crash", 2)


def kill_all_in_deadlock():
    with running(SONDE, "run", *mpi_job("mpi_hangs.c", "-O0"), "tag") as job:
        wait_until(lambda: comm()["deadlock"])
        os.kill(job.pid, signal.SIGKILL)
        for record in Path("sonde.data").glob("*.comm"):
            os.kill(int(record.name.split("-")[-2]), signal.SIGKILL)
    return {record.read_bytes()[28]: record for record in Path("sonde.data").glob("*.comm")}


def test_records_survive_sigkill_and_damage_accuses_nobody():
    records = kill_all_in_deadlock()
    assert verdict()["rank"] == 2
    whole = records[2].read_bytes()
    records[2].write_bytes(whole[:700])
    assert any("damaged or cut off" in warning for warning in comm()["warnings"])
    assert verdict()["rank"] is None
    records[2].unlink()
    assert verdict()["rank"] is None


def test_a_receive_that_damage_has_made_a_collective_is_passed_over():
    record = kill_all_in_deadlock()[3]
    # An operation's group, its peers, tags and size, and its number among the collectives.
    receive = re.compile(rb"....(\xfe\xff{3}....[\0-\3]\0{3}.{12})\0{8}", re.S)
    damaged = receive.sub(lambda op: bytes(4) + op[1] + struct.pack("<Q", 1), record.read_bytes())
    record.write_bytes(damaged)
    assert not comm()["deadlock"] and verdict()["rank"] != 2


def test_counts_equal_those_of_open_mpi():
    launcher = [*LAUNCHERS["openmpi"][:-1], "--mca", "pml_monitoring_enable", 2]
    launcher += [
        "--mca",
        "pml_monitoring_enable_output",
        3,
        "--mca",
        "pml_monitoring_filename",
        "m",
    ]
    sonde("run", "--", *launcher, *mpi_job("mpi_traffic.c")[-3:])
    text = "".join(path.read_text() for path in Path().glob("m.*.prof"))
    theirs = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", text, re.M)
    ours = [(row["from"], row["to"], row["bytes"], row["messages"]) for row in comm()["pairs"]]
    assert ours and ours == sorted(tuple(map(int, row)) for row in theirs)


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_healthy_job_is_unchanged(mpi):
    job = mpi_job("mpi_traffic.c", mpi=mpi, ranks=2)
    assert sonde("run", "--", *job).stdout == call(*job).stdout
    found = comm()
    assert not found["pending"] and not found["warnings"]
    (total,) = [row for row in found["sites"] if row["name"] == "MPI_Allreduce"]
    assert (total["calls"], total["bytes"]) == (2, 8)
    assert total["line"] == marked_line("mpi_traffic.c", "total")
    assert all(row["wait_ns"] <= row["total_ns"] for row in found["calls"])
    assert "Bytes sent, from each rank to each" in sonde("comm").stdout


@pytest.mark.parametrize("way", ["linked", "preloaded"])
def test_another_tool_keeps_working(way):
    tool = build(
        "mpi_tool.c", "-c" if way == "linked" else "-shared", "-fPIC", compiler="mpicc.openmpi"
    )
    job = mpi_job("mpi_traffic.c", *([str(tool)] if way == "linked" else []), ranks=2)
    result = sonde("run", "--", *job, env={"LD_PRELOAD": tool} if way == "preloaded" else {})
    assert result.stderr.count("the tool saw 80 sends") == 2
    assert {row["name"]: row["calls"] for row in comm()["calls"]}["MPI_Isend"] == 160


def test_an_unknown_mpi_is_left_alone():
    Path("mpi.c").write_text("int MPI_Barrier(int comm) { return comm + 1; }")
    Path("job.c").write_text("int MPI_Barrier(int); int main() { return MPI_Barrier(6) - 7; }")
    call("gcc", "-shared", "mpi.c", "-o", "libmpi.so")
    call("gcc", "job.c", "./libmpi.so")
    sonde("run", "./a.out")
    assert "neither Open MPI nor MPICH" in sonde("comm", status=1).stderr


def test_no_comm_records_nothing():
    sonde("run", "--no-comm", "--", *mpi_job("mpi_traffic.c", ranks=2))
    assert "no communication is on record" in sonde("comm", status=1).stderr


def test_calls_and_messages_are_on_the_timeline():
    sonde("run", "--trace", "--", *mpi_job("mpi_traffic.c", ranks=2))
    dump = sonde("trace", "dump").stdout
    assert "MPI_Allreduce" in dump and "message to rank 1" in dump
