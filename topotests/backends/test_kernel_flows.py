# SPDX-License-Identifier: GPL-2.0-or-later
"""How the kernel back end samples and redirects, beside other people's filters and rules."""

import re
import signal
import sys
import time
from pathlib import Path

import pytest

from backend_rig import CLASS_AND_TENANT, SPEED, flow, frame, paths, placing_state, state
from bench.common.blaster import Blaster
from lab.guest import booted, why_unavailable
from lab.wait import eventually, wait_until
from nfqueue import Queue
from shim_client import rules, settings
from shim_switch import DESTINATION
from shim_traffic import repeating
from topotests.harness.expect import expect_equal


@pytest.fixture
def backend():
    return "kernel"


def plain_placing_state():
    """No rules, and class 0 on p1 and p2."""
    return [*state(weights=(1, 1, 0, 0), speed=SPEED), placing_state()[-1]]


def small_flows():
    return Blaster([frame(flow(source_port=n).packet(b"")) for n in range(2000, 2500)])


def everything(rig):
    return rig.inside.run("ip rule; ip -6 rule; ip nexthop; nft list ruleset; tc qdisc; "
                          "tc filter show dev p1 egress; ip route show table all proto redirect")


def sampling_rate(rig):
    """One packet in how many, or None. A kernel that is known to have psample must use it."""
    found = re.search(r"sample rate 1/(\d+)", rig.inside.run("tc filter show dev p2 egress"))
    if not found and not Path("/sys/module/act_sample").exists():
        found = re.search(r'log prefix "(\d+)', rig.inside.run("nft list ruleset"))
    return found and int(found[1])


def test_sampling_follows_the_traffic_and_leaves_nothing_behind(rig):
    def mirrored():
        listing = rig.inside.run("tc -s action list action mirred")
        return int(re.search(r"bytes (\d+) pkt", listing)[1])

    rig.inside.run("tc qdisc add dev p1 clsact; tc filter add dev p1 egress protocol ip u32 "
                   "match ip dport 4791 0xffff action mirred egress mirror dev lo")
    assert not mirrored()
    before = everything(rig)
    zebra = rig.start(state=placing_state())
    wait_until("sampling", lambda: sampling_rate(rig) == 1)
    moved = rig.part_two_flows(dscp=1)
    assert sampling_rate(rig) == 1 and mirrored()

    # 10,000 packets a second: too many to sample them all, and too few to need windows.
    blaster = small_flows()
    with repeating(lambda: blaster.send_all(rig.taps[0]), 0.05):
        wait_until("fewer samples", lambda: sampling_rate(rig) > 1)
        paused_s = time.monotonic()
    wait_until("every packet to be sampled again", lambda: sampling_rate(rig) == 1)
    assert time.monotonic() - paused_s > 2, "a short pause would have the next burst sampled whole"

    rig.inside.run("nft flush ruleset; tc qdisc del dev p2 clsact 2>/dev/null || true")
    wait_until("sampling to be back", lambda: sampling_rate(rig))
    rig.expect_exits({moved: 2})
    zebra.apply(settings())
    wait_until("sampling to end", lambda: not sampling_rate(rig))

    zebra.apply(placing_state()[-1])
    rig.part_two_flows(dscp=1)
    rig.process.kill()
    expect_equal(lambda: everything(rig), before)


def test_sampling_with_psample_on_debians_kernel(tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    test = f"{__file__}::{test_sampling_follows_the_traffic_and_leaves_nothing_behind.__name__}"
    with booted(tmp_path / "guest", ["veth", "act_sample"]) as guest:
        output = guest.run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test)
    assert "1 passed" in output


@pytest.mark.parametrize("dscp", [1, 2], ids=["class", "tenant"])
def test_a_flow_falls_back_to_its_class_and_tenant_before_the_shim_knows(rig, dscp):
    """The main table would send it by p4."""
    zebra = rig.start("--hold-time", "60", state=placing_state())
    zebra.apply(paths(weights=(1, 1, 0, 0), set_id=2))
    moved = rig.part_two_flows(dscp=dscp)
    rig.process.send_signal(signal.SIGSTOP)
    try:
        rig.outside.run("ip link set w2 down")
        rig.expect_exits({moved: 1})
    finally:
        rig.process.send_signal(signal.SIGCONT)


def test_a_tenants_redirect_passes_a_strict_reverse_path_check(rig):
    rig.start(state=placing_state()).apply(paths(weights=(1, 1, 0, 0), set_id=2))
    moved = rig.part_two_flows(dscp=2)
    rig.inside.run("sysctl -qw net.ipv4.conf.all.rp_filter=1 net.ipv4.conf.all.src_valid_mark=1")
    assert rig.exits([moved]) == [2]


