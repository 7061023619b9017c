"""The verdict on a hung job of many ranks, made of copies of a real job's records."""

import json
import struct
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from harness import SONDE, Row, compare, output, run_once, slower, within
from records import copy_as_rank, copy_record_as_rank

RANKS = 100_000


def record_job(folder: Path) -> list[list[Path]]:
    """The files of rank 0, which waits in a collective, and of rank 1, which sleeps."""
    output("mpicc", "-O2", "-g", harness.ROOT / "tests/programs/mpi_job.c", "-o", folder / "job")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    # The snapshots of a job of this size have no values.
    run = [str(SONDE), "run", "-o", str(folder / "run"), "--no-values", "--timeout=4", *launcher]
    subprocess.run([*run, str(folder / "job"), "sleep", "1"], capture_output=True, check=False)
    files: list[list[Path]] = [[], [], []]
    for path in folder.glob("run/*.process"):
        files[struct.unpack_from("<i", path.read_bytes(), 44)[0]].append(path)
    for path in folder.glob("run/*.comm"):
        files[struct.unpack_from("<i", path.read_bytes(), 28)[0]].append(path)
    return files


def write_job(files: list[list[Path]], folder: Path, count: int) -> None:
    folder.mkdir()
    for path in files[-1]:
        (folder / path.name).write_bytes(path.read_bytes())
    contents = [[(path.name, path.read_bytes()) for path in own] for own in files[:2]]
    for rank in range(count):
        for name, content in contents[rank == count // 3]:
            copy = copy_record_as_rank if name.endswith(".comm") else copy_as_rank
            path = folder / name
            path.with_stem(f"{path.stem}-{rank}").write_bytes(copy(content, rank, count))


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        files = record_job(folder)
        folders = [folder / str(count) for count in (RANKS // 10, RANKS)]
        for job in folders:
            write_job(files, job, int(job.name))
        few, many = compare(*(partial(run_once, [SONDE, "report", job]) for job in folders))
        verdict = json.loads(output(SONDE, "report", "--json", folders[1]))
        assert (verdict["outcome"], verdict["rank"]) == ("hang", RANKS // 3), verdict["summary"]
        assert f"for rank {RANKS // 3}" in json.dumps(verdict["findings"])
        yield slower("100,000 ranks, against 10,000", many, few, 12)
        yield within("The same: time", many.seconds, 10, "s")
        yield within("The same: memory", many.megabytes / 1000, 2, "GB")
