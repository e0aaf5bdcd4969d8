# SPDX-License-Identifier: GPL-2.0-or-later
"""Links with a real rate, and steady traffic to fill them."""

import itertools
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from lab.flows import Flow
from lab.network import Network
from lab.node import Node
from lab.probe import flows_between
from lab.sockets import SO_SNDBUFFORCE

PAYLOAD_BYTES = 1400
FLOWS = 2000
QUEUE_BYTES = 32768
# The sender's socket is full long before its NIC's queue is, so it blocks and nothing is dropped.
SOCKET_BYTES = 400_000
NIC_QUEUE_BYTES = 4_000_000


def set_speeds(switch: Node, mbits_by_port: Mapping[str, int]) -> None:
    """Tells FRR and Weft the ports' speeds. It does not limit them."""
    lines = [(f"interface {port}", f"bandwidth {mbits}") for port, mbits in mbits_by_port.items()]
    switch.configure(*itertools.chain(*lines))


def shape_ports(node: Node, mbits_by_port: Mapping[str, float], queue_bytes: int) -> None:
    """Limits what each port can really send, and gives it a queue of that size."""
    node.run("tc", "-batch", "-", stdin="".join(
        f"qdisc add dev {port} root tbf rate {mbits}mbit burst 6000 limit {queue_bytes}\n"
        for port, mbits in mbits_by_port.items()))


@contextmanager
def shaped(node: Node, port: str, mbits: float, queue_bytes: int = QUEUE_BYTES) -> Iterator[None]:
    """Shapes one port until the block ends."""
    shape_ports(node, {port: mbits}, queue_bytes)
    try:
        yield
    finally:
        node.run("tc", "qdisc", "del", "dev", port, "root")


@contextmanager
def steady_traffic(network: Network, source: str, target: str, mbits: float) -> Iterator[None]:
    """Sends many small IPv4 flows until the block ends."""
    with steady_flows(network, source, flows_between(network.fabric, source, target, 4, FLOWS),
                      mbits):
        yield


@contextmanager
def steady_flows(
    network: Network, source: str, flows: Sequence[Flow], mbits: float
) -> Iterator[None]:
    """Sends the flows, which must share one IPv4 destination, until the block ends.

    The kernel paces them, so a busy machine does not change the rate.
    """
    packets = [flow.packet(bytes(PAYLOAD_BYTES)) for flow in flows]
    done = threading.Event()

    def send(sender: socket.socket) -> None:
        for packet in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(packets)):
            with suppress(TimeoutError):
                sender.sendto(packet, (flows[0].destination, 0))

    with (
        shaped(network[source], "eth0", mbits, NIC_QUEUE_BYTES),
        network[source].socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW) as sender,
    ):
        sender.setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BYTES)
        sender.settimeout(0.05)
        thread = threading.Thread(target=send, args=[sender])
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
