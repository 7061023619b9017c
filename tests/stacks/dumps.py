"""Writes a real crash in each of the vendor's dialects, from what GDB saw of it."""

import functools
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from support import build, call, need


def library(*flags):
    return build("library.c", "-shared", "-fPIC", *flags)


@dataclass
class Crash:
    frames: list  # Of (pc, base, path).
    maps: list  # The lines of /proc/<pid>/maps.

    def rows(self):
        for line in self.maps:
            extent, _, offset, _, _, *path = line.split(None, 5)
            start, end = (int(number, 16) for number in extent.split("-"))
            yield start, end, int(offset, 16), "".join(path)

    def stack(self, form="#{n:02} {pc:#018x} {base:#018x} {path}\n"):
        return "".join(
            form.format(n=n, pc=pc, base=base, path=path)
            for n, (pc, base, path) in enumerate(self.frames)
        )

    def older(self):
        return (
            "[process]\ncrash reason:11\ncrash pid:900\ncrash tid:902\n\n[stack]\n"
            f"Thread 1 (900, job)\n\nThread 2 (902, worker)\n{self.stack()}\n"
            "[maps]\n" + "\n".join(self.maps) + "\n\n[process status]\nName:\tjob\n"
        )

    def current(self):
        header = (
            "crash task:./job\ncrash reason: signal 11\nkernel version: Linux box 6.1.0 #1 SMP\n"
        )
        return self.older().replace("crash reason:11\n", header) + "[main logcat]\n#1 0x1 0x2 x\n"

    def converted(self):
        return self.current().replace(", worker)", ")").replace(", job)", ")")

    def fixed_binary(self):
        lines = b"".join(line.encode().ljust(256, b"\0") for line in self.stack().splitlines(True))
        content = struct.pack("<2H1028x256s3i", 0xAC23, 1, b"./job", 900, 902, 11).ljust(
            1584, b"\0"
        )
        content += struct.pack("<i16si8192s", 900, b"job", -1, b"")
        content += struct.pack("<i16si8192s", 902, b"worker", len(self.frames) - 1, lines)
        return content.ljust(8431152, b"\0") + "\n".join(["[maps]", *self.maps]).encode()

    def sectioned_binary(self, table=5920, frame_size=704):
        """The table is there on x86-64, and further on where the machine's context is larger."""
        frames = b"".join(
            struct.pack("<8xIiQ24xQ512s136x", n, 902, pc, base, path.encode())
            for n, (pc, base, path) in enumerate(self.frames)
        )
        parts = {
            "stack": frames,
            "maps": "\n".join(self.maps).encode() + b"\n",
            "process status": b"Name:\tjob\n",
        }
        header, body = struct.pack("<3i", 900, 902, 11).ljust(table, b"\0"), b""
        for title, part in parts.items():
            count, size, kind = (len(self.frames), frame_size, 1) if not body else (1, len(part), 2)
            numbers = table + 640 + len(body), count, size, len(part), kind
            header += struct.pack("<?35s5I8x", True, f"[{title}]".encode(), *numbers)
            body += part
        return header.ljust(table + 640, b"\0") + body

    def device(self):
        return "[stack]\n" + self.stack("#{n} {pc:#18x} {base:#18x} {path}\n")

    def from_core(self):
        table = "".join(
            f"{s:#x} {e:#18x} {e - s:#10x} {o:#10x} {p}\n" for s, e, o, p in self.rows()
        )
        return (
            "[process]\ncrash reason: SIGSEGV\ncrash pid: 900\ncrash tid: 902\n\n[stack]\n"
            f"Thread 1 (902)\n{self.stack()}\n[maps]\n    Start Addr    End Addr\n{table}"
        )

    def from_core_older(self):
        return (
            "[process info]\ncrash reason:  signal SIGSEGV\nstart time: \ncrash pid: 900\n\n"
            "[stack]\nThread 3\n" + self.stack("#{n} {pc:#x} {base:#x} {path}\n")
        )

    def coretrace(self):
        rows = "".join(f"{s:08x}-{e:08x} {p}\n" for s, e, _, p in self.rows() if p.startswith("/"))
        return f"Signal 11 pid 902\n{rows}PID 902 TGID 900 comm worker\n" + self.stack(
            "#{n} {pc:016x}\n"
        )


@functools.cache
def observe(*arguments, flags=(), compiler="gcc"):
    need("gdb")
    program = build(
        "crashes.c", "-rdynamic", "-fno-optimize-sibling-calls", *flags, compiler=compiler
    )
    Path("observe.py").write_text(
        "gdb.execute('run')\n"
        "frame = gdb.newest_frame()\n"
        "while frame:\n"
        "    if frame.type() in (gdb.NORMAL_FRAME, gdb.SIGTRAMP_FRAME): print('pc', frame.pc())\n"
        "    frame = frame.older()\n"
        "print(open(f'/proc/{gdb.selected_inferior().pid}/maps').read())\n"
    )
    text = call("gdb", "-nx", "-batch", "-x", "observe.py", "--args", program, *arguments).stdout
    Path("observe.py").unlink()
    crash = Crash([], re.findall(r"^\w+-\w+ [-r].*?(?= *$)", text, re.M))
    for pc in map(int, re.findall(r"^pc (\d+)$", text, re.M)):
        (path,) = [path for start, end, _, path in crash.rows() if start <= pc < end]
        crash.frames.append((pc, min(row[0] for row in crash.rows() if row[3] == path), path))
    return crash
