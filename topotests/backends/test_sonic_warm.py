# SPDX-License-Identifier: GPL-2.0-or-later
"""What ends the hold on SONiC's ACL in a warm restart. The pin is to p1, and the route by p4."""

import pytest

from backend_rig import flow, group, paths, state
from test_sonic import start_pinned
from test_sonic_acl import WARM
from topotests.harness.expect import expect_equal


@pytest.fixture
def backend():
    return "sonic"


@pytest.fixture
def warm(rig):
    """Sets SONiC's flag, and clears it at the end so that no guardian stays behind."""
    yield lambda value="true": rig.sonic.databases.state.hset(WARM, "enable", value)
    rig.sonic.databases.state.delete(WARM)


def pin(rig, *options):
    zebra = start_pinned(rig, *options)
    rig.expect_exits({flow(): 1, flow(6): 1})
    return zebra


def test_an_uplink_that_does_not_return_ends_the_hold(rig, warm):
    pin(rig)
    warm()
    assert rig.stop() == 0
    rig.outside.run("ip link set w1 down")
    expect_equal(lambda: "state UP" in rig.inside.run("ip link show p1"), False)
    rig.start(state=state()[:5])
    rig.expect_exits({flow(): 4, flow(6): 4})


def test_a_port_that_no_entry_redirects_to_does_not_end_the_hold(rig, warm):
    zebra = pin(rig)
    warm()
    rig.expect_warning("a warm restart")
    rig.set_link(3, "down")
    zebra.apply(paths(group(1, 2)))
    assert any("a warm restart" in warning for warning in zebra.status().warnings)
    assert rig.exits([flow()]) == [1]


@pytest.mark.parametrize("end", ["flag", "time"])
def test_entries_go_if_no_shim_returns(rig, warm, end):
    pin(rig, *["--backend-option", "max-warm-hold=2"] * (end == "time"))
    warm()
    if end == "time":
        rig.process.kill()
    else:
        assert rig.stop() == 0
        assert rig.exits([flow()]) == [1]
        warm("false")
    expect_equal(lambda: rig.sonic.asic.tables, {})


def test_an_entry_that_is_refused_during_the_hold_is_deleted(rig, warm):
    sonic = rig.sonic
    zebra = pin(rig)
    expect_equal(lambda: len(sonic.asic.entries), 6)
    with sonic.orchagent.frozen:
        sonic.asic.entry_room = 3
        zebra.apply(paths(group(1, 2)))
        expect_equal(lambda: sonic.databases.appl.scard("ACL_RULE_TABLE_KEY_SET"), 2)
        warm()
        rig.expect_warning("a warm restart")
    expect_equal(lambda: sonic.asic.writes["refused entry"] >= 2, True)
    expect_equal(sonic.orchagent.pending, [])
    rig.expect_exits({flow(): 1, flow(6): 1})
