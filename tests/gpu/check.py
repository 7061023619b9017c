"""The checks that need an NVIDIA GPU. They use nothing but Python's own library."""

import json
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

CARRIED = Path(sys.argv[1]).resolve()
JOB = CARRIED / "bin/job"


def sonde(*arguments, status=0):
    command = [CARRIED / "bin/sonde", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=FOLDER, timeout=120)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def report(*arguments):
    return json.loads(sonde(*arguments, "--json"))


def check_launches_copies_and_ranges():
    assert sonde("trace", "record", JOB) == "1024\n"
    summary = report("trace", "summary")
    kernels = [(row["name"], row["calls"], row["untimed"]) for row in summary["kernels"]]
    assert kernels == [("scale(float*)", 10, 0)], summary
    assert [row["bytes"] for row in summary["copies"]] == [1024, 1024], summary
    assert summary["launch_latency"]["launches"] == 10, summary
    assert summary["launch_latency"]["max_ns"] < 10**9, summary
    assert summary["ranges"][0]["name"] == "step" and not summary["warnings"], summary


def check_a_hung_kernel_is_named():
    sonde("trace", "record", "--stall=8", "--kill", JOB, "hang", status=124)
    evidence = report("report")["evidence"]
    assert any("Kernel spin" in line and "never finished" in line for line in evidence), evidence


failures = 0
for name, check in list(globals().items()):
    if not name.startswith("check_"):
        continue
    with tempfile.TemporaryDirectory() as FOLDER:
        try:
            check()
            print("passed:", name)
        except Exception:
            failures += 1
            print("FAILED:", name, traceback.format_exc())
sys.exit(failures)
