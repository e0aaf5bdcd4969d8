# SPDX-License-Identifier: GPL-2.0-or-later
"""The RoCEv2 packets on a cable, and what a receiver's acknowledgements say that it has taken."""

import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from lab.flows import ROCE_PORT
from lab.node import Node
from lab.sockets import ETH_P_ALL, ETH_P_IP, SO_RCVBUFFORCE, SO_TIMESTAMPNS, stamped_packets

BUFFER_BYTES = 128 << 20
# IPv4's protocol, UDP's ports, the base transport header, and an acknowledgement's syndrome.
HEADERS = struct.Struct("!9xB10xHH4xB3xIIB")
LOW_24_BITS = 0xFFFFFF
OPCODE_ACKNOWLEDGE = 0x11
FIRST_NAK_SYNDROME = 0x20
SYNDROME_OUT_OF_SEQUENCE = 0x60


class Packet(NamedTuple):
    time_s: float
    source_port: int
    qp: int
    psn: int
    # None unless it is an ACK or a NAK.
    syndrome: int | None

    @property
    def is_data(self) -> bool:
        return self.syndrome is None

    @property
    def is_ack(self) -> bool:
        return self.syndrome is not None and self.syndrome < FIRST_NAK_SYNDROME

    @property
    def is_sequence_nak(self) -> bool:
        return self.syndrome == SYNDROME_OUT_OF_SEQUENCE


class Capture:
    """The kernel notes each packet's time and holds it, so it does not matter when we read."""

    def __init__(self, tap: socket.socket) -> None:
        self.tap = tap
        self.seen: list[Packet] = []

    def packets(self) -> list[Packet]:
        """All so far, in both directions."""
        for time_s, head, (_, ethertype, *_) in stamped_packets(self.tap, HEADERS.size):
            if ethertype == ETH_P_IP and len(head) == HEADERS.size:
                self._add(time_s, head)
        return self.seen

    def _add(self, time_s: float, head: bytes) -> None:
        protocol, source_port, port, opcode, qp, psn, syndrome = HEADERS.unpack(head)
        if (protocol, port) == (socket.IPPROTO_UDP, ROCE_PORT):
            self.seen.append(Packet(time_s, source_port, qp & LOW_24_BITS, psn & LOW_24_BITS,
                                    syndrome if opcode == OPCODE_ACKNOWLEDGE else None))


@contextmanager
def captured(node: Node, port: str) -> Iterator[Capture]:
    with node.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as tap:
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
        tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        tap.bind((port, ETH_P_ALL))
        yield Capture(tap)


def acknowledged_by(acks: Sequence[Packet], time_s: float) -> float:
    """How far one queue pair's ACKs had advanced, in packets, interpolated between two of them."""
    total, last = 0, acks[0]
    for ack in acks[1:]:
        step = (ack.psn - last.psn) & LOW_24_BITS
        # A retransmission is acknowledged again, which advances nothing.
        if not 0 < step < LOW_24_BITS // 2:
            continue
        if ack.time_s > time_s:
            return total + step * max(time_s - last.time_s, 0) / (ack.time_s - last.time_s)
        total, last = total + step, ack
    return total


def acknowledged(packets: Sequence[Packet], start_s: float, end_s: float) -> float:
    """The packets that the receiver took in order between two times, on all queue pairs."""
    acks: dict[int, list[Packet]] = {}
    for packet in packets:
        if packet.is_ack:
            acks.setdefault(packet.qp, []).append(packet)
    return sum(acknowledged_by(each, end_s) - acknowledged_by(each, start_s)
               for each in acks.values())
