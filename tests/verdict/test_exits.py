"""Every failing end has its line and its reason, without a log."""

import platform
import sys
from pathlib import Path

import pytest

from comm.jobs import hang, mpi_job, verdict
from support import (
    PROGRAMS,
    SONDE,
    analyze,
    build,
    call,
    extra,
    kernel_core,
    marked_line,
    need_namespaces,
    sonde,
)


def ends(*flags, compiler="g++"):
    return build("ends.cc", *(flags or ["-O0"]), compiler=compiler)


def fortran():
    return build(
        "values.f90", "-O0", "-fopenmp", "-fstack-arrays", "-fcheck=bounds", compiler="gfortran"
    )


def summary(*command, **options):
    """Also checks that the job prints and ends as it does alone."""
    alone = call(*command, status=None, **options)
    status = alone.returncode if alone.returncode >= 0 else 128 - alone.returncode
    assert sonde("run", "--", *command, status=status, **options).stdout == alone.stdout
    return verdict()["summary"]


def place(source, mark):
    return f"{source}:{marked_line(source, mark)}"


@pytest.mark.parametrize(
    "way, words",
    [
        ("exit", "exited with status 3"),
        ("_exit", "exited with status 3"),
        ("assert", "An assertion failed: count > 5."),
        ("throw", '"std::out_of_range: row 9"'),
        ("custom", '"MeshError: the mesh is tangled"'),
        ("text", '"char const*: out of fuel"'),
        ("handler", 'while handling "std::runtime_error: no such table"'),
        ("memory", "The limit that it hit is ulimit -v, of 1.00 GiB"),
        ("disk", "no space is left on that device"),
    ],
)
def test_cpp(way, words):
    text = summary(ends(), way)
    assert place("ends.cc", way) in text and words in text


def test_exceptions_that_are_over_or_thrown_again():
    assert summary(ends(), "after").endswith(place("ends.cc", "after") + ".")
    assert '"std::logic_error: kept"' in summary(ends(), "rethrow")
    (exception,) = analyze(kernel_core(ends("-O2"), "throw"))["processes"][0]["exceptions"]
    assert (exception["type"], exception["message"]) == ("std::out_of_range", "row 9")


def test_values_are_those_before_the_destructors():
    assert "    sizes = size 2 [4, 5]\n" in sonde("run", ends(), "exit", status=3).stderr
    text = sonde("analyze", "sonde.data").stdout
    assert "A failing exit in" in text and 'way = "exit"' in text and "sonde_agent" not in text


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the instructions are x86-64's")
def test_an_illegal_instruction_is_named():
    assert "The instruction is ud2" in summary(ends(), "trap")
    if " xop " not in Path("/proc/cpuinfo").read_text():
        assert "(8f e9 78 c2 c0 " in summary(ends(), "xop")
        assert "needs XOP, which this CPU (" in verdict()["summary"]


def test_a_sanitizer():
    sonde("run", ends("-O1", "-fsanitize=address"), "overflow", status=1)
    report = verdict()
    assert report["outcome"] == "crash" and place("ends.cc", "overflow") in report["summary"]
    assert "AddressSanitizer found heap-buffer-overflow, WRITE of size 4" in report["summary"]


@pytest.mark.parametrize(
    "way, words",
    [
        ("stop", '"STOP 3"'),
        ("error", '"ERROR STOP mesh is tangled"'),
        ("open", "Cannot open file 'missing.dat'"),
        ("index", "Index '800000000' of dimension 1 of array 'rho' above upper bound of 1"),
        ("allocate", "It asked for 582 TiB, and the host has"),
    ],
)
def test_fortran(way, words):
    text = summary(fortran(), way)
    assert place("values.f90", way) in text and words in text


def test_an_overflow_has_the_size_of_the_stack():
    text = summary(fortran(), "stack", env={"OMP_STACKSIZE": "1M"})
    assert "OpenMP thread's stack has 1.00 MiB, with OMP_STACKSIZE=1M" in text
    sonde(
        "run",
        "sh",
        "-c",
        f"ulimit -s 512; exec {build('crashes.c', '-rdynamic')} recurse",
        status=139,
    )
    assert "ulimit -s allows the main thread 512 KiB" in verdict()["summary"]


