# SPDX-License-Identifier: GPL-2.0-or-later
"""Pins, and how they let go and return. tenant_fabric.py draws the topology."""

import pytest

from lab import probe
from lab.flows import Flow
from lab.wait import eventually
from topotests.harness.abilities import lacks, require
from topotests.harness.expect import expect_equal, expect_healthy, forwarded_by_kernel
from topotests.harness.writes import writes
from topotests.static.tenant_fabric import (
    SPINES,
    address_of,
    check_exits,
    expect_exits,
    introduce_hosts,
    kernel_rules,
    learned,
    pin_of,
    tenant_fabric,
    uplinks_line,
)

RED_PINS = {"host11": "spine1", "host12": "spine2", "host13": "spine3"}


def describe_fabric():
    return tenant_fabric()


def expect_pins(net, pins=RED_PINS, targets="host21 host31"):
    for source, spine in pins.items():
        expect_exits(net, source, targets, [spine])


@pytest.fixture
def net(topology):
    """Pinned, and with no memory of earlier tests' failures, which would count as flapping."""
    topology.wait_until_converged()
    introduce_hosts(topology)
    for leaf in ("leaf1", "leaf2", "leaf3"):
        topology[leaf].configure_bgp(uplinks_line(SPINES[::-1]), uplinks_line())
    expect_pins(topology)
    yield topology
    assert topology.dead_daemons() == []


def test_downlinks_are_pinned_in_turn_and_alike_on_every_leaf(net):
    expect_exits(net, "host14", "host22", ["spine1"])
    expect_exits(net, "host15", "host23", ["spine2"])
    expect_exits(net, "host21", "host11", ["spine1"])
    expect_exits(net, "host31", "host11", ["spine1"])
    expect_exits(net, "host22", "host14", ["spine2"])
    expect_exits(net, "host32", "host14", ["spine2"])

    before = [forwarded_by_kernel(net[leaf]) for leaf in ("leaf1", "leaf2")]
    check_exits(net, "host12", "host21", ["spine2"])
    after = [forwarded_by_kernel(net[leaf]) for leaf in ("leaf1", "leaf2")]
    if not lacks("own_pipeline"):
        assert max(b - a for a, b in zip(before, after)) < 20
    expect_healthy(net["leaf1"])


def test_show_explains_tenant_and_pin(net):
    for family in (4, 6):
        pin = pin_of(net, "host12", family)
        assert (pin["tenant"], pin["pinned"], pin["now"]) == ("red", "to-spine2", ["to-spine2"])
        assert (pin["state"], pin["automatic"]) == ("pinned", True)

        flow = Flow(address_of(net, "host12", family), address_of(net, "host21", family), 50000, 7)
        told = net["leaf1"].show(f"fabric flow {flow}")
        assert (told["tenant"], told["pin"], told["interface"]) == ("red", "to-spine2", "to-spine2")
    assert "tenant red -> pin to-spine2 -> " in net["leaf1"].vtysh(f"show fabric flow {flow}")


def test_a_new_port_moves_no_pin(net):
    net["leaf1"].ip("link add name to-host10 up type veth peer name spare")
    try:
        net["leaf1"].ip("link set dev spare up", "address add 10.1.10.1/24 dev to-host10",
                        "neighbor add 10.1.10.2 lladdr 02:00:00:00:00:10 dev to-host10")

        def check():
            assert "10.1.10.2" in learned(net["leaf1"])

        eventually(check)
        for source, spine in RED_PINS.items():
            check_exits(net, source, "host21", [spine])
    finally:
        net["leaf1"].ip("link del dev to-host10")


def test_a_tenants_route_is_pinned_however_short_its_as_path(net):
    leaf, line = net["leaf1"], "neighbor fabric route-map SHORT in"

    def hops():
        paths = leaf.show("bgp ipv4 unicast 10.1.21.2/32").get("paths", [])
        return [path["aspath"]["length"] for path in paths]

    leaf.configure("route-map SHORT permit 10",
                   f"set as-path exclude {net.fabric.switches['leaf2'].asn}")
    leaf.configure_bgp("address-family ipv4 unicast", line)
    try:
        expect_equal(hops, [1, 1, 1])
        expect_pins(net)
    finally:
        leaf.configure_bgp("address-family ipv4 unicast", f"no {line}")
    expect_equal(hops, [2, 2, 2])


def test_an_explicit_pin_is_edited_and_removed(net):
    leaf = net["leaf1"]
    sources = [net.fabric.subnet("host11", family) for family in (4, 6)]
    rules = leaf.show("fabric summary")["shim"]["rules"], kernel_rules(leaf)

    for spine in ("spine3", "spine2"):
        leaf.configure_bgp(*(f"bgp fabric pin {source} uplink to-{spine}" for source in sources))
        expect_pins(net, RED_PINS | {"host11": spine}, "host21")
        assert leaf.show("fabric summary")["shim"]["rules"] == rules[0] + len(sources)
    # Packets that come in on an uplink are not pinned, and a local destination stays local.
    leaf.configure_bgp("bgp fabric pin 10.1.21.0/24 uplink to-spine3")
    check_exits(net, "host21", "host11", ["spine1"])
    check_exits(net, "host11", "host12", ["host12"])

    leaf.configure_bgp(*(f"no bgp fabric pin {source}" for source in [*sources, "10.1.21.0/24"]))
    expect_pins(net)
    assert (leaf.show("fabric summary")["shim"]["rules"], kernel_rules(leaf)) == rules


