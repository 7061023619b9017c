"""Nodes that share no disk, linked by a real Redis server."""

import io
import json
import os
import shutil
import signal
import tarfile
from pathlib import Path

import pytest

from launch.nodes import PASSWORD, Store, finish, ranks
from support import SONDE, build, call, need, need_namespaces, sonde, wait_until

RANK_0_PRINTS = "for i in $(seq 40); do [ $RANK != 0 ] || echo $i; sleep 0.1; done"


@pytest.fixture
def store():
    server = Store()
    yield server
    server.stop()


def linked(store, job="train"):
    return ["--store", store.url, "--job", job]


def collect(store, folder="all", status=0):
    found = json.loads(
        sonde("collect", "--json", *linked(store), "-o", folder, status=status).stdout
    )
    return found, json.loads(sonde("report", "--json", folder).stdout)


def test_one_verdict_that_outlives_the_nodes_and_the_binary(store):
    program = shutil.copy(build("crashes.c", "-rdynamic"), Path.cwd())
    with ranks(
        3, [*linked(store), "--log"], f"read line; [ $RANK != 1 ] || exec {program} segv"
    ) as started:
        wait_until(lambda: len(store.nodes()) == 3)
        first = started[1].communicate("\n")[1]
        statuses, text = finish(started[::2])
    assert (
        "Verdict: crash (certain), other processes still running\n  Rank 1" in first
        and "Verdict" not in text
        and statuses == [0, 0]
    )
    for rank in range(3):
        shutil.rmtree(f"node{rank}")
    os.unlink(program)
    found, report = collect(store)
    assert len(found["hosts"]) == 3 and found["missing"] == []
    assert report["rank"] == 1 and "crashes.c:" in report["summary"]
    assert all(0 < int(store.ask("ttl", key)[0]) <= 604800 for key in store.ask("keys", "*"))


def test_progress_is_shared_and_a_hang_ends_all_nodes(store):
    flags = *linked(store), "--stall=1.5", "--kill"
    with ranks(3, flags, RANK_0_PRINTS + "; touch done; exec sleep 60") as started:
        statuses, text = finish(started)
    assert statuses == [124] * 3 and text.count("Verdict: hang") == 1 and "anks 0-2" in text
    assert len(list(Path().glob("node*/done"))) == 3
    # The same id again: the old order to end is not for this attempt.
    with ranks(3, flags, "sleep 1") as started:
        assert finish(started)[0] == [0] * 3
    assert collect(store)[1]["outcome"] == "ok"


def test_a_running_job_is_collected_and_a_dead_node_listed(store):
    with ranks(3, linked(store), "exec sleep 60") as started:
        wait_until(lambda: len(store.nodes()) == 3)
        os.killpg(started[2].pid, signal.SIGKILL)
        started[2].wait()
        found, report = collect(store, status=1)
    assert [(node["ranks"], node["why"]) for node in found["missing"]] == [
        ("2", "it does not answer")
    ]
    assert report["rank"] is None and report["confidence"] == "unknown"
    assert len(list(Path("all").glob("nodes/*/snapshot-*"))) == 2


@pytest.mark.parametrize("trouble", ["down", "slow", "restarted"])
def test_the_job_runs_on_without_its_store(store, trouble):
    with ranks(2, [*linked(store), "--stall=1.5", "--kill"], RANK_0_PRINTS + "; true") as started:
        wait_until(lambda: len(store.nodes()) == 2)
        store.server.send_signal(signal.SIGSTOP) if trouble == "slow" else store.stop()
        if trouble == "restarted":
            store.start()
        statuses, text = finish(started)
    assert statuses == [0, 0] and "Verdict" not in text
    assert trouble == "restarted" or f"the store at 127.0.0.1:{store.port}" in text
    assert json.loads(sonde("report", "--json", "node0", "node1").stdout)["outcome"] == "ok"


def test_nodes_return_to_a_restarted_store(store):
    with ranks(2, linked(store), "read line; true") as started:
        wait_until(lambda: len(store.nodes()) == 2)
        store.stop()
        store.start()
        wait_until(lambda: len(store.nodes()) == 2)
        finish(started)
    assert collect(store)[1]["confidence"] == "certain"


@pytest.mark.parametrize("is_right", [True, False])
def test_the_password_is_nowhere(store, is_right):
    url = store.url if is_right else store.url.replace("@", "x@")
    show = "env; cat /proc/$PPID/cmdline /proc/$PPID/environ; kill -SEGV $$"
    inner = SONDE, "run", "-o", "inner", "--store", url, "--job=a", "--log", "sh", "-c", show
    result = sonde("run", *inner, env={"SONDE_STORE": url}, status=139)
    assert is_right or "refuses the password" in result.stderr
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert PASSWORD.encode() not in b"".join(files) + (result.stdout + result.stderr).encode()
    assert PASSWORD not in sonde("run", "--store", url + ":x", "true", status=2).stderr


