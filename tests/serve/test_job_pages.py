"""The pages about a job's evidence, in a real browser."""

import shutil
from pathlib import Path

from comm.jobs import ranks_of
from serve.browser import crash_stencil, player, run_stencil
from support import call, marked_line, sonde
from timeline.traces import event, write

play = player("job")

WORK = """
volatile long sink;
void step(int count) { while (count--) sink = count; }
void rest(int count) { while (count--) sink = count; }
int main(int argc, char**) { rest(50000000); if (argc > 1) step(200000000); }
"""


def test_a_hang():
    run_stencil("hang", "--watchdog=2", "--kill", ranks=6, status=124)
    play("hang", line=marked_line("stencil.c", "hang"))


def test_a_crash_and_an_edit_after_it():
    crash_stencil("--log")
    play("crash", line=marked_line("stencil.c", "crash"))


def test_memory_over_time_and_its_holder():
    run_stencil("leak", "--profile-memory", steps=300, status=0)
    play("memory", line=marked_line("stencil.c", "leak"))


def test_a_rank_against_its_peers_and_a_good_run():
    Path("work.cc").write_text(WORK)
    call("g++", "-g", "work.cc", "-o", "work")
    for folder, second in ("bad", "./work more"), ("good", "./work"):
        sonde("run", "--profile", "-o", folder, *ranks_of("./work", second, "./work"))
    play("profile", "bad", "good")
    sonde("report", "--html=bad.html", "--baseline=good", "bad")
    play("baseline", "bad.html")


def test_a_report_has_the_evidence_of_a_trace():
    for rank in range(4):
        work = 90_000 if rank == 2 else 10_000
        events = [event("gemm", 0, work), event("ncclKernel_AllReduce", work, 100_000 - work)]
        write(f"job/{rank}.json", events, distributedInfo={"rank": rank, "world_size": 4})
    sonde("report", "--html=job.html", "job")
    play("traced", "job.html")


def test_logs():
    bar = "".join(f"\r{2 * i:3}%|{'█' * i:50}| {i}/50 [00:0{i % 9}, 2.1it/s]" for i in range(51))
    Path("logs").mkdir()
    Path("logs/train.log").write_text(
        f"start\n{bar}\rRuntimeError: CUDA out of memory.\n", newline=""
    )
    Path("logs/long.log").write_text("".join(f"step {i}\n" for i in range(1, 3001)))
    Path("elsewhere").write_text("fine\n")
    Path("logs/a-link.log").symlink_to("../elsewhere")
    sonde("run", "--log", "sh", "-c", "echo fine; exit 3", status=3)
    play("logs", "logs", "sonde.data")


def test_a_report_opens_alone_and_has_no_values():
    crash_stencil("--log")
    log = Path("sonde.data/output.log")
    log.write_text(log.read_text().replace("step 119", "</script><img src=x>"))
    assert "Verdict: crash" in sonde("report", "--html", "报告 1.html").stdout
    assert '"value":"800000000"' not in Path("报告 1.html").read_text()
    assert '"value":"800000000"' in sonde("report", "--html=-", "--with-values").stdout
    assert "no HTML page" in sonde("report", "--html", log, status=2).stderr
    shutil.rmtree("sonde.data")
    Path("stencil.c").unlink()
    play("report", Path("报告 1.html").resolve())
