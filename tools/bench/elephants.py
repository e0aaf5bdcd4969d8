# SPDX-License-Identifier: GPL-2.0-or-later
"""Four or eight UDP flows send 150 ms bursts at line rate over four 20 Mbit/s uplinks in dynamic
mode. They have gaps of 40 ms, 10 ms or none, and never slow down.

Every link is shaped to 20 Mbit/s. Each flow has a NIC of its own at each end, sends 150 ms bursts
in step with the others, and never slows down. Each draw has fresh source ports. Goodput is what
arrives in the last three bursts before 5 s, as a part of capacity: the goodput of the same flows,
placed apart by hand on a stock fabric. Where source ports change, two of the four flows get new
ones every 3 s, for 12 s, and goodput is taken before each change and at the end.

With 40 ms gaps, `emu` may reorder no packet. Otherwise none may be reordered from 3 s on, unless
ports change: a gap that is shorter than the old path's queue does not keep a flow in order.
"""
import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean, median

from bench.common.bursts import Flow, Outcome, Pattern, run_flows
from bench.common.contest import APART, Contest, add_contest_arguments, contest, fresh_ports
from bench.common.report import CannotMeasure, Report, at_least, at_most
from lab.network import Network
from lab.shaped import ECMP, SPINES, Links, Transfer, server

LINKS = Links(mbits=20)
SERVERS = (8, 2, 8)
# Goodput is the mean over this many bursts, the last before a deadline.
BURSTS_COUNTED = 3
# Nothing moves on a stock fabric, so this is long enough there.
STOCK_S = 1
SETTLED_S = 3
MEAN, WORST = 0.95, 0.90
# With the time that new flows spend in collisions.
MEAN_THROUGHOUT = 0.85
# Much less than the links' rate means that the machine could not keep up.
LEAST_CAPACITY = 0.96

BURSTS = Pattern(burst_s=0.15, gap_s=0.04)
SHORT_GAPS = Pattern(burst_s=0.15, gap_s=0.01)
GAPLESS = Pattern(burst_s=0.15, gap_s=0)


@dataclass(frozen=True)
class Scenario:
    title: str
    # How many flows each leaf sends to the last one.
    flows_from: tuple[int, ...]
    pattern: Pattern = BURSTS
    draws: int = 20
    # Half of the flows get new source ports at each of these but the last, which ends the draw.
    deadlines_s: tuple[int, ...] = (5,)

    @property
    def ports_change(self) -> bool:
        return len(self.deadlines_s) > 1


