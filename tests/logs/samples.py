"""Logs in the shapes that the runtimes write."""

import io
import tarfile
import zipfile

PACK = """\
[[rule]]
category = "hardware"
role = "root"
meaning = "The coolant pump stopped"
advice = "Call the operator"
pattern = 'pump (9\\d) stopped'
example = "pump 93 stopped"
"""

MIXED = """\
solver 2.1
1: step 1 loss 0.5\r 50%|##   | 5/10 [00:01<00:01]
(Worker pid=12) Traceback (most recent call last):
(Worker pid=12)   File "a.py", line 7, in f
(Worker pid=12) KeyError: 'x'
(Worker pid=12) The above exception was the direct cause of the following exception:
----------------------------------------
|  Fatal error:  |
[n1:77] MPIR_Wait(97)...: it broke
#1  0x4011 in relax at /src/grid.f90:31
E0311 10:00:00.5 77 a.cc:3] MPI_ABORT was invoked on rank 2
solver 2.1
Run completed
"""

REPORT = """\
RuntimeError: call aclnnMatmul failed, detail:EZ9999: Inner Error!
EZ9999: [PID: 31] 2026-03-11-10:00:01.000.001 Do op tiling failed, k axis differs[FUNC:f][LINE:3]
        Possible Cause: A timeout, or out of memory.
        Solution: 1. Check for error code 507015.
        2. Raise the timeout: notify wait timeout.
        TraceBack (most recent call last):
        launch failed, error code is 561002[FUNC:g][FILE:x.cc][LINE:9]
[ERROR] 2026-03-11-10:00:02 (PID:31, Device:0, RankID:-1) ERR01100 OPS call acl api failed
"""


def record(level, module, pid, second, text):
    stamp = f"2026-03-11-10:00:{second:02}.000.001"
    return f"[{level}] {module}({pid},python3.9):{stamp} [x.cc:12]{pid} {text}\n"


def joined(rank, size=4):
    text = f"Entry-HcclCommInitRootInfo:ranks[{size}], rank[{rank}], deviceLogicId[{rank}]"
    return record("INFO", "HCCL", 100 + rank, 0, text)


def timed_out(rank, second):
    return record("ERROR", "HCCL", 100 + rank, second, "Run:call trace: hcclRet -> 9")


def core_fault(offset=0x38):
    """Rank 2 faults first in time, and last in position."""
    texts = (
        "The error from device(chipId:5, dieId:0), serial number is 1, there is an exception of"
        " aivec error, core id is 7, error code = 0x800000, dump info: pc start: 0x1240000,"
        f" current: {0x1240000 + offset:#x}, vec error info: 0",
        "The extend info: errcode:(0x800000, 0, 0) errorStr: Out of range. blk:3, sublk:0",
        "AI Core kernel execution failed, device_id=2, stream_id=1, fault kernel_name=scale,",
    )
    others = "".join(joined(rank) + timed_out(rank, 40) for rank in (0, 1, 3))
    return others + joined(2) + "".join(record("ERROR", "RUNTIME", 102, 5, t) for t in texts)


def watchdog(ranks=(0, 2, 3), number=lambda rank: 9):
    return "".join(
        f"[rank{rank}]:[E311 10:00:00.1 ProcessGroupNCCL.cpp:616] [Rank {rank}] Watchdog caught"
        f" collective operation timeout: WorkNCCL(SeqNum={number(rank)}, OpType=ALLREDUCE)\n"
        for rank in ranks
    )


def tar(members, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()
