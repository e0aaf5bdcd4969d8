# SPDX-License-Identifier: GPL-2.0-or-later
"""What a neighbour outside the fabric gets away with when no line calls it an edge.

                   +-- spine1 (black, exclusive) --+            +-- stranger --+
  host1 -- leaf1 --+                               +-- leaf2 ---+-- trusted ---+-- other (ExaBGP,
                   +-- spine2 (gray) --------------+   | | |    +-- mapped ----+   a router on
                         +--------------- border ------|-|-|-------------------+   each link)
                                                  host2  | raw (a socket)
                                                       plain (FRR without the module)

spine2 has a raw neighbour too. The first two addresses of each host are in tenant red.
"""

import pytest

from lab.clos import leaf_spine
from lab.flows import random_flows
from topotests.harness.changes import expect_in_force
from topotests.harness.colors import (
    NAMES,
    advertise_services,
    color_cable,
    expect_dropped,
    expect_ports,
    service,
)
from topotests.harness.exabgp import bandwidth, speaking
from topotests.harness.expect import expect_equal, path_values
from topotests.harness.raw_bgp import add_raw_neighbors, raw_session
from topotests.harness.received import communities
from topotests.static.tenant_fabric import speak

STRANGER, TRUSTED, MAPPED, BORDER = "to-other-1", "to-other-2", "to-other-3", "to-other"
ADDRESSES = {STRANGER: "172.16.1.2", TRUSTED: "172.16.2.2", MAPPED: "172.16.3.2"}
AT_SPINE = "172.16.4.2"
RAW = {"leaf2": "172.16.5.2", "spine2": "172.16.6.2"}
RED, BLUE, BLACK = "0002fde800000001", "0002fde800000002", "030b000000000064"
RUNS_WEFT = bytes.fromhex("ef0d" + b"WEFT".hex() + "01" + "c402030000000000")
HOST1 = "10.1.1.2/32"


def neighbor_lines(*addresses):
    return [
        *(f"neighbor {each} remote-as external" for each in addresses),
        "address-family ipv4 unicast",
        *(f"neighbor {each} activate" for each in addresses),
        "exit-address-family",
    ]


def describe_fabric():
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 1))
    for switch in fabric.switches.values():
        switch.bgp_lines += ["bgp fabric mode static", *NAMES, "bgp fabric color black exclusive"]
    for leaf in ("leaf1", "leaf2"):
        color_cable(fabric, leaf, "to-spine1", "black")
        color_cable(fabric, leaf, "to-spine2", "gray")
        fabric.switches[leaf].bgp_lines += [
            "bgp fabric uplinks to-spine2 to-spine1",
            "bgp fabric tenant red route-target 65000:1",
            "bgp fabric tenant red source 10.1.1.2/31",
            "bgp fabric tenant red source 10.2.1.2/31",
        ]
    leaf2 = fabric.switches["leaf2"]
    fabric.add_outsider("other")
    fabric.connect("leaf2", "other", links=3, numbered=True)
    fabric.connect("spine2", "other", numbered=True)
    leaf2.bgp_lines += neighbor_lines(*ADDRESSES.values())
    fabric.switches["spine2"].bgp_lines += neighbor_lines(AT_SPINE)
    for spine in ("spine1", "spine2"):
        fabric.switches[spine].bgp_lines.append("neighbor fabric fabric-trust")
    for name, address in RAW.items():
        add_raw_neighbors(fabric, fabric.switches[name], {f"raw-{name}": address})
    fabric.add_switch("plain", 65300, weft=False)
    fabric.connect("leaf2", "plain")
    return fabric


@pytest.fixture(scope="module")
def other(topology):
    topology["leaf2"].configure(
        "bgp community-list standard RED permit 1:1",
        "route-map HOSTS permit 10",
        "match community RED",
        "set community none",
        "set extcommunity rt 65000:1",
        "route-map HOSTS permit 20",
        "router bgp",
        "address-family ipv4 unicast",
        f"neighbor {ADDRESSES[MAPPED]} route-map HOSTS in",
    )
    with speaking(topology, "other") as speaker:
        yield speaker


def flows(net, target, *, in_red):
    addresses = net.fabric.addresses("host1", 4)
    return random_flows(addresses[:2] if in_red else addresses[2:], target, 50)


def expect_in_red(net, number, port):
    expect_ports(net, flows(net, f"10.200.{number}.9", in_red=True), {port}, "leaf2")
    expect_dropped(net, flows(net, f"10.200.{number}.9", in_red=False))


