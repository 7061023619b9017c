"""Runs inside GDB. Stops the program, saves what `bt full` would show, and aborts it there."""

import itertools
import json
import os
import signal
import threading
from typing import Any

import gdb

MOST_ITEMS = 12


def printed(printer: Any) -> Any:
    hint = printer.display_hint() if hasattr(printer, "display_hint") else None
    if hint == "string":
        text = printer.to_string()
        return {"text": text if isinstance(text, str) else string(text.value(), text.length)}
    if not hasattr(printer, "children"):
        return None
    items = [tree(child) for _, child in itertools.islice(printer.children(), MOST_ITEMS)]
    return {"items": items, "is_whole": len(items) < MOST_ITEMS}


def string(pointer: Any, length: int = -1) -> str:
    if pointer.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
        pointer = pointer[0].address
    return str(pointer.string(errors="backslashreplace", length=min(length, 100)))[:100]


def members(value: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for field in value.type.strip_typedefs().fields():
        if hasattr(field, "bitpos") and (field.is_base_class or not field.name):
            found |= members(value[field])
        elif hasattr(field, "bitpos") and not field.artificial:
            found[field.name] = tree(value[field])
    return found


def elements(value: Any) -> list[Any]:
    kind = value.type.strip_typedefs()
    first, last = kind.range()
    items = [value[i] for i in range(first, min(last + 1, first + MOST_ITEMS))]
    is_nested = kind.target().strip_typedefs().code == gdb.TYPE_CODE_ARRAY
    if is_nested and os.environ["SOURCE"].endswith(".f90"):
        return elements(items[0]) if items else []
    return [tree(item) for item in items]


def tree(value: Any) -> Any:
    """None for what GDB cannot show."""
    if not isinstance(value, gdb.Value):
        return value
    try:
        return known_tree(value)
    except (gdb.error, RuntimeError, ValueError, OverflowError):
        return None


def known_tree(value: Any) -> Any:
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return tree(value.referenced_value())
    if printer := gdb.default_visualizer(value):
        is_pointer = "_ptr<" in kind.name or kind.name.startswith(("std::tuple", "std::optional"))
        return None if is_pointer else printed(printer)
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return {"members": members(value)}
    is_text = kind.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY) and (
        kind.target().strip_typedefs().name == "char"
    )
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return {"text": string(value)[: kind.sizeof]} if is_text else {"items": elements(value)}
    if value.is_optimized_out or "synthetic" in str(value):
        return None
    if kind.code == gdb.TYPE_CODE_STRING:
        return {"text": value.string(errors="backslashreplace", length=kind.sizeof).rstrip(" ")}
    if is_text and int(value) != 0 and "error" not in str(value):
        return {"text": string(value)}
    if kind.code == gdb.TYPE_CODE_FLT:
        return {"real": repr(float(value)), "size": kind.sizeof}
    return {"word": str(value).split("::")[-1]} if kind.code == gdb.TYPE_CODE_ENUM else int(value)


def variables(frame: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    block = frame.block()
    while True:
        for symbol in block:
            is_later = symbol.line >= frame.find_sal().line and not symbol.is_argument
            # A class holds anything until its constructor has run, and GDB follows that.
            is_raw = is_later and symbol.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT
            if (symbol.is_argument or symbol.is_variable) and not symbol.name.startswith("_"):
                try:
                    found.setdefault(symbol.name, None if is_raw else tree(symbol.value(frame)))
                except gdb.error:
                    found.setdefault(symbol.name, None)
        if block.function is not None:
            return found
        block = block.superblock


class Line(gdb.Breakpoint):
    """All lines count together, and the one that is reached last stops the program."""

    left = int(os.environ["LINES_TO_RUN"])

    def stop(self) -> bool:
        Line.left -= 1
        return Line.left <= 0


def main() -> None:
    places: Any = gdb.decode_line(os.environ["SOURCE"] + ":1")[1]
    table = places[0].symtab.linetable()
    lines = [Line(f"{os.environ['SOURCE']}:{line}") for line in table.source_lines()]
    gdb.execute("set auto-solib-add off")
    gdb.execute("starti")
    # A program that waits is as good a sample where it does that.
    timer = threading.Timer(4, os.kill, [gdb.selected_inferior().pid, signal.SIGINT])
    timer.daemon = True
    timer.start()
    gdb.execute("continue")
    timer.cancel()
    with open("left", "w") as out:
        out.write(str(Line.left))
    if Line.left > 0:
        gdb.execute("thread 1")
    gdb.execute("sharedlibrary libstdc" if Line.left <= 0 else "sharedlibrary")
    frames = []
    frame: Any = gdb.newest_frame()
    while frame is not None:
        place = frame.find_sal()
        if place.symtab and place.symtab.filename.endswith(os.environ["SOURCE"]):
            frame.select()
            if frame.type() != gdb.TAILCALL_FRAME:
                frames.append({"pc": hex(frame.pc()), "variables": variables(frame)})
        frame = frame.older()
    with open("gdb.json", "w") as out:
        json.dump(frames, out)
    for line in lines:
        line.delete()
    gdb.execute("handle SIGABRT nostop pass")
    gdb.execute("signal SIGABRT")


main()