MPI = """#include <mpi.h>
int main(int count, char** arguments) {
  int rank, data[8] = {0};
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1 && arguments[1][0] == 'a') MPI_Abort(MPI_COMM_WORLD, 7);
  if (rank == 0 && arguments[1][0] == 't') MPI_Send(data, 8, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
"""


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
@pytest.mark.parametrize(
    "wrapper", [[], ["sh", "-c", '"$@"; exit $?', "sh"]], ids=["bare", "script"]
)
def test_mpi(mpi, wrapper):
    Path("job.c").write_text(MPI)
    *launcher, program = mpi_job(str(Path("job.c").resolve()), "-O0", mpi=mpi, ranks=3)
    for way, words in ("abort", "job.c:6, with code 7"), ("truncate", "job.c:8: MPI_ERR_TRUNCATE"):
        sonde("run", "--", *launcher, *wrapper, program, way, status=None)
        report = verdict()
        assert (report["outcome"], report["rank"]) == ("error", 1) and words in report["summary"]


def test_a_scripts_command_is_blamed_only_if_the_script_ends_with_it():
    noise = "grep -q x /dev/null; ls missing; false"
    text = summary("sh", "-c", f"{noise}; {ends()} _exit; {ends()} exit")
    assert place("ends.cc", "exit") in text and verdict()["confidence"] == "likely"
    assert "ends.cc" not in summary(
        "sh", "-c", f"{ends()} return; {ends()} _exit; grep -q x /dev/null"
    )
    probe = f"{sys.executable} -c 'import missing'"
    assert "missing" not in summary("bash", "-c", f"set -e; {probe} || echo no; cp gone here; true")
    assert "ends.cc" in summary("bash", "-c", f"{ends()} exit & {probe}; wait $!")
    assert "ends.cc" in summary("bash", "-c", f"timeout 9 {ends()} exit; s=$?; sleep 0.1; exit $s")
    assert "Verdict" not in sonde("run", "sh", "-c", f"{ends()} exit; true").stderr
    assert verdict()["outcome"] == "ok" and not verdict()["findings"]


def test_failing_commands_leave_a_bounded_number_of_files():
    sonde("run", "sh", "-c", "for i in $(seq 50); do grep -q x /dev/null; done; true")
    assert len(list(Path().glob("sonde.data/*.process"))) == 1
    sonde("run", "sh", "-c", f"for i in $(seq 80); do {ends()} _exit; done; true")
    assert len(list(Path().glob("sonde.data/*.process"))) == 65


PARSE = f'" in parse at {place("ends.py", "parse")}'
PYTHON = {
    "wrapped": [
        '"ValueError: bad row 7' + PARSE,
        'That led to "RuntimeError: cannot load" in wrapped',
    ],
    "probe": ['raised "ValueError: bad row 8' + PARSE, "It was handling \"KeyError: 'cached'\""],
    "cleanup": ['raised "ValueError: bad row 9' + PARSE, "No such file or directory: 'missing'"],
    "handled": [PARSE, "exited with status 2 in handled at " + place("ends.py", "handled")],
    "plain_exit": ["exited with status 3 in plain_exit at " + place("ends.py", "plain_exit")],
    "raised_exit": [f'in raised_exit at {place("ends.py", "raised_exit")}: "no input"'],
    "raw_exit": ["exited with status 4 in raw_exit at " + place("ends.py", "raw_exit")],
    "own_raise": ["which it sent itself in own_raise at " + place("ends.py", "own_raise")],
    "own_kill": ["which it sent itself in own_kill at " + place("ends.py", "own_kill")],
    "caught_exit": ["The job ended with status 0."],
    "own_hook": ['"ValueError: bad row 11' + PARSE],
    "remote": ['raised "ValueError: bad row 12' + PARSE],
    "pool": ['raised "ValueError: bad row 13' + PARSE],
    "worker": ['raised "ValueError: bad row 14' + PARSE],
}


@pytest.mark.parametrize("version", [None, 8, 10, 12, 14])
def test_python(version):
    python = extra(f"python3.{version}") / "bin/python" if version else sys.executable
    for way, parts in PYTHON.items():
        text = summary(python, PROGRAMS / "ends.py", way)
        assert all(part in text for part in parts), text