def test_no_path_of_a_bundle_leaves_the_folder(store):
    sonde("run", *linked(store), "true")
    (key,) = store.ask("keys", "*evidence*")
    with tarfile.open("bad.tar.gz", "w:gz") as bundle:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(Path.cwd())
        bundle.addfile(link)
        for name in "../../../out", str(Path.cwd() / "out"), "link/out", "sonde-run", "fine.log":
            bundle.addfile(tarfile.TarInfo(name), io.BytesIO())
    with open("bad.tar.gz") as bundle:
        store.ask("-x", "set", key, stdin=bundle)
    assert sonde("collect", *linked(store), "-o", "all").stderr.count("left out") == 3
    assert not Path("out").exists() and len(list(Path("all").glob("nodes/*/fine.log"))) == 1
    store.ask("set", key, "no archive")
    assert "no usable evidence" in sonde("collect", *linked(store), "-o", "all", status=1).stdout
    assert "knows no job" in sonde("collect", *linked(store, "other"), "-o", "new", status=1).stderr
    assert "something else" in sonde("collect", *linked(store), "-o", "sonde.data", status=1).stderr


# Eight nodes on a bridge. Node 5 is cut off and node 6 is killed while rank 0 still prints.
CLUSTER = """
ip link set lo up; ip link add hub address 02:00:00:00:00:01 type bridge
ip addr add 10.0.0.100/24 dev hub; ip link set hub up
redis-server --bind 10.0.0.100 --protected-mode no --save '' >/dev/null &
store="--store redis://10.0.0.100 --job ring"
for n in 0 1 2 3 4 5 6 7; do
  mkdir node$n
  job='[ $RANK != 0 ] || until [ -e ../quiet ]; do echo step; sleep 0.2; done; exec sleep 90'
  RANK=$n WORLD_SIZE=8 setsid unshare -nu sh -c "hostname node$n; cd node$n; touch ready
    until ip link set eth up 2>/dev/null; do sleep 0.05; done; ip addr add 10.0.0.1$n/24 dev eth
    exec $SONDE run $store --stall 3 --kill sh -c '$job'" >/dev/null 2>node$n.err &
  pids[n]=$!
  until [ -e node$n/ready ]; do sleep 0.02; done
  ip link add to$n type veth peer name eth netns ${pids[n]}; ip link set to$n master hub up
done
ask() { redis-cli -h 10.0.0.100 "$@"; }
until [ "$(ask hlen "$(ask keys '*:nodes')")" = 8 ]; do sleep 0.1; done
ip link set to5 down; kill -KILL -- -${pids[6]}; touch quiet
until grep -q '^Verdict' node[0-47].err && grep -q 'does not end' node5.err; do sleep 0.2; done
for n in 0 1 2 3 4 5 7; do kill -0 ${pids[n]} || echo node$n has been killed; done
$SONDE collect $store -o all
"""


def test_eight_nodes_with_a_partition_and_a_killed_node():
    need_namespaces()
    need("ip", "redis-server")
    apart = "unshare", "-Urnpf", "--mount-proc", "--kill-child"
    if call(
        *apart, "sh", "-c", "ip link add type bridge && ip link add type veth", status=None
    ).returncode:
        pytest.skip("this kernel makes no bridges")
    listed = call(*apart, "bash", "-c", CLUSTER, env={"SONDE": SONDE}, status=1).stdout
    assert "Collected 6 nodes" in listed and "killed" not in listed
    assert "rank 5 on node5" in listed and "rank 6 on node6" in listed
    text = " ".join("".join(path.read_text() for path in sorted(Path().glob("node?.err"))).split())
    assert text.count("Verdict") == 1 and "No answer came from node5, node6" in text
    report = json.loads(sonde("report", "--json", "all").stdout)
    assert report["confidence"] != "certain" and report["rank"] not in (5, 6)


@pytest.mark.parametrize("has_store", [False, True])
def test_a_rank_that_missed_the_failed_attempt_is_not_killed_for_it(store, has_store):
    flags = "run", *(linked(store) if has_store else ["--job=train"]), "--stall=1", "--kill"
    sonde(*flags, "sh", "-c", "kill -SEGV $$", env={"RANK": 0, "WORLD_SIZE": 2}, status=139)
    text = sonde(*flags, "sleep", 2.5, env={"RANK": 1, "WORLD_SIZE": 2}).stderr
    assert "earlier attempt" in text and "Verdict" not in text


def test_new_pods_without_ranks_are_a_new_attempt(store):
    sonde("run", "-o", "old", *linked(store), "sh", "-c", "kill -SEGV $$", status=139)
    for pod in "a", "b":
        sonde("run", "-o", pod, *linked(store), "true")
    found, report = collect(store)
    assert len(found["hosts"]) == 2 and report["outcome"] == "ok"


def test_the_last_stacks_of_dead_nodes_are_kept(store):
    with ranks(2, [*linked(store), "--stall=1"], "exec sleep 60") as started:
        wait_until(lambda: len(store.ask("keys", "*evidence*")) == 2)
    assert all(rank.poll() for rank in started)
    assert collect(store, status=1)[1]["outcome"] != "ok"
    assert "nanosleep" in sonde("analyze", "all").stdout


def test_a_crash_that_leaves_the_others_waiting_has_one_verdict(store):
    script = "read line; [ $RANK != 1 ] || kill -SEGV $$; exec sleep 60"
    with ranks(2, [*linked(store), "--stall=3", "--kill"], script) as started:
        wait_until(lambda: len(store.nodes()) == 2)
        statuses, text = finish(started[::-1])
    assert statuses == [139, 124] and text.count("Verdict") == 1
