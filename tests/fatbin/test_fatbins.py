"""Binaries that were linked from several source files, each with a fatbin of its own."""

import shutil
import struct
import zlib
from pathlib import Path

import pytest

from fatbin.binaries import bundle, cuda, cuda_container, host, objdump, ptx
from support import PROGRAMS, call, need, sonde

FILL = "_Z4fillPf"


def twin(name, target, *flags):
    """An object with the static kernel `fill`, from a source file of that name."""
    shutil.copy(PROGRAMS / "twins.cu", name)
    if target.startswith("gfx"):
        command = "clang-19", "-xhip", "-nogpulib", "-nogpuinc", f"--offload-arch={target}"
    else:
        command = "nvcc", f"-gencode=arch=compute_{target[3:]},code={target}"
    need(command[0])
    stem = Path(name).stem
    call(*command, *flags, f"-DLAUNCH=launch_{stem}", "-c", name, "-o", f"{stem}.o")
    return f"{stem}.o"


def joined(*objects):
    call("ld", "-r", *objects, "-o", "joined.o")
    return "joined.o"


def failing(device, *files, status=3):
    report = objdump("--runs-on", device, "--check", *files, status=status)
    return [(row["built_for"], row["source"]) for row in report["no_kernel_image"]]


@pytest.mark.parametrize(
    ("old", "new", "suffix"), [("sm_86", "sm_90", ".cu"), ("gfx90a", "gfx1100", ".hip")]
)
def test_a_static_kernel_in_two_source_files(old, new, suffix):
    objects = twin("old_one" + suffix, old), twin("new_one" + suffix, new)
    call("ar", "rc", "both.a", *objects)
    for binary in joined(*objects), "both.a":
        assert failing(old, binary) == [(new, "new_one" + suffix)]
        assert failing(new, binary) == [(old, "old_one" + suffix)]
    assert "1 of 2 kernels would fail" in sonde("objdump", "--runs-on", old, "joined.o").stdout


def test_fatbins_without_names_are_judged_alone():
    both = cuda_container(ptx(80, "fill"), ptx(90, "fill"))
    assert failing("sm_86", host({".nv_fatbin": both * 2}), status=0) == []
    binary = host({".nv_fatbin": both + cuda_container(ptx(90, "fill"))})
    assert failing("sm_86", binary) == [("sm_90", "ptx image 3")]


def test_a_program_chooses_among_the_fatbins_in_its_data():
    section = cuda_container(ptx(80, "fill")) + cuda_container(ptx(90, "fill"))
    assert failing("sm_86", host({".resources": section}), status=0) == []


def test_relocatable_code_serves_its_linked_fatbin():
    linked, relocatable = cuda_container(ptx(90, "fill")), cuda_container(ptx(80, "fill"))
    binary = host({".nv_fatbin": linked, "__nv_relfatbin": relocatable})
    assert failing("sm_86", binary, status=0) == []


def test_code_from_nvlink_is_named_by_its_relocatable_source():
    linked = cuda("-rdc=true", "-shared", "-Xcompiler=-fPIC", "-gencode=arch=compute_90,code=sm_90")
    assert set(failing("sm_86", linked)) == {("sm_90", "tiles.cu")}


def test_duplicates_name_their_source_files():
    binary = joined(twin("first.cu", "sm_86"), twin("second.cu", "sm_86", "-lineinfo"))
    (row,) = objdump("--sizes", binary)["duplicates"]
    assert (row["name"], row["copies"], row["sources"]) == (FILL, 2, "first.cu, second.cu")
    call("strip", binary)
    assert [image["source"] for image in objdump(binary)["images"]] == [None, "second.cu"]
    assert "elf image 1, second.cu" in sonde("objdump", "--sizes", binary).stdout


def zlib_bundle(plain, version, length):
    """A compressed bundle of that length modulo 4; what follows a bundle's entries is padding."""
    for extra in range(64):
        content = plain + bytes(range(1, extra + 1))
        packed = zlib.compress(content)
        sizes = {
            1: struct.pack("<I", len(content)),
            2: struct.pack("<II", 24 + len(packed), len(content)),
            3: struct.pack("<QQ", 32 + len(packed), len(content)),
        }
        whole = b"CCOB" + struct.pack("<HH", version, 0) + sizes[version] + bytes(8) + packed
        if len(whole) % 4 == length:
            return whole
    raise AssertionError("no padding gives that length")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_bundles_joined_without_padding(version):
    plain = bundle(targets=["gfx90a"]).read_bytes()
    clangs = bundle("--offload-compress", targets=["gfx1100"]).read_bytes()
    parts = [zlib_bundle(plain, version, length) for length in (1, 1, 1, 2, 3, 0)]
    Path("bare").write_bytes(b"".join(parts) + clangs * 3 + plain)
    content = Path("bare").read_bytes()
    for binary in "bare", host({".hip_fatbin": content}), host({".blobs": content}, "data.o"):
        report = objdump(binary)
        found = [image["arch"] for image in report["images"]]
        assert (found, report["warnings"]) == (["gfx90a"] * 6 + ["gfx1100"] * 3 + ["gfx90a"], [])
