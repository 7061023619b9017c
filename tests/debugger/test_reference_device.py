"""examples/npu under the other commands, and the QEMU plugin against QEMU's own log."""

import collections
import json
import os
import re
import shutil
import signal
from pathlib import Path

from debugger.sessions import devices_of, example
from support import ROOT, call, need, running, sonde, symbol_address, wait_until
from timeline.traces import columns, detail, summary, table


def test_launches_and_copies_are_recorded():
    text = sonde("trace", "record", example("matmul"), 12, 2).stdout
    assert text == "12 x 12 on 8 cores: correct\n" * 2
    report = summary()
    assert table(report, "kernels", "calls") == {"matmul": (2,)}
    assert table(report, "apis", "calls") == dict.fromkeys(
        ["npu_copy_in", "npu_copy_out", "npu_launch"], (2,)
    )
    assert [row["bytes"] for row in report["copies"]] == [2 * 12 * 12 * 4] * 2
    launches = detail()["kernels"]
    (engines,) = report["engines"]
    assert (engines["unit"], engines["mme"]) == ("instructions", None)
    assert engines["mcu"] == sum(sum(columns(one)["MCU-INST", "instructions"]) for one in launches)
    # Four cores have two rows, and four have one.
    assert 1.3 < launches[0]["unevenness"]["ratio"] < 4 / 3
    text = sonde("trace", "detail", "--sub-module=default,mcu").stdout
    assert "from QEMU" in text and "N/A" in text and "cycles" not in text


def test_the_plugins_totals_equal_qemus_log():
    need("llvm-objdump-19")
    program = example("matmul")
    qemu = shutil.which("qemu-system-riscv32")
    wrapper = Path("qemu-system-riscv32")
    wrapper.write_text(f'#!/bin/sh\nexec {qemu} "$@" -singlestep -d exec,nochain -D exec.log\n')
    wrapper.chmod(0o755)
    sonde("trace", "record", program, 10, env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"})
    image = program.with_suffix(".elf")
    listing = call("llvm-objdump-19", "-d", "--no-show-raw-insn", image).stdout
    names = {int(at, 16): name for at, name in re.findall(r"^(\w+):\s+([a-z]\S*)", listing, re.M)}
    first = symbol_address(image, "kernels_start")
    counts = collections.Counter()
    for core, pc in re.findall(
        r"^Trace (\d+): \w+ \[\w+/(\w+)/", Path("exec.log").read_text(), re.M
    ):
        if int(pc, 16) >= first:
            name = names[int(pc, 16)]
            is_vector = name.startswith("v") and not name.startswith("vset")
            is_move = is_vector and re.match(r"v[ls](e|\d)", name)
            counts["MTE" if is_move else "VME-VEC" if is_vector else "MCU-INST", int(core)] += 1
    ours = columns(detail()["kernels"][0])
    for kind in "MCU-INST", "MTE", "VME-VEC":
        assert ours[kind, "instructions"] == [counts[kind, core] for core in range(8)]
    assert min(counts.values()) > 0 and len(counts) == 24


def test_a_trap_is_reported_with_core_and_line():
    source = (ROOT / "examples/npu/matmul_kernel.c").read_text().splitlines()
    line = next(i for i, text in enumerate(source, 1) if "vse32" in text)
    result = sonde("run", "--trace", "--log", example("matmul"), 1, "--fault", status=1)
    assert re.search(rf"core 0 .*multiply_row.*matmul_kernel.c:{line}\b", result.stderr, re.S)
    cause = json.loads(sonde("logs", "--json", "sonde.data").stdout)["cause"]
    assert (cause["category"], cause["kernel"]) == ("device-fault", "matmul")


def test_objdump_shows_the_kernel():
    (image,) = json.loads(sonde("objdump", "--json", example("matmul")).stdout)["images"]
    assert "matmul" in [kernel["name"] for kernel in image["kernels"]]
    assert "vfmacc.vf" in sonde("objdump", "-isa", example("matmul")).stdout


def test_the_device_dies_with_its_host():
    with running(example("hello")) as process:
        wait_until(lambda: devices_of(process.pid))
        (device,) = devices_of(process.pid)
        process.send_signal(signal.SIGKILL)
        wait_until(lambda: not device.exists() or ") Z" in (device / "stat").read_text())
