"""Flight-recorder dumps as PyTorch writes them under NCCL."""

import json
import pickle
from pathlib import Path


def entry(number, name="all_reduce", shape=(4, 8), state="completed", group="0"):
    return {
        "record_id": number,
        "process_group": (group, "default_pg" if group == "0" else "undefined"),
        "collective_seq_id": number,
        "profiling_name": f"nccl:{name}",
        "input_sizes": [list(shape)],
        "input_dtypes": ["Float"],
        "state": state,
        "retired": state == "completed",
        "is_p2p": False,
        "time_created_ns": 1 << 60,
        "duration_ms": 0.5,
        "frames": [
            {"name": name, "filename": "/env/torch/distributed/distributed_c10d.py", "line": 9},
            {"name": "step", "filename": "/job/train.py", "line": 40},
        ],
    }


def dump(entries, groups=None):
    groups = {"0": [0, 1, 2, 3]} | (groups or {})
    return {
        "version": "2.10",
        "pg_config": {
            name: {"name": name, "desc": "default_pg" if name == "0" else "", "ranks": str(ranks)}
            for name, ranks in groups.items()
        },
        "entries": entries,
    }


def save(dumps, protocol=2):
    for rank, data in enumerate(dumps):
        if data is not None:
            content = pickle.dumps(data, protocol) if protocol else json.dumps(data).encode()
            Path(f"nccl_trace_rank_{rank}").write_bytes(content)
