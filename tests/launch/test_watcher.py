"""One watcher for each node, and what a `sonde run` does that cannot see all of its job."""

import os
import re
import signal
import time
from pathlib import Path

from comm.jobs import verdict
from launch.nodes import finish, ranks
from support import analyze, need, sonde, wait_until

RANK_0_PRINTS = "for i in $(seq 30); do [ $RANK != 0 ] || echo $i; sleep 0.1; done"


def watcher_pid():
    (node,) = Path("sonde.data").glob("*.node")
    return int(node.read_text().split()[4])


def test_only_the_watcher_polls_the_folder():
    need("strace")
    # A file for each thread: tracers that share one mix their lines.
    trace = "strace", "-ff", "-y", "-ttt", "-s0", "-o", "calls", "-e", "trace=%file,%desc"
    with ranks(6, ["--stall=600"], "read line; true", apart=False, before=trace) as started:
        wait_until(lambda: "0-5" in next(Path("sonde.data").glob("*.node")).read_text())
        start = time.time()
        time.sleep(3)
        end = time.time()
        finish(started)
    reading = re.compile(r"^([\d.]+) p?read\w*\(\d+<[^>]*sonde\.data", re.M)
    # A rank that is still starting may read the folder once.
    seconds = [
        {
            int(float(at) - start)
            for at in reading.findall(file.read_text())
            if start < float(at) < end
        }
        for file in Path().glob("calls.*")
    ]
    assert sum(len(own) > 1 for own in seconds) == 1


def test_a_watcher_that_dies_is_replaced():
    with ranks(4, [], "exec sleep 60", apart=False) as started:
        for _ in range(2):
            wait_until(lambda: list(Path("sonde.data").glob("*.node")))
            first = watcher_pid()
            os.killpg(first, signal.SIGKILL)
            wait_until(lambda first=first: watcher_pid() != first)
        sonde("stacks", "sonde.data")
        alive = [rank for rank, job in enumerate(started) if job.poll() is None]
        assert (
            sorted(p["rank"] for p in analyze("sonde.data")["processes"] if p["threads"]) == alive
        )


def test_a_late_rank_is_unknown_and_not_guilty():
    with ranks(3, [], "exec sleep 60", apart=False) as started:
        wait_until(
            lambda: "0-2" in "".join(p.read_text() for p in Path("sonde.data").glob("*.node"))
        )
        late = next(rank for rank, job in enumerate(started) if job.pid != watcher_pid())
        started[late].send_signal(signal.SIGSTOP)
        sonde("stacks", "sonde.data")
        found = verdict()
    unheard = [f["ranks"] for f in found["findings"] if f["kind"] == "unheard"]
    assert found["rank"] is None and unheard == [str(late)]


def test_ranks_with_separate_folders_are_never_killed_for_silence():
    with ranks(2, ["--stall=1", "--kill"], RANK_0_PRINTS) as started:
        statuses, text = finish(started)
    assert statuses == [0, 0] and "Verdict" not in text
    assert text.count("does not end it: it cannot see rank 0") == 1
    found = sonde("report", "node0/sonde.data").stdout
    assert "ok (unknown)" in found and "no record of rank 1" in found
    assert "ok (certain)" in sonde("report", "node0", "node1").stdout


def test_one_of_torchruns_nodes_is_not_killed_for_silence():
    worker = "RANK=3 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 WORLD_SIZE=4 sleep 2.5; true"
    assert "cannot see ranks 0-1" in sonde("run", "--stall=1", "--kill", "sh", "-c", worker).stderr


def test_a_rank_that_has_ended_does_not_hide_a_hang():
    with ranks(
        3, ["--stall=1", "--kill"], "[ $RANK = 0 ] || exec sleep 60", apart=False
    ) as started:
        statuses, text = finish(started)
    assert statuses == [0, 124, 124] and text.count("Verdict: hang") == 1
