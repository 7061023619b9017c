"""Debian's slurmctld and three slurmd, in namespaces of their own."""

import contextlib
import os
from pathlib import Path

import pytest

from support import call, need, running, wait_until

SETTINGS = """
ClusterName=test
SlurmctldHost=head(10.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation={here}/state
SlurmdSpoolDir=/run/spool-%n
SlurmctldPidFile={here}/head.pid
SlurmdPidFile={here}/%n.pid
SlurmctldLogFile={here}/head.log
SlurmdLogFile={here}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=20
NodeName=node[1-3] NodeHostname=node[1-3] Port=[7001-7003] CPUs=16
PartitionName=all Nodes=ALL Default=YES State=UP
"""

START = """
ip link set lo up; ip link add hub type bridge; ip addr add 10.0.0.1/24 dev hub; ip link set hub up
echo '127.0.0.1 localhost\n10.0.0.1 head node1 node2 node3' >hosts; mount --bind hosts /etc/hosts
mount -t tmpfs none /run; mkdir /run/spool-node1 /run/spool-node2 /run/spool-node3
hostname head; slurmctld -D 2>/dev/null &
for n in 1 2 3; do
  unshare -u sh -c "hostname node$n; exec slurmd -D -N node$n" >/dev/null 2>&1 &
done
echo started; wait
"""


@contextlib.contextmanager
def cluster():
    """Gives the words that run a command on its login node."""
    need("slurmctld", "slurmd", "sbatch", "ip", "nsenter")
    apart = "unshare", "-npfu", "--mount-proc", "--kill-child"
    if (
        os.geteuid() != 0
        or call(*apart, "ip", "link", "add", "type", "bridge", status=None).returncode
    ):
        pytest.skip("Slurm's daemons need root, and a network namespace with a bridge")
    here = Path("slurm").resolve()
    here.mkdir()
    (here / "slurm.conf").write_text(SETTINGS.format(here=here))
    setting = f"SLURM_CONF={here}/slurm.conf"
    with running("env", setting, *apart, "sh", "-ec", START, cwd=here) as holder:
        first = Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text().strip()
        login = "nsenter", "-t", first, "-n", "-p", "-u", "-m", "env", "-C", Path.cwd(), setting
        wait_until(lambda: call(*login, "sinfo", "-ho", "%D %T", status=None).stdout == "3 idle\n")
        yield login
