# SPDX-License-Identifier: GPL-2.0-or-later
"""Agents, NATS and a controller on a real fabric. tools/lab/degraded_spine.py has the drawing."""

import json
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from lab import degraded_spine, probe
from lab.agent import METRICS_PORT, http_get
from lab.degraded_spine import (
    LINK_MBITS,
    LINKS,
    PROBER,
    TENANT_MBITS,
    black_degraded,
    declare_speeds,
    queue_drops,
    shaped_downlinks,
    tenant_flows,
    uplinks,
    wait_for_both_colors,
)
from lab.load import shaped, steady_flows
from lab.nats_client import NatsClient
from lab.shaped import BACKENDS
from lab.simulated import pb
from lab.station import managed
from lab.stream import streaming
from lab.wait import eventually, wait_until
from topotests.harness.topology import running

BLACK, GRAY = "to-spine1", "to-spine2"
# Of the tenant's queue pairs, those whose packets are followed.
SAMPLE = 30
# How long drops are still counted after the move.
AFTERWARDS_S = 2


@pytest.fixture(scope="module", params=BACKENDS)
def topology(request):
    with running(degraded_spine.describe_fabric(request.param), request.module) as network:
        yield network


@pytest.fixture(scope="module")
def everything(topology):
    declare_speeds(topology)
    with managed(topology) as station:
        yield station


@pytest.fixture
def station(net, everything):
    wait_for_both_colors(net)
    yield everything
    if "controller1" in everything.processes:
        assert everything.stop("controller1") == 0
    assert all(process.poll() is None for process in everything.processes.values())


def start_controller(station):
    station.start_controller("controller1", "--lease=4")
    station.wait_until_active(4)


def wait_for_uplinks(net, flows, ports):
    wait_until(f"the flows to use {ports}", lambda: uplinks(net, flows[:SAMPLE]) == ports)


def wait_until_reported(station):
    wait_until("the tenant's traffic", lambda: any(
        tenant["bytes_per_s"] > 0.8 * TENANT_MBITS * 125_000
        for tenant in station.state()["tenants"]))


def expect_placed_by_controller(net, flow, reason=""):
    assert net["leaf1"].show(f"fabric flow {flow}").get("placedBy") == "controller"
    assert reason in net["leaf1"].vtysh(f"show fabric flow {flow}")


def test_the_topology_is_learnt_from_telemetry(net, station):
    start_controller(station)

    def check():
        switches = station.state()["switches"]
        assert {each["name"]: each["tier"] for each in switches} == {
            "leaf1": "leaf", "leaf2": "leaf", "spine1": "spine", "spine2": "spine"}
        learnt = {(each["name"], link["port"], switches[link["neighbor"]]["name"])
                  for each in switches for link in each["links"] if link["up"]}
        assert learnt == {(name, port.name, net.fabric.far_end(port).node)
                          for name in net.fabric.switches for port in net.fabric.fabric_ports(name)}

    eventually(check)


def test_a_tenant_leaves_a_degraded_spine_with_fewer_drops_than_without(net, station):
    flows = tenant_flows(net)
    with shaped_downlinks(net), steady_flows(net, "host1", flows, TENANT_MBITS):
        start_controller(station)
        wait_until_reported(station)
        assert uplinks(net, flows[:SAMPLE]) == {BLACK, GRAY}

        before, begun_s = queue_drops(net), time.monotonic()
        with black_degraded(net):
            wait_for_uplinks(net, flows, {GRAY})
            time.sleep(AFTERWARDS_S)
            with_controller, lasted_s = queue_drops(net) - before, time.monotonic() - begun_s
            expect_placed_by_controller(net, flows[0], "black was offered")

            # For as long again, once the lease has run out.
            assert station.stop("controller1") == 0
            wait_until("the flows' return", lambda: BLACK in uplinks(net, flows[:SAMPLE]))
            before = queue_drops(net)
            time.sleep(lasted_s)
            assert with_controller < queue_drops(net) - before


def test_killing_the_controller_nats_or_an_agent_loses_no_packet(net, station):
    flows = tenant_flows(net)
    restarts = {
        "controller1": lambda: start_controller(station),
        "nats1": station.start_nats,
        "leaf1": lambda: station.start_agent(net["leaf1"]),
    }
    with steady_flows(net, "host1", flows, TENANT_MBITS):
        start_controller(station)
        wait_until_reported(station)
        with black_degraded(net):
            wait_for_uplinks(net, flows, {GRAY})
            with streaming(net, {PROBER: flows[:SAMPLE]}, round_s=0.03) as stream:

                def wait_for(ports):
                    def is_there():
                        trace = stream.take()
                        if trace.lost or trace.duplicated:
                            pytest.fail(f"{victim}: {trace.lost} lost, {trace.duplicated} twice")
                        return set(trace.ports("leaf1")) == ports

                    wait_until(f"{victim}: the flows to use {ports}", is_there)

                for victim, restart in restarts.items():
                    station.kill(victim)
                    wait_for({BLACK, GRAY})
                    restart()
                    wait_for({GRAY})


def colliding_pair(net):
    """They are in no class, and both start on one uplink, as their hashes have it."""
    flows = [flow._replace(dscp=0) for flow in tenant_flows(net, 40)]
    ports = probe.send(net, "host1", flows).ports("leaf1")
    return [flow for flow, port in zip(flows, ports) if port == BLACK][:2]


