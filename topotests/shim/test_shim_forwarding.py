# SPDX-License-Identifier: GPL-2.0-or-later
"""Real packets through weft-shim's emulator. shim_switch.py draws the topology."""

import socket
import struct
import threading

import pytest

from shim_client import packed, path_set, pb, port, prefix, route, rules
from shim_switch import (DESTINATION, ETH_P_ALL, FAR, KERNEL_UPLINK, SOURCE, base_state, counts,
                         ifindex, nexthops, roce_frame, wait_for)

NEVER = {"gap_us": 3_600_000_000, "force_ms": 3_600_000}
SOL_PACKET, PACKET_VNET_HDR = 263, 15


def moved(before, after):
    return {flow for flow in before if before[flow] != after[flow]}


@pytest.mark.parametrize("family, unnumbered", [(4, False), (4, True), (6, True)])
def test_packets_split_by_weight_and_are_counted(switch, family, unnumbered):
    zebra = switch.start(state=base_state((3, 4, 4, 4), unnumbered))
    taken = switch.send(10000, family=family)

    assert counts(taken) == pytest.approx([2000, 2667, 2667, 2667], abs=150)
    size = len(roce_frame(0, family))
    members = zebra.group(1).members
    assert [member.packets for member in members] == counts(taken)
    assert [member.bytes for member in members] == [size * n for n in counts(taken)]
    ports = zebra.status().ports
    assert [p.sent_packets for p in ports] == [0, *counts(taken)]
    assert ports[0].received_packets >= 10000
    assert switch.frames[0][6:12].hex() == f"02000000010{taken[0]}"
    assert switch.frames[0][22 if family == 4 else 21] == 63


@pytest.mark.parametrize("family", [4, 6])
def test_a_trace_names_the_real_port_and_counts_nothing(switch, family):
    zebra = switch.start()
    taken = switch.send(50, family=family)
    for flow, uplink in taken.items():
        trace = zebra.query(flow=pb.Flow(
            source=packed(SOURCE[family]), destination=packed(DESTINATION[family]), protocol=17,
            source_port=50000, dest_port=4791, dest_qp=pb.Number(value=flow))).trace
        assert (trace.nexthop.ifindex, trace.path_set, trace.reason) == (ifindex(uplink), 1, "")
        assert trace.route == route(FAR[family]).route.prefix
    assert sum(member.packets for member in zebra.group(1).members) == 50
    assert "addresses" in zebra.query(flow=pb.Flow(source=b"x")).trace.reason


def test_a_reweight_moves_few_flows_and_writes_no_route(switch):
    zebra = switch.start()
    before, status = switch.send(5000), zebra.status()
    assert all(member.recent_bytes for member in zebra.group(1).members)
    zebra.apply(path_set(1, nexthops(), (3, 4, 4, 4)))
    assert not any(member.recent_bytes for member in zebra.group(1).members)

    changed = moved(before, switch.send(5000))
    assert len(changed) == pytest.approx(250, abs=60)
    assert {before[flow] for flow in changed} == {1}
    assert zebra.status().route_writes == status.route_writes
    assert zebra.status().group_writes == status.group_writes + 1


def test_a_lost_member_moves_only_its_own_flows_and_a_new_set_moves_none(switch):
    zebra = switch.start(state=base_state(unnumbered=True, **NEVER))
    before = switch.send(3000)
    switch.set_link(2, "down")
    after = switch.send(3000)
    assert moved(before, after) == {flow for flow in before if before[flow] == 2}

    zebra.apply(path_set(2, nexthops((4, 1, 3), True), (1, 1, 1), parent=1), route(FAR[4], 2))
    assert switch.send(3000) == after
    assert sum(member.packets for member in zebra.group(2).members) == 3000


def test_a_returning_member_gets_busy_buckets_back_when_they_are_forced(switch):
    zebra = switch.start(state=base_state(**NEVER))
    switch.set_link(1, "down")
    before = switch.send(4000)
    switch.set_link(1, "up")
    assert switch.send(4000) == before
    assert zebra.group(1).moving == 64

    zebra.apply(path_set(1, nexthops(), (1, 1, 1, 1), gap_us=NEVER["gap_us"], force_ms=200))
    wait_for(lambda: counts(switch.send(4000))[0], "the deadline")
    assert zebra.buckets(1) == [64] * 4
    assert counts(switch.send(4000)) == pytest.approx([1000] * 4, abs=100)


