"""The model and the training step that the PyTorch jobs share."""

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def start(**options):
    dist.init_process_group("gloo", **options)
    model = DistributedDataParallel(torch.nn.Linear(8, 4))
    return dist.get_rank(), model


def train_step(model, batch=None):
    batch = torch.randn(4, 8) if batch is None else batch
    loss = model(batch).square().mean()
    loss.backward()
    with torch.no_grad():
        for weight in model.parameters():
            weight -= 0.01 * weight.grad
            weight.grad = None
    return loss.item()
