"""Makes a GPU's core dump by cudacoredump.h, around a real cubin."""

import struct
from pathlib import Path

from support import build, marked_line, sonde

SCATTER = "_ZN4grid7scatterIiEEvPT_l"
BASE = 0x7F12_3400_0000
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
USER = 0x8000_0000


def relocated(cubin):
    """The cubin as the driver has loaded it, and the extents of its functions."""
    data = bytearray(Path(cubin).read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
    sections = [list(SECTION.unpack_from(data, table + 64 * i)) for i in range(count)]
    for i, section in enumerate(sections):
        section[3] = BASE + 0x1000 * i if section[2] & 4 else 0
        SECTION.pack_into(data, table + 64 * i, *section)
    (symbols,) = [section for section in sections if section[1] == 2]
    values, functions = [], {}
    for at in range(symbols[4], symbols[4] + symbols[5], SYMBOL.size):
        name, info, other, index, value, size = SYMBOL.unpack_from(data, at)
        values.append(value + (sections[index][3] if index < count else 0))
        SYMBOL.pack_into(data, at, name, info, other, index, values[-1], size)
        text = data[sections[symbols[6]][4] + name :].split(b"\0")[0].decode()
        functions[text] = range(values[-1], values[-1] + size, 16)
    for section in sections:
        for at in range(section[4], section[4] + section[5], 24) if section[1] == 4 else []:
            offset, kind, symbol, addend = struct.unpack_from("<QIIq", data, at)
            if kind == 2:
                struct.pack_into(
                    "<Q", data, sections[section[7]][4] + offset, values[symbol] + addend
                )
    return bytes(data), functions


class Dump:
    def __init__(self):
        self.body, self.names, self.sections = bytearray(64), bytearray(1), [bytes(64)]

    def add(self, name, kind, rows, parent=(0, 0)):
        """Returns the section's number."""
        content = b"".join(rows)
        place = len(self.body), len(content)
        self.sections.append(
            SECTION.pack(len(self.names), kind, 0, 0, *place, *parent, 8, len(rows[0]))
        )
        self.names += name.encode() + b"\0"
        self.body += content + bytes(-len(content) % 8)
        return len(self.sections) - 1

    def finish(self):
        names = self.add(".shstrtab", 3, [bytes(self.names) + b".shstrtab\0"])
        header = struct.pack(
            "<HHIQQQIHHHHHH", 4, 190, 1, 0, 0, len(self.body), 0, 64, 0, 0, 64, names + 1, names
        )
        self.body[:64] = b"\x7fELF\2\1\1\x33\7".ljust(16, b"\0") + header
        return bytes(self.body) + b"".join(self.sections)


def address_on(line, image, function):
    Path("loaded.cubin").write_bytes(image)
    lines = sonde("addr2line", "-e", "loaded.cubin", *map(hex, function)).stdout.splitlines()
    return next(pc for pc, place in zip(function, lines, strict=True) if place.endswith(f":{line}"))


def gpu_core(path, seen_by="lane", exception=14, is_precise=True, lines=True, growth=0):
    """Block (7,0,0) on GPU 1 has faulted in put(). `growth` is what a later driver adds to rows."""
    image, functions = relocated(
        build("faulty.cu", "-cubin", "-arch=sm_90", "-lineinfo", compiler="nvcc")
    )
    kernel = functions[SCATTER]
    store = address_on(marked_line("faulty.cu", "store"), image, kernel)
    helper = functions[f"${SCATTER}$_Z3putPil"]
    calls = [pc for pc in reversed(kernel) if pc < helper[0]]
    returns = address_on(marked_line("faulty.cu", "call"), image, calls) + 16
    if not lines:
        image = image.replace(b".debug_line\0", b".debug_none\0")
    dump = Dump()

    def table(name, kind, layout, rows, parent=(0, 0)):
        packed = [struct.pack("<" + layout, *row) + bytes(growth) for row in rows]
        return dump.add(".cudbg." + name, USER + kind, packed, parent)

    dump.add(".strtab", 3, [b"\0NVIDIA H1\0GH100GL-A\0sm_90\0"])
    shape = 2, 32, 32, 255, 8, 9, 0, 16, 0
    devices = table("devtbl", 9, "3Q12I", [(1, 11, 21, n, n, 0, *shape) for n in (0, 1)])
    contexts = table("ctxtbl", 10, "4Q2I", [(0x51, 0, 0, 0, 1, 4711)], (devices, 1))
    modules = table("modtbl", 16, "Q", [(0x61,)], (contexts, 0))
    dump.add(".cudbg.relfimg", USER + 7, [image], (modules, 0))
    grids = [
        (number, 0x51, 0x71 + number, entry, 0x61, 0, 0, 1, 0, 2, 8, 8, 1, 1, 32, 1, 1, 0, 4711)
        for number, entry in [(11, functions["_Z4fillPil"][0]), (12, kernel[0])]
    ]
    table("gridtbl", 12, "7Q12I", grids[seen_by == "unit" :], (devices, 1))
    own = (exception, is_precise, store) if seen_by == "unit" else (0, 0, 0)
    units = table("smtbl", 11, "4IQ", [(0, 0, 0, 0, 0), (1, 0, *own)], (devices, 1))
    if seen_by != "unit":
        blocks = table("ctatbl", 13, "Q4I", [(12, 7, 0, 0, 0)], (units, 1))
        has_pc = is_precise and seen_by != "nobody"
        warps = table("wptbl", 14, "Q6I", [(store * has_pc, 0, 3, 3, 0, has_pc, 0)], (blocks, 0))
        kinds = 0, exception if seen_by == "lane" else 0
        pc = store + 16 * is_precise
        rows = [(pc, pc - kernel[0], n, n, 0, 0, kind, 1, 0, 0) for n, kind in enumerate(kinds)]
        lanes = table("lntbl", 15, "2Q8I", rows, (warps, 0))
        for lane in 0, 1:
            table("bt", 8, "2Q2I", [(returns - kernel[0], returns, 0, 0)], (lanes, lane))
            dump.add(".cudbg.regs", USER + 5, [bytes(4)] * 255, (lanes, lane))
            dump.add(".cudbg.pred", USER + 17, [bytes(4)] * 8, (lanes, lane))
    Path(path).write_bytes(dump.finish())
    return Path(path)
