import os
import signal
import socket

import pytest

pytest.register_assert_rewrite("support")

OF_A_JOB = "SLURM_", "OMPI_", "PMI", "RANK", "LOCAL_RANK", "NODE_RANK", "WORLD_SIZE"

# A suite that is started in the background ignores Ctrl-C, and so would the programs under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, with an empty cache and outside any job."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(OF_A_JOB + ("DEBUGINFOD_", "SONDE_STORE", "SONDE_JOB", "LANG", "LC_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    # A sanitized sonde would pass its own limit on to the job.
    for name in "ASAN_OPTIONS", "TSAN_OPTIONS":
        monkeypatch.setenv(name, "disable_coredump=0:halt_on_error=1")
    if os.geteuid() == 0:
        monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
        monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")


@pytest.fixture
def refused_port():
    """One on loopback that this test holds, and on which nobody listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
