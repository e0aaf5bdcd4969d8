# SPDX-License-Identifier: GPL-2.0-or-later
"""A leaf steers around congestion that it can only hear of.

                        cross
                          |
                   +-- spine1 --+
  host1 -- leaf1 --+-- spine2 --+-- leaf2 -- host2
                   +-- spine3 --+

The spines' downlinks are 10M, and spine1's has a real queue. What cross sends to host2 has no other
way to go.
"""

import signal
import socket
import time
from contextlib import ExitStack, contextmanager

import pytest

from lab import probe
from lab.clos import leaf_spine
from lab.load import QUEUE_BYTES, set_speeds, shaped, steady_traffic
from lab.wait import TIMEOUT_S, eventually, wait_until
from topotests.harness.abilities import require
from topotests.harness.dynamic import (
    MODE,
    TOLERANCE_POINTS,
    expect_avoided,
    expect_even,
    expect_wanted,
    in_dynamic_mode,
    measured_shares,
)
from topotests.harness.expect import (
    assert_shares,
    expect_equal,
    expect_healthy,
    expect_split,
    path_values,
    send,
    session_drops,
)

PREFIX = "10.2.1.0/24"
SPINES = ["spine1", "spine2", "spine3"]
UPLINKS = [f"to-{spine}" for spine in SPINES]
MBITS = 10
FACTORS = {"utilization": 80, "queue": 50, "latency": 50}
QUIET_S = 5


def describe_fabric():
    fabric = leaf_spine(spines=3, links_per_leaf=(1, 1))
    fabric.add_host("cross", "spine1").reachable = False
    fabric.switches["leaf2"].bgp_lines += [
        "no bgp network import-check",
        "address-family ipv4 unicast",
        *(f"network 198.18.{n}.0/24" for n in range(8)),
        "exit-address-family",
    ]
    return in_dynamic_mode(fabric)


def slow_downlinks(net):
    for spine in SPINES:
        set_speeds(net[spine], {"to-leaf2": MBITS})


@pytest.fixture(scope="module", autouse=True)
def downlinks(topology):
    slow_downlinks(topology)


@pytest.fixture(autouse=True)
def no_session_drops(net):
    drops = session_drops(net["leaf2"])
    yield
    assert session_drops(net["leaf2"]) == drops


@contextmanager
def congestion(net):
    with shaped(net["spine1"], "to-leaf2", MBITS), steady_traffic(net, "cross", "host2", 2 * MBITS):
        yield


def path_by_spine1(net, key):
    return path_values(net["leaf1"], PREFIX, key).get("to-spine1")


def downlink(net):
    links = net["spine1"].show("fabric links")["links"]
    return next(link for link in links if link["interface"] == "to-leaf2")


def updates_sent(net):
    return sum(
        peer["messageStats"]["updatesSent"]
        for switch in net.fabric.switches
        for peer in net[switch].show("bgp neighbors").values()
    )


def expect_no_updates(net):
    def check():
        before = updates_sent(net)
        time.sleep(QUIET_S)
        assert updates_sent(net) == before

    eventually(check)


def test_an_idle_fabric_sends_no_updates(net):
    idle = dict.fromkeys(UPLINKS, MBITS * 1e6)
    expect_equal(lambda: path_values(net["leaf1"], PREFIX, "pathBandwidthBitsPerSec"), idle)
    expect_no_updates(net)
    expect_healthy(net["leaf1"])


def test_nor_does_one_under_a_constant_load(net):
    def check_load_is_heard_of():
        assert 30 < (path_by_spine1(net, "remoteCongestionPercent") or 0) < 50

    with steady_traffic(net, "cross", "host2", MBITS / 2):
        eventually(check_load_is_heard_of)
        expect_no_updates(net)
        check_load_is_heard_of()


def test_the_far_leaf_moves_away_from_a_congested_downlink_and_comes_back(net):
    def check_links():
        link = downlink(net)
        assert link["utilizationPercent"] > 90 and link["announcedCongestionPercent"] > 80
        assert link["queueBytes"] == pytest.approx(QUEUE_BYTES, rel=0.2)
        assert link["latencyNs"] == pytest.approx(QUEUE_BYTES * 8e3 / MBITS, rel=0.2)
        assert link["qualityBitsPerSec"] < 0.2e6 * MBITS

    def steps_down():
        events = net["leaf1"].show("fabric events")["events"]
        words = [
            event["what"].replace("%", "").split()
            for event in events
            if event["ageMs"] < 1000 * (time.monotonic() - start_s)
            and event.get("pathSet") == path_set and ": to-spine1 from" in event["what"]
            and "beyond" in event["why"]
        ]
        return [float(each[-1]) for each in words]

    expect_even(net, "leaf1", SPINES)
    path_set, start_s = net["leaf1"].show(f"fabric route {PREFIX}")["pathSet"], time.monotonic()
    with congestion(net):
        expect_avoided(net, "leaf1", "spine1")
        eventually(check_links)
        expect_equal(lambda: path_by_spine1(net, "byChannel"), True)
        assert path_by_spine1(net, "why") == "more congested than the others"
        # Steps come once a second. "./dev bench reaction" has the time itself.
        assert min(steps_down()[:4]) < 50 / 3
    expect_even(net, "leaf1", SPINES)


