# SPDX-License-Identifier: GPL-2.0-or-later
"""Starts a ring all-reduce with mpirun, one rank in each server's namespaces."""
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.common.report import CannotMeasure, build_folder
from bench.mpi import rank
from lab.network import Network

TIMEOUT_S = 120
# The topology library would otherwise look for graphics cards, and try to connect to X servers.
ENVIRONMENT = ["HWLOC_COMPONENTS=-gl,-opencl"]
PARAMETERS = {
    # TCP over the server's one cable, and never shared memory or the loopback.
    "pml": "ob1",
    "btl": "tcp,self",
    "btl_tcp_if_include": "eth0",
    "oob_tcp_if_include": "eth0",
    "btl_tcp_disable_family": "6",
    "oob_tcp_disable_ipv6_family": "1",
    # Algorithm 4 is the ring.
    "coll": "tuned,basic,libnbc",
    "coll_tuned_use_dynamic_rules": "1",
    "coll_tuned_allreduce_algorithm": "4",
    "plm_rsh_no_tree_spawn": "1",
    "opal_event_include": "poll",
    # Its daemons would otherwise each try to map the processor topology at a fixed address.
    "rtc": "^hwloc",
}


@dataclass(frozen=True)
class Job:
    size_bytes: int
    iterations: int
    # How long each rank computes after each all-reduce.
    pause_s: float


def prepare_servers(network: Network, congestion: str) -> None:
    """Gives each server one IPv4 address and the others' names, so that MPI asks no name server."""
    fabric = network.fabric
    names = "".join(f"{fabric.addresses(name, 4)[0]} {name}\n" for name in fabric.hosts)
    for name, host in fabric.hosts.items():
        assert host.gateway
        node = network[name]
        node.run("ip", "-4", "address", "flush", "dev", "eth0", "secondary")
        node.ip(f"route replace default via {host.gateway.address(4).ip} congctl {congestion}")
        hosts = node.logs / "hosts"
        hosts.write_text(f"127.0.0.1 localhost\n{names}")
        node.run("mount", "--bind", str(hosts), "/etc/hosts")


def write_launcher(network: Network, servers: Sequence[str], path: Path) -> None:
    """What mpirun calls in place of ssh: a server's name, and then a command for its shell."""
    cases = "".join(f'{name}) exec {shlex.join(network[name].command())} sh -c "$*" ;;\n'
                    for name in servers)
    path.write_text(f"#!/bin/sh\nserver=$1\nshift\ncase $server in\n{cases}esac\nexit 1\n")
    path.chmod(0o700)


def run_job(job: Job, servers: Sequence[str], network: Network) -> list[float]:
    """The seconds of each all-reduce, from when the last rank enters it until the last leaves."""
    preload = build_folder() / "tools/bench/.libs/blocking_poll.so"
    if not preload.exists():
        raise CannotMeasure(f"{preload} has not been built")
    with tempfile.TemporaryDirectory() as folder:
        launcher = Path(folder, "launch")
        write_launcher(network, servers, launcher)
        parameters = PARAMETERS | {"plm_rsh_agent": str(launcher), "orte_tmpdir_base": folder}
        result = subprocess.run(network[servers[0]].command(
            "env", *ENVIRONMENT,
            "mpirun", "--allow-run-as-root", "--leave-session-attached", "--bind-to", "none",
            "--timeout", str(TIMEOUT_S), "--host", ",".join(servers),
            *(word for item in parameters.items() for word in ("--mca", *item)),
            "-x", f"LD_PRELOAD={preload}",
            sys.executable, rank.__file__,
            str(job.size_bytes), str(job.iterations), str(job.pause_s),
        ), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise CannotMeasure(f"mpirun: {result.stderr.strip()}")
    _, hosts, calls = zip(*sorted(map(json.loads, result.stdout.splitlines())))
    if list(hosts) != list(servers):
        raise CannotMeasure(f"mpirun put the ranks on {', '.join(hosts)}")
    return [max(end for _, end in call) - max(start for start, _ in call) for call in zip(*calls)]
