# SPDX-License-Identifier: GPL-2.0-or-later
"""RoCEv2 flows, and their packets."""

import random
import socket
import struct
from collections.abc import Sequence
from typing import NamedTuple

ROCE_PORT = 4791
ROCE_SOURCE_PORTS = range(49152, 65536)
ROCE_DATA_DSCP = 26

OPCODE_RC_SEND_ONLY = 0x04
OPCODE_UD_SEND_ONLY = 0x64
DEFAULT_PARTITION = 0xFFFF
# RoCE's base transport header: opcode, partition, destination QP and sequence number.
BTH = struct.Struct("!BxHII")
ECN_CAPABLE = 2
DONT_FRAGMENT = 0x4000
HOP_LIMIT = 64


class Flow(NamedTuple):
    source: str
    destination: str
    source_port: int
    qp: int
    dscp: int = ROCE_DATA_DSCP
    # Only unreliable datagrams carry a source QP, so giving one makes the flow of that kind.
    source_qp: int | None = None

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.destination else socket.AF_INET

    def __str__(self) -> str:
        """As "show fabric flow" takes it."""
        text = f"{self.source} {self.destination} udp {self.source_port} {ROCE_PORT}"
        text += f" dscp {self.dscp} qp {self.qp}"
        return text if self.source_qp is None else f"{text} source-qp {self.source_qp}"

    def packet(self, payload: bytes, opcode: int = OPCODE_RC_SEND_ONLY) -> bytes:
        """From the IP header on. RoCEv2 has no UDP checksum, and the kernel fills in IPv4's."""
        opcode = opcode if self.source_qp is None else OPCODE_UD_SEND_ONLY
        body = BTH.pack(opcode, DEFAULT_PARTITION, self.qp, 0)
        if self.source_qp is not None:
            body += struct.pack("!II", 0, self.source_qp)
        body += payload
        udp = struct.pack("!HHHxx", self.source_port, ROCE_PORT, 8 + len(body)) + body

        family, traffic_class = self.family, self.dscp << 2 | ECN_CAPABLE
        if family == socket.AF_INET:
            fields = (traffic_class, 20 + len(udp), DONT_FRAGMENT, HOP_LIMIT, socket.IPPROTO_UDP)
            header = struct.pack("!BBHxxHBBxx", 0x45, *fields)
        else:
            first = 6 << 28 | traffic_class << 20
            header = struct.pack("!IHBB", first, len(udp), socket.IPPROTO_UDP, HOP_LIMIT)
        source = socket.inet_pton(family, self.source)
        return header + source + socket.inet_pton(family, self.destination) + udp


def random_flows(
    sources: Sequence[str], destination: str, count: int, *, dscp: int = ROCE_DATA_DSCP
) -> list[Flow]:
    """No two share a 5-tuple, so that the kernel, which does not hash the QP, parts them too."""
    ports = len(ROCE_SOURCE_PORTS)
    flows = []
    for n in random.sample(range(len(sources) * ports), count):
        # QPs 0 and 1 are for management.
        qp = random.getrandbits(23) + 2
        flows.append(Flow(sources[n // ports], destination, ROCE_SOURCE_PORTS[n % ports], qp, dscp))
    return flows
