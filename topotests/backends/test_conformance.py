# SPDX-License-Identifier: GPL-2.0-or-later
"""What every back end must do, shown with real packets. What it cannot do, it must say."""

import os
import signal

import pytest

from backend_rig import NESTED, Runt, Vxlan, flow, group, many_flows, paths, state
from lab.wait import eventually
from shim_client import packed, path_set, pb, prefix, removal, route, rules, settings
from shim_switch import DESTINATION, FAR, SOURCE, ifindex, nexthops
from topotests.harness.abilities import LACKS, lacks, require

FAMILIES = (4, 6)


@pytest.fixture(params=[os.environ["WEFT_BACKEND"]] if "WEFT_BACKEND" in os.environ else LACKS)
def backend(request):
    return request.param


def by_dscp(*classes):
    return rules(*(pb.Rule(id=n, dscp=pb.Number(value=n), class_id=n) for n in classes))


def both(exits_by_dscp):
    return {flow(f, dscp=dscp): uplink for f in FAMILIES for dscp, uplink in exits_by_dscp.items()}


def moved(before, after):
    return [old for old, new in zip(before, after) if old != new]


def settled(rig, set_id=1):
    def check():
        assert not rig.zebra.group(set_id).moving

    eventually(check)


def test_weights_are_followed_and_only_the_excess_moves(rig):
    require("default_class", rig.backend)
    zebra = rig.start(state=state(weights=(4, 4, 4, 4)))
    flows = many_flows(4, 1000) + many_flows(6, 1000)
    before = rig.expect_split(flows, (4, 4, 4, 4))

    zebra.apply(paths(weights=(1, 4, 4, 4), gap_us=500))
    settled(rig)
    reweighted = rig.expect_split(flows, (1, 4, 4, 4))
    assert set(moved(before, reweighted)) == {1}

    rig.set_link(2, "down")
    settled(rig)
    assert set(moved(reweighted, rig.expect_split(flows, (1, 0, 4, 4)))) == {2}
    rig.set_link(2, "up")
    rig.expect_split(flows, (1, 4, 4, 4))
    assert zebra.status().route_writes == 2


def test_a_new_set_keeps_its_parents_flows_in_place(rig):
    require("default_class", rig.backend)
    zebra = rig.start(state=state(weights=(1, 1, 1, 1)))
    flows = many_flows()
    before = rig.expect_split(flows, (1, 1, 1, 1))
    child = path_set(2, nexthops((4, 1, 3), unnumbered=True), (1, 1, 1), parent=1)
    zebra.apply(child, route(FAR[4], 2), route(FAR[6], 2), removal(paths()))
    assert set(moved(before, rig.expect_split(flows, (1, 0, 1, 1)))) == {2}


def test_the_first_rule_that_matches_gives_the_class(rig):
    zebra = rig.start(state=state(group(1, 1), group(2, 2), group(3, 3)))
    zebra.apply(rules(
        pb.Rule(id=1, ifindex=ifindex(3), class_id=3),
        pb.Rule(id=2, dscp=pb.Number(value=8)),
        pb.Rule(id=3, dscp=pb.Number(value=26), class_id=1),
        pb.Rule(id=4, udp_source_port=pb.Range(low=1000, high=1300), class_id=2),
        pb.Rule(id=5, source=prefix("10.0.0.8/30"), class_id=3),
        pb.Rule(id=6, destination=prefix("2001:db8:2:7::/64"), class_id=3),
        pb.Rule(id=7, dscp=pb.Number(value=9), class_id=99)))
    wanted = both({0: 4, 9: 4, 25: 4, 26: 1, 27: 4})
    for f in FAMILIES:
        wanted |= {flow(f, source_port=n): 2 if 1000 <= n <= 1300 else 4
                   for n in (999, 1000, 1024, 1300, 1301)}
        wanted |= {flow(f, source_port=1000, dscp=26): 1, flow(f, source_port=1000, dscp=8): 4}
    wanted |= {flow(source="10.0.0.11"): 3, flow(source="10.0.0.12"): 4}
    rig.expect_exits(wanted | {flow(6, destination="2001:db8:2:7::1"): 3})
    rig.expect_no_problem()

    trace = zebra.query(flow=pb.Flow(
        source=packed(SOURCE[4]), destination=packed(DESTINATION[4]), protocol=17, dscp=26,
        ifindex=ifindex(0))).trace
    assert (trace.rule_id.value, trace.class_id, trace.nexthop.ifindex) == (3, 1, ifindex(1))

    zebra.apply(rules())
    rig.expect_exits(dict.fromkeys(wanted, 4))


