# SPDX-License-Identifier: GPL-2.0-or-later
"""RoCEv2-like flows that send in step at their NICs' line rate, and never slow down.

A whole burst is handed to the NIC's qdisc at once. So the kernel does the pacing and takes the
arrival times, and it does not matter when this process gets to run.
"""
import socket
import time
from bisect import bisect_left
from contextlib import ExitStack
from dataclasses import dataclass

from lab.flows import BTH, DEFAULT_PARTITION, OPCODE_RC_SEND_ONLY, ROCE_PORT
from lab.network import Network
from lab.sockets import SO_RCVBUFFORCE, SO_SNDBUFFORCE, SO_TIMESTAMPNS, UDP_SEGMENT, stamped_packets

PAYLOAD_BYTES = 1400
FRAME_BYTES = PAYLOAD_BYTES + 42
SEGMENTS = 40
# The first part of a burst is not counted: it is still on its way through the fabric.
RAMP_S = 0.01
# The fabric is empty once nothing has arrived for this long.
DRAINED_S = 0.05


@dataclass(frozen=True)
class Flow:
    source: str
    destination: str
    source_port: int
    # When its queue pair is torn down and made again, and with which source port.
    later_ports: tuple[tuple[float, int], ...] = ()


@dataclass(frozen=True)
class Pattern:
    burst_s: float
    gap_s: float


@dataclass(frozen=True)
class Outcome:
    bytes_per_s: list[float]  # of all flows together, during each burst
    ends_s: list[float]  # of those bursts, counted from the start
    packets: int
    reordered_s: list[float]  # when each packet arrived that a later one had overtaken

    @property
    def reordered(self) -> int:
        return len(self.reordered_s)


class Stream:
    def __init__(self, network: Network, flow: Flow, cleanup: ExitStack) -> None:
        self.network, self.flow, self.cleanup = network, flow, cleanup
        self.receiver = self.open_socket(flow.destination, ROCE_PORT, SO_RCVBUFFORCE)
        self.receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.later_ports = list(flow.later_ports)
        self.queue_pair = self.sent = 0
        self.open_queue_pair(flow.source_port)
        self.highest_by_pair: dict[int, int] = {}
        self.arrivals_s: list[float] = []
        self.reordered_s: list[float] = []

    @property
    def highest(self) -> int:
        """The highest sequence number that has arrived. A new queue pair does not restart them."""
        return max(self.highest_by_pair.values(), default=0)

    def open_socket(self, host: str, port: int, buffer: int) -> socket.socket:
        made = self.cleanup.enter_context(
            self.network[host].socket(socket.AF_INET, socket.SOCK_DGRAM))
        made.setsockopt(socket.SOL_SOCKET, buffer, 8 << 20)
        made.bind((self.network.fabric.addresses(host, 4)[0], port))
        return made

    def open_queue_pair(self, port: int) -> None:
        self.queue_pair += 1
        self.sender = self.open_socket(self.flow.source, port, SO_SNDBUFFORCE)
        self.sender.setsockopt(socket.SOL_UDP, UDP_SEGMENT, PAYLOAD_BYTES)

    def renew_if_due(self, elapsed_s: float) -> None:
        if self.later_ports and self.later_ports[0][0] <= elapsed_s:
            self.open_queue_pair(self.later_ports.pop(0)[1])

    def send(self, count: int) -> None:
        headers = (BTH.pack(OPCODE_RC_SEND_ONLY, DEFAULT_PARTITION, self.queue_pair, n)
                   for n in range(self.sent, self.sent + count))
        packets = (header.ljust(PAYLOAD_BYTES, b"\0") for header in headers)
        self.sender.sendto(b"".join(packets), self.receiver.getsockname())
        self.sent += count

    def receive(self) -> int:
        """Records the packets that have arrived, and returns how many there were."""
        before = len(self.arrivals_s)
        for time_s, header, _ in stamped_packets(self.receiver, BTH.size):
            self.arrivals_s.append(time_s)
            *_, queue_pair, sequence = BTH.unpack(header)
            if sequence < self.highest_by_pair.get(queue_pair, 0):
                self.reordered_s.append(time_s)
            else:
                self.highest_by_pair[queue_pair] = sequence
        return len(self.arrivals_s) - before


def send_burst(streams: list[Stream], packets: int) -> float:
    """Returns the time by which every flow had started."""
    started_s = 0.0
    for first in range(0, packets, SEGMENTS):
        for stream in streams:
            stream.send(min(SEGMENTS, packets - first))
        started_s = started_s or time.time()
    return started_s


def run_flows(network: Network, flows: list[Flow], pattern: Pattern, line_bytes_per_s: int,
              seconds: float) -> Outcome:
    period_s = pattern.burst_s + pattern.gap_s
    packets = round(pattern.burst_s * line_bytes_per_s / FRAME_BYTES)
    windows = []
    with ExitStack() as cleanup:
        streams = [Stream(network, flow, cleanup) for flow in flows]
        start_s = time.time()
        if not pattern.gap_s:
            # A backlog at the NIC, so that a late wake-up makes no gap.
            send_burst(streams, packets)
        due_s = time.time()
        while due_s + pattern.burst_s <= start_s + seconds:
            for stream in streams:
                stream.renew_if_due(time.time() - start_s)
            begun_s = time.time()
            windows.append((send_burst(streams, packets) + RAMP_S, begun_s + pattern.burst_s))
            for stream in streams:
                stream.receive()
            due_s = (begun_s if pattern.gap_s else due_s) + period_s
            time.sleep(max(due_s - time.time(), 0))

        while True:
            time.sleep(DRAINED_S)
            if not sum(stream.receive() for stream in streams):
                break

    arrivals_s = sorted(when for stream in streams for when in stream.arrivals_s)
    windows = [(start, end) for start, end in windows if end > start]
    rates = [(bisect_left(arrivals_s, end) - bisect_left(arrivals_s, start))
             * FRAME_BYTES / (end - start) for start, end in windows]
    return Outcome(rates, [end - start_s for _, end in windows], len(arrivals_s),
                   [when - start_s for stream in streams for when in stream.reordered_s])
