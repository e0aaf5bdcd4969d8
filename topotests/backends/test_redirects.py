# SPDX-License-Identifier: GPL-2.0-or-later
"""Large flows and probes, on each back end that steers them. shim_switch.py draws the switch.

DSCP 1 is class 1, which has p1 and p2. DSCP 2 is the same class in a tenant, where it has p3.
Everything else leaves by p4.
"""

import os
import select
import socket
from collections import Counter
from contextlib import suppress

import pytest

from backend_rig import (
    CLASS_AND_TENANT, PAYLOAD_BYTES, SPEED, TENANT, Messages, flow, group, paths, placing_state,
)
from lab.flows import BTH
from lab.wait import eventually, wait_until
from shim_client import agent_pb, packed, pb, route, rules
from shim_switch import DESTINATION, FAR, UPLINKS, ifindex
from test_shim_agent import BLACK, FOREVER_MS, GRAY, RED, FakeAgent, colored_state
from topotests.harness.abilities import LACKS, lacks, require

FAMILIES = (4, 6)
PROBE_PORTS = {BLACK: 5001, GRAY: 5002, RED: 5003}
REFLECTOR_PORT = 862
WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, ACK = 6, 7, 8, 0x11
ABLE = [name for name in LACKS if not lacks("redirects", name)]


@pytest.fixture(params=[os.environ["WEFT_BACKEND"]] if "WEFT_BACKEND" in os.environ else ABLE)
def backend(request):
    require("redirects", request.param)
    return request.param


