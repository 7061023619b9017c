# Bootstraps a statistic from samples of random size.
import random

from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.rank


def resample(n):
    total = 0
    for i in range(n):
        total += i * i % 7
    return total


random.seed(rank)
for _step in range(80):
    v = resample(random.randint(270000, 330000))
    comm.allreduce(v)
