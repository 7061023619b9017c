import getpass
import json
import os
import subprocess
from pathlib import Path

import pytest

from comm.jobs import mpi_job
from serve.client import Client, serving
from support import SONDE, call, need, running, sonde, ssh_server, wait_until
from timeline.traces import event, step, write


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


def test_a_script_gets_the_latest_verdict():
    job = "read line; kill -SEGV $$"
    with (
        running(SONDE, "run", "sh", "-c", f"echo ready; {job}", stderr=subprocess.DEVNULL) as run,
        serving() as client,
    ):
        wait_until(lambda: client.ask("verdict")["state"] == "running")
        run.communicate("\n")
        assert client.ask("verdict")["outcome"] == "crash"
        sonde("run", "true")
        assert client.ask("verdict")["outcome"] == "ok"


def test_a_trace_that_is_replaced_is_read_again():
    with serving(write("t.json", [event("old", 0, 1), event("kept", 5, 2)])) as client:
        revision = client.ask("state")["runs"][0]["trace_revision"]
        write("t.json", [event("old", 0, 1), event("new", 2, 1), event("kept", 5, 2)])
        wait_until(lambda: client.ask("state")["runs"][0]["trace_revision"] != revision)
        assert client.ask("tracks")["events"] == 3
        assert "read again" in client.ask("event", id=1, revision=revision)
        assert client.ask("event", id=1, start=5000, duration=2000)["name"] == "kept"


@pytest.mark.parametrize(
    "name", ["train.log", "slurm-7.out", "nohup", "训练 1.log.gz", "logs.tar.gz"]
)
def test_a_log_is_no_trace(name):
    Path("plain.log").write_text("step 1\r\nRuntimeError: CUDA out of memory.\r\n")
    pack = ("tar", "czf", name) if "tar" in name else ("gzip", "-k") if "gz" in name else ("true",)
    call(*pack, "plain.log")
    if "tar" not in name:
        os.rename("plain.log.gz" if "gz" in name else "plain.log", name)
    with serving(name) as client:
        assert client.ask("state")["runs"][0]["state"] == "none"
        cause = client.ask("logs")["cause"]
        lines = client.ask("lines", file=cause["file"], first=1)["lines"]
        assert lines == ["step 1", "RuntimeError: CUDA out of memory."] and cause["line"] == 2


def test_settings_are_merged_and_a_bad_file_is_kept():
    file = Path("config/sonde/viewer.json")
    file.parent.mkdir(parents=True)
    file.write_bytes(b'\xef\xbb\xbf{"editor": "mine",\r\n "later": 1}')
    with serving(write("t.json", step())) as client:
        client.ask("settings", "POST", body='{"theme": "dark"}')
        assert json.loads(file.read_text()) == {"editor": "mine", "later": 1, "theme": "dark"}
        for bad, place in (
            ('{"theme": "dark",\n"unit" "s"}', ":2:"),
            ("[]", ":1:"),
            ("[" * 10**5, ":"),
        ):
            file.write_text(bad)
            assert f"viewer.json{place}" in client.ask("settings", "POST", body='{"unit": "s"}')
            assert f"viewer.json{place}" in client.ask("state")["settings_error"]
            assert file.read_text() == bad and client.ask("settings") == {}


@pytest.mark.parametrize(
    "script",
    [
        "trap '' TERM; echo $$; while :; do sleep 0.1; done",
        "(env -i setsid sh -c 'echo $$; exec sleep 600' &); sleep 600",
        "mpirun.openmpi --oversubscribe -n 2 sh -c 'echo $$; exec sleep 600'; true",
    ],
)
def test_stop_ends_all_of_the_job(script):
    need(script.split()[0] if "mpirun" in script else "setsid")
    with serving(write("t.json", step()), "--", "sh", "-c", script) as client:
        client.ask("record", "POST", trace=0, profile=0)
        wait_until(lambda: client.ask("state")["recording"]["log"].strip())
        pid = client.ask("state")["recording"]["log"].split()[0]
        assert client.ask("stop", "POST")["recording"]["stopping"]
        wait_until(lambda: not client.ask("state")["recording"]["running"])
        assert call("ps", "-o", "stat=", "-p", pid, status=None).stdout[:1] in ("", "Z")
        assert client.ask("verdict", run=1)["state"] == "ended"


def test_a_crash_that_a_script_hides_is_in_the_recording():
    with serving(
        write("t.json", step()), "--", "sh", "-c", "RANK=0 WORLD_SIZE=1 sh -c 'kill -ABRT $$' | cat"
    ) as client:
        client.ask("record", "POST", trace=0, profile=0)
        wait_until(lambda: not client.ask("state")["recording"]["running"])
        recording = client.ask("state")["recording"]
        assert (recording["status"], recording["outcome"]) == (0, "crash")


def test_a_name_is_searched_as_it_stands_before_it_is_an_expression():
    Path("a.log").write_text("[x] one\nx two\n")
    with serving(
        write("t.json", [event("step()", 0, 1), event("step_on()", 2, 1)]), "a.log"
    ) as client:
        counts = [
            client.ask("search", pattern=text, step=1)["count"] for text in ("step()", "^step")
        ]
        assert counts == [1, 2]
        log = {"run": 1, "file": os.path.abspath("a.log"), "step": 1}
        assert [client.ask("find", pattern=text, **log)["count"] for text in ("[x]", "[xy]")] == [
            1,
            2,
        ]


def test_mpi_collectives_are_joined_within_their_communicator():
    Path("halves.py").write_text(
        "from mpi4py import MPI\n"
        "half = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank % 2)\n"
        "for comm in half, MPI.COMM_WORLD, half: comm.Barrier()\n"
    )
    sonde("run", "--trace", *mpi_job("stencil.c")[:-1], "/usr/bin/python3", "halves.py")
    with serving() as client:
        layout = client.ask("tracks")
        ranks = [layout["processes"][track["process"]]["rank"] for track in layout["tracks"]]
        drawn = client.ask("collectives")["drawn"]
    found = sorted(sorted(ranks[point["track"]] for point in members) for members in drawn)
    assert found == [[0, 1, 2, 3], [0, 2], [0, 2], [1, 3], [1, 3]]
