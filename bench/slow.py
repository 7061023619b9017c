"""Runs jobs that are slow for a known reason, and balanced ones, and scores `report.slow` on each.

The jobs and their truths are in faults/slow/cases.toml, whose first lines explain its keys.
"""

import argparse
import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import tomllib

from faults import EXTRAS, Unscored, environment, run_job, step, table_row
from harness import ROOT

PROGRAMS = ROOT / "bench/faults/slow"
BALANCED_RUNS = 20

Slow = dict[str, Any] | None


@dataclass
class Case:
    name: str
    files: list[str]
    job: str
    build: str = ""
    ranks: str = ""
    reason: str = ""
    function: str = ""
    extra: str = ""


def load_cases() -> list[Case]:
    table = tomllib.loads((PROGRAMS / "cases.toml").read_text())
    return [Case(name, **row) for name, row in table.items()]


def ask(case: Case, flags: str, folder: Path) -> Slow:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in case.files:
        shutil.copy(PROGRAMS / name, folder)
    with tempfile.TemporaryDirectory(prefix="sonde-job-") as temporary:
        env = environment(case.extra, temporary)
        step(case.build, folder, env)
        run_job(f"sonde run {flags} -- {case.job}", folder, env)
        report = json.loads(step("sonde report --json sonde.data", folder, env))
    if report["outcome"] != "ok":
        raise Unscored(f"the outcome is {report['outcome']}")
    slow: Slow = report["slow"]
    return slow


def mistakes(case: Case, slow: Slow, has_profile: bool) -> list[str]:
    if not slow or not case.reason:
        return [] if not slow and not case.reason else ["alarm" if slow else "not found"]
    # Fortran and C++ add to a function's name.
    names = re.findall(r"\w+", slow["function"] or "")
    is_named = any(re.fullmatch(rf"(\w*_MOD_)?{case.function}_?", name) for name in names)
    hits = {
        "rank": slow["ranks"] == case.ranks,
        "reason": slow["reason"] == case.reason,
        "function": is_named or not (has_profile and case.function),
    }
    return [part for part, is_right in hits.items() if not is_right]


def scored(what: str, runs: Sequence[tuple[Case, str]], keep: Path | None) -> Iterator[str]:
    right = 0
    for case, flags in runs:
        name = f"{case.name} {flags}".strip()
        with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
            try:
                slow = ask(case, flags, (keep or Path(scratch)) / name.replace(" ", ""))
            except Unscored as error:
                yield table_row(name, f"not scored: {error}")
                continue
        wrong = mistakes(case, slow, bool(flags))
        right += not wrong
        said = " ".join(slow[key] or "" for key in ("ranks", "reason", "function")) if slow else "-"
        truth = f"truth: {case.ranks} {case.reason or '-'} {case.function}"
        yield table_row(name, said, truth, "wrong: " + ", ".join(wrong) if wrong else "right")
    if runs:
        yield table_row(what, f"{right} of {len(runs)}", "", f"{right / len(runs):.0%}")


def rows(names: Sequence[str] = (), keep: Path | None = None) -> Iterator[str]:
    cases = [case for case in load_cases() if any(name in case.name for name in names or [""])]
    for case in [case for case in cases if case.extra and not (EXTRAS / case.extra).exists()]:
        yield table_row(case.name, f"skipped: the extra {case.extra} is not installed")
        cases.remove(case)
    slow = [case for case in cases if case.reason]
    yield from scored("rank, reason and function", [(case, "--profile") for case in slow], keep)
    yield from scored("rank and reason, with no profile", [(case, "") for case in slow], keep)
    calm = [(case, flags) for flags in ("", "--profile") for case in cases if not case.reason]
    repeated = calm if names else list(islice(cycle(calm), BALANCED_RUNS))
    yield from scored("balanced runs with no alarm", repeated, keep)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only jobs with this in the name")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each job's folder in DIR")
    options = parser.parse_args()
    for row in rows(options.names, options.keep and options.keep.resolve()):
        print(row, flush=True)
