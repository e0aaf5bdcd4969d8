# SPDX-License-Identifier: GPL-2.0-or-later
"""Under graceful restart, daemons come and go and the traffic does not notice.

                 +=== 100G, 200G === spine1 --- 800G ---+
  host1 -- leaf1 +=== 100G, 300G === spine2 --- 800G ---+ leaf2 -- host2
                 +=== 100G, 400G === spine3 --- 800G ---+

Every switch has "bgp suppress-fib-pending".
"""

import json
import time
from contextlib import contextmanager

import pytest

from lab.clos import SPINE_ASN, add_leaves
from lab.fabric import Fabric, Port
from lab.stream import moved_flows, streaming
from lab.wait import eventually
from topotests.harness.changes import flows_both_ways
from topotests.harness.expect import (
    expect_equal,
    expect_forwarder,
    expect_healthy,
    expect_kernel_weights,
    expect_programmed,
    expect_split,
    session_drops,
)
from topotests.harness.restarts import expect_no_orphan_groups, expect_whole, restart

PREFIXES = ("10.2.1.0/24", "2001:db8:2:1::/64")
GBITS = {f"to-spine{n}-{link}": 100 if link == 1 else 100 * (n + 1)
         for n in (1, 2, 3) for link in (1, 2)}


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, hosts_per_leaf=1)
    for n in (1, 2, 3):
        spine = fabric.add_switch(f"spine{n}", SPINE_ASN).name
        fabric.connect("leaf2", spine, gbits=800)
        for link in (1, 2):
            gbits = GBITS[f"to-{spine}-{link}"]
            fabric.cables.append((Port("leaf1", f"to-{spine}-{link}", gbits),
                                  Port(spine, f"to-leaf1-{link}", gbits)))
    for switch in fabric.switches.values():
        switch.graceful = True
        switch.bgp_lines.append("bgp suppress-fib-pending")
    return fabric


def expect_weights(net, weights=GBITS):
    for prefix in PREFIXES:
        expect_programmed(net["leaf1"], prefix, weights)
        expect_kernel_weights(net["leaf1"], prefix, weights)


@pytest.fixture
def leaf(net):
    expect_whole(net)
    expect_weights(net)
    # The flows go both ways, and a late weight from the start would pass for a restart's doing.
    for prefix in ("10.1.1.0/24", "2001:db8:1:1::/64"):
        expect_programmed(net["leaf2"], prefix, {f"to-spine{n}": n + 2 for n in (1, 2, 3)})
    return net["leaf1"]


@contextmanager
def undisturbed_traffic(net):
    """Enough flows that a spell of other weights, or of the kernel's hash, would move some."""
    flows = flows_both_ways(net, "host1", "host2", 25)
    expect_forwarder(net, "leaf1", "shim")
    with streaming(net, flows, round_s=0.02) as stream:
        yield
        expect_whole(net)
        trace = stream.take()
    assert (trace.lost, trace.duplicated, len(moved_flows(trace))) == (0, 0, 0)


@pytest.mark.parametrize("switch, steps, kill", [
    ("leaf1", ["bgpd", "zebra", "weft-shim"], True),
    ("leaf1", ["weft-shim", "zebra", "bgpd"], False),
    ("leaf1", ["zebra bgpd weft-shim"], True),
    ("spine3", ["zebra bgpd"], False),
])
def test_restarts_lose_no_packet_and_move_no_flow(net, leaf, switch, steps, kill):
    with undisturbed_traffic(net):
        for daemons in steps:
            restart(net[switch], *daemons.split(), kill=kill)
            expect_whole(net)
    expect_weights(net)
    expect_no_orphan_groups(net[switch])
    with net.link_down("spine1", "to-leaf2"):
        expect_weights(net, {port: GBITS[port] for port in GBITS if "spine1" not in port})


