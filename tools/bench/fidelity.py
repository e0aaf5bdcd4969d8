# SPDX-License-Identifier: GPL-2.0-or-later
"""Four line-rate flows cross four spines, in the simulator and as packets on `emu`. The figure is
the difference in mean goodput.

The packets cross the fabric of `elephants`, and goodput is a part of the links' rate. This checks
hashing and placement on a leaf's own uplinks, and not steering by remote readings.
"""
from statistics import fmean

from bench import elephants
from bench.common.bursts import run_flows
from bench.common.contest import fresh_ports
from bench.common.report import CannotMeasure, Report, at_most
from bench.common.simulator import simulate
from lab.shaped import SPINES, describe, shaped_fabric

SCHEME = "bottleneck"
OPTIONS = "--leaves 3 --spines 4 --pattern pair --flows 4 --open-loop 1 --transit-ms 0"
SECONDS = 3
SEEDS = 200
DRAWS = 24
# As hashed, the mean of that many draws has a standard error of 0.035.
MOMENTS = [("as hashed", 0.0, 0.1), ("at 1 s", 1.0, 0.1), ("at 2.5 s", 2.5, 0.05)]


def real_goodputs() -> list[list[float]]:
    """For each draw, at each of the moments."""
    period_s = elephants.BURSTS.burst_s + elephants.BURSTS.gap_s
    capacity = SPINES * elephants.LINKS.bytes_per_s
    draws, ports = [], fresh_ports()
    with shaped_fabric(describe(elephants.SERVERS, "emu"), elephants.LINKS) as network:
        for _ in range(DRAWS):
            flows = elephants.draw_flows(elephants.SCENARIOS["four"], ports)
            rates = run_flows(network, flows, elephants.BURSTS, elephants.LINKS.bytes_per_s,
                              SECONDS).bytes_per_s
            if not any(rates):
                raise CannotMeasure("no packet crossed the fabric")
            bursts = [min(int(at_s / period_s), len(rates) - 1) for _, at_s, _ in MOMENTS]
            draws.append([rates[burst] / capacity for burst in bursts])
    return draws


def measure(report: Report) -> None:
    runs = [simulate(f"{OPTIONS} --seconds {SECONDS}", [SCHEME], seed) for seed in range(SEEDS)]
    real = [fmean(column) for column in zip(*real_goodputs())]

    report.section(f"Mean goodput of {SEEDS} seeds, and of {DRAWS} draws", "Packets",
                   backend="emu")
    for (name, at_s, tolerance), measured in zip(MOMENTS, real):
        simulated = fmean(run.series[SCHEME]["goodput"][int(at_s * 1000) // run.tick_ms]
                          for run in runs)
        report.figure(f"simulated, {name}", simulated, measured)
        report.figure("  difference", abs(simulated - measured), None, at_most(tolerance), row=name)
