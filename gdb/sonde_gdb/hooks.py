"""The debugger's end of sonde/device.h, and the device code that a host program holds."""

import json
import os
import struct
import subprocess
from dataclasses import dataclass

import gdb

from .tools import address_of

ASKED = "sonde_debugger_asked"
TOLD = "sonde_debugger_told"
CORE_DONE = "sonde_core_done"
DEVICE_DONE = "sonde_device_done"
CORE_FAULT = "sonde_core_fault"

MOST_LAUNCHES = 4096
LARGEST_IMAGE = 1 << 30


@dataclass(frozen=True)
class Launch:
    stub: str
    cores_per_cluster: int
    kernel: str = ""
    device: int = 0
    serial: int = 0
    image_address: int = 0
    image_size: int = 0

    def image(self) -> bytes:
        return read(self.image_address, min(self.image_size, LARGEST_IMAGE))


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def read_text(address: int) -> str:
    return gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string(errors="replace")


def launches() -> list[Launch]:
    """Those under way in the selected inferior, the newest first."""
    found: list[Launch] = []
    head = address_of("sonde_launches")
    (at,) = struct.unpack("<Q", read(head, 8)) if head else (0,)
    while at and len(found) < MOST_LAUNCHES:
        kernel, stub, image, size, device, cores, serial, at = struct.unpack("<8Q", read(at, 64))
        found.append(
            Launch(read_text(stub), max(cores, 1), read_text(kernel), device, serial, image, size)
        )
    return found


class Question(gdb.Breakpoint):
    """Tells the runtime, without stopping it, that it should start the cores halted."""

    def stop(self) -> bool:
        if answer := address_of("sonde_debugger_answer"):
            gdb.selected_inferior().write_memory(answer, b"\1")
        return False


def embedded_image(path: str) -> bytes | None:
    """The first device ELF in a file, as `sonde objdump` finds it."""
    command = [os.environ.get("SONDE_PROGRAM", "sonde"), "objdump", "--json", "--", path]
    try:
        images = json.loads(subprocess.run(command, capture_output=True).stdout)["images"]
        image = next(image for image in images if image["kind"] == "elf")
        with open(path, "rb") as file:
            file.seek(int(image["offset"], 16))
            content = file.read(image["size"])
    except (OSError, ValueError, StopIteration):
        return None
    return content if content.startswith(b"\x7fELF") else None