def test_ports_keep_their_speeds_while_a_new_zebra_waits_for_its_configuration(net, leaf):
    with undisturbed_traffic(net):
        for daemon in ("mgmtd", "zebra"):
            leaf.stop_daemon(daemon, kill=True)
        leaf.gear.net.startRouterDaemons(["mgmtd", "zebra"])
        expect_equal(lambda: leaf.show("fabric summary")["shim"].get("synchronized"), True)
        expect_weights(net)
        leaf.run("vtysh", "--boot")


def test_zebra_keeps_the_emulator_forwarding_until_a_route_changes(net, leaf):
    def announce(prefix=""):
        net["leaf2"].configure_bgp("address-family ipv4 unicast", f"{prefix}network 10.2.9.0/24")

    with undisturbed_traffic(net):
        leaf.stop_shim(kill=True)
        time.sleep(3.5)  # the dead shim's own lease
        leaf.start_shim()

    leaf.stop_shim(kill=True)
    net["leaf2"].ip("address add 10.2.9.1/24 dev to-host2")
    announce()
    expect_forwarder(net, "leaf1", "kernel")
    announce("no ")
    leaf.start_shim()
    expect_forwarder(net, "leaf1", "shim")


def test_a_route_withdrawn_while_bgpd_was_down_is_swept(net, leaf):
    def announce(prefix=""):
        net["leaf2"].configure_bgp("address-family ipv4 unicast", f"{prefix}network {PREFIXES[0]}")

    leaf.stop_daemon("bgpd", kill=True)
    announce("no ")
    assert PREFIXES[0] in leaf.run("ip", "route")
    leaf.start_daemon("bgpd")
    expect_equal(lambda: PREFIXES[0] in leaf.run("ip", "route"), False)
    announce()
    expect_no_orphan_groups(leaf)


def test_a_new_value_is_advertised_though_no_route_waits_for_zebra(net, leaf):
    """spine3's path set keeps its id, so zebra never reports a route that would release it."""
    with net.port_speeds("spine3", {"to-leaf2": 400}):
        expect_weights(net, GBITS | {"to-spine3-1": 80, "to-spine3-2": 320})


def test_four_of_six_links_flap_twenty_times(net, leaf):
    flap = [f"link set dev {port} {state}" for state in ("down", "up") for port in list(GBITS)[:4]]
    for round_number in range(20):
        leaf.ip(*flap)
        time.sleep(0.01 * (round_number % 5))
    expect_whole(net, after_flaps=True)
    expect_weights(net)
    for family, prefix in zip(("ip", "ipv6"), PREFIXES):
        (route,) = leaf.show(f"{family} route {prefix}")[prefix]
        assert {each["interfaceName"] for each in route["nexthops"] if each["active"]} == set(GBITS)
    expect_split(net, "leaf1", GBITS, families=[4])
    expect_no_orphan_groups(leaf)


def test_all_links_flap_unseen_by_bgpd(net, leaf):
    """The kernel deletes the emptied group and its routes, and nothing tells zebra."""
    with leaf.daemons_paused("bgpd"):
        leaf.ip(*(f"link set dev {port} {state}" for state in ("down", "up") for port in GBITS))
    expect_whole(net, after_flaps=True)
    expect_weights(net)
    expect_split(net, "leaf1", GBITS, families=[4])


@pytest.mark.parametrize("command, words", [
    ("nexthop del id {group}", "missing from the kernel"),
    ("nexthop replace id {group} group {member}", None),
    (f"route del {PREFIXES[0]}", None),
])
def test_what_someone_changes_in_the_kernel_is_put_back(net, leaf, command, words):
    group = leaf.show(f"fabric route {PREFIXES[0]}")["pathSet"]
    (kernel,) = json.loads(leaf.run("ip", "-json", "nexthop", "show", "id", str(group)))
    drops = session_drops(leaf)
    leaf.ip(command.format(group=group, member=kernel["group"][0]["id"]))

    def check_reported():
        verdict = leaf.show("fabric check")
        told = verdict["problems"] + [each["what"] for each in verdict["repairs"]]
        assert any(words in text for text in told)

    expect_kernel_weights(leaf, PREFIXES[0], GBITS)
    if words:
        eventually(check_reported)
    expect_healthy(leaf)
    assert session_drops(leaf) == drops
