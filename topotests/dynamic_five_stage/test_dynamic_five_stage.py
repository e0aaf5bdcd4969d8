# SPDX-License-Identifier: GPL-2.0-or-later
"""Path Bandwidth crosses five stages, and tells a dual-homed host's two links apart.

                                                     cross        +-- host2
                                                       |          +-- local
                   +-- pod1-s1 -- super1a -- pod2-s1 --+-- leaf2 -+
  host1 -- leaf1 --+                                   X          +-- dual
                   +-- pod1-s2 -- super2a -- pod2-s2 --+-- leaf3 -+
"""

from contextlib import ExitStack
from ipaddress import ip_interface

import pytest

from lab.clos import LEAF_ASN, five_stage
from lab.fabric import Port
from lab.load import set_speeds, steady_traffic
from topotests.harness.dynamic import expect_avoided, expect_even, in_dynamic_mode
from topotests.harness.expect import expect_equal, expect_split, path_values

MBITS = 10
NEAR_SPINES = ["pod1-s1", "pod1-s2"]
FAR_SPINES = ["pod2-s1", "pod2-s2"]


def describe_fabric():
    fabric = five_stage(planes=[(400,), (400,)], links_per_leaf=(1, 1))
    fabric.add_host("cross", "pod2-s1").reachable = False
    fabric.add_host("local", "leaf2")
    fabric.add_host("dual", "leaf2")

    leaf3 = fabric.add_switch("leaf3", LEAF_ASN + 3)
    for spine in FAR_SPINES:
        fabric.connect("leaf3", spine)
    gateway = Port("leaf3", "to-dual", 400, (ip_interface("10.2.3.254/24"),))
    fabric.cables.append((gateway, Port("dual", "eth1", 400)))
    leaf3.bgp_lines += ["address-family ipv4 unicast", "network 10.2.3.0/24", "exit-address-family"]
    return in_dynamic_mode(fabric)


def quality_at_leaf1(net):
    return path_values(net["leaf1"], "10.2.1.0/24", "pathBandwidthBitsPerSec")


def test_sum_adds_up_every_link_of_five_stages(net):
    with ExitStack() as cleanup:
        for switch in net.fabric.switches:
            cleanup.enter_context(net[switch].bgp_configured("bgp fabric combine sum"))
        cleanup.enter_context(net.port_speeds("pod2-s1", {"to-leaf2": 100}))
        expect_equal(lambda: quality_at_leaf1(net), {"to-pod1-s1": 1300e9, "to-pod1-s2": 1600e9})
        expect_split(net, "leaf1", {"pod1-s1": 1700, "pod1-s2": 2000}, families=[4])


def test_a_dual_homed_hosts_busy_link_is_avoided(net):
    for leaf in ("leaf2", "leaf3"):
        set_speeds(net[leaf], {"to-dual": MBITS})
    expect_even(net, "pod2-s1", ["leaf2", "leaf3"], "dual")
    with steady_traffic(net, "local", "dual", MBITS):
        for spine in FAR_SPINES:
            expect_avoided(net, spine, "leaf2", "dual")
    expect_even(net, "pod2-s1", ["leaf2", "leaf3"], "dual")


def test_a_busy_downlink_in_one_pod_is_avoided_in_the_other(net):
    for spine in FAR_SPINES:
        set_speeds(net[spine], {"to-leaf2": MBITS})
    idle = {f"to-{spine}": pytest.approx(MBITS * 1e6) for spine in NEAR_SPINES}
    expect_equal(lambda: quality_at_leaf1(net), idle)
    with steady_traffic(net, "cross", "host2", MBITS):
        expect_avoided(net, "leaf1", "pod1-s1")
    expect_even(net, "leaf1", NEAR_SPINES)
