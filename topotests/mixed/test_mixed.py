# SPDX-License-Identifier: GPL-2.0-or-later
"""Weft on the leaves, and a different make of router for each spine.

        spine1 (Weft)    bird    gobgp    frr (unpatched)
                   \\\\\\\\             ////              every leaf to every spine, numbered
           host1 -- leaf1             leaf2 -- host2
"""

import re
from contextlib import ExitStack

import pytest

from lab.clos import leaf_spine
from lab.fabric import FAMILIES
from lab.network import set_switch_sysctls
from lab.node import stop
from lab.wait import eventually
from topotests.harness.changes import configured, losing_nothing
from topotests.harness.colors import neighbors_on
from topotests.harness.expect import (
    assert_shares,
    expect_equal,
    expect_healthy,
    send,
    session_drops,
)
from topotests.harness.other_routers import (
    ask_plain_frr,
    start_bird,
    start_gobgp,
    start_plain_frr,
)

OTHERS = {"bird": start_bird, "gobgp": start_gobgp, "frr": start_plain_frr}
SPINES = ("spine1", *OTHERS)
HOSTS = {"leaf1": "host1", "leaf2": "host2"}
# Over four standard deviations of that many flows.
FLOWS, POINTS = 600, 9
COLORS = [
    "bgp fabric advertise 0.0.0.0/0 color 1",
    "bgp fabric advertise ::/0 color 1",
    "bgp fabric class 1 dscp 26 color 1",
]


def sessions(fabric, leaf, spine):
    return neighbors_on(fabric, fabric.port(leaf, f"to-{spine}"))


def describe_fabric():
    fabric = leaf_spine(spines=1, links_per_leaf=(1, 1), numbered=True)
    for spine in OTHERS:
        fabric.add_outsider(spine)
        for leaf in HOSTS:
            fabric.connect(leaf, spine, numbered=True)
            for family, address in zip(FAMILIES, sessions(fabric, leaf, spine)):
                fabric.switches[leaf].bgp_lines += [
                    f"neighbor {address} remote-as external",
                    f"neighbor {address} timers connect 1",
                    f"address-family ipv{family} unicast",
                    f"neighbor {address} activate",
                    "exit-address-family",
                ]
    return fabric


@pytest.fixture(scope="module", autouse=True)
def other_spines(topology):
    with ExitStack() as cleanup:
        for name, start in OTHERS.items():
            set_switch_sysctls(topology[name])
            # Or the probe would count a packet that passes through as delivered.
            del topology.fabric.hosts[name]
            for process in start(topology, name):
                cleanup.callback(stop, process)
        expect_spines(topology, SPINES)
        yield


def expect_spines(net, spines, weights=None):
    """Waits until every packet arrives, and just these spines carry them, both ways."""

    def check(leaf, source, target, family):
        trace = send(net, target, family=family, count=FLOWS, source=source)
        assert (trace.lost, trace.duplicated) == (0, 0)
        assert set(trace.neighbor_shares(leaf)) == set(spines)
        if weights:
            assert_shares(trace.neighbor_shares(leaf), dict(zip(spines, weights)), POINTS)

    for family in FAMILIES:
        eventually(lambda: check("leaf1", "host1", "host2", family))
        eventually(lambda: check("leaf2", "host2", "host1", family))


def pins(net, leaf):
    """Each of the host's four addresses gets a spine of its own."""
    lines = ["bgp fabric uplinks " + " ".join(f"to-{spine}" for spine in SPINES)]
    for family, length in ((4, 32), (6, 128)):
        for address, spine in zip(net.fabric.addresses(HOSTS[leaf], family), SPINES):
            lines.append(f"bgp fabric pin {address}/{length} uplink to-{spine}")
    return lines


def in_mode(net, mode, more=()):
    lines = {name: [f"bgp fabric mode {mode}"] for name in net.fabric.switches}
    for leaf in HOSTS:
        lines[leaf] += ["bgp fabric downlink-bandwidth", *more]
        lines[leaf] += pins(net, leaf) if mode == "static" else []
    return configured(net, lines)


