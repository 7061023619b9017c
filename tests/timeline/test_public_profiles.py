"""Public profiles, against values that were worked out from them without sonde."""

import pytest

from support import shared
from timeline.traces import rows, summary

ASCEND = "ascend-text/level{}/rank{}_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv.gz"

# The count and time of the kernels, and the first device's span, busy time and communication.
TRUTHS = {
    "ascend-db/level0/rank0_ascend_pt": (191, 98724486, 120625190, 94725032, 89880576),
    "ascend-db/level1/rank1_ascend_pt": (191, 107505824, 129312183, 103471684, 98590190),
    "ascend-db/msprof_0.db": (11, 663872, 135887855, 663872, 0),
    "ascend-text/task_type_other.trace_view.json.gz": (276, 1790457, 11269917, 1790457, 0),
    ASCEND.format(0, 0): (191, 94344340, 116251183, 90343069, 85516886),
    ASCEND.format(0, 1): (191, 77418862, 100602229, 73429273, 68605708),
    ASCEND.format(1, 0): (191, 114865613, 136581009, 110836940, 105991876),
    ASCEND.format(1, 1): (191, 109253559, 131912615, 105237328, 100375284),
    "kineto/b200_multimem_allreduce.json.gz": (768, 10862916, None, None, 2141501),
    "kineto/four_ranks_in_one_file.json.gz": (84, 164892540, None, None, 64471378),
    "kineto/mtia_inference.json.gz": (97, 414085123, None, None, 0),
    "nsys-sqlite/h100_2gpu_1s.sqlite": (3442, 44829522, 969447605, 962890247, 0),
    "nsys-sqlite/mfu_2gpu_before.sqlite": (4010, 535200650, 299848812, 273817787, 17172652),
    "rocprof/908_results.json.gz": (43915, 4441741378, 15122023494, 4233112334, 4158756678),
    "rocprof/decode_kernel_trace.csv.gz": (144, 1857381, 180266420, 1857381, 0),
    "rocprof/matmul_result.rpd": (29, 26399795, None, None, 0),
    "xplane/jax_conv_mi300.xplane.pb": (235, 28137077, None, None, 0),
    "xplane/jax_conv_mi300_older.xplane.pb": (25, 3586493, None, 889028, 0),
}


def public(name):
    return summary(shared("profiles/" + name))


def total(table, key):
    return sum(row[key] for row in table)


@pytest.mark.parametrize("name", TRUTHS)
def test_totals_are_exact(name):
    report = public(name)
    found = [total(report["kernels"], key) for key in ("calls", "total_ns")]
    found += [report["devices"][0][key] for key in ("span_ns", "busy_ns", "communication_ns")]
    pairs = zip(found, TRUTHS[name], strict=True)
    assert tuple(None if true is None else own for own, true in pairs) == TRUTHS[name]


@pytest.mark.parametrize(
    ("name", "calls", "copies"),
    [
        ("nsys-sqlite/mfu_2gpu_before.sqlite", 7466, 269 + 34 + 986),
        ("nsys-sqlite/h100_2gpu_1s.sqlite", 5796, 22 + 904),
        ("kineto/mtia_inference.json.gz", 823, 877),
        ("rocprof/matmul_result.rpd", 125, 56),
        ("rocprof/decode_hip_api_trace.csv.gz", 920, 0),
    ],
)
def test_calls_and_copies_are_counted(name, calls, copies):
    report = public(name)
    assert (total(report["apis"], "calls"), total(report["copies"], "calls")) == (calls, copies)


def test_ranks_in_one_file_are_told_apart():
    assert public("kineto/four_ranks_in_one_file.json.gz")["straggler"]["rank"] == 3


@pytest.mark.parametrize("name", ["ascend-text/level0", "ascend-text/level1", "ascend-db/level0"])
def test_two_ranks_of_eight_wait_for_an_absent_one(name):
    report = public(name)
    assert report["straggler"] is None and report["opportunities"][0]["kind"] == "absent-rank"
    assert total(report["kernels"], "calls") == 2 * 191


def test_ascends_own_split_of_collectives():
    first = public("ascend-text/level1")["reported_collectives"][0]
    keys = "elapsed_ns", "transit_ns", "waiting_ns", "idle_ns", "bytes"
    assert [round(first[key] / 1000) for key in keys] == [105992, 3683, 5941, 96368, 427596]


def test_placeholders_are_no_kernel_time():
    report = public("kineto/cupti_range_counters.json.gz")
    assert (total(report["kernels"], "untimed"), report["devices"]) == (77, [])
    assert report["warnings"]


def test_a_job_that_is_bound_by_copies():
    assert public("nsys-sqlite/h100_2gpu_1s.sqlite")["opportunities"][0]["kind"] == "copies"


def test_a_memory_snapshot():
    (memory,) = public("memory-snapshot/snapshot_expandable.pkl")["memory"]
    keys = "segments", "reserved_bytes", "allocated_bytes", "history"
    assert [memory[key] for key in keys] == [2, 643825664, 408698880, 8092]


def test_what_is_no_work_is_still_there():
    span = "max(start_ns + duration_ns) - min(start_ns)"
    sql = f"select count(*), {span} from events where category = 'mtia_ccp_events'"
    assert rows(sql, shared("profiles/kineto/mtia_inference.json.gz")) == [(1313, 443275704)]
    counter = "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum"
    sql = f"""select sum(json_extract(args, '$."{counter}"')) from kernels"""
    assert rows(sql, shared("profiles/kineto/cupti_range_counters.json.gz")) == [(39142369720,)]
