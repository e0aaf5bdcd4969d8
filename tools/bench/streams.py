# SPDX-License-Identifier: GPL-2.0-or-later
"""iperf3 sends four TCP streams over 20 Mbit/s links in dynamic mode, from one leaf or from two to
a third. The `sonic` leaves are the tests' stand-in for SONiC.

Every link is shaped, so four streams fill the four spines only if no two share a link. Each comes
from a server of its own. Each draw has fresh source ports, lasts 7 s and follows straight on the
last. Goodput is what the receiving iperf3s report from 3 s on, as a part of capacity: the goodput
of the same streams, placed apart by hand on a stock fabric. The leaves are next to each other in
rank, whatever their router IDs. `adapt` has other ranks.

On `sonic` the leaves are set up as its manual says, and the spines run `kernel`. A full link gives
30 samples a second, as a 400G port does there by default. As its samples and counters are slow, a
draw lasts 15 s and counts from 10.
"""
import argparse
import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from bench.common.contest import (APART, Contest, add_congestion_argument, add_contest_arguments,
                                  contest, fresh_ports, require_programs)
from bench.common.report import CannotMeasure, Report, at_least
from bench.common.sonic_fabric import SONIC
from lab.network import Network
from lab.node import Node
from lab.shaped import BACKENDS, ECMP, SPINES, Links, Transfer, server
from lab.wait import TIMEOUT_S, wait_until

LINKS = Links(mbits=20)
DRAWS = 10
INTERVAL_S = 0.5
IPERF_PORT = 5201
# Headers leave 0.956 of a link to TCP. Much less means that the machine could not keep up.
LEAST_CAPACITY = 0.93


@dataclass(frozen=True)
class Terms:
    seconds: int
    settled_s: int
    mean: float
    worst: float


PROMPT, SLOW = Terms(7, 3, 0.95, 0.90), Terms(15, 10, 0.93, 0.93)
# Four fabrics at once would fill a processor, so these take turns, after the two stock ones.
GROUPS = ((BACKENDS, PROMPT), ((SONIC,), SLOW))


@dataclass(frozen=True)
class Scenario:
    title: str
    # The servers of each leaf. Those of the last leaf receive, and all others send.
    servers: tuple[int, ...]
    router_id_step: int = 1


