import contextlib
import getpass
import http.client
import json
import os
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from support import SONDE, call, running, sonde, ssh_server, wait_until
from timeline.traces import event, step, write


class Client:
    def __init__(self, url):
        self.url = urlsplit(url.strip())

    def send(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection(self.url.netloc, timeout=60)) as link:
            link.request(method, path, headers=headers)
            response = link.getresponse()
            return response.status, response.read().decode()

    def ask(self, name, method="GET", **query):
        status, text = self.send(f"{self.url.path}{name}?{urlencode({'run': 0} | query)}", method)
        return json.loads(text) if status == 200 else text


@contextlib.contextmanager
def serving(*arguments):
    with running(SONDE, "view", "--no-open", *arguments, lines=0) as server:
        client = Client(server.stdout.readline())
        wait_until(lambda: client.ask("state")["runs"][0]["state"] != "loading")
        yield client


def test_only_the_token_and_the_own_host_get_in():
    with serving(write("t.json", step())) as client:
        root = client.url.path
        assert client.send(root)[0] == client.send(root, Host="localhost:9")[0] == 200
        for path in "/", "/state", root[:-2] + "x/state", root[:-1]:
            assert client.send(path)[0] == 403
        assert client.send(root, Host="localhost.example")[0] == 403
        assert client.send(root + "../t.json")[0] == 404
        assert (
            f"0100007F:{client.url.port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
        )
        assert "listen" in sonde("view", "--port", client.url.port, "t.json", status=1).stderr
        assert "no command" in client.ask("record", "POST", trace=1, profile=0)
        assert "not opened" in client.ask("reopen", "POST", path=os.path.abspath("other.json"))
        assert "no such lane" in client.ask("slices", width=9, lanes="0.77")
        assert "no such event" in client.ask("event", id=-1)


def test_a_path_in_a_dump_is_not_thereby_readable(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "other.py"
    files = [outside, *(Path(name).resolve() for name in ("key", "job.py", "unnamed.py"))]
    for file in files:
        file.write_text("secret")
    Path("link.py").symlink_to(outside)
    code = "import os; os.abort()"
    for file in files[:3] + [os.path.abspath("link.py")]:
        code = f"exec(compile({code!r}, {str(file)!r}, 'exec'))"
    sonde("run", "/usr/bin/python3", "-c", code, status=134)
    Path("sonde.data/linked.log").symlink_to(outside)
    with serving() as client:
        assert client.ask("source", file=files[2])["text"] == "secret"
        for file in outside, files[1], os.path.abspath("link.py"):
            assert "only source code below" in client.ask("source", file=file)
        assert "no frame" in client.ask("source", file=files[3])
        for file in outside, os.path.abspath("sonde.data/linked.log"):
            assert "not a log" in client.ask("lines", file=file, first=1)


def test_a_viewport_has_every_event_in_few_spans():
    events = [event("k", 10 * i, i % 7) for i in range(100_000)] + [event("lone", 1_500_000, 0.001)]
    with serving(write("t.json", events)) as client:
        for start, end, inside in (
            (0, 2 * 10**9, events),
            (123_448_000, 223_448_000, events[12345:22345]),
        ):
            (lane,) = client.ask("slices", **{"from": start, "to": end}, width=500, lanes="0.0")[
                "lanes"
            ]
            assert len(lane) <= 6 * 501
            assert abs(sum(lane[3::6]) - len(inside)) <= (32 if start else 0)
        (lane,) = client.ask("slices", to=2 * 10**9, width=500, lanes="0.0", pattern="lone")[
            "lanes"
        ]
        assert sum(lane[5::6]) == sum(e["dur"] * 1000 for e in events)
        assert lane[-6:-4] == [1_500_000_000, 1] and sum(lane[4::6]) == 1


def test_through_ssh():
    here = Path.cwd()
    trace = write(here / "it's $(touch x) 训练.json", step())
    flags = "--ssh-config=ssh", f"--remote-sonde={SONDE}"
    with ssh_server():
        with serving(*flags, f"{getpass.getuser()}@node:{trace}") as client:
            assert client.ask("tracks")["events"] == 7
        wait_until(lambda: call("pgrep", "-f", f"until-eof.*{here}", status=None).returncode == 1)
        assert "did not start" in sonde("view", *flags, "node:/gone", status=1).stderr


def test_a_browser_that_cannot_be_opened_does_not_stop_the_server():
    Path("xdg-open").symlink_to("/bin/true")
    Path("cache").touch()
    env = {"PATH": os.getcwd(), "DISPLAY": ":0", "XDG_CACHE_HOME": os.path.abspath("cache")}
    command = SONDE, "view", write("t.json", step())
    with running(*command, env=env, lines=0, stderr=subprocess.PIPE) as server:
        client = Client(server.stdout.readline())
        assert client.send(client.url.path)[0] == 200
        server.terminate()
        assert "open the URL yourself" in server.stderr.read()
