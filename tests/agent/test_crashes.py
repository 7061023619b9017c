"""Real processes crash under `sonde run`."""

import platform
import resource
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
    gdb_stacks,
    marked_line,
    places,
    sonde,
)

ON_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 faults on this")


def program(*flags, **options):
    return build("crashes.c", "-rdynamic", "-fno-optimize-sibling-calls", *flags, **options)


def library(*flags):
    return build("library.c", "-shared", "-fPIC", *flags)


def crash(number, *arguments, binary=None):
    sonde("run", "--", binary or program(), *arguments, status=128 + number)
    return crashed(analyze("sonde.data"))


@pytest.mark.parametrize(
    ("way", "number"),
    [
        ("segv", signal.SIGSEGV),
        ("bus", signal.SIGBUS),
        pytest.param("fpe", signal.SIGFPE, marks=ON_X86),
        ("ill", signal.SIGILL),
        ("trap", signal.SIGTRAP),
        ("aborts", signal.SIGABRT),
        ("null_call", signal.SIGSEGV),
        ("vdso", signal.SIGSEGV),
        ("aligned", signal.SIGSEGV),
        ("blocked", signal.SIGSEGV),
        ("corrupt_heap", signal.SIGABRT),
        ("loader_lock", signal.SIGSEGV),
        ("no_descriptors", signal.SIGSEGV),
        ("in_handler", signal.SIGSEGV),
    ],
)
def test_frames_equal_gdbs(way, number):
    process, thread = crash(number, way)
    assert process["signal"] == number
    assert thread["end"] == "complete"
    assert places(thread, "crashes.c")[-1] == ("main", marked_line("crashes.c", "main"))
    assert places(thread, "crashes.c") in gdb_stacks(
        "crashes.c", "-ex", "run", "--args", program(), way
    )


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ["-no-pie"]),
        ("gcc", ["-Wl,--build-id=none"]),
        ("gcc", ["-Wl,--no-eh-frame-hdr"]),
        ("gcc", ["-Wl,-z,noseparate-code"]),
        ("clang-19", ["-fuse-ld=lld"]),
        ("clang-19", ["-fuse-ld=lld", "-Wl,-z,max-page-size=65536"]),
    ],
)
def test_any_layout(compiler, flags):
    _, thread = crash(signal.SIGSEGV, "segv", binary=program(*flags, compiler=compiler))
    expected = [(name, marked_line("crashes.c", name)) for name in ("store", "segv", "main")]
    assert places(thread, "crashes.c") == expected
    assert [frame["inlined"] for frame in thread["frames"][:3]] == [True, False, False]


def test_report_says_where_and_why():
    assert "crashed with SIGSEGV in store" in sonde("run", program(), "segv", status=139).stderr
    text = sonde("analyze", "sonde.data").stdout
    assert "SIGSEGV (segmentation fault) in crashes" in text
    assert "A write to address 0x8: a null pointer plus 8." in text
    assert f">{marked_line('crashes.c', 'store'):6} |   *(volatile int*)place = 1;" in text
    process, thread = crashed(analyze("sonde.data"))
    assert process["fault_address"] == "0x8"
    assert thread["frames"][0]["pc"] in thread["registers"].values()
    (module,) = [m for m in process["modules"] if m["path"] == str(program())]
    assert module["build_id"] in call("readelf", "-n", program()).stdout


def test_frame_pointers_stand_in_for_missing_tables():
    flags = "-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
    _, thread = crash(signal.SIGSEGV, "aligned", binary=program(*flags))
    assert functions(thread)[:4] == ["store", "segv", "aligned", "main"]
    assert thread["frames"][2]["guessed"]


def test_overwritten_stack_is_said_to_be_cut_off():
    _, thread = crash(signal.SIGSEGV, "smashed")
    assert functions(thread) == ["store", "segv", "smashed", None]
    assert thread["end"] == "bad-return-address"


