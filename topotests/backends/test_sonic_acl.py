# SPDX-License-Identifier: GPL-2.0-or-later
"""How the SONiC back end changes its ACL, with an orchagent that takes one entry at a time.

shim_switch.py draws the switch. A packet that no entry steers leaves by p4.
"""

import select
import signal
import socket
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from backend_rig import flow, frame, group, paths, state
from lab.wait import TIMEOUT_S
from shim_client import pb, route, rules
from shim_switch import UPLINKS, ifindex, wait_for
from shim_traffic import repeating
from test_sonic import PINNED, start_pinned
from topotests.harness.expect import expect_equal

LOCAL = route("10.0.3.0/24", action=pb.ACTION_CONNECTED, ifindex=ifindex(3))
WARM = "WARM_RESTART_ENABLE_TABLE|system"


@pytest.fixture
def backend():
    return "sonic"


def host_rule(number, **fields):
    return pb.Rule(id=number, ifindex=ifindex(0), **fields)


def port_rule(number, low, high):
    return host_rule(number, udp_source_port=pb.Range(low=low, high=high), class_id=1)


def apart(count):
    """Each of these prefixes needs an entry of its own, to p2."""
    return [paths(group(1, 2), set_id=2), *(route(f"10.2.{n + 1}.0/24", 2) for n in range(count)),
            *(route(f"10.100.{n}.0/24", 1) for n in range(count))]


@contextmanager
def streaming(rig, flows):
    """Yields a function that gives, for each flow, the uplinks of its packets so far."""
    def send():
        for n, each in enumerate(flows):
            rig.taps[0].send(frame(each.packet(b"stream" + bytes([n]))))
        sent.update(["packets"] * len(flows))

    def exits():
        while ready := select.select(uplinks, [], [], 0)[0]:
            for tap in ready:
                with suppress(OSError):  # reported once, after its link has been down
                    data, (_, _, kind, _, _) = tap.recvfrom(2048)
                    if kind == socket.PACKET_HOST and data[-7:-1] == b"stream":
                        seen[data[-1]][uplinks[tap]] += 1
        return seen

    sent, seen, uplinks = Counter(), [Counter() for _ in flows], {rig.taps[n]: n for n in UPLINKS}
    with repeating(send, 0.001):
        yield exits
    expect_equal(lambda: sum(each.total() for each in exits()), sent["packets"])


