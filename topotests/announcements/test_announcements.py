# SPDX-License-Identifier: GPL-2.0-or-later
"""bgpd's own ways with routes: default-originate, an advertise-map, and dampening.

                   +-- spine1 -- 100G --+
  host1 -- leaf1 --+                    +-- leaf2 -- host2, and the way out
                   +-- spine2 -- 400G --+

The spines originate a default to leaf1, and learn a real one from leaf2. watcher hangs off spine1,
and originates one to stub.
"""

import re

import pytest

from lab.clos import LEAF_ASN, SPINE_ASN, add_leaves
from lab.fabric import FAMILIES, Fabric
from lab.wait import eventually
from topotests.harness.changes import configured
from topotests.harness.colors import advertise_services, service
from topotests.harness.expect import assert_shares, expect_equal, expect_healthy, path_values, send
from topotests.harness.received import communities, gbits

DEFAULTS = {4: "0.0.0.0/0", 6: "::/0"}
OUTSIDE = {4: "198.51.100.9", 6: "2001:db8:eeee::9"}
ORIGINATE = "neighbor to-leaf1 default-originate"
# Over four standard deviations of that many flows.
FLOWS, POINTS = 1000, 7


def in_families(*lines):
    return [
        each.format(default=DEFAULTS[family])
        for family in FAMILIES
        for each in (f"address-family ipv{family} unicast", *lines, "exit-address-family")
    ]


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, 1)
    for spine, speed in (("spine1", 100), ("spine2", 400)):
        fabric.add_switch(spine, SPINE_ASN).bgp_lines += in_families(
            "neighbor fabric activate", ORIGINATE
        )
        fabric.connect("leaf1", spine)
        fabric.connect("leaf2", spine, gbits=speed)
    fabric.add_switch("watcher", 65300).bgp_lines += in_families(
        "neighbor fabric activate", "neighbor to-stub default-originate"
    )
    fabric.add_switch("stub", 65301)
    fabric.connect("watcher", "spine1")
    fabric.connect("watcher", "stub")
    fabric.switches["leaf2"].bgp_lines += in_families("network {default}")
    return fabric


@pytest.fixture(scope="module", autouse=True)
def way_out(topology):
    for family, word in zip(FAMILIES, ("ip", "ipv6")):
        gateway = topology.fabric.addresses("host2", family)[0]
        topology["leaf2"].configure(f"{word} route {DEFAULTS[family]} {gateway}")


def expect_shares(net, **weights):
    def check(family):
        trace = send(net, OUTSIDE[family], family=family, count=FLOWS)
        assert trace.lost == 0
        assert_shares(trace.neighbor_shares("leaf1"), weights, POINTS)

    for family in FAMILIES:
        eventually(lambda: check(family))


def drained_path(switch, prefix):
    paths = switch.show(f"bgp ipv4 {prefix}").get("paths", [])
    drained = [each for each in paths if each.get("locPrf") == 0]
    assert drained
    return drained[0]


def test_the_default_is_weighted_by_what_each_spine_can_carry_now(net):
    expect_shares(net, spine1=1, spine2=4)
    with net.port_speeds("spine2", {"to-leaf2": 25}):
        expect_shares(net, spine1=4, spine2=1)


def test_a_spine_with_no_default_of_its_own_gives_no_value(net):
    expect_equal(lambda: gbits(net["leaf1"], DEFAULTS[4]), [[100], [400]])
    net["leaf2"].configure_bgp(*in_families("no network {default}"))
    try:
        expect_equal(lambda: gbits(net["leaf1"], DEFAULTS[4]), [[], []])
    finally:
        net["leaf2"].configure_bgp(*in_families("network {default}"))


@pytest.mark.parametrize("line", ["bgp fabric drain", "neighbor to-leaf1 fabric-drain"])
def test_a_drained_spine_carries_none_of_it(net, line):
    with net["spine2"].bgp_configured(line):
        expect_shares(net, spine1=1)
    expect_shares(net, spine1=1, spine2=4)


