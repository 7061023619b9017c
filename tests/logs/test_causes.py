import csv
import json
import re
from pathlib import Path

import pytest

from logs.samples import REPORT, core_fault, joined, record, timed_out, watchdog
from support import build, call, shared, sonde, symbol_address


def logs(text, *flags):
    return json.loads(sonde("logs", "--json", *flags, "-", input=text).stdout)


def pick(cause, *keys):
    return tuple(cause[key] for key in keys)


def test_public_cases():
    folder = shared("logs")
    with open(folder / "expected.tsv") as table:
        cases = list(csv.DictReader(table, delimiter="\t"))
    assert cases
    for case in cases:
        cause = json.loads(sonde("logs", "--json", folder / case["file"]).stdout)["cause"]
        if case["category"] == "none":
            assert cause is None
            continue
        assert pick(cause, "category", "line") == (case["category"], int(case["root_line"]))
        assert cause["code"] in [case["root_code"], *case["also_acceptable"].split("|")]


def test_a_core_fault_is_placed_and_its_victims_folded():
    report = logs(core_fault())
    keys = "category", "code", "rank", "device", "kernel", "core", "block", "offset", "line"
    expected = "device-fault", "0x800000", 2, 2, "scale", 7, 3, "0x38", 8
    assert pick(report["cause"], *keys) == expected
    assert "aclGetRecentErrMsg()" in report["cause"]["advice"]
    (timeouts,) = [f for f in report["follow_on"] if f["category"] == "collective-timeout"]
    assert pick(timeouts, "ranks", "count") == ("0-1,3", 3)


def test_the_kernels_object_gives_the_source_line():
    kernel = build("kernel.c", "--target=riscv32", "-c", compiler="clang-19")
    name = re.findall(r" T (\w+)", call("nm", kernel).stdout)[-1]
    address = symbol_address(kernel, name) + 8
    expected = call("llvm-addr2line-19", "-e", kernel, hex(address)).stdout.split()[0]
    text = core_fault(8).replace("=scale", "=" + name)
    assert logs(text, "--symbol_path", kernel.parent)["cause"]["source"] == expected


def test_advice_and_wrappers_are_no_causes():
    assert pick(logs(REPORT)["cause"], "category", "line") == ("tiling", 2)


@pytest.mark.parametrize(
    "text, rank",
    [
        (watchdog(), 1),
        (watchdog(range(4), lambda rank: 8 if rank == 2 else 9), 2),
        ("".join(joined(rank) + timed_out(rank, 9) for rank in range(3)), 3),
        (watchdog(range(4)), None),
    ],
)
def test_timeouts_blame_the_others(text, rank):
    assert pick(logs(text)["cause"], "category", "rank") == ("collective-timeout", rank)


def test_an_unknown_exception_outweighs_the_timeouts_that_it_caused():
    cause = logs("[rank1]: KeyError: 'labels'\n" + watchdog())["cause"]
    assert pick(cause, "category", "rank") == ("unknown", 1)


