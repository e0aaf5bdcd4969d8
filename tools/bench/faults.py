# SPDX-License-Identifier: GPL-2.0-or-later
"""1,000 random events hit a fabric with tenants, pins and colours under traffic: link flaps, killed
daemons, configuration changes, a stopped shim and, on `emu`, failing writes.

Two leaves and three spines, set up for graceful restart, carry two tenants with pins and an
exclusive colour. A third leaf, with no traffic or faults, gives each a second path set. Every
shim's limits are set so that its routes and groups fill about 60% of their tables. 28 flows each
send a packet every 20 ms, and 6 of them must never arrive.

The events are seeded, and follow one another. Each is timed from its end until no packet has been
lost, duplicated or led astray for 0.25 s and every switch's `check` is clean. A restart begins once
the event before has no more flows to move: its pins are back, no `no` command is waiting, and every
flow has kept its path for 0.25 s. It is judged until the same holds again.

With --sanitize, Weft is built with ASan and UBSan, and leaks are looked for at each orderly exit.
"""
import argparse
import math
import random
import shutil
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from bench.common.options import add_backends
from bench.common.report import CannotMeasure, Report, at_least, at_most, build_folder
from bench.trouble import sanitizers
from bench.trouble.events import DAEMONS, FAIL_WRITES, Event, random_event
from bench.trouble.health import (
    check_healthy, check_traffic, check_whole, forgive_flaps, how_moved, where_lost,
)
from lab.fabric import Fabric
from lab.node import stop
from lab.runner import Lab, running
from lab.shared import LEAVES, shared_fabric, shared_traffic, trespassers
from lab.stream import Stream, moved_flows, streaming
from lab.wait import NotYet, eventually

