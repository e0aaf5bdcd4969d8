# SPDX-License-Identifier: GPL-2.0-or-later
"""A leaf with many prefixes: the channel carries one advert for all of them.

                 +=== spine1 ===+            === two 400G links to leaf2, one to the others
  host1 -- leaf1 +              + leaf2 -- host2, and 200 more prefixes of each family
                 +=== spine2 ===+
                        |   |
                    leaf3   monitor (ExaBGP)
"""

from contextlib import ExitStack, closing, contextmanager

import pytest

from lab import channel
from lab.clos import leaf_spine
from lab.wait import eventually
from topotests.harness import exabgp
from topotests.harness.expect import (
    expect_equal,
    expect_healthy,
    expect_programmed,
    expect_split,
    path_values,
)
from topotests.harness.writes import writes

COUNT = 200
MORE = {
    4: [f"10.200.{n}.0/24" for n in range(COUNT)],
    6: [f"2001:db8:200:{n + 1:x}::/64" for n in range(COUNT)],
}
HOST2 = {4: "10.2.1.0/24", 6: "2001:db8:2:1::/64"}
LEAF2_ID = "10.0.0.2"
UPLINKS = ["to-spine1", "to-spine2"]
WHOLE = dict(zip(UPLINKS, (1, 1)))
DEGRADED = dict(zip(UPLINKS, (1, 2)))
G = 10**9


def describe_fabric():
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 2, 1))
    for switch in fabric.switches.values():
        switch.bgp_lines.append("neighbor fabric timers 20 60")
    fabric.add_outsider("monitor")
    fabric.connect("spine2", "monitor", numbered=True)
    return fabric


def bgp(switch, *lines):
    switch.configure("router bgp", *lines)


@pytest.fixture(scope="module")
def many_prefixes(topology):
    for family, prefixes in MORE.items():
        networks = (f"network {prefix}" for prefix in prefixes)
        bgp(
            topology["leaf2"],
            "no bgp network import-check",
            f"address-family ipv{family}",
            *networks,
        )


def following(switch, prefix):
    return path_values(switch, prefix, "byChannel")


@pytest.fixture
def net(net, many_prefixes):
    for family in (4, 6):
        for prefix in (HOST2[family], MORE[family][-1]):
            expect_equal(lambda: following(net["leaf1"], prefix), dict.fromkeys(UPLINKS, True))
            expect_programmed(net["leaf1"], prefix, WHOLE)
    expect_equal(lambda: max(routes_per_set(net["leaf1"])), 2 * (COUNT + 1))
    return net


def routes_per_set(switch):
    return [each["routes"] for each in switch.show("fabric groups")["pathSets"]]


def datagrams(switch, fate):
    return switch.show("fabric summary")["shim"]["datagrams"][fate]


def capacities(switch, prefix):
    return path_values(switch, prefix, "capacityBitsPerSec")


def spare_link(spine):
    """Not the link of the best path, which bgpd would itself announce every prefix for."""
    paths = spine.show(f"bgp ipv4 unicast {HOST2[4]}")["paths"]
    return next(p for p in paths if not p.get("bestpath", {}).get("overall"))["peer"]["interface"]


@contextmanager
def channel_filtered(switch):
    chain = f"type filter hook input priority 0; udp dport {channel.PORT} drop;"
    switch.run("nft", f"table ip6 test {{ chain in {{ {chain} }}; }}")
    try:
        yield
    finally:
        switch.run("nft", "delete table ip6 test")


def test_no_router_learns_a_route_that_nobody_advertised(net):
    hosts = {net.fabric.subnet(f"host{n}", family) for n in (1, 2, 3) for family in (4, 6)}
    bgp(net["spine1"], "address-family ipv4", "aggregate-address 10.0.0.0/24")
    for name in net.fabric.switches:
        known = {prefix for family in (4, 6)
                 for prefix in net[name].show(f"bgp ipv{family} unicast")["routes"]}
        assert known == hosts | {*MORE[4], *MORE[6]}
    bgp(net["spine1"], "address-family ipv4", "no aggregate-address 10.0.0.0/24")
    assert capacities(net["leaf1"], MORE[4][0]) == dict.fromkeys(UPLINKS, 800 * G)
    expect_healthy(net["leaf1"])


