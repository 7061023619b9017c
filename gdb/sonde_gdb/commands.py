"""The `sonde` commands, their `stc` aliases, and hooks on those of GDB's that resume a program."""

import dataclasses
import tempfile
from collections.abc import Callable

import gdb

from . import lines, views
from .device import Device
from .session import Session
from .tools import is_running, note

RESUMING = (
    *("run", "start", "starti", "continue", "attach", "kill", "detach"),
    *("next", "nexti", "step", "stepi", "finish", "until", "advance"),
)
COORDINATES = "device", "cluster", "core"

session = Session()


def stopped_device() -> Device:
    session.settle()
    device = session.connected()
    if device is None:
        raise gdb.GdbError("No kernel is running on a device.")
    if is_running():
        raise gdb.GdbError("The device is running; use `interrupt` first.")
    return device


def parse_coordinates(words: list[str]) -> dict[str, int]:
    pairs = dict(zip(words[::2], words[1::2], strict=False))
    is_sound = all(name in COORDINATES and value.isdecimal() for name, value in pairs.items())
    if not is_sound or 2 * len(pairs) != len(words):
        raise gdb.GdbError("Usage: sonde focus [device D] [cluster C] [core N]")
    return {name: int(value) for name, value in pairs.items()}


def focus(argument: str) -> None:
    """Show or change the core that commands apply to.
    Usage: sonde focus [device D] [cluster C] [core N]
    What is left out stays as it is."""
    wanted = parse_coordinates(argument.lower().split())
    device = stopped_device()
    cores = device.cores()
    before = device.focus() or cores[0]
    place = dataclasses.replace(before.place, **wanted)
    core = next((core for core in cores if core.place == place), None)
    if core is None:
        raise gdb.GdbError(f"There is no {place}; the last is {cores[-1].place}.")
    if core.thread != gdb.selected_thread():
        core.thread.switch()
    note(f"Switch from {before.place} to {place}." if wanted else f"Focusing on {place}")


def info(_: str) -> None:
    """List the device's cores, with where and why each has stopped."""
    gdb.write(views.info(stopped_device()))


def stacks(_: str) -> None:
    """Show the stacks of all the device's cores as one tree."""
    gdb.write(views.stacks(stopped_device()))


def gather(argument: str) -> None:
    """Choose whether the other cores catch up when one hits a breakpoint.
    Usage: sonde gather on|off"""
    if argument not in ("on", "off"):
        raise gdb.GdbError("Usage: sonde gather on|off")
    session.is_gathering = argument == "on"


def remote(argument: str) -> None:
    """Debug the cores of any GDB stub.
    Usage: sonde remote CORES_PER_CLUSTER SOCKET|HOST:PORT"""
    count, _, stub = argument.partition(" ")
    if not count.isdecimal() or int(count) == 0 or not stub:
        raise gdb.GdbError("Usage: sonde remote CORES_PER_CLUSTER SOCKET|HOST:PORT")
    session.serve_remote(stub, int(count))
    focus("")


def hook(argument: str) -> None:
    """For sonde's own hooks on GDB's commands."""
    session.before(argument) if argument else session.settle()


class Command(gdb.Command):
    def __init__(self, name: str, action: Callable[[str], None]) -> None:
        self.__doc__ = (action.__doc__ or "").replace("\n    ", "\n")
        self._action = action
        super().__init__(name, gdb.COMMAND_RUNNING)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            self._action(argument)
        except gdb.error as error:
            session.settle()
            raise gdb.GdbError(str(error)) from None

    def complete(self, text: str, word: str | None) -> list[str]:
        names = COORDINATES if self._action is focus else ()
        return [name for name in names if name.startswith(word or "")]


class Prefix(gdb.Command):
    """Debug a device's cores."""


def install() -> None:
    for prefix in "sonde", "stc":
        Prefix(prefix, gdb.COMMAND_RUNNING, gdb.COMPLETE_COMMAND, True)
        for action in focus, info, stacks, gather, remote:
            Command(f"{prefix} {action.__name__}", action)
    Command("sonde-hook", hook)
    gdb.events.breakpoint_modified.connect(lines.disable_strays)
    # Only a script can define hooks.
    with tempfile.NamedTemporaryFile("w", suffix=".gdb") as script:
        for name in RESUMING:
            script.write(f"define hook-{name}\nsonde-hook {name}\nend\n")
            script.write(f"define hookpost-{name}\nsonde-hook\nend\n")
        script.flush()
        gdb.execute(f"source {script.name}")