def test_a_packet_that_comes_by_its_redirects_port_keeps_its_class(rig):
    rig.start(state=placing_state())
    moved = rig.part_two_flows(dscp=1)
    assert rig.exits([moved], by=2) == [1]


def test_placement_alone_leaves_other_peoples_high_marks_alone(rig):
    rig.inside.run("""
        nft 'add table inet theirs
            add chain inet theirs marks { type filter hook prerouting priority mangle; }
            add rule inet theirs marks ip dscp 7 meta mark set 0x40000
            add chain inet theirs filter { type filter hook postrouting priority 0; }
            add rule inet theirs filter ip dscp 7 meta mark != 0x40000 drop'""")
    rig.start(state=plain_placing_state())
    moved = rig.part_two_flows()
    rig.expect_exits({moved: 2, moved._replace(dscp=7): 2})


def test_a_redirect_leaves_the_switchs_own_address_and_the_low_marks_alone(rig):
    rig.inside.run("""
        ip rule add priority 1001 lookup local; ip rule del priority 0
        nft 'add table inet theirs
            add chain inet theirs marks { type filter hook prerouting priority mangle; }
            add rule inet theirs marks meta mark set 5
            add chain inet theirs filter { type filter hook forward priority 0; }
            add rule inet theirs filter meta mark & 0xffff != 5 drop'""")
    rig.start(state=placing_state())
    moved = rig.part_two_flows(dscp=1)
    rig.inside.run(f"ip address add {DESTINATION[4]}/32 dev lo")
    eventually(lambda: rig.receive_udp(0, moved, 4791))


def test_a_rewrite_of_the_rules_leaves_other_peoples_queued_packets(rig):
    zebra = rig.start(state=plain_placing_state())
    rig.part_two_flows()
    zebra.apply(rules(CLASS_AND_TENANT[0]))
    assert "chain sent" in rig.inside.run("nft list table inet weft")
    zebra.apply(rules())
    assert "chain sent" not in rig.inside.run("nft list table inet weft")

    with Queue(rig.inside) as queue:
        queue.divert("ip dscp 7")
        assert rig.exits([flow(dscp=7)]) == [None] and queue.waiting() == 1
        # The first IPv6 redirect needs a map of its own.
        rig.part_two_flows(6)
        assert queue.waiting() == 1


def test_there_are_no_windows_beside_a_queue(rig):
    def pauses():
        """Whether the table is seen dormant, in listings that span many windows."""
        return any("dormant" in rig.inside.run("nft list ruleset") for _ in range(200))

    # No port has a speed, so no flow is held.
    rig.start(state=[*state(), placing_state()[-1]])
    blaster = small_flows()
    with repeating(lambda: blaster.send_all(rig.taps[0]), 0.005):
        wait_until("windows", pauses)
        with Queue(rig.inside):
            wait_until("the windows to end", lambda: not pauses())
        wait_until("windows again", pauses)


def test_a_flow_that_only_trickles_returns_to_its_hash_though_it_has_no_gap(rig):
    def held_bytes():
        counts = re.findall(r"bytes (\d+) : goto", rig.inside.run("nft list table inet weft"))
        return max(map(int, counts), default=0)

    rig.start("--flow-idle", "2", state=plain_placing_state())
    moved = rig.part_two_flows()
    # So much that its average over the last seconds stays large for over a minute.
    with rig.sending([moved], 0.8 * SPEED):
        wait_until("a long burst", lambda: held_bytes() > 3 * SPEED)
    # Half a per cent of the uplink, with a packet in every round of the placer.
    with repeating(lambda: rig.taps[0].send(frame(moved.packet(b""))), 0.05):
        assert rig.exits([moved]) == [2]
        wait_until("the redirects to go",
                   lambda: "table inet weft\n" not in rig.inside.run("nft list tables"))
        assert rig.exits([moved]) == [1]


def test_a_flow_from_a_port_that_is_not_served_gets_no_redirect(rig):
    def send():
        rig.taps[0].send(frame(unserved.packet(bytes(1000))))
        rig.taps[3].send(frame(served.packet(bytes(1000)), by=3))

    def has_redirect(each):
        return f" . {each.source_port} . 4791 " in rig.inside.run("nft list ruleset")

    unserved, served = flow(source_port=20000), flow(source_port=20001)
    rig.start(state=plain_placing_state()[1:])
    with repeating(send, 0.02):
        wait_until("the served port's flow to be held", lambda: has_redirect(served))
        assert not has_redirect(unserved)
    assert rig.exits([unserved]) in ([1], [2])
