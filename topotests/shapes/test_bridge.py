# SPDX-License-Identifier: GPL-2.0-or-later
"""Servers on one bridge are pinned by the member that each is on.

                 spine1            spine2          plain FRR
             swp33  swp34      swp35  swp36
              leaf1 (emu)     leaf2 (kernel)       leaf-bridge.conf
                  br0              br0
  swp1 to 4   host11 to 14     host21 to 24
"""

import socket

import pytest

from lab import probe
from lab.fabric import FAMILIES, Fabric
from lab.flows import Flow, random_flows
from lab.wait import eventually
from topotests.harness.changes import expect_in_force
from topotests.harness.expect import expect_equal, expect_healthy
from topotests.shapes.example_fabric import add_host, add_switch, each_way, make_devices, plug
from topotests.static.tenant_fabric import (
    address_of,
    check_exits,
    expect_exits,
    introduce_hosts,
    kernel_routes,
    learned,
    pin_of,
    tenant_lines,
)

UPLINKS = ["swp33", "swp34", "swp35", "swp36"]
MEMBERS = (1, 2, 3, 4)
ETH_P_LOCAL_EXPERIMENT = b"\x88\xb5"


def describe_fabric():
    fabric = Fabric()
    for n in (1, 2):
        add_switch(fabric, "leaf", n, "leaf-bridge")
        add_switch(fabric, "spine", n).weft = False
        for i, port in enumerate(UPLINKS):
            plug(fabric, f"leaf{n}", port, f"spine{i // 2 + 1}", f"swp{n}{i}")
        for port in MEMBERS:
            add_host(fabric, f"host{n}{port}", f"leaf{n}", f"swp{port}", 1, 10 * n, 10 + port)
    return fabric


prepare = make_devices


@pytest.fixture
def net(topology):
    topology.wait_until_converged()
    introduce_hosts(topology)
    yield topology
    assert topology.dead_daemons() == []


def expect_pins(net, near, far):
    for port, uplink in zip(MEMBERS, UPLINKS):
        expect_exits(net, f"host{near}{port}", f"host{far}{port}", [uplink])


@each_way
def test_each_server_has_an_uplink_of_its_own(net, near, far):
    expect_pins(net, near, far)
    expect_healthy(net[f"leaf{near}"])


@each_way
def test_show_goes_by_the_member(net, near, far):
    leaf, host = net[f"leaf{near}"], f"host{near}3"
    expect_pins(net, near, far)
    for family in FAMILIES:
        source = address_of(net, host, family)
        pin = pin_of(net, host, family)
        assert (pin["interface"], pin["pinned"], pin["state"]) == ("swp3", "swp35", "pinned")
        assert (learned(leaf)[source]["interface"], learned(leaf)[source]["member"]) == (
            "br0", "swp3")

        flow = Flow(source, address_of(net, f"host{far}1", family), 50000, 7)
        for ingress, member, uplink in (("", "swp3", "swp35"), (" in swp2", "swp2", "swp34")):
            told = leaf.show(f"fabric flow {flow}{ingress}")
            assert [told[key] for key in ("member", "tenant", "pin", "interface")] == [
                member, "red", uplink, uplink]


@each_way
def test_a_configured_pin_wins_over_the_members(net, near, far):
    leaf, host = net[f"leaf{near}"], f"host{near}1"
    with leaf.bgp_configured(f"bgp fabric pin {address_of(net, host, 4)}/32 uplink swp36"):
        expect_exits(net, host, f"host{far}1", ["swp36"], families=[4])
        check_exits(net, host, f"host{far}1", ["swp33"], families=[6])
    expect_in_force(leaf)


def send_frames(host, sources):
    with host.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        for source in sources:
            sender.sendto(b"\xff" * 6 + source + ETH_P_LOCAL_EXPERIMENT + bytes(46), ("eth0", 0))


@each_way
def test_a_server_that_makes_up_addresses_unpins_no_other(net, near, far):
    leaf = net[f"leaf{near}"]
    send_frames(net[f"host{near}1"], (b"\x02\0\0\0" + n.to_bytes(2, "big") for n in range(300)))
    expect_equal(lambda: leaf.show("fabric check")["problems"],
                 ["weft-shim: port swp1 has 45 MAC addresses too many to pin"])
    for port, uplink in list(zip(MEMBERS, UPLINKS))[1:]:
        expect_exits(net, f"host{near}{port}", f"host{far}{port}", [uplink])
    leaf.ip("link set dev swp1 type bridge_slave fdb_flush")
    expect_pins(net, near, far)
    expect_healthy(leaf)


@each_way
def test_a_pin_follows_an_address_to_another_member(net, near, far):
    """A virtual machine keeps its addresses as it moves."""
    address, target = f"10.1.{10 * near}.99", address_of(net, f"host{far}1", 4)
    leaf = net[f"leaf{near}"]
    for port, uplink in ((2, "swp34"), (4, "swp36")):
        host = net[f"host{near}{port}"]
        host.ip("link add link eth0 name vm address 02:00:00:00:99:99 up type macvlan",
                f"address add {address}/32 dev vm",
                f"route add {target} via 10.1.{10 * near}.1 dev vm onlink")

        def check():
            host.attempt("ping", "-c1", "-W1", target)
            trace = probe.send(net, host.name, random_flows([address], target, 30))
            assert trace.port_shares(leaf.name) == {uplink: 100}

        eventually(check)
        host.ip("link del dev vm")


def test_a_host_goes_with_its_member(net):
    address = address_of(net, "host14", 4)
    expect_equal(lambda: address in kernel_routes(net["spine1"], 4), True)
    # Longer than the test waits, so that it is not a probe which finds the host gone.
    with (net["leaf1"].bgp_configured("bgp fabric hosts probe 3600"),
          net.link_down("leaf1", "swp4")):
        expect_equal(lambda: address in kernel_routes(net["spine1"], 4), False)
        expect_exits(net, "host13", "host23", ["swp35"])
    introduce_hosts(net)
    expect_pins(net, 1, 2)


def test_pins_outlast_the_shim_and_bgpd(net):
    for leaf in (net["leaf1"], net["leaf2"]):
        leaf.stop_shim(kill=True)
        leaf.start_shim()
        leaf.vtysh("write memory")
        leaf.stop_daemon("bgpd", kill=True)
        leaf.start_daemon("bgpd")
    expect_pins(net, 1, 2)
    expect_pins(net, 2, 1)


def test_members_are_pinned_without_tenants(net):
    for n in (1, 2):
        net[f"leaf{n}"].configure_bgp(
            *(f"no {line}" for line in tenant_lines("red", 1)),
            "address-family ipv4 unicast", "redistribute connected", "exit",
            "address-family ipv6 unicast", "redistribute connected")
    for near, far in ((1, 2), (2, 1)):
        expect_in_force(net[f"leaf{near}"])
        expect_pins(net, near, far)
    pins = net["leaf1"].show("fabric pins")["pins"]
    assert {(pin["interface"], pin["pinned"]) for pin in pins} == {
        (f"swp{port}", uplink) for port, uplink in zip(MEMBERS, UPLINKS)}
