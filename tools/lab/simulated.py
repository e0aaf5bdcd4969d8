# SPDX-License-Identifier: GPL-2.0-or-later
"""Switches that exist only as telemetry. Each has its own credentials and connection to NATS.

Their flows leave no gap, so they move only when they are forced to.
"""

import importlib.util
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lab.flows import ROCE_PORT
from lab.nats_client import NatsClient
from lab.station import Station

LINK_BYTES_PER_S = 50_000_000_000


def compile_schema() -> Any:
    folder = Path(__file__).resolve().parents[2] / "lib/protocol"
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(["protoc", "--python_out", out, "fabric.proto"], cwd=folder, check=True)
        spec = importlib.util.spec_from_file_location("fabric_pb2", f"{out}/fabric_pb2.py")
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


pb = compile_schema()


@dataclass
class Switch:
    name: str
    report: Any  # Telemetry, without its stamp. A link's ifindex is its place in the list, plus 1.
    neighbors: list["Switch"] = field(default_factory=list, repr=False)
    session: int = field(default_factory=time.time_ns)
    sequence: int = 0
    never_reorders: bool = False
    lease: Any = None
    lease_times_s: list[float] = field(default_factory=list)

    def address(self, host: int) -> bytes:
        return bytes([10, *self.report.router_id.to_bytes(4, "big")[2:], host])

    def stamped(self) -> bytes:
        """The report with a fresh stamp. Protobuf merges two messages that are joined."""
        self.sequence += 1
        stamp = pb.Stamp(session=self.session, sequence=self.sequence,
                         clock_ms=int(1000 * time.monotonic()))
        return bytes(pb.Telemetry(stamp=stamp).SerializeToString()
                     + self.report.SerializeToString())

    def answer(self, question: Any) -> bytes:
        """A packet goes to its leaf if that is a neighbour, and otherwise by the first link."""
        subnet = question.packet.destination[:3]
        ports = [link.port for link, far in zip(self.report.links, self.neighbors)
                 if far.address(0)[:3] == subnet] or [self.report.links[0].port]
        port = "to-host" if self.address(0)[:3] == subnet else ports[0]
        hop = pb.Hop(id=question.id, port=port, why="by its hash")
        return bytes(pb.Telemetry(hop=hop).SerializeToString())

    def obey(self, decisions: Any) -> bool:
        """Carries out the controller's decisions. True if anything has moved."""
        self.lease_times_s.append(time.monotonic())
        self.lease, moved = decisions, False
        ports = {flow.id: flow.ifindex - 1 for flow in decisions.flows
                 if flow.force_ms and not self.never_reorders}
        colors = {each.id: each.color for each in decisions.classes}
        for flow in self.report.flows:
            moved |= ports.get(flow.id, flow.link) != flow.link
            flow.link = ports.get(flow.id, flow.link)
            flow.placer = pb.PLACER_CONTROLLER if flow.id in ports else pb.PLACER_RULE
        for each in self.report.classes:
            color = colors.get(each.id, each.color)
            moved |= color != each.color
            each.color = each.demands[0].color = color
            if each.automatic:
                each.placer = pb.PLACER_CONTROLLER if each.id in colors else pb.PLACER_SWITCH
        return moved


