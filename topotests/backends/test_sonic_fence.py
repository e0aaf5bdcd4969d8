# SPDX-License-Identifier: GPL-2.0-or-later
"""A tenant stays apart on SONiC whatever befalls its table. shim_switch.py draws the switch.

The tenant has p0, the subnet of p1, and the far prefix by p2. The subnet of p3 is a stranger's.
"""

import select
import socket
from contextlib import contextmanager

import pytest

from backend_rig import TENANT, flow, frame, group, paths, state
from shim_client import pb, prefix, route, rules
from shim_switch import FAR, ifindex
from shim_traffic import repeating
from test_shim_agent import FakeAgent
from topotests.harness.expect import expect_equal

ETH_P_IP = 0x800
OWN, STRANGER = flow(destination="10.0.1.2"), flow(destination="10.0.3.2")
# Two for what is never routed, the tenant's subnet, and the rest.
FENCE_SIZE = 4


@pytest.fixture
def backend():
    return "sonic"


def tenant_rules(*other_tenants):
    """Others come first, which gives each of our entries another priority."""
    sources = [*(f"10.{n}.0.0/16" for n in other_tenants), "10.0.0.0/24"]
    return rules(*(pb.Rule(id=n + 1, source=prefix(source), table=TENANT + len(sources) - n - 1)
                   for n, source in enumerate(sources)))


def tenant_state():
    return [*state(), paths(weights=(0, 1, 0, 0), set_id=2), route(FAR[4], 2, table=TENANT),
            route("10.0.1.0/24", action=pb.ACTION_CONNECTED, ifindex=ifindex(1), table=TENANT),
            tenant_rules()]


def start(rig, *options):
    rig.expect_exits({STRANGER: 3})
    zebra = rig.start(*options, state=tenant_state())
    rig.expect_exits({flow(): 2, OWN: 1, STRANGER: None})
    return zebra


@contextmanager
def never_open(rig):
    packet = frame(STRANGER.packet(b"stray"))
    with rig.outside.entered():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    with tap:
        tap.bind(("w3", ETH_P_IP))
        with repeating(lambda: rig.taps[0].send(packet), 0.001):
            yield
        while select.select([tap], [], [], 0)[0]:
            assert not tap.recv(2048).endswith(b"stray")


def expect_fence_alone(rig, size=FENCE_SIZE):
    expect_equal(lambda: [key.endswith("FENCE") for key in rig.sonic.asic.keys_in("WEFT_V4")],
                 [True] * size)
    rig.expect_exits({flow(): None, OWN: 1})


def test_a_table_that_must_be_cleared_for_a_change(rig):
    """The two fences fit together, but not beside the redirects."""
    rig.sonic.asic.entry_room = 2 * FENCE_SIZE
    zebra = start(rig)
    zebra.apply(*(route(f"10.{n}.0.0/16", 2, table=TENANT) for n in (20, 22)))
    expect_equal(lambda: len(rig.sonic.asic.keys_in("WEFT_V4")), FENCE_SIZE + 3)
    old = set(rig.sonic.asic.entries)
    with never_open(rig):
        zebra.apply(tenant_rules(9))
        expect_equal(lambda: len(old & set(rig.sonic.asic.entries)), 2)
        rig.expect_exits({flow(): 2, OWN: 1})


def test_redirects_that_are_refused_during_a_change(rig):
    zebra = start(rig)
    rig.sonic.orchagent.acl.refuses = lambda entry: "REDIRECT_ACTION" in entry
    with never_open(rig):
        zebra.apply(tenant_rules(9))
        rig.expect_problem("left Inactive")
        expect_fence_alone(rig, FENCE_SIZE + 1)
        rig.sonic.orchagent.acl.refuses = lambda entry: False
        rig.expect_exits({flow(): 2})


def test_a_new_fence_that_is_refused(rig):
    zebra = start(rig)
    rig.sonic.orchagent.acl.refuses = lambda entry: entry.get("PACKET_ACTION") == "DROP"
    with never_open(rig):
        zebra.apply(tenant_rules(9))
        rig.expect_problem("left Inactive")
        rig.expect_exits({flow(): None, OWN: 1})
        rig.sonic.orchagent.acl.refuses = lambda entry: False
        rig.expect_exits({flow(): 2})


def test_classes_whose_old_and_new_port_ranges_do_not_fit_together(rig):
    def classes(width):
        change = tenant_rules()
        (whole,) = change.rules.rules
        return rules(*(pb.Rule(id=n + 10, source=whole.source, table=TENANT, class_id=1,
                               udp_source_port=pb.Range(low=9000 - n, high=9000 + width))
                       for n in range(9)), whole)

    zebra = start(rig)
    with never_open(rig):
        zebra.apply(paths(group(1, 1), weights=(0, 1, 0, 0), set_id=2), classes(9))
        rig.expect_exits({flow(source_port=9009): 1, flow(source_port=9019): 2})
        zebra.apply(classes(19))
        rig.expect_exits({flow(source_port=9019): 1, flow(): 2})
    assert rig.sonic.orchagent.acl.errors == []


def test_a_self_test_that_fails_from_the_start(rig):
    rig.sonic.orchagent.acl.refuses = lambda entry: "REDIRECT_ACTION" in entry
    rig.start(state=tenant_state())
    rig.expect_problem("has failed its self-test")
    expect_fence_alone(rig)
    rig.expect_exits({STRANGER: None})


def test_a_new_fence_that_is_too_large(rig):
    zebra = start(rig, "--backend-option", f"max-acl-entries={FENCE_SIZE + 1}")
    with never_open(rig):
        zebra.apply(tenant_rules(8, 9))
        rig.expect_problem("tenants keep their old fence")
        expect_fence_alone(rig)


def test_a_zebra_that_stays_away(rig):
    zebra = start(rig, "--zebra-wait", "1")
    with never_open(rig):
        zebra.close()
        expect_fence_alone(rig)
        rig.connect().sync(*tenant_state())
        rig.expect_exits({flow(): 2})


def test_a_new_shim_that_has_an_agent_before_it_has_zebra(rig):
    start(rig)
    with never_open(rig):
        assert rig.stop() == 0
        rig.process = rig.launch()
        zebra, agent = rig.connect(), FakeAgent(rig)
        with agent.socket:
            for _ in range(10):
                agent.receive()
        expect_fence_alone(rig)
        zebra.sync(*tenant_state())
        rig.expect_exits({flow(): 2})


def test_a_subnet_that_another_leaf_shares_is_reached_without_a_shim(rig):
    zebra = start(rig)
    zebra.apply(route("10.0.1.9/32", 2, table=TENANT))
    rig.expect_exits({flow(destination="10.0.1.9"): 2, OWN: 1})
    assert rig.stop() == 0
    expect_fence_alone(rig)


def test_a_route_with_no_path_set_is_reported(rig):
    start(rig).apply(route(FAR[4], action=pb.ACTION_KERNEL, table=TENANT))
    rig.expect_problem(f"a tenant cannot reach {FAR[4]}")
