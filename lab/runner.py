# SPDX-License-Identifier: GPL-2.0-or-later
"""Bringing a fabric up in namespaces, with FRR and Weft running on every switch."""

import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lab.config import frr_conf
from lab.fabric import Fabric, Switch
from lab.network import Network
from lab.node import BACKEND, CommandFailed, Node
from lab.wait import eventually, wait_until

# Holds a node's namespaces until its input closes. FRR's folders are private to the node.
HOLDER = """
hostname "$1"
for folder in /etc/frr /run/frr /var/lib/frr /var/tmp/frr; do
    mkdir -p $folder
    mount -t tmpfs tmpfs $folder
    install -d -o frr -g frr $folder $folder/"$1"
done
echo ready
exec cat
"""


def add_node(name: str, logs: Path, cleanup: ExitStack) -> Node:
    argv = ["unshare", "--mount", "--net", "--uts", "sh", "-ec", HOLDER, "sh", name]
    holder = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    cleanup.enter_context(holder)
    if not holder.stdout or not holder.stdout.readline():
        raise CommandFailed(f"cannot make namespaces for {name}")
    (logs / name).mkdir(parents=True, exist_ok=True)
    return Node(name, holder.pid, logs / name, pathspace=name)


def start_switch(fabric: Fabric, switch: Switch, node: Node, cleanup: ExitStack) -> None:
    def start(program: Path, *options: str) -> "subprocess.Popen[bytes]":
        process = node.start(str(program), *node.frr_options, *options, log=f"{program.name}.log")
        # Nothing that a daemon holds outlives its namespaces, so it need not exit in good order.
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        return process

    prefix = Path(os.environ["WEFT_PREFIX"])
    module = ["-M", "weft"] if switch.weft else []
    config = node.path(f"/etc/frr/{node.name}")
    (config / "vtysh.conf").write_text("service integrated-vtysh-config\n")
    (config / "frr.conf").write_text(frr_conf(fabric, switch.name))

    for daemon in ("mgmtd", "zebra", "bgpd"):
        options = [] if daemon == "mgmtd" else module
        process = start(prefix / "lib/frr" / daemon, "--log=stdout", "--vty_port=0", *options)
        vty = node.path(f"/run/frr/{node.name}/{daemon}.vty")
        wait_until(f"{daemon} on {node.name}", lambda: vty.exists() or process.poll() is not None)
        if process.poll() is not None:
            log = (node.logs / f"{daemon}.log").read_text().strip()
            raise CommandFailed(f"{node.name}: {daemon} did not start: {log}")
    if switch.weft:
        start(prefix / "bin/weft-shim", "--backend", BACKEND)
    node.run("vtysh", *node.frr_options, "--boot")


@contextmanager
def running(fabric: Fabric, logs: Path) -> Iterator[Network]:
    """Yields the fabric once BGP has converged, and ends every process of it afterwards."""
    with ExitStack() as cleanup:
        nodes = {name: add_node(name, logs, cleanup) for name in [*fabric.switches, *fabric.hosts]}
        for a, b in fabric.cables:
            far = f"peer name {b.name} netns {nodes[b.node].pid}"
            nodes[a.node].ip(f"link add name {a.name} type veth {far}")
        network = Network(fabric, nodes)
        network.prepare()
        with ThreadPoolExecutor() as pool:
            starts = [
                pool.submit(start_switch, fabric, switch, nodes[name], cleanup)
                for name, switch in fabric.switches.items()
            ]
        for start in starts:
            start.result()
        eventually(network.check_converged)
        yield network
