# SPDX-License-Identifier: GPL-2.0-or-later
"""How soon a leaf's packets leave a spine whose downlink fills up, and how soon they return."""
import random
import time
from collections.abc import Callable
from statistics import fmean

from bench.common.report import CannotMeasure, Report, at_most
from lab import probe
from lab.clos import leaf_spine
from lab.load import set_speeds, shaped, steady_traffic
from lab.network import Network
from lab.runner import running

SPINES = 3
EVEN_PERCENT = 100 / SPINES
MBITS = 10
ROUNDS = 5
# About a fifth of what the downlinks can carry.
PROBE_FLOWS, PROBE_EVERY_S = 1500, 0.15
PATIENCE_S = 60
SETTLING_S, STEADY_S = 15, 30


def seconds_until(network: Network, holds: Callable[[float], bool]) -> float:
    """The time until `holds` accepts spine1's share of the packets, in percent."""
    start_s = time.monotonic()
    while time.monotonic() < start_s + PATIENCE_S:
        flows = probe.flows_between(network.fabric, "host1", "host2", 4, PROBE_FLOWS)
        shares = probe.send(network, "host1", flows).neighbor_shares("leaf1")
        if shares and holds(shares.get("spine1", 0)):
            return time.monotonic() - start_s
        time.sleep(PROBE_EVERY_S)
    raise CannotMeasure(f"after {PATIENCE_S} s the shares are still {shares}")


def one_round(network: Network) -> tuple[float, float]:
    # So that the traffic starts at any phase of the announcements and of the control steps.
    time.sleep(3 + random.random())
    with steady_traffic(network, "cross", "host2", 2 * MBITS):
        away_s = seconds_until(network, lambda share: share < EVEN_PERCENT / 2)
        seconds_until(network, lambda share: share < 2)
    return away_s, seconds_until(network, lambda share: share > 0.9 * EVEN_PERCENT)


def updates_sent(network: Network) -> int:
    return sum(peer["messageStats"]["updatesSent"] for switch in network.fabric.switches
               for peer in network[switch].show("bgp neighbors").values())


def updates_under_steady_load(network: Network) -> tuple[int, int]:
    """The UPDATEs sent while the load sets in, and those sent afterwards."""
    counts = [updates_sent(network)]
    with steady_traffic(network, "host1", "host2", SPINES * MBITS / 2):
        for seconds in (SETTLING_S, STEADY_S):
            time.sleep(seconds)
            counts.append(updates_sent(network))
    return counts[1] - counts[0], counts[2] - counts[1]


def measure(report: Report) -> None:
    fabric = leaf_spine(spines=SPINES, links_per_leaf=(1, 1))
    fabric.add_host("cross", "spine1").reachable = False
    for switch in fabric.switches.values():
        switch.bgp_lines.append("bgp fabric mode dynamic")

    with running(fabric) as network:
        for n in range(1, SPINES + 1):
            set_speeds(network[f"spine{n}"], {"to-leaf2": MBITS})
        with shaped(network["spine1"], "to-leaf2", MBITS):
            away_s, back_s = zip(*(one_round(network) for _ in range(ROUNDS)))
        settling, steady = updates_under_steady_load(network)

    report.section(f"Cross-traffic on one of {SPINES} spines, {ROUNDS} rounds", baseline="")
    report.figure("seconds to half its share, mean", fmean(away_s), spec=".1f")
    report.figure("seconds to half its share, worst", max(away_s), None, at_most(5), ".1f")
    report.figure("seconds from under 2% to 90% of it, mean", fmean(back_s), spec=".1f")
    report.figure("seconds from under 2% to 90% of it, worst", max(back_s), spec=".1f")

    report.section("UPDATEs from all switches, with the downlinks half full", baseline="")
    report.figure(f"in the first {SETTLING_S} s", settling, spec="d")
    report.figure(f"in the next {STEADY_S} s", steady, None, at_most(0), "d")
