# SPDX-License-Identifier: GPL-2.0-or-later
"""A neighbour with graceful restart connects again while its session is up.

  neighbor (a socket) -- leaf1
"""

from lab.wait import wait_until
from topotests.harness.raw_bgp import GRACEFUL, graceful_leaf, raw_session

ADDRESS = "172.16.1.2"
CONNECTION_COLLISION = (6, 7)


def describe_fabric():
    return graceful_leaf({"neighbor": ADDRESS})


def test_an_early_connection_is_a_collision_and_a_late_one_is_a_restart(net):
    def session():
        return net["leaf1"].show("bgp neighbors")[ADDRESS]

    with raw_session(net, "neighbor", GRACEFUL):
        wait_until("the session", lambda: session()["bgpState"] == "Established")
        with raw_session(net, "neighbor", GRACEFUL) as early:
            assert early.answer == CONNECTION_COLLISION
        wait_until("the session to age", lambda: session().get("bgpTimerUpMsec", 0) > 3000)
        assert session()["connectionsDropped"] == 0

        with raw_session(net, "neighbor", GRACEFUL):
            assert session()["connectionsDropped"] == 1
