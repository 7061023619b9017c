"""CUDA's core dumps of a GPU."""

import json

import pytest

from stacks.gpu_cores import gpu_core
from support import analyze, crashed, marked_line, places, sonde

STORE = "put", marked_line("faulty.cu", "store")
CALL = "void grid::scatter<int>", marked_line("faulty.cu", "call")


def verdict(path):
    return " ".join(sonde("report", path).stdout.split())


@pytest.mark.parametrize("growth", [0, 24])
def test_the_stack_is_that_of_the_lane_that_faulted(growth):
    core = gpu_core("core_1790000000_gpu_07_4711.nvcudmp", growth=growth)
    assert places(crashed(analyze(core))[1], "faulty.cu") == [STORE, CALL]
    text = verdict(core)
    assert "Verdict: crash (certain) Process 4711 on gpu_07 had a fault" in text
    assert "an illegal address, in thread (1,0,0), in block (7,0,0), on GPU 1" in text


@pytest.mark.parametrize(
    "seen_by, words",
    [
        ("warp", "no known kind, in block (7,0,0), on GPU 1"),
        ("unit", "misaligned address, on GPU 1"),
    ],
)
def test_a_fault_whose_lane_or_warp_is_gone(seen_by, words):
    core = gpu_core("dump", seen_by, exception=6)
    assert places(crashed(analyze(core))[1], "faulty.cu") == [STORE]
    assert words in verdict(core) and "in kernel grid::scatter<int>" in verdict(core)


def test_a_line_that_may_be_late_is_not_certain():
    text = verdict(gpu_core("dump", is_precise=False))
    assert "(likely)" in text and "may be on an earlier line" in text


def test_without_lines_the_kernel_is_still_named():
    core = gpu_core("dump", lines=False)
    assert "in kernel grid::scatter<int>: an illegal" in verdict(core)
    assert "-lineinfo" in verdict(core)
    assert json.loads(sonde("report", "--json", core).stdout)["findings"][0]["line"] is None


def test_dumps_without_a_fault_or_without_their_end_are_refused():
    result = sonde("analyze", gpu_core("asked", "nobody"), status=1)
    assert "asked: this core dump of a GPU holds no fault; void grid::scatter" in result.stderr
    cut = gpu_core("cut")
    cut.write_bytes(cut.read_bytes()[:-100])
    assert "cut: the section headers at offset" in sonde("analyze", cut, status=1).stderr
