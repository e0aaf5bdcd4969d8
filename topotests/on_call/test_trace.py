# SPDX-License-Identifier: GPL-2.0-or-later
"""weftctl trace against the wire, and what check makes of a five-stage fabric.

Each of two pods has a leaf, with two cables to each of two spines. Each plane has two super-spines.
"""

import pytest

from lab import probe
from lab.clos import five_stage
from lab.shaped import BACKENDS
from lab.station import STATION, managed
from lab.stream import streaming
from lab.wait import eventually, wait_until
from topotests.harness.expect import expect_equal, expect_split
from topotests.harness.topology import running

SPINES = ("pod1-s1", "pod1-s2")


@pytest.fixture(scope="module", params=BACKENDS)
def topology(request):
    fabric = five_stage(planes=[(400, 400), (400, 400)], links_per_leaf=(2, 2))
    fabric.add_outsider(STATION)
    for switch in fabric.switches.values():
        switch.backend = request.param
    with running(fabric, request.module) as network:
        yield network


@pytest.fixture(scope="module")
def station(topology):
    with managed(topology) as made:
        made.start_controller()
        made.wait_until_active(len(topology.fabric.switches))
        yield made


def expect_traces(net, station, count):
    """Returns the ports that were taken. The kernel cannot foresee its IPv6 hash, so those run."""
    def check(flow, exits):
        trace = station.ask("trace", *str(flow).split())
        assert trace["outcome"] == "delivered" and len(trace["hops"]) == 5, trace
        assert {hop["switch"]: hop["out"] for hop in trace["hops"]} == {
            name: port for name, port in exits.items() if name != "host1"}
        for hop, following in zip(trace["hops"], trace["hops"][1:]):
            far = net.fabric.far_end(net.fabric.port(hop["switch"], hop["out"]))
            assert (following["switch"], following["in"]) == (far.node, far.name)

    def check_family(flows):
        """A bucket that moves meanwhile has only the rest sent again."""
        for flow, exits in zip(list(flows), probe.send(net, "host1", flows).exits):
            check(flow, exits)
            ports.update(exits.values())
            flows.remove(flow)

    ports = set()
    idle, busy = (probe.flows_between(net.fabric, "host1", "host2", family, count // 2)
                  for family in (4, 6))
    with streaming(net, {"host1": list(busy)}, round_s=0.2):
        for flows in (idle, busy):
            eventually(lambda: check_family(flows), 120)
    return ports


def test_a_trace_takes_the_ports_that_packets_do(net, station):
    expect_split(net, "leaf1", dict.fromkeys(SPINES, 1))
    expect_equal(lambda: station.ask("check")["problems"], 0)
    assert len(expect_traces(net, station, 100)) >= 12


def test_it_still_does_under_a_drain(net, station):
    with net["pod1-s1"].bgp_configured("bgp fabric drain"):
        expect_split(net, "leaf1", {"pod1-s2": 1})
        assert "to-super1a" not in expect_traces(net, station, 20)
        expect_equal(lambda: any("being drained" in each["what"] for each in station.ask(
            "events", "--switch", "pod1-s1")["events"]), True)


def test_a_trace_says_where_it_ends(station):
    lost = station.weftctl("trace", "10.1.1.2", "198.51.100.1")
    assert lost.returncode == 1 and lost.stdout.splitlines()[-1].startswith("leaf1 ")
    nowhere = station.weftctl("trace", "198.51.100.1", "10.1.1.2")
    assert nowhere.returncode == 3 and "say where to start" in nowhere.stdout
    wait_until("a trace from a spine", lambda: "route 10.1.1.0/24, by its hash" in station.weftctl(
        "trace", "198.51.100.1", "10.1.1.2", "from", "pod1-s1").stdout)


def codes(switch):
    return {(each["code"], each.get("port")) for each in switch.show("fabric check")["findings"]
            if each["code"] != "agent-advice"}


def test_check_misses_a_divide_only_where_one_belongs(net):
    spine = net["pod2-s1"]
    assert [name for name in net.fabric.switches if "no-divide" in dict(codes(net[name]))] == []
    lines = [f"neighbor to-super1{each} fabric-bandwidth regenerate" for each in "ab"]
    spine.configure_bgp(*lines)
    try:
        expect_equal(lambda: "no-divide" in dict(codes(spine)), True)
    finally:
        spine.configure_bgp(*(f"{line} divide" for line in lines))


def test_check_misses_multipath_relax(net):
    spine, plane = net["pod1-s1"], net["super1b"]
    with net["super1a"].bgp_configured("neighbor to-pod1-s1 local-as 64999 no-prepend replace-as"):
        spine.configure_bgp("no bgp bestpath as-path multipath-relax")
        plane.configure_bgp("no bgp bestpath as-path multipath-relax")
        try:
            expect_equal(lambda: "no-multipath-relax" in dict(codes(spine)), True)
            assert "no-multipath-relax" not in dict(codes(plane))
        finally:
            for switch in (spine, plane):
                switch.configure_bgp("bgp bestpath as-path multipath-relax")
        expect_equal(lambda: "no-multipath-relax" in dict(codes(spine)), False)


def test_check_names_a_spine_that_advertises_no_bandwidth(net):
    with net["pod1-s2"].bgp_configured("neighbor fabric fabric-bandwidth remove"):
        expect_equal(lambda: {port for code, port in codes(net["leaf1"]) if code == "no-bandwidth"},
                     {"to-pod1-s2-1", "to-pod1-s2-2"})
    expect_equal(lambda: "no-bandwidth" in dict(codes(net["leaf1"])), False)
