import json
import tarfile
from pathlib import Path

import pytest

from logs.samples import core_fault, watchdog
from stacks.dumps import library, observe
from support import SONDE, build, call, marked_line, need, sonde


def report(folder="sonde.data"):
    return json.loads(sonde("report", "--json", folder).stdout)


def mpi(way, rank, *flags, status):
    need("mpirun")
    job = build("mpi_job.c", compiler="mpicc")
    command = ["mpirun", "--oversubscribe", "--tag-output", "-n", 8, job, way, rank]
    return sonde("run", "--log", *flags, "--", *command, status=status)


def test_one_of_eight_ranks_crashes():
    last_lines = mpi("crash", 5, status=139).stderr.splitlines()[-10:]
    assert "Verdict: crash (certain)\n  Rank 5 " in "\n".join(last_lines)
    assert max(map(len, last_lines[-4:])) <= 100
    verdict = report()
    assert (verdict["outcome"], verdict["rank"]) == ("crash", 5)
    assert verdict["host"] == call("uname", "-n").stdout.strip()
    assert f"mpi_job.c:{marked_line('mpi_job.c', 'crash')}" in verdict["summary"]


def test_a_rank_logs_a_device_error_and_stalls():
    mpi("fault", 6, "--stall", 4, "--kill", status=124)
    verdict = report()
    assert (verdict["outcome"], verdict["rank"]) == ("hang", 6)
    assert "device-fault" in verdict["summary"] and "stuck in fail" in verdict["summary"]
    assert "MPI_Allreduce" in " ".join(verdict["evidence"])


@pytest.mark.parametrize(
    "script, status, outcome",
    [("true", 0, "ok"), ("exit 4", 4, "error"), ("kill -9 $$", 137, "killed")],
)
def test_outcomes(script, status, outcome):
    sonde("run", "--", "sh", "-c", script, status=status)
    assert report()["outcome"] == outcome
    assert "OOM killer" not in report()["summary"]
    sonde("report", "--check", status=0 if outcome == "ok" else 3)


def test_the_cgroups_counter_tells_an_oom_kill():
    if call("unshare", "-Urm", "true", status=None).returncode != 0:
        pytest.skip("namespaces cannot be made here")
    Path("group/memory").mkdir(parents=True)
    counters = "group/memory.events", "group/memory/memory.oom_control"
    for path in counters:
        Path(path).write_text("oom_kill 2\n")
    job = f"echo oom_kill 3 | tee {' '.join(counters)}; kill -9 $$"
    script = 'mount --bind group /sys/fs/cgroup && exec "$@"'
    call("unshare", "-Urm", "sh", "-c", script, "sh", SONDE, "run", "sh", "-c", job, status=137)
    assert report()["outcome"] == "killed" and "OOM killer" in report()["summary"]


def test_log_keeps_output_and_plog_files():
    Path("text").write_text(core_fault())
    job = 'mkdir -p "$ASCEND_PROCESS_LOG_PATH"; cp text "$ASCEND_PROCESS_LOG_PATH/plog-1_2.log"'
    for variables in {}, {"ASCEND_PROCESS_LOG_PATH": "elsewhere"}:
        result = sonde(
            "run", "--log", "sh", "-c", job + "; echo hi; false", env=variables, status=1
        )
        assert result.stdout == Path("sonde.data/output.log").read_text() == "hi\n"
        assert "Verdict: error (likely)\n  Rank 2 " in result.stderr
        assert "kernel scale" in report()["summary"]


def test_a_folder_from_any_source():
    Path("case").mkdir()
    Path("case/train.log").write_text(watchdog())
    assert (report("case")["outcome"], report("case")["rank"]) == ("hang", 1)
    Path("case/stackcore.1.11.1").write_text(observe("reloaded", library()).older())
    assert report("case")["outcome"] == "crash"
    Path("empty").mkdir()
    assert "no records, dumps or logs" in sonde("report", "empty", status=1).stderr


def test_a_bundle_has_source_lines_and_no_environment():
    job = build("crashes.c", "-rdynamic")
    sonde("run", job, "threads", env={"TOKEN": "hunter2"}, status=139)
    sonde("report", "--bundle")
    with tarfile.open("sonde.data.report.tar.gz") as bundle:
        texts = {Path(entry.name).name: bundle.extractfile(entry).read() for entry in bundle}
    assert json.loads(texts["verdict.json"])["outcome"] == "crash"
    assert b"crashes.c:" in texts["stacks.txt"]
    assert b"hunter2" not in b"".join(texts.values())


def test_doctor_names_each_fault_with_its_remedy():
    Path("opp").mkdir()
    faults = {"ASCEND_HOME_PATH": "gone", "ASCEND_OPP_PATH": "opp", "CUDA_VISIBLE_DEVICES": "99"}
    checks = json.loads(sonde("doctor", "--json", "--check", env=faults, status=3).stdout)["checks"]
    problems = {
        check["name"] for check in checks if check["status"] == "problem" and check["remedy"]
    }
    assert problems == {"ASCEND_HOME_PATH", "operator kernels", "CUDA_VISIBLE_DEVICES"}
    assert {"ptrace", "perf events", "core dumps"} < {check["name"] for check in checks}


def test_a_crash_is_placed_in_the_users_own_code():
    sonde("run", build("crashes.c", "-rdynamic"), "aborts", status=134)
    summary = json.loads(sonde("report", "--json").stdout)["summary"]
    assert "with SIGABRT in aborts at crashes.c:" in summary
    Path("train.py").write_text("import ctypes\nctypes.string_at(0)\n")
    sonde("run", "/usr/bin/python3", "train.py", status=139)
    assert "SIGSEGV in <module> at train.py:2" in report()["summary"]