RECOVERY_S = 5.0
# The daemons may not have noticed an event yet, so traffic must be clean for this long.
STEADY_S = 0.25
ROUND_S = 0.02
# The shim's limits are set so that the steady state takes about this much of each table.
FILL = 0.6
TABLES = {"--max-routes": ("routes", "routeLimit"), "--max-groups": ("groups", "groupLimit")}
SPLIT_BY = ("backends",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    parser.add_argument("--count", type=int, default=1000, help="of events (default 1000)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=1, help="skip the events before this one")
    parser.add_argument("--sanitize", action="store_true", help="with ASan, UBSan and leak checks")
    parser.add_argument("--verbose", action="store_true", help="name each event")


class Tally:
    def __init__(self) -> None:
        self.recovery_s: dict[str, list[float]] = defaultdict(list)
        self.restarts: Counter[str] = Counter()
        self.fill = 0.0


def crowded_fabric(backend: str) -> Fabric:
    """It is run once with the default limits, to learn what it needs. Without a third leaf, one
    path set would be all that a group table holds, and the spare room too little for another."""
    fabric = shared_fabric({**LEAVES, "leaf3": ["host6"]})
    for switch in fabric.switches.values():
        switch.backend = backend
    with running(fabric) as lab, streaming(lab, *shared_traffic(fabric), ROUND_S) as stream:
        wait_until_whole(lab, stream)
        for name, switch in fabric.switches.items():
            shim = lab[name].show("fabric summary")["shim"]
            switch.shim_options = [f"{option}={math.ceil(shim[used] / FILL)}"
                                   for option, (used, _) in TABLES.items() if shim[used]]
    return fabric


def least_fill(lab: Lab) -> float:
    """Of the tables that are in use."""
    shims = [lab[name].show("fabric summary")["shim"] for name in lab.fabric.switches]
    return float(min(shim[used] / shim[limit] for shim in shims for used, limit in TABLES.values()
                     if shim[used]))


def wait_until_whole(lab: Lab, stream: Stream) -> None:
    eventually(lambda: check_whole(lab, stream))


def wait_until_still(lab: Lab, stream: Stream) -> None:
    """A switch says that it is done before its last UPDATEs have reached the others."""
    def check() -> None:
        check_whole(lab, stream)
        first = len(stream.sent)
        time.sleep(STEADY_S)
        check_whole(lab, stream)
        if moves := how_moved(stream.since(first)):
            raise NotYet(moves)

    eventually(check)


def recover(lab: Lab, stream: Stream, *, after_flap: bool) -> tuple[float, str]:
    """How long it took to be healthy and stay so, and the last thing that was wrong."""
    started, last = time.monotonic(), ""

    def check() -> float:
        nonlocal last
        if after_flap:
            forgive_flaps(lab)
        first = len(stream.sent)
        try:
            check_traffic(stream, stream.since(first))
            time.sleep(STEADY_S)
            check_healthy(lab, stream, first)
        except AssertionError as fault:
            last = str(fault)
            raise
        return time.monotonic() - started

    return eventually(check), last


def run_event(lab: Lab, stream: Stream, event: Event, tally: Tally) -> str:
    """Returns what went wrong, if anything did. A restart is judged from one whole fabric to the
    next, while any other event may come before the last one's sessions are back."""
    if event.kind == "Restart":
        wait_until_still(lab, stream)
        stream.take()
    event.run(lab)
    took_s, last = recover(lab, stream, after_flap=event.kind == "Link flap")
    tally.recovery_s[event.kind].append(took_s)
    faults = [f"{took_s:.1f} s to recover from: {last}"] * (took_s > RECOVERY_S)

    if event.kind == "Restart":
        wait_until_still(lab, stream)
        trace = stream.take()
        harm = {"lost": stream.lost(trace), "astray": stream.leaked(trace) + trespassers(trace)}
        tally.restarts.update(harm, sent=len(trace.flows), moved=bool(moved_flows(trace)))
        faults += [f"{count} packets {what}" for what, count in harm.items() if count]
        faults += [where_lost(stream, trace)] * bool(harm["lost"])
        faults += filter(None, [how_moved(trace)])
    return "; ".join(faults)


def run_events(lab: Lab, arguments: argparse.Namespace) -> Tally:
    seeded = random.Random(arguments.seed)
    events = [random_event(seeded) for _ in range(arguments.count)]
    random.seed(arguments.seed)
    tally = Tally()
    with streaming(lab, *shared_traffic(lab.fabric), ROUND_S) as stream:
        wait_until_whole(lab, stream)
        tally.fill = least_fill(lab)
        for number, event in enumerate(events[arguments.first - 1:], arguments.first):
            try:
                fault = run_event(lab, stream, event, tally)
            except (AssertionError, OSError) as error:
                print(f"  {number}. {event.kind}: {event.story}: no recovery: {error}")
                tally.recovery_s[event.kind].append(float("inf"))
                break
            if fault or arguments.verbose:
                took = fault or f"{tally.recovery_s[event.kind][-1]:.1f} s"
                print(f"  {time.strftime('%T')} {number}. {event.kind}: {event.story}: {took}",
                      flush=True)
    return tally


def report_on(report: Report, tally: Tally, backend: str) -> None:
    report.section(f"Seconds from an event's end until traffic and check are clean, on {backend}",
                   "Median", backend=backend)
    for kind, times_s in sorted(tally.recovery_s.items()):
        report.figure(f"{kind}, worst of {len(times_s)}", max(times_s), statistics.median(times_s),
                      at_most(RECOVERY_S), ".1f", row="seconds until all is well, worst")
    if not tally.restarts["sent"]:
        return
    report.section("During restarts", backend=backend)
    report.condition("How full the emptiest table is", tally.fill, at_least(0.51))
    report.figure("Packets sent", tally.restarts["sent"], spec="d")
    report.figure("Packets lost", tally.restarts["lost"], target=at_most(0), spec="d",
                  row="packets lost in restarts")
    report.figure("Packets across tenants, or on a barred colour", tally.restarts["astray"],
                  target=at_most(0), spec="d", row="packets astray in restarts")
    report.figure("Restarts that moved a flow", tally.restarts["moved"], target=at_most(0),
                  spec="d")


def run(report: Report, backend: str, arguments: argparse.Namespace) -> None:
    if backend != "emu":
        print(f"Only the emulator's writes can be made to fail. On {backend}, those events are "
              "plain flaps and changes.")
    logs = Path(tempfile.mkdtemp(prefix="weft-faults."))
    preload = str(build_folder() / "tools/bench/.libs/failing_writes.so")
    environment = {"WEFT_FAIL_WRITES": FAIL_WRITES, "LD_PRELOAD": preload}
    options = ["--log-level=info"]
    if arguments.sanitize:
        sanitizers.build()
        environment |= sanitizers.environment()
        environment["LD_PRELOAD"] = f"{sanitizers.runtime()} {preload}"
        options.append(f"--moduledir={sanitizers.built_folder() / 'modules'}")

    with running(crowded_fabric(backend), logs, environment, options) as lab:
        for name in lab.fabric.switches:
            lab[name].vtysh("write memory")
        report_on(report, run_events(lab, arguments), backend)
        # Leaks are looked for at an orderly exit.
        for daemons in lab.daemons.values():
            for daemon in reversed(DAEMONS):
                stop(daemons.processes[daemon])

    if arguments.sanitize:
        found = sanitizers.findings(logs)
        report.section("Sanitizers", backend=backend)
        report.figure("Errors, and leaks in Weft's code", len(found), target=at_most(0), spec="d")
        print(*found[:10], sep="\n")
    if report.missed:
        print(f"The logs are in {logs}")
    else:
        shutil.rmtree(logs)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.first <= arguments.count:
        raise CannotMeasure("--first must be from 1 to --count")
    for backend in arguments.backends:
        run(report, backend, arguments)