def test_queue_pairs_and_vnis_are_matched_or_flagged(rig):
    zebra = rig.start(state=state(group(1, 1), group(2, 2), group(3, 3)))
    zebra.apply(rules(
        pb.Rule(id=1, dest_qp=pb.Range(low=0x1FF, high=0x10001), class_id=1),
        pb.Rule(id=2, source_qp=pb.Range(low=0, high=0x200), class_id=2),
        pb.Rule(id=3, vni=pb.Number(value=0x10203), class_id=3)))
    wanted = {}
    for f in FAMILIES:
        wanted |= {flow(f, qp=0x1FE): 4, flow(f, qp=0x1FF): 1, flow(f, qp=0x10001): 1,
                   flow(f, qp=0x10002): 4, flow(f, source_qp=0x200): 2, flow(f, source_qp=0x201): 4,
                   Vxlan(f, 0x10203): 3, Vxlan(f, 0x10204): 4}
    if lacks("roce_matches", rig.backend):
        rig.expect_problem("queue pair")
        wanted = dict.fromkeys(wanted, 4)
    rig.expect_exits(wanted)


def test_a_ports_class_holds_unless_a_rule_overrides_it(rig):
    def classify(skip_rules):
        own = pb.PortClass(ifindex=ifindex(0), class_id=1, skip_rules=skip_rules)
        zebra.apply(rules(pb.Rule(id=1, dscp=pb.Number(value=2), class_id=2),
                          pb.Rule(id=2, dscp=pb.Number(value=3)), ports=[own]))

    zebra = rig.start(state=state(group(1, 1), group(2, 2)))
    classify(skip_rules=False)
    rig.expect_exits(both({0: 1, 2: 2, 3: 1}))
    classify(skip_rules=True)
    rig.expect_exits(both({0: 1, 2: 1, 3: 1}))


def test_a_class_fails_over_along_its_standbys_or_is_dropped(rig):
    classes = group(1, 1, standby=2), group(2, 2, standby=0), group(3, 1)
    rig.start(state=[*state(*classes), by_dscp(1, 2, 3)])
    rig.expect_exits(both({1: 1, 2: 2, 3: 1, 0: 4}))
    rig.set_link(1, "down")
    rig.expect_exits(both({1: 2, 2: 2, 3: None, 0: 4}))
    rig.set_link(2, "down")
    rig.expect_exits(both({1: 4, 2: 4, 3: None, 0: 4}))
    rig.set_link(1, "up")
    rig.expect_exits(both({1: 1, 2: 4, 3: 1, 0: 4}))
    rig.expect_no_problem()


def test_class_0_stays_off_paths_that_are_not_its_own(rig):
    exclusive = paths(group(9), group(1, 1), weights=(0, 0, 0, 0))
    exclusive.path_set.groups[0].standby_class_id.value = 9
    zebra = rig.start(state=[*state(), by_dscp(1, 2)])
    zebra.apply(exclusive)
    rig.expect_exits(both({0: None, 2: None, 1: 1}))
    zebra.apply(rules())
    rig.expect_exits(both({0: None, 1: None}))
    zebra.apply(paths())
    rig.expect_exits(both({0: 4, 1: 4}))


def test_the_weights_of_a_class_are_followed_or_flagged(rig):
    zebra = rig.start(state=[*state(group(1, 1, 2, 3)), by_dscp(1)])
    flows = many_flows(dscp=1)
    rig.expect_split(flows, (1, 1, 1, 0))
    rig.expect_no_problem()
    zebra.apply(paths(group(1, 1, 2, 2, 2)))
    if lacks("class_weights", rig.backend):
        rig.expect_problem("split evenly")
        rig.expect_split(flows, (1, 1, 0, 0))
    else:
        rig.expect_split(flows, (1, 3, 0, 0))


def test_the_longest_prefix_wins_in_every_class(rig):
    def expect(*uplinks):
        hosts = ("10.2.0.1", "10.2.1.1", "10.2.1.129", "10.2.1.193", "10.0.3.2")
        rig.expect_exits({flow(destination=host, dscp=1): n for host, n in zip(hosts, uplinks)})

    zebra = rig.start(state=[*state(group(1, 1)), by_dscp(1)])
    zebra.apply(
        paths(group(1, 2), set_id=2), route(NESTED[0], 2),
        route(NESTED[1], action=pb.ACTION_KERNEL), route(NESTED[2], 1),
        route("10.0.3.0/24", action=pb.ACTION_CONNECTED, ifindex=ifindex(3)))
    expect(1, 2, 4, 1, 3)
    zebra.apply(removal(route(NESTED[1])), route(NESTED[2], 2))
    expect(1, 2, 2, 2, 3)
    zebra.apply(paths(set_id=2))
    expect(1, 4, 4, 4, 3)


