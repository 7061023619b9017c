"""A site's own rules."""

import json
from pathlib import Path

import pytest

from logs.samples import PACK
from support import sonde

LOG = "".join(f"2026-03-11 10:00:00 - INFO - pump {n} stopped\n" for n in range(94))


@pytest.fixture
def site():
    Path("config/sonde/rules").mkdir(parents=True)
    Path("config/sonde/rules/site.toml").write_text(PACK)
    return {"XDG_CONFIG_HOME": Path("config").resolve()}


def test_a_sites_pack_matches_any_level_and_any_number(site):
    cause = json.loads(sonde("logs", "--json", "-", input=LOG, env=site).stdout)["cause"]
    assert (cause["code"], cause["line"], cause["advice"]) == ("90", 91, "Call the operator.")


def test_run_and_report_use_it(site):
    Path("text").write_text(LOG)
    run = sonde("run", "--log", "sh", "-c", "cat text; exit 1", env=site, status=1)
    assert "coolant pump" in run.stderr
    assert "Call the operator" in sonde("report", "text", env=site).stdout


def test_a_sites_bad_pack_is_left_out(site):
    Path("config/sonde/rules/bad.toml").write_text("[[rule]\n")
    report = json.loads(sonde("logs", "--json", "-", input=LOG, env=site).stdout)
    assert report["cause"]["code"] == "90" and "bad.toml:1" in report["warnings"][0]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("root", "boss", "'boss' is no role"),
        ("hardware", "wet", "'wet' is no category"),
        ("advice", "advise", ":5: 'advise' is no key"),
        ("pump 93", "fan 93", "does not match its example"),
        ("(9", "((9", "missing )"),
        ('"root"', "3", ":3: this should be a string"),
        ("[[rule]]", "[rule]", "two brackets"),
    ],
)
def test_mistakes_are_named(old, new, message):
    Path("a.toml").write_text(PACK.replace(old, new))
    assert message in sonde("logs", "--rules=a.toml", "-", input="x", status=1).stderr


def test_a_rule_needs_no_meaning_and_may_silence_an_exception():
    text = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nOSError: dry\n'
    Path("a.toml").write_text('[[rule]]\npattern = "dry"\nadvice = "Add water"\n')
    assert "Next: Add water." in sonde("logs", "--rules=a.toml", "-", input=text).stdout
    Path("a.toml").write_text('[[rule]]\npattern = "dry"\nrole = "harmless"\n')
    sonde("logs", "--rules=a.toml", "--check", "-", input=text)
