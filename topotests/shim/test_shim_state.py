# SPDX-License-Identifier: GPL-2.0-or-later
"""How weft-shim keeps zebra's state: syncs, full tables and bad input."""

import contextlib
import select
import struct

import pytest

from shim_client import VERSION, Client, path_set, pb, port, removal, route, rules
from shim_switch import FAR, KERNEL_UPLINK, base_state, ifindex, nexthops

BY_P1 = (1, 0, 0, 0)


def test_a_repeated_sync_writes_nothing_and_moves_no_flow(switch):
    state = [*base_state((3, 4, 4, 4)), rules(pb.Rule(id=1))]
    old = switch.start(state=state)
    before, status = switch.send(500), old.status()

    with contextlib.closing(Client(switch.socket_path)) as new:
        assert old.receive() is None
        assert not new.status().synchronized
        new.apply(*state[:4], sync_begin=True)
        assert switch.send(500) == before
        new.apply(*state[4:], sync_end=True)
        after = new.status()
    assert after.synchronized
    assert (after.route_writes, after.group_writes) == (status.route_writes, status.group_writes)
    assert switch.send(500) == before


def test_only_a_finished_sync_sweeps(switch):
    zebra = switch.start(state=[*base_state(), rules(pb.Rule(id=1))])
    zebra.apply(sync_begin=True)
    zebra = switch.connect()
    zebra.apply(sync_end=True)
    assert zebra.status().routes.used == 2

    zebra.sync(port(ifindex(0)), route(FAR[6], action=pb.ACTION_DROP))
    status = zebra.status()
    assert (status.routes.used, status.groups.used, status.rules.used) == (1, 0, 0)
    assert [p.ifindex for p in status.ports] == [ifindex(0)]
    assert switch.send(1) == {0: KERNEL_UPLINK}


def test_the_kernel_forwards_until_the_first_sync_ends(switch):
    switch.process = switch.launch()
    zebra = switch.connect()
    zebra.apply(*base_state(BY_P1), sync_begin=True)
    assert switch.send(1) == {0: KERNEL_UPLINK}
    zebra.apply(sync_end=True)
    assert switch.send(1) == {0: 1}


def test_a_set_may_come_after_its_routes_and_go_before_them(switch):
    zebra = switch.start(state=base_state(BY_P1))
    by_p2 = path_set(2, nexthops(), (0, 1, 0, 0))
    zebra.apply(route("10.2.0.0/24", 2))
    assert switch.send(1) == {0: KERNEL_UPLINK}
    assert "path set 2" in zebra.status().problems[0]

    zebra.apply(by_p2)
    zebra.apply(removal(by_p2))
    assert switch.send(1) == {0: 2}
    assert not zebra.status().problems
    zebra.apply(removal(route("10.2.0.0/24")))
    assert switch.send(1) == {0: 1}
    assert [state.id for state in zebra.query(all_sets=True).sets] == [1]


@pytest.mark.parametrize("groups", [1, 2])
def test_a_sets_members_may_change(switch, groups):
    zebra = switch.start("--max-groups", str(groups))
    zebra.apply(path_set(1, nexthops((3, 2)), (1, 1)))
    assert set(switch.send(100).values()) == {2, 3}
    assert zebra.status().groups.used == 1


def test_a_route_that_does_not_fit_is_not_taken_by_a_shorter_one(switch):
    zebra = switch.start("--max-routes", "2", state=base_state(BY_P1))
    failures = zebra.attempt(path_set(2, nexthops(), (0, 1, 0, 0)), route("10.2.0.0/24", 2))
    assert failures == {1: "the route table is full"}
    assert switch.send(1) == {0: KERNEL_UPLINK}
    assert "--max-routes 2" in zebra.status().problems[0]

    zebra.apply(removal(route(FAR[6])))
    assert switch.send(1) == {0: 2}
    zebra.apply(route(FAR[6], 1), removal(route("10.2.0.0/24")))
    assert switch.send(1) == {0: 1}
    assert not zebra.status().problems


@pytest.mark.parametrize("limit, first, second", [
    ("--max-groups", (1, 0, 1, 0), (0, 1000, 1, 0)), ("--max-small-groups", BY_P1, (0, 1, 0, 0))])
