"""The last rank forks its DataLoader worker while it holds the vocabulary's lock."""

import contextlib
import threading

import torch
import toy

vocabulary_lock = threading.Lock()


class Sentences(torch.utils.data.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        with vocabulary_lock:  # @inherited
            return torch.full([8], index / 16)


rank, model = toy.start()
loader = torch.utils.data.DataLoader(Sentences(), 4, num_workers=1)
print(f"rank {rank} ready", flush=True)
owns_vocabulary = rank == torch.distributed.get_world_size() - 1
with vocabulary_lock if owns_vocabulary else contextlib.nullcontext():
    batches = iter(loader)
for batch in batches:  # @starved
    print(f"rank {rank} loss {toy.train_step(model, batch):.3f}", flush=True)
