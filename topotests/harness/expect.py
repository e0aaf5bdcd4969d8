# SPDX-License-Identifier: GPL-2.0-or-later
"""Assertions that wait for the fabric to get there."""

import json
from pathlib import Path

from lab import probe
from lab.node import BACKEND
from lab.wait import eventually

TOLERANCE_POINTS = 1.5
# Chance alone then moves a share by 0.35 points at most (one standard deviation).
FLOWS = 20_000
# A first look, so that waiting for a change does not take the processor from the daemons.
GLANCE_FLOWS = 1_000
GLANCE_TOLERANCE_POINTS = 6
# FRR gives the kernel weights of 8 bits.
KERNEL_POINTS = 100 / 255


def send(net, target="host2", *, family=4, count=FLOWS, source="host1"):
    return probe.send(net, source, probe.flows_between(net.fabric, source, target, family, count))


def assert_shares(measured, weights, tolerance=TOLERANCE_POINTS):
    """Every key with a weight carries its share, and no other key carries anything."""
    wanted = probe.percentages(weights)
    story = f"wanted {rounded(wanted)}, found {rounded(measured)}"
    assert measured.keys() == wanted.keys(), story
    assert probe.largest_error(measured, wanted) <= tolerance, story


def rounded(shares):
    return {key: round(share, 1) for key, share in shares.items()}


def expect_split(net, switch, weights, target="host2", *, families=(4, 6), source="host1"):
    """Waits until packets leave switch in these proportions, with none lost or duplicated.

    Weights are by neighbour, or by port. Returns the last trace.
    """

    def shares(trace):
        assert (trace.lost, trace.duplicated) == (0, 0)
        by_port = not set(weights) <= set(net.nodes)
        return trace.port_shares(switch) if by_port else trace.neighbor_shares(switch)

    def check(family):
        glance = shares(send(net, target, family=family, count=GLANCE_FLOWS, source=source))
        error = probe.largest_error(glance, probe.percentages(weights))
        assert error <= GLANCE_TOLERANCE_POINTS, f"wanted {weights}, found {rounded(glance)}"
        trace = send(net, target, family=family, source=source)
        assert_shares(shares(trace), weights)
        return trace

    return [eventually(lambda: check(family)) for family in families][-1]


def expect_equal(read, wanted):
    def check():
        assert read() == wanted

    eventually(check)


def path_values(switch, prefix, key):
    """One column of "show fabric route", by port."""
    paths = switch.show(f"fabric route {prefix}").get("paths", [])
    return {path["interface"]: path.get(key) for path in paths}


def group_of(switch, prefix):
    """The default group of the prefix's path set, from "show fabric groups"."""
    path_set = switch.show(f"fabric route {prefix}").get("pathSet")
    found = [each for each in switch.show("fabric groups")["pathSets"] if each["id"] == path_set]
    assert found, f"{switch.name}: {prefix} has no path set"
    return found[0]["groups"][0]


def kernel_weights(switch, prefix):
    """The weight of each port in the kernel's route."""
    family = "-6" if ":" in prefix else "-4"
    routes = json.loads(switch.run("ip", family, "-json", "route", "show", prefix))
    assert routes, f"{switch.name}: the kernel has no route to {prefix}"
    nexthops = {each["id"]: each for each in json.loads(switch.run("ip", "-json", "nexthop"))}
    assert routes[0].get("nhid") in nexthops
    members = nexthops[routes[0]["nhid"]].get("group", [{"id": routes[0]["nhid"]}])
    return {nexthops[member["id"]]["dev"]: member.get("weight", 1) for member in members}


def expect_programmed(switch, prefix, weights):
    """Waits until the shim holds these weights, by port, to within a bucket, and none is moving."""

    def check():
        group = group_of(switch, prefix)
        held = {each["interface"]: each.get("buckets", 0) for each in group["members"]}
        assert group.get("buckets") and not group.get("movingBuckets")
        for port in held.keys() | weights.keys():
            exact = group["buckets"] * weights.get(port, 0) / sum(weights.values())
            assert abs(held.get(port, 0) - exact) < 1, f"wanted {weights}, found {held}"
        return group

    return eventually(check)


def expect_healthy(switch):
    """Waits until "show fabric check" finds nothing wrong and the shim is up to date."""

    def check():
        verdict = switch.show("fabric check")
        assert (verdict["ok"], verdict["problems"]) == (True, [])
        assert switch.show("fabric summary")["shim"].get("synchronized")

    eventually(check)


def session_drops(switch):
    """How often each session has gone down. Compare it before and after."""
    return {name: peer["connectionsDropped"] for name, peer in switch.show("bgp neighbors").items()}


def forwarded_by_kernel(switch):
    """How many packets the kernel has routed. Those that the emulator forwards never get there."""
    net = Path(f"/proc/{switch.pid}/net")
    names, values = (net / "snmp").read_text().splitlines()[:2]
    ipv4 = dict(zip(names.split(), values.split()))
    ipv6 = dict(line.split() for line in (net / "snmp6").read_text().splitlines())
    return int(ipv4["ForwDatagrams"]) + int(ipv6["Ip6OutForwDatagrams"])


def has_route_of_shim(net, switch, target, family):
    """Whether the kernel back end has a route to the target, ahead of zebra's."""
    address = net.fabric.addresses(target, family)[0] if target in net.nodes else target
    query = ("route", "show", "table", "all", "match", address, "protocol", "redirect")
    return "nhid" in net[switch].run("ip", f"-{family}", *query)


def expect_forwarder(net, switch, forwarder, target="host2"):
    """Waits until all of a burst is forwarded by the "kernel", or all of it by the "shim"."""

    def check(family):
        before = forwarded_by_kernel(net[switch])
        assert send(net, target, family=family, count=GLANCE_FLOWS).lost == 0
        by_kernel = forwarded_by_kernel(net[switch]) - before
        if BACKEND == "kernel":
            assert by_kernel >= GLANCE_FLOWS
            assert has_route_of_shim(net, switch, target, family) == (forwarder == "shim")
            return
        # The target answers a few packets with ICMP errors, which are forwarded too.
        assert {"kernel": by_kernel >= GLANCE_FLOWS, "shim": by_kernel < 20}[forwarder], by_kernel

    for family in (4, 6):
        eventually(lambda: check(family))


def expect_kernel_weights(switch, prefix, weights):
    def check():
        assert_shares(probe.percentages(kernel_weights(switch, prefix)), weights, KERNEL_POINTS)

    eventually(check)
