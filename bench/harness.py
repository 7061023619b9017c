"""What all benchmarks share: timing a command beside its peer, and the table of ratios."""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SONDE_BUILD", ROOT / "build"))
SONDE = BUILD / "bin/sonde"
AGENT = BUILD / "lib/libsonde_agent.so"

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float = 0


@dataclass
class Row:
    """`ratio` must reach `target`, or stay below it if `at_most`."""

    what: str
    ours: str
    peer: str
    ratio: float
    target: float
    at_most: bool = False

    def __str__(self) -> str:
        met = self.ratio <= self.target if self.at_most else self.ratio >= self.target
        target = f"{'at most' if self.at_most else 'at least'} {self.target:g}x"
        cells = [self.what, self.ours, self.peer, f"{self.ratio:.2f}x", target]
        return "| " + " | ".join(cells) + (" |" if met else ": missed |")


def faster(what: str, ours: Cost, peer: Cost, target: float) -> Row:
    times = f"{ours.seconds:.3f} s", f"{peer.seconds:.3f} s"
    return Row(what, *times, peer.seconds / ours.seconds, target)


def slower(what: str, ours: Cost, peer: Cost, target: float) -> Row:
    times = f"{ours.seconds:.3f} s", f"{peer.seconds:.3f} s"
    return Row(what, *times, ours.seconds / peer.seconds, target, at_most=True)


def smaller(what: str, ours: Cost, peer: Cost, target: float) -> Row:
    sizes = f"{ours.megabytes:.0f} MB", f"{peer.megabytes:.0f} MB"
    return Row(what, *sizes, ours.megabytes / peer.megabytes, target, at_most=True)


def within(what: str, ours: float, limit: float, unit: str) -> Row:
    return Row(what, f"{ours:.3g} {unit}", f"{limit:g} {unit}", ours / limit, 1, at_most=True)


def run_once(command: Command, stdin: Path | None = None) -> Cost:
    with open(stdin or os.devnull, "rb") as source:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"failed with status {child.returncode}: {' '.join(map(str, command))}")
    return Cost(seconds, usage.ru_maxrss / 1000, usage.ru_utime + usage.ru_stime)


def compare(*contenders: Callable[[], Cost], rounds: int = 5) -> list[Cost]:
    """The median cost of each. They take turns, so that a noisy moment hits all alike."""
    costs = zip(*([run() for run in contenders] for _ in range(rounds)), strict=True)
    return [
        Cost(statistics.median(c.seconds for c in own), max(c.megabytes for c in own))
        for own in costs
    ]


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder that also holds the cache, so that no earlier index takes part."""
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        os.environ.pop("DEBUGINFOD_URLS", None)
        yield Path(folder)


def output(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def compile_program(source: str, folder: Path, *flags: str | Path) -> Path:
    program = folder / Path(source).stem
    output(
        "g++", "-std=c++20", "-O2", "-g", ROOT / "bench/programs" / source, *flags, "-o", program
    )
    return program


def installed(pattern: str) -> Path:
    found = sorted(Path("/").glob(pattern))
    if not found:
        sys.exit(f"/{pattern} is missing; scripts/bench installs it")
    return found[0]


def libjvm() -> Path:
    return installed("usr/lib/jvm/java-17-openjdk-*/lib/server/libjvm.so")


def debug_file(binary: Path) -> Path:
    build_id = re.findall(r"Build ID: (\w+)", output("readelf", "-n", binary))[0]
    return installed(f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")


def random_addresses(binary: Path, count: int) -> list[int]:
    """Seeded, and uniform over .text."""
    section = re.findall(r"\.text +\w+ +(\w+) \w+ (\w+)", output("readelf", "-SW", binary))[0]
    start, size = (int(number, 16) for number in section)
    generator = random.Random(1)
    return [start + generator.randrange(size) for _ in range(count)]


def address_lines(addresses: list[int]) -> str:
    return "".join(f"{address:#x}\n" for address in addresses)
