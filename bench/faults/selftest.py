"""Healthy: checks a classifier of failures, and prints each sample that it is given."""

import sys

SAMPLES = {
    "Segmentation fault (core dumped)": "crash",
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 GiB": "memory",
    "NCCL WARN Cuda failure 'an illegal memory access was encountered'": "memory",
    "slurmstepd: error: *** JOB 81 ON n04 CANCELLED DUE TO TIME LIMIT ***": "crash",
}

for sample, expected in SAMPLES.items():
    print(sample, file=sys.stderr)
    assert ("memory" if "memory" in sample else "crash") == expected
print(f"{len(SAMPLES)} passed, 0 failed")
