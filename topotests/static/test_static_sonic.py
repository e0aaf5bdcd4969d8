# SPDX-License-Identifier: GPL-2.0-or-later
"""Tenants on a SONiC leaf, whose chip has one routing table. tenant_fabric.py has the topology."""

from contextlib import closing
from itertools import permutations

import pytest

from lab import probe
from lab.fabric import FAMILIES
from lab.wait import eventually
from topotests.harness.expect import expect_equal, expect_healthy
from topotests.harness.sonic.switch import FPM_LINES, Sonic
from topotests.static.tenant_fabric import (
    address_of,
    assert_kept_apart,
    check_exits,
    expect_exits,
    introduce_hosts,
    tenant_fabric,
)

SPINES = ("spine1", "spine2")
STRANGERS = [*permutations(("host11", "host13", "host14"), 2), ("host11", "host22"),
             ("host11", "host23"), ("host13", "host21"), ("host14", "host21")]


def describe_fabric():
    return tenant_fabric({"leaf1": ("red", "red", "blue", None), "leaf2": ("red", "blue", None)},
                         SPINES)


def prepare(net):
    net.sonic = Sonic.beneath(net, "leaf1")


@pytest.fixture(scope="module")
def sonic(topology):
    with closing(topology.sonic):
        topology["leaf1"].configure(*FPM_LINES)
        yield topology.sonic


@pytest.fixture
def net(topology, sonic):
    topology.wait_until_converged()
    introduce_hosts(topology)
    expect_pins(topology)
    return topology


def expect_pins(net):
    expect_exits(net, "host11", "host21", ["spine1"])
    expect_exits(net, "host12", "host21", ["spine2"])
    expect_exits(net, "host13", "host22", ["spine1"])
    expect_exits(net, "host14", "host23", ["spine2"])


def removals(sonic, keys):
    return sum(sonic.asic.writes["remove", key] for key in keys)


def fence(sonic):
    keys = [key for key in list(sonic.asic.entries) if key.endswith("_FENCE")]
    assert keys
    return keys


def expect_problem(net, words):
    def check():
        assert words in str(net["leaf1"].show("fabric check")["problems"])

    eventually(check)


def test_a_tenant_reaches_its_own_hosts_and_no_others(net):
    expect_exits(net, "host11", "host12", ["host12"])
    expect_exits(net, "host21", "host11", ["spine1"])
    assert_kept_apart(net, *STRANGERS)
    expect_healthy(net["leaf1"])


def test_a_forged_source_is_dropped(net):
    flows = [flow._replace(source=address_of(net, "host11", family))
             for family in FAMILIES for target in ("host12", "host21")
             for flow in probe.flows_between(net.fabric, "host13", target, family, 10)]
    assert probe.send(net, "host13", flows).exits == [{"host13": "eth0"}] * len(flows)


def test_a_pin_fails_over(net):
    with net.link_down("spine1", "to-leaf1"):
        expect_exits(net, "host11", "host21", ["spine2"])
        assert_kept_apart(net, *STRANGERS)


def test_a_tagged_aggregate_takes_the_place_of_its_hosts_entries(net, sonic):
    def redirected():
        return {each["DST_IP"] for each in list(sonic.asic.entries.values())
                if "REDIRECT_ACTION" in each and each.get("SRC_IP") == "10.1.0.0/16"}

    def on_spines(*lines):
        for spine in SPINES:
            net[spine].configure_bgp("address-family ipv4 unicast", *lines)

    assert redirected() == {"10.1.21.2/32"}
    for spine in SPINES:
        net[spine].configure("route-map RED permit 10", "set extcommunity rt 65000:1")
    on_spines("aggregate-address 10.1.0.0/16 route-map RED")
    try:
        expect_equal(redirected, {"10.1.0.0/16"})
        expect_pins(net)
        check_exits(net, "host11", "host12", ["host12"])
        assert_kept_apart(net, *STRANGERS)
    finally:
        on_spines("no aggregate-address 10.1.0.0/16")
        expect_equal(redirected, {"10.1.21.2/32"})


def test_a_shim_that_dies_and_returns_rewrites_no_entry(net, sonic):
    leaf, keys = net["leaf1"], list(sonic.asic.entries)
    before = removals(sonic, keys)
    leaf.stop_shim(kill=True)
    check_exits(net, "host12", "host21", ["spine2"])
    leaf.start_shim()
    expect_healthy(leaf)
    expect_equal(lambda: sorted(sonic.asic.entries), sorted(keys))
    assert removals(sonic, keys) == before


def test_without_a_shim_tenants_stay_apart(net, sonic):
    leaf, keys = net["leaf1"], fence(sonic)
    before = removals(sonic, keys)
    leaf.stop_shim()
    try:
        expect_equal(lambda: sorted(sonic.asic.entries), sorted(keys))
        check_exits(net, "host11", "host12", ["host12"])
        assert_kept_apart(net, *STRANGERS)
    finally:
        leaf.start_shim()
    expect_pins(net)
    assert removals(sonic, keys) == before


def test_a_table_that_is_too_small_gives_up_pins_and_then_remote_hosts(net, sonic):
    def restart(*options):
        leaf.stop_shim()
        leaf.shim_options = [*usual, *options]
        leaf.start_shim()

    def check_that_one_tenant_gets_through():
        lost = [probe.send(net, near, probe.flows_between(net.fabric, near, far, 4, 10)).lost
                for near, far in (("host11", "host21"), ("host13", "host22"))]
        assert sorted(lost) == [0, 10]

    leaf, usual = net["leaf1"], net["leaf1"].shim_options
    fence_size = sum(key.startswith("WEFT_V4") for key in fence(sonic))
    try:
        restart("--backend-option", f"max-acl-entries={fence_size + 2}")
        expect_problem(net, "traffic ignores its classes and pins")
        expect_exits(net, "host11", "host21", SPINES)
        assert_kept_apart(net, *STRANGERS)

        restart("--backend-option", f"max-acl-entries={fence_size + 1}")
        expect_problem(net, "tenants lack some of their remote routes")
        eventually(check_that_one_tenant_gets_through)
        check_exits(net, "host11", "host12", ["host12"])
        assert_kept_apart(net, *STRANGERS)
    finally:
        restart()


def test_the_fence_goes_with_the_last_tenant(net, sonic):
    lines = [line for line in net.fabric.switches["leaf1"].bgp_lines if " tenant " in line]
    net["leaf1"].configure_bgp("no bgp fabric tenant red", "no bgp fabric tenant blue")
    try:
        expect_equal(lambda: [key for key in list(sonic.asic.entries) if "FENCE" in key], [])
        expect_exits(net, "host11", "host13", ["host13"])
    finally:
        net["leaf1"].configure_bgp(*lines)
