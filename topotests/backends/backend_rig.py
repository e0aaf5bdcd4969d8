# SPDX-License-Identifier: GPL-2.0-or-later
"""The shim tests' switch, for any back end. Unless a test says otherwise, class 0 leaves by p4."""

import itertools
import os
import select
import signal
import socket
import struct
import subprocess
from collections import Counter

from lab.flows import Flow
from lab.wait import eventually
from shim_client import path_set, pb, port, route, rules, settings
from shim_switch import DESTINATION, FAR, SOURCE, UPLINKS, Switch, ifindex, nexthops
from shim_traffic import SO_SNDBUFFORCE, repeating
from topotests.harness.sonic.switch import Sonic

ETHERNET = bytes.fromhex("020000000100" "020000000200")
ONLY_P4 = (0, 0, 0, 1)
UDP_NO_CHECK6_RX = 102
PAYLOAD_BYTES = 940
SPEED = 200_000
TENANT = 2_000_000_001
CLASS_AND_TENANT = (pb.Rule(id=1, dscp=pb.Number(value=1), class_id=1),
                    pb.Rule(id=2, dscp=pb.Number(value=2), class_id=1, table=TENANT))
NESTED = ("10.2.1.0/24", "10.2.1.128/25", "10.2.1.192/26")

rounds = itertools.count()


def flow(family=4, **fields):
    return Flow(SOURCE[family], DESTINATION[family], 50000, 300, dscp=0)._replace(**fields)


def many_flows(family=4, count=2000, **fields):
    return [flow(family, source_port=20000 + n, **fields) for n in range(count)]


class Runt:
    """Its IP length ends inside the UDP header, and the rest of the frame is padding."""

    def __init__(self, family):
        self.family = family

    def packet(self, payload):
        packet = bytearray(flow(self.family).packet(payload))
        at, length = (2, 24) if self.family == 4 else (4, 4)
        packet[at:at + 2] = struct.pack("!H", length)
        return bytes(packet)


class Vxlan:
    def __init__(self, family, vni):
        self.flow, self.vni = flow(family), vni

    def packet(self, payload):
        packet = bytearray(self.flow.packet(payload))
        udp = len(packet) - len(payload) - 20
        packet[udp + 2:udp + 4] = struct.pack("!H", 4789)
        packet[udp + 8:udp + 16] = struct.pack("!II", 0x08 << 24, self.vni << 8)
        return bytes(packet)


class Messages:
    """A flow whose packets take these RoCE opcodes in turn."""

    def __init__(self, each, opcodes):
        self.flow, self.opcodes = each, itertools.cycle(opcodes)

    def packet(self, payload):
        return self.flow.packet(payload, next(self.opcodes))


def frame(packet, by=0):
    ethernet = ETHERNET[:5] + bytes([by]) + ETHERNET[6:]
    if packet[0] >> 4 == 6:
        return ethernet + b"\x86\xdd" + packet
    checksum = -sum(struct.unpack("!10H", packet[:20])) % 0xFFFF
    return ethernet + b"\x08\x00" + packet[:10] + struct.pack("!H", checksum) + packet[12:]


def group(class_id, *uplinks, standby=None):
    weights = [uplinks.count(n) for n in UPLINKS]
    standby = None if standby is None else pb.Number(value=standby)
    return pb.Group(class_id=class_id, weights=weights, standby_class_id=standby)


def paths(*classes, weights=ONLY_P4, set_id=1, **options):
    return path_set(set_id, nexthops(unnumbered=True), weights, classes, **options)


def state(*classes, weights=ONLY_P4, speed=0):
    ports = [port(ifindex(n), speed=speed) for n in (0, *UPLINKS)]
    return [*ports, paths(*classes, weights=weights), route(FAR[4], 1), route(FAR[6], 1)]


def placing_state():
    """DSCP 1 is class 1, on p1 and p2. DSCP 2 is that class in a tenant, where it is on p3."""
    return [*state(group(1, 1, 2), speed=SPEED), paths(group(1, 3), set_id=2),
            *(route(prefix, 2, table=TENANT) for prefix in FAR.values()), rules(*CLASS_AND_TENANT),
            settings(sensing=pb.Sensing(), placement=pb.Placement(force_ms=100))]


