"""sonde trace record --hip, against a stand-in for rocprofiler-sdk."""

import json
import os
from pathlib import Path

import pytest

from support import BUILD, ROOT, call, sonde
from timeline.traces import rows, summary, table


def play(version=10000, ids=3, is_killed=False, **env):
    sdk = "ctypes.CDLL(os.environ['ROCPROFILER_REGISTER_LIBRARY'])"
    script = f"import ctypes, os; {sdk}.play({version}, {ids}, {is_killed})"
    command = "trace", "record", "--hip", "/usr/bin/python3", "-c", script
    sonde(*command, env={"ROCM_PATH": BUILD / "tests/rocm", **env}, status=137 * is_killed)


@pytest.mark.parametrize(("version", "ids"), [(500, 2), (10000, 3)])
def test_calls_kernels_and_copies(version, ids):
    play(version, ids)
    sql = "select name, duration_ns, tid, args->>'$.grid[0]', launched_by >= 0 from kernels"
    assert rows(sql) == [("scale(float*)", 5000, 3, 12, 1)]
    report = summary()
    assert table(report, "copies", "bytes", "total_ns") == {"Memcpy DtoH": (4096, 2000)}
    assert sorted(table(report, "apis")) == ["hipLaunchKernel", "hipMemcpy"]
    assert report["launch_latency"]["max_ns"] < 10**10 and not report["warnings"]
    assert "device 1 Instinct B" in sonde("trace", "dump").stdout


def test_a_kernel_without_an_end_is_named():
    play(is_killed=True)
    evidence = " ".join(json.loads(sonde("report", "--json").stdout)["evidence"])
    assert "kernel stuck (device 1, stream 3), which never finished" in evidence


def test_the_users_own_tool_stays():
    Path("tool.c").write_text(
        '#include <stdio.h>\nvoid* rocprofiler_configure() { fopen("asked", "w"); return 0; }'
    )
    call("gcc", "-shared", "-fPIC", "tool.c", "-o", "tool.so")
    play(ROCP_TOOL_LIBRARIES=Path("tool.so").resolve())
    assert Path("asked").exists() and len(summary()["kernels"]) == 1


@pytest.mark.parametrize(
    ("version", "ids", "words"),
    [(20000, 3, "newer than"), (600, 3, "are not known"), (10000, 3, "refused")],
)
def test_an_sdk_that_does_not_fit_leaves_the_job_alone(version, ids, words):
    if words == "refused":
        Path("refuse").touch()
    play(version, ids)
    result = sonde("trace", "dump", status=None)
    assert words in result.stderr and "scale" not in result.stdout


def test_without_the_sdk_the_job_is_not_started():
    result = sonde("trace", "record", "--hip", "touch", "ran", env={"ROCM_PATH": "/none"}, status=1)
    assert "librocprofiler-sdk.so" in result.stderr and not Path("ran").exists()


def test_the_declarations_match_the_real_headers():
    include = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "include")
    if not (include / "rocprofiler-sdk").exists():
        pytest.skip("rocprofiler-sdk's headers are not installed")
    source = ROOT / "tests/timeline/rocprofiler_check.cc"
    flags = "-std=c++20", "-fsyntax-only", "-w", "-D__HIP_PLATFORM_AMD__"
    call("g++", *flags, "-I", include, "-I", ROOT / "src", source)
