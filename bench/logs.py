"""Two gigabytes of plog records, against ripgrep."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from harness import SONDE, Row, compare, run_once, slower

MODULES = "RUNTIME", "ASCENDCL", "HCCL", "GE", "OP", "DRV"
ORDINARY = (
    "KernelLaunch:stream_id={}, task_id={}, block_dim=48, args_size=128, flags=0",
    "Memcpy:copy of {} bytes to device address {:#x} is queued, kind=1, synchronize=false",
    "Allocate:block of size {} comes from the pool, which has {} blocks in use",
)
ERRORS = "Sync:stream synchronize failed, runtime result = 507035, task {} {}", "odd state {} {}"


def write_log(path: Path, errors: float, size: int) -> None:
    generator = random.Random(1)
    lines = []
    for number in range(100_000):
        is_error = generator.random() < errors
        level = "ERROR" if is_error else generator.choice(("INFO", "DEBUG", "INFO", "WARNING"))
        text = generator.choice(ERRORS if is_error else ORDINARY).format(number, number * 977)
        pid = 4000 + number % 8
        head = f"[{level}] {generator.choice(MODULES)}({pid},python):2026-03-11-15:12:31.161.605"
        lines.append(f"{head} [api.cc:{number % 900}]{pid} {text}\n")
    block = "".join(lines).encode()
    with open(path, "wb") as file:
        for _ in range(size // len(block) + 1):
            file.write(block)


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        log = folder / "plog.log"
        commands: list[harness.Command] = [[SONDE, "logs", log], ["rg", "-ci", "error|fail", log]]
        write_log(log, 0.001, 2 * 10**9)
        ours, theirs = compare(*(partial(run_once, command) for command in commands))
        yield slower("2 GB of plog, one record in 1,000 an error", ours, theirs, 3)
        write_log(log, 1, 2 * 10**8)
        megabytes = max(ours.megabytes, run_once(commands[0]).megabytes)
        yield harness.within("Memory, also if all are errors", megabytes, 200, "MB")
