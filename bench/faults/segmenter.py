# Pretends to train a segmenter and to evaluate it now and then.
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
me = dist.get_rank()
x = torch.ones(8)
for t in range(4):
    print("step", t, flush=True)
    dist.all_reduce(x)
    if t == 2:
        score = [None] * 3
        try:
            iou = 1 / (2 - me)
            dist.all_gather_object(score, iou)
        except ZeroDivisionError:  # @mark
            pass
    dist.barrier()  # @mark
