# SPDX-License-Identifier: GPL-2.0-or-later
"""Bringing a topology up, in containerlab's order: nodes, links, their programs, and then exec."""

import shlex
import subprocess
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import TypeVar

from lab.explore import cables, container, frr
from lab.explore.container import Container
from lab.explore.state import KEEPER, LOGS, Lab
from lab.load import set_speeds
from lab.node import COMMAND_TIMEOUT_S, CommandFailed
from lab.station import station_on
from lab.topology.model import MANAGEMENT_PORT, Command, File, NodeSpec, Refused, Topology

T = TypeVar("T")

# What ip says where the kernel has no VRF, bond, VLAN or dummy devices. A script may carry on.
NO_SUCH_TYPE = "Unknown device type"


def for_each(specs: Iterable[NodeSpec], work: Callable[[NodeSpec], T]) -> list[T]:
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(work, specs))


def create_node(spec: NodeSpec, topology: Topology) -> Container:
    hosts = ["127.0.0.1 localhost", "::1 localhost"]
    hosts += [f"{address.ip} {name} clab-{topology.name}-{name}"
              for name, other in topology.nodes.items() for address in other.management.values()]
    names = File("".join(f"{line}\n" for line in hosts).encode(), spec.place)
    try:
        node = container.create(spec.name, spec.hostname, spec.environment,
                                LOGS / "nodes" / spec.name)
        node.install({"/etc/hosts": names, "/etc/resolv.conf": File(b"", spec.place), **spec.files},
                     spec.folders)
    except (CommandFailed, subprocess.CalledProcessError) as problem:
        raise Refused(f"{spec.place}: {problem}") from None
    node.set_sysctls({"ipv6/conf/default/accept_dad": 0, "ipv4/conf/default/rp_filter": 0})
    return node


def connect_management(lab: Lab, topology: Topology) -> None:
    """Nodes have a default route, as Docker gives them, but the gateway leads nowhere."""
    mtu, gateways = topology.management_mtu, topology.gateways.values()
    KEEPER.ip(f"link add name mgmt mtu {mtu} up type bridge mcast_snooping 0")
    KEEPER.set_sysctls({"ipv6/conf/mgmt/accept_dad": 0, "ipv6/conf/mgmt/disable_ipv6": 0})
    KEEPER.ip(*(f"address add {gateway} dev mgmt" for gateway in gateways))
    for n, spec in enumerate(topology.nodes.values()):
        if spec.has_management:
            KEEPER.ip(f"link add name mgmt{n} mtu {mtu} master mgmt up type veth "
                      f"peer name {MANAGEMENT_PORT} mtu {mtu} netns {lab[spec.name].pid}")
            lab[spec.name].ip(
                f"link set dev {MANAGEMENT_PORT} up",
                *(f"address add {each} dev {MANAGEMENT_PORT}" for each in spec.management.values()),
                *(f"route add default via {gateway.ip}" for gateway in gateways))


def launch(node: Container, command: Command, log: str) -> Callable[[float], str | None]:
    """Returns a function that waits so many seconds, and gives what went wrong if anything did.

    The output goes to a file, as a pipe would be held open by what the command leaves running.
    """
    path = node.logs / log
    path.touch()
    start = path.stat().st_size
    process = node.start(*node.inside(*command.argv), log=log)

    def problem(timeout_s: float) -> str | None:
        status = process.wait(timeout_s)
        output = path.read_bytes()[start:].decode(errors="replace").strip()
        what = f"{node.name}: {shlex.join(command.argv)}"
        if NO_SUCH_TYPE in output:
            return f"{what}: this kernel lacks a type of device that it adds"
        if status or "Read-only file system" in output:
            last = output.rpartition("\n")[2].removeprefix("/usr/bin/env: ")
            return f"{what}: {last or f'exit status {status}'}"
        return None

    return problem


def run_commands(node: Container, commands: list[Command], topology: Topology) -> None:
    for command in commands:
        try:
            problem = launch(node, command, "exec.log")(COMMAND_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            problem = f"{node.name}: this is still running after {COMMAND_TIMEOUT_S} s"
        if problem:
            topology.note(command.place, problem)


def start_node(lab: Lab, spec: NodeSpec, topology: Topology, backend: str | None,
               default_backend: str) -> None:
    node = lab[spec.name]
    # Containers inherit this from Docker's host.
    node.set_sysctls({"ipv4/ip_forward": 1})
    if spec.is_bridge:
        ports = cables.rates(lab, spec.name)
        node.ip("link add name lab-bridge up type bridge",
                *(f"link set dev {port} master lab-bridge" for port in ports))
    run_commands(node, spec.settings, topology)
    if spec.is_switch:
        frr.start_switch(node, spec, topology, backend or spec.backend or default_backend)


def start_station(lab: Lab, topology: Topology, cleanup: ExitStack) -> None:
    """NATS and a controller on the node that asks for them, and an agent on every switch."""
    switches = [name for name in lab.fabric.switches if topology.nodes[name].has_management]
    for spec in topology.nodes.values():
        if spec.is_controller:
            address = str(spec.management[4].ip)
            station = cleanup.enter_context(station_on(lab[spec.name], switches, address))
            station.start_controller()
            for name in switches:
                station.start_agent(lab[name])
            lab.station = spec.name, str(station.folder)


def deploy(topology: Topology, backend: str | None, default_backend: str, mode: str | None,
           cleanup: ExitStack) -> tuple[Lab, list[str]]:
    """Returns the lab, and how its sessions stand. What fails on the way goes in the notes."""
    specs = list(topology.nodes.values())
    container.prepare_keeper()
    (LOGS / "nodes").mkdir()
    KEEPER.set_sysctls({"ipv4/ip_forward": 0, "ipv6/conf/default/disable_ipv6": 1})
    nodes = for_each(specs, lambda spec: create_node(spec, topology))
    lab = Lab({node.name: node for node in nodes}, [spec.name for spec in specs if spec.is_switch],
              [spec.name for spec in specs if not spec.is_switch and not spec.is_bridge],
              topology.links)
    cables.plug_in(lab)
    lab.prepare()
    connect_management(lab, topology)
    threading.Thread(target=cables.pass_on_carrier, daemon=True).start()

    for_each(specs, lambda spec: start_node(lab, spec, topology, backend, default_backend))
    programs = [(spec.program.place, launch(lab[spec.name], spec.program, "cmd.log"))
                for spec in specs if spec.program]
    for_each(specs, lambda spec: run_commands(lab[spec.name], spec.execs, topology))
    # Only now, as an exec may have restarted FRR.
    for name in lab.fabric.switches:
        set_speeds(lab[name], cables.rates(lab, name))
    if mode:
        frr.set_mode(lab, mode)
    start_station(lab, topology, cleanup)
    report = frr.wait_for_sessions(lab)
    for place, problem in programs:
        with suppress(subprocess.TimeoutExpired):
            if text := problem(0):
                topology.note(place, text)
    return lab, report
