"""An answer of NCCL's RAS, in which process 4711 is behind."""

ANSWER = """\
NCCL version 2.28.9 compiled with CUDA 12.9

Errors
======

DEAD
  1 job process is considered dead (unreachable via the RAS network)
  Process 4999999 on node 10.0.0.8 managing GPU 2

#0-0 (27a079b828ff1a75) ERROR
  Asynchronous error on 1 rank
  Rank 1 reported Remote process exited or there was a network error -- GPU 1 managed by process 4711 on node 10.0.0.7

Warnings
========

#0-0 (27a079b828ff1a75) MISMATCH
  Communicator ranks have different AllReduce operation counts
  6 ranks have launched up to operation 6650
  Rank 1 has launched up to operation 6649 -- GPU 1 managed by process 4711 on node 10.0.0.7
"""  # noqa: E501
