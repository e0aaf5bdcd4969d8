# SPDX-License-Identifier: GPL-2.0-or-later
"""Eight scripted spines announce 100,000 IPv4 prefixes of 64 origins to one leaf, beside unpatched
FRR and BIRD. One spine changes its bandwidth. In churn, every origin changes every second for 10
minutes.

The leaf advertises nothing. BIRD takes `weight` from a community. As Weft neighbours the spines
speak the channel and then announce every prefix again, and as plain ones they do only the latter. A
time runs from the first octet sent to the last write to the kernel or acknowledgement by the shim.
Every prefix's weights are then checked. CPU is that of all the leaf's daemons. The shim's memory
leaves out the kernel's maps.

First convergence is of sessions that come up together, as at boot. The FRR leaves take five turns
each, and the turn with the median convergence counts. On a virtual machine, times vary by some 20%
from turn to turn, which is more than the margins of first convergence and `growth`.

`link` has no target. It times a link's failure at a real spine, up to a far leaf's buckets. A busy
port may announce four times as often as the spines of `churn` change. `wide` is churn with 64
spines, 128 origins and 8,192 prefixes: pacing alone can hold a set's write there for up to 0.85 s,
by when in its interval the last change falls. `growth` has 1,000,000 prefixes.
"""
import argparse
import math
import statistics
import time
from collections.abc import Iterable
from dataclasses import dataclass

from bench.common.options import add_backends, add_parts
from bench.common.report import CannotMeasure, Report, at_least, at_most
from bench.scale.leaves import BACKEND, BirdLeaf, Leaf, StockLeaf, WeftLeaf
from bench.scale.link_event import link_event_s
from bench.scale.rig import Cost, Rig, rigged
from bench.scale.spines import Scale

SMALL, LARGE, HUGE = (Scale(8, 64, prefixes) for prefixes in (1_000, 100_000, 1_000_000))
WIDE = Scale(64, 128, 8_192)
ROUNDS = 5
PACED_PREFIXES_PER_S = 100
# The weights come round every 3 s. Were they to end as they began, a leaf could ignore the churn.
CHURN_S = 601
WIDE_CHURN_S = 31
FRR_DAEMONS = ("bgpd", "zebra")


@dataclass(frozen=True)
class Run:
    convergence: Cost
    reweight: Cost
    memory_bytes: int
    shim_bytes: int = 0
    route_writes: int = 0


def run(kind: type[Leaf], scale: Scale, repeats: int, *, weft_spines: bool = False) -> Run:
    with rigged(kind, scale, weft_spines=weft_spines) as rig:
        weft = rig.leaf if isinstance(rig.leaf, WeftLeaf) else None
        empty_shim = weft.memory_bytes("weft-shim") if weft else 0
        convergence = rig.converge()
        memory = rig.leaf.memory_bytes(*(FRR_DAEMONS if kind is not BirdLeaf else ["bird"]))
        writes = weft.route_writes() if weft else 0
        costs = [rig.reweight() for _ in range(repeats)]
        reweight = Cost(
            statistics.median(cost.wall_s for cost in costs),
            statistics.median(cost.cpu_s for cost in costs),
        )
        if not weft:
            return Run(convergence, reweight, memory)
        return Run(
            convergence,
            reweight,
            memory,
            weft.memory_bytes("weft-shim") - empty_shim,
            weft.route_writes() - writes,
        )


