"""Starts jobs under sonde, and reads what it says of them."""

import json

from support import build, need, sonde

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--oversubscribe", "--mca", "btl", "self,vader", "-n"],
    "mpich": ["mpiexec.mpich", "-n"],
}


def mpi_job(source, *flags, mpi="openmpi", ranks=4):
    need(LAUNCHERS[mpi][0])
    compiler = ("mpif90." if source.endswith("F90") else "mpicc.") + mpi
    return [*LAUNCHERS[mpi], ranks, build(source, *flags, compiler=compiler)]


def verdict(*arguments):
    return json.loads(sonde("report", "--json", *arguments, "sonde.data").stdout)


def hang(*command, watchdog=1.5, **options):
    sonde("run", f"--watchdog={watchdog}", "--kill", "--", *command, status=124, **options)
    return verdict()


def comm():
    return json.loads(sonde("comm", "--json").stdout)


def ranks_of(*commands):
    """A command that starts each of these as a rank."""
    size = len(commands)
    starts = [f"RANK={rank} WORLD_SIZE={size} {one} &" for rank, one in enumerate(commands)]
    return "sh", "-c", " ".join(starts) + " wait"
