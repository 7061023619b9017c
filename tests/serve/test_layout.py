"""No control of any page is clipped or wrapped."""

import pytest

from serve.browser import crash_stencil, player, run_script
from support import need, sonde
from timeline.traces import step, write


@pytest.fixture
def runs():
    crash_stencil("--log", "--profile")
    for rank in range(2):
        write(f"traces/{rank}.json", step(), distributedInfo={"rank": rank, "world_size": 2})
    return "sonde.data", "traces", write("a-rather-long-name-of-a-trace.json", step()), "--", "true"


def test_in_chromium(runs):
    player("layout")("everything", *runs)


def test_in_firefox(runs):
    need("firefox-esr")
    sonde("report", "--html", "report.html")
    run_script("firefox.mjs", "report.html", *runs)
