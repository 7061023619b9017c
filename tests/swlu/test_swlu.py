"""SWLU's interface, linked as its manual says."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support import (
    BUILD,
    PROGRAMS,
    call,
    marked_line,
    need,
    running,
    sonde,
    symbol_address,
    wait_until,
    wait_until_asleep,
)
from support import build as build_program

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/libswlu.a").exists(), reason="a sanitized build has no libraries to link"
)


def build(source, *flags, library="swlu", compiler="gcc"):
    stamp = f"-DSTAMP={(BUILD / 'lib/libswlu.a').stat().st_mtime_ns}"
    return build_program(
        source,
        stamp,
        *flags,
        f"-I{BUILD}/include",
        f"-L{BUILD}/lib",
        f"-l{library}",
        compiler=compiler,
    )


def program():
    return build("with_swlu.c", "-fno-optimize-sibling-calls")


def totals(file="swlu_prof.txt"):
    row = r"^func-name = (\S+), func-addr = [0-9a-f]+, self = [\d.]+%, tot = ([\d.]+)%$"
    return {name: float(total) for name, total in re.findall(row, Path(file).read_text(), re.M)}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", "-pie"), ("gcc", "-static"), ("g++", "-pie"), ("g++", "-static")],
)
def test_a_profile(compiler, flags):
    binary = build(
        "with_swlu.c",
        flags,
        "-fno-optimize-sibling-calls",
        "-Wl,--fatal-warnings",
        compiler=compiler,
    )
    assert call(binary, "profile", env={"SONDE_RATE": 3000}).stderr == ""
    seventy, work = ("_Z7seventyv", "_Z4workPv") if compiler == "g++" else ("seventy", "work")
    assert totals()[seventy] == approx(70, abs=3)
    assert not any("outside" in name or "@" in name for name in totals())
    text = Path("swlu_prof.txt").read_text()
    assert text.startswith(f" {'=' * 43}\n\n {'+' * 43}\n - function -\ntotal sample = ")
    assert f"func-name = {seventy}, func-addr = {symbol_address(binary, seventy):x}," in text
    assert re.search(rf"^{work} -> {seventy} \d\d\.\d{{4}}%$", text, re.M)
    assert re.search(rf"- basic block -\nbb-addr = \w+, func = {seventy}", text)
    assert ">seventy<" in call("dot", "-Tsvg", "swlu_prof.dot").stdout


def test_a_thread_that_starts_later():
    call(program(), "thread")
    assert totals()["seventy"] == approx(70, abs=5)


def test_under_the_agent_both_sample():
    assert (
        "seventy"
        in sonde("run", "--profile", program(), "profile").stderr + sonde("profile").stdout
    )
    assert totals()["seventy"] == approx(70, abs=5)


def test_instances():
    call(program(), "instances")
    # The first instance also sees the second being printed, for as long as the machine needs.
    seventy, thirty = totals()["seventy"], totals()["thirty"]
    assert 100 * seventy / (seventy + thirty) == approx(70, abs=5)
    assert totals("swlu_prof1.txt")["thirty"] > 97
    assert totals("swlu_prof2.txt")["outside"] > 90


def test_old_names_warn():
    warning = "Warning : samprof_* is deprecated, please use swlu_prof_* instead"
    assert warning in call(program(), "old").stderr
    assert "outside" in totals()


def test_calls_in_the_wrong_order():
    text = call(program(), "disorder").stderr
    for message in "swlu_prof_init must come first", "never called", "no samples", "0 to 31":
        assert message in text


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-static"])
def test_backtrace_equals_glibcs(flags):
    assert call(build("with_swlu.c", flags), "backtrace").stdout == "same 2\n" * 4


@pytest.mark.parametrize("rank", [0, 3])
def test_a_crash(rank):
    text = call(program(), "crash", env={"PMI_RANK": rank}, status=-signal.SIGSEGV).stderr
    line = f"in crash at {PROGRAMS}/with_swlu.c:{marked_line('with_swlu.c', 'crash')}"
    assert line in Path(f"swlu_debug{rank}.txt").read_text()
    assert (line in text, f"swlu_debug{rank}.txt" in text) == (rank == 0, True)


def test_a_locked_heap_and_an_overflowed_stack():
    assert " in main at " in call(program(), "heap", status=-signal.SIGABRT).stderr
    assert " in overflow at " in call(program(), "overflow", status=-signal.SIGSEGV).stderr


def test_signals_30_and_31_need_no_initialization():
    with running(program(), "wait", stderr=subprocess.PIPE) as process:
        wait_until_asleep(process.pid)
        process.send_signal(30)
        wait_until(Path("swlu_debug0.txt").exists)
        process.send_signal(31)
        screen = process.stderr.read()
        assert process.wait() == 0
    for text, number in (screen, 31), (Path("swlu_debug0.txt").read_text(), 30):
        assert re.findall(r"at signal (\d+)", text) == [str(number)]
        assert " in main at " in text


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_fortran_without_the_module(flags):
    binary = build("with_swlu.F90", *flags, compiler="gfortran")
    assert call(binary).stdout.split() == ["2"]
    assert totals()["MAIN__"] > 99
    assert "with_swlu.F90:" in call(binary, "abort", status=-signal.SIGABRT).stderr


def test_fortran_with_the_module():
    need("mpif90")
    sources = BUILD / "include/swlu.f90", PROGRAMS / "with_swlu.F90"
    for compiler, library in ("gfortran", "-lswlu"), ("mpif90", "-lswlu_mpi"):
        call(compiler, "-DMODULE", *sources, f"-L{BUILD}/lib", library)
        call("./a.out")
        assert totals("swlu_prof3.txt")["MAIN__"] > 99
        Path("swlu_prof3.txt").unlink()


@pytest.fixture(params=["openmpi", "mpich"])
def job(request):
    if request.param == "openmpi":
        binary = build("uneven.c", "-DSWLU", library="swlu_mpi", compiler="mpicc")
        return "mpirun", "--oversubscribe", "-n", 4, binary
    source = str(BUILD / "share/sonde/swlu_mpi.c")
    return "mpirun.mpich", "-n", 4, build("uneven.c", "-DSWLU", source, compiler="mpicc.mpich")


def spread(file):
    (row,) = re.findall(r"^work self = .*, tot = (.*)%/(.*)%/(.*)%$", Path(file).read_text(), re.M)
    return [float(cell) for cell in row]


def test_ranks_are_reduced(job):
    call(*job)
    assert spread("swlu_prof.txt") == approx([50, 80, 20], abs=4)
    assert re.search(
        r'"work\\n[45]\d\.\d\d%/[78]\d\.\d\d%/[12]\d\.\d\d%\\n', Path("swlu_prof.dot").read_text()
    )


def test_a_communicator_and_files_of_every_rank(job):
    call(*job, "halves")
    assert spread("swlu_prof1.txt") == approx([30, 40, 20], abs=4)
    assert spread("swlu_prof1.from2.txt") == approx([70, 80, 60], abs=4)
    assert totals("swlu_prof1.rank3.txt")["work"] == approx(80, abs=4)


def test_initialization_before_mpi_init(job):
    assert "after MPI_Init" in call(*job, "early").stderr
    assert totals("swlu_prof.from3.txt")["work"] == approx(80, abs=4)