def test_no_packet_strays_or_is_lost_in_100_repins(rig):
    """Class 2 has p3 to itself. Rules come and go ahead of the others, which renumbers them."""
    def repin(n):
        ahead = [host_rule(9, dscp=pb.Number(value=9))] * (n // 10 % 2)
        return [paths(group(1, 1 + n % 2), group(2, 3)),
                rules(*ahead, host_rule(1, dscp=pb.Number(value=1), class_id=1),
                      host_rule(2, class_id=2))]

    def has_moved(uplink, before):
        return exits()[0][uplink] > before

    zebra = rig.start(state=[*state(group(1, 1), group(2, 3))[:-1], repin(0)[1]])
    rig.expect_exits({flow(dscp=1): 1, flow(): 3})
    with streaming(rig, [flow(dscp=1), flow()]) as exits:
        for n in range(1, 101):
            before = exits()[0][1 + n % 2]
            zebra.apply(*repin(n))
            wait_for(lambda: has_moved(1 + n % 2, before), "the pin to move", TIMEOUT_S)
    assert [sorted(each) for each in exits()] == [[1, 2], [3]]


def test_local_traffic_is_never_redirected_while_a_pin_comes_or_goes(rig):
    local = flow(destination="10.0.3.2")
    zebra = rig.start(state=[*state(group(1, 1)), LOCAL])
    rig.expect_exits({local: 3})
    with streaming(rig, [local]) as exits:
        for change, uplink in (PINNED, 1), (rules(), 4), (PINNED, 1):
            zebra.apply(change)
            expect_equal(lambda: redirects(rig), uplink == 1)
        rig.process.kill()
        expect_equal(lambda: rig.sonic.asic.entries, {})
    assert sorted(exits()[0]) == [3]


def redirects(rig):
    return any(each["IP_TYPE"] == "IPV4ANY" and "REDIRECT_ACTION" in each and "DST_IP" not in each
               for each in list(rig.sonic.asic.entries.values()))


def test_a_full_table_leaves_nothing_pending_and_nothing_half_done(rig):
    sonic = rig.sonic
    sonic.asic.entry_room = 6
    rig.play_fpmsyncd(*(f"10.{second}.{third}.0/24" for second in (2, 100) for third in range(6)))
    zebra = start_pinned(rig)
    rig.expect_exits({flow(): 1})
    zebra.apply(*apart(5))
    expect_equal(lambda: sonic.asic.keys_in("WEFT_V4") + sonic.orchagent.pending(), [])
    rig.expect_problem("they need 8 ACL entries, and the table has room for 6")
    rig.expect_exits({flow(): 4, flow(destination="10.2.1.1"): 4, flow(6): 1})

    sonic.asic.entry_room = 8
    sonic.configure("crm config polling interval 1")
    rig.expect_exits({flow(): 1, flow(destination="10.2.5.1"): 2})
    rig.expect_no_problem()

    # With no room for both the old entry and the new, the table is emptied first.
    refusals = sonic.asic.writes["refused entry"]
    zebra.apply(paths(group(1, 3)))
    rig.expect_exits({flow(): 3, flow(destination="10.2.5.1"): 2})
    zebra.apply(*apart(6))
    rig.expect_problem("they need 9 ACL entries, and the table has room for 8")
    assert sonic.asic.writes["refused entry"] == refusals


def test_a_port_range_is_sent_only_when_it_will_fit(rig):
    sonic = rig.sonic
    sonic.asic.entry_room = 4
    zebra = rig.start(state=[*state(group(1, 1)), rules(port_rule(1, 1000, 1000))])
    rig.expect_exits({flow(source_port=1000): 1, flow(source_port=1001): 4})
    assert not any("L4_SRC_PORT_RANGE" in each for each in list(sonic.asic.entries.values()))

    zebra.apply(rules(*(port_rule(n, 1000 * n, 1000 * n + 9) for n in (1, 2, 3))))
    rig.expect_problem("the table has room for 4")
    assert sonic.orchagent.acl.errors == []
    zebra.apply(rules(*(port_rule(n, 1000 * n, 1000 * n + 9) for n in range(1, 18))))
    rig.expect_problem("17 port ranges")


@pytest.mark.parametrize("room", [5, 6, 7])
def test_no_port_range_is_refused_where_the_tables_share_their_room(rig, room):
    """Each family needs four entries, of which two have a range."""
    sonic = rig.sonic
    sonic.asic.entry_room, sonic.asic.tables_share_room = room, True
    rig.start(state=[*state(group(1, 1)), rules(port_rule(1, 10, 19), port_rule(2, 20, 29))])
    rig.expect_problem("the table has room for")
    both = [flow(family, source_port=29) for family in (4, 6)]
    expect_equal(lambda: set(rig.exits(both)), {1, 4})
    assert sonic.orchagent.acl.errors == []


def test_a_class_that_gets_no_group_keeps_to_one_of_its_paths(rig):
    rig.sonic.orchagent.acl.refuses = lambda entry: "," in entry.get("REDIRECT_ACTION", "")
    rig.start(state=[*state(group(1, 1), group(2, 2, 3)),
                     rules(host_rule(1, dscp=pb.Number(value=1), class_id=1),
                           host_rule(2, class_id=2))])
    rig.expect_problem("no next-hop group is free, so each has only one")
    rig.expect_exits({flow(dscp=1): 1, flow(): 2, flow(6): 2})


@pytest.mark.parametrize("nested", [False, True])
def test_old_and_new_port_ranges_together_stay_within_the_limit(rig, nested):
    """Nested ranges all overlap, so no old one may go before every new one has come."""
    def ranges(width):
        lows = {n: 9000 - n if nested else 1000 * n for n in range(1, 10)}
        return rules(*(port_rule(n, low, max(low, 9000 * nested) + width)
                       for n, low in lows.items()))

    def held():
        return sum("L4_SRC_PORT_RANGE" in each for each in list(sonic.asic.entries.values()))

    sonic = rig.sonic
    zebra = rig.start(state=[*state(group(1, 1)), ranges(9)])
    expect_equal(held, 18)
    entries = list(sonic.asic.entries)
    zebra.apply(ranges(19))
    rig.expect_exits({flow(family, source_port=9019): 1 for family in (4, 6)})
    expect_equal(held, 18)
    assert sonic.orchagent.acl.errors == []
    assert nested or not any(sonic.asic.writes["remove", key] for key in entries if "_9000_" in key)


def test_a_change_that_orchagent_has_not_taken_is_reported(rig):
    zebra = start_pinned(rig)
    rig.expect_exits({flow(): 1})
    with rig.sonic.orchagent.frozen:
        zebra.apply(paths(group(1, 2)))
        rig.expect_problem("orchagent has not taken")
    rig.expect_exits({flow(): 2})
    rig.expect_no_problem()


def test_a_stall_of_redis_rewrites_nothing(rig):
    sonic = rig.sonic
    zebra = start_pinned(rig)
    rig.expect_exits({flow(): 1, flow(6): 1})
    entries = list(sonic.asic.entries)
    sonic.databases.server.send_signal(signal.SIGSTOP)
    try:
        rig.expect_problem("cannot use")
    finally:
        sonic.databases.server.send_signal(signal.SIGCONT)
    rig.expect_no_problem()
    zebra.apply(*apart(1))
    rig.expect_exits({flow(destination="10.2.1.1"): 2})
    assert [key for key in entries if sonic.asic.writes["remove", key]] == []
    assert sonic.orchagent.acl.errors == []


def test_a_table_that_the_switch_cannot_give_is_reported(rig):
    sonic, capability = rig.sonic, "ACL_STAGE_CAPABILITY_TABLE|INGRESS"
    sonic.databases.state.hset(capability, "action_list", "PACKET_ACTION")
    sonic.asic.table_room = 0
    sonic.syncd.poll_room()
    start_pinned(rig)
    rig.expect_problem("cannot redirect")
    sonic.databases.state.hset(capability, "action_list", "PACKET_ACTION,REDIRECT_ACTION")
    rig.expect_problem("no ingress ACL table is free")

    # The count is out of date by the time that the second table is made.
    sonic.asic.table_room = 1
    sonic.databases.counters.hset("CRM:ACL_STATS:INGRESS:PORT", "crm_stats_acl_table_available", 1)
    rig.expect_problem("cannot be made: the chip has no room for it")
    expect_equal(sonic.orchagent.pending, [])
    expect_equal(lambda: set(rig.exits([flow(), flow(6)])), {1, 4})


def test_pins_return_after_a_restart_though_crm_still_counts_their_tables(rig):
    start_pinned(rig)
    rig.expect_exits({flow(): 1, flow(6): 1})
    rig.sonic.syncd.poll_room()
    assert rig.stop() == 0
    expect_equal(lambda: rig.sonic.asic.tables, {})
    start_pinned(rig)
    rig.expect_exits({flow(): 1, flow(6): 1})


def test_nothing_is_steered_before_the_self_test_has_passed(rig):
    sonic = rig.sonic
    sonic.orchagent.acl.refuses = lambda one: "REDIRECT_ACTION" in one and "SRC_IP" in one
    start_pinned(rig)
    rig.expect_problem("WEFT_V4 has failed its self-test: its entry is left Inactive")
    rig.expect_exits({flow(): 4, flow(6): 1})
    sonic.orchagent.acl.names_counters = False
    sonic.orchagent.acl.refuses = lambda one: False
    rig.expect_problem("WEFT_V4 has failed its self-test: its entry has no counter")
    assert not any("WEFT_V4:RULE_1_" in each[1] for each in list(sonic.asic.writes))
    sonic.orchagent.acl.names_counters = True
    rig.expect_exits({flow(): 1})
    rig.expect_no_problem()


def test_a_next_hop_that_sonic_does_not_know_is_left_out(rig):
    command = "config interface ipv6 enable use-link-local-only p1"
    rig.sonic.configure(command.replace("enable", "disable"))
    rig.start(state=[*state(group(1, 1, standby=2), group(2, 2)), PINNED])
    rig.expect_exits({flow(): 2})
    rig.expect_problem(command)
    rig.sonic.configure(command)
    rig.expect_problem('NEIGH_TABLE lacks it: run "sonic-clear ndp"')
    rig.sonic.configure("sonic-clear ndp")
    rig.expect_exits({flow(): 1})
    rig.expect_no_problem()


@pytest.mark.parametrize("link_fails", [False, True])
def test_entries_last_through_a_warm_reboot_unless_a_link_fails(rig, link_fails):
    sonic = rig.sonic
    start_pinned(rig)
    rig.expect_exits({flow(): 1, flow(6): 1})
    entries = list(sonic.asic.entries)
    sonic.databases.state.hset(WARM, "enable", "true")
    with sonic.orchagent.frozen:
        assert rig.stop() == 0
    assert not sonic.databases.appl.keys("ACL_*_SET")

    # At first BGP has not converged, and there is nothing to steer.
    zebra = rig.start(state=state()[:5])
    rig.expect_warning("a warm restart")
    rig.expect_exits({flow(): 1, flow(6): 1})
    if link_fails:
        rig.set_link(1, "down")
        rig.expect_exits({flow(): 4, flow(6): 4})
        sonic.databases.state.hset(WARM, "enable", "false")
        return
    zebra.apply(*state(group(1, 1, standby=0))[5:], PINNED)
    sonic.databases.state.hset(WARM, "enable", "false")
    zebra.apply(*apart(1))
    rig.expect_exits({flow(): 1, flow(destination="10.2.1.1"): 2})
    assert [key for key in entries if sonic.asic.writes["remove", key]] == []
    assert sonic.orchagent.acl.errors == []