class Rig(Switch):
    def __init__(self, name, backend):
        super().__init__(name)
        self.backend = backend
        self.sonic = None

    def build(self):
        super().build()
        for family in ("ipv4", "ipv6"):
            self.inside.run(f"sysctl -qw net.{family}.fib_multipath_hash_policy=3 "
                            f"net.{family}.fib_multipath_hash_fields=0x37")
        # As zebra installs it. IPv6's is at 1024 already.
        self.inside.run(f"ip route del {FAR[4]}; ip route add {FAR[4]} via 10.0.4.2 metric 20")
        if self.backend == "sonic":
            self.sonic = Sonic(self.inside.entered, [f"p{n}" for n in (0, *UPLINKS)])
            self.play_fpmsyncd()

    def play_fpmsyncd(self, *more):
        for prefix in (*FAR.values(), *NESTED, *more):
            self.sonic.databases.appl.hset(f"ROUTE_TABLE:{prefix}", "ifname", "p4")
            self.sonic.databases.appl_state.hset(f"ROUTE_TABLE:{prefix}", "protocol", "bgp")

    def launch(self, *options, **popen):
        if not self.sonic:
            return super().launch("--backend", self.backend, *options, **popen)
        environment = os.environ | self.sonic.shim_environment
        return super().launch("--backend", "sonic", *self.sonic.shim_options, *options,
                              env=environment, **popen)

    def spawn(self, *argv):
        with self.inside.entered():
            return subprocess.Popen(argv)

    def interrupt(self):
        """Stops the shim, which leaves nothing for a successor."""
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(10)

    def destroy(self):
        try:
            if self.process and self.process.poll() is None:
                self.interrupt()
            if self.sonic:
                self.sonic.close()
        finally:
            super().destroy()

    def set_link(self, number, state):
        super().set_link(number, state)
        # A link-local address does not outlive its link.
        self.outside.run(f"ip address replace fe80::1/64 dev w{number}")

    def exits(self, flows, by=0):
        """The uplink by which each flow leaves, or None. Packets stay in order on a veth."""
        token = struct.pack("!4sI", b"weft", next(rounds))
        for n, each in enumerate(flows):
            self.taps[by].send(frame(each.packet(token + struct.pack("!I", n)), by))
        found = [None] * len(flows)
        uplinks = {self.taps[n]: n for n in UPLINKS}
        while ready := select.select(uplinks, [], [], 0.1 if None in found else 0)[0]:
            for tap in ready:
                try:
                    data, (_, _, kind, _, _) = tap.recvfrom(2048)
                except OSError:  # reported once, after its link has been down
                    continue
                if kind == socket.PACKET_HOST and data[-12:-4] == token:
                    found[struct.unpack("!I", data[-4:])[0]] = uplinks[tap]
        return found

    def sending(self, flows, bytes_per_s):
        """A context in which each flow sends at that rate, with no pause to move in."""
        numbers = itertools.count()

        def send():
            payload = struct.pack("!I", next(numbers)) + bytes(PAYLOAD_BYTES - 4)
            for each in flows:
                self.taps[0].send(frame(each.packet(payload)))

        # Queued packets count against their socket, which would block before the queue is full.
        self.taps[0].setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, 4 << 20)
        return repeating(send, len(frame(flows[0].packet(bytes(PAYLOAD_BYTES)))) / bytes_per_s)

    def two_flows_on_p1(self, family, **fields):
        def find_pair():
            found = [each for each, uplink in zip(flows, self.exits(flows)) if uplink == 1]
            assert 2 <= len(found) < len(flows)
            return found[:2]

        flows = many_flows(family, 40, **fields)
        return eventually(find_pair)

    def part_two_flows(self, family=4, **fields):
        """Two that hash to p1 and would each fill it, until one is on p2. Returns that one."""

        def check():
            exits = self.exits(pair)
            assert sorted(exits) == [1, 2]
            return pair[exits.index(2)]

        pair = self.two_flows_on_p1(family, **fields)
        # One sender's flows part only above 1.6 times its port's speed. SONiC's counters, which
        # average a whole second, would sit on that line.
        with self.sending(pair, (0.9 if self.sonic else 0.8) * SPEED):
            return eventually(check)

    def receive_udp(self, number, each, dest_port):
        """Sends a packet in by that port, and returns once the switch's own socket has it."""
        packet = bytearray(each.packet(b""))
        udp = 20 if packet[0] >> 4 == 4 else 40
        packet[udp + 2:udp + 4], packet[udp + 6:udp + 8] = struct.pack("!H", dest_port), bytes(2)
        with self.inside.entered(), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as receiver:
            receiver.setsockopt(socket.IPPROTO_UDP, UDP_NO_CHECK6_RX, 1)
            receiver.bind(("", dest_port))
            self.taps[number].send(frame(bytes(packet), number))
            assert select.select([receiver], [], [], 1)[0], "the packet was not delivered"

    def expect_at_once(self, each, *uplinks):
        """SONiC's orchagent makes a change some time after the shim has asked for it."""

        def check():
            assert self.exits([each])[0] in uplinks

        eventually(check) if self.sonic else check()

    def expect_exits(self, wanted):
        def check():
            found = zip(wanted, self.exits(list(wanted)))
            wrong = {each: uplink for each, uplink in found if uplink != wanted[each]}
            assert not wrong, wrong

        eventually(check)

    def expect_split(self, flows, weights):
        """To within 5 points, which is over four standard deviations. Returns the exits."""

        def check():
            exits = self.exits(flows)
            tally = Counter(exits)
            assert tally.keys() == {n for n, weight in zip(UPLINKS, weights) if weight}, tally
            for n, weight in zip(UPLINKS, weights):
                assert abs(tally[n] / len(flows) - weight / sum(weights)) < 0.05, tally
            return exits

        return eventually(check)

    def expect_problem(self, words):
        def check():
            problems = self.zebra.status().problems
            assert any(words in problem for problem in problems), problems

        eventually(check)

    def expect_warning(self, words):
        def check():
            warnings = self.zebra.status().warnings
            assert any(words in warning for warning in warnings), warnings

        eventually(check)

    def expect_no_problem(self):
        def check():
            assert list(self.zebra.status().problems) == []

        eventually(check)
