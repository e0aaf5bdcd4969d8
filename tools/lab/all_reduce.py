# SPDX-License-Identifier: GPL-2.0-or-later
"""One step of a ring all-reduce: each GPU sends a chunk to the next, and all wait for the last.

A chunk is handed to the kernel whole, and the kernel takes the arrival times. So the links' queues
set the time, and not this process.
"""

import math
import os
import random
import select
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from lab.flows import BTH, DEFAULT_PARTITION, OPCODE_RC_SEND_ONLY, ROCE_PORT, ROCE_SOURCE_PORTS
from lab.node import Node
from lab.sockets import SO_RCVBUFFORCE, SO_TIMESTAMPNS, UDP_SEGMENT, stamped_packets

PAYLOAD_BYTES = 1400
CHUNK_PACKETS = 28
# How long nothing must arrive before the rest counts as lost.
QUIET_S = 2.0


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Keeps other processes from delaying the calling thread, where that is permitted."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


class Job:
    def __init__(self, ring: Sequence[tuple[Node, str]], cleanup: ExitStack) -> None:
        def bound(node: Node, address: str, port: int) -> socket.socket:
            made = cleanup.enter_context(node.socket(socket.AF_INET, socket.SOCK_DGRAM))
            made.bind((address, port))
            return made

        self.addresses = [address for _, address in ring]
        self.senders = [bound(*gpu, random.choice(ROCE_SOURCE_PORTS)) for gpu in ring]
        self.receivers = [bound(*gpu, ROCE_PORT) for gpu in ring]
        for sender, receiver in zip(self.senders, self.receivers):
            sender.setsockopt(socket.SOL_UDP, UDP_SEGMENT, PAYLOAD_BYTES)
            receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 20)
            receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.burst = 0
        self.started_s = 0.0

    def start_burst(self) -> None:
        self.burst += 1
        # The sequence number says which burst a packet is of.
        header = BTH.pack(OPCODE_RC_SEND_ONLY, DEFAULT_PARTITION, 2, self.burst)
        chunk = header.ljust(PAYLOAD_BYTES, b"\0") * CHUNK_PACKETS
        with uninterrupted():
            self.started_s = time.time()
            for sender, target in zip(self.senders, self.addresses[1:] + self.addresses[:1]):
                sender.sendto(chunk, (target, ROCE_PORT))

    def finish_burst(self) -> float:
        """The seconds until the last packet arrived, or infinity if one never did."""
        arrivals_s: list[float] = []
        while len(arrivals_s) < CHUNK_PACKETS * len(self.receivers):
            time.sleep(0.02)
            ready = select.select(self.receivers, [], [], QUIET_S)[0]
            if not ready:
                return math.inf
            for receiver in ready:
                arrivals_s += self._arrivals_s(receiver)
        return max(arrivals_s) - self.started_s

    def _arrivals_s(self, receiver: socket.socket) -> Iterator[float]:
        for time_s, header, _ in stamped_packets(receiver, BTH.size):
            if BTH.unpack(header)[-1] == self.burst:
                yield time_s