@pytest.mark.parametrize(
    "mode, more",
    [("capacity", []), ("dynamic", []), ("static", []), ("capacity", COLORS)],
    ids=["capacity", "dynamic", "static", "colors"],
)
def test_entering_a_mode_and_draining_each_make_resets_and_loses_nothing(net, mode, more):
    drops = {leaf: session_drops(net[leaf]) for leaf in HOSTS}
    with losing_nothing(net, "host1", "host2"), in_mode(net, mode, more):
        for spine in OTHERS:
            both = sessions(net.fabric, "leaf1", spine)
            with net["leaf1"].bgp_configured(*(f"neighbor {each} fabric-drain" for each in both)):
                expect_spines(net, set(SPINES) - {spine})
        expect_spines(net, SPINES, (1, 1, 1, 1))
        for leaf in HOSTS:
            expect_healthy(net[leaf])
    assert {leaf: session_drops(net[leaf]) for leaf in HOSTS} == drops


def test_a_slow_link_to_another_make_gets_its_share(net):
    slow = {"to-bird": 100, "to-gobgp": 100}
    with net.port_speeds("leaf1", slow), net.port_speeds("leaf2", slow):
        expect_spines(net, SPINES, (4, 1, 1, 4))


def test_a_tenants_host_routes_cross_every_make(net):
    tenant = ["bgp fabric tenant red route-target 65000:1"] + [
        f"bgp fabric tenant red source {net.fabric.subnet(host, family)}"
        for host in HOSTS.values()
        for family in FAMILIES
    ]
    trust = [f"neighbor {each} fabric-trust"
             for leaf in HOSTS for each in sessions(net.fabric, "spine1", leaf)]
    with net["spine1"].bgp_configured(*trust), in_mode(net, "static", tenant):
        for target in ("10.2.1.2/32", "2001:db8:2:1::2/128"):
            family = "ipv6" if ":" in target else "ipv4"
            expect_equal(
                lambda: [
                    "RT:65000:1" in path.get("extendedCommunity", {}).get("string", "")
                    for path in net["leaf1"].show(f"bgp {family} {target}").get("paths", [])
                ],
                [True] * len(SPINES),
            )
        expect_spines(net, SPINES, (1, 1, 1, 1))


def warned_of(switch, words):
    return {each.split()[1] for each in switch.show("fabric check")["warnings"] if words in each}


def test_a_neighbor_that_misreads_a_large_bandwidth_is_sent_small_ones_only_if_asked(net):
    leaf, frr = net["leaf1"], sessions(net.fabric, "leaf1", "frr")

    def read_by_frr():
        shown = ask_plain_frr(net["frr"], "show bgp ipv4 10.1.1.0/24")
        return [int(each) for each in re.findall(r"LB:\d+:(\d+)", shown)]

    asked = [f"neighbor {each} fabric-bandwidth regenerate" for each in frr]
    expect_equal(lambda: warned_of(leaf, "misreads"), set())
    with leaf.bgp_configured("bgp fabric downlink-bandwidth"):
        expect_equal(lambda: warned_of(leaf, "misreads"), set(frr))
        with net.port_speeds("leaf1", {"to-host1": 25}):
            with leaf.bgp_configured(*asked):
                expect_equal(lambda: [round(each * 8 / 1e9) for each in read_by_frr()], [25])
            # Beside a healthy router's route with no value, this one could take all the traffic.
            expect_equal(read_by_frr, [])
            expect_equal(lambda: warned_of(leaf, "misreads"), set(frr))
            leaf.configure_bgp(*asked)
            expect_equal(lambda: len(read_by_frr()), 1)
        expect_equal(read_by_frr, [])
        scaled = (f"neighbor {each} fabric-bandwidth regenerate scale 1000" for each in frr)
        with leaf.bgp_configured(*scaled):
            expect_equal(read_by_frr, [50_000_000])
            expect_equal(lambda: warned_of(leaf, "misreads"), set())


def test_check_warns_of_colors_sent_to_frr_and_of_communities_withheld(net):
    leaf, bird = net["leaf1"], sessions(net.fabric, "leaf1", "bird")[0]
    with configured(net, {"leaf1": COLORS}):
        expect_equal(lambda: warned_of(leaf, "SR-TE"), {sessions(net.fabric, "leaf1", "frr")[0]})
    expect_equal(lambda: warned_of(leaf, "SR-TE"), set())

    line = f"neighbor {bird} send-community extended"
    leaf.configure_bgp("address-family ipv4 unicast", f"no {line}")
    try:
        expect_equal(lambda: warned_of(leaf, "send-community"), {bird})
    finally:
        leaf.configure_bgp("address-family ipv4 unicast", line)
