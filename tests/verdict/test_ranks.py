"""A rank is found however its launcher tells it. In each job here, rank 3 crashes."""

import json
from pathlib import Path

import pytest

from support import SONDE, call, sonde

WORKER = """\
import ctypes, os, sys
{}
if sys.argv[1] == "3":
    ctypes.string_at(8)
"""
SLURM = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=$node"
WORK = "/usr/bin/python3 worker.py $((node * 2 + local))"


def report():
    return json.loads(sonde("report", "--json").stdout)


@pytest.mark.parametrize(
    "variables, setup",
    [
        ("RANK_ID=$((node * 2 + local)) RANK_SIZE=4", ""),
        ("LOCAL_RANK=$local NODE_RANK=$node WORLD_SIZE=4", ""),
        ("", "os.environ.update(RANK=sys.argv[1], WORLD_SIZE='4')"),
        (f"{SLURM} LOCAL_RANK=$local", ""),
        (f"{SLURM} RANK=$((node * 2 + local)) LOCAL_RANK=$local WORLD_SIZE=4", ""),
    ],
    ids=["ascend", "lightning", "ray", "workers of one task", "srun torchrun"],
)
def test_launchers(variables, setup):
    Path("worker.py").write_text(WORKER.format(setup))
    script = f"for node in 0 1; do for local in 0 1; do env {variables} {WORK} & done; done"
    sonde("run", "sh", "-c", script + "; wait; false", status=1)
    assert [report()[key] for key in ("outcome", "rank", "attempts")] == ["crash", 3, 1]


def test_sonde_between_srun_and_torchrun_does_not_give_the_node_as_the_rank():
    Path("worker.py").write_text(WORKER.format(""))
    ranked = f"RANK=$((node * 2 + local)) LOCAL_RANK=$local WORLD_SIZE=4 {WORK}"
    Path("agent.sh").write_text(f"node=$1; for local in 0 1; do {ranked} & done; wait $!\n")
    script = f'for node in 0 1; do env {SLURM} "$0" run sh agent.sh $node & done; wait'
    call("sh", "-c", script, SONDE)
    assert (report()["outcome"], report()["rank"]) == ("crash", 3)


@pytest.mark.parametrize("last, outcome, rank", [(0, "ok", None), (3, "crash", 0)])
def test_the_last_attempt_is_judged(last, outcome, rank):
    Path("worker.py").write_text(WORKER.format(""))
    Path("launch.sh").write_text(
        "start() { RANK=$1 LOCAL_RANK=$1 WORLD_SIZE=2 /usr/bin/python3 worker.py $2; }\n"
        f"start 0 0; start 1 3\nstart 1 0; start 0 {last}\n"
    )
    sonde("run", "sh", "launch.sh", status=139 if last else 0)
    verdict = report()
    assert (verdict["outcome"], verdict["rank"], verdict["attempts"]) == (outcome, rank, 2)
    assert any("ank 1" in line and "SIGSEGV" in line for line in verdict["evidence"])