SCENARIOS = {
    "uplinks": Scenario("4 streams from one leaf", (4, 4)),
    **{f"downlinks-{step}": Scenario(
        f"2 streams each from two leaves to a third, with router IDs {step} apart", (2, 2, 4), step)
       for step in (1, 4, 256)},
}
SPLIT_BY = ("parts",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_contest_arguments(parser, SCENARIOS, DRAWS, (*BACKENDS, SONIC))
    add_congestion_argument(parser)


def draw_transfers(scenario: Scenario, ports: Iterator[int]) -> list[Transfer]:
    *sending, _ = scenario.servers
    sources = [server(leaf, n) for leaf, count in enumerate(sending, 1) for n in range(count)]
    return [Transfer(source, server(len(scenario.servers), n), next(ports))
            for n, source in enumerate(sources)]


def is_listening(node: Node) -> bool:
    return bool(node.run("ss", "--no-header", "--listening", "--tcp", f"sport {IPERF_PORT}"))


def received_bytes_per_s(process: "subprocess.Popen[bytes]", seconds: int) -> list[float]:
    """Waits for an iperf3 to end, and returns its rate in each interval."""
    result = json.loads(process.communicate(timeout=seconds + TIMEOUT_S)[0])
    if "error" in result:
        raise CannotMeasure(f"iperf3: {result['error']}")
    rates = [0.0] * round(seconds / INTERVAL_S)
    for interval in (each["sum"] for each in result["intervals"]):
        # By time and not by count, because a late report covers several intervals.
        for n in range(len(rates)):
            overlap_s = (min(interval["end"], (n + 1) * INTERVAL_S)
                         - max(interval["start"], n * INTERVAL_S))
            rates[n] += interval["bits_per_second"] / 8 * max(overlap_s, 0) / INTERVAL_S
    return rates


def run_streams(transfers: Sequence[Transfer], congestion: str, seconds: int,
                network: Network) -> list[float]:
    """The goodput of all streams together, in each interval."""
    with ExitStack() as cleanup:
        def iperf(host: str, options: str) -> "subprocess.Popen[bytes]":
            argv = (f"iperf3 --json --interval {INTERVAL_S} --port {IPERF_PORT} "
                    f"--bind {network.fabric.addresses(host, 4)[0]} {options}").split()
            process = cleanup.enter_context(
                subprocess.Popen(network[host].command(*argv), stdout=subprocess.PIPE))
            cleanup.callback(process.kill)
            return process

        receivers = [iperf(each.destination, "--server --one-off") for each in transfers]
        wait_until("iperf3 to listen",
                   lambda: all(is_listening(network[each.destination]) for each in transfers))
        senders = [
            iperf(each.source, f"--client {network.fabric.addresses(each.destination, 4)[0]} "
                  f"--cport {each.source_port} --time {seconds} --congestion {congestion}")
            for each in transfers]
        for sender in senders:
            received_bytes_per_s(sender, seconds)
        rates = [received_bytes_per_s(receiver, seconds) for receiver in receivers]
    return [sum(column) for column in zip(*rates)]


def settled(rates: list[float], terms: Terms) -> float:
    return fmean(rates[round(terms.settled_s / INTERVAL_S):])


@dataclass(frozen=True)
class Draw:
    transfers: list[Transfer]
    capacity: float
    ecmp: float


def on_stock_fabrics(transfers: list[Transfer], fabrics: Contest) -> Draw:
    """Nothing moves there, so one short run serves as the yardstick for every back end."""
    rates = fabrics.run(
        partial(run_streams, transfers, fabrics.options.congestion, PROMPT.seconds), transfers)
    capacity = settled(rates[APART], PROMPT)
    return Draw(transfers, capacity, settled(rates[ECMP], PROMPT) / capacity)


def compare(report: Report, title: str, draws: list[Draw], fabrics: Contest, terms: Terms) -> None:
    congestion = fabrics.options.congestion
    goodputs: dict[str, list[float]] = {name: [] for name in fabrics.backends}
    print(f"\n{title}")
    for number, draw in enumerate(draws, 1):
        rates = fabrics.run(partial(run_streams, draw.transfers, congestion, terms.seconds))
        for name, figures in goodputs.items():
            figures.append(settled(rates[name], terms) / draw.capacity)
        print(f"  draw {number:2}: capacity {draw.capacity / 125_000:.1f} Mbit/s;",
              f"{ECMP} {draw.ecmp:.3f},",
              ", ".join(f"{name} {each[-1]:.3f}" for name, each in goodputs.items()), flush=True)
        for name, figures in goodputs.items():
            if figures[-1] < terms.mean:
                series = " ".join(f"{rate / draw.capacity:.2f}" for rate in rates[name])
                fabrics.explain(name, f"every {INTERVAL_S} s: {series}")

    ecmp, what = [draw.ecmp for draw in draws], f"from {terms.settled_s} s on"
    report.section(f"{title}: goodput {what}, {len(draws)} draws, {congestion}", ECMP, backend=ECMP)
    for name, figures in goodputs.items():
        report.figure(f"{name}, mean", fmean(figures), fmean(ecmp), at_least(terms.mean),
                      row=f"share of capacity {what}, mean", backend=name)
        report.figure(f"{name}, worst", min(figures), min(ecmp), at_least(terms.worst),
                      row=f"share of capacity {what}, worst", backend=name)
    report.condition("least capacity, as a part of the links' rate",
                     min(draw.capacity for draw in draws) / (SPINES * LINKS.bytes_per_s),
                     at_least(LEAST_CAPACITY))
    fabrics.report_load(report)


def measure(report: Report, options: argparse.Namespace) -> None:
    require_programs("iperf3")
    for scenario in map(SCENARIOS.__getitem__, options.parts):
        running = partial(contest, options, scenario.servers, LINKS,
                          router_id_step=scenario.router_id_step)
        ports = fresh_ports()
        with running(only=[APART, ECMP]) as fabrics:
            draws = [on_stock_fabrics(draw_transfers(scenario, ports), fabrics)
                     for _ in range(options.draws)]
        for group, terms in GROUPS:
            if backends := [name for name in group if name in options.backends]:
                with running(only=backends) as fabrics:
                    compare(report, scenario.title, draws, fabrics, terms)
