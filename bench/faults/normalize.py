"""Logs and survives a missing index, then fails on a column without variance."""

import logging
import statistics

logging.basicConfig(format="%(levelname)s %(message)s")


def load_index():
    try:
        with open("index.cache") as file:
            return file.read().split()
    except OSError:
        logging.exception("cannot read the index; rebuilding it")
        return ["age", "height", "version"]


def normalize(values):
    mean, spread = statistics.mean(values), statistics.pstdev(values)
    return [(value - mean) / spread for value in values]  # @divide


table = {"age": [31, 45, 27], "height": [170, 182, 165], "version": [2, 2, 2]}
for column in load_index():
    print(column, normalize(table[column]), flush=True)
