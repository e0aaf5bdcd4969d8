# SPDX-License-Identifier: GPL-2.0-or-later
"""The show commands in a second BGP instance, on a labelled session, and after a failure.

  host1 -- leaf1 ---- leaf2 -- host2
"""

from datetime import datetime, timezone

from lab.clos import add_leaves
from lab.fabric import Fabric
from lab.wait import eventually
from topotests.harness.expect import expect_equal


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, 1)
    fabric.connect("leaf1", "leaf2")
    for switch in fabric.switches.values():
        switch.bgp_lines += ["neighbor fabric fabric-color 100"]
    return fabric


def test_changes_are_timed_and_logged(net):
    def events(kind):
        return [each for each in leaf.show("fabric events")["events"] if each["kind"] == kind
                and datetime.fromisoformat(each["time"]) >= start]

    def check_on_record():
        changes = [each["what"] for each in events("change")]
        log = (leaf.logs / "bgpd.log").read_text()
        for what in wanted:
            assert what in changes and f"weft: {what}: " in log

    leaf, start = net["leaf1"], datetime.now(timezone.utc).replace(microsecond=0)
    wanted = ["to-leaf2 is down", "to-leaf2 is up", "the session with leaf2 on to-leaf2 is down",
              "the session with leaf2 on to-leaf2 is up", "the mode in VRF default is static",
              "the link to to-leaf2 is being drained", "the link to to-leaf2 is no longer drained"]
    with net.link_down("leaf2", "to-leaf1"):
        expect_equal(lambda: wanted[2] in str(events("change")), True)
    net.wait_until_converged()
    with leaf.bgp_configured("bgp fabric drain"):
        expect_equal(lambda: "being drained" in str(events("change")), True)
    assert any(each["what"].startswith(("10.2.1.0/24", "2001:db8:2:1::/64"))
               for each in events("move"))

    leaf.configure_bgp("bgp fabric mode static")
    try:
        eventually(check_on_record)
    finally:
        leaf.configure_bgp("bgp fabric mode capacity")


def test_events_can_be_narrowed(net):
    def events(kind):
        return [each for each in leaf.show("fabric events")["events"] if each["kind"] == kind]

    leaf = net["leaf1"]
    with leaf.bgp_configured("bgp fabric drain"):
        expect_equal(lambda: "being drained" in str(events("change")[-3:]), True)
    changes = [each["time"] for each in events("change")]
    assert [each["time"] for each in leaf.show("fabric events changes")["events"]][:len(changes)] \
        == changes
    expect_equal(lambda: leaf.show("fabric events last 1")["events"], [])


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
