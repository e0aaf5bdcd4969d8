# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's Slurm on the management station, with weft-slurm set up as the manual says."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager

from lab.node import stop
from lab.station import OPERATOR
from lab.wait import wait_until

FIRST_PORT = 7001


def slurm_conf(folder, nodes):
    hook = shutil.which("weft-slurm")
    lines = [
        "ClusterName=lab", "SlurmctldHost=station(127.0.0.1)", "SlurmUser=root",
        "AuthType=auth/none", "CredType=cred/none", "MpiDefault=none", "MailProg=/bin/true",
        "ProctrackType=proctrack/pgid", "SlurmdParameters=config_overrides",
        "CommunicationParameters=NoInAddrAny,NoCtldInAddrAny",
        f"StateSaveLocation={folder}/state", f"SlurmdSpoolDir={folder}/spool-%n",
        f"SlurmctldPidFile={folder}/slurmctld.pid", f"SlurmdPidFile={folder}/%n.pid",
        "TopologyPlugin=topology/tree", f"PrologSlurmctld={hook}", f"EpilogSlurmctld={hook}",
        *(f"NodeName={name} NodeHostname=station NodeAddr=127.0.0.1 Port={port}"
          for port, name in enumerate(nodes, FIRST_PORT)),
        "PartitionName=urgent Nodes=ALL",
    ]
    return "\n".join(lines) + "\n"


class Slurm:
    def __init__(self, node):
        self.node = node
        self.run = node.run

    @contextmanager
    def job(self, *options):
        """One that runs until the block ends."""
        argv = self.node.command("srun", "--chdir=/", "--immediate=60", *options,
                                 "sh", "-c", "echo running; cat")
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as srun:
            try:
                assert srun.stdout.readline() == b"running\n"
                yield
                srun.communicate(timeout=60)
                assert srun.returncode == 0
            finally:
                srun.kill()


@contextmanager
def running_slurm(station, nodes, topology, live_nodes):
    """The station gets a copy of /etc, which no other namespace sees."""
    node, folder = station.node, station.folder / "slurm"
    etc = folder / "etc"
    (folder / "state").mkdir(parents=True)
    node.run("cp", "-a", "/etc", str(etc))
    shutil.copytree(station.folder / "operator" / OPERATOR, etc / "weft/operator")
    shutil.copy(station.folder / "hosts", etc / "weft/hosts")
    (etc / "hosts").write_text("127.0.0.1 localhost station\n")
    (etc / "default/weft-slurm").write_text('WEFT_PRIORITIES="other=5 urgent=2"\n')
    (etc / "slurm/slurm.conf").write_text(slurm_conf(folder, nodes))
    (etc / "slurm/topology.conf").write_text(topology)
    # Its default would make cgroups on the host. This one does nothing until it is asked to.
    (etc / "slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    with ExitStack() as cleanup:
        node.run("mount", "--bind", str(etc), "/etc")
        cleanup.callback(node.run, "umount", "--lazy", "/etc")
        cleanup.callback(stop, node.start("slurmctld", "-D", log="slurmctld.log"))
        for name in live_nodes:
            cleanup.callback(stop, node.start("slurmd", "-D", "-N", name, log=f"{name}.log"))
        wait_until("Slurm's nodes", lambda: node.run(
            "sinfo", "--noheader", "--Node", "--responding", "--states=idle", "--format=%N %t"
        ).count("idle\n") == len(live_nodes))
        yield Slurm(node)