def test_a_lost_link_reweights_every_prefix_and_writes_no_route(net):
    leaf = net["leaf1"]
    route_writes, _ = writes(leaf)
    with net.link_down("spine1", spare_link(net["spine1"])):
        expect_split(net, "leaf1", DEGRADED)
        for prefix in (MORE[4][0], MORE[6][-1]):
            expect_programmed(leaf, prefix, DEGRADED)
        assert writes(leaf)[0] == route_writes
    expect_split(net, "leaf1", WHOLE)


@contextmanager
def spine1_loses_leaf2_unseen_by_bgp(net):
    with ExitStack() as stack:
        for name in ("leaf1", "spine1"):
            stack.enter_context(net[name].daemons_paused("bgpd"))
        for link in ("to-spine1-1", "to-spine1-2"):
            stack.enter_context(net.link_down("leaf2", link))
        yield


def test_a_lost_leaf_is_avoided_with_no_help_from_bgp(net):
    with spine1_loses_leaf2_unseen_by_bgp(net):
        expect_split(net, "leaf1", {"to-spine2": 1})
        expect_split(net, "leaf1", WHOLE, "host3")
    expect_split(net, "leaf1", WHOLE)


def test_a_pin_falls_back_with_no_help_from_bgp(net):
    leaf = net["leaf1"]
    leaf.configure_bgp("bgp fabric mode static", f"bgp fabric uplinks {' '.join(UPLINKS)}")
    try:
        expect_split(net, "leaf1", {"to-spine1": 1})
        with spine1_loses_leaf2_unseen_by_bgp(net):
            expect_split(net, "leaf1", {"to-spine2": 1})
            expect_split(net, "leaf1", {"to-spine1": 1}, "host3")
        expect_split(net, "leaf1", {"to-spine1": 1})
    finally:
        leaf.configure_bgp("no bgp fabric uplinks", "bgp fabric mode capacity")


def test_a_filtered_channel_leaves_bgps_values_in_force(net):
    with channel_filtered(net["leaf1"]):
        expect_equal(lambda: following(net["leaf1"], MORE[6][0]), dict.fromkeys(UPLINKS, False))
        expect_split(net, "leaf1", WHOLE)
        with net.link_down("spine1", spare_link(net["spine1"])):
            expect_split(net, "leaf1", DEGRADED)
            expect_programmed(net["leaf1"], MORE[4][-1], DEGRADED)
        expect_healthy(net["leaf1"])


@pytest.mark.parametrize("fate", ["malformed", "not_from_the_link", "no_session", "stale"])
def test_a_bad_datagram_is_counted_and_changes_nothing(net, fate):
    sender = "host1" if fate == "no_session" else "spine1"
    speaker = channel.Speaker(net[sender], "eth0" if sender == "host1" else "to-leaf1",
                              net.fabric.switches["spine1"].router_id,
                              254 if fate == "not_from_the_link" else 255)
    if fate == "stale":
        speaker.epoch = 1
    datagram = speaker.datagram([channel.advert(LEAF2_ID, 0, down=True)])
    before, (_, group_writes) = datagrams(net["leaf1"], fate), writes(net["leaf1"])
    with closing(speaker):
        speaker.send(datagram + b"\0" * (fate == "malformed"))
    expect_equal(lambda: datagrams(net["leaf1"], fate), before + 1)
    expect_split(net, "leaf1", WHOLE)
    assert writes(net["leaf1"])[1] == group_writes


def test_a_flood_is_cut_short_and_counted(net):
    speaker = channel.Speaker(net["spine1"], "to-leaf1", net.fabric.switches["spine1"].router_id)
    speaker.epoch = 1

    def flood():
        for _ in range(5000):
            speaker.send(speaker.datagram([channel.advert(LEAF2_ID, 0, down=True)]))
        assert datagrams(net["leaf1"], "over_the_rate")

    with closing(speaker):
        eventually(flood)
    expect_split(net, "leaf1", WHOLE)


