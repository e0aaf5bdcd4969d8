# SPDX-License-Identifier: GPL-2.0-or-later
"""Port classes, standby classes, pins and tenant tables. shim_switch.py draws the topology."""

import pathlib
import subprocess

from shim_client import packed, path_set, pb, port, prefix, route, rules
from shim_switch import DESTINATION, FAR, SOURCE, base_state, counts, ifindex, nexthops, wait_for


def pin(class_id, weights, standby=None):
    return pb.Group(class_id=class_id, weights=weights,
                    standby_class_id=None if standby is None else pb.Number(value=standby))


def trace(zebra):
    return zebra.query(flow=pb.Flow(source=packed(SOURCE[4]), destination=packed(DESTINATION[4]),
                                    ifindex=ifindex(0))).trace


def test_a_port_gives_the_class_that_no_rule_does(switch):
    zebra = switch.start(state=base_state(
        (1, 0, 0, 0), classes=[pin(2, (0, 1, 0, 0)), pin(3, (0, 0, 1, 0))]))
    entries = (pb.Rule(id=1, dscp=pb.Number(value=26), class_id=3), pb.Rule(id=2))
    zebra.apply(rules(*entries, ports=[pb.PortClass(ifindex=ifindex(0), class_id=2)]))
    assert (switch.send(1), switch.send(1, dscp=26)) == ({0: 2}, {0: 3})
    assert trace(zebra).class_id == 2

    zebra.apply(rules(*entries, ports=[
        pb.PortClass(ifindex=ifindex(0), class_id=2, skip_rules=True)]))
    switch.inside.run("ip link set p0 mtu 1400")
    assert not trace(zebra).HasField("rule_id")
    assert switch.send(1, dscp=26) == {0: 2}

    assert "two classes" in zebra.attempt(rules(ports=[pb.PortClass(ifindex=ifindex(0))] * 2))[0]
    zebra.apply(port(ifindex(0), table=7), port(ifindex(0)))
    assert switch.send(1) == {0: 2}
    zebra.apply(rules())
    assert switch.send(1) == {0: 1}


def test_standby_classes_are_followed_in_turn_and_a_loop_drops(switch):
    zebra = switch.start(state=[*base_state((0, 0, 0, 1), classes=[
        pin(1, (1, 0, 0, 0), standby=9), pin(9, (0, 0, 0, 0), standby=2),
        pin(2, (0, 1, 1, 0), standby=1)]), rules(pb.Rule(class_id=1))])
    route_writes = zebra.status().route_writes
    assert counts(switch.send(50)) == [50, 0, 0, 0]
    switch.set_link(1, "down")
    assert set(switch.send(50).values()) == {2, 3}
    assert (trace(zebra).class_id, trace(zebra).group_class_id) == (1, 2)

    switch.set_link(2, "down")
    switch.set_link(3, "down")
    assert switch.send(50, expect=0) == {}
    wait_for(lambda: zebra.status().dropped_packets == 50, "the drops")
    assert trace(zebra).dropped

    switch.set_link(1, "up")
    wait_for(lambda: not trace(zebra).reason, "the gateway")
    assert counts(switch.send(50)) == [50, 0, 0, 0]
    assert not trace(zebra).dropped
    assert zebra.status().route_writes == route_writes


def test_a_class_with_no_room_for_a_table_fails_over_among_its_own_paths(switch):
    zebra = switch.start("--max-groups", "1", state=[
        *base_state((1, 0, 0, 1), classes=[pin(1, (0, 1, 1, 0))]), rules(pb.Rule(class_id=1))])
    (first,) = set(switch.send(50).values())
    (second,) = {2, 3} - {first}
    switch.set_link(first, "down")
    assert list(switch.send(50).values()) == [second] * 50
    assert "only one of its paths" in zebra.status().problems[0]


def test_a_standby_chain_that_is_too_long_is_refused(switch):
    def chain(length):
        return path_set(1, nexthops(), (0, 0, 1, 0), classes=[
            pin(n, (0, 0, 0, 0), standby=n - 1) for n in range(1, length + 1)])

    zebra = switch.start()
    zebra.apply(chain(8), rules(pb.Rule(class_id=8)))
    assert switch.send(1) == {0: 3}
    assert "longer than 8" in zebra.attempt(chain(9))[0]


