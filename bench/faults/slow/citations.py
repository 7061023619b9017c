# Ranks papers in a citation graph.
import gc

from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.rank


def score(n):
    total = 0
    for i in range(n):
        total += i * i % 7
    return total


def release_batch():
    gc.collect()


papers = [[i] for i in range(700000 if rank == 1 else 100)]
for _step in range(70):
    v = score(150000)
    release_batch()
    comm.allreduce(v)
