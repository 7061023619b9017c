# Pretends to train a recommender and to log its averaged loss.
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
me = dist.get_rank()


def mean(x):
    dist.all_reduce(x)  # @mark
    return x / dist.get_world_size()


weights = torch.zeros(16)
for t in range(4):
    print("step", t, flush=True)
    if me == 0 and t == 2:
        print("loss", mean(torch.ones(1)))  # @mark
    dist.broadcast(weights, 0)
    dist.barrier()