def test_pins_take_no_bucket_table(switch):
    members = nexthops() + [(1000 + n, "fe80::1") for n in range(60)]
    pins = [pin(n + 1, [int(n == m) for m in range(64)], standby=0) for n in range(64)]
    zebra = switch.start("--max-groups", "129")
    zebra.apply(*(path_set(2 + n, members, [1] * 4 + [0] * 60, classes=pins) for n in range(128)),
                route(FAR[4], 129), rules(pb.Rule(class_id=2)))
    assert (zebra.status().groups.used, zebra.status().problems) == (129, [])
    assert counts(switch.send(100)) == [0, 100, 0, 0]
    assert [member.packets for member in zebra.group(129, 2).members] == [0, 100] + [0] * 62
    assert len(zebra.query(all_sets=True).sets) == 129

    switch.set_link(2, "down")
    assert set(switch.send(100).values()) == {1, 3, 4}


def test_a_lost_carrier_is_seen_while_the_kernel_holds_its_event(switch):
    # The kernel reports these lazily, as it does real ports: both ends have the same ifindex.
    for n in 70, 71:
        switch.inside.run(f"ip link add p{n} index {n} up type veth "
                          f"peer name w{n} index {n} netns {switch.outside.path}")
        switch.outside.run(f"ip link set w{n} up")
    zebra = switch.start(state=base_state(classes=[pin(1, (1, 0, 0, 0), standby=0)]))
    zebra.apply(port(70), port(71))

    def up():
        return [state.up for state in zebra.status().ports[-2:]]

    wait_for(lambda: up() == [True, True], "the ports")
    switch.outside.run("ip link set w70 down; ip link set w71 down")
    # Counted in the shim's own turns, of which the kernel's second would take thousands.
    assert any(up() == [False, False] for _ in range(500))


def test_without_the_right_to_mount_the_carrier_is_read_from_sys(switch):
    """As in the packaged unit. To ask ethtool would take the kernel's lock on all routing."""
    def counters():
        folder = pathlib.Path(f"/proc/{switch.process.pid}/fd")
        return sum(each.readlink().name == "carrier_changes" for each in folder.iterdir())

    with switch.inside.entered():
        switch.process = subprocess.Popen(["unshare", "--mount", "sh", "-ec", f"""
            mount -t sysfs sysfs /sys
            exec setpriv --bounding-set -sys_admin weft-shim -N {switch.name} --backend kernel"""])
    switch.connect().sync(*base_state(classes=[pin(1, (1, 0, 0, 0), standby=0)]))
    wait_for(lambda: counters() == 5, "a counter for each port")


def test_a_tenant_table_holds_connected_hosts_and_subnets(switch):
    zebra = switch.start()
    zebra.apply(rules(pb.Rule(source=prefix("10.0.0.0/24"), table=1001)),
                route("10.0.1.2/32", action=pb.ACTION_CONNECTED, ifindex=ifindex(1), table=1001),
                route("10.0.2.0/24", action=pb.ACTION_CONNECTED, ifindex=ifindex(2), table=1001),
                route("0.0.0.0/0", action=pb.ACTION_DROP, table=1001))
    assert switch.send(1, destination="10.0.1.2") == {0: 1}
    assert switch.send(1, destination="10.0.2.2") == {0: 2}
    assert switch.send(1, destination="10.0.3.2", expect=0) == {}
    wait_for(lambda: zebra.status().dropped_packets == 1, "the drop")
    assert [state.sent_packets for state in zebra.status().ports] == [0, 1, 1, 0, 0]


def test_a_source_comes_only_from_its_own_ports(switch):
    def filtered(*numbers, **port_class):
        change = rules(ports=[pb.PortClass(ifindex=ifindex(0), **port_class)])
        for source in "10.0.0.0/24", "2001:db8::/64":
            change.rules.source_filters.add(source=prefix(source), ifindexes=map(ifindex, numbers))
        return change

    zebra = switch.start(state=base_state((1, 0, 0, 0)))
    for change in filtered(1, 0), filtered(1), filtered(skip_rules=True), filtered(), rules():
        forged = change in (filtered(1), filtered())
        zebra.apply(change)
        before = zebra.status().dropped_packets
        for family in 4, 6:
            assert switch.send(1, family=family, expect=not forged) == ({} if forged else {0: 1})
        wait_for(lambda: zebra.status().dropped_packets == before + 2 * forged, "the drops")
        assert trace(zebra).dropped == forged

    malformed = filtered()
    malformed.rules.source_filters.add()
    assert "malformed" in zebra.attempt(malformed)[0]


def test_a_routes_source_alone_is_a_change_and_must_be_of_its_family(switch):
    zebra = switch.start()
    writes, change = zebra.status().route_writes, route(FAR[4], 1)
    change.route.source = packed("10.0.0.1")
    zebra.apply(change, change)
    assert zebra.status().route_writes == writes + 1
    change.route.source = packed("2001:db8::1")
    assert "source" in zebra.attempt(change)[0]
