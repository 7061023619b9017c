# Looks addresses up in a local service and clusters them.
import socket
import threading
import time

from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.rank


def cluster(n):
    total = 0
    for i in range(n):
        total += i * i % 7
    return total


def serve(sock):
    while sock.recv(1):
        time.sleep(0.03)
        sock.send(b"y")


def lookup(sock):
    sock.send(b"q")
    return sock.recv(1)


client, server = socket.socketpair()
threading.Thread(target=serve, args=(server,), daemon=True).start()
for _step in range(65):
    if rank == 1:
        lookup(client)
    v = cluster(150000)
    comm.allreduce(v)
