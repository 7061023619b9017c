# Prices a book of options by Monte Carlo.
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.rank


def price_paths(n):
    total = 0
    for i in range(n):
        total += i * i % 7
    return total


for _step in range(70):
    v = price_paths(600000 if rank == 0 else 150000)
    comm.allreduce(v)
