# SPDX-License-Identifier: GPL-2.0-or-later
"""leaf1 is a SONiC switch: zebra's real FPM stream, a real Redis, and stand-ins around them.

                 +--- spine1 ===+            --- one 400G link
  host1 -- leaf1 +              + leaf2 -- host2
                 +--- spine2 ===+            === two 400G links
"""

from contextlib import contextmanager

import pytest

from lab import probe
from lab.clos import leaf_spine
from lab.wait import eventually
from topotests.harness.expect import assert_shares, expect_equal, expect_healthy, send
from topotests.harness.sonic.switch import Sonic

PREFIX = "10.2.1.0/24"
MANY = [f"10.{100 + n // 250}.{n % 250}.0/24" for n in range(10_000)]
WHOLE = {"to-spine1": 1, "to-spine2": 1}
DEGRADED = {"to-spine1": 1, "to-spine2": 2}
GROUPS_OFF = "a reweight rewrites every route"


def describe_fabric():
    return leaf_spine(spines=2, links_per_leaf=(1, 2))


def prepare(net):
    leaf = net["leaf1"]
    net.sonic = Sonic(leaf.entered, [port.name for port in net.fabric.ports("leaf1")], fpm=True)
    leaf.zebra_options = "-M dplane_fpm_nl"
    leaf.shim_options = net.sonic.shim_options


@pytest.fixture(scope="module")
def sonic(topology):
    try:
        yield topology.sonic
    finally:
        topology.sonic.close()


def expect_weights(sonic, weights, prefixes=(PREFIX,)):
    def check():
        for prefix in prefixes:
            assert_shares(probe.percentages(sonic.orchagent.weights(prefix)), weights, 0.3)

    eventually(check)


def expect_exit(net, port):
    for family in (4, 6):
        expect_equal(lambda: set(send(net, family=family, count=200).ports("leaf1")), {port})


@contextmanager
def many_prefixes(net, sonic, prefixes):
    def check_one_path_set():
        """With the host's prefix of each family."""
        path_set = net["leaf1"].show(f"fabric route {PREFIX}")["pathSet"]
        sets = net["leaf1"].show("fabric groups")["pathSets"]
        assert [each["routes"] for each in sets if each["id"] == path_set] == [len(prefixes) + 2]

    leaf = net["leaf2"]
    leaf.ip(*(f"route add blackhole {prefix} proto 99" for prefix in prefixes))
    leaf.configure_bgp("address-family ipv4 unicast", "redistribute kernel")
    try:
        expect_weights(sonic, WHOLE, prefixes)
        eventually(check_one_path_set)
        yield
    finally:
        leaf.configure_bgp("address-family ipv4 unicast", "no redistribute kernel")
        leaf.ip("route flush proto 99")
        expect_equal(lambda: sonic.orchagent.held["ROUTE_TABLE"].keys() & prefixes, set())


@contextmanager
def in_mode(net, mode):
    def set_mode(name):
        for switch in net.fabric.switches:
            net[switch].configure_bgp(f"bgp fabric mode {name}")

    set_mode(mode)
    try:
        yield
    finally:
        set_mode("capacity")


def test_a_reweight_of_10000_prefixes_is_one_group_write(net, sonic):
    expect_healthy(net["leaf1"])
    assert not any(GROUPS_OFF in each for each in net["leaf1"].show("fabric check")["warnings"])
    writes = sonic.orchagent.writes
    with many_prefixes(net, sonic, MANY):
        # The routes may still be on their way from an earlier set, which has the same weights.
        group = str(net["leaf1"].show(f"fabric route {PREFIX}")["pathSet"])
        routes = sonic.orchagent.held["ROUTE_TABLE"]
        expect_equal(lambda: {routes[each]["nexthop_group"] for each in (PREFIX, *MANY)}, {group})
        routes_before, groups_before = writes["ROUTE_TABLE"], writes["NEXTHOP_GROUP_TABLE", group]
        with net.link_down("spine1", "to-leaf2-1"):
            expect_weights(sonic, DEGRADED, MANY)
            expect_healthy(net["leaf1"])
            assert writes["ROUTE_TABLE"] == routes_before
            assert writes["NEXTHOP_GROUP_TABLE", group] == groups_before + 1


def test_without_fpm_groups_the_routes_carry_the_new_weights(net, sonic):
    leaf = net["leaf1"]
    leaf.configure("no fpm use-next-hop-groups")
    try:
        assert any(GROUPS_OFF in each for each in leaf.show("fabric check")["warnings"])
        with many_prefixes(net, sonic, MANY[:500]):
            assert "nexthop_group" not in sonic.orchagent.held["ROUTE_TABLE"][MANY[0]]
            with net.link_down("spine1", "to-leaf2-1"):
                expect_weights(sonic, DEGRADED, [*MANY[:500], "2001:db8:2:1::/64"])
                expect_healthy(leaf)
            expect_weights(sonic, WHOLE, MANY[:500])
    finally:
        leaf.configure("fpm use-next-hop-groups")


def test_counters_drive_dynamic_mode(net, sonic):
    def check_relieved():
        assert probe.percentages(sonic.orchagent.weights(PREFIX))["to-spine2"] < 35

    expect_weights(sonic, WHOLE)
    with in_mode(net, "dynamic"):
        sonic.extra_bytes_per_s["to-spine2"] = 0.98 * 400e9 / 8
        try:
            eventually(check_relieved)
            expect_healthy(net["leaf1"])
        finally:
            sonic.extra_bytes_per_s.clear()
    expect_weights(sonic, WHOLE)


def test_a_pin_is_an_acl_entry_that_fails_over_and_survives_a_restart_of_redis(net, sonic):
    leaf = net["leaf1"]
    with in_mode(net, "static"), leaf.bgp_configured("bgp fabric uplinks to-spine1 to-spine2"):
        expect_exit(net, "to-spine1")
        net["host1"].run("ping", "-c1", "-W5", "10.1.1.1")
        with net.link_down("spine1", "to-leaf1"):
            expect_exit(net, "to-spine2")
        expect_exit(net, "to-spine1")

        sonic.stop()
        eventually(lambda: check_problem(leaf, "cannot use"))
        sonic.start()
        expect_weights(sonic, WHOLE)
        expect_healthy(leaf)
        expect_exit(net, "to-spine1")

        with leaf.bgp_configured("neighbor to-spine1 shutdown"):
            expect_exit(net, "to-spine2")


def check_problem(switch, words):
    assert any(words in each for each in switch.show("fabric check")["problems"])
