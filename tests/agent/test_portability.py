"""The agent on AArch64, and what it imports and exports."""

import os
import re
import signal

import pytest

from support import (
    AGENT,
    BUILD,
    ROOT,
    analyze,
    build,
    call,
    crashed,
    functions,
    marked_line,
    need,
    places,
)

ARM_ROOT = "/usr/aarch64-linux-gnu"


def arm_crash(number, way, *flags, source="crashes.c", compiler="aarch64-linux-gnu-gcc"):
    need("qemu-aarch64")
    agent = BUILD / "aarch64/lib/libsonde_agent.so"
    if not agent.exists():
        pytest.skip("the AArch64 agent is not built; scripts/test does that")
    usual = "-rdynamic", "-fno-optimize-sibling-calls", "-mbranch-protection=standard"
    binary = build(source, *usual, *flags, compiler=compiler)
    variables = "-E", f"LD_PRELOAD={agent}", "-E", f"SONDE_DIR={os.getcwd()}"
    call(
        "qemu-aarch64",
        "-cpu",
        "max",
        "-L",
        ARM_ROOT,
        *variables,
        binary,
        *way.split(),
        status=-number,
    )
    return crashed(analyze("."))


@pytest.mark.parametrize(
    ("way", "number", "expected"),
    [
        ("segv", signal.SIGSEGV, "store segv main"),
        ("aborts", signal.SIGABRT, "aborts main"),
        ("ill", signal.SIGILL, "ill main"),
        ("null_call", signal.SIGSEGV, "null_call main"),
        ("aligned", signal.SIGSEGV, "store segv aligned main"),
        ("in_handler", signal.SIGSEGV, "store segv on_alarm in_handler main"),
        ("handled raise-now", signal.SIGSEGV, "store segv handled main"),
        ("handled abort", signal.SIGABRT, "store segv handled main"),
    ],
)
def test_aarch64_with_signed_return_addresses(way, number, expected):
    _, thread = arm_crash(number, way)
    assert [name for name, _ in places(thread, "crashes.c")] == expected.split()
    assert places(thread, "crashes.c")[-1] == ("main", marked_line("crashes.c", "main"))
    assert thread["end"] == "complete"


def test_aarch64_threads():
    process, _ = arm_crash(signal.SIGSEGV, "threads")
    assert sum("idle" in functions(thread) for thread in process["threads"]) == 3


def test_aarch64_stack_overflow():
    _, thread = arm_crash(signal.SIGSEGV, "thread_overflow")
    assert "in_thread" in functions(thread)


def test_aarch64_frame_pointers():
    flags = "-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
    _, thread = arm_crash(signal.SIGABRT, "aborts", *flags)
    assert [name for name, _ in places(thread, "crashes.c")] == ["aborts", "main"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_aarch64_values(level):
    program = {"source": "values.cc", "compiler": "aarch64-linux-gnu-g++"}
    _, thread = arm_crash(signal.SIGSEGV, "", level, "-std=c++20", **program)
    found = {own["name"]: own["value"] for frame in thread["frames"] for own in frame["variables"]}
    assert (found["scale"], found["wide"], found["counts"]) == ("5.125", "1.5", "size 3 [1, 2, 3]")


def test_aarch64_exception():
    program = {"source": "ends.cc", "compiler": "aarch64-linux-gnu-g++"}
    process, _ = arm_crash(signal.SIGABRT, "custom", **program)
    assert "MeshError: the mesh is tangled" in process["explanation"]


def test_only_the_listed_wrappers_are_exported():
    listed = re.findall(r"^    (\w+);", (ROOT / "src/agent/exports.map").read_text(), re.M)
    exported = call("nm", "-D", "--defined-only", "-j", AGENT).stdout.split()
    assert sorted(exported) == sorted(listed)


def test_no_constructor_can_undo_the_agents_start():
    assert "_GLOBAL__sub_I" not in call("nm", AGENT).stdout
