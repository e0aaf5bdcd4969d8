# SPDX-License-Identifier: GPL-2.0-or-later
"""The show commands in a second BGP instance, and on a labelled session.

  host1 -- leaf1 ---- leaf2 -- host2
"""

from lab.clos import add_leaves
from lab.fabric import Fabric
from topotests.harness.expect import expect_equal


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, 1)
    fabric.connect("leaf1", "leaf2")
    for switch in fabric.switches.values():
        switch.bgp_lines += ["neighbor fabric fabric-color 100"]
    return fabric


def test_an_instance_counts_only_its_own_routes_of_a_color(net):
    def routes_in(vrf):
        [color] = leaf.show(f"fabric vrf {vrf} colors")["colors"]
        return color["routes"] + color["routesWithoutPath"]

    leaf = net["leaf1"]
    leaf.configure("router bgp 65001 vrf red", "bgp fabric color 100 name black")
    try:
        expect_equal(lambda: routes_in("default") > 0, True)
        assert routes_in("red") == 0
    finally:
        leaf.configure("no router bgp 65001 vrf red")


def test_only_the_default_instance_has_pins(net):
    leaf = net["leaf1"]
    with leaf.bgp_configured("bgp fabric mode static", "bgp fabric uplinks to-leaf2"):
        leaf.configure("router bgp 65001 vrf red")
        try:
            expect_equal(lambda: bool(leaf.show("fabric pins")["pins"]), True)
            assert leaf.show("fabric vrf red pins")["pins"] == []
        finally:
            leaf.configure("no router bgp 65001 vrf red")


def test_check_warns_of_a_labelled_session_that_sends_no_communities(net):
    leaf = net["leaf1"]
    for switch in (leaf, net["leaf2"]):
        switch.configure_bgp(
            "address-family ipv4 unicast",
            "no neighbor fabric activate",
            "address-family ipv4 labeled-unicast",
            "neighbor fabric activate",
        )
    leaf.configure_bgp(
        "address-family ipv4 labeled-unicast", "no neighbor fabric send-community extended"
    )
    expect_equal(lambda: "send-community" in str(leaf.show("fabric check")["warnings"]), True)
