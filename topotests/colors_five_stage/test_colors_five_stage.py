# SPDX-License-Identifier: GPL-2.0-or-later
"""Colours across pods. Each hop has a black link and a gray one.

  host1 -- leaf1 ==== pod1 #### super ==== pod2 #### leaf2 -- host2

                 ==== unnumbered      #### numbered
"""

import re

import pytest

from lab.clos import SPINE_ASN, SUPER_SPINE_ASN, add_leaves
from lab.fabric import Fabric
from topotests.harness.capture import capturing
from topotests.harness.colors import (
    advertise_services,
    color_cable,
    expect_ports,
    flows_to,
    neighbors_on,
    service,
)
from topotests.harness.expect import expect_equal, session_drops

CHAIN = ["leaf1", "pod1", "super", "pod2", "leaf2"]
HOPS = list(zip(CHAIN, CHAIN[1:]))
LINKS = {100: 1, 200: 2}

UNCOLORED, BLACK, GRAY, BLACK_THEN_GRAY = range(4)
SERVICES = {UNCOLORED: None, BLACK: "100", GRAY: "200", BLACK_THEN_GRAY: "100 backup 200"}
GRAY_DSCP = 20
COLOR = re.compile(r"Color:(?:\d+:)?(\d+)")


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, 1)
    for name, asn in (("pod1", SPINE_ASN), ("pod2", SPINE_ASN + 1), ("super", SUPER_SPINE_ASN)):
        fabric.add_switch(name, asn)
    fabric.switches["leaf1"].bgp_lines.append(f"bgp fabric class 1 dscp {GRAY_DSCP} color 200")
    for n, (near, far) in enumerate(HOPS):
        fabric.connect(near, far, links=2, numbered=bool(n % 2))
        for color, link in LINKS.items():
            color_cable(fabric, near, f"to-{far}-{link}", color)
    return fabric


@pytest.fixture(scope="module", autouse=True)
def services(topology):
    advertise_services(topology, "leaf2", "host2", SERVICES)


def expect_links(net, flows, links):
    """Every flow keeps to one of these links from end to end."""
    trace = expect_ports(net, flows, {f"to-pod1-{link}" for link in links})
    for exits in trace.exits:
        assert len({exits[switch][-1] for switch, _ in HOPS}) == 1, exits


def paths_at(switch, prefix):
    """As bgpd itself shows them: whether each is valid, and its colours."""
    paths = switch.show(f"bgp ipv{6 if ':' in prefix else 4} {prefix}").get("paths", [])
    return sorted(
        (path.get("valid"), COLOR.findall(path.get("extendedCommunity", {}).get("string", "")))
        for path in paths
    )


@pytest.mark.parametrize(
    "number, colors", [(UNCOLORED, [100, 200]), (BLACK, [100]), (GRAY, [200])]
)
def test_routes_are_valid_and_keep_their_colors_over_five_stages(net, number, colors):
    wanted = [(True, [str(color)]) for color in colors]
    for prefix in service(number):
        for switch in ("leaf1", "pod1", "super"):
            expect_equal(lambda: paths_at(net[switch], prefix), wanted)
    expect_links(net, flows_to(net, number), [LINKS[color] for color in colors])


def test_every_tier_offers_the_backup_beside_the_primary(net):
    flows = flows_to(net, BLACK_THEN_GRAY)
    expect_links(net, flows, [1])
    expect_links(net, flows_to(net, BLACK_THEN_GRAY, dscp=GRAY_DSCP), [2])
    with net.link_down("super", "to-pod2-1"):
        expect_links(net, flows, [2])
    expect_links(net, flows, [1])


def withdrawn_services(capture):
    fields = ["bgp.withdrawn_prefix", *(f"bgp.mp_unreach_nlri_ipv{n}_prefix" for n in (4, 6))]
    rows = capture.decode("bgp", fields)
    every = (each for row in rows for field in row for each in field.split(","))
    return {each for each in every if each.startswith(("10.200.", "2001:db8:200:"))}


@pytest.mark.parametrize("link", [1, 2])
def test_recoloring_withdraws_nothing_that_stays_allowed(net, link):
    def recolor(color):
        for switch, name in (("leaf2", f"to-pod2-{link}"), ("pod2", f"to-leaf2-{link}")):
            neighbors = neighbors_on(net.fabric, net.fabric.port(switch, name))
            net[switch].configure_bgp(*(f"neighbor {n} fabric-color {color}" for n in neighbors))

    old, new, gone = (100, 200, BLACK) if link == 1 else (200, 100, GRAY)
    expect_links(net, flows_to(net, gone), [link])
    drops = session_drops(net["leaf2"])
    port = net.fabric.port("pod2", f"to-leaf2-{link}")
    from_leaf = " or ".join(f"src host {each}" for each in neighbors_on(net.fabric, port))
    with capturing(net["pod2"], port.name, f"tcp port 179 and ({from_leaf})") as capture:
        recolor(new)
        try:
            for prefix in service(gone):
                expect_equal(lambda: paths_at(net["leaf1"], prefix), [])
            wanted = {prefix.split("/")[0] for prefix in service(gone)}
            expect_equal(lambda: withdrawn_services(capture), wanted)
        finally:
            recolor(old)
    expect_links(net, flows_to(net, gone), [link])
    assert session_drops(net["leaf2"]) == drops
