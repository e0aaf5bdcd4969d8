# SPDX-License-Identifier: GPL-2.0-or-later
"""The shim's socket for weft-agent, with the test at its other end.

Black has p1 and p2, gray has p3, and red, which is exclusive, has p4. DSCP 26 is "color auto".
"""

import socket
import struct
import time

import pytest

from shim_client import agent_pb, path_set, pb, route, rules, settings
from shim_switch import FAR, base_state, counts, ifindex, nexthops, wait_for

BLACK, GRAY, RED = 100, 200, 300
ORIGIN = 77
AUTO = {"dscp": 26}
FOREVER_MS = 600_000


def colored_set(black=(1, 1, 0, 0)):
    weights = {BLACK: black, GRAY: (0, 0, 1, 0), RED: (0, 0, 0, 1)}
    groups = [pb.Group(class_id=color, weights=each) for color, each in weights.items()]
    change = path_set(1, nexthops(), (*black[:2], 1, 0), groups)
    change.path_set.origin = ORIGIN
    return change


def colored_state():
    colors = [pb.Color(number=n, class_id=n, exclusive=n == RED) for n in (BLACK, GRAY, RED)]
    state = base_state()
    state[5] = colored_set()
    for change in state[:5]:
        change.port.speed_bytes_per_s = 100_000
    return state + [
        rules(pb.Rule(id=10, dscp=pb.Number(value=26), automatic=True),
              pb.Rule(id=20, dscp=pb.Number(value=10), class_id=BLACK)),
        settings(identity=pb.Identity(colors=colors)),
    ]


class FakeAgent:
    def __init__(self, switch):
        self.switch = switch
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(20)
        self.socket.connect(str(switch.socket_path.with_name("weft-agent.sock")))
        self.input = self.socket.makefile("rb")
        self.send(hello=pb.Hello(version=1))

    def send(self, **body):
        message = agent_pb.AgentMessage(**body).SerializeToString()
        self.socket.sendall(struct.pack("!I", len(message)) + message)

    def receive(self):
        """None once the shim has closed the connection."""
        length = self.input.read(4)
        body = length and self.input.read(struct.unpack("!I", length)[0])
        return agent_pb.AgentMessage.FromString(body) if length else None

    def snapshot_where(self, condition):
        deadline = time.monotonic() + 30
        while not condition(snapshot := self.receive().snapshot):
            assert time.monotonic() < deadline, snapshot
        return snapshot

    def offer(self, weights):
        colors = [agent_pb.ColorWeight(color=c, weight=w) for c, w in weights.items()]
        offer = agent_pb.Offer(origin=ORIGIN, colors=colors, reason=str(weights))
        self.send(advice=agent_pb.Advice(lease_ms=FOREVER_MS, offers=[offer]))
        self.snapshot_where(lambda s: s.leaves and s.leaves[0].offer_reason == offer.reason)

    def decide(self, lease_ms=FOREVER_MS, **lists):
        name = str(time.monotonic())
        self.send(decisions=agent_pb.Decisions(lease_ms=lease_ms, controller=name, **lists))
        return self.snapshot_where(lambda s: s.controller == name)

    def large_flow(self, qp, **packet):
        def found(snapshot):
            for _ in range(20):
                self.switch.send([qp], padding=1000, **packet)
            return [flow for flow in snapshot.large_flows if flow.dest_qp.value == qp]

        return found(self.snapshot_where(found))[0]


def start(switch, *options):
    switch.start(*options, state=colored_state())
    return FakeAgent(switch)


def color(number, sequence=10, **terms):
    return agent_pb.ClassDecision(
        sequence=sequence, color=number, reason="why\x1b[2J", terms=agent_pb.MoveTerms(**terms)
    )


def port(flow, number, **terms):
    return agent_pb.FlowDecision(
        id=flow.id, ifindex=ifindex(number), terms=agent_pb.MoveTerms(**terms)
    )


def test_new_queue_pairs_take_the_offer_and_keep_it(switch):
    agent = start(switch)
    by_hash = switch.send(range(100), **AUTO)
    agent.offer({BLACK: 1, GRAY: 3, RED: 4})
    placed = switch.send(range(100, 500), **AUTO)
    assert counts(placed)[2:] == [pytest.approx(300, abs=2), 0]
    reported = set()
    agent.snapshot_where(
        lambda s: reported.update(f.dest_qp.value for f in s.new_queue_pairs)
        or reported >= set(placed)
    )

    agent.offer({BLACK: 1})
    assert switch.send(range(500), **AUTO) == by_hash | placed
    assert counts(switch.send(range(500, 600), **AUTO))[2:] == [0, 0]


