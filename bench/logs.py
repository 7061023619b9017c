"""Two gigabytes of plog records, and of a training job's output, against ripgrep."""

import random
import string
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import harness
from harness import SONDE, Row, compare, run_once, slower

Line = Callable[[random.Random, int, bool], str]

MODULES = "RUNTIME", "ASCENDCL", "HCCL", "GE", "OP", "DRV"
ORDINARY = (
    "KernelLaunch:stream_id={}, task_id={}, block_dim=48, args_size=128, flags=0",
    "Memcpy:copy of {} bytes to device address {:#x} is queued, kind=1, synchronize=false",
    "Allocate:block of size {} comes from the pool, which has {} blocks in use",
)
ERRORS = "Sync:stream synchronize failed, runtime result = 507035, task {} {}", "odd state {} {}"


TRAINING = (
    "{rank}: [2026-03-11 10:{m:02}:{s:02}] iteration {n:8}/  500000 | consumed samples: {big:12} |"
    " elapsed time per iteration (ms): {x:.1f} | learning rate: {x:.3E} | lm loss: {y:.6E} |",
    "{rank}: {{'loss': {y:.4f}, 'grad_norm': {x}, 'learning_rate': {y:.3e}, 'epoch': {m}.{s}}}",
    "{rank}: 2026-03-11 10:{m:02}:{s:02},161 - train - INFO - step {n} loss {y:.4f} tokens/s {big}",
    "{rank}: \r {m}%|\u2588\u2588\u258f       | {n}/500000 [{m:02}:{s:02}<41:07,  {y:.2f}it/s]",
    "{rank}: node07:{big}:{big} [3] NCCL INFO AllReduce: opCount {n:x} sendbuff {big:#x} count {n}",
)
TROUBLE = (
    "{rank}: /srv/app/data.py:77: UserWarning: skipping the unreadable sample {n}",
    "{rank}: 2026-03-11 10:{m:02}:{s:02},161 - data - ERROR - shard {n} could not be read",
)


def plog_line(generator: random.Random, number: int, is_error: bool) -> str:
    level = "ERROR" if is_error else generator.choice(("INFO", "DEBUG", "INFO", "WARNING"))
    text = generator.choice(ERRORS if is_error else ORDINARY).format(number, number * 977)
    pid = 4000 + number % 8
    head = f"[{level}] {generator.choice(MODULES)}({pid},python):2026-03-11-15:12:31.161.605"
    return f"{head} [api.cc:{number % 900}]{pid} {text}\n"


def training_line(generator: random.Random, number: int, is_error: bool) -> str:
    values = {"rank": number % 64, "n": number, "big": number * 977}
    times = {"m": number // 60 % 60, "s": number % 60}
    floats = {"x": generator.random() * 900, "y": generator.random() * 9}
    shape = generator.choice(TROUBLE if is_error else TRAINING)
    return shape.format(**values, **times, **floats) + "\n"


def distinct_error(generator: random.Random, number: int, _: bool) -> str:
    words = ("".join(generator.choices(string.ascii_lowercase, k=7)) for _ in range(12))
    return f"{number % 4096}: ERROR: {' '.join(words)}\n"


def write_log(path: Path, line: Line, errors: float, size: int) -> None:
    generator = random.Random(1)
    lines = (line(generator, number, generator.random() < errors) for number in range(100_000))
    block = "".join(lines).encode()
    with open(path, "wb") as file:
        for _ in range(size // len(block) + 1):
            file.write(block)


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        log = folder / "job.log"
        commands: list[harness.Command] = [[SONDE, "logs", log], ["rg", "-ci", "error|fail", log]]
        megabytes = []
        for name, line in ("plog", plog_line), ("training log", training_line):
            write_log(log, line, 0.001, 2 * 10**9)
            ours, theirs = compare(*(partial(run_once, command) for command in commands))
            megabytes.append(ours.megabytes)
            yield slower(f"2 GB of {name}, one line in 1,000 an error", ours, theirs, 3)
        for worst in plog_line, distinct_error:
            write_log(log, worst, 1, 3 * 10**7)
            megabytes.append(run_once(commands[0]).megabytes)
        yield harness.within("Memory, also if all are errors", max(megabytes), 100, "MB")
