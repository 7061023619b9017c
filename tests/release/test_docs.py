"""The commands in the docs' sh blocks work, and those in console blocks print what is shown."""

import gzip
import os
import re
import shutil
from pathlib import Path

import pytest

from comm.jobs import mpi_job
from debugger.sessions import example
from devices.machines import Machine
from logs.samples import core_fault
from stacks.dumps import library, observe
from support import BUILD, ROOT, SONDE, build, call, gcore, need, running, sonde
from timeline.traces import opencl_program, step, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These build or install sonde, or need another machine. Other tests cover them.
ELSEWHERE = r"scripts/|cmake |sudo |tar |@login1|--remote|--hosts"
ENDLESS = r"sonde view|--watch\b|smi -m\s*(#|$)"


def examples(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    return [
        line for line in "".join(blocks).splitlines() if line and not re.search(ELSEWHERE, line)
    ]


def script(path, text):
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


def provide(text, pid):
    """Makes what `text` names."""
    Path("build").symlink_to(BUILD)
    Path("tools").mkdir()
    script("job", f"exec {opencl_program()} whole 3")
    script("tools/srun", 'while [ "$1" != sonde ]; do shift; done; exec "$@"')
    script("tools/lmp", f"exec {build('split.c')} split 0.3")
    script("tools/mpirun", 'shift 2; export RANK=0 WORLD_SIZE=1; exec "$@"')
    if "sonde comm" in text:
        script("tools/mpirun", "exec " + " ".join(map(str, mpi_job("mpi_traffic.c", ranks=2))))
    script("notify", "")
    Path("plog").mkdir()
    for name in "train.log", "plog/plog-1.log":
        Path(name).write_text(core_fault())
    Path("good.log").write_text("step 1\ndone\n")
    for name in "bad.log", "slurm-815.out":
        shutil.copy("train.log", name)
    shutil.make_archive("logs", "zip", "plog")
    Path("old.log.gz").write_bytes(gzip.compress(core_fault().encode()))
    Path("app.c").write_text("#include <swlu.h>\nint main(void) { swlu_prof_init(); }\n")
    shutil.copy(library(), "libsolver.so")
    for name in "old/t.json", "new/t.json":
        write(name, step())
    for name in ["before", "after"] * ("after --diff" in text):
        sonde("run", "--profile", "-o", name, "tools/lmp")
    if "core." in text:
        gcore(pid).rename(f"core.{pid}")
    if "dumps/" in text:
        Path("dumps").mkdir()
        crash = observe("reloaded", library())
        Path("dumps/stackcore.txt").write_text(crash.current())
        Path("dumps/coretrace.txt").write_text(crash.coretrace())
    if "libmodel.so" in text:
        need("nvcc")
        Path("model.cu").write_text("__global__ void gemm(float* c) { *c *= 2; }\n")
        call("nvcc", "-arch=sm_90", "-lineinfo", "-c", "model.cu", "-o", "app")
        shutil.copy("app", "libmodel.so")
    if "matmul" in text:
        example("matmul")
    if "-lswlu" in text and not (BUILD / "lib/libswlu.a").exists():
        pytest.skip("a build with sanitizers has no static libraries")


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_the_examples(page):
    machine = Machine("nvidia", "ascend")
    for number in range(4):
        machine.amd(number)
    path = {"PATH": f"{SONDE.parent}:{machine.env['PATH']}"}
    Path("train.py").write_text("print(flush=True); input()  # app job")
    lines = examples(page)
    if not shutil.which("nvcc") and page.name == "README.md":
        lines = [line for line in lines if "objdump" not in line]
    waiter = "/usr/bin/python3", "train.py", "app", "job"
    folder = "other" if re.search("sonde (run|trace record) -", "".join(lines)) else "sonde.data"
    with running(SONDE, "run", "-o", folder, *waiter, env={"PYTHONUNBUFFERED": 1}) as job:
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        provide("\n".join(lines), children[-1])
        for line in lines:
            line = re.sub(r"\b471[12]\b", children[-1], line).replace("4700", str(job.pid))
            is_endless = bool(re.search(ENDLESS, line))
            limit = "timeout", 1 if is_endless else 60
            variables = machine.env | path if re.search("smi|topo", line) else path
            result = call(*limit, "sh", "-ec", line, env=variables, input="", status=None)
            assert result.returncode == 124 * is_endless, line + "\n" + result.stderr


def transcript(page):
    """Each command of the page's console blocks, with its output."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    return [step.split("\n", 1) for step in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]]


def steady(text):
    """Without what differs between runs: ids, addresses, times, shares and the breaks of lines."""
    text = text.replace(os.getcwd(), "/src/sonde")
    text = re.sub(rf"\bon\s+{re.escape(os.uname().nodename)}\b", "on node01", text)
    # A wait's length is given only from two seconds on.
    text = re.sub(r"\s+\(\d+\s+s\s+so\s+far\)", "", text)
    varying = r"(?i:process|pid|thread) \d+|0x\w{4,}|[\d.]+ [mun]?s\b|\d+%|\d+ KiB"
    return re.sub(varying, "#", " ".join(text.split()))


@pytest.mark.parametrize("page", filter(transcript, PAGES), ids=lambda page: page.name)
def test_the_output_is_real(page):
    need("g++", "mpicc")
    shutil.copytree(ROOT / "examples", "examples")
    Path("build").symlink_to(BUILD)
    if "matmul" in page.read_text():
        example("matmul")
    machine = Machine("nvidia")
    variables = {"PATH": f"{SONDE.parent}:{os.environ['PATH']}"}
    for command, shown in transcript(page):
        own = machine.env | variables if re.match("sonde (smi|topo)", command) else variables
        printed = call("sh", "-c", f"exec 2>&1; {command}", env=own, status=None).stdout
        pattern = ".*".join(re.escape(part.strip()) for part in steady(shown).split("..."))
        assert re.fullmatch(pattern, steady(printed)), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\(([^)#]+)", text)]
    paths = re.findall(r"`((?:src|tests|scripts|cmake|examples)/[\w./-]*)", text)
    assert [
        path for path in links + [ROOT / path for path in paths] if not os.path.exists(path)
    ] == []


def test_help_and_a_near_miss():
    assert sonde("help").stdout == sonde("--help").stdout
    assert sonde("help", "trace", "dump").stdout == sonde("trace", "dump", "--help").stdout
    assert "try sonde trace summary" in sonde("summary", status=2).stderr
