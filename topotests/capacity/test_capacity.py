# SPDX-License-Identifier: GPL-2.0-or-later
"""A spine loses one of its four links to a leaf, and a far leaf shifts its traffic.

                 +--- spine1 ===+            --- one 400G link
                 +--- spine2 ===+            === four 400G links
  host1 -- leaf1 +              + leaf2 -- host2
                 +--- spine3 ===+
                 +--- spine4 ===+            spine1 --- monitor (ExaBGP)

Sessions are unnumbered and in a peer group, AS numbers have 4 bytes, and every spine is fe80::1.
"""

import re
from collections import Counter
from contextlib import contextmanager

import pytest

from lab import probe
from lab.clos import leaf_spine
from lab.wait import eventually
from topotests.harness import exabgp
from topotests.harness.abilities import lacks, require
from topotests.harness.capture import capturing
from topotests.harness.expect import (
    assert_shares,
    expect_equal,
    expect_forwarder,
    expect_healthy,
    expect_kernel_weights,
    expect_programmed,
    expect_split,
    group_of,
    path_values,
    send,
    session_drops,
)
from topotests.harness.writes import kernel_route_events, writes

PREFIXES = {4: "10.2.1.0/24", 6: "2001:db8:2:1::/64"}
UPLINKS = ["to-spine1", "to-spine2", "to-spine3", "to-spine4"]
WHOLE = dict(zip(UPLINKS, (4, 4, 4, 4)))
DEGRADED = dict(zip(UPLINKS, (3, 4, 4, 4)))
# A 4-byte AS number does not fit the community, which says AS_TRANS in its place.
AS_TRANS = 23456


def describe_fabric():
    fabric = leaf_spine(spines=4, links_per_leaf=(1, 4))
    for n in range(1, 5):
        fabric.switches[f"spine{n}"].link_local = "fe80::1"
    fabric.add_outsider("monitor")
    fabric.connect("spine1", "monitor", numbered=True)
    return fabric


def settle(net, weights):
    for prefix in PREFIXES.values():
        expect_programmed(net["leaf1"], prefix, weights)


@pytest.fixture
def net(net):
    settle(net, WHOLE)
    return net


@contextmanager
def one_downlink_lost(net):
    """Not the link of spine1's best path, so that BGP by itself would have nothing to announce."""
    paths = net["spine1"].show(f"bgp ipv4 unicast {PREFIXES[4]}")["paths"]
    spare = next(path for path in paths if not path.get("bestpath", {}).get("overall"))
    with net.link_down("spine1", spare["peer"]["interface"]):
        settle(net, DEGRADED)
        yield


def test_a_whole_fabric_splits_evenly_at_both_tiers(net):
    for name in net.fabric.switches:
        expect_healthy(net[name])
    expect_split(net, "leaf1", WHOLE)
    expect_split(net, "spine1", {f"to-leaf2-{n}": 1 for n in range(1, 5)})
    expect_forwarder(net, "leaf1", "shim")


def test_a_lost_downlink_gives_3_4_4_4_until_it_returns(net):
    drops = session_drops(net["leaf1"])
    with one_downlink_lost(net):
        expect_split(net, "leaf1", DEGRADED)
        for prefix in PREFIXES.values():
            expect_kernel_weights(net["leaf1"], prefix, DEGRADED)
            advertised = path_values(net["leaf1"], prefix, "capacityBitsPerSec")
            assert advertised == {port: links * 400e9 for port, links in DEGRADED.items()}
    expect_split(net, "leaf1", WHOLE)
    assert session_drops(net["leaf1"]) == drops


def test_tshark_reads_1200g_in_the_spines_update(net):
    def expect_decoded(fields):
        capture.wait_for(f"ipv6.src == fe80::1 && bgp.ext_com.value_as2 == {AS_TRANS} && {fields}")

    with capturing(net["leaf1"], "to-spine1", "tcp port 179") as capture, one_downlink_lost(net):
        expect_decoded(
            "bgp.ext_com.type == 0 && bgp.ext_com.stype_tr_as2 == 4 && bgp contains 52:0b:b2:c9"
        )
        # tshark 4.0 knows the value for a bandwidth, in bytes per second, only in this type.
        line = "neighbor to-leaf1 fabric-bandwidth regenerate non-transitive"
        with net["spine1"].bgp_configured(line):
            expect_decoded(
                "bgp.ext_com.value_link_bw > 149.99e9 && bgp.ext_com.value_link_bw < 150.01e9"
            )