SCENARIOS = {
    "four": Scenario("4 flows from one leaf, with 40 ms gaps", (4,)),
    "eight": Scenario("8 flows from one leaf, with 40 ms gaps", (8,)),
    "downlinks": Scenario(
        "2 flows each from two leaves, with 40 ms gaps, meeting on the spines' downlinks", (2, 2)),
    "short-gaps": Scenario("4 flows from one leaf, with 10 ms gaps", (4,), SHORT_GAPS, draws=10),
    "no-gaps": Scenario("4 flows from one leaf, with no gaps", (4,), GAPLESS, draws=10),
    "new-ports": Scenario("4 flows from one leaf, with no gaps, whose source ports change", (4,),
                          GAPLESS, draws=5, deadlines_s=(3, 6, 9, 12)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_contest_arguments(parser, SCENARIOS, draws=None)


def draw_flows(scenario: Scenario, ports: Iterator[int]) -> list[Flow]:
    sources = [server(leaf, n) for leaf, count in enumerate(scenario.flows_from, 1)
               for n in range(count)]
    changes_s = scenario.deadlines_s[:-1]
    return [Flow(source, server(len(SERVERS), n), next(ports),
                 tuple((at_s, next(ports)) for at_s in changes_s[n % 2::2]))
            for n, source in enumerate(sources)]


def send(scenario: Scenario, flows: list[Flow], network: Network) -> Outcome:
    varies = network.fabric.switches["leaf1"].weft or scenario.ports_change
    outcome = run_flows(network, flows, scenario.pattern, LINKS.bytes_per_s,
                        scenario.deadlines_s[-1] if varies else STOCK_S)
    if not any(outcome.bytes_per_s):
        raise CannotMeasure("no packet crossed the fabric")
    return outcome


def rate_before(outcome: Outcome, deadline_s: float) -> float:
    rates = [rate for rate, end_s in zip(outcome.bytes_per_s, outcome.ends_s) if end_s < deadline_s]
    return fmean(rates[-BURSTS_COUNTED:])


@dataclass(frozen=True)
class Draw:
    outcomes: dict[str, Outcome]
    deadlines_s: Sequence[int]

    @property
    def capacity(self) -> float:
        return median(self.outcomes[APART].bytes_per_s)

    def goodputs(self, name: str) -> list[float]:
        return [rate_before(self.outcomes[name], at_s) / self.capacity for at_s in self.deadlines_s]

    def series(self, name: str) -> list[float]:
        return [rate / self.capacity for rate in self.outcomes[name].bytes_per_s]


def must_keep_order(scenario: Scenario, backend: str) -> bool:
    """Only the emulator can see a gap and move a flow within it."""
    return backend == "emu" and scenario.pattern == BURSTS


def run_draws(scenario: Scenario, fabrics: Contest, ports: Iterator[int]) -> Iterator[Draw]:
    print(f"\n{scenario.title}")
    for number in range(1, (fabrics.options.draws or scenario.draws) + 1):
        flows = draw_flows(scenario, ports)
        transfers = [Transfer(flow.source, flow.destination) for flow in flows]
        draw = Draw(fabrics.run(partial(send, scenario, flows), transfers), scenario.deadlines_s)
        print(f"  draw {number:2}:", "; ".join(
            " ".join([name, *(f"{goodput:.3f}" for goodput in draw.goodputs(name))])
            + f", {outcome.reordered} reordered" * bool(outcome.reordered)
            for name, outcome in draw.outcomes.items() if name != APART), flush=True)
        for name in fabrics.backends:
            reordered_s = sorted({round(when, 1) for when in draw.outcomes[name].reordered_s})
            if min(draw.goodputs(name)) < MEAN or reordered_s and must_keep_order(scenario, name):
                series = " ".join(f"{goodput:.2f}" for goodput in draw.series(name))
                fabrics.explain(name, f"each burst: {series}; reordered at {reordered_s} s")
        yield draw


def report_backend(report: Report, scenario: Scenario, draws: list[Draw], name: str) -> None:
    def goodputs(name: str) -> list[float]:
        return [goodput for draw in draws for goodput in draw.goodputs(name)]

    def throughout(name: str) -> float:
        return fmean(goodput for draw in draws for goodput in draw.series(name))

    def reordered(name: str, from_s: float = 0) -> int:
        return sum(when >= from_s for draw in draws for when in draw.outcomes[name].reordered_s)

    report.figure(f"{name}, goodput, mean", fmean(goodputs(name)), fmean(goodputs(ECMP)),
                  at_least(MEAN), row="share of capacity, mean", backend=name)
    report.figure(f"{name}, goodput, worst", min(goodputs(name)), min(goodputs(ECMP)),
                  at_least(WORST), row="share of capacity, worst", backend=name)
    if scenario.ports_change:
        report.figure(f"{name}, goodput of every burst, mean", throughout(name), throughout(ECMP),
                      at_least(MEAN_THROUGHOUT), row="mean while source ports change",
                      backend=name)
    report.figure(f"{name}, packets delivered", sum(draw.outcomes[name].packets for draw in draws),
                  spec="d")
    report.figure(f"{name}, packets reordered", reordered(name), reordered(ECMP),
                  at_most(0) if must_keep_order(scenario, name) else None, spec="d",
                  row="packets reordered, with 40 ms gaps", backend=name)
    if not must_keep_order(scenario, name) and not scenario.ports_change:
        report.figure(f"{name}, packets reordered from {SETTLED_S} s on",
                      reordered(name, SETTLED_S), target=at_most(0), spec="d",
                      row=f"packets reordered from {SETTLED_S} s on", backend=name)


def measure(report: Report, options: argparse.Namespace) -> None:
    ports = fresh_ports()
    with contest(options, SERVERS, LINKS) as fabrics:
        for scenario in map(SCENARIOS.__getitem__, options.parts):
            draws = list(run_draws(scenario, fabrics, ports))
            report.section(f"{scenario.title}, {len(draws)} draws", ECMP, backend=ECMP)
            for name in fabrics.backends:
                report_backend(report, scenario, draws, name)
            report.condition("least capacity, as a part of the links' rate",
                             min(draw.capacity for draw in draws) / (SPINES * LINKS.bytes_per_s),
                             at_least(LEAST_CAPACITY))
            fabrics.report_load(report)
