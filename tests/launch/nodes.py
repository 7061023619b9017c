"""A Redis server of the test's own, and ranks that are started by hand."""

import contextlib
import socket
import subprocess
from pathlib import Path

from support import SONDE, call, need, running, wait_until

PASSWORD = "s3cr3t-w0rd"


class Store:
    def __init__(self):
        need("redis-server", "redis-cli")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        self.start()

    def start(self):
        settings = (
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
            "--requirepass",
            PASSWORD,
        )
        self.server = subprocess.Popen(["redis-server", *settings], stdout=subprocess.DEVNULL)
        wait_until(lambda: self.ask("ping") == ["PONG"])

    def stop(self):
        self.server.kill()
        self.server.wait()

    def ask(self, *words, **options):
        client = "redis-cli", "-h", "127.0.0.1", "-p", self.port
        return call(
            *client, *words, env={"REDISCLI_AUTH": PASSWORD}, status=None, **options
        ).stdout.splitlines()

    def nodes(self):
        keys = filter(None, self.ask("keys", "*:nodes"))
        return [name for key in keys for name in self.ask("hkeys", key) if name]


@contextlib.contextmanager
def ranks(size, flags, script, apart=True, env=None, before=()):
    """Each runs a shell script that first prints a line, on a folder of its own if `apart`."""
    with contextlib.ExitStack() as stack:
        started = []
        for rank in range(size):
            folder = Path(f"node{rank}" if apart else ".")
            folder.mkdir(exist_ok=True)
            variables = {"RANK": rank, "WORLD_SIZE": size, **(env or {})}
            command = *before, SONDE, "run", *flags, "sh", "-c", f"echo ready; {script}"
            options = {"env": variables, "cwd": folder, "stderr": subprocess.PIPE, "lines": 0}
            started.append(stack.enter_context(running(*command, **options)))
        assert all(rank.stdout.readline() for rank in started)
        yield started


def finish(started):
    """Their statuses, and all that they wrote on stderr."""
    text = "".join(rank.communicate(timeout=90)[1] for rank in started)
    return [rank.returncode for rank in started], text
