# SPDX-License-Identifier: GPL-2.0-or-later
"""The parts of Linux's socket interface that Python's socket module does not name."""

import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

ETH_P_ALL = 0x0003
ETH_P_IP = 0x0800
ETH_P_IPV6 = 0x86DD
SOL_PACKET = 263
PACKET_STATISTICS = 6
PACKET_IGNORE_OUTGOING = 23
SO_ATTACH_FILTER = 26
SO_SNDBUFFORCE = 32
SO_RCVBUFFORCE = 33
SO_TIMESTAMPNS = 35
UDP_NO_CHECK6_RX = 102
UDP_SEGMENT = 103

TIMESPEC = struct.Struct("@ll")


def stamped_packets(receiver: socket.socket, size: int) -> Iterator[tuple[float, bytes, Any]]:
    """Reads the packets that are waiting on a socket that has SO_TIMESTAMPNS and no timeout.

    Each comes as its time of arrival by time.time(), its first `size` bytes and its address.
    """
    with suppress(BlockingIOError):
        while True:
            head, control, _, address = receiver.recvmsg(
                size, socket.CMSG_SPACE(TIMESPEC.size), socket.MSG_DONTWAIT)
            seconds, nanoseconds = TIMESPEC.unpack(control[0][2])
            yield seconds + nanoseconds / 1e9, head, address


def dropped_packets(tap: socket.socket) -> int:
    """How many a packet socket has had no room for, since the last call."""
    return int(struct.unpack("II", tap.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8))[1])
