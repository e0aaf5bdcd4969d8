# SPDX-License-Identifier: GPL-2.0-or-later
"""A new shim takes over what the last one left in the kernel. zebra's route has p4."""

import os
import re
import signal
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from backend_rig import NESTED, flow, group, many_flows, paths, placing_state, state
from lab.wait import wait_until
from shim_client import path_set, pb, route, rules
from shim_switch import FAR, nexthops
from topotests.harness.expect import expect_equal

LONG_HOLD = ("--hold-time", "30")
NOTES_VERSION_OFFSET = 24
EVEN = (1, 1, 1, 0)
FLOWS = many_flows(4, 100) + many_flows(6, 100)
BY_DSCP = rules(pb.Rule(id=1, dscp=pb.Number(value=1), class_id=1))
CLASSED = [*state(group(1, 1), weights=(0, 1, 0, 0)), BY_DSCP]
PAIR = [flow(dscp=1), flow(6)]


@pytest.fixture
def backend():
    return "kernel"


def everything(rig):
    return rig.inside.run("ip rule; ip -6 rule; ip nexthop; nft list ruleset; "
                          "ip route show table all proto redirect")


def kill(rig):
    rig.process.kill()
    rig.process.wait()


def guardian_of(rig):
    pid = rig.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def kill_with_guardian(rig):
    os.kill(guardian_of(rig), signal.SIGKILL)
    kill(rig)


def terminate(rig):
    assert rig.stop() == 0


def scramble(rig, *classes):
    """Leaves class 0 with even weights, in a table that a new group would not have."""
    for weights in (0, 0, 1, 0), (1, 0, 0, 0), (1, 0, 2, 0), EVEN:
        rig.zebra.apply(paths(*classes, weights=weights, force_ms=0))
        wait_until("the buckets to move", lambda: not rig.zebra.group(1).moving)


def start_with_a_history(rig):
    rig.start(*LONG_HOLD, state=state(weights=EVEN))
    fresh = rig.exits(FLOWS)
    scramble(rig)
    taken = rig.exits(FLOWS)
    assert taken != fresh
    return taken


@pytest.mark.parametrize("end, family", [(kill, 4), (terminate, 6), (kill_with_guardian, 4)])
def test_no_packet_takes_another_path_at_any_time_in_a_restart(rig, end, family):
    def restart():
        end(rig)
        rig.process = rig.launch(*LONG_HOLD)
        zebra = rig.connect()
        assert zebra.hello.restarting
        zebra.apply(*wanted[:-3], sync_begin=True)
        zebra.apply(*wanted[-3:], sync_end=True)

    wanted = placing_state()
    rig.start(*LONG_HOLD, state=wanted)
    placed = rig.part_two_flows(family, dscp=1)
    scramble(rig, group(1, 1, 2))
    wanted[5] = paths(group(1, 1, 2), weights=EVEN)
    flows = [placed, *FLOWS[::4], *many_flows(6, 10, dscp=1), flow(dscp=2), flow(6, dscp=2)]
    taken = rig.exits(flows)
    assert taken[0] == 2 and set(taken) == {1, 2, 3}

    # Twice, as the second shim must pass on what it has inherited.
    for _ in range(2):
        with ThreadPoolExecutor() as pool:
            restarting = pool.submit(restart)
            while not restarting.done():
                assert rig.exits(flows) == taken
        restarting.result()
        assert rig.exits(flows) == taken
    rig.expect_no_problem()
    rig.zebra.apply(paths(group(1, 3), weights=(0, 1, 0, 0)))
    assert rig.exits([placed, flow()]) == [3, 2]


