"""Programs and runtimes that have signal handlers of their own."""

import signal

import pytest

from support import (
    PROGRAMS,
    analyze,
    build,
    call,
    crashed,
    functions,
    marked_line,
    need,
    places,
    sonde,
)


def program(*flags):
    return build("crashes.c", "-rdynamic", "-fno-optimize-sibling-calls", *flags)


@pytest.mark.parametrize(
    ("ending", "status"),
    [("reset", 139), ("raise", 139), ("raise-now", 139), ("abort", 134), ("exit", 7), ("_exit", 7)],
)
def test_the_original_fault_is_recorded(ending, status):
    assert sonde("run", "--", program(), "handled", ending, status=status).stdout == "handled\n"
    process, thread = crashed(analyze("sonde.data"))
    assert (process["signal"], process["fault_address"]) == (signal.SIGSEGV, "0x8")
    assert functions(thread)[:3] == ["store", "segv", "handled"]


def test_abort_goes_on_after_its_handler_returns():
    assert (
        sonde("run", "--", program(), "handled_abort", "return", status=134).stdout == "handled\n"
    )
    _, thread = crashed(analyze("sonde.data"))
    assert places(thread, "crashes.c")[0] == ("aborts", marked_line("crashes.c", "abort"))


@pytest.mark.parametrize("ending", ["jump", "jump-then-_exit"])
def test_jumping_out_of_a_fault_is_no_crash(ending):
    result = sonde("run", "--", program(), "handled", ending)
    assert (result.stdout, result.stderr) == ("handled\n" * 20, "")
    assert analyze("sonde.data")["groups"] == []


def test_a_later_crash_is_not_blamed_on_a_survived_fault():
    sonde("run", "--", program(), "handled", "jump-then-ill", status=128 + signal.SIGILL)
    process, thread = crashed(analyze("sonde.data"))
    assert (process["signal"], functions(thread)[0]) == (signal.SIGILL, "ill")


def test_a_healthy_program_sees_no_difference():
    plain = call(build("healthy.c"), status=3)
    watched = sonde("run", "--", build("healthy.c"), status=3)
    assert (watched.stdout, watched.stderr) == (plain.stdout, "")
    assert plain.stdout.endswith("faults 1034, thread 10, received 7\n")


def test_gfortran():
    binary = build("solver.f90", "-fno-inline", compiler="gfortran")
    assert "Backtrace for this error" in sonde("run", "--", binary, status=139).stderr
    _, thread = crashed(analyze("sonde.data"))
    assert places(thread, "solver.f90")[0] == ("grid::relax", marked_line("solver.f90", "relax"))
    assert thread["frames"][0]["language"] == "fortran"


def test_rust():
    sonde("run", "--", build("ledger.rs", "-g", "-O", compiler="rustc"), status=139)
    _, thread = crashed(analyze("sonde.data"))
    expected = ("ledger::ledger::post", marked_line("ledger.rs", "post"))
    assert places(thread, "ledger.rs")[0] == expected


def test_python_faulthandler():
    script = "import ctypes; ctypes.string_at(8)"
    result = sonde("run", "--", "/usr/bin/python3", "-Xfaulthandler", "-c", script, status=139)
    assert "Fatal Python error: Segmentation fault" in result.stderr
    process, thread = crashed(analyze("sonde.data"))
    assert int(process["fault_address"], 16) < 64
    assert thread["end"] == "complete"


def test_open_mpi():
    need("mpirun")
    job = ["mpirun", "--oversubscribe", "-n", 3, build("mpi_job.c", compiler="mpicc"), "crash", 1]
    assert "Process received signal" in sonde("run", "--", *job, status=139).stderr
    report = analyze("sonde.data")
    process, thread = crashed(report)
    assert process["rank"] == report["suspects"][0]["rank"] == 1
    assert places(thread, "mpi_job.c")[0] == ("fail", marked_line("mpi_job.c", "crash"))


@pytest.mark.parametrize("sanitizer", ["address", "leak", "undefined"])
def test_sanitizers(sanitizer):
    binary = program(f"-fsanitize={sanitizer}")
    plain = call(binary, "null_call", status=None)
    result = sonde("run", "--", binary, "null_call", status=None)
    assert result.returncode == (plain.returncode if plain.returncode > 0 else 139)
    assert ("Sanitizer: SEGV" in result.stderr) == ("Sanitizer: SEGV" in plain.stderr)
    assert "Warning" not in result.stderr
    assert "null_call" in functions(crashed(analyze("sonde.data"))[1])


def test_a_jvm_recovers_from_its_faults():
    need("java")
    result = sonde("run", "--", "java", PROGRAMS / "Nulls.java")
    assert (result.stdout, result.stderr) == ("30\n", "")
    assert analyze("sonde.data")["groups"] == []
