import sys
from unittest import mock

import pytest

from support import ROOT, need

# Only for this import: some benchmarks have the names of folders of tests.
with mock.patch.object(sys, "path", [str(ROOT / "bench"), *sys.path]):
    import faults

CASES = {case.name: case for case in faults.load_cases()}


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.quick])
def test_a_known_fault(name, tmp_path):
    case = CASES[name]
    need(*case.build.split()[:1])
    result = faults.score(case, faults.ask(case, tmp_path / "job"))
    assert result.outcome == "right" or result.answer.confidence == "unknown", result
    assert not result.is_wrong_and("certain") and not result.is_wrong_and("likely"), result


@pytest.mark.parametrize(
    "outcome, rank, summary, grade",
    [
        ("crash", 2, "in flux at {line}.", "right"),
        ("crash", 2, "at /src/{line}, called from outflow.c:1", "right"),
        ("crash", None, "at {line}", "incomplete"),
        ("crash", 2, "in flux", "incomplete"),
        ("crash", 2, "in strlen at strlen.c:76", "incomplete"),
        ("crash", 2, "at my_{line}", "incomplete"),
        ("crash", 2, "at {line}0", "wrong"),
        ("crash", 0, "at {line}", "wrong"),
        ("error", 2, "at {line}", "wrong"),
    ],
)
def test_grades(outcome, rank, summary, grade):
    case = CASES["openmpi-null-ghosts"]
    answer = faults.Answer(outcome, rank, summary.format(line=case.lines[0]))
    assert faults.score(case, answer).grade == grade


@pytest.mark.parametrize("confidence", faults.CONFIDENCES)
def test_only_a_wrong_and_certain_answer_fails_the_benchmark(confidence, monkeypatch):
    monkeypatch.setattr(faults, "ask", lambda *_: faults.Answer("ok", 0, "", confidence))
    rows = faults.rows([CASES["ok-retry"]])
    if confidence == "certain":
        with pytest.raises(SystemExit):
            list(rows)
    else:
        assert f"| wrong, marked {confidence} | 1 of 1 |" in "\n".join(rows)
