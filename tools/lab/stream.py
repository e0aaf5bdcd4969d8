# SPDX-License-Identifier: GPL-2.0-or-later
"""Sends a packet of each flow over and over, and records what becomes of every one."""

import socket
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from lab.background import in_background
from lab.flows import Flow
from lab.network import Network
from lab.probe import Recorder, Trace

ROUND_S = 0.01


class Stream:
    """`flows` are by the host that sends them. Those in `barred` are not meant to arrive."""

    def __init__(
        self,
        network: Network,
        flows: Mapping[str, Sequence[Flow]],
        barred: Collection[Flow],
        cleanup: ExitStack,
    ) -> None:
        self.network = network
        self.barred = barred
        self.sent: list[Flow] = []
        self.recorder = Recorder(network, Trace(network.fabric, self.sent, [], []), cleanup)
        senders = {
            (host, family): cleanup.enter_context(
                network[host].socket(family, socket.SOCK_RAW, socket.IPPROTO_RAW)
            )
            for host in flows
            for family in (socket.AF_INET, socket.AF_INET6)
        }
        self.round = [(senders[host, flow.family], flow) for host in flows for flow in flows[host]]
        self.lock = threading.Lock()

    def send_round(self) -> None:
        with self.lock:
            for sender, flow in self.round:
                packet = flow.packet(self.recorder.payload(len(self.sent)))
                self.sent.append(flow)
                self.recorder.trace.exits.append({})
                self.recorder.trace.arrivals.append([])
                sender.sendto(packet, (flow.destination, 0))
            self.recorder.read(0)

    def since(self, first: int) -> Trace:
        """The packets from the `first` of `sent` on, and a fresh one of each flow. None is waited
        for, so one that is queued for a silent neighbour counts as lost."""
        self.send_round()
        with self.lock:
            self.recorder.read(0)
            whole = self.recorder.trace
            return Trace(whole.fabric, self.sent[first:], whole.exits[first:],
                         whole.arrivals[first:])

    def take(self) -> Trace:
        """Every packet since the last call, and at least one of each flow."""
        self.send_round()
        with self.lock:
            self.recorder.wait_for(sum(flow not in self.barred for flow in self.sent))
            self.recorder.check_complete()
            trace, self.sent = self.recorder.trace, []
            self.recorder.restart(Trace(self.network.fabric, self.sent, [], []))
            return trace

    def lost(self, trace: Trace) -> int:
        return sum(
            not hosts and flow not in self.barred
            for flow, hosts in zip(trace.flows, trace.arrivals)
        )

    def leaked(self, trace: Trace) -> int:
        return sum(
            bool(hosts) and flow in self.barred for flow, hosts in zip(trace.flows, trace.arrivals)
        )


def moved_flows(trace: Trace) -> set[Flow]:
    """The flows whose packets did not all take one path."""
    first: dict[Flow, dict[str, str]] = {}
    return {
        flow
        for flow, exits in zip(trace.flows, trace.exits)
        if first.setdefault(flow, exits) != exits
    }


@contextmanager
def streaming(
    network: Network,
    flows: Mapping[str, Sequence[Flow]],
    barred: Collection[Flow] = (),
    round_s: float = ROUND_S,
) -> Iterator[Stream]:
    with ExitStack() as cleanup:
        stream = Stream(network, flows, barred, cleanup)

        def run(done: threading.Event) -> None:
            while not done.wait(round_s):
                stream.send_round()

        with in_background(run):
            yield stream
