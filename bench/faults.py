"""Runs jobs whose faults are known, and scores the verdict of `sonde report` on each.

The jobs and their truths are in faults/cases.toml, whose first lines explain its keys.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import tomllib

from harness import ROOT, SONDE

PROGRAMS = ROOT / "bench/faults"
EXTRAS = Path(os.environ.get("SONDE_EXTRAS", ROOT / ".cache/extras")).resolve()
SONDE_FOLDER = SONDE.parent.resolve()
OUTCOMES = "ok", "crash", "hang", "error", "killed"
CONFIDENCES = "certain", "likely", "unknown"
LIMIT_SECONDS = 240

# What would make a job part of another one, or change what it prints.
FOREIGN = ("DEBUGINFOD_", "SLURM_", "OMPI_", "PMI", "RANK", "LOCAL_RANK", "WORLD_SIZE", "PYTHON")
SETTINGS = {
    "LC_ALL": "C.UTF-8",
    "PYTHON": sys.executable,
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Loopback and shared memory only.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "GLOO_SOCKET_IFNAME": "lo",
    "MASTER_ADDR": "127.0.0.1",
}

Grade = Literal["right", "incomplete", "wrong"]


class Unscored(Exception):
    """There is no answer to score: the job did not do what its row says, or sonde failed."""


@dataclass
class Case:
    name: str
    files: list[str]
    run: str
    shows: str
    outcome: str | list[str]
    ranks: list[int] | Literal["any"] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    build: str = ""
    extra: str = ""
    quick: bool = False

    @property
    def outcomes(self) -> list[str]:
        return [self.outcome] if isinstance(self.outcome, str) else self.outcome

    def marked(self, mark: str) -> list[str]:
        return [
            f"{name}:{number}"
            for name in self.files
            for number, line in enumerate((PROGRAMS / name).read_text().splitlines(), 1)
            if line.endswith("@" + mark)
        ]

    @property
    def lines(self) -> list[str]:
        return [line for mark in self.marks for line in self.marked(mark)]

    def why_skipped(self) -> str | None:
        if self.extra and not (EXTRAS / self.extra).exists():
            return f"the extra {self.extra} is not installed; scripts/install-extras does that"
        return None


@dataclass
class Answer:
    outcome: str
    rank: int | None
    summary: str
    confidence: str = "likely"


@dataclass
class Score:
    answer: Answer
    outcome: Grade
    rank: Grade
    line: Grade | None  # None where the fault has no line.

    @property
    def grade(self) -> Grade:
        grades = self.outcome, self.rank, self.line
        return "wrong" if "wrong" in grades else "incomplete" if "incomplete" in grades else "right"

    def is_wrong_and(self, confidence: str) -> bool:
        return self.grade == "wrong" and self.answer.confidence == confidence


def load_cases() -> list[Case]:
    table = tomllib.loads((PROGRAMS / "cases.toml").read_text())
    cases = [Case(name, **row) for name, row in table.items()]
    for case in cases:
        if not case.outcomes or set(case.outcomes) - set(OUTCOMES):
            raise ValueError(f"{case.name}: the outcomes are {', '.join(OUTCOMES)}")
        if isinstance(case.ranks, str) and case.ranks != "any":
            raise ValueError(f'{case.name}: ranks is a list or "any"')
        for mark in case.marks:
            if not case.marked(mark):
                raise ValueError(f"{case.name}: no line ends in @{mark}")
    return cases


def named_lines(case: Case, summary: str) -> list[str]:
    """Only the job's own: a line of libc or CPython sends nobody to the wrong place."""
    return re.findall(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, case.files))}):\d+", summary)


def score(case: Case, answer: Answer) -> Score:
    rank: Grade
    if case.ranks == "any":
        rank = "right"
    elif answer.rank is None:
        rank = "incomplete" if case.ranks else "right"
    else:
        rank = "right" if answer.rank in case.ranks else "wrong"
    line: Grade | None = None
    if case.marks:
        named = set(named_lines(case, answer.summary))
        line = "right" if named & set(case.lines) else "wrong" if named else "incomplete"
    return Score(answer, "right" if answer.outcome in case.outcomes else "wrong", rank, line)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def environment(extra: str, temporary: str) -> dict[str, str]:
    folders = [SONDE_FOLDER, *([EXTRAS / extra / "bin"] if extra else [])]
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)},
        **SETTINGS,
        "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
        "MASTER_PORT": str(free_port()),
        "TMPDIR": temporary,
        "XDG_CACHE_HOME": f"{temporary}/cache",
        "XDG_CONFIG_HOME": f"{temporary}/config",
        "OMPI_MCA_btl_vader_backing_directory": temporary,
    }