def test_its_route_map_sets_a_bandwidth_and_it_names_the_spines_mode(net):
    spine = net["spine1"]
    spine.configure("route-map FAST permit 10", "set extcommunity bandwidth 200000")
    spine.configure_bgp(*in_families(f"{ORIGINATE} route-map FAST"))
    try:
        expect_equal(lambda: gbits(net["leaf1"], DEFAULTS[4]), [[200], [400]])
        modes = {each.get("mode") for each in net["leaf1"].show("fabric neighbors")["neighbors"]}
        assert modes == {"capacity"}
        expect_healthy(net["leaf1"])
    finally:
        spine.configure_bgp(*in_families(f"no {ORIGINATE}", ORIGINATE))
    expect_equal(lambda: gbits(net["leaf1"], DEFAULTS[4]), [[100], [400]])


def test_it_is_sent_only_on_sessions_of_its_color(net):
    spine = net["spine1"]
    with configured(net, {"spine1": ["neighbor to-leaf1 fabric-color 1"]}):
        spine.configure_bgp("bgp fabric advertise 0.0.0.0/0 color 2")
        expect_equal(lambda: set(path_values(net["leaf1"], DEFAULTS[4], "color")), {"to-spine2"})
        spine.configure_bgp("bgp fabric advertise 0.0.0.0/0 color 1")
        expect_equal(lambda: communities(net["leaf1"], DEFAULTS[4], "Color"), [[], ["1"]])
        spine.configure_bgp("no bgp fabric advertise 0.0.0.0/0")


def test_its_condition_follows_each_path_and_not_only_the_best(net):
    def is_sent():
        paths = net["spine1"].show(f"bgp ipv4 {DEFAULTS[4]}").get("paths", [])
        return any(path["aspath"]["string"] == str(LEAF_ASN + 1) for path in paths)

    leaf = net["leaf1"]
    leaf.configure("bgp community-list standard EXIT permit 65000:9",
                   "route-map IF-EXIT permit 10", "match community EXIT")
    with leaf.bgp_configured("bgp default-originate timer 1",
                             "neighbor to-spine1 default-originate route-map IF-EXIT"):
        for spine in (net["spine1"], net["spine2"]):
            spine.configure("ip prefix-list FAR permit 10.2.1.0/24", "route-map EXIT permit 10",
                            "match ip address prefix-list FAR", "set community 65000:9",
                            "route-map EXIT permit 20")
            with spine.bgp_configured("neighbor to-leaf1 route-map EXIT out"):
                expect_equal(is_sent, True)
            expect_equal(is_sent, False)


def test_frrs_own_graceful_shutdown_leaves_the_as_path_alone(net):
    def drained_at_leaf1():
        paths = net["leaf1"].show("bgp ipv4 10.2.1.0/24").get("paths", [])
        return [path.get("locPrf") == 0 for path in paths]

    with net["leaf2"].bgp_configured("bgp graceful-shutdown"):
        path = eventually(lambda: drained_path(net["spine1"], "10.2.1.0/24"))
        assert path["aspath"]["length"] == 1
        expect_equal(drained_at_leaf1, [True, True])
    # The next test would count the end of the drain as a flap.
    expect_equal(drained_at_leaf1, [False, False])


def test_dampening_charges_nothing_for_a_new_bandwidth(net):
    leaf, family = net["leaf1"], "address-family ipv4 unicast"
    leaf.configure_bgp(family, "bgp dampening")
    try:
        for speed in (10, 20, 30, 40, 50, 60, 100):
            net["spine1"].configure("interface to-leaf2", f"bandwidth {speed * 1000}")
            expect_equal(lambda: gbits(leaf, "10.2.1.0/24"), [[speed], [400]])
        assert "Dampinfo" not in leaf.vtysh("show bgp ipv4 10.2.1.0/24")
        expect_shares(net, spine1=1, spine2=4)
        with net["spine1"].bgp_configured("bgp fabric drain"):
            expect_equal(lambda: "Dampinfo" in leaf.vtysh("show bgp ipv4 10.2.1.0/24"), True)
    finally:
        leaf.configure_bgp(family, "no bgp dampening")


