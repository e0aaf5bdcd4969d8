# SPDX-License-Identifier: GPL-2.0-or-later
"""A path set is replaced while the group table is full. zebra's route has p4."""

import pytest

from backend_rig import group, many_flows, paths, state
from lab.wait import eventually
from shim_client import pb, removal, route, rules
from shim_switch import FAR

TWO, THREE = (1, 1, 0, 0), (1, 1, 1, 0)
FLOWS = many_flows(count=200)
OTHER = paths(weights=TWO, set_id=9)


@pytest.fixture(params=["kernel", "emu"])
def backend(request):
    return request.param


def replace_the_set(rig, weights):
    """Returns each flow's uplink before that."""
    zebra = rig.start("--max-groups", "2", state=[*state(weights=TWO), OTHER])
    before = rig.exits(FLOWS)
    assert set(before) == {1, 2}
    zebra.attempt(paths(weights=weights, set_id=2, parent=1, force_ms=0),
                  *(route(prefix, 2) for prefix in FAR.values()), removal(paths()))
    return before


def expect_uplinks(rig, *uplinks):
    def check():
        assert set(rig.exits(FLOWS)) == set(uplinks)

    eventually(check, 30)


def test_flows_stay_put_until_there_is_room(rig):
    before = replace_the_set(rig, THREE)
    assert rig.exits(FLOWS) == before
    rig.zebra.apply(removal(paths(set_id=9)))
    expect_uplinks(rig, 1, 2, 3)
    assert all(new in (old, 3) for old, new in zip(before, rig.exits(FLOWS)))


def test_if_no_room_comes_the_old_set_gives_up_its_own(rig):
    replace_the_set(rig, THREE)
    expect_uplinks(rig, 1, 2, 3)
    rig.expect_no_problem()


def test_a_path_that_the_new_set_lacks_is_left_at_once(rig):
    replace_the_set(rig, (0, 1, 1, 0))
    assert set(rig.exits(FLOWS)) == {2, 3}


def test_a_class_leaves_a_path_that_it_has_lost_to_another_at_once(rig):
    zebra = rig.start("--max-groups", "2", state=[
        *state(group(1, 3), weights=TWO), OTHER,
        rules(pb.Rule(id=1, dscp=pb.Number(value=1), class_id=1))])
    zebra.attempt(paths(group(1, 2), weights=(1, 0, 1, 0), set_id=2, parent=1), route(FAR[4], 2))
    assert set(rig.exits(many_flows(count=50, dscp=1))) == {2}
    assert set(rig.exits(FLOWS)) <= {1, 3}
