"""cuobjdump's options, against cuobjdump."""

import re
import shutil
from pathlib import Path

import pytest

from fatbin.binaries import TILE, cuda, hip
from support import call, extra, sonde

TARGETS = "-gencode=arch=compute_86,code=sm_86", "-gencode=arch=compute_100f,code=sm_100f"


def theirs(*arguments, **options):
    tools = extra("cuda-cuobjdump") / "bin"
    return call(tools / "cuobjdump", *arguments, env={"PATH": tools}, **options).stdout


def ours(*arguments, **options):
    return sonde("objdump", *arguments, **options).stdout


def disassembled(listing):
    return sorted(re.findall(r"^[0-9a-f]{16} (\S+):$", listing, re.M))


@pytest.mark.parametrize(
    "flags",
    [
        ("-c", *TARGETS),
        ("-c", "-lineinfo", "-arch=sm_90"),
        ("-cubin", "-arch=sm_90a"),
        ("-dc",),
        ("-rdc=true", "-shared", "-Xcompiler=-fPIC"),
        ("-rdc=true", "-shared", "-Xcompiler=-fPIC", "-lineinfo"),
    ],
)
def test_text_sections(flags):
    binary = shutil.copy(cuda(*flags), "tiles.bin")
    for options in ["-ltext"], ["-ltext", "-all"], ["--list-text", "--all-fatbin"]:
        assert ours(*options, binary) == theirs(*options, binary)
    assert TILE in ours("-ltext", "-all", binary)


def test_text_sections_of_an_archive_and_an_architecture():
    shutil.copy(cuda("-c", *TARGETS), "a.o")
    shutil.copy(cuda("-c", "-lineinfo", "-arch=sm_90"), "b.o")
    call("ar", "rc", "both.a", "a.o", "b.o")
    assert ours("-ltext", "both.a") == theirs("-ltext", "both.a")
    assert ours("-ltext", "-arch", "sm_86", "a.o") == theirs("-ltext", "-arch", "sm_86", "a.o")


def test_the_architecture_of_each_elf_file():
    binary = cuda("-c", "-gencode=arch=compute_90a,code=sm_90a", TARGETS[0])
    expected = re.findall(r"^ELF file +(\d+): .*\.(sm_\w+)\.cubin$", theirs("-lelf", binary), re.M)
    found = re.findall(r"^ELF FILE (\d+):\n(?:Func .*\n)*Arch: (.*)$", ours("-lelf", binary), re.M)
    assert found == expected
    assert len(found) == 2


def test_a_list_of_functions():
    binary = cuda("-c", *TARGETS)
    chosen = "-fun", f"hungry,{TILE}"
    expected = sorted(re.findall(r"Function : (\S+)", theirs("-sass", *chosen, binary)))
    assert disassembled(ours("-sass", *chosen, binary)) == expected == [TILE] * 2 + ["hungry"] * 2
    usage = ours("-res-usage", *chosen, binary)
    assert usage == ours(*chosen, "-res-usage", binary)
    assert re.findall(r"Func \d+: (\S+)(?s:.*?)vreg_number:(\d+)", usage) == re.findall(
        r"Function (\S+):\n *REG:(\d+)", theirs("-res-usage", *chosen, binary)
    )
    assert disassembled(usage) == []


def test_functions_by_index():
    binary = shutil.copy(cuda("-cubin", "-arch=sm_90a"), "tiles.cubin")
    symbols = call("readelf", "-sW", binary).stdout
    kernels = re.findall(r"^ *(\d+): .* FUNC .*<other>: 10.* (\S+)$", symbols, re.M)
    assert len(kernels) == 3
    for index, name in kernels:
        expected = re.findall(r"Function : (\S+)", theirs("-sass", "-findex", index, binary))
        assert disassembled(ours("-sass", "-findex", index, binary)) == expected == [name]
    theirs("-sass", "-findex", 999, binary, status=1)
    assert "with index 999" in sonde("objdump", "-findex", 999, binary, status=1).stderr


def test_commas_inside_a_name_and_a_name_that_one_file_has():
    Path("libs").mkdir()
    hip(targets=["gfx90a"]).rename("libs/a.o")
    shutil.copy("/bin/true", "libs/b")
    names = "grid::tile<300>(float volatile*, int),hungry"
    assert disassembled(ours("-fun", names, "libs")) == [TILE, "hungry"]
    assert ours("-fun", names, "libs") == ours("-fun", "tile<300>", "--function", "hungry", "libs")
    result = sonde("objdump", "-fun", "hungry,absent", "libs", status=1)
    assert disassembled(result.stdout) == ["hungry"]
    assert "libs: it has no function absent" in result.stderr