def test_a_stall_of_the_whole_machine_withdraws_nothing(rig, capfd):
    def lease_has_ended():
        until_ns, = struct.unpack_from("Q", rig.socket_path.with_suffix(".lease").read_bytes())
        return until_ns < time.monotonic_ns()

    def count_sleeps():
        status = Path(f"/proc/{guardian}/status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.M)[1])

    rig.start("--hold-time", "1", state=CLASSED)
    taken, guardian = rig.exits(PAIR), guardian_of(rig)
    before = count_sleeps()
    wait_until("the guardian to see the lease", lambda: count_sleeps() > before)
    os.kill(guardian, signal.SIGSTOP)
    rig.process.send_signal(signal.SIGSTOP)
    try:
        wait_until("the lease to end", lease_has_ended)
    finally:
        # The guardian wakes first. wait_until() would leave the shim stopped for too long.
        before, deadline = count_sleeps(), time.monotonic() + 0.1
        os.kill(guardian, signal.SIGCONT)
        while count_sleeps() == before and time.monotonic() < deadline:
            pass
        rig.process.send_signal(signal.SIGCONT)
    assert rig.exits(PAIR) == taken
    rig.expect_no_problem()
    assert "hangs" not in capfd.readouterr().err


def test_new_sets_that_name_the_old_as_their_parent_move_only_what_they_must(rig):
    taken = start_with_a_history(rig)
    kill(rig)
    children = [path_set(n, nexthops((3, 1), unnumbered=True), (1, 1), parent=1) for n in (2, 3)]
    rig.start(state=[*state()[:5], *children, route(FAR[4], 2), route(FAR[6], 3)])
    now = rig.exits(FLOWS)
    assert set(now) == {1, 3}
    assert {old for old, new in zip(taken, now) if old != new} == {2}


def test_what_zebra_does_not_repeat_is_removed(rig):
    empty = everything(rig)
    stale = [paths(group(1, 3), weights=(1, 0, 0, 0), set_id=3), route(NESTED[0], 3)]
    rig.start(*LONG_HOLD, state=[*placing_state(), *stale])
    rig.part_two_flows(dscp=1)
    kill(rig)

    rig.start(*LONG_HOLD, state=CLASSED)
    assert rig.exits([flow(destination="10.2.1.1", dscp=n) for n in (0, 1, 2)]) == [2, 1, 2]
    assert NESTED[0] not in everything(rig)
    kill(rig)

    rig.start(state=state()[:5])
    assert everything(rig) == empty


def test_old_tables_go_when_a_port_does_before_zebra_has_sent_new_ones(rig):
    rig.start(*LONG_HOLD, state=CLASSED)
    kill(rig)
    rig.process = rig.launch()
    zebra = rig.connect()
    zebra.apply(*CLASSED, sync_begin=True)
    assert rig.exits(PAIR) == [1, 2]
    rig.set_link(3, "down")
    assert rig.exits(PAIR)[0] != 1
    zebra.apply(sync_end=True)
    assert rig.exits(PAIR) == [1, 2]


def test_a_shim_that_keeps_crashing_does_not_keep_old_tables_alive(rig):
    rig.start(*LONG_HOLD, state=CLASSED)
    for wanted in [1, 2], [1, 2], [1, 2], [4, 4]:
        kill(rig)
        rig.process = rig.launch(*LONG_HOLD)
        rig.connect()
        assert rig.exits(PAIR) == wanted


def test_tables_of_another_version_are_cleared(rig):
    empty = everything(rig)
    rig.start(*LONG_HOLD, state=CLASSED)
    kill(rig)
    with open(rig.socket_path.with_suffix(".lease"), "r+b") as lease:
        lease.seek(NOTES_VERSION_OFFSET)
        lease.write(struct.pack("I", 1000))
    rig.process = rig.launch()
    assert not rig.connect().hello.restarting
    assert everything(rig) == empty


def test_tables_that_have_no_lease_are_cleared(rig):
    """These are as the first release leaves them, if its guardian is killed too."""
    empty = everything(rig)
    rig.inside.run(f"""
        ip nexthop add id 939524097 via fe80::1 dev p3 protocol 87
        ip nexthop add id 922746881 group 939524097 protocol 87
        ip route add {FAR[6]} nhid 922746881 metric 19 protocol redirect
        ip route add blackhole {FAR[4]} table 2100000257 metric 20 protocol redirect
        ip rule add priority 900 fwmark 0x1010000/0xffff0000 table 2100000257 protocol 87
        nft 'add table inet weft
            add chain inet weft ports {{ type filter hook prerouting priority -140; }}
            add rule inet weft ports ip dscp 1 meta mark set 0x1010000'""")
    rig.expect_exits(dict(zip(PAIR, [None, 3])))
    rig.process = rig.launch()
    zebra = rig.connect()
    assert everything(rig) == empty
    zebra.sync(*CLASSED)
    expect_equal(lambda: rig.exits(PAIR), [1, 2])
