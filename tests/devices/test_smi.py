import csv
import os
import pty
import subprocess
from pathlib import Path

from devices.machines import Machine, mixed, trouble, write
from support import ROOT, SONDE, call, extra

FIELDS = "index,name,serial,power.draw,temperature.npu,utilization.npu,memory.total,memory.used"


def test_every_vendor_in_one_list():
    assert mixed().smi(
        f"--query-npu={FIELDS}", "--format=csv", "-i", "1,4-6,9-10"
    ).splitlines() == [
        "index, name, serial, power.draw [W], temperature.npu, utilization.npu [%], "
        "memory.total [MiB], memory.used [MiB]",
        "1, NVIDIA A100, 1320001, 61.25 W, 41, 91 %, 40960 MiB, 8192 MiB",
        "4, Ascend 910B3, N/A, 93.50 W, 47, 73 %, 65536 MiB, 3300 MiB",
        "5, Ascend 310P3, N/A, N/A, 47, 73 %, 21527 MiB, 1527 MiB",
        "6, AMD Instinct MI250X, 6921, 91.00 W, 38, 64 %, 65536 MiB, 1024 MiB",
        "9, STCP920, 01PSF1, 33.70 W, 37, 21 %, 8192 MiB, 624 MiB",
        "10, Accelerator 1da3:1020, N/A, N/A, N/A, N/A, N/A, N/A",
    ]


def test_nvidia_smi_spelling_and_missing_values():
    trouble("bare-1")
    query = "--query-gpu=index,utilization.gpu,memory.free", "--format=csv,noheader,nounits"
    assert Machine("nvidia").smi(*query, "--id=0,1") == "0, 90, 32768\n1, N/A, N/A\n"


def test_summary_with_processes():
    trouble("busy-0", "busy-102", "busy-201")
    lines = mixed().smi().splitlines()
    assert {len(line) for line in lines[:-1]} == {80}
    words = [" ".join(line.replace("|", " ").split()) for line in lines]
    own = Path("/proc/self/comm").read_text().strip()
    for row in (
        "8 STCP920 1000M 0:60:00.0 20 %",
        "on 36.6C 33.7W / 160W 2 624.05M /8.00G",
        f"0 N/A {os.getpid()} {own} 3.00M",
        "7 N/A 99999999 N/A 1.00M",
        "9 1 583900 hello world 45.62K",
        "Device 10 is unmanaged: it has no driver.",
    ):
        assert row in words


def test_the_manuals_views():
    machine = Machine("stc")
    assert machine.smi("-l", "-i", 1) == "NPU: 1\n    STCP920 BUS-ID: 0:61:00.0 (01PSF1)\n"
    assert machine.smi("-g", "-v", "-i", 0) == "stc device voltage info vsoc:840 mv vmac:720 mv\n"
    assert "stc device soc east frequency 900\n" in machine.smi("-g", "--freq", "-i", 0)
    assert "board front temperature 24.25.\n" in machine.smi("-g", "--temperature", "-i", 0)
    assert " ".join(machine.smi("-q", "-i", 0, "-c", 1).split()) == (
        "NPU: 0 Cluster 1: Frequency: 1000M DMA count: 2 Util: 50 % Status: WORK "
        "Memory Used / Total: 156.00M / 4.00G"
    )
    whole, pci = machine.smi("-q", "-i", 0), machine.smi("-q", "-p", "-i", 0)
    assert "Vendor: 23e2 Device: 0100\n" in pci and "Sn:" not in pci
    for line in (
        "AlertTemperature: 91C",
        "MCU firmware: 10.0.13",
        "Cluster count: 2",
        "Status: on",
    ):
        assert line in whole
    trouble("busy-201")
    assert "583900" in machine.smi("-q", "-i", 1, "-c", 1, "--task")
    assert "583900" not in machine.smi("-q", "-i", 1, "-c", 0, "--task")


def test_sensors_in_their_true_units():
    machine = mixed()
    assert machine.smi("-g", "-v", "-i", 4) == "ascend device voltage info core:850 mv\n"
    assert machine.smi("-g", "-v", "-i", 6) == "amd device voltage info vddgfx:818 mv\n"
    assert machine.smi("-g", "-v", "-i", 0) == "nvidia device voltage info N/A\n"
    counts = [(d["ecc_corrected_errors"], d["ecc_uncorrected_errors"]) for d in machine.devices()]
    assert counts[4:7] == [(7, 0), (None, None), (3, 1)]


