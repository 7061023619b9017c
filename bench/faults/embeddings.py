"""One process of mp.spawn reads a tensor whose mapped file has been closed."""

import mmap

import torch
import toy


def work(index):
    rank, model = toy.start(rank=index, world_size=2)
    pages = mmap.mmap(-1, 1 << 26)
    table = torch.frombuffer(pages, dtype=torch.float32).view(-1, 8)
    for step in range(6):
        print(f"rank {rank} step {step}", flush=True)
        if rank == 1 and step == 3:
            pages.close()
        batch = table[-4:].clone()  # @unmapped
        toy.train_step(model, batch)


if __name__ == "__main__":
    torch.multiprocessing.spawn(work, nprocs=2)
