# SPDX-License-Identifier: GPL-2.0-or-later
"""A server in capacity mode sends 5,000 packets a second in 64 flows, and loses one plane of four.

The figure is the time from the failure until the server sent the last packet that was lost. The
planes take turns, so that no link counts as flapping. Each fabric's first stream is discarded, as
its sender can fall seconds behind its pace, with no mode too.
"""
import argparse
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from statistics import median

from bench.common.options import add_backends
from bench.common.ports import sent_packets, take_down
from bench.common.report import Report, at_most
from lab.fabric import Fabric
from lab.flows import ROCE_PORT
from lab.network import Network
from lab.runner import running
from lab.sockets import SO_RCVBUFFORCE
from lab.wait import NotYet, eventually

PLANES = [f"plane{n}" for n in range(1, 5)]
SERVERS = {"near": "server1", "far": "server2"}
ADDRESSES = {"server1": "10.1.0.1", "server2": "10.2.0.1"}
FLOWS = 64
PACKETS_PER_S = 5000
BEFORE_S, AFTER_S = 0.1, 1.5
QUIET_S = 0.3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)


def describe(backend: str, *, mode: bool) -> Fabric:
    fabric = Fabric()
    for plane in PLANES:
        fabric.add_switch(plane, 65000)
    for n, server in enumerate(ADDRESSES, 1):
        fabric.add_switch(server, 65200 + n)
        for plane in PLANES:
            fabric.connect(server, plane)
    for switch in fabric.switches.values():
        switch.backend = backend
        switch.bgp_lines += ["no bgp fabric mode"] * (not mode)
    return fabric


class Sender:
    """Flows from server1's own sockets to server2."""

    def __init__(self, network: Network, cleanup: ExitStack) -> None:
        def open_socket(server: str, port: int) -> socket.socket:
            made = cleanup.enter_context(network[server].socket(socket.AF_INET, socket.SOCK_DGRAM))
            made.bind((ADDRESSES[server], port))
            return made

        self.flows = [open_socket("server1", 0) for _ in range(FLOWS)]
        self.receiver = open_socket("server2", ROCE_PORT)
        self.receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        self.receiver.settimeout(QUIET_S)

    def lost_at_s(self, seconds: float) -> list[float]:
        """Sends for that long, and returns when each lost packet was sent."""
        started_s, sent_s = time.monotonic(), {}
        for n in range(round(seconds * PACKETS_PER_S)):
            time.sleep(max(started_s + n / PACKETS_PER_S - time.monotonic(), 0))
            sent_s[n] = time.monotonic()
            with suppress(OSError):
                self.flows[n % FLOWS].sendto(n.to_bytes(4, "big"), self.receiver.getsockname())
        with suppress(TimeoutError):
            while sent_s:
                sent_s.pop(int.from_bytes(self.receiver.recv(4), "big"), None)
        return list(sent_s.values())


def check_carried(network: Network, sender: Sender, plane: str) -> None:
    before = sent_packets(network[plane])["to-server2"]
    lost = sender.lost_at_s(BEFORE_S)
    if lost or sent_packets(network[plane])["to-server2"] - before < BEFORE_S * PACKETS_PER_S / 20:
        raise NotYet(f"{plane} does not carry its share")


def fail_once(network: Network, plane: str, server: str) -> float:
    def fail() -> float:
        time.sleep(BEFORE_S)
        return take_down(network[plane], f"to-{server}")

    with ExitStack() as cleanup, ThreadPoolExecutor(1) as pool:
        sender = Sender(network, cleanup)
        eventually(network.check_converged)
        eventually(lambda: check_carried(network, sender, plane))
        failing = pool.submit(fail)
        lost_s = sender.lost_at_s(BEFORE_S + AFTER_S)
        failed_s = failing.result()
    network.set_link(plane, f"to-{server}", up=True)
    return 1000 * (max([failed_s, *lost_s]) - failed_s)


def run(backend: str, *, mode: bool) -> dict[str, list[float]]:
    with running(describe(backend, mode=mode)) as network:
        for server, address in ADDRESSES.items():
            network[server].ip(f"address add {address} dev lo")
            network[server].configure("router bgp", "address-family ipv4", f"network {address}/32")
        with ExitStack() as cleanup:
            Sender(network, cleanup).lost_at_s(AFTER_S)
        return {end: [fail_once(network, plane, server) for plane in PLANES]
                for end, server in SERVERS.items()}


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for backend in arguments.backends:
        ours, plain = (run(backend, mode=mode) for mode in (True, False))
        report.section(f"{FLOWS} flows over {len(PLANES)} planes, on {backend}", "No mode",
                       backend=backend)
        for end in SERVERS:
            report.figure(f"{end} link: ms until none is lost, median", median(ours[end]),
                          median(plain[end]), None, ".1f")
            report.figure(f"{end} link: ms until none is lost, worst", max(ours[end]),
                          max(plain[end]), at_most(50), ".1f")