def test_pythons_chain_is_on_record():
    summary(sys.executable, PROGRAMS / "ends.py", "wrapped")
    outer, inner = analyze("sonde.data")["processes"][0]["exceptions"]
    assert (outer["type"], outer["message"], outer["link"]) == (
        "RuntimeError",
        "cannot load",
        "uncaught",
    )
    assert (inner["type"], inner["link"]) == ("ValueError", "cause")
    assert [frame["function"] for frame in inner["frames"]] == ["parse", "wrapped"]
    assert "Caused by ValueError: bad row 7" in sonde("analyze", "sonde.data").stdout


def test_a_syntax_error_has_its_line():
    Path("job.py").write_text("x = 1\nif x\n")
    assert "job.py:2" in summary(sys.executable, "job.py")


def test_python_cannot_tell_that_its_ends_are_wrapped():
    probe = "import sys; print(sys.exit, sys.exit.__doc__, sys.excepthook is sys.__excepthook__)"
    summary(
        sys.executable, "-X", "dev", "-c", probe + "; print(SystemExit(3).code, sys.exc_info())"
    )
    assert verdict()["outcome"] == "ok"


def test_a_dead_thread_explains_a_hang():
    report = hang(sys.executable, PROGRAMS / "ends.py", "thread")
    assert (
        report["outcome"] == "hang"
        and 'lost a thread to "ValueError: bad row 15' in report["summary"]
    )


TORCH = """import os, torch, torch.distributed as dist
class Samples(torch.utils.data.Dataset):
    def __len__(self): return 8
    def __getitem__(self, index):
        if index == 5 and os.environ["RANK"] == "1": raise ValueError("corrupt sample")
        return index
def train(rank):
    os.environ["RANK"] = str(rank)
    dist.init_process_group("gloo", store=dist.FileStore("store", 2), rank=rank, world_size=2)
    loader = torch.utils.data.DataLoader(Samples(), num_workers=1, multiprocessing_context="fork")
    try:
        for batch in loader:
            dist.all_reduce(batch)
    finally:
        dist.destroy_process_group()
if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
"""


def test_a_workers_exception_through_a_loader_and_spawn():
    Path("job.py").write_text(TORCH)
    sonde(
        "run", extra("pytorch") / "bin/python", "job.py", status=1, env={"GLOO_SOCKET_IFNAME": "lo"}
    )
    report = verdict()
    assert report["rank"] == 1
    assert report["summary"].endswith(
        'raised "ValueError: corrupt sample" in __getitem__ at job.py:5.'
    )


# Plays the kernel: it keeps the cgroup's files up to date, and has itself killed at the limit.
GROWING = """import os, time
def publish(name, text):
    with open("group/new", "w") as file: file.write(text)
    os.rename("group/new", "group/" + name)
def cache(blocks):
    while len(blocks) < 38:
        blocks.append(b"x" * (10 << 20))
        publish("memory.current", str(len(blocks) * 10 << 20))
        time.sleep(0.04)
time.sleep(1)
blocks = []
cache(blocks)
publish("memory.events", "max %s\\noom_kill 1\\n" % os.environ["HITS"])
os.system("kill -9 %d" % os.getpid())
"""


def run_out_of_memory(*flags, hits=1):
    need_namespaces()
    if "0::" not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this process is in no cgroup of version 2")
    Path("group").mkdir()
    files = {"max": 400 << 20, "current": 0, "events": "max 0\noom_kill 0", "stat": "active_file 0"}
    for name, content in files.items():
        Path(f"group/memory.{name}").write_text(f"{content}\n")
    Path("job.py").write_text(GROWING)
    script = 'mount --bind group /sys/fs/cgroup && exec "$@"'
    job = SONDE, "run", *flags, sys.executable, "job.py"
    call("unshare", "-Urm", "sh", "-c", script, "sh", *job, status=137, env={"HITS": hits})
    return verdict()


def test_a_snapshot_comes_before_the_cgroups_limit():
    report = run_out_of_memory("--profile-memory")
    assert (
        report["outcome"] == "killed" and "its cgroup allows, which is 400 MiB" in report["summary"]
    )
    kinds = {finding["kind"]: finding for finding in report["findings"]}
    assert "s after the start" in kinds["memory-grew"]["text"]
    assert "job.py" in kinds["near-memory-limit"]["file"]
    assert (kinds["memory-held"]["function"], kinds["memory-held"]["line"]) == ("cache", 7)


def test_a_kill_below_the_cgroups_limit_is_the_hosts():
    assert "the host ran out of memory" in run_out_of_memory(hits=0)["summary"]
