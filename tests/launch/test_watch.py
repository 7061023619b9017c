"""--timeout, --stall and the output that passes through sonde for them."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from support import SONDE, analyze, build, call, crashed, functions, running, sonde


def test_a_timeout_ends_all_of_the_job():
    script = "trap '' TERM; sleep 600 & echo $! >pid; wait"
    text = sonde("run", "--timeout=0.5", "sh", "-c", script, status=124).stderr
    assert "having run for 0.5 s" in text
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
    sleeper = next(p for p in analyze("sonde.data")["processes"] if p["program"].endswith("sleep"))
    assert "nanosleep" in functions(sleeper["threads"][0])[0]


@pytest.mark.parametrize("flags", [[], ["--stall=2", "--kill"]])
def test_a_crash_while_the_job_is_ended_is_not_the_cause(flags):
    with running(SONDE, "run", *flags, build("bad_ending.c")) as process:
        if not flags:
            process.terminate()
        process.wait(60)
    verdict = json.loads(sonde("report", "--json").stdout)
    assert verdict["outcome"] == ("hang" if flags else "killed")
    assert ("is stuck in linger" if flags else "was sent SIGTERM") in verdict["summary"]
    (file,) = re.findall(
        "SIGSEGV after the job was told to end.* analyze (.*)", verdict["warnings"][0]
    )
    assert functions(crashed(analyze(file))[1])[0] == "shut_down"
    assert "linger" in functions(analyze("sonde.data")["processes"][0]["threads"][0])


@pytest.mark.parametrize("variables", [{}, {"QUIET": 1}])
def test_the_watchdog_reports_a_crash_whose_handler_hangs(variables):
    job = build("bad_ending.c"), "early"
    text = sonde("run", "--watchdog=3600", "--kill", *job, env=variables, status=124).stderr
    assert "Verdict: crash (certain)" in text and "in main at bad_ending.c" in text


def test_a_scripts_status_is_not_its_own_crash():
    Path("job.sh").write_text('export LD_PRELOAD=\n"$@"\nexit $?\n')
    text = sonde("run", "sh", "job.sh", build("crashes.c", "-rdynamic"), "segv", status=139).stderr
    assert "a program that it ran" in " ".join(text.split())


def test_a_crash_whose_handler_lasts_until_the_end_is_the_cause():
    with running(SONDE, "run", build("bad_ending.c"), "early") as process:
        process.terminate()
        process.wait(60)
    assert functions(crashed(analyze("sonde.data"))[1])[0] == "main"


def test_a_fault_without_a_record_is_not_blamed_on_a_user():
    sonde("run", build("crashes.c", "-static"), "segv", status=139)
    text = sonde("report").stdout
    assert "SIGSEGV" in text and "sent the signal" not in text


def test_a_timeout_spares_the_shells_own_children():
    script = '(sleep 2; echo spared) & exec "$0" run --timeout=0.2 sleep 600'
    assert call("sh", "-c", script, SONDE, status=124).stdout == "spared\n"


def test_a_stall_is_reported_once_and_the_job_goes_on():
    result = sonde("run", "--stall=0.5", "sh", "-c", "echo a; sleep 3; echo b; exit 4", status=4)
    assert result.stdout == "a\nb\n"
    assert result.stderr.count("printed nothing for 0.5 s, and goes on") == 1


def test_only_matching_lines_are_progress():
    chatter = "sh", "-c", 'for i in $(seq 40); do printf "$0 $i\\r" >&2; sleep 0.1; done'
    watch = "run", "--stall=2", "--kill", "--progress", r"^step \d+"
    assert "sonde" not in sonde(*watch, *chatter, "step").stderr
    assert "printed no progress" in sonde(*watch, *chatter, "alive", status=124).stderr


def test_one_ranks_output_keeps_the_whole_job_from_stalling():
    script = "for i in $(seq 40); do [ $PMI_RANK = 0 ] && echo $i; sleep 0.1; done; true"
    command = [SONDE, "run", "--stall=2", "--kill", "sh", "-c", script]
    ranks = [subprocess.Popen(command, env={**os.environ, "PMI_RANK": rank}) for rank in "01"]
    assert [rank.wait(60) for rank in ranks] == [0, 0]


def test_watched_output_is_unchanged():
    script = "head -c 3000000 /dev/urandom | tee copy; echo oops >&2"
    result = subprocess.run([SONDE, "run", "--stall=60", "sh", "-c", script], capture_output=True)
    assert (result.stdout, result.stderr) == (Path("copy").read_bytes(), b"oops\n")
    assert call("sh", "-c", '"$0" run --stall=60 yes | head -n 1', SONDE).stdout == "y\n"


def test_a_terminal_stays_a_terminal():
    ours, theirs = pty.openpty()
    script = "[ -t 1 ] && [ -t 2 ] && echo terminal"
    subprocess.run([SONDE, "run", "--stall=60", "sh", "-c", script], stdout=theirs, stderr=theirs)
    assert os.read(ours, 100) == b"terminal\r\n"


def test_usage():
    for flags in ["--kill"], ["--timeout=0"], ["--stall=nan"], ["--stall=1", "--progress=("]:
        sonde("run", *flags, "true", status=2)
    assert not Path("sonde.data").exists()
