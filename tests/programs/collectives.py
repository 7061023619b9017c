"""A PyTorch rank under Gloo, of which rank 2 goes wrong in the way that the argument names."""

import datetime
import json
import os
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])


def dump_later():
    time.sleep(3)
    recorder = torch._C._distributed_c10d
    Path(f"pickle/trace_rank_{rank}").write_bytes(recorder._dump_fr_trace())
    Path(f"json/trace_rank_{rank}.json").write_text(
        json.dumps(json.loads(recorder._dump_fr_trace_json()))
    )
    print("dumped", flush=True)


store = f"file://{os.getcwd()}/store"
dist.init_process_group("gloo", store, datetime.timedelta(minutes=5), 4, rank)
dist.all_reduce(torch.ones(4))
threading.Thread(target=dump_later).start()
if rank == 2 and sys.argv[1] == "sleep":
    time.sleep(600)
if rank == 2 and sys.argv[1] == "mismatch":
    dist.broadcast(torch.ones(4), 0)
dist.all_reduce(torch.ones(4))
