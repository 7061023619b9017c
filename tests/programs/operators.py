"""Launches Ascend's operators; the rank in its second argument launches one that faults."""

import ctypes
import os
import sys

operators = ctypes.CDLL(sys.argv[1])


def embed(blocks):
    operators.gather(blocks)  # @bad


def step(is_bad):
    for _ in range(3):
        operators.add(8)
    embed(1 if is_bad else 8)  # @embed
    operators.gather(8)
    operators.add(8)
    if operators.synchronize():  # @wait
        raise RuntimeError("the device failed")


operators.start()
for number in range(4):
    step(number == 3 and os.environ.get("RANK", "0") == sys.argv[2])