@pytest.mark.parametrize("factor", FACTORS)
def test_each_factor_alone_moves_the_weights(net, factor):
    if factor == "latency":
        require("latency")
    spine = net["spine1"]
    with spine.bgp_configured(*(f"bgp fabric factor {f} weight 0" for f in FACTORS)):
        with congestion(net):
            wait_until("a queue", lambda: downlink(net).get("queueBytes", 0) > QUEUE_BYTES / 2)
            expect_equal(lambda: path_by_spine1(net, "remoteCongestionPercent"), 0)
            expect_wanted(net["leaf1"], PREFIX, dict.fromkeys(UPLINKS, 1))

            spine.configure_bgp(f"bgp fabric factor {factor} weight {FACTORS[factor]}")
            # A queue or latency alone reads as barely above calm, so the steps are small.
            expect_avoided(net, "leaf1", "spine1", timeout_s=3 * TIMEOUT_S)
            assert 25 < path_by_spine1(net, "remoteCongestionPercent") <= FACTORS[factor]


def test_a_stopped_shims_values_go_stale_and_capacity_decides(net):
    with congestion(net), ExitStack() as cleanup:
        expect_avoided(net, "leaf1", "spine1")
        net["spine1"].stop_shim()
        cleanup.callback(net["spine1"].start_shim)
        expect_equal(lambda: path_by_spine1(net, "pathBandwidthBitsPerSec"), None)
        expect_even(net, "leaf1", SPINES)
        assert not net["spine1"].show("fabric check")["ok"]
    expect_healthy(net["spine1"])
    expect_equal(lambda: path_by_spine1(net, "pathBandwidthBitsPerSec"), MBITS * 1e6)


def test_sensing_outlasts_a_frozen_shim_and_counters_that_restart(net):
    spine = net["spine1"]

    def is_heard_of():
        return (path_by_spine1(net, "remoteCongestionPercent") or 0) > 70

    with steady_traffic(net, "cross", "host2", 2 * MBITS):
        # Each new qdisc counts from zero.
        for _ in range(3):
            with shaped(spine, "to-leaf2", MBITS):
                wait_until("a queue", lambda: downlink(net).get("queueBytes", 0) > QUEUE_BYTES / 2)
            wait_until("no queue", lambda: downlink(net).get("queueBytes", 0) < QUEUE_BYTES / 2)
        wait_until("the load to be heard of", is_heard_of)

        spine.shim.send_signal(signal.SIGSTOP)
        try:
            expect_equal(lambda: path_by_spine1(net, "pathBandwidthBitsPerSec"), None)
            assert send(net, count=1000).lost == 0
        finally:
            spine.shim.send_signal(signal.SIGCONT)
        wait_until("the load to be heard of again", is_heard_of)
    expect_healthy(spine)


def test_observe_shows_a_correction_and_programs_none(net):
    net["leaf1"].configure_bgp(f"{MODE} observe")
    try:
        with congestion(net):
            wait_until("a correction", lambda: path_by_spine1(net, "wantedPercent") < 50 / 3)
            shares = measured_shares(net, "leaf1", "host2")
            assert_shares(shares, dict.fromkeys(SPINES, 1), TOLERANCE_POINTS)
    finally:
        net["leaf1"].configure_bgp(MODE)


