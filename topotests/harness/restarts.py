# SPDX-License-Identifier: GPL-2.0-or-later
"""Restarting a switch's daemons, and what must hold afterwards."""

import json

from lab.network import check_sessions_whole
from lab.wait import eventually
from topotests.harness.expect import expect_healthy

# zebra numbers its own groups below this.
FIRST_PROTOCOL_GROUP = 70_000_000
# From here on they are the kernel back end's.
FIRST_SHIM_GROUP = 0x37000000


def restart(switch, *daemons, kill):
    """All are down at once, and the shim is the first to come back."""
    of_frr = [daemon for daemon in daemons if daemon != "weft-shim"]
    for daemon in reversed(of_frr):
        switch.stop_daemon(daemon, kill=kill)
    if "weft-shim" in daemons:
        switch.stop_shim(kill=kill)
        switch.start_shim()
    if of_frr:
        switch.start_daemon(*of_frr)


def expect_whole(net, *, after_flaps=False):
    for name in net.fabric.switches:
        eventually(lambda: check_sessions_whole(net.fabric, name, net[name].show("bgp neighbors")))
    if after_flaps:
        net.forgive_flaps()
    for name in net.fabric.switches:
        expect_healthy(net[name])


def kernel_path_sets(switch):
    ids = (each["id"] for each in json.loads(switch.run("ip", "-json", "nexthop")))
    return {each for each in ids if FIRST_PROTOCOL_GROUP <= each < FIRST_SHIM_GROUP}


def expect_no_orphan_groups(switch):
    def check():
        in_bgpd = {each["id"] for each in switch.show("fabric groups")["pathSets"]}
        assert kernel_path_sets(switch) <= in_bgpd

    eventually(check)
