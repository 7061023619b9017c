"""What the sampler measures, and that the job never notices it."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from pytest import approx

from profiler.profiles import load, record, seconds, share, split
from support import (
    BUILD,
    PROGRAMS,
    SONDE,
    build,
    call,
    extra,
    forget_names,
    need,
    no_ptrace,
    running,
    sonde,
    stacks,
    thread_states,
    wait_until,
    wait_until_asleep,
)

CLOCKS = ["task-clock", "monotonic", "cpu-timer"]
# An emulator makes each stack so dear that few are taken, and a job must run longer for as many.
STRETCH = int(os.environ.get("SONDE_STRETCH", 1))


def record_with(clock, *arguments):
    report = record(f"--clock={clock}", *arguments)
    if report["clock"] != clock:
        pytest.skip(f"the clock {clock} is not available here")
    return report


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_known_split(clock):
    is_slow = clock == "cpu-timer"
    length = (7 if is_slow else 2) * STRETCH
    report = record_with(clock, "--rate=4000", split(), "split", length)
    # Four standard deviations: an emulator takes 1,000 stacks, and hardware 8,000.
    slack = 8 if is_slow else 2 if STRETCH == 1 else 6
    assert share(report, "seventy") == approx(70, abs=slack)
    assert share(report, "thirty") == approx(30, abs=slack)
    assert seconds(report, "main") == approx(length, rel=0.1)
    assert report["complete"] == report["samples"]


@pytest.mark.parametrize("way", ["thread", "fork"])
def test_threads_and_children(way):
    report = record("sh", "-c", f"{split()} {way} {STRETCH}; true")
    found = [seconds(report, name) / STRETCH for name in ("seventy", "thirty")]
    assert found == approx([0.7, 0.3], abs=0.06)


def test_time_in_the_kernel_is_at_its_call():
    report = record(split(), "kernel", 2)
    assert seconds(report, "seventy") == approx(1.4, abs=0.15)
    assert seconds(report, "in_kernel") > 0.45


def test_kernel_time_that_no_tick_sees_stays_in_its_phase():
    assert seconds(record(split(), "unseen"), "between_ticks") == approx(1, abs=0.05)


def test_without_perf_events_another_clock_is_used():
    call(*no_ptrace(), SONDE, "run", "--profile", split(), "sleep")
    report = load()
    assert report["clock"] != "task-clock"
    assert share(report, "doze") < 3


@pytest.mark.parametrize("clock", CLOCKS[:2])
def test_wall_mode_sees_waiting(clock):
    report = record_with(clock, "--wall", split(), "sleep")
    assert report["mode"] == "wall"
    assert 0.25 < seconds(report, "doze") < seconds(report, "main") - 0.6


def test_a_killed_job_keeps_its_profile():
    assert seconds(record(split(), "killed", 3, status=137), "main") > 1.9


def test_a_killed_sleeper_keeps_its_wall_profile():
    report = record("--wall", "timeout", "--foreground", "-sKILL", 3, "sleep", 600, status=137)
    assert report["samples"] > 3000 + 1500


def test_delay_and_duration():
    flags = f"--duration={0.9 * STRETCH}", f"--delay={2.5 * STRETCH}"
    early, late = (record(flag, split(), "phases", STRETCH) for flag in flags)
    assert share(early, "seventy") > 50 and share(early, "thirty") == 0
    assert share(late, "thirty") > 50 and share(late, "seventy") == 0


def test_the_file_does_not_grow_with_time():
    record("--rate=10000", split(), "split", 3)
    (file,) = Path("sonde.data").glob("*.profile")
    assert file.stat().st_size < 64 << 10


def test_a_file_size_limit_does_no_harm():
    sonde("run", "--profile", "sh", "-c", f"ulimit -f 1; exec {split()} split 0.3")


def plugins():
    flags = "-shared", "-fPIC"
    return [
        build("plugin.c", *flags, f"-DNAME={n}", f"-DFRAME={f}")
        for n, f in (("one", 200), ("two", 600))
    ]


@pytest.mark.parametrize(
    "flags", ["--clock=task-clock", "--clock=monotonic", "--wall", "--wall --clock=cpu-timer"]
)
def test_soak(flags):
    """SONDE_SOAK gives other seconds."""
    duration = int(os.environ.get("SONDE_SOAK", 3))
    soak = build("soak.cc", "-fopenmp", compiler="g++")
    command = "run", "--profile", "--rate=10000", *flags.split(), soak, duration, *plugins()
    assert sonde(*command, timeout=duration + 100).stdout == "unharmed\n"
    assert share(load(), "(anonymous namespace)::allocate()") > 0


def test_libraries_that_take_each_others_place():
    script = f"""import ctypes, _ctypes, sys
