"""Real Open MPI jobs of 8 ranks, in which one holds the others up."""

import os
import re
import signal
import subprocess

import pytest

from support import (
    SONDE,
    analyze,
    build,
    call,
    crashed,
    need_namespaces,
    no_ptrace,
    running,
    sonde,
    stacks,
)

MPIRUN = "mpirun", "--oversubscribe", "-n", 8, "--mca", "btl", "self,vader"
REASONS = {
    "sleep": "is outside MPI_Allreduce, in which ranks 0-2,4-7 wait: it is stuck in fail",
    "loop": "is outside MPI_Allreduce, in which ranks 0-2,4-7 wait: it is spinning in fail",
    "mismatch": "MPI_Barrier",
    "deadlock": "is in a deadlock",
    "stop": "is stopped",
    "kill": "SIGKILL",
}


def job():
    return build("mpi_job.c", compiler="mpicc")


def check(way, text):
    report = analyze("sonde.data")
    assert [suspect["rank"] for suspect in report["suspects"]] == [3], text
    assert REASONS[way] in report["suspects"][0]["why"]
    assert report["groups"][0]["ranks"] == "0-2,4-7"
    assert text.count("Verdict: ") == 1
    assert re.search(f"Verdict: {'killed' if way == 'kill' else 'hang'} .*\n  Rank 3 ", text)


@pytest.mark.parametrize("denied", [False, True])
@pytest.mark.parametrize("way", REASONS)
def test_sonde_around_mpirun(way, denied):
    before = no_ptrace() if denied else []
    with running(
        *before, SONDE, "run", *MPIRUN, job(), way, 3, lines=1, stderr=subprocess.PIPE
    ) as process:
        if way != "kill":
            wait_for_ranks(process)
            process.terminate()
        check(way, process.communicate(timeout=60)[1])


def wait_for_ranks(process):
    for _ in range(7):
        process.stdout.readline()
    call("sleep", 0.5)


@pytest.mark.parametrize("way", REASONS)
def test_sonde_in_each_rank_in_namespaces_without_ptrace(way):
    need_namespaces()
    # Shared memory does not reach across pid namespaces, so the ranks talk over loopback.
    network = "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"
    apart = "unshare", "-pfu", "--mount-proc", "--kill-child"
    if os.geteuid() != 0:
        apart += "-Uc", "--keep-caps"
    name = "sh", "-c", 'hostname node$OMPI_COMM_WORLD_RANK; exec "$@"', "sh"
    rank = *apart, *name, *no_ptrace(), SONDE, "run", "--stall=4", "--kill", job(), way, 3
    result = call(*MPIRUN[:4], *network, *rank, status=137 if way == "kill" else 124)
    check(way, result.stderr)
    assert analyze("sonde.data")["suspects"][0]["host"] == "node3"


def test_a_timeout_in_each_rank():
    result = call(*MPIRUN, SONDE, "run", "--timeout=5", job(), "sleep", 3, status=124)
    check("sleep", result.stderr)


@pytest.mark.parametrize("way", ["agree", "checkpoint"])
def test_no_rank_stands_out(way):
    with running(SONDE, "run", *MPIRUN, job(), way, 0) as process:
        wait_for_ranks(process)
        text = sonde("stacks", "sonde.data").stdout
        process.terminate()
        process.wait(60)
    if way == "agree":
        assert re.search("rank 0 .* waits in MPI_Recv, .* for tag 0 from rank 0", text)
    else:
        assert text.startswith("There is no suspect.\nRank 0 on") and "reading or writing" in text


def test_snapshots_saved_by_node_are_analysed_together():
    with running(*MPIRUN, job(), "sleep", 3) as process:
        wait_for_ranks(process)
        ranks = {p["rank"]: p["pid"] for p in stacks("-n1", "--children", process.pid)["processes"]}
        sonde("stacks", "-o", "all/one", *(ranks[rank] for rank in range(4)))
        sonde("stacks", "-o", "all/other", *(ranks[rank] for rank in range(4, 7)))
        process.terminate()
        process.wait(60)
    report = analyze("all")
    assert [suspect["rank"] for suspect in report["suspects"]] == [3]
    assert report["notes"][0].startswith("Rank 7 ")
    waits = [
        node["ranks"] for node in report["tree"] if "MPI_Allreduce" in (node["function"] or "")
    ]
    assert waits == ["0-2,4-6"]


@pytest.mark.parametrize("inside", [False, True])
def test_a_crash_is_reported_once(inside):
    launchers = (*MPIRUN, SONDE, "run") if inside else (SONDE, "run", *MPIRUN)
    text = call(*launchers, job(), "crash", 5, status=139).stderr
    assert text.count("Verdict: ") == 1
    report = analyze("sonde.data")
    assert [suspect["rank"] for suspect in report["suspects"]] == [5]
    assert crashed(report)[0]["signal"] == signal.SIGSEGV


def test_the_rank_that_aborts_is_named():
    sonde("run", *MPIRUN, job(), "abort", 6, status=9)
    assert analyze("sonde.data")["suspects"][0]["rank"] == 6


def test_sigterm_to_all_at_once_as_from_a_scheduler():
    script = "echo ready; read line"
    with running(SONDE, "run", "sh", "-c", script, env={"PMI_RANK": 0}) as process:
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait(60) == 143
    assert any(process["threads"] for process in analyze("sonde.data")["processes"])


def test_an_earlier_snapshot_does_not_make_a_dead_rank_seem_alive():
    with running(SONDE, "run", *MPIRUN, job(), "sleep", 3) as process:
        wait_for_ranks(process)
        pids = {p["rank"]: p["pid"] for p in stacks("sonde.data")["processes"]}
        os.kill(pids[6], signal.SIGKILL)
        process.wait(60)
    assert [suspect["rank"] for suspect in stacks("sonde.data")["suspects"]] == [6]
