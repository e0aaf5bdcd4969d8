# SPDX-License-Identifier: GPL-2.0-or-later
"""Elephant placement and spraying. shim_switch.py draws the topology."""

import itertools

import pytest

from shim_client import packed, path_set, pb, port, settings
from shim_switch import (DESTINATION, SOURCE, UPLINKS, base_state, counts, ifindex, nexthops,
                         wait_for)
from shim_traffic import Traffic, repeating

SPEED = 500_000
HOUR_US = 3_600_000_000
BY_BUCKETS = "--backend-option=placement=buckets"


def start(switch, *options, force_ms=0, gap_us=500):
    for n in UPLINKS:
        switch.shape(n, SPEED)
    zebra = switch.start(*options, state=base_state(gap_us=gap_us))
    zebra.apply(*(port(ifindex(n), speed=SPEED) for n in UPLINKS), settings(
        router_id=3, sensing=pb.Sensing(half_life_ms=250),
        placement=pb.Placement(force_ms=force_ms)))
    return zebra


def trace(zebra, flow, dscp=0):
    return zebra.query(flow=pb.Flow(
        source=packed(SOURCE[4]), destination=packed(DESTINATION[4]), protocol=17, dscp=dscp,
        source_port=50000, dest_port=4791, dest_qp=pb.Number(value=flow))).trace


def flows_on_p1(zebra, count):
    """Each in a bucket of its own."""
    found = {}
    for flow in itertools.count():
        if (path := trace(zebra, flow)).nexthop.ifindex == ifindex(1):
            found[path.bucket] = flow
        if len(found) == count:
            return list(found.values())


def reasons(zebra):
    return [event.reason for event in zebra.query(events=True).events]


def wait_until_apart(traffic, flows):
    wait_for(lambda: len(set(traffic.uplinks_in_use().values())) == len(flows), "a spread", 30)


@pytest.mark.parametrize("options", [(), (BY_BUCKETS,)], ids=["redirects", "buckets"])
def test_colliding_flows_are_spread_in_their_gaps_and_stay_over_a_reweight(switch, options):
    zebra = start(switch, *options)
    flows, traffic = flows_on_p1(zebra, 3), Traffic(switch)
    # Together they fill p1 for 90 ms of every 100, so only the end of that is safe.
    with traffic.bursts(flows, 15, 0.1):
        wait_for(lambda: len(set(traffic.uplinks_in_use().values())) > 1, "a move", 30)
        event = zebra.query(events=True).events[0]
        assert (event.path_set, event.from_ifindex) == (1, ifindex(1))
        assert event.to_ifindex != ifindex(1) and event.bytes_per_s > 50_000
        wait_until_apart(traffic, flows)

        placed = [trace(zebra, flow).nexthop.ifindex for flow in flows]
        zebra.apply(path_set(1, nexthops(), (2, 3, 3, 3), force_ms=0))
        assert [trace(zebra, flow).nexthop.ifindex for flow in flows] == placed
    assert traffic.reordered() == 0


@pytest.mark.parametrize("force_ms", [0, 200])
def test_flows_that_would_overtake_their_queue_move_only_by_force(switch, force_ms):
    zebra = start(switch, force_ms=force_ms)
    flows, traffic = flows_on_p1(zebra, 2), Traffic(switch)
    # The gaps are far longer than the set's, but far shorter than the standing queue.
    traffic.send(flows, 90)
    with traffic.bursts(flows, 8, 0.02):
        if force_ms:
            wait_for(traffic.reordered, "a forced move to overtake the queue", 30)
        else:
            wait_for(lambda: any("no gap" in each for each in reasons(zebra)), "a verdict")
            assert {arrival.uplink for arrival in traffic.collect()} == {1}


