"""Rank 1 loses its storage in the first attempt. With --ema, rank 0 cannot resume in the second."""

import errno
import os
import sys

import torch
import torch.distributed as dist
import toy

attempt = int(os.environ["TORCHELASTIC_RESTART_COUNT"])
store = dist.FileStore(f"store{attempt}", 2)
rank, model = toy.start(store=store, rank=int(os.environ["RANK"]), world_size=2)
if attempt > 0:
    state = torch.load("last.pt")
    model.load_state_dict(state["model"])
    print(f"rank {rank} resumed", flush=True)
    if rank == 0 and "--ema" in sys.argv:
        average = state["ema"]  # @ema
for step in range(6):
    toy.train_step(model)
    if rank == 0 and step == 1:
        torch.save({"model": model.state_dict()}, "last.pt")
    if attempt == 0 and rank == 1 and step == 4:
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE), "shard-0001.tar")
dist.barrier()
print(f"rank {rank} finished", flush=True)
dist.destroy_process_group()
