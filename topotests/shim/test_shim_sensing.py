# SPDX-License-Identifier: GPL-2.0-or-later
"""Sensing and high-delay capture on a shaped port. shim_switch.py draws the topology."""

import select
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from lab.guest import booted, why_unavailable
from shim_client import packed, pb, port, settings
from shim_switch import base_state, ifindex, roce_frame, wait_for
from shim_traffic import FRAME_BYTES, PADDING, SO_SNDBUFFORCE, Traffic, repeating

SPEED = 500_000
# Up to the end of the base transport header, whose last field is the sequence number.
HEADERS = 54
ECN_CAPABLE = 2
FACTORS = ("utilization", "queue", "latency")


def start(switch, **parts):
    switch.shape(1, SPEED)
    zebra = switch.start(state=base_state((1, 0, 0, 0)))
    zebra.apply(port(ifindex(1), speed=SPEED), port(ifindex(2), speed=SPEED), settings(**parts))
    return zebra


def sensing(**factors):
    return pb.Sensing(sample_ms=50, half_life_ms=100, announce_ms=200, dead_band_permille=10,
                      **factors)


def announced(zebra):
    reports = zebra.reported("links")
    return {link.ifindex - ifindex(0): link.permille for link in reports[-1].links} \
        if reports else {}


def load(zebra):
    return zebra.status().ports[1].load


@pytest.mark.parametrize("factor", FACTORS)
@pytest.mark.parametrize("source", ["emulator", "kernel"])
def test_each_factor_raises_congestion_on_its_own(switch, factor, source):
    zebra = start(switch, sensing=sensing(
        **{name: pb.Factor(weight_percent=60 * (name == factor)) for name in FACTORS}))
    wait_for(lambda: announced(zebra) == {1: 0, 2: 0}, "idle ports")

    traffic = Traffic(switch)
    with switch.inside.entered(), socket.socket(type=socket.SOCK_DGRAM) as own:
        own.setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, 4 << 20)
        send = {"emulator": lambda: traffic.send([1]),
                "kernel": lambda: own.sendto(bytes(958), ("10.0.1.2", 9))}[source]
        with repeating(send, 0.001):
            wait_for(lambda: announced(zebra)[1] > 550, "congestion")
            wait_for(lambda: (now := load(zebra)).utilization_percent > 90 and
                     170_000 < now.queue_bytes <= 200_000 and 0.34e9 < now.latency_ns < 0.5e9,
                     "the figures of a full queue")
            assert announced(zebra)[1] <= 600 and announced(zebra)[2] == 0
    wait_for(lambda: announced(zebra)[1] == 0, "the queue to drain")


def check_marks_raise_congestion(switch):
    zebra = start(switch, sensing=sensing(**{name: pb.Factor() for name in FACTORS}))
    switch.inside.run("tc qdisc replace dev p1 root handle 1 tbf rate 50kbps burst 3000 limit 1mb")
    switch.inside.run("tc qdisc add dev p1 parent 1: red limit 1mb min 3000 max 9000 avpkt 1000 "
                      "burst 5 bandwidth 50kbps ecn")
    wait_for(lambda: announced(zebra) == {1: 0, 2: 0}, "idle ports")
    with switch.inside.entered(), socket.socket(type=socket.SOCK_DGRAM) as own:
        own.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, ECN_CAPABLE)
        with repeating(lambda: own.sendto(bytes(958), ("10.0.1.2", 9)), 0.001):
            wait_for(lambda: announced(zebra)[1] > 400 and load(zebra).marked_percent > 20, "marks")
    wait_for(lambda: announced(zebra)[1] == 0, "the marks to end")


def test_ecn_marks_raise_congestion(request, tmp_path):
    """It runs itself in a guest, whose kernel is sure to have RED."""
    if Path("/sys/module/sch_red").exists():
        return check_marks_raise_congestion(request.getfixturevalue("switch"))
    if reason := why_unavailable():
        pytest.skip(reason)
    with booted(tmp_path / "guest", ["veth", "sch_red"]) as guest:
        assert "1 passed" in guest.run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider",
                                       f"{__file__}::{request.node.name}")


def test_a_port_that_is_down_or_not_sensed_has_no_value(switch):
    zebra = start(switch, sensing=sensing())
    wait_for(lambda: set(announced(zebra)) == {1, 2}, "both ports")
    switch.set_link(2, "down")
    wait_for(lambda: set(announced(zebra)) == {1}, "p2 to go")

    assert "interval" in zebra.attempt(settings(sensing=pb.Sensing(sample_ms=1)))[0]
    assert "previous settings" in zebra.status().problems[0]
    assert zebra.status().ports[1].HasField("load")
    zebra.sync(*base_state())
    assert announced(zebra) == {}
    assert not zebra.status().ports[1].HasField("load") and not zebra.status().problems


