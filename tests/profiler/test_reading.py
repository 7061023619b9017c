"""Profiles in the user's terms, over time, and of a process that was started without sonde."""

import json
from pathlib import Path

import pytest

from support import SONDE, build, call, no_ptrace, running, sonde

PYTHON = "/usr/bin/python3"
PHASES = """
import gc, threading, time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(2000))
class Encoder:
    def run(self): spin(0.6)
class Decoder:
    def run(self): spin(0.6)
def collect():
    kept = [[] for _ in range(200_000)]
    for _ in range(40): gc.collect()
def contend():
    rival = threading.Thread(target=spin, args=[0.4])
    rival.start(); spin(0.4); rival.join()
Encoder().run(); time.sleep(0.5); collect(); contend(); Decoder().run()
"""


def profile(*arguments):
    return json.loads(sonde("profile", "--json", *arguments).stdout)


def names(found):
    return {function["name"].split(" (")[0] for function in found["functions"]}


def test_phases_of_a_python_job():
    Path("job.py").write_text(PHASES)
    sonde("run", "--profile", "--wall", PYTHON, "job.py")
    whole = profile("--python")
    assert {"Encoder.run", "Decoder.run"} <= names(whole)
    assert all(whole["wall_time"][f"{kind}_ns"] > 0 for kind in ("compute", "waiting", "gc", "gil"))
    assert "collect" in names(whole) - names(profile("--to", 0.5))
    assert 0 < profile("--from", 1.2)["samples"] < whole["samples"]
    assert profile("--thread", "main")["samples"] < whole["samples"]


def test_deep_python_at_a_high_rate_ends():
    script = (
        "import sys; sys.setrecursionlimit(9000)\n"
        "def down(n): return down(n - 1) if n else sum(i for i in range(10**7))\n"
        "print(down(4000))"
    )
    assert (
        sonde("run", "--profile", "--rate=10000", PYTHON, "-c", script).stdout == "49999995000000\n"
    )
    assert 0 < profile()["achieved_rate"] < 10000


def test_a_tiny_alternate_stack_is_harmless():
    program = build("tiny_stack.c")
    assert sonde("run", "--profile", program).stdout == call(program).stdout


@pytest.mark.parametrize("route", ["ptrace", "agent"])
def test_a_running_process(route):
    script = "def crunch():\n  print(flush=True)\n  while True: sum(range(999))\ncrunch()"
    outer, inner = (no_ptrace(), [SONDE, "run"]) if route == "agent" else ([], [])
    with running(*inner, PYTHON, "-c", script) as job:
        target = "--children" if inner else "--pid", job.pid
        result = call(*outer, SONDE, "profile", "--json", "--duration=0.5", *target)
        assert job.poll() is None
    assert {"crunch", "__libc_start_main_impl"} <= names(json.loads(result.stdout))
