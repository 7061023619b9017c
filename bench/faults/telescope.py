# Pretends to pipe telescope frames through read, calibrate and stack stages.
from mpi4py import MPI

comm = MPI.COMM_WORLD
if comm.rank == 0:
    for t in range(4):
        print("step", t, flush=True)
        comm.send({"frame": t}, dest=1)
    comm.send(None, dest=1)
elif comm.rank == 1:
    while (frame := comm.recv(source=0)) is not None:  # @mark
        comm.send(frame, dest=2)
else:
    while (frame := comm.recv(source=1)) is not None:
        pass
comm.Barrier()  # @mark
