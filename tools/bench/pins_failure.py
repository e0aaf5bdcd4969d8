# SPDX-License-Identifier: GPL-2.0-or-later
"""How long a line-rate flow is lost when a link of its path fails: pinned, and under plain FRR.

The loss is the packets that never arrive, as time, in steps of 1.2 ms. Both fabrics have
`coalesce-time 100`: with FRR's default, a new session gets its routes, and so its pins, a second
later.
"""
import random
import time
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from bench.common.bursts import FRAME_BYTES, Flow, Stream, send_burst
from bench.common.ports import take_down
from bench.common.rails import LINK_BYTES_PER_S, NICS, nic, rail_fabric, wait_until_pinned
from bench.common.report import CannotMeasure, Report, at_most
from lab import probe
from lab.flows import ROCE_SOURCE_PORTS, Flow as RoceFlow
from lab.network import Network
from lab.shaped import ECMP
from lab.wait import eventually

TRIALS = 9
STREAM_S = 2
PACKET_S = FRAME_BYTES / LINK_BYTES_PER_S
# Pins come back at once if their path was steady for this long before it failed.
STEADY_S = 5.2
SOURCE, TARGET = nic(1, 1), nic(2, 1)


@dataclass(frozen=True)
class Trial:
    loss_ms: float
    recovery_s: float


def spine_of(network: Network, source_port: int) -> str:
    ends = [network.fabric.addresses(host, 4)[0] for host in (SOURCE, TARGET)]
    trace = probe.send(network, SOURCE, [RoceFlow(ends[0], ends[1], source_port, qp=1)])
    if trace.lost:
        raise CannotMeasure("no packet crossed the fabric")
    return next(iter(trace.neighbor_shares("leaf1")))


def check_all_paths(network: Network) -> None:
    flows = probe.flows_between(network.fabric, SOURCE, TARGET, 4, 100)
    trace = probe.send(network, SOURCE, flows)
    assert not trace.lost and len(trace.port_shares("leaf1")) == NICS


def wait_until_whole(network: Network) -> None:
    if network.fabric.switches["leaf1"].weft:
        wait_until_pinned(network)
    else:
        eventually(lambda: check_all_paths(network))


def pin_age_s(network: Network) -> float:
    """How long ago the pin came back. That is the time we took to notice, so it is not counted."""
    if not network.fabric.switches["leaf1"].weft:
        return 0
    return float(network["leaf1"].show("fabric pins")["pins"][0]["sinceMs"] / 1000)


def loss_ms(network: Network, source_port: int, spine: str, port: str) -> float:
    with ExitStack() as cleanup:
        stream = Stream(network, Flow(SOURCE, TARGET, source_port), cleanup)
        send_burst([stream], round(STREAM_S / PACKET_S))
        take_down(network[spine], port)
        failed_s = time.time()
        deadline_s = failed_s + 2 * STREAM_S
        while stream.highest != stream.sent - 1 and time.time() < deadline_s:
            time.sleep(0.1)
            stream.receive()
    if stream.highest != stream.sent - 1 or stream.arrivals_s[-1] < failed_s:
        raise CannotMeasure(f"the flow did not outlast the failure of {spine}'s {port}")
    return (stream.sent - len(stream.arrivals_s)) * PACKET_S * 1000


def fail_once(network: Network, leaf: str) -> Trial:
    """The spine's end goes down, so the leaf only sees its carrier go."""
    source_port = random.choice(ROCE_SOURCE_PORTS)
    spine = spine_of(network, source_port)
    start_s = time.monotonic()
    lost_ms = loss_ms(network, source_port, spine, f"to-{leaf}")

    network.forgive_flaps(spine, leaf)
    network.set_link(spine, f"to-{leaf}", up=True)
    up_s = time.monotonic()
    wait_until_whole(network)
    age_s = pin_age_s(network)
    if time.monotonic() - age_s < start_s:
        raise CannotMeasure("the pin never fell back, so its return cannot be timed")
    return Trial(lost_ms, time.monotonic() - age_s - up_s)


def run_trials(pinned: Network, stock: Network, leaf: str) -> tuple[list[Trial], list[Trial]]:
    ours, plain = [], []
    for _ in range(TRIALS):
        ours.append(fail_once(pinned, leaf))
        steady_s = time.monotonic() + STEADY_S
        plain.append(fail_once(stock, leaf))
        time.sleep(max(steady_s - time.monotonic(), 0))
    return ours, plain


def measure(report: Report, backend: str) -> None:
    with rail_fabric(2, backend) as pinned, rail_fabric(2, ECMP) as stock:
        wait_until_whole(stock)
        for leaf, title in (("leaf1", "The flow's uplink"), ("leaf2", "Its spine's downlink")):
            report.section(f"{title} fails, {TRIALS} times, on {backend}", ECMP, backend=backend)
            ours, plain = run_trials(pinned, stock, leaf)
            lost, baseline = ([trial.loss_ms for trial in trials] for trials in (ours, plain))
            local = leaf == "leaf1"
            report.figure("loss in ms, median", median(lost), median(baseline),
                          None if local else at_most(median(baseline)), ".1f",
                          row="far link fails: ms lost, median")
            report.figure("loss in ms, worst", max(lost), max(baseline),
                          at_most(10) if local else None, ".1f", row="uplink fails: ms lost, worst")
            report.figure("seconds from the link's return to the pin's, worst",
                          max(trial.recovery_s for trial in ours), None, at_most(2), ".2f")
