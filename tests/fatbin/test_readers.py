"""Each vendor's containers, against cuobjdump and LLVM where those can read them."""

import re
import struct
from pathlib import Path

import pytest

from fatbin.binaries import (
    TILE,
    bundle,
    cuda,
    cuda_container,
    foreign_elf,
    hip,
    host,
    objdump,
    ptx,
    riscv,
)
from support import build, call, extra, sonde


def names(image):
    return sorted(kernel["name"] for kernel in image["kernels"])


def archs(*files):
    return [image["arch"] for image in objdump(*files)["images"]]


TARGETS = (
    "-gencode=arch=compute_75,code=[sm_75,compute_75]",
    "-gencode=arch=compute_90a,code=sm_90a",
    "-gencode=arch=compute_100f,code=sm_100f",
)


@pytest.mark.parametrize("mode", ["none", "speed", "size"])
def test_cuda_equals_cuobjdump(mode):
    cuobjdump = extra("cuda-cuobjdump") / "bin/cuobjdump"
    binary = cuda("-c", "-DLIVE=300", *TARGETS, f"--compress-mode={mode}")
    images = objdump(binary)["images"]
    assert sorted(image["arch"] for image in images) == ["sm_100f", "sm_75", "sm_75", "sm_90a"]
    assert all(TILE in names(image) for image in images)
    usage = r"Function (\S+):\n *REG:(\d+) STACK:(\d+) SHARED:(\d+)"
    keys = "name", "registers", "stack_bytes", "shared_bytes"
    ours = [
        tuple(str(k[key]) for key in keys)
        for i in images
        if i["kind"] == "elf"
        for k in i["kernels"]
    ]
    assert sorted(ours) == sorted(re.findall(usage, call(cuobjdump, "-res-usage", binary).stdout))
    sonde("objdump", "-xelf", "all", "-xptx=0", binary)
    call(cuobjdump, "-xelf", "all", "-xptx", "all", binary)
    for own, theirs in ("*_ELF_File_*", "*.cubin"), ("*_PTX_File_*", "*.ptx"):
        assert {f.read_bytes() for f in Path().glob(own)} == {
            f.read_bytes() for f in Path().glob(theirs)
        }


def test_bare_cuda_files():
    assert archs(cuda("-cubin", "-arch=sm_90a"), cuda("-fatbin", "-arch=sm_80")) == [
        "sm_90a",
        "sm_80",
        "sm_80",
    ]


def test_a_container_in_any_section_and_in_an_archive():
    container = cuda_container(ptx(80, "hidden"))
    Path("blob.c").write_text(f"_Alignas(8) char blob[] = {{{', '.join(map(str, container))}}};")
    call("gcc", "-c", "blob.c", "-o", "an object with a long name.o")
    call("ar", "rc", "库.a", "an object with a long name.o", hip())
    first, *rest = objdump("库.a")["images"]
    assert (first["member"], first["section"], names(first)) == (
        "an object with a long name.o",
        ".data",
        ["hidden"],
    )
    assert len(rest) == 2


def llvms_figures(file):
    notes = call("llvm-readelf-19", "--notes", file).stdout
    keys = "name", "vgpr_count", "private_segment_fixed_size", "group_segment_fixed_size"
    return sorted(
        zip(
            *(re.findall(rf"^ {{2}}[ -] \.{key}: +(\S+)", notes, re.M) for key in keys), strict=True
        )
    )


@pytest.mark.parametrize("library", [None, "librocrand.so.1"])
def test_amd_equals_llvm_readelf(library):
    binary = next(Path("/usr/lib").glob(f"*/{library}"), None) if library else hip("-DLIVE=300")
    if binary is None:
        pytest.skip("librocrand1 is not installed")
    sonde("objdump", "-xelf=0", binary)
    images = objdump(binary)["images"]
    assert len(images) >= 2
    for image in images:
        keys = "name", "registers", "stack_bytes", "shared_bytes"
        ours = sorted(tuple(str(kernel[key]) for key in keys) for kernel in image["kernels"])
        file = f"{binary.name}_ELF_File_{image['index']}"
        assert ours == llvms_figures(file)
        assert archs(file) == [image["arch"]]


def test_compressed_and_concatenated_bundles():
    parts = [bundle("--offload-compress").read_bytes(), bundle().read_bytes()] * 2
    assert parts[0].startswith(b"CCOB")
    section = b"".join(part + bytes(-len(part) % 4096) for part in parts)
    assert archs(host({".hip_fatbin": section})) == ["gfx1100", "gfx90a:xnack+"] * 4


