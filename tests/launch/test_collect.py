"""`sonde collect` from hosts. Through srun, it is in test_slurm.py."""

import json
import os
from pathlib import Path

from support import sonde, ssh_server

CRASH = "sh", "-c", "[ $RANK = 0 ] || kill -SEGV $$"


def report(folder):
    return json.loads(sonde("report", "--json", folder).stdout)


def test_through_ssh_a_shared_folder_counts_once():
    folder = "it's $(touch x) 训练"
    sonde("run", "-o", folder, *CRASH, env={"RANK": 1}, status=139)
    with ssh_server():
        flags = "collect", "--ssh-config=ssh", "--hosts=n[1-2]"
        assert "Collected 2 nodes" in sonde(*flags, "-o", "all", folder).stdout
        assert sonde(*flags, "-o", "none", "gone", status=1).stdout.count("No such file") == 2
    assert report("all")["summary"] == report(folder)["summary"]
    assert len(list(Path("all").rglob("*.process"))) == len(list(Path(folder).glob("*.process")))


def test_through_kubectl_missing_pods_are_listed():
    for rank in 0, 1:
        sonde(
            "run", "-o", f"pod-{rank}/out", *CRASH, env={"RANK": rank, "WORLD_SIZE": 4}, status=None
        )
    Path("kubectl").write_text(
        '#!/bin/sh\n[ "$1 $2 $4" = "exec --namespace=ml --" ] || exit 9\n'
        '[ $3 != pod-3 ] || exec sleep 60\ncd "$3" && shift 4 && exec "$@"\n'
    )
    Path("kubectl").chmod(0o755)
    flags = "--via=kubectl", "--via-option=--namespace=ml", "--hosts=pod-[0-3]", "--timeout=1"
    path = {"PATH": f"{os.getcwd()}:{os.environ['PATH']}"}
    found = json.loads(
        sonde("collect", "--json", *flags, "-o", "all", "out", env=path, status=1).stdout
    )
    assert found["hosts"] == ["pod-0", "pod-1"]
    assert [node["host"] for node in found["missing"]] == ["pod-2", "pod-3"]
    assert report("all")["rank"] == 1 and "pod-2, pod-3" in " ".join(report("all")["evidence"])


def test_a_stale_folder_is_not_mixed_in():
    for rank, job in enumerate("aab"):
        sonde(
            "run", "-o", f"n{rank}/out", "--job", job, "true", env={"RANK": rank, "WORLD_SIZE": 3}
        )
    Path("kubectl").write_text('#!/bin/sh\ncd "$2" && shift 3 && exec "$@"\n')
    Path("kubectl").chmod(0o755)
    path = {"PATH": f"{os.getcwd()}:{os.environ['PATH']}"}
    text = sonde(
        "collect", "--via=kubectl", "--hosts=n[0-2]", "-o", "all", "out", env=path, status=1
    ).stdout
    assert "n2: its folder is of another job" in text and report("all")["confidence"] == "unknown"