class SimulatedFabric:
    """Pods of leaves and spines. Spines in the same place in each pod share their super-spines."""

    def __init__(self, leaves: int, spines: int, pods: int = 1, supers_per_plane: int = 0) -> None:
        self.switches: dict[str, Switch] = {}
        self.leaves: list[Switch] = []
        self.reports_sent = 0
        # Held while a switch reports or obeys.
        self.lock = threading.Lock()
        supers = [[self._add(f"super{plane + 1}-{n + 1}") for n in range(supers_per_plane)]
                  for plane in range(spines)]
        for pod in range(pods):
            own = [self._add(f"spine{pod * spines + n + 1}") for n in range(spines)]
            for _ in range(leaves):
                leaf = self._add(f"leaf{len(self.leaves) + 1}")
                leaf.report.prefixes.add(address=leaf.address(0), length=24)
                self.leaves.append(leaf)
                for spine in own:
                    self._connect(leaf, spine)
            for spine, plane in zip(own, supers):
                for super_spine in plane:
                    self._connect(spine, super_spine)

    def __getitem__(self, name: str) -> Switch:
        return self.switches[name]

    def _add(self, name: str) -> Switch:
        router_id = 0x0A000001 + len(self.switches)
        report = pb.Telemetry(router_id=router_id, checked=True)
        return self.switches.setdefault(name, Switch(name, report))

    @staticmethod
    def _connect(a: Switch, b: Switch) -> None:
        for near, far in ((a, b), (b, a)):
            near.neighbors.append(far)
            near.report.links.add(
                ifindex=len(near.neighbors), port=f"to-{far.name}", up=True, neighbor_name=far.name,
                neighbor_id=far.report.router_id, speed_bytes_per_s=LINK_BYTES_PER_S)

    def paint(self, spine: str, number: int, name: str, exclusive: bool = False) -> None:
        for switch in self.switches.values():
            if all(color.number != number for color in switch.report.colors):
                switch.report.colors.add(number=number, name=name, exclusive=exclusive)
            for link in switch.report.links:
                if spine in (switch.name, link.neighbor_name):
                    link.color = number

    @staticmethod
    def add_flow(source: Switch, target: Switch, uplink: int, links: float = 1) -> Any:
        number = len(source.report.flows) + 2
        return source.report.flows.add(
            id=number, source=source.address(number), source_port=49152 + number, dest_qp=number,
            protocol=socket.IPPROTO_UDP, dest_port=ROCE_PORT,
            destination=pb.Destination(address=target.address(number)), link=uplink,
            bytes_per_s=int(links * LINK_BYTES_PER_S),
            allowed_links=b"\xff" * (len(source.neighbors) // 8 + 1))

    @staticmethod
    def add_tenant(source: Switch, target: Switch, color: int, links: float) -> Any:
        number = len(source.report.classes) + 1
        demand = pb.Demand(destination=pb.Destination(address=target.address(2)), color=color,
                           bytes_per_s=int(links * LINK_BYTES_PER_S))
        return source.report.classes.add(
            id=number, sequence=10 * number, match=f"dscp {number}", automatic=True, color=color,
            placer=pb.PLACER_SWITCH, demands=[demand])

    def offered(self) -> Counter[tuple[str, str]]:
        """Bytes a second, by the two ends of each link that has a leaf at one of them."""
        leaves = {leaf.address(0)[:3]: leaf for leaf in self.leaves}
        loads: Counter[tuple[str, str]] = Counter()

        def carry(source: Switch, uplink: int, traffic: Any, parts: int = 1) -> None:
            target = leaves[traffic.destination.address[:3]]
            loads[source.name, source.neighbors[uplink].name] += traffic.bytes_per_s // parts
            loads[target.neighbors[uplink].name, target.name] += traffic.bytes_per_s // parts

        for leaf in self.leaves:
            for flow in leaf.report.flows:
                carry(leaf, flow.link, flow)
            for each in leaf.report.classes:
                own = [n for n, link in enumerate(leaf.report.links) if link.color == each.color]
                for uplink in own:
                    carry(leaf, uplink, each.demands[0], len(own))
        return loads

    def collisions(self) -> int:
        with self.lock:
            return sum(load > LINK_BYTES_PER_S for load in self.offered().values())

    @contextmanager
    def changing(self) -> Iterator[None]:
        """For a change of traffic. The links' counters follow it."""
        with self.lock:
            yield
            self._measure()

    def _measure(self) -> None:
        loads = self.offered()
        for switch in self.switches.values():
            for link, far in zip(switch.report.links, switch.neighbors):
                link.sent_bytes_per_s = min(loads[switch.name, far.name], link.speed_bytes_per_s)

    def _run(self, clients: dict[str, NatsClient], period_s: float, done: threading.Event) -> None:
        due_s, moved = time.monotonic(), True
        while not done.is_set():
            if moved:
                with self.lock:
                    self._measure()
            moved = False
            for name, client in clients.items():
                with self.lock:
                    for message in client.poll():
                        decisions = pb.Decisions.FromString(message)
                        if decisions.HasField("question"):
                            client.publish(f"weft.telemetry.{name}",
                                           self[name].answer(decisions.question))
                        else:
                            moved |= self[name].obey(decisions)
                    client.publish(f"weft.telemetry.{name}", self[name].stamped())
                    self.reports_sent += 1
                due_s += period_s / len(clients)
                if due_s > time.monotonic() + 0.01:
                    done.wait(due_s - time.monotonic())

    @contextmanager
    def reporting(self, station: Station, period_s: float = 1) -> Iterator[None]:
        """The switches take turns, so their reports are spread over each period."""
        clients, done = {}, threading.Event()
        with ExitStack() as cleanup, ThreadPoolExecutor(1) as pool:
            for name in self.switches:
                client = clients[name] = NatsClient(station, station.folder / "switch" / name)
                cleanup.callback(client.socket.close)
                client.subscribe(f"weft.decisions.{name}")
            running = pool.submit(self._run, clients, period_s, done)
            try:
                yield
            finally:
                done.set()
                running.result()
                for client in clients.values():
                    client.flush()
