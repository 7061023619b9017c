"""Seventeen threads that wait below a few calls, until the input ends."""

import queue
import sys
import threading


def work(depth: int, tasks: "queue.Queue[None]") -> None:
    if depth > 0:
        work(depth - 1, tasks)
    else:
        tasks.get()


for number in range(16):
    threading.Thread(target=work, args=(number, queue.Queue()), daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
