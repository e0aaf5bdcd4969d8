# SPDX-License-Identifier: GPL-2.0-or-later
"""One core forwards small frames of 20,000 flows, with dynamic mode's measuring and without.

Two like switches take turns to forward small frames from a sender on the same core. One has no
settings, as in capacity mode. The other has dynamic mode's defaults, so it samples packets and
senses its ports. The time that a shim itself runs counts as taken from that core. The figure is the
median of the rounds. Samples come by NFLOG, and psample's cost is not measured.

Where a firewall has an nftables table, sampling cannot keep to windows. The last case has no
target, as it is the cost of acting too: while any flow is held, every packet passes nftables and
the ip rules.
"""
import argparse
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any

from bench.common.blaster import Blaster
from bench.common.contest import require_programs
from bench.common.lone_shim import (client, discard_at_far_ends, lone_switch, rig, sender_on,
                                    uplink_packets)
from bench.common.options import add_backends
from bench.common.report import CannotMeasure, Report, at_most
from lab.wait import wait_until

ROUNDS = 30
ROUND_S = 0.5
TURN_PACKETS = 1000
SMALL_FLOWS = 20_000
LARGE_FLOWS = 4
# What the ports are said to carry. Nothing limits them, and the sender about fills one.
SPEED_BYTES_PER_S = 12_500_000
FORCE_MS = 500
SOURCE_PORT_AT = 34
FIREWALL = "add table inet wall; add chain inet wall input { type filter hook input priority 0; }"


@dataclass(frozen=True)
class Subject:
    switch: Any
    sender: socket.socket

    def shim_ns(self) -> int:
        return int(Path(f"/proc/{self.switch.process.pid}/schedstat").read_text().split()[0])

    def redirects(self) -> int:
        return str(self.switch.inside.run("nft list ruleset")).count(": goto ")


@dataclass(frozen=True)
class Round:
    packet_ns: float
    shim_share: float

    @property
    def packets_per_s(self) -> float:
        return 1e9 * (1 - self.shim_share) / self.packet_ns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser, ["kernel"])
    parser.add_argument("--rounds", type=int, choices=range(1, 1001), default=ROUNDS, metavar="N",
                        help=f"of {ROUND_S} s each; the default is {ROUNDS}")


@contextmanager
def subject(*changes: Any, firewall: bool) -> Iterator[Subject]:
    """A switch on `kernel` with one route over four uplinks, and these changes to its state."""
    with lone_switch() as switch:
        switch.inside.run("sysctl -qw net.ipv4.fib_multipath_hash_policy=3 "
                          "net.ipv4.fib_multipath_hash_fields=0x37; "
                          f"ip route del {rig.FAR[4]}")
        discard_at_far_ends(switch)
        if firewall:
            switch.inside.run(f"nft '{FIREWALL}'")
        ports = [client.port(rig.ifindex(n), speed=SPEED_BYTES_PER_S) for n in (0, *rig.UPLINKS)]
        paths = client.path_set(1, rig.nexthops(), (1, 1, 1, 1))
        switch.start("--backend", "kernel",
                     state=[*ports, paths, client.route(rig.FAR[4], 1), *changes])
        with sender_on(switch, "w0") as sender:
            yield Subject(switch, sender)


def traffic(flows: int) -> list[Blaster]:
    def frame(number: int) -> bytes:
        whole: bytes = rig.roce_frame(number)
        source_port = (10_000 + number % flows).to_bytes(2, "big")
        return whole[:SOURCE_PORT_AT] + source_port + whole[SOURCE_PORT_AT + 2:]

    return [Blaster([frame(first + n) for n in range(TURN_PACKETS)])
            for first in range(0, flows, TURN_PACKETS)]


def run_round(subjects: list[Subject], blasters: list[Blaster]) -> list[Round]:
    """A time is the mean of its batches, as a median would hide a cost that comes and goes."""
    times_ns: list[list[float]] = [[] for _ in subjects]
    arrived = [sum(uplink_packets(each.switch)) for each in subjects]
    shims_ns, started_ns, turns = [each.shim_ns() for each in subjects], time.monotonic_ns(), 0
    while (span_ns := time.monotonic_ns() - started_ns) < ROUND_S * 1e9:
        for each, its_times_ns in zip(subjects, times_ns):
            its_times_ns += blasters[turns % len(blasters)].send_all(each.sender)
        turns += 1
    shares = [(each.shim_ns() - before) / span_ns for each, before in zip(subjects, shims_ns)]

    for each, before, its_times_ns in zip(subjects, arrived, times_ns):
        if sum(uplink_packets(each.switch)) - before < turns * TURN_PACKETS:
            raise CannotMeasure("a switch lost packets")
        if not its_times_ns:
            raise CannotMeasure("no batch ran undisturbed")
    return [Round(fmean(its_times_ns), share) for its_times_ns, share in zip(times_ns, shares)]


def compare(report: Report, flows: int, count: int, *, firewall: bool = False) -> None:
    """A virtual machine's speed changes from second to second, so ratios are within a round."""
    pb, held = client.pb, flows == LARGE_FLOWS
    dynamic = client.settings(sensing=pb.Sensing(), placement=pb.Placement(force_ms=FORCE_MS))
    with subject(dynamic, firewall=firewall) as measuring, subject(firewall=firewall) as plain:
        subjects, blasters = [measuring, plain], traffic(flows)

        def is_ready() -> bool:
            run_round(subjects, blasters)
            return not held or measuring.redirects() == flows

        wait_until("the flows to be held", is_ready)
        rounds = [run_round(subjects, blasters) for _ in range(count)]
        if problems := measuring.switch.zebra.status().problems:
            raise CannotMeasure(problems[0])
        samplers = measuring.switch.inside.run("nft list tables; tc filter show dev p1 egress")
        if "sample" not in samplers:
            raise CannotMeasure("dynamic mode did not sample")
        redirects = measuring.redirects()

    ours, base = zip(*rounds)
    report.section(f"{flows:,} {'large flows, each held' if held else 'small flows'}"
                   + ", beside a firewall's table" * firewall, "Plain", backend="kernel")
    report.figure("redirects in force", redirects, spec="d")
    report.figure("ns a packet", median(each.packet_ns for each in ours),
                  median(each.packet_ns for each in base), spec=".0f")
    report.figure("the shim's share of a core", fmean(each.shim_share for each in ours),
                  fmean(each.shim_share for each in base), spec=".1%")
    report.figure("forwarding rate lost",
                  1 - median(a.packets_per_s / b.packets_per_s for a, b in rounds),
                  target=None if held else at_most(0.05), spec=".1%",
                  row="forwarding rate lost" + ", beside a firewall" * firewall)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    require_programs("nft")
    compare(report, SMALL_FLOWS, arguments.rounds)
    compare(report, SMALL_FLOWS, arguments.rounds, firewall=True)
    compare(report, LARGE_FLOWS, arguments.rounds)
