"""Counts the rows of some shards, and fails in the way that its argument names."""

import asyncio
import json
import logging
import multiprocessing
import os
import sys


def count(shard: int) -> int:
    text = "[1, 2" if shard == 2 else "[1, 2]"
    return len(json.loads(text))  # @decode


def pool() -> None:
    with multiprocessing.Pool(2) as workers:
        print(sum(workers.map(count, range(4))))


def logged() -> None:
    try:
        print(sum(count(shard) for shard in range(4)))
    except ValueError:
        logging.exception("cannot count")
        os._exit(1)


def tasks() -> None:
    async def one(shard: int) -> int:
        return count(shard)

    async def together() -> None:
        async with asyncio.TaskGroup() as group:
            for shard in range(4):
                group.create_task(one(shard))

    asyncio.run(together())


def full() -> None:
    with open("/dev/full", "w") as out:
        print(count(0), file=out, flush=True)  # @write


print("counting", flush=True)
globals()[sys.argv[1]]()
