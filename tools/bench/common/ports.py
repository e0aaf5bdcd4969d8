# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads and changes ports at a known moment. Starting ip(8) takes longer than much that we time."""
import fcntl
import socket
import struct
import time
from pathlib import Path

from lab.node import Node

SIOCSIFFLAGS = 0x8914
IFF_MULTICAST = 0x1000


def take_down(node: Node, port: str) -> float:
    """Returns the time just before, by time.monotonic()."""
    # The call sets every flag, and this is the only other one that a veth has.
    request = struct.pack("16sH22x", port.encode(), IFF_MULTICAST)
    with node.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        start_s = time.monotonic()
        fcntl.ioctl(handle, SIOCSIFFLAGS, request)
    return start_s


def sent_packets(node: Node) -> dict[str, int]:
    lines = Path(f"/proc/{node.pid}/net/dev").read_text().splitlines()[2:]
    return {row[0].rstrip(":"): int(row[10]) for row in map(str.split, lines)}