def test_a_class_uses_its_group_then_its_standby_then_drops(switch):
    gold = pb.Group(class_id=7, weights=(1, 0, 0, 0), standby_weights=(0, 1, 0, 0))
    zebra = switch.start(state=[*base_state((0, 0, 1, 0), classes=[gold]), rules(
        pb.Rule(id=10, dscp=pb.Number(value=26), class_id=7),
        pb.Rule(id=20, dscp=pb.Number(value=27), class_id=8))])
    assert counts(switch.send(20, dscp=26)) == [20, 0, 0, 0]
    assert counts(switch.send(5, dscp=27)) == [0, 0, 5, 0]
    assert [(r.id, r.packets) for r in zebra.status().rule_states] == [(10, 20), (20, 5)]

    switch.set_link(1, "down")
    assert counts(switch.send(20, dscp=26)) == [0, 20, 0, 0]
    switch.set_link(2, "down")
    dropped = switch.send(range(100, 120), dscp=26, expect=0)
    assert counts(dropped | switch.send(5)) == [0, 0, 5, 0]
    switch.set_link(3, "down")
    assert counts(switch.send(5)) == [0, 0, 0, 5]
    assert zebra.punts("no_member") == 5


def test_a_rule_picks_a_table_only_if_all_of_it_matches(switch):
    zebra = switch.start(state=base_state((1, 0, 0, 0)))
    zebra.apply(path_set(2, nexthops(), (0, 1, 0, 0)), route(FAR[4], 2, table=1000))
    match = {"ifindex": ifindex(0), "source": prefix("10.0.0.2/31"), "destination": prefix(FAR[4]),
             "udp_source_port": pb.Range(low=50000, high=50000), "dest_qp": pb.Range(low=1, high=2)}
    zebra.apply(rules(pb.Rule(table=1000, **match)))
    assert switch.send(4) == {0: 1, 1: 2, 2: 2, 3: 1}

    for miss in ({"ifindex": ifindex(1)}, {"source": prefix("10.0.0.0/31")},
                 {"destination": prefix("::/0")}, {"udp_source_port": pb.Range(high=49999)},
                 {"vni": pb.Number()}, {"source_qp": pb.Range(high=0xFFFFFF)}):
        zebra.apply(rules(pb.Rule(table=1000, **match | miss)))
        assert counts(switch.send(4)) == [4, 0, 0, 0], miss


def test_neighbors_that_do_not_fit_are_left_to_the_kernel(switch):
    zebra = switch.start("--max-neighbors", "2")
    assert len(switch.send(200)) == 200
    assert zebra.punts("no_neighbor") > 50
    assert "--max-neighbors 2" in zebra.status().problems[0]


def test_a_neighbor_in_use_is_resolved_followed_and_kept_fresh(switch):
    zebra = switch.start()
    switch.outside.run("ip address add 10.0.1.9/24 dev w1")
    zebra.apply(route("10.0.1.0/24", action=pb.ACTION_CONNECTED, ifindex=ifindex(1)))
    assert switch.send(1, destination="10.0.1.9") == {0: 1}
    assert zebra.punts("no_neighbor") == 1

    switch.inside.run("sysctl -qw net.ipv4.neigh.p1.delay_first_probe_time=1;"
                      "ip neighbor change 10.0.1.9 dev p1 nud stale")
    assert counts(switch.send(10, destination="10.0.1.9")) == [10, 0, 0, 0]
    assert zebra.punts("no_neighbor") == 1
    wait_for(lambda: "REACHABLE" in switch.inside.run("ip neighbor show 10.0.1.9"), "a probe")

    switch.outside.run("ip link set w1 address 02:00:00:00:03:01")
    switch.inside.run("ip neighbor replace 10.0.1.9 dev p1 lladdr 02:00:00:00:03:01")
    zebra.status()
    assert switch.send(1, destination="10.0.1.9") == {0: 1}
    assert zebra.status().ports[1].sent_packets == 11


