"""hgobjdump's options, disassembly, and the analyses."""

import os
import re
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
from support import call, extra, marked_line, sonde


def text(*arguments, **options):
    return sonde("objdump", *arguments, **options).stdout


def instructions(listing):
    return [
        " ".join(line.split()) for line in re.findall(r"^ +\w+: [0-9a-f ]+\t(.*)", listing, re.M)
    ]


def test_every_spelling():
    binary = hip(targets=["gfx90a"])
    assert text("-lelf", binary).startswith(
        f"{binary}:\tfile format ELF64-x86-64\n\nELF FILE 1:\nFunc 1: "
    )
    for spellings, expected in [
        ("--list-elf -lelf -l", f": {TILE}\n"),
        ("--list-all -lall", ": _Z6helperf\n"),
        ("--extract-elf=1 -xelf=1 -x=1", f"\nELF FILE 1:\nExtract File: {binary}_ELF_File_1\n"),
        ("--dump-elf -elf -e", "Contents of section .text:"),
        ("--dump-isa -isa -a -sass", "\nDisassembly of section .text:\n\n0000"),
        (f"--dump-function={TILE} -func=tile<300> -f=grid::tile<300>", f" {TILE}:\n"),
        ("--line-numbers -line -n", f"tiles.hip:{marked_line('tiles.cu', 'tile')}\n"),
        ("--dump-resource-usage=all -res-usage=all -i=all -res-usage", "shared_memory_size:1200\n"),
        ("--dump-elf-symbols=0 -symbols=1 -s=all", "x86-64\nELF FILE 1:\nSYMBOL TABLE:\n"),
    ]:
        (output,) = {text(word, binary) for word in spellings.split()}
        assert expected in output
    assert "helper" not in text("-lelf", binary)
    assert ": void grid::tile<300>(float volatile*, int)\n" in text("-lelf", "-demangle", binary)
    assert "no function tle" in sonde("objdump", "-func=tle", binary, status=1).stderr
    assert "no ELF file 7" in sonde("objdump", "-xelf", 7, binary, status=1).stderr


@pytest.mark.parametrize("target", ["gfx90a", "gfx1100", "riscv"])
def test_instructions_equal_llvms(target):
    binary = riscv() if target == "riscv" else bundle("--no-gpu-bundle-output", targets=[target])
    name = "second" if target == "riscv" else TILE
    options = "--no-show-raw-insn", "--no-leading-addr", f"--disassemble-symbols={name}"
    theirs = re.findall(r"^ *\t(\S+)", call("llvm-objdump-19", *options, binary).stdout, re.M)
    ours = [line.split()[0] for line in instructions(text(f"-func={name}", binary))]
    assert len(ours) > 5
    assert ours == theirs[: len(ours)]


def test_a_processor_that_llvm_does_not_know():
    content = bytearray(bundle("--no-gpu-bundle-output", targets=["gfx90a"]).read_bytes())
    content[48] = 0xF0
    Path("future").write_bytes(content)
    result = sonde("objdump", "-isa", "future")
    assert instructions(result.stdout)[0].startswith(".word 0x")
    assert "cannot decode amdgpu-0xf0" in result.stderr
    assert (
        "install libLLVM" in sonde("objdump", "-isa", riscv(), env={"SONDE_LIBLLVM": "none"}).stderr
    )


def test_nvidia_through_nvdisasm():
    path = {"PATH": extra("cuda-cuobjdump") / "bin"}
    listing = text("-func=tile<8>", "-line", cuda("-c", "-lineinfo", "-arch=sm_90"), env=path)
    assert "EXIT ;" in instructions(listing)
    assert not any(line.startswith(".word") for line in instructions(listing))
    assert f"tiles.cu:{marked_line('tiles.cu', 'tile')}\n" in listing


def test_thead_through_hgobjdump():
    Path("ppu").write_bytes(foreign_elf(0x7777, {".hg_info.first": b"1234"}))
    assert "install hgobjdump" in sonde("objdump", "-isa", "ppu").stderr
    Path("hgobjdump").write_text(
        '#!/bin/sh\necho "$2: file format X"; cmp -s ppu "$2" && echo "asked $1"'
    )
    os.chmod("hgobjdump", 0o755)
    path = {"PATH": f"{os.getcwd()}:/usr/bin"}
    assert text("-isa", "-res-usage=first", "ppu", env=path).endswith(
        "alippu\nasked -res-usage=first\nasked -isa\n"
    )


@pytest.mark.parametrize(
    ("device", "failing"),
    [
        ("sm_75", "family plain specific"),
        ("8.6", "family specific"),
        ("sm_90", "family"),
        ("sm_103", "specific"),
        ("sm_120", "family specific"),
    ],
)
def test_runs_on_by_ptx(device, failing):
    entries = ptx(80, "plain"), ptx(90, "specific", 0x100000), ptx(100, "family", 0x200000)
    report = objdump(
        "--runs-on", device, "--check", host({".nv_fatbin": cuda_container(*entries)}), status=3
    )
    assert [row["name"] for row in report["no_kernel_image"]] == failing.split()


def test_runs_on_by_machine_code():
    binary = cuda("-c", "-gencode=arch=compute_86,code=sm_86")
    for device, status in {"sm_80": 3, "sm_86": 0, "sm_87": 3, "sm_89": 0, "sm_90": 3}.items():
        text("--runs-on", device, "--check", binary, status=status)


def test_runs_on_amd():
    binary = hip()
    for device, status in {
        "gfx90a": 0,
        "gfx90a:sramecc+:xnack+": 0,
        "gfx90a:xnack-": 3,
        "gfx942": 3,
    }.items():
        text("--runs-on", device, "--check", binary, status=status)
    assert {image["arch"] for image in objdump("-arch", "gfx90a", binary)["images"]} == {
        "gfx90a:xnack+"
    }


@pytest.mark.parametrize("vendor", ["amd", "nvidia"])
def test_spills_and_diff(vendor):
    lean, hungry = (
        hip(flag) if vendor == "amd" else cuda("-c", flag) for flag in ("-DLIVE=1", "-DLIVE=300")
    )
    text("--spills", "--check", lean)
    assert {row["name"] for row in objdump("--spills", "--check", hungry, status=3)["spills"]} == {
        "hungry"
    }
    change = objdump("--diff", lean, hungry, "--check", status=3)["changes"][0]
    assert (change["name"], change["change"], change["spills"]["before"]) == ("hungry", "worse", 0)
    assert "0 worse" in text("--diff", hungry, lean, "--check")


def test_sizes():
    report = objdump(
        "--sizes",
        host({".hip_fatbin": bundle(targets=["gfx90a"]).read_bytes().ljust(1 << 16, b"\0") * 2}),
    )
    assert {row["name"]: row["kernels"] for row in report["templates"]} == {
        "grid::tile": 4,
        "hungry": 2,
    }
    assert 2 * sum(row["wasted_bytes"] for row in report["duplicates"]) == sum(
        row["bytes"] for row in report["kernels"]
    )
