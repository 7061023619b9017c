"""What `sonde info` and `sonde stacks` print."""

import contextlib
import itertools
from collections.abc import Iterator

import gdb

from .device import Device, current_pc

DEEPEST = 256

Tree = dict[str, tuple[list[int], "Tree"]]


@contextlib.contextmanager
def keeping_selection() -> Iterator[None]:
    thread, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        yield
    finally:
        if thread.is_valid():
            thread.switch()
            frame.select()


def info(device: Device) -> str:
    rows = [["device", "cluster", "core", "phy-core", "pc", "status", "focus"]]
    focus = device.focus()
    with keeping_selection():
        for core in device.cores():
            core.thread.switch()
            numbers = core.place.device, core.place.cluster, core.place.core, core.number
            star = "*" if core == focus else ""
            rows.append([*map(str, numbers), f"{current_pc():#x}", device.status(), star])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.rjust, row, widths)).rstrip() + "\n" for row in rows)


def frames() -> list[str]:
    """Of the selected core, the outermost first."""
    found: list[str] = []
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame is not None and len(found) < DEEPEST:
        place = frame.find_sal()
        where = f" at {place.symtab.filename}:{place.line}" if place.symtab else ""
        found.append((frame.name() or f"{frame.pc():#x}") + where)
        frame = frame.older()
    return found[::-1]


def number_set(numbers: list[int]) -> str:
    runs = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def tree_lines(tree: Tree, above: list[int], indent: str) -> Iterator[str]:
    for frame, (cores, inner) in tree.items():
        own_indent = indent if cores == above else indent + "  "
        if cores != above:
            yield f"{indent}{'cores' if cores[1:] else 'core'} {number_set(cores)}\n"
        yield f"{own_indent}{frame}\n"
        yield from tree_lines(inner, cores, own_indent)


def stacks(device: Device) -> str:
    """One tree, from the outermost frame inwards, that branches where the cores differ."""
    tree: Tree = {}
    with keeping_selection():
        for core in device.cores():
            core.thread.switch()
            level = tree
            for frame in frames():
                cores, level = level.setdefault(frame, ([], {}))
                cores.append(core.number)
    return "".join(tree_lines(tree, [], ""))
