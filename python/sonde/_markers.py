"""Steps and ranges. They call the libraries that `sonde run` has put into the process."""

from __future__ import annotations

import ctypes
import functools
import inspect
import os
import threading
from typing import Any, Callable, TypeVar, cast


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


class _Open(threading.local):
    def __init__(self) -> None:
        self.ranges: list[range] = []


_open = _Open()
_Function = TypeVar("_Function", bound=Callable[..., Any])


class range:
    """Names a stretch of this thread's time in a trace. Use it with `with`, or as a decorator.

    A thread's ranges nest. Where those of two asyncio tasks overlap, the later one is cut in two.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a range needs a name, as in sonde.range("forward")')
        self._name = name.encode(errors="replace")

    def __enter__(self) -> None:
        if _TRACER:
            _open.ranges.append(self)
            _function(_TRACER, "sonde_range_push")(self._name)

    def __exit__(self, *_: object) -> None:
        # A generator may be finished by another thread.
        if not _TRACER or self not in _open.ranges:
            return
        later = []
        while True:
            _function(_TRACER, "sonde_range_pop")()
            innermost = _open.ranges.pop()
            if innermost is self:
                break
            later.append(innermost)
        for other in reversed(later):
            other.__enter__()

    def __call__(self, function: _Function) -> _Function:
        async def awaiting(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        def yielding(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return (yield from function(*arguments, **keywords))

        def calling(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        wrapper: Callable[..., Any] = calling
        if inspect.iscoroutinefunction(function):
            wrapper = awaiting
        elif inspect.isgeneratorfunction(function):
            wrapper = yielding
        return cast(_Function, functools.wraps(function)(wrapper))
