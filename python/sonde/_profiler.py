"""Samples a part of a program."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import time
import warnings
from pathlib import Path
from typing import Iterator

from sonde._tool import SondeError, library


@functools.lru_cache(maxsize=None)
def _sampler() -> ctypes.CDLL:
    try:
        sampler = ctypes.CDLL(str(library("libsonde_python.so")))
    except OSError as error:
        raise SondeError(str(error)) from None
    sampler.sonde_error.restype = ctypes.c_char_p
    sampler.sonde_profile_create.restype = ctypes.c_void_p
    sampler.sonde_profile_data.restype = ctypes.c_void_p
    return sampler


def _save(sampler: ctypes.CDLL, handle: ctypes.c_void_p, folder: Path) -> None:
    size = ctypes.c_size_t()
    data = sampler.sonde_profile_data(handle, sampler.sonde_rank(), ctypes.byref(size))
    if data is None:
        raise OSError(sampler.sonde_error().decode())
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{os.uname().nodename}-{os.getpid()}-{time.time_ns()}.profile"
    draft = path.with_suffix(".tmp")
    draft.write_bytes(ctypes.string_at(data, size.value))
    draft.replace(path)


@contextlib.contextmanager
def profile(folder: str | os.PathLike[str] = "sonde.profile") -> Iterator[None]:
    """Samples the CPU time of all threads inside the block, with Python's and native frames.

    Each use adds a file to `folder`, and `sonde profile FOLDER` shows them together. It needs no
    `sonde run`, and it takes over SIGPROF. If the profile cannot be saved, there is a warning and
    the program goes on.
    """
    sampler = _sampler()
    place = Path(folder).absolute()
    owner = os.getpid()
    handle = ctypes.c_void_p(sampler.sonde_profile_create())
    if not handle:
        raise SondeError(sampler.sonde_error().decode())
    sampler.sonde_profile_start(handle)
    try:
        yield
    finally:
        sampler.sonde_profile_stop(handle)
        try:
            if os.getpid() == owner:
                _save(sampler, handle, place)
        except OSError as error:
            warnings.warn(f"sonde: the profile is not saved: {error}", stacklevel=3)
        sampler.sonde_profile_destroy(handle)
