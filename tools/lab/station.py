# SPDX-License-Identifier: GPL-2.0-or-later
"""A management station that runs NATS and controllers, and the agents that report to it."""

import http.client
import json
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lab.network import Network
from lab.node import Node, stop
from lab.wait import TIMEOUT_S, NotYet, eventually, wait_until

STATION = "station"
OPERATOR = "operator1"
LOOPBACK = "127.0.0.1"
# The station is the first host of the management network.
MANAGEMENT = "192.0.2.{}"
NATS_PORT = 4222
PAGE_PORTS = {"controller1": 9863, "controller2": 9864}


def connect(node: Node, address: str, port: int) -> socket.socket:
    try:
        with node.entered():
            return socket.create_connection((address, port), TIMEOUT_S)
    except OSError as error:
        raise NotYet(f"{node.name}: port {port}: {error}") from error


def http_get(node: Node, port: int, path: str, headers: Mapping[str, str] | None = None,
             method: str = "GET") -> tuple[int, str]:
    client = http.client.HTTPConnection(LOOPBACK, port)
    with connect(node, LOOPBACK, port) as client.sock:
        client.request(method, path, headers=headers or {})
        reply = client.getresponse()
        return reply.status, reply.read().decode()


class Station:
    """Its processes have names such as nats1 and controller1. An agent has its switch's name."""

    def __init__(self, node: Node, folder: Path, address: str, servers: int) -> None:
        self.node = node
        self.folder = folder
        self.address = address
        self.ports = {f"nats{n + 1}": NATS_PORT + n for n in range(servers)}
        self.processes: dict[str, "subprocess.Popen[bytes]"] = {}

        self.credentials("init")
        for name, port in self.ports.items():
            options = (f"--port {port} --cluster-port {port + 2000}").split()
            node.run("weft-credentials", *options, str(folder), "server", name, address)
        self.credentials("controller", *PAGE_PORTS)
        self.credentials("operator", OPERATOR)

    def credentials(self, *arguments: str) -> str:
        command = ["weft-credentials", str(self.folder), *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def client_options(self, role: str, name: str) -> list[str]:
        host = f"[{self.address}]" if ":" in self.address else self.address
        servers = ",".join(f"{host}:{port}" for port in self.ports.values())
        return ["--nats", servers, "--credentials", str(self.folder / role / name)]

    def start_nats(self, name: str = "nats1") -> None:
        self.processes[name] = self.node.start(
            "env", f"--chdir={self.folder}/server/{name}", "nats-server", "-c", "nats-server.conf",
            log=f"{name}.log")
        eventually(lambda: connect(self.node, self.address, self.ports[name]).close())

    def start_controller(self, name: str = "controller1", *options: str) -> None:
        self.processes[name] = self.node.start(
            "weft-controller", *self.client_options("controller", name),
            f"--listen={LOOPBACK}:{PAGE_PORTS[name]}", f"--state={self.folder}/state", *options,
            log=f"{name}.log")

    def start_agent(self, switch: Node, *options: str) -> None:
        self.processes[switch.name] = switch.start(
            "weft-agent", *switch.frr_options, *self.client_options("switch", switch.name),
            *options, log="weft-agent.log")

    def stop(self, name: str) -> int:
        return stop(self.processes.pop(name))

    def kill(self, name: str) -> None:
        with self.processes.pop(name) as process:
            process.kill()

    def state(self, controller: str = "controller1") -> Any:
        return json.loads(http_get(self.node, PAGE_PORTS[controller], "/state.json")[1])

    def weftctl(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        credentials = f"--credentials={self.folder}/operator/{OPERATOR}"
        return self.node.attempt("weftctl", credentials, *arguments)

    def ask(self, *arguments: str) -> Any:
        """What weftctl prints as JSON. Raises NotYet if it gets no answer."""
        result = self.weftctl("--json", *arguments)
        if result.returncode > 1:
            raise NotYet(f"weftctl {' '.join(arguments)}: {result.stdout}")
        return json.loads(result.stdout)

    def wait_until_active(self, switches: int, controller: str = "controller1") -> None:
        def is_ready() -> bool:
            state = self.state(controller)
            reporting = sum(switch["reports"] for switch in state["switches"])
            return bool(state["controller"]["role"] == "active" and reporting == switches)

        wait_until(f"{controller} to be active, with {switches} switches", is_ready)


@contextmanager
def station_on(node: Node, switches: list[str], address: str = LOOPBACK,
               servers: int = 1) -> Iterator[Station]:
    """With NATS running, and credentials for those switches."""
    with tempfile.TemporaryDirectory() as folder:
        station = Station(node, Path(folder), address, servers)
        try:
            station.credentials("switch", *switches)
            for name in station.ports:
                station.start_nats(name)
            yield station
        finally:
            for name in list(station.processes):
                station.kill(name)


@contextmanager
def managed(network: Network) -> Iterator[Station]:
    """For a fabric with add_outsider(STATION): a management network, NATS, and every agent."""
    node, switches = network[STATION], list(network.fabric.switches)
    node.ip("link add name mgmt up type bridge", f"address add {MANAGEMENT.format(1)}/24 dev mgmt")
    for n, name in enumerate(switches, 2):
        node.ip(f"link add name {name} master mgmt up type veth "
                f"peer name mgmt netns {network[name].pid}")
        network[name].ip(f"address add {MANAGEMENT.format(n)}/24 dev mgmt", "link set dev mgmt up")
    with station_on(node, switches, MANAGEMENT.format(1)) as station:
        for name in switches:
            station.start_agent(network[name])
        yield station
