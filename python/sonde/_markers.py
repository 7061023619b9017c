"""Steps and ranges. They call the libraries that `sonde run` has put into the process."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from typing import Any, Callable


def _nothing(*_: object) -> None:
    pass


@functools.lru_cache(maxsize=None)
def _function(library: str | None, name: str) -> Callable[..., Any]:
    # PyDLL keeps the GIL, so that a marker does not hand it to another thread.
    try:
        function: Callable[..., Any] = getattr(ctypes.PyDLL(library), name)
    except (OSError, AttributeError):
        return _nothing
    return function


_TRACER = os.environ.get("SONDE_TRACE_LIBRARY")


def step() -> None:
    """Call it once in each step of the main loop.

    `sonde status` then shows each rank's step, the watchdog counts steps as progress, and the
    verdict compares their times.
    """
    _function(None, "sonde_step")()


class range(contextlib.ContextDecorator):
    """Names a stretch of this thread's time in a trace. Use it with `with`, or as a decorator."""

    def __init__(self, name: str) -> None:
        self._name = name.encode(errors="replace")

    def __enter__(self) -> None:
        if _TRACER:
            _function(_TRACER, "sonde_range_push")(self._name)

    def __exit__(self, *_: object) -> None:
        if _TRACER:
            _function(_TRACER, "sonde_range_pop")()
