# Tallies survey records and keeps an audit trail.
import os

from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.rank


def tally(n):
    total = 0
    for i in range(n):
        total += i * i % 7
    return total


def audit(fd):
    for _record in range(60):
        os.write(fd, b"checked\n")
        os.fsync(fd)


trail = os.open(f"audit.{rank}.dat", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
for _step in range(70):
    v = tally(120000)
    if rank == 2:
        audit(trail)
    comm.allreduce(v)
