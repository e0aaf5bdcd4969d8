# SPDX-License-Identifier: GPL-2.0-or-later
"""A message between two of leaf1's daemons is lost, and an audit makes up for it.

  host1 -- leaf1 +--- spine1 === two links ===+ leaf2 -- host2
                 +--- spine2 === two links ===+
"""

import socket
import struct

import pytest
from shim_client import pb, prefix

from lab.clos import leaf_spine
from lab.wait import wait_until
from topotests.harness.expect import expect_forwarder, expect_healthy, expect_split
from topotests.harness.lossy import relayed, shim_length, zapi_length

# The header's last field, and a fragment's first octet.
WEFT_ZAPI_COMMAND = struct.pack("!HB", 1022, 0)
FAR_SUBNET = prefix("10.2.1.0/24")


def describe_fabric():
    return leaf_spine(spines=2, links_per_leaf=(1, 2))


def repairs(switch):
    return " ".join(each["what"] for each in switch.show("fabric check")["repairs"])


def test_bgpd_sends_again_a_path_set_that_zebra_never_got(net):
    leaf, lost = net["leaf1"], []

    def lose_batches(message):
        if message[8:11] == WEFT_ZAPI_COMMAND and pb.Message.FromString(message[11:]).batch.changes:
            lost.append(message)
            return b""
        return message

    with relayed(leaf.path("/run/frr/zserv.api"), zapi_length) as relay:
        leaf.stop_daemon("bgpd")
        leaf.start_daemon("bgpd")
        expect_split(net, "leaf1", {"spine1": 1, "spine2": 1})
        expect_healthy(leaf)
        whole, relay.edit = relay.edit, lose_batches
        with net.link_down("spine1", "to-leaf2-1"):
            wait_until("a batch to be lost", lambda: lost)
            relay.edit = whole
            expect_split(net, "leaf1", {"spine1": 1, "spine2": 2})
            assert "missing or different in zebra" in repairs(leaf)
    leaf.stop_daemon("bgpd")
    leaf.start_daemon("bgpd")


def lose(change):
    change.remove = True


def leave_to_the_kernel(change):
    change.route.action, change.route.path_set = pb.ACTION_KERNEL, 0


@pytest.mark.parametrize("damage", [lose, leave_to_the_kernel])
def test_zebra_sends_again_a_route_that_the_shim_lacks(net, damage):
    leaf, damaged = net["leaf1"], []
    path = leaf.path("/run/frr/weft-shim.sock")

    def damage_once(framed):
        message = pb.Message.FromString(framed[4:])
        for n, change in enumerate(map(pb.Change.FromString, message.batch.changes)):
            if change.route.prefix == FAR_SUBNET and not damaged:
                damage(change)
                damaged.append(change)
                message.batch.changes[n] = change.SerializeToString()
        return struct.pack("!I", message.ByteSize()) + message.SerializeToString()

    expect_forwarder(net, "leaf1", "shim")
    expect_healthy(leaf)
    before = repairs(leaf).count("1 routes were missing from weft-shim")
    with relayed(path, shim_length) as relay, socket.socket(socket.AF_UNIX) as intruder:
        relay.edit = damage_once
        # The shim drops zebra for a new client, and zebra then comes back through the relay.
        intruder.connect(str(relay.server_path))
        wait_until("the route to be damaged", lambda: damaged)
        expect_forwarder(net, "leaf1", "shim")
        assert repairs(leaf).count("1 routes were missing from weft-shim") == before + 1
        expect_healthy(leaf)
