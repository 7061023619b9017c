"""A device as one of GDB's inferiors, whose threads are its cores."""

import os
import tempfile
from dataclasses import dataclass

import gdb

from . import hooks
from .tools import address_of, interrupting_after, is_alive, quietly, select, selected

# For a core to catch up. One that waits for a stopped core never does.
PATIENCE_SECONDS = 0.4


@dataclass(frozen=True)
class Place:
    device: int
    cluster: int
    core: int

    def __str__(self) -> str:
        return f"logical device {self.device} cluster {self.cluster} core {self.core}"


@dataclass(frozen=True)
class Core:
    place: Place
    number: int
    thread: gdb.InferiorThread


def current_pc() -> int:
    return int(gdb.newest_frame().pc())


class Device:
    """It outlives its launches, so that breakpoints can be set in its code at any time."""

    def __init__(self, inferior: gdb.Inferior) -> None:
        self.inferior = inferior
        self.launch: hooks.Launch | None = None
        self.image = b""
        self.marks: dict[int, str] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="sonde-gdb-")
        self._watching: dict[str, gdb.Breakpoint] = {}
        self._kept_focus = 0
        self._reasons: dict[int, tuple[int, str]] = {}
        self._locking = "replay"

    @classmethod
    def added(cls) -> "Device":
        quietly("add-inferior -no-connection")
        return cls(max(gdb.inferiors(), key=lambda inferior: inferior.num))

    def load(self, image: bytes) -> None:
        if image == self.image:
            return
        self.image = image
        with tempfile.NamedTemporaryFile(
            suffix=".elf", dir=self._folder.name, delete=False
        ) as file:
            file.write(image)
        with selected(self.inferior), gdb.with_parameter("confirm", False):
            quietly(f'file "{file.name}"')

    def remove_files(self) -> None:
        self._folder.cleanup()

    def connect(self, launch: hooks.Launch) -> None:
        """Leaves the device selected and stopped."""
        # GDB would take anything else for a command to run or a serial line to open.
        port = launch.stub.rpartition(":")[2]
        if launch.stub.startswith("|") or not (port.isdigit() or os.path.exists(launch.stub)):
            raise gdb.error(f"{launch.stub} is neither a socket nor HOST:PORT")
        select(self.inferior)
        quietly(f"target remote {launch.stub}")
        self.launch = launch
        self._reasons = {}
        self._locking = str(gdb.parameter("scheduler-locking"))
        quietly("set scheduler-locking step")
        names = hooks.CORE_DONE, hooks.DEVICE_DONE, hooks.CORE_FAULT
        self.marks = {at: name for name in names if (at := address_of(name)) is not None}
        self._watching = {
            name: silent_breakpoint(at)
            for at, name in self.marks.items()
            if name != hooks.CORE_DONE
        }

    def overlook(self, mark: str) -> None:
        """For the rest of this launch."""
        if breakpoint := self._watching.pop(mark, None):
            breakpoint.delete()

    def release(self) -> None:
        """Lets the cores run on by themselves."""
        self.launch = None
        for mark in list(self._watching):
            self.overlook(mark)
        if is_alive(self.inferior):
            with selected(self.inferior):
                try:
                    quietly(f"set scheduler-locking {self._locking}")
                    # A plain `detach` has a hook, which would turn it on the host.
                    quietly(f"detach inferiors {self.inferior.num}")
                except gdb.error:
                    pass  # It has turned itself off before GDB had its answer.

    def cores(self) -> list[Core]:
        assert self.launch is not None
        threads = sorted(self.inferior.threads(), key=lambda thread: thread.ptid)
        size = self.launch.cores_per_cluster
        return [
            Core(Place(self.launch.device, number // size, number % size), number, thread)
            for number, thread in enumerate(threads)
        ]

    def focus(self) -> Core | None:
        return next((core for core in self.cores() if core.thread == gdb.selected_thread()), None)

    def keep_focus(self) -> None:
        """The selected core gets the focus back whenever it is among those at a breakpoint."""
        if core := self.focus():
            self._kept_focus = core.number

    def remember(self, reason: str) -> None:
        """Why the selected core has stopped. That holds until it moves."""
        self._reasons[gdb.selected_thread().global_num] = current_pc(), reason

    def forget_stops(self) -> None:
        """After all cores have run, one that is at its old place is there by chance."""
        self._reasons = {n: why for n, why in self._reasons.items() if why[1] in ("TRAP", "DONE")}

    def status(self) -> str:
        """Of the selected core."""
        pc, reason = self._reasons.get(gdb.selected_thread().global_num, (None, ""))
        if pc == current_pc():
            return reason
        return "DONE" if gdb.newest_frame().name() == hooks.CORE_DONE else "INTERRUPT"

    def gather(self, hit: list[gdb.Breakpoint]) -> None:
        """Runs each other core in turn to where the selected one has hit a breakpoint."""
        first, pc = gdb.selected_thread(), current_pc()
        conditions = [breakpoint.condition for breakpoint in hit if breakpoint.is_valid()]
        # The stand-in leaves the user's hit counts alone.
        stand_in = silent_breakpoint(pc)
        if conditions and all(conditions):
            stand_in.condition = " || ".join(f"({condition})" for condition in conditions)
        ends = [silent_breakpoint(at) for at, name in self.marks.items() if name == hooks.CORE_DONE]
        paused = [breakpoint for breakpoint in hit if breakpoint.is_valid()]
        try:
            for breakpoint in paused:
                breakpoint.enabled = False
            with gdb.with_parameter("scheduler-locking", "on"):
                for core in self.cores():
                    if core.thread != first:
                        self._catch_up(core)
        finally:
            for breakpoint in [stand_in, *ends]:
                breakpoint.delete()
            for breakpoint in paused:
                breakpoint.enabled = True
        for core in self.cores()[self._kept_focus :][:1]:
            core.thread.switch()
        if current_pc() != pc:
            first.switch()

    def _catch_up(self, core: Core) -> None:
        core.thread.switch()
        if self.status() == "DONE" or current_pc() in self.marks:
            return
        with interrupting_after(PATIENCE_SECONDS):
            quietly("continue")


def silent_breakpoint(address: int) -> gdb.Breakpoint:
    breakpoint = gdb.Breakpoint(f"*{address:#x}", internal=True)
    breakpoint.silent = True
    return breakpoint
