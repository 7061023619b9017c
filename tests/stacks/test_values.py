"""Arguments and locals, in crashes, cores and snapshots."""

import json
import sys
import tarfile
from pathlib import Path

import pytest

from comm.jobs import hang, ranks_of, verdict
from support import (
    PROGRAMS,
    analyze,
    build,
    call,
    extra,
    kernel_core,
    no_ptrace,
    running,
    sonde,
    stacks,
    with_agent,
)

SOLVE = {
    "seed": "1234",
    "phase": "solve",
    "options": "kFast | kCheck",
    "cell": "{id = 7, mass = 2.5, next = 0x0, level = 5, tilt = -2}",
    "mesh": "{weights_ = size 2 [0.5, 1.5]}",
    "label": r'"first\n\x1b[31m"',
    "wild": "0x12345678",
    "small": '"mesh"',
    "large": '"' + 40 * "x" + '"',
    "counts": "size 3 [1, 2, 3]",
    "flags": "size 2 [true, false]",
    "names": 'size 2 ["a", "b"]',
    "pair": "[0.25, -1]",
    "ordered": 'size 3 {1: "a", 2: "b", 3: "c"}',
    "hashed": "size 1 {4: 16}",
    "seen": "size 2 [8, 9]",
    "chain": "size 2 [5, 6]",
    "pending": "size 2 [1, 2]",
    "some": "4",
    "none": "nullopt",
    "grid": "[[1, 2], [3, 4]]",
    "wide": "1.5",
}


def variables(report, function):
    frames = (f for p in report["processes"] for t in p["threads"] for f in t["frames"])
    frame = next(f for f in frames if function in (f["function"] or "") and f["variables"])
    return {variable["name"]: variable for variable in frame["variables"]}


def values(report, function):
    return {name: own["value"] for name, own in variables(report, function).items()}


def cpp(*flags, compiler="g++"):
    return build("values.cc", "-std=c++20", *flags, compiler=compiler)


def crash(*command, **options):
    return sonde("run", *command, status=139, **options).stderr


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("g++", "-O0"),
        ("g++", "-O2"),
        ("g++", "-O2 -gdwarf-4"),
        ("g++", "-O2 -gsplit-dwarf -gz"),
        ("clang++-19", "-O0"),
        ("clang++-19", "-O2"),
    ],
)
def test_cpp(compiler, flags):
    text = crash(cpp(*flags.split(), compiler=compiler))
    report = analyze("sonde.data")
    found = values(report, "solve")
    lost = ["seed"] if (compiler, flags) == ("clang++-19", "-O2") else []
    assert {name: found[name] for name in SOLVE} == SOLVE | dict.fromkeys(lost)
    assert found["owned"].endswith(" -> 11") and found["source"].endswith(" -> 41")
    assert found["scratch"] in ("41", None)
    weigh = variables(report, "weigh")
    assert weigh["scale"] == dict(name="scale", type="double", value="5.125", is_argument=True)
    assert weigh["cell"]["type"] == "const Cell *"
    assert "    cell->next = 0x0\n" in text and "    index = 1\n" in text
    assert "\x1b" not in text + sonde("analyze", "--all", "sonde.data").stdout


def test_a_line_shows_members_and_globals_and_says_what_is_optimized_out():
    text = crash(cpp("-O0"))
    assert "    weights_ = size 2 [0.5, 1.5]\n" in text and "    generation = 3\n" in text
    assert {"name": "index", "type": "long int", "value": "1"} in verdict()["findings"][0][
        "variables"
    ]
    crash(cpp("-O2"))
    assert values(analyze("sonde.data"), "solve")["scratch"] is None
    assert "scratch = <optimized out>" in sonde("analyze", "sonde.data").stdout


def test_a_source_file_as_windows_saves_it():
    source = Path("源 code.c").resolve()
    lines = (
        "int main(int n, char** v) {",
        "  int* p = 0; /* n */",
        "  return *p + // v",
        "    n;",
        "}",
    )
    source.write_text("\ufeff" + "\r\n".join(lines))
    call("gcc", "-g", source, "-o", "job")
    crash("./job")
    assert [own["name"] for own in verdict()["findings"][0]["variables"]] == ["p", "n"]


def test_a_name_outside_ascii():
    Path("named.c").write_text("int *行;\nint main(void) {\n  return *行;\n}\n", "utf-8")
    call("gcc", "-g", "named.c", "-o", "named")
    assert "行 = 0x0" in sonde("run", "./named", status=139).stderr


def test_a_core_has_the_same():
    report = analyze(kernel_core(cpp("-O2")))
    found = values(report, "solve")
    assert {name: found[name] for name in SOLVE} == SOLVE
    assert values(report, "weigh")["scale"] == "5.125"


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_fortran(level):
    text = crash(
        build("values.f90", level, "-fopenmp", "-fno-inline", compiler="gfortran"), "index"
    )
    assert "    rho = (0:1, 1:2) [2, 2, 2, 2]\n" in text and "    cell = 800000000\n" in text
    if level == "-O0":
        assert values(analyze("sonde.data"), "deposit") == {
            "way": '"index"',
            "cell": "800000000",
            "section": "(1:3) [2, 4, 6]",
            "one": "{id = 3, speed = (1:2) [1.5, 2.5]}",
            "is_last": ".true.",
            "sweep": "4",
        }


