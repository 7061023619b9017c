import json
from pathlib import Path

import pytest

from devices.machines import KERNEL_LOG, Machine, trouble, write
from support import sonde

# It waits for sampling to be under way, and then does as it is told.
JOB = 'until [ "$(cat sonde.data/*.devices 2>/dev/null | wc -l)" -gt 20 ]; do sleep 0.02; done; '


def run(then, status):
    machine = Machine("nvidia")
    result = machine.sonde("run", "--device-interval=0.02", "sh", "-c", JOB + then, status=status)
    return result.stderr, json.loads(sonde("report", "--json").stdout)


def symptoms(report):
    return [line.split(" ", 6)[1::5] for line in report["evidence"] if line.startswith("Device")]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("lost", "was lost"),
        ("ecc", "had 2 uncorrected ECC errors"),
        ("xid31-2 xid45-2 xid74", "failed with Xid 74: one of its NVLinks has an error"),
    ],
)
def test_a_device_that_fails_at_the_last_moment_is_the_cause(fault, words):
    text, report = run(f"touch {fault}-2; exit 1", 1)
    assert report["summary"].startswith("Device 2 (NVIDIA A100) on ") and words in report["summary"]
    assert report["summary"] in text and "out of service" in report["next_steps"][0]


def test_lesser_symptoms_are_evidence():
    trouble("full-0", "hot-1", "idle-3", "ecc-2")
    assert symptoms(run("exit 1", 1)[1]) == [
        ["0", "had its memory nearly full: 40900 of 40960 MiB."],
        ["1", "reached 91 C."],
        ["3", "was idle while 3 others were busy."],
        ["1", "ran at 91 C while at work, where its neighbours stayed at 42 C or below."],
    ]


def test_a_kernels_fault_is_the_codes_and_a_kill_is_nobodys():
    trouble("xid31-0", "xid43-0", "xid45-1", "xid63-2")
    text, report = run("exit 1", 1)
    assert "Device" not in report["summary"] and "Xid 31: a kernel on it faulted" in text
    assert [words[:15] for _, words in symptoms(report)] == ["reported Xid 31", "reported Xid 63"]
    assert "out of service" not in " ".join(report["next_steps"])


def run_with_log(machine, *lines, before=""):
    write(machine.sys.parent / "dev", kmsg=before)
    Path("lines").write_text("".join(lines))
    script = JOB + "cat lines >> root/dev/kmsg; exit 1"
    machine.sonde("run", "--device-interval=0.02", "sh", "-c", script, status=1)
    return json.loads(sonde("report", "--json").stdout)


def test_an_xid_in_the_kernels_log_counts_if_it_is_new_and_the_kernels_own():
    machine = Machine("nvidia")
    buses = [
        one["bus_id"][5:7] for one in json.loads(machine.sonde("smi", "--json").stdout)["devices"]
    ]
    lines = (
        KERNEL_LOG["forged"].replace("BUS", buses[1]),
        KERNEL_LOG["xid"].replace("BUS", buses[2]),
    )
    report = run_with_log(machine, *lines, before=KERNEL_LOG["xid"].replace("BUS", buses[0]))
    assert report["summary"].startswith("Device 2 ") and "Xid 79" in report["summary"]
    assert symptoms(report) == []


def test_amds_errors_come_from_the_kernels_log():
    machine = Machine()
    for number in 0, 1:
        machine.amd(number)
    report = run_with_log(
        machine, *(KERNEL_LOG[key] for key in ("fault", "none", "broke", "reset"))
    )
    assert report["summary"].startswith("Device 1 ") and "cannot be corrected" in report["summary"]
    assert "reported a page fault: a kernel on it faulted" in " ".join(report["evidence"])


def test_advice_is_given_once():
    assert len(run("touch ecc-2 reboot-2; exit 1", 1)[1]["next_steps"]) == 1


def test_what_slows_a_device_is_named():
    trouble("slow-0", "thermal-0", "brake-1", "warm-3")
    assert symptoms(run("touch noisy-2 reboot-3; exit 1", 1)[1]) == [
        ["2", "had 500 errors on its PCIe link or NVLinks during the run."],
        ["3", "reported a fault: its node needs a reboot."],
        [
            "0",
            "ran at 600 MHz while at work, where its neighbours ran at 1095 MHz: "
            "it was slowed by heat.",
        ],
        ["1", "was slowed by its emergency brake, as when its power supply is weak."],
        ["3", "ran at 70 C while at work, where its neighbours stayed at 42 C or below."],
    ]


def test_a_device_that_is_off_limits_is_not_lost():
    trouble("barred-1")
    assert symptoms(run("exit 1", 1)[1]) == []


def test_a_device_that_was_gone_before_is_no_cause():
    trouble("lost-1")
    report = run("exit 1", 1)[1]
    assert "Device" not in report["summary"] and "lost before the run" in report["evidence"][-1]


def test_samples_are_counter_tracks():
    text, report = run("true", 0)
    assert text == "" and (report["outcome"], report["evidence"]) == ("ok", [])
    events = json.loads(sonde("trace", "dump").stdout)["traceEvents"]
    counters = [event for event in events if event["ph"] == "C" and "utilization" in event["name"]]
    assert {value for event in counters for value in event["args"].values()} == {90, 91, 92, 93}


def test_a_hanging_library_does_not_hold_the_job():
    trouble("hang-0")
    assert Machine("nvidia").sonde("run", "echo", "done").stdout == "done\n"


def test_no_devices_and_no_interval_leave_no_file():
    Machine().sonde("run", "sleep", 0.2)
    sonde("run", "--device-interval=0", "sleep", 0.2)
    assert not list(Path().glob("sonde.data*/*.devices"))


def test_a_device_that_the_job_cannot_see_is_no_cause(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    report = run("touch ecc-2; exit 1", 1)[1]
    assert "ECC" not in report["summary"] and "ECC" in " ".join(report["evidence"])
