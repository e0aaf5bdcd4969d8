# SPDX-License-Identifier: GPL-2.0-or-later
"""The kernel back end shares the kernel with other people."""

import json
import subprocess

import pytest

from backend_rig import flow, group, many_flows, paths, state
from shim_client import path_set, pb, removal, route, rules
from shim_switch import FAR, nexthops
from topotests.harness.expect import expect_equal

DSCP_1 = pb.Rule(id=7, dscp=pb.Number(value=1), class_id=1)


@pytest.fixture
def backend():
    return "kernel"


def everything(rig):
    return rig.inside.run("ip rule; ip -6 rule; ip nexthop; nft list ruleset; "
                          "ip route show table all | grep -v 'proto kernel'")


def test_it_removes_its_own_and_nothing_else(rig):
    rig.inside.run("""
        ip rule add priority 900 fwmark 5 table 50
        ip -6 rule add priority 901 from 2001:db8:9::/64 table 50
        ip route add default via 10.0.3.2 table 50
        ip route add blackhole 192.0.2.0/24 table 2100000257
        ip nexthop add id 922746900 via 10.0.2.2 dev p2
        nft add table inet theirs
        nft add chain inet theirs marks '{ type filter hook prerouting priority mangle; }'
        nft add rule inet theirs marks ip dscp 5 meta mark set 5""")
    before = everything(rig)
    rig.start(state=[*state(group(1, 1), weights=(0, 1, 0, 0)), rules(DSCP_1)])
    rig.expect_exits({flow(dscp=1): 1, flow(dscp=0): 2, flow(dscp=5): 3})
    assert rig.interrupt() == 0
    assert everything(rig) == before
    assert not list(rig.socket_path.parent.iterdir())

    rig.start(state=[*state(group(1, 1), weights=(0, 1, 0, 0)), rules(DSCP_1)])
    assert rig.stop() == 0
    expect_equal(lambda: everything(rig), before)


def test_without_classes_it_needs_only_groups_and_routes(rig):
    plain = rig.inside.run("ip rule; nft list ruleset")
    empty = everything(rig)
    zebra = rig.start(state=[*state(group(1, 1), weights=(1, 1, 1, 1)), rules(DSCP_1)])
    zebra.apply(rules())
    assert rig.inside.run("ip rule; nft list ruleset") == plain
    assert "type resilient buckets 256" in rig.inside.run("ip nexthop")
    zebra.apply(removal(route(FAR[4])), removal(route(FAR[6])), removal(paths()))
    assert everything(rig) == empty


def test_what_someone_flushes_comes_back(rig):
    rig.start(state=[*state(group(1, 1), weights=(0, 1, 0, 0)), rules(DSCP_1)])
    for damage in ("nft flush ruleset", "ip rule flush priority 32765", "ip nexthop flush"):
        rig.inside.run(damage)
        rig.expect_exits({flow(dscp=1): 1, flow(dscp=0): 2})


def test_routes_that_someone_deletes_come_back(rig):
    def listing():
        return sorted(rig.inside.run("ip route show table all proto redirect").splitlines())

    zebra = rig.start(state=[*state(group(1, 1), weights=(0, 1, 0, 0)), rules(DSCP_1)])
    many = [f"10.3.{n // 256}.{n % 256}/32" for n in range(1000)]
    zebra.apply(*(route(each, 1) for each in many))
    before = listing()
    # The second is more than the socket that brings the news can hold.
    deletions = "".join(f"route del {each}\n" for each in many)
    for damage in (f"ip route del {FAR[6]} metric 19", f"ip -batch - <<END\n{deletions}END"):
        rig.inside.run(damage)
        expect_equal(listing, before)
    assert "deleted routes" in zebra.query(audit=True).shim.audit.repairs[0].what


def test_a_rule_keeps_its_count_while_the_list_changes(rig):
    zebra = rig.start(state=[*state(group(1, 1)), rules(DSCP_1)])
    assert rig.exits(many_flows(count=30, dscp=1)) == [1] * 30
    zebra.apply(rules(pb.Rule(id=8, dscp=pb.Number(value=2), class_id=1), DSCP_1))
    assert {each.id: each.packets for each in zebra.status().rule_states} == {7: 30, 8: 0}


def test_a_route_that_the_kernel_refuses_is_reported_and_zebras_forwards(rig):
    zebra = rig.start(state=state(weights=(1, 0, 0, 0)))
    zebra.apply(path_set(2, nexthops((2,)), (1,)), route(FAR[6], 2))
    rig.expect_problem(f"refuses the route to {FAR[6]}: IPv6 routes can not use an IPv4 nexthop")
    rig.expect_exits({flow(4): 1, flow(6): 4})
    zebra.apply(route(FAR[6], 1))
    rig.expect_no_problem()


def test_it_will_not_start_without_the_right_to_change_routes(rig):
    with rig.inside.entered():
        result = subprocess.run(
            ["setpriv", "--bounding-set", "-net_admin", "weft-shim", "-N", rig.name],
            stderr=subprocess.PIPE, text=True, timeout=30)
    assert result.returncode == 1
    assert "cannot program the kernel's nexthops: Operation not permitted" in result.stderr


def test_a_port_that_flaps_quickly_gets_its_flows_back(rig):
    rig.start(state=[*state(group(1, 1)), rules(DSCP_1)])
    for _ in range(5):
        rig.inside.run("ip link set p1 down; ip link set p1 up")
    rig.expect_exits({flow(dscp=1): 1})
    rig.expect_no_problem()


def test_it_is_the_default(rig):
    rig.process = rig.spawn("weft-shim", "-N", rig.name)
    assert rig.connect().status().backend == "kernel"


def test_many_pins_to_one_next_hop_share_it_and_outlast_its_loss(rig):
    def pinned(uplink):
        return [paths(group(1, uplink), weights=(0, 0, 1, 0), set_id=n) for n in sets]

    def groups_of_p1():
        objects = json.loads(rig.inside.run("ip -j nexthop"))
        p1 = [[each["id"]] for each in objects if each.get("dev") == "p1"]
        return sum([member["id"] for member in each.get("group", ())] in p1 for each in objects)

    sets = range(2, 32)
    flows = [flow(dscp=1, destination=f"10.2.{n}.1") for n in sets]
    wanted = [*state(), *pinned(1), *(route(f"10.2.{n}.0/24", n) for n in sets), rules(DSCP_1)]
    rig.start("--hold-time", "30", state=wanted)
    rig.expect_exits(dict.fromkeys(flows, 1))
    assert groups_of_p1() == 8

    for damage in "ip link set p1 down; ip link set p1 up", "ip nexthop flush":
        rig.inside.run(damage)
        rig.expect_exits(dict.fromkeys(flows, 1))

    assert rig.stop() == 0
    assert set(rig.exits(flows)) == {1}
    rig.start(state=wanted)
    assert set(rig.exits(flows)) == {1}
    rig.zebra.apply(*pinned(2))
    assert set(rig.exits(flows)) == {2}
    assert rig.interrupt() == 0
    assert rig.inside.run("ip nexthop; ip route show table all proto redirect") == ""
