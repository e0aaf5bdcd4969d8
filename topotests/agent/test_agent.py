# SPDX-License-Identifier: GPL-2.0-or-later
"""weft-agent on the default back end. agent_fabric.py draws the topology."""

import json
import re
import socket
import struct
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import pytest

from lab import probe
from lab.agent import Agent, http_get
from lab.flows import ROCE_PORT
from lab.node import stop
from lab.stream import moved_flows, streaming
from lab.wait import eventually, wait_until
from topotests.agent.agent_fabric import (
    BLACK,
    GRAY,
    LOOPBACKS,
    STAMP_PORT,
    agent_fabric,
    check_that_probes_and_answers_keep_to_their_color,
    expect_offer,
    losing_half,
    new_flows,
    ports_taken,
    standing_queue,
    warnings,
)
from topotests.harness.abilities import lacks, require
from topotests.harness.colors import NAMES
from topotests.harness.expect import expect_equal

MONITORING = Path(__file__).parents[2] / "agent/monitoring"
PROMETHEUS = ("127.0.0.1", 9090)


def describe_fabric():
    require("probes")
    return agent_fabric()


@contextmanager
def arrival_order(net):
    """Yields a function that gives the numbers of each queue pair's packets, as they came."""
    with net["host2"].socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, probe.SO_RCVBUFFORCE, 128 << 20)
        receiver.bind(("", ROCE_PORT))
        receiver.setblocking(False)

        def read():
            numbers = defaultdict(list)
            with suppress(BlockingIOError):
                while packet := receiver.recv(2048):
                    mark, number = packet[-12:-4], packet[-4:]
                    numbers[packet[4:8], mark].append(number)
            return numbers

        yield read


def test_a_burst_is_spread_over_colors_that_measure_alike(net, agent):
    require("flow_table")
    before = agent.metric("weft_queue_pairs_total")
    for count, family in ((8, 4), (400, 4), (400, 6)):
        taken = ports_taken(net, new_flows(net, count, family))
        # The hash would be out by 10 of 400 on average.
        assert taken.keys() == {BLACK, GRAY} and abs(taken[BLACK] - count / 2) <= 2
    wait_until("all to be reported", lambda: agent.metric("weft_queue_pairs_total") >= before + 808)
    assert warnings(net["leaf1"]) == ""


@pytest.mark.parametrize(
    "fault, why", [(standing_queue, "gray is slower by"), (losing_half, "gray lost")]
)
def test_new_queue_pairs_avoid_a_bad_color_and_running_ones_stay(net, agent, fault, why):
    require("flow_table")

    def start_flows_on_black():
        """On a busy machine the queue may run dry for a moment, and gray is then good again."""
        expect_offer(net, {"black": 100, "gray": 0}, why, timeout_s=0)
        flows = new_flows(net, 100)
        assert ports_taken(net, flows) == {BLACK: 100}
        return flows

    def start_flows_on_both():
        """And a colour may look slow for a moment."""
        flows = new_flows(net, 10)
        assert set(ports_taken(net, flows)) == {BLACK, GRAY}
        return flows

    running = eventually(start_flows_on_both)
    with arrival_order(net) as arrivals, streaming(net, {"host1": running}, round_s=0.02) as stream:
        before = stream.take()
        assert set(before.ports("leaf1")) == {BLACK, GRAY}
        with fault(net["spine2"], "to-leaf2"):
            fresh = eventually(start_flows_on_black)
            during = stream.take()
            order = arrivals()

    assert len(during.flows) > 3 * len(running)
    ports = dict(zip(before.flows, before.ports("leaf1")))
    assert during.ports("leaf1") == [ports[flow] for flow in during.flows]
    assert len(order) >= len(running) and all(each == sorted(each) for each in order.values())
    assert (during.lost > 0) == (fault is losing_half)

    def check_explanation():
        shown = net["leaf1"].show(f"fabric flow {fresh[0]}")
        assert (shown["color"], shown["interface"], shown["placedBy"]) == ("black", BLACK, "agent")
        assert why in shown["placedBecause"] and not shown["newFlow"]

    eventually(check_explanation)
    assert f"\nPlaced by the agent: {why}" in net["leaf1"].vtysh(f"show fabric flow {fresh[0]}")


