# SPDX-License-Identifier: GPL-2.0-or-later
"""Sends a packet of each flow and records the cables that it crosses.

The record comes from packet sockets at the receiving end of every cable, and owes nothing to
Weft's counters or to anything that FRR shows.
"""

import ctypes
import math
import os
import select
import socket
import struct
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from lab.fabric import Fabric
from lab.flows import Flow, random_flows
from lab.network import Network
from lab.sockets import (ETH_P_ALL, ETH_P_IP, ETH_P_IPV6, PACKET_IGNORE_OUTGOING, SO_ATTACH_FILTER,
                         SO_RCVBUFFORCE, SOL_PACKET, dropped_packets)

# A classic BPF program that passes only packets of up to 1,380 bytes. A fabric's steady traffic is
# larger, and would otherwise crowd ours out.
SMALL_ONLY = [(0x80, 0, 0, 0), (0x25, 0, 1, 1380), (0x06, 0, 0, 0), (0x06, 0, 0, 2048)]
FILTER_CODE = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *op) for op in SMALL_ONLY))
FILTER = struct.pack("HP", len(SMALL_ONLY), ctypes.addressof(FILTER_CODE))

PROTOCOL_OFFSETS = {ETH_P_IP: 9, ETH_P_IPV6: 6}
ICMP_PROTOCOLS = (socket.IPPROTO_ICMP, socket.IPPROTO_ICMPV6)
# The taps are read after this many packets, so that they do not overflow.
BATCH = 100
# How long the fabric must be silent before a missing packet counts as lost.
QUIET_S = 0.3


@dataclass
class Trace:
    """For each flow, the port by which it left each node, and whether it reached a host."""

    fabric: Fabric
    flows: Sequence[Flow]
    exits: list[dict[str, str]]
    arrivals: list[list[str]]

    @property
    def lost(self) -> int:
        return sum(not hosts for hosts in self.arrivals)

    @property
    def duplicated(self) -> int:
        return sum(len(hosts) > 1 for hosts in self.arrivals)

    def ports(self, node: str) -> list[str | None]:
        return [exits.get(node) for exits in self.exits]

    def port_shares(self, node: str) -> dict[str, float]:
        """Percentages of the flows that left node. A port that carried none is absent."""
        return percentages(Counter(port for port in self.ports(node) if port))

    def neighbor_shares(self, node: str) -> dict[str, float]:
        shares: dict[str, float] = {}
        for port, share in self.port_shares(node).items():
            neighbor = self.fabric.far_end(self.fabric.port(node, port)).node
            shares[neighbor] = shares.get(neighbor, 0) + share
        return shares


def percentages(weights: Mapping[str, float]) -> dict[str, float]:
    total = sum(weights.values())
    return {key: 100 * weight / total for key, weight in sorted(weights.items()) if weight}


def largest_error(measured: Mapping[str, float], wanted: Mapping[str, float]) -> float:
    """The largest difference between two shares, in percentage points."""
    return max(abs(measured.get(key, 0) - wanted.get(key, 0)) for key in {*measured, *wanted})


class Recorder:
    """Listens on every node for packets that end in its mark and the number of a flow."""

    def __init__(self, network: Network, trace: Trace, cleanup: ExitStack) -> None:
        self.mark = os.urandom(8)
        self.trace = trace
        self.arrived = 0
        self.taps: dict[socket.socket, str] = {}
        self.senders = {
            (near.node, near.name): far
            for a, b in network.fabric.cables
            for near, far in ((a, b), (b, a))
        }
        for name, node in network.nodes.items():
            tap = node.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_ALL))
            cleanup.enter_context(tap)
            tap.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, FILTER)
            tap.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
            tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
            tap.setblocking(False)
            # Until now, others' packets may have overflowed it. Reading the count resets it.
            dropped_packets(tap)
            self.taps[tap] = name

    def restart(self, trace: Trace) -> None:
        """Records into a new trace. Late packets of the old one are ignored."""
        self.mark = os.urandom(8)
        self.trace = trace
        self.arrived = 0

    def payload(self, index: int) -> bytes:
        return self.mark + index.to_bytes(4, "big")

    def read(self, timeout_s: float) -> bool:
        """Records what has come in. False if nothing of ours did."""
        found = False
        for tap in select.select(list(self.taps), [], [], timeout_s)[0]:
            found |= self._read_tap(tap, self.taps[tap])
        return found

    def wait_for(self, arrivals: int) -> None:
        deadline = time.monotonic() + QUIET_S
        while self.arrived < arrivals:
            remaining_s = max(0.0, deadline - time.monotonic())
            if self.read(remaining_s):
                deadline = time.monotonic() + QUIET_S
            elif not remaining_s:
                break
        # The last arrival can be read before the hops that led to it.
        self.read(0)

    def _read_tap(self, tap: socket.socket, node: str) -> bool:
        found = False
        is_host = node in self.trace.fabric.hosts
        while True:
            try:
                packet, (port, ethertype, *_) = tap.recvfrom(2048)
            except BlockingIOError:
                return found
            if packet[-12:-4] != self.mark or ethertype not in PROTOCOL_OFFSETS:
                continue
            sender = self.senders.get((node, port))
            # An ICMP error quotes the packet, mark and all.
            if not sender or packet[PROTOCOL_OFFSETS[ethertype]] in ICMP_PROTOCOLS:
                continue
            found = True
            index = int.from_bytes(packet[-4:], "big")
            self.trace.exits[index][sender.node] = sender.name
            if is_host:
                self.trace.arrivals[index].append(node)
                self.arrived += 1

    def check_complete(self) -> None:
        for tap, node in self.taps.items():
            if dropped := dropped_packets(tap):
                raise RuntimeError(f"the probe itself dropped {dropped} packets on {node}")


def send(network: Network, host: str, flows: Sequence[Flow], packets_per_s: float = math.inf
         ) -> Trace:
    """Sends one packet of each flow from host, whatever the flow's source address."""
    trace = Trace(network.fabric, flows, [{} for _ in flows], [[] for _ in flows])
    with ExitStack() as cleanup:
        recorder = Recorder(network, trace, cleanup)
        senders = {
            family: cleanup.enter_context(
                network[host].socket(family, socket.SOCK_RAW, socket.IPPROTO_RAW)
            )
            for family in (socket.AF_INET, socket.AF_INET6)
        }
        for index, flow in enumerate(flows):
            packet = flow.packet(recorder.payload(index))
            senders[flow.family].sendto(packet, (flow.destination, 0))
            if index % BATCH == 0:
                recorder.read(0)
                time.sleep(BATCH / packets_per_s)
        recorder.wait_for(len(flows))
        recorder.check_complete()
    return trace


def flows_between(fabric: Fabric, source: str, target: str, family: int, count: int) -> list[Flow]:
    """target is a host's name, or an address."""
    destination = fabric.addresses(target, family)[0] if target in fabric.hosts else target
    return random_flows(fabric.addresses(source, family), destination, count)
