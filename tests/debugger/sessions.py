"""Driving sonde gdb, as a script does and as a person at a terminal does."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, SONDE, need

PROMPT = "(sonde-gdb) "
PLAIN = ["-nx", "-iex", "set debuginfod enabled off", "-iex", "set width 0", "-iex", "set height 0"]


def example(name):
    need("gdb-multiarch", "qemu-system-riscv32")
    if not (BUILD / "examples" / name).exists():
        pytest.skip("the reference device's programs are not in this build")
    return BUILD / "examples" / name


def batch(*commands, program=(), options=()):
    words = [SONDE, "gdb", *PLAIN, "-batch", *options]
    words += [word for command in commands for word in ("-ex", command)]
    if program:
        words += ["--args", example(program[0]), *program[1:]]
    result = subprocess.run(
        list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=60
    )
    text = result.stdout.decode()
    print(text)
    assert "Python Exception" not in text
    return text


def cores(text):
    """The rows of `sonde info`."""
    return [line.split() for line in re.findall(r"^(?: +\d+){4} +0x.*", text, re.M)]


def devices_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    folders = [Path("/proc", child) for child in children]
    return [folder for folder in folders if "qemu" in (folder / "comm").read_text()]


class Gdb:
    def __init__(self, *arguments):
        self.terminal, far_end = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "-c", SONDE, "gdb", *PLAIN, *arguments],
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
            env={**os.environ, "TERM": "dumb"},
        )
        os.close(far_end)

    def __enter__(self):
        self.read(PROMPT)
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(30)
        os.close(self.terminal)

    def read(self, until):
        text = ""
        while until is None or until not in text:
            assert select.select([self.terminal], [], [], 30)[0], text
            try:
                text += os.read(self.terminal, 65536).decode().replace("\r", "")
            except OSError:
                assert until is None, text
                break
        print(text, end="")
        assert "Python Exception" not in text
        return text.removesuffix(PROMPT)

    def __call__(self, *commands, until=PROMPT):
        """What the last command prints."""
        for command in commands:
            os.write(self.terminal, command.encode() + b"\n")
            text = self.read(until)
        return text.partition("\n")[2]

    def interrupt(self):
        os.write(self.terminal, b"\x03")
        return self.read(PROMPT)

    def end(self, answer):
        return self(answer, until=None)

    def host(self):
        return int(re.search(r"^\W+1 +process (\d+)", self("info inferiors"), re.M)[1])
