# SPDX-License-Identifier: GPL-2.0-or-later
"""Large flows on SONiC: its samples, and the room for their entries. See test_redirects.py too."""

import pytest

from backend_rig import CLASS_AND_TENANT, SPEED, flow, many_flows, placing_state
from shim_client import pb, rules
from shim_switch import ifindex
from test_shim_agent import GRAY, FakeAgent, color, colored_state, port
from test_sonic_acl import host_rule
from topotests.harness.expect import expect_equal


@pytest.fixture
def backend():
    return "sonic"


def start_placing(rig, *options):
    state = placing_state()
    state[-2] = rules(CLASS_AND_TENANT[0])
    zebra = rig.start(*options, state=state)
    rig.expect_split(many_flows(dscp=1), (1, 1, 0, 0))
    return zebra


def flow_entries(rig):
    return [each for each in list(rig.sonic.asic.entries.values()) if each["PRIORITY"] == "8500"]


def test_a_placed_flow_is_one_exact_entry_that_goes_with_the_shim(rig):
    start_placing(rig)
    moved = rig.part_two_flows(dscp=1)
    assert {"PRIORITY": "8500", "IP_TYPE": "IPV4ANY", "IN_PORTS": "p0", "SRC_IP": "10.0.0.2/32",
            "DST_IP": "10.2.0.9/32", "DSCP": "1", "IP_PROTOCOL": "17",
            "L4_SRC_PORT": str(moved.source_port), "L4_DST_PORT": "4791",
            "REDIRECT_ACTION": "fe80::1@p2"} in flow_entries(rig)
    rig.expect_no_problem()
    rig.process.kill()
    expect_equal(lambda: rig.sonic.asic.entries, {})


def test_flows_that_do_not_fit_leave_the_classes_alone(rig):
    """The class needs five entries."""
    start_placing(rig, "--backend-option", "max-acl-entries=6")
    with rig.sending(many_flows(count=4, dscp=1), 0.8 * SPEED):
        rig.expect_warning("WEFT_V4 has no room for more large flows")
        expect_equal(lambda: len(flow_entries(rig)), 1)
    rig.expect_split(many_flows(dscp=1), (1, 1, 0, 0))
    rig.expect_no_problem()


def test_flows_make_way_before_a_full_table_is_emptied(rig):
    """The old class entry, nine new ones and the two exceptions fill the table."""
    def classes(*dscps):
        return rules(*(host_rule(n, dscp=pb.Number(value=n), class_id=1) for n in dscps))

    asic, state = rig.sonic.asic, placing_state()
    asic.entry_room, state[-2] = 12, classes(1)
    zebra = rig.start(state=state)
    rig.expect_split(many_flows(dscp=1), (1, 1, 0, 0))
    exceptions = [key for key in asic.keys_in("WEFT_V4") if "_9000_" in key]
    with rig.sending(many_flows(count=4, dscp=1), 0.8 * SPEED):
        expect_equal(lambda: bool(flow_entries(rig)), True)
        zebra.apply(classes(*range(9, 0, -1)))
        expect_equal(lambda: (len(asic.keys_in("WEFT_V4")), flow_entries(rig)), (11, []))
    rig.expect_split(many_flows(dscp=1), (1, 1, 0, 0))
    assert [asic.writes["remove", key] for key in exceptions] == [0, 0]


def test_a_refused_flow_leaves_the_classes_alone(rig):
    start_placing(rig)
    rig.sonic.orchagent.acl.refuses = lambda entry: entry["PRIORITY"] == "8500"
    with rig.sending(many_flows(count=4, dscp=1), 0.8 * SPEED):
        rig.expect_warning("orchagent refuses a large flow's entry")
    rig.expect_split(many_flows(dscp=1), (1, 1, 0, 0))
    rig.expect_no_problem()


def test_a_flow_whose_move_is_refused_is_known_to_have_stayed(rig):
    def refuses(entry):
        if entry["PRIORITY"] == "8500" and entry["REDIRECT_ACTION"].endswith("p2"):
            refused.append(entry["L4_SRC_PORT"])
            return True

    def are_both_on_p1(snapshot):
        return [each.ifindex for each in snapshot.large_flows] == [ifindex(1)] * 2

    start_placing(rig)
    refused, rig.sonic.orchagent.acl.refuses = [], refuses
    pair = rig.two_flows_on_p1(4, dscp=1)
    with rig.sending(pair, 0.9 * SPEED):
        rig.expect_warning("orchagent refuses a large flow's entry")
        agent = FakeAgent(rig)
        with agent.socket:
            agent.snapshot_where(are_both_on_p1)
    assert rig.exits(pair) == [1, 1]
    assert refused and len(refused) == len(set(refused))


def test_samples_that_are_capped_or_name_no_port_are_reported(rig):
    start_placing(rig)
    with rig.sending(many_flows(count=100), 100_000):
        rig.expect_warning("config sflow interface sample-rate p0 2")
        rig.sonic.configure("config sflow interface sample-rate p0 50")
        rig.sonic.sampler.names_egress = False
        rig.expect_warning("their samples name no egress port")


def test_the_controller_chooses_a_class_a_color_and_a_flow_a_port(rig):
    """DSCP 26 is "color auto". DSCP 10 is black, which has p1 and p2. Gray has p3."""
    black, state = flow(dscp=10), colored_state()
    state[5].path_set.groups[2].standby_class_id.SetInParent()
    rig.start(state=state)
    agent = FakeAgent(rig)
    with agent.socket:
        rig.expect_split(many_flows(dscp=10), (1, 1, 0, 0))
        other = 3 - rig.exits([black])[0]
        with rig.sending([black], 50_000):
            large = agent.snapshot_where(lambda snapshot: snapshot.large_flows).large_flows[0]
            agent.decide(classes=[color(GRAY, force_ms=1)], flows=[port(large, other, force_ms=1)])
            rig.expect_exits({black: other, flow(dscp=26): 3})