def expect_in_no_tenant(net, number, port, switch="leaf2"):
    expect_ports(net, flows(net, f"10.200.{number}.9", in_red=False), {port}, switch)
    assert communities(net["leaf1"], service(number)[0], "RT") in ([[]], [[], []])
    expect_dropped(net, flows(net, f"10.200.{number}.9", in_red=True))


def test_a_host_joins_no_tenant_and_its_bandwidth_still_counts(net, other):
    other.announce(STRANGER, service(1)[0], RED, BLUE, bandwidth(25))
    expect_in_no_tenant(net, 1, STRANGER)
    assert path_values(net["leaf2"], service(1)[0], "capacityBitsPerSec") == {STRANGER: 25e9}
    warnings = net["leaf2"].show("fabric check")["warnings"]
    assert any(ADDRESSES[STRANGER] in each and "fabric-trust" in each for each in warnings)


def test_a_spines_neighbor_joins_no_tenant(net, other):
    other.announce(BORDER, service(2)[0], RED)
    expect_in_no_tenant(net, 2, BORDER, "spine2")


def test_a_host_puts_no_route_on_an_exclusive_color(net, other):
    other.announce(STRANGER, service(3)[0], BLACK)
    expect_in_no_tenant(net, 3, STRANGER)
    assert communities(net["leaf2"], service(3)[0], "Color") == [[]]


@pytest.mark.parametrize("switch, number", [("leaf2", 4), ("spine2", 10)])
def test_saying_that_it_runs_weft_earns_a_host_nothing(net, switch, number):
    def says_so():
        rows = net[switch].show("fabric neighbors")["neighbors"]
        return [(row["weft"], row["trusted"]) for row in rows if row["neighbor"] == RAW[switch]]

    with raw_session(net, f"raw-{switch}", RUNS_WEFT) as peer:
        peer.announce(service(number)[0], bytes.fromhex(f"c01010{RED}{BLACK}"))
        expect_in_no_tenant(net, number, f"to-raw-{switch}", switch)
        expect_equal(says_so, [(True, False)])


def test_the_leafs_route_map_lets_a_host_into_just_its_tenant(net, other):
    other.announce(MAPPED, service(5)[0], RED, BLUE, extra="community [ 1:1 ]")
    other.announce(MAPPED, service(6)[0], RED)
    expect_in_red(net, 5, MAPPED)
    assert set(communities(net["leaf2"], service(5)[0], "RT")[0]) == {"65000:1"}
    expect_in_no_tenant(net, 6, MAPPED)


def test_a_host_cannot_draw_a_tenants_traffic_without_its_tag(net, other):
    def hidden():
        shown = net["leaf2"].show("fabric route 10.2.1.2/31")
        return [each["why"] for each in shown.get("hidden", [])]

    speak(net["host2"], "10.2.1.2", "10.2.1.1")
    other.announce(STRANGER, "10.2.1.2/31")
    expect_equal(hidden, ["the neighbor is not in tenant red"])
    expect_ports(net, flows(net, "10.2.1.2", in_red=True), {"to-host2"}, "leaf2")


def test_tags_leave_by_neither_a_leaf_nor_a_spine(net, other):
    speak(net["host1"], "10.1.1.2", "10.1.1.1")
    expect_equal(lambda: communities(net["leaf2"], HOST1, "RT"), [["65000:1"]] * 2)
    for port in (STRANGER, BORDER):
        expect_equal(lambda: other.received(port, HOST1) is None, False)
        assert RED not in other.received(port, HOST1)


def test_trust_lets_tags_and_colors_cross_until_it_is_taken_back(net, other):
    """ExaBGP cannot be asked for its routes again."""
    with net["leaf2"].bgp_configured(f"neighbor {ADDRESSES[TRUSTED]} fabric-trust"):
        other.announce(TRUSTED, service(7)[0], RED)
        other.announce(TRUSTED, service(8)[0], BLACK)
        expect_in_red(net, 7, TRUSTED)
        expect_equal(lambda: communities(net["leaf1"], service(8)[0], "Color"), [["100"]])
        speak(net["host1"], "10.1.1.2", "10.1.1.1")
        expect_equal(lambda: RED in (other.received(TRUSTED, HOST1) or []), True)
    expect_in_force(net["leaf2"])
    for number in (7, 8):
        expect_in_no_tenant(net, number, TRUSTED)


def test_frr_without_weft_can_use_a_colored_route_over_an_unnumbered_link(net):
    advertise_services(net, "leaf2", "host2", {9: "gray"})

    def valid(family, prefix):
        paths = net["plain"].show(f"bgp {family} {prefix}").get("paths", [])
        return [path.get("valid") for path in paths]

    expect_equal(lambda: list(map(valid, ("ipv4", "ipv6"), service(9))), [[True], [True]])
