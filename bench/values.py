"""Compares the variables of a crash with GDB's, and measures what a job that ends well pays.

GDB stops programs of faults/ after random numbers of lines, with the agent in them, and aborts them
there. So both read the very same moment: GDB the whole process, and sonde what the agent has kept.
"""

import collections
import json
import math
import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from faults import SETTINGS
from harness import (
    AGENT,
    ROOT,
    SONDE,
    Command,
    Cost,
    Row,
    compare,
    faster,
    run_once,
    scratch,
    slower,
)

COMPILERS = {
    "GCC": {".c": ("mpicc.openmpi", "gcc"), ".cc": ("mpicxx.openmpi", "g++")},
    "Clang": {".c": ("mpicc.openmpi", "clang-19"), ".cc": ("mpicxx.openmpi", "clang++-19")},
    "gfortran": {".f90": ("mpif90.openmpi", "gfortran")},
}
GDB = "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"
TOKEN = re.compile(
    r'"(?:\\.|[^"\\])*"(?:\.\.\.)?|<[^>]*>|->|\([^)]*\)|\'.\'|[][{},:=]|[^][{},:=\s]+'
)
# One rank with no launcher, and no other thread that goes on after GDB has looked.
# hwloc's plugins would load LLVM, whose handler swallows SIGABRT.
ALONE = SETTINGS | {
    "OMP_THREAD_LIMIT": "1",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "HWLOC_PLUGINS_PATH": "/nonexistent",
}


class Text:
    """Reads a value as sonde prints it: into lists, dicts of members, and single words."""

    def __init__(self, text: str) -> None:
        self.tokens = collections.deque([*TOKEN.findall(text), "", ""])

    def value(self) -> Any:
        token = self.tokens.popleft()
        if token == "size":
            self.tokens.popleft()
            self.tokens[0] = "["
        if token == "size" or (token.startswith("(") and self.tokens[0] == "["):
            return self.value()
        if token in ("[", "{"):
            items = self.items()
            return items if token == "[" else dict(zip(items[::2], items[1::2], strict=False))
        if self.tokens[0].startswith("'"):
            self.tokens.popleft()
        return token

    def items(self) -> list[Any]:
        items = []
        while self.tokens[0] not in ("]", "}", ""):
            items.append(self.value())
            if repeats := re.fullmatch(r"<repeats (\d+) times>", self.tokens[0]):
                items += items[-1:] * (int(repeats[1]) - 1)
                self.tokens.popleft()
            if self.tokens[0] in (",", ":", "="):
                self.tokens.popleft()
        self.tokens.popleft()
        return items


def shows_anything(theirs: Any) -> bool:
    if isinstance(theirs, dict) and theirs.get("members"):
        return any(map(shows_anything, theirs["members"].values()))
    if isinstance(theirs, dict) and theirs.get("items"):
        return any(map(shows_anything, theirs["items"]))
    return theirs is not None and theirs != {"members": {}}


def agrees_in_number(ours: str, theirs: Any) -> bool:
    truths = {"true": 1, "false": 0}
    try:
        if isinstance(theirs, int):
            return (
                truths[ours.strip(".")] if ours.strip(".") in truths else int(ours, 0)
            ) == theirs
        a, b = float(ours), float(theirs["real"])
    except ValueError:
        return False
    near = 1e-7 if theirs["size"] == 4 else 0
    return (math.isnan(a) and math.isnan(b)) or math.isclose(
        a, b, rel_tol=near, abs_tol=near * 1e-37
    )


def agrees(ours: Any, theirs: Any) -> bool:
    """In all that GDB shows of it, up to the first dozen elements of each array."""
    if not shows_anything(theirs):
        return True
    if isinstance(theirs, int) or "real" in theirs:
        return isinstance(ours, str) and agrees_in_number(ours, theirs)
    if "word" in theirs:
        return bool(ours == theirs["word"])
    if "text" in theirs:
        plain = re.match(r"[ !#-\[\]-~]*", theirs["text"])
        whole = f'"{theirs["text"]}"' if plain and plain[0] == theirs["text"] else None
        start = '"' + (plain[0] if plain else "")
        return isinstance(ours, str) and (
            ours == whole if whole and len(whole) < 100 else ours.startswith(start)
        )
    if "members" in theirs:
        if not isinstance(ours, dict):
            # sonde shows std::array, std::atomic and their like as the member that matters.
            known = [own for own in theirs["members"].values() if shows_anything(own)]
            return len(known) == 1 and agrees(ours, known[0])
        return all(agrees(ours.get(name), own) for name, own in theirs["members"].items())
    if not isinstance(ours, list):
        return False
    items = theirs["items"]
    has_all = len(ours) == len(items) if theirs.get("is_whole") else len(ours) >= len(items)
    return has_all and all(map(agrees, ours, items))


