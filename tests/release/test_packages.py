"""Each way to install sonde, used from somewhere else than where it was put."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support import (
    BUILD,
    PROGRAMS,
    ROOT,
    SONDE,
    build,
    call,
    extra,
    marked_line,
    need,
    need_namespaces,
    places,
    sonde,
)

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/libswlu.a").exists(), reason="a build with sanitizers is not packaged"
)

USER = "#include <swlu.h>\nint main(void) { swlu_prof_init(); swlu_prof_print(); }\n"


def check_tool(tool, *before):
    report = call(*before, tool, "run", build("crashes.c", "-rdynamic"), "segv", status=139).stderr
    assert f"crashes.c:{marked_line('crashes.c', 'main')}" in report


def newest_glibc(*files):
    versions = re.findall(r"GLIBC_2\.(\d+)", call("readelf", "-VW", *files).stdout)
    return max(map(int, versions))


def test_an_installed_tree_can_move():
    need("pkg-config", "man")
    call("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename("then 这里").resolve()
    check_tool(prefix / "bin/sonde")
    Path("user.c").write_text(USER)
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nfind_package(sonde 0.1 REQUIRED)\n"
        "add_executable(user user.c)\ntarget_link_libraries(user sonde::swlu)\n"
    )
    call("cmake", "-S.", "-Bout", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", "out")
    prefix = prefix.rename("last").resolve()
    variables = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = call("pkg-config", "--cflags", "--libs", "swlu", env=variables).stdout.split()
    call("gcc", "user.c", *flags, "-o", "user")
    for program in "./user", "out/user":
        call(program)
        Path("swlu_prof.txt").unlink()
    page = call("man", "--warnings", "-M", prefix / "share/man", "sonde-trace-record")
    assert not page.stderr
    for option in re.findall(r"--[a-z_-]+", sonde("trace", "record", "--help").stdout):
        assert option in page.stdout + "--help"


@pytest.mark.parametrize(
    "line, choices",
    [
        ("t", "trace topo"),
        ("trace d", "detail dump"),
        ("trace detail --su", "--sub-module"),
        ("objdump app -xe", "-xelf"),
        ("run -- ./job --t", ""),
        ("logs tr", ""),
    ],
)
def test_completion(line, choices):
    words = f"sonde {line}".split()
    script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _sonde; echo "${COMPREPLY[*]}"'
    file = BUILD / "share/bash-completion/completions/sonde"
    assert call("bash", "-c", script, file, *words).stdout == choices + "\n"
    need("zsh")
    script = (
        'compadd() { echo ${(M)@[2,-1]:#$PREFIX*} }; _files() { echo }; words=("$@"); CURRENT=$#;'
        "PREFIX=$words[-1]; source $0"
    )
    file = BUILD / "share/zsh/vendor-completions/_sonde"
    assert call("zsh", "-fc", script, file, *words).stdout == choices + "\n"


def test_no_library_is_loaded_from_the_current_folder():
    Path("libz.so.1").write_text("not a library")
    assert sonde("--version").stdout.startswith("sonde ")


def test_the_packages():
    """One test, since making them takes a while."""
    need("dpkg-shlibdeps", "file")
    (sysroot,) = extra(f"sysroot-{os.uname().machine}").resolve().glob("*-conda-linux-gnu/sysroot")
    call(ROOT / "scripts/package", Path.cwd(), env={"SONDE_BUILD": BUILD}, timeout=600)
    (package,) = Path().glob("*.deb")
    assert "libhwloc" in call("dpkg-deb", "-f", package, "Depends").stdout
    call("dpkg-deb", "-x", package, "root")
    check_tool("root/usr/bin/sonde")

    call("tar", "-xf", *Path().glob("*.tar.gz"))
    (tree,) = Path.cwd().glob("sonde-*/")
    tool = tree / "bin/sonde"
    check_tool(tool)
    assert newest_glibc(tool, *tree.glob("lib/*.so")) <= 28
    needed = re.findall(
        r"NEEDED.*\[(.*)\]", call("readelf", "-d", tree / "lib/libsonde_agent.so").stdout
    )
    assert set(needed) <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
    check_on_old_system(tree, sysroot)
    for minor in 8, 14:
        check_wheel(extra(f"python3.{minor}") / "bin/python", Path(f"venv 3.{minor}").resolve())


def check_wheel(python, folder):
    call(python, "-m", "venv", folder)
    inside = folder / "bin/python"
    call(inside, "-m", "pip", "install", "--no-index", *Path().glob("*.whl"))
    check_tool(folder / "bin/sonde")
    # The job's ignored signals are its own.
    ignored = "grep", "SigIgn", "/proc/self/status"
    assert call(folder / "bin/sonde", "run", *ignored).stdout == call(*ignored).stdout
    Path("job.py").write_text(
        "import sonde\nsonde.watch('watched')\n"
        "with sonde.profile():\n    sum(range(10**7))\nraise KeyError(7)\n"
    )
    call(inside, "job.py", status=1)
    version = call(inside, "-c", "import sonde; print('sonde', sonde.__version__)").stdout
    assert version == sonde("--version").stdout
    assert (folder / "lib/sonde/share/doc/sonde/examples/converge.c").exists()
    code = "import sonde; cause = sonde.report('watched').cause; print(cause.kind, cause.line)"
    assert call(inside, "-c", code).stdout == "raised 5\n"
    assert "job.py" in call(folder / "bin/sonde", "profile", "sonde.profile").stdout
    call(inside, "-m", "pip", "uninstall", "-y", "sonde")
    assert not [path for path in folder.rglob("*sonde*") if path.is_file()]


def check_on_old_system(tree, sysroot):
    """In a root folder that has glibc 2.28, libgcc and no other library."""
    need_namespaces()
    old = Path("old").resolve()
    shutil.copytree(sysroot / "lib64", old / "lib64", True, ignore_dangling_symlinks=True)
    if not (old / "lib").exists():
        (old / "lib").symlink_to("lib64")
    (old / "proc").mkdir()
    tree.rename(old / "sonde")
    flags = f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", f"-L{sysroot}/usr/lib64", "-g", "-O2"
    libraries = "-pthread", "-ldl", "-lrt"
    call("gcc", *flags, PROGRAMS / "crashes.c", "-rdynamic", *libraries, "-o", old / "crashes")
    Path("user.c").write_text(USER)
    linked = f"-I{old}/sonde/include", f"-L{old}/sonde/lib", "-lswlu"
    # Debian's would need Debian's glibc.
    unwinder = shutil.copy(extra("python3.11") / "lib/libgcc_s.so.1", old / "lib64")
    call(
        "gcc", *flags, "-static-libgcc", "user.c", *linked, unwinder, *libraries, "-o", old / "user"
    )

    inside = "unshare", "-Urpf", f"--root={old}", "--mount-proc"
    call(*inside, "/user")
    assert (old / "swlu_prof.txt").exists()
    call(*inside, "/sonde/bin/sonde", "run", "/crashes", "threads", status=139)
    text = call(*inside, "/sonde/bin/sonde", "analyze", "--json", "sonde.data").stdout
    stacks = [places(thread, "crashes.c") for thread in json.loads(text)["processes"][0]["threads"]]
    assert sum(stack[0][0] == "idle" for stack in stacks) == 3


def test_the_whole_tool_on_aarch64():
    built, root = ROOT / "build-aarch64", ROOT / ".cache/arm64/root"
    if not (built / "bin/sonde").exists():
        pytest.skip("sonde is not built for AArch64; scripts/cross-build does that")
    qemu = "qemu-aarch64", "-L", root
    program = build("crashes.c", "-rdynamic", compiler="aarch64-linux-gnu-gcc")
    agent = "-E", f"LD_PRELOAD={built}/lib/libsonde_agent.so", "-E", f"SONDE_DIR={os.getcwd()}"
    call(*qemu, *agent, program, "segv", status=-signal.SIGSEGV)
    command = "analyze", "--json", "--sysroot", root, "--symbol_path", program.parent, "."
    there, here = (
        json.loads(call(*tool, *command).stdout) for tool in ([*qemu, built / "bin/sonde"], [SONDE])
    )
    stack = places(there["processes"][0]["threads"][0], "crashes.c")
    assert stack[0][0] == "store" and there["processes"] == here["processes"]
