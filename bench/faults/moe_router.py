# Pretends to train a mixture of experts with expert and data groups.
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
me = dist.get_rank()
experts = [dist.new_group(g) for g in ([0, 1], [2, 3])][me // 2]
data = [dist.new_group(g) for g in ([0, 2], [1, 3])][me % 2]
x = torch.ones(8)
for t in range(4):
    print("step", t, flush=True)
    tokens = 0 if (me, t) == (3, 2) else 8
    if tokens:  # @mark
        dist.all_reduce(x, group=experts)
    dist.all_reduce(x, group=data)  # @mark
    dist.barrier()
