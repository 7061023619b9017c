"""Checks that each file of a unity build also compiles by itself.

In a unity build, a file can lean on what an earlier one of its layer has included or defined.
"""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# These are precompiled, which halves the time, but only for a file that includes both anyway.
COMMON = {"base/error.h", "base/file.h"}


@functools.cache
def includes(path):
    names = set(re.findall(r'^#include "(.*)"', path.read_text(), re.M))
    own = [ROOT / "src" / name for name in names if (ROOT / "src" / name).exists()]
    return names.union(*map(includes, own))


def errors_of(unit, pool, scratch):
    words = shlex.split(unit["command"])
    compiler = [*words[: words.index("-o")], "-O0", "-g0", "-w"]

    def run(*arguments):
        command = [*compiler, *arguments]
        result = subprocess.run(command, cwd=unit["directory"], capture_output=True, text=True)
        return result.stderr if result.returncode != 0 else ""

    def check(source):
        common = ["-include", header] if includes(source) >= COMMON else []
        return run("-fsyntax-only", *common, source)

    sources = [Path(name) for name in re.findall(r'"(.*)"', Path(unit["file"]).read_text())]
    header = scratch / "common.h"
    header.write_text("".join(f'#include "{name}"\n' for name in sorted(COMMON)))
    run("-xc++-header", header, "-o", f"{header}.gch")
    return [error for error in pool.map(check, sources) if error]


def main(build):
    commands = json.loads((build / "compile_commands.json").read_text())
    units = [unit for unit in commands if "/Unity/" in unit["file"]]
    assert units, "this is no unity build"
    with ThreadPoolExecutor(os.cpu_count()) as pool, tempfile.TemporaryDirectory() as scratch:
        errors = [error for unit in units for error in errors_of(unit, pool, Path(scratch))]
    print(*errors, f"{len(errors)} files do not compile alone", sep="\n")
    return bool(errors)


sys.exit(main(Path(sys.argv[1])))