@pytest.mark.parametrize(
    "line, category",
    [
        ("aclrtSetDevice failed, ErrCode=107001, desc=[x]", "environment"),
        ("call failed, the error code is : 207001", "out-of-memory"),
        ("aclnnStatus=561003", "kernel-not-found"),
        ("Task run failed, retCode=0x31", "device-fault"),
        ("[PID: 5] 2026-03-11-10:00:00.000.001 Invalid_Argument(EZ1001): bad dtype", "parameter"),
        ("RuntimeError: CUDA error: no kernel image is available", "kernel-not-found"),
        ("torch.OutOfMemoryError: HIP out of memory. Tried to allocate", "out-of-memory"),
        ("NVRM: Xid (PCI:0000:01:00): 79, pid=4, name=x, GPU has fallen off", "hardware"),
        ("n1:5:6 [0] ib.cc:1 NCCL WARN NET/IB : Got completion with error 12", "network"),
        ("prterun noticed that process rank 3 on node n1 exited on signal 11", "host-crash"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=4.0", "out-of-memory"),
        ("=   EXIT CODE: 139", "host-crash"),
        ("F0311 10:00:00.5 77 a.cc:3] the grid is empty", "unknown"),
        ("[HCCL] errNo[0x0000000005000001] bad count", "parameter"),
        ("ERROR the flux capacitor is empty", "unknown"),
        ("allocated 507015 bytes for pid 161002, 0 errors", None),
        ("n1:5:6 [0] NCCL INFO NET/Plugin: error loading libnccl-net.so", None),
        ("[W311 socket.cpp:697] [c10d] The client socket failed (errno: 97)", None),
    ],
)
def test_signatures(line, category):
    assert (logs(line + "\n")["cause"] or {}).get("category") == category


def test_a_late_oom_notice_is_the_cause_of_what_came_before():
    text = watchdog() + "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=4.0\n"
    assert logs(text)["cause"]["category"] == "out-of-memory"


def test_users_rules_come_first():
    Path("own").write_text("F1||hardware|root|The flux is gone|Refill it|flux \\w+ is empty\n")
    cause = logs(REPORT + "the flux capacitor is empty\n", "--rules", "own")["cause"]
    assert pick(cause, "code", "advice") == ("F1", "Refill it.")
    Path("own").write_text("\nF1||hardware|root|x|y|(\n")
    assert "own:2" in sonde("logs", "--rules", "own", "-", input="", status=1).stderr


def test_filters_and_counts():
    text = core_fault() + record("WARNING", "GE", 7, 50, "slow")
    assert logs(text, "--pid", "100,101")["cause"]["category"] == "collective-timeout"
    assert logs(text, "--since", "2026-03-11-10:00:45")["cause"] is None
    assert logs(text, "--module", "runtime")["follow_on"][0]["category"] == "device-fault"
    counts = {row["module"]: row for row in logs(text, "--level", "warning")["counts"]}
    assert pick(counts["HCCL"], "info", "error") == (0, 3) and counts["GE"]["warning"] == 1
    sonde("logs", "--check", "-", input=text, status=3)
    sonde("logs", "--check", "-", input=joined(0))


@pytest.mark.parametrize(
    "words, key, value",
    [
        ("561003", "category", "kernel-not-found"),
        ("acl_error_rt_aicore_exception", "code", "507015"),
        ("ei0002", "category", "collective-timeout"),
        ("xid 79", "category", "hardware"),
        ("hipErrorAssert", "code", "cuda:710"),
        ("EZ4321", "family", "EZxxxx"),
    ],
)
def test_explain(words, key, value):
    assert json.loads(sonde("explain", "--json", *words.split()).stdout)["codes"][0][key] == value


def test_explain_admits_what_it_does_not_know():
    assert "not known" in sonde("explain", "banana", status=1).stderr


def test_each_kind_of_miss():
    folder = shared("logs/missed")
    with open(folder / "expected.tsv") as table:
        cases = list(csv.DictReader(table, delimiter="\t"))
    assert cases
    for case in cases:
        cause = json.loads(sonde("logs", "--json", folder / case["file"]).stdout)["cause"]
        verdict = json.loads(sonde("report", "--json", folder / case["file"]).stdout)
        assert (cause is None) == (verdict["outcome"] == "ok") == (case["cause"] == "healthy")
        if cause:
            assert any(piece in cause["text"] for piece in case["cause"].split(" || ")), case
            assert case["rank"] in ("-", str(cause["rank"])), case


def test_the_verdict_tells_of_earlier_runs_and_of_success():
    run = "solver 2.1\n{}\n"
    text = run.format("FATAL: no mesh") + run.format("step 1\nstep 2\nstep 3\nRun completed")
    Path("a.log").write_text(text)
    verdict = json.loads(sonde("report", "--json", "a.log").stdout)
    assert pick(verdict, "outcome", "confidence", "attempts") == ("ok", "likely", 2)
    assert "no mesh" in " ".join(verdict["evidence"])


@pytest.mark.parametrize("command", ["logs", "report"])
def test_a_baseline(command):
    Path("good.log").write_text("ERROR: sensor 1 is absent\n")
    Path("bad.log").write_text("ERROR: sensor 2 is absent\n")
    sonde(command, "--check", "bad.log", status=3)
    sonde(command, "--check", "--baseline", "good.log", "bad.log")
    assert "gone" in sonde(command, "--baseline", "gone", "bad.log", status=1).stderr


def test_an_unknown_programs_last_line_is_in_its_verdict():
    script = "echo reading; echo cell 8 has turned over; exit 3"
    assert "turned over" in sonde("run", "--log", "sh", "-c", script, status=3).stderr


def test_advice_fits_the_language():
    advice = logs("forrtl: severe (41): insufficient virtual memory\n")["cause"]["advice"]
    assert "batch" not in advice and "sizes" in advice
