import os
import shutil

import pytest

from devices.machines import Machine, changes, mixed, trouble, write
from support import call


def test_alarms_run_the_users_command_once():
    machine = Machine("nvidia", "stc")
    machine.tool("page")
    assert "no alarm is set" in machine.sonde("smi", "-m", status=1).stderr
    machine.smi("-m", "-i", 1, "--temperature=85", "--", "page", "$(me);")
    machine.smi("-m", "-i", 4, "-b", 800, "-o", 100)
    watch = "-m", "--count=2", "--interval=0.01", "--check"
    assert machine.smi(*watch, "-i", 1) == ""
    trouble("hot-1")
    text = machine.smi(*watch, status=3)
    assert text.count("ALARM") == 2 and "vmac is 720 mV, outside 800 to 900" in text
    assert changes() == ["stc-smi -m --base=800 --offset=100 -i 0", "page $(me); 1 temperature 91"]
    machine.smi("-S", "-i", 1)
    call("rm", "-r", "cache")
    assert machine.smi(*watch, status=3).count("ALARM") == 1
    machine.smi("-m", "--disable", "-i", 1)
    machine.smi(*watch, status=1)


@pytest.mark.parametrize(
    ("arguments", "made"),
    [
        ("-s --freq=1200 -i 1", ["lock 1 1200"]),
        ("-r -i 2", ["nvidia-smi --gpu-reset -i 2"]),
        ("-r -i 5", ["reset 5 1"]),
        ("-r -i 6", ["amd-smi reset --gpureset --gpu 0000:d0:00.0"]),
        ("-s --freq 900 --east -i 9", ["stc-smi -s --freq=900 --east -i 1"]),
        (
            "-s --vsoc=800 --vmac=950 -i 8",
            ["stc-smi -s --vsoc=800 -i 0", "stc-smi -s --vmac=950 -i 0"],
        ),
        (
            "-m --shutdown-threshold=90 -i 8",
            ["stc-smi -m --enable -i 0", "stc-smi -m --shutdown-threshold=90 -i 0"],
        ),
        ("-m --enable -i 9", ["stc-smi -m --enable -i 1"]),
        ("-m --temperature=80 -i 8", ["stc-smi -m --temperature=80 -i 0"]),
        (
            "-m --disable -b 700 -o 200 -S -i 8",
            [
                "stc-smi -m --base=700 --offset=200 -i 0",
                "stc-smi -m --disable -i 0",
                "stc-smi --save -i 0",
            ],
        ),
        ("-m --enable --temperature=80 -S -i 0", []),
        ("--startup -i 8", ["stc-smi --startup -i 0"]),
        ("--save -i 8", ["stc-smi --save -i 0"]),
        ("-u new.sdux -i 8", ["stc-smi -u HERE/new.sdux -i 0"]),
        ("--mcu-upgrade new.sdux -i 4", ["npu-smi upgrade -t mcu -i 2 -f HERE/new.sdux"]),
    ],
)
def test_control(arguments, made):
    machine = mixed()
    trouble("new.sdux")
    (machine.sys / "class/kfd/kfd/proc/99999999/vram_501").unlink()
    for tool in ("nvidia-smi", "amd-smi", "npu-smi"):
        machine.tool(tool)
    assert "Would " in machine.smi(*arguments.split(), "--dry-run") and changes() == []
    machine.smi(*arguments.split())
    assert changes() == [line.replace("HERE", os.getcwd()) for line in made]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-r", 2, "needs one device"),
        ("-r -i 0,1", 2, "needs one device"),
        ("-r -i 11", 2, "no device 11"),
        ("--vsoc=800 -i 8", 2, "need -s"),
        ("-s --vsoc=800 --vmac=951 -i 8", 2, "--vmac takes 550 to 950"),
        ("-s --freq=950 -i 8", 2, "900 or 1000"),
        ("-s --freq=1500 -i 0", 2, "1 to 1410"),
        ("-m --base=800 -i 8", 2, "go together"),
        ("-m --enable --temperature=999 -i 8", 2, "1 to 150"),
        ("-m --shutdown-threshold=90 -i 0", 1, "cannot set the shutdown threshold"),
        ("-s --vsoc=800 -i 0", 1, "the nvidia back end cannot set the soc voltage"),
        ("-r -i 10", 1, "the pci back end cannot reset"),
        ("-s --freq=900 -i 3", 1, "denies permission"),
        ("-r --force -i 4", 1, "in use by pid 4711"),
        ("-u new.sdux -i 9", 1, "in use by pid 583900"),
        ("-u absent -i 8", 1, "absent: no such file"),
        ("-r -i 1", 1, "does not tell whether tasks run"),
        ("--query-npu=heat --format=csv", 2, "'heat' is no field"),
        ("--query-npu=index", 2, "--format=csv"),
    ],
)
def test_refusals_change_nothing(arguments, status, message):
    trouble("busy-102", "busy-201", "denied-3", "lost-1", "new.sdux")
    assert message in mixed().sonde("smi", *arguments.split(), status=status).stderr
    assert changes() == []


@pytest.mark.parametrize(
    ("troubles", "reach"),
    [
        ("a2-0", None),
        ("a2-0 hccs-0", "device 1"),
        ("a3-0", "device 2"),
        ("a3-0 alone-0", "devices 1-2"),
        ("950-0", "device 1"),
    ],
)
def test_an_ascend_reset_names_and_checks_all_that_it_reaches(troubles, reach):
    machine = Machine("ascend")
    trouble(*troubles.split())
    plan = machine.smi("-r", "-i", 0, "--dry-run")
    assert plan.endswith(f"), which also resets {reach}\n" if reach else ")\n")
    trouble("busy-105", "busy-107")
    result = machine.sonde("smi", "-r", "-i", 0, "--force", status=1 if reach else 0)
    assert (f"also resets {reach}, and device " in result.stderr) == bool(reach)
    assert changes() == ([] if reach else ["reset 2 1"])


def test_an_amd_reset_reaches_its_hive():
    machine = Machine()
    machine.tool("amd-smi")
    folders = [machine.amd(number) for number in (0, 1)]
    refusal = "also resets device 1, and device 1 is in use by pid 99999999"
    assert refusal in machine.sonde("smi", "-r", "-i", 0, status=1).stderr
    shutil.rmtree(machine.sys / "class/kfd/kfd/topology/nodes/2/io_links")
    assert "also" not in machine.smi("-r", "-i", 0, "--dry-run")
    for folder in folders:
        write(folder / "xgmi_hive_info", xgmi_hive_id=17293822569102704641)
    assert refusal in machine.sonde("smi", "-r", "-i", 0, status=1).stderr and changes() == []


def test_a_monitor_that_the_card_keeps_on_is_not_said_to_be_off():
    machine = Machine("stc")
    assert "monitor on" in machine.smi("-m", "--shutdown-threshold=90", "-i", 0)
    trouble("denied-200")
    assert machine.smi("-m", "--disable", "-i", 0, status=1) == ""
    assert "monitor on" in machine.smi("-S", "-i", 0, "--dry-run")
