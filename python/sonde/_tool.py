"""Finds the sonde program and its libraries."""

from __future__ import annotations

import shutil
from pathlib import Path


class SondeError(Exception):
    """sonde is not installed, or could not do what it was asked to."""


def program() -> Path:
    """The one that came with this package, or else the one on PATH."""
    # pip puts the tool under the prefix of the environment, wherever that has its packages.
    for folder in Path(__file__).resolve().parents:
        own = folder / "lib/sonde/bin/sonde"
        if own.is_file():
            return own
    found = shutil.which("sonde")
    if found is None:
        raise SondeError("the sonde program is neither beside this package nor on PATH")
    return Path(found).resolve()


def library(name: str) -> Path:
    prefix = program().parent.parent
    for folder in prefix / "lib", prefix / "lib/sonde/lib":
        if (folder / name).is_file():
            return folder / name
    raise SondeError(f"{prefix / 'lib' / name} is missing")
