# SPDX-License-Identifier: GPL-2.0-or-later
"""A bgpd that has just started defers its choice of paths, and a neighbour flaps meanwhile.

  steady (a socket) -- leaf1 -- flapping (a socket)
"""

import json

import pytest

from topotests.harness.expect import expect_equal
from topotests.harness.raw_bgp import GRACEFUL, UPDATE, graceful_leaf, raw_session

ADDRESSES = {"steady": "172.16.1.2", "flapping": "172.16.2.2"}
PREFIX = "10.9.0.0/16"
GRACEFUL_AND_RESTARTED = bytes.fromhex("4006 8078 00010180")


def describe_fabric():
    return graceful_leaf(ADDRESSES)


@pytest.fixture
def leaf(net):
    """With nothing left of the last test's wait."""
    net["leaf1"].stop_daemon("bgpd", kill=True)
    net["leaf1"].start_daemon("bgpd")
    return net["leaf1"]


def expect_established(leaf, name, wanted=True):
    def is_established():
        return leaf.show("bgp neighbors")[ADDRESSES[name]]["bgpState"] == "Established"

    expect_equal(is_established, wanted)


def expect_chosen(leaf, wanted, prefix=PREFIX):
    def chosen():
        shown = leaf.run("vtysh", "-d", "bgpd", "-c", f"show bgp ipv4 {prefix} json")
        return ["bestpath" in path for path in json.loads(shown).get("paths", [])]

    expect_equal(chosen, [wanted])


def test_the_flap_of_a_neighbour_that_is_not_awaited_changes_nothing(net, leaf):
    with raw_session(net, "steady", GRACEFUL) as steady:
        steady.announce(PREFIX, b"")
        expect_chosen(leaf, False)
        with raw_session(net, "flapping", GRACEFUL_AND_RESTARTED):
            expect_established(leaf, "flapping")
        expect_established(leaf, "flapping", False)
        steady.send(UPDATE, bytes(4))
        expect_chosen(leaf, True)


def test_the_wait_ends_when_the_last_awaited_neighbour_goes(net, leaf):
    def ends_of_rib():
        steady = leaf.show("bgp neighbors")[ADDRESSES["steady"]]
        return steady["gracefulRestartInfo"]["endOfRibRecv"]

    with raw_session(net, "steady", GRACEFUL) as steady:
        with raw_session(net, "flapping", GRACEFUL):
            expect_established(leaf, "flapping")
            steady.announce(PREFIX, b"")
            steady.send(UPDATE, bytes(4))
            expect_equal(ends_of_rib, {"ipv4Unicast": True})
        expect_chosen(leaf, True)


def test_a_route_that_comes_while_the_first_await_zebra_is_not_deferred(net, leaf):
    late = "10.8.0.0/16"
    leaf.configure_bgp("bgp suppress-fib-pending")
    with raw_session(net, "steady", GRACEFUL) as steady:
        with raw_session(net, "flapping", GRACEFUL_AND_RESTARTED):
            expect_established(leaf, "flapping")
            steady.announce(PREFIX, b"")
            expect_chosen(leaf, False)
            with leaf.daemons_paused("zebra"):
                steady.send(UPDATE, bytes(4))
                expect_chosen(leaf, True)
                steady.announce(late, b"")
                expect_chosen(leaf, True, late)


def test_a_session_on_which_we_only_help_is_not_waited_for(net, leaf):
    def expect_installed(prefix):
        expect_equal(lambda: bool(leaf.run("ip", "route", "show", prefix)), True)

    leaf.configure_bgp(f"neighbor {ADDRESSES['flapping']} graceful-restart-helper")
    leaf.vtysh("write memory")
    with raw_session(net, "steady", GRACEFUL) as steady:
        steady.announce(PREFIX, b"")
        steady.send(UPDATE, bytes(4))
        expect_installed(PREFIX)
        leaf.stop_daemon("bgpd", kill=True)
    leaf.start_daemon("bgpd")
    with raw_session(net, "flapping", GRACEFUL), raw_session(net, "steady", GRACEFUL) as steady:
        steady.announce("10.7.0.0/16", b"")
        steady.send(UPDATE, bytes(4))
        expect_installed("10.7.0.0/16")
