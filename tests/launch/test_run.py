"""`sonde run` around a job, and its run folder."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import AGENT, SONDE, analyze, build, call, crashed, sonde, wait_until

CRASH = "sh", "-c", "kill -SEGV $$"


def test_stdio_arguments_and_status_pass_through():
    script = 'cat; printf "%s|" "$@"; echo oops >&2; exit 5'
    words = "[a,b]", "--help", "--", "", "x y"
    for mark in ["--"], []:
        result = sonde("run", *mark, "sh", "-c", script, "sh", *words, input="in\n", status=5)
        assert result.stdout == "in\n[a,b]|--help|--||x y|"
        assert result.stderr.endswith("oops\n")


def test_signal_settings_are_inherited():
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGTRAP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    show = "grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"
    assert (
        sonde("run", "--", *show, preexec_fn=prepare).stdout
        == call(*show, preexec_fn=prepare).stdout
    )


def test_a_signal_to_sonde_reaches_the_job():
    script = "trap 'exit 42' USR1; touch ready; while :; do sleep 0.05; done"
    with subprocess.Popen([SONDE, "run", "--", "sh", "-c", script]) as job:
        wait_until(Path("ready").exists)
        job.send_signal(signal.SIGUSR1)
        assert job.wait(30) == 42


def test_usage_and_missing_programs():
    sonde("run", status=2)
    sonde("run", "--nonsense", "--", "true", status=2)
    assert (
        "no-such-program: cannot start" in sonde("run", "--", "no-such-program", status=127).stderr
    )


def test_an_empty_value_does_not_take_the_next_word():
    assert "-o needs a folder" in sonde("run", "--output=", "true", "false", status=2).stderr
    assert sonde("run", "-o", "run", "echo", "--output=", "x").stdout == "--output= x\n"


def test_static_program_gets_a_warning():
    result = sonde("run", "--", build("healthy.c", "-static"), status=3)
    assert "statically linked, so the agent cannot load" in result.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_setuid_program_gets_a_warning():
    shutil.copy("/bin/true", "true")
    os.chown("true", 1, 1)
    os.chmod("true", 0o4755)
    assert "setuid" in sonde("run", "--", "./true").stderr


def test_a_failed_run_is_never_overwritten():
    sonde("run", "--", *CRASH, status=139)
    for _ in range(3):
        sonde("run", "--", "true")
    (kept,) = Path().glob("sonde.data.2*")
    assert crashed(analyze(kept))[0]["signal"] == signal.SIGSEGV
    assert sorted(os.listdir()) == ["sonde.data", kept.name, "sonde.data.old"]
    assert kept.stat().st_mode & 0o077 == 0


def test_a_users_folder_is_left_alone():
    Path("results").mkdir()
    Path("results/table").write_text("1")
    assert "no run folder" in sonde("run", "-o", "results", "--", "true", status=1).stderr
    assert os.listdir("results") == ["table"]


def test_a_running_job_keeps_its_folder():
    command = [SONDE, "run", "--", "sh", "-c", "touch ready; read line; kill -SEGV $$"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as first:
        wait_until(lambda: Path("ready").exists() and list(Path("sonde.data").glob("*.process")))
        assert "another job is using" in sonde("run", "--", "true").stderr
        first.communicate(b"\n")
    assert crashed(analyze("sonde.data"))[0]["signal"] == signal.SIGSEGV


def test_blanks_and_chinese_in_paths():
    for file, folder in (SONDE, "my tools/bin"), (AGENT, "my tools/lib"):
        Path(folder).mkdir(parents=True)
        shutil.copy(file, folder)
    shutil.copy(build("crashes.c", "-rdynamic"), "求解 器")
    result = call("my tools/bin/sonde", "run", "-o", "运行 1", "./求解 器", "segv", status=139)
    assert "crashes.c" in result.stderr


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({"OMPI_COMM_WORLD_RANK": 3, "SLURM_PROCID": 0}, 3),
        ({"PMI_RANK": 4}, 4),
        ({"SLURM_JOB_ID": 9, "SLURM_STEP_ID": 0, "SLURM_PROCID": 5}, 5),
        ({"SLURM_JOB_ID": 9, "SLURM_PROCID": 0}, None),
        ({"RANK": 6, "WORLD_SIZE": 8, "SLURM_PROCID": 1}, 6),
    ],
)
def test_rank_comes_from_the_launcher(variables, rank):
    sonde("run", "--", *CRASH, env=variables, status=139)
    process, _ = crashed(analyze("sonde.data"))
    assert (process["rank"], process["inherits_rank"]) == (rank, False)


def test_a_ranks_child_is_not_another_rank():
    sonde("run", "--", "sh", "-c", "sh -c 'kill -SEGV $$'; true", env={"PMI_RANK": 2})
    process, _ = crashed(analyze("sonde.data"))
    assert (process["rank"], process["inherits_rank"]) == (2, True)


def test_a_torn_tail_costs_only_the_tail():
    sonde("run", "--", build("crashes.c", "-rdynamic"), "threads", status=139)
    path = Path(crashed(analyze("sonde.data"))[0]["source"])
    content = path.read_bytes()
    path.write_bytes(content[: content.index(b"r-xp") - 2000])
    report = analyze("sonde.data")
    assert crashed(report)[1]["frames"][0]["function"] == "store"
    assert any("cut off at offset" in warning for warning in report["warnings"])