@pytest.mark.parametrize("family", FAMILIES)
def test_colliding_flows_part_and_stay_in_their_class_and_tenant(rig, family):
    rig.start(state=placing_state())
    moved = rig.part_two_flows(family, dscp=1)
    rig.expect_exits({moved: 2, moved._replace(dscp=0): 4})
    if lacks("tables", rig.backend):
        return rig.expect_exits({moved._replace(dscp=2): 4})
    rig.expect_exits({moved._replace(dscp=2): 3})
    rig.expect_no_problem()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("message", [
    (WRITE_FIRST, *[WRITE_MIDDLE, ACK] * 7, WRITE_LAST), (WRITE_MIDDLE,),
], ids=["short", "endless"])
def test_a_forced_move_is_made_with_the_last_packet_of_a_message(rig, family, message):
    """p1's queue is longer than any pause of the senders, so the move has to be forced."""
    def next_opcodes_on_p2():
        while select.select([rig.taps[2]], [], [], 0)[0]:
            if len(data := rig.taps[2].recv(2048)) > PAYLOAD_BYTES:
                opcodes.append(data[-PAYLOAD_BYTES - BTH.size])
        assert len(opcodes) > len(message)

    require("message_ends", rig.backend)
    opcodes = []
    rig.start(state=placing_state())
    pair = [Messages(each, message) for each in rig.two_flows_on_p1(family, dscp=1)]
    rig.shape(1, SPEED // 2)
    with rig.sending(pair, 0.8 * SPEED):
        eventually(next_opcodes_on_p2)
    assert opcodes[:1 + len(message)] == [message[-1], *message]
    rig.expect_no_problem()


@pytest.mark.parametrize("backend", ["kernel"])
def test_a_flow_does_not_finish_its_message_on_a_path_that_has_gone(rig):
    zebra = rig.start(state=placing_state())
    pair = [Messages(each, [WRITE_MIDDLE]) for each in rig.two_flows_on_p1(4, dscp=1)]
    rig.shape(1, SPEED // 2)
    with rig.sending(pair, 0.8 * SPEED):
        wait_until("a forced move", lambda: "@former4" in rig.inside.run("nft list ruleset"))
        zebra.apply(paths(group(1, 2)))
        assert rig.exits(pair) == [2, 2]


def test_a_redirect_ends_with_its_link(rig):
    rig.start(state=placing_state())
    moved = rig.part_two_flows(dscp=1)
    rig.set_link(2, "down")
    rig.expect_at_once(moved, 1)
    rig.set_link(1, "down")
    rig.expect_at_once(moved, None)


@pytest.mark.parametrize("change, uplink", [
    ([paths(group(1, 3), set_id=3), route(FAR[4], 3)], 3),
    ([paths(group(1, 1, 3))], (1, 3)),
    ([route(FAR[4], action=pb.ACTION_KERNEL)], 4),
    ([rules(CLASS_AND_TENANT[1])], 4),
    ([rules(pb.Rule(id=1, dscp=pb.Number(value=1), class_id=1, table=TENANT))], 3),
], ids=["route", "member", "no route", "class", "tenant"])
def test_a_redirect_ends_when_its_flow_may_no_longer_take_it(request, rig, change, uplink):
    if request.node.callspec.id.endswith("tenant"):
        require("tables", rig.backend)
    zebra = rig.start(state=placing_state())
    moved = rig.part_two_flows(dscp=1)
    zebra.apply(*change)
    rig.expect_at_once(moved, *(uplink if isinstance(uplink, tuple) else [uplink]))


def own_exits(rig, family, source_port, dest_port=REFLECTOR_PORT):
    """How many of 40 packets that the switch sends from this port leave by each uplink."""
    mark = os.urandom(8)
    with rig.inside.entered(), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        sender.bind(("", source_port))
        for _ in range(40):
            with suppress(OSError):  # a back end may say that it has dropped one
                sender.sendto(mark, ("::ffff:" * (family == 4) + DESTINATION[family], dest_port))
    tally, uplinks = Counter(), {rig.taps[n]: n for n in UPLINKS}
    while ready := select.select(uplinks, [], [], 0.05)[0]:
        for tap in ready:
            with suppress(OSError):  # reported once, after its link has been down
                tally[uplinks[tap]] += tap.recv(2048).endswith(mark)
    return +tally


def start_probing(rig, *changes):
    """Black has p1 and p2, and gray p3, with black as its standby."""
    require("probes", rig.backend)
    rig.inside.run("ip address add 2001:db8::1/64 dev p0")
    state = colored_state()
    for member in state[5].path_set.members:
        member.nexthop.gateway = packed("fe80::1")
    state[5].path_set.groups[2].standby_class_id.value = BLACK
    rig.start(state=[*state, *changes])
    ports = [agent_pb.ProbePort(udp_port=port, color=color) for color, port in PROBE_PORTS.items()]
    agent = FakeAgent(rig)
    agent.send(advice=agent_pb.Advice(
        lease_ms=FOREVER_MS, probing=agent_pb.Probing(ports=ports, reflector_port=REFLECTOR_PORT)))
    agent.snapshot_where(lambda snapshot: snapshot.probe_ports)
    return agent


def test_probes_spread_over_their_color_and_never_leave_it(rig):
    def check(family, color, uplinks):
        tally = own_exits(rig, family, PROBE_PORTS[color])
        if not tally.keys() <= uplinks:
            pytest.fail(f"probes of color {color} left by {tally}")
        assert tally.keys() == uplinks and tally.total() == 40

    with start_probing(rig).socket:
        for family in FAMILIES:
            for color, uplinks in (BLACK, {1, 2}), (GRAY, {3}), (RED, {4}):
                eventually(lambda: check(family, color, uplinks))
        rig.set_link(2, "down")
        rig.set_link(3, "down")
        for family in FAMILIES:
            eventually(lambda: check(family, BLACK, {1}))
            assert own_exits(rig, family, PROBE_PORTS[GRAY]) == {}


def test_an_answer_returns_by_the_color_that_it_was_asked_on(rig):
    def check(family, uplink):
        ours = {4: "10.0.0.1", 6: "2001:db8::1"}[family]
        request = flow(family, source=DESTINATION[family], destination=ours,
                       source_port=7000 + uplink)
        rig.receive_udp(uplink, request, REFLECTOR_PORT)
        assert own_exits(rig, family, REFLECTOR_PORT, request.source_port) == {uplink: 40}

    colors = {3: GRAY, 4: RED}
    ports = [pb.PortClass(ifindex=ifindex(n), class_id=color) for n, color in colors.items()]
    with start_probing(rig, rules(ports=ports)).socket:
        for family in FAMILIES:
            for uplink in colors:
                eventually(lambda: check(family, uplink))
