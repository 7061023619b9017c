import json
import struct
from pathlib import Path

from support import build, call, sonde

TILE = "_ZN4grid4tileILi300EEEvPVfi"


def objdump(*arguments, **options):
    return json.loads(sonde("objdump", "--json", *arguments, **options).stdout)


def hip(*flags, targets=("gfx90a:xnack+", "gfx1100")):
    usual = "-xhip", "-nogpulib", "-nogpuinc", "-c", *(f"--offload-arch={t}" for t in targets)
    source = Path(__file__).parent.parent / "programs/tiles.cu"
    Path("tiles.hip").write_text(source.read_text())
    name = f"hip{len(list(Path().glob('hip*')))}"
    call("clang-19", "-O2", "-g", *usual, *flags, "tiles.hip", "-o", name)
    return Path(name)


def bundle(*flags, **options):
    return hip("--cuda-device-only", *flags, **options)


def cuda(*flags):
    return build("tiles.cu", *flags, compiler="nvcc")


def riscv():
    flags = "--target=riscv32", "-march=rv32imcv", "-nostdlib", "-fuse-ld=lld", "-Wl,-e,first"
    return build("kernel.c", *flags, compiler="clang-19")


def with_sections(base, name, sections):
    """A copy of an ELF file with more sections."""
    options = []
    for number, (section, content) in enumerate(sections.items()):
        Path(f"section{number}").write_bytes(content)
        options += ["--add-section", f"{section}=section{number}"]
    call("llvm-objcopy-19", *options, base, name)
    return Path(name)


def host(sections, name="host.o"):
    return with_sections(build("kernel.c", "-c"), name, sections)


def foreign_elf(machine, sections):
    """Stands in for a vendor's device file, of which there is no public sample."""
    base = build("kernel.c", "--target=riscv64", "-c", compiler="clang-19")
    content = with_sections(base, "device", sections).read_bytes()
    return content[:18] + struct.pack("<H", machine) + content[20:]


def cuda_container(*entries):
    """Each entry is its kind, SM, flags, payload and unpacked size."""
    body = b""
    for kind, sm, flags, payload, size in entries:
        padded = payload + bytes(-len(payload) % 8)
        packed = len(payload) if size else 0
        fields = kind, 0x101, 64, len(padded), packed, 0, 0, sm, 0, flags, 0, size
        body += struct.pack("<HHIQIIIIQQQQ", *fields) + padded
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def ptx(sm, name, flags=0):
    return 1, sm, flags, f".version 8.0\n.visible .entry {name}(\n)\n".encode(), 0
