"""Holds memory as large buffers and as small objects, and is then killed."""

import os
import signal


def buffers():
    return [bytearray(8 << 20) for _ in range(12)]  # @buffers


def floats():
    numbers = [None] * (1 << 21)
    for i in range(len(numbers)):
        numbers[i] = i + 0.5
    return numbers


held = buffers(), floats()
os.kill(os.getpid(), signal.SIGKILL)
