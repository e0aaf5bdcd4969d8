# SPDX-License-Identifier: GPL-2.0-or-later
"""Taking a link or a spine out for maintenance, in every mode.

            spine1      spine2      spine3
               \\\\        ||        //        every leaf to every spine, unnumbered
             leaf1               leaf2
     host1  host2  host3      host4  host5  host6

In static mode the Nth host of a leaf is pinned to spineN.
"""

from contextlib import ExitStack

import pytest

from lab import probe
from lab.clos import leaf_spine
from lab.load import steady_traffic
from lab.wait import eventually
from topotests.harness.changes import configured, losing_nothing
from topotests.harness.expect import assert_shares, expect_equal, session_drops

SPINES = ("spine1", "spine2", "spine3")
LEAVES = ("leaf1", "leaf2")
# Of each family, and over four standard deviations of that many.
FLOWS, POINTS = 600, 9
FEW_FLOWS = 100

# Each takes the cable from leaf1 to spine1 out of use.
DRAINS = {
    "leaf-link": ("leaf1", "neighbor to-spine1 fabric-drain"),
    "spine-link": ("spine1", "neighbor to-leaf1 fabric-drain"),
    "spine": ("spine1", "bgp fabric drain"),
    "graceful-link": ("leaf1", "neighbor to-spine1 graceful-shutdown"),
    "graceful-spine": ("spine1", "bgp graceful-shutdown"),
}


def describe_fabric():
    return leaf_spine(spines=3, links_per_leaf=(1, 1), hosts_per_leaf=3)


def leaf_of(net, host):
    return net.fabric.hosts[host].gateway.node


def expect_spines(net, source, target, spines, **fields):
    """Waits until every packet arrives, and these spines carry equal shares."""
    count = FLOWS if len(spines) > 1 else FEW_FLOWS

    def check(family):
        flows = probe.flows_between(net.fabric, source, target, family, count)
        trace = probe.send(net, source, [flow._replace(**fields) for flow in flows])
        assert (trace.lost, trace.duplicated) == (0, 0)
        shares = trace.neighbor_shares(leaf_of(net, source))
        assert_shares(shares, dict.fromkeys(spines, 1), POINTS)

    for family in (4, 6):
        eventually(lambda: check(family))


def expect_both_ways(net, spines, **fields):
    expect_spines(net, "host1", "host4", spines, **fields)
    expect_spines(net, "host4", "host1", spines, **fields)


def in_mode(net, mode):
    lines = {name: [f"bgp fabric mode {mode}"] for name in net.fabric.switches}
    for leaf in LEAVES if mode == "static" else ():
        lines[leaf].append("bgp fabric uplinks to-spine1 to-spine2 to-spine3")
    return configured(net, lines)


def drained_links(switch):
    links = switch.show("fabric drain")["links"]
    return {link["neighbor"]: (link["by"], link["state"]) for link in links}


@pytest.mark.parametrize("mode", ["capacity", "dynamic"])
def test_weights_leave_in_both_directions_and_come_back_with_no_loss(net, mode):
    drops = {name: session_drops(net[name]) for name in LEAVES}
    with in_mode(net, mode):
        expect_both_ways(net, SPINES)
        with losing_nothing(net, "host1", "host4"):
            for switch, line in DRAINS.values():
                with net[switch].bgp_configured(line):
                    expect_both_ways(net, SPINES[1:])
                expect_both_ways(net, SPINES)
    assert {name: session_drops(net[name]) for name in LEAVES} == drops


def test_only_the_pins_of_a_drained_uplink_move(net):
    with in_mode(net, "static"):
        expect_both_ways(net, ["spine1"])
        with losing_nothing(net, "host1", "host4"):
            for switch, line in DRAINS.values():
                with net[switch].bgp_configured(line):
                    expect_both_ways(net, SPINES[1:])
                    expect_spines(net, "host2", "host4", ["spine2"])
                    why = net["leaf1"].show("fabric pins")["pins"][0]["why"]
                    assert why.endswith("to-spine1, which is drained")
                expect_both_ways(net, ["spine1"])