@pytest.mark.parametrize("opcode", [0x11, 0x81, 0x64], ids=["ACK", "CNP", "datagram"])
def test_only_data_takes_a_turn_of_the_offer(switch, opcode):
    def colors(flows, between):
        taken = {}
        for flow in flows:
            switch.send([flow + 1000 * n for n in range(1, between + 1)], opcode=opcode, **AUTO)
            taken |= switch.send([flow], **AUTO)
        return counts(taken)[2]

    agent = start(switch)
    agent.offer({BLACK: 1, GRAY: 1})
    for between in range(8):
        assert colors(range(8 * between, 8 * between + 8), between) == pytest.approx(4, abs=1)
    assert agent.snapshot_where(lambda s: s.table.entries.used >= 64).table.entries.used == 64


def test_the_table_is_bounded_and_idle_flows_age_out(switch):
    agent = start(switch, "--max-flows=8", "--flow-idle=2")
    agent.offer({GRAY: 1})
    taken = switch.send(100, **AUTO)
    assert [taken[flow] for flow in range(8)] == [3] * 8 and all(counts(taken)[:3])
    assert agent.snapshot_where(lambda s: s.table.untracked_packets == 92).table.entries.used <= 8
    assert "lacked room" in "".join(switch.zebra.status().warnings)

    agent.snapshot_where(lambda s: not s.table.entries.used)
    agent.offer({BLACK: 1})
    assert counts(switch.send(8, **AUTO))[2:] == [0, 0]


def test_a_large_flow_is_tracked_while_color_auto_has_only_its_own_half(switch):
    agent = start(switch, "--max-flows=8")
    switch.send(4, **AUTO)
    assert agent.large_flow(100).class_sequence == 0


def test_a_class_follows_its_lease_and_returns_when_that_ends(switch):
    agent = start(switch)
    agent.offer({BLACK: 1})
    own = switch.send(50, **AUTO)
    lease = agent.decide(classes=[color(GRAY)]).classes[0].lease
    assert (lease.value, lease.reason) == (GRAY, "why?[2J")
    assert counts(switch.send(100, **AUTO)) == [0, 0, 100, 0]

    agent.send(decisions=agent_pb.Decisions(lease_ms=100, classes=[color(GRAY)]))
    agent.snapshot_where(lambda s: s.table.expired_leases)
    after = switch.send(150, **AUTO)
    assert counts(after)[2:] == [0, 0] and own.items() <= after.items()


def test_a_decision_for_one_tenant_leaves_the_others_alone(switch):
    agent = start(switch)
    named = colored_state()[-1]
    named.settings.identity.tenants.add(table=7, name="blue")
    blue = pb.Rule(id=1 << 16 | 10, dest_qp=pb.Range(high=49), table=7, automatic=True)
    switch.zebra.apply(named, route(FAR[4], 1, table=7),
                       rules(blue, pb.Rule(id=2 << 16 | 10, automatic=True)))
    agent.offer({BLACK: 1})
    switch.send(100)
    decision = color(GRAY)
    decision.tenant = "blue"
    classes = agent.decide(classes=[decision]).classes
    assert [(each.tenant, each.lease.value) for each in classes] == [("blue", GRAY), ("", 0)]
    assert {flow for flow, uplink in switch.send(100).items() if uplink == 3} == set(range(50))


def test_a_flow_without_a_gap_moves_only_when_it_is_forced(switch):
    agent = start(switch)
    agent.offer({BLACK: 1})
    own = switch.send(20, **AUTO)
    hour_us = 3_600_000_000
    agent.decide(classes=[color(GRAY, gap_us=hour_us)])
    assert switch.send(20, **AUTO) == own
    agent.decide(classes=[color(GRAY, gap_us=hour_us, force_ms=1)])
    wait_for(lambda: counts(switch.send(20, **AUTO))[2] == 20, "the forced moves")
    assert agent.snapshot_where(lambda s: s.table.forced_moves == 20).table.moves == 0


