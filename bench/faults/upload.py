"""One rank waits for an upload that no thread performs, until its peers' collective times out."""

import concurrent.futures
import datetime

import torch
import torch.distributed as dist
import toy

rank, model = toy.start()
dist.barrier()
metrics = dist.new_group(timeout=datetime.timedelta(seconds=6))
uploads = []
for step in range(8):
    loss = torch.tensor(toy.train_step(model))
    if rank == 2 and step == 2:
        uploads.append(concurrent.futures.Future())
    if uploads and step % 4 == 0:
        uploads.pop().result()  # @upload
    dist.all_reduce(loss, group=metrics)
    print(f"rank {rank} step {step}", flush=True)
