# SPDX-License-Identifier: GPL-2.0-or-later
"""Assertions for dynamic mode, on links so slow that a full probe would itself be a load."""

from lab.wait import TIMEOUT_S, eventually
from topotests.harness.expect import assert_shares, path_values, send

MODE = "bgp fabric mode dynamic"
FLOWS = 1_000
# Four standard deviations of that many flows.
TOLERANCE_POINTS = 6.5


def in_dynamic_mode(fabric):
    for switch in fabric.switches.values():
        switch.bgp_lines.insert(0, MODE)
    return fabric


def expect_wanted(switch, prefix, weights, tolerance=0.1):
    """Waits until bgpd wants these weights, by port."""
    total = sum(weights.values())

    def check():
        wanted = path_values(switch, prefix, "wantedPercent")
        assert wanted.keys() == weights.keys()
        assert all(abs(wanted[port] - 100 * weights[port] / total) <= tolerance for port in wanted)

    eventually(check)


def measured_shares(net, switch, target):
    return send(net, target, count=FLOWS).neighbor_shares(switch)


def expect_avoided(net, switch, neighbor, target="host2", timeout_s=TIMEOUT_S):
    """Waits until the neighbour gets under half of an even share of the packets."""
    prefix = net.fabric.subnet(target, 4)

    def check():
        wanted = path_values(net[switch], prefix, "wantedPercent")
        assert len(wanted) > 1 and wanted[f"to-{neighbor}"] < 50 / len(wanted)
        shares = measured_shares(net, switch, target)
        assert shares and shares.get(neighbor, 0) < 50 / len(wanted)

    eventually(check, timeout_s)


def expect_even(net, switch, neighbors, target="host2"):
    expect_wanted(net[switch], net.fabric.subnet(target, 4), {f"to-{n}": 1 for n in neighbors})
    weights = dict.fromkeys(neighbors, 1)
    eventually(
        lambda: assert_shares(measured_shares(net, switch, target), weights, TOLERANCE_POINTS)
    )
