"""Reading vendors' profiles: CPU time against DuckDB's, and each reader's memory on a huge file."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import harness
from harness import SONDE, Command, Cost, Row, compare, run_once
from traces import write_trace

BLOCK = 100_000
BLOCKS = 500


def write_csv(path: Path) -> None:
    block = "".join(f"k{n % 200},1,1,@{n:05}000,@{n:05}500\n" for n in range(BLOCK))
    with open(path, "w") as file:
        file.write("Kernel_Name,Agent_Id,Queue_Id,Start_Timestamp,End_Timestamp\n")
        file.writelines(block.replace("@", str(number + 1)) for number in range(BLOCKS))


def write_rocprof_json(path: Path) -> None:
    record = '{{"start_timestamp":@{0:05}000,"end_timestamp":@{0:05}500}},'
    block = "".join(map(record.format, range(BLOCK)))
    with open(path, "w") as file:
        file.write('{"rocprofiler-sdk-tool":[{"buffer_records":{"kernel_dispatch":[')
        file.writelines(block.replace("@", str(number + 1)) for number in range(BLOCKS))
        file.write("{}]}}]}")


def write_database(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            pragma journal_mode = off;
            create table StringIds(id integer primary key, value);
            insert into StringIds values (1, 'gemm');
            create table CUPTI_ACTIVITY_KIND_KERNEL as
                with recursive n(i) as
                    (select 1 union all select i + 1 from n limit {BLOCK * BLOCKS})
                select i * 1000 start, i * 1000 + 500 "end", 0 deviceId, 7 streamId,
                    i correlationId, 1 globalPid, 1 demangledName from n""")


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def write_xplane(path: Path) -> None:
    events = b"".join(field(4, field(2, n * 10**6) + field(3, 500_000)) for n in range(BLOCK))

    def parts() -> Iterator[bytes]:
        yield field(2, b"/device:GPU:0")
        for number in range(BLOCKS):
            yield field(3, field(2, b"Stream #1") + field(3, number * BLOCK * 1000) + events)

    with open(path, "wb") as file:
        file.write(b"\n" + varint(sum(map(len, parts()))))
        file.writelines(parts())


def write_perfetto(path: Path) -> None:
    """With a clock that counts from one packet to the next, all blocks are alike."""
    clock = field(1, field(6, field(1, field(1, 64) + field(3, 1))) + field(59, field(58, 64)))
    events = field(9, 1) + field(22, b"kernel") + field(23, b"gemm"), field(9, 2)
    block = b"".join(field(1, field(8, 500) + field(11, event)) for event in events) * BLOCK
    with open(path, "wb") as file:
        file.writelines([clock] + [block] * BLOCKS)


WRITERS: dict[str, Callable[[Path], None]] = {
    "rocprofv3's CSV": write_csv,
    "rocprofv3's JSON": write_rocprof_json,
    "SQLite": write_database,
    "XPlane": write_xplane,
    "Perfetto": write_perfetto,
}


def first_summary(trace: Path) -> Cost:
    shutil.rmtree(trace.parent / "cache/sonde", ignore_errors=True)
    return run_once([SONDE, "trace", "summary", trace])


def against_duckdb(folder: Path) -> Row:
    trace, lines = folder / "trace.json", folder / "events.ndjson"
    write_trace(trace, 5_000_000)
    with open(trace) as source, open(lines, "w") as target:
        target.writelines(line[:-2] + "\n" for line in source if line.endswith(",\n"))
    query = f"select cat, name, count(*), sum(dur) from read_ndjson('{lines}') group by all"
    command: Command = ["duckdb", "-c", query]
    ours, theirs = compare(
        lambda: Cost(first_summary(trace).cpu_seconds, 0),
        lambda: Cost(run_once(command).cpu_seconds, 0),
    )
    lines.unlink()
    return harness.slower("CPU time for 5 million events, against DuckDB", ours, theirs, 1)


def rows() -> Iterator[Row | str]:
    with harness.scratch() as folder:
        yield against_duckdb(folder) if shutil.which("duckdb") else "| DuckDB | not installed |"
        for name, write in WRITERS.items():
            write(trace := folder / "profile")
            cost = first_summary(trace)
            what = f"50 million kernels in {name}, read in {cost.seconds:.0f} s"
            yield harness.within(what, cost.megabytes, 512, "MB")
            trace.unlink()
