"""--watchdog acts only when nothing at all advances."""

import pytest

from comm.jobs import hang, mpi_job
from support import sonde

PYTHON = "/usr/bin/python3", "-c"
FOR_A_WHILE = "import time\nend = time.time() + 3\nwhile time.time() < end: "
CHECKPOINT = FOR_A_WHILE + "open('state', 'wb').write(bytes(1 << 18)); time.sleep(0.1)"


@pytest.mark.parametrize("script", [FOR_A_WHILE + "pass", CHECKPOINT])
def test_starting_and_writing_are_progress_but_no_output(script):
    assert sonde("run", "--watchdog=1", "--kill", *PYTHON, script).stderr == ""
    sonde("run", "--stall=1", "--kill", *PYTHON, script, status=124)


def test_communication_is_progress():
    job = mpi_job("mpi_traffic.c", ranks=2)
    assert sonde("run", "--watchdog=1.5", "--kill", "--", *job, 4).stderr == ""


def test_a_heartbeat_is_none():
    script = "import time\nwhile True: open('alive', 'w').write('yes'); time.sleep(0.2)"
    assert hang(*PYTHON, script)["outcome"] == "hang"


def test_it_excludes_stall():
    assert "either" in sonde("run", "--watchdog=1", "--stall=1", "true", status=2).stderr