def test_a_probe_and_its_answer_keep_to_their_color(net, agent):
    check_that_probes_and_answers_keep_to_their_color(net)


def test_probes_and_answers_are_ecn_capable(net, agent):
    """RED with ECN drops a packet that is not, where it would only mark RoCEv2."""
    stamp, dscp_26_ect_0 = STAMP_PORT.to_bytes(2, "big"), 26 << 2 | 2
    classes = {}
    with net["spine1"].socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0) as tap:
        tap.bind(("to-leaf1", probe.ETH_P_ALL))
        tap.settimeout(20)
        while len(classes) < 2:
            packet = tap.recv(2048)
            if packet[0] == 0x45 and stamp in (packet[20:22], packet[22:24]):
                classes["answer" if packet[20:22] == stamp else "probe"] = packet[1]
    assert classes == {"probe": dscp_26_ect_0, "answer": dscp_26_ect_0}

    reflector = Agent(net["spine1"], "--stamp=::1")
    with ExitStack() as cleanup, net["spine1"].socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        cleanup.callback(reflector.stop)
        eventually(reflector.page)
        sender.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVTCLASS, 1)
        sender.settimeout(20)
        sender.sendto(bytes(44), ("::1", STAMP_PORT))
        [(_, _, traffic_class)] = sender.recvmsg(2048, 64)[1]
    assert struct.unpack("i", traffic_class) == (dscp_26_ect_0,)


def test_flows_leave_a_color_that_fails_or_becomes_exclusive(net, agent):
    require("flow_table")
    flows = new_flows(net, 20)
    on_gray = ports_taken(net, flows)[GRAY]
    fallbacks = agent.metric("weft_flow_fallbacks_total")
    with net.link_down("leaf1", GRAY):
        expect_offer(net, {"black": 100}, "")
        trace = probe.send(net, "host1", flows)
        assert (trace.lost, set(trace.ports("leaf1"))) == (0, {BLACK})
        wait_until(
            "the fallbacks to be counted",
            lambda: agent.metric("weft_flow_fallbacks_total") == fallbacks + on_gray,
        )

    expect_offer(net, {"black": 50, "gray": 50}, "")
    flows = new_flows(net, 20)
    assert ports_taken(net, flows)[GRAY]
    with net["leaf1"].bgp_configured("bgp fabric color gray exclusive"):
        expect_offer(net, {"black": 100}, "")
        assert ports_taken(net, flows + new_flows(net, 20)) == {BLACK: 40}


def test_a_flapping_link_has_a_metric(net, agent):
    def is_up():
        return agent.metric("weft_link_up", port=GRAY)

    def is_flapping():
        return agent.metric("weft_link_flapping", port=GRAY)

    assert is_flapping() == 0
    for state in ("down", "up") * 5:
        net["leaf1"].ip(f"link set dev {GRAY} {state}")
        expect_equal(is_up, state == "up")
    expect_equal(is_flapping, 1)
    assert agent.metric("weft_link_flapping", port=BLACK) == 0
    wait_until("the hold to end", lambda: is_flapping() == 0, 120)


def test_killing_the_agents_loses_no_packet(net, agents, agent):
    leaf1, flows = net["leaf1"], new_flows(net, 20)
    with streaming(net, {"host1": flows}, round_s=0.02) as stream:
        stream.send_round()
        for each in agents.values():
            each.stop(kill=True)
        try:
            wait_until("the lease to run out", lambda: "there is no weft-agent" in warnings(leaf1))
            fresh = new_flows(net, 200)
            without = probe.send(net, "host1", fresh)
            assert (without.lost, set(without.ports("leaf1"))) == (0, {BLACK, GRAY})
            assert leaf1.show(f"fabric flow {fresh[0]}")["placedBy"] == "hash"
            assert leaf1.show("fabric check")["ok"]
        finally:
            for each in agents.values():
                each.start()
        expect_offer(net, {"black": 50, "gray": 50}, "measure alike")
        trace = stream.take()
    assert len(trace.flows) > 10 * len(flows) and (trace.lost, trace.duplicated) == (0, 0)
    # What went by the hash meanwhile stays there.
    assert probe.send(net, "host1", fresh).exits == without.exits
    assert "the agent's advice has ended" in leaf1.vtysh("show fabric events")