def test_a_large_flow_takes_its_port_only_while_that_is_a_path(switch):
    agent = start(switch)
    flow = agent.large_flow(5, dscp=10)
    own = flow.ifindex - ifindex(0)
    other = 3 - own
    assert list(flow.usable_ifindexes) == [ifindex(1), ifindex(2)]

    def port_taken():
        return switch.send([5], dscp=10)[5]

    assert "not among its paths" in agent.decide(flows=[port(flow, 3)]).refusals[0]
    assert port_taken() == own
    agent.decide(flows=[port(flow, other)])
    assert port_taken() == other

    switch.zebra.apply(colored_set(black=(own == 1, own == 2, 0, 0)))
    assert port_taken() == own
    switch.zebra.apply(colored_set())
    wait_for(lambda: port_taken() == other, "the lease to hold again")
    switch.set_link(other, "down")
    assert port_taken() == own


def test_a_large_flow_that_waits_for_its_port_does_not_follow_its_bucket(switch):
    agent = start(switch)
    flow = agent.large_flow(5, dscp=10)
    own = flow.ifindex - ifindex(0)
    agent.decide(flows=[port(flow, 3 - own, gap_us=3_600_000_000)])

    switch.zebra.apply(colored_set(black=(1, 1000, 0, 0) if own == 1 else (1000, 1, 0, 0)))
    wait_for(lambda: counts(switch.send(range(100, 200), dscp=10))[own - 1] < 5, "the reweight")
    assert switch.send([5], dscp=10)[5] == own
    assert agent.large_flow(5, dscp=10).placer == agent_pb.PLACER_CONTROLLER


def test_decisions_that_break_the_rules_are_refused(switch):
    agent = start(switch)
    before = switch.send(50, **AUTO)
    snapshot = agent.decide(
        classes=[color(RED), color(999), color(GRAY, sequence=20)],
        flows=[agent_pb.FlowDecision(id=1, ifindex=ifindex(1))],
    )
    assert [text.split(": ")[1] for text in snapshot.refusals] == [
        "that color is exclusive",
        "there is no such color",
        'it is not a class with "color auto"',
        "there is no such flow",
    ]
    agent.send(decisions=agent_pb.Decisions(lease_ms=0, classes=[color(GRAY)]))
    agent.send(decisions=agent_pb.Decisions(lease_ms=1000, classes=[color(GRAY)] * 257))
    agent.snapshot_where(lambda s: s.table.refused_decisions == 6)
    assert switch.send(50, **AUTO) == before


@pytest.mark.parametrize("junk", [b"\xff\xff\xff\xff", b"\0\0\0\2\xff\xff", b"\0\0\0\2\x1a\0"])
def test_junk_ends_the_connection_and_nothing_else(switch, junk):
    agent = start(switch)
    agent.offer({GRAY: 1})
    agent.socket.sendall(junk)
    wait_for(lambda: agent.receive() is None, "the shim to close")
    assert counts(switch.send(20, **AUTO)) == [0, 0, 20, 0]
    FakeAgent(switch).offer({BLACK: 1})


def test_a_new_shim_keeps_the_flows_in_their_places(switch):
    start(switch, "--retain", "--hold-time=600").offer({GRAY: 1})
    assert counts(switch.send(50, **AUTO))[2] == 50
    switch.stop()
    start(switch).offer({BLACK: 1})
    assert counts(switch.send(50, **AUTO))[2] == 50
    assert counts(switch.send(range(50, 100), **AUTO))[2] == 0


def test_a_switch_that_never_reorders_does_not_for_the_controller(switch):
    agent = start(switch)
    never = colored_state()[-1]
    never.settings.never_reorder = True
    switch.zebra.apply(never)
    agent.offer({BLACK: 1})
    own = switch.send(20, **AUTO)
    agent.decide(classes=[color(GRAY, gap_us=3_600_000_000, force_ms=1)])
    agent.snapshot_where(lambda s: s.classes[0].lease.remaining_ms < FOREVER_MS - 500)
    assert switch.send(20, **AUTO) == own


def test_without_a_flow_table_a_class_takes_only_a_color_that_falls_back_safely(switch):
    agent = start(switch, "--backend=kernel")
    by_hash = switch.send(range(50), **AUTO)
    agent.decide(classes=[color(GRAY)])
    assert switch.send(range(50), **AUTO) == by_hash

    safe = colored_set()
    for group in safe.path_set.groups[1:]:
        group.standby_class_id.value = 0
    switch.zebra.apply(safe)
    wait_for(lambda: counts(switch.send(50, **AUTO)) == [0, 0, 50, 0], "the move")
    agent.decide()
    assert switch.send(range(50), **AUTO) == by_hash
