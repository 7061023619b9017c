"""Finding debug information, doing without it, and the index."""

import functools
import http.server
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from support import (
    SONDE,
    analyze,
    build,
    call,
    crashed,
    forget_names,
    functions,
    sonde,
    symbol_address,
)
from symbols.lookups import code_addresses, ours


def library(*flags):
    return build("library.c", "-shared", "-fPIC", *flags)


def build_id(binary):
    return re.findall(r"Build ID: (\w+)", call("readelf", "-n", binary).stdout)[0]


def strip(binary, debug_file, *options):
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    call("objcopy", "--only-keep-debug", binary, debug_file)
    call("objcopy", "--strip-all", *options, binary, "stripped")


def is_fully_resolved(binary, *options, **more):
    addresses = code_addresses(binary)
    found = ours("stripped", addresses, *options, **more)
    return found == ours(binary, addresses, env={"XDG_CACHE_HOME": "/nonexistent"})


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.parametrize("folder", [".", ".debug", "symbols"])
def test_debuglink(flags, folder):
    strip(library(*flags), f"{folder}/lib.dbg", f"--add-gnu-debuglink={folder}/lib.dbg")
    options = ["--symbol_path", folder] if folder == "symbols" else []
    assert is_fully_resolved(library(*flags), "--symbol_path", f"{folder}/lib.dbg")
    assert is_fully_resolved(library(*flags), *options)
    call("objcopy", "--only-keep-debug", library(*flags, "-O1"), f"{folder}/lib.dbg")
    result = sonde("addr2line", "-e", "stripped", *options, input=code_addresses(library(*flags)))
    assert "another build" in result.stderr
    assert "library.c" not in result.stdout


@pytest.mark.parametrize(
    ("option", "tree"), [("--symbol_path", ""), ("--sysroot", "usr/lib/debug")]
)
def test_build_id(option, tree):
    name = build_id(library())
    strip(library(), f"root/{tree}/.build-id/{name[:2]}/{name[2:]}.debug")
    assert not is_fully_resolved(library())
    assert is_fully_resolved(library(), option, "root")


def test_debuginfod_only_when_asked():
    strip(library(), f"served/buildid/{build_id(library())}/debuginfo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*"}
        assert is_fully_resolved(library(), env=variables)
        assert not is_fully_resolved(library())
        server.shutdown()


def names(binary):
    asked = [hex(symbol_address(library(), name) + 1) for name in ("call_back", "hidden")]
    return sonde("addr2line", "-f", "-e", binary, *asked).stdout.splitlines()


def test_symbol_tables_stand_in():
    call("objcopy", "--strip-debug", library(), "symtab")
    assert names("symtab") == ["call_back", "??:?", "hidden", "??:?"]
    strip(library(), "away/mini")
    assert names("stripped") == ["call_back", "??:?", "??", "??:0"]
    call("objcopy", "--strip-all", "--keep-symbol=hidden", "away/mini")
    call("xz", "away/mini")
    call("objcopy", "--add-section", ".gnu_debugdata=away/mini.xz", "stripped")
    assert names("stripped") == ["call_back", "??:?", "hidden", "??:?"]


@pytest.mark.parametrize("flags", ["", "-f", "-afi", "-afip", "-ipCs", "-fCp", "--functions"])
def test_addr2line_prints_gnus_format(flags):
    addresses = code_addresses(library()) + "0x0\n,\n"
    options = [*flags.split(), "-e", library()]
    assert (
        sonde("addr2line", *options, input=addresses).stdout
        == call("addr2line", *options, input=addresses).stdout
    )


def test_addr2line_demangles():
    binary = build("shapes.cc", compiler="g++")
    found = sonde("addr2line", "-fiC", "-e", binary, input=code_addresses(binary)).stdout
    assert "geometry::Box<long>::area() const\n" in found


def test_addr2line_answers_line_by_line():
    command = [SONDE, "addr2line", "-fp", "-e", library()]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as tool:
        for name in "hidden", "call_back":
            print(f"{symbol_address(library(), name):x}\r", file=tool.stdin, flush=True)
            assert "library.c:" in tool.stdout.readline()


def test_bad_files_are_named():
    Path("text").write_text("hello")
    assert "text: not an ELF file" in sonde("addr2line", "-e", "text", "0", status=1).stderr
    result = sonde("index", "text", library(), status=1)
    assert "wrote" in result.stdout


def test_index_serves_a_stripped_copy_unless_damaged():
    strip(library(), "away/debug")
    sonde("index", library())
    assert is_fully_resolved(library())
    assert "kept" in sonde("index", "stripped").stdout
    index = Path("cache/sonde/index") / build_id(library())
    good = index.read_bytes()
    for bad in good[:-9], good.replace(b"hidden", b"hiddem"), good[:8] + b"\x00" + good[9:], b"":
        index.write_bytes(bad)
        assert names("stripped")[2] == "??"
        assert "library.c" in names(library())[3]


def test_index_of_a_stripped_file_hides_nothing():
    strip(library(), "later/stripped.debug")
    assert "no debug information" in sonde("index", "stripped").stdout
    assert is_fully_resolved(library(), "--symbol_path", "later")


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_rebuilt_library_is_not_used(flags):
    path = Path(shutil.copy(library(*flags), "libjob.so")).resolve()
    sonde("run", "--", build("crashes.c", "-rdynamic"), "reloaded", path, status=139)
    shutil.copy(library(*flags, '-DPADDING="40"'), path)
    forget_names()
    assert "hidden" not in functions(crashed(analyze("sonde.data"))[1])
    assert ("layout differs" if flags else "its build-id is") in sonde(
        "analyze", "sonde.data"
    ).stdout
    Path("kept").mkdir()
    shutil.copy(library(*flags), "kept/libjob.so")
    assert "hidden" in functions(crashed(analyze("sonde.data", "--symbol_path", "kept"))[1])