def test_a_flow_that_waits_for_a_gap_does_not_follow_its_bucket(switch):
    zebra = start(switch, gap_us=HOUR_US)
    flows, traffic = flows_on_p1(zebra, 3), Traffic(switch)
    # The queue is there before the flows are noticed, so they are sent on as soon as they are.
    zebra.apply(settings(router_id=3, sensing=pb.Sensing(half_life_ms=250)))
    with traffic.bursts(flows, 8, 0.02):
        wait_for(lambda: len(traffic.collect()) > 500, "p1 to be seen full")
        zebra.apply(settings(router_id=3, sensing=pb.Sensing(half_life_ms=250),
                             placement=pb.Placement(force_ms=60_000)))
        wait_for(lambda: reasons(zebra), "a move to be ordered")
        wait_for(lambda: {trace(zebra, flow).placed_by for flow in flows} == {"shim"}, "holds")
        zebra.apply(path_set(1, nexthops(), (1, 300, 300, 300), gap_us=HOUR_US, force_ms=0))
        assert {trace(zebra, flow).nexthop.ifindex for flow in flows} == {ifindex(1)}


def test_two_flows_in_one_bucket_are_parted(switch):
    zebra = start(switch)
    bucket = trace(zebra, 0).bucket
    flows = [0, next(flow for flow in itertools.count(1) if trace(zebra, flow).bucket == bucket)]
    traffic, turns = Traffic(switch), itertools.cycle([flows, flows[::-1]])
    with repeating(lambda: traffic.send(next(turns), 22), 0.1):
        wait_until_apart(traffic, flows)
        wait_for(lambda: {trace(zebra, flow).placed_by for flow in flows} == {"shim"}, "credit")
        assert traffic.reordered() == 0

        placed = [trace(zebra, flow).nexthop for flow in flows]
        zebra.apply(path_set(1, [*nexthops(), (99, "fe80::1")], (1, 1, 1, 1, 0)))
        assert [trace(zebra, flow).nexthop for flow in flows] == placed
    zebra.apply(settings())
    wait_for(lambda: {trace(zebra, flow).bucket for flow in flows} == {bucket}, "their return")


def test_a_flow_leaves_a_path_that_is_overloaded_further_on(switch):
    zebra = start(switch)
    flows, traffic = flows_on_p1(zebra, 1), Traffic(switch)
    change = path_set(1, nexthops(), (1, 1, 1, 1), gap_us=500)
    for member, permille in zip(change.path_set.members, (950, 950, 0, 950)):
        member.remote_congestion_permille.value = permille
    zebra.apply(change)
    with traffic.bursts(flows, 40, 0.25):
        wait_for(lambda: traffic.uplinks_in_use() == {flows[0]: 3}, "the move", 30)
    assert "beyond the neighbor" in reasons(zebra)[0]


def test_a_gentle_reweight_is_not_forced(switch):
    zebra = start(switch, gap_us=HOUR_US)
    switch.send(3000)
    zebra.apply(path_set(1, nexthops(), (1, 3, 3, 1), gap_us=HOUR_US, force_ms=0))
    assert counts(switch.send(3000)) == pytest.approx([375, 1125, 1125, 375], abs=100)

    before = switch.send(3000)
    zebra.apply(path_set(1, nexthops(), (1, 1, 1, 1), gap_us=HOUR_US, force_ms=0, gentle=True))
    assert switch.send(3000) == before
    assert zebra.group(1).moving == 64


def test_sprayed_packets_follow_the_weights_exactly(switch):
    zebra = switch.start(state=base_state((1, 3, 4, 8)))
    zebra.apply(settings(spray=pb.Spray(dscp=pb.Number(value=26))))
    traffic = Traffic(switch)
    traffic.send([1], 100)
    wait_for(lambda: len(traffic.collect()) == 100, "the packets")
    assert len({arrival.uplink for arrival in traffic.arrivals}) == 1
    assert (trace(zebra, 1, dscp=26).sprayed, trace(zebra, 1).sprayed) == (True, False)

    zebra.apply(settings(spray=pb.Spray()))
    traffic.arrivals.clear()
    traffic.send([1], 512)
    wait_for(lambda: len(traffic.collect()) == 512, "the packets")
    uplinks = [arrival.uplink for arrival in traffic.arrivals]
    assert counts(dict(enumerate(uplinks))) == [32, 96, 128, 256]
    assert max(len(list(run)) for _, run in itertools.groupby(uplinks)) <= 4
    assert "63" in zebra.attempt(settings(spray=pb.Spray(dscp=pb.Number(value=64))))[0]