def median_run(runs: Iterable[Run]) -> Run:
    """The one whose first convergence is the median."""
    in_order = sorted(runs, key=lambda each: each.convergence.wall_s)
    return in_order[len(in_order) // 2]


def measure_reweight(report: Report) -> None:
    # In turns, as one convergence varies by more than the leaves differ.
    rounds = [
        (
            run(StockLeaf, LARGE, 1),
            run(WeftLeaf, LARGE, 1),
            run(WeftLeaf, LARGE, 5, weft_spines=True),
        )
        for _ in range(ROUNDS)
    ]
    stock, plain, weft = (median_run(runs) for runs in zip(*rounds))
    bird, small = run(BirdLeaf, LARGE, 3), run(WeftLeaf, SMALL, 9, weft_spines=True)

    report.section("One of 8 spines changes its bandwidth: 64 origins, 100,000 prefixes", "CPU, s",
                   backend=BACKEND)
    for name, each in {
        "Unpatched FRR": stock,
        "BIRD": bird,
        "Weft, plain neighbours": plain,
        "Weft, Weft neighbours": weft,
        "The same at 1,000 prefixes": small,
    }.items():
        report.figure(f"{name}, s", each.reweight.wall_s, each.reweight.cpu_s, spec=".4f")

    report.section("Times faster", "", backend=BACKEND)
    for name, each, targets in (("Weft", weft, (200, 100)), ("Plain", plain, (1, 1))):
        for rival, baseline, target in zip(("FRR", "BIRD"), (stock, bird), targets):
            report.figure(
                f"{name} neighbours, than {rival}",
                baseline.reweight.wall_s / each.reweight.wall_s,
                None,
                at_least(target),
                ".1f",
                row=f"{name} neighbours: times faster than {rival}",
            )
    report.figure("Routes written, in any turn",
                  max(each.route_writes for runs in rounds for each in runs), None, at_most(0), "d")

    report.section("Weft neighbours, 100,000 prefixes", "At 1,000", backend=BACKEND)
    report.figure("Reweight, ms", 1000 * weft.reweight.wall_s, 1000 * small.reweight.wall_s,
                  at_most(1.5 * 1000 * small.reweight.wall_s), ".1f",
                  row="reweight, ms, within 1.5 times that at 1,000 prefixes")

    report.section("First convergence and memory, 100,000 prefixes", "FRR", backend=BACKEND)
    for name, each in (("Weft neighbours", weft), ("Plain neighbours", plain)):
        report.figure(
            f"{name}, s",
            each.convergence.wall_s,
            stock.convergence.wall_s,
            at_most(stock.convergence.wall_s),
            ".2f",
            row="first convergence, s",
        )
        report.figure(f"{name}, CPU s", each.convergence.cpu_s, stock.convergence.cpu_s, spec=".2f")
    report.figure("Memory of bgpd + zebra, times FRR's", weft.memory_bytes / stock.memory_bytes,
                  None, at_most(1.15), ".2f")
    report.figure(
        "Shim, bytes a route", weft.shim_bytes / LARGE.prefixes, None, at_most(200), ".0f"
    )


def measure_link(report: Report) -> None:
    report.section("From a link failing at a real spine to the far leaf's buckets", "",
                   backend=BACKEND)
    for prefixes in (1_000, 20_000):
        report.figure(f"{prefixes:,} prefixes, s", link_event_s(prefixes, 3, BACKEND), spec=".4f")


def churn(rig: Rig[WeftLeaf], seconds: int) -> Cost:
    """Each spine changes every origin once a second. The wall time is the lag at the end.

    As with load, BGP repeats the change for only as many prefixes as its pace allows.
    """
    count = rig.spines.scale.spines
    paced = math.ceil(PACED_PREFIXES_PER_S / rig.spines.scale.origins)
    changes = [
        {units: rig.spines.change(spine, units, paced) for units in (3, 4, 5)}
        for spine in range(count)
    ]
    ended_s = 0.0

    def send() -> None:
        nonlocal ended_s
        start_s = time.monotonic()
        for step in range(seconds * count):
            time.sleep(max(0.0, start_s + step / count - time.monotonic()))
            spine = step % count
            rig.units[spine] = 3 + (rig.units[spine] + spine % 2 - 2) % 3
            changes[spine][rig.units[spine]]()
        ended_s = start_s + (seconds * count - 1) / count

    first_units = list(rig.units)
    cost = rig.timed(send)
    if rig.units == first_units:
        raise CannotMeasure("the churn ended with its first weights, so it shows nothing")
    return Cost(max(rig.kernel.last_s, rig.leaf.last_write_s()) - ended_s, cost.cpu_s)


def measure_churn(report: Report) -> None:
    daemons = (*FRR_DAEMONS, "weft-shim")
    with rigged(WeftLeaf, LARGE, weft_spines=True) as rig:
        rig.converge()
        churn(rig, 10)

        def groups() -> int:
            return len(rig.leaf.node.run("ip", "-oneline", "nexthop").splitlines())

        memory, objects = rig.leaf.memory_bytes(*daemons), groups()
        cost = churn(rig, CHURN_S)
        report.section(f"8 spines change 64 origins every second for {CHURN_S} s", "Before",
                       backend=BACKEND)
        report.figure("Share of a core, all daemons", cost.cpu_s / CHURN_S, None, at_most(0.05),
                      ".1%", row="churn: share of a core")
        report.figure(
            "Memory, MB",
            rig.leaf.memory_bytes(*daemons) / 1e6,
            memory / 1e6,
            at_most(memory / 1e6 * 1.01),
            ".1f",
            row="churn: memory, MB",
        )
        report.figure("Kernel nexthop objects", groups(), objects, at_most(objects), ".0f",
                      row="churn: nexthop objects")


def measure_wide(report: Report) -> None:
    with rigged(WeftLeaf, WIDE, weft_spines=True) as rig:
        rig.converge()
        cost = churn(rig, WIDE_CHURN_S)
    report.section(f"64 spines change 128 origins every second for {WIDE_CHURN_S} s", "",
                   backend=BACKEND)
    report.figure("Lag at the end, s", cost.wall_s, None, at_most(1),
                  row="churn with 64 spines: final lag, s")
    report.figure("Share of a core, all daemons", cost.cpu_s / WIDE_CHURN_S, spec=".1%")


def measure_growth(report: Report) -> None:
    large, huge = (run(WeftLeaf, scale, 3, weft_spines=True) for scale in (LARGE, HUGE))
    limit = at_most(HUGE.prefixes / LARGE.prefixes)
    report.section("1,000,000 prefixes, as a multiple of 100,000", "", backend=BACKEND)
    for name, ratio in {
        "First convergence": huge.convergence.wall_s / large.convergence.wall_s,
        "Reweight": huge.reweight.wall_s / large.reweight.wall_s,
        "Memory of bgpd + zebra": huge.memory_bytes / large.memory_bytes,
    }.items():
        report.figure(name, ratio, None, limit, ".1f",
                      row="growth of time and memory, to 1,000,000 prefixes")
    report.figure("CPU to converge", huge.convergence.cpu_s / large.convergence.cpu_s, spec=".1f")


PARTS = {
    "reweight": measure_reweight,
    "link": measure_link,
    "churn": measure_churn,
    "wide": measure_wide,
    "growth": measure_growth,
}
SPLIT_BY = ("parts",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser, [BACKEND])
    add_parts(parser, PARTS)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for name in arguments.parts:
        PARTS[name](report)
