"""Tracing Ascend through MSPTI, and Stream Computing's runtime, on stand-ins."""

import os
from pathlib import Path

import pytest

from support import BUILD, ROOT, build, call, sonde
from timeline.traces import rows, summary, table

ASCEND = BUILD / "tests/ascend"


def record(*arguments, **variables):
    job = build("ascend_job.c", f"-L{ASCEND}", "-lmspti")
    variables["LD_LIBRARY_PATH"] = ASCEND
    result = sonde("trace", "record", "--ascend", job, *arguments, env=variables)
    assert result.stdout == "0\n"


@pytest.mark.parametrize("arguments", [(), ("finalize",)])
def test_ascends_kernels_are_joined_to_their_launches(arguments):
    record(*arguments)
    sql = "select name, duration_ns, launched_by >= 0 from kernels order by start_ns"
    kernel, collective = rows(sql)
    assert (kernel, collective[:2]) == (("MatMulV2", 500, 1), ("hcom_allReduce__503_0_1", 2000))
    assert set(table(summary(), "apis")) == {"aclnnMatmul", "aclrtSynchronizeStream"}
    assert table(summary(), "copies", "bytes") == {"Memcpy HtoD": (4096,)}


@pytest.mark.parametrize(
    "trouble, words",
    [
        ("subscribe", "another profiler is using MSPTI"),
        ("enable", "MSPTI refused"),
        ("hang:subscribe", "Ascend is not traced: MSPTI did not answer"),
        ("hang:disable", "last kernels may be missing"),
    ],
)
def test_a_failing_or_hanging_mspti_leaves_the_job_alone(trouble, words):
    record(FAKE_MSPTI=trouble)
    assert words in sonde("trace", "summary", status=None).stderr


def test_mspti_is_loaded_only_when_it_is_asked_for():
    job = build("ascend_job.c", f"-L{ASCEND}", "-lmspti")
    assert (
        "Ascend --ascend" in sonde("trace", "record", job, env={"LD_LIBRARY_PATH": ASCEND}).stderr
    )
    variables = {"ASCEND_HOME_PATH": os.getcwd()}
    refusal = sonde("trace", "record", "--ascend", "true", env=variables, status=None)
    assert refusal.returncode != 0 and "--ascend needs libmspti.so" in refusal.stderr


def test_the_declarations_agree_with_msptis_headers():
    cann = Path(os.environ.get("ASCEND_HOME_PATH", "/usr/local/Ascend/ascend-toolkit/latest"))
    header = next(cann.glob("**/mspti.h"), None)
    if header is None:
        pytest.skip("MSPTI's headers are not installed")
    flags = "-std=c++20", "-fsyntax-only", "-w", "-I", header.parent, "-I", ROOT / "src"
    call("g++", *flags, ROOT / "tests/timeline/mspti_check.cc")


def test_stream_computings_calls_keep_their_results_and_nest():
    job = build("stc_job.c", f"-L{BUILD}/tests", "-lhpert", f"-Wl,-rpath={BUILD}/tests")
    sonde("trace", "record", job)
    calls = dict(rows("select name, count(*) from events group by name"))
    assert calls == {
        "stcRegisterFatBinary": 1,
        "stcMalloc": 2,
        "stcLaunchKernel": 1,
        "stcModuleLoadData": 1,
        "stcFree": 1,
    }
    assert table(summary(), "apis", "total_ns")["stcLaunchKernel"][0] >= 2_000_000
