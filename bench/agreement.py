"""How often sonde and llvm-symbolizer give the same functions, files, lines and inline chains.

Names are compared mangled, since the two demanglers spell some types differently.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import harness
from harness import SONDE, Row, installed, output

COUNT = 100_000

# Per inline level: function, file, line.
Chain = list[tuple[str, str, int]]


def parse(text: str) -> list[Chain]:
    """Reads the output of `addr2line -a -f -i`."""
    chains = []
    for block in re.split(r"^0x[0-9a-f]+\n", text, flags=re.MULTILINE)[1:]:
        lines = block.splitlines()
        chain = []
        for function, place in zip(lines[::2], lines[1::2], strict=True):
            file, line = place.split(" (discriminator")[0].rsplit(":", 1)
            chain.append((function, file, 0 if line == "?" else int(line)))
        chains.append(chain)
    return chains


def difference(ours: Chain, peer: Chain) -> str:
    if len(ours) != len(peer):
        return "another number of inline levels"
    if [level[1:] for level in ours] == [level[1:] for level in peer]:
        return "another function name"
    if peer[0][2] == 0 and ours[0][1] == "??":
        return "no line; LLVM shows a file name from the symbol table"
    return "another file or line"


def check(binary: Path) -> Row:
    addresses = harness.random_addresses(binary, COUNT)
    asked = harness.address_lines(addresses)
    llvm = ["llvm-symbolizer-19", "--output-style=GNU", "--no-demangle"]
    peer = parse(output(*llvm, "-afi", "-e", binary, stdin=asked))
    direct = output(SONDE, "addr2line", "-afi", "-e", binary, stdin=asked)
    output(SONDE, "index", binary)
    same = direct == output(SONDE, "addr2line", "-afi", "-e", binary, stdin=asked)
    classes = defaultdict(list)
    for address, our_chain, peer_chain in zip(addresses, parse(direct), peer, strict=True):
        if our_chain != peer_chain:
            classes[difference(our_chain, peer_chain)].append((address, our_chain, peer_chain))
    agreed = COUNT - sum(map(len, classes.values()))
    for name, cases in classes.items():
        address, our_chain, peer_chain = cases[0]
        example = f"{address:#x}: sonde {our_chain}, LLVM {peer_chain}"
        print(f"{binary.name}: {len(cases)} times {name}, as at {example}", file=sys.stderr)
    if not same:
        sys.exit(f"{binary.name}: the index gives other answers")
    what = f"Equal answers in {binary.name}"
    return Row(what, f"{agreed:,}", f"{COUNT:,}", agreed / COUNT, 0.999)


def rows() -> Iterator[Row]:
    for binary in (
        installed("usr/bin/python3.11d"),
        installed("usr/lib/*/debug/libstdc++.so.6"),
        harness.libjvm(),
    ):
        with harness.scratch():
            yield check(binary)