def run_job(command: str, folder: Path, env: dict[str, str]) -> str:
    """Gives the job's output, and leaves none of its processes behind."""
    # Launchers put their ranks into other process groups, so a variable tells which are the job's.
    token = uuid.uuid4().hex
    with open(folder / "stdout.txt", "wb") as stdout, open(folder / "stderr.txt", "wb") as stderr:
        job = subprocess.Popen(
            ["bash", "-c", f"ulimit -S -c 0\n{command}"],
            cwd=folder,
            env={**env, "FAULTS_JOB": token},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        job.wait(LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unscored(f"still running after {LIMIT_SECONDS} s") from None
    finally:
        for variables in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if f"FAULTS_JOB={token}".encode() in (variables / "environ").read_bytes():
                    os.kill(int(variables.name), signal.SIGKILL)
        job.kill()
        job.wait()
    return "".join(
        (folder / f"std{name}.txt").read_text(errors="replace") for name in ("out", "err")
    )


def step(command: str, folder: Path, env: dict[str, str]) -> str:
    try:
        result = subprocess.run(
            ["bash", "-c", command], cwd=folder, env=env, capture_output=True, timeout=LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unscored(f"`{command}` did not end") from None
    if result.returncode != 0:
        raise Unscored(f"`{command}` failed: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout.decode(errors="replace")


def ask(case: Case, folder: Path) -> Answer:
    """Builds and runs the job in `folder`, which it replaces, and gives sonde's verdict."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in case.files:
        shutil.copy(PROGRAMS / name, folder)
    # Not below `folder`, as the paths of sockets must be short.
    with tempfile.TemporaryDirectory(prefix="sonde-job-") as temporary:
        env = environment(case.extra, temporary)
        step(case.build, folder, env)
        if not re.search(case.shows, run_job(case.run, folder, env)):
            raise Unscored(f"the job never printed `{case.shows}`")
        text = step("sonde report --json sonde.data", folder, env)
    (folder / "report.json").write_text(text)
    try:
        report = json.loads(text)
        confidence = report.get("confidence", "likely")
        answer = Answer(report["outcome"], report["rank"], report["summary"], confidence)
    except (ValueError, KeyError) as error:
        raise Unscored(f"the report is malformed: {error!r}") from None
    if confidence not in CONFIDENCES:
        raise Unscored(f"the report's confidence is {confidence}")
    return answer


def table_row(*cells: str) -> str:
    padded = [*cells, *[""] * (5 - len(cells))]
    return "| " + " | ".join(" ".join(cell.split()) for cell in padded) + " |"


def job_row(case: Case, result: Score) -> str:
    def describe(outcome: str, ranks: str, lines: Sequence[str]) -> str:
        return ", ".join(filter(None, [outcome, ranks and f"rank {ranks}", " ".join(lines)]))

    answer = result.answer
    rank = "" if answer.rank is None else str(answer.rank)
    said = describe(answer.outcome, rank, named_lines(case, answer.summary))
    ranks = case.ranks if isinstance(case.ranks, str) else " or ".join(map(str, case.ranks))
    truth = describe(" or ".join(case.outcomes), ranks, case.lines)
    parts = {"outcome": result.outcome, "rank": result.rank, "line": result.line}
    grade: str = result.grade
    if grade != "right":
        grade += ": " + ", ".join(part for part in parts if parts[part] == result.grade)
    return table_row(case.name, f"{said} ({answer.confidence})", f"truth: {truth}", grade)


def total_rows(scores: Sequence[Score]) -> Iterator[str]:
    def total(what: str, hits: Sequence[bool], target: str = "") -> str:
        share = f"{sum(hits) / len(hits):.0%}" if hits else ""
        return table_row(what, f"{sum(hits)} of {len(hits)}", "", share, target)

    yield total("outcome right", [s.outcome == "right" for s in scores])
    yield total("rank right", [s.rank == "right" for s in scores])
    yield total("line right", [s.line == "right" for s in scores if s.line])
    yield total("all three right", [s.grade == "right" for s in scores])
    yield total("incomplete", [s.grade == "incomplete" for s in scores])
    for confidence in CONFIDENCES:
        hits = [s.is_wrong_and(confidence) for s in scores]
        target = ("none: missed" if any(hits) else "none") if confidence == "certain" else ""
        yield total(f"wrong, marked {confidence}", hits, target)


def rows(cases: Sequence[Case] | None = None, keep: Path | None = None) -> Iterator[str]:
    """Exits after the last row if an answer was wrong and certain, or a job gave none."""
    scores = []
    skipped = unscored = 0
    for case in load_cases() if cases is None else cases:
        if reason := case.why_skipped():
            skipped += 1
            yield table_row(case.name, f"skipped: {reason}")
            continue
        with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
            try:
                scores.append(score(case, ask(case, (keep or Path(scratch)) / case.name)))
                yield job_row(case, scores[-1])
            except Unscored as error:
                unscored += 1
                yield table_row(case.name, f"not scored: {error}")
    yield from total_rows(scores)
    for what, count in ("skipped", skipped), ("not scored", unscored):
        if count:
            yield table_row(what, str(count))
    if unscored or any(result.is_wrong_and("certain") for result in scores):
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only jobs with this in the name")
    parser.add_argument("--quick", action="store_true", help="only the jobs marked quick")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="run each job in DIR/NAME, replacing it, and leave there its run folder, "
        "stdout.txt, stderr.txt (the job's and sonde's) and report.json",
    )
    parser.add_argument(
        "--failures", action="store_true", help="only crashes and errors, without --log"
    )
    options = parser.parse_args()
    cases = [
        case
        for case in load_cases()
        if any(name in case.name for name in options.names or [""])
        and (case.quick or not options.quick)
    ]
    if options.failures:
        cases = [case for case in cases if set(case.outcomes) <= {"crash", "error", "killed"}]
        cases = [replace(case, run=case.run.replace(" --log", "")) for case in cases]
    if not cases:
        parser.error("no job matches")
    if not SONDE.exists():
        parser.error(f"{SONDE} is missing; build it, or set SONDE_BUILD")
    print("| Job | sonde | Truth | Result | Target |\n" + "|---" * 5 + "|", flush=True)
    for row in rows(cases, options.keep and options.keep.resolve()):
        print(row, flush=True)


if __name__ == "__main__":
    main()
