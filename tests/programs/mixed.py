"""Python calls C, which calls Python. One thread sleeps, and one holds the GIL or crashes."""

import ctypes
import sys
import threading
import time

libc = ctypes.CDLL(None)
libc.prctl(0x59616D61, ctypes.c_long(-1))  # PR_SET_PTRACER_ANY
comparing = threading.Event()


def 比较(a, b):
    comparing.set()
    time.sleep(600)  # @compare
    return 0


def sort():
    numbers = (ctypes.c_int * 2)(2, 1)
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(比较)
    libc.qsort(numbers, 2, 4, compare)  # @sort


def steps():
    print("ready", flush=True)
    if "crash" in sys.argv:
        ctypes.string_at(8)  # @crash
    yield ctypes.PyDLL(None).sleep(600)  # @hold


def main():
    threading.Thread(target=sort, daemon=True).start()
    comparing.wait()
    time.sleep(0.3)
    for _ in steps():  # @loop
        pass


main()  # @module
