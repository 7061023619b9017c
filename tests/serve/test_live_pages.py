"""Jobs that run while the page is open, in a real browser."""

import subprocess
import sys
from pathlib import Path

from serve.browser import player
from support import SONDE, running
from timeline.traces import opencl_program

play = player("live")

JOB = """
import os, time

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.1)

print("ready", flush=True)
await_file("print")
print(*(f"line {i}" for i in range(300)), sep="\\n", flush=True)
await_file("more")
print(*(f"line {i}" for i in range(300, 1000)), sep="\\n", flush=True)
await_file("crash")
os.abort()
"""


def test_the_pages_follow_a_job_and_a_reused_folder():
    Path("job.py").write_text(JOB)
    with running(SONDE, "run", "--log", sys.executable, "job.py", stderr=subprocess.DEVNULL):
        play("following")


def test_recording_from_the_page():
    play("recording", "--", opencl_program(), "whole", 6)


def test_the_output_is_followed_and_the_job_is_stopped():
    play(
        "stopping",
        "--",
        "sh",
        "-c",
        "seq 200; until [ -e print ]; do sleep 0.1; done; seq 201 400; sleep 600",
    )
