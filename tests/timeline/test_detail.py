"""sonde trace detail, on msprof's tables and on CUPTI's counters."""

import json
import shutil
from pathlib import Path

import pytest

from support import shared, sonde
from timeline.test_record import play
from timeline.traces import CORE_TABLES, MSPROF, OP_SUMMARY, columns, detail, step, summary, write


def core_tables(change=str, encoding="utf-8"):
    Path("OPPROF 中文").mkdir(exist_ok=True)
    for name, text in CORE_TABLES.items():
        Path("OPPROF 中文", name).write_bytes(change(text).encode(encoding))
    return "OPPROF 中文"


def test_msprofs_tables_for_each_core():
    (launch,) = detail(core_tables(), "--sub-module=ALL")["kernels"]
    assert (launch["name"], launch["duration_ns"]) == ("Fused", 101000)
    assert launch["tables"][0]["rows"] == ["block 0 cube0", "block 0 vector0", "block 1 vector0"]
    values = columns(launch)
    assert values["MME", "ns"] == [80000, None, None]
    assert values["MTE", "ns"] == [30000, 5000, 9000]
    assert values["VME-CU", "ns"] == [None, 10000, 30000]
    assert values["DCACHE MISS", None] == [None] * 3
    assert values["C0 (DDR -> LLB)", "bytes"] == [7 * 1024]
    assert values["L1 COLLISION", "percent"] == [None, 25, 0]
    assert launch["bound"]["engine"] == "MME"
    assert launch["unevenness"]["ratio"] == 1.5
    assert launch["unevenness"]["busiest"] == "block 1 vector0"
    text = sonde("trace", "detail", core_tables()).stdout
    assert "Bound: Matrix arithmetic (MME), busy for 80%" in text and "from msprof" in text


@pytest.mark.parametrize(
    "change, encoding",
    [
        (lambda text: text.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (lambda text: text.replace("aic_", "Aic ").replace("(us)", "（us）"), "utf-8"),
        (lambda text: "My results\n" + text.replace(",", ";"), "utf-8"),
        (lambda text: text.replace(",", "\t").replace("aiv_", "AIV_"), "utf-8"),
    ],
)
def test_tables_as_people_save_them(change, encoding):
    clean = columns(detail(core_tables(), "--sub-module=all")["kernels"][0])
    saved = detail(core_tables(change, encoding), "--sub-module=all")
    assert columns(saved["kernels"][0]) == clean


def test_an_op_summary_adds_counters_to_the_trace_beside_it():
    Path("out").mkdir()
    Path("out/msprof.json").write_text(MSPROF)
    Path("out/op_summary.csv").write_text(OP_SUMMARY)
    assert [row["calls"] for row in summary("out")["kernels"]] == [1, 1]
    (launch,) = detail("out", "--sub-module=MME")["kernels"]
    assert columns(launch)["MME", "percent"] == [75]


def test_a_real_table():
    report = detail(shared("msprof/kernel_details.csv"))
    assert 0 < len(report["kernels"]) <= min(20, report["launches"])
    assert any(launch["bound"]["engine"] for launch in report["kernels"])


def test_what_cannot_be_shown():
    assert "no kernel has counters" in sonde("trace", "detail", write("t", step()), status=1).stderr
    assert "MEMORY-COL" in sonde("trace", "detail", "--sub-module=CPU", "t", status=2).stderr
    assert "no such" in sonde("trace", "detail", "--kernel=x", core_tables(), status=1).stderr


@pytest.fixture
def real_cupti(monkeypatch):
    toolkit = Path(shutil.which("nvcc") or "/").resolve().parent.parent
    if not (toolkit / "lib64/libcupti.so.13").exists():
        pytest.skip("CUDA 13's CUPTI is not installed")
    monkeypatch.setenv("REAL_CUPTI", str(toolkit / "lib64/libcupti.so.13"))


@pytest.mark.parametrize("chip", ["GA100", "AD102", "GH100", "GB100", "GB202"])
def test_cupti_accepts_the_metrics(chip, real_cupti, monkeypatch):
    monkeypatch.setenv("FAKE_CHIP", chip)
    play("whole", "--counters")
    report = detail("--sub-module=ALL")
    values = columns(report["kernels"][0])
    assert values["MCU-CYCLE", "cycles"] == [len("sm__cycles_active.sum")]
    assert values["C1 (LLB -> DDR)", "bytes"] in [
        [len(f"dram__bytes{op}_write.sum")] for op in ("", "_op")
    ]
    # Only these chips have the tensor memory accelerator.
    assert (("MTE", "cycles") in values) == (chip not in ("GA100", "AD102"))
    assert not report["warnings"]


def test_a_kernel_that_waits_for_peers_is_not_replayed(real_cupti, monkeypatch):
    monkeypatch.setenv("FAKE_CHIP", "GH100")
    play("collective", "--counters")
    assert [launch["name"] for launch in detail()["kernels"]] == ["scale(float*)"]
    assert len(summary()["kernels"]) == 2


def test_counters_that_the_driver_denies(real_cupti):
    play("whole", "--counters")
    assert "administrators" in json.dumps(summary()["warnings"])
