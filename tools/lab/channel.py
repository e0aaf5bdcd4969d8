# SPDX-License-Identifier: GPL-2.0-or-later
"""Datagrams of the neighbour channel, for scripted neighbours. docs/protocol.md has the layout."""
import math
import socket
import struct
import time
from collections.abc import Iterable

from lab.node import Node

PORT = 3862
ADVERTS_PER_DATAGRAM = 72
URGENT, COUNTS = 1, 2
LIFETIME_S = 3
HEADER = struct.Struct("!BBH4s3Q48x")


def advert(router_id: str, bytes_per_s: float, *, down: bool = False,
           path_bytes_per_s: float = math.nan) -> bytes:
    """NaN stands for no Path Bandwidth."""
    return struct.pack("!4sB3xff", socket.inet_aton(router_id), down, bytes_per_s, path_bytes_per_s)


class Speaker:
    """Sends to every node on one port's link."""

    def __init__(self, node: Node, port: str, router_id: str, hop_limit: int = 255) -> None:
        self.router_id = router_id
        self.epoch = time.time_ns()
        self.sequence = 0
        with node.entered():
            self.target = ("ff02::1", PORT, 0, socket.if_nametoindex(port))
        self.socket = node.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, hop_limit)
        self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_LOOP, 0)

    def datagram(self, adverts: Iterable[bytes], flags: int = URGENT,
                 lifetime_s: int = LIFETIME_S) -> bytes:
        self.sequence += 1
        header = HEADER.pack(1, flags, lifetime_s, socket.inet_aton(self.router_id), self.epoch,
                             self.sequence, time.monotonic_ns() // 1_000_000)
        return header + b"".join(adverts)

    def send(self, datagram: bytes) -> None:
        self.socket.sendto(datagram, self.target)

    def close(self) -> None:
        self.socket.close()
