# Trains a denoiser and keeps its latest weights on disk.
import os
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()
net = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 256))
model = torch.nn.parallel.DistributedDataParallel(net)


def train_step(x):
    model.zero_grad()
    model(x).square().mean().backward()
    with torch.no_grad():
        for p in model.parameters():
            p -= 0.01 * p.grad


def save_weights():
    with open("latest.dat", "wb") as out:
        torch.save(average, out)
        out.flush()
        os.fsync(out.fileno())


average = torch.randn(4000000)
for _step in range(45):
    train_step(torch.randn(512, 256))
    if rank == 0:
        save_weights()
time.sleep(0.2)  # Gloo's threads abort if Python ends before they have let go of their tensors.
dist.destroy_process_group()
