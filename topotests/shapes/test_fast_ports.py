# SPDX-License-Identifier: GPL-2.0-or-later
"""Ports of 1.6T.

           spine1          spine2
        swp33, 1.6T     swp34, 800G
        leaf1 (emu)   leaf2 (kernel)       leaf-1600g.conf
          host11          host21
"""

from lab.fabric import Fabric
from lab.load import steady_traffic
from lab.wait import eventually
from topotests.harness.expect import expect_equal, path_values
from topotests.shapes.example_fabric import add_host, add_switch, each_way, plug
from topotests.static.tenant_fabric import expect_exits

MBITS = {1: 1_600_000, 2: 800_000}


def describe_fabric():
    fabric = Fabric()
    for n in (1, 2):
        add_switch(fabric, "leaf", n, "leaf-1600g")
        add_switch(fabric, "spine", n).bgp_lines += [
            "bgp fabric mode dynamic",
            *(f"bgp fabric port swp{leaf} bandwidth {MBITS[n]}" for leaf in (1, 2))]
        for spine in (1, 2):
            plug(fabric, f"leaf{n}", f"swp{32 + spine}", f"spine{spine}", f"swp{n}")
        add_host(fabric, f"host{n}1", f"leaf{n}", "swp1", 1, 10 * n + 1)
    return fabric


@each_way
def test_a_port_of_1600g_carries_twice_what_one_of_800g_does(net, near, far):
    leaf, hosts = net[f"leaf{near}"], (f"host{near}1", f"host{far}1")
    expect_exits(net, *hosts, {"swp33": 2, "swp34": 1})
    expect_equal(lambda: leaf.show(f"fabric route 10.1.{far}1.0/24")["offeredBitsPerSec"] // 10**11
                 in (23, 24), True)
    assert path_values(leaf, f"10.1.{far}1.0/24", "speedBitsPerSec")["swp33"] == 16 * 10**11

    leaf.configure_bgp("no bgp fabric port swp33")
    try:
        # The veth's own 10G.
        expect_equal(lambda: path_values(leaf, f"10.1.{far}1.0/24", "speedBitsPerSec")["swp33"],
                     10**10)
    finally:
        leaf.configure_bgp(f"bgp fabric port swp33 bandwidth {MBITS[1]}")


@each_way
def test_the_shim_measures_load_against_that_speed(net, near, far):
    leaf = net[f"leaf{near}"]

    def check_full():
        link, = (each for each in leaf.show("fabric links")["links"]
                 if each["interface"] == "swp33")
        assert link.get("utilizationPercent", 0) > 20

    with (leaf.bgp_configured(*(f"bgp fabric port swp{n} bandwidth 1" for n in (33, 34))),
          steady_traffic(net, f"host{near}1", f"host{far}1", 4)):
        eventually(check_full)
