"""One source file may hold code for both sides, and each side's program has only its own lines.

GDB moves a breakpoint to the next line that has code. On the other side that is in some unrelated
function, so such a location is disabled wherever another one has the very line.
"""

import re

import gdb


def disable_strays(breakpoint: gdb.Breakpoint) -> None:
    asked = re.search(r"(?:^|:|-line )(\d+)$", breakpoint.location or "")
    if asked is None or not breakpoint.visible:
        return
    places = [place for place in breakpoint.locations if place.source]
    exact = [place for place in places if place.source[1] == int(asked[1])]
    sides = {side for place in exact for side in place.thread_groups}
    for place in places:
        if exact and place.enabled and sides.isdisjoint(place.thread_groups):
            place.enabled = False