def test_a_rule_chooses_a_table_or_that_is_flagged(rig):
    zebra = rig.start(state=state(group(1, 1)))
    zebra.apply(
        paths(group(1, 3), weights=(0, 1, 0, 0), set_id=2),
        *(route(FAR[f], 2, table=2_000_000_001) for f in FAMILIES),
        rules(pb.Rule(id=1, dscp=pb.Number(value=1), table=2_000_000_001),
              pb.Rule(id=2, dscp=pb.Number(value=2), table=2_000_000_001, class_id=1),
              pb.Rule(id=3, dscp=pb.Number(value=3), class_id=1)))
    if lacks("tables", rig.backend):
        rig.expect_problem("cannot choose a table")
        rig.expect_exits(both({0: 4, 1: 4, 2: 4, 3: 1}))
    else:
        rig.expect_exits(both({0: 4, 1: 2, 2: 3, 3: 1}))


def test_a_class_that_has_no_room_keeps_to_one_of_its_paths_until_it_has(rig):
    def check():
        assert set(rig.exits(many_flows(6, dscp=1))) in ({2}, {3})

    zebra = rig.start("--max-groups", "1", state=[*state(group(1, 1, 2)), by_dscp(1)])
    zebra.apply(paths(group(1, 2, 3), set_id=2), route(FAR[6], 2))
    rig.expect_problem("the group table is full")
    eventually(check)
    zebra.apply(paths(group(1, 1)))
    rig.expect_split(many_flows(6, dscp=1), (0, 1, 1, 0))


def test_only_a_busy_port_is_sensed_as_loaded(rig):
    def check():
        rig.exits(many_flows(count=200, dscp=1))
        loads = {each.ifindex: each.load.utilization_percent for each in zebra.status().ports}
        assert loads[ifindex(1)] > 50 and loads[ifindex(2)] < 10, loads

    sensing = settings(sensing=pb.Sensing(half_life_ms=100))
    zebra = rig.start(state=[*state(group(1, 1), speed=20_000), by_dscp(1), sensing])
    eventually(check)


def test_a_queues_delay_is_sensed_and_its_packets_captured_or_that_is_flagged(rig):
    speed, queue_bytes = 500_000, 100_000
    rig.shape(1, speed, queue_bytes)
    zebra = rig.start(state=[*state(group(1, 1), speed=speed), by_dscp(1), settings(
        sensing=pb.Sensing(half_life_ms=100), capture=pb.Capture(threshold_ns=100_000_000))])
    if lacks("latency", rig.backend):
        return rig.expect_problem("capture")
    full_queue_ns = pytest.approx(queue_bytes / speed * 1e9, rel=0.2)

    def check(family):
        reply = zebra.query(captures=True)
        assert reply.shim.ports[1].load.latency_ns == full_queue_ns
        assert reply.shim.ports[4].load.latency_ns < 10_000_000
        assert {(each.in_ifindex, each.out_ifindex) for each in reply.captures} == {
            (ifindex(0), ifindex(1))}
        assert reply.captures[-1].latency_ns == full_queue_ns
        assert reply.captures[-1].header[14] >> 4 == family

    for family in FAMILIES:
        flows = [flow(family, dscp=1), flow(family, source_port=1), Runt(family)]
        with rig.sending(flows, 2 * speed):
            eventually(lambda: check(family))


def test_one_flow_is_sprayed_by_weight_or_that_is_flagged(rig):
    rig.start(state=[*state(group(1, 1, 2, 2, 2)), by_dscp(1), settings(spray=pb.Spray())])
    if lacks("spray", rig.backend):
        rig.expect_problem("spray")
    else:
        rig.expect_split([flow(dscp=1)] * 2000, (1, 3, 0, 0))


def test_the_kernel_takes_over_from_a_shim_that_hangs_dies_or_stops(rig):
    steered, plain = both({1: 1}), both({1: 4})
    wanted = [*state(group(1, 1)), by_dscp(1)]
    rig.start("--hold-time", "0.5", state=wanted)
    rig.expect_exits(steered)
    rig.process.send_signal(signal.SIGSTOP)
    try:
        rig.expect_exits(plain)
    finally:
        rig.process.send_signal(signal.SIGCONT)
    rig.expect_exits(steered)

    rig.process.kill()
    rig.process.wait()
    rig.expect_exits(plain)

    rig.start(state=wanted)
    rig.expect_exits(steered)
    assert rig.stop() == 0
    rig.expect_exits(plain)


def test_a_shim_that_has_lost_zebra_withdraws_until_it_is_back(rig):
    steered, wanted = both({1: 1}), [*state(group(1, 1)), by_dscp(1)]
    zebra = rig.start("--zebra-wait", "2", state=wanted)
    rig.expect_exits(steered)
    zebra.close()
    assert rig.exits(list(steered)) == [1, 1]
    rig.expect_exits(both({1: 4}))

    zebra = rig.connect()
    assert not zebra.hello.restarting
    zebra.sync(*wanted)
    rig.expect_exits(steered)
