"""Training with a bug: one shard has a label that the model has no class for.

train.log is what `torchrun --nproc-per-node 4 train.py` printed.
"""

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def load_batch(rank, step):
    labels = torch.randint(10, (32,))
    if (rank, step) == (2, 40):
        labels[7] = 10
    return torch.randn(32, 16), labels


def train():
    rank = dist.get_rank()
    model = DistributedDataParallel(torch.nn.Linear(16, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(100):
        inputs, labels = load_batch(rank, step)
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"rank {rank} step {step} loss {loss.item():.3f}", flush=True)


dist.init_process_group("gloo")
train()