def test_a_packet_over_a_changed_mtu_is_left_to_the_kernel(switch):
    zebra = switch.start(state=base_state((1, 0, 0, 0)))
    assert switch.send(1, padding=1400) == {0: 1}
    switch.inside.run("ip link set p1 mtu 1300")
    zebra.status()
    assert switch.send(1, padding=1400) == {0: KERNEL_UPLINK}
    assert zebra.punts("mtu") == 1


def test_offloaded_tcp_stays_on_the_fast_path(switch):
    zebra = switch.start(state=base_state((1, 0, 0, 0)))
    zebra.apply(route("10.0.0.0/24", action=pb.ACTION_CONNECTED, ifindex=ifindex(0)))
    far = switch.add_far_host()
    with far.entered():
        server = socket.create_server((DESTINATION[4], 5001))
    with switch.outside.entered():
        client = socket.create_connection((DESTINATION[4], 5001), timeout=10)
    data = bytes(range(256)) * 8192
    with server, client, server.accept()[0] as accepted, accepted.makefile("rb") as stream:
        accepted.settimeout(10)
        sender = threading.Thread(target=client.sendall, args=(data,))
        sender.start()
        assert stream.read(len(data)) == data
        sender.join()
    assert zebra.punts("mtu") == 0
    assert zebra.group(1).members[0].bytes > len(data)


@pytest.mark.parametrize("family", [4, 6])
def test_headers_are_found_outside_the_first_buffer(switch, family):
    for n in 0, 2:
        switch.inside.run(f"ip link set p{n} mtu 9000")
        switch.outside.run(f"ip link set w{n} mtu 9000")
    by_p2 = pb.Group(class_id=7, weights=(0, 1, 0, 0))
    zebra = switch.start(state=[*base_state((1, 0, 0, 0), classes=[by_p2]), rules(
        pb.Rule(dest_qp=pb.Range(low=5, high=5), class_id=7))])
    frame = roce_frame(5, family, padding=8000)

    # Of a frame over a page long, the kernel puts only this many octets in the first buffer.
    switch.taps[0].setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    switch.taps[0].send(struct.pack("=BBH6x", 0, 0, 14) + frame)

    switch.taps[2].settimeout(10)
    while len(sent_on := switch.taps[2].recv(9000)) != len(frame):
        pass
    assert (sent_on[6:12].hex(), sent_on[22 if family == 4 else 21]) == ("020000000102", 63)
    assert zebra.status().ports[2].sent_packets == 1


def test_a_capture_on_the_ingress_port_keeps_the_packet_as_it_came(switch):
    switch.start(state=base_state((1, 0, 0, 0)))
    with switch.inside.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as capture:
        capture.bind(("p0", ETH_P_ALL))
        capture.settimeout(10)
        assert switch.send(1) == {0: 1}
        while (captured := capture.recv(2048))[-8:] != roce_frame(0)[-8:]:
            pass
    assert captured == roce_frame(0) != switch.frames[0]


def test_only_named_routed_ethernet_ports_are_served(switch):
    zebra = switch.start("--port", "p0", "--port", "p1", "--port", "p2", "--port", "lo",
                         state=base_state((0, 0, 1, 0)))
    zebra.apply(port(1))
    assert [p.ifindex for p in zebra.status().ports] == [ifindex(n) for n in (0, 1, 2)]
    assert switch.send(1) == {0: KERNEL_UPLINK}
    assert zebra.punts("port_not_served") == 1

    switch.inside.run("ip link add br0 type bridge; ip link set p2 master br0; ip link del p1")
    assert [p.ifindex for p in zebra.status().ports] == [ifindex(0)]
    switch.inside.run("ip link set p2 nomaster")
    assert [p.ifindex for p in zebra.status().ports] == [ifindex(0), ifindex(2)]


def test_the_default_seed_survives_a_restart_and_differs_with_the_ports(switch):
    def paths():
        switch.start(seed=None)
        taken = switch.send(2000)
        switch.stop()
        return taken

    first = paths()
    assert paths() == first
    switch.inside.run("ip link add other index 9 type veth peer name other-peer index 99")
    assert len(moved(first, paths())) > 1200
