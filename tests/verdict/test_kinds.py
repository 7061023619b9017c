"""Ways in which evidence misleads, each on a real job or a real log."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from comm.flights import dump, entry, save
from logs.samples import watchdog
from stacks.dumps import library, observe
from support import SONDE, build, call, need, running, sonde, stacks, wait_until

PYTHON = "/usr/bin/python3"
HANDLED = """\
import sys, traceback
try:
    {}
except Exception:
    traceback.print_exc()
print("going on without it", file=sys.stderr, flush=True)
"""
MPIRUN = "mpirun", "--oversubscribe", "-n", 3


def report(*paths):
    return json.loads(sonde("report", "--json", *paths).stdout)


def python_job(source, status):
    Path("job.py").write_text(source)
    sonde("run", "--log", PYTHON, "job.py", status=status)
    return report()


def mpi_job():
    need("mpirun")
    return build("mpi_job.c", compiler="mpicc")


def test_a_handled_import_error_does_not_replace_a_crash():
    source = HANDLED.format("import apex_missing") + "import ctypes; ctypes.string_at(8)\n"
    verdict = python_job(source, 139)
    assert (verdict["outcome"], verdict["confidence"]) == ("crash", "certain")
    assert "job.py:7" in verdict["summary"] and "ModuleNotFound" not in verdict["summary"]


def test_a_caught_lack_of_memory_does_not_replace_the_last_exception():
    source = HANDLED.format('raise RuntimeError("CUDA out of memory.")') + '{}["label"]\n'
    summary = python_job(source, 1)["summary"]
    assert "job.py:7" in summary and "KeyError" in summary and "memory" not in summary


def test_a_traceback_may_start_inside_a_progress_bar():
    source = 'import sys\nprint("\\r 50%|##   |", end="", file=sys.stderr)\n{}["label"]\n'
    assert "job.py:3" in python_job(source, 1)["summary"]


def test_an_unlabelled_traceback_beside_labelled_ones_was_caught():
    def traceback(label, line, last):
        lines = "Traceback (most recent call last):", f'  File "a.py", line {line}, in f', last
        return "".join(f"{label}{text}\n" for text in lines)

    caught = traceback("", 11, "RuntimeError: CUDA out of memory.")
    Path("a.log").write_text(caught + "step 1\n" + traceback("[rank2]: ", 18, "IndexError: 4"))
    verdict = report("a.log")
    assert verdict["rank"] == 2 and "a.py:18" in verdict["summary"]


def test_words_do_not_fail_a_job_that_exits_with_0():
    source = 'print("warm-up exited with status 137\\nSegmentation fault\\nKilled")'
    verdict = python_job(source, 0)
    assert (verdict["outcome"], verdict["confidence"]) == ("ok", "certain")


def test_an_unknown_error_line_does_not_replace_the_crash():
    source = 'import os\nprint("ERROR: flux is odd", flush=True)\nos.abort()\n'
    assert python_job(source, 134)["findings"][0]["kind"] == "aborted"


def test_a_rank_that_exits_when_its_peers_are_ended_is_no_culprit():
    Path("rank.py").write_text(
        "import os, signal, sys, time\n"
        "signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))\n"
        "time.sleep(600)\n"
    )
    script = f"for r in 0 1; do RANK=$r WORLD_SIZE=2 {PYTHON} rank.py & done; wait"
    sonde("run", "--timeout=2", "sh", "-c", script, status=124)
    verdict = report()
    assert (verdict["outcome"], verdict["rank"]) == ("hang", None)


def test_a_wrappers_zombie_child_is_no_culprit():
    wrapper = "sh", "-c", 'true & exec "$@"', "sh"
    sonde("run", "--timeout=4", *MPIRUN, *wrapper, mpi_job(), "sleep", 1, status=124)
    verdict = report()
    assert (verdict["outcome"], verdict["rank"]) == ("hang", 1)
    assert "mpi_job.c:28" in verdict["summary"]


def test_one_nodes_log_accuses_no_rank_of_another():
    Path("node1.log").write_text(watchdog(range(8, 16)))
    verdict = report("node1.log")
    assert (verdict["outcome"], verdict["rank"], verdict["confidence"]) == ("hang", None, "unknown")


def test_numbers_of_different_groups_are_not_compared():
    lines = watchdog(range(4), lambda rank: 5 if rank < 2 else 90).splitlines(keepends=True)
    Path("job.log").write_text(
        "".join(
            line.replace("[Rank", f"[PG ID 1 PG GUID {rank // 2 + 1} Rank")
            for rank, line in enumerate(lines)
        )
    )
    assert report("job.log")["rank"] is None


def test_a_time_limit_does_not_outrank_an_earlier_fault():
    Path("slurm-7.out").write_text(
        "[rank3]: RuntimeError: CUDA error: an illegal memory access was encountered\n"
        "slurmstepd: error: *** JOB 7 CANCELLED AT 2026-03-11T10:00:00 DUE TO TIME LIMIT ***\n"
    )
    verdict = report("slurm-7.out")
    assert verdict["rank"] == 3 and "illegal memory access" in verdict["summary"]


def test_a_look_at_a_healthy_job_leaves_it_healthy():
    with running(SONDE, "run", "sh", "-c", "echo ready; read line") as process:
        stacks("sonde.data")
        assert (report()["outcome"], report()["state"]) == ("ok", "running")
        process.communicate("\n", timeout=60)
    assert (report()["outcome"], report()["state"]) == ("ok", "ended")


def test_all_ranks_in_an_unfinished_collective_hang():
    save([dump([entry(1), entry(2, state="started")])] * 4)
    verdict = report(".")
    assert (verdict["outcome"], verdict["rank"]) == ("hang", None)


def test_a_job_that_was_killed_with_its_sonde():
    with running(SONDE, "run", "sh", "-c", "echo ready; read line") as process:
        wait_until(lambda: Path("sonde.data/rank-none").exists())
        os.killpg(process.pid, signal.SIGKILL)
        process.wait(60)
    wait_until(lambda: report()["state"] == "ended")
    assert report()["outcome"] == "killed"


@pytest.mark.parametrize(("status", "outcome"), [(0, "ok"), (3, "error")])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_job_that_outlives_its_sonde(shell, status, outcome):
    script = f"echo ready; until [ -e go ]; do sleep 0.02; done; exit {status}"
    with running(SONDE, "run", shell, "-c", script) as process:
        wait_until(lambda: report()["state"] == "running")
        process.kill()
        process.wait(60)
        Path("go").touch()
        wait_until(lambda: report()["state"] == "ended")
    assert report()["outcome"] == outcome


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stackcore_of_a_cancelled_job_is_no_crash(number):
    text = observe("reloaded", library()).older().replace("reason:11", f"reason:{number}")
    Path(f"stackcore.900.{number}.1").write_text(text)
    assert report(".")["outcome"] == "killed"


def test_the_holder_of_a_file_lock_is_named():
    Path("rank.py").write_text(
        "import fcntl, os, time\n"
        "file = open('cache.lock', 'a')\n"
        "while os.environ['RANK'] != '1' and not os.path.exists('held'): time.sleep(0.01)\n"
        "fcntl.flock(file, fcntl.LOCK_EX)\n"
        "open('held', 'w'); time.sleep(600)\n"
    )
    script = f"for r in 0 1 2; do RANK=$r WORLD_SIZE=3 {PYTHON} rank.py & done; wait"
    sonde("run", "--timeout=3", "sh", "-c", script, status=124)
    verdict = report()
    assert verdict["rank"] == 1 and "rank.py:5" in verdict["summary"]
    assert "cache.lock that rank 1 holds" in verdict["evidence"][0]


@pytest.mark.parametrize(
    "flags, variables", [(["--lang=zh"], {}), ([], {"LANG": "zh_CN.UTF-8"})], ids=["flag", "locale"]
)
def test_chinese(flags, variables):
    job = build("crashes.c", "-rdynamic"), "segv"
    ran = sonde("run", *flags, *job, env=variables, status=139, stdin=subprocess.DEVNULL)
    for text in ran.stderr, sonde("report", *flags, env=variables).stdout:
        assert "崩溃" in text and "crashes.c:29" in text and "Verdict" not in text
    assert "Verdict" in sonde("report", "--lang=en", env=variables).stdout
    assert json.loads(sonde("report", "--json", *flags, env=variables).stdout)["outcome"] == "crash"


def mpich(*way):
    need("mpiexec.mpich")
    return ("mpiexec.mpich", "-n", 3), (build("mpi_job.c", compiler="mpicc.mpich"), *way)


def test_mpichs_abort_is_an_error_and_its_folder_is_not_joined_by_the_next_job():
    launcher, job = mpich("abort", 2)
    sonde("run", "--log", *launcher, *job, status=None)
    assert report()["rank"] in (2, None)  # MPICH sometimes loses its own message.
    launcher, job = mpich("crash", 1)
    result = call(*launcher, SONDE, "run", *job, status=None)
    assert "signal 11" in result.stdout + result.stderr or result.returncode == 11
    assert (report()["attempts"], report()["rank"]) == (1, 1)


def test_a_full_pipe_is_named():
    Path("job.py").write_text(
        "import subprocess\nsubprocess.Popen(['seq', '1000000'], stdout=subprocess.PIPE).wait()\n"
    )
    sonde("run", "--timeout=2", PYTHON, "job.py", status=124)
    assert "job.py:2" in report()["summary"]
    channels = json.loads(sonde("analyze", "--json", "sonde.data").stdout)["processes"]
    if any(t["wait_channel"] for process in channels for t in process["threads"]):
        assert "full pipe" in report()["summary"]
