"""A job gives the same output, status, signals and survivors under each mode of `sonde run`."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import SONDE, build, running, wait_until

MODES = {
    "memory": ["--profile-memory"],
    "plain": [],
    "log": ["--log"],
    "stall": ["--stall=60", "--kill"],
    "watchdog": ["--watchdog=60", "--kill", "--timeout=600"],
    "profile": ["--profile", "--wall"],
    "trace": ["--trace"],
    "no-agent": ["--no-agent"],
    "no-comm": ["--no-comm"],
    "lost-store": ["--store=redis://127.0.0.1:{port}", "--job=x", "--stall=60"],
}

# Each is a line of bash, in which $RUN stands before the job.
CORPUS = [
    "echo in | $RUN sh -c 'cat; echo oops >&2; exit 3'",
    "$RUN sh -c 'kill -SEGV $$'",
    "$RUN sh -c 'kill -TERM $$'",
    "$RUN no-such-program 2>/dev/null",
    "$RUN yes | head -n 1; exit ${PIPESTATUS[0]}",
    "trap '' PIPE HUP; $RUN grep -E 'Sig(Blk|Ign)' /proc/self/status",
    "$RUN sh -c 'ls /proc/$$/fd; true' 7</dev/null",
    "$RUN sh -c '(sleep 0.3; echo late; touch saved) &'",
    "$RUN sh -c 'setsid sleep 60 >/dev/null 2>&1 & echo $! >survivor'",
    "$RUN seq 5 >/dev/full",
    "$RUN sh -c 'trap \"\" XFSZ; echo a; sleep 0.1; echo b; touch saved; exit 4' >/dev/full",
    "ulimit -f 1; $RUN seq 30000",
    "ulimit -f 0; $RUN seq 3",
    "ulimit -f 1; $RUN sh -c 'exec seq 30000 >big'",
    "ulimit -v 400000; $RUN $HABITS threads",
    "ulimit -n 24; $RUN seq 3",
    "$RUN sh -c 'echo a' <&- 2>&-",
    "$RUN sh -c 'echo a' <&- >&-",
]


@pytest.fixture
def runs(refused_port):
    """Gives the words before a job, for no sonde and for each mode."""
    flags = {name: [f.format(port=refused_port) for f in words] for name, words in MODES.items()}
    return {"none": []} | {name: [SONDE, "run", *words, "--"] for name, words in flags.items()}


def session_members(session):
    def session_of(pid):
        try:
            fields = Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()
            return fields[0] != "Z" and int(fields[3])
        except OSError:
            return None

    return [pid for pid in filter(str.isdigit, os.listdir("/proc")) if session_of(pid) == session]


def observe(line, run, folder):
    folder.mkdir()
    env = {**os.environ, "RUN": " ".join(map(str, run)), "HABITS": build("habits.c")}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(["bash", "-c", line], cwd=folder, env=env, **options) as shell:
        out, errors = shell.communicate(timeout=60)
    wait_until(lambda: not session_members(shell.pid))
    survivors = [int(path.read_text()) for path in folder.glob("survivor")]
    for pid in survivors:
        os.kill(pid, signal.SIGKILL)
    return out, b"oops\n" in errors, shell.returncode, (folder / "saved").exists(), len(survivors)


def as_shell_status(seen):
    return *seen[:2], 128 - seen[2] if seen[2] < 0 else seen[2], *seen[3:]


@pytest.mark.parametrize("line", CORPUS)
def test_a_job_is_unchanged(line, runs):
    if "ulimit -v" in line and "asan" in str(SONDE):
        pytest.skip("AddressSanitizer needs all of the address space")
    seen = {name: as_shell_status(observe(line, run, Path(name))) for name, run in runs.items()}
    assert seen == dict.fromkeys(runs, seen["none"])


@pytest.mark.parametrize("way", ["member", "leader"])
@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_each_signal_arrives_once(send, way, runs):
    if way == "leader":
        runs = {name: runs[name] for name in ("none", "plain")}
    jobs = {}
    for name, run in runs.items():
        with running(*run, build("habits.c"), way, stderr=subprocess.DEVNULL) as job:
            for number in signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGTERM:
                send(job.pid, number)
            # sonde takes snapshots before it passes SIGTERM on.
            if run:
                wait_until(lambda: list(Path().glob("sonde.data/snapshot-*")))
                time.sleep(0.7)
            jobs[name] = job.communicate("\n", timeout=60)[0], job.returncode
    assert jobs == dict.fromkeys(runs, ("1 1 1 0 1 ", 0))
