# SPDX-License-Identifier: GPL-2.0-or-later
"""What a switch with "preserve-fw-state" claims in its OPEN, and what "check" says of restarts.

  neighbor (a socket) -- leaf1
"""

from contextlib import contextmanager

import pytest

from lab.wait import wait_until
from topotests.harness.expect import expect_equal
from topotests.harness.raw_bgp import GRACEFUL, UPDATE, graceful_leaf, raw_session
from topotests.harness.restarts import restart

ADDRESS, PREFIX = "172.16.1.2", "10.9.0.0/16"


def describe_fabric():
    return graceful_leaf({"neighbor": ADDRESS})


@contextmanager
def session(net, capability):
    """bgpd must see it end, or it takes the next one for a collision."""

    def is_established():
        return net["leaf1"].show("bgp neighbors")[ADDRESS]["bgpState"] == "Established"

    with raw_session(net, "neighbor", capability) as peer:
        expect_equal(is_established, True)
        yield peer
    expect_equal(is_established, False)


def claims_forwarding_state(net, with_route=True):
    with session(net, GRACEFUL) as peer:
        if with_route:
            peer.announce(PREFIX, b"")
        peer.send(UPDATE, bytes(4))
        expect_equal(lambda: PREFIX in net["leaf1"].run("ip", "route"), with_route)
        wait_until("the restart to end", lambda: net["leaf1"].show("fabric check")["ok"])
    capability = peer.their_open[peer.their_open.index(bytes.fromhex("0208 4006")) + 2:]
    return bool(capability[7] & 0x80)


def test_a_switch_claims_its_forwarding_state_only_if_it_kept_it(net):
    leaf = net["leaf1"]
    assert not claims_forwarding_state(net, with_route=False), "after a boot"
    assert claims_forwarding_state(net, with_route=False), "after only the session has ended"
    restart(leaf, "bgpd", kill=True)
    assert claims_forwarding_state(net), "after a bgpd that had installed no route"
    for daemons in (["bgpd"], ["zebra", "bgpd"]):
        restart(leaf, *daemons, kill=True)
        assert claims_forwarding_state(net), daemons

    for daemon in ("bgpd", "zebra"):
        leaf.stop_daemon(daemon, kill=True)
    leaf.stop_shim(kill=True)
    leaf.ip("nexthop flush")
    leaf.start_daemon("zebra", "bgpd")
    assert not claims_forwarding_state(net), "after its routes were lost"
    leaf.start_shim()


@pytest.mark.parametrize("capability, line, undo, words", [
    (GRACEFUL, "bgp graceful-restart", "", None),
    (b"", "bgp graceful-restart", "", "does not offer graceful restart"),
    (GRACEFUL, "no bgp graceful-restart preserve-fw-state",
     "bgp graceful-restart preserve-fw-state", "preserve-fw-state"),
    (GRACEFUL, f"neighbor {ADDRESS} bfd check-control-plane-failure",
     f"no neighbor {ADDRESS} bfd", "check-control-plane-failure"),
], ids=["none", "helper", "f_bit", "c_bit"])
def test_check_warns_of_a_neighbor_that_would_drop_our_routes(net, capability, line, undo, words):
    def warnings():
        return [words and words in each for each in leaf.show("fabric check")["warnings"]
                if f"{ADDRESS} " in each and "restart" in each]

    leaf = net["leaf1"]
    leaf.configure_bgp(line)
    with session(net, capability):
        assert warnings() == [True] * bool(words)
    leaf.configure_bgp(undo)
