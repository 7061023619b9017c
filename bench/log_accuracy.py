"""Scores `sonde logs` and `sonde report` on a folder of logs whose causes were written down first.

The folder's expected.tsv has the columns `file` and `cause`: pieces of the right line joined by
" || ", or "healthy". Usage: log_accuracy.py FOLDER
"""

import csv
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import SONDE

FIRST_ERROR = re.compile("error|fatal|exception", re.IGNORECASE)


@dataclass
class Score:
    name: str
    is_healthy: bool
    is_right: bool
    is_sure: bool
    is_candidate: bool
    is_shown_as_success: bool
    baseline_is_right: bool
    answer: str


def ask(command: str, path: Path) -> Any:
    arguments = [str(SONDE), command, "--json", str(path)]
    return json.loads(subprocess.run(arguments, capture_output=True, check=False).stdout or "null")


def score(path: Path, truth: str) -> Score:
    pieces = [" ".join(piece.split()) for piece in truth.split(" || ")]

    def holds_truth(text: str) -> bool:
        return any(piece in " ".join(text.split()) for piece in pieces)

    def tells_truth(event: Any) -> bool:
        return bool(event) and (holds_truth(event["text"]) or holds_truth(event["message"]))

    logs, report = ask("logs", path), ask("report", path)
    lines = path.read_text(errors="replace").splitlines()
    first = next((line for line in lines if FIRST_ERROR.search(line)), None)
    is_healthy = truth == "healthy"
    baseline_is_right = first is None if is_healthy else holds_truth(first or "")
    if not logs or not report:
        return Score(path.name, is_healthy, False, False, False, False, baseline_is_right, "none")
    cause = logs["cause"]
    is_ok = report["outcome"] == "ok"
    return Score(
        name=path.name,
        is_healthy=is_healthy,
        is_right=(not cause and is_ok) if is_healthy else tells_truth(cause),
        is_sure=bool(cause) and cause["confidence"] == "likely",
        is_candidate=any(map(tells_truth, logs["candidates"])),
        is_shown_as_success=not is_healthy and (is_ok or logs["ending"] == "completed"),
        baseline_is_right=baseline_is_right,
        answer=f"{cause['line']}: {cause['message']}" if cause else logs["ending"],
    )


def score_folder(folder: Path) -> list[Score]:
    with open(folder / "expected.tsv") as table:
        cases = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [score(folder / case["file"], case["cause"]) for case in cases]


def main() -> None:
    scores = score_folder(Path(sys.argv[1]))
    failed = [s for s in scores if not s.is_healthy]
    healthy = [s for s in scores if s.is_healthy]
    for miss in (s for s in scores if not s.is_right or s.is_shown_as_success):
        print(f"{miss.name}: {miss.answer[:160]!r}")
    for title, group in ("Failed, the right line", failed), ("Healthy, left alone", healthy):
        ours, theirs = sum(s.is_right for s in group), sum(s.baseline_is_right for s in group)
        print(f"{title}: {ours} of {len(group)}; the first line with an error's word: {theirs}")
    wrong = [s for s in failed if not s.is_right]
    print(f"Wrong and marked likely: {sum(s.is_sure for s in wrong)}")
    print(f"Wrong, but among the candidates: {sum(s.is_candidate for s in wrong)}")
    print(f"Failed, and shown as ok: {sum(s.is_shown_as_success for s in failed)}")


if __name__ == "__main__":
    main()
