# Pretends to train a speech model with DDP on shards of utterances.
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
me = dist.get_rank()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 2))
opt = torch.optim.SGD(model.parameters(), 0.1)
for t in range(4 if me == 1 else 3):  # @mark
    print("step", t, flush=True)
    opt.zero_grad()
    model(torch.randn(4, 8)).sum().backward()  # @mark
    opt.step()
dist.barrier()
