"""DWARF from each compiler and in each form gives what llvm-symbolizer says."""

import re
import shutil
from pathlib import Path

import pytest

from support import build, call, marked_line, need, sonde, symbol_address
from symbols.lookups import code_addresses, llvms, ours

GC = "-ffunction-sections -Wl,--gc-sections"


def shapes(flags="", compiler="g++"):
    return build("shapes.cc", *GC.split(), *flags.split(), compiler=compiler)


def whole(flags="", compiler="g++"):
    return build("shapes.cc", *flags.split(), compiler=compiler)


def check(binary, oracle=None):
    addresses = code_addresses(oracle or binary)
    expected = llvms(oracle or binary, addresses)
    assert (
        sum(re.search(r":\d+$", line) is not None for line in expected) > addresses.count("\n") / 2
    )
    assert ours(binary, addresses) == expected
    if "Build ID" in call("readelf", "-n", binary).stdout:
        sonde("index", binary)
        assert ours(binary, addresses) == expected


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("g++", f"-gdwarf-{version}") for version in (2, 3, 4, 5)]
    + [("clang++-19", f"-gdwarf-{version}") for version in (2, 3, 4, 5)]
    + [
        ("g++", "-gdwarf-2 -gstrict-dwarf -fno-reorder-blocks-and-partition"),
        ("g++", "-flto"),
        ("g++", "-gz=zlib"),
        ("g++", "-fdebug-types-section"),
        ("clang++-19", "-gdwarf64"),
        ("clang++-19", "-flto -fuse-ld=lld"),
        ("clang++-19", "-gz=zstd -fuse-ld=lld"),
        ("aarch64-linux-gnu-g++", ""),
    ],
)
def test_cpp(compiler, flags):
    check(whole(flags, compiler))


def test_old_compressed_sections():
    check(whole("-gz=zlib-gnu"), oracle=whole())


def test_fortran():
    check(build("solver.f90", "-fno-inline", compiler="gfortran"))


def test_rust():
    check(build("ledger.rs", "-g", "-O", compiler="rustc"))


@pytest.mark.parametrize("flags", ["", "-gdwarf-4", "-fuse-ld=gold"])
def test_dropped_code_covers_nothing(flags):
    binary = shapes(flags)
    found = ours(binary, code_addresses(binary))
    assert "_Z7droppedv" not in found
    assert "_ZNK8geometry3BoxIlE4areaEv" in found
    dropped = f"shapes.cc:{marked_line('shapes.cc', 'dropped')}"
    assert not [line for line in found if line.endswith(dropped)]
    assert sonde("addr2line", "-e", binary, "0x10").stdout == "??:0\n"


def test_without_aranges():
    call("objcopy", "--remove-section=.debug_aranges", whole(), "plain")
    check("plain", oracle=whole())


@pytest.mark.parametrize("options", [[], ["--dwarf-5"]])
def test_dwz(options):
    need("dwz")
    for name in "one", "two":
        shutil.copy(whole(), name)
    call("dwz", *options, "-m", "common", "one", "two")
    Path("common").rename("away")
    assert "dwz file common is missing" in sonde("index", "one").stderr
    Path("away").rename("common")
    check("one", oracle=whole())


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf(compiler, version):
    built = whole(f"-gdwarf-{version} -gsplit-dwarf", compiler)
    addresses = code_addresses(built)
    expected = llvms(whole(f"-gdwarf-{version}", compiler), addresses)
    assert ours(built, addresses) == expected

    # Renaming the reference stands for a build folder that is gone.
    Path("moved").write_bytes(built.read_bytes().replace(b"shapes.dwo", b"absent.dwo"))
    assert "absent.dwo is missing" in sonde("addr2line", "-e", "moved", input=addresses).stderr
    packer = "dwp" if (compiler, version) == ("g++", 4) else "llvm-dwp-19"
    other = whole(f"-gdwarf-{version} -gsplit-dwarf -O1", compiler)
    call(packer, *other.parent.glob("*.dwo"), *built.parent.glob("*.dwo"), "-o", "moved.dwp")
    assert ours("moved", addresses) == expected


TARGETS = ["i386", "arm", "riscv32", "riscv64", "powerpc64le", "aarch64", "x86_64"]


@pytest.mark.parametrize("target", TARGETS)
def test_objects_and_firmware_of_any_machine(target):
    flags = f"--target={target}-linux-gnu", "-O1", "-ffunction-sections", "-fno-inline-functions"
    unlinked = build("kernel.c", *flags, "-c", compiler="clang-19")
    call(
        "ld.lld-19",
        "--gc-sections",
        "--no-relax",
        "-e",
        "second",
        "-Ttext=0",
        unlinked,
        "-o",
        "firmware",
    )
    call("ld.lld-19", "--no-relax", "-e", "second", unlinked, "-o", "linked")
    sizes = re.findall(
        r"^(\w+) (\w+) T (first|second)$", call("llvm-nm-19", "-S", "linked").stdout, re.M
    )
    for start, size, name in sizes:

        def asked(base, size=size):
            return "".join(f"{base + offset:#x}\n" for offset in range(int(size, 16)))

        def found(lines):
            return [line for line in lines if not line.startswith("0x")]

        expected = found(llvms("linked", asked(int(start, 16))))
        assert "put" in expected
        assert found(ours(unlinked, asked(0), "-j", f".text.{name}")) == expected
        assert found(ours("firmware", asked(symbol_address("firmware", name)))) == expected
    assert len(sizes) == 2


@pytest.mark.parametrize("flag", ["-lineinfo", "-G"])
def test_cuda_device_code(flag):
    cubin = build("kernels.cu", "-cubin", flag, compiler="nvcc")
    for name in "scale", "shift":
        found = ours(
            cubin, "".join(f"{i:#x}\n" for i in range(0, 256, 16)), "-s", "-j", f".text.{name}"
        )
        assert f"kernels.cu:{marked_line('kernels.cu', name)}" in found
        assert set(found[1::3]) == {name}
