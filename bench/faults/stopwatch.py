"""Calls a C function through ctypes with the wrong type of argument."""

import ctypes
import faulthandler

faulthandler.enable()
libc = ctypes.CDLL(None)
libc.ctime.restype = ctypes.c_char_p


def describe(seconds):
    return libc.ctime(seconds).decode()  # @call


print("starting the clock", flush=True)
print(describe(3600))
