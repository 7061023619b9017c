"""One shard has a label beyond the last class. Before that, rank 0 survives a lack of memory."""

import traceback

import torch
import toy

rank, model = toy.start()
if rank == 0:
    try:
        cache = torch.empty(1 << 50, dtype=torch.uint8)
    except RuntimeError:
        traceback.print_exc()
        print("out of memory for the feature cache; streaming instead", flush=True)
shard = [[0, 1, 2, 3]] * 5 + [[0, 1, 2, 2 + rank]] * 5
for step, labels in enumerate(map(torch.tensor, shard)):
    scores = model(torch.randn(4, 8))
    loss = torch.nn.functional.cross_entropy(scores, labels)  # @label
    loss.backward()
    print(f"rank {rank} step {step}", flush=True)