@contextmanager
def colliding_without_gaps(net):
    """Their uplink's queue is always longer than the time between two of a flow's packets."""
    pair, leaf, mbits = colliding_pair(net), net["leaf1"], LINKS * LINK_MBITS
    with (
        shaped(leaf, BLACK, mbits),
        shaped(leaf, GRAY, mbits),
        steady_flows(net, "host1", pair, 1.4 * mbits),
    ):
        wait_until("the collision", lambda: queue_counts(leaf)["drops"])
        yield pair


def queue_counts(leaf):
    queues = [each for each in json.loads(leaf.run("tc", "-s", "-j", "qdisc"))
              if each["kind"] == "tbf"]
    return Counter({each["dev"]: each["packets"] for each in queues},
                   drops=sum(each["drops"] for each in queues))


def count_packets(leaf, count):
    """What each uplink sends of the next so many, and how many their queues drop meanwhile."""
    before = queue_counts(leaf)
    wait_until("packets", lambda: (queue_counts(leaf) - before).total() >= count)
    return queue_counts(leaf) - before


def is_even(counts):
    return min(counts[BLACK], counts[GRAY]) > 0.45 * counts.total()


def test_flows_with_no_gaps_are_parted_once_with_default_settings(net, station):
    leaf = net["leaf1"]
    forced = leaf.show("fabric placements")["forcedMoves"]
    with colliding_without_gaps(net) as pair:
        station.start_controller()
        wait_until("the flows to part", lambda: is_even(count_packets(leaf, 500)))
        counts = count_packets(leaf, 8000)
        assert is_even(counts) and counts["drops"] < 80

        state, shown = station.state(), leaf.show("fabric placements")
        [move] = state["moves"]
        assert any(f"udp {flow.source_port} > 4791" in move["what"] for flow in pair)
        assert shown["forcedMoves"] <= forced + 1
        placed = {each["sourcePort"]: (each["protocol"], each["destPort"], each["placedBy"])
                  for each in shown["flows"] if "classSequence" not in each}
        assert {placed[flow.source_port] for flow in pair} == {("udp", 4791, "controller")}
        metrics = http_get(leaf, METRICS_PORT, "/metrics")
        assert 'weft_placed_flows{by="controller"} 2\n' in metrics


def test_a_switch_that_never_reorders_overrides_the_controller(net, station):
    leaf = net["leaf1"]
    # A sender that a busy machine stalls leaves a real gap, in which a move would be right.
    long_gap = "bgp fabric bucket-move gap 2000000 force 1000"
    with (leaf.bgp_configured("bgp fabric placement force never", long_gap),
          colliding_without_gaps(net)):
        station.start_controller()
        wait_until("the controller to give up", lambda: any(
            "found no gap" in flow["why"] for flow in station.state()["flows"]))
        assert count_packets(leaf, 1000)[GRAY] < 100


def test_large_flows_that_overfill_a_link_are_parted(net, station):
    pair = colliding_pair(net)
    with steady_flows(net, "host1", pair, 1.2 * LINKS * LINK_MBITS):
        assert uplinks(net, pair) == {BLACK}
        start_controller(station)
        wait_for_uplinks(net, pair, {BLACK, GRAY})
        assert station.state()["controller"]["flow_moves"] >= 1
        for flow in pair:
            eventually(lambda: expect_placed_by_controller(net, flow))


def test_a_report_gives_the_speed_of_each_senders_port(net, station):
    controller = NatsClient(station, station.folder / "controller/controller2")
    controller.subscribe("weft.telemetry.leaf1")
    flow = colliding_pair(net)[0]

    def sender_mbits():
        controller.flush()
        return [each.sender_bytes_per_s / 125_000 for report in controller.messages[-1:]
                for each in pb.Telemetry.FromString(report).flows
                if each.source_port == flow.source_port]

    with net.port_speeds("leaf1", {"to-host1": 3}), steady_flows(net, "host1", [flow], LINK_MBITS):
        wait_until("the flow's report", lambda: sender_mbits() == [3000])


def test_an_agent_counts_and_drops_bad_decisions(net, station):
    controller = NatsClient(station, station.folder / "controller/controller2")
    controller.subscribe("weft.telemetry.leaf1")

    def counts():
        lines = http_get(net["leaf1"], METRICS_PORT, "/metrics").splitlines()
        return {line for line in lines if line.startswith("weft_leases_total")}

    def outcome_of(payload):
        before = counts()
        controller.publish("weft.decisions.leaf1", payload)
        wait_until("the message to be counted", lambda: counts() != before)
        [line] = counts() - before
        return line.split('"')[1]

    def lease(**changes):
        fields = dict(controller="controller2", term=2**61, sequence=2, lease_ms=60_000,
                      report=pb.Telemetry.FromString(controller.messages[-1]).stamp)
        return pb.Decisions(**fields | changes).SerializeToString()

    wait_until("a report", lambda: controller.flush() or controller.messages)
    assert outcome_of(lease()) == "accepted"
    assert outcome_of(lease()) == "repeated"
    assert outcome_of(lease(sequence=1)) == "stale"
    assert outcome_of(lease(term=1, sequence=3)) == "stale"
    assert outcome_of(lease(sequence=3, report=pb.Stamp(session=1))) == "stale"
    assert outcome_of(lease(sequence=3, lease_ms=60_001)) == "malformed"
    assert outcome_of(b"\xff" * 9) == "malformed"
    assert outcome_of(lease(sequence=3, flows=[pb.FlowDecision(ifindex=1)] * 1025)) == "oversized"
