"""Lookups by sonde and by llvm-symbolizer, in one form."""

import re

from support import call, need, sonde


def code_addresses(binary, most=3000):
    """Addresses spread over every function that has a size."""
    found = []
    for start, size in re.findall(
        r"^(\w+) (\w+) [tTW] ", call("llvm-nm-19", "-S", binary).stdout, re.M
    ):
        found += range(int(start, 16), int(start, 16) + int(size, 16))
    assert found
    return "".join(f"{address:#x}\n" for address in found[:: len(found) // most + 1])


def levels(text):
    """The lines of `addr2line -afi`, less what the two tools spell differently."""
    text = re.sub(r" \(discriminator \d+\)", "", text)
    text = re.sub(r"^.*:[0?]$", "no line", text, flags=re.M)
    return re.sub(r"^0x0*(?=.)", "0x", text, flags=re.M).splitlines()


def ours(binary, addresses, *options, **more):
    return levels(
        sonde("addr2line", "-afi", "-e", binary, *options, input=addresses, **more).stdout
    )


def llvms(binary, addresses):
    need("llvm-symbolizer-19")
    options = "--output-style=GNU", "--no-demangle", "-afi"
    return levels(call("llvm-symbolizer-19", *options, "-e", binary, input=addresses).stdout)
