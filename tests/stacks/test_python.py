"""Python frames in crashes, live snapshots and cores, checked against py-spy."""

import json
import signal
from pathlib import Path

import pytest

from support import (
    PROGRAMS,
    analyze,
    build,
    call,
    crashed,
    extra,
    functions,
    gcore,
    marked_line,
    no_ptrace,
    places,
    running,
    sonde,
    stacks,
    wait_until_asleep,
    with_agent,
)

SCRIPT = PROGRAMS / "mixed.py"


@pytest.fixture(params=["debian", "3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def python(request):
    """Debian's is stripped."""
    if request.param == "debian":
        return Path("/usr/bin/python3")
    return extra(f"python{request.param}") / "bin/python"


def expected(*frames):
    return [(name, marked_line("mixed.py", mark)) for name, mark in frames]


def check_sorter(thread):
    assert places(thread, "mixed.py") == expected(("比较", "compare"), ("sort", "sort"))
    names = [name or "" for name in functions(thread)]
    between = names[names.index("比较") : names.index("sort")]
    assert any("qsort" in name for name in between)
    assert not any(name.startswith("_PyEval") for name in names)
    assert thread["holds_gil"] is False


def test_live_snapshots_and_cores(python):
    with running(python, SCRIPT, env=with_agent()) as process:
        wait_until_asleep(process.pid)
        reports = [stacks(process.pid), stacks(process.pid, before=no_ptrace())]
        whole = stacks(process.pid, "--interpreter")
        reports.append(analyze(gcore(process.pid)))
    for report in reports:
        main, sorter = report["processes"][0]["threads"]
        assert places(main, "mixed.py") == expected(
            ("steps", "hold"), ("main", "loop"), ("<module>", "module")
        )
        assert main["holds_gil"]
        check_sorter(sorter)
    assert "_PyEval_EvalFrameDefault" in functions(whole["processes"][0]["threads"][0])


def test_frames_equal_py_spys(python):
    spy = extra("py-spy") / "bin/py-spy"
    with running(python, SCRIPT) as process:
        wait_until_asleep(process.pid)
        threads = stacks(process.pid)["processes"][0]["threads"]
        theirs = json.loads(
            call(spy, "dump", "--json", "--full-filenames", "-p", process.pid).stdout
        )
    ours = [
        (
            t["holds_gil"],
            [
                (f["function"], f["file"], f["line"])
                for f in t["frames"]
                if f["language"] == "python"
            ],
        )
        for t in threads
    ]
    assert sorted(ours) == sorted(
        (t["owns_gil"], [(f["name"], f["filename"], f["line"]) for f in t["frames"]])
        for t in theirs
    )


def test_a_crash(python):
    sonde("run", python, "-X", "faulthandler", SCRIPT, "crash", status=139)
    process, thread = crashed(analyze("sonde.data"))
    assert places(thread, "mixed.py")[0] == expected(("steps", "crash"))[0]
    check_sorter(process["threads"][1])
    assert "holds the GIL" in sonde("analyze", "sonde.data").stdout


def test_an_unknown_version_gives_native_frames_and_a_warning():
    sonde("run", build("future_python.c", "-rdynamic"), status=128 + signal.SIGABRT)
    report = analyze("sonde.data")
    assert "Py_Initialize" in functions(crashed(report)[1])
    assert any("Python 3.99 is not known" in warning for warning in report["warnings"])
