"""Lookups and indexing in libjvm, against llvm-symbolizer and llvm-gsymutil."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
from harness import SONDE, Row, compare, faster, run_once, smaller


def lookups(folder: Path, label: str, targets: dict[int, float]) -> Iterator[Row]:
    library = harness.libjvm()
    for count, target in targets.items():
        addresses = folder / "addresses"
        addresses.write_text(harness.address_lines(harness.random_addresses(library, count)))
        ours, peer = compare(
            partial(run_once, [SONDE, "addr2line", "-fiC", "-e", library], addresses),
            partial(run_once, ["llvm-symbolizer-19", "-e", library], addresses),
        )
        yield faster(f"{count:,} addresses, {label}", ours, peer, target)
        yield smaller(f"{count:,} addresses, {label}: memory", ours, peer, 0.7)


def rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        yield from lookups(folder, "no index", {50: 4, 100_000: 4})
        debug = harness.debug_file(harness.libjvm())
        ours, peer = compare(
            partial(run_once, [SONDE, "index", debug]),
            partial(
                run_once,
                ["llvm-gsymutil-19", "--convert", debug, "-o", folder / "gsym"],
            ),
            rounds=3,
        )
        yield faster("Indexing", ours, peer, 3)
        yield from lookups(folder, "indexed", {50: 50, 100_000: 15})
