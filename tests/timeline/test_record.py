import json
import os
import shutil
from pathlib import Path

import pytest

from support import BUILD, SONDE, build, call, need, sonde
from timeline.test_import import check_round_trip
from timeline.traces import opencl_program, rows, summary, table


def record(*arguments, flags=(), **options):
    return sonde("trace", "record", *flags, "--", opencl_program(), *arguments, **options)


def evidence():
    return "\n".join(json.loads(sonde("report", "--json").stdout)["evidence"])


@pytest.mark.parametrize(
    "command, launches",
    [
        ("clpeak --kernel-latency", 20002),
        ("clblast_test_xaxpy", 144),
        ("clFFT-client -x 1024 -p 10", 11),
    ],
)
def test_debians_programs(command, launches):
    need(command.split()[0])
    opencl_program()
    sonde("trace", "record", *command.split())
    report = summary()
    assert sum(row["calls"] for row in report["kernels"]) == launches
    latency = report["launch_latency"]
    assert (latency["launches"], latency["early"], report["warnings"]) == (launches, 0, [])


def test_threads_children_copies_and_ranges():
    assert record("family", 5, flags=["--output-dir=out", "--multi-thread"]).stdout == "5\n" * 4
    report = summary("--input-dir=out")
    assert table(report, "kernels", "calls", "untimed") == {"bump": (20, 0)}
    assert table(report, "copies", "bytes") == {"Memcpy HtoD": (4096,), "Memcpy DtoH": (64,)}
    assert table(report, "ranges", "calls") == {"main": (1,), "step": (4,)}
    assert all(0 <= row["cpu_ns"] <= row["total_ns"] * 1.1 for row in report["apis"])
    assert rows("select count(*) from kernels group by pid, tid", "out") == [(5,)] * 4
    # On one clock, each kernel lies within the range that launched it and waited for it.
    inside = """select count(*) from kernels k join apis a on a.id = k.launched_by join ranges r
        on r.name = 'step' and r.tid = a.tid and k.start_ns >= a.start_ns
        and k.start_ns + k.duration_ns <= r.start_ns + r.duration_ns"""
    assert rows(inside, "out") == [(20,)]
    check_round_trip("out")


def test_untraced_the_api_does_nothing():
    assert call(opencl_program(), "whole", 3).stdout == "3\n"


@pytest.mark.parametrize("way, status", [("hang", 124), ("kill", 137), ("crash", 139)])
def test_unfinished_kernels_are_named_though_the_ring_has_wrapped(way, status):
    record("whole", 1)
    stall = ["--stall=4", "--kill"] if way == "hang" else []
    record(way, 4, flags=["--max-size=1", "--no-cpu-time", *stall], status=status)
    assert "kernel spin" in evidence() and "never finished, with 2 more" in evidence()
    assert rows("select name from kernels where state = 'unfinished' limit 1") == [("spin",)]
    (file,) = Path("sonde.data").glob("*.trace")
    assert file.stat().st_size <= (1 << 20) + 4096
    assert "newest" in summary()["warnings"][0]


def test_the_cap_keeps_the_newest():
    record("whole", 10, flags=["--no-cpu-time"])
    assert summary()["apis"][0]["cpu_ns"] is None
    record("drained", 30000, flags=["--max-size=1"])
    assert list(table(summary(), "copies")) == ["Memcpy DtoH"]
    assert "clBuildProgram" not in table(summary(), "apis")


def test_delay_and_duration():
    record("whole", 1)
    record("paced", 150, flags=["--delay=1", "--duration=1"])
    report = summary()
    assert 0 < report["kernels"][0]["calls"] <= 51 and not report["ranges"]


def test_ranks():
    need("mpirun")
    job = SONDE, "run", "--trace", "--ranks=0,2", opencl_program(), "whole", 2
    call("mpirun", "--oversubscribe", "-n", 3, *job)
    assert rows("select rank, count(*) from kernels group by 1") == [(0, 2), (2, 2)]


