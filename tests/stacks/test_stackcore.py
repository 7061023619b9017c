"""Stackcore and coretrace files, in our report and in the vendor's layout."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from stacks.dumps import library, observe
from support import analyze, crashed, functions, marked_line, places, shared, sonde

THROUGH_LIBRARY = [
    ("count_call", marked_line("library.c", "call")),
    ("hidden", marked_line("library.c", "hidden")),
    ("call_back", marked_line("library.c", "call_back")),
]


def usual():
    return observe("reloaded", library())


def read(text, *options, name="stackcore.txt"):
    Path(name).write_text(text, newline="")
    return analyze(name, *options)


def thread_of(text, *options):
    return crashed(read(text, *options))[1]


def rewrite(text, *options, mode="stackcore"):
    Path(f"{mode}_1.txt").write_text(text)
    result = sonde("analyze", f"-r={mode}", f"--file={mode}_1.txt", "--output=out", *options)
    assert re.fullmatch(r"out/asys_output_\d{17}\n", result.stdout)
    assert Path(f"{mode}_1.txt").read_text() == text
    return Path(result.stdout.strip(), f"{mode}_1.txt").read_text()


@pytest.mark.parametrize(
    "dialect",
    ["older", "current", "converted", "device", "from_core", "from_core_older", "coretrace"],
)
def test_every_dialect(dialect):
    text = getattr(usual(), dialect)()
    report = read(text, name="stackcore.job.900.11.1700000000")
    process, thread = crashed(report)
    assert (process["pid"], process["signal"]) == (900, 11)
    assert functions(thread)[:2] == ["store", "segv"]
    assert places(thread, "library.c") == THROUGH_LIBRARY
    assert not [warning for warning in report["warnings"] if "another build" in warning]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: "Crash of the nightly run\n\n" + text.replace("\n", "\n\n"),
        lambda text: re.sub(r"(?m)^(#\d+) (\S+) (\S+) ", r"\1\t\2\t\3\t", text),
        lambda text: re.sub(r"\[stack\]|Thread|crash \w+|0x\w+", lambda m: m[0].upper(), text),
        lambda text: re.sub(r"(?m)^", "[1,3]<stderr>:", text),
        lambda text: re.sub(r"(?m)^", " 3: [rank3]: ", text),
        lambda text: text.replace("\n#02", "#02"),
    ],
)
def test_as_users_save_it(change):
    assert thread_of(change(usual().older())) == thread_of(usual().older())


@pytest.mark.parametrize(
    ("compiler", "flags"), [("gcc", ("-no-pie",)), ("clang-19", ("-fuse-ld=lld",))]
)
@pytest.mark.parametrize("dialect", ["older", "device", "coretrace"])
def test_base_is_not_the_load_bias(compiler, flags, dialect):
    crash = observe(
        "reloaded", library("-Wl,-Ttext-segment=0x7000000"), flags=flags, compiler=compiler
    )
    thread = thread_of(getattr(crash, dialect)())
    assert places(thread, "library.c") == THROUGH_LIBRARY
    assert places(thread, "crashes.c")[0] == ("store", marked_line("crashes.c", "store"))


def test_maps_correct_a_wrong_base():
    text = re.sub(r"(?m)^(#\d+ \S+ )\S+", r"\g<1>0x1000", usual().older())
    assert places(thread_of(text), "library.c") == THROUGH_LIBRARY


def test_call_that_never_returns():
    found = places(thread_of(observe("aborts").older()), "crashes.c")
    assert found[0] == ("aborts", marked_line("crashes.c", "abort"))


def test_frame_interrupted_by_a_signal():
    found = places(thread_of(observe("in_handler").older()), "crashes.c")
    assert ("in_handler", marked_line("crashes.c", "interrupted")) in found


def test_vendor_layout():
    text = (
        usual()
        .current()
        .replace(
            "#03",
            "#03"
            + " " * 39
            + "Ignore\n#04 0x00007f2000000500  0x00007f2000000000 /opt/no such.so (f)\n#05",
        )
    )
    parsed = rewrite(text)
    pcs = [f"{pc:#018x}" for pc, _, _ in usual().frames]
    line = {mark: marked_line("crashes.c", mark) for mark in ("store", "segv")}
    assert (
        f"Thread 2 (902, worker)\n#00 {pcs[0]} store in crashes.c:{line['store']} from crashes\n"
        f"#01 {' ' * 18} segv in crashes.c:{line['segv']} from crashes\n"
        f"#02 {pcs[1]} count_call in library.c:{THROUGH_LIBRARY[0][1]} from library\n"
    ) in parsed
    assert (
        f"#05{' ' * 20}Ignore\n#06 0x00007f2000000500 0x00007f2000000000 /opt/no such.so (f)\n"
        in parsed
    )
    assert parsed.split("[maps]")[1] == text.split("[maps]")[1]
    assert rewrite(parsed) == parsed
    assert places(thread_of(parsed), "library.c") == THROUGH_LIBRARY
    assert "/tests/programs/library.c:" in rewrite(text, "--full_paths")


def test_coretrace_layout():
    parsed = rewrite(usual().coretrace(), mode="coretrace")
    pc, base, path = usual().frames[0]
    line = marked_line("crashes.c", "store")
    assert parsed.startswith(
        "Signal 11 pid 902\n\nPID 902 TGID 900 comm worker\n"
        f"{pc:#x}    {pc - base:#018x}: store at crashes.c:{line}    {path}\n"
        f"{pc:#x}    (inlined by) segv"
    )


def test_gdbs_own_text_is_kept():
    text = "[stack]\nThread 1 (7)\n#00 f (n=1) at a.c:3\n"
    text += "#01 0x0000000000401000 in g () from /lib/x.so\n"
    frames = thread_of(text)["frames"]
    assert [(f["function"], f["line"], f["module"]) for f in frames] == [
        ("f", 3, None),
        ("g", None, "/lib/x.so"),
    ]
    assert rewrite(text) == text


def test_registers():
    rows = "crash registers:\n    x0  0x0000000000000005  x16 0x0000000000000009\n"
    rows += "    sp  0x0000000000000010\n"
    thread = thread_of(f"[process]\n{rows}\n[stack]\n#0 0x1 0x0 /absent\n")
    assert thread["registers"] == {"x0": "0x5", "sp": "0x10"}


def moved(text, folder="gone"):
    return text.replace(str(library()), f"/{folder}/lib 库$(x).so")


def supply(folder, *flags):
    Path(folder).mkdir(parents=True)
    shutil.copy(library(*flags), f"{folder}/lib 库$(x).so")


def test_stale_library_is_passed_over():
    supply("stale", '-DPADDING="9000"')
    supply("right")
    report = read(moved(usual().older()), "--symbol_path=stale")
    assert places(crashed(report)[1], "library.c") == []
    assert any("layout differs" in warning for warning in report["warnings"])
    thread = thread_of(moved(usual().older()), "--symbol_path=stale,right")
    assert places(thread, "library.c") == THROUGH_LIBRARY


def test_rebuild_that_keeps_the_pages_is_noticed():
    supply("stale", '-DPADDING="40"')
    text = moved(usual().older())
    assert any(
        "another build" in warning for warning in read(text, "--symbol_path=stale")["warnings"]
    )
    named = re.sub(r"(?m)^#01.*", r"\g<0> (hidden)", text)
    report = read(named, "--symbol_path=stale")
    assert any("hidden at another address" in warning for warning in report["warnings"])
    assert functions(crashed(report)[1])[2] == "hidden"


def test_modules_of_one_name_are_told_apart_by_their_folders():
    supply("symbols", "-O0")
    supply("symbols/gone")
    assert (
        places(thread_of(moved(usual().device()), "--symbol_path=symbols"), "library.c")
        == THROUGH_LIBRARY
    )


def test_replacement_of_a_deleted_file_is_not_used():
    report = read(usual().older().replace(str(library()), f"{library()} (deleted)"))
    assert places(crashed(report)[1], "library.c") == []
    assert any("replacement" in warning for warning in report["warnings"])


def test_cut_stack_is_marked():
    text = "[stack]\nThread 1 (7)\n" + "".join(
        f"#{n:02} {n + 16:#x} 0x0 /absent\n" for n in range(32)
    )
    assert thread_of(text)["end"] == "truncated"
    parsed = rewrite(text)
    assert parsed.endswith("cut off here by the dump's writer)\n")
    assert rewrite(parsed) == parsed


def test_tree_goes_on_past_a_bad_file():
    Path("logs/a").mkdir(parents=True)
    Path("logs/a/stackcore_good.txt").write_text(moved(usual().older()))
    Path("logs/stackcore_bad.txt").write_text("nothing")
    Path("logs/stackcore_dump.bin").write_bytes(bytes(100))
    Path("logs/notes.txt").write_text("nothing")
    result = sonde("analyze", "-r", "stackcore", "--path", "logs/", status=1)
    assert [path.name for path in Path(result.stdout.strip()).glob("logs/*/*")] == [
        "stackcore_good.txt"
    ]
    for expected in "stackcore_bad.txt: not a dump", "Convert it to text", "the file is not found":
        assert expected in result.stderr
    assert "notes.txt" not in result.stderr


def test_many_crashes_are_grouped_earliest_first():
    for pid, seconds in (1, 30), (2, 20):
        Path(f"stackcore.job.{pid}.11.{seconds}").write_text(usual().device())
    Path("stackcore.job.3.6.10").write_text(observe("aborts").device())
    report = analyze(".")
    assert [process["pid"] for process in report["processes"]] == [3, 2, 1]
    assert [group["processes"] for group in report["groups"]] == [[0], [1, 2]]
    assert report["suspects"][0]["pid"] == 3


def test_names_cannot_steer_the_terminal():
    Path("stackcore").write_text(usual().older().replace("worker", "\x1b]0;x\x07"))
    assert "\\x1b]0;x\\x07" in sonde("analyze", "stackcore").stdout


def test_wrong_usage():
    for words in (
        [],
        ["-r=stackcore"],
        ["-r=x", "--file=a"],
        ["-r=stackcore", "--file=a", "--path=b"],
    ):
        sonde("analyze", *words, status=2)


def test_public_samples():
    report = analyze(shared("stackcore"))
    depths = {
        p["pid"]: [len(thread["frames"]) for thread in p["threads"]] for p in report["processes"]
    }
    assert depths[570350] == [19, 7, 6]
    assert depths[22994] == [3]
    assert len(depths[40945]) == 3
    # None of their binaries is here, and this machine's libc must not stand in.
    assert {
        f["function"] for p in report["processes"] for t in p["threads"] for f in t["frames"]
    } == {None}


@pytest.mark.parametrize(
    ("dialect", "name"),
    [
        ("current", "node3_stackcore_tracer_11.txt"),
        ("older", "crash.log"),
        ("device", "npu7"),
        ("from_core", "stack.trace"),
        ("from_core_older", "crash.txt.gz"),
        ("coretrace", "rank-2.txt"),
    ],
)
def test_a_dump_in_a_folder_is_told_by_its_content(dialect, name):
    Path("found").mkdir()
    content = getattr(usual(), dialect)().encode()
    Path("found", name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    Path("found/settings.ini").write_text("[process]\nname=a\n[stack]\n# 8 MiB\nsize=8\n")
    Path("found/train.log").write_text("step 1\nSignal 15 pid 7\n")
    for path in "found", shutil.make_archive("sent", "tar", "found"):
        report = analyze(path)
        assert [functions(crashed(report)[1])[0] for _ in report["processes"]] == ["store"]
    assert json.loads(sonde("report", "--json", "found").stdout)["outcome"] == "crash"


def test_the_public_samples_under_other_names():
    Path("renamed").mkdir()
    for number, sample in enumerate(sorted(shared("stackcore").glob("[cs]*"))):
        shutil.copy(sample, f"renamed/sample{number}.txt")
    expected = sorted(process["pid"] for process in analyze(shared("stackcore"))["processes"])
    assert sorted(process["pid"] for process in analyze("renamed")["processes"]) == expected
    assert 570350 in expected


def test_a_dump_without_frames_in_a_folder():
    Path("found").mkdir()
    Path("found/crash.txt").write_text(
        "[process]\ncrash reason:11\ncrash pid:900\ncrash tid:900\n\n"
        "[stack]\nThread 1 (900, )\ninvalid pc address 0x0\n"
    )
    assert [(p["pid"], p["signal"]) for p in analyze("found")["processes"]] == [(900, 11)]


def test_dumps_among_very_many_logs():
    Path("found").mkdir()
    for number in range(300):
        Path(f"found/node{number}.log").write_text("step 1\n")
        Path(f"found/node{number}.txt").write_text(
            f"[process]\ncrash pid:{number + 1}\n\n[stack]\n#0 0x10 0x0 /absent\n"
        )
    Path("found/node99-crash.log").write_text(usual().older())
    assert sorted(p["pid"] for p in analyze("found")["processes"]) == [*range(1, 301), 900]


def test_a_dump_below_a_note_in_a_folder():
    Path("found").mkdir()
    Path("found/mail.txt").write_text("Crash of the nightly run\n\n" + usual().current())
    assert crashed(analyze("found"))[0]["pid"] == 900


@pytest.mark.parametrize(
    ("form", "arguments"),
    [("fixed_binary", ()), ("sectioned_binary", ()), ("sectioned_binary", (9544,))],
)
def test_a_binary_dump_says_what_its_text_does(form, arguments):
    content = getattr(usual(), form)(*arguments)
    for name in ("stackcore_1.bin", "renamed"):
        Path(name).write_bytes(content)
        process, thread = crashed(analyze(name))
        assert (process["pid"], thread["tid"], Path(process["program"]).name) == (900, 902, "job")
        assert places(thread, "library.c") == THROUGH_LIBRARY
        assert functions(thread) == functions(thread_of(usual().current()))
    folder = sonde("analyze", "-r=stackcore", "--file=stackcore_1.bin").stdout.strip()
    assert "count_call" in Path(folder, "stackcore_1.bin.txt").read_text()


def test_a_binary_dump_that_is_cut_off_or_of_another_release():
    Path("cut.bin").write_bytes(usual().sectioned_binary()[: 6560 + 2 * 704 + 100])
    report = analyze("cut.bin")
    assert functions(crashed(report)[1])[:2] == functions(thread_of(usual().current()))[:2]
    assert any("cut off at byte 8068" in warning for warning in report["warnings"])
    Path("other.bin").write_bytes(usual().sectioned_binary(frame_size=712))
    assert "frames have 712 bytes" in sonde("analyze", "other.bin", status=1).stderr


def test_a_binary_dump_in_an_archive_is_not_passed_over():
    Path("found").mkdir()
    Path("found/stackcore_1.bin").write_bytes(b"\x84\x03" + bytes(6558))
    archive = shutil.make_archive("sent", "tar", "found")
    assert "asc_dumper" in sonde("analyze", archive, status=1).stderr
