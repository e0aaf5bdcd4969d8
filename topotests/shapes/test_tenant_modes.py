# SPDX-License-Identifier: GPL-2.0-or-later
"""Tenants hold in every mode, under observe, and from one mode to the next.

                  spine1      spine2
                    ||          ||         swp33 and swp34
              leaf1 (emu)   leaf2 (kernel)         leaf-tenants.conf
  swp1  red     host11        host21
  swp2  blue    host12        host22
  swp3  neither host13        host23
  swp4  BGP     server
"""

import pytest

from lab import probe
from lab.fabric import FAMILIES, Fabric
from lab.flows import random_flows
from lab.stream import streaming
from topotests.harness.changes import SAVED, expect_in_force, reload
from topotests.harness.expect import expect_equal, expect_healthy
from topotests.shapes.example_fabric import add_host, add_switch, plug
from topotests.static.tenant_fabric import (
    address_of,
    assert_kept_apart,
    expect_exits,
    introduce_hosts,
    kernel_routes,
    table_of,
)

LEAVES = ("leaf1", "leaf2")
UPLINKS = ["swp33", "swp34"]
WAYS = ((1, 2), (2, 1))
STRANGERS = [(f"host{near}{a}", f"host{leaf}{b}") for near in (1, 2) for leaf in (1, 2)
             for a in (1, 2, 3) for b in (1, 2, 3) if a != b]


def describe_fabric():
    fabric = Fabric()
    for n in (1, 2):
        add_switch(fabric, "leaf", n, "leaf-tenants")
        add_switch(fabric, "spine", n).bgp_lines.append("neighbor fabric fabric-trust")
        for spine, port in enumerate(UPLINKS, 1):
            plug(fabric, f"leaf{n}", port, f"spine{spine}", f"swp{n}")
        for port in (1, 2, 3):
            add_host(fabric, f"host{n}{port}", f"leaf{n}", f"swp{port}", port, 10 * n + port)
    fabric.add_switch("server", 65201, weft=False).bgp_lines.append("no bgp network import-check")
    plug(fabric, "leaf1", "swp4", "server", "eth0")
    fabric.switches["leaf1"].config += "router bgp\n neighbor swp4 interface peer-group spines\n"
    return fabric


def set_mode(net, mode):
    for name in (*LEAVES, "spine1", "spine2"):
        net[name].configure_bgp(f"bgp fabric mode {mode}")
    for leaf in LEAVES:
        expect_in_force(net[leaf])
    introduce_hosts(net)


def expect_service(net, mode):
    for near, far in WAYS:
        for port, pin in ((1, "swp33"), (2, "swp34"), (3, "swp33")):
            exits = [pin] if mode == "static" else UPLINKS
            expect_exits(net, f"host{near}{port}", f"host{far}{port}", exits)


@pytest.mark.parametrize("mode", ["dynamic", "capacity", "static observe"])
def test_tenants_reach_their_own_and_nobody_else(net, mode):
    set_mode(net, mode)
    expect_service(net, mode)
    assert_kept_apart(net, *STRANGERS)
    for near, far in WAYS:
        forged = [flow for family in FAMILIES for flow in probe.flows_between(
            net.fabric, f"host{near}2", f"host{far}2", family, 5)]
        assert probe.send(net, f"host{near}1", forged).lost == len(forged)
        expect_healthy(net[f"leaf{near}"])


def test_nothing_leaks_while_the_mode_changes(net):
    set_mode(net, "static")
    expect_service(net, "static")
    flows = {source: [] for source, _ in STRANGERS}
    for source, target in STRANGERS:
        for family in FAMILIES:
            flows[source] += probe.flows_between(net.fabric, source, target, family, 1)
    barred = {flow for each in flows.values() for flow in each}

    with streaming(net, flows, barred, round_s=0.03) as stream:
        for mode in ("dynamic", "dynamic observe", "static", "capacity observe"):
            set_mode(net, mode)
            expect_service(net, mode)
        # frr-reload removes the line, and adds the new one in another run of vtysh.
        for leaf in LEAVES:
            net[leaf].vtysh("write memory")
            saved = net[leaf].path(SAVED).read_text()
            reload(net[leaf], saved.replace("capacity observe", "static"))
        set_mode(net, "static")
        expect_service(net, "static")
        assert stream.leaked(stream.take()) == 0


def test_an_observing_leaf_neither_takes_tags_from_a_stranger_nor_gives_them(net):
    def tags(switch, prefix):
        paths = switch.show(f"bgp ipv4 unicast {prefix}").get("paths", [])
        return ["RT:" in path.get("extendedCommunity", {}).get("string", "") for path in paths]

    leaf, server, outside, inside = net["leaf1"], net["server"], "192.0.2.0/24", "10.1.99.0/24"
    set_mode(net, "dynamic observe")
    server.configure("route-map RED permit 1", "set extcommunity rt 65000:1")
    server.configure_bgp("address-family ipv4 unicast",
                         *(f"network {prefix} route-map RED" for prefix in (inside, outside)))
    expect_equal(lambda: tags(leaf, inside), [False])
    expect_equal(lambda: outside in kernel_routes(net["leaf2"], 4), True)
    expect_equal(lambda: tags(server, "10.1.21.2/32"), [False])
    assert tags(net["spine1"], inside) == []
    flows = random_flows([address_of(net, "host11", 4)], "192.0.2.9", 10)
    assert probe.send(net, "host11", flows).ports("leaf1") == [None] * 10


def test_an_observing_leaf_refills_its_tenants_tables_for_a_new_zebra(net):
    leaf = net["leaf2"]
    set_mode(net, "capacity observe")
    leaf.vtysh("write memory")
    table = table_of(leaf, "red")
    expect_exits(net, "host21", "host11", UPLINKS)
    leaf.stop_daemon("zebra")
    leaf.ip(f"route flush table {table}")
    leaf.start_daemon("zebra")
    introduce_hosts(net)
    expect_exits(net, "host21", "host11", UPLINKS)
    assert_kept_apart(net, *STRANGERS)


def test_check_fails_for_tenants_without_a_mode(net):
    net["leaf1"].configure_bgp("no bgp fabric mode")
    expect_equal(lambda: net["leaf1"].show("fabric check")["problems"],
                 ['tenants are not kept apart, as no "bgp fabric mode" is set'])