def test_a_local_failure_moves_only_its_own_sources_and_writes_no_route(net):
    leaf = net["leaf1"]

    def settled_writes():
        before = writes(leaf)[0]
        check_exits(net, "host12", "host21", ["spine2"])
        assert writes(leaf)[0] == before
        return before

    before = eventually(settled_writes)
    with net.link_down("spine1", "to-leaf1"):
        expect_exits(net, "host11", "host21", ["spine2", "spine3"])
        expect_pins(net, {"host12": "spine2", "host13": "spine3"})
        expect_equal(lambda: pin_of(net, "host11").get("why"), "to-spine1 has no session")
        pin = pin_of(net, "host11")
        assert (pin["state"], pin["now"]) == ("fallback", ["to-spine2", "to-spine3"])
        assert pin_of(net, "host12")["state"] == "pinned"
        after = writes(leaf)[0]
        assert (after["bgpd"], after["zapi"]) == (before["bgpd"], before["zapi"])
        # Each of the 8 remote hosts has two routes. These writes remove the port's own fe80::/64.
        assert max(after[layer] - before[layer] for layer in ("zebra", "shim")) <= 2
    expect_pins(net)


def test_the_fallback_follows_capacity_and_hashes_the_queue_pair(net):
    with net.port_speeds("leaf1", {"to-spine3": 100}), net.link_down("spine1", "to-leaf1"):
        expect_exits(net, "host11", "host21", {"spine2": 4, "spine3": 1})
        require("qp_hash")
        ends = address_of(net, "host11", 4), address_of(net, "host21", 4)
        trace = probe.send(net, "host11", [Flow(*ends, 50000, qp) for qp in range(2, 202)])
        assert trace.neighbor_shares("leaf1").keys() == {"spine2", "spine3"}


@pytest.mark.parametrize("spine", ["spine1", "spine3"])
def test_a_remote_failure_unpins_only_the_routes_that_lost_a_path(net, spine):
    others = [each for each in SPINES if each != spine]
    source = next(host for host, pinned in RED_PINS.items() if pinned == spine)
    with net.link_down("leaf2", f"to-{spine}"):
        for host in RED_PINS:
            expect_exits(net, host, "host21", others)
        expect_pins(net, targets="host31")
        assert pin_of(net, source)["why"] == f"1 of 2 prefixes have no path by to-{spine}"
        assert pin_of(net, "host12")["why"] == "1 of 2 prefixes have no path by another uplink"
    expect_pins(net)


def test_pin_fallback_affected_keeps_the_other_pins(net):
    net["leaf1"].configure_bgp("bgp fabric pin-fallback affected")
    try:
        with net.link_down("leaf2", "to-spine1"):
            expect_exits(net, "host11", "host21", ["spine2", "spine3"])
            check_exits(net, "host11", "host31", ["spine1"])
            check_exits(net, "host12", "host21", ["spine2"])
            check_exits(net, "host13", "host21", ["spine3"])
    finally:
        net["leaf1"].configure_bgp("bgp fabric pin-fallback all")


def test_a_spine_fails_for_every_leaf(net):
    ports = [port.name for port in net.fabric.ports("spine1")]
    net["spine1"].ip(*(f"link set dev {port} down" for port in ports))
    try:
        for source, target in (("host11", "host21"), ("host21", "host31"), ("host31", "host11")):
            expect_exits(net, source, target, ["spine2", "spine3"])
        for source, target in (("host12", "host21"), ("host22", "host32"), ("host32", "host14")):
            expect_exits(net, source, target, ["spine2"])
    finally:
        net["spine1"].ip(*(f"link set dev {port} up" for port in ports))
    for source, target in (("host11", "host21"), ("host21", "host31"), ("host31", "host11")):
        expect_exits(net, source, target, ["spine1"])


@pytest.mark.parametrize("line", ["neighbor to-leaf1 shutdown", "bgp graceful-shutdown"])
def test_a_pin_lets_go_with_bgp_while_its_link_is_up(net, line):
    with net["spine1"].bgp_configured(line):
        expect_exits(net, "host11", "host21", ["spine2", "spine3"])
        assert pin_of(net, "host11")["state"] == "fallback"
        # A drained uplink counts as down, so the other pins hold.
        expect_exits(net, "host12", "host21", ["spine2"])
    expect_pins(net)


def test_pins_wait_for_a_path_that_keeps_flapping(net):
    def flap():
        with net["spine1"].bgp_configured("bgp graceful-shutdown"):
            eventually(lambda: check_why("no path by to-spine1"))
        return eventually(lambda: check_why("flapping", pinned=True))

    def check_why(text, pinned=False):
        pin = pin_of(net, "host11")
        assert text in pin.get("why", "") or (pinned and pin["state"] == "pinned")
        return pin

    assert flap()["state"] == "pinned"

    # Each try is one more flap, so the wait soon outlasts the check.
    def check_held():
        assert flap()["state"] == "fallback"
        check_exits(net, "host11", "host21", SPINES)

    eventually(check_held)
    expect_pins(net)

    eventually(check_held)
    net["leaf1"].vtysh("clear fabric dampening")
    assert flap()["state"] == "pinned"
    expect_pins(net)