@pytest.mark.parametrize(
    "mode, drain", [("capacity", "spine"), ("dynamic", "graceful-spine"), ("static", "leaf-link")]
)
def test_colors_go_to_their_backup_or_fallback_and_are_never_dropped(net, mode, drain):
    """DSCP 1 takes spine1's colour, and DSCP 0 the primary copy, which is spine1's as well."""
    lines = {spine: [f"neighbor fabric fabric-color {spine[-1]}"] for spine in SPINES}
    for leaf in LEAVES:
        lines[leaf] = [
            *(f"neighbor to-{spine} fabric-color {spine[-1]}" for spine in SPINES),
            *(f"bgp fabric advertise {each} color 1 backup all" for each in ("0.0.0.0/0", "::/0")),
            "bgp fabric class 1 dscp 1 color 1",
            "bgp fabric color 1 fallback 3",
        ]
    for each in lines.values():
        each.insert(0, f"bgp fabric mode {mode}")

    with configured(net, lines):
        expect_both_ways(net, ["spine1"], dscp=1)
        expect_both_ways(net, ["spine1"], dscp=0)
        switch, line = DRAINS[drain]
        with losing_nothing(net, "host1", "host4"), net[switch].bgp_configured(line):
            expect_both_ways(net, ["spine3"], dscp=1)
            expect_both_ways(net, SPINES[1:], dscp=0)
            net["leaf1"].configure_bgp("bgp fabric color 1 fallback drop")
            expect_spines(net, "host1", "host4", ["spine1"], dscp=1)
        expect_both_ways(net, ["spine1"], dscp=0)


def test_the_last_path_is_never_drained(net):
    leaf = net["leaf1"]
    with leaf.bgp_configured("neighbor to-spine1 fabric-drain"):
        expect_both_ways(net, SPINES[1:])
        with net.link_down("leaf1", "to-spine2"), net.link_down("leaf1", "to-spine3"):
            expect_both_ways(net, ["spine1"])
            paths = leaf.show("fabric route 10.2.1.0/24")["paths"]
            assert [path["why"] for path in paths] == ["drained, but there is no other path"]
            with steady_traffic(net, "host1", "host4", 5):
                expect_equal(
                    lambda: [each.get("why") for each in leaf.show("fabric drain")["links"]],
                    ["some routes have no better path"],
                )


def test_a_drained_leaf_still_serves_its_hosts_and_a_spine_can_be_drained_too(net):
    with net["leaf2"].bgp_configured("bgp fabric drain"):
        expect_equal(lambda: list(drained_links(net["spine1"])), ["to-leaf2"])
        expect_both_ways(net, SPINES)
        with net["spine1"].bgp_configured("bgp fabric drain"):
            expect_both_ways(net, SPINES[1:])


def test_show_says_at_both_ends_when_the_link_is_quiet(net):
    leaf, spine = net["leaf1"], net["spine1"]
    expect_equal(lambda: leaf.show("fabric drain"), {"links": [], "quiet": False})
    # leaf2 is told to ignore the drain, so the link is quiet in one direction only.
    stubborn = ["address-family ipv4 unicast", "neighbor to-spine1 weight 10"]
    net["leaf2"].configure_bgp(*stubborn)
    with ExitStack() as drain, ExitStack() as traffic:
        traffic.enter_context(steady_traffic(net, "host1", "host4", 5))
        traffic.enter_context(steady_traffic(net, "host4", "host1", 5))
        drain.enter_context(leaf.bgp_configured("neighbor to-spine1 fabric-drain"))
        try:
            expect_equal(
                lambda: [each.get("why") for each in leaf.show("fabric drain")["links"]],
                ["the neighbor is still sending"],
            )
            assert drained_links(leaf) == {"to-spine1": ("fabric-drain", "draining")}
        finally:
            net["leaf2"].configure_bgp(stubborn[0], f"no {stubborn[1]}")
        expect_equal(lambda: drained_links(leaf), {"to-spine1": ("fabric-drain", "quiet")})
        expect_equal(lambda: drained_links(spine), {"to-leaf1": ("the neighbor", "quiet")})
        assert "1 of 1 drained links are quiet" in leaf.vtysh("show fabric drain")
        assert "quiet" in [row.get("drain") for row in leaf.show("fabric neighbors")["neighbors"]]
        warnings = leaf.show("fabric check")["warnings"]
        assert "neighbor to-spine1 is drained, by fabric-drain" in warnings

        # Its queues in the hosts would hold probes back for longer than they are waited for.
        traffic.close()
        with losing_nothing(net, "host2", "host5"), net.link_down("leaf1", "to-spine1"):
            expect_both_ways(net, SPINES[1:])
    expect_equal(lambda: drained_links(spine), {})
