# SPDX-License-Identifier: GPL-2.0-or-later
"""Flows that send as fast as a shaped fabric lets them, and the spines that they take."""

import select
import socket
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from statistics import fmean

from lab.load import PAYLOAD_BYTES
from lab.network import Network
from lab.sockets import (ETH_P_ALL, ETH_P_IP, PACKET_IGNORE_OUTGOING, SO_RCVBUFFORCE,
                         SO_SNDBUFFORCE, SOL_PACKET)
from lab.wait import TIMEOUT_S, NotYet, wait_until

TCP_CONGESTION = 13
# The kernel sends from this backlog while we wait for a processor, so we cause no gaps.
BACKLOG_BYTES = 250_000
READ_BYTES = 65536
POLL_S = 0.01
# Of an IPv4 packet with no options: its source address and source port.
HEADERS = struct.Struct("!12x4s4xH")
# One source port in four hashes to a given spine.
PORTS_TRIED = 100


@dataclass
class Connection:
    sender: socket.socket
    receiver: socket.socket
    sent_bytes: int = 0
    received_bytes: int = 0

    def __post_init__(self) -> None:
        self.sender.setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, BACKLOG_BYTES)
        self.sender.setblocking(False)
        self.receiver.setblocking(False)

    def close(self) -> None:
        """TCP ends with a reset, so that nothing is left to send."""
        for end in (self.sender, self.receiver):
            with end:
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def connect_tcp(network: Network, source: str, destination: str) -> Connection:
    with network[destination].socket(socket.AF_INET, socket.SOCK_STREAM) as listener:
        listener.bind((network.fabric.addresses(destination, 4)[0], 0))
        listener.listen()
        listener.settimeout(TIMEOUT_S)
        sender = network[source].socket(socket.AF_INET, socket.SOCK_STREAM)
        # Reno is in every kernel. BBR, the default in some, slows down now and then by itself.
        sender.setsockopt(socket.IPPROTO_TCP, TCP_CONGESTION, b"reno")
        sender.settimeout(TIMEOUT_S)
        sender.connect(listener.getsockname())
        receiver, _ = listener.accept()
    return Connection(sender, receiver)


def connect_udp(network: Network, source: str, destination: str) -> Connection:
    """A UDP flow never slows down, so it has no gaps even where its packets are dropped."""
    sender, receiver = (network[host].socket(socket.AF_INET, socket.SOCK_DGRAM)
                        for host in (source, destination))
    receiver.bind((network.fabric.addresses(destination, 4)[0], 0))
    sender.connect(receiver.getsockname())
    # Like TCP's handshake, this shows which way the flow goes.
    return Connection(sender, receiver, sent_bytes=sender.send(b"hello"))


class Taps:
    """Count the packets that reach each spine from a leaf, from now on."""

    def __init__(self, network: Network, leaf: str, cleanup: ExitStack) -> None:
        self.spines = {}
        for port in map(network.fabric.far_end, network.fabric.fabric_ports(leaf)):
            tap = cleanup.enter_context(
                network[port.node].socket(socket.AF_PACKET, socket.SOCK_DGRAM))
            tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
            tap.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
            tap.bind((port.name, ETH_P_ALL))
            self.spines[tap] = port.node

    def count(self, connections: Sequence[Connection], packets: int) -> list[Counter[str]]:
        """Each connection's packets by spine, once all are seen and average that many.

        A full queue can all but shut one flow out, so each cannot be asked for that many.
        """
        counts = {each.sender.getsockname(): Counter[str]() for each in connections}
        deadline_s = time.monotonic() + TIMEOUT_S
        while not all(counts.values()) or fmean(map(Counter.total, counts.values())) < packets:
            if time.monotonic() > deadline_s:
                raise NotYet(f"too few packets reached the spines: {counts}")
            for tap in select.select(self.spines, [], [], POLL_S)[0]:
                packet, (_, ethertype, *_) = tap.recvfrom(HEADERS.size)
                if ethertype == ETH_P_IP and len(packet) == HEADERS.size:
                    address, port = HEADERS.unpack(packet)
                    source = (socket.inet_ntoa(address), port)
                    if source in counts:
                        counts[source][self.spines[tap]] += 1
        return list(counts.values())


class Flows:
    """Connections from the servers of one leaf. They send only inside sending()."""

    def __init__(self, network: Network, leaf: str) -> None:
        self.network = network
        self.leaf = leaf
        self.connections: list[Connection] = []

    @contextmanager
    def tapped(self) -> Iterator[Taps]:
        with ExitStack() as cleanup:
            yield Taps(self.network, self.leaf, cleanup)

    def add(self, source: str, destination: str, spine: str,
            connect: Callable[[Network, str, str], Connection] = connect_tcp) -> None:
        """Connects until the source port is one that the leaf hashes to that spine."""
        for _ in range(PORTS_TRIED):
            with self.tapped() as taps:
                self.connections.append(connect(self.network, source, destination))
                if list(taps.count(self.connections[-1:], 1)[0]) == [spine]:
                    return
            self.connections.pop().close()
        raise NotYet(f"{self.leaf} sends no connection by {spine}")

    def close(self) -> None:
        while self.connections:
            self.connections.pop().close()

    def packets_by_spine(self, packets: int) -> list[Counter[str]]:
        with self.tapped() as taps:
            return taps.count(self.connections, packets)

    def check_apart(self, packets: int) -> list[str]:
        """Each flow's spine. Raises NotYet unless it has one to itself for that many packets."""
        counts = self.packets_by_spine(packets)
        spines = [spine for count in counts for spine in count]
        if not len(set(spines)) == len(spines) == len(counts):
            raise NotYet(f"the flows are not apart: {counts}")
        return spines

    def exchange(self, send: bool) -> None:
        for each in self.connections:
            with suppress(BlockingIOError):
                while send:
                    each.sent_bytes += each.sender.send(bytes(PAYLOAD_BYTES))
            with suppress(BlockingIOError):
                while data := each.receiver.recv(READ_BYTES):
                    each.received_bytes += len(data)

    def drain(self) -> None:
        """Waits until all that TCP was given has arrived, and so the flows are silent."""
        def is_drained() -> bool:
            self.exchange(send=False)
            return all(each.received_bytes == each.sent_bytes for each in self.connections)

        wait_until("the flows to end", is_drained)

    @contextmanager
    def sending(self) -> Iterator[None]:
        done = threading.Event()

        def run() -> None:
            while not done.wait(POLL_S):
                self.exchange(send=True)

        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(run)
            try:
                yield
            finally:
                done.set()
            running.result()