def stop_at(program: Path, source: Path, lines: int) -> list[Any]:
    """GDB's frames after the program has run so many lines, or half as many as it has in all."""
    shutil.rmtree("run", ignore_errors=True)
    Path("run").mkdir()
    Path("gdb.json").write_text("[]")
    commands = [f"set exec-wrapper env LD_PRELOAD={AGENT} SONDE_DIR={Path('run').resolve()}"]
    Path("left").write_text("0")
    commands += [f"source {ROOT}/bench/gdb_values.py"]
    subprocess.run(
        ["timeout", "-k1", "15", *GDB, *(f"-ex={command}" for command in commands), program],
        env=os.environ | ALONE | {"SOURCE": source.name, "LINES_TO_RUN": str(lines)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    frames = list(json.loads(Path("gdb.json").read_text()))
    left = int(Path("left").read_text())
    return stop_at(program, source, (lines - left) // 2) if left > 0 and not frames else frames


def differences(theirs: list[Any], source: Path) -> Iterator[tuple[bool, str]]:
    """For each variable of which GDB shows anything: whether sonde agrees, and both."""
    report = subprocess.run([SONDE, "analyze", "--json", "run"], capture_output=True).stdout
    threads = [t for p in json.loads(report or "{}").get("processes", []) for t in p["threads"]]
    frames = [f for t in threads if t["crashed"] for f in t["frames"]]
    ours = [f for f in frames if (f["file"] or "").endswith(source.name)]
    for frame in theirs if frames else []:
        # GDB stops before an inlined call that starts there, so names are matched by the pc.
        here = [v for f in ours if f["pc"] == frame["pc"] for v in f["variables"]]
        for name, value in frame["variables"].items():
            texts = [v["value"] for v in here if v["name"] == name and v["value"] is not None]
            if shows_anything(value):
                is_same = any(agrees(Text(text).value(), value) for text in texts)
                yield is_same, f"{source.name} {frame['pc']} {name}: {texts} against {value}"


def compile_program(source: Path, compilers: tuple[str, str], level: str) -> Path | None:
    wrapper, compiler = compilers
    words = [wrapper if "mpi" in source.read_text().lower() else compiler, "-g", level, str(source)]
    words += {".cc": ["-std=c++20"], ".c": ["-lm"], ".f90": ["-fopenmp"]}[source.suffix]
    variables = dict.fromkeys(("OMPI_CC", "OMPI_CXX", "OMPI_FC"), compiler)
    done = subprocess.run([*words, "-o", "job"], env=os.environ | variables, capture_output=True)
    return Path("job").resolve() if done.returncode == 0 else None


def agreement(name: str, level: str, seed: int, most: int) -> Row:
    choice = random.Random(seed)
    sources = [p for p in sorted((ROOT / "bench/faults").iterdir()) if p.suffix in COMPILERS[name]]
    results: list[tuple[bool, str]] = []
    for source in choice.sample(sources, min(most, len(sources))):
        program = compile_program(source, COMPILERS[name][source.suffix], level)
        for _ in range(2 if program else 0):
            assert program
            lines = int(10 * 40 ** choice.random())
            results += differences(stop_at(program, source, lines), source)
    for is_same, both in results:
        if not is_same:
            print(f"{name} {level} {both[:400]}", file=sys.stderr)
    same = sum(is_same for is_same, _ in results)
    return Row(
        f"variables as in GDB, {name} {level}",
        str(same),
        str(len(results)),
        same / len(results),
        0.99,
    )


def measure(ours: Command, theirs: Command) -> tuple[Cost, Cost]:
    own, other = compare(lambda: run_once(ours), lambda: run_once(theirs))
    return own, other


def speed() -> Row:
    source = ROOT / "bench/faults/pagerank.cc"
    program = compile_program(source, COMPILERS["GCC"][".cc"], "-O2")
    assert program
    commands = ["-ex=break MPI_Allreduce", "-ex=break MPI_Finalize", "-ex=run", "-ex=gcore core"]
    subprocess.run([*GDB, *commands, program], env=os.environ | ALONE, capture_output=True)
    ours, theirs = measure(
        [SONDE, "analyze", "--json", "core"],
        [*GDB, "-ex=thread apply all bt full", program, "core"],
    )
    return faster("a C++ core, against GDB's bt full", ours, theirs, 5)


def costs() -> Iterator[Row]:
    catching = "import sys\nfor i in range(10**7):\n try: {}[i]\n except KeyError: id(i)"
    jobs = {
        "2 million one-byte writes": ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=2M"],
        "10 million caught Python exceptions": ["/usr/bin/python3", "-c", catching],
    }
    for what, job in jobs.items():
        yield slower(f"{what}, against no sonde", *measure([SONDE, "run", "--", *job], job), 1.03)


def rows(seed: int = 1, most: int = 12) -> Iterator[Row]:
    with scratch() as folder:
        os.chdir(folder)
        for name in COMPILERS:
            for level in "-O0", "-O2":
                yield agreement(name, level, seed, most)
        yield speed()
        yield from costs()
