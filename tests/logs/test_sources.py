import gzip
import json
import random
from pathlib import Path

import pytest

from logs.samples import REPORT, core_fault, joined
from support import sonde


def cause(*arguments, **options):
    found = json.loads(sonde("logs", "--json", *arguments, **options).stdout)["cause"]
    return found["category"], found["line"], found["rank"]


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(True)).encode()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace(" ", "\u00a0").encode(),
        prefixed("web | \x1b[36m(RayWorkerWrapper pid=9)\x1b[0m "),
        prefixed(" 40%|\u2588\u2588  | 4/10\r 50%|\u2588\u2588\u2588 | 5/10 [00:01<00:01]"),
    ],
)
def test_the_form_of_a_file_does_not_matter(save):
    Path("训练 1.log").write_bytes(save(core_fault()))
    assert cause("训练 1.log") == ("device-fault", 8, 2)


def test_a_record_does_not_hide_what_follows_a_carriage_return():
    assert cause("-", input=core_fault().replace("\n", "\r"))[0] == "device-fault"


def test_ranks_interleave_inside_one_report():
    lines = [f"3: [rank3]: {line}\n0: step 5\n" for line in REPORT.splitlines()]
    assert cause("-", input="".join(lines)) == ("tiling", 3, 3)


def test_the_default_is_ascends_tree_where_its_variables_put_it():
    for root, text in ("work/log", REPORT), ("own", core_fault()):
        Path(root, "debug/plog").mkdir(parents=True)
        Path(root, "debug/plog/plog-1_20260311.log").write_text(text)
    variables = {"ASCEND_WORK_PATH": "work"}
    assert cause(env=variables)[0] == "tiling"
    assert cause(env=variables | {"ASCEND_PROCESS_LOG_PATH": "own"})[0] == "device-fault"


def test_bad_files_do_not_hide_a_good_one():
    Path("binary").write_bytes(random.Random(1).randbytes(1 << 20))
    Path("cut.gz").write_bytes(gzip.compress(joined(0).encode() * 9999)[:-20])
    Path("long").write_text("x" * (100 << 20) + "\n" + REPORT)
    report = json.loads(
        sonde("logs", "--json", "binary", "gone", "cut.gz", "long", status=1).stdout
    )
    assert (report["cause"]["category"], report["cause"]["line"]) == ("tiling", 3)
    assert [warning.split(":")[0] for warning in report["warnings"]] == ["binary", "gone", "cut.gz"]


def test_a_log_cannot_command_the_terminal():
    assert "\x1b" not in sonde("logs", "-", input="ERROR \x1b]0;title\x07 x\n").stdout


@pytest.mark.parametrize("name", ["core-rank0.log", "coreweave.out", "train.log.old"])
def test_a_log_is_found_under_a_name_like_a_dumps(name):
    Path("logs").mkdir()
    Path("logs", name).write_text(REPORT)
    Path("logs/core.job.4711").write_bytes(b"\x7fELF")
    report = json.loads(sonde("logs", "--json", "logs").stdout)
    assert (report["cause"]["category"], report["warnings"]) == ("tiling", [])


@pytest.mark.parametrize("shift", range(3))
def test_a_long_message_is_cut_between_characters(shift):
    Path("logs").mkdir()
    lines = [f"{kind}Error: {'x' * shift}{'设备' * 300}\n" for kind in ("Value", "Key")]
    Path("logs/train.log").write_text("".join(lines))
    for command in "logs", "report":
        text = sonde(command, "logs").stdout
        assert "设备" in text and "\\x" not in text
