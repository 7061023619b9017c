"""Rank 0 alone enters a barrier around saving, while the others go on to a broadcast."""

import torch
import torch.distributed as dist
import toy


def save(model):
    torch.save(model.state_dict(), "best.pt")
    dist.barrier()  # @alone


rank, model = toy.start()
control = dist.new_group()
for epoch in range(4):
    print(f"rank {rank} epoch {epoch} loss {toy.train_step(model):.3f}", flush=True)
    if rank == 0 and epoch == 2:
        save(model)  # @alone
    should_stop = torch.zeros(1)
    dist.broadcast(should_stop, 0, group=control)