@pytest.mark.parametrize(
    "way, words", [("index", "write to address"), ("divide", "division by zero")]
)
def test_a_fortran_core_shows_the_first_fault(way, words):
    program = build("values.f90", "-O0", "-fopenmp", "-ffpe-trap=zero", compiler="gfortran")
    process = analyze(kernel_core(program, way))["processes"][0]
    assert words in process["explanation"]
    assert process["threads"][0]["frames"][0]["function"] == "fields::deposit"


def recorded(folder="sonde.data"):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_what_is_kept_is_bounded_and_private_and_has_no_environment():
    crash(cpp("-O0"), env={"SECRET": "hunter2-hunter2"})
    assert b"x" * 40 in recorded() and b"hunter2" not in recorded()
    assert len(recorded()) < 1 << 20
    assert all(path.stat().st_mode & 0o77 == 0 for path in Path().glob("sonde.data/*.process"))


def test_no_values():
    text = crash("--no-values", cpp("-O0"))
    assert "values.cc" in text and "index = " not in text and b"x" * 40 not in recorded()


def test_a_bundle_has_values_only_if_asked():
    crash(cpp("-O0"))
    for flags, has_values in ([], False), (["--with-values"], True):
        sonde("report", "--bundle", *flags)
        with tarfile.open("sonde.data.report.tar.gz") as bundle:
            content = b"".join(bundle.extractfile(member).read() for member in bundle)
        assert (b"5.125" in content) == has_values and b"values.cc" in content


WAITING = """
import os, sys, time
def train(step, rate):
    print(flush=True)
    time.sleep(60)
train(117 if os.getenv("RANK") == "2" else 118, 0.5)
"""


@pytest.mark.parametrize("route", ["ptrace", "agent"])
def test_a_live_process(route):
    Path("job.py").write_text(WAITING)
    before = no_ptrace() if route == "agent" else []
    with running(sys.executable, "job.py", env=with_agent()) as job:
        assert values(stacks(job.pid, before=before), "train") == {"step": "118", "rate": "0.5"}
        assert '"step"' not in json.dumps(stacks("--no-values", job.pid, before=before))


def test_values_that_differ_between_ranks():
    Path("job.py").write_text(WAITING)
    evidence = hang(*ranks_of(*4 * [f"{sys.executable} job.py"]))["evidence"]
    told = [line for line in evidence if line.startswith("In ")]
    assert told == ["In train, step is 117 on rank 2, and 118 on the others."]
    assert told[0] in sonde("analyze", "sonde.data").stdout


@pytest.mark.parametrize("version", range(8, 15))
def test_python(version):
    python = extra(f"python3.{version}") / "bin/python"
    sonde("run", python, PROGRAMS / "ends.py", "wrapped", status=1)
    found = variables(analyze("sonde.data"), "parse")
    assert {name: own["value"] for name, own in found.items() if name != "uses_cell"} == {
        "row": "7",
        "scale": "0.5",
        "big": str(-(2**40)),
        "nothing": "None",
        "flag": "True",
        "label": r"'naïve\n\x1b[0m'",
        "loud": "<Loud>",
        "sizes": "(3, [4.0])",
        "table": "{'lr': 0.001}",
        "blob": "<3 bytes>",
    }
    assert [name for name, own in found.items() if own["is_argument"]] == ["row", "scale"]
    text = sonde("run", python, PROGRAMS / "ends.py", "attributes", status=1).stderr
    assert "    self.name = 'run'\n    self.step = 117\n" in text
    assert not Path("ran").exists()


def test_arrays_and_tensors():
    Path("job.py").write_text(
        "import numpy, torch\n"
        "grid, count = numpy.zeros((2, 3), 'int16'), numpy.int64(4)\n"
        "batch = {'x': torch.zeros(8, 3, dtype=torch.bfloat16)}\n"
        "deep = torch.nn.Parameter(torch.zeros(1, 2, 3, 1, 2, 3, device='meta'))\n"
        "loss = torch.tensor([1.0, 2.5])[1]\n"
        "grid + batch['x']\n"
    )
    sonde("run", extra("pytorch") / "bin/python", "job.py", status=1)
    assert values(analyze("sonde.data"), "<module>") == {
        "grid": "ndarray(shape=(2, 3), dtype=int16)",
        "count": "4",
        "batch": "{'x': tensor(shape=(8, 3), dtype=bfloat16, device=cpu)}",
        "deep": "tensor(shape=(1, 2, 3, 1, 2, 3), dtype=float32, device=meta)",
        "loss": "tensor(2.5, shape=(), dtype=float32, device=cpu)",
    }


def test_broken_objects_do_not_cost_the_stack():
    Path("job.py").write_text(
        "import ctypes\n"
        "def damage(items, text):\n"
        "    ctypes.memset(id(items) + 16, 0x41, 16)\n"
        "    ctypes.memset(id(text) + 8, 0x41, 40)\n"
        "    ctypes.string_at(8)\n"
        "damage([1, 2], str(2**70))\n"
    )
    assert "job.py:5" in crash(sys.executable, "job.py")
    assert call(sys.executable, "job.py", status=None).returncode == -11
