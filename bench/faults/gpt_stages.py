# Pretends to run a three-stage pipeline of a language model.
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
me = dist.get_rank()
x = torch.zeros(32)
for t in range(4):
    print("step", t, flush=True)
    if me > 0:
        dist.recv(x, me - 1)
    overflow = me == 1 and t == 2
    if me < 2 and not overflow:  # @mark
        dist.send(x, me + 1)
    dist.all_reduce(x)  # @mark