def test_a_failing_or_hanging_device_hides_no_other():
    trouble("lost-1", "hang-2", "alarm-102", "hang-105", "hang-200", "dead-201")
    machine = Machine("nvidia", "ascend", "stc")
    devices = machine.devices("--timeout", 3)
    health = ["ok", "lost", "silent", "ok", "faulty", "silent", "lost", "faulty"]
    assert [device["health"] for device in devices] == health
    assert devices[1]["problem"] == "it has fallen off the bus"
    assert devices[4]["problem"] == "alarm; 0x80e01801 multi-bit ECC error"
    assert devices[7]["problem"] == "cluster 1 is dead" and devices[7]["processes"] is None
    assert [device["utilization_percent"] for device in devices[::7]] == [90, 25]
    machine.smi("--check", "-i", 1, status=3)
    machine.smi("--check", "-i", 0)


def test_with_no_device_it_says_what_it_looked_for():
    trouble("unloaded-0")
    machine = Machine("nvidia")
    machine.pci(None, "01:00.0", 0x300, "1002:515e", "radeon")
    machine.pci(None, "02:00.0", 0x300, "19e5:1711")
    machine.pci(None, "75:00.0", 0x1200, "19e5:a250")
    text = machine.sonde("smi").stderr
    for part in ("driver is not loaded", "libdcmi.so", "amdgpu", "stc-smi", "bus/pci/devices"):
        assert part in text
    assert machine.devices() == []


def test_a_container_sees_its_own_devices():
    machine = Machine("nvidia")
    machine.pci(None, "90:00.0", 0x302, "10de:20b0", "nvidia")
    machine.pci(None, "91:00.0", 0x302, "10de:20b0")
    other = machine.pci(None, "92:00.0", 0x480, "8086:7d1d", "intel_vpu")
    write(machine.sys / "class/accel/accel0")
    (machine.sys / "class/accel/accel0/device").symlink_to(other)
    assert [device["bus_id"][5:7] for device in machine.devices()[4:]] == ["91", "92"]


def test_a_name_stays_text():
    trouble("odd-0", "bare-1")
    machine = Machine("nvidia")
    (row,) = csv.reader([machine.smi("--query-gpu=name", "--format=csv,noheader", "-i0").strip()])
    assert row == ["'=A\"1,\\\\x1b[2J"]
    lines = machine.smi("--prometheus").splitlines()
    labels = r'{index="0",name="=A\"1,\\\\x1b[2J",bus_id="0000:03:00.0"}'
    assert f"sonde_device_memory_used_bytes{labels} 8589934592" in lines
    assert [line for line in lines if 'index="1"' in line][0].startswith("sonde_device_healthy")
    assert sum('index="1"' in line for line in lines) == 1
    assert "\x1b" not in machine.smi() + machine.smi("-q") + machine.smi("-l")


def test_watch_draws_history_in_a_terminal():
    env = {**os.environ, **{name: str(value) for name, value in Machine("nvidia").env.items()}}
    outer, inner = pty.openpty()
    command = [SONDE, "smi", "--watch", "--interval=0.01", "--count=3", "-i0"]
    subprocess.run(command, stdout=inner, env=env, check=True)
    frames = os.read(outer, 1 << 16).decode().split("\x1b[H")
    assert len(frames) == 4 and "90 %" in frames[3] and " ███ " in frames[3] and " ▂▂▂" in frames[3]


def test_what_nvml_says_of_health():
    machine = Machine("nvidia")
    trouble("barred-0", "thermal-1", "mig-1", "noisy-1")
    barred, slowed, well, _ = machine.devices("--check")
    assert barred["health"] == "denied" and "ERR" not in machine.smi()
    assert 'healthy{index="0"' not in machine.smi("--prometheus")
    assert [(one["slowed_by"], one["mig"], one["link_errors"]) for one in (slowed, well)] == [
        ("heat", "Enabled", 502),
        ("power-limit", "Disabled", 2),
    ]
    trouble("stuck-2", "reboot-3")
    assert machine.smi("--check", status=3).splitlines()[-2:] == [
        "Device 2 is faulty: it needs a reset.",
        "Device 3 is faulty: its node needs a reboot.",
    ]


def test_ascend_950_has_calls_of_its_own():
    trouble("950-0", "alarm-105")
    first, second = Machine("ascend").devices()
    assert (first["name"], first["ecc_corrected_errors"]) == ("Ascend 950PR", 7)
    assert first["memory_total_bytes"] == 64 << 30 and "0x80e01801" in second["problem"]


def test_mi300_counts_its_errors_in_another_file():
    machine = Machine()
    write(machine.amd(0) / "ras", aca_umc="ue: 2\nce: 40\nde: 1")
    (device,) = machine.devices()
    assert (device["ecc_uncorrected_errors"], device["ecc_corrected_errors"]) == (3, 40)


def test_nvml_declarations_match_the_real_header():
    (header,) = extra("cuda-nvml-dev").glob("targets/*/include/nvml.h")
    source = ROOT / "tests/devices/nvml_check.cc"
    call(
        "g++", "-std=c++20", "-fsyntax-only", "-w", "-I", header.parent, "-I", ROOT / "src", source
    )
