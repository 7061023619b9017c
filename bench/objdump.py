"""Device code in the CUDA toolkit's libraries, against cuobjdump."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from harness import SONDE, Row, compare, faster, output, run_once, smaller

CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"
CUOBJDUMP = harness.ROOT / ".cache/extras/cuda-cuobjdump/bin/cuobjdump"


def agreement(library: Path) -> Row:
    usage = r"Function (\S+):\n *REG:(\d+) STACK:(\d+) SHARED:(\d+)"
    theirs = Counter(re.findall(usage, output(CUOBJDUMP, "-res-usage", library)))
    ours = Counter(
        tuple(str(kernel[key]) for key in ("name", "registers", "stack_bytes", "shared_bytes"))
        for image in json.loads(output(SONDE, "objdump", "--json", library))["images"]
        if image["kind"] == "elf"
        for kernel in image["kernels"]
    )
    same = (ours & theirs).total()
    return Row(
        f"Kernels of {library.name} with equal figures",
        f"{same} of {ours.total()}",
        str(theirs.total()),
        same / theirs.total(),
        1,
    )


def rows() -> Iterator[Row]:
    if not CUDA.exists() or not CUOBJDUMP.exists():
        print("objdump is skipped: it needs CUDA and scripts/install-extras", file=sys.stderr)
        return
    library = CUDA / "libcublasLt.so"
    commands: list[harness.Command] = [
        [SONDE, "objdump", library],
        [CUOBJDUMP, "-lelf", library],
        [SONDE, "objdump", "-res-usage", "all", library],
        [CUOBJDUMP, "-res-usage", library],
    ]
    summary, listing, ours, theirs = compare(*(partial(run_once, c) for c in commands), rounds=3)
    yield faster("cuBLASLt's summary, against -lelf", summary, listing, 20)
    yield faster("cuBLASLt's resource usage", ours, theirs, 5)
    yield smaller("The same: memory", ours, theirs, 0.1)
    for name in "libcurand.so", "libcublas.so", "libcublasLt.so":
        yield agreement(CUDA / name)
