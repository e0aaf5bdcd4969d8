# SPDX-License-Identifier: GPL-2.0-or-later
"""perftest's `ib_write_bw` sends four queue pairs between Soft-RoCE servers, over four lossless
3 Mbit/s uplinks in dynamic mode. Capacity is the goodput of the same flows, placed apart by hand.

Four queue pairs, each with four 16 KB messages posted, cross four uplinks of 3 Mbit/s. The servers'
links have 25 Mbit/s, and queues are deep enough to drop nothing, in place of PFC. Weft has its
default settings; ECMP is FRR with no module and no shim. Each draw is a new ib_write_bw of 8 s,
whose fresh queue pairs hash anew.

Goodput is the payload that the receiver acknowledges between 3 s and 7 s after its first packet,
read from the ACKs on its cable, so a retransmission counts for nothing. Capacity is the best
goodput of the same program with its queue pairs put on an uplink each, by policy routes.

An out-of-sequence event is a count of the receiver's out_of_seq_request. A run has settled at 3 s:
every event counts as late unless its NAK was on the cable before then. One move of a queue pair
can make several events, while packets from both paths arrive by turns.
So bursts are shown too: the NAKs of one queue pair, with less than 0.2 s between them.
"""
import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from statistics import fmean

from bench.common.options import add_backends
from bench.common.report import CannotMeasure, Report, at_least, at_most
from lab.guest import why_unavailable
from lab.network import Network
from lab.rdma import LOSSLESS_QUEUE_BYTES, QUEUE_PAIRS, Server, roce_servers, start_write
from lab.rdma_capture import Capture, Packet, acknowledged, captured
from lab.shaped import ECMP, Links, Transfer, describe, placed_apart, server, shaped_fabric
from lab.wait import wait_until

LINKS = Links(mbits=3, server_mbits=25, queue_bytes=LOSSLESS_QUEUE_BYTES)
SENDER, RECEIVER = server(1, 0), server(2, 0)
# The largest RoCE MTU that fits in an Ethernet frame of 1,500 bytes.
PAYLOAD_BYTES = 1024
# Headers leave 0.946 of a link. A capacity far below that would flatter every draw.
LEAST_PAYLOAD_SHARE = 0.92

DRAWS = 10
CAPACITY_DRAWS = 2
SETTLED_S = 3
END_S = 7
RUN_S = END_S + 1
BURST_GAP_S = 0.2


@dataclass(frozen=True)
class Rig:
    network: Network
    sender: Server
    receiver: Server


@dataclass(frozen=True)
class Draw:
    mbits: float
    out_of_sequence: int
    late: int
    bursts: int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    parser.add_argument("--draws", type=int, choices=range(1, 101), default=DRAWS, metavar="N",
                        help=f"for each back end and for ECMP; the default is {DRAWS}")


@contextmanager
def running_rig(backend: str) -> Iterator[Rig]:
    with (
        shaped_fabric(describe([1, 1], backend), LINKS) as network,
        roce_servers(network, SENDER, RECEIVER) as servers,
    ):
        yield Rig(network, *servers)


def transfers_seen(capture: Capture) -> list[Transfer]:
    def ports() -> set[int]:
        return {packet.source_port for packet in capture.packets() if packet.is_data}

    wait_until("a packet of every queue pair", lambda: len(ports()) == QUEUE_PAIRS)
    return [Transfer(SENDER, RECEIVER, port) for port in ports()]


def count_bursts(naks: list[Packet]) -> int:
    bursts = 0
    last_s: dict[int, float] = {}
    for nak in naks:
        bursts += nak.time_s - last_s.get(nak.qp, 0) >= BURST_GAP_S
        last_s[nak.qp] = nak.time_s
    return bursts


def run_draw(rig: Rig, *, by_hand: bool = False) -> Draw:
    before = rig.receiver.out_of_sequence()
    with captured(rig.receiver.host, "eth0") as capture, ExitStack() as cleanup:
        write = start_write(rig.sender, rig.receiver, f"--duration={RUN_S}")
        if by_hand:
            cleanup.enter_context(placed_apart(rig.network, transfers_seen(capture)))
        write.wait()
        packets = capture.packets()
    events = rig.receiver.out_of_sequence() - before

    if not packets or packets[-1].time_s < packets[0].time_s + END_S:
        raise CannotMeasure(f"ib_write_bw sent for less than {END_S} s: is the machine busy?")
    settled_s, end_s = packets[0].time_s + SETTLED_S, packets[0].time_s + END_S
    naks = [packet for packet in packets if packet.is_sequence_nak]
    if events < len(naks):
        raise CannotMeasure(f"the receiver counted {events} events, but sent {len(naks)} NAKs")
    early = sum(nak.time_s < settled_s for nak in naks)
    bits = 8 * PAYLOAD_BYTES * acknowledged(packets, settled_s, end_s)
    return Draw(bits / (end_s - settled_s) / 1e6, events, events - early, count_bursts(naks))


def capacity_mbits(rig: Rig) -> float:
    mbits = max(run_draw(rig, by_hand=True).mbits for _ in range(CAPACITY_DRAWS))
    print(f"Capacity: {mbits:.2f} Mbit/s")
    if mbits < LEAST_PAYLOAD_SHARE * QUEUE_PAIRS * LINKS.mbits:
        raise CannotMeasure("queue pairs placed by hand do not fill their links: "
                            "is the machine busy?")
    return mbits


def run_draws(rig: Rig, name: str, count: int, full_mbits: float) -> list[Draw]:
    print(f"\n{name}")
    draws = []
    for n in range(1, count + 1):
        draw = run_draw(rig)
        print(f"  draw {n:2}: {draw.mbits:5.2f} Mbit/s, {draw.mbits / full_mbits:.3f} of "
              f"capacity, {draw.out_of_sequence:2} out of sequence; bursts {draw.bursts}, "
              f"late {draw.late}", flush=True)
        draws.append(draw)
    return draws


def compare(report: Report, backend: str, ours: list[Draw], ecmp: list[Draw], full_mbits: float
            ) -> None:
    report.section(f"ib_write_bw on {backend}, {len(ours)} draws", ECMP, backend=backend)
    shares = [[draw.mbits / full_mbits for draw in draws] for draws in (ours, ecmp)]
    report.figure(f"share of capacity from {SETTLED_S} s on, mean",
                  fmean(shares[0]), fmean(shares[1]), at_least(0.95))
    report.figure(f"share of capacity from {SETTLED_S} s on, worst",
                  min(shares[0]), min(shares[1]), at_least(0.90))
    report.figure("out-of-sequence events in a run, most",
                  max(draw.out_of_sequence for draw in ours),
                  max(draw.out_of_sequence for draw in ecmp), at_most(8), spec="d")
    report.figure("bursts of them in a run, most", max(draw.bursts for draw in ours),
                  max(draw.bursts for draw in ecmp), spec="d")
    report.figure(f"events from {SETTLED_S} s on, in all runs", sum(draw.late for draw in ours),
                  sum(draw.late for draw in ecmp), at_most(0), spec="d")


def measure(report: Report, arguments: argparse.Namespace) -> None:
    if reason := why_unavailable():
        raise CannotMeasure(reason)
    with running_rig(ECMP) as rig:
        full_mbits = capacity_mbits(rig)
        ecmp = run_draws(rig, ECMP, arguments.draws, full_mbits)
    for backend in arguments.backends:
        with running_rig(backend) as rig:
            ours = run_draws(rig, backend, arguments.draws, full_mbits)
        compare(report, backend, ours, ecmp, full_mbits)
