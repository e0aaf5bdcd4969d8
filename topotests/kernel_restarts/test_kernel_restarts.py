# SPDX-License-Identifier: GPL-2.0-or-later
"""leaf1 runs weft-shim with no option, on Linux's default sysctls. DSCP 26 has spine1 to itself.

                 +--- spine1 ---+
  host1 -- leaf1 +--- spine2 ---+ leaf2 -- host2
                 +--- spine3 ---+
"""

import time

from lab.clos import leaf_spine
from lab.fabric import FAMILIES
from lab.probe import flows_between, send
from lab.stream import moved_flows, streaming
from topotests.harness.expect import expect_equal, expect_healthy, has_route_of_shim
from topotests.harness.restarts import expect_whole

COLOR_LINES = ["bgp fabric color 1 exclusive", "neighbor to-spine1 fabric-color 1",
               "neighbor to-spine2 fabric-color 2", "neighbor to-spine3 fabric-color 2",
               "bgp fabric class 10 dscp 26 color 1"]


def describe_fabric():
    fabric = leaf_spine(spines=3, links_per_leaf=(1, 1))
    fabric.switches["leaf1"].bgp_lines += COLOR_LINES
    return fabric


def prepare(net):
    net["leaf1"].shim_options = []
    net["leaf1"].set_sysctls({f"ipv{family}/fib_multipath_hash_{name}": value
                              for family in FAMILIES
                              for name, value in (("policy", 0), ("fields", 0x7))})


def test_restarts_lose_no_packet_and_move_no_flow(net):
    leaf = net["leaf1"]
    by_family = {family: [each._replace(dscp=26 * (n % 2)) for n, each in
                          enumerate(flows_between(net.fabric, "host1", "host2", family, 50))]
                 for family in FAMILIES}
    expect_whole(net)
    for family in FAMILIES:
        for dscp, ports in (0, {"to-spine2", "to-spine3"}), (26, {"to-spine1"}):
            some = [each for each in by_family[family] if each.dscp == dscp]
            expect_equal(lambda: set(send(net, "host1", some).ports("leaf1")), ports)

    with streaming(net, {"host1": by_family[4] + by_family[6]}, round_s=0.02) as stream:
        for kill in (False, True):
            leaf.stop_shim(kill=kill)
            time.sleep(3.5 * kill)  # the dead shim's own lease, which zebra must extend
            leaf.start_shim()
            expect_healthy(leaf)
        trace = stream.take()
    assert (trace.lost, trace.duplicated, len(moved_flows(trace))) == (0, 0, 0)


def test_a_dead_shims_routes_go_once_zebra_has_newer_ones(net):
    leaf = net["leaf1"]
    expect_healthy(leaf)
    assert has_route_of_shim(net, "leaf1", "host2", 4)
    leaf.stop_shim(kill=True)
    with net.link_down("spine2", "to-leaf2"):
        expect_equal(lambda: has_route_of_shim(net, "leaf1", "host2", 4), False)
    leaf.start_shim()


def test_a_busy_zebra_outlives_more_routes_of_the_shims_kind_than_its_socket_holds(net):
    leaf, route = net["leaf1"], "192.0.2.0/24 table 777 protocol redirect"
    with leaf.daemons_paused("zebra"):
        leaf.ip(*[f"route replace {kind} {route}" for kind in ("blackhole", "prohibit")] * 200_000)
        leaf.ip(f"route del {route}", "route add blackhole 198.51.100.0/24")
    expect_equal(lambda: list(leaf.show("ip route kernel")), ["198.51.100.0/24"])
