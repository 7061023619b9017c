"""Small ways of driving GDB."""

import contextlib
import signal
import threading
from collections.abc import Iterator

import gdb


def quietly(command: str) -> str:
    """What a command would have printed."""
    with gdb.with_parameter("suppress-cli-notifications", True):
        return gdb.execute(command, to_string=True) or ""


def select(inferior: gdb.Inferior) -> None:
    if gdb.selected_inferior() != inferior:
        quietly(f"inferior {inferior.num}")


@contextlib.contextmanager
def selected(inferior: gdb.Inferior) -> Iterator[None]:
    before = gdb.selected_inferior()
    select(inferior)
    try:
        yield
    finally:
        select(before)


def address_of(symbol: str) -> int | None:
    """In the selected inferior. It needs no debug information."""
    try:
        with gdb.with_parameter("language", "c"):
            return int(gdb.parse_and_eval(f"(unsigned long long) &{symbol}"))
    except gdb.error:
        return None


def is_alive(inferior: gdb.Inferior) -> bool:
    return inferior.is_valid() and inferior.pid != 0


def is_running() -> bool:
    thread = gdb.selected_thread()
    return thread is not None and thread.is_running()


@contextlib.contextmanager
def interrupting_after(seconds: float) -> Iterator[None]:
    """Stops what the block resumes, if that has not stopped by itself in time."""
    is_over = False

    def interrupt() -> None:
        if not is_over:
            gdb.execute("interrupt")

    timer = threading.Timer(seconds, gdb.post_event, [interrupt])
    # GDB's signals must not go to another thread.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    timer.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        yield
    finally:
        is_over = True
        timer.cancel()


def note(text: str) -> None:
    gdb.write(f"[{text}]\n")
