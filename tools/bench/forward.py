# SPDX-License-Identifier: GPL-2.0-or-later
"""One thread sends small RoCEv2 packets through the emulator and through the kernel's own
multipath, with up to 100,000 routes and 256 rules.

They are IPv4, and cross veths and a group of four uplinks. A quarter of the routes are /32 and the
rest /24, and the packets visit them in random order. The emulator and the kernel take turns on the
same uplinks, each from an ingress port of its own. The kernel has a weighted nexthop group and
hashes on ports. The rules are ranges of source ports, as ip rules for the kernel, and the packets
match the last.

In each round, a time is the median over the batches in which the thread kept its CPU, and the ratio
is taken within the round. The figures are the medians over the rounds. A time includes that of
sending, which both pay.

Each further prefix length in use would cost the packets that miss it a look at the route filter.
About one look in ten at 100,000 routes, and six in ten at 1,000,000, also takes a probe of the
route table.
"""
import random
from ipaddress import IPv4Address
from statistics import median
from typing import Any

from bench.common.blaster import Blaster
from bench.common.lone_shim import (client, discard_at_far_ends, lone_switch, rig, sender_on,
                                    uplink_packets)
from bench.common.report import CannotMeasure, Report, at_least

ROUTES = 100_000
RULES = 256
ROUNDS = 15
MIN_BATCHES = 100
FIRST_ADDRESS = IPv4Address("20.0.0.0")
# The shim serves p0 and not k0, so the two take turns on the same uplinks. x0 forwards nothing.
SENDERS = {"emulator": "w0", "kernel": "wk0", "nobody": "wx0"}


def prepare_kernel(switch: Any) -> None:
    """Adds the kernel's own ingress port, and a nexthop group with the emulator's weights."""
    switch.inside.run(f"""
        ip link add k0 address 02:00:00:00:01:00 up type veth peer wk0 netns {switch.outside.path}
        ip link add x0 up type veth peer wx0 netns {switch.outside.path}
        ip address add 10.0.9.1/24 dev k0
        sysctl -qw net.ipv4.fib_multipath_hash_policy=1""")
    switch.outside.run("ip link set wk0 up; ip link set wx0 up")
    discard_at_far_ends(switch)
    for n in rig.UPLINKS:
        switch.inside.run(f"ip nexthop add id {n} via 10.0.{n}.2 dev p{n}")
    switch.inside.run("ip nexthop add id 10 group 1,3/2,4/3,4/4,4")


def run_batch(switch: Any, lines: list[str]) -> None:
    for first in range(0, len(lines), 2000):
        switch.inside.run("ip -batch - <<END\n" + "\n".join(lines[first:first + 2000]) + "\nEND")


def add_routes(switch: Any, numbers: range) -> None:
    """Three routes in four are a rack's subnet, and the rest a NIC's own address."""
    prefixes = [f"{FIRST_ADDRESS + (n << 8)}/24" if n % 4 else f"{FIRST_ADDRESS + (n << 8) + 9}/32"
                for n in numbers]
    run_batch(switch, [f"route add {prefix} nhid 10" for prefix in prefixes])
    for first in range(0, len(prefixes), 5000):
        switch.zebra.apply(*(client.route(prefix, 1) for prefix in prefixes[first:first + 5000]))


def add_rules(switch: Any) -> None:
    """Ranges of source ports. The packets match the last one, and so have to pass all the rest."""
    ranges = [(50_000 - 100 * n, 50_099 - 100 * n) for n in reversed(range(RULES))]
    run_batch(switch, [f"rule add priority {n} ipproto udp sport {low}-{high} table main"
                       for n, (low, high) in enumerate(ranges, 1)])
    switch.zebra.apply(client.rules(*(
        client.pb.Rule(id=n, udp_source_port=client.pb.Range(low=low, high=high))
        for n, (low, high) in enumerate(ranges, 1))))


def traffic(routes: int) -> Blaster:
    """Each packet is of another flow, and each route has its turn."""
    numbers = list(range(ROUTES))
    random.Random(1).shuffle(numbers)
    return Blaster([rig.roce_frame(n, destination=FIRST_ADDRESS + (n % routes << 8) + 9)
                    for n in numbers])


def emulated_packets(switch: Any) -> int:
    return sum(port.sent_packets for port in switch.zebra.status().ports)


def nanoseconds_a_packet(switch: Any, blaster: Blaster, who: str) -> float:
    before, emulated = uplink_packets(switch), emulated_packets(switch)
    with sender_on(switch, SENDERS[who]) as sender:
        times_ns = blaster.send_all(sender)
    arrived = [now - then for now, then in zip(uplink_packets(switch), before)]
    if who != "nobody" and (sum(arrived) < ROUTES or min(arrived) < ROUTES / 10):
        raise CannotMeasure(f"the {who} sent {arrived} of {ROUTES} packets")
    if emulated_packets(switch) - emulated != (ROUTES if who == "emulator" else 0):
        raise CannotMeasure(f"the {who}'s packets were forwarded by the other")
    if len(times_ns) < MIN_BATCHES:
        raise CannotMeasure("too few batches ran undisturbed")
    return median(times_ns)


def compare(report: Report, title: str, switch: Any, blaster: Blaster) -> None:
    """A virtual machine's speed changes from second to second, so ratios are within a round."""
    rounds = [{who: nanoseconds_a_packet(switch, blaster, who) for who in SENDERS}
              for _ in range(ROUNDS)]
    ns = {who: median(each[who] for each in rounds) for who in SENDERS}
    ratio = median(each["kernel"] / each["emulator"] for each in rounds)
    report.section(title, "Kernel", backend="emu")
    report.figure("ns a packet", ns["emulator"], ns["kernel"], spec=".0f")
    report.figure("ns a packet, less the sender's", ns["emulator"] - ns["nobody"],
                  ns["kernel"] - ns["nobody"], spec=".0f")
    report.figure("packets a second, over the kernel's", ratio, target=at_least(1), spec=".2f")


def measure(report: Report) -> None:
    with lone_switch() as switch:
        prepare_kernel(switch)
        switch.start(state=rig.base_state((3, 4, 4, 4)))
        add_routes(switch, range(1000))
        compare(report, "1,000 routes", switch, traffic(1000))
        add_routes(switch, range(1000, ROUTES))
        blaster = traffic(ROUTES)
        compare(report, f"{ROUTES:,} routes", switch, blaster)
        add_rules(switch)
        compare(report, f"{ROUTES:,} routes and {RULES} rules", switch, blaster)
