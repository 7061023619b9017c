"""Hands control from the host to the device at a launch, and back when the kernel has ended.

GDB cannot resume both at once, since device stubs are all-stop. Nor may an event's handler resume
anything. So handlers only take notes, and `settle` acts on them before the user sees a prompt.
"""

import gdb

from . import hooks
from .device import Device, current_pc
from .tools import address_of, is_alive, is_running, note, quietly, select


class Session:
    def __init__(self) -> None:
        self.host: gdb.Inferior | None = None
        self.device: Device | None = None
        self.is_gathering = True
        self._told: gdb.Breakpoint | None = None
        self._searched: set[str] = set()
        self._seen: set[tuple[int, int]] = set()
        self._stop: gdb.StopEvent | None = None
        self._goal: tuple[gdb.InferiorThread, gdb.Frame, str] | None = None
        self._command = ""
        self._is_busy = False
        self._has_new_files = True
        gdb.events.stop.connect(self._on_stop)
        gdb.events.new_objfile.connect(self._on_new_file)
        gdb.events.before_prompt.connect(self.settle)
        gdb.events.gdb_exiting.connect(self._on_exit)

    def connected(self) -> Device | None:
        return self.device if self.device and self.device.launch else None

    def serve_remote(self, stub: str, cores_per_cluster: int) -> None:
        """The selected inferior becomes a device, with no host."""
        self.device = Device(gdb.selected_inferior())
        self.device.connect(hooks.Launch(stub, cores_per_cluster))

    def before(self, command: str) -> None:
        """Prepares for one of the user's commands."""
        if self._is_busy:
            return
        self.settle()
        device = self.connected()
        if command in ("run", "start", "starti", "attach", "kill", "detach"):
            self._leave_device()
            self._seen.clear()
        elif device:
            # The host waits for the device, and would do so for ever.
            select(device.inferior)
            device.keep_focus()
            if command in ("finish", "until", "advance") and self._locking() == "step":
                quietly("set scheduler-locking on")
                command = "locked"
        elif gdb.selected_thread() and command in ("next", "step", "until", "finish", "nexti"):
            self._goal = gdb.selected_thread(), gdb.selected_frame(), command
        else:
            self._goal = None
        self._command = command

    def settle(self) -> None:
        if self._is_busy or is_running():
            return
        self._is_busy = True
        try:
            self._watch_host()
            while self._advance():
                pass
        except gdb.error as error:
            note(f"sonde: {error}")
            self._check_device()
        finally:
            self._is_busy = False

    @staticmethod
    def _locking() -> str:
        return str(gdb.parameter("scheduler-locking"))

    def _on_new_file(self, _: gdb.NewObjFileEvent) -> None:
        self._has_new_files = True
        if self._told is None and not self._is_on_device():
            self._set_hooks()

    def _on_exit(self, _: object) -> None:
        if self.device:
            self.device.release()
            self.device.remove_files()

    def _on_stop(self, event: gdb.StopEvent) -> None:
        self._stop = event
        if (device := self.connected()) and self._is_on_device():
            if isinstance(event, gdb.SignalEvent):
                if self._locking() != "on":
                    device.forget_stops()
                device.remember("INTERRUPT")
            elif mark := device.marks.get(current_pc()):
                device.remember("TRAP" if mark == hooks.CORE_FAULT else "DONE")
            else:
                is_hit = isinstance(event, gdb.BreakpointEvent)
                device.remember("BREAKPOINT" if is_hit else "SINGLESTEP")

    def _is_on_device(self) -> bool:
        return self.device is not None and gdb.selected_inferior() == self.device.inferior

    def _set_hooks(self) -> None:
        if address_of(hooks.TOLD) is not None:
            self._told = gdb.Breakpoint(hooks.TOLD, internal=True)
            self._told.silent = True
            hooks.Question(hooks.ASKED, internal=True)

    def _watch_host(self) -> None:
        """Loads the device code of a program with hooks, so that it can take breakpoints."""
        if not self._has_new_files or self._is_on_device():
            return
        self._has_new_files = False
        if self._told is None:
            self._set_hooks()
        path = gdb.selected_inferior().progspace.filename
        if self._told is None or self.device or not path or path in self._searched:
            return
        self._searched.add(path)
        if image := hooks.embedded_image(path):
            self.device = Device.added()
            self.device.load(image)

    def _advance(self) -> bool:
        """Acts on the last stop. True if that has led to another."""
        stop, self._stop = self._stop, None
        if self._check_device():
            return False
        if self._command == "locked" and self.connected():
            quietly("set scheduler-locking step")
            self._command = "finish"
        if self.connected():
            return stop is not None and self._is_on_device() and self._after_device_stop(stop)
        if self._told is None or self._is_on_device() or not is_alive(gdb.selected_inferior()):
            return False
        is_launch = isinstance(stop, gdb.BreakpointEvent) and self._told in stop.breakpoints
        has_connected = self._connect()
        if is_launch:
            self._command = "continue"
            gdb.execute("continue") if has_connected else self._resume_host()
        elif has_connected:
            self._show_focus()
        return is_launch

    def _connect(self) -> bool:
        """To a launch that is under way, if there is a new one."""
        host = gdb.selected_inferior()
        launch = next(
            (one for one in hooks.launches() if (host.pid, one.serial) not in self._seen), None
        )
        if launch is None:
            return False
        self._seen.add((host.pid, launch.serial))
        self.host = host
        image = launch.image()
        self.device = self.device or Device.added()
        try:
            self.device.load(image)
            self.device.connect(launch)
        except gdb.error as error:
            select(host)
            note(f"Cannot reach device {launch.device}: {error}")
            return False
        return True

    def _after_device_stop(self, stop: gdb.StopEvent) -> bool:
        device = self.connected()
        assert device is not None
        mark = device.marks.get(current_pc())
        if mark == hooks.DEVICE_DONE and self.host:
            self._leave_device()
            self._resume_host()
            return True
        if mark == hooks.CORE_FAULT:
            device.overlook(mark)
            note("A core has trapped")
            quietly("frame 1")
            self._show_focus()
        elif mark == hooks.DEVICE_DONE:
            note("The kernel has ended")
        elif self._should_gather(stop):
            assert isinstance(stop, gdb.BreakpointEvent)
            first = gdb.selected_thread()
            device.gather(list(stop.breakpoints))
            self._stop = None
            if gdb.selected_thread() != first and (core := device.focus()):
                note(f"Focusing on {core.place}")
        return False

    def _should_gather(self, stop: gdb.StopEvent) -> bool:
        """Not if the user expects each hit, or wants the other cores to stay."""
        if not isinstance(stop, gdb.BreakpointEvent) or not self.is_gathering:
            return False
        kinds = gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT
        hit = [breakpoint for breakpoint in stop.breakpoints if breakpoint.is_valid()]
        is_plain = all(one.type in kinds and not one.commands and not one.thread for one in hit)
        return is_plain and self._command == "continue" and self._locking() != "on"

    def _resume_host(self) -> None:
        """Goes on with the command that the launch cut short."""
        target = None
        if (goal := self._goal) and goal[0] == gdb.selected_thread() and goal[1].is_valid():
            _, frame, command = goal
            target = frame if command == "finish" else frame.newer()
        if target is None:
            gdb.execute("continue")
            return
        target.select()
        if command == "finish":
            gdb.execute("finish")
            return
        quietly("finish")
        if gdb.selected_thread() and gdb.selected_frame() == frame:
            is_mid_line = frame.find_sal().pc != int(frame.pc()) and command != "nexti"
            gdb.execute(command if is_mid_line else "frame")

    def _leave_device(self) -> None:
        if not self.host:
            return
        if device := self.connected():
            device.release()
        if self.host.is_valid():
            select(self.host)

    def _check_device(self) -> bool:
        """Whether it has been lost just now."""
        device = self.connected()
        if not device or not device.launch or is_alive(device.inferior):
            return False
        rest = "; the host is selected" if self.host else ""
        note(f"Lost the connection to device {device.launch.device}{rest}")
        device.release()
        self._leave_device()
        return True

    def _show_focus(self) -> None:
        if (device := self.connected()) and (core := device.focus()):
            note(f"Focusing on {core.place}")
            # So that a bare line number means the kernel's file, and not the runtime's.
            frame = gdb.selected_frame()
            if frame.language() == "asm" and (caller := frame.older()):
                caller.select()
            gdb.execute("frame")
