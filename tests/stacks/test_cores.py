"""Core dumps, checked against GDB."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support import (
    analyze,
    build,
    call,
    crashed,
    functions,
    gcore,
    gdb_stacks,
    kernel_core,
    need,
    places,
    running,
    sonde,
    wait_until_asleep,
    with_agent,
)


def crashes(*flags, compiler="gcc"):
    return build("crashes.c", "-rdynamic", "-fno-optimize-sibling-calls", *flags, compiler=compiler)


def all_places(report, source):
    return sorted(places(thread, source) for thread in report["processes"][0]["threads"])


@pytest.mark.parametrize("way", ["threads", "null_call", "aborts", "vdso", "in_handler"])
@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_a_kernel_core_reads_as_in_gdb(way, flags):
    core = kernel_core(crashes(flags), way, env={"PMI_RANK": 5})
    report = analyze(core)
    process, thread = crashed(report)
    assert (process["rank"], thread["end"]) == (5, "complete")
    assert all_places(report, "crashes.c") == sorted(gdb_stacks("crashes.c", crashes(flags), core))


@pytest.mark.parametrize("flags", ["-pie", "-static"])
def test_a_gcore_core_reads_as_in_gdb(flags):
    program = build("waiting.cc", "-std=c++20", flags, compiler="g++")
    with running(program, "sleep", "lock0", "lock1") as process:
        wait_until_asleep(process.pid)
        core = gcore(process.pid)
    report = analyze(core)
    ours = [[line for _, line in stack] for stack in all_places(report, "waiting.cc")]
    gdbs = [[line for _, line in stack] for stack in gdb_stacks("waiting.cc", program, core)]
    assert sorted(ours) == sorted(gdbs)
    assert report["processes"][0]["signal"] is None
    assert "deadlock" in report["suspects"][0]["why"]


def test_the_agent_does_not_show_in_a_core():
    core = kernel_core("env", *(f"{k}={v}" for k, v in with_agent().items()), crashes(), "threads")
    process, _ = crashed(analyze(core))
    assert sum("idle" in functions(thread) for thread in process["threads"]) == 3
    assert not any("agent" in frame["module"] for t in process["threads"] for frame in t["frames"])


def test_an_aarch64_core():
    need("qemu-aarch64")
    root = "/usr/aarch64-linux-gnu"
    program = crashes("-mbranch-protection=standard", compiler="aarch64-linux-gnu-gcc")
    # The hard limit is for QEMU's dump of the guest, and keeps its own small.
    script = 'ulimit -c 200000; echo 0 >/proc/self/coredump_filter; exec qemu-aarch64 -cpu max "$@"'
    call("sh", "-c", script, "sh", "-L", root, program, "aborts", status=-signal.SIGABRT)
    (core,) = Path().glob("qemu_*.core")
    process, thread = crashed(analyze(core, "--sysroot", root, "--exe_file", program))
    assert (process["signal"], thread["end"]) == (signal.SIGABRT, "complete")
    assert [name for name, _ in places(thread, "crashes.c")] == ["aborts", "main"]


def test_a_rebuilt_program_is_not_used():
    shutil.copy(crashes(), "job")
    core = kernel_core("./job", "segv")
    shutil.copy(crashes("-O1"), "job")
    report = analyze(core)
    assert functions(crashed(report)[1])[0] is None
    assert any("build-id" in warning for warning in report["warnings"])
    assert functions(crashed(analyze(core, "--exe_file", crashes()))[1])[0] == "store"
    copy = Path("root" + os.getcwd())
    copy.mkdir(parents=True)
    shutil.copy(crashes(), copy / "job")
    assert functions(crashed(analyze(core, "--sysroot", "root"))[1])[0] == "store"


def test_a_cut_core_goes_as_far_as_it_does():
    core = kernel_core(crashes(), "segv")
    os.truncate(core, 20000)
    report = analyze(core)
    thread = crashed(report)[1]
    assert (functions(thread)[0], thread["end"]) == ("store", "unreadable-stack")
    assert any("cut off at 20000" in warning for warning in report["warnings"])
    os.truncate(core, 300)
    assert str(core) in sonde("analyze", core, status=1).stderr


def test_a_huge_core_is_not_read_whole():
    private_unreserved = 0x4002
    script = f"m = mmap.mmap(-1, 8 << 30, {private_unreserved}); m[0] = 1; os.abort()"
    core = kernel_core("/usr/bin/python3", "-c", "import mmap, os; " + script)
    assert core.stat().st_size > 8 << 30
    assert "<module>" in functions(crashed(analyze(core))[1])
    core.unlink()


def convert(core, *flags):
    options = f"--exe_file={crashes()}", f"--core_file={core}", "--output=out"
    folder = sonde("analyze", "-r=coredump", *options, *flags).stdout.strip()
    (file,) = Path(folder).iterdir()
    assert re.fullmatch(r"stackcore_crashes_\d+_\d{13}\.txt", file.name)
    return file


@pytest.mark.parametrize("flags", ["--symbol=0", "--symbol=1", "--reg=1", "--reg=2"])
def test_the_vendors_stackcore_reads_as_the_core(flags):
    core = kernel_core(crashes(), "threads")
    file = convert(core, flags)
    assert file.read_text().startswith("[process]\ncrash reason: SIGSEGV\ncrash pid: ")
    assert all_places(analyze(file), "crashes.c") == all_places(analyze(core), "crashes.c")


def test_the_vendors_registers_equal_gdbs():
    if os.uname().machine != "x86_64":
        pytest.skip("the names are those of x86-64")
    core = kernel_core(crashes(), "segv")
    ours = re.findall(
        r"rbp = (\w+)    rsp = (\w+)\n    rip = (\w+)", convert(core, "--reg=2").read_text()
    )
    show = "frame function main", r'printf "%#lx %#lx %#lx\n", $rbp, $rsp, $rip'
    text = call("gdb", "-batch", "-ex", show[0], "-ex", show[1], crashes(), core).stdout
    assert [int(word, 0) for word in text.split()[-3:]] in [
        [int(w, 0) for w in row] for row in ours
    ]
