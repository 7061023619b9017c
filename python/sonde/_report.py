"""The verdict of `sonde report`, as objects. docs/json.md describes the fields."""

from __future__ import annotations

import dataclasses
import json
import os
import subprocess
from typing import Any, Literal, TypeVar

from sonde._tool import SondeError, program


@dataclasses.dataclass(frozen=True)
class Variable:
    name: str
    type: str | None
    value: str | None


@dataclasses.dataclass(frozen=True)
class Finding:
    kind: str
    role: Literal["cause", "victim", "context"]
    basis: Literal["recorded", "inferred", "printed"]
    ranks: tuple[int, ...]
    host: str | None
    text: str
    source: str | None
    function: str | None
    file: str | None
    line: int | None
    variables: tuple[Variable, ...]


@dataclasses.dataclass(frozen=True)
class Slow:
    ranks: tuple[int, ...]
    reason: str
    function: str | None
    file: str | None
    line: int | None
    lost_share: float | None
    since_ns: int | None


@dataclasses.dataclass(frozen=True)
class Report:
    outcome: Literal["ok", "crash", "hang", "error", "killed"]
    state: Literal["running", "ended", "unknown"]
    confidence: Literal["certain", "likely", "unknown"]
    host: str | None
    rank: int | None
    cycle: tuple[int, ...]
    attempts: int
    slow: Slow | None
    summary: str
    evidence: tuple[str, ...]
    next_steps: tuple[str, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[str, ...]

    @property
    def cause(self) -> Finding | None:
        """The first cause that has a line to look at, or else the first."""
        causes = [finding for finding in self.findings if finding.role == "cause"]
        causes.sort(key=lambda finding: finding.line is None)
        return causes[0] if causes else None

    def __str__(self) -> str:
        return f"{self.outcome} ({self.confidence}): {self.summary}"


_Record = TypeVar("_Record", Variable, Finding, Slow, Report)


def _ranks(text: str | None) -> tuple[int, ...]:
    """From "0-2,4"."""
    parts = [part.split("-") for part in text.split(",")] if text else []
    return tuple(rank for ends in parts for rank in range(int(ends[0]), int(ends[-1]) + 1))


def _field(name: str, value: Any) -> Any:
    if name in ("ranks", "cycle"):
        return _ranks(value)
    if name == "slow":
        return value and _record(Slow, value)
    if name == "findings":
        return tuple(_record(Finding, one) for one in value)
    if name == "variables":
        return tuple(_record(Variable, one) for one in value or ())
    return tuple(value) if isinstance(value, list) else value


def _record(kind: type[_Record], data: dict[str, Any]) -> _Record:
    """A later sonde's new keys are passed over."""
    return kind(**{f.name: _field(f.name, data.get(f.name)) for f in dataclasses.fields(kind)})


def report(*paths: str | os.PathLike[str], lang: Literal["en", "zh"] = "en") -> Report:
    """Judges run folders, logs, dumps or archives; sonde.data if there are none.

    Raises SondeError if nothing could be read.
    """
    command = [str(program()), "report", "--json", f"--lang={lang}", "--"]
    command += [os.fspath(path) for path in paths]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if not result.stdout:
        raise SondeError(result.stderr.strip() or f"sonde ended with status {result.returncode}")
    return _record(Report, json.loads(result.stdout))
