"""Real PyTorch ranks give their collectives with no dump supplied by hand."""

from pathlib import Path

import pytest

from comm.jobs import comm, hang, ranks_of, verdict
from support import extra, sonde

RANK = """
import datetime, os, sys, time
import torch, torch.distributed as dist
way, rank = sys.argv[1], int(os.environ["RANK"])
patience = datetime.timedelta(seconds=300)
dist.init_process_group("gloo", f"file://{os.getcwd()}/store", patience, 3, rank)
groups = [dist.new_group(), dist.new_group(timeout=datetime.timedelta(seconds=4))]
for step in range(8 if way == "uneven" and rank == 1 else 10):
    dist.all_reduce(torch.ones(4))
if way == "order":
    groups[1] = dist.new_group()
    for group in groups[:: -1 if rank == 1 else 1]:
        dist.all_reduce(torch.ones(4), group=group)
if way == "timeout":
    dist.all_reduce(torch.ones(4), group=groups[1])
    if rank == 1:
        time.sleep(9)
    dist.all_reduce(torch.ones(4), group=groups[1])
dist.barrier()
dist.destroy_process_group()
"""


def job(way):
    Path("rank.py").write_text(RANK)
    return ranks_of(*[f"GLOO_SOCKET_IFNAME=lo {extra('pytorch')}/bin/python rank.py {way}"] * 3)


@pytest.mark.parametrize(
    "way, words", [("uneven", "queued gloo:barrier"), ("order", "of process group 3")]
)
def test_the_odd_rank_is_named(way, words):
    found = hang(*job(way), watchdog=3)
    assert found["rank"] == 1 and words in found["summary"]


def test_a_timeout_names_the_rank_that_was_awaited():
    Path("torchrun.py").write_text(RANK)
    torchrun = extra("pytorch") / "bin/torchrun", "--nproc-per-node=3", "--master-addr=127.0.0.1"
    env = {"GLOO_SOCKET_IFNAME": "lo"}
    sonde(
        "run",
        *torchrun,
        "--master-port=0",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "torchrun.py",
        "timeout",
        env=env,
        status=1,
    )
    found = verdict()
    assert (found["outcome"], found["rank"]) == ("hang", 1)


def test_a_healthy_job_leaves_its_counts():
    assert sonde("run", *job("none")).stderr == ""
    assert verdict()["outcome"] == "ok" and len(list(Path("sonde.data").glob("*.flight"))) == 3
    assert not comm()["warnings"]