def decode_sflow(datagrams, folder):
    """Has tshark decode them, and returns its text for each."""
    capture = folder / "sflow.pcap"
    with capture.open("wb") as out:
        out.write(struct.pack("=IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101))
        for data in datagrams:
            packet = struct.pack("!BBHIBBHII4H", 0x45, 0, 28 + len(data), 0, 64, 17, 0, 1, 2,
                                 6343, 6343, 8 + len(data), 0) + data
            out.write(struct.pack("=4I", 0, 0, len(packet), len(packet)) + packet)
    return subprocess.check_output(["tshark", "-V", "-r", capture], text=True).split("\n\n")[:-1]


def sflow_records(datagram):
    """By format. The one sample must fill the datagram, and its records the sample."""
    assert struct.unpack_from("!3I", datagram, 24) == (1, 1, len(datagram) - 36)
    records, at = {}, 68
    for _ in range(*struct.unpack_from("!I", datagram, 64)):
        number, size = struct.unpack_from("!2I", datagram, at)
        records[number] = datagram[at + 8:at + 8 + size]
        at += 8 + size
    assert at == len(datagram)
    return records


def test_captured_latency_is_the_queueing_delay_and_reaches_the_collector(switch, tmp_path):
    with switch.outside.entered(), socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("10.0.2.2", 6343))
        collector.settimeout(10)
        zebra = start(switch, router_id=0x0A000001, capture=pb.Capture(
            threshold_ns=20_000_000, collector=packed("10.0.2.2"), max_per_s=10000))
        traffic = Traffic(switch)
        traffic.send([1], 30)
        wait_for(lambda: len(traffic.collect()) == 30, "the burst")
        reply = zebra.query(captures=True)
        datagrams = [collector.recv(2000) for _ in reply.captures]

    delays = {each.sequence: each.arrived_ns - each.sent_ns for each in traffic.arrivals}
    captured = {int.from_bytes(each.header[-4:], "big"): each for each in reply.captures}
    assert set(captured) >= {sequence for sequence in delays if delays[sequence] > 25e6} != set()
    assert 0 not in captured
    assert reply.shim.captured_packets == reply.shim.exported_captures == len(captured)
    for (sequence, each), data, text in zip(captured.items(), datagrams,
                                            decode_sflow(datagrams, tmp_path), strict=True):
        assert each.latency_ns == pytest.approx(delays[sequence], rel=0.2)
        assert (each.in_ifindex, each.out_ifindex) == (ifindex(0), ifindex(1))
        assert (each.length, len(each.header)) == (FRAME_BYTES, HEADERS)
        assert each.header[26:-4] == roce_frame(1, padding=PADDING)[26:HEADERS - 4]

        for line in ("Agent address: 10.0.0.1", f"Input interface (ifIndex): {ifindex(0)}",
                     f"Output interface value: {ifindex(1)}", "Dst: 10.2.0.9", "(1036)"):
            assert line in text, text
        records = sflow_records(data)
        assert list(records) == [1, 1036, 1039, 1040]
        assert records[1][12:] == struct.pack("!I", HEADERS) + each.header + bytes(2)
        queue, delay_ns, depth = (int.from_bytes(records[n], "big") for n in (1036, 1039, 1040))
        assert (queue, delay_ns) == (0, each.latency_ns)
        assert 0 < depth <= sequence * FRAME_BYTES


@pytest.mark.parametrize("collector, problem", [("10.0.2.2", False), ("2001:db8:9::9", True)])
def test_exports_are_rate_limited_and_a_dead_collector_is_harmless(switch, collector, problem):
    zebra = start(switch, capture=pb.Capture(threshold_ns=1, collector=packed(collector),
                                             max_per_s=1))
    assert len(switch.send(3000)) == 3000
    status = zebra.status()
    assert status.captured_packets >= 3000
    assert status.exported_captures + status.dropped_captures == status.captured_packets
    assert status.exported_captures in ([0] if problem else range(1, 12))
    assert ["sFlow collector" in each for each in status.problems] == [True] * problem
    assert len(zebra.query(captures=True).captures) == 32


def test_samples_leave_only_by_the_management_vrf(switch):
    """The option takes any device, and this kernel may have no VRFs."""
    def exported():
        switch.send(1)
        return zebra.status().exported_captures

    zebra = switch.start("--management-vrf", "mgmt")
    zebra.apply(settings(capture=pb.Capture(threshold_ns=1, collector=packed("10.0.2.2"))))
    for _ in "made", "made again":
        before = zebra.status().exported_captures
        wait_for(lambda: exported() == before and zebra.status().problems, "the problem")
        switch.inside.run(f"""
            ip link add mgmt up type veth peer name far netns {switch.outside.path}
            ip address add 10.0.2.3/24 dev mgmt metric 100""")
        switch.outside.run("ip link set far up")
        with switch.outside.entered(), socket.socket(type=socket.SOCK_DGRAM) as collector:
            collector.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"far")
            collector.bind(("", 6343))
            wait_for(lambda: exported() and select.select([collector], [], [], 0)[0], "a sample")
        switch.inside.run("ip link del mgmt")
