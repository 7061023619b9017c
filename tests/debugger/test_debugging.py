"""sonde gdb, through real GDB and QEMU."""

import os
import re
import signal
import socket
import time
from pathlib import Path

from debugger.sessions import Gdb, batch, cores, devices_of, example
from support import ROOT, running, sonde, wait_until

KERNEL = (ROOT / "examples/npu/matmul_kernel.c").read_text().splitlines()
STORE = next(i for i, line in enumerate(KERNEL, 1) if "vse32" in line)
CALL = next(i for i, line in enumerate(KERNEL, 1) if "    multiply_row(" in line)


def test_the_manuals_walk_through():
    with Gdb(example("hello")) as gdb:
        assert re.match(r"Breakpoint 1 at 0x8\w+: file hello.c, line 12\.", gdb("b 12"))
        assert "Breakpoint 1.1, hello () at hello.c:12\n12\t    greet(" in gdb("r")
        assert gdb("bt").startswith("#0  hello () at hello.c:12\n")
        assert gdb("stc focus") == "[Focusing on logical device 0 cluster 0 core 0]\n"
        text = gdb("stc info")
        assert " ".join(text.split()[:7]) == "device cluster core phy-core pc status focus"
        pc = cores(text)[0][4]
        assert cores(text) == [
            ["0", "0", str(n), str(n), pc, "BREAKPOINT", *["*"] * (n == 0)] for n in range(4)
        ]
        assert gdb("stc focus device 0 cluster 0 core 2") == (
            "[Switch from logical device 0 cluster 0 core 0"
            " to logical device 0 cluster 0 core 2.]\n"
        )
        assert "hello () at hello.c:12" in gdb("c")
        assert gdb("stc focus core 3").endswith("core 2 to logical device 0 cluster 0 core 3.]\n")
        assert gdb("p $mhartid").endswith(" = 3\n")
        assert re.search(rf"function hello:.*^=> {pc} .*<core_id>", gdb("disass"), re.S | re.M)
        assert "already hit 2 times" in gdb("i b")
        assert gdb("d 1") + gdb("i b") == "No breakpoints or watchpoints.\n"
        (device,) = devices_of(gdb.host())
        assert "will be killed" in gdb("q", until="(y or n) ")
        assert "rror" not in gdb.end("y")
    wait_until(lambda: not device.exists() or ") Z" in (device / "stat").read_text())


def test_run_and_kill_while_the_device_is_stopped():
    with Gdb("-iex", "set confirm off", example("hello")) as gdb:
        gdb("b 12", "r")
        for command in "run", "kill":
            host = Path(f"/proc/{gdb.host()}")
            gdb(command)
            assert not host.exists()


def test_steps_move_only_the_focused_core():
    with Gdb(example("hello")) as gdb:
        gdb("b greet", "r", "d 1", "sonde focus core 1")
        for command in "stepi", "finish", "next", "step":
            before = cores(gdb("sonde info"))
            gdb(command)
            after = cores(gdb("sonde info"))
            assert [old != new for old, new in zip(before, after, strict=True)] == [0, 1, 0, 0]
            assert after[1][5:] == ["SINGLESTEP", "*"]
        assert re.fullmatch(
            r"cores 0-3\n  _start .*\n  hello at hello.c:12\n"
            r"  cores 0,2-3\n    greet at hello.c:7\n(  core 1\n.*\n)?",
            gdb("sonde stacks"),
        )


def test_interrupt_bad_coordinates_and_a_lost_device():
    with Gdb(example("hello")) as gdb:
        assert "No kernel is running" in gdb("sonde info")
        gdb("b 12", "r", "d 1")
        gdb("c", until="Continuing.")
        time.sleep(0.3)
        assert "SIGINT" in gdb.interrupt()
        assert {row[5] for row in cores(gdb("sonde info"))} == {"INTERRUPT"}
        assert "There is no logical device 0 cluster 1 core" in gdb("sonde focus cluster 1")
        for words in "core", "core -1", "lane 1", "core 1 core 2":
            assert gdb(f"sonde focus {words}").startswith("Usage")
        (device,) = devices_of(gdb.host())
        os.kill(int(device.name), signal.SIGKILL)
        assert "Lost the connection to device 0" in gdb("c")
        assert "exited with code 01" in gdb("c")
        assert "hello () at hello.c:12" in gdb("b hello.c:12", "r")


