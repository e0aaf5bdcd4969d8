# SPDX-License-Identifier: GPL-2.0-or-later
"""Tenants and an exclusive colour hold through restarts, and Weft backs out without a trace.

The fabric is drawn in tools/lab/shared.py.
"""

from contextlib import contextmanager

import pytest

from lab.shared import shared_fabric, shared_traffic, trespassers
from lab.stream import moved_flows, streaming
from lab.wait import eventually, wait_until
from topotests.harness.expect import expect_equal, forwarded_by_kernel, session_drops
from topotests.harness.restarts import expect_whole, kernel_path_sets, restart
from topotests.static.tenant_fabric import pin_of

describe_fabric = shared_fabric

PLAIN_RULES = 5


@pytest.fixture(scope="module", autouse=True)
def saved_configuration(topology):
    """The lab's own file passes through capacity mode, and a restart reads it again."""
    topology["leaf1"].vtysh("write memory")


def rules_of(switch):
    return sorted((switch.run("ip", "-4", "rule") + switch.run("ip", "-6", "rule")).splitlines())


def harm(stream):
    trace = stream.take()
    return dict(lost=stream.lost(trace), leaked=stream.leaked(trace), astray=trespassers(trace))


@contextmanager
def running_traffic(net):
    expect_whole(net)
    with streaming(net, *shared_traffic(net.fabric), round_s=0.02) as stream:
        expect_equal(lambda: any(harm(stream).values()), False)
        yield stream


@pytest.mark.parametrize("daemon", ["bgpd", "zebra"])
def test_a_graceful_restart_loses_and_leaks_nothing(net, daemon):
    with running_traffic(net) as stream:
        restart(net["leaf1"], daemon, kill=True)
        expect_whole(net)
        assert harm(stream) == {"lost": 0, "leaked": 0, "astray": 0}


def test_pins_hold_while_their_spine_restarts_gracefully(net):
    with running_traffic(net) as stream:
        for spine in ("spine1", "spine2"):
            restart(net[spine], "bgpd", kill=True)
            expect_whole(net)
        trace = stream.take()
        assert (stream.lost(trace), moved_flows(trace)) == (0, set())


def test_pins_let_go_of_a_spine_whose_restart_time_runs_out(net):
    spine = net["spine1"]
    spine.configure_bgp("bgp graceful-restart restart-time 3")
    expect_whole(net)
    spine.stop_daemon("bgpd", kill=True)
    expect_equal(lambda: pin_of(net, "host1").get("why"), "to-spine1 has no session")
    spine.start_daemon("bgpd")
    expect_equal(lambda: pin_of(net, "host1")["state"], "pinned")


def test_the_kernel_alone_carries_a_restart_that_outlasts_the_emulator(net):
    leaf = net["leaf1"]
    with running_traffic(net) as stream:
        leaf.stop_daemon("bgpd", kill=True)
        leaf.stop_daemon("zebra", kill=True)
        leaf.stop_shim(kill=True)
        before = forwarded_by_kernel(leaf)
        wait_until("the lease to run out", lambda: forwarded_by_kernel(leaf) > before + 200)
        leaf.start_shim()
        leaf.start_daemon("zebra", "bgpd")
        expect_whole(net)
        assert harm(stream) == {"lost": 0, "leaked": 0, "astray": 0}


def test_tenants_stay_apart_while_bgpd_is_down_without_graceful_restart(net):
    """host1 and host2 are on one leaf, whose main table has both their subnets."""
    leaf = net["leaf1"]
    leaf.configure_bgp("no bgp graceful-restart")
    with running_traffic(net) as stream:
        leaf.stop_daemon("bgpd", kill=True)
        expect_equal(lambda: "proto bgp" in leaf.run("ip", "route", "show", "table", "all"), False)
        down = harm(stream)
        leaf.stop_shim(kill=True)
        leaf.start_shim()
        leaf.start_daemon("bgpd")
        expect_whole(net)
        assert down["lost"] and (down["leaked"], harm(stream)["leaked"]) == (0, 0)


def test_a_deleted_policy_rule_is_put_back(net):
    leaf = net["leaf1"]
    expect_whole(net)
    rules = rules_of(leaf)
    leaf.ip("rule del priority 2004")
    expect_equal(lambda: rules_of(leaf), rules)
    assert any("policy rules" in each["what"] for each in leaf.show("fabric check")["repairs"])


def test_removing_the_mode_leaves_plain_frr(net):
    switches = [net[name] for name in net.fabric.switches]
    expect_whole(net)
    drops = [session_drops(switch) for switch in switches]
    assert kernel_path_sets(net["leaf1"]) and len(rules_of(net["leaf1"])) > PLAIN_RULES

    def check_plain(switch):
        assert kernel_path_sets(switch) == set()
        assert len(rules_of(switch)) == PLAIN_RULES
        assert switch.show("fabric groups")["pathSets"] == []
        for family in "46":
            routes = switch.run("ip", f"-{family}", "route", "show", "table", "all", "proto", "bgp")
            assert "table" not in routes and "blackhole" not in routes
            paths = switch.vtysh(f"show bgp ipv{family} unicast detail-routes")
            assert "Extended Community" not in paths and "AIGP" not in paths

    with running_traffic(net) as stream:
        for switch in switches:
            switch.configure_bgp("no bgp fabric mode")
        for switch in switches:
            eventually(lambda: check_plain(switch))
        expect_equal(lambda: stream.take().lost, 0)
    assert [session_drops(switch) for switch in switches] == drops
