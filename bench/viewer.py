"""The viewer on built stores of 5 and 50 million events, and on a hung job of 100,000 ranks."""

import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import harness
import verdict
from harness import SONDE, Cost, Row, output, run_once, slower, within
from traces import write_trace


def viewport_seconds(trace: Path) -> float:
    """The 95th percentile of views of all lanes, 1,600 pixels wide, at random places and scales."""
    fetch = build_opener(ProxyHandler({})).open
    command: harness.Command = [SONDE, "view", "--no-open", "--until-eof", trace]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        url = server.stdout.readline().strip()
        while json.load(fetch(url + "state"))["runs"][0]["state"] == "loading":
            time.sleep(0.01)
        duration = json.load(fetch(url + "tracks?run=0"))["duration"]
        generator = random.Random(1)
        times = []
        for _ in range(400):
            span = int(duration / 10 ** generator.uniform(0, 6))
            first = generator.randrange(duration - span + 1)
            start = time.perf_counter()
            fetch(f"{url}slices?run=0&width=1600&from={first}&to={first + span}").read()
            times.append(time.perf_counter() - start)
    return statistics.quantiles(times, n=20)[-1]


def map_rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        job = folder / "large"
        verdict.write_job(verdict.record_job(folder), job, verdict.RANKS)
        report = run_once([SONDE, "report", job])
        drawn, *answers = map(
            float, output("node", harness.ROOT / "viewer/tests/measure_map.mjs", job).split()
        )
        yield slower(
            "The overview of 100,000 ranks, against sonde report", Cost(drawn, 0), report, 2
        )
        for what, time_ms in zip(("a move", "a new colour", "a selection"), answers, strict=True):
            yield within(f"Its map's slowest answer to {what}", time_ms, 200, "ms")


def rows() -> Iterator[Row]:
    os.environ["SONDE"] = str(SONDE)
    yield from timeline_rows()
    yield from map_rows()


def timeline_rows() -> Iterator[Row]:
    with harness.scratch() as folder:
        trace = folder / "trace.json"
        results = []
        for millions in 5, 50:
            write_trace(trace, millions * 10**6)
            output(SONDE, "trace", "summary", trace)
            os.sync()
            picture, heap = map(
                float, output("node", harness.ROOT / "viewer/tests/measure.mjs", trace).split()
            )
            viewport = viewport_seconds(trace)
            results.append((Cost(picture, 0), Cost(viewport, 0)))
            yield within(f"First picture of {millions} million events", picture, 1, "s")
            yield within("A viewport, at the 95th percentile", viewport * 1000, 50, "ms")
            yield within("The browser's heap", heap, 200, "MB")
        for what, small, large in zip(("First picture", "A viewport"), *results, strict=True):
            yield slower(f"{what} of 50 million, against 5", large, small, 2)
