"""What the end-to-end tests share: running sonde, building programs and asking the oracles."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SONDE_BUILD", ROOT / "build")).resolve()
SONDE = BUILD / "bin/sonde"
AGENT = BUILD / "lib/libsonde_agent.so"
PROGRAMS = ROOT / "tests/programs"


def need(*tools):
    for tool in tools:
        if shutil.which(tool) is None:
            pytest.skip(f"{tool} is not installed")


def extra(name):
    """A folder that scripts/install-extras fills from conda-forge."""
    folder = Path(os.environ.get("SONDE_EXTRAS", ROOT / ".cache/extras")) / name
    if not folder.exists():
        pytest.skip(f"the extra {name} is not installed; scripts/install-extras does that")
    return folder


def shared(name):
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip(f"the public sample {name} is not beside the checkout")
    return path


def call(*command, status=0, env=None, **options):
    """Runs a command, and checks its exit status unless `status` is None."""
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        **{"timeout": 120, **options},
    )
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def sonde(*arguments, **options):
    return call(SONDE, *arguments, **options)


def analyze(*arguments, **options):
    return json.loads(sonde("analyze", "--json", *arguments, **options).stdout)


def forget_names():
    """Makes the run folder as one whose `sonde run` was killed before it saved any."""
    for path in Path("sonde.data").glob("*.names"):
        path.unlink()


def crashed(report):
    """The process that crashed first, and its crashing thread."""
    process = report["processes"][0]
    assert process["threads"][0]["crashed"]
    return process, process["threads"][0]


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


def places(thread, source):
    """The functions and lines of a thread's frames in one source file."""
    return [
        (frame["function"].split("(")[0], frame["line"])
        for frame in thread["frames"]
        if frame["file"] and Path(frame["file"]).name == source
    ]


def marked_line(source, mark):
    """The number of the line of a test program that ends in `@mark`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if line.endswith("@" + mark)]
    return number


@functools.cache
def build(source, *flags, compiler="gcc"):
    """Compiles a test program once for all tests. Tests that change it must copy it first."""
    need(compiler)
    key = hashlib.sha1(repr((flags, compiler)).encode())
    for path in sorted((PROGRAMS / source).parent.glob("*.h")) + [PROGRAMS / source]:
        key.update(path.read_bytes())
    folder = BUILD / "programs" / key.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / Path(source).stem
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            usual = [] if compiler in ("rustc", "nvcc") else ["-O2", "-g"]
            call(compiler, *usual, PROGRAMS / source, *flags, "-o", program, cwd=folder)
            (folder / "done").touch()
    return program


def symbol_address(binary, name):
    (address,) = re.findall(rf"^(\w+) \w {re.escape(name)}$", call("nm", binary).stdout, re.M)
    return int(address, 16)


def gdb_stacks(source, *arguments, gdb="gdb"):
    """Per thread, the functions and lines in `source` that GDB shows after `arguments`."""
    need(gdb)
    script = ["-iex", "set debuginfod enabled off", "-iex", "set print frame-arguments none"]
    rest = list(arguments)
    at = rest.index("--args") if "--args" in rest else len(rest)
    rest[at:at] = ["-ex", "thread apply all bt 200"]
    text = call(gdb, "-nx", "-batch", *script, *rest, status=None).stdout
    frame = rf"^#\d+ +(?:0x\w+ in )?([^(\s]+).* at (?:.*/)?{re.escape(source)}:(\d+)$"
    return [
        [(name, int(line)) for name, line in re.findall(frame, block, re.M)]
        for block in re.split(r"^Thread \d+ \(.*:$", text, flags=re.M)[1:]
    ]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def stacks(*arguments, before=(), **options):
    return json.loads(call(*before, SONDE, "stacks", "--json", *arguments, **options).stdout)


def no_ptrace():
    """Put before a command, this denies it ptrace as a container's seccomp filter does."""
    # LeakSanitizer needs ptrace.
    return ["env", "LSAN_OPTIONS=detect_leaks=0", build("no_ptrace.c")]


def with_agent():
    """The variables that load the agent, with the current folder as the run folder."""
    return {"LD_PRELOAD": AGENT, "SONDE_DIR": os.getcwd()}


def need_namespaces():
    if call("unshare", "-Urpf", "--mount-proc", "true", status=None).returncode != 0:
        pytest.skip("namespaces cannot be made here")


@contextlib.contextmanager
def running(*command, env=None, lines=1, **options):
    """Starts a command in a session of its own, and waits for its first lines of output."""
    with subprocess.Popen(
        [str(word) for word in command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        **options,
    ) as process:
        try:
            for _ in range(lines):
                assert process.stdout.readline()
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def thread_states(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return "".join(sorted((task / "stat").read_text().rsplit(") ")[-1][0] for task in tasks))


def wait_until_asleep(pid, but=""):
    wait_until(lambda: thread_states(pid).replace("S", "") == but)


def kernel_core(*command, **options):
    """Runs a command that crashes, and returns the core dump that the kernel writes."""
    if not re.fullmatch(r"core[\w.%-]*", Path("/proc/sys/kernel/core_pattern").read_text().strip()):
        pytest.skip("the kernel writes no core dumps into the working folder here")
    call("sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh", *command, status=None, **options)
    (core,) = Path().glob("core*")
    return core


def gcore(pid):
    need("gcore")
    call("gcore", "-o", "live", pid)
    return Path(f"live.{pid}")


def ssh_server():
    """Runs sshd on loopback. With the configuration in the file `ssh`, every name leads to it."""
    need("ssh", "/usr/sbin/sshd")
    here = Path.cwd()
    for key in "host", "user":
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    Path("sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {here}/host\nAuthorizedKeysFile {here}/user.pub\n"
        f"StrictModes no\nPidFile none\nSetEnv XDG_CACHE_HOME={here}/cache\n"
    )
    Path("known").write_text(f"[127.0.0.1]:{port} {Path('host.pub').read_text()}")
    Path("ssh").write_text(
        f"HostName 127.0.0.1\nPort {port}\nIdentityFile {here}/user\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nUserKnownHostsFile {here}/known\nBatchMode yes\n"
    )
    return running("sh", "-c", f"exec /usr/sbin/sshd -De -f {here}/sshd 2>&1")
