# SPDX-License-Identifier: GPL-2.0-or-later
"""Twins have a link each on the way down too.

             spine1 (emu)        spine2 (kernel)       spine-parallel.conf
        swp1 swp2  swp3 swp4   swp1 swp2  swp3 swp4    two links to each leaf
              leaf1 (emu)        leaf2 (kernel)        leaf-parallel.conf
  swp1 to 4   host11 to 14       host21 to 24
"""

import pytest

from lab import probe
from lab.fabric import FAMILIES, Fabric
from lab.flows import Flow
from lab.wait import eventually
from topotests.harness.expect import expect_equal, expect_healthy
from topotests.shapes.example_fabric import add_host, add_switch, plug
from topotests.static.tenant_fabric import FLOWS, address_of, introduce_hosts

each_spine = pytest.mark.parametrize("spine", [1, 2], ids=["emu", "kernel"])


def describe_fabric():
    fabric = Fabric()
    for n in (1, 2):
        add_switch(fabric, "leaf", n, "leaf-parallel")
        add_switch(fabric, "spine", n, "spine-parallel")
        for i in range(4):
            spine_port = f"swp{2 * n - 1 + i % 2}"
            plug(fabric, f"leaf{n}", f"swp{33 + i}", f"spine{i // 2 + 1}", spine_port)
            add_host(fabric, f"host{n}{i + 1}", f"leaf{n}", f"swp{i + 1}", 1, 10 * n + i + 1)
    return fabric


@pytest.fixture
def net(topology):
    topology.wait_until_converged()
    introduce_hosts(topology)
    yield topology
    assert topology.dead_daemons() == []


def expect_down(net, spine, link, ports, near=1, far=2):
    """The twins that are pinned to this link of the spine leave it by these ports."""
    nic = 2 * (spine - 1) + link

    def check():
        for family in FAMILIES:
            flows = probe.flows_between(net.fabric, f"host{near}{nic}", f"host{far}{nic}", family,
                                        FLOWS)
            trace = probe.send(net, f"host{near}{nic}", flows)
            assert (trace.lost, set(trace.ports(f"spine{spine}"))) == (0, ports)

    eventually(check)


def expect_pins(net, spine):
    for link in (1, 2):
        expect_down(net, spine, link, {f"swp{2 + link}"})
        expect_down(net, spine, link, {f"swp{link}"}, near=2, far=1)


@each_spine
def test_the_nth_link_up_leads_to_the_nth_link_down(net, spine):
    switch = net[f"spine{spine}"]
    expect_pins(net, spine)
    expect_healthy(switch)
    links = switch.show("fabric pins")["parallelLinks"]
    assert [(each["interface"], each["position"], each["links"]) for each in links] == [
        ("swp1", 1, 2), ("swp2", 2, 2), ("swp3", 1, 2), ("swp4", 2, 2)]
    flow = Flow(address_of(net, "host12", 4), address_of(net, "host22", 4), 50000, 7)
    told = switch.show(f"fabric flow {flow} in swp2")
    assert (told["pin"], told["interface"]) == ("link 2 of 2", "swp4")


@each_spine
def test_a_lost_link_renumbers_no_other(net, spine):
    switch = net[f"spine{spine}"]
    with net.link_down(switch.name, "swp3"):
        expect_equal(lambda: switch.show("bgp neighbors swp3")["swp3"]["bgpState"] == "Established",
                     False)
        expect_down(net, spine, 1, {"swp4"})
        expect_down(net, spine, 2, {"swp4"})
        expect_down(net, spine, 2, {"swp2"}, near=2, far=1)
    expect_pins(net, spine)


@each_spine
def test_a_drained_link_is_left(net, spine):
    with net[f"spine{spine}"].bgp_configured("neighbor swp4 fabric-drain"):
        expect_down(net, spine, 2, {"swp3"})
    expect_pins(net, spine)


@each_spine
def test_a_leaf_with_fewer_links_is_hashed_over_all_of_anothers(net, spine):
    switch = net[f"spine{spine}"]
    switch.configure_bgp("no neighbor swp2 interface")
    try:
        expect_down(net, spine, 1, {"swp3", "swp4"})
    finally:
        switch.configure_bgp("neighbor swp2 interface peer-group leaves")
    expect_pins(net, spine)


@each_spine
def test_an_observing_spine_pins_nothing(net, spine):
    net[f"spine{spine}"].configure_bgp("bgp fabric mode static observe")
    expect_down(net, spine, 1, {"swp3", "swp4"})