def test_a_set_that_does_not_fit_waits_for_room(switch, limit, first, second):
    zebra = switch.start(limit, "1", state=base_state(first))
    failures = zebra.attempt(path_set(2, nexthops(), second), route(FAR[4], 2))
    assert failures == {0: "the group table is full"}
    assert switch.send(1) == {0: KERNEL_UPLINK}
    assert zebra.query(set_ids=[2]).sets[0].error == failures[0]

    zebra.apply(removal(path_set(1, [], [])), removal(route(FAR[6])))
    assert switch.send(1) == {0: 2}


def test_many_sets_without_room_are_summed_up(switch):
    zebra = switch.start("--max-groups", "1", state=base_state((1, 1, 0, 0)))
    zebra.attempt(*(path_set(n, nexthops(), (1, 1, 0, 0)) for n in range(2, 102)))
    assert zebra.status().problems[4:] == ["96 more path sets have problems"]


def test_groups_do_not_leak(switch):
    zebra = switch.start("--max-groups", "2")
    for weight in range(1, 1001):
        zebra.apply(path_set(2, nexthops(), (weight, 1, 2, 3)), removal(path_set(2, [], [])))
    assert zebra.status().groups.used == 1


def test_bad_changes_are_refused_one_by_one(switch):
    zebra = switch.start(state=base_state(BY_P1))
    writes = zebra.status().route_writes, zebra.status().group_writes
    bad = [
        (b"\xff\xff", "decoded"),
        (pb.Change(), "no object"),
        (port(0), "ifindex"),
        (port(ifindex(0), table=0), "table"),
        (pb.Change(route=pb.Route(table=254)), "prefix"),
        (pb.Change(route=pb.Route(table=254, prefix=pb.Prefix(address=b"abcd", length=33))),
         "prefix"),
        (route(FAR[4], action=9), "action"),
        (route(FAR[4]), "no path set"),
        (route(FAR[4], action=pb.ACTION_CONNECTED), "ifindex"),
        (path_set(0, nexthops(), BY_P1), "an id"),
        (path_set(1, nexthops(), (1, 1)), "one weight"),
        (path_set(1, nexthops() * 200, BY_P1 * 200), "too many"),
        (path_set(1, [(0, "10.0.1.2")], [1]), "member"),
        (path_set(1, nexthops(), BY_P1, classes=[pb.Group(weights=BY_P1)]), "two groups"),
        (pb.Change(path_set=pb.PathSet(id=1)), "class 0"),
        (rules(pb.Rule(dscp=pb.Number(value=64))), "DSCP"),
        (rules(pb.Rule(dest_qp=pb.Range(low=2, high=1))), "backwards"),
        (rules(*[pb.Rule()] * 257), "256"),
    ]
    failures = zebra.attempt(*(change for change, _ in bad), port(ifindex(0)))
    assert len(failures) == len(bad)
    for index, (_, words) in enumerate(bad):
        assert words in failures[index]
    assert (zebra.status().route_writes, zebra.status().group_writes) == writes
    assert switch.send(1) == {0: 1}


def test_a_client_that_breaks_the_protocol_is_dropped(switch):
    switch.start(state=base_state(BY_P1))
    query = pb.Message(query=pb.Query(id=1)).SerializeToString()
    for version, data in [(VERSION + 1, b""),
                          (None, struct.pack("!I", len(query)) + query),
                          (VERSION, b"\xff\xff\xff\xff"),
                          (VERSION, b"\0\0\0\2\xff\xff"),
                          (VERSION, b"\0\0\0\0")]:
        with contextlib.closing(Client(switch.socket_path, version)) as client:
            assert client.hello.version == VERSION
            if data:
                client.socket.sendall(data)
            assert client.receive() is None
    assert switch.send(1) == {0: 1}
    assert switch.connect().status().routes.used == 2


def test_a_client_that_does_not_read_is_not_read_from(switch):
    zebra = switch.start()
    query = pb.Message(query=pb.Query(id=1, all_sets=True)).SerializeToString()
    burst = (struct.pack("!I", len(query)) + query) * 100
    sent = 0
    while select.select([], [zebra.socket], [], 1)[1]:
        zebra.socket.sendall(burst)
        sent += 100
        assert sent < 200_000
    assert all(zebra.receive().reply.id == 1 for _ in range(sent))
