# SPDX-License-Identifier: GPL-2.0-or-later
"""The shapes that take devices which not every kernel has. Each test draws its own.

They use the lab's runner: under user-mode Linux, FRR's harness takes minutes to make the nodes.
"""

import os

import pytest

from lab.fabric import Fabric
from lab.runner import running
from lab.wait import eventually
from topotests.harness import uml
from topotests.harness.expect import assert_shares, expect_equal, path_values, send
from topotests.shapes.example_fabric import add_host, add_switch, make_devices, plug
from topotests.static.tenant_fabric import (
    SPREAD_FLOWS,
    SPREAD_POINTS,
    assert_kept_apart,
    expect_exits,
    introduce_hosts,
    pin_of,
)

pytestmark = [pytest.mark.needs_link_type(kind) for kind in ("bond", "bridge", "vlan id 1")]

GBITS = 10**9


class Bonded(Fabric):
    """Its sessions are on bonds, so there is none on any cable to wait for."""

    def fabric_ports(self, switch):
        return []


def expect_split(net, near, weights):
    def check():
        trace = send(net, f"host{3 - near}1", count=SPREAD_FLOWS, source=f"host{near}1")
        assert trace.lost == 0
        assert_shares(trace.neighbor_shares(f"leaf{near}"), weights, SPREAD_POINTS)

    eventually(check)


def test_a_lost_member_lowers_a_bonds_weight_at_both_ends(tmp_path):
    """
          spine1         spine2          spine-bonds.conf
       bond1: 33 34   bond2: 35 36
       leaf1 (emu)    leaf2 (kernel)     leaf-bonds.conf
         host11          host21
    """
    fabric = Bonded()
    for n in (1, 2):
        add_switch(fabric, "leaf", n, "leaf-bonds")
        add_switch(fabric, "spine", n, "spine-bonds")
        add_host(fabric, f"host{n}1", f"leaf{n}", "swp1", 1, 10 * n + 1)
        for i in range(4):
            spine_port = f"swp{2 * n - 1 + i % 2}"
            plug(fabric, f"leaf{n}", f"swp{33 + i}", f"spine{i // 2 + 1}", spine_port)

    def expect_speeds(bond1, bond2):
        expect_equal(lambda: path_values(net["leaf1"], "10.1.21.0/24", "speedBitsPerSec"),
                     {"bond1": bond1 * GBITS, "bond2": bond2 * GBITS})

    with running(fabric, tmp_path, prepare=make_devices) as net:
        expect_speeds(20, 20)
        # It is an uplink of leaf1's, and a downlink of the spine's on the way from leaf2.
        with net.link_down("leaf1", "swp33"):
            expect_speeds(10, 20)
            for near in (1, 2):
                expect_split(net, near, {"spine1": 1, "spine2": 2})
        with net.link_down("spine2", "swp2"):
            expect_speeds(20, 10)
            for near in (1, 2):
                expect_split(net, near, {"spine1": 2, "spine2": 1})
        expect_speeds(20, 20)


def tag_host(net, name, vlan):
    host, port = net[name], net.fabric.ports(name)[0]
    host.ip("address flush dev eth0 scope global",
            f"link add link eth0 name tagged up type vlan id {vlan}",
            *(f"address add {address} dev tagged nodad" for address in port.addresses),
            *(f"route replace default via {gateway.ip} dev tagged"
              for gateway in net.fabric.hosts[name].gateway.addresses))


def test_servers_in_vlans_are_pinned_by_their_cables(tmp_path):
    """
                           spine1, with two links to each
                          leaf1      leaf2          leaf-vlans.conf
    swp1, swp2  vlan10    host11 12  host21 22      red
    swp3        vlan20    host13     host23         blue
    swp4        swp4.20   host14     host24         blue
    """
    fabric = Fabric()
    add_switch(fabric, "spine", 1).weft = False
    for n in (1, 2):
        leaf = add_switch(fabric, "leaf", n, "leaf-vlans")
        if uml.INSIDE in os.environ:
            # That kernel has no nftables for IP, which the kernel back end pins with.
            leaf.backend = "emu"
        for i in (3, 4):
            plug(fabric, leaf.name, f"swp3{i}", "spine1", f"swp{n}{i}")
        for port, block, subnet in ((1, 1, 0), (2, 1, 0), (3, 2, 0), (4, 2, 4)):
            add_host(fabric, f"host{n}{port}", leaf.name, f"swp{port}", block, 10 * n + subnet,
                     10 + port)

    with running(fabric, tmp_path, prepare=make_devices) as net:
        for n in (1, 2):
            tag_host(net, f"host{n}4", 20)
        introduce_hosts(net)
        for port, uplink in ((1, "swp33"), (2, "swp34"), (3, "swp33"), (4, "swp34")):
            expect_exits(net, f"host2{port}", f"host1{port}", [uplink])
        assert pin_of(net, "host22")["interface"] == "swp2"
        assert_kept_apart(net, ("host21", "host23"), ("host21", "host14"), ("host24", "host11"))
