# SPDX-License-Identifier: GPL-2.0-or-later
"""The probe itself, on FRR without Weft: every other test believes what it says.

                 +-- spine1 --+
  host1 -- leaf1 +            + leaf2 -- host3
  host2 --+      +-- spine2 --+     +-- host4
"""

import pytest

from lab import probe
from lab.clos import leaf_spine
from lab.flows import Flow
from topotests.harness.capture import capturing
from topotests.harness.expect import expect_split, send


def describe_fabric():
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 1), hosts_per_leaf=2, numbered=True)
    for switch in fabric.switches.values():
        switch.weft = False
    return fabric


def test_it_finds_the_kernels_equal_split(net):
    expect_split(net, "leaf1", {"spine1": 1, "spine2": 1}, "host3")


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("spine", ["spine1", "spine2"])
def test_it_follows_a_static_route_hop_by_hop(net, family, spine):
    gateway = net.fabric.far_end(net.fabric.port("leaf1", f"to-{spine}")).address(family).ip
    route = f"{net.fabric.addresses('host4', family)[0]} via {gateway}"
    net["leaf1"].ip(f"route add {route}")
    try:
        trace = send(net, "host4", family=family, count=300)
    finally:
        net["leaf1"].ip(f"route del {route}")

    path = {"host1": "eth0", "leaf1": f"to-{spine}", spine: "to-leaf2", "leaf2": "to-host4"}
    assert trace.exits == [path] * 300
    assert trace.arrivals == [["host4"]] * 300


def test_it_reports_a_black_hole(net):
    net["spine1"].ip("route add blackhole 10.2.1.2/32")
    try:
        trace = send(net, "host3", count=1000)
    finally:
        net["spine1"].ip("route del blackhole 10.2.1.2/32")

    assert trace.lost == trace.ports("leaf1").count("to-spine1") > 0


def test_tshark_reads_its_packets_as_rocev2(net):
    flows = [
        Flow("10.1.1.9", "10.1.2.2", 50000, qp=0xABCDEF, dscp=48),
        Flow("10.1.1.2", "10.1.2.2", 50001, qp=7, source_qp=0x123456),
    ]
    with capturing(net["host2"], "eth0", "udp port 4791") as capture:
        assert probe.send(net, "host1", flows).lost == 0
        fields = ("ip.src", "ip.dsfield.dscp", "infiniband.bth.destqp", "infiniband.deth.srcqp")
        rows = capture.wait_for("infiniband", fields, count=2)

    numbers = [[source, *(int(text, 0) for text in rest if text)] for source, *rest in rows]
    assert numbers == [["10.1.1.9", 48, 0xABCDEF], ["10.1.1.2", 26, 7, 0x123456]]
