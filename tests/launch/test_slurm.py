"""The recipes of docs/nodes.md under a real Slurm."""

import json
import time
from pathlib import Path

from launch.slurm import cluster
from support import SONDE, build, call, extra, sonde, wait_until

WAITER = "sh -c 'echo started; exec sleep 600'"
TRAIN = """
import os, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.all_reduce(torch.ones(1))
print("started", flush=True)
if dist.get_rank() == 3: time.sleep(600)
dist.all_reduce(torch.ones(1))
"""


def verdict(folder):
    return json.loads(sonde("report", "--json", folder).stdout)


def submit(login, name, line, *flags):
    Path(f"{name}.sh").write_text(f"#!/bin/sh\n{line}\n")
    words = "--parsable", "-N3", "--ntasks-per-node=2", "-o", f"{name}.out", "--open-mode=append"
    return call(*login, "sbatch", *words, *flags, f"{name}.sh").stdout.strip()


def output(name):
    return Path(f"{name}.out").read_text() if Path(f"{name}.out").exists() else ""


def await_end(login, job):
    wait_until(lambda: not call(*login, "squeue", "-hj", job, status=None).stdout, 120)


def test_batch_jobs():
    """One test, so that the others run while Slurm takes its time to notice a time limit."""
    with cluster() as login:
        limited = submit(login, "limit", f"srun {SONDE} run -o limit {WAITER}", "-t1")
        wait_until(lambda: output("limit").count("started") == 6)
        call(*login, "scontrol", "update", f"job={limited}", "EndTime=now+2")
        check_crash(login)
        check_cancel(login)
        check_signal(login)
        check_requeue(login)
        await_end(login, limited)
    assert "TIME LIMIT" in output("limit") and output("limit").count("Verdict") == 1
    assert verdict("limit")["outcome"] in ("killed", "hang") and verdict("limit")["rank"] is None


def check_crash(login):
    """On disks that the nodes do not share."""
    job = f"[ $SLURM_PROCID != 4 ] || exec {build('crashes.c', '-rdynamic')} segv"
    Path("job.sh").write_text(f"exec {SONDE} run -o local/$(hostname) sh -c '{job}'")
    Path("tar").write_text('#!/bin/sh\nshift 2; exec /bin/tar -C local/$(hostname) "$@"')
    Path("tar").chmod(0o755)
    collect = f"{SONDE} collect --via srun --hosts $SLURM_JOB_NODELIST -o crash"
    line = f"srun sh job.sh; PATH=$PWD:$PATH {collect}"
    await_end(login, submit(login, "crash", line))
    assert "Collected 3 nodes" in output("crash")
    found = verdict("crash")
    assert (found["outcome"], found["confidence"], found["rank"], found["host"]) == (
        "crash",
        "certain",
        4,
        "node3",
    )


def check_cancel(login):
    job = submit(login, "cancel", f"srun {SONDE} run -o cancel {WAITER}")
    wait_until(lambda: output("cancel").count("started") == 6)
    call(*login, "scancel", job)
    await_end(login, job)
    processes = json.loads(sonde("analyze", "--json", "cancel").stdout)["processes"]
    assert {p["rank"] for p in processes if p["threads"]} == set(range(6))
    assert verdict("cancel")["outcome"] != "ok" and verdict("cancel")["state"] == "ended"


def check_signal(login):
    """As with sbatch --signal, the job gets it as often as without sonde."""
    counts = []
    for name, run in ("bare", ""), ("wrapped", f"{SONDE} run -o signal"):
        line = f"until [ -e {name}.go ]; do sleep 0.1; done | srun {run} {build('habits.c')} member"
        job = submit(login, name, line)
        wait_until(lambda name=name: output(name).count("ready") == 6)
        call(*login, "scancel", "--signal=USR1", f"{job}.0")
        time.sleep(1)
        Path(f"{name}.go").touch()
        await_end(login, job)
        counts.append(output(name).count("0 0 1 0 0"))
    assert counts == [6, 6]


def check_requeue(login):
    script = 'echo started; [ -n "$SLURM_RESTART_COUNT" ] || exec sleep 600'
    line = f"srun {SONDE} run -o again sh -c '{script}'"
    job = submit(login, "again", line, "--requeue")
    wait_until(lambda: output("again").count("started") == 6)
    call(*login, "scontrol", "requeue", job)
    wait_until(lambda: call(*login, "squeue", "-hj", job, "-o%T").stdout == "PENDING\n")
    call(*login, "scontrol", "update", f"job={job}", "StartTime=now")
    wait_until(lambda: output("again").count("started") == 12, 150)
    await_end(login, job)
    (first,) = Path().glob("again.2*")
    assert verdict("again")["outcome"] == "ok" and verdict(first)["outcome"] != "ok"


def test_srun_around_torchrun():
    torchrun = f"{extra('pytorch')}/bin/torchrun --nnodes 2 --nproc-per-node 2 --master-addr node1"
    Path("train.py").write_text(TRAIN)
    line = f"exec {SONDE} run --watchdog 10 --kill -- {torchrun} --node-rank $SLURM_NODEID train.py"
    with cluster() as login:
        text = call(
            *login, "GLOO_SOCKET_IFNAME=hub", "srun", "-N2", "sh", "-c", line, status=124
        ).stderr
    found = verdict("sonde.data")
    assert text.count("Verdict") == 1 and (found["rank"], found["host"]) == (3, "node2")
    assert "train.py:6" in found["summary"]
