"""Flight-recorder dumps name the rank that stacks cannot."""

import contextlib
import json
import pickle
from pathlib import Path

import pytest

from comm.flights import dump, entry, save
from support import PROGRAMS, analyze, extra, running, shared, sonde, stacks

WAITING = [entry(1), entry(2, state="started")]


@pytest.mark.parametrize("protocol", [None, 2, 5])
@pytest.mark.parametrize(
    ("entries", "why"),
    [
        ([entry(1)], "never queued collective 2 of process group 0 (default_pg)"),
        ([], "never queued collective 2"),
        ([entry(1), entry(2, "broadcast", state="started")], "queued nccl:broadcast"),
        ([entry(1), entry(2, shape=(4, 7), state="started")], "Float[4, 7]"),
        ([entry(1, shape=(5,)), entry(2, state="started")], "Float[5]"),
        ([entry(1), entry(2, state="scheduled")], "waiting on the device"),
        (None, "left no flight-recorder dump"),
    ],
)
def test_the_odd_rank_is_named(entries, why, protocol):
    odd = None if entries is None else dump(entries)
    save([dump(WAITING)] * 3 + [odd], protocol)
    (suspect,) = analyze(".")["suspects"]
    assert suspect["rank"] == 3
    assert why in suspect["why"]


def test_a_rank_held_up_in_another_group_is_a_victim():
    pair = {"1": [1, 3]}
    held = dump([entry(1), entry(1, state="started", group="1")], pair)
    save([dump(WAITING), held, dump(WAITING), dump([entry(1)], pair)])
    report = analyze(".")
    (suspect,) = report["suspects"]
    assert suspect["rank"] == 3 and "train.py:40" in report["notes"][0]
    assert "Rank 1 waits for rank 3 in all_reduce 1 of process group 1" in report["notes"][1]


def test_whole_numbers_may_have_a_point():
    for rank, entries in enumerate([WAITING] * 3 + [[entry(1)]]):
        data = json.loads(json.dumps(dump(entries)), parse_int=float)
        Path(f"rank_{rank}.json").write_text(json.dumps(data))
    (suspect,) = analyze(".")["suspects"]
    assert suspect["rank"] == 3 and "never queued collective 2" in suspect["why"]


def test_agreement_and_uneven_exchanges_make_no_suspect():
    save([dump([entry(1, "all_to_all", (rank,), "started")]) for rank in range(4)])
    text = sonde("analyze", ".").stdout
    assert "no suspect" in text
    assert "network" in text


def test_a_pickle_runs_nothing():
    class Touch:
        def __reduce__(self):
            return open, ("touched", "w")

    save([dump([Touch()])] + [dump(WAITING)] * 2 + [dump([entry(1)])])
    result = sonde("analyze", ".", status=1)
    assert "nccl_trace_rank_0: offset" in result.stderr
    assert "rank 3 never queued" in result.stdout
    assert not Path("touched").exists()


def test_other_data_in_a_folder_is_passed_over():
    save([dump(WAITING)] * 3 + [dump([entry(1)])])
    Path("config_1.json").write_text('{"steps": 3}')
    Path("shard_0.pkl").write_bytes(pickle.dumps(Path()))
    assert analyze(".")["suspects"][0]["rank"] == 3


@pytest.mark.parametrize("way", ["sleep", "mismatch"])
def test_real_pytorch(way):
    python = extra("pytorch") / "bin/python"
    for folder in "pickle", "json":
        Path(folder).mkdir()
    with contextlib.ExitStack() as cleanup:
        ranks = []
        for rank in range(4):
            env = {
                "RANK": rank,
                "WORLD_SIZE": 4,
                "TORCH_FR_BUFFER_SIZE": 100,
                "GLOO_SOCKET_IFNAME": "lo",
            }
            process = running(python, PROGRAMS / "collectives.py", way, env=env, lines=0)
            ranks.append(cleanup.enter_context(process))
        for process in ranks:
            assert "dumped\n" in process.stdout
        live = stacks(*(process.pid for process in ranks))
    for report in live, analyze("pickle"), analyze("json"):
        assert [suspect["rank"] for suspect in report["suspects"]] == [2]


def culprits(folder):
    verdict = json.loads(sonde("report", "--json", folder).stdout)
    causes = [found["ranks"] for found in verdict["findings"] if found["role"] == "cause"]
    return verdict["outcome"], ",".join(causes)


def test_the_modelled_dumps():
    cases = shared("flight-recorder")
    for row in (cases / "expected.tsv").read_text().splitlines()[1:]:
        name, culprit, _ = row.split("\t")
        assert culprits(cases / name) == (("ok", "") if culprit == "none" else ("hang", culprit))


@pytest.mark.parametrize("name", ["gpu_error_2nd", "lock_gil_1st"])
def test_real_dumps_of_nccl(name):
    assert culprits(shared("flight-recorder/real") / name) == ("hang", "9,14")
