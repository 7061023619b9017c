"""The checks that need an NVIDIA GPU. They use nothing but Python's own library."""

import json
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

CARRIED = Path(sys.argv[1]).resolve()
JOB = CARRIED / "bin/job"
SHARED_JOB = CARRIED / "bin/shared-job"  # CUDA's runtime is not linked into it.


def sonde(*arguments, status=0):
    command = [CARRIED / "bin/sonde", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=FOLDER, timeout=120)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def report(*arguments):
    return json.loads(sonde(*arguments, "--json"))


def check_launches_copies_and_ranges():
    assert sonde("trace", "record", JOB) == "1024\n"
    summary = report("trace", "summary")
    kernels = [(row["name"], row["calls"], row["untimed"]) for row in summary["kernels"]]
    assert kernels == [("scale(float*)", 10, 0)], summary
    assert [row["bytes"] for row in summary["copies"]] == [1024, 1024], summary
    assert summary["launch_latency"]["launches"] == 10, summary
    assert summary["launch_latency"]["max_ns"] < 10**9, summary
    assert summary["ranges"][0]["name"] == "step" and not summary["warnings"], summary


def check_counters():
    assert sonde("trace", "record", "--counters", JOB) == "1024\n"
    warnings = report("trace", "summary")["warnings"]
    if any("administrators" in line for line in warnings):
        return print("not run:", *warnings)
    detail = report("trace", "detail", "--sub-module=MCU")
    assert detail["launches"] == 10, detail
    instructions, cycles = detail["kernels"][0]["tables"][0]["columns"][:2]
    # Eight warps of a few instructions each.
    assert 8 * 4 <= instructions["values"][0] <= 8 * 40 and cycles["values"][0] > 0, detail


def check_a_hung_kernel_is_named():
    sonde("trace", "record", "--stall=8", "--kill", JOB, "hang", status=124)
    evidence = report("report")["evidence"]
    assert any("kernel spin" in line and "never finished" in line for line in evidence), evidence


NCCL_JOB = """
import ctypes as c
nccl, cuda = c.CDLL("libnccl.so.2"), c.CDLL("libcuda.so.1")
comm, data = c.c_void_p(), c.c_void_p()
assert nccl.ncclCommInitAll(c.byref(comm), 1, None) == 0
assert cuda.cuMemAlloc_v2(c.byref(data), 1024) == 0
for _ in range(10):
    nccl.ncclGroupStart()
    nccl.ncclSend(data, 8, 7, 0, comm, None)
    nccl.ncclRecv(c.c_void_p(data.value + 512), 8, 7, 0, comm, None)
    assert nccl.ncclGroupEnd() == 0
print(cuda.cuCtxSynchronize(), flush=True)
"""


def has_nccl():
    return subprocess.run([sys.executable, "-c", NCCL_JOB], capture_output=True).returncode == 0


def check_nccl_loads_the_plugin():
    if not has_nccl():
        return print("not run: there is no libnccl.so.2 on the library path")
    assert sonde("run", sys.executable, "-c", NCCL_JOB) == "0\n"
    (record,) = Path(FOLDER).glob("sonde.data/*.comm")
    assert int.from_bytes(record.read_bytes()[16:24], "little") == 20, "the calls on record"
    assert [row["unmatched"] for row in report("comm")["groups"]] == [0]


def check_counters_leave_nccl_alone():
    if not has_nccl():
        return print("not run: there is no libnccl.so.2 on the library path")
    assert sonde("trace", "record", "--counters", sys.executable, "-c", NCCL_JOB) == "0\n"
    assert any("nccl" in row["name"] for row in report("trace", "summary")["kernels"])


def check_nccl_answers_at_a_hang():
    if not has_nccl():
        return print("not run: there is no libnccl.so.2 on the library path")
    script = NCCL_JOB + "import time; time.sleep(600)"
    sonde("run", "--watchdog=8", "--kill", sys.executable, "-c", script, status=124)
    assert Path(FOLDER, "sonde.data/nccl.ras").read_text().count("NCCL version") == 2


def vendor(*arguments):
    return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True).stdout


def check_smi_agrees_with_nvidia_smi():
    fixed = "index,name,serial,uuid,driver_version,memory.total,clocks.max.sm,pcie.link.width.max"
    query = f"--query-gpu={fixed},enforced.power.limit", "--format=csv"
    ours, theirs = sonde("smi", *query), vendor(*query).replace("[N/A]", "N/A")
    assert ours == theirs, ours + theirs
    query = "--query-gpu=temperature.gpu,power.draw,memory.used", "--format=csv,noheader,nounits"
    ours, theirs = (
        text.split("\n")[0].split(", ") for text in (sonde("smi", *query), vendor(*query))
    )
    for own, other, slack in zip(ours, theirs, (3, 30, 8), strict=True):
        assert abs(float(own) - float(other)) <= slack, (ours, theirs)


def check_smi_reads_health():
    devices = report("smi")["devices"]
    modes = vendor("--query-gpu=mig.mode.current", "--format=csv,noheader").splitlines()
    assert [device["mig"] or "[N/A]" for device in devices] == modes, (devices, modes)
    assert all(device["health"] == "ok" for device in devices), devices
    assert all(device["link_errors"] is not None for device in devices), devices


def check_a_kernels_fault_is_told_by_its_xid():
    sonde("run", "--device-interval=0.1", JOB, "fault", status=1)
    verdict = report("report")
    assert any("a kernel on it faulted" in line for line in verdict["evidence"]), verdict
    assert "out of service" not in " ".join(verdict["next_steps"]), verdict


def line_of(mark):
    lines = (Path(__file__).parent / "job.cu").read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith("@" + mark))


def assert_fault_at(mark):
    verdict = report("report")
    cause = verdict["findings"][0]
    assert (cause["kind"], cause["line"]) == ("kernel-faulted", line_of(mark)), verdict
    assert "in kernel scale" in cause["text"], verdict


def check_a_fault_leads_to_its_launch():
    sonde("run", SHARED_JOB, "fault", status=1)
    assert_fault_at("launch")


def check_cupti_shows_the_launch_of_a_runtime_that_is_linked_in():
    sonde("run", "--trace", JOB, "fault", status=1)
    evidence = report("report")["summary"]
    assert "cudaErrorIllegalAddress" in evidence and f"job.cu:{line_of('launch')}" in evidence


def check_a_core_dump_gives_the_line_inside_the_kernel():
    sonde("run", "--device-core", JOB, "fault", status=1)
    assert_fault_at("store")


def check_a_wait_lists_its_launches():
    sonde("run", "--timeout=8", SHARED_JOB, "hang", status=124)
    evidence = " ".join(report("report")["evidence"])
    assert f"spin from main at job.cu:{line_of('spin')}" in evidence, evidence


def check_topo_lists_the_same_devices():
    theirs = vendor("--query-gpu=pci.bus_id", "--format=csv,noheader").lower().split()
    ours = [device["bus_id"] for device in report("topo")["devices"]]
    assert ours == [address[-12:] for address in theirs], (ours, theirs)


def check_a_run_samples_the_device():
    sonde("run", "sleep", "3")
    assert "temperature [C]" in sonde("trace", "dump")


failures = 0
for name, check in list(globals().items()):
    if not name.startswith("check_"):
        continue
    with tempfile.TemporaryDirectory() as FOLDER:
        try:
            check()
            print("passed:", name)
        except Exception:
            failures += 1
            print("FAILED:", name, traceback.format_exc())
sys.exit(failures)
