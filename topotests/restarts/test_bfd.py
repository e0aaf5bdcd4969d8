# SPDX-License-Identifier: GPL-2.0-or-later
"""Graceful restarts on a switch that runs bfdd and watchfrr, with BFD on every session.

                 +--- spine1 ---+
  host1 -- leaf1 +              + leaf2 -- host2
                 +--- spine2 ---+

spine2 has no Weft. No switch has any setting for BFD but its timers.
"""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from lib.topogen import TopoRouter

from lab.clos import leaf_spine
from lab.network import check_sessions_whole
from lab.node import stop
from lab.stream import streaming
from lab.wait import eventually, wait_until
from topotests.harness.changes import flows_both_ways
from topotests.harness.expect import expect_equal, expect_healthy
from topotests.harness.restarts import restart

DAEMONS = ("zebra", "mgmtd", "bgpd", "staticd", "bfdd")
PROGRAMS = Path(os.environ["WEFT_PREFIX"], "lib/frr")


def describe_fabric():
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 1))
    fabric.switches["spine2"].weft = False
    for switch in fabric.switches.values():
        switch.graceful = True
        # Three seconds, as the machine may be busy.
        switch.bgp_lines.append("neighbor fabric bfd 10 300 300")
    return fabric


def prepare(net):
    for name in net.fabric.switches:
        net[name].gear.load_config(TopoRouter.RD_BFD, "")
    leaf = net["leaf1"]
    options = (f'{name}_options="{" ".join(leaf.switch.daemon_options(name))} '
               f'--log file:{leaf.logs}/{name}.watched.log"' for name in DAEMONS)
    leaf.path("/etc/frr/daemons").write_text("\n".join(["bgpd=yes", "bfdd=yes", *options, ""]))


def expect_whole(net):
    for name, switch in net.fabric.switches.items():
        eventually(lambda: check_sessions_whole(net.fabric, name, net[name].show("bgp neighbors")))
        expect_equal(lambda: [each["status"] for each in net[name].show("bfd peers")], ["up"] * 2)
        if switch.weft:
            expect_healthy(net[name])


@contextmanager
def lossless(net):
    flows = flows_both_ways(net, "host1", "host2", 8)
    expect_whole(net)
    with streaming(net, flows, round_s=0.02) as stream:
        yield
        expect_whole(net)
        trace = stream.take()
    assert trace.lost == 0


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
@pytest.mark.parametrize("daemon", ["bgpd", "zebra"])
def test_a_daemon_restarts_and_no_packet_is_lost(net, daemon, kill):
    leaf = net["leaf1"]
    with lossless(net):
        restart(leaf, daemon, kill=kill)
        wait_until("bfdd to meet zebra", lambda: "bfd " in leaf.vtysh("show zebra client summary"))


def test_bfd_still_finds_a_silent_neighbor_after_zebra_has_restarted(net):
    def session():
        return net["leaf1"].show("bgp neighbors")["to-spine1"]

    expect_whole(net)
    restart(net["leaf1"], "zebra", kill=True)
    expect_whole(net)
    drops = session()["connectionsDropped"]
    with net["spine1"].daemons_paused("bfdd"):
        wait_until("the session to end", lambda: session()["connectionsDropped"] > drops)


def test_bfd_that_stays_down_from_a_sessions_first_second_ends_the_session(net):
    def session():
        return net["leaf1"].show("bgp neighbors")["to-spine2"]

    expect_whole(net)
    ends = ((net["leaf1"], "to-spine2"), (net["spine2"], "to-leaf1"))
    for switch, peer in ends:
        switch.configure_bgp(f"neighbor {peer} bfd 3 100 100")
    made = session()["connectionsEstablished"]
    net["leaf1"].vtysh("clear bgp to-spine2")
    wait_until("a new session", lambda: session()["connectionsEstablished"] > made)
    drops = session()["connectionsDropped"]
    with net["spine2"].daemons_paused("bfdd"):
        wait_until("the session to end", lambda: session()["connectionsDropped"] > drops)
    for switch, peer in ends:
        switch.configure_bgp(f"neighbor {peer} bfd 10 300 300")


def test_all_of_frr_restarts_and_no_packet_is_lost(net):
    """FRR's own script stops the daemons at once. bgpd is the slowest here, as when it is busy."""
    leaf = net["leaf1"]
    with lossless(net):
        with leaf.daemons_paused("bgpd"):
            script = leaf.start(f"{PROGRAMS}/watchfrr.sh", "restart", "all", log="watchfrr.out")
            wait_until("zebra to stop", lambda: not leaf.path("/run/frr/zebra.pid").exists())
        assert script.wait() == 0


@pytest.mark.parametrize("daemon", ["bgpd", "zebra"])
def test_watchfrr_replaces_a_dead_daemon_and_no_packet_is_lost(net, daemon):
    leaf = net["leaf1"]
    watchfrr = leaf.start(f"{PROGRAMS}/watchfrr", "--interval=1",
                          "--min-restart-interval=0", *DAEMONS, log="watchfrr.out")

    def is_at_rest():
        status = leaf.vtysh("show watchfrr")
        return status.count(" Up") == len(DAEMONS) and "restart running" not in status

    try:
        wait_until("watchfrr", is_at_rest)
        with lossless(net):
            old = leaf.path(f"/run/frr/{daemon}.pid").read_text()
            leaf.stop_daemon(daemon, kill=True)
            wait_until("a new one", lambda: leaf.attempt(
                "cat", f"/run/frr/{daemon}.pid").stdout != old and is_at_rest())
    finally:
        stop(watchfrr)