def test_a_limit_on_file_size_does_not_harm_the_job():
    record("whole", 1)
    script = f"ulimit -f 4000; exec {opencl_program()} whole 30000"
    assert sonde("trace", "record", "sh", "-c", script).stdout == "30000\n"
    assert summary()["events"] > 1000


def test_a_job_without_devices_is_said_to_be_so():
    assert "nothing was traced" in sonde("trace", "record", "true").stderr


def test_nvtx():
    need("nvcc")
    sonde("trace", "record", build("ranges.cu", "-ldl", compiler="nvcc"))
    ends = rows("select name from events where state = 'done' order by start_ns + duration_ns")
    assert ends == [("wide",), ("mark",), ("started",), ("registered",)]


def play(way, *flags, status=0, library="libcupti.so.13", loaded=(), under=()):
    fake = BUILD / "tests/libfake_cupti.so"
    if not fake.exists():
        pytest.skip("CUPTI's headers are not installed")
    for name in ("libcupti.so.13", library):
        shutil.copy(fake, name)
    script = (
        f"import ctypes, os; [ctypes.CDLL(name) for name in {list(loaded)}];"
        "ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection();"
        f"ctypes.CDLL('./{library}').play(b'{way}')"
    )
    command = "trace", "record", *flags, *under, "/usr/bin/python3", "-c", script
    sonde(*command, env={"LD_LIBRARY_PATH": os.getcwd()}, status=status)


def test_a_profiler_in_the_job_gets_cupti_with_its_own_clock():
    play("profiled")
    assert rows("select name from kernels") == [("scale(float*)",)]
    assert "only until a profiler in the job" in sonde("trace", "summary").stderr


def test_cupti_shows_the_launches_of_a_runtime_that_is_linked_in():
    play("fault", status=1)
    assert "in kernel scale: cudaErrorIllegalAddress" in " ".join(sonde("report").stdout.split())


def test_cuptis_records():
    play("whole")
    sql = "select name, duration_ns, tid, args->>'$.grid[0]', launched_by >= 0 from kernels"
    assert rows(sql) == [("scale(float*)", 5000, 7, 12, 1)]
    assert table(summary(), "copies", "bytes", "total_ns") == {"Memcpy DtoH": (4096, 2000)}
    assert all(name.startswith("cuda") for name in table(summary(), "apis"))


@pytest.mark.parametrize(
    ("library", "loaded"),
    [
        ("libcupti-5f2a.so.12", "libcupti-5f2a.so.12"),
        ("libcupti.so.12", "libcudart.so.12"),
        ("libcupti.so.12", "libcuda.so.1"),
    ],
)
def test_cupti_is_the_jobs_own_or_fits_it(library, loaded):
    Path("cuda.c").write_text(
        "int cuDriverGetVersion(int* version) { return *version = 12080, 0; }"
    )
    call("gcc", "-shared", "-fPIC", "cuda.c", "-o", loaded)
    play("whole", library=library, loaded=[loaded])
    assert rows("select name, duration_ns from kernels") == [("scale(float*)", 5000)]


def test_a_device_that_works_costs_the_file_system_nothing():
    play("idle", under=("strace", "-f", "-e", "trace=%file", "-o", "calls"))
    assert "libcupti" in Path("calls").read_text() and "claim-" not in Path("calls").read_text()


def test_records_that_another_profiler_took_are_missed():
    play("displaced")
    assert any("such as PyTorch's" in line for line in summary()["warnings"])


def test_cuda_tells_unfinished_from_not_flushed():
    play("kill", status=137)
    assert sorted(rows("select name, state from kernels")) == [
        ("scale(float*)", "untimed"),
        ("stuck", "unflushed"),
    ]
    assert "kernel stuck" in evidence() and "not yet flushed" in evidence()
    play("hang", "--timeout=1", status=124)
    assert sorted(rows("select name, state from kernels")) == [
        ("scale(float*)", "done"),
        ("stuck", "unfinished"),
    ]
