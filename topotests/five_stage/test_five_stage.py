# SPDX-License-Identifier: GPL-2.0-or-later
"""Capacity is summed hop by hop, from a leaf in one pod to a leaf in another.

                               +-800G- super1a -800G-+
                 +-- pod1-s1 --+                     +-- pod2-s1 ==+
                 |             +-400G- super1b -400G-+             |
  host1 -- leaf1 +-- pod1-s2 ----800G- super2a -800G---- pod2-s2 ==+ leaf2 -- host2
                 +-- pod1-s3 ----800G- super3a -800G---- pod2-s3 ==+
                 +-- pod1-s4 ----800G- super4a -800G---- pod2-s4 ==+

             one 100G link                                four 100G links

Both super-spines of the first plane lead to the same four downlinks. pod2-s1 divides their 400G
between the two, or pod1-s1 would count it twice.
"""

from contextlib import ExitStack

import pytest

from lab.clos import five_stage
from topotests.harness.expect import expect_equal, expect_split, path_values

PREFIX = "10.2.1.0/24"
SPINES = ["pod1-s1", "pod1-s2", "pod1-s3", "pod1-s4"]


def describe_fabric():
    return five_stage(planes=[(800, 400), (800,), (800,), (800,)], gbits=100)


def expect_offers(switch, gbits_by_port):
    wanted = {port: pytest.approx(gbits * 1e9, rel=1e-5) for port, gbits in gbits_by_port.items()}
    expect_equal(lambda: path_values(switch, PREFIX, "capacityBitsPerSec"), wanted)


def test_every_tier_splits_by_capacity(net):
    expect_offers(net["pod1-s1"], {"to-super1a": 400 * 2 / 3, "to-super1b": 400 / 3})
    expect_offers(net["leaf1"], {f"to-{spine}": 400 for spine in SPINES})

    expect_split(net, "leaf1", dict.fromkeys(SPINES, 1))
    expect_split(net, "pod1-s1", {"super1a": 2, "super1b": 1})
    expect_split(net, "pod2-s1", {f"to-leaf2-{n}": 1 for n in range(1, 5)})


def test_a_lost_downlink_in_one_pod_gives_3_4_4_4_in_the_other(net):
    with net.link_down("pod2-s1", "to-leaf2-4"):
        expect_offers(net["pod1-s1"], {"to-super1a": 200, "to-super1b": 100})
        expect_split(net, "leaf1", dict(zip(SPINES, (3, 4, 4, 4))))
    expect_split(net, "leaf1", dict.fromkeys(SPINES, 1))


def test_a_slow_link_to_a_super_spine_holds_its_plane_down(net):
    with net.port_speeds("pod1-s1", {"to-super1a": 100}):
        expect_split(net, "pod1-s1", {"super1a": 100, "super1b": 400 / 3})
        expect_split(net, "leaf1", dict(zip(SPINES, (100 + 400 / 3, 400, 400, 400))))


def test_a_route_maps_cumulative_bandwidth_follows_each_path_and_not_only_the_best(net):
    spine = net["pod1-s1"]
    offers = {f"to-{name}": 400 for name in SPINES}
    spine.vtysh("configure", "route-map SUM permit 10", "set extcommunity bandwidth cumulative")
    with spine.bgp_configured("neighbor to-leaf1 route-map SUM out"):
        for name, others_gbits in (("super1a", 400 / 3), ("super1b", 400 * 2 / 3)):
            expect_offers(net["leaf1"], offers)
            # The second UPDATE is held back, and so comes well after the channel's news.
            with net[name].bgp_configured("neighbor to-pod1-s1 advertisement-interval 2"):
                for gbits in (100, 50):
                    with net.port_speeds(name, {"to-pod2-s1": gbits}):
                        expect_offers(net["leaf1"], offers | {"to-pod1-s1": gbits + others_gbits})
    spine.vtysh("configure", "no route-map SUM")


def test_news_of_a_lost_leaf_crosses_five_stages_with_no_help_from_bgp(net):
    for name in ("leaf1", "pod1-s2", "super2a"):
        expect_equal(lambda: set(path_values(net[name], PREFIX, "byChannel").values()), {True})
    with ExitStack() as stack:
        for name in ("leaf1", "pod1-s2", "super2a", "pod2-s2"):
            stack.enter_context(net[name].daemons_paused("bgpd"))
        for n in range(1, 5):
            stack.enter_context(net.link_down("leaf2", f"to-pod2-s2-{n}"))
        expect_split(net, "leaf1", {"pod1-s1": 1, "pod1-s3": 1, "pod1-s4": 1}, families=(4,))
    expect_split(net, "leaf1", dict.fromkeys(SPINES, 1))


def test_the_remaining_super_spine_is_offered_the_whole_value(net):
    with net.link_down("pod2-s1", "to-super1a"):
        expect_offers(net["pod1-s1"], {"to-super1b": 400})
        expect_split(net, "leaf1", dict.fromkeys(SPINES, 1))
    expect_offers(net["pod1-s1"], {"to-super1a": 400 * 2 / 3, "to-super1b": 400 / 3})


def test_without_divide_the_downlinks_are_counted_twice(net):
    lines = [f"neighbor to-super1{n} fabric-bandwidth regenerate divide" for n in "ab"]
    net["pod2-s1"].configure_bgp(*(f"no {line}" for line in lines))
    try:
        expect_split(net, "leaf1", dict(zip(SPINES, (2, 1, 1, 1))), families=[4])
    finally:
        net["pod2-s1"].configure_bgp(*lines)
