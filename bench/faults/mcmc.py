# Pretends to run MCMC chains and to gather their diagnostics.
from mpi4py import MPI

comm = MPI.COMM_WORLD


def diagnostics(x):
    return comm.allgather(x)  # @mark


for t in range(4):
    print("step", t, flush=True)
    x = comm.allreduce(0.5 * t)
    if comm.rank == 0 and t == 2:
        print("r-hat", diagnostics(x))  # @mark
    comm.Barrier()
