"""Puts a running script under `sonde run`."""

from __future__ import annotations

import os
import signal
import sys
import threading
import warnings
from pathlib import Path
from typing import Sequence

from sonde._tool import SondeError, program

_FORKED_WITHOUT_EXEC = 0x40
# A module is found again from the folder in which the program began. This is the best guess at it.
_FIRST_FOLDER = os.path.realpath("/proc/self/cwd")


def _command() -> list[str]:
    """With the interpreter's own options, which sys.argv lacks."""
    words = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
    return [sys.executable, *map(os.fsdecode, words)]


def _is_fork() -> bool:
    flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


def _has_moved(script: str) -> bool:
    """Whether the command line would mean something else in the current folder."""
    if os.path.realpath("/proc/self/cwd") != _FIRST_FOLDER:
        return True
    is_module = getattr(sys.modules["__main__"], "__spec__", None) is not None
    return not is_module and not any(
        os.path.isfile(word) and os.path.samefile(word, script) for word in _command()[1:]
    )


def _obstacle() -> str | None:
    """Why this process cannot start again."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    if script is None or not os.path.isfile(script) or "ipykernel" in sys.modules:
        return "the program is no script file that can be started again"
    processes = sys.modules.get("multiprocessing")
    is_worker = processes is not None and processes.parent_process() is not None
    is_worker = is_worker or _is_fork() or "--multiprocessing-fork" in _command()
    if is_worker or script.endswith("default_worker.py"):
        return "this process is a worker; call it in the program that starts the workers"
    if _has_moved(script):
        return "the current folder has changed; call it before os.chdir"
    if "mpi4py.MPI" in sys.modules:
        return "MPI has been started; call it before importing mpi4py.MPI"
    if threading.active_count() > 1:
        return "other threads are running; call it before they start"
    return None


def watch(
    folder: str | os.PathLike[str] | None = None,
    *,
    watchdog: float | None = None,
    kill: bool = False,
    flags: Sequence[str] = (),
) -> None:
    """Starts this script again under `sonde run`, for a job whose launcher cannot be changed.

    Call it first in the script, since what comes before it runs twice. Under `sonde run` it does
    nothing. Where the script cannot be started again, it warns, and the script goes on unwatched.

    `folder` is the run folder. `watchdog` is the seconds without progress after which sonde
    reports a hang, and with `kill` it also ends the job. `flags` are any others of `sonde run`.
    """
    # Without a run folder or with --no-agent, `sonde run` sets no variable of its own.
    if os.environ.get("SONDE_DIR") or os.environ.get("SONDE_WATCHED"):
        return
    if isinstance(flags, str):
        raise TypeError("flags is a list of words")
    if kill and watchdog is None and not flags:
        raise ValueError("kill needs a watchdog")
    words = ["run", *flags]
    words += [] if folder is None else ["--output", os.fspath(folder)]
    words += [] if watchdog is None else ["--watchdog", str(watchdog)]
    words += ["--kill"] if kill else []
    try:
        obstacle = _obstacle()
        if obstacle is not None:
            raise SondeError(obstacle)
        _replace_process([str(program()), *words, "--", *_command()])
    except (SondeError, OSError) as error:
        warnings.warn(f"sonde is not watching: {error}", stacklevel=2)


def _replace_process(command: list[str]) -> None:
    for stream in sys.stdout, sys.stderr:
        if stream is not None:
            stream.flush()
    # Python ignores these two, and the job would inherit that.
    earlier = {n: signal.signal(n, signal.SIG_DFL) for n in (signal.SIGPIPE, signal.SIGXFSZ)}
    try:
        os.execve(command[0], command, {**os.environ, "SONDE_WATCHED": "1"})
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
