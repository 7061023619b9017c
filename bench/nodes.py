"""What linking a job's nodes costs: while idle, at a hang, and for 10,000 nodes in a store."""

import io
import os
import re
import resource
import socket
import struct
import subprocess
import tarfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import harness
from harness import SONDE, Row, output, within

IDLE_SECONDS = 30
NODES = 10_000


def start_ranks(size: int, words: Sequence[str | Path]) -> list[subprocess.Popen[bytes]]:
    return [
        subprocess.Popen(
            words,
            env={**os.environ, "RANK": str(rank), "WORLD_SIZE": str(size)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for rank in range(size)
    ]


def await_start(ranks: Sequence[subprocess.Popen[bytes]]) -> None:
    assert all(rank.stdout and rank.stdout.readline() for rank in ranks)


def idle_operations(size: int, *flags: str) -> Row:
    """System calls that name the run folder or one of its files, and writes to the store."""
    calls = Path(f"calls-{size}-{len(flags)}")
    trace = (
        "strace",
        "-f",
        "-yy",
        "-ttt",
        "-A",
        "--seccomp-bpf",
        "-e",
        "trace=%file,read,write,pread64,pwrite64,close,lseek,getdents64",
    )
    job = [str(SONDE), "run", "-o", f"{calls}.data", "--stall=600", *flags]
    job += ["sh", "-c", "echo; read line; true"]
    ranks = start_ranks(size, [*trace, "-o", calls, *job])
    await_start(ranks)
    time.sleep(5)
    start = time.time()
    time.sleep(IDLE_SECONDS)
    for rank in ranks:
        rank.communicate()
    target = r"write\(\d+<TCP" if flags else rf"(?!execve)\w+\(.*{calls}\.data"
    times = re.findall(rf"^\d+ +([\d.]+) {target}", calls.read_text(errors="replace"), re.M)
    rate = sum(start < float(at) < start + IDLE_SECONDS for at in times) / IDLE_SECONDS
    return within(
        f"Idle, {size} ranks on a node: operations on the {'store' if flags else 'folder'}",
        rate,
        2,
        "/s",
    )


def cpu_of_hang(size: int) -> float:
    """Of all `sonde run`s from their start to their end, for a job that a silence ends."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ranks = start_ranks(
        size,
        [
            SONDE,
            "run",
            "-o",
            f"hang-{size}",
            "--stall=3",
            "--kill",
            "sh",
            "-c",
            "echo; exec sleep 600",
        ],
    )
    assert [rank.wait() for rank in ranks] == [124] * size
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Client:
    """Enough of Redis's protocol to stand in for many nodes."""

    def __init__(self, port: int) -> None:
        self.stream = socket.create_connection(("127.0.0.1", port)).makefile("rwb")

    def reply(self) -> bytes:
        line = self.stream.readline()[:-2]
        return (
            self.stream.read(int(line[1:]) + 2)[:-2] if line[:1] == b"$" and line != b"$-1" else b""
        )

    def run(self, *commands: Sequence[str | bytes]) -> bytes:
        for command in commands:
            words = [word.encode() if isinstance(word, str) else word for word in command]
            self.stream.write(
                b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)
            )
        self.stream.flush()
        return [self.reply() for _ in commands][-1]


@contextmanager
def redis() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as server:
        time.sleep(0.5)
        try:
            yield port
        finally:
            server.kill()


def relabelled(content: bytes, rank: int) -> bytes:
    """A process file as another rank on another host would have written it."""
    parts, at = [content[:16]], 16
    while at < len(content):
        kind, size, checksum = struct.unpack_from("<III", content, at)
        record = bytearray(content[at + 12 : at + 12 + size])
        at += 12 + size
        if kind == 1:
            struct.pack_into("<i", record, 16, rank)
            record[24 : record.index(0, 24)] = b"node%d" % rank
        elif kind in (17, 22):
            struct.pack_into("<i", record, 0, rank if kind == 22 else NODES)
        if kind == 22:
            struct.pack_into("<i", record, 12, NODES)
        if kind in (1, 17, 22):
            checksum = 2166136261
            for byte in record:
                checksum = (checksum ^ byte) * 16777619 & 0xFFFFFFFF
        parts.append(struct.pack("<III", kind, len(record), checksum) + record)
    return b"".join(parts)


def bundle(files: dict[str, bytes], rank: int) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            content = relabelled(content, rank) if name.endswith(".process") else content
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def many_nodes(port: int) -> Row:
    """Each node answers with a copy of the files of a real rank that waits, or of the culprit."""
    output("mpicc", "-O2", "-g", harness.ROOT / "tests/programs/mpi_job.c", "-o", "job")
    job = f"exec {SONDE} run --no-comm --timeout=2 -o real$OMPI_COMM_WORLD_RANK ./job sleep 1"
    subprocess.run(
        ["mpirun", "--allow-run-as-root", "-n", "2", "sh", "-c", job], capture_output=True
    )
    real = [
        {
            p.name: p.read_bytes()
            for p in Path(f"real{rank}").iterdir()
            if p.suffix in (".process", ".names")
        }
        for rank in (0, 1)
    ]
    bundles = [bundle(real[rank == 4711], rank) for rank in range(NODES)]

    def state(rank: int, ticket: int) -> list[str]:
        text = f"node{rank} node{rank} {rank + 1} 0 1 0 {ticket} 0 0 0 0 1 0 {NODES} {rank} - -"
        return ["HSET", "sonde:big:1:nodes", f"node{rank}", text]

    client = Client(port)
    client.run(["SET", "sonde:big:latest", "1"], *(state(rank, 0) for rank in range(NODES)))
    start = time.perf_counter()
    command = SONDE, "collect", f"--store=redis://127.0.0.1:{port}", "--job=big", "-o", "all"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as collect:
        while not (request := client.run(["HGET", "sonde:big:1:board", "look"])):
            time.sleep(0.01)
        time.sleep(3)  # A node's turn to poll, and its snapshots.
        for rank in range(NODES):
            client.run(
                ["SET", f"sonde:big:1:evidence:node{rank}", bundles[rank]],
                state(rank, int(request.split()[0])),
            )
    assert collect.returncode == 0 and "Rank 4711 on node4711 is stuck" in output(
        SONDE, "report", "all"
    )
    return within(
        "10,000 simulated nodes: from the request to the verdict",
        time.perf_counter() - start,
        60,
        "s",
    )


def rows() -> Iterator[Row]:
    with harness.scratch() as folder, redis() as port:
        os.chdir(folder)
        yield idle_operations(1)
        yield idle_operations(32)
        yield idle_operations(32, f"--store=redis://127.0.0.1:{port}", "--job=idle")
        few, many = cpu_of_hang(20), cpu_of_hang(200)
        yield Row(
            "CPU of a hang: 200 ranks against 20",
            f"{many:.2f} s",
            f"{few:.2f} s",
            many / few,
            12,
            True,
        )
        yield many_nodes(port)
