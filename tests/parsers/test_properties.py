"""No damage to a real input makes a parser crash, hang or break an invariant.

With SONDE_CORPUS set, the inputs are also saved there as seeds for scripts/fuzz.
"""

import json
import os
import pickle
import random
import shutil
import struct
import zlib
from pathlib import Path

import pytest

from comm.flights import dump, entry
from comm.jobs import hang, mpi_job
from comm.ras import ANSWER
from devices.machines import KERNEL_LOG, Machine, topology_xml, trouble
from fatbin.binaries import bundle, cuda_container, foreign_elf, hip, host, ptx
from logs.samples import MIXED, PACK, REPORT, core_fault, tar, watchdog, zipped
from stacks.dumps import library, observe
from stacks.gpu_cores import gpu_core
from support import BUILD, PROGRAMS, ROOT, build, call, gcore, running, sonde
from timeline import profiles
from timeline.traces import CORE_TABLES, MSPROF, OP_SUMMARY, opencl_program, step, write
from verdict.devices import ascend_job


def elf():
    flags = "--target=riscv32", "-c", "-ffunction-sections"
    call("objcopy", "--compress-debug-sections", library(), "compressed")
    return [
        library(),
        library("-gdwarf-3"),
        Path("compressed"),
        build("kernel.c", *flags, compiler="clang-19"),
        build("kernel.c", "-c", "-gsplit-dwarf=single", compiler="clang-19"),
    ]


def companion():
    """Each is a library, followed by the file that has the rest of its debug information."""

    def pair(*paths):
        return b"".join(Path(path).read_bytes() for path in paths)

    seeds = []
    flags = "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro", "-fPIC", "-O1"
    for compiler, version in ("gcc", 4), ("clang-19", 5):
        split = f"-gdwarf-{version}", "-gsplit-dwarf"
        call(compiler, "-c", "-fPIC", "-O1", *split, PROGRAMS / "library.c", "-o", "split.o")
        call(compiler, *flags, "split.o", "-o", "split")
        call("llvm-dwp-19", "split.dwo", "-o", "split.dwp")
        seeds += [pair("split", "split.dwo"), pair("split", "split.dwp")]
    for copy in "one", "two":
        shutil.copy(build("library.c", *flags), copy)
    call("dwz", "-m", "common", "one", "two")
    return [*seeds, pair("one", "common")]


def variables():
    """With nothing but the debug information, so that the damage lands in that."""
    programs = [
        build("values.cc", "-std=c++20", "-O1", "-femit-struct-debug-reduced", compiler="g++"),
        build("values.f90", "-O0", "-fopenmp", compiler="gfortran"),
        build("values.f90", "-O2", "-fopenmp", "-gdwarf-4", compiler="gfortran"),
        build("holders.c", "-O2", compiler="clang-19"),
    ]
    for number, program in enumerate(programs):
        call("objcopy", "--only-keep-debug", program, f"debug{number}")
    return sorted(Path().glob("debug*"))


def statement():
    traceback = call("/usr/bin/python3", PROGRAMS / "ends.py", "pool", status=1).stderr
    return [traceback.encode(), PROGRAMS / "values.f90", PROGRAMS / "ends.py", PROGRAMS / "ends.cc"]


def index():
    sonde("index", library())
    content = bytearray(next(Path("cache/sonde/index").iterdir()).read_bytes())
    content[20:24] = bytes(4)  # The harness expects the empty build-id.
    return [bytes(content)]


def text_dump():
    crash = observe("reloaded", library())
    Path("stackcore").write_text(crash.older())
    folder = sonde("analyze", "-r=stackcore", "--file=stackcore").stdout.strip()
    texts = crash.current(), crash.device(), crash.from_core(), crash.coretrace()
    binaries = crash.sectioned_binary(table=16), crash.fixed_binary()[: 1584 + 2 * 8216]
    return [*(text.encode() for text in texts), *binaries, Path(folder, "stackcore")]


def process_file():
    for way in "threads", "vdso":
        sonde("run", "-o", way, build("crashes.c", "-rdynamic"), way, status=139)
    sonde("run", "-o", "raised", "/usr/bin/python3", PROGRAMS / "ends.py", "pool", status=1)
    sonde("run", "--timeout=0.3", "/usr/bin/python3", "-c", "while 1: pass", status=124)
    # One that is followed by its saved variables, without their header.
    saved = next(Path("raised").glob("*.variables")).read_bytes()[16:]
    files = sorted(Path().glob("*/*.process"))
    return files + [path.read_bytes() + saved for path in files if path.name.encode() in saved]


def profile():
    sonde("run", "--profile", "--rate=200", "/usr/bin/python3", "-c", "sum(range(10**7))")
    sonde("run", "-o", "heap", "--profile-memory", "/usr/bin/python3", "-c", "bytes(1 << 24)")
    return sorted(Path().glob("*/*.profile")) + sorted(Path().glob("*/*.heap"))