for _ in range(10):
    for path, time in zip(sys.argv[1:], (0.07, 0.03)):
        library = ctypes.CDLL(path)
        library.enter(ctypes.c_double(time * {STRETCH}))
        _ctypes.dlclose(library._handle)"""
    report = record("/usr/bin/python3", "-c", script, *plugins())
    times = [seconds(report, name) / STRETCH for name in ("one", "two")]
    assert times == approx([0.7, 0.3], abs=0.1)
    assert report["complete"] > 0.95 * report["samples"]


@pytest.mark.parametrize("flags", ["--wall", "--clock=monotonic", "--wall --clock=task-clock"])
def test_no_call_is_cut_short(flags):
    calls = "nanosleep absolute poll ppoll select epoll semaphore socket sigwait write"
    command = (
        "run",
        "--profile",
        "--rate=10000",
        *flags.split(),
        build("sleepers.c"),
        *calls.split(),
    )
    assert sonde(*command).stdout.count(" whole\n") == 10


def test_the_programs_own_signal_ends_a_wait():
    script = "$SIG{ALRM} = sub {}; alarm 1; sleep 600; alarm 1; select undef, undef, undef, 600"
    sonde("run", "--profile", "--wall", "--rate=10000", "perl", "-e", script)


@contextlib.contextmanager
def signalled_with_a_sample(preparation, wait):
    script = f'{preparation}; $| = 1; print "$$\\n"; {wait}'
    with running(SONDE, "run", "--profile", "--wall", "perl", "-e", script, lines=0) as process:
        pid = int(process.stdout.readline())
        wait_until_asleep(pid)
        time.sleep(0.1)
        # While it is stopped, both signals become due.
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: set(thread_states(pid)) == {"T"})
        os.kill(pid, signal.SIGUSR1)
        time.sleep(0.5)
        os.kill(pid, signal.SIGCONT)
        yield process


@pytest.mark.parametrize("wait", ["sleep 600", "select $a, $a, $a, 600", "sysread STDIN, $_, 1"])
def test_a_signal_that_comes_with_a_sample_ends_the_wait(wait):
    with signalled_with_a_sample("$SIG{USR1} = sub {}", f"{wait}; exit 8") as process:
        assert process.wait(20) == 8


def test_a_signal_that_asks_for_a_restart_gets_it():
    action = "sigaction SIGUSR1, POSIX::SigAction->new(sub {}, undef, SA_RESTART)"
    with signalled_with_a_sample(f"use POSIX; {action}", "exit sysread STDIN, $_, 3") as process:
        time.sleep(0.3)
        process.communicate("abc", timeout=20)
        assert process.returncode == 3


def test_code_may_vanish_while_a_blocked_thread_is_sampled():
    assert seconds(record("--wall", "--clock=cpu-timer", build("vanishing.c")), "usleep") > 0


def test_a_profiled_job_answers_for_its_stacks():
    program = build("waiting.cc", "-std=c++20", compiler="g++")
    with running(
        *no_ptrace(), SONDE, "run", "--profile", "--wall", program, "lock0", "lock1", "spin"
    ):
        assert "deadlock" in stacks("sonde.data")["suspects"][0]["why"]


@pytest.mark.parametrize("version", ["debian", "3.8", "3.10", "3.12", "3.13"])
def test_python_frames(version):
    python = "/usr/bin/python3" if version == "debian" else extra(f"python{version}") / "bin/python"
    report = record(python, PROGRAMS / "busy.py")
    assert seconds(report, "seventy (busy.py)") == approx(0.7, abs=0.08)
    assert seconds(report, "thirty (busy.py)") == approx(0.3, abs=0.08)
    # A stack stays native while it has no Python frame, as when the interpreter starts.
    woven = [line for line in sonde("profile", "--folded=-").stdout.splitlines() if ".py)" in line]
    assert woven and not any("_PyEval_EvalFrameDefault" in line for line in woven)


def test_aarch64():
    need("qemu-aarch64")
    program = build("split.c", "-mbranch-protection=standard", compiler="aarch64-linux-gnu-gcc")
    settings = f"SONDE_PROFILE=4000000 3 0 0 {1 << 62}"
    variables = (
        f"LD_PRELOAD={BUILD}/aarch64/lib/libsonde_agent.so",
        f"SONDE_DIR={os.getcwd()}",
        settings,
    )
    options = [word for variable in variables for word in ("-E", variable)]
    call(
        "qemu-aarch64", "-cpu", "max", "-L", "/usr/aarch64-linux-gnu", *options, program, "split", 4
    )
    report = load(".")
    assert share(report, "seventy") == approx(70, abs=10)
    assert report["complete"] > 0.99 * report["samples"]


def test_a_rebuilt_program_is_not_used():
    shutil.copy(split(), "job")
    record("./job", "split", 0.3)
    shutil.copy(build("split.c", "-O1"), "job")
    assert "seventy" in load()["by_name"]
    forget_names()
    report = load()
    assert "seventy" not in report["by_name"]
    assert any("another build" in warning for warning in report["warnings"])
