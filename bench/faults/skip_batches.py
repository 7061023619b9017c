"""A healthy run that skips bad batches loudly, and leaves its loader's worker mid-epoch."""

import logging

import torch
import torch.distributed as dist
import toy

logging.basicConfig(format="%(levelname)s %(message)s")
rank, model = toy.start()
loader = torch.utils.data.DataLoader(torch.randn(400, 8), 4, num_workers=1)
for step, batch in enumerate(loader):
    if rank == 1 and step == 2:
        try:
            batch.view(3, -1)
        except RuntimeError:
            logging.exception("augmentation failed; using the plain batch")
    if step == 4:
        logging.warning("Gradient overflow: loss is nan. Skipping step, loss scale now 32768")
        continue
    toy.train_step(model, batch)
    if step == 8:
        break
dist.barrier()
print(f"rank {rank} finished", flush=True)
dist.destroy_process_group()
