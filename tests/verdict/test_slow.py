"""Real jobs that are slow for one reason, and the status of one that runs."""

import json

import pytest

from comm.jobs import mpi_job, verdict
from support import SONDE, marked_line, running, sonde, wait_until


def job(way, steps=50):
    return *mpi_job("mpi_slow.c", "-O0", "-D_GNU_SOURCE", ranks=2), way, steps


@pytest.mark.parametrize("reason, function", [("work", "refine"), ("blocked", "fetch")])
def test_a_profile_adds_the_line(reason, function):
    assert "but slow" in sonde("run", "--profile", "--", *job(reason)).stderr
    found = verdict()
    slow = found["slow"]
    assert (found["outcome"], slow["ranks"], slow["reason"]) == ("ok", "1", reason)
    assert (slow["function"], slow["line"]) == (function, marked_line("mpi_slow.c", reason))


def test_a_plain_run_names_rank_and_reason_also_against_a_good_run():
    sonde("run", "-o", "good", "--", *job("none"))
    assert "wait for rank 1" in sonde("run", "--", *job("blocked")).stderr
    for slow in verdict()["slow"], verdict("--baseline", "good")["slow"]:
        assert (slow["ranks"], slow["reason"]) == ("1", "blocked")
    assert verdict("--baseline", "sonde.data")["slow"] is None
    sonde("run", "-o", "other", "sleep", 0.5)
    assert "not compared" in verdict("--baseline", "other")["warnings"][0]
    sonde("report", "--baseline", "typo", status=1)


@pytest.mark.parametrize(
    "way, flags, source",
    [
        ("none", [], "collectives"),
        ("marks", [], "sonde_step"),
        ("none", ["--progress=^step"], "progress"),
    ],
)
def test_the_status_of_a_running_job(way, flags, source):
    def status():
        return json.loads(sonde("status", "--json").stdout)

    with running(SONDE, "run", *flags, "--", *job(way, 10000), lines=60) as process:
        wait_until(lambda: status()["step_source"] == source)
        wait_until(lambda: status()["groups"][0]["step_ns"])
        now = status()
        assert now["state"] == "running" and now["groups"][0]["step_ns"] > 5e6
        assert now["groups"][0]["ranks"][0] == "0" and now["groups"][0]["resident_bytes"] > 1e6
        process.terminate()
        process.communicate(timeout=60)
    assert "running" not in sonde("status", "--watch").stdout
