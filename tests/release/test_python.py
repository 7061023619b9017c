"""`import sonde`, from the checkout. test_packages.py installs the wheel."""

import json
import os
from pathlib import Path

import pytest

from support import BUILD, ROOT, SONDE, build, call, extra, marked_line, sonde
from timeline.traces import rows

VARIABLES = {
    "PYTHONPATH": ROOT / "python",
    "PYTHONDONTWRITEBYTECODE": 1,
    "PATH": f"{SONDE.parent}:{os.environ['PATH']}",
}
MARKED = """\
import sonde, time
@sonde.range("装载")
def load():
    time.sleep(0.01)
for _ in range(3):
    with sonde.range("step"):
        load()
    sonde.step()
print("done", flush=True)
"""
PROFILED = """\
import sonde, time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
def outside():
    spin(0.2)
def inside():
    spin(0.2)
outside()
for _ in range(2):
    with sonde.profile("parts"):
        inside()
    outside()
"""


def python(script, *arguments, before=(), interpreter="/usr/bin/python3", **options):
    Path("job.py").write_text(script)
    variables = VARIABLES | options.pop("env", {})
    return call(*before, interpreter, "job.py", *arguments, env=variables, **options)


def test_outside_sonde_the_markers_do_nothing():
    result = python(MARKED, env={"PATH": "/usr/bin"})
    assert (result.stdout, result.stderr, os.listdir()) == ("done\n", "", ["job.py"])


def test_ranges_are_in_the_trace():
    python(MARKED, before=(SONDE, "run", "--trace"))
    sql = "select name, count(*), min(duration_ns) >= 1e7 from events group by 1 order by 1"
    assert rows(sql) == [("step", 3, 1), ("装载", 3, 1)]


def test_ranges_of_tasks_and_generators_keep_their_own_ends():
    script = """\
import asyncio, sonde, time
@sonde.range("coroutine")
async def outer(begun, ended):
    await begun.wait()
    await asyncio.sleep(0.02)
    ended.set()
async def inner(begun, ended):
    with sonde.range("task"):
        begun.set()
        await ended.wait()
        await asyncio.sleep(0.05)
@sonde.range("generator")
def numbers():
    time.sleep(0.01)
    yield 1
async def main():
    events = asyncio.Event(), asyncio.Event()
    await asyncio.gather(outer(*events), inner(*events))
asyncio.run(main())
print(list(numbers()))
"""
    assert python(script, before=(SONDE, "run", "--trace")).stdout == "[1]\n"
    sql = "select name, sum(duration_ns), max(start_ns + duration_ns) from events group by 1"
    times = {name: (length, end) for name, length, end in rows(sql)}
    assert times["coroutine"][0] >= 2e7 and times["generator"][0] >= 1e7
    assert times["task"][0] >= 7e7 and times["task"][1] - times["coroutine"][1] >= 5e7


def test_a_range_without_a_name_is_explained():
    assert "needs a name" in python("import sonde\n@sonde.range\ndef f(): pass", status=1).stderr


def test_steps_are_counted():
    script = MARKED + "import os; os.system('sonde status --json sonde.data > status')"
    python(script, before=(SONDE, "run"))
    assert [row["step"] for row in json.loads(Path("status").read_text())["groups"]] == [3]


@pytest.mark.parametrize("before", [(), (SONDE, "run"), (SONDE, "run", "--profile")])
def test_a_profile_has_only_its_part(before):
    if not (BUILD / "lib/libsonde_python.so").exists():
        pytest.skip("a build with sanitizers has no library for Python")
    python(PROFILED, before=before)
    folded = sonde("profile", "--folded", "-", "parts").stdout.splitlines()
    samples = sum(int(line.split()[-1]) for line in folded if "inside" in line)
    assert samples > 200 and not any("outside" in line for line in folded)


def test_a_profile_that_cannot_be_saved_is_a_warning():
    if not (BUILD / "lib/libsonde_python.so").exists():
        pytest.skip("a build with sanitizers has no library for Python")
    Path("parts").touch()
    assert "the profile is not saved" in python(PROFILED).stderr


def test_watch_starts_the_script_again_with_its_options_and_its_input():
    script = (
        "import sonde, sys\nsonde.watch('out', watchdog=60)\n"
        "print(sys.argv[1:], sys.flags.optimize, input(), flush=True)\n"
        "import ctypes; ctypes.string_at(8)\n"
    )
    Path("job.py").write_text(script)
    command = "/usr/bin/python3", "-O", "job.py", "", "a b"
    result = call(*command, env=VARIABLES, input="line\n", status=139)
    assert result.stdout == "['', 'a b'] 1 line\n" and "job.py:4" in result.stderr
    assert Path("out/sonde-run").exists()


@pytest.mark.parametrize("flags", ["[]", "['--no-agent']"])
def test_watch_does_that_only_once(flags):
    script = f"print('before')\nimport sonde\nsonde.watch(flags={flags})\nprint('after')\n"
    assert python(script).stdout.split() == ["before", "before", "after"]


@pytest.mark.parametrize(
    "start, words",
    [
        ("import threading, time; threading.Timer(0.2, int).start()", "other threads"),
        ("import os; os.environ['PATH'] = ''", "neither beside this package nor on PATH"),
        ("import os; os.chdir('/')", "before os.chdir"),
        (
            "import os, sonde; os.mkdir('a'); os.link('job.py', 'a/job.py'); os.chdir('a')",
            "os.chdir",
        ),
        ("import os; os.fork() and os._exit(os.wait()[1])", "is a worker"),
        ("del __file__", "no script file"),
    ],
)
def test_where_watch_cannot_the_script_goes_on(start, words):
    result = python(f"{start}\nimport sonde\nsonde.watch()\nprint('after')\n")
    assert result.stdout == "after\n" and words in result.stderr


def test_a_worker_is_not_started_again():
    script = (
        "import multiprocessing, sonde\n"
        "if __name__ == '__main__':\n"
        "    worker = multiprocessing.get_context('spawn').Process(target=sonde.watch)\n"
        "    worker.start(); worker.join(); print(worker.exitcode)\n"
    )
    result = python(script)
    assert result.stdout == "0\n" and "this process is a worker" in result.stderr


def test_a_report_is_objects():
    job = build("crashes.c", "-rdynamic")
    sonde("run", "-o", "-odd name", job, "segv", env={"RANK": 3, "WORLD_SIZE": 4}, status=139)
    script = (
        "import pathlib, sonde\nreport = sonde.report(pathlib.Path('-odd name'))\n"
        "print(report.outcome, report.rank, report.cause.ranks, report.cause.line, report.slow)\n"
        "try:\n    sonde.report('absent')\nexcept sonde.SondeError as error:\n    print(error)\n"
    )
    verdict, refusal = python(script).stdout.splitlines()
    assert verdict == f"crash 3 (3,) {marked_line('crashes.c', 'store')} None"
    assert "absent" in refusal


def test_lightnings_batches_are_steps_and_ranges():
    script = """\
import lightning, torch
from sonde.lightning import SondeCallback
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)
    def training_step(self, batch, index):
        return self.layer(batch).sum()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)
trainer = lightning.Trainer(max_epochs=1, callbacks=[SondeCallback()], logger=False)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.randn(5, 2)))
"""
    python(script, before=(SONDE, "run", "--trace"), interpreter=extra("pytorch") / "bin/python")
    assert rows("select count(*) from events where name = 'train_batch'") == [(5,)]