def slices():
    sonde("run", "--profile", "--rate=200", build("split.c"), "split", 0.5)
    (path,) = Path().glob("*/*.profile")
    return [path.read_bytes() + Path(f"{path}.slices").read_bytes()]


def system():
    sonde("run", "sh", "-c", "sleep 0.4 & sleep 0.4")
    return list(Path().glob("*/*.system"))


def node_state():
    sonde("run", "true", env={"PMI_RANK": 3, "PMI_SIZE": 8})
    return [*Path().glob("*/*.node"), b"7 9 3 200 1\n", b"node07 8-15\n- 16-31\n"]


def addresses():
    return [b"redis://user:p%40ss@[::1]:6380/2\nnode[01-03,07]-ib,login1\n"]


def names():
    sonde("run", build("crashes.c", "-rdynamic"), "segv", status=139)
    huge = b'{"version":1,"detail":2,"modified":1e73,"answers":[[4096,"f",-1e30,[]]]}'
    return [*Path().glob("*/*.names"), huge]


def node_bundle():
    return [tar({"a.process": b"one", "ascend/plog/b.log": b"two", "../c": b"three"})]


def core():
    with running(build("waiting.cc", "-std=c++20", "-static", compiler="g++"), "sleep") as process:
        content = gcore(process.pid).read_bytes()
    # Only the headers and the notes, so that the damage lands in them.
    kind, _, offset, _, _, size = struct.unpack_from("<IIQQQQ", content, 64)
    assert kind == 4
    head = bytearray(content[:2048])
    struct.pack_into("<Q", head, 72, len(head))
    return [bytes(head) + content[offset : offset + size]]


def fatbin():
    rdc = hip("-fgpu-rdc", "--offload-new-driver", "-g0", targets=["gfx90a"])
    info = struct.pack("<BBHII", 4, 0x2F, 8, 5, 40)
    cubin = foreign_elf(190, {".nv.info": info, ".nv.info.first": info})
    ascend = foreign_elf(0x1029, {".ascend.meta.first": struct.pack("<HHI", 1, 4, 2)})
    sections = {".ascend.kernel.a": struct.pack("<5I", 1, 1, 0, len(ascend), len(ascend)) + ascend}
    call("ar", "rc", "archive.a", host(sections | {".hggc_fatbin": cubin}))
    container = cuda_container(ptx(80, "a"), (2, 80, 0, cubin, 0))
    return [
        rdc,
        bundle("-g0", targets=["gfx90a"]),
        bundle("--offload-compress"),
        Path("archive.a"),
        container,
        # Its program headers claim 4 GB.
        host({".hggc_fatbin": cubin[:54] + b"\xff" * 4 + cubin[58:]}).read_bytes(),
    ]


def flight():
    data = dump([entry(1), entry(2, state="started")])
    return [pickle.dumps(data, 2), pickle.dumps(data, 5), json.dumps(data).encode()]


def comm_record():
    hang(*mpi_job("mpi_hangs.c", "-O0"), "tag")
    queues = build("../fakes/nccl.cc", "-DVERSION=5", "-std=c++20", compiler="g++")
    calls = "AllReduce:8", "Send:0", "end"
    sonde("run", "-o", "queues", queues, *calls, env={"RANK": 0, "WORLD_SIZE": 1})
    return [path.read_bytes()[:6000] for path in Path().glob("*/*.comm")]


def ras():
    return [ANSWER.encode() * 2]


def log():
    return [text.encode() for text in (core_fault(), watchdog(), REPORT, MIXED)]


def archive():
    log = REPORT.encode()
    return [tar({"a.log": log, "b.zip": zipped({"c.log": log})}), tar({"a.log": log})]


def pack():
    return [PACK.encode(), PACK.encode() * 3]


def rules():
    return [b"# Ours\nF1||hardware|root|It stopped, and all is hot|Call us|pump (\\d+) stopped\n"]


def chrome_trace():
    return [MSPROF.encode(), Path(write("t.json", step(), baseTimeNanoseconds=5))]


def task_table():
    return [OP_SUMMARY.encode() + OP_SUMMARY.split("\n", 1)[1].encode() * 3]


def launches():
    sonde("run", *ascend_job(), "0", status=1)
    (record,) = Path("sonde.data").glob("*.launches")
    content = record.read_bytes()
    # Slots 16 to 31 have the last step, and are numbered anew.
    last = content[1024 + 16 * 32 : 1024 + 32 * 32]
    rows = [struct.pack("<Q", n) + last[32 * n + 8 : 32 * n + 32] for n in range(16)]
    (used,) = struct.unpack_from("<I", content, 12)
    return [content[:1024] + b"".join(rows) + content[1024 + 4096 * 32 : used]]


def core_tables():
    return [text.encode() for text in CORE_TABLES.values()]


def recording():
    sonde("trace", "record", opencl_program(), "whole", 9)
    return [path.read_bytes()[:8192] for path in Path().glob("*/*.trace")]


