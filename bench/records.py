"""Makes the process files of simulated ranks from real ones; see src/record/format.h."""

import struct

PROCESS, PLACEMENT = 1, 22
GROUP = 3
FIRST_PID = 5_000_000  # Above every real one.


def checksum(payload: bytes) -> int:
    value = 2166136261
    for byte in payload:
        value = (value ^ byte) * 16777619 & 0xFFFFFFFF
    return value


def copy_as_rank(content: bytes, rank: int, size: int) -> bytes:
    """The same file, of a process with that rank and a pid of its own."""
    copy = bytearray(content)
    at = 16
    # Who a process is stands before its stacks.
    while at < len(copy):
        kind, length = struct.unpack_from("<II", copy, at)
        start = at + 12
        if kind == PROCESS:
            struct.pack_into("<i", copy, start + 8, FIRST_PID + rank)
            struct.pack_into("<i", copy, start + 16, rank)
        elif kind == PLACEMENT:
            struct.pack_into("<i", copy, start, rank)
            struct.pack_into("<i", copy, start + 12, size)
        else:
            break
        struct.pack_into("<I", copy, at + 8, checksum(bytes(copy[start : start + length])))
        at = start + length
    return bytes(copy)


def copy_record_as_rank(content: bytes, rank: int, size: int) -> bytes:
    """The same for a record of MPI calls that has used only the world; see src/record/comm.h."""
    copy = bytearray(content[: struct.unpack_from("<I", content, 12)[0]])
    struct.pack_into("<iii", copy, 28, rank, size, FIRST_PID + rank)
    at = 160
    while at < len(copy):
        kind, length = struct.unpack_from("<II", copy, at)
        if kind == GROUP:
            struct.pack_into("<i", copy, at + 300, size)
        at += length
    return bytes(copy)