def test_the_default_follows_an_advert_that_it_joined_at_the_same_value(net):
    def expect_value(name, *value):
        expect_equal(lambda: gbits(net[name], DEFAULTS[4]), [list(value)])

    leaf, family = net["leaf2"], "address-family ipv4 unicast"
    # An UPDATE for this one would refresh the default of both families.
    leaf.configure_bgp("address-family ipv6 unicast", f"no network {DEFAULTS[6]}")
    leaf.configure("route-map SLOW permit 10", "set extcommunity bandwidth 50000")
    leaf.configure_bgp("no bgp network import-check", family,
                       f"network {DEFAULTS[4]} route-map SLOW")
    try:
        expect_value("watcher", 50)
        expect_value("stub", 50)
        # The advert comes down to the default's value, and so the default starts to follow it.
        with net.port_speeds("spine1", {"to-leaf2": 50}):
            expect_equal(lambda: path_values(net["watcher"], DEFAULTS[4], "byChannel"),
                         {"to-spine1": True})
            net["spine1"].configure("interface to-leaf2", "bandwidth 25000")
            expect_value("stub", 25)
    finally:
        leaf.configure_bgp("bgp network import-check", *in_families("network {default}"))


def test_an_advertise_map_sends_the_path_of_the_sessions_color(net):
    def received():
        paths = net["watcher"].show(f"bgp ipv4 {prefix}").get("paths", [])
        return [(path["aspath"]["segments"][0]["list"][-1],
                 "RT:65000:8" in path.get("extendedCommunity", {}).get("string", ""))
                for path in paths]

    spine, prefix, family = net["spine1"], service(50)[0], "address-family ipv4 unicast"
    lines = ["neighbor to-leaf1 weight 100",
             "neighbor to-watcher advertise-map ANYCAST exist-map ALWAYS"]
    colors = {"leaf1": 1, "leaf2": 2, "watcher": 2}
    spine.configure(f"ip prefix-list ANYCAST permit {prefix}", "route-map ALWAYS permit 10",
                    "route-map ANYCAST permit 10", "match ip address prefix-list ANYCAST",
                    "set extcommunity rt 65000:8")
    for n in (1, 2):
        advertise_services(net, f"leaf{n}", f"host{n}", {50: None})
    with spine.bgp_configured(*(f"neighbor to-{name} fabric-color {color}"
                                for name, color in colors.items())):
        spine.configure_bgp("bgp conditional-advertisement timer 5", family, *lines)
        try:
            expect_equal(received, [(LEAF_ASN + 2, True)])
            assert communities(net["watcher"], prefix, "Color") == [["2"]]
        finally:
            spine.configure_bgp(family, *(f"no {line}" for line in lines))


def community_lists(switch):
    return int(re.search(r"^extcommunity +: +(\d+)", switch.vtysh("show memory bgpd"), re.M)[1])


def test_an_advertise_map_sets_communities_and_colors_still_filter(net):
    leaf, spine = net["leaf2"], net["spine1"]
    leaf.configure_bgp("neighbor to-spine1 fabric-color 1")
    # bgpd takes the prefixes in order, so it is through with the others when the last arrives.
    advertise_services(net, "leaf2", "host2", {n: "2" for n in range(1, 40)} | {40: "1"})
    leaf.configure(
        "ip prefix-list SERVICES permit 10.200.0.0/16 le 24",
        "route-map EXISTS permit 10",
        "route-map SERVICES permit 10",
        "match ip address prefix-list SERVICES",
        "set extcommunity rt 65000:7",
        "set extcommunity bandwidth 25000",
    )
    expect_equal(lambda: communities(spine, service(40)[0], "Color"), [["1"]])
    before = community_lists(leaf)
    leaf.configure_bgp(
        "bgp conditional-advertisement timer 5",
        "address-family ipv4 unicast",
        "neighbor to-spine1 advertise-map SERVICES exist-map EXISTS",
    )
    expect_equal(lambda: communities(spine, service(40)[0], "RT"), [["65000:7"]])
    assert community_lists(leaf) - before < 20, "each filtered route has leaked one"
    assert gbits(spine, service(40)[0]) == [[25]]
    assert communities(spine, service(1)[0], "RT") == []

    # A drain sends every route again, long before the next scan.
    leaf.configure_bgp("bgp conditional-advertisement timer 240")
    with leaf.bgp_configured("bgp fabric drain"):
        path = eventually(lambda: drained_path(spine, service(40)[0]))
        assert "RT:65000:7" in path["extendedCommunity"]["string"]