def device_samples():
    job = "until [ -s sonde.data/*.devices ]; do sleep 0.01; done; sleep 0.1"
    Machine("nvidia").sonde("run", "--device-interval=0.02", "sh", "-c", job)
    return list(Path().glob("*/*.devices"))


def stc_output():
    trouble("busy-201")
    views = [], ["-q", "-i", 0], *(["-g", kind, 0] for kind in ("-v", "--freq", "--temperature"))
    return ["".join(call(ROOT / "tests/fakes/stc-smi", *view).stdout for view in views).encode()]


def python():
    generator = random.Random(1)
    words = [8 * generator.randrange(200) for _ in range(256)]
    # Some are the flags of types.
    typed = [
        word if generator.random() < 0.8 else 1 << generator.randrange(24, 31) for word in words
    ]
    return [struct.pack("<256Q", *words), struct.pack("<256Q", *typed)]


def unwind_tables():
    def entry(body):
        return struct.pack("<I", len(body)) + body

    common = entry(bytes.fromhex("00000000 01 7a5200 01 78 10 01 00 0c0708 9001"))
    programs = "41 0e10 8602 0a 41 0d06 0b", "0f 0b 7708 8000 3f 1a 3b 2a 33 24 22 10 06 02 7600"
    header = struct.pack("<IQQB", len(common) + 4, 0x1000, 0x100, 0)
    tables = [common + entry(header + bytes.fromhex(code)) + bytes(64) for code in programs]
    # The header of a caught C++ exception, which ends where the stack begins.
    caught = struct.pack("<I52xI36x8s24x", 1, 1, b"GNUCC++\0"[::-1])
    return [*tables, tables[0] + caught]


def zlib_stream():
    """Units of DWARF in short blocks with a short window, so that a small stream has seams."""
    generator = random.Random(1)
    words = [generator.randbytes(24) for _ in range(6)]
    bodies = [b"\5\0" + b"".join(generator.choices(words, k=40 + 3 * n)) for n in range(60)]
    plain = b"".join(struct.pack("<I", len(body)) + body for body in bodies)
    packer = zlib.compressobj(wbits=-9, memLevel=1)
    blocks = [
        packer.compress(plain[at : at + 4000]) + packer.flush(zlib.Z_SYNC_FLUSH)
        for at in range(0, len(plain), 4000)
    ]
    return [b"".join(blocks) + packer.flush(), zlib.compress(plain[:20000])[2:-4]]


def name():
    return [b"_ZNK8geometry3BoxIlE4areaEv.cold", b"_RNvCs1234_7mycrate3foo", b"__grid_MOD_relax"]


SEEDS = {
    "zlib": (zlib_stream, 200),
    "rules": (rules, 60),
    "companion": (companion, 300),
    "topology": (lambda: [topology_xml([2, 1]).encode()], 200),
    "addresses": (addresses, 300),
    "bundle": (node_bundle, 300),
    "comm_record": (comm_record, 200),
    "gpu_core": (lambda: [gpu_core("lane"), gpu_core("unit", "unit")], 500),
    "launches": (launches, 500),
    "kernel_log": (lambda: ["".join(KERNEL_LOG.values()).encode()], 300),
    "core_tables": (core_tables, 200),
    "rocprof_table": (lambda: [profiles.ROCPROF_KERNELS.encode()], 200),
    "rocprof_json": (lambda: [profiles.rocprof_json()], 200),
    "communication": (lambda: list(profiles.communication()), 200),
    "database": (lambda: [profiles.nsys("n.sqlite"), profiles.rocpd("r.db")], 200),
    "xplane": (lambda: [profiles.xplane()], 200),
    "perfetto": (lambda: [profiles.perfetto()], 200),
    "snapshot": (lambda: [profiles.snapshot()], 200),
} | {
    make.__name__: (make, 1000)
    for make in (
        elf,
        variables,
        statement,
        index,
        text_dump,
        process_file,
        profile,
        slices,
        node_state,
        names,
        system,
        core,
        fatbin,
        flight,
        ras,
        archive,
        log,
        pack,
        chrome_trace,
        task_table,
        recording,
        device_samples,
        stc_output,
        python,
        unwind_tables,
        name,
    )
}
# In these formats, most damage is fatal.
STRICT = {"pack": 50, "rocprof_json": 10, "xplane": 10, "snapshot": 10, "topology": 50}


@pytest.mark.parametrize("parser", SEEDS)
def test_damage_does_no_harm(parser):
    make, rounds = SEEDS[parser]
    Path("seeds").mkdir()
    for number, seed in enumerate(make()):
        Path(f"seeds/{number}").write_bytes(seed.read_bytes() if isinstance(seed, Path) else seed)
    if "SONDE_CORPUS" in os.environ:
        shutil.copytree("seeds", Path(os.environ["SONDE_CORPUS"], parser), dirs_exist_ok=True)
    accepted = call(BUILD / "tests/mutate", parser, rounds, *sorted(Path("seeds").iterdir())).stdout
    # If nearly all were refused, the damage would not reach past the first check.
    assert int(accepted) > rounds / STRICT.get(parser, 4)
