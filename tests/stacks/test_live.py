"""Snapshots of live processes, by ptrace and by the agent."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support import (
    SONDE,
    analyze,
    build,
    call,
    functions,
    gdb_stacks,
    need,
    need_namespaces,
    no_ptrace,
    places,
    running,
    sonde,
    stacks,
    thread_states,
    wait_until,
    wait_until_asleep,
    with_agent,
)

both_routes = pytest.mark.parametrize("route", ["ptrace", "agent"])


def waiting(*flags):
    return build("waiting.cc", "-std=c++20", *flags, compiler="g++")


def snapshot(route, *arguments):
    report = stacks(*arguments, before=no_ptrace() if route == "agent" else ())
    assert {process["route"] for process in report["processes"]} == {route}
    return report


def threads_of(report):
    (process,) = report["processes"]
    return process["threads"]


@both_routes
@pytest.mark.parametrize("flags", ["-O2", "-O0"])
def test_frames_equal_gdbs(route, flags):
    with running(waiting(flags), "sleep", "lock0", "lock1", "write", env=with_agent()) as process:
        wait_until_asleep(process.pid)
        threads = threads_of(snapshot(route, process.pid))
        again = threads_of(snapshot(route, process.pid))
        # GDB cuts the write short, so it comes last.
        expected = gdb_stacks("waiting.cc", "-p", process.pid)
    lines = [[line for _, line in places(thread, "waiting.cc")] for thread in threads]
    assert lines == [[line for _, line in stack] for stack in reversed(expected)]
    assert len(lines[1]) > 9
    assert [functions(thread) for thread in again] == [functions(thread) for thread in threads]
    assert {thread["end"] for thread in threads} == {"complete"}


def test_a_static_program():
    with running(waiting("-static"), "sleep") as process:
        assert "descend<8>()" in " ".join(functions(threads_of(stacks(process.pid))[1]))


CALLS = [
    "nanosleep",
    "absolute",
    "poll",
    "ppoll",
    "select",
    "epoll",
    "semaphore",
    "socket",
    "sigwait",
    "write",
]


@both_routes
def test_no_call_is_cut_short(route):
    with running(build("sleepers.c"), *CALLS, env=with_agent()) as process:
        wait_until_asleep(process.pid)
        snapshot(route, "-n20", "--interval=0.001", process.pid)
        assert sorted(process.stdout) == sorted(f"{call} whole\n" for call in CALLS)


@pytest.mark.parametrize("call", CALLS[:-2])
def test_a_stray_request_signal_cuts_no_call_short(call):
    if os.uname().machine != "x86_64":
        pytest.skip("without the sender's hint, only x86-64 can repeat every call")
    with running(build("sleepers.c"), call, env=with_agent()) as process:
        wait_until_asleep(process.pid)
        process.send_signal(signal.SIGURG)
        assert process.stdout.read() == f"{call} whole\n"


def test_the_programs_own_signal_still_ends_a_resumed_sleep():
    script = "trap 'exit 7' USR1; echo ready; read -t 600"
    with running("bash", "-c", script, env=with_agent()) as process:
        wait_until_asleep(process.pid)
        snapshot("agent", process.pid)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(30) == 7
    with running(
        "perl", "-e", '$|=1; $SIG{USR1}=sub{}; print "\n"; sleep 600; exit 8', env=with_agent()
    ) as process:
        wait_until_asleep(process.pid)
        snapshot("agent", "-n3", process.pid)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(30) == 8


@both_routes
def test_stuck_spinning_and_progressing(route):
    with running(waiting(), "sleep", "spin", "work", env=with_agent()) as process:
        threads = threads_of(snapshot(route, "-n20", "--interval=0.03", process.pid))
    assert [thread["activity"] for thread in threads] == [
        "stuck",
        "stuck",
        "spinning",
        "progressing",
    ]


@both_routes
def test_a_deadlock_is_named(route):
    with running(waiting(), "lock0", "sleep", "lock1", env=with_agent()) as process:
        wait_until_asleep(process.pid)
        report = snapshot(route, process.pid)
    (suspect,) = report["suspects"]
    tids = [thread["tid"] for thread in threads_of(report)]
    assert "deadlock" in suspect["why"]
    assert [f"which thread {tid} holds" in suspect["why"] for tid in tids] == [0, 1, 0, 1]


@both_routes
def test_uninterruptible_sleep_is_evidence(route):
    with running(waiting(), "kernel", env=with_agent()) as process:
        wait_until_asleep(process.pid, but="D")
        report = snapshot(route, "-n2", process.pid)
    assert threads_of(report)[1]["state"] == "D"
    assert "uninterruptible sleep" in report["suspects"][0]["why"]


@pytest.mark.parametrize("denied", [False, True])
def test_a_stopped_process_stays_stopped(denied):
    with running(waiting(), "sleep", env=with_agent()) as process:
        process.send_signal(signal.SIGSTOP)
        wait_until_asleep(process.pid, but="TT")
        report = stacks(process.pid, before=no_ptrace() if denied else (), status=int(denied))
        wait_until(lambda: thread_states(process.pid) == "TT")
    assert "is stopped" in report["suspects"][0]["why"]


def test_a_zombie_is_evidence():
    with running("sh", "-c", "echo ready") as process:
        wait_until_asleep(process.pid, but="Z")
        assert "is dead" in stacks(process.pid, status=1)["suspects"][0]["why"]


def test_without_ptrace_or_agent_no_signal_is_sent():
    script = '$|=1; $SIG{URG}=sub{exit 1}; print "\n"; <STDIN>'
    with running("perl", "-e", script) as process:
        wait_until_asleep(process.pid)
        result = call(*no_ptrace(), SONDE, "stacks", process.pid, status=1)
        process.communicate("\n")
    assert process.returncode == 0
    assert "(sleeping" in result.stdout
    assert "start the job with 'sonde run'" in result.stderr


@both_routes
def test_a_replaced_library(route):
    library = Path("libwaiting.so").resolve()
    shutil.copy(build("waiting_library.c", "-shared", "-fPIC"), library)
    with running(waiting("-DLIBRARY"), library, env=with_agent()) as process:
        wait_until_asleep(process.pid)
        library.unlink()
        shutil.copy(build("library.c", "-shared", "-fPIC"), library)
        live = snapshot(route, process.pid)
        sonde("stacks", "-o", "saved", process.pid)
    for report in live, analyze("saved"):
        assert "wait_in_library" in functions(threads_of(report)[1])
        assert threads_of(report)[1]["end"] == "complete"


@both_routes
def test_another_mount_and_pid_namespace(route):
    need_namespaces()
    Path("inside").mkdir()
    script = (
        f"mount -t tmpfs none inside && cp {waiting()} inside/app && exec inside/app lock0 lock1"
    )
    with running(
        "unshare", "-Urpf", "--mount-proc", "sh", "-c", script, env=with_agent()
    ) as process:
        report = snapshot(route, "--children", process.pid)
    assert not Path("inside/app").exists()
    assert places(threads_of(report)[1], "waiting.cc")[0][0] == "lock_both"
    assert "deadlock" in report["suspects"][0]["why"]


def test_processes_are_matched_by_name_and_merged():
    name = f"app{os.getpid()}"
    shutil.copy(waiting(), name)
    with running(f"./{name}", "sleep") as one, running(f"./{name}", "sleep") as other:
        report = stacks("--match", name)
        graph = sonde("stacks", "--dot", "--match", name).stdout
    assert sorted(process["pid"] for process in report["processes"]) == sorted([one.pid, other.pid])
    assert [group["count"] for group in report["groups"]] == [2]
    need("dot")
    assert "descend&lt;8&gt;" in call("dot", "-Tsvg", input=graph).stdout


def test_usage():
    sonde("stacks", status=2)
    sonde("stacks", "1", "x", status=2)
    assert "no such process" in sonde("stacks", 2**22 + 1, status=1).stderr
    assert "no process of yours" in sonde("stacks", "--match", "no such thing", status=1).stderr