def test_an_agent_that_restarts_at_once_moves_no_flow(net, agent):
    with streaming(net, {"host1": new_flows(net, 20)}, round_s=0.02) as stream:
        stream.send_round()
        agent.stop()
        agent.start()
        eventually(lambda: agent.metric("weft_probe_round_trip_seconds"))
        trace = stream.take()
    assert (trace.lost, moved_flows(trace)) == (0, set())


def test_any_stamp_sender_is_answered_and_bad_packets_are_counted(net, agents, agent):
    def dropped(reason, kind="request"):
        return agent.metric("weft_stamp_dropped_total", kind=kind, reason=reason)

    reflector = (LOOPBACKS["leaf1"], STAMP_PORT)
    request = struct.pack("!IQHH", 7, 0x1122334455667788, 0x8001, 99) + bytes(28) + b"padding"
    with (
        net["host1"].socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
        net["host1"].socket(socket.AF_INET, socket.SOCK_DGRAM) as other_reflector,
    ):
        sender.settimeout(20)
        for bad in b"", request[:43], bytes(20_000):
            sender.sendto(bad, reflector)
        sent_s = time.time()
        sender.sendto(request, reflector)
        answer = sender.recv(30_000)
        sequence, answered, _, session, received, copied, ttl = struct.unpack(
            "!IQHHQ14s2xB", answer[:41]
        )
        assert (sequence, session, copied, ttl) == (7, 99, request[:14], 64)
        assert answer[41:] == request[41:]
        assert sent_s - 0.001 < received / 2**32 - 2_208_988_800 < time.time()
        assert received <= answered

        other_reflector.bind(("", STAMP_PORT))
        other_reflector.sendto(answer, reflector)
        sockets = net["leaf1"].run("ss", "-Hlun")
        ports = {int(port) for port in re.findall(r"10\.0\.0\.1\]:(\d+)", sockets)} - {STAMP_PORT}
        for forged in answer, answer[:40]:
            other_reflector.sendto(forged, (reflector[0], min(ports)))

    def check():
        assert [dropped(reason) for reason in ("malformed", "oversized", "loop")] == [2, 1, 1]
        assert dropped("malformed", "answer") == 1 and dropped("unsolicited", "answer") >= 1

    eventually(check)


def test_another_kind_of_reflector_can_answer(net, agent):
    """TWAMP Light over IPv6 on host2, with PTP's timestamps and a clock that began in 1970."""
    ours, theirs = "2001:db8:1:1::1", net.fabric.addresses("host2", 6)[0]

    def answer_twice(reflector):
        request, sender = reflector.recvfrom(2048)
        now = struct.pack("!II", *divmod(time.monotonic_ns(), 10**9))
        for _ in range(2):
            reflector.sendto(bytes(4) + now + b"\x40\1\0\0" + now + request[:14] + bytes(3), sender)

    def check_answers(reflector):
        for _ in range(50):
            answer_twice(reflector)
        for color in "black", "gray":
            assert other.metric("weft_probe_round_trip_seconds", color=color) < 0.5
        assert other.metric("weft_stamp_dropped_total", reason="repeated")
        assert warnings(net["leaf1"]) == ""

    with ExitStack() as cleanup:
        agent.stop()
        cleanup.callback(agent.start)
        cleanup.enter_context(streaming(net, {"host1": new_flows(net, 1)}, round_s=0.1))
        other = Agent(net["leaf1"], "--stamp", ours, "--reflector", theirs, "--probe-interval=20")
        cleanup.callback(other.stop)
        wait_until("a warning", lambda: "no answer to probes" in warnings(net["leaf1"]))
        expect_offer(net, {"black": 50, "gray": 50}, "for want of measurements")

        reflector = cleanup.enter_context(net["host2"].socket(socket.AF_INET6, socket.SOCK_DGRAM))
        reflector.bind((theirs, STAMP_PORT))
        reflector.settimeout(20)
        eventually(lambda: check_answers(reflector))