def test_an_aggregate_carries_the_least_of_its_contributors(net):
    line = "aggregate-address 10.2.0.0/16 summary-only"
    with ExitStack() as stack:
        for spine in ("spine1", "spine2"):
            bgp(net[spine], "address-family ipv4", line)
            stack.callback(bgp, net[spine], "address-family ipv4", f"no {line}")
        expect_equal(lambda: capacities(net["leaf1"], "10.2.0.0/16"),
                     dict.fromkeys(UPLINKS, 800 * G))
        with net.port_speeds("spine1", {"to-leaf2-1": 100, "to-leaf2-2": 100}):
            expect_split(net, "leaf1", dict(zip(UPLINKS, (1, 4))), families=(4,))


def test_a_spine_that_loses_the_leaf_is_left_and_used_again(net):
    with net.link_down("spine1", "to-leaf2-1"), net.link_down("spine1", "to-leaf2-2"):
        expect_split(net, "leaf1", {"to-spine2": 1})
    expect_split(net, "leaf1", WHOLE)


def test_a_plain_neighbour_gets_values_for_each_prefix(net):
    peer = "172.16.1.2"
    bgp(
        net["spine2"],
        f"neighbor {peer} remote-as external",
        "address-family ipv4",
        f"neighbor {peer} activate",
    )

    def bandwidths(prefix):
        communities = monitor.received("to-monitor", prefix)
        return communities and [each[8:] for each in communities if exabgp.is_bandwidth(each)]

    with exabgp.speaking(net, "monitor") as monitor:
        expect_equal(lambda: bandwidths(MORE[4][-1]), [exabgp.float_octets(800)])
        with net.link_down("spine2", spare_link(net["spine2"])):
            for prefix in (MORE[4][0], MORE[4][-1]):
                expect_equal(lambda: bandwidths(prefix), [exabgp.float_octets(400)])
    bgp(net["spine2"], f"no neighbor {peer}")


def filter_in(stack, switch, neighbor, *prefixes):
    """Until the stack closes, the switch does not accept the prefixes from that neighbour."""
    denials = (f"ip prefix-list {neighbor} deny {prefix}" for prefix in prefixes)
    switch.configure(*denials, f"ip prefix-list {neighbor} permit any")
    line = f"neighbor {neighbor} prefix-list {neighbor} in"
    bgp(switch, "address-family ipv4", line)
    stack.callback(switch.configure, f"no ip prefix-list {neighbor}")
    stack.callback(bgp, switch, "address-family ipv4", f"no {line}")


def test_a_prefix_that_differs_from_its_siblings_has_its_own_values(net):
    with ExitStack() as stack:
        filter_in(stack, net["spine1"], "to-leaf2-1", HOST2[4])
        expect_split(net, "leaf1", DEGRADED, families=(4,))
        assert following(net["leaf1"], HOST2[4]) == {"to-spine1": False, "to-spine2": True}
        expect_programmed(net["leaf1"], MORE[4][0], WHOLE)


def test_a_spine_with_half_of_an_origin_gets_traffic_for_that_half_alone(net):
    with ExitStack() as stack:
        for link in ("to-leaf2-1", "to-leaf2-2"):
            filter_in(stack, net["spine1"], link, HOST2[4], "10.200.0.0/17 le 24")
        expect_split(net, "leaf1", {"to-spine2": 1}, families=(4,))
        expect_programmed(net["leaf1"], MORE[4][0], {"to-spine2": 1})
        expect_programmed(net["leaf1"], MORE[4][-1], WHOLE)


def test_two_leaves_with_one_router_id_keep_their_own_values(net):
    theirs = [f"10.201.{n}.0/24" for n in range(10)]
    networks = [f"network {prefix}" for prefix in theirs]
    bgp(
        net["leaf3"],
        f"bgp router-id {LEAF2_ID}",
        "no bgp network import-check",
        "address-family ipv4",
        *networks,
    )

    expect_equal(lambda: capacities(net["leaf1"], theirs[-1]), dict.fromkeys(UPLINKS, 400 * G))
    expect_equal(lambda: capacities(net["leaf1"], MORE[4][0]), dict.fromkeys(UPLINKS, 800 * G))
    with net.link_down("spine1", "to-leaf2-1"):
        expect_split(net, "leaf1", DEGRADED)
        expect_split(net, "leaf1", WHOLE, "host3", families=(4,))
    bgp(
        net["leaf3"],
        "bgp router-id 10.0.0.3",
        "address-family ipv4",
        *(f"no {n}" for n in networks),
    )
