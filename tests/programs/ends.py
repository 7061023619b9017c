"""Ends in the way that its argument names."""

import concurrent.futures
import multiprocessing
import os
import queue
import sys
import threading
import traceback


class Loud:
    def __repr__(self):
        open("ran", "w").close()
        return "loud"

    __str__ = __repr__


class TaskError(Exception):
    def __init__(self, text):
        super().__init__()
        self.traceback_str = text


class Trainer:
    def __init__(self):
        self.step, self.name, self.loud = 117, "run", Loud()

    def advance(self):
        return self.name.upper() + self.step


def attributes():
    Trainer().advance()


def parse(row, scale=0.5):
    big, nothing, flag, label, loud = -(2**40), None, True, "naïve\n\x1b[0m", Loud()
    sizes, table, blob = (3, [4.0]), {"lr": 0.001}, b"abc"

    def uses_cell():
        return big, nothing, flag, label, loud, sizes, table, blob

    raise ValueError(f"bad row {row}")  # @parse


def wrapped():
    try:
        parse(7)
    except ValueError as error:
        raise RuntimeError("cannot load") from error  # @wrapped


def probe():
    try:
        return {}["cached"]
    except KeyError:
        return parse(8)


def cleanup():
    try:
        parse(9)
    finally:
        os.rmdir("missing")  # @cleanup


def handled():
    try:
        parse(10)
    except ValueError:
        sys.exit(2)  # @handled


def plain_exit(status=3):
    sys.exit(status)  # @plain_exit


def raised_exit():
    raise SystemExit("no input")  # @raised_exit


def raw_exit():
    os._exit(4)  # @raw_exit


def own_raise():
    __import__("signal").raise_signal(9)  # @own_raise


def own_kill():
    os.kill(os.getpid(), 9)  # @own_kill


def caught_exit():
    try:
        plain_exit()
    except SystemExit:
        print("went on")


def own_hook():
    sys.excepthook = lambda *details: print("pretty")
    parse(11)


def remote():
    try:
        parse(12)
    except ValueError:
        text = traceback.format_exc()
    raise TaskError(text)


def pool():
    with concurrent.futures.ProcessPoolExecutor(1) as workers:
        workers.submit(parse, 13).result()


def worker():
    child = multiprocessing.Process(target=parse, args=[14])
    child.start()
    child.join()
    sys.exit(child.exitcode)


def thread():
    threading.Thread(target=parse, args=[15]).start()
    queue.Queue().get()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