def test_exabgp_reads_1200g_in_the_spines_update(net):
    with exabgp.speaking(net, "monitor") as monitor:

        def expect_octets(octets):
            def values():
                communities = monitor.received("to-monitor", PREFIXES[4]) or []
                return list(filter(exabgp.is_bandwidth, communities))

            expect_equal(values, [exabgp.bandwidth(octets, asn=AS_TRANS)])

        expect_octets("523a43b7")
        with one_downlink_lost(net):
            expect_octets("520bb2c9")
        expect_octets("523a43b7")


def test_a_downlink_that_changes_speed_changes_the_sum(net):
    with net.port_speeds("spine2", {"to-leaf2-3": 100}):
        expect_split(net, "leaf1", dict(zip(UPLINKS, (16, 13, 16, 16))))
        expect_split(net, "spine2", {f"to-leaf2-{n}": w for n, w in enumerate((4, 4, 1, 4), 1)})


@pytest.mark.parametrize("speeds", [(400, 800, 400, 800), (100, 400, 400, 400)], ids=str)
def test_uplinks_of_mixed_speeds_carry_in_proportion(net, speeds):
    gbits = dict(zip(UPLINKS, speeds))
    with net.port_speeds("leaf1", gbits):
        expect_split(net, "leaf1", gbits)


def moves(net, before):
    """Sends the same flows again, and counts those that leave leaf1 by another port."""
    after = probe.send(net, "host1", before.flows)
    assert (before.lost, after.lost) == (0, 0)
    pairs = zip(before.ports("leaf1"), after.ports("leaf1"))
    return Counter(old for old, new in pairs if old != new)


@pytest.mark.parametrize("family", [4, 6])
def test_a_reweight_moves_only_the_excess(net, family):
    before = expect_split(net, "leaf1", WHOLE, families=[family])
    with one_downlink_lost(net):
        expect_split(net, "leaf1", DEGRADED, families=[family])
        moved = moves(net, before)

    assert list(moved) == ["to-spine1"]
    assert 100 * moved["to-spine1"] / len(before.flows) == pytest.approx(5, abs=1)


@pytest.mark.parametrize("family", [4, 6])
def test_a_lost_member_moves_only_its_own_flows(net, family):
    rest = {port: 1 for port in UPLINKS if port != "to-spine2"}
    before = expect_split(net, "leaf1", WHOLE, families=[family])
    with net.link_down("spine2", "to-leaf1"):
        expect_equal(lambda: set(path_values(net["leaf1"], PREFIXES[family], "why")), set(rest))
        expect_split(net, "leaf1", rest, families=[family])
        moved = moves(net, before)

    assert moved == {"to-spine2": before.ports("leaf1").count("to-spine2")}


def test_peers_that_share_an_address_are_separate_members(net):
    def expect_members(ports):
        for prefix in PREFIXES.values():

            def members():
                group = group_of(net["leaf1"], prefix)
                return sorted((each["gateway"], each["interface"]) for each in group["members"])

            expect_equal(members, [("fe80::1", port) for port in ports])
        expect_split(net, "leaf1", dict.fromkeys(ports, 1))

    expect_members(UPLINKS)
    with net.link_down("leaf1", "to-spine4"):
        expect_members(UPLINKS[:3])


@pytest.mark.parametrize("family", [4, 6])
def test_show_fabric_flow_names_the_port_that_the_packet_takes(net, family):
    if family == 6:
        require("ipv6_trace")
    with one_downlink_lost(net):
        expect_split(net, "leaf1", DEGRADED, families=[family])
        trace = send(net, family=family, count=20)
        for flow, exits in zip(trace.flows, trace.exits):
            spine = exits["leaf1"].removeprefix("to-")
            for switch, ingress in (("leaf1", "to-host1"), (spine, "to-leaf1")):
                answer = net[switch].show(f"fabric flow {flow} in {ingress}")
                assert (answer["route"], answer["interface"]) == (PREFIXES[family], exits[switch])
        assert exits["leaf1"] in net["leaf1"].vtysh(f"show fabric flow {flow}")