def test_vdso_is_a_module():
    _, thread = crash(signal.SIGSEGV, "vdso")
    assert thread["frames"][0]["module"] == "[vdso]"
    assert "clock_getres" in thread["frames"][0]["function"]


@pytest.mark.parametrize(("way", "outer"), [("recurse", "main"), ("thread_overflow", "in_thread")])
def test_stack_overflow(way, outer):
    process, thread = crash(signal.SIGSEGV, way)
    assert process["explanation"].startswith("Stack overflow")
    assert outer in functions(thread)
    assert any(frame.get("omitted_before", 0) > 10000 for frame in thread["frames"])
    text = sonde("analyze", "sonde.data").stdout
    assert "recursion" in text
    assert len(text.splitlines()) < 60


def test_all_threads_are_recorded_and_folded():
    process, _ = crash(signal.SIGSEGV, "threads")
    ours = sorted(places(thread, "crashes.c")[0][0] for thread in process["threads"])
    assert ours == ["await_signal", "idle", "idle", "idle", "spin_blocked", "store"]
    assert "3 threads: " in sonde("analyze", "sonde.data").stdout


def test_two_threads_at_once():
    for _ in range(10):
        process, thread = crash(signal.SIGSEGV, "two_at_once")
        assert functions(thread)[:3] == ["store", "segv", "together"]
        assert len(process["threads"]) == 2
        assert process["threads"][1]["end"] == "complete"


def test_after_the_main_thread_has_exited():
    assert functions(crash(signal.SIGSEGV, "main_exited")[1])[:3] == ["store", "segv", "later"]


def test_in_a_constructor_under_the_loaders_lock():
    _, thread = crash(signal.SIGSEGV, "in_constructor", library("-DCRASH_ON_LOAD"))
    assert functions(thread)[0] == "on_load"
    assert "in_constructor" in functions(thread)


def test_in_a_constructor_before_main():
    binary = program("-Wl,--no-as-needed", library("-DCRASH_ON_LOAD"))
    assert functions(crash(signal.SIGSEGV, "segv", binary=binary)[1])[0] == "on_load"


@pytest.mark.parametrize("flags", [[], ["-Wl,-Ttext-segment=0x7000000"]])
def test_library_loaded_later(flags):
    _, thread = crash(signal.SIGSEGV, "reloaded", library(*flags))
    lines = [marked_line("library.c", mark) for mark in ("call", "hidden", "call_back")]
    assert [line for _, line in places(thread, "library.c")] == lines


def test_library_truncated_while_loaded():
    process, thread = crash(signal.SIGBUS, "truncated", Path(shutil.copy(library(), ".")).resolve())
    assert "truncated or overwritten" in process["explanation"]
    assert thread["frames"][0]["module"].endswith("/library")


def test_child_of_a_job_that_goes_on():
    assert "SIGSEGV" in sonde("run", "--", "sh", "-c", f'"{program()}" forked').stderr
    assert functions(crashed(analyze("sonde.data"))[1])[:3] == ["store", "segv", "forked"]


@pytest.mark.parametrize(("way", "number"), [("segv", signal.SIGSEGV), ("aborts", signal.SIGABRT)])
def test_core_dump_is_the_same(way, number):
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("this machine does not write core dumps to the working folder")
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    seen = []
    for prefix, status in ([], -number), (["run", "--"], 128 + number):
        (sonde if prefix else call)(
            *prefix,
            program(),
            way,
            status=status,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (limit, limit)),
        )
        (core,) = Path().glob("core*")
        asked = (
            "-ex",
            "p $_siginfo.si_signo",
            "-ex",
            "p $_siginfo.si_code",
            "-ex",
            "info symbol $pc",
        )
        seen.append(call("gdb", "-nx", "-batch", *asked, program(), core).stdout.splitlines()[-3:])
        core.unlink()
    assert seen[0] == seen[1]
    assert seen[0][0] == f"$1 = {int(number)}"