def test_two_launches_with_breakpoints_on_both_sides():
    stop = "c", "p row", "sonde info"
    commands = f"b matmul_kernel.c:{CALL}", "b check", "r", "sonde focus core 5", "p row", "c"
    text = batch(*commands, "p n", *stop, "c", "c", program=("matmul", 8, 2))
    assert re.findall(r"Breakpoint \d, (\w+)", text) == ["matmul", "check", "matmul", "check"]
    assert re.findall(r"^\$\d = (.*)", text, re.M) == ["5", "8", "5"]
    assert text.count("BREAKPOINT") == 8
    assert text.count("correct") == 2 and "exited normally" in text


def test_only_cores_that_meet_the_condition_gather():
    commands = f"b matmul_kernel.c:{CALL} -force-condition if row % 2", "r", "sonde info", "c"
    text = batch(*commands, program=("matmul", 6))
    statuses = [row[5] for row in cores(text)]
    assert statuses == ["DONE", "BREAKPOINT"] * 3 + ["DONE"] * 2
    assert "exited normally" in text


def test_vector_registers_variables_and_watchpoints():
    commands = [
        f"tb matmul_kernel.c:{STORE} if $mhartid == 0",
        "r",
        "p $vl",
        "watch -l out[0]",
        "c",
    ]
    text = batch(*commands, "x/i $pc - 4", "p $v8.w", "d", "c", program=("matmul", 4))
    first = sum(k % 7 * (k * 4 % 5) for k in range(4))
    assert "$1 = 4" in text and f"Old value = 0\nNew value = {first}\n" in text
    assert re.search(r"\$2 = \{\d+, \d+, \d+, \d+\}", text) and "vse32.v" in text
    assert "exited normally" in text


def test_the_host_steps_over_a_launch():
    source = (ROOT / "examples/npu/matmul.c").read_text().splitlines()
    line = next(i for i, text in enumerate(source, 1) if "npu_launch" in text)
    commands = f"b matmul.c:{line}", "r", "next", "frame", "c", "step", "finish"
    text = batch(*commands, program=("matmul", 4, 2))
    assert re.search(rf"^#0  main .* at .*matmul.c:{line + 1}$", text, re.M)
    assert re.search(r"Value returned is \$\d = 0", text)


def test_a_trap_stops_at_its_line():
    text = batch("r", "p out", "c", program=("matmul", 1, "--fault"))
    assert re.search(
        rf"trapped.*\n.* core 0\]\n#1 .*multiply_row .*matmul_kernel.c:{STORE}\n", text
    )
    assert "$1 = (float *) 0x0" in text and "exited with code 01" in text


def test_attach_and_leave_it_running():
    with running(example("hello")) as process:
        wait_until(lambda: devices_of(process.pid))
        time.sleep(0.3)
        text = batch("b 12", "c", "sonde info", options=["--pid", process.pid])
        assert "hello () at hello.c:12" in text and text.count("BREAKPOINT") == 4
        with Gdb() as gdb:
            assert "[Focusing on logical device 0" in gdb(f"attach {process.pid}")
            before = gdb("p greetings[0]").split()[-1]
            assert "detached" in gdb("detach")
            assert "[Focusing on logical device 0" in gdb(f"attach {process.pid}")
            assert gdb("p greetings[0]").split()[-1] != before
        assert process.poll() is None


def test_any_stub():
    image = example("hello").with_suffix(".elf")
    machine = ["-M", "virt", "-cpu", "rv32,v=true,vext_spec=v1.0", "-smp", 6, "-bios", "none", "-S"]
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("a stub")
        listener.listen()
        stub = f"socket,id=g,fd={listener.fileno()},server=on,wait=off"
        command = "-nodefaults", "-display", "none", "-chardev", stub, "-gdb", "chardev:g"
        qemu = "qemu-system-riscv32", *machine, *command, "-kernel", image
        with running(*qemu, lines=0, pass_fds=[listener.fileno()]):
            options = "--remote", "a stub", "--cores-per-cluster=4", image
            commands = "b *_start", "c", "sonde focus cluster 1 core 1", "sonde info"
            rows = cores(batch(*commands, options=options))
    assert [row[1:4] for row in rows] == [[str(n // 4), str(n % 4), str(n)] for n in range(6)]
    assert {row[5] for row in rows} == {"BREAKPOINT"} and rows[5][-1] == "*"
    assert "neither a socket" in batch("p 1", options=["--remote", "| touch ran"])
    assert not Path("ran").exists()


def test_a_plain_program_and_gdbs_options():
    example("hello")
    text = sonde(
        "gdb", "-nx", "-batch", "-ex", "r", "--args", "/bin/echo", "--remote", "--help"
    ).stdout
    assert "--remote --help\n" in text and "exited normally" in text
    assert "not installed" in sonde("gdb", "--gdb=no-such-gdb", status=1).stderr
    assert "--remote" in sonde("gdb", "--help").stdout
