"""A tree of 1,000 stackcores, against one run of llvm-symbolizer over the frames of one."""

import random
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from harness import SONDE, Row, compare, run_once, slower

FILES = 1000
THREADS = 10
DEPTH = 32


def return_addresses(binary: Path) -> list[int]:
    listing = harness.output("llvm-objdump-19", "-d", "--no-show-raw-insn", binary)
    return [int(found, 16) for found in re.findall(r"\t(?:callq?|blr?)\t.*\n *(\w+):", listing)]


def stackcore(binary: Path, base: int, bias: int, addresses: list[int]) -> str:
    text = "[process]\ncrash reason:11\ncrash pid:900\ncrash tid:900\n\n[stack]"
    for i, address in enumerate(addresses):
        if i % DEPTH == 0:
            text += f"\nThread {i // DEPTH + 1} ({900 + i // DEPTH}, job)\n"
        text += f"#{i % DEPTH:02} {address + bias:#018x} {base:#018x} {binary}\n"
    return text


def measure(binary: Path, base: int, bias: int) -> Row:
    """Every file has frames of its own, drawn from all calls in the binary."""
    calls = return_addresses(binary)
    generator = random.Random(1)
    with harness.scratch() as folder:
        (folder / "in").mkdir()
        for number in range(FILES):
            addresses = generator.sample(calls, THREADS * DEPTH)
            (folder / f"in/stackcore_{number}.txt").write_text(
                stackcore(binary, base, bias, addresses)
            )
        (folder / "one").write_text(harness.address_lines(addresses))
        options = [f"--path={folder}/in", f"--output={folder}/out"]
        ours, peer = compare(
            partial(run_once, [SONDE, "analyze", "-r=stackcore", *options]),
            partial(run_once, ["llvm-symbolizer-19", "-e", binary], folder / "one"),
        )
    return slower(f"1,000 stackcores of 320 frames in {binary.name}", ours, peer, 10)


def rows() -> Iterator[Row]:
    yield measure(harness.installed("usr/bin/python3.11d"), 0x400000, 0)
    yield measure(harness.libjvm(), 0x7F0000000000, 0x7F0000000000)
