"""Machines made of stand-in libraries, programs and sysfs trees."""

import json
import os
import struct
from pathlib import Path

from support import BUILD, ROOT, sonde

KERNEL_LOG = {
    "xid": "4,1,51,-;NVRM: Xid (PCI:0000:BUS:00): 79, pid=7, name=job, fell off the bus\n",
    "forged": "12,2,51,-;NVRM: Xid (PCI:0000:BUS:00): 48, written by a program\n",
    "fault": "3,3,51,-;amdgpu 0000:d0:00.0: amdgpu: [gfxhub0] no-retry page fault (src_id:0)\n"
    " SUBSYSTEM=pci\n",
    "none": "6,4,51,-;amdgpu 0000:d0:00.0: amdgpu: 0 uncorrectable hardware errors detected\n",
    "broke": "6,5,51,-;amdgpu 0000:d1:00.0: amdgpu: 2 uncorrectable hardware errors detected\n",
    "reset": "6,6,51,-;amdgpu 0000:d1:00.0: amdgpu: GPU reset begin!\n",
}


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(f"{content}\n")


class Machine:
    """Two NUMA nodes of two CPUs. Buses from 0x80 are on the second."""

    def __init__(self, *vendors):
        self.sys = Path("root/sys").resolve()
        for cpu in range(4):
            siblings = {"core_siblings": f"{3 << (cpu & 2):x}", "thread_siblings": f"{1 << cpu:x}"}
            folder = self.sys / f"devices/system/cpu/cpu{cpu}/topology"
            write(folder, physical_package_id=cpu // 2, core_id=cpu, **siblings)
        write(self.sys / "devices/system/cpu", online="0-3")
        for node in range(2):
            write(self.sys / f"devices/system/node/node{node}", cpumap=f"{3 << 2 * node:x}")
        write(self.sys / "bus/pci/devices")
        write(self.sys.parent / "proc")
        libraries = [BUILD / "tests" / name for name in vendors if name != "stc"]
        tools = [Path("tools").resolve(), *[ROOT / "tests/fakes"] * ("stc" in vendors)]
        self.env = {
            "HWLOC_FSROOT": self.sys.parent,
            "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
            "PATH": ":".join([*map(str, tools), os.environ["PATH"]]),
        }

    def pci(self, parent, address, kind, ids, driver=None, buses=(0, 0), lanes=(16, 16)):
        """`parent` is a bridge's folder, or None on a root bus."""
        bus = int(address[:2], 16)
        folder = (parent or self.sys / f"devices/pci0000:{bus:02x}") / f"0000:{address}"
        vendor, device = (int(part, 16) for part in ids.split(":"))
        numbers = {"class": kind << 8, "vendor": vendor, "device": device}
        write(folder, **{name: f"{value:#06x}" for name, value in numbers.items()})
        write(folder, current_link_width=lanes[0], max_link_width=lanes[1])
        write(folder, local_cpus="c" if bus >= 0x80 else "3")
        header = struct.pack("<HH6xH2xB9x3B", vendor, device, kind, kind == 0x604, bus, *buses)
        (folder / "config").write_bytes(header.ljust(64, b"\0"))
        (self.sys / "bus/pci/devices" / folder.name).symlink_to(
            os.path.relpath(folder, self.sys / "bus/pci/devices")
        )
        if driver:
            write(self.sys / "bus/pci/drivers" / driver)
            (folder / "driver").symlink_to(self.sys / "bus/pci/drivers" / driver)
        return folder

    def bridge(self, parent, address, first, last=None, **options):
        return self.pci(
            parent, address, 0x604, "10b5:9781", buses=(first, last or first), **options
        )

    def amd(self, number, parent=None):
        folder = self.pci(parent, f"d{number}:00.0", 0x380, "1002:7408", "amdgpu")
        write(folder, product_name="AMD Instinct MI250X", gpu_busy_percent=64, serial_number=6921)
        write(folder, mem_info_vram_used=1 << 30, mem_info_vram_total=64 << 30)
        write(folder / "ras", umc_err_count="ue: 1\nce: 3")
        hwmon = folder / "hwmon/hwmon3"
        write(hwmon, temp1_input=38000, temp1_label="edge", temp1_crit=100000)
        write(hwmon, power1_average=91000000, power1_cap=560000000, freq1_input=1700000000)
        write(hwmon, in0_input=818, in0_label="vddgfx")
        node = self.sys / f"class/kfd/kfd/topology/nodes/{number + 2}"
        write(node, gpu_id=500 + number, properties=f"location_id {0xD0 + number << 8}\ndomain 0")
        write(node / "io_links/0", properties="type 2\nnode_to 0\nweight 20")
        write(node / "io_links/1", properties=f"type 11\nnode_to {3 - number}\nweight 15")
        write(self.sys / "class/kfd/kfd/proc/99999999", **{f"vram_{500 + number}": number << 20})
        return folder

    def tool(self, name):
        """A vendor's tool that only notes how it was called."""
        write(Path("tools"), **{name: f'#!/bin/sh\necho "{name} $*" >>changes'})
        Path("tools", name).chmod(0o755)

    def sonde(self, *arguments, **options):
        return sonde(*arguments, env=self.env, **options)

    def smi(self, *arguments, **options):
        return self.sonde("smi", *arguments, **options).stdout

    def devices(self, *arguments):
        return json.loads(self.smi("--json", *arguments))["devices"]


def mixed():
    machine = Machine("nvidia", "ascend", "stc")
    machine.amd(0)
    machine.amd(1)
    machine.pci(None, "e0:00.0", 0x1200, "1da3:1020")
    return machine


def trouble(*names):
    for name in names:
        Path(name).touch()


def changes():
    return Path("changes").read_text().splitlines() if Path("changes").exists() else []


def topology_xml(groups):
    """A machine as hwloc saves it: for each NUMA node, a switch with that many GPUs below it."""
    numbers = iter(range(1, 10000))

    def element(kind, inside="", **attributes):
        text = " ".join(f'{name}="{value}"' for name, value in attributes.items())
        return f'<object type="{kind}" gp_index="{next(numbers)}" {text}>\n{inside}</object>\n'

    def sets(mask):
        names = ("cpuset", "complete_cpuset", "nodeset", "complete_nodeset")
        return dict.fromkeys(names, f"{mask:#010x}")

    def pci(kind, address, ids, inside="", **more):
        ids = f"{ids} [0000:0000] 00"
        return element(kind, inside, pci_busid=f"0000:{address}", pci_type=ids, **more)

    def bridge(address, inside, first, last):
        buses = {"bridge_type": "1-1", "depth": 1, "bridge_pci": f"0000:[{first:02x}-{last:02x}]"}
        return pci("Bridge", address, "0604 [10b5:9781]", inside, **buses)

    packages = ""
    for node, count in enumerate(groups):
        root = 0x20 * node
        below = ""
        for bus in range(root + 2, root + 2 + count):
            gpu = pci("PCIDev", f"{bus:02x}:00.0", "1200 [23e2:0100]")
            below += bridge(f"{root + 1:02x}:{bus - root:02x}.0", gpu, bus, bus)
        inside = bridge(f"{root:02x}:01.0", below, root + 1, root + 31)
        inside += pci("PCIDev", f"{root:02x}:02.0", "0300 [1a03:2000]")
        buses = f"0000:[{root:02x}-{root + 31:02x}]"
        inside = element("Bridge", inside, bridge_type="0-1", depth=0, bridge_pci=buses)
        own = {"os_index": node, **sets(1 << node)}
        inside = element("NUMANode", **own) + element("PU", **own) + inside
        packages += element("Package", inside, **own)
    mask = (1 << len(groups)) - 1
    allowed = dict.fromkeys(("allowed_cpuset", "allowed_nodeset"), f"{mask:#010x}")
    machine = element("Machine", packages, os_index=0, **sets(mask), **allowed)
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">\n{machine}</topology>\n'
    )
