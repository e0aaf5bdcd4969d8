# SPDX-License-Identifier: GPL-2.0-or-later
"""leaf1 is a SONiC switch: zebra's real FPM stream, a real Redis, and stand-ins around them.

                 +--- spine1 ===+            --- one 400G link
  host1 -- leaf1 +              + leaf2 -- host2
                 +--- spine2 ===+            === two 400G links
"""

import time
from contextlib import contextmanager

import pytest

from lab.clos import leaf_spine
from lab.wait import eventually
from topotests.harness.expect import expect_equal, expect_healthy, expect_split, send
from topotests.harness.sonic.switch import Sonic

PREFIX = "10.2.1.0/24"
MANY = [f"10.{100 + n // 250}.{n % 250}.0/24" for n in range(500)]
WHOLE = {"to-spine1": 1, "to-spine2": 1}
DEGRADED = {"to-spine1": 1, "to-spine2": 2}
LEAST_INTERVAL_S = 10


def describe_fabric():
    return leaf_spine(spines=2, links_per_leaf=(1, 2))


def prepare(net):
    net.sonic = Sonic.beneath(net, "leaf1")


@pytest.fixture(scope="module")
def sonic(topology):
    try:
        yield topology.sonic
    finally:
        topology.sonic.close()


def expect_weights(sonic, weights, prefixes=(PREFIX,)):
    def check():
        for prefix in prefixes:
            assert sonic.orchagent.routing.weights(prefix) == weights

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
        expect_equal(lambda: set(sonic.orchagent.routing.routes) & set(prefixes), set())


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


def test_weights_reach_the_chip_exactly_and_packets_follow_them(net, sonic):
    expect_healthy(net["leaf1"])
    assert not any("rewrites" in each for each in net["leaf1"].show("fabric check")["warnings"])
    with many_prefixes(net, sonic, MANY):
        with net.link_down("spine1", "to-leaf2-1"):
            expect_weights(sonic, DEGRADED, [*MANY, "2001:db8:2:1::/64"])
            expect_split(net, "leaf1", {"spine1": 1, "spine2": 2})
            expect_healthy(net["leaf1"])
        expect_weights(sonic, WHOLE, MANY)


def test_a_lost_leaf_is_avoided_before_the_spines_bgpd_says_so(net, sonic):
    expect_weights(sonic, WHOLE)
    with (net["spine1"].daemons_paused("bgpd"), net.link_down("leaf2", "to-spine1-1"),
          net.link_down("leaf2", "to-spine1-2")):
        expect_weights(sonic, {"to-spine2": 1}, [PREFIX, "2001:db8:2:1::/64"])
        assert len(net["leaf1"].show(f"bgp ipv4 unicast {PREFIX}")["paths"]) == 2
        expect_exit(net, "to-spine2")
    expect_weights(sonic, WHOLE)


def test_a_link_on_which_fec_fails_is_named_at_both_ends(net, sonic):
    """One block in a hundred, of 640 bytes."""
    sonic.syncd.bad_blocks_per_s["to-spine1"] = 400e9 / 8 / 640 / 100
    eventually(lambda: check_problem(net["leaf1"], "to-spine1 loses"))
    eventually(lambda: check_problem(net["spine1"], "to-leaf1 loses"))
    sonic.syncd.bad_blocks_per_s.clear()
    expect_healthy(net["leaf1"])
    assert "only by FEC's counter" in str(net["leaf1"].show("fabric check"))


def test_counters_drive_dynamic_mode_and_seldom_rewrite_a_route(net, sonic):
    def check_relieved():
        weights = sonic.orchagent.routing.weights(PREFIX)
        assert weights["to-spine2"] < 0.35 * sum(weights.values())

    expect_weights(sonic, WHOLE)
    history, started_s = sonic.orchagent.routing.history[PREFIX], time.monotonic()
    history.clear()
    with in_mode(net, "dynamic"):
        sonic.syncd.extra_bytes_per_s["to-spine2"] = 0.98 * 400e9 / 8
        try:
            eventually(check_relieved)
            assert len(history) <= 1 + (time.monotonic() - started_s) / LEAST_INTERVAL_S, history
            expect_healthy(net["leaf1"])
        finally:
            sonic.syncd.extra_bytes_per_s.clear()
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


def test_fpm_groups_are_reported(net, sonic):
    leaf = net["leaf1"]
    leaf.configure("fpm use-next-hop-groups")
    try:
        eventually(lambda: check_problem(leaf, "no fpm use-next-hop-groups"))
        with net.link_down("spine1", "to-leaf2-1"):
            expect_weights(sonic, DEGRADED)
    finally:
        leaf.configure("no fpm use-next-hop-groups")
    expect_healthy(leaf)


def check_problem(switch, words):
    assert any(words in each for each in switch.show("fabric check")["problems"])
