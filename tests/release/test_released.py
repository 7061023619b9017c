"""Run folders that a release recorded open whole, and its JSON keys are all still there.

folders/0.1.0.tar.xz was recorded by commit 3ab9bab, and 0.1.0.json has what that commit made of it.
"""

import json
import tarfile
from pathlib import Path

import pytest

from support import sonde

FOLDERS = Path(__file__).parent / "folders"
RELEASED = json.loads((FOLDERS / "0.1.0.json").read_text())


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path + "[]")}
    if not isinstance(value, dict) or path.endswith(".registers"):
        return {path}
    return {path} | {key for name in value for key in keys_of(value[name], f"{path}.{name}")}


def facts_of(command, result):
    """What does not depend on the binaries that this machine has."""
    if command == "report":
        return [result["outcome"]]
    if command == "profile":
        return [result["samples"], result["period_ns"]]
    if command == "trace summary":
        return [result["events"], [[row["name"], row["calls"]] for row in result["kernels"]]]
    return sorted(
        [p["pid"], p["rank"], p["signal"], sorted(t["tid"] for t in p["threads"])]
        for p in result["processes"]
    )


@pytest.fixture(autouse=True)
def unpacked(own_folder):
    with tarfile.open(FOLDERS / "0.1.0.tar.xz") as archive:
        archive.extractall()


@pytest.mark.parametrize("known", RELEASED, ids=lambda k: f"{k['command']} {k['folder']}")
def test_facts_and_keys(known):
    result = json.loads(sonde(*known["command"].split(), "--json", known["folder"]).stdout)
    assert facts_of(known["command"], result) == known["facts"]
    assert set(known["keys"].split()) <= keys_of(result)
    assert not [warning for warning in result["warnings"] if "damaged" in warning]


@pytest.mark.parametrize(
    "folder, rank, words",
    [
        ("crash", None, "SIGSEGV in load at train.py:5"),
        ("rank-crash", 2, "Rank 2 on node01 crashed with SIGSEGV"),
        ("error", None, "KeyError: 'label'"),
        ("ok", None, "status 0"),
    ],
)
def test_verdicts(folder, rank, words):
    verdict = json.loads(sonde("report", "--json", folder).stdout)
    assert verdict["rank"] == rank and verdict["state"] != "running"
    assert words in verdict["summary"]