def test_it_listens_on_loopback_unless_told_otherwise(net):
    spine = net["spine1"]
    plain = Agent(spine)
    try:
        wait_until("the shim", lambda: plain.metric("weft_shim_up"))
        listening = [line for line in spine.run("ss", "-Hlntup").splitlines() if "weft-ag" in line]
        assert sorted(line.split()[4] for line in listening) == [
            "[::ffff:127.0.0.1]:862",
            "[::ffff:127.0.0.1]:9862",
        ]
        status = Path(f"/proc/{plain.process.pid}/status").read_text()
        assert "CapPrm:\t0000000000000000" in status and "Uid:\t0\t" not in status
    finally:
        plain.stop()


def test_a_problem_that_check_finds_is_a_metric(net, agent):
    expect_equal(lambda: agent.metric("weft_check_problems"), 0)
    net["spine1"].configure_bgp("bgp fabric mode static")
    try:
        expect_equal(lambda: agent.metric("weft_check_findings", severity="problem",
                                          code="neighbor-mismatch", port="to-spine1"), 1)
        assert agent.metric("weft_check_problems") >= 1
    finally:
        net["spine1"].configure_bgp("bgp fabric mode capacity")


def test_names_stay_text_and_prometheus_takes_every_metric(net, agent, tmp_path):
    leaf1 = net["leaf1"]
    config = tmp_path / "prometheus.yml"
    scrape = {"job_name": "weft", "static_configs": [{"targets": ["127.0.0.1:9862"]}]}
    config.write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(MONITORING / "alerts.yml")],
        "scrape_configs": [scrape],
    }))
    hostile = 'x"}9\\<b>'

    def query(expression):
        text = http_get(leaf1, PROMETHEUS[1], f"/api/v1/query?query={quote(expression)}")
        return json.loads(text)["data"]["result"]

    def check_scrape():
        assert hostile in {each["metric"]["color"] for each in query("weft_probe_loss_ratio")}
        for panel in json.loads((MONITORING / "dashboard.json").read_text())["panels"]:
            for target in panel["targets"]:
                text = target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
                needless = "weft_punted" in text and lacks("own_pipeline")
                assert needless or query(text), f"{panel['title']} would be empty"

    with ExitStack() as cleanup:
        cleanup.enter_context(streaming(net, {"host1": new_flows(net, 4)}, round_s=0.1))
        leaf1.configure_bgp(f"bgp fabric color 200 name {hostile}")
        cleanup.callback(leaf1.configure_bgp, NAMES[1])
        # So that check has a finding to draw.
        cleanup.enter_context(leaf1.bgp_configured("bgp fabric pin 10.9.9.0/24 uplink to-spine1"))
        server = leaf1.start(
            "prometheus",
            f"--config.file={config}",
            f"--storage.tsdb.path={tmp_path}/data",
            "--web.listen-address=%s:%d" % PROMETHEUS,
            log="prometheus.out",
        )
        cleanup.callback(stop, server)
        eventually(check_scrape, 120)
        page = agent.page()

    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)
    alerted_on = set(re.findall(r"\bweft_\w+", (MONITORING / "alerts.yml").read_text()))
    served = set(re.findall(r"^weft_\w+", page, re.MULTILINE))
    # These come with --nats, and from the controller. The controller's tests read them.
    assert alerted_on - served <= {
        "weft_nats_up",
        "weft_certificate_expiry_timestamp_seconds",
        "weft_controller_certificate_expiry_timestamp_seconds",
    }


def test_each_alert_fires_for_its_fault_alone():
    subprocess.run(["promtool", "check", "rules", MONITORING / "alerts.yml"], check=True)
    cases = Path(__file__).with_name("alert_cases.yml")
    subprocess.run(["promtool", "test", "rules", cases], check=True)
