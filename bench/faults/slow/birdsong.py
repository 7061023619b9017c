# Trains on sound clips from an object store.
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


class Clips(torch.utils.data.Dataset):
    def __len__(self):
        return 60

    def __getitem__(self, i):
        time.sleep(0.045 if rank == 1 else 0.001)
        return torch.randn(512, 256)


def next_batch(batches):
    return next(batches)


batches = iter(torch.utils.data.DataLoader(Clips(), batch_size=None, num_workers=1))
for _step in range(60):
    train_step(next_batch(batches))
time.sleep(0.2)  # Gloo's threads abort if Python ends before they have let go of their tensors.
dist.destroy_process_group()