def test_delayed_packets_reach_a_collector_and_vtysh_and_a_dead_one_does_no_harm(net):
    require("latency")
    spine = net["spine1"]

    def count(key):
        return spine.show("fabric captures")[key]

    with spine.socket(socket.AF_INET, socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        collector.settimeout(TIMEOUT_S)
        where = f"bgp fabric capture collector 127.0.0.1 port {collector.getsockname()[1]}"
        with spine.bgp_configured("bgp fabric capture threshold 10000", where), congestion(net):
            datagram = collector.recv(4096)
            router_id = socket.inet_aton(net.fabric.switches["spine1"].router_id)
            assert datagram[:12] == bytes.fromhex("00000005 00000001") + router_id

            wait_until("samples over the rate limit", lambda: count("droppedPackets"))
            captures = spine.show("fabric captures")["captures"]
            latest = [each for each in captures if each.get("ingress") == "to-cross"][-1]
            assert (latest["egress"], latest["destination"]) == ("to-leaf2", "10.2.1.2")
            assert latest["latencyNs"] > 10e6 and len(bytes.fromhex(latest["headerHex"])) == 54
            assert "to-cross" in spine.vtysh("show fabric captures")

            collector.close()
            before = count("capturedPackets")
            wait_until("more captures", lambda: count("capturedPackets") > before + 100)
            expect_healthy(spine)


@pytest.mark.parametrize(
    "line, undo, complaint",
    [
        ("bgp fabric mode capacity", MODE, "is in capacity mode, and we are in dynamic mode"),
        ("bgp fabric combine sum", "no bgp fabric combine", "by the other rule"),
    ],
    ids=["mode", "combine"],
)
def test_a_neighbour_that_differs_is_reported_and_its_value_ignored(net, line, undo, complaint):
    def mismatches():
        neighbors = net["leaf1"].show("fabric neighbors")["neighbors"]
        return {each["neighbor"]: each["mismatch"] for each in neighbors if "mismatch" in each}

    net["spine1"].configure_bgp(line)
    try:
        expect_equal(lambda: list(mismatches()), ["to-spine1"])
        assert complaint in mismatches()["to-spine1"]
        verdict = net["leaf1"].show("fabric check")
        assert not verdict["ok"] and any(complaint in each for each in verdict["problems"])
        expect_equal(lambda: path_by_spine1(net, "pathBandwidthBitsPerSec"), None)
    finally:
        net["spine1"].configure_bgp(undo)
    expect_healthy(net["leaf1"])


class TestSum:
    """Each path is rated 20 (leaf1's uplink) + its spine's downlink + 10 (leaf2's to the host)."""

    DOWNLINK_GBITS = [8, 50, 30]
    RATINGS = dict(zip(UPLINKS, (38, 80, 60)))

    @pytest.fixture(scope="class", autouse=True)
    def rated(self, topology):
        with ExitStack() as cleanup:
            cleanup.callback(slow_downlinks, topology)
            for switch in topology.fabric.switches:
                cleanup.enter_context(topology[switch].bgp_configured("bgp fabric combine sum"))
            for spine, gbits in zip(SPINES, self.DOWNLINK_GBITS):
                set_speeds(topology[spine], {"to-leaf2": 1000 * gbits})
            cleanup.enter_context(topology.port_speeds("leaf1", dict.fromkeys(UPLINKS, 20)))
            cleanup.enter_context(topology.port_speeds("leaf2", {"to-host2": 10}))
            yield

    def test_38_and_80_split_32_68_and_a_failure_keeps_the_proportions(self, net):
        expect_wanted(net["leaf1"], PREFIX, self.RATINGS)
        with net.link_down("leaf1", "to-spine3"):
            wait_until("two paths", lambda: len(path_values(net["leaf1"], PREFIX, "why")) == 2)
            # At once, and not after steps of the control law.
            assert path_by_spine1(net, "wantedPercent") == pytest.approx(32.2, abs=0.5)
            expect_split(net, "leaf1", {"spine1": 32, "spine2": 68})
        wait_until("three paths", lambda: len(path_values(net["leaf1"], PREFIX, "why")) == 3)
        expect_split(net, "leaf1", self.RATINGS, families=[4])

    def test_link_weights_multiply_a_links_quality(self, net):
        with net["leaf1"].bgp_configured("bgp fabric link-weight uplink 0"):
            with net["spine1"].bgp_configured("bgp fabric link-weight downlink 5"):
                weights = dict(zip(UPLINKS, (5 * 8 + 10, 60, 40)))
                expect_wanted(net["leaf1"], PREFIX, weights)
                expect_split(net, "leaf1", weights, families=[4])

    def test_spraying_spreads_one_flow_by_the_weights(self, net):
        def shares(flow):
            trace = probe.send(net, "host1", [flow] * 1024)
            assert (trace.lost, trace.duplicated) == (0, 0)
            return trace.port_shares("leaf1")

        [flow] = probe.flows_between(net.fabric, "host1", "host2", 4, 1)
        expect_wanted(net["leaf1"], PREFIX, self.RATINGS)
        with net["leaf1"].bgp_configured(f"bgp fabric spray dscp {flow.dscp}"):
            eventually(lambda: assert_shares(shares(flow), self.RATINGS))
            expect_equal(lambda: len(shares(flow._replace(dscp=0))), 1)
        expect_equal(lambda: len(shares(flow)), 1)
