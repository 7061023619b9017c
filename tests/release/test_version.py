"""Scripts ask a tool for its version before they use it."""

import pytest

from support import need, sonde


@pytest.mark.parametrize(
    "words",
    [
        "objdump --version",
        "objdump -V",
        "addr2line --version",
        "addr2line -v",
        "addr2line -V",
        "trace --version",
        "trace record --version",
        "trace summary --version",
        "analyze --version",
        "topo --version",
        "view --version",
    ],
)
def test_each_command_gives_it(words):
    assert sonde(*words.split()).stdout == sonde("--version").stdout


def test_a_started_program_gives_its_own():
    assert "coreutils" in sonde("run", "true", "--version").stdout
    need("gdb")
    assert sonde("gdb", "--gdb", "gdb", "--version").stdout.startswith("GNU gdb")
