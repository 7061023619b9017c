"""Jobs beside each other, full disks, Ctrl-C, and a folder that outlives its binaries."""

import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from comm.jobs import LAUNCHERS, comm, mpi_job, verdict
from support import PROGRAMS, SONDE, build, call, need_namespaces, running, sonde, wait_until

WAIT = "sh", "-c", "echo ready; read line"
STEP = {"SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_NTASKS": 1}


@pytest.mark.parametrize(
    "first, second",
    [
        (STEP | {"SLURM_JOB_ID": 1}, STEP | {"SLURM_JOB_ID": 2}),
        (STEP | {"SLURM_JOB_ID": 1}, STEP | {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 1}),
        ({"PMI_RANK": 0}, {"PMI_RANK": 0}),
        ({"PMI_RANK": 0}, {}),
        ({}, {"PMI_RANK": 1}),
        ({"RANK": 0, "MASTER_PORT": 1}, {"RANK": 1, "MASTER_PORT": 2}),
    ],
)
def test_a_timeout_ends_only_its_own_job(first, second):
    with running(SONDE, "run", *WAIT, env=first) as other:
        before = set(os.listdir("sonde.data"))
        text = sonde("run", "--timeout=0.2", "sleep", 60, env=second, status=124).stderr
        assert "another job is using sonde.data" in text and before <= set(os.listdir("sonde.data"))
        other.communicate("\n")
    assert other.returncode == 0 and verdict()["outcome"] == "ok"


def test_jobs_that_start_together_get_a_folder_each():
    jobs = [subprocess.Popen([SONDE, "run", *WAIT], stdin=-1, stdout=-1) for _ in range(8)]
    assert all(job.stdout.readline() for job in jobs)
    assert len(list(Path().glob("sonde.data*/sonde-run"))) == 8
    assert [job.communicate(b"\n") and job.returncode for job in jobs] == [0] * 8


def test_two_mpich_jobs_keep_their_ranks_together():
    launch = *LAUNCHERS["mpich"], 2, SONDE, "run", "sh", "-c"
    with running(*launch, "echo ready; sleep 60", lines=2):
        # Its launcher may die of SIGPIPE if the ranks end before it has passed stdin on.
        call(*launch, "sleep 0.2")
        folders = [
            sorted(p.name for p in folder.glob("rank-*")) for folder in Path().glob("sonde.data*")
        ]
    assert folders == [["rank-0", "rank-1"]] * 2


def test_a_request_of_another_job_is_not_obeyed():
    sonde("run", "-o", "other", "--timeout=0.1", "sleep", 60, status=124)
    with running(SONDE, "run", *WAIT) as job:
        with open("sonde.data/request", "r+b") as board:
            board.write(Path("other/request").read_bytes())
        sonde("stacks", "sonde.data")
        job.communicate("\n")
    assert job.returncode == 0


def test_ctrl_c_stops_a_shells_loop():
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        loop = f"for i in 1 2; do {SONDE} run sh -c 'echo ready; exec sleep 20'; touch on; done"
        os.execvp("bash", ["bash", "-c", loop])
    os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert not Path("on").exists()


def test_output_after_the_end_is_logged_too():
    sonde("run", "--log", "sh", "-c", "(sleep 0.2; echo late) &")
    assert Path("sonde.data/output.log").read_text() == "late\n"


@pytest.mark.parametrize(
    "flags, then, outcome",
    [("", "kill -SEGV $$", "crash"), ("--stall=0.5 --kill", "exec sleep 60", "hang")],
)
def test_a_failure_on_a_full_disk_has_its_stack(flags, then, outcome):
    need_namespaces()
    script = f"""mkdir disk && mount -t tmpfs -o size=1m none disk && cd disk
        {SONDE} run {flags} sh -c 'cat /dev/zero >big 2>/dev/null; {then}'
        {SONDE} report --json"""
    found = json.loads(call("unshare", "-Urm", "sh", "-c", script).stdout)
    assert (
        found["outcome"] == outcome
        and ("kill" if outcome == "crash" else "nanosleep") in found["summary"]
    )


def test_without_the_agent_nothing_is_loaded_and_a_hang_is_still_seen():
    assert sorted(sonde("run", "--no-agent", "env").stdout.split()) == sorted(
        call("env").stdout.split()
    )
    job = mpi_job("mpi_job.c")
    sonde("run", "--no-agent", "--stall=2", "--kill", "--", *job, "sleep", 2, status=124)
    assert verdict()["rank"] == 2 and "fail at mpi_job.c" in verdict()["summary"]
    sonde("run", "--no-agent", "--profile", "true", status=2)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_crash_reads_the_same_after_a_rebuild(flags):
    shutil.copy(PROGRAMS / "crashes.c", ".")
    compile = "gcc", "-g", "-rdynamic", "crashes.c", "-o", "app", *flags
    call(*compile, "-O2")
    sonde("run", "./app", "segv", status=139)
    before = sonde("analyze", "--json", "sonde.data").stdout, verdict()
    assert "crashes.c" in before[1]["summary"]
    call(*compile, "-O0")
    assert (sonde("analyze", "--json", "sonde.data").stdout, verdict()) == before
    Path("app").unlink()
    assert verdict() == before[1]


def test_profiles_and_call_sites_need_no_binary():
    *launcher, program = mpi_job("mpi_slow.c", "-O0", "-D_GNU_SOURCE", ranks=2)
    shutil.copy(program, "app")
    call(*launcher, SONDE, "run", "--profile", "./app", "work", 10)

    def answers():
        profile = json.loads(sonde("profile", "--json").stdout)
        return [line for line in profile["lines"] if "mpi_slow" in line["file"]], comm()

    before = answers()
    Path("app").unlink()
    assert before[0] and answers() == before


def test_a_killed_witness_loses_no_signal():
    with running(SONDE, "run", build("habits.c"), "member") as job:
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        (witness,) = [pid for pid in children if "witness" in Path(f"/proc/{pid}/comm").read_text()]
        os.kill(int(witness), signal.SIGKILL)
        job.send_signal(signal.SIGQUIT)
        wait_until(lambda: job.poll() is not None)
    assert job.returncode == 128 + signal.SIGQUIT


def test_the_log_leaves_the_disk_to_the_job():
    need_namespaces()
    script = f"""mkdir disk && mount -t tmpfs -o size=4m none disk && cd disk
        {SONDE} run --log sh -c 'seq 2000000; head -c 2000000 /dev/zero >result' >/dev/null &&
        tail -n 1 sonde.data/output.log"""
    result = call("unshare", "-Urm", "sh", "-c", script)
    assert result.stdout == "2000000\n" and "lacks the middle" in result.stderr


def test_a_program_that_is_rebuilt_while_it_runs_keeps_its_names():
    shutil.copy(build("habits.c"), "app")
    with running(SONDE, "run", "./app", "member") as job:
        os.replace(shutil.copy("/bin/true", "new"), "app")
        job.send_signal(signal.SIGABRT)
        job.wait(60)
    assert "habits.c" in verdict()["summary"]