def test_queue_pairs_that_share_a_5_tuple_spread_out(net):
    require("qp_hash")
    for family in (4, 6):
        flows = probe.flows_between(net.fabric, "host1", "host2", family, 30_000)
        trace = probe.send(net, "host1", [flows[0]._replace(qp=flow.qp) for flow in flows])
        assert_shares(trace.port_shares("leaf1"), WHOLE)


def test_the_counters_agree_with_the_wire(net):
    leaf = net["leaf1"]

    def counted():
        members = group_of(leaf, PREFIXES[4])["members"]
        return Counter({each["interface"]: each["packets"] for each in members})

    def check_measured():
        send(net, count=5000)
        assert_shares(path_values(leaf, PREFIXES[4], "measuredPercent"), DEGRADED, tolerance=2.5)

    with one_downlink_lost(net):
        expect_split(net, "leaf1", DEGRADED, families=[4])
        before = counted()
        on_the_wire = Counter(send(net).ports("leaf1"))
        expect_equal(lambda: counted() - before, on_the_wire)
        if not lacks("byte_counters"):
            eventually(check_measured)


def test_show_describes_the_route_and_the_neighbors(net):
    leaf = net["leaf1"]
    with one_downlink_lost(net):
        assert_shares(path_values(leaf, PREFIXES[4], "wantedPercent"), DEGRADED, tolerance=0.1)
        assert_shares(path_values(leaf, PREFIXES[4], "programmedPercent"), DEGRADED, tolerance=0.4)
        assert net["spine1"].show(f"fabric route {PREFIXES[4]}")["offeredBitsPerSec"] == 1200e9
        assert re.search(r"spine1 .*1200G .*20\.0%", leaf.vtysh(f"show fabric route {PREFIXES[4]}"))

    neighbors = leaf.show("fabric neighbors")["neighbors"]
    keys = ("interface", "hostname", "established", "weft", "speedBitsPerSec", "bandwidth")
    assert sorted([each[key] for key in keys] for each in neighbors) == [
        [port, port.removeprefix("to-"), True, True, 400e9, "regenerate"] for port in UPLINKS
    ]


@contextmanager
def many_prefixes(net, count):
    prefixes = [f"10.200.{n}.0/24" for n in range(count)]
    networks = [f"network {prefix}" for prefix in prefixes]
    family = "address-family ipv4 unicast"
    net["leaf2"].configure("ip route 10.200.0.0/16 10.2.1.2")
    net["leaf2"].configure_bgp("no bgp network import-check", family, *networks)
    try:
        yield prefixes
    finally:
        net["leaf2"].configure_bgp(family, *(f"no {line}" for line in networks))
        net["leaf2"].configure("no ip route 10.200.0.0/16 10.2.1.2")


def test_a_reweight_writes_no_route(net):
    leaf = net["leaf1"]
    with many_prefixes(net, 200) as prefixes:

        def check_one_path_set():
            group = leaf.show(f"fabric route {PREFIXES[4]}")["pathSet"]
            assert leaf.run("ip", "route").count(f"nhid {group} ") == len(prefixes) + 1

        eventually(check_one_path_set)
        expect_split(net, "leaf1", WHOLE, "10.200.199.1", families=[4])
        routes_before, groups_before = writes(leaf)

        with kernel_route_events(leaf) as events:
            with one_downlink_lost(net):
                expect_split(net, "leaf1", DEGRADED, "10.200.199.1", families=[4])
                expect_kernel_weights(leaf, prefixes[-1], DEGRADED)
            settle(net, WHOLE)
            expect_split(net, "leaf1", WHOLE, "10.200.199.1", families=[4])
        routes_after, groups_after = writes(leaf)

    assert events == []
    assert routes_after == routes_before
    assert groups_after > groups_before
