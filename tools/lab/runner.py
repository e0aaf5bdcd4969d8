# SPDX-License-Identifier: GPL-2.0-or-later
"""Bringing a fabric up in namespaces, with FRR and Weft running on every switch."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lab.config import frr_conf
from lab.fabric import Fabric, Switch
from lab.network import Network
from lab.node import CommandFailed, Node
from lab.wait import eventually, wait_until

# As in FRR's /etc/frr/daemons. zebra exits if the news of a large table overruns its socket.
PACKAGED_ZEBRA_OPTIONS = ["-s", "90000000"]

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


class Daemons:
    """The daemons of one switch. Each gets `environment`, and FRR's get `options` too.

    WEFT_PREFIX and PATH in the environment choose another build.
    """

    def __init__(
        self, switch: Switch, node: Node, environment: Mapping[str, str], options: Sequence[str]
    ) -> None:
        self.switch = switch
        self.node = node
        self.environment = environment
        self.options = options
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, daemon: str) -> None:
        prefix = Path({**os.environ, **self.environment}["WEFT_PREFIX"])
        if daemon == "weft-shim":
            argv = [daemon, "--backend", self.switch.backend]
            socket = "weft-shim.sock"
        else:
            argv = [str(prefix / "lib/frr" / daemon), "--log=stdout", "--vty_port=0", *self.options]
            argv += PACKAGED_ZEBRA_OPTIONS * (daemon == "zebra")
            socket = f"{daemon}.vty"
        ready = self.node.path(f"/run/frr/{self.node.name}/{socket}")
        ready.unlink(missing_ok=True)
        own = self.switch.shim_environment if daemon == "weft-shim" else {}
        settings = [f"{key}={value}" for key, value in {**self.environment, **own}.items()]
        argv += self.node.frr_options + self.switch.daemon_options(daemon)
        process = self.node.start("env", *settings, *argv, log=f"{daemon}.log")
        self.processes[daemon] = process
        wait_until(f"{daemon} on {self.node.name}",
                   lambda: ready.exists() or process.poll() is not None)
        if process.poll() is not None:
            log = (self.node.logs / f"{daemon}.log").read_text().strip()
            raise CommandFailed(f"{self.node.name}: {daemon} did not start: {log}")

    def boot(self) -> None:
        path = {**os.environ, **self.environment}["PATH"]
        self.node.run("env", f"PATH={path}", "vtysh", *self.node.frr_options, "--boot")

    def kill_all(self) -> None:
        """Nothing that a daemon holds outlives its namespaces, so none need exit in good order."""
        for process in self.processes.values():
            process.kill()
            process.wait()


class Lab(Network):
    daemons: dict[str, Daemons]


def start_switch(fabric: Fabric, daemons: Daemons) -> None:
    config = daemons.node.path(f"/etc/frr/{daemons.node.name}")
    (config / "vtysh.conf").write_text("service integrated-vtysh-config\n")
    (config / "frr.conf").write_text(frr_conf(fabric, daemons.switch.name))
    for daemon in ["mgmtd", "zebra", "bgpd"] + ["weft-shim"] * daemons.switch.weft:
        daemons.start(daemon)
    daemons.boot()


@contextmanager
def running(
    fabric: Fabric,
    logs: Path | None = None,
    environment: Mapping[str, str] | None = None,
    options: Sequence[str] = (),
    prepare: Callable[[Network], None] | None = None,
) -> Iterator[Lab]:
    """Yields the fabric once BGP has converged, and ends every process of it afterwards.

    With no folder for the logs, they are removed then too. `prepare` runs before any daemon.
    """
    with ExitStack() as cleanup:
        logs = logs or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        nodes = {name: add_node(name, logs, cleanup) for name in [*fabric.switches, *fabric.hosts]}
        for a, b in fabric.cables:
            far = f"peer name {b.name} netns {nodes[b.node].pid}"
            nodes[a.node].ip(f"link add name {a.name} type veth {far}")
        network = Lab(fabric, nodes)
        network.prepare()
        if prepare:
            prepare(network)
        network.daemons = {
            name: Daemons(switch, nodes[name], environment or {}, options)
            for name, switch in fabric.switches.items()
        }
        for daemons in network.daemons.values():
            cleanup.callback(daemons.kill_all)
        with ThreadPoolExecutor() as pool:
            starts = [pool.submit(start_switch, fabric, each) for each in network.daemons.values()]
        for start in starts:
            start.result()
        eventually(network.check_converged)
        yield network
