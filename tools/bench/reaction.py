# SPDX-License-Identifier: GPL-2.0-or-later
"""2,000 flows cross three spines in dynamic mode, and cross-traffic overloads one spine's downlink.
Then a steady load runs for 30 s, in which nothing should change.

The flows fill a fifth of three 50 Mbit/s downlinks. The spine's share is of the packets that the
far leaf's ports have counted in the last 0.1 s, so each time includes up to that much.

The steady load keeps downlinks of 10 Mbit/s half full, which at some 40 packets a sample makes
noisy readings. It has 15 s to settle. Noise has no bound, so now and then a share moves by one
bucket.
"""
import argparse
import random
import time
from collections import deque
from collections.abc import Callable
from statistics import fmean

from bench.common.options import add_backends
from bench.common.ports import sent_packets
from bench.common.report import CannotMeasure, Report, at_most
from lab.clos import leaf_spine
from lab.load import set_speeds, shaped, steady_traffic
from lab.network import Network
from lab.node import Node
from lab.runner import running

SPINES = 3
UPLINKS = [f"to-spine{n}" for n in range(1, SPINES + 1)]
EVEN_PERCENT = 100 / SPINES
MBITS = 50
ROUNDS = 8
READ_S, READS_PER_WINDOW = 0.02, 5
PATIENCE_S = 60
# For how long a share must stay where it is, for its first window to count.
LASTING_S = 0.5
# So few packets make noisy readings, and the sender can keep up on any machine.
STEADY_MBITS = 10
SETTLING_S, STEADY_S = 15, 30
SPLIT_BY = ("backends",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)


def time_when(leaf: Node, holds: Callable[[float], bool], stays: Callable[[float], bool]) -> float:
    """The end of the first window whose share `holds`, and after which it `stays` for a while."""
    counts = deque([sent_packets(leaf)], READS_PER_WINDOW + 1)
    end_s, since_s = time.monotonic() + PATIENCE_S, None
    while time.monotonic() < end_s:
        time.sleep(READ_S)
        counts.append(sent_packets(leaf))
        sent = [counts[-1][port] - counts[0][port] for port in UPLINKS]
        if len(counts) <= READS_PER_WINDOW or not sum(sent):
            continue
        if not (stays if since_s else holds)(100 * sent[0] / sum(sent)):
            since_s = None
        elif time.monotonic() - (since_s := since_s or time.monotonic()) >= LASTING_S:
            return since_s
    raise CannotMeasure(f"after {PATIENCE_S} s the uplinks still send {sent}")


def one_round(network: Network) -> tuple[float, float]:
    leaf = network["leaf1"]
    # So that the traffic starts at any phase of the announcements and of the control steps.
    time.sleep(5 + random.random())
    with steady_traffic(network, "cross", "host2", 2 * MBITS):
        start_s = time.monotonic()
        away_s = time_when(leaf, lambda share: share < EVEN_PERCENT / 2,
                           lambda share: share < 0.7 * EVEN_PERCENT) - start_s
        time_when(leaf, lambda share: share < 2, lambda share: share < 4)
        time.sleep(random.random())
        end_s = time.monotonic()
    return away_s, time_when(leaf, lambda share: share > 0.9 * EVEN_PERCENT,
                             lambda share: share > 0.7 * EVEN_PERCENT) - end_s


def changes(network: Network) -> tuple[int, dict[str, float]]:
    """The UPDATEs that all switches have sent, and leaf1's shares now."""
    updates = sum(peer["messageStats"]["updatesSent"] for switch in network.fabric.switches
                  for peer in network[switch].show("bgp neighbors").values())
    paths = network["leaf1"].show("fabric route 10.2.1.0/24")["paths"]
    return updates, {path["hostname"]: path["programmedPercent"] for path in paths}


def set_downlinks(network: Network, mbits: int) -> None:
    for n in range(1, SPINES + 1):
        set_speeds(network[f"spine{n}"], {"to-leaf2": mbits})


def steady_load(report: Report, network: Network) -> None:
    set_downlinks(network, STEADY_MBITS)
    seen = [changes(network)]
    with steady_traffic(network, "host1", "host2", SPINES * STEADY_MBITS / 2):
        for seconds in (SETTLING_S, *[1] * STEADY_S):
            time.sleep(seconds)
            seen.append(changes(network))
    report.figure(f"half full: UPDATEs in the first {SETTLING_S} s", seen[1][0] - seen[0][0],
                  spec="d")
    report.figure(f"  in the next {STEADY_S} s", seen[-1][0] - seen[1][0], None, at_most(0), "d",
                  row="steady load: UPDATEs")
    report.figure("  seconds of those in which a share changed",
                  sum(old[1] != new[1] for old, new in zip(seen[1:], seen[2:])), None, at_most(0),
                  "d", row="steady load: seconds with a changed share")
    report.figure("  the most that one changed by, in points",
                  max(abs(shares[spine] - seen[1][1][spine])
                      for _, shares in seen[1:] for spine in shares), spec=".2f")


def run(report: Report, backend: str) -> None:
    fabric = leaf_spine(spines=SPINES, links_per_leaf=(1, 1))
    fabric.add_host("cross", "spine1").reachable = False
    for switch in fabric.switches.values():
        switch.backend = backend
        switch.bgp_lines.append("bgp fabric mode dynamic")

    with running(fabric) as network:
        set_downlinks(network, MBITS)
        with (
            shaped(network["spine1"], "to-leaf2", MBITS),
            steady_traffic(network, "host1", "host2", SPINES * MBITS / 5),
        ):
            away_s, back_s = zip(*(one_round(network) for _ in range(ROUNDS)))

        report.section(f"Cross-traffic on one of {SPINES} spines, {ROUNDS} rounds, on {backend}",
                       "Mean", backend=backend)
        report.figure("seconds to half its share, worst", max(away_s), fmean(away_s), at_most(0.5))
        report.figure("seconds from under 2% to 90% of it, worst", max(back_s), fmean(back_s),
                      at_most(2))
        steady_load(report, network)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for backend in arguments.backends:
        run(report, backend)
