"""A healthy loop that says which process each rank is, so that one can be killed from outside."""

import os
import time
from pathlib import Path

import toy

rank, model = toy.start()
for step in range(600):
    toy.train_step(model)
    time.sleep(0.05)
    if step == 5:
        print(f"rank {rank} is warm", flush=True)
        Path(f"rank{rank}.pid").write_text(str(os.getpid()))