@pytest.mark.parametrize("flags", [["-fgpu-rdc"], ["-fgpu-rdc", "--offload-new-driver"]])
def test_bitcode(flags):
    binary = hip(*flags)
    images = objdump(binary)["images"]
    assert sorted((image["kind"], image["arch"]) for image in images) == [
        ("bitcode", "gfx1100"),
        ("bitcode", "gfx90a:xnack+"),
    ]
    assert "hungry" in names(images[0])
    listed = re.findall(r"Func \d+: (.*)", sonde("objdump", "-lbc", "-xbc=1", binary).stdout)
    defined = re.findall(
        r"^define .*?@(\w+)", call("llvm-dis-19", f"{binary}_BC_File_1", "-o", "-").stdout, re.M
    )
    assert set(listed) == set(defined)


def test_an_embedded_riscv_file():
    call("ld", "-r", "-b", "binary", riscv(), "-o", "embedded.o")
    assert archs("embedded.o", riscv()) == ["rv32imfdcv"] * 2
    sonde("objdump", "-xelf=1", "embedded.o")
    assert Path("embedded.o_ELF_File_1").read_bytes() == riscv().read_bytes()


def test_ascends_three_embeddings():
    records = struct.pack("<HHI HHHH HHIQ", 1, 4, 4, 3, 4, 1, 2, 14, 12, 0, 77)
    device = foreign_elf(0x1029, {".ascend.meta.first": records})
    item = struct.pack("<III", 1, len(device) + 3, len(device)) + device + bytes(3)
    sections = {".aicore_binary": device, ".ascend.kernel.a": struct.pack("<II", 1, 2) + item * 2}
    Path("a.json").write_text("{ }")
    Path("a.o").write_bytes(device)
    call("ld", "-r", "-b", "binary", "a.json", "a.o", "-o", "package.o")
    images = objdump(host(sections), "package.o")["images"]
    assert [image["arch"] for image in images] == [
        "ascend",
        "ascend-vector",
        "ascend-vector",
        "ascend",
    ]
    assert all(names(image) == ["first"] for image in images)
    text = sonde("objdump", "-res-usage=first", "a.o").stdout
    assert "core_type:mixed_cube_leading\ncube_to_vector_ratio:1:2\ntiling_key:77\n" in text


def test_theads_payloads_are_found_by_signature():
    device = foreign_elf(0x7777, {".hg_info.second": b"\x01\x02\x03\x04"})
    bitcode = build("kernel.c", "-c", "-emit-llvm", compiler="clang-19").read_bytes()
    Path("plain").write_bytes(bitcode)
    call("sh", "-c", "zstd -q <plain >packed")
    binary = host(
        {
            ".hggc_fatbin": b"head\x7fELF?"
            + device
            + b"BC\xc0\xde."
            + Path("packed").read_bytes()
            + b"x"
        }
    )
    report = objdump(binary)
    assert [(image["kind"], names(image)) for image in report["images"]] == [
        ("elf", ["second"]),
        ("bitcode", []),
    ]
    assert "not public" in report["warnings"][0]
    assert (
        " 0000 01020304" in sonde("objdump", "-res-usage=all", "-xelf=1", "-xbc=1", binary).stdout
    )
    assert Path("host.o_ELF_File_1").read_bytes() == device
    assert Path("host.o_BC_File_1").read_bytes() == bitcode
    assert (
        sonde("objdump", "-lelf", "host.o_ELF_File_1").stdout
        == "host.o_ELF_File_1:\tfile format ELF64-alippu\nFunc 1: second\n"
    )


@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        (cuda_container(ptx(75, "lost"))[:-9], "damaged or cut off"),
        (cuda_container((2, 80, 0x8000, b"x" * 64, 1 << 40)), "past the limit"),
        (cuda_container((2, 80, 0x2000, b"x" * 64, 1000)), "compressed data is damaged"),
        (b"CCOB" + struct.pack("<HHIIQ", 2, 1, 32, 0xFFFFFFFF, 0) + bytes(8), "past the limit"),
        (b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", 1 << 60), "damaged or cut off"),
    ],
)
def test_damage_spares_the_intact_images(damaged, message):
    binary = host({".nv_fatbin": cuda_container(ptx(80, "intact")) + damaged})
    report = objdump(binary, "absent", status=1)
    assert names(report["images"][0]) == ["intact"]
    assert re.match(rf"host.o: .*offset 0x.*{message}", report["warnings"][0])


def test_a_host_file_without_its_end():
    content = hip().read_bytes()
    Path("cut.o").write_bytes(content[:-100])
    assert len(objdump("cut.o", status=1)["images"]) == 2
    plain = sonde("objdump", "/bin/true")
    assert "no device code" in plain.stdout and not plain.stderr
    assert "not an ELF file" in sonde("objdump", __file__, status=1).stderr
